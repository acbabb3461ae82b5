"""What the user says of classes and rows: `class_weight`, `class_prior` and `sample_weight`."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .scores import Codes

Weights = NDArray[np.float64]


def class_weights(given: Any, classes: NDArray[Any], counts: NDArray[Any]) -> Weights:
    """What a mistake on each class costs."""
    if given is None:
        return np.ones(len(classes))
    if isinstance(given, str):
        return np.divide(counts.mean(), counts, out=np.zeros(len(counts)), where=counts > 0)
    weights = _by_class("class_weight", given, classes, missing=1.0)
    if not weights.any():
        raise ValueError("class_weight is 0 for every class. Give some a positive weight.")
    return weights


def given_prior(given: Any, classes: NDArray[Any]) -> Weights | None:
    """Each class's share of the unlabeled rows, if the user gave it."""
    if given is None:
        return None
    prior = _by_class("class_prior", given, classes, missing=np.nan)
    if not abs(prior.sum() - 1) < 0.02:  # shares are often rounded
        raise ValueError(
            f"class_prior must give each of the classes {classes.tolist()} its share of the "
            f"unlabeled rows, adding up to 1; got {given!r}."
        )
    return prior / prior.sum()


def row_weights(given: ArrayLike, codes: Codes) -> Weights:
    """`sample_weight` as one number a row. An unlabeled row's may be missing, and is not used."""
    weights = np.asarray(given, dtype=np.float64)
    if weights.shape not in ((), codes.shape):
        raise ValueError(
            f"sample_weight must hold one number for each of the {len(codes)} rows, labeled or "
            f"not; got shape {weights.shape}."
        )
    weights = np.where(codes < 0, 1.0, weights)
    if (bad := ~(np.isfinite(weights) & (weights >= 0))).any():
        raise ValueError(
            f"sample_weight must be finite and at least 0, but row {bad.argmax()} has "
            f"{weights[bad.argmax()]}."
        )
    if not weights[codes >= 0].any():
        raise ValueError("sample_weight is zero for every labeled row. Give some a weight above 0.")
    return weights


def split_weights(
    weights: Weights | None, codes: Codes, classes: NDArray[Any]
) -> tuple[Weights, Weights]:
    """Row weights as each class's mean, and each row's over that. Those of 0 are not counted."""
    if weights is None:
        return np.ones(len(classes)), np.ones(len(codes))
    counted = (codes >= 0) & (weights > 0)
    counts = np.bincount(codes[counted], minlength=len(classes))
    if not counts.all():
        raise ValueError(
            f"sample_weight is 0 for every label of class {classes.tolist()[counts.argmin()]!r}. "
            "Give one of them a weight above 0, or leave the class out of y."
        )
    means = np.bincount(codes[counted], weights[counted]) / counts
    return means / means.max(), np.where(codes >= 0, weights / means[codes], 1.0)


def _by_class(name: str, given: Any, classes: NDArray[Any], missing: float) -> Weights:
    given, labels = dict(given.items()), classes.tolist()
    unknown = [key for key in given if key not in labels]
    # A fold may lack a class, so a stray key is a fault only if it may be a misspelt one.
    if unknown and not all(each in given for each in labels):
        raise ValueError(f"{name} names {unknown}, but the classes of y are {labels}.")
    return np.array([given.get(each, missing) for each in labels], dtype=float)

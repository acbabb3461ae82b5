"""Users' own models as candidates: named, and fitted through joblib, where any may fail."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import FitFailedWarning
from sklearn.utils.parallel import Parallel, delayed

from .._base.rules import Rule
from .._base.scores import Codes, Output
from .._data.frames import take_rows
from .any_estimator import final_step, fit_rows, for_codes, is_supervised, read_output, seeded


def _are_estimators(value: Any) -> bool:
    members = list(value.values()) if isinstance(value, Mapping) else value
    if not isinstance(members, list | tuple):
        members = [members]
    return len(members) > 0 and all(
        hasattr(each, "fit") and hasattr(each, "get_params") and not isinstance(each, type)
        for each in members
    )


ESTIMATORS = Rule(_are_estimators, "an estimator, a list of them or a dict from name to estimator")


class FittedCandidate(NamedTuple):
    model: Any
    output: Output
    """On every fitted row; a fold's rows are from a fit without their labels."""


def by_name(estimators: Any) -> dict[str, BaseEstimator]:
    """One estimator, a list or a mapping, as a mapping with distinct names."""
    if isinstance(estimators, Mapping):
        named = {str(name): each for name, each in estimators.items()}
    else:
        listed = estimators if isinstance(estimators, list | tuple) else [estimators]
        names = [type(final_step(each)).__name__ for each in listed]
        named = {
            name if names.count(name) == 1 else f"{name} {names[: i + 1].count(name)}": each
            for i, (name, each) in enumerate(zip(names, listed, strict=True))
        }
    if not named:
        raise ValueError("estimators is empty. Pass at least one estimator.")
    return named


def fit_candidates(
    estimators: Any,
    X: Any,
    codes: Codes,
    classes: NDArray[Any],
    *,
    seed: int,
    n_jobs: int | None = None,
    folds: Sequence[NDArray[np.intp]] = (),
) -> tuple[dict[str, FittedCandidate], dict[str, str]]:
    """Fit clones of `estimators` on encoded labels: by name, those that worked, and why not.

    Each of `folds` lists labeled rows, which a further fit sees as unlabeled and then predicts.
    Seeds are fixed here, so no joblib backend can change the result.
    """
    named = {
        name: seeded(for_codes(each, classes), (seed + position) % 2**31)
        for position, (name, each) in enumerate(by_name(estimators).items())
    }
    jobs = [(model, is_supervised(model, X, codes)) for model in named.values()]
    results = iter(
        Parallel(n_jobs=n_jobs)(
            delayed(_try_fit)(*job, X, codes, fold) for job in jobs for fold in [None, *folds]
        )
    )
    fitted, failures = {}, {}
    for name in named:
        whole, *parts = (next(results) for _ in range(1 + len(folds)))
        if reasons := [each for each in (whole, *parts) if isinstance(each, str)]:
            failures[name] = reasons[0]
            message = f"The candidate {name} failed and is left out of the pool. {reasons[0]}"
            warnings.warn(message, FitFailedWarning, stacklevel=2)
            continue
        output = with_held_out(whole.output, folds, [each.output for each in parts])
        fitted[name] = FittedCandidate(whole.model, output)
    return fitted, failures


def hidden(codes: Codes, rows: NDArray[np.intp]) -> Codes:
    """`codes`, with `rows` unlabeled."""
    codes = codes.copy()
    codes[rows] = -1
    return codes


def with_held_out(
    whole: Output, folds: Sequence[NDArray[np.intp]], parts: Sequence[Output]
) -> Output:
    """A copy of `whole`, in which each fold's rows have the output of the fit that hid them."""
    labels, scores = whole.labels.copy(), whole.scores.copy()
    for rows, part in zip(folds, parts, strict=True):
        labels[rows], scores[rows] = part
    return Output(labels, scores)


def _try_fit(
    model: BaseEstimator, supervised: bool, X: Any, codes: Codes, fold: NDArray[np.intp] | None
) -> FittedCandidate | str:
    y = codes.copy() if fold is None else hidden(codes, fold)
    classes = np.arange(codes.max() + 1)
    try:
        rows = np.flatnonzero(y >= 0)
        fitted = fit_rows(model, X, y, rows) if supervised else clone(model).fit(X, y)
        if fold is None:
            return FittedCandidate(fitted, read_output(fitted, X, classes))
        return FittedCandidate(None, read_output(fitted, take_rows(X, fold), classes))
    except Exception as error:  # a user's model may fail in any way
        return f"{type(error).__name__}: {error}"

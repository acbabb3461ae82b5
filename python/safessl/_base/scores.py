"""What a model says of rows: scores, and the classes that they point to."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

Codes = NDArray[np.int32]
Scores = NDArray[np.float64]


class Output(NamedTuple):
    """What one model says of some rows."""

    labels: NDArray[Any]
    """Each row's class index."""
    scores: Scores
    """For two classes one a row, positive for the second; else one a row and class."""

    @classmethod
    def of(cls, scores: Scores) -> Output:
        """The output of a model that predicts the class of its highest score."""
        return cls(best_class(scores).astype(np.int32), scores)


def best_class(scores: Scores) -> NDArray[np.intp]:
    """The class index that scores of either shape point to."""
    return (scores > 0).astype(np.intp) if scores.ndim == 1 else scores.argmax(axis=1)


def as_scores(by_class: Scores) -> Scores:
    """Scores whose last axis is the classes, in the shape of `decision_function`."""
    return by_class[..., 1] - by_class[..., 0] if by_class.shape[-1] == 2 else by_class


def probabilities(logits: Scores) -> Scores:
    """rows x classes, from logits of either shape."""
    return expit(np.c_[-logits, logits]) if logits.ndim == 1 else softmax(logits, axis=1)


def agreeing(scores: Scores, labels: NDArray[Any], lead: float = 1e-6) -> Scores:
    """`scores`, moved up to `lead` past the boundary where their class is not that in `labels`.

    The rows that are moved keep their order.
    """
    if scores.ndim == 1:
        moved = np.where(labels == 1, lead, -lead) / (1 + np.abs(scores))
        return np.where(best_class(scores) == labels, scores, moved)
    rows = np.flatnonzero(best_class(scores) != labels)
    lifted, top = scores.copy(), scores[rows].max(axis=1)
    lifted[rows, labels[rows]] = top + lead / (1 + top - scores[rows, labels[rows]])
    return lifted

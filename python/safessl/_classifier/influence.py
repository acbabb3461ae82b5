"""A measure's expected value under some probabilities, and how much each row's class moves it.

A measure on many rows is nearly a constant plus the mean of a term for each row, its influence,
which depends on what was predicted for the row and on its true class. So the same sums give the
error of an estimate under every measure.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._base.scores import Output, Scores
from .._safe.measures import Measure

_TINY = 1e-12


class Expected(NamedTuple):
    value: float
    influence: Callable[[Output], Scores]
    """rows x classes: each row's term, were that its true class. On average they are 0."""


def expect(measure: Measure, positive: int, output: Output, chances: Scores) -> Expected:
    """The measure of `output`, if each row's class is drawn from its `chances`."""
    if measure.name == "roc_auc":
        return _area(output.scores, chances)
    right, true, predicted = class_sums(output, chances)
    # Each of these measures is sum(weights * right / (lean * true + (1 - lean) * predicted)).
    even, one = np.full(len(true), 1 / len(true)), (np.arange(len(true)) == positive) * 1.0
    squared = measure.beta**2
    weights, lean = {
        "balanced_accuracy": (even, 1.0),
        "f1_macro": (even, 0.5),
        "precision_at_k": (one, 0.0),
        "f1": (one, 0.5),
        "fbeta": (one, squared / (1 + squared)),
        "accuracy": (true, 1.0),
    }[measure.name]
    sizes = np.maximum(lean * true + (1 - lean) * predicted, _TINY)
    value = float(weights @ (right / sizes))
    for_right = weights / sizes
    # Accuracy's weights move with the sizes, and so its denominator is a constant.
    for_size = np.full(len(true), value) if measure.is_accuracy else for_right * right / sizes

    def influence(of: Output) -> Scores:
        terms = -lean * for_size - (1 - lean) * for_size[of.labels, None]
        terms[np.arange(len(terms)), of.labels] += for_right[of.labels]
        return np.asarray(terms)

    return Expected(value, influence)


def class_sums(output: Output, chances: Scores) -> tuple[Scores, Scores, Scores]:
    """The share of the rows that are of each class and called so, that are of it, and called so."""
    n, classes = chances.shape
    right = np.bincount(output.labels, chances[np.arange(n), output.labels], classes)
    return right / n, chances.mean(axis=0), np.bincount(output.labels, minlength=classes) / n


def _area(scores: Scores, chances: Scores) -> Expected:
    """The ROC area, which is the same whichever class is positive."""
    order = np.argsort(scores)
    shares = np.maximum(chances.mean(axis=0), _TINY)
    below = np.cumsum(np.r_[np.zeros((1, 2)), chances[order]], axis=0) / (shares * len(scores))

    def beaten(of: Scores) -> Scores:
        """For each class, the share of the other's rows with which a row is in the right order."""
        ends = (np.searchsorted(scores[order], of, side) for side in ("left", "right"))
        lower = np.mean([below[each] for each in ends], axis=0)
        return np.asarray(np.c_[1 - lower[:, 1], lower[:, 0]])

    value = float(np.mean(chances[:, 1] * beaten(scores)[:, 1]) / shares[1])
    return Expected(value, lambda of: (beaten(of.scores) - value) / shares)

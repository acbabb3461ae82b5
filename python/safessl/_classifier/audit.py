"""Checks a fitted model, and its gain over its baseline, on a few rows that are labeled afresh."""

import textwrap
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.pipeline import Pipeline
from sklearn.utils import check_random_state

from .._base.rules import SHARED_RULES, at_least
from .._data.labels import labeled_rows
from .._pool.any_estimator import final_step
from .._safe.estimate import COVERAGE, Estimate
from .._serialization import Serializable
from .strata import Counts, estimate_mean, spread

# Stratum 0 holds the rows where model and baseline differ, which alone carry the gain. They get
# this share of the labels, and of the remaining labels their share of the rows. More would widen
# the accuracy's interval beyond that of a uniform sample.
_FOR_THE_GAIN = 0.3
# The other rows are cut into strata by the model's confidence, if each then gets enough labels.
_MOST_CONFIDENCE_STRATA = 3
_LEAST_LABELS = 15
# Added to the share of mistakes that the model expects, so that being too sure starves no stratum.
_DOUBT = 0.1


@dataclass(frozen=True)
class AuditResult(Serializable, class_id="AuditResult"):
    """What `Audit.conclude` returns. Print it for the result in words.

    Its `verdict` on the gain is "confirmed" if the interval lies above 0, "refuted" if it reaches
    no higher than 0, and otherwise "open".

    Parameters
    ----------
    accuracy : Estimate
        The model's accuracy over all rows of X.
    gain : Estimate
        That accuracy less the baseline's.
    n_rows : int
        The rows of X.
    n_changed : int
        Those on which model and baseline differ.
    n_labeled : int
        Those that were labeled for the audit.
    n_unknown : int
        Those whose label is none of the model's classes. They count as mistakes.

    Examples
    --------
    >>> from safessl import AuditResult, Estimate
    >>> print(AuditResult(Estimate(0.9, 0.85, 0.94), Estimate(0.04, 0.02, 0.06), 5000, 400, 100, 0))
    Audit of 5,000 rows from 100 labels, with 90% intervals
      accuracy                90.0% (85.0% to 94.0%)
      gain over the baseline  +4.0% (+2.0% to +6.0%)
    The gain is confirmed: the model is more accurate than its baseline. They differ on 400
    of the rows.
    """

    accuracy: Estimate
    gain: Estimate
    n_rows: int
    n_changed: int
    n_labeled: int
    n_unknown: int

    @property
    def verdict(self) -> Literal["confirmed", "refuted", "open"]:
        if self.gain.low > 0:
            return "confirmed"
        return "open" if self.gain.high > 0 else "refuted"

    def __str__(self) -> str:
        meaning = {
            "confirmed": "confirmed: the model is more accurate than its baseline.",
            "refuted": "refuted: the model is no more accurate than its baseline.",
            "open": "still open: these labels cannot tell whether the model is more accurate than "
            "its baseline. An audit with a larger n can.",
        }
        words = f"The gain is {meaning[self.verdict]} "
        words += f"They differ on {self.n_changed:,} of the rows."
        if not self.n_changed:
            words = (
                "The model gives every row its baseline's label, so it neither gains nor loses. "
                "Any gain is thus refuted."
            )
        if self.n_unknown:
            words += (
                f" Of the labels, {self.n_unknown:,} named none of the model's classes, and count "
                "as mistakes."
            )
        kind = "exact" if self.n_labeled == self.n_rows else f"with {COVERAGE:.0%} intervals"
        return (
            f"Audit of {self.n_rows:,} rows from {self.n_labeled:,} labels, {kind}\n"
            f"  accuracy                {self.accuracy}\n"
            f"  gain over the baseline  {self.gain:+z.1%}\n{textwrap.fill(words, 88)}"
        )


class Audit(Serializable, class_id="Audit"):
    """Picks rows to label, and tells from their labels how good a model is on all of X.

    The rows are drawn at random, and more densely where the model differs from its baseline. The
    intervals rest on that draw alone: they assume nothing about the model, or about the labels
    that it was fitted on. An audit holds on to `model` and X, and can be pickled with them while
    the rows are being labeled. `save` omits X, and keeps the predictions on it.

    Parameters
    ----------
    model : estimator
        A fitted `SafeClassifier`, `S4VM` or `UMVP`, or a pipeline that ends in one.
    X : table, texts or array-like
        The rows to judge it on, in any form that it predicts from. Leave out those whose labels it
        was fitted on, or they will flatter it.
    n : int, default=100
        How many rows to label. If X has no more, all are labeled and the result is exact.
    random_state : int or RandomState, optional
        Seeds the draw.

    Attributes
    ----------
    rows : ndarray of shape (n,)
        The positions in X to label, in rising order. They are no uniform sample, so the plain
        accuracy on them misleads.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from safessl import Audit, SafeClassifier
    >>> X, truth = make_moons(600, noise=0.1, random_state=0)
    >>> y = truth.copy()
    >>> y[20:] = -1
    >>> model = SafeClassifier(random_state=0).fit(X, y)
    >>> audit = Audit(model, X[20:], n=100, random_state=0)
    >>> result = audit.conclude(truth[20:][audit.rows])
    >>> result.accuracy.low > 0.8
    True
    """

    _pickle_only = ("_X",)
    _X: Any = None  # in an audit that `load` returned

    def __init__(self, model: Any, X: Any, n: int = 100, random_state: Any = None) -> None:
        at_least(2).check("n", n)
        SHARED_RULES["random_state"].check("random_state", random_state)
        self._model, self._X = model, X
        self._answers = _answers(model, X)
        differs = np.not_equal(*self._answers)
        doubts = np.zeros(len(differs))
        if hasattr(model, "predict_proba"):
            doubts = 1 - np.max(model.predict_proba(X), axis=1)

        strata, counts = _plan(differs, doubts, n)
        rng = check_random_state(random_state)
        drawn = [
            rng.choice(np.flatnonzero(strata == stratum), count, replace=False)
            for stratum, count in enumerate(counts)
            if count
        ]
        self._rows = np.sort(np.concatenate(drawn))
        self._strata, self._sizes = strata[self._rows], np.bincount(strata)

    def __repr__(self) -> str:
        return f"<Audit of {self._sizes.sum():,} rows, {len(self._rows):,} of them to label>"

    @property
    def rows(self) -> NDArray[np.intp]:
        """The positions in X to label."""
        return self._rows.copy()

    def conclude(self, labels: ArrayLike) -> AuditResult:
        """The accuracy and the gain over all of X.

        Parameters
        ----------
        labels : array-like of shape (n,)
            The true label of each of `rows`, in that order, in any form that `fit` takes. None may
            be missing. A class that the model never saw counts as its mistake.

        Returns
        -------
        AuditResult
            With `accuracy`, `gain` and `verdict`.
        """
        truth = self._read(labels)
        current = self._answers if self._X is None else _answers(self._model, self._X)
        if not all(map(np.array_equal, current, self._answers, strict=True)):
            raise ValueError(
                "The answers of the model or of its baseline on X have changed since the rows were "
                "drawn, so these rows no longer audit it. Conclude before you refit the model or "
                "edit X. For the present model, start a new Audit."
            )
        right, was_right = (each[self._rows].astype(object) == truth for each in self._answers)
        known = set(self._model.classes_.tolist())
        return AuditResult(
            accuracy=self._estimate(right.astype(int), [0, 1], len(self._sizes)),
            gain=self._estimate(right.astype(int) - was_right, [-1, 0, 1], 1),
            n_rows=int(self._sizes.sum()),
            n_changed=int(self._sizes[0]),
            n_labeled=len(truth),
            n_unknown=sum(label not in known for label in truth),
        )

    def _estimate(self, outcomes: Counts, values: list[int], n_strata: int) -> Estimate:
        """The mean over X of an outcome that is 0 beyond the first `n_strata` strata."""
        tallies = np.zeros((len(self._sizes), len(values)), dtype=np.intp)
        np.add.at(tallies, (self._strata, outcomes - values[0]), 1)
        used = np.flatnonzero(self._sizes[:n_strata])
        return estimate_mean(
            tallies[used], self._sizes[used], np.array(values), int(self._sizes.sum())
        )

    def _read(self, labels: ArrayLike) -> NDArray[np.object_]:
        """`labels` as plain Python values that compare with the model's classes."""
        final = final_step(self._model)
        present, given = labeled_rows(labels, getattr(final, "unlabeled_", None))
        if len(present) != len(self._rows):
            raise ValueError(
                f"conclude needs one label for each of the audit's {len(self._rows)} rows, in the "
                f"order of audit.rows; got {len(present)}."
            )
        if not present.all():
            raise ValueError(
                f"{np.sum(~present)} of the labels are missing, first that of the row at position "
                f"{self._rows[present.argmin()]} of X. Label them all: leaving out the hard rows "
                "would flatter the model. Give a row of no known class any new label."
            )
        try:  # "1" for 1, or "Spam" for "spam", must not pass as a new class
            labeled_rows([*self._model.classes_.tolist(), *given.tolist()], None)
        except ValueError as error:
            raise ValueError(f"The labels do not suit the model's classes. {error}") from None
        return given.astype(object)


def _answers(model: Any, X: Any) -> tuple[NDArray[Any], NDArray[Any]]:
    """The labels that the model and its baseline give X."""
    if isinstance(model, Pipeline):
        return _answers(model[-1], model[:-1].transform(X) if len(model) > 1 else X)
    if not hasattr(model, "baseline_"):
        raise ValueError(
            f"model must be a fitted SafeClassifier, S4VM or UMVP, or a pipeline that ends in one, "
            f"but this {type(model).__name__} has no baseline_. Fit it first; of a search, pass "
            "best_estimator_."
        )
    return np.array(model.predict(X)), np.array(model.baseline_.predict(X))


def _plan(differs: NDArray[np.bool_], doubts: NDArray[np.float64], n: int) -> tuple[Counts, Counts]:
    """Each row's stratum, and how many rows to draw from each."""
    same = np.flatnonzero(~differs)
    share = _FOR_THE_GAIN + (1 - _FOR_THE_GAIN) * differs.mean()
    sizes = np.array([differs.sum(), len(same)])
    for_gain, left = spread(n, sizes, np.array([share, max(1 - share, 1 / n)]))

    n_strata = np.clip(left // _LEAST_LABELS, 1, _MOST_CONFIDENCE_STRATA)
    strata = np.zeros(len(differs), dtype=np.intp)
    if not len(same):
        return strata, np.array([for_gain])
    # Rows of equal confidence stay together, so a model without probabilities has one stratum.
    edges = np.quantile(doubts[same], np.arange(1, n_strata) / n_strata)
    strata[same] = 1 + np.unique(np.searchsorted(edges, doubts[same]), return_inverse=True)[1]
    sizes = np.bincount(strata)[1:]
    # Neyman's allocation: labels go by size times the deviation of being right.
    mistakes = np.minimum(np.bincount(strata, doubts)[1:] / sizes + _DOUBT, 0.5)
    return strata, np.r_[for_gain, spread(left, sizes, sizes * np.sqrt(mistakes * (1 - mistakes)))]

"""How good the labels of the unlabeled rows are, as far as the given labels can tell.

An estimate starts as the value that the ensemble's probabilities expect. It is corrected by their
residuals on the held-out labels, each weighted by the inverse of its selection probability: little
with a few labels, on which the stacking was also fitted, and fully with many. Its interval is that
of a test set of the effective sample size, widened by the errors that more such rows would not
remove. docs/trust.md has the measured coverage.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._base.scores import Codes, Output, Scores, probabilities
from .._base.weights import Weights
from .._pool.selection import SelectionModel
from .._safe.estimate import COVERAGE, Estimate
from .._safe.intervals import REACH, wilson
from .._safe.measures import Measure
from .influence import class_sums, expect

# The constants were chosen on 20 public data sets, at 2 to 40 labels a class.
_HALF_BELIEF = 200  # with this many held-out labels, half of their correction is applied
# Held-out rows are scored by a fit with fewer labels. That adds an error of this many standard
# deviations of one row, divided by the labels a class.
_FOLD_ERROR = 0.25
# The pool overrates its lead over guessing, by a share of about this divided by the labels.
_FEW_LABELS = 0.5
# The pool's probabilities of the unlabeled rows narrow an interval as much as this many more
# labels would: for a score, and for a gain.
_HEAD_START, _GAIN_HEAD_START = 13, 42
_RANK_HEAD_START = 10  # for a ranking's gain; less, since the probabilities favor their own order
_RECALL_BELIEF = 30  # with this many held-out labels of a class, they are half of its recall
_MODESTY = 0.7  # right rows added at an interval's upper end: the pool doubts even its surest
# A row that was selected for its low margin is a support vector, so holding it out is pessimistic
# and the calibration is too flat. The logits are scaled up by this per standard deviation of shift.
_SHARPENING = 0.3
_SHARPENING_ERROR = 0.65  # the standard error of that correction, relative to its size
# Importance weights cannot reach the regions that have no labels. The squared error that remains,
# over one row's variance, per squared standard deviation of the labeled rows' shift in location.
_EXTRAPOLATION_ERROR = 0.05
# Standard errors by which held-out labels must beat chance. The pool was weighed on them, so on
# labels that are pure noise it passes the usual 1.6 far too often.
_CLEAR_SIGNAL = 2.7
_EVEN_LABELS = 100  # added to each class's count for the score of guessing, to even out luck
_MOST_WORTH = 2.0  # under any measure, a row tells at most this many times what it does of accuracy
_ENOUGH_CELLS = 100_000  # rows x classes that suffice to estimate a variance


class Rows(NamedTuple):
    """What is said of some rows."""

    model: Output
    baseline: Output
    chances: Scores


class Evidence(NamedTuple):
    unlabeled: Rows
    """All of them, or a sample."""
    n_unlabeled: int
    held_out: Rows
    labels: Codes
    """Of the held-out rows."""
    shares: Weights
    """Each class's, of the unlabeled rows."""
    selection: SelectionModel
    is_prior_given: bool

    @property
    def counts(self) -> NDArray[np.intp]:
        return np.bincount(self.labels, minlength=len(self.shares))

    @property
    def weights(self) -> Weights:
        """Of the held-out rows, so that they stand for the unlabeled ones."""
        by_class = (self.shares / np.maximum(self.counts, 1))[self.labels]
        by_features = self.selection.importance_weights * by_class.sum() / max(len(by_class), 1)
        return by_class + self.selection.by_features * (by_features - by_class)

    @property
    def calibrated(self) -> Rows:
        """`unlabeled`, with probabilities that are corrected for a selection of hard rows."""
        scale = 1 - _SHARPENING * self.selection.by_features * min(self.selection.margin_shift, 0)
        scaled = probabilities(scale * np.log(self.unlabeled.chances + 1e-300))
        return self.unlabeled._replace(chances=scaled)

    @property
    def extrapolation_error(self) -> float:
        """The squared error from a shift in location, over one row's variance."""
        return _EXTRAPOLATION_ERROR * self.selection.location_shift

    @property
    def unchecked(self) -> float:
        """The share of the unlabeled rows whose class has no held-out label."""
        return float(self.shares[self.counts == 0].sum())


class _Error(NamedTuple):
    variance: float
    """Of one row's term."""
    squared: float
    """The squared error of the terms' mean over the held-out rows."""

    @classmethod
    def of(
        cls, terms: Scores, chances: Scores, held_out_terms: Scores, evidence: Evidence
    ) -> _Error:
        by_class, count = np.mean(chances * terms**2, axis=0), max(len(evidence.labels), 1e-3)
        # A class is as well known as in a random draw that has as many labels of it.
        sizes = np.maximum(evidence.counts / np.maximum(evidence.shares, 1e-12), count / 4)
        squared = by_class @ (1 / sizes)
        # Under a selection by features, the importance weights determine the design effect.
        weights = evidence.selection.importance_weights
        variances = np.sum(evidence.held_out.chances * held_out_terms**2, axis=1) + 1e-12
        design_effect = weights**2 @ variances / (weights @ variances) if len(weights) else 1
        by_features = by_class.sum() * design_effect / count
        squared += evidence.selection.by_features * (by_features - squared)
        return cls(float(by_class.sum()), float(squared))


def estimate(measure: Measure, positive: int, evidence: Evidence) -> tuple[Estimate, Estimate]:
    """The model's measure on the unlabeled rows, and its gain over the baseline's."""
    rows, held, n = evidence.calibrated, evidence.held_out, len(evidence.labels)
    ours, theirs = (expect(measure, positive, each, rows.chances) for each in rows[:2])
    belief = n / (n + _HALF_BELIEF)

    def correction(terms: Scores) -> float:
        surprise = terms[np.arange(n), evidence.labels] - np.sum(terms * held.chances, axis=1)
        return belief * float(evidence.weights @ surprise)

    held_terms = ours.influence(held.model)
    held_gain_terms = held_terms - theirs.influence(held.baseline)
    value = ours.value + correction(held_terms)
    gain = ours.value - theirs.value + correction(held_gain_terms)
    value -= (1 - belief) * _FEW_LABELS / (n + 4) * max(value - 1 / len(evidence.shares), 0)

    some = slice(None, None, rows.chances.size // _ENOUGH_CELLS + 1)
    model, baseline = (Output(each.labels[some], each.scores[some]) for each in rows[:2])
    terms, sample = ours.influence(model), Rows(model, baseline, rows.chances[some])
    error = _Error.of(terms, sample.chances, held_terms, evidence)
    unsharpened = expect(measure, positive, rows.model, evidence.unlabeled.chances).value
    sharpening_error = _SHARPENING_ERROR * (ours.value - unsharpened)
    score = _score(value, ours.value, error, sharpening_error, evidence)
    if n and not _beats_chance(evidence):
        padded = evidence.counts + _EVEN_LABELS
        blind = np.broadcast_to(padded / padded.sum(), (len(model.labels), len(padded)))
        by_chance = _share(expect(measure, positive, model, blind).value, evidence.n_unlabeled, 0)
        score = replace(score, low=min(score.low, by_chance.low))
    error = _Error.of(terms - theirs.influence(baseline), sample.chances, held_gain_terms, evidence)
    estimates = score, _gain(gain, measure, error, evidence)
    if evidence.is_prior_given:
        return estimates
    return _widen_for_priors(*estimates, measure, positive, sample, evidence.selection)


def _widen_for_priors(
    score: Estimate,
    gain: Estimate,
    measure: Measure,
    positive: int,
    rows: Rows,
    selection: SelectionModel,
) -> tuple[Estimate, Estimate]:
    """Return `score` and `gain`, widened to include their values under each plausible prior.

    No sample can exclude a selection by features, so however probable the label shift is, the lower
    end of `gain` is positive only as far as the gain is without that shift.
    """

    def compute_values(shift: Weights) -> NDArray[np.float64]:
        shifted = probabilities(np.log(rows.chances + 1e-300) + shift - selection.shift)
        ours, theirs = (expect(measure, positive, each, shifted).value for each in rows[:2])
        return np.array([ours, ours - theirs])

    center = np.array([score.value, gain.value]) - compute_values(selection.shift)
    unshifted = center + compute_values(0 * selection.shift)
    gain_low = min(gain.low, max(unshifted[1], 0))
    values = [np.array([score.low, gain_low]), np.array([score.high, gain.high])]
    tail = (1 - COVERAGE) / 2
    if selection.by_class < 1 - tail:
        values.append(unshifted)
    if selection.by_class > tail:
        values.append(center + compute_values(selection.by_class_shift))
    low, high = (each.clip([0, -1], 1).tolist() for each in (np.min(values, 0), np.max(values, 0)))
    return Estimate(score.value, low[0], high[0]), Estimate(gain.value, low[1], high[1])


def _score(
    value: float, expected: float, error: _Error, bias: float, evidence: Evidence
) -> Estimate:
    """The interval of a share of as many rows as would give it this `error` and `bias`."""
    n, plain = len(evidence.labels), expected * (1 - expected)
    # What a row is worth beside one of a plain share, whose variance is `plain`.
    worth = min(plain / error.variance, _MOST_WORTH) if min(error.variance, plain) > 1e-9 else 1.0
    noise = error.squared / error.variance if error.variance > 1e-9 else 1 / max(n, 1e-3)
    size = worth / (noise * (n + 1) / (n + 1 + _HEAD_START) + _slack(evidence))
    return _share(value, 1 / (1 / size + bias**2 / max(plain, 1e-9)), evidence.unchecked)


def _gain(value: float, measure: Measure, error: _Error, evidence: Evidence) -> Estimate:
    n, (model, baseline, _) = len(evidence.labels), evidence.unlabeled
    head_start = _RANK_HEAD_START if measure.ranking else _GAIN_HEAD_START
    squared = error.squared * (n + 1) / (n + 1 + head_start) + error.variance * _slack(evidence)
    reach = REACH * np.sqrt(squared)
    # Only the changed rows carry a gain in accuracy.
    limit = float(np.mean(model.labels != baseline.labels)) if measure.is_accuracy else 1.0
    ends = np.clip([value, value - reach, value + reach], -limit, limit) + 0.0  # never -0
    return Estimate(*ends.tolist())


def estimate_recalls(evidence: Evidence) -> list[Estimate]:
    """For each class, the share of its unlabeled rows that the model finds."""
    model, counts = evidence.unlabeled.model, evidence.counts
    expected, unsharpened = (
        right / np.maximum(true, 1e-12)
        for right, true, _ in (
            class_sums(model, each.chances) for each in (evidence.calibrated, evidence.unlabeled)
        )
    )
    found = np.bincount(
        evidence.labels, evidence.held_out.model.labels == evidence.labels, len(counts)
    )
    # The held-out recall of rows that were selected by their features is not the other rows'.
    weight = 1 - evidence.selection.by_features
    values = (weight * found + _RECALL_BELIEF * expected) / (weight * counts + _RECALL_BELIEF)
    rows = np.maximum(evidence.shares * evidence.n_unlabeled, 1)
    design_effect = np.mean(evidence.selection.importance_weights**2) if counts.any() else 1
    bias = _SHARPENING_ERROR * (expected - unsharpened)
    errors = design_effect / np.maximum(counts, 1e-3) + 1 / rows + evidence.extrapolation_error
    errors += bias**2 / np.maximum(expected * (1 - expected), 1e-9)
    return [
        _share(value, 1 / error, float(count == 0))
        for value, error, count in zip(values.tolist(), errors.tolist(), counts, strict=True)
    ]


def _beats_chance(evidence: Evidence) -> bool:
    """Whether the held-out labels are clearly more probable than the same labels shuffled."""
    chances, shares = evidence.held_out.chances, evidence.counts / len(evidence.labels)
    leads = chances - chances.mean(axis=0)
    leads -= (leads @ shares)[:, None]
    total = leads[np.arange(len(leads)), evidence.labels].sum()
    return bool(total > _CLEAR_SIGNAL * np.sqrt(np.sum(leads**2 @ shares)) + 1e-9)


def _slack(evidence: Evidence) -> float:
    """The squared error besides that of the held-out rows' draw, over one row's variance."""
    a_class = max(len(evidence.labels) / max(int(np.count_nonzero(evidence.counts)), 1), 1.0)
    return 1 / evidence.n_unlabeled + (_FOLD_ERROR / a_class) ** 2 + evidence.extrapolation_error


def _share(value: float, size: float, unchecked: float) -> Estimate:
    """Wilson's interval from `size` rows; of the `unchecked` share of the rows nothing is known."""
    value = min(max(value, 0.0), 1.0)
    size = max(size, 1e-6)
    low, high = wilson(value, size)[0], wilson(min(value + _MODESTY / size, 1.0), size)[1]
    low, high = float((1 - unchecked) * low), float((1 - unchecked) * high + unchecked)
    return Estimate(value, min(max(low, 0.0), value), max(min(high, 1.0), value))

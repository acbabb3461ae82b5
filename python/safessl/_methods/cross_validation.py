"""Cross-validation of a semi-supervised learner against its supervised baseline.

The safe step assumes that some learner of the ensemble is correct. All separators share one
objective and one class prior, so none of them disagrees where those are wrong. The labeled rows
can test both.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc, ndtr

from .._base.scores import Codes
from .._base.shares import Shares
from .._base.weights import Weights

Indices = NDArray[np.intp]

_FOLD_COUNT = 5
# No further fold is fitted after this many held-out rows, so that 1,500 labels need only one.
_TARGET_HELD_OUT_COUNT = 300
_MIN_UNLABELED_SAMPLE_SIZE = 500
# The weight of the held-out rows in Efron's .632 estimator; the training rows have the remainder.
# A fold has fewer labels than the full fit, which favors a semi-supervised learner, and the
# training rows favor the baseline.
_HELD_OUT_WEIGHT = 0.632
_MAX_LOSS_IN_ROWS = 1.0  # the resolution of the estimate
_SIGNIFICANCE_LEVEL = 0.025  # of each test for selection bias


@dataclass(frozen=True)
class FoldPredictions:
    """The outputs of one fold's models, with one entry per row of the fold's sample."""

    baseline_labels: NDArray[np.integer]
    baseline_margins: NDArray[np.float64]
    learner_labels: NDArray[np.integer]


@dataclass(frozen=True)
class ValidationResult:
    """The comparison of a learner with its baseline. The defaults mean that no row was held out.

    Attributes
    ----------
    gain_in_rows : float
        The estimated gain in weighted accuracy, times the effective number of held-out rows.
    margin_p_value : float
        Small if the baseline's margins are lower on held-out rows than on unlabeled rows.
    class_count_p_value : float
        Small if the baseline's predicted classes are distributed differently on those two sets.
    """

    gain_in_rows: float = 0.0
    margin_p_value: float = 1.0
    class_count_p_value: float = 1.0

    @property
    def has_loss(self) -> bool:
        """Whether the learner is less accurate than the baseline by more than one row."""
        return self.gain_in_rows < -_MAX_LOSS_IN_ROWS

    @property
    def has_selection_bias(self) -> bool:
        """Whether the labeled rows differ significantly from a random sample of the rows."""
        return min(self.margin_p_value, self.class_count_p_value) < _SIGNIFICANCE_LEVEL


def requires_predicted_prior(
    shares: Shares, predicted_shares: Weights, validation: ValidationResult, penalty: float
) -> bool:
    """Return whether some separators must use the baseline's `predicted_shares` as their prior.

    An unequal labeled ratio is a class prior only if the labels are a random sample, and enforcing
    even a correct, imbalanced prior costs accuracy where the classes overlap. `Shares` itself
    handles equal label counts, and an estimate that has replaced the ratio.
    """
    if shares.moved or np.ptp(shares.counts) == 0:
        return False
    # A tie is common with few labels. It suffices only if wrong changes are penalized.
    has_gain = validation.gain_in_rows >= 0 if penalty > 1 else validation.gain_in_rows > 0
    return (
        validation.has_selection_bias
        or not has_gain
        or _is_ratio_contradicted(shares, predicted_shares)
    )


def _is_ratio_contradicted(shares: Shares, predicted_shares: Weights) -> bool:
    """Return whether significantly imbalanced labels yield more balanced `predicted_shares`.

    An SVM exaggerates a true imbalance, so this indicates labels that oversample some classes. With
    two classes the prior estimate detects that itself; with more classes it can miss it.
    """
    counts = shares.counts
    p_value = chdtrc(len(counts) - 1, np.sum((counts - counts.mean()) ** 2) / counts.mean())
    is_more_balanced = (predicted_shares - shares.ratio) @ shares.ratio < 0
    return bool(len(counts) > 2 and p_value < _SIGNIFICANCE_LEVEL and is_more_balanced)


def assign_folds(codes: Codes, rng: np.random.Generator) -> list[Indices]:
    """Return the held-out rows of each stratified fold. Every class keeps a training label."""
    labeled = rng.permutation(np.flatnonzero(codes >= 0))
    labeled = labeled[np.bincount(codes[labeled])[codes[labeled]] > 1]
    labeled = labeled[np.argsort(codes[labeled], kind="stable")]
    if len(labeled) == 0:
        return []
    fold_count = math.ceil(_FOLD_COUNT * _TARGET_HELD_OUT_COUNT / len(labeled))
    return [labeled[i::_FOLD_COUNT] for i in range(min(fold_count, _FOLD_COUNT, len(labeled)))]


def sample_validation_rows(codes: Codes, rng: np.random.Generator) -> Indices:
    """Return the sorted indices of all labeled rows and of a sample of the unlabeled rows."""
    labeled = np.flatnonzero(codes >= 0)
    sample_size = max(_MIN_UNLABELED_SAMPLE_SIZE, len(labeled))
    return np.union1d(labeled, rng.permutation(np.flatnonzero(codes < 0))[:sample_size])


def cross_validate_learner(
    predict_fold: Callable[[Codes], FoldPredictions],
    codes: Codes,
    class_weights: Weights,
    rng: np.random.Generator,
) -> ValidationResult:
    """Compare a learner with its baseline on the labeled rows.

    Parameters
    ----------
    predict_fold : callable
        Fits both models on a copy of `codes` in which the held-out rows are unlabeled.
    codes : ndarray of shape (n_samples,)
        Class indices, and -1 for the unlabeled rows, of which there is at least one.
    class_weights : ndarray of shape (n_classes,)
        The weight of a labeled row of each class in the accuracy.
    rng : Generator
        Assigns the folds.
    """
    if not (folds := assign_folds(codes, rng)):
        return ValidationResult()
    row_weights = np.append(class_weights, 0)[codes]
    held_out_weights = row_weights[np.concatenate(folds)]
    if not held_out_weights.any():  # `class_prior` can be 0 for every class with two labels
        return ValidationResult()
    is_unlabeled, class_count = codes < 0, len(class_weights)
    observed_counts, expected_counts = np.zeros((2, class_count))
    held_out_gain, training_gain, margin_quantiles = 0.0, 0.0, []
    for held_out in folds:
        fold_codes = codes.copy()
        fold_codes[held_out] = -1
        fold = predict_fold(fold_codes)
        labels, margins = fold.baseline_labels, fold.baseline_margins
        gains = (fold.learner_labels == codes).astype(float) - (labels == codes)
        held_out_gain += gains[held_out] @ row_weights[held_out] / held_out_weights.sum()
        training_gain += np.average(gains, weights=row_weights * (fold_codes >= 0)) / len(folds)
        margin_quantiles.append(_compute_quantiles(margins[held_out], margins[is_unlabeled]))
        observed_counts += np.bincount(labels[held_out], minlength=class_count)
        unlabeled_counts = np.bincount(labels[is_unlabeled], minlength=class_count)
        expected_counts += len(held_out) * unlabeled_counts / unlabeled_counts.sum()
    gain = _HELD_OUT_WEIGHT * held_out_gain + (1 - _HELD_OUT_WEIGHT) * training_gain
    effective_count = held_out_weights.sum() ** 2 / (held_out_weights @ held_out_weights)
    unlabeled_count = int(np.count_nonzero(is_unlabeled))
    return ValidationResult(
        round(float(gain * effective_count), 6),  # wins and losses that cancel give exactly 0
        _compute_margin_p_value(np.concatenate(margin_quantiles), unlabeled_count),
        _compute_class_count_p_value(observed_counts, expected_counts, unlabeled_count),
    )


def _compute_quantiles(
    values: NDArray[np.float64], reference: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Return the fraction of `reference` below each of `values`, counting a tie as a half."""
    reference = np.sort(reference)
    ranks = np.searchsorted(reference, values, "left") + np.searchsorted(reference, values, "right")
    return ranks / (2 * len(reference))


def _compute_margin_p_value(quantiles: NDArray[np.float64], unlabeled_count: int) -> float:
    """Return the one-sided Mann-Whitney p-value for `quantiles` that are lower than uniform."""
    variance = (1 / len(quantiles) + 1 / unlabeled_count) / 12
    return float(ndtr((quantiles.mean() - 0.5) / math.sqrt(variance)))


def _compute_class_count_p_value(
    observed_counts: NDArray[np.float64], expected_counts: NDArray[np.float64], unlabeled_count: int
) -> float:
    """Return the chi-squared p-value of `observed_counts` against estimated `expected_counts`.

    A pseudocount of 0.5 bounds the term of a class that is predicted for no unlabeled row.
    """
    statistic = np.sum((observed_counts - expected_counts) ** 2 / (expected_counts + 0.5))
    variance_factor = 1 + observed_counts.sum() / unlabeled_count
    return float(chdtrc(len(observed_counts) - 1, statistic / variance_factor))

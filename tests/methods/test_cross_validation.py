"""Cross-validation in S4VM and UMVP, against faults that all separators have in common."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal
from numpy.typing import NDArray

from safessl import S4VM, UMVP
from safessl._base.shares import Shares
from safessl._methods.cross_validation import (
    FoldPredictions,
    ValidationResult,
    assign_folds,
    cross_validate_learner,
    requires_predicted_prior,
)

Problem = tuple[NDArray[np.float64], NDArray[np.int64], NDArray[np.int64]]  # X, y, y_true


def mask_labels(y_true: NDArray[np.int64], labeled: NDArray[np.intp]) -> NDArray[np.int64]:
    return np.where(np.isin(np.arange(len(y_true)), labeled), y_true, -1)


def measure_gain(model: S4VM | UMVP, problem: Problem) -> float:
    """Fit `model`, and return its accuracy minus its baseline's on the unlabeled rows."""
    X, y, y_true = problem
    accuracy = np.mean((model.fit(X, y).transduction_ == y_true)[y < 0])
    return float(accuracy - model.baseline_.score(X[y < 0], y_true[y < 0]))


def make_collinear_classes(seed: int) -> Problem:
    """Return four classes along one axis: linearly separable in pairs, but not one against rest."""
    rng, y_true = np.random.default_rng(seed), np.arange(400) % 4
    X = rng.normal(size=(400, 4))
    X[:, 0] += 4 * y_true
    return X, mask_labels(y_true, np.arange(80)), y_true


def make_overlapping_classes(seed: int) -> Problem:
    """Return a weakly separated minority class of 10%, with 40 random labels."""
    rng, y_true = np.random.default_rng(seed), (np.arange(400) % 10 == 0).astype(np.int64)
    X = rng.normal(size=(400, 20))
    X[:, 0] += y_true
    return X, mask_labels(y_true, np.arange(40)), y_true


def make_boundary_labeled_classes(seed: int) -> Problem:
    """Return eight equal classes with two labels each, and 40 at the boundaries of four of them."""
    rng, y_true = np.random.default_rng(seed), np.arange(400) % 8
    X = rng.normal(size=(400, 16)) + 4 * np.eye(16)[y_true]
    margins = np.ptp(np.sort(X[:, :8])[:, -2:], axis=1)
    margins[X[:, :8].argmax(axis=1) >= 4] = np.inf
    return X, mask_labels(y_true, np.r_[:16, np.argsort(margins)[:40]]), y_true


def validate_fixed_predictions(
    codes: NDArray[np.int32], fold: FoldPredictions, class_weights: tuple[float, float] = (1, 1)
) -> ValidationResult:
    rng = np.random.default_rng(0)
    return cross_validate_learner(lambda _: fold, codes, np.array(class_weights, float), rng)


def test_linear_s4vm_does_not_lose_where_one_against_rest_underfits() -> None:
    model = S4VM(kernel="linear", n_starts=20, random_state=0)
    gains = [measure_gain(model, make_collinear_classes(seed)) for seed in range(3)]
    assert np.mean(gains) > -0.01


def test_umvp_does_not_lose_where_the_class_prior_forces_errors() -> None:
    model = UMVP(random_state=0)
    gains = [measure_gain(model, make_overlapping_classes(seed)) for seed in range(8)]
    assert np.mean(gains) > -0.01


def test_umvp_does_not_lose_on_labels_selected_by_uncertainty() -> None:
    model = UMVP(random_state=0)
    gains = [measure_gain(model, make_boundary_labeled_classes(seed)) for seed in range(4)]
    assert np.mean(gains) > -0.01


@pytest.mark.parametrize("input_format", ["dense", "sparse", "precomputed"])
def test_validation_loss_returns_the_baseline_with_a_note(input_format: str) -> None:
    X, y, _ = make_collinear_classes(0)
    X, y = np.tile(X, (2, 1)), np.r_[y, np.full(len(y), -1)]  # the unlabeled rows are sampled
    inputs = {"dense": X, "sparse": sp.csr_array(X), "precomputed": X @ X.T}[input_format]
    kernel = "precomputed" if input_format == "precomputed" else "linear"
    model = pickle.loads(pickle.dumps(S4VM(kernel=kernel, random_state=0).fit(inputs, y)))
    assert model.report_.fell_back
    assert "cross-validation" in str(model.report_)
    assert_array_equal(model.predict(inputs), model.baseline_.predict(inputs))


def test_predicted_prior_is_reported_and_independent_of_the_thread_count() -> None:
    X, y, _ = make_boundary_labeled_classes(0)
    serial, parallel = (UMVP(random_state=0, n_jobs=count).fit(X, y) for count in (1, 2))
    assert "do not confirm the labeled class ratio" in " ".join(serial.report_.notes)
    assert_array_equal(serial.decision_function(X), parallel.decision_function(X))


@pytest.mark.parametrize(
    ("class_counts", "expected_fold_count", "expected_row_count"),
    [([1, 1], 0, 0), ([1, 2], 2, 2), ([7, 2, 1], 5, 9), ([1500, 500], 1, 400)],
)
def test_assign_folds_keeps_a_training_label_per_class(
    class_counts: list[int], expected_fold_count: int, expected_row_count: int
) -> None:
    codes = np.r_[np.repeat(np.arange(len(class_counts)), class_counts), -1].astype(np.int32)
    folds = assign_folds(codes, np.random.default_rng(0))
    assert len(folds) == expected_fold_count
    assert len({row for fold in folds for row in fold}) == expected_row_count
    for fold in folds:
        assert set(np.delete(codes, fold)) == set(codes)


@pytest.mark.parametrize(
    ("class_weights", "expected_gain"), [((1, 1), -2), ((1, 0), 3), ((0, 1), -5), ((0, 0), 0)]
)
def test_gain_is_the_weighted_count_of_corrected_rows(
    class_weights: tuple[float, float], expected_gain: float
) -> None:
    codes = np.repeat([0, 1, -1], 20).astype(np.int32)
    baseline_labels, learner_labels = np.abs(codes), np.abs(codes)
    baseline_labels[:3], learner_labels[20:25] = 1, 0
    fold = FoldPredictions(baseline_labels, np.ones(60), learner_labels)
    result = validate_fixed_predictions(codes, fold, class_weights)
    assert result.gain_in_rows == expected_gain
    assert result.has_loss == (expected_gain < -1)


@pytest.mark.parametrize(
    ("selection", "min_rate", "max_rate"),
    [("random", 0, 0.08), ("margin", 0.95, 1), ("predicted_class", 0.95, 1)],
)
def test_selection_bias_detection_rate(selection: str, min_rate: float, max_rate: float) -> None:
    rng, detections = np.random.default_rng(0), []
    for _ in range(100):
        labels, margins = rng.integers(2, size=400), rng.random(400)
        key = {"random": 0, "margin": margins, "predicted_class": 0.9 * labels}[selection]
        labeled = np.argsort(key + rng.random(400))[:40]
        codes = mask_labels(np.arange(400) % 2, labeled).astype(np.int32)
        result = validate_fixed_predictions(codes, FoldPredictions(labels, margins, labels))
        detections.append(result.has_selection_bias)
    assert min_rate <= np.mean(detections) <= max_rate


@pytest.mark.parametrize(
    ("counts", "predicted_shares", "validation", "penalty", "expected"),
    [
        ([14, 6], [0.9, 0.1], ValidationResult(2, 0.5), 1, False),
        ([14, 6], [0.9, 0.1], ValidationResult(2, 0.01), 1, True),
        ([14, 6], [0.9, 0.1], ValidationResult(0, 0.5), 1, True),
        ([14, 6], [0.9, 0.1], ValidationResult(0, 0.5), 3, False),
        ([14, 6], [0.9, 0.1], ValidationResult(-0.6, 0.5), 3, True),
        ([10, 10], [0.9, 0.1], ValidationResult(0, 0.01), 1, False),
        ([24, 12, 4], [0.7, 0.3, 0.0], ValidationResult(2, 0.5), 1, False),
        ([6, 3, 1], [0.4, 0.3, 0.3], ValidationResult(2, 0.5), 1, False),
        ([24, 12, 4], [0.4, 0.3, 0.3], ValidationResult(2, 0.5), 1, True),
    ],
)
def test_requires_predicted_prior(
    counts: list[int],
    predicted_shares: list[float],
    validation: ValidationResult,
    penalty: float,
    expected: bool,
) -> None:
    ratio = np.divide(counts, sum(counts))
    shares = Shares(np.array(counts, float), ratio, ratio, ratio)
    actual = requires_predicted_prior(shares, np.array(predicted_shares), validation, penalty)
    assert actual == expected

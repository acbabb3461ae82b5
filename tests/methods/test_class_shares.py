"""The class shares of the unlabeled rows: their estimate, and what each method makes of it."""

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.datasets import load_digits
from sklearn.metrics.pairwise import rbf_kernel

from safessl import S3VM, S4VM, SVM, TSVM, UMVP, GraphClassifier, SelfSVMPerf, WellSVM

METHODS = [S3VM, TSVM, WellSVM, GraphClassifier, SelfSVMPerf, S4VM, UMVP]


def skewed(sizes, labels=10, seed=0, apart=3.0):
    """Gaussian classes with `sizes` unlabeled rows, after the labeled ones."""
    classes = np.arange(len(sizes))
    shown = np.repeat(classes, labels)
    truth = np.r_[shown, np.repeat(classes, sizes)]
    noise = np.random.default_rng(seed).normal(size=(len(truth), 8))
    return apart * np.eye(8)[truth] + noise, np.r_[shown, np.full(sum(sizes), -1)], truth


def gain(model, X, y, truth):
    """Over the model's own baseline, or else over the SVM."""
    model.fit(X, y)
    baseline = model.baseline_ if hasattr(model, "baseline_") else SVM().fit(X, y)
    rest = y < 0
    return np.mean(model.transduction_[rest] == truth[rest]) - baseline.score(X[rest], truth[rest])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("sizes", [[285, 15], [60, 240], [240, 45, 15]])
def test_equal_labels_do_not_hide_a_skew(method, sizes):
    X, y, truth = skewed(sizes)
    model = method(random_state=0)
    assert gain(model, X, y, truth) > -0.02
    np.testing.assert_allclose(model.class_prior_, np.divide(sizes, 300), atol=0.06)
    assert model.class_prior_.sum() == pytest.approx(1)


@pytest.mark.parametrize("method", [S3VM, TSVM, UMVP])
@pytest.mark.parametrize("apart", [2, 3])
def test_uneven_chosen_labels_do_not_hide_a_skew(method, apart):
    problems = [skewed([190, 10], [12, 8], seed, apart) for seed in range(8)]
    assert np.mean([gain(method(random_state=0), *each) for each in problems]) > 0


def test_an_ordinary_draw_from_even_classes_is_seldom_overruled():
    problems = [skewed([100, 100], [11, 9], seed, apart=2) for seed in range(20)]
    assert sum(TSVM().fit(X, y).class_prior_[0] != 0.55 for X, y, _ in problems) <= 3


def test_one_class_with_several_labels_leaves_the_ratio():
    X, y, _ = skewed([10, 190], labels=[7, 1])
    np.testing.assert_array_equal(TSVM().fit(X, y).class_prior_, [7 / 8, 1 / 8])


def test_s4vm_gains_on_several_classes_whose_labels_are_drawn():
    X, truth = load_digits(return_X_y=True)
    gains = []
    for seed in range(6):
        rows = np.random.default_rng(seed).permutation(np.flatnonzero(truth >= 4))[:250]
        y = np.where(np.arange(250) < 30, truth[rows], -1)
        gains.append(gain(S4VM(random_state=0), X[rows], y, truth[rows]))
    assert np.mean(gains) > 0.02


@pytest.mark.parametrize("method", METHODS)
def test_a_given_prior_rules(method):
    X, y, _ = skewed([95, 5])
    model = method(class_prior={1: 0.7, 0: 0.3}, random_state=0).fit(X, y)
    np.testing.assert_allclose(model.class_prior_, [0.3, 0.7])


@pytest.mark.parametrize("method", METHODS)
def test_without_unlabeled_rows_it_is_the_labeled_ratio(method):
    X, y, _ = skewed([0, 0], labels=[15, 5])
    np.testing.assert_allclose(method(unlabeled=None).fit(X, y).class_prior_, [0.75, 0.25])


@pytest.mark.parametrize("labels", [[10, 10], [14, 6], [10, 6, 4], [1, 1], [350, 150]])
def test_rows_that_agree_leave_the_labeled_ratio(labels):
    X, y, _ = skewed([4 * each for each in labels], labels, apart=5)
    np.testing.assert_array_equal(TSVM().fit(X, y).class_prior_, np.divide(labels, sum(labels)))


def test_every_form_of_the_rows_gives_the_estimate():
    X, y, _ = skewed([1425, 75], labels=150)  # more of both kinds than are scouted
    expected = TSVM(gamma=0.1).fit(X, y).class_prior_
    np.testing.assert_allclose(expected, [0.95, 0.05], atol=0.03)
    for model, rows in [
        (TSVM(gamma=0.1), sp.csr_matrix(X)),
        (TSVM(kernel="precomputed"), rbf_kernel(X, gamma=0.1)),
    ]:
        np.testing.assert_allclose(model.fit(rows, y).class_prior_, expected, atol=1e-3)


def test_labeled_rows_that_are_all_alike_leave_the_ratio():
    X, y, _ = skewed([95, 5])
    X[y >= 0] = 1
    np.testing.assert_array_equal(TSVM().fit(X, y).class_prior_, [0.5, 0.5])


@pytest.mark.parametrize("method", [S4VM, UMVP])
@pytest.mark.parametrize(("labels", "most_loss"), [([10, 10], 0.01), ([12, 8], 0.05)])
def test_a_safe_method_does_not_bet_on_an_uncertain_estimate(method, labels, most_loss):
    """Classes that overlap much. Uneven labels may be a random draw, and are harder to overrule."""
    problems = [skewed([190, 10], labels, seed, apart=1.5) for seed in range(6)]
    gains = [gain(method(n_starts=20, random_state=0), *each) for each in problems]
    assert np.mean(gains) > -most_loss


@pytest.mark.parametrize("method", [S4VM, UMVP])
@pytest.mark.parametrize("digits", [(5, 8), (9, 4), (3, 8, 5)])
def test_a_safe_method_does_not_lose_on_rare_digits(method, digits):
    X, truth = load_digits(return_X_y=True)
    common, *rare = (np.flatnonzero(truth == each) for each in digits)
    rows = np.concatenate([common, *(each[:15] for each in rare)])
    y = np.where(np.isin(rows, [each[:10] for each in (common, *rare)]), truth[rows], -1)
    assert gain(method(random_state=0), X[rows], y, truth[rows]) > -0.02

"""WellSVM, and its relaxation alone against every labeling of tiny problems."""

from itertools import combinations

import numpy as np
import pytest
from oracles import ONE_THREAD, clusters, core_input, kernel_matrix
from scipy.optimize import minimize
from sklearn.svm import SVC

from safessl import SVM, TSVM, WellSVM, _core

seeds = pytest.mark.parametrize("seed", range(8))
COSTS = np.r_[np.full(4, 2.0), np.full(6, 0.7)]
LABELINGS = np.array(
    [[1, 1, -1, -1, *np.where(np.isin(range(6), top), 1, -1)] for top in combinations(range(6), 2)],
    dtype=float,
)


def tiny_kernel(seed):
    X = np.random.default_rng(seed).normal(size=(10, 2))
    return kernel_matrix(X, X, gamma=0.5)


def relax(K, start, tol=1e-5):
    labels = np.array([1, 1, 0, 0, *[-1] * 6], dtype=np.int32)
    targets = {"labels": labels, "costs": COSTS, "prior": np.array([2, 1]) / 3}
    options = {"tol": tol, "max_iter": 5000}
    return _core.relax(
        core_input(K), {"kernel": "precomputed"}, targets, start, options, ONE_THREAD
    )


def duals(K, labelings, alpha):
    """G(alpha, y) for each labeling."""
    coef = labelings * alpha
    return alpha.sum() - np.sum(coef @ K * coef, axis=1) / 2


def max_min(K, labelings):
    """max over alpha of the least G, by a general solver."""
    return -minimize(
        lambda v: -v[-1],
        np.zeros(11),
        method="SLSQP",
        bounds=[*((0, cost) for cost in COSTS), (None, None)],
        constraints={"type": "ineq", "fun": lambda v: duals(K, labelings, v[:-1]) - v[-1]},
        tol=1e-9,
    ).fun


@seeds
def test_over_all_labelings_it_is_the_relaxation_and_bounds_the_best_one(seed):
    K = tiny_kernel(seed)
    result = relax(K, LABELINGS)
    assert result["curve"][-1] == pytest.approx(max_min(K, LABELINGS), rel=1e-3)
    assert result["curve"][-1] <= min(max_min(K, [each]) for each in LABELINGS) + 1e-4


@seeds
def test_generated_labelings_are_feasible_and_optimally_weighed(seed):
    K = tiny_kernel(seed)
    result = relax(K, LABELINGS[:1])
    found, curve = result["labelings"], np.array(result["curve"])
    assert len({*map(tuple, found)}) == len(found)
    assert {*map(tuple, found)} <= {*map(tuple, LABELINGS)}
    assert result["weights"].sum() == pytest.approx(1)
    expected = [max_min(K, found[: count + 1]) for count in range(len(found))]
    np.testing.assert_allclose(curve, expected, rtol=1e-3)  # the first is one SVM without a bias
    assert np.all(np.diff(curve) < 1e-4)
    assert duals(K, found, result["alpha"]).min() == pytest.approx(curve[-1], rel=1e-3)


def test_generation_covers_most_of_the_way_to_the_full_relaxation():
    start, end, full = np.transpose(
        [
            (curve[0], curve[-1], max_min(K, LABELINGS))
            for K in map(tiny_kernel, range(25))
            for curve in [relax(K, LABELINGS[:1])["curve"]]
        ]
    )
    assert np.all(end >= full - 1e-3)
    assert np.sum(start - end) > 0.5 * np.sum(start - full)


def test_the_relaxation_finds_lower_minima_than_switching_alone():
    ratios = []
    for seed in range(12):
        X, y, _ = clusters(seed, n=300, labels_a_class=2)
        X[:, :2] *= 0.6
        ours, theirs = (m(kernel="linear").fit(X, y).objective_[0] for m in (WellSVM, TSVM))
        ratios.append(ours / theirs)
    assert max(ratios) < 1.01
    assert np.sum(np.array(ratios) < 0.99) >= 3


@pytest.mark.parametrize("n", [200, 1800])  # all rows in the relaxation, and a sample
def test_it_is_the_svm_of_its_own_top_scoring_labels(n):
    X, y, _ = clusters(1, n=n)
    options = {"gamma": 0.02, "C": 1, "tol": 1e-6}
    model = WellSVM(C_unlabeled=0.05, class_prior={0: 0.7, 1: 0.3}, random_state=0, **options)
    f = model.fit(X, y).decision_function(X)
    cut = np.sort(f[y < 0])[::-1][round(0.3 * np.sum(y < 0))]
    labels = np.where(y < 0, f > cut, y)
    theirs = SVC(**options).fit(X, labels, sample_weight=np.where(y < 0, 0.05, 1))
    np.testing.assert_allclose(f, theirs.decision_function(X), atol=2e-3)
    assert np.all(np.diff(model.objective_curves_[0]) <= 1e-5 * model.objective_[0])


def test_no_unlabeled_cost_gives_the_svm():
    X, y, _ = clusters(3)
    ours, plain = (m.fit(X, y) for m in (WellSVM(C_unlabeled=0, gamma=0.01), SVM(gamma=0.01)))
    np.testing.assert_allclose(ours.decision_function(X), plain.decision_function(X), atol=3e-3)


@pytest.mark.parametrize("n", [600, 1600])
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_backings_agree(kernel, n):
    X, y, _ = clusters(4, n=n)
    K = kernel_matrix(X, X, kernel, 0.02)
    options = {"tol": 1e-5, "gamma": 0.02, "C": 1, "random_state": 0}
    expected = WellSVM(kernel="precomputed", **options).fit(K, y).decision_function(K)
    choices = {"gram": {}, "cached_rows": {"max_memory": 0.5}, "low_rank": {"n_components": n}}
    for backing, choice in (choices if kernel == "rbf" else {"features": {}}).items():
        model = WellSVM(kernel=kernel, **options, **choice).fit(X, y)
        assert model.backing_ == backing
        np.testing.assert_allclose(model.decision_function(X), expected, atol=5e-3)


@pytest.mark.parametrize("n", [600, 2000])
@pytest.mark.parametrize("classes", [2, 3])
def test_gains_on_clustered_data(classes, n):
    errors = []
    for seed in range(5):
        X, y, truth = clusters(seed, n=n, classes=classes)
        models = WellSVM(random_state=seed).fit(X, y), SVC(C=10).fit(X[y >= 0], y[y >= 0])
        errors.append([1 - model.score(X, truth) for model in models])
    ours, plain = np.mean(errors, axis=0)
    assert ours < plain / 2


@pytest.mark.parametrize("n_unlabeled", [1, 2000])
def test_more_labeled_rows_than_the_relaxation_holds(n_unlabeled):
    X, _, truth = clusters(0, n=2000 + n_unlabeled)
    y = np.where(np.arange(len(X)) < 2000, truth, -1)
    assert WellSVM(unlabeled=-1, random_state=0).fit(X, y).score(X, truth) > 0.98

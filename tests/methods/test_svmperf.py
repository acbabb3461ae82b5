"""SVMPerf's oracles against brute force, and its optimum against independent solvers."""

import itertools

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from oracles import noisy_classes
from scipy.optimize import LinearConstraint, minimize
from sklearn.datasets import make_blobs, make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import balanced_accuracy_score, f1_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC, LinearSVC

from safessl import SelfSVMPerf, SVMPerf, _core

MEASURES = ("accuracy", "balanced_accuracy", "f1_macro", "f1", "precision_at_k", "roc_auc")


def every_cut(y, measure, beta=1.0, k=None):
    """The loss and the coefficients of every wrong prediction, from their definitions."""
    n, positive = len(y), y > 0
    cuts = [(0.0, np.zeros(n))]
    if measure == "roc_auc":
        pairs = list(itertools.product(np.flatnonzero(positive), np.flatnonzero(~positive)))
        normals = np.array([np.eye(n)[i] - np.eye(n)[j] for i, j in pairs]) * 100 / len(pairs)
        for chosen in itertools.product((0, 1), repeat=len(pairs)):
            cuts.append((100 * np.mean(chosen), chosen @ normals))
    for guess in map(np.array, itertools.product((False, True), repeat=n)):
        hits, missed, alarms = np.sum(guess & positive), positive & ~guess, guess & ~positive
        if measure == "fbeta":
            value = (1 + beta**2) * hits / (guess.sum() + beta**2 * positive.sum())
            cuts.append((100 * (1 - value), 100 / n * y * (guess != positive)))
        elif measure == "precision_at_k" and guess.sum() == k and missed.any() and alarms.any():
            short = min(k, positive.sum()) - hits
            coef = missed / missed.sum() - alarms / alarms.sum()
            cuts.append((100 * short / k, 100 * short / n * coef))
    return map(np.array, zip(*cuts, strict=True))


@pytest.mark.parametrize("measure", ["fbeta", "precision_at_k", "roc_auc"])
def test_oracles_against_brute_force(measure):
    for seed in range(60):
        rng = np.random.default_rng(seed)
        n = rng.integers(2, 7 if measure == "roc_auc" else 9)
        y = np.r_[1.0, -1, rng.choice([1, -1], n - 2)]
        scores = (rng.normal(size=n) + y * rng.random()) * rng.choice([0.1, 1, 5])
        scores = scores.round() if seed % 4 == 0 else scores
        beta, k = rng.choice([0.5, 1, 2]), rng.integers(1, n + 1)
        losses, coefs = every_cut(y, measure, beta, k)
        options = {"measure": measure, "beta": beta, "share": k / n}
        cut = _core.most_violated(np.r_[scores, 9], np.r_[y, 0], options)
        assert cut["coef"][-1] == 0
        violation = cut["loss"] - cut["coef"][:-1] @ scores
        assert violation == pytest.approx(np.max(losses - coefs @ scores), abs=1e-9)
        if measure == "precision_at_k":  # it bounds the true loss
            hits = np.sum(y[np.argsort(-scores)[:k]] > 0)
            assert violation >= 100 * (min(k, np.sum(y > 0)) - hits) / k - 1e-9


@pytest.mark.parametrize("measure", ["fbeta", "precision_at_k"])
def test_objective_is_that_of_the_program_with_every_cut(measure):
    X, y = make_classification(8, n_features=4, flip_y=0.3, random_state=1)
    options = {"beta": 2.0} if measure == "fbeta" else {"k": 3}
    model = SVMPerf(kernel="linear", C=0.1, measure=measure, tol=1e-4, **options).fit(X, y)
    losses, coefs = every_cut(2 * y - 1, measure, **options)
    normals = np.c_[coefs @ np.c_[X - X.mean(axis=0), np.full(8, 10)], np.ones(len(losses))]
    best = minimize(
        lambda v: v[:-1] @ v[:-1] / 2 + 0.1 * v[-1],
        np.r_[np.zeros(5), 100],
        jac=lambda v: np.r_[v[:-1], 0.1],
        constraints=LinearConstraint(normals, losses),
    )
    assert model.objective_[0] == pytest.approx(best.fun, rel=2e-4)


def test_roc_auc_is_the_svm_on_pairs():
    X, y = make_classification(40, n_features=5, flip_y=0.2, random_state=0)
    pairs = (X[y == 1, None] - X[y == 0]).reshape(-1, 5)
    reference = LinearSVC(loss="hinge", C=50 / len(pairs), fit_intercept=False, tol=1e-8)
    reference.set_params(max_iter=10**6).fit(np.r_[pairs, -pairs], np.repeat([1, 0], len(pairs)))
    model = SVMPerf(kernel="linear", C=1, measure="roc_auc", tol=1e-5).fit(X, y)
    assert_allclose(model.coef_, reference.coef_, atol=0.02)
    assert model.predict(X).sum() == y.sum()


def test_accuracy_is_the_svm_with_a_scaled_cost():
    X, y = make_classification(200, random_state=0)
    model = SVMPerf(C=4, gamma=0.05, tol=1e-5).fit(X, y)
    reference = SVC(C=2, gamma=0.05, tol=1e-5).fit(X, y)
    assert_allclose(model.decision_function(X), reference.decision_function(X), atol=1e-3)


def test_balanced_accuracy_is_the_svm_with_balanced_costs():
    X, y = make_classification(200, weights=[0.85], random_state=0)
    model = SVMPerf(measure="balanced_accuracy", C=4, gamma=0.05, tol=1e-5).fit(X, y)
    reference = SVC(C=2, class_weight="balanced", gamma=0.05, tol=1e-5).fit(X, y)
    assert_allclose(model.decision_function(X), reference.decision_function(X), atol=1e-3)


@pytest.mark.parametrize("sizes", [[100, 12], [80, 25, 10, 5]])
def test_no_other_threshold_of_a_class_raises_macro_f1(sizes):
    X, y = make_blobs(sizes, cluster_std=5, random_state=0)
    model = SVMPerf(measure="f1_macro", kernel="linear").fit(X, y)
    scores = model.decision_function(X)
    scores = np.c_[0 * scores, scores] if scores.ndim == 1 else scores
    assert np.ptp(scores[:, 1:], axis=0).min() > 1  # no class is left at w = 0
    reached = f1_score(y, model.predict(X), average="macro")
    for label, unit in enumerate(np.eye(len(sizes))):
        leads = np.sort(scores[:, label] - np.delete(scores, label, axis=1).max(axis=1))
        for threshold in (leads[1:] + leads[:-1]) / 2:
            moved = (scores - threshold * unit).argmax(axis=1)
            assert f1_score(y, moved, average="macro") <= reached + 1e-9


def test_the_class_means_find_rare_classes_that_accuracy_gives_up():
    X, y = make_blobs([3600, 240, 160], centers=[[0, 0], [1.5, 0], [0, 1.5]], random_state=0)
    plain, balanced, macro = (
        SVMPerf(kernel="linear", measure=measure).fit(X[:800], y[:800]).predict(X[800:])
        for measure in ("accuracy", "balanced_accuracy", "f1_macro")
    )
    assert (
        balanced_accuracy_score(y[800:], balanced) > balanced_accuracy_score(y[800:], plain) + 0.2
    )
    values = [f1_score(y[800:], each, average="macro") for each in (plain, balanced, macro)]
    assert values[2] > max(values[:2]) + 0.03


def test_training_for_f1_finds_a_rare_class_that_accuracy_gives_up():
    X, y = make_blobs([1900, 100], centers=[[0, 0], [1.5, 0]], random_state=0)
    values = {
        measure: f1_score(y, SVMPerf(kernel="linear", measure=measure).fit(X, y).predict(X))
        for measure in ("accuracy", "f1")
    }
    assert values["f1"] > values["accuracy"] + 0.15


@pytest.mark.parametrize("measure", MEASURES)
def test_unlabeled_rows_and_backings_change_nothing(measure):
    X, truth = make_classification(120, n_features=6, random_state=0)
    y = np.where(np.arange(120) < 40, truth, -1)
    settings = {"measure": measure, "gamma": 0.1, "tol": 1e-5, "C": 1}
    expected = SVMPerf(**settings).fit(X[:40], y[:40]).decision_function(X)
    gram = rbf_kernel(X, gamma=0.1)
    for model, data, labels in [
        (SVMPerf(**settings), X, y),
        (SVMPerf(**settings), sp.csr_matrix(X), y),
        (SVMPerf(**settings, n_components=40), X, y),
        (SVMPerf(**settings, kernel="precomputed"), gram, y),
        (SelfSVMPerf(**settings, max_rounds=0), X, y),
    ]:
        assert_allclose(model.fit(data, labels).decision_function(data), expected, atol=0.03)
    assert_array_equal(
        SelfSVMPerf(**settings, unlabeled=None).fit(X[:40], y[:40]).decision_function(X), expected
    )


@pytest.mark.parametrize("measure", MEASURES)
def test_self_training_ends_at_a_fixed_point(measure):
    X, truth = make_blobs(300, centers=[[-2, 0], [2, 0]], random_state=1)
    y = np.where(np.arange(300) < 12, truth, -1)
    settings = {"measure": measure, "kernel": "linear", "C": 1}
    model = SelfSVMPerf(**settings, class_prior={0: 0.5, 1: 0.5}).fit(X, y)
    refitted = SVMPerf(**settings).fit(X, model.transduction_)
    assert model.n_iter_[0] > 1
    assert np.mean(refitted.predict(X) == model.predict(X)) >= 0.99
    assert model.score(X, truth) >= SVMPerf(**settings).fit(X, y).score(X, truth)


@pytest.mark.parametrize("kind", [SVMPerf, SelfSVMPerf])
@pytest.mark.parametrize("measure", ["accuracy", "balanced_accuracy", "f1_macro"])
def test_many_classes_for_the_measures_that_have_them(kind, measure):
    X, truth = make_blobs(300, centers=[[-5, 0], [5, 0], [0, 7]], random_state=0)
    y = np.where(np.arange(300) < 30, truth, -1)
    assert kind(measure=measure).fit(X, y).score(X, truth) > 0.98
    with pytest.raises(ValueError, match="is for two classes"):
        kind(measure="f1").fit(X, y)


def test_k_is_a_share_of_the_unlabeled_rows():
    X, truth = make_classification(250, random_state=0)
    y = np.where(np.arange(250) < 50, truth, -1)
    assert SVMPerf(measure="precision_at_k", k=40).fit(X, y).predict(X[:50]).sum() == 10
    with pytest.raises(ValueError, match="only 200 unlabeled rows"):
        SVMPerf(measure="precision_at_k", k=201).fit(X, y)
    with pytest.raises(ValueError, match="class_weight has no meaning"):
        SVMPerf(measure="f1", class_weight="balanced").fit(X, y)
    with pytest.warns(ConvergenceWarning):
        SVMPerf(measure="f1", max_iter=2).fit(X, y)


@pytest.mark.parametrize("classes", [2, 6])
def test_self_training_lets_no_class_wither(classes):
    X, truth = noisy_classes(1500, 100, 0, classes=classes)
    y = np.where(np.arange(1500) < 60, truth, -1)
    y[0] = -1  # a slight imbalance, which a strongly regularized refit amplifies
    first, last = (cls(C=0.05).fit(X, y).predict(X[y < 0]) for cls in (SVMPerf, SelfSVMPerf))
    before, after = (np.bincount(each, minlength=classes) for each in (first, last))
    assert np.all(after >= 0.45 * before)


@pytest.mark.parametrize("kind", [SVMPerf, SelfSVMPerf])
@pytest.mark.parametrize("measure", ["f1", "precision_at_k", "roc_auc"])
def test_pos_label_mirrors_the_fit_and_scores_stay_positive_for_the_second_class(kind, measure):
    X, truth = make_blobs([240, 60], centers=[[0, 0], [2, 0]], random_state=0)
    codes = np.where(np.arange(300) < 100, truth, -1)
    names = np.array(["good", "bad", None])[codes]
    settings = {"measure": measure, "kernel": "linear", "C": 1}
    expected = kind(**settings).fit(X, codes)
    model = kind(**settings, pos_label="bad").fit(X, names)
    assert model.classes_.tolist() == ["bad", "good"]
    assert_allclose(model.decision_function(X), -expected.decision_function(X), atol=1e-6)
    assert_array_equal(model.predict(X) == "bad", expected.predict(X))
    if measure != "roc_auc":
        with pytest.raises(ValueError, match="Pass it as pos_label"):
            kind(**settings).fit(X, names)

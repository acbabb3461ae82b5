"""SVM against scikit-learn's SVC."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from oracles import kernel_matrix, noisy_classes
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC

from safessl import SVM

SHAPES = [(80, 5, 1.0), (1100, 6, 1.0), (1100, 90, 1.0), (1100, 300, 0.1)]


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
@pytest.mark.parametrize(("n", "d", "density"), SHAPES)
def test_two_classes_match_svc(kernel, n, d, density):
    X, y = noisy_classes(n + 200, d, 0, density=density)
    X = sp.csr_matrix(X) if density < 1 else X + 0.5
    C = 0.1 if kernel == "linear" else 1  # beyond, SVC's own rounding keeps it from the optimum
    options = {"kernel": kernel, "C": C, "tol": 1e-4, "coef0": 1, "class_weight": {0: 2}}
    ours, theirs = SVM(**options).fit(X[:n], y[:n]), SVC(**options).fit(X[:n], y[:n])

    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=5e-3)
    coef = sp.csr_matrix(theirs.dual_coef_).toarray()[0]
    K = kernel_matrix(X[theirs.support_], X[theirs.support_], kernel, ours.gamma_, coef0=1)
    assert ours.objective_[0] == pytest.approx(np.abs(coef).sum() - coef @ K @ coef / 2, rel=1e-3)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("n", [25, 1500])
def test_many_classes_match_svc(kernel, n):
    X, y = noisy_classes(n + 500, 8, 1, classes=5)
    ours, theirs = (M(kernel=kernel, C=1, tol=1e-5).fit(X[:n], y[:n]) for M in (SVM, SVC))
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))
    theirs.decision_function_shape = "ovo"
    clear = X[np.abs(theirs.decision_function(X)).min(axis=1) > 1e-3]  # no vote is a toss-up
    theirs.decision_function_shape = "ovr"
    np.testing.assert_allclose(
        ours.decision_function(clear), theirs.decision_function(clear), atol=2e-3
    )


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("kernel", ["rbf", "cosine"])
def test_precomputed_equals_the_named_kernel(classes, kernel):
    X, y = noisy_classes(300, 10, 2, classes=classes)
    y[100:] = -1
    K = kernel_matrix(X, X[:200], kernel, 0.1)
    named = SVM(kernel=kernel, gamma=0.1, tol=1e-5).fit(X[:200], y[:200])
    given = SVM(kernel="precomputed", tol=1e-5).fit(K[:200], y[:200])
    np.testing.assert_allclose(given.decision_function(K), named.decision_function(X), atol=1e-3)


def test_attributes_reproduce_the_scores():
    X, y = noisy_classes(200, 4, 3)
    X += 5
    y[::3] = -1
    linear, rbf = SVM(kernel="linear").fit(X, y), SVM().fit(X, y)
    scores = X @ linear.coef_[0] + linear.intercept_
    np.testing.assert_allclose(linear.decision_function(X), scores, atol=1e-4)
    scores = kernel_matrix(X, X[rbf.support_], gamma=rbf.gamma_) @ rbf.dual_coef_[0]
    np.testing.assert_allclose(rbf.decision_function(X), scores + rbf.intercept_, atol=1e-4)
    assert not hasattr(rbf, "coef_")


def test_neither_threads_nor_the_cache_change_the_model():
    X, y = noisy_classes(2500, 100, 4)
    expected = SVM(n_jobs=1).fit(X, y)
    for options in ({"n_jobs": 3}, {"max_memory": 3}, {"max_memory": 0.001}):
        np.testing.assert_array_equal(SVM(**options).fit(X, y).dual_coef_, expected.dual_coef_)


def test_a_spent_budget_warns():
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        SVM(max_iter=3).fit(*noisy_classes(100, 4, 0))


def dense(values):
    return values.toarray() if sp.issparse(values) else values


def small_classes(classes, each, columns=12):
    rng, y = np.random.default_rng(0), np.arange(classes * each) % classes
    return rng.normal(size=(classes, columns))[y] + 0.8 * rng.normal(size=(len(y), columns)), y


def unequal_classes():
    """Small classes on both sides of one that is too large to share a Gram matrix with them."""
    X, y = small_classes(8, 100)
    rows = (y != 7) | (np.arange(800) < 40)
    return X[rows], np.array([0, 1, 1, 1, 1, 1, 2, 3])[y[rows]]


def sparse_classes():
    X, y = noisy_classes(240, 300, 0, classes=6, density=0.1)
    return sp.csr_matrix(X), y


LAYOUTS = {
    "two": lambda: small_classes(2, 30),
    "few": lambda: small_classes(4, 30),
    "many": lambda: small_classes(70, 5),
    "unequal": unequal_classes,
    "sparse": sparse_classes,
}


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_weighted_fits_have_the_attributes_of_svc(kernel, layout):
    X, y = LAYOUTS[layout]()
    weights = np.random.default_rng(1).uniform(0.2, 3, len(y))
    options = {"kernel": kernel, "C": 0.1 if kernel == "linear" else 2, "tol": 1e-6}
    ours, theirs = (M(**options).fit(X, y, sample_weight=weights) for M in (SVM, SVC))
    for name in ("support_", "n_support_", "support_vectors_"):
        np.testing.assert_array_equal(dense(getattr(ours, name)), dense(getattr(theirs, name)))
    for name in ("dual_coef_", "intercept_", *(["coef_"] if kernel == "linear" else [])):
        np.testing.assert_allclose(getattr(ours, name), dense(getattr(theirs, name)), atol=1e-3)
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))
    assert np.mean(np.abs(ours.decision_function(X) - theirs.decision_function(X)) < 1e-3) > 0.999


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("layout", ["few", "many", "unequal"])
def test_a_margin_is_the_lowest_score_against_another_class(kernel, layout):
    X, y = LAYOUTS[layout]()
    ours, theirs = (M(kernel=kernel, C=0.1, tol=1e-6).fit(X, y) for M in (SVM, SVC))
    pairs = theirs.set_params(decision_function_shape="ovo").decision_function(X)
    first, second = np.triu_indices(y.max() + 1, 1)
    against = np.full((len(y), y.max() + 1, y.max() + 1), np.inf)
    against[:, first, second], against[:, second, first] = pairs, -pairs
    np.testing.assert_allclose(ours._margins(X, (1, None)), against.min(axis=2), atol=1e-3)


@pytest.mark.parametrize(("kernel", "classes"), [("linear", 2), ("linear", 3), ("rbf", 3)])
def test_a_score_of_exactly_zero_votes_as_in_svc(kernel, classes):
    X, y = np.array([[-1.0, 0], [1, 0], [0, 9]])[:classes], np.arange(classes)
    between = [[0, 0]]
    ours, theirs = (M(kernel=kernel, gamma=0.5).fit(X, y) for M in (SVM, SVC))
    assert theirs.set_params(decision_function_shape="ovo").decision_function(between).flat[0] == 0
    assert ours.predict(between) == theirs.predict(between)


def test_a_weight_counts_as_so_many_copies_and_unlabeled_rows_need_none():
    X, y = small_classes(3, 30)
    counts = np.arange(90) % 4
    copied = SVM(gamma=0.1, tol=1e-6).fit(X.repeat(counts, axis=0), y.repeat(counts))
    weighted = SVM(gamma=0.1, tol=1e-6).fit(
        np.r_[X[:9], X], np.r_[[-1] * 9, y], np.r_[[np.nan] * 9, counts]
    )
    np.testing.assert_allclose(
        weighted.decision_function(X), copied.decision_function(X), atol=1e-4
    )
    assert counts[weighted.support_ - 9].all()


def test_a_class_without_weight_is_never_predicted():
    X, y = small_classes(4, 30)
    assert set(SVM().fit(X, y, sample_weight=y != 1).predict(X)) == {0, 2, 3}


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_many_classes_take_no_more_room_than_in_svc(kernel):
    X, y = small_classes(150, 5, columns=32)
    ours, theirs = (len(pickle.dumps(M(kernel=kernel).fit(X, y))) for M in (SVM, SVC))
    assert ours < 1.2 * theirs


def test_neither_threads_nor_other_rows_change_the_votes():
    X, y = small_classes(120, 5)
    one, three = (SVM(n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 3))
    np.testing.assert_array_equal(one.decision_function(X)[7:9], three.decision_function(X[7:9]))


def test_too_many_classes_are_refused():
    y = np.arange(20_000) % 10_000
    with pytest.raises(ValueError, match=r"10000 classes.*MiB, over max_memory=2048"):
        SVM().fit(y[:, None], y)


@pytest.mark.parametrize("field", ["n_support", "coef", "intercept"])
def test_a_damaged_pairwise_model_is_refused(field):
    X, y = small_classes(4, 30)
    model = SVM().fit(X, y)
    model.model_[field] = model.model_[field][:-1]
    with pytest.raises(ValueError, match="the model"):
        model.predict(X)


@pytest.mark.parametrize("each", [5, 300])
def test_a_fold_may_lack_several_classes(each):
    X, y = small_classes(5, each)
    model = SVM().fit(X, y)
    model._fit(X, np.where(y < 2, -1, y).astype(np.int32), (1, None))
    np.testing.assert_array_equal(model.predict(X), SVM().fit(X[y >= 2], y[y >= 2]).predict(X))

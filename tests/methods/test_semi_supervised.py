"""S3VM, TSVM and GraphClassifier: objectives, constraints, backings and gains."""

import pickle
from functools import partial
from itertools import product

import numpy as np
import pytest
import scipy.sparse as sp
from oracles import clusters, hinge, kernel_matrix
from sklearn.datasets import make_blobs, make_moons
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC

from safessl import S3VM, S4VM, SVM, TSVM, UMVP, GraphClassifier, TriClassSVM


def moons(seed):
    X, truth = make_moons(600, noise=0.08, random_state=seed)
    return X, np.where(np.arange(600) < 10, truth, -1), truth


def small_classes(classes, sizes=(10,), noise=0.8):
    """Three labels a class, whatever its size."""
    rng, counts = np.random.default_rng(0), np.resize(sizes, classes)
    truth = np.repeat(np.arange(classes), counts)
    X = rng.normal(size=(classes, 32))[truth] + noise * rng.normal(size=(len(truth), 32))
    return X, np.where(np.concatenate([np.arange(n) for n in counts]) < 3, truth, -1), truth


TWO_BLOBS, THREE_BLOBS = (partial(clusters, n=600, classes=classes) for classes in (2, 3))


@pytest.mark.parametrize(
    ("method", "data"),
    [
        *product([S3VM, TSVM], [TWO_BLOBS, THREE_BLOBS]),
        *product([GraphClassifier], [moons, THREE_BLOBS]),
    ],
)
def test_gains_on_clustered_data(method, data):
    gains = []
    for seed in range(5):
        X, y, truth = data(seed)
        model = method(random_state=seed).fit(X, y)
        plain = SVC(C=10).fit(X[y >= 0], y[y >= 0])
        gains.append(np.mean(model.transduction_ == truth) - plain.score(X, truth))
        np.testing.assert_array_equal(model.predict(X)[y < 0], model.transduction_[y < 0])
    assert np.mean(gains) > 0.04


@pytest.mark.parametrize("method", [S3VM, TSVM])
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("seed", range(4))
def test_the_objective_never_rises(method, kernel, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(600, 20))  # no clusters, so that the descent is long
    y = np.r_[np.arange(10) % 2, np.full(590, -1)]
    curve = method(kernel=kernel, C_unlabeled=1, tol=1e-7).fit(X, y).objective_curves_[0]
    assert np.all(np.diff(curve) <= 1e-5 * curve[0])
    if method is S3VM:
        start = S3VM(kernel=kernel, C_unlabeled=0, tol=1e-7).fit(X, y)
        unlabeled = np.minimum(1 - start.flat, hinge(np.abs(start.decision_function(X[10:]))))
        assert curve[-1] < 0.9 * (start.objective_[0] + unlabeled.sum())


@pytest.mark.parametrize("n", [200, 900])  # a Gram matrix, and explicit features
def test_s3vm_reports_its_objective_and_keeps_the_balance(n):
    X, y, _ = clusters(0, n=n)
    X += 3
    options = {"kernel": "linear", "C": 1, "C_unlabeled": 0.1, "balance": "labels"}
    model = S3VM(class_prior={0: 0.4, 1: 0.6}, **options).fit(X, y)
    f = model.decision_function(X)
    assert f[y < 0].mean() == pytest.approx(0.2, abs=1e-4)
    labeled = hinge((2 * y - 1) * f)[y >= 0].sum()
    unlabeled = np.minimum(1 - model.flat, hinge(np.abs(f)))[y < 0].sum()
    objective = np.sum(model.coef_**2) / 2 + labeled + 0.1 * unlabeled
    assert model.objective_[0] == pytest.approx(objective, rel=1e-4)


@pytest.mark.parametrize("prior", [None, {0: 0.9, 1: 0.1}])
def test_s3vm_does_not_overstate_a_small_class(prior):
    X, truth = make_blobs([900, 100], centers=[[0, 0], [4, 0]], random_state=0)
    y = np.where(np.arange(1000) < 200, truth, -1)
    options = {"kernel": "linear", "class_prior": prior}
    ours, published = (S3VM(balance=rule, **options).fit(X, y) for rule in ("scores", "labels"))
    assert abs(ours.transduction_.mean() - 0.1) < 0.01 < published.transduction_.mean() - 0.1


def test_s3vm_keeps_every_one_of_many_classes():
    X, y, truth = clusters(0, n=2000, classes=10, labels_a_class=20)
    assert S3VM().fit(X, y).score(X, truth) > SVM().fit(X, y).score(X, truth) + 0.01


def test_s3vm_gains_on_many_small_classes_at_a_lowered_cost():
    X, y, truth = small_classes(48, noise=1.1)
    model, lowered = S3VM().fit(X, y), 10 * (3 / 7) * (12 / 48) ** 2
    assert model.score(X, truth) > SVM().fit(X, y).score(X, truth) + 0.01
    np.testing.assert_allclose(model.objective_, S3VM(C_unlabeled=lowered).fit(X, y).objective_)


@pytest.mark.parametrize("method", [S4VM, UMVP])
@pytest.mark.parametrize("sizes", [[10], [5, 10, 25]], ids=["equal", "unequal"])
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_safe_methods_do_not_lose_on_many_small_classes(method, sizes, kernel):
    X, y, truth = small_classes(60, sizes)
    model, rest = method(kernel=kernel, random_state=0).fit(X, y), y < 0
    baseline = model.baseline_.score(X[rest], truth[rest])
    assert np.mean(model.transduction_[rest] == truth[rest]) > baseline - 0.01


def test_a_pool_of_many_classes_meets_a_given_prior():
    X, y, _ = clusters(6, n=600, classes=3)
    model = UMVP(class_prior={0: 0.2, 1: 0.3, 2: 0.5}, random_state=0).fit(X, y)
    for member in model._pool_outputs(X[y < 0], (1, None)):
        shares = np.bincount(member.labels) / len(member.labels)
        np.testing.assert_allclose(shares, [0.2, 0.3, 0.5], atol=0.01)


def test_tsvm_lets_the_smaller_class_outgrow_a_noisy_share_but_not_a_given_one():
    X, truth = make_blobs([200, 200], centers=[[0, 0], [8, 0]], random_state=0)
    y = np.full(400, -1)
    y[np.flatnonzero(truth == 0)[:6]], y[np.flatnonzero(truth == 1)[:4]] = 0, 1
    assert np.mean(TSVM(C=100).fit(X, y).transduction_ == truth) > 0.99
    assert TSVM(C=100, class_prior={0: 0.6, 1: 0.4}).fit(X, y).transduction_.mean() < 0.45


@pytest.mark.parametrize("method", [S3VM, TSVM])
def test_the_cost_steps_follow_the_scale_of_a_linear_kernel(method):
    X, y, truth = clusters(0, n=600)
    assert np.mean(method(kernel="linear").fit(100 * X, y).transduction_ == truth) > 0.97


@pytest.mark.parametrize("n", [200, 900])
def test_tsvm_is_the_svm_of_its_own_top_scoring_labels(n):
    X, y, _ = clusters(1, n=n)
    options = {"kernel": "linear", "C": 1, "tol": 1e-6}
    model = TSVM(C_unlabeled=0.05, class_prior={0: 0.7, 1: 0.3}, **options).fit(X, y)
    f = model.decision_function(X)
    cut = np.sort(f[y < 0])[::-1][round(0.3 * np.sum(y < 0))]
    labels = np.where(y < 0, f > cut, y)
    theirs = SVC(**options).fit(X, labels, sample_weight=np.where(y < 0, 0.05, 1))
    np.testing.assert_allclose(f, theirs.decision_function(X), atol=2e-3)


@pytest.mark.parametrize("method", [S3VM, TSVM])
def test_swapping_the_classes_negates_the_scores(method):
    X, y, _ = clusters(2)
    scores = [
        method(tol=1e-6).fit(X, t).decision_function(X) for t in (y, np.where(y < 0, y, 1 - y))
    ]
    np.testing.assert_allclose(scores[0], -scores[1], atol=1e-3)


@pytest.mark.parametrize("method", [S3VM, TSVM])
def test_no_unlabeled_cost_gives_the_svm(method):
    X, y, _ = clusters(3)
    ours, plain = (
        m.fit(X, y) for m in (method(C_unlabeled=0, gamma=0.01, tol=1e-5), SVM(gamma=0.01))
    )
    np.testing.assert_allclose(ours.decision_function(X), plain.decision_function(X), atol=3e-3)


@pytest.mark.parametrize("method", [S3VM, TSVM])
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_backings_agree(method, kernel):
    X, y, _ = clusters(4, n=600)
    K = kernel_matrix(X, X, kernel, 0.02)
    options = {"tol": 1e-6, "gamma": 0.02, "C": 1}
    expected = method(kernel="precomputed", **options).fit(K, y).decision_function(K)
    backings = {"features": {}}
    if kernel == "rbf":
        backings = {
            "gram": {},
            "cached_rows": {"max_memory": 0.5},
            "low_rank": {"n_components": 600},
        }
    for backing, choice in backings.items():
        model = method(kernel=kernel, **options, **choice).fit(X, y)
        assert model.backing_ == backing
        np.testing.assert_allclose(model.decision_function(X), expected, atol=5e-3)


def test_large_problems_move_to_low_rank_features():
    X, truth = make_moons(6000, noise=0.1, random_state=0)
    y = np.where(np.arange(len(X)) < 100, truth, -1)
    model = S3VM(random_state=0).fit(X, y)
    assert model.backing_ == "low_rank"
    exact = S3VM(n_components=0).fit(X, y)
    assert np.mean(model.transduction_ == exact.transduction_) > 0.995


def test_features_that_cannot_fit_are_refused_with_the_estimate():
    X, y, _ = clusters(0, n=6000)
    with pytest.raises(ValueError, match=r"about 50 MiB, over max_memory=10"):
        S3VM(n_components=1000, max_memory=10).fit(X, y)


def test_graph_scores_solve_the_poisson_equation():
    X, y, _ = clusters(5, n=150)
    X = X[:, :8]
    distances = np.sum((X[:, None] - X) ** 2, axis=2)
    reach = np.sort(distances)[:, [10]]
    weights = np.exp(-4 * distances / reach) * (distances <= reach)
    W = (weights + weights.T) / 2 - np.eye(len(X))
    u = np.linalg.solve(1.03 * np.diag(W.sum(axis=1)) - W, np.where(y < 0, 0, 2 * y - 1))
    expected = weights @ u / weights.sum(axis=1)
    scores = GraphClassifier(tol=1e-6).fit(X, y).decision_function(X)
    assert np.corrcoef(scores, expected)[0, 1] > 0.99999  # scale and shift are free


def test_graph_follows_the_moons_also_on_a_sample():
    X, truth = make_moons(3000, noise=0.06, random_state=0)
    y = np.where(np.arange(len(X)) < 6, truth, -1)
    for nodes in (3000, 800):
        model = GraphClassifier(max_nodes=nodes, random_state=0).fit(X, y)
        assert model.n_nodes_ == nodes
        assert np.mean(model.transduction_ == truth) > 0.99


def test_a_cluster_without_labels_follows_the_nearest_one():
    X, cluster = make_blobs(400, centers=[[0, 0], [0, 12], [40, 0], [40, 12]], random_state=0)
    y = np.full(len(X), -1)
    y[np.flatnonzero(cluster == 0)[:3]], y[np.flatnonzero(cluster == 2)[:3]] = 0, 1
    np.testing.assert_array_equal(GraphClassifier().fit_predict(X, y), cluster // 2)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_matrix])
@pytest.mark.parametrize(("columns", "max_nodes"), [(3, 900), (7, 900), (7, 400)])
def test_graph_labels_do_not_depend_on_the_order_of_tied_rows(form, columns, max_nodes):
    rng = np.random.default_rng(0)
    categories = rng.integers(3, size=(900, columns))  # three columns make many copies of each row
    X = np.eye(3)[categories].reshape(900, -1)
    y = np.where(np.arange(900) < 40, categories[:, :3].sum(axis=1) > 3, -1)
    order = rng.permutation(900)
    model = GraphClassifier(max_nodes=max_nodes, random_state=0)
    expected = model.fit_predict(X, y)[order]
    np.testing.assert_array_equal(model.fit_predict(form(X[order]), y[order]), expected)


def test_a_diffusion_that_runs_out_of_steps_warns():
    X, y = np.linspace(0, 1, 4000)[:, None], np.r_[0, np.full(3998, -1), 1]  # one long chain
    with pytest.warns(ConvergenceWarning, match="n_neighbors"):
        GraphClassifier(n_neighbors=2, tol=1e-15).fit(X, y)


def test_empty_columns_take_no_room_in_a_graph():
    X, y, _ = clusters(0, n=300)
    narrow = sp.csr_matrix(X)
    wide = sp.csr_matrix((narrow.data, narrow.indices * 1000, narrow.indptr), (300, 10**6))
    plain, padded = (GraphClassifier(random_state=0).fit(each, y) for each in (narrow, wide))
    assert len(pickle.dumps(padded)) < 1.1 * len(pickle.dumps(plain))
    stray = sp.csr_matrix(([5.0], ([0], [1])), wide.shape)  # in a column that the fit saw empty
    np.testing.assert_array_equal(
        padded.decision_function(wide + stray), plain.decision_function(X)
    )


def test_graph_meets_a_given_prior():
    X, y, _ = clusters(6, n=900, classes=3)
    model = GraphClassifier(class_prior={0: 0.2, 1: 0.3, 2: 0.5}).fit(sp.csr_matrix(X), y)
    np.testing.assert_allclose(np.bincount(model.transduction_) / 900, [0.2, 0.3, 0.5], atol=0.04)


@pytest.mark.parametrize("method", [S3VM, TSVM, TriClassSVM])
def test_a_sample_of_the_unlabeled_rows_stands_for_all(method, monkeypatch):
    X, y, _ = clusters(7, n=3000, labels_a_class=15)
    whole = method(random_state=0).fit(X, y)
    monkeypatch.setattr("safessl._methods.kernel_machine._MOST_UNLABELED", 1500)
    sampled = method(random_state=0).fit(X, y)
    assert (whole.n_rows_, sampled.n_rows_) == (3000, 1530)
    assert sampled.objective_ == pytest.approx(whole.objective_, rel=0.1)
    assert np.mean(sampled.transduction_ == whole.transduction_) > 0.98
    assert method(n_components=0).fit(X, y).n_rows_ == 3000


@pytest.mark.parametrize("method", [S4VM, UMVP])
def test_safe_methods_undo_a_baseline_that_favors_the_commonest_of_few_classes(method):
    rng, truth = np.random.default_rng(0), np.tile([0, 0, 1, 2], 75)
    X = 5 * np.eye(200)[truth] + rng.normal(size=(300, 200))
    model = method(random_state=0).fit(X, np.where(np.arange(300) < 16, truth, -1))
    assert model.score(X, truth) > model.baseline_.score(X, truth) + 0.05


def test_linear_s4vm_keeps_its_baseline_where_classes_outnumber_columns():
    X, y, _ = small_classes(60)
    model = S4VM(kernel="linear").fit(X, y)
    np.testing.assert_array_equal(model.predict(X), model.baseline_.predict(X))
    assert "No pool was fitted" in str(model.report_)

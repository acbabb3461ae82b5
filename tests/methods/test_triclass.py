"""UniversumSVM and TriClassSVM: optimality, reductions, the theorem, labels and gains."""

import numpy as np
import pytest
import scipy.sparse as sp
from oracles import centered, clusters, hinge, kernel_matrix
from scipy.optimize import minimize
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.svm import SVC

from safessl import SVM, TriClassSVM, UniversumSVM

both = pytest.mark.parametrize("method", [UniversumSVM, TriClassSVM])


def tube(scores, eps):
    return np.maximum(0, np.abs(scores) - eps)


def mixture(seed, relevant, *, classes=2, n=600):
    """Clusters, with the share 1 - `relevant` of the unlabeled rows moved between them."""
    X, y, truth = clusters(seed, n=n, classes=classes)
    foreign = (y < 0) & (np.random.default_rng(seed).random(n) > relevant)
    X[foreign, :classes] += 3.4 * (1 / classes - np.eye(classes)[truth[foreign]])
    return X, y, foreign


@pytest.mark.parametrize("seed", range(4))
def test_the_universum_svm_matches_a_general_solver(seed):
    X = np.random.default_rng(seed).normal(size=(24, 3))
    y = np.r_[np.arange(10) % 2, np.full(14, -1)]
    sign, rows, slack = 2 * y[:10] - 1, np.c_[X, np.ones(24)], np.eye(24)
    A = np.block(
        [[sign[:, None] * rows[:10], slack[:10]], [rows[10:], slack[10:]], [-rows[10:], slack[10:]]]
    )
    b, costs = np.r_[np.ones(10), np.full(28, -0.2)], np.where(y < 0, 0.5, 2)
    best = minimize(
        lambda v: v[:3] @ v[:3] / 2 + costs @ v[4:],
        np.r_[np.zeros(4), np.ones(24)],
        method="SLSQP",
        bounds=[(None, None)] * 4 + [(0, None)] * 24,
        constraints={"type": "ineq", "fun": lambda v: A @ v - b, "jac": lambda v: A},
        tol=1e-10,
    )
    model = UniversumSVM(kernel="linear", C=2, C_unlabeled=0.5, eps=0.2, tol=1e-6).fit(X, y)
    assert model.objective_[0] == pytest.approx(best.fun, rel=1e-4)
    np.testing.assert_allclose(model.coef_[0], best.x[:3], atol=1e-3)


def test_with_no_unlabeled_rows_the_triclass_svm_is_the_universum_svm():
    X, y, _ = mixture(0, 0, n=200)
    ours = TriClassSVM(irrelevant=7, C_irrelevant=0.3).fit(X, np.where(y < 0, 7, y))
    theirs = UniversumSVM(C_unlabeled=0.3).fit(X, y)
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-6)


@both
def test_with_no_other_rows_or_no_cost_for_them_both_are_the_svm(method):
    X, y, _ = clusters(1)
    options = {"gamma": 0.02, "tol": 1e-5}
    expected = SVC(C=10, **options).fit(X[y >= 0], y[y >= 0]).decision_function(X)
    for model in (
        method(**options).fit(X[y >= 0], y[y >= 0]),
        method(C_unlabeled=0, **options).fit(X, y),
    ):
        np.testing.assert_allclose(model.decision_function(X), expected, atol=1e-3)


def test_a_tube_that_holds_every_score_changes_nothing():
    X, y, _ = mixture(2, 0)
    expected = SVM(gamma=0.02, tol=1e-5).fit(X, y).decision_function(X)
    model = UniversumSVM(eps=np.abs(expected[y < 0]).max(), C_unlabeled=100, gamma=0.02, tol=1e-5)
    np.testing.assert_allclose(model.fit(X, y).decision_function(X), expected, atol=1e-3)


def test_the_theorem():
    """At a high cost and eps = 0, rows score 0 or clear the margin, and w ignores the former."""
    labeled = [[-2, -1, 0], [2, 1, 0]]
    between, beyond = [[0, -4, 1], [0, 4, 1], [0, 0, -2]], [[-3, 0.5, 0], [3, -0.5, 0]]
    X, y = np.array(labeled + between + beyond), [0, 1, -1, -1, -1, -1, -1]
    options = {"C": 100, "C_unlabeled": 10, "eps": 0, "relevance_prior": 0, "tol": 1e-6}
    model = TriClassSVM(kernel="linear", **options).fit(X, y)
    np.testing.assert_allclose(model.decision_function(X[2:]), [0, 0, 0, -1.5, 1.5], atol=1e-3)
    np.testing.assert_allclose(model.coef_, [[0.5, 0, 0]], atol=1e-3)  # the SVM's is (0.4, 0.2, 0)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("prior", [0, 1])
@pytest.mark.parametrize("seed", range(3))
def test_the_objective_never_rises(classes, prior, seed):
    X, y, _ = mixture(seed, 0.7, classes=classes, n=300)
    model = TriClassSVM(kernel="linear", C_unlabeled=1e-3, relevance_prior=prior, tol=1e-7)
    curve = model.fit(X, y).objective_curves_[0]
    assert np.all(np.diff(curve) <= 1e-5 * curve[0])
    assert curve[-1] < curve[0]


@pytest.mark.parametrize("n", [200, 900])  # a Gram matrix, and explicit features
def test_without_the_prior_it_reports_the_published_objective(n):
    X, y, _ = mixture(3, 0.5, n=n)
    model = TriClassSVM(kernel="linear", C=1, C_unlabeled=1e-3, relevance_prior=0).fit(X, y)
    f = model.decision_function(X)
    constant = np.trace(centered(X[y >= 0] @ X[y >= 0].T)) / np.sum(y >= 0) / 10
    norm = np.sum(model.coef_**2) + f.mean() ** 2 / constant
    unlabeled = np.minimum(hinge(np.abs(f)), tube(f, 0.1))[y < 0].sum()
    objective = norm / 2 + hinge((2 * y - 1) * f)[y >= 0].sum() + 1e-3 * unlabeled
    assert model.objective_[0] == pytest.approx(objective, rel=1e-3)
    assert model.threshold_ == pytest.approx(0.55)


@both
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_backings_agree(method, kernel):
    X, y, _ = mixture(4, 0.5)
    K = kernel_matrix(X, X, kernel, 0.02)
    options = {"tol": 1e-6, "gamma": 0.02}
    expected = method(kernel="precomputed", **options).fit(K, y).decision_function(K)
    choices = {"gram": {}, "cached_rows": {"max_memory": 0.5}, "low_rank": {"n_components": 600}}
    for backing, choice in (choices if kernel == "rbf" else {"features": {}}).items():
        for rows in X, sp.csr_matrix(X):
            model = method(kernel=kernel, **options, **choice).fit(rows, y)
            assert model.backing_ == backing
            np.testing.assert_allclose(model.decision_function(rows), expected, atol=5e-3)


def errors(models, relevant, classes, noise=1):
    """Each model's mean error with five labels a class, and five columns `noise` times as wide."""
    stretch, found = np.where(np.arange(60) >= 55, noise, 1), []
    for seed in range(10):
        X, y, _ = mixture(seed, relevant, classes=classes)
        new, _, truth = clusters(seed + 100, classes=classes)
        found.append([1 - m.fit(X * stretch, y).score(new * stretch, truth) for m in models])
    return np.mean(found, axis=0)


@pytest.mark.parametrize("classes", [2, 3])
def test_irrelevant_rows_teach_which_columns_are_noise(classes):
    plain, *ours = errors([SVM(), UniversumSVM(), TriClassSVM(relevance_prior=0)], 0, classes, 3)
    assert max(ours) < 0.8 * plain


@pytest.mark.parametrize("classes", [2, 3])
def test_the_prior_turns_a_loss_on_mostly_relevant_rows_into_a_gain(classes):
    models = SVM(), TriClassSVM(relevance_prior=0), TriClassSVM()
    plain, published, ours = errors(models, 0.9, classes)
    assert ours < 0.85 * plain < published


@both
def test_the_default_cost_does_not_flatten_a_linear_model_of_large_values(method):
    X, y, _ = mixture(0, 0.5)
    small, large = (method(kernel="linear").fit(s * X, y).decision_function(s * X) for s in (1, 99))
    np.testing.assert_allclose(small, large, atol=0.05)


@pytest.mark.parametrize("classes", [2, 3])
def test_relevance_tells_the_foreign_rows(classes):
    areas, accuracies = [], []
    for seed in range(5):
        X, y, foreign = mixture(seed, 0.5, classes=classes)
        X[:, classes:] /= 2
        model = TriClassSVM().fit(X, y)
        areas.append(roc_auc_score(~foreign, model.relevance(X)))
        accuracies.append(balanced_accuracy_score(~foreign, model.is_relevant(X)))
    assert np.mean(areas) > 0.85
    assert np.mean(accuracies) > 0.75


@both
def test_relevance_of_many_classes_that_are_all_labeled(method):
    X, _, truth = clusters(0, classes=3)
    model = method().fit(X, truth)
    centers = 3.4 * np.eye(3, 60)
    assert model.is_relevant(np.r_[centers, [centers.mean(axis=0)]]).tolist() == [1, 1, 1, 0]


@both
@pytest.mark.parametrize(
    ("names", "missing"), [([0, 1, 2], -1), ([4, 9, -2], np.nan), (["a", "z", "neither"], None)]
)
def test_the_irrelevant_label_is_no_class(method, names, missing):
    X, codes, foreign = mixture(5, 0.5, n=200)
    codes[np.flatnonzero(foreign)[:20]] = 2
    y = [[*names, missing][code] for code in codes]
    model = method(irrelevant=names[2], class_weight={names[0]: 2}).fit(X, y)
    assert model.classes_.tolist() == names[:2]
    np.testing.assert_array_equal(model.transduction_[codes < 0], model.predict(X)[codes < 0])
    assert set(model.transduction_[codes == 2]) == {names[2]}
    assert model.score(X, y) == 1

    numbered = method(irrelevant=2, class_weight={0: 2}).fit(X, codes)
    np.testing.assert_array_equal(model.decision_function(X), numbered.decision_function(X))
    with pytest.raises(ValueError, match="no rows to score"):
        numbered.score(X[codes == 2], codes[codes == 2])


def test_known_irrelevant_rows_stay_in_the_tube_wherever_they_lie():
    X, y, truth = clusters(6, n=200)
    known = np.flatnonzero((y < 0) & (truth == 1))[:5]
    assert TriClassSVM().fit(X, y).relevance(X[known]).max() > 0.3
    y[known] = 2
    model = TriClassSVM(irrelevant=2, C_irrelevant=100).fit(X, y)
    assert model.relevance(X[known]).max() < 0.102


@both
@pytest.mark.parametrize(
    ("options", "classes", "message"),
    [
        ({"eps": 1}, 2, "eps must be .* under 1"),
        ({"eps": -0.1}, 2, "eps must be"),
        ({"C_irrelevant": -1}, 2, "C_irrelevant must be"),
        ({"irrelevant": [0, 1]}, 3, "irrelevant must be one label"),
        ({"irrelevant": -1}, 2, "also marks the unlabeled rows"),
        ({"irrelevant": 1}, 2, "only one class"),
        ({"irrelevant": 5}, 3, r"none of the labels of y, \[0, 1, 2\]"),
    ],
)
def test_impossible_settings(method, options, classes, message):
    X, y, _ = clusters(0, n=60, classes=classes)
    with pytest.raises(ValueError, match=message):
        method(**options).fit(X, y)


def test_the_default_gains_where_noise_fills_most_columns():
    """The paper's synthetic data, on which resemblance to the labeled rows tells nothing."""
    gains = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        truth = np.r_[np.arange(570) % 2, np.full(450, -1)]  # test rows, labeled ones, unlabeled
        spread = np.sqrt(np.r_[0.08, 0.08, np.full(48, 10)])
        X = rng.normal(np.array([-0.3, 0.3, 0])[truth, None], spread)
        y, options = np.r_[truth[500:520], np.full(500, -1)], {"kernel": "linear", "C": 1}
        models = TriClassSVM(C_unlabeled=0.1, tol=0.01, **options), SVM(**options)
        ours, plain = (each.fit(X[500:], y).score(X[:500], truth[:500]) for each in models)
        gains.append(ours - plain)
    assert np.mean(gains) > 0.1

"""The built-in members, against NumPy."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import ortho_group
from sklearn.datasets import make_blobs
from sklearn.ensemble import RandomForestClassifier

from safessl import _core
from safessl._data.matrix import to_core
from safessl._pool.lesson import FOLDS, deal

ONE_THREAD = (1, None)
X, TRUTH = make_blobs(300, n_features=5, centers=3, cluster_std=4, random_state=0)
Y = np.where(np.arange(300) < 30, TRUTH, -1).astype(np.int32)
FOLD = deal(Y, np.random.default_rng(0))


def fit_pool(rows, y=Y, fold=FOLD, threads=1, kind="table", weights=1):
    survey = _core.survey(to_core(rows), True, 0, (threads, None))
    folds = _core.Folds(y, fold, weights * np.ones(len(fold)))
    fitted = _core.fit_built_ins(survey, to_core(rows[y >= 0]), folds, kind, 0, (threads, None))
    members = fitted["members"]
    return {
        "names": [each["name"] for each in members],
        "scores": np.hstack([each["scores"] for each in members]),
        "model": {
            "views": survey.views,
            "anchors": fitted["anchors"],
            "functions": [each["function"] for each in members],
        },
    }


def new_scores(model, rows):
    return np.hstack(_core.built_in_scores(**model, X=to_core(rows), context=ONE_THREAD))


def member(pool, name, n_classes=3):
    return pool["scores"].reshape(len(pool["scores"]), -1, n_classes)[:, pool["names"].index(name)]


@pytest.mark.parametrize("weights", [np.ones(30), np.linspace(0.2, 2, 30)])
def test_ridge_matches_the_normal_equations(weights):
    scaled = (X - X.mean(axis=0)) / np.sqrt(X.var(axis=0).sum())
    kernel = scaled @ scaled[:30].T + 100

    def solve(kept):
        counts = np.bincount(Y[kept])
        noise = 0.4 * counts[Y[kept]] / counts.mean() / weights[kept]
        dual = np.linalg.solve(
            kernel[np.ix_(kept, kept)] + np.diag(noise), np.eye(3)[Y[kept]] - 1 / 3
        )
        scores = kernel[:, kept] @ dual
        return scores / np.sqrt(np.mean(scores**2))

    expected = solve(np.arange(30))
    for fold in range(FOLDS):
        held = np.flatnonzero(fold == FOLD)
        expected[held] = solve(np.flatnonzero(fold != FOLD))[held]
    np.testing.assert_allclose(member(fit_pool(X, weights=weights), "linear"), expected, atol=1e-3)


def test_telling_columns_match_kernel_ridge_regression_on_weighed_ranks():
    # With 32 evenly spaced values in each column, a rank is linear in its value.
    rng = np.random.default_rng(0)
    rows = np.column_stack([rng.permutation(320) // 10 for _ in range(6)]).astype(float)
    truth = np.digitize(rows[:, 0] + rows[:, 1] / 2, [18, 28])
    y = np.where(np.arange(320) < 40, truth, -1).astype(np.int32)
    given, labels = (rows - rows.mean(axis=0)) / rows.std(axis=0), y[:40]
    counts = np.bincount(labels)
    means = np.eye(3)[labels].T @ (given[:40] - given[:40].mean(axis=0)) / counts[:, None]
    room = (counts @ means**2 / 40) / (given[:40].var(axis=0) + 0.1) + 1e-3
    kernel = (given * room / room.sum()) @ given[:40].T + 1e6
    noise = np.diag(3 * counts[labels] / counts.mean())
    expected = kernel @ np.linalg.solve(kernel[:40] + noise, np.eye(3)[labels] - 1 / 3)
    found = member(fit_pool(rows, y, deal(y, rng)), "telling columns")
    np.testing.assert_allclose(found[40:], expected[40:] / np.std(expected), atol=2e-3)


def test_telling_columns_are_found_among_many_useless_ones():
    rng = np.random.default_rng(0)
    truth = np.arange(1000) % 2
    rows = rng.normal(size=(1000, 80))
    rows[:, :2] += 2 * truth[:, None]
    y = np.where(np.arange(1000) < 40, truth, -1).astype(np.int32)
    pool = fit_pool(rows, y, deal(y, rng))
    telling, linear = (
        np.mean(member(pool, name, 2).argmax(axis=1) == truth)
        for name in ("telling columns", "linear")
    )
    assert telling > linear + 0.05 > 0.7


@pytest.mark.parametrize("n_classes", [3, 70])
def test_local_propagation_is_harmonic_on_mutual_neighbors(n_classes):
    rng = np.random.default_rng(0)
    rows, n_labels = rng.normal(size=(300, 3)), max(30, n_classes)
    y = np.where(np.arange(300) < n_labels, np.arange(300) % n_classes, -1).astype(np.int32)
    pool = fit_pool(rows, y, np.full(n_labels, -1, np.int32))
    points = np.reshape(pool["model"]["views"]["nodes"]["values"], (300, -1)).astype(float)
    wide = cdist(points, points, "sqeuclidean")
    reach = np.sort(wide)[:, [15]]
    exact = np.where(wide <= reach, cdist(rows, rows, "sqeuclidean"), np.inf)
    near = np.sort(exact)[:, [5]]
    chosen = np.exp(-4 * exact / near) * (exact <= near) - np.eye(300)
    W = 0.2 * (chosen + chosen.T) / 2 + 0.8 * np.sqrt(chosen * chosen.T)
    values = pool["model"]["functions"][pool["names"].index("local propagation")]["nodes"]
    given, free = np.eye(n_classes)[y[:n_labels]] - 1 / n_classes, slice(n_labels, None)
    np.testing.assert_allclose(values[:n_labels] / values[0, 0], given / given[0, 0], atol=1e-4)
    root = np.sqrt(W.sum(axis=1, keepdims=True))
    residual = (1.001 * root * values - W @ values / root)[free]
    sources = (W[:, :n_labels] @ values[:n_labels] / root)[free]
    assert np.linalg.norm(residual) < 0.021 * np.linalg.norm(sources)  # the solver stops at 2%

    weights = np.exp(-2 * wide * (1 / reach + 1 / np.maximum(reach.T, reach / 4))) * (wide <= reach)
    expected = weights @ values / weights.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(member(pool, "local propagation", n_classes), expected, atol=2e-3)


def test_a_held_out_label_reaches_no_member_with_folds():
    changed = Y.copy()
    held = np.flatnonzero(FOLD == 2)
    changed[held] = (Y[held] + 1) % 3
    before, after = fit_pool(X), fit_pool(X, changed)
    for name in before["names"]:
        if "forest" not in name:
            np.testing.assert_allclose(
                member(after, name)[held], member(before, name)[held], atol=1e-3
            )
        assert np.abs(member(after, name)[30:] - member(before, name)[30:]).max() > 0.1


@pytest.mark.parametrize("kind", ["table", "signal"])
def test_no_member_predicts_held_out_labels_that_are_random(kind):
    rng = np.random.default_rng(0)
    y = np.where(np.arange(600) < 400, rng.integers(2, size=600), -1).astype(np.int32)
    pool = fit_pool(rng.normal(size=(600, 8)), y, deal(y, rng), kind=kind)
    for name in pool["names"]:
        assert np.mean(member(pool, name, 2)[:400].argmax(axis=1) == y[:400]) < 0.58, name


def test_the_forests_are_as_good_as_scikit_learns():
    rng = np.random.default_rng(0)
    rows = rng.exponential(size=(2000, 10)) ** 2
    truth = ((rows[:, 0] > 0.5) & (rows[:, 1] > 0.2) | (rows[:, 2] > 4)).astype(np.int32)
    y = np.where(np.arange(2000) < 200, truth, -1).astype(np.int32)
    theirs = (
        RandomForestClassifier(random_state=0)
        .fit(rows[:200], y[:200])
        .score(rows[200:], truth[200:])
    )
    pool = fit_pool(rows, y, deal(y, rng))
    right = member(pool, "greedy forest", 2).argmax(axis=1) == truth
    assert right[200:].mean() > theirs - 0.01 > 0.9
    assert right[:200].mean() == pytest.approx(right[200:].mean(), abs=0.04)


def test_the_mixture_finds_two_clusters_a_class():
    rng = np.random.default_rng(0)
    cluster = np.arange(1200) % 4
    rows = (
        rng.normal(size=(1200, 150))
        + 3 * ortho_group.rvs(150, random_state=0)[cluster // 2] * (-1) ** cluster[:, None]
    )
    y = np.where(np.arange(1200) < 60, cluster // 2, -1).astype(np.int32)
    pool = fit_pool(rows, y, deal(y, rng), kind="signal")
    right = {
        name: np.mean(member(pool, name, 2).argmax(axis=1) == cluster // 2)
        for name in pool["names"]
    }
    assert right["mixture"] > 0.88 > 0.6 > right["linear"]


@pytest.mark.parametrize("n_rows", [300, 3500])  # of the larger, the folds score a sample
def test_the_model_repeats_the_fitted_scores_for_any_thread_count(n_rows):
    rows, truth = make_blobs(n_rows, n_features=5, centers=3, cluster_std=4, random_state=0)
    y = np.where(np.arange(n_rows) < 30, truth, -1).astype(np.int32)
    fold = deal(y, np.random.default_rng(0))
    pool = fit_pool(rows, y, fold)
    again = new_scores(pool["model"], rows)
    np.testing.assert_allclose(again[30:], pool["scores"][30:], atol=1e-4)
    np.testing.assert_array_equal(fit_pool(rows, y, fold, threads=3)["scores"], pool["scores"])


def test_a_row_scores_the_same_among_many_rows_and_among_few():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(2600, 40)) @ rng.normal(size=(40, 40)) ** 3
    y = np.where(np.arange(1300) < 60, rows[:1300, 0] > 0, -1).astype(np.int32)
    model = fit_pool(rows[:1300], y, deal(y, rng))["model"]
    few = [new_scores(model, each) for each in np.split(rows[1300:], [1, 40, 140, 700])]
    np.testing.assert_array_equal(np.vstack(few), new_scores(model, rows[1300:]))


def given_and_ranked(model, rows):
    found = _core.make_anchors(model["views"], to_core(rows), ONE_THREAD)
    return [found[view]["values"].reshape(len(rows), -1) for view in ("given", "ranked")]


@pytest.mark.parametrize("n_rows", [5, 300])
def test_a_forest_scores_rows_as_a_walk_down_its_trees_does(n_rows):
    pool = fit_pool(X)
    forest = pool["model"]["functions"][pool["names"].index("forest + main axes")]
    given, ranked = given_and_ranked(pool["model"], X[:n_rows])
    inputs = np.c_[given[:, forest["columns"]], ranked[:, : forest["axes"]]]
    at = np.tile(forest["roots"], (n_rows, 1))
    for _ in range(30):  # no tree is deeper than its labels are many
        values = np.take_along_axis(inputs, forest["input"][at], axis=1)
        at = forest["next"][at] + (values > forest["threshold"][at])
    shares = np.eye(3)[forest["label"][at]].mean(axis=1)
    expected = forest["scale"] * np.log1p(forest["boosts"] * shares / forest["floor"])
    found = new_scores(pool["model"] | {"functions": [forest]}, X[:n_rows])
    np.testing.assert_allclose(found, expected - expected.mean(axis=1, keepdims=True), atol=1e-5)


def test_ranks_are_linear_between_their_knots_and_flat_beyond():
    rng = np.random.default_rng(0)
    rows = np.c_[rng.exponential(size=(300, 15)) ** 3, rng.poisson(1, (300, 4)), np.ones(300)]
    model = fit_pool(rows)["model"]
    views, new = model["views"], np.r_[rows, 3 * rng.normal(size=(33, 20))]
    standard = (new - views["standard"]["shift"]) * views["standard"]["scale"]
    knots, levels = (views["ranks"][each].reshape(20, -1) for each in ("knots", "levels"))
    ranks = np.column_stack(list(map(np.interp, standard.T, knots, levels, strict=True)))
    axes = views["ranked_axes"]
    expected = ranks @ axes["coef"].reshape(-1, 20).T + axes["intercept"]
    np.testing.assert_allclose(given_and_ranked(model, new)[1], expected, atol=1e-4)


@pytest.mark.parametrize("name", ["whitened", "self-trained graph"])
def test_members_on_ranks_ignore_units_and_offsets(name):
    other_units = X * [1e-12, 1, 1e3, 1e12, 5] + [0, 1e6, 0, 0, 0]
    found, expected = (member(fit_pool(rows), name) for rows in (other_units, X))
    np.testing.assert_allclose(found, expected, atol=0.01)


def test_the_graph_follows_a_long_thin_cluster():
    along = np.linspace(0, 1, 600)
    truth = np.arange(600) % 2
    rows = np.c_[np.cos(9 * along + np.pi * truth), np.sin(9 * along + np.pi * truth)]
    rows *= 1 + 4 * along[:, None]
    y = np.where(np.isin(np.arange(600), [0, 1, 300, 301, 598, 599]), truth, -1).astype(np.int32)
    pool = fit_pool(rows, y, np.full(6, -1, np.int32), kind="signal")
    for name in ("graph", "local propagation"):
        assert np.mean(member(pool, name, 2).argmax(axis=1) == truth) > 0.95
    assert np.mean(member(pool, "rbf + rbf on ranks", 2).argmax(axis=1) == truth) < 0.8


@pytest.mark.parametrize("n_labels", [1100, 3300])
def test_many_labels_are_fitted_in_parts(n_labels):
    rows, truth = make_blobs(3500, n_features=3, centers=2, cluster_std=1.5, random_state=1)
    y = np.where(np.arange(3500) < n_labels, truth, -1).astype(np.int32)
    pool = fit_pool(rows, y, deal(y, np.random.default_rng(0)))
    for name in pool["names"]:
        assert np.mean(member(pool, name, 2).argmax(axis=1) == truth) > 0.98, name


def test_a_damaged_model_is_refused():
    model = fit_pool(X)["model"]
    views, anchors = model["views"], model["anchors"]
    graph = next(each for each in model["functions"] if len(each.get("nodes", ())))
    for damage in [
        {"functions": [graph | {"nodes": graph["nodes"][:5]}]},
        {"functions": [graph | {"constant": graph["constant"][:, :1]}]},
        {"anchors": anchors | {"given": anchors["ranked"] | {"count": 3}}},
        {"views": views | {"ranks": {}}},
        {"views": views | {"nodes": views["nodes"] | {"count": 3}}},
    ]:
        with pytest.raises(ValueError, match=r"fit|fill|lacks"):
            new_scores(model | damage, X)


def test_folds_spread_each_class_and_keep_lone_labels():
    labels = np.repeat(np.arange(4, dtype=np.int32), [1, 2, 7, 23])
    fold = deal(labels, np.random.default_rng(0))
    assert fold[0] == -1
    for label in (1, 2, 3):
        assert np.ptp(np.bincount(fold[labels == label], minlength=FOLDS)) <= 1


@pytest.mark.parametrize(
    ("spread", "n_wrong", "is_doubted"), [(1, 9, True), (1, 0, False), (8, 0, False)]
)
def test_labels_are_doubted_where_many_are_clearly_wrong(spread, n_wrong, is_doubted):
    rows, truth = make_blobs(400, centers=6 * np.eye(3), cluster_std=spread, random_state=0)
    y = np.where(np.arange(400) < 60, truth, -1).astype(np.int32)
    y[:n_wrong] = (y[:n_wrong] + 1) % 3
    fold = deal(y, np.random.default_rng(0))
    pool = fit_pool(rows, y, fold)
    scores = [member(pool, name) for name in pool["names"]]
    belief = _core.believe_labels(
        scores, np.ones(len(scores)), _core.Folds(y, fold, np.ones(60)), ONE_THREAD
    )
    assert (belief is not None) == is_doubted
    if is_doubted:
        assert belief[:n_wrong].mean() < 0.5 < belief[n_wrong:].min()


def test_right_labels_of_many_overlapping_classes_are_not_doubted():
    rows, truth = make_blobs(1200, centers=30, n_features=4, cluster_std=3, random_state=0)
    y = np.where(np.arange(1200) < 300, truth, -1).astype(np.int32)
    fold = deal(y, np.random.default_rng(0))
    pool = fit_pool(rows, y, fold)
    scores = [member(pool, name, 30) for name in pool["names"]]
    assert np.mean(np.sum(scores, axis=0)[:300].argmax(axis=1) != y[:300]) > 0.25
    folds = _core.Folds(y, fold, np.ones(300))
    assert _core.believe_labels(scores, np.ones(len(scores)), folds, ONE_THREAD) is None


def test_new_rows_of_a_wide_class_are_not_claimed_by_a_dense_one_within_it():
    rng = np.random.default_rng(0)
    truth = np.arange(2000) % 2
    rows = rng.normal(size=(2000, 3)) * np.where(truth, 1, 0.15)[:, None]
    y = np.where(np.arange(1000) < 60, truth[:1000], -1).astype(np.int32)
    pool = fit_pool(rows[:1000], y, deal(y, rng), kind="signal")
    pool["scores"] = new_scores(pool["model"], rows[1000:])
    assert np.mean(member(pool, "graph", 2).argmax(axis=1) == truth[1000:]) > 0.95

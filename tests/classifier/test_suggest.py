"""`suggest`: what it never returns, what it finds, and its loops against plain NumPy."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.datasets import load_digits, make_blobs
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import get_scorer
from sklearn.preprocessing import scale
from write_saved_models import FOLDER

from safessl import SVM, SafeClassifier, _core, suggest
from safessl._classifier import chooser
from safessl._classifier.emphasis import Emphasis

CONTEXT = (1, None)


def show(truth, rows):
    y = np.full(len(truth), -1)
    y[rows] = truth[rows]
    return y


def fit(X, y, **options):
    return SafeClassifier(random_state=0, **options).fit(X, y)


@pytest.fixture(scope="module")
def digits():
    X, truth = load_digits(return_X_y=True)
    return X[:900], truth[:900]


@pytest.fixture(scope="module")
def fitted(digits):
    X, truth = digits
    y = show(truth, np.arange(30))
    return X, y, fit(X, y)


@pytest.mark.parametrize("n_labeled", [0, 3])
def test_cover_is_the_stated_search(n_labeled):
    rng = np.random.default_rng(n_labeled)
    points, labeled = rng.random((60, 3)), rng.random((n_labeled, 3))
    masses, doubts = rng.random((2, 60))
    likeness = np.exp(-cdist(np.r_[points, labeled], points, "sqeuclidean"))

    def worth(batch):
        return masses @ likeness[[*batch, *range(60, 60 + n_labeled)]].max(axis=0, initial=0)

    def with_best(batch, free):
        gains = {j: doubts[j] * (worth([*batch, j]) - worth(batch)) for j in free if j not in batch}
        return [*batch, max(gains, key=gains.get)]

    batch, ordered = [], []
    for turn in range(12):
        batch = with_best(batch if turn < 6 else batch[1:], range(60))
    for _ in batch:
        ordered = with_best(ordered, batch)
    assert _core.cover(points, masses, doubts, labeled, 6, CONTEXT) == ordered


def test_doubts_are_the_margin_times_the_stake():
    rng = np.random.default_rng(0)
    logits, stakes = 3 * rng.normal(size=(50, 4)), rng.random(4)
    lead = np.diff(np.sort(softmax(logits, axis=1))[:, -2:])[:, 0]
    expected = (1.001 - lead) * (softmax(logits, axis=1) @ stakes)
    np.testing.assert_allclose(_core.doubts(logits, stakes), expected, rtol=1e-5)


def test_chosen_rows_beat_random_ones(digits):
    X, truth = digits
    y, model = np.full(len(X), -1), None
    for _ in range(2):
        rows = suggest(X, y, n=20, model=model, random_state=0)
        assert len(set(rows)) == 20
        assert np.all(y[rows] == -1)
        y[rows] = truth[rows]
        model = fit(X, y)
    draws = (np.random.default_rng(seed).permutation(len(X))[:40] for seed in range(3))
    at_random = np.mean([fit(X, show(truth, rows)).score(X, truth) for rows in draws])
    assert model.score(X, truth) > max(0.93, at_random + 0.03)


@pytest.mark.parametrize("known", [0, 1, 2, 4])
def test_every_cluster_without_a_label_gets_one(known):
    X, truth = make_blobs([200, 200, 100, 100, 40, 40], n_features=8, random_state=known)
    y = show(truth, np.flatnonzero(truth < known)[::10])
    rows = suggest(X, y, n=8, random_state=0)
    assert set(truth[rows]) >= set(range(known, 6))


def test_the_most_useful_row_comes_first():
    X, truth = make_blobs([50, 400, 50], n_features=8, random_state=0)
    assert truth[suggest(X, n=3, random_state=0)[0]] == 1


@pytest.mark.parametrize("container", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("candidates", [2000, 16])
def test_no_copies_and_then_what_is_left(container, candidates, monkeypatch):
    monkeypatch.setattr(chooser, "CANDIDATES", candidates)
    rng = np.random.default_rng(0)
    distinct, source = rng.normal(size=(30, 4)).clip(0) + np.eye(30, 4), rng.integers(30, size=300)
    distinct[:, 0] += np.arange(30)
    y = show(source % 2, np.arange(8))
    rows = suggest(container(distinct[source]), y, n=100, random_state=0)
    assert sorted(source[rows]) == sorted(set(source) - set(source[:8]))


def test_a_batch_larger_than_the_candidates(fitted, monkeypatch):
    monkeypatch.setattr(chooser, "CANDIDATES", 100)
    X, y, model = fitted
    rows = suggest(X, y, n=150, model=model, random_state=0)
    assert len(set(rows)) == 150
    assert np.all(y[rows] == -1)


@pytest.mark.parametrize("count", [1, 2, 5])
def test_very_few_rows(count):
    assert sorted(suggest(np.arange(2.0 * count).reshape(-1, 2))) == list(range(count))


def test_nothing_is_left():
    rows = suggest(np.eye(4), [0, 1, 0, 1])
    assert rows.shape == (0,)
    assert rows.dtype == np.intp


@pytest.mark.parametrize("n_labeled", [0, 40])
@pytest.mark.parametrize(("kind", "most"), [("scattered", 1), ("far", 1), ("a cluster", 5)])
def test_foreign_rows_do_not_fill_the_batch(digits, n_labeled, kind, most):
    """Of 20 rows. A cluster of foreign rows looks like a new class, and so gets a few."""
    (X, truth), rng = digits, np.random.default_rng(0)
    foreign = {
        "scattered": rng.permuted(X[:45], axis=1),
        "far": rng.normal(5, 60, (45, 64)),
        "a cluster": rng.uniform(0, 16, (45, 64)),
    }[kind]
    y = np.r_[show(truth, np.arange(n_labeled)), np.full(45, -1)]
    assert np.sum(suggest(np.r_[X, foreign], y, n=20, random_state=0) >= len(X)) <= most


@pytest.mark.parametrize("beta", [0.25, 4])
def test_batch_follows_the_threshold_of_the_measure(beta):
    """A higher beta lowers the threshold, so the batch has less probable positives."""
    X, truth = make_blobs([900, 100], centers=[[0] * 5, [0.8] * 5], random_state=0)
    y = show(truth, np.arange(200))
    models = [fit(X, y, measure="fbeta", beta=each) for each in (beta, 1)]
    rows, f1_rows = (suggest(X, y, n=40, model=each, random_state=0) for each in models)
    assert (X[rows].mean() < X[f1_rows].mean()) == (beta > 1)


def test_suggested_rows_beat_random_rows_in_f1():
    measure = "f1"
    scorer, gains = get_scorer(measure), []
    for seed in range(8):
        X, truth = make_blobs([950, 50], centers=[[0] * 5, [1.2] * 5], random_state=seed)
        first = np.r_[np.flatnonzero(truth)[:2], np.flatnonzero(truth == 0)[:28]]
        y = show(truth, first)
        for _ in range(2):
            rows = suggest(X, y, n=30, model=fit(X, y, measure=measure), random_state=0)
            y[rows] = truth[rows]
        uniform = show(truth, np.r_[first, 500:560])
        scores = [scorer(fit(X, each, measure=measure), X, truth) for each in (y, uniform)]
        gains.append(scores[0] - scores[1])
    assert np.mean(gains) > 0.01


def test_emphasis_is_on_the_columns_that_decide():
    X = np.random.default_rng(0).normal(size=(300, 5)) * [1, 0.01, 100, 1, 0]
    classes = np.where(X[:, 1] > 0, "up", "down")
    slopes = np.abs(Ridge(30).fit(scale(X), classes == "up").coef_)
    emphasis = Emphasis.of(X, classes)
    np.testing.assert_allclose(emphasis.weights, slopes / np.linalg.norm(slopes), atol=1e-9)
    variances = emphasis.place(X).var(axis=0)
    assert variances[1] > 0.9 * variances.sum()
    assert not Emphasis.of(X, np.zeros(300)).place(X).any()


def test_tables_of_every_library_and_texts():
    rng = np.random.default_rng(0)
    truth = np.arange(120) % 3
    words = np.array([["red", "green", "blue"], ["cat", "dog", "hen"], ["oak", "elm", "ash"]])
    texts = [f"about the {' '.join(rng.choice(words[c], 5))} again" for c in truth]
    size = np.where(rng.random(120) < 0.1, np.nan, 5 * truth + rng.normal(size=120))
    cells = {"kind": np.array(["a", "b", "c"])[truth].tolist(), "size": size, "note": texts}
    y = [f"class {c}" if i < 2 else None for i, c in enumerate(truth)]
    frames = pd.DataFrame(cells, index=rng.permutation(120)), pl.DataFrame(cells), pa.table(cells)
    for X in (*frames, texts, pd.Series(texts)):
        assert set(truth[suggest(X, n=3, random_state=0)]) == {0, 1, 2}
        assert 2 in truth[suggest(X, y, n=3, model=fit(X, y), random_state=0)]


def test_a_seed_repeats_the_rows_and_a_model_changes_nothing(fitted):
    X, y, model = fitted
    rows = suggest(X, y, model=model, random_state=0)
    assert rows.tolist() == suggest(X, y, random_state=0).tolist()
    assert rows.tolist() == suggest(X, y, model=fit(X, y, n_jobs=1), random_state=0).tolist()


def test_labels_that_the_model_has_not_seen_count(fitted, digits):
    X, y, model = fitted
    first = suggest(X, y, model=model, random_state=0)
    later = suggest(X, show(digits[1], np.r_[:30, first]), model=model, random_state=0)
    assert not set(first) & set(later)


@pytest.mark.parametrize("container", [list, set, np.array, pd.Series, iter])
def test_excluded_rows_are_not_suggested(fitted, container):
    X, y, model = fitted
    skipped = suggest(X, y, model=model, random_state=0).tolist()
    rows = suggest(X, y, model=model, exclude=container(skipped), random_state=0)
    assert len(set(rows) - set(skipped)) == 10


def test_copies_of_excluded_rows_are_not_suggested():
    X = np.tile(np.random.default_rng(0).normal(size=(20, 3)), (5, 1))
    rows = suggest(X, n=50, exclude=range(8), random_state=0)
    assert sorted(rows % 20) == list(range(8, 20))
    assert len(suggest(X, exclude=range(100))) == 0
    assert len(suggest(X, exclude=[])) == 10


def test_unfitted_model_supplies_the_parameters_and_stays_unfitted():
    X, truth = make_blobs([380, 20], centers=[[0] * 5, [1.4] * 5], random_state=0)
    y = np.array(["ham", "spam", None])[show(truth, np.r_[:40, np.flatnonzero(truth)[:2]])]
    options = {"measure": "f1", "pos_label": "spam"}
    unfitted = SafeClassifier(**options)
    rows = suggest(X, y, model=unfitted, random_state=0).tolist()
    assert rows == suggest(X, y, model=fit(X, y, **options), random_state=0).tolist()
    assert rows != suggest(X, y, random_state=0).tolist()
    assert vars(unfitted) == vars(SafeClassifier(**options))
    assert len(suggest(X, model=unfitted)) == 10


def test_the_models_own_marker_is_read(digits):
    X, truth = digits
    y = np.where(np.arange(len(X)) < 30, truth, 99)
    assert np.all(suggest(X, y, model=fit(X, y, unlabeled=99)) >= 30)


def test_a_loaded_model_serves_and_still_knows_its_rows(fitted):
    X, y, model = fitted
    loaded = pickle.loads(pickle.dumps(model))
    assert loaded.memory_.atlas is None
    assert loaded.memory_.doubts is None
    before, after = (suggest(X, y, n=20, model=each, random_state=0) for each in (model, loaded))
    assert len(set(before) & set(after)) >= 12
    with pytest.raises(ValueError, match="another order"):
        suggest(X[::-1], y, model=loaded)


def test_a_model_saved_by_the_first_release_serves():
    model, *_ = pickle.loads((FOLDER / "format1" / "SafeClassifier-f1.pickle").read_bytes())
    X = np.random.default_rng(0).normal(size=(len(model.transduction_), model.n_features_in_))
    assert len(set(suggest(X, model=model))) == 10


def test_a_model_without_a_graph_serves(fitted):
    X, y, _ = fitted
    baseline = LogisticRegression(max_iter=1000)
    model = fit(X, y, baseline=baseline, candidates=SVM(), built_in=False)
    assert np.all(y[suggest(X, y, model=model)] == -1)


def test_other_rows_are_refused(fitted):
    X, y, model = fitted
    for other, labels in ((X[:500], y[:500]), (X[::-1], y), (X + 1, y), (X[:, :9], y)):
        with pytest.raises(ValueError, match="fitted on other rows"):
            suggest(other, labels, model=model)
    assert len(suggest(X.astype(np.float32), y, model=model)) == 10


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        *(({"n": n}, ValueError, "n must be an integer") for n in (0, -1, 2.5, True, None, "3")),
        ({"random_state": "seed"}, ValueError, "random_state must be"),
        ({"model": SVM()}, ValueError, "must be a SafeClassifier"),
        ({"exclude": [5]}, ValueError, "position 5, but X has 5 rows"),
        ({"exclude": [-1]}, ValueError, "position -1"),
        *(
            ({"exclude": each}, ValueError, "integer row positions")
            for each in (3, [True], [0.5], "a")
        ),
        ({"y": [0, 1, -1]}, ValueError, "X has 5 rows and y has 3"),
    ],
)
def test_bad_arguments(options, error, message):
    with pytest.raises(error, match=message):
        suggest(np.eye(5), **options)

"""`relevance`, `is_relevant` and `explain`."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.semi_supervised import LabelSpreading
from write_saved_models import FOLDER

from safessl import SafeClassifier
from safessl._classifier import landmarks

DIGITS, TRUTH = load_digits(return_X_y=True)
KEPT = (TRUTH < 5) | (np.arange(len(TRUTH)) % 3 == 0)
X, TRUTH = DIGITS[KEPT][::-1], TRUTH[KEPT][::-1]
BELONGS = TRUTH < 5
Y = np.where(BELONGS & (np.arange(len(X)) % 11 == 0), TRUTH, -1)


@pytest.fixture(scope="module")
def model():
    return SafeClassifier(random_state=0).fit(X, Y)


def test_rows_of_other_classes_are_found_and_reported(model):
    assert roc_auc_score(BELONGS, model.relevance(X)) > 0.9
    assert model.is_relevant(X[BELONGS]).mean() > 0.85
    assert model.is_relevant(X[~BELONGS]).mean() < 0.3
    assert model.report_.foreign_share == pytest.approx(1 - BELONGS.mean(), abs=0.1)


def test_with_none_foreign_nearly_all_are_kept_but_noise_is_not():
    model = SafeClassifier(random_state=0).fit(X[BELONGS], Y[BELONGS])
    assert model.is_relevant(X[BELONGS]).mean() > 0.9
    assert model.report_.foreign_share is None
    assert not model.is_relevant(np.random.default_rng(0).uniform(0, 32, (50, 64))).any()


@pytest.mark.parametrize(("n_classes", "a_class", "max_memory"), [(100, 5, 55), (20, 10, 30)])
def test_a_fit_on_a_sample_of_clean_rows_reports_none_foreign(n_classes, a_class, max_memory):
    rng, truth = np.random.default_rng(1), np.arange(4000) % n_classes
    rows = rng.normal(size=(n_classes, 32))[truth] + 1.2 * rng.normal(size=(4000, 32))
    y = np.where(np.arange(4000) < a_class * n_classes, truth, -1)
    report = SafeClassifier(max_memory=max_memory, random_state=0).fit(rows, y).report_
    assert "a sample of" in report.notes[0]
    assert report.foreign_share is None


def test_a_fit_on_a_sample_reports_foreign_rows():
    report = SafeClassifier(max_memory=8, random_state=0).fit(X, Y).report_
    assert "a sample of" in report.notes[0]
    assert report.foreign_share == pytest.approx(1 - BELONGS.mean(), abs=0.1)


def test_a_row_is_scored_on_its_own_and_from_the_saved_state(model):
    loaded, together = pickle.loads(pickle.dumps(model)), model.relevance(X[:100])
    assert [loaded.relevance(X[[i]]).item() for i in (0, 57, 99)] == together[[0, 57, 99]].tolist()


@pytest.mark.parametrize(
    "parameters",
    [
        {"penalty": 1e6, "caution": 0.999},
        {"built_in": False, "candidates": LabelSpreading(gamma=1)},
        {
            "built_in": False,
            "candidates": LabelSpreading(gamma=1),
            "baseline": LogisticRegression(),
        },
        {"max_memory": 8},
    ],
    ids=["timid", "no graph", "no survey", "sampled"],
)
def test_every_kind_of_fit_can_explain(parameters):
    model = SafeClassifier(random_state=0, **parameters).fit(X / 16, Y)
    table = model.explain(X / 16)
    assert roc_auc_score(BELONGS, table.relevance) > 0.8
    assert np.array_equal(Y[table.nearest_labeled_row], table.label)
    assert model.report_.accuracy.low > 0.4


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_explain_agrees_with_the_other_methods_and_with_brute_force(model, form):
    rows = DIGITS[:200] + np.random.default_rng(0).random((200, 64))
    table, chances = model.explain(form(rows)), model.predict_proba(rows)
    assert np.array_equal(table.label, model.predict(rows))
    assert np.array_equal(table.runner_up, np.argsort(chances)[:, -2])
    assert np.array_equal(table.baseline_label, model.baseline_.predict(rows))
    assert np.array_equal(table.is_relevant, model.is_relevant(rows))
    both = table[["runner_up_confidence", "confidence"]]
    np.testing.assert_allclose(both, np.sort(chances)[:, -2:], atol=1e-5)
    read = [model._new_rows(each)[0].matrix for each in (rows, X)]
    distances = np.where(table.label.to_numpy()[:, None] == Y, cdist(*read), np.inf)
    assert np.array_equal(table.nearest_labeled_row, distances.argmin(axis=1))


def test_explain_keeps_the_library_and_the_index():
    frame = pd.DataFrame({"size": X[:300, 20], "kind": np.where(TRUTH[:300] % 2, "odd", "even")})
    frame.index = [f"r{i}" for i in range(300)]
    y = np.where(np.arange(300) < 30, frame.kind.str.upper() + (TRUTH[:300] % 3).astype(str), None)
    model = SafeClassifier(random_state=0).fit(frame, y)
    table = model.explain(frame[::-1])
    assert table.index.equals(frame.index[::-1])
    other = model.explain(pl.DataFrame(frame[::-1].to_dict("list")))
    assert other["label"].to_list() == table.label.tolist()
    assert [each.kind for each in model.report_.columns] == ["number", "category"]


def test_of_many_labels_a_sample_is_kept_with_every_class(monkeypatch):
    monkeypatch.setattr(landmarks, "_MOST_KEPT", 2)
    kept = SafeClassifier(random_state=0).fit(X[:400], Y[:400]).landmarks_
    assert np.array_equal(Y[kept.positions], kept.labels)
    assert set(kept.labels) == set(range(5))
    assert len(kept.labels) <= 17 < np.sum(Y[:400] >= 0)


def test_a_model_of_the_first_release_asks_for_a_refit():
    old = pickle.loads((FOLDER / "format1" / "SafeClassifier.pickle").read_bytes())[0]
    for name in "relevance", "is_relevant", "explain", "held_out_proba_", "suspects_":
        with pytest.raises(AttributeError, match=f"{name} needs. Refit it"):
            getattr(old, name)
    assert len(old.fit(X[:400], Y[:400]).explain(X[:3])) == 3
    with pytest.raises(NotFittedError):
        SafeClassifier().explain(X)

"""SafeClassifier on tables and texts as users hold them, and with weights."""

import io
import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from estimators import customers, tickets
from sklearn.base import clone
from sklearn.datasets import load_wine, make_blobs
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, f1_score, recall_score, roc_auc_score
from sklearn.semi_supervised import SelfTrainingClassifier

from safessl import SVM, SafeClassifier, evaluate_safety, make_tickets
from safessl.dask import DaskClassifier

TABLE, Y, TRUTH = customers()


def fit(X, y, sample_weight=None, **options):
    return SafeClassifier(random_state=0, **options).fit(X, y, sample_weight)


def test_every_library_s_table_gives_the_same_labels():
    clean = fit(TABLE, Y).transduction_
    assert np.mean(clean == TRUTH) > 0.97
    from_csv = pd.read_csv(io.StringIO(TABLE.to_csv(index=False)))
    for table in pl.from_pandas(TABLE), pa.table(TABLE), TABLE.convert_dtypes(), from_csv:
        np.testing.assert_array_equal(fit(table, Y).transduction_, clean)


def test_units_and_ids_do_not_matter():
    X, truth = load_wine(return_X_y=True)
    y = np.where(np.arange(len(X)) % 12 == 0, truth, -1)
    other = np.c_[X * np.geomspace(1e-3, 1e4, 13) + 50, np.arange(len(X))]
    np.testing.assert_allclose(
        fit(other, y).predict_proba(other), fit(X, y).predict_proba(X), atol=0.03
    )


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"measure": "f1"},
        {"baseline": SVM()},
        {"baseline": LogisticRegression(), "measure": "roc_auc"},
        {"candidates": SelfTrainingClassifier(LogisticRegression())},
    ],
    ids=str,
)
def test_the_baseline_and_a_saved_model_take_new_raw_rows(options):
    new = TABLE.assign(city="Accra", age=np.nan, id="C-1")
    model = fit(TABLE, Y, **options)
    loaded = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(loaded.predict_proba(new), model.predict_proba(new))
    assert loaded.score(new, TRUTH) > 0.9
    assert loaded.baseline_.score(new, TRUTH) > 0.85
    refitted = clone(model.baseline_).fit(TABLE, Y)
    assert np.mean(refitted.predict(TABLE) == model.baseline_.predict(TABLE)) > 0.99
    changed = model.transduction_ != model.baseline_.predict(TABLE)
    assert model.report_.n_changed == changed[Y < 0].sum()


def test_plain_strings():
    texts, y, truth = tickets()
    model = fit(texts, y)
    assert model.score(texts, truth) > model.baseline_.score(texts, truth) + 0.03
    np.testing.assert_array_equal(fit(pd.Series(texts), y).transduction_, model.transduction_)


def test_the_label_column_left_in_the_table_is_named():
    table = TABLE.assign(plan=np.array(["basic", "plus", None])[Y])
    with pytest.raises(ValueError, match="'plan'"):
        fit(table, table["plan"])


def test_a_raw_table_through_dask_and_evaluate_safety():
    frame = dd.from_pandas(TABLE.assign(y=Y), npartitions=3)
    model = DaskClassifier(SafeClassifier(random_state=0), max_unlabeled=300, random_state=0)
    assert np.mean(model.fit_predict(frame[list(TABLE)], frame["y"]).compute() == TRUTH) > 0.97
    result = evaluate_safety(SafeClassifier(), TABLE, TRUTH, n_repeats=2, random_state=0)
    assert result.baseline_scores.min() > 0.9
    assert result.worst_gain["SafeClassifier"] > -0.02


def overlapping(sizes, n_labels):
    X, truth = make_blobs(sizes, centers=1.6 * np.eye(len(sizes), 5), random_state=0)
    return X, np.where(np.arange(len(X)) < n_labels, truth, -1), truth


def test_labels_of_no_or_little_weight_teach_nothing_or_little():
    X, y, truth = overlapping([300, 300], 120)
    wrong = np.arange(600) % 5 < 2
    y = np.where(wrong & (y >= 0), 1 - y, y)
    ignored, light = (fit(X, y, np.where(wrong, weight, 1)) for weight in (0, 0.02))
    np.testing.assert_array_equal(ignored.transduction_[:120], y[:120])
    np.testing.assert_array_equal(
        ignored.baseline_.predict(X), fit(X, np.where(wrong, -1, y)).baseline_.predict(X)
    )
    assert light.score(X, truth) > fit(X, y).score(X, truth) + 0.05


def test_a_class_s_mean_weight_acts_as_its_class_weight():
    X, y, truth = overlapping([700, 100], 100)
    weighted = fit(X, y, np.where(y == 1, 6, 1)).predict(X)
    np.testing.assert_array_equal(weighted, fit(X, y, class_weight={1: 6}).predict(X))
    assert recall_score(truth, weighted) > recall_score(truth, fit(X, y).predict(X)) + 0.1
    with pytest.raises(ValueError, match="0 for every label of class 1"):
        fit(X, y, y != 1)


@pytest.mark.parametrize(
    ("measure", "metric"),
    [
        ("balanced_accuracy", balanced_accuracy_score),
        ("f1_macro", lambda *pair: f1_score(*pair, average="macro")),
    ],
)
@pytest.mark.parametrize("sizes", [[1400, 100], [1200, 200, 100]])
def test_the_class_means_beat_accuracy_in_their_own_terms(measure, metric, sizes):
    X, y, truth = overlapping(sizes, 150)
    model = fit(X, y, measure=measure)
    rest, truth = X[y < 0], truth[y < 0]
    ours, theirs = model.predict(rest), model.baseline_.predict(rest)
    assert metric(truth, ours) > metric(truth, fit(X, y).predict(rest))
    np.testing.assert_array_equal(ours, model.transduction_[y < 0])
    votes = model.pool_.poll(model.pool_.batch(*model._new_rows(rest)), theirs).votes
    gains = [metric(each, ours) - metric(each, theirs) for each in votes]
    assert not model.report_.fell_back
    np.testing.assert_allclose([each.gain for each in model.report_.candidates], gains, atol=1e-9)


def test_under_roc_auc_the_scores_rank_as_well_as_the_probabilities():
    X, y, truth = overlapping([900, 300], 40)
    model = fit(X, y, measure="roc_auc")
    scores, chances = model.decision_function(X), model.predict_proba(X)[:, 1]
    assert roc_auc_score(truth, scores) > roc_auc_score(truth, chances) - 0.001


def test_gaps_that_a_user_s_baseline_has_never_seen_are_refused():
    X, y, _ = overlapping([50, 50], 20)
    assert np.isfinite(fit(X, y).predict_proba(X * np.nan)).all()
    with pytest.raises(ValueError, match="your own baseline"):
        fit(X, y, baseline=SVM()).predict(X * np.nan)


@pytest.mark.parametrize("n_rows", [1500, 3000])
def test_unlabeled_texts_help_beside_columns_that_say_nothing(n_rows):
    table, topics = make_tickets(n_rows, random_state=1)
    model = SafeClassifier(random_state=0).fit(table, topics.where(topics.index < 40))
    assert model.score(table, topics) > max(0.88, model.baseline_.score(table, topics) + 0.05)

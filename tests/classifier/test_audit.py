"""The audit's intervals against known truths, on simulated answers and on fitted models."""

import pickle
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy import stats
from sklearn.datasets import make_moons
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from safessl import S4VM, SVM, UMVP, Audit, Estimate, SafeClassifier
from safessl._classifier import strata

X, TRUTH = make_moons(400, noise=0.15, random_state=0)
Y = np.where(np.arange(400) < 12, TRUTH, -1)


@pytest.fixture
def few_draws(monkeypatch):
    monkeypatch.setattr(strata, "_DRAWS", 500)


def simulate(n_rows=2000, wins=0, losses=0, neither=0, shared=0, confidence="honest"):
    """A model for the rows `range(n_rows)`, whose true class is 0, with its accuracy and gain.

    It differs from its baseline on `wins + losses + neither` rows, and both err on `shared` more.
    """
    counts = [wins, losses, neither, shared, n_rows - wins - losses - neither - shared]
    own, base = np.repeat([0, 1, 1, 1, 0], counts), np.repeat([1, 0, 2, 1, 0], counts)
    model = SimpleNamespace(
        predict=lambda rows: own[rows],
        baseline_=SimpleNamespace(predict=lambda rows: base[rows]),
        classes_=np.arange(3),
    )
    if confidence is not None:
        slope = {"honest": 1.5, "backward": -3}[confidence]
        sure = 1 - stats.norm.cdf(np.random.default_rng(0).normal(slope * own - 1)) / 2
        model.predict_proba = lambda rows: np.c_[sure, 1 - sure, 0 * sure][rows]
    return model, np.arange(n_rows), np.mean(own == 0), (wins - losses) / n_rows


def conclude(model, rows, n=100, seed=0):
    audit = Audit(model, rows, n=n, random_state=seed)
    assert len(set(audit.rows)) == len(audit.rows) == min(n, len(rows))
    return audit.conclude(np.zeros(len(audit.rows), dtype=int))


def covers(estimate, value):
    assert estimate.low <= estimate.value <= estimate.high
    return estimate.low - 1e-12 <= value <= estimate.high + 1e-12


CASES = {
    "usual": {"wins": 150, "losses": 70, "neither": 30, "shared": 200},
    "no row differs": {"shared": 300, "confidence": None},
    "few rows differ": {"wins": 3, "losses": 1, "shared": 100},
    "every row differs": {"wins": 900, "losses": 800, "neither": 300},
    "nearly always right": {"wins": 200, "losses": 8, "shared": 30},
    "surest where wrong": {"wins": 100, "losses": 100, "shared": 120, "confidence": "backward"},
}


@pytest.mark.parametrize("case", CASES)
def test_intervals_cover_and_values_are_unbiased(case, few_draws):
    model, rows, accuracy, gain = simulate(**CASES[case])
    results = [conclude(model, rows, seed=seed) for seed in range(150)]
    for name, truth in [("accuracy", accuracy), ("gain", gain)]:
        estimates = [getattr(each, name) for each in results]
        assert np.mean([covers(each, truth) for each in estimates]) >= 0.88
        values = [each.value for each in estimates]
        assert abs(np.mean(values) - truth) <= 3.5 * stats.sem(values) + 1e-12


def test_one_stratum_covers_every_truth():
    size, n = 1000, 50
    intervals = [
        strata.estimate_mean(np.array([[n - hits, hits]]), np.array([size]), np.arange(2), size)
        for hits in range(n + 1)
    ]
    truths = np.arange(0, size + 1, 5)
    chances = stats.hypergeom.pmf(np.arange(n + 1), size, truths[:, None], n)
    covered = [[covers(each, truth / size) for each in intervals] for truth in truths]
    coverage = (chances * covered).sum(axis=1)
    assert coverage.min() > 0.88
    assert coverage.mean() < 0.94


def test_the_gain_is_far_sharper_than_from_a_uniform_sample(few_draws):
    model, rows, accuracy, gain = simulate(**CASES["usual"])
    results = [conclude(model, rows, seed=seed) for seed in range(30)]
    uniform = stats.binomtest(round(100 * accuracy), 100).proportion_ci(0.9, "wilson")
    widths = np.mean([[e.high - e.low for e in (r.accuracy, r.gain)] for r in results], axis=0)
    assert widths[0] < 1.1 * (uniform.high - uniform.low)
    assert widths[1] < 0.65 * 2 * stats.norm.ppf(0.95) * np.sqrt((220 / 2000 - gain**2) / 100)


@pytest.mark.parametrize("n", [60, 1000])
def test_labeling_every_row_is_exact(n):
    model, rows, accuracy, gain = simulate(60, wins=9, losses=4, neither=2, shared=6)
    result = conclude(model, rows, n)
    assert result.accuracy == Estimate(accuracy, accuracy, accuracy)
    assert result.gain == Estimate(gain, gain, gain)
    assert "exact" in str(result)


@pytest.mark.parametrize("n_rows", [1, 2, 3, 40])
def test_any_budget_gives_an_interval(n_rows, few_draws):
    for wins in {0, 1, n_rows - 1, n_rows}:
        model, rows, accuracy, gain = simulate(n_rows, wins=wins)
        for n in (2, 3, 39):
            result = conclude(model, rows, n)
            assert covers(result.accuracy, accuracy)
            assert covers(result.gain, gain)


@pytest.mark.parametrize(
    ("wins", "losses", "verdict"),
    [(300, 20, "confirmed"), (20, 300, "refuted"), (0, 0, "refuted"), (200, 200, "open")],
)
def test_the_verdict(wins, losses, verdict):
    result = conclude(*simulate(wins=wins, losses=losses)[:2])
    assert result.verdict == verdict
    assert verdict in str(result)
    assert result.n_changed == wins + losses
    assert ("neither gains nor loses" in str(result)) == (wins + losses == 0)


@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize("kind", [SafeClassifier, S4VM, UMVP])
def test_fitted_models_and_pickling(kind, piped):
    final, table = (
        kind(random_state=0),
        pd.DataFrame(X, columns=["a", "b"], index=range(400, 0, -1)),
    )
    model = (make_pipeline(StandardScaler(), make_pipeline(final)) if piped else final).fit(
        table, Y
    )
    right = model.predict(table) == TRUTH
    was_right = final.baseline_.predict(model[0].transform(table) if piped else table) == TRUTH
    everything = Audit(model, table, n=400).conclude(TRUTH)
    assert everything.accuracy.value == pytest.approx(right.mean())
    assert everything.gain.value == pytest.approx(right.mean() - was_right.mean())

    audit = Audit(model, table, n=50, random_state=0)
    assert_array_equal(audit.rows, Audit(model, table, n=50, random_state=0).rows)
    result = audit.conclude(TRUTH[audit.rows])
    assert pickle.loads(pickle.dumps(audit)).conclude(TRUTH[audit.rows]) == result
    assert pickle.loads(pickle.dumps(result)) == result

    model.fit(table, np.where(Y < 0, -1, 1 - Y))
    with pytest.raises(ValueError, match="have changed since the rows were drawn"):
        audit.conclude(TRUTH[audit.rows])


def test_a_list_of_texts():
    texts = [f"{word} number {i}" for i in range(30) for word in ("red apple", "blue sea")]
    truth = np.arange(60) % 2
    model = make_pipeline(TfidfVectorizer(), S4VM(random_state=0))
    model.fit(texts, np.where(np.arange(60) < 10, truth, -1))
    audit = Audit(model, texts, n=20, random_state=0)
    assert covers(audit.conclude(truth[audit.rows]).accuracy, model.score(texts, truth))
    texts.reverse()
    with pytest.raises(ValueError, match="have changed"):
        audit.conclude(truth[audit.rows])


def test_labels_in_any_form():
    names = np.array(["cat", "dog", None])
    audit = Audit(UMVP(random_state=0).fit(X, names[Y]), X, n=30, random_state=0)
    labels = names[TRUTH[audit.rows]].tolist()
    expected = audit.conclude(labels)
    for wrap in (np.array, pd.Series, pd.Categorical, pl.Series, pa.array):
        assert audit.conclude(wrap(labels)) == expected

    foreign = audit.conclude(["bird"] * 30)
    assert (foreign.accuracy.value, foreign.gain.value, foreign.n_unknown) == (0, 0, 30)
    assert "30 named none of the model's classes" in " ".join(str(foreign).split())
    for wrong, message in [
        (labels[1:], "one label for each of the audit's 30 rows"),
        ([None, "", "-1", *labels[3:]], f"3 of the labels are missing.*{audit.rows[0]} of X"),
        (["Cat", *labels[1:]], "differ only by spaces, case"),
        (TRUTH[audit.rows], "all numbers or all text"),
    ]:
        with pytest.raises(ValueError, match=message):
            audit.conclude(wrong)


def test_what_cannot_be_audited():
    for model in (SafeClassifier(), SVM().fit(X, Y)):
        with pytest.raises(ValueError, match="must be a fitted SafeClassifier"):
            Audit(model, X)
    for n in (1, 0.5, True):
        with pytest.raises(ValueError, match="n must be an integer of at least 2"):
            Audit(*simulate()[:2], n=n)

import subprocess
import sys

import matplotlib.pyplot as plt
import numpy as np
import pytest
from estimators import X, Y, make
from scipy.stats import binomtest
from sklearn.pipeline import make_pipeline

from safessl import (
    SVM,
    AcceptanceDisplay,
    CandidateReport,
    SafeClassifier,
    SafetyEvaluation,
    SafetyEvaluationDisplay,
    SafetyReport,
    SafetyReportDisplay,
)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def test_each_draw_is_a_dot_in_its_estimators_row():
    scores = {"good $x^$": np.array([0.9, 0.8]), "bad": np.array([0.7, 0.75])}
    result = SafetyEvaluation(scores, np.full(2, 0.8), "f1", 10, 100, tie=0.005)
    _, ax = plt.subplots()
    display = SafetyEvaluationDisplay(result).plot(ax)
    display.figure_.canvas.draw()  # a name is text, not a formula

    assert display.ax_ is ax
    assert [label.get_text() for label in ax.get_yticklabels()] == list(scores)
    dots = {each.get_label(): each.get_offsets().data for each in ax.collections}
    expected = {"win": [[10, 0]], "tie": [[0, 0]], "loss": [[-10, 1], [-5, 1]]}
    assert {name: dots[name].round().tolist() for name in expected} == expected
    np.testing.assert_allclose(dots["mean"], [[5, 0], [-7.5, 1]])


def test_the_report_has_a_row_a_candidate():
    pool = (
        CandidateReport("baseline", 0.25, 0.25, -0.04, held_out_score=0.8, evidence=0.125),
        CandidateReport("graph", 0.75, 1, 0.08, held_out_score=0.9, evidence=0.875),
    )
    report = SafetyReport("Safe", "accuracy", 10, 90, pool, {(0, 1): 7}, worst_case_gain=0.05)
    display = SafetyReportDisplay(report).plot()
    scores, trust, gains = display.ax_

    assert "changed 7 of the baseline's 90" in display.figure_.get_suptitle()
    assert [label.get_text() for label in scores.get_yticklabels()] == ["baseline", "graph"]
    assert scores.collections[0].get_offsets().tolist() == [[80, 0], [90, 1]]
    bars = {each.get_label(): each.datavalues.tolist() for each in trust.containers}
    assert bars == {"trust": [0.125, 0.875], "worst-case weight": [0.25, 0.75]}
    assert gains.containers[0].datavalues.tolist() == [-4, 8]
    with pytest.raises(ValueError, match="3 Axes"):
        display.plot(plt.subplots()[1])


def test_there_must_be_something_to_draw():
    with pytest.raises(ValueError, match="SVM has no report_"):
        SafetyReportDisplay.from_estimator(make_pipeline(make(SVM)).fit(X, Y))
    with pytest.raises(ValueError, match="no unlabeled rows"):
        SafetyReportDisplay(SafetyReport("Safe", "accuracy", 10, 0, fell_back=True)).plot()


def test_acceptance_is_the_accuracy_above_each_threshold():
    rng = np.random.default_rng(0)
    confidence = rng.uniform(0.5, 1, 2000).round(2)  # with ties
    is_right = np.where(rng.random(2000) < 0.3, rng.random(2000) < confidence, np.nan)
    display = AcceptanceDisplay(confidence, is_right).plot()
    display.figure_.canvas.draw()

    accepted = confidence >= display.thresholds[:, None]
    expected, measured = (line.get_xydata() for line in display.ax_.lines)
    np.testing.assert_allclose(expected[:, 0], 100 * accepted.mean(axis=1))
    np.testing.assert_allclose(expected[:, 1], [100 * confidence[each].mean() for each in accepted])
    np.testing.assert_allclose(measured[:, 1], [100 * np.nanmean(is_right[i]) for i in accepted])
    test = binomtest(int(np.nansum(is_right)), int(np.isfinite(is_right).sum()))
    assert (display.low[-1], display.high[-1]) == pytest.approx(test.proportion_ci(0.9, "wilson"))


def test_acceptance_of_an_estimator_measures_only_the_known_rows():
    model = make_pipeline(make(SafeClassifier)).fit(X, Y)
    assert len(AcceptanceDisplay.from_estimator(model, X).ax_.lines) == 1
    y = np.where(np.arange(len(X)) % 2, -1, 0)
    display = AcceptanceDisplay.from_estimator(model, X, y)
    assert display.measured[-1] == pytest.approx(np.mean(model.predict(X)[y == 0] == 0))
    with pytest.raises(ValueError, match="Mix of label"):
        AcceptanceDisplay.from_estimator(model, X, ["a"] * len(X))
    with pytest.raises(ValueError, match="SVM has no predict_proba"):
        AcceptanceDisplay.from_estimator(make(SVM).fit(X, Y), X)
    with pytest.raises(ValueError, match="one probability"):
        AcceptanceDisplay([[0.4, 0.6]])
    with pytest.raises(ValueError, match="each of the 2 rows"):
        AcceptanceDisplay([0.9, 0.6], [1])


def test_missing_matplotlib_is_reported_when_plotting():
    program = """
import sys
sys.modules["matplotlib"] = None
import safessl
display = safessl.AcceptanceDisplay([0.6, 0.9])
print("imported")
display.plot()"""
    process = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert process.stdout == "imported\n"
    assert process.stderr.endswith("Displays need matplotlib: pip install matplotlib\n")

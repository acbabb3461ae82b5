"""The report's intervals cover, and it notices labels that are biased or wrong."""

import numpy as np
import pytest
from scipy.special import softmax
from sklearn import metrics
from sklearn.datasets import load_digits
from sklearn.neighbors import KNeighborsClassifier

from safessl import SafeClassifier
from safessl._base.scores import Output
from safessl._classifier.influence import expect
from safessl._classifier.suspects import find_suspects
from safessl._safe.measures import Measure

SCORERS = {
    "accuracy": metrics.accuracy_score,
    "balanced_accuracy": metrics.balanced_accuracy_score,
    "f1_macro": lambda *pair, **more: metrics.f1_score(*pair, average="macro", **more),
    "f1": metrics.f1_score,
    "fbeta": lambda *pair, **more: metrics.fbeta_score(*pair, beta=2, **more),
    "precision_at_k": metrics.precision_score,
    "roc_auc": metrics.roc_auc_score,
}


def blobs(seed, shares=(0.5, 0.5), rows=400, apart=2.0):
    rng = np.random.default_rng(seed)
    truth = rng.choice(len(shares), rows, p=shares)
    return rng.normal(size=(rows, 5)) + apart * np.eye(5)[truth], truth


def fit(X, truth, labeled, **parameters):
    y = np.full(len(X), -1)
    y[labeled] = truth[labeled]
    return SafeClassifier(random_state=0, **parameters).fit(X, y), y < 0


def covers(estimate, value):
    assert estimate.low <= estimate.value <= estimate.high
    return estimate.low - 1e-9 <= value <= estimate.high + 1e-9


@pytest.mark.parametrize("name", SCORERS)
def test_a_measure_and_its_influence_match_scikit_learn(name):
    rng, n = np.random.default_rng(0), 300
    measure = Measure(name, beta=2 if name == "fbeta" else 1)
    classes = 3 if measure.many_classes else 2
    chances = softmax(2 * rng.normal(size=(n, classes)) + np.arange(classes), axis=1)
    logits = np.log(chances) + rng.normal(size=chances.shape)
    output = Output.of(logits if classes > 2 else (logits[:, 1] - logits[:, 0]).round(1))
    said = np.repeat(output.scores if name == "roc_auc" else output.labels, classes)

    def score(weights):  # each row once for every class
        return SCORERS[name](np.tile(np.arange(classes), n), said, sample_weight=weights.ravel())

    expected = expect(measure, 1, output, chances)
    assert expected.value == pytest.approx(score(chances))
    terms, step = expected.influence(output), 1e-4
    for row, truth in zip(range(6), np.arange(6) % classes, strict=True):
        more = chances.copy()
        more[row, truth] += step
        slope = (score(more) - expected.value) * n / step
        assert terms[row, truth] == pytest.approx(slope, abs=1e-3)


def test_intervals_cover_and_are_as_narrow_as_a_test_set_of_the_labels():
    runs = []
    for seed in range(30):
        X, truth = blobs(seed, (0.5, 0.3, 0.2))
        model, rest = fit(X, truth, np.arange(60))
        report, right = model.report_, (model.transduction_ == truth)[rest]
        gain = right.mean() - model.baseline_.score(X[rest], truth[rest])
        recall = covers(report.classes[2].recall, right[truth[rest] == 2].mean())
        usual = 2 * 1.645 * right.std() / np.sqrt(60)
        width = (report.accuracy.high - report.accuracy.low) / usual
        covered = covers(report.accuracy, right.mean()), covers(report.gain, gain), recall
        runs.append([*covered, report.representative, width, report.gain.high - report.gain.low])
    *shares, width, gain_width = np.mean(runs, axis=0)
    assert min(shares) >= 0.8  # of 30 true 90% intervals, fewer cover one time in 40
    assert width < 1.2
    assert gain_width < 0.1


@pytest.mark.parametrize("name", ["balanced_accuracy", "f1", "roc_auc", "precision_at_k"])
def test_the_estimates_include_the_measure(name):
    covered = []
    for seed in range(6):
        X, truth = blobs(seed, (0.8, 0.2), apart=1.3)
        k = 40 if name == "precision_at_k" else None
        model, rest = fit(X, truth, np.arange(100), measure=name, k=k)
        said = model.decision_function(X) if name == "roc_auc" else model.transduction_
        covered.append(covers(model.report_.score, SCORERS[name](truth[rest], said[rest])))
        assert model.report_.score != model.report_.accuracy
        assert f"gain in {name}" in str(model.report_)
    assert sum(covered) >= 4


def test_one_label_a_class_checks_nothing():
    X, truth = blobs(0, apart=6)
    report = fit(X, truth, np.unique(truth, return_index=True)[1])[0].report_
    assert (report.accuracy.low, report.accuracy.high) == (0, 1)
    assert "nothing checks these figures" in str(report)


def test_without_unlabeled_rows_nothing_is_estimated():
    X, truth = blobs(0, rows=60)
    model = SafeClassifier(unlabeled=None, random_state=0).fit(X, truth)
    assert model.report_.accuracy is None
    assert model.held_out_proba_.shape == (60, 2)


def test_labels_from_one_corner_or_from_the_boundary_are_flagged_and_equal_counts_are_not():
    X, truth = blobs(0, (0.75, 0.25), rows=800)
    X[:, 4] += X[:, 3] * 2  # a main axis
    plain = fit(X, truth, np.arange(60))[0].report_
    corner = fit(X, truth, np.flatnonzero(X[:, 4] > 1)[:60])[0].report_
    hard = fit(X, truth, np.flatnonzero(np.abs(X[:, 0] - X[:, 1]) < 1.2)[:60])[0].report_
    equal = fit(X, truth, np.r_[*(np.flatnonzero(truth == c)[:30] for c in (0, 1))])[0].report_
    assert plain.representative is equal.representative is True
    assert corner.representative is hard.representative is False
    assert "another part" in corner.bias
    for biased in corner, hard:
        assert biased.accuracy.high - biased.accuracy.low > plain.accuracy.high - plain.accuracy.low


def test_wrong_labels_are_suspected_by_their_positions_in_x():
    X, truth = load_digits(return_X_y=True)
    X, truth = X[:900], truth[:900]
    labeled = np.arange(5, 900, 7)
    given, bad = truth.copy(), labeled[::12]
    given[bad] = (given[bad] + 5) % 10
    model = fit(X, given, labeled)[0]

    assert len(np.intersect1d(model.suspects_, bad)) >= 0.8 * max(len(bad), len(model.suspects_))
    np.testing.assert_allclose(model.held_out_proba_.sum(axis=1), 1, atol=1e-5)
    own = model.held_out_proba_[np.searchsorted(labeled, model.suspects_), given[model.suspects_]]
    assert np.all(np.diff(own) >= 0)
    first = model.suspects_[0]
    assert model.report_.suspects[0] == (first, given[first], truth[first])
    assert np.array_equal(model.transduction_[labeled], given[labeled])


def test_neither_a_rare_class_nor_an_only_label_is_suspect_for_that():
    labels = np.r_[np.zeros(96, int), 1, 1, 1, 2]
    chances = np.tile([0.9, 0.099, 0.001], (100, 1))
    chances[98] = 0.998, 0.001, 0.001
    assert find_suspects(chances, labels, np.bincount(labels) / 100).tolist() == [98]


def test_two_labels_a_class_are_not_taken_for_hard_ones():
    rng, truth = np.random.default_rng(0), np.arange(600) % 30
    X = rng.normal(size=(600, 32)) + 2 * rng.normal(size=(30, 32))[truth]
    assert fit(X, truth, np.arange(60))[0].report_.representative


@pytest.mark.parametrize("measure", ["accuracy", "balanced_accuracy"])
def test_a_baseline_that_memorizes_its_labels_is_judged_on_held_out_ones(measure):
    X, truth = blobs(0, rows=3000, apart=1.0)
    nearest = KNeighborsClassifier(1)
    model, rest = fit(X, truth, np.arange(600), baseline=nearest, measure=measure)
    accuracy = np.mean((model.transduction_ == truth)[rest])
    assert covers(model.report_.accuracy, accuracy)
    assert covers(model.report_.gain, accuracy - model.baseline_.score(X[rest], truth[rest]))

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import make_moons
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.semi_supervised import LabelSpreading, SelfTrainingClassifier
from sklearn.svm import SVC

from safessl import UMVP, SafetyEvaluation, SVMPerf, evaluate_safety

X, Y = make_moons(200, noise=0.06, random_state=0)
NAMES = np.array(["ham", "spam"])[Y]


def test_the_table_and_its_figures():
    scores = {"mine": np.array([0.9, 0.805, 0.7, 0.92])}
    result = SafetyEvaluation(scores, np.full(4, 0.8), "accuracy", 10, 200, tie=0.005)
    assert result.win_tie_loss == {"mine": (2, 1, 1)}
    assert result.mean_gain["mine"] == pytest.approx(0.03125)
    assert result.worst_gain["mine"] == pytest.approx(-0.1)
    assert " ".join(str(result).split()).endswith("mine 83.1 +3.1 +- 16.0 2/1/1 -10.0")


def test_draws_hide_labels_and_score_only_those():
    truth = np.r_[np.zeros(50), np.ones(3), np.full(2, 2), np.full(9, -1)].astype(int)
    seen = []

    class Recorder(ClassifierMixin, BaseEstimator):
        def fit(self, X, y):
            self.y_ = y
            return self

    def record(model, rows, expected):
        if isinstance(model, Recorder):
            seen.append((model.y_, rows[:, 0].astype(int), expected))
        return 0.0

    rows = np.arange(len(truth), dtype=float)[:, None]
    evaluate_safety(Recorder(), rows, truth, n_labeled=6, scoring=record, random_state=0)
    assert len({shown.tobytes() for shown, _, _ in seen}) == 10
    for shown, scored, expected in seen:
        kept = shown >= 0
        assert kept.sum() == 6
        assert np.array_equal(shown[kept], truth[kept])
        assert np.all(np.bincount(shown[kept]) >= [2, 2, 1])
        assert np.array_equal(scored, np.flatnonzero(~kept & (truth >= 0)))
        assert np.array_equal(expected, truth[scored])


def test_a_good_and_a_bad_model_are_told_apart():
    models = [LabelSpreading(), DummyClassifier()]
    result = evaluate_safety(models, X, NAMES, n_labeled=6, random_state=0)
    assert result.mean_gain["LabelSpreading"] > 0.03
    assert result.win_tie_loss["DummyClassifier"] == (0, 0, 10)


def test_a_supervised_model_never_learns_the_marker():
    result = evaluate_safety(SVC(C=10), X, Y, baseline=SVC(C=10), n_repeats=3, random_state=0)
    assert result.win_tie_loss == {"SVC": (0, 3, 0)}
    default = evaluate_safety(SVC(C=10), X, Y, n_repeats=3, random_state=0)
    np.testing.assert_allclose(default.baseline_scores, result.baseline_scores, atol=0.006)


@pytest.mark.parametrize(
    ("rows", "y"),
    [
        (pd.DataFrame(X, index=np.arange(200)[::-1]), pd.Series(NAMES)),
        (sp.coo_matrix(X), 2 * Y - 1),
    ],
)
def test_the_form_of_the_input_does_not_matter(rows, y):
    model = SelfTrainingClassifier(LogisticRegression())
    options = {"scoring": "f1", "n_repeats": 2, "n_labeled": 0.1, "random_state": 0}
    expected, found = (evaluate_safety(model, *data, **options) for data in [(X, Y), (rows, y)])
    assert (found.n_labeled, found.n_hidden) == (20, 180)
    assert str(found) == str(expected)


def test_parameters_that_name_classes_keep_their_meaning():
    model = LogisticRegression(class_weight={"ham": 1e-6, "spam": 1})
    result = evaluate_safety(model, X, NAMES, scoring="recall", n_repeats=2, random_state=0)
    assert result.scores["LogisticRegression"].tolist() == [1, 1]
    assert model.class_weight == {"ham": 1e-6, "spam": 1}


def test_a_precomputed_kernel_is_cut_both_ways():
    given = evaluate_safety(SVC(kernel="precomputed"), rbf_kernel(X, gamma=2), Y, random_state=0)
    computed = evaluate_safety(SVC(gamma=2), X, Y, random_state=0)
    np.testing.assert_allclose(given.scores["SVC"], computed.scores["SVC"])


def test_a_text_pipeline_lends_the_baseline_its_preprocessing():
    texts = [f"{name} {name}s more{name} word{i % 3}" for i, name in enumerate(NAMES)]
    model = make_pipeline(TfidfVectorizer(), SelfTrainingClassifier(LogisticRegression()))
    result = evaluate_safety([model, model], texts, NAMES, n_repeats=2, random_state=0)
    assert list(result.scores) == ["SelfTrainingClassifier 1", "SelfTrainingClassifier 2"]
    assert result.baseline_scores.min() > 0.95


def test_one_seed_fixes_the_draws_and_the_models_for_any_number_of_jobs():
    def scores(**options):
        model = {"trees": ExtraTreesClassifier(2)}
        return evaluate_safety(model, X, Y, n_repeats=4, **options).scores["trees"].tolist()

    assert scores(random_state=0) == scores(random_state=0, n_jobs=2) != scores(random_state=1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_labeled": 1}, "at least one for each"),
        ({"n_labeled": 200}, "leave some"),
        ({"n_labeled": 1.5}, "share below 1"),
        ({"n_repeats": 0}, "n_repeats"),
        ({"scoring": ["f1", "accuracy"]}, "one scorer"),
        ({"estimators": []}, "empty"),
        ({"estimators": [SVMPerf(pos_label=c) for c in (0, 1)], "scoring": "f1"}, "differ in pos"),
        ({"baseline": SVC(class_weight={"eggs": 2})}, "eggs"),
        ({"y": Y[:-1]}, "inconsistent"),
    ],
)
def test_errors(options, message):
    with pytest.raises(ValueError, match=message):
        evaluate_safety(**{"estimators": SVC(), "X": X, "y": Y} | options)


@pytest.mark.parametrize("classes", [["ham", "spam"], [1, 2]])
@pytest.mark.parametrize("positive", [0, 1])
def test_the_positive_class_keeps_its_meaning(classes, positive):
    def scores(y, pos_label):
        model = SVMPerf(measure="fbeta", beta=4, pos_label=pos_label, kernel="linear")
        return evaluate_safety(model, X, y, n_repeats=2, random_state=0).scores["SVMPerf"].tolist()

    assert scores(np.array(classes)[Y], classes[positive]) == scores(Y, positive)
    assert scores(Y, positive) != scores(Y, 1 - positive)
    with pytest.raises(ValueError, match="eggs"):
        scores(np.array(classes)[Y], "eggs")


@pytest.mark.parametrize("scoring", ["f1", "precision", "recall", "jaccard", "average_precision"])
def test_a_score_of_one_class_is_of_the_estimators_positive_one(scoring):
    def scores(y, pos_label):
        models = [LogisticRegression(), make_pipeline(SVMPerf(measure="f1", pos_label=pos_label))]
        options = {"baseline": LogisticRegression(), "n_repeats": 2, "random_state": 0}
        result = evaluate_safety(models, X, y, scoring=scoring, **options)
        return np.array([result.baseline_scores, result.scores["LogisticRegression"]])

    np.testing.assert_allclose(scores(NAMES, "ham"), scores(1 - Y, None))
    np.testing.assert_allclose(scores(NAMES, "spam"), scores(Y, None))
    assert not np.allclose(scores(NAMES, "ham"), scores(NAMES, "spam"))


def test_a_nested_pipeline_is_read_as_a_flat_one():
    texts = [f"{name} word{i % 3}" for i, name in enumerate(NAMES)]
    steps = TfidfVectorizer(), SelfTrainingClassifier(LogisticRegression())
    flat, nested = (
        evaluate_safety(model, texts, NAMES, n_repeats=2, random_state=0)
        for model in (make_pipeline(*steps), make_pipeline("passthrough", make_pipeline(*steps)))
    )
    assert str(nested) == str(flat)


@pytest.mark.parametrize(
    "gather", [lambda each: each, lambda each: [each], lambda each: {"a": each}]
)
def test_candidates_name_classes_as_y_does(gather):
    def scores(y, label):
        member = SVMPerf(measure="f1", pos_label=label)
        model = UMVP(measure="f1", pos_label=label, candidates=gather(member))
        return evaluate_safety(model, X, y, n_repeats=1, random_state=0).scores["UMVP"].tolist()

    assert scores(NAMES, "ham") == scores(Y, 0)

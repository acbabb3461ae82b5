"""The selection model, the prior in the safe step, and the whole labeling loop."""

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.metrics import accuracy_score, balanced_accuracy_score, f1_score

from safessl import SafeClassifier, suggest
from safessl._classifier.roster import _ALTERNATIVE_PRIOR_NAME

ROW_COUNT = 1200
SCORERS = {
    "accuracy": accuracy_score,
    "balanced_accuracy": balanced_accuracy_score,
    "f1_macro": lambda *pair: f1_score(*pair, average="macro"),
    "f1": f1_score,
}


def make_data(rng, prior, separation):
    """Return Gaussian classes, their true labels, and each row's Bayes probabilities."""
    truth = rng.choice(len(prior), ROW_COUNT, p=prior)
    X = rng.normal(size=(ROW_COUNT, 6)) + separation * np.eye(6)[truth]
    return X, truth, softmax(separation * X[:, : len(prior)] + np.log(prior), axis=1)


def hide_labels(truth, labeled):
    return np.where(np.isin(np.arange(len(truth)), labeled), truth, -1)


def select_by_class(truth, counts):
    return np.concatenate([np.flatnonzero(truth == c)[:n] for c, n in enumerate(counts)])


def select_by_margin(probabilities, count):
    """Uncertainty sampling by another tool, whose model is the Bayes classifier."""
    return np.argsort(np.diff(np.sort(probabilities)[:, -2:])[:, 0])[:count]


def fit_model(X, y, **parameters):
    return SafeClassifier(random_state=0, **parameters).fit(X, y)


def measure_gain(model, X, y, truth, measure="accuracy"):
    is_unlabeled, scorer = y < 0, SCORERS[measure]
    labels, baseline_labels = model.transduction_, model.baseline_.predict(X)
    return scorer(truth[is_unlabeled], labels[is_unlabeled]) - scorer(
        truth[is_unlabeled], baseline_labels[is_unlabeled]
    )


def measure_prior_error(model, y, truth):
    actual = np.mean(truth[y < 0, None] == model.classes_, axis=0)
    return np.abs(model.class_prior_ - actual).sum() / 2


def run_labeling_loop(X, truth, probabilities, selection, measure):
    """Yield the fitted model and y after each of three rounds of 30 more labels."""
    class_count = probabilities.shape[1]
    model = SafeClassifier(measure=measure, warm_start=True, random_state=0)
    y = hide_labels(truth, select_by_class(truth, [2] * class_count))
    for round_index in range(3):
        free = np.flatnonzero(y < 0)
        if selection == "by class" or (selection == "mixed" and round_index == 0):
            rows = free[select_by_class(truth[free], [30 // class_count] * class_count)]
        elif selection == "margin" and round_index > 0:
            rows = free[select_by_margin(probabilities[free], 30)]
        elif selection in ("suggest", "mixed"):
            rows = suggest(X, y, n=30, model=model, random_state=0)
        else:
            rows = free[:30]
        y[rows] = truth[rows]
        yield model.fit(X, y), y


@pytest.mark.parametrize("selection", ["random", "by class", "suggest", "margin", "mixed"])
@pytest.mark.parametrize("measure", SCORERS)
def test_labeling_loop_does_not_lose_to_the_baseline(selection, measure):
    """Each draw has its own class ratio, overlap and number of classes."""
    gains, macro_gains, coverage = [], [], []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        class_count = 2 if measure == "f1" else 2 + seed % 3
        prior = np.geomspace(rng.uniform(2, 9), 1, class_count)
        X, truth, probabilities = make_data(rng, prior / prior.sum(), rng.uniform(1, 2.5))
        for model, y in run_labeling_loop(X, truth, probabilities, selection, measure):
            gains.append(measure_gain(model, X, y, truth, measure))
            macro_gains.append(measure_gain(model, X, y, truth, "f1_macro"))
            score = SCORERS[measure](truth[y < 0], model.transduction_[y < 0])
            coverage.append(model.report_.score.low <= score <= model.report_.score.high)
            assert model.report_.score_gain.low <= max(gains[-1], 0) + 0.01
    assert np.mean(gains) > -0.005
    assert min(gains) > -0.05
    assert min(macro_gains) > -0.1
    assert np.mean(coverage) >= 0.7


@pytest.mark.parametrize("class_prior", [None, {0: 0.8, 1: 0.2}])
def test_uncertainty_sampling_does_not_remove_the_minority_class(class_prior):
    for seed in range(5):
        X, truth, probabilities = make_data(np.random.default_rng(seed), [0.8, 0.2], 1.2)
        y = hide_labels(truth, np.r_[:30, select_by_margin(probabilities, 90)])
        model = fit_model(X, y, class_prior=class_prior)
        bayes_rate = np.mean(probabilities[y < 0, 1] > 0.5)
        assert np.mean(model.transduction_[y < 0]) > bayes_rate / 3
        assert model.report_.representative is False
        assert measure_prior_error(model, y, truth) < 0.15


@pytest.mark.parametrize("counts", [(25, 25), (22, 34)])
def test_labels_selected_by_class_get_the_label_shift_correction(counts):
    gains, errors = [], []
    for seed in range(6):
        X, truth, _ = make_data(np.random.default_rng(seed), [0.88, 0.12], 1.7)
        y = hide_labels(truth, select_by_class(truth, counts))
        model = fit_model(X, y)
        gains.append(measure_gain(model, X, y, truth))
        errors.append(measure_prior_error(model, y, truth))
    assert np.mean(gains) > 0.03
    assert np.mean(errors) < 0.1


def test_overlapping_classes_with_equal_counts_keep_their_macro_f1():
    gains = []
    for seed in range(8):
        X, truth, _ = make_data(np.random.default_rng(seed), [0.55, 0.25, 0.13, 0.07], 1.2)
        y = hide_labels(truth, select_by_class(truth, [15] * 4))
        gains.append(measure_gain(fit_model(X, y), X, y, truth, "f1_macro"))
    assert np.mean(gains) > -0.01
    assert min(gains) > -0.1


def test_recall_intervals_cover_after_suggest():
    coverage = []
    for seed in range(8):
        X, truth, probabilities = make_data(np.random.default_rng(seed), [0.8, 0.2], 2)
        *_, (model, y) = run_labeling_loop(X, truth, probabilities, "suggest", "accuracy")
        for each in model.report_.classes:
            recall = np.mean(model.transduction_[(y < 0) & (truth == each.label)] == each.label)
            coverage.append(each.recall.low <= recall <= each.recall.high)
    assert np.mean(coverage) >= 0.8


def test_result_does_not_depend_on_how_suggested_labels_arrive():
    X, truth, probabilities = make_data(np.random.default_rng(0), [0.8, 0.2], 1.5)
    *_, (model, y) = run_labeling_loop(X, truth, probabilities, "suggest", "accuracy")
    assert fit_model(X, y.tolist()).report_.to_dict() == model.report_.to_dict()


def test_report_claims_no_gain_from_the_estimated_prior_alone():
    """The baseline is about the Bayes classifier for equal classes, so only the prior can gain."""
    X, truth, _ = make_data(np.random.default_rng(0), [0.85, 0.15], 1.3)
    y = hide_labels(truth, select_by_class(truth, [100, 100]))
    model = fit_model(X, y)
    assert measure_gain(model, X, y, truth) > 0.05
    assert model.report_.gain.value > 0.05
    assert model.report_.gain.low <= 0


def test_uncertain_prior_is_an_adversary_unless_it_is_given():
    X, truth, _ = make_data(np.random.default_rng(1), [0.7, 0.3], 0.9)
    y = hide_labels(truth, select_by_class(truth, [20, 20]))
    report = fit_model(X, y).report_
    adversary = report.candidates[-1]
    assert (adversary.name, adversary.evidence) == (_ALTERNATIVE_PRIOR_NAME, 0)
    assert 0 < adversary.cap < 1
    assert adversary.weight > 0
    given = fit_model(X, y, class_prior={0: 0.7, 1: 0.3}).report_
    assert _ALTERNATIVE_PRIOR_NAME not in [each.name for each in given.candidates]

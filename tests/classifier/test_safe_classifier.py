"""SafeClassifier as users meet it: its gains, its guarantee and its options."""

import subprocess
import sys
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_breast_cancer, load_digits, make_blobs, make_circles, make_moons
from sklearn.exceptions import FitFailedWarning
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import (
    accuracy_score,
    f1_score,
    fbeta_score,
    recall_score,
    roc_auc_score,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.semi_supervised import LabelSpreading, SelfTrainingClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.validation import check_is_fitted

from safessl import SVM, UMVP, SafeClassifier
from safessl._classifier import roster
from safessl._pool import survey

MOONS, MOON = make_moons(400, noise=0.08, random_state=0)
DIGITS, DIGIT = (each[:700] for each in load_digits(return_X_y=True))


def keep(truth, each, seed=0):
    """`truth` with all but `each` labels a class hidden; `each` may be one count a class."""
    rng = np.random.default_rng(seed)
    y = np.full(len(truth), -1)
    for label, count in enumerate(np.broadcast_to(each, truth.max() + 1)):
        y[rng.choice(np.flatnonzero(truth == label), count, replace=False)] = label
    return y


def fit(X, y, **options):
    return SafeClassifier(**{"random_state": 0, **options}).fit(X, y)


def gain(model, X, truth):
    return np.mean(model.transduction_ == truth) - model.baseline_.score(X, truth)


def svc_score(X, y, truth):
    return SVC(C=10).fit(X[y >= 0], y[y >= 0]).score(X, truth)


def skewed(seed):
    """Two overlapping classes, nine to one."""
    return make_blobs([720, 80], centers=[[0] * 6, [0.9] * 6], random_state=seed)


class LabelsOnly(ClassifierMixin, BaseEstimator):
    """Has neither scores nor probabilities."""

    def fit(self, X, y):
        self.inner_ = RidgeClassifier().fit(X, y)
        self.classes_ = self.inner_.classes_
        return self

    def predict(self, X):
        return self.inner_.predict(X)


class Contrary(LabelsOnly):
    def fit(self, X, y):
        return super().fit(X[y >= 0], 1 - y[y >= 0])


class Broken(LabelsOnly):
    def fit(self, X, y):
        raise RuntimeError("out of luck")


@pytest.mark.parametrize(("X", "truth", "each"), [(MOONS, MOON, 4), (DIGITS, DIGIT, 3)])
def test_it_gains_on_clustered_data(X, truth, each):
    gains = [gain(fit(X, keep(truth, each, seed)), X, truth) for seed in range(4)]
    assert np.mean(gains) > 0.04
    assert min(gains) >= 0


def test_it_gains_on_word_counts():
    rng = np.random.default_rng(0)
    truth = np.arange(600) % 2
    topics = rng.dirichlet(np.full(2000, 0.3), 2)
    X = sp.csr_array([rng.multinomial(rng.integers(20, 80), topics[each]) for each in truth])
    model = fit(X, keep(truth, 4))
    assert model.score(X, truth) > 0.99 > 0.95 > svc_score(X.toarray(), keep(truth, 4), truth)
    assert gain(model, X, truth) > 0.03
    np.testing.assert_array_equal(
        fit(X.toarray(), keep(truth, 4)).transduction_, model.transduction_
    )


def test_a_clear_gap_makes_up_for_few_labels():
    X, truth = make_circles(600, noise=0.05, factor=0.5, random_state=0)
    for each in (1, 3):
        model = fit(X, keep(truth, each))
        assert model.score(X, truth) > 0.99 > 0.9 > model.baseline_.score(X, truth)


def test_it_holds_its_ground_where_the_clusters_mislead():
    rng = np.random.default_rng(0)
    truth = np.arange(600) % 2
    # The classes overlap along one column, and two clear clusters cut across them in the other.
    X = np.c_[rng.normal(2.5 * truth), rng.normal(rng.choice([-2, 2], 600), 0.3)]
    draws = [keep(truth, 10, seed) for seed in range(8)]
    models = [fit(X, y) for y in draws]
    gains = [m.score(X, truth) - svc_score(X, y, truth) for m, y in zip(models, draws, strict=True)]
    assert np.mean(gains) > 0
    assert min(gains) > -0.03
    assert min(gain(model, X, truth) for model in models) > -0.03


def test_an_svm_as_the_baseline_is_scikit_learns_svc():
    y = keep(DIGIT, 5)
    expected = SVC(C=10).fit(DIGITS[y >= 0], y[y >= 0]).predict(DIGITS)
    assert np.mean(fit(DIGITS, y, baseline=SVM()).baseline_.predict(DIGITS) == expected) > 0.995


@pytest.mark.parametrize("caution", [0, 0.5, 0.9])
def test_the_guarantee_holds_at_every_corner_of_the_allowed_weights(caution):
    y = keep(MOON, 15)
    candidates = {
        "spreading": LabelSpreading(gamma=30),
        "narrow": LabelSpreading(gamma=100),
        "self-training": SelfTrainingClassifier(LogisticRegression()),
    }
    model = fit(
        MOONS,
        y,
        baseline=LogisticRegression(),
        candidates=candidates,
        built_in=False,
        caution=caution,
    )
    members = model.report_.candidates
    assert [each.name for each in members] == ["baseline", *candidates]
    trust, caps, reported = np.array([(each.evidence, each.cap, each.gain) for each in members]).T
    np.testing.assert_allclose(caps, np.minimum(1, trust / trust.sum() / (1 - caution)))
    # The gains are counted anew, from the members' votes and the two models' labels.
    rest, pool = MOONS[y < 0], model.pool_
    ours, theirs = model.predict(rest), model.baseline_.predict(rest)
    assert np.sum(ours != theirs) > 5
    votes = pool.poll(pool.batch(*model._new_rows(rest)), theirs).votes
    gains = np.array([accuracy_score(each, ours) - accuracy_score(each, theirs) for each in votes])
    np.testing.assert_allclose(reported, gains, atol=1e-12)
    corners = []
    for order in map(list, permutations(range(len(members)))):
        weights = np.diff(np.minimum(np.cumsum(caps[order]), 1), prepend=0)
        corners.append(weights @ gains[order])
    assert min(corners) == pytest.approx(model.report_.worst_case_gain, abs=1e-9)
    assert min(corners) >= 0
    changed = model.transduction_ != model.baseline_.predict(MOONS)
    assert model.report_.n_changed == np.sum(changed[y < 0])


def test_caution_and_penalty_hold_changes_back():
    y = keep(DIGIT, 2)
    bold, usual, timid = (fit(DIGITS, y, caution=each).report_ for each in (0, 0.5, 0.999))
    assert bold.worst_case_gain > usual.worst_case_gain > timid.worst_case_gain
    assert bold.n_changed > timid.n_changed
    assert fit(DIGITS, y, penalty=50).report_.n_changed < usual.n_changed


@pytest.mark.parametrize(("X", "truth"), [(MOONS, MOON), (DIGITS, DIGIT)])
def test_predictions_probabilities_and_the_transduction_agree(X, truth):
    y = keep(truth, 3)
    model = fit(X, y)
    assert not model.report_.fell_back
    np.testing.assert_array_equal(model.predict(X)[y < 0], model.transduction_[y < 0])
    rows = np.r_[X + 0.1, 1e3 * X[:5], np.full_like(X[:1], 1e30)]
    probabilities = model.predict_proba(rows)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    np.testing.assert_array_equal(probabilities.argmax(axis=1), model.predict(rows))
    alone = np.concatenate([model.predict_proba(row[None]) for row in rows[:40]])
    np.testing.assert_allclose(alone, probabilities[:40], atol=1e-9)


def test_probabilities_beat_logistic_regressions():
    X, y, new = DIGITS[:500] / 16, keep(DIGIT[:500], 4), DIGITS[500:] / 16
    models = fit(X, y), LogisticRegression(alpha=0.01).fit(X[y >= 0], y[y >= 0])
    ours, theirs = (np.sum((m.predict_proba(new) - np.eye(10)[DIGIT[500:]]) ** 2) for m in models)
    assert ours < theirs


def test_one_label_a_class():
    X, truth = make_blobs(300, centers=[[-5, 0], [0, 5], [5, 0]], random_state=0)
    model = fit(X, keep(truth, 1))
    assert model.score(X, truth) > 0.98
    assert all(each.held_out_score is None for each in model.report_.candidates)
    assert fit(X, keep(truth, [1, 2, 7])).score(X, truth) > 0.98


def test_with_no_unlabeled_rows_it_is_the_baseline():
    model = fit(DIGITS[:100], DIGIT[:100])
    assert model.report_.fell_back
    for method in ("predict", "decision_function"):
        ours, theirs = (getattr(each, method)(DIGITS) for each in (model, model.baseline_))
        np.testing.assert_array_equal(ours, theirs)
    np.testing.assert_array_equal(model.predict_proba(DIGITS).argmax(axis=1), model.predict(DIGITS))


def test_a_table_in_its_own_units_does_about_as_well():
    X, truth = load_breast_cancer(return_X_y=True)
    standard, raw = StandardScaler().fit_transform(X), X + 1e6 * np.eye(30)[0]
    scores = [
        [fit(table, keep(truth, 20, seed)).score(table, truth) for table in (standard, raw)]
        for seed in range(4)
    ]
    assert np.diff(np.mean(scores, axis=0))[0] > -0.02


@pytest.mark.parametrize("prior", [None, {0: 0.9, 1: 0.1}])
def test_skewed_classes_that_are_labeled_equally(prior):
    gains, shares = [], []
    for seed in range(4):
        X, truth = skewed(seed)
        y = keep(truth, 15, seed)
        model, naive = fit(X, y, class_prior=prior), fit(X, y, class_prior={0: 0.5, 1: 0.5})
        gains.append(model.score(X, truth) - naive.score(X, truth))
        shares.append(model.class_prior_[1])
    assert np.mean(gains) > 0.03
    assert np.mean(shares) == pytest.approx(0.1, abs=1e-9 if prior else 0.12)


def test_class_weight_buys_recall():
    X, truth = skewed(0)
    y = keep(truth, [72, 8])
    plain, weighted = (fit(X, y, class_weight=each).predict(X) for each in (None, "balanced"))
    assert recall_score(truth, weighted) > recall_score(truth, plain) + 0.1


@pytest.mark.parametrize(
    ("options", "metric"),
    [
        ({"measure": "accuracy"}, lambda model, X, y: accuracy_score(y, model.predict(X))),
        ({"measure": "f1"}, lambda model, X, y: f1_score(y, model.predict(X))),
        (
            {"measure": "fbeta", "beta": 3},
            lambda model, X, y: fbeta_score(y, model.predict(X), beta=3),
        ),
        (
            {"measure": "precision_at_k", "k": 60},
            lambda model, X, y: y[np.argsort(-model.decision_function(X))[:60]].mean(),
        ),
        ({"measure": "roc_auc"}, lambda model, X, y: roc_auc_score(y, model.decision_function(X))),
    ],
    ids=["accuracy", "f1", "fbeta", "precision_at_k", "roc_auc"],
)
def test_every_measure_gains_in_its_own_terms(options, metric):
    gains = []
    for seed in range(16):  # one draw's gain varies by more than the mean gain
        X, truth = skewed(seed)
        y = keep(truth, [45, 5], seed)
        model = fit(X, y, **options)
        X, truth = X[y < 0], truth[y < 0]
        gains.append(metric(model, X, truth) - metric(model.baseline_, X, truth))
        np.testing.assert_array_equal(model.predict(X), model.transduction_[y < 0])
        np.testing.assert_array_equal(model.predict(X), model.predict_proba(X).argmax(axis=1))
        np.testing.assert_array_equal(model.predict(X), model.decision_function(X) > 0)
        assert all(0 <= each.held_out_score <= 1 for each in model.report_.candidates)
    assert np.mean(gains) > 0


def test_the_measure_moves_both_models_thresholds():
    X, truth = skewed(0)
    y = keep(truth, [90, 10])
    sure, eager = (fit(X, y, measure="fbeta", beta=beta) for beta in (0.25, 4))
    assert eager.predict(X).sum() > 1.5 * sure.predict(X).sum()
    assert eager.baseline_.predict(X).sum() > 1.5 * sure.baseline_.predict(X).sum()
    check_is_fitted(eager.baseline_)
    top = fit(X, y, measure="precision_at_k", k=200)
    assert top.transduction_[y < 0].sum() == 200
    assert top.baseline_.predict(X[y < 0]).sum() == pytest.approx(200, rel=0.35)


@pytest.mark.parametrize("measure", ["accuracy", "f1", "roc_auc"])
@pytest.mark.parametrize(
    "baseline",
    [
        LogisticRegression(),
        LabelsOnly(),
        KNeighborsClassifier(3),
        make_pipeline(make_column_transformer((StandardScaler(), ["a", "b"])), RidgeClassifier()),
    ],
    ids=lambda each: type(each).__name__,
)
def test_any_classifier_can_be_the_baseline(baseline, measure):
    X, names = pd.DataFrame(MOONS, columns=["a", "b"]), np.array(["up", "down", None])
    positive = {"pos_label": "up"} if measure == "f1" else {}
    model = fit(X, names[keep(MOON, 6)], baseline=baseline, measure=measure, **positive)
    assert not hasattr(baseline, "classes_")
    assert model.score(X, names[MOON]) > model.baseline_.score(X, names[MOON]) > 0.6


def test_a_baseline_that_needs_every_label_still_serves():
    model = fit(MOONS, keep(MOON, 5), baseline=KNeighborsClassifier(9))
    assert "could not be fitted on the folds" in str(model.report_)
    assert model.score(MOONS, MOON) > 0.9


def test_own_candidates_are_trusted_as_they_deserve():
    candidates = {"linear": LabelSpreading(gamma=50), "contrary": Contrary(), "broken": Broken()}
    y = keep(MOON, 80)
    for built_in in (False, True):
        with pytest.warns(FitFailedWarning, match="broken"):
            model = fit(
                MOONS, y, baseline=LogisticRegression(), candidates=candidates, built_in=built_in
            )
        members = {each.name: each for each in model.report_.candidates}
        own = members["linear (yours)" if built_in else "linear"]
        assert own.evidence > 100 * members["contrary"].evidence
        assert (len(members) > 10) == built_in
        assert "out of luck" in str(model.report_)
        assert gain(model, MOONS, MOON) > 0
        np.testing.assert_array_equal(model.predict(MOONS)[y < 0], model.transduction_[y < 0])


def test_it_is_the_baseline_when_every_candidate_fails():
    with pytest.warns(FitFailedWarning):
        model = fit(MOONS, keep(MOON, 5), candidates=Broken(), built_in=False)
    assert model.report_.fell_back
    np.testing.assert_array_equal(model.predict(MOONS), model.baseline_.predict(MOONS))


def test_past_its_memory_the_pool_learns_from_a_sample():
    X, truth = make_moons(5000, noise=0.08, random_state=0)
    y = keep(truth, 5)
    model = fit(X, y, max_memory=10)
    assert 500 < model.pool_.shared["views"]["nodes"]["count"] < 1500
    assert "sample" in str(model.report_)
    assert np.mean(model.transduction_ == truth) > 0.98
    np.testing.assert_array_equal(model.predict(X)[y < 0], model.transduction_[y < 0])
    with pytest.raises(ValueError, match=r"needs about .* MiB.*Raise max_memory"):
        fit(X, y, max_memory=1)


def test_untrusted_members_skip_the_rest_of_large_data_but_stay_in_the_report(monkeypatch):
    monkeypatch.setattr(roster, "_LEAST_TRUST", 0.03)
    y = keep(DIGIT, 20)
    whole = fit(DIGITS, y)
    model = fit(DIGITS, y, max_memory=11.5)
    members = model.report_.candidates
    assert {each.name for each in members} == {each.name for each in whole.report_.candidates}
    skipped = [each for each in members if np.isnan(each.gain)]
    assert len(skipped) == len(members) - len(model.pool_.members) > 0
    assert all(each.evidence < 0.03 and each.held_out_score > 0.5 for each in skipped)
    assert np.mean(model.transduction_ == whole.transduction_) > 0.97
    refitted = clone(model.baseline_).fit(DIGITS, y)
    assert len(refitted.pool_.members) < len(whole.baseline_.pool_.members)
    np.testing.assert_allclose(refitted.pool_.trust, model.baseline_.pool_.trust, atol=1e-4)
    np.testing.assert_array_equal(model.predict(DIGITS)[y < 0], model.transduction_[y < 0])


def test_of_very_many_columns_the_pool_keeps_the_used_ones(monkeypatch):
    monkeypatch.setattr(survey, "MOST_COLUMNS", 8)
    X = sp.hstack([sp.csr_array((400, 20)), MOONS], format="csr")
    model = fit(X, keep(MOON, 8))
    assert len(model.pool_.shared["columns"]) == 8
    assert {20, 21} <= set(model.pool_.shared["columns"])
    assert model.score(X, MOON) > 0.97


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"caution": 1}, "caution must be"),
        ({"penalty": 0.5}, "penalty must be"),
        ({"penalty": 2, "measure": "f1"}, "penalty has no meaning"),
        ({"baseline": StandardScaler()}, "a scikit-learn classifier"),
        ({"candidates": [LabelSpreading]}, "candidates must be"),
        ({"baseline": SVM(C=0)}, "C must be"),
        ({"measure": "f1", "pos_label": 2}, "pos_label must be one of"),
        ({"built_in": False}, "Pass candidates"),
        ({"measure": "precision_at_k", "k": 400}, "only 390 unlabeled rows"),
    ],
)
def test_impossible_settings_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        fit(MOONS, keep(MOON, 5), **options)


def test_the_demo_shows_a_gain():
    command = [sys.executable, "-m", "safessl"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    supervised, safe = (float(line.split()[-1].rstrip("%")) for line in lines[-2:])
    assert safe > supervised
    assert any("Audit of" in line for line in lines)


@pytest.mark.parametrize("labels", [2, 20])
def test_the_thresholded_baseline_keeps_k_and_scores_labeled_rows_only(labels):
    X, truth = make_blobs(200, centers=[[-3, 0], [3, 0]], random_state=0)
    y = np.full(200, -1)
    for c in range(2):
        y[np.flatnonzero(truth == c)[: labels // 2]] = c
    top = SafeClassifier(measure="precision_at_k", k=10, random_state=0).fit(X, y)
    assert top.baseline_.predict(X[y < 0]).sum() == top.transduction_[y < 0].sum() == 10
    assert SafeClassifier(measure="f1", random_state=0).fit(X, y).baseline_.score(X, y) == 1


def test_a_frozen_baseline_is_refused():
    X, y = make_blobs(40, centers=2, random_state=0)
    with pytest.raises(ValueError, match="can be refitted"):
        SafeClassifier(baseline=FrozenEstimator(SafeClassifier().fit(X, y))).fit(X, y)


@pytest.mark.parametrize("cls", [SafeClassifier, UMVP])
@pytest.mark.parametrize(
    "options",
    [{"measure": "f1"}, {"measure": "precision_at_k", "k": 60}, {"measure": "roc_auc", "k": 60}],
)
def test_the_positive_class_may_sort_first(cls, options):
    X, truth = skewed(0)
    y = keep(truth, [45, 8])
    last = cls(random_state=0, **options).fit(X, y)
    text = np.array(["good", "bad", None])[y]
    first = cls(random_state=0, pos_label="bad", **options).fit(X, text)
    assert np.mean((first.transduction_ == "bad") == last.transduction_) > 0.97
    assert np.mean((first.baseline_.predict(X) == "bad") == last.baseline_.predict(X)) > 0.97
    np.testing.assert_array_equal(first.predict(X)[y < 0], first.transduction_[y < 0])
    np.testing.assert_array_equal(first.decision_function(X) > 0, first.predict(X) == "good")
    if "k" in options:
        assert np.sum(first.transduction_[y < 0] == "bad") == 60
    if options["measure"] != "roc_auc":
        assert "of 'bad'" in str(first.report_)
        with pytest.raises(ValueError, match="pos_label"):
            cls(**options).fit(X, text)


@pytest.mark.parametrize("n_classes", [3, 4])
def test_a_baseline_s_pairwise_scores_are_not_read_as_classes(n_classes):
    X, truth = make_blobs(300, centers=8 * np.eye(n_classes), random_state=0)
    pairs = SVC(decision_function_shape="ovo")
    y = keep(truth, 10)
    expected = fit(X, y, baseline=SVC()).decision_function(X)
    for baseline in (pairs, make_pipeline("passthrough", pairs)):
        np.testing.assert_allclose(fit(X, y, baseline=baseline).decision_function(X), expected)


def test_a_thresholded_baseline_is_an_ordinary_estimator():
    y = keep(MOON, 10)
    baseline = fit(MOONS, y, measure="f1", baseline=LogisticRegression()).baseline_
    np.testing.assert_array_equal(baseline.predict(MOONS.tolist()), baseline.predict(MOONS))
    assert baseline.n_features_in_ == 2
    np.testing.assert_array_equal(
        clone(baseline).fit(MOONS, y).predict(MOONS), baseline.predict(MOONS)
    )
    assert clone(baseline).fit(MOONS, 1 - MOON).score(MOONS, 1 - MOON) > 0.8


def test_tied_scores_still_fill_the_top():
    y = keep(MOON, 10)
    model = fit(MOONS, y, measure="precision_at_k", k=30, baseline=DecisionTreeClassifier())
    assert model.baseline_.predict(MOONS[y < 0]).sum() >= 30


def test_a_supervised_candidate_learns_from_labeled_rows_only():
    sizes = []

    class Counting(LabelsOnly):
        def fit(self, X, y):
            sizes.append(len(y))
            return super().fit(X, y)

    fit(MOONS, keep(MOON, 10), candidates=Counting(), n_jobs=1)
    assert sizes == [70, 20, 16, 16, 16, 16, 16]  # the first, small fit tells that it is supervised

"""S4VM and UMVP: their pools, their guarantee, new rows, and users' own candidates."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_blobs
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, f1_score, roc_auc_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.semi_supervised import LabelSpreading, SelfTrainingClassifier
from sklearn.svm import SVC

from safessl import S4VM, SVM, TSVM, UMVP, SVMPerf, _core
from safessl._data.matrix import to_core
from safessl._pool.candidates import fit_candidates

MODELS = {
    "s4vm": lambda **options: S4VM(**options),
    "annealing": lambda **options: S4VM(search="annealing", n_candidates=3, **options),
    "f1": lambda **options: UMVP(measure="f1", **options),
    "uniform": lambda **options: UMVP(measure="fbeta", beta=2, weighting="uniform", **options),
    "precision": lambda **options: UMVP(measure="precision_at_k", **options),
    "area": lambda **options: UMVP(measure="roc_auc", **options),
}


def clusters(seed=0, n=400, n_classes=2):
    """Clusters in 30 columns, with five labels each: too few to find the boundary."""
    centers = 3.2 * np.eye(30)[:n_classes]
    X, truth = make_blobs(n, centers=centers, random_state=seed)
    y = np.full(n, -1)
    for label in range(n_classes):
        y[np.flatnonzero(truth == label)[:5]] = label
    return X, y, truth


@pytest.mark.parametrize("name", ["s4vm", "f1", "uniform", "precision", "area"])
def test_gains_on_clusters(name):
    gains = []
    for seed in range(4):
        X, y, truth = clusters(seed)
        model = MODELS[name](kernel="linear", random_state=seed).fit(X, y)
        gains.append(model.score(X, truth) - model.baseline_.score(X, truth))
    assert np.mean(gains) > 0.03
    assert min(gains) >= 0


@pytest.mark.parametrize("name", MODELS)
def test_new_rows_agree_with_the_fit_and_the_report(name):
    X, y, _ = clusters(1)
    labels = np.array(["no", "yes", None])[y]
    model = MODELS[name](random_state=0, n_jobs=1)
    if name in ("f1", "uniform", "precision"):
        model.set_params(pos_label="yes")
    model.fit(X, labels)
    predicted, scores = model.predict(X), model.decision_function(X)
    assert_array_equal(model.transduction_[y >= 0], labels[y >= 0])
    assert_array_equal(predicted[y < 0], model.transduction_[y < 0])
    assert_array_equal(predicted == "yes", scores > 0)
    assert_array_equal([model.predict(row[None])[0] for row in X[:30]], predicted[:30])
    assert_array_equal(pickle.loads(pickle.dumps(model)).decision_function(X), scores)
    threaded = clone(model).set_params(n_jobs=2).fit(X, labels)
    assert_array_equal(threaded.decision_function(X), scores)

    report = model.report_
    assert report.n_changed == np.sum((model.baseline_.predict(X) != predicted)[y < 0])
    assert set(report.changes) <= {("no", "yes"), ("yes", "no")}
    assert sum(each.weight for each in report.candidates) == pytest.approx(1)


@pytest.mark.parametrize(
    ("measure", "metric"),
    [("accuracy", accuracy_score), ("f1", f1_score), ("roc_auc", roc_auc_score)],
)
def test_the_reported_gains_are_those_of_the_model(measure, metric):
    X, y, _ = clusters(2)
    candidates = [TSVM(kernel="linear"), TSVM(), SelfTrainingClassifier(LogisticRegression())]
    model = UMVP(measure=measure, candidates=candidates).fit(X, y)
    U = X[y < 0]
    method = "decision_function" if measure == "roc_auc" else "predict"
    ours, theirs = getattr(model, method)(U), getattr(model.baseline_, method)(U)
    truths = [each.predict(U) for each in model.candidates_.values()]
    gains = [metric(truth, ours) - metric(truth, theirs) for truth in truths]
    assert_allclose([each.gain for each in model.report_.candidates], gains, atol=1e-4)
    assert model.report_.worst_case_gain == pytest.approx(min(gains), abs=1e-4)
    assert min(gains) > 0


def test_k_sets_the_threshold():
    X, y, _ = clusters()
    for candidates in (
        None,
        [SVC(kernel="linear", C=1e-6, class_weight={0: 9})],
    ):  # the second vetoes
        model = UMVP(measure="precision_at_k", k=150, candidates=candidates, random_state=0).fit(
            X, y
        )
        assert model.predict(X[y < 0]).sum() == 150
    assert model.report_.fell_back
    assert UMVP(measure="roc_auc", random_state=0).fit(X, y).predict(X[y < 0]).sum() == 195
    with pytest.raises(ValueError, match="only 390 unlabeled rows"):
        UMVP(measure="precision_at_k", k=391).fit(X, y)


@pytest.mark.parametrize("kind", [S4VM, UMVP])
def test_many_classes(kind):
    X, y, truth = clusters(n=450, n_classes=3)
    model = kind(random_state=0).fit(X, y)
    assert model.score(X, truth) > model.baseline_.score(X, truth)
    assert_array_equal(model.decision_function(X).argmax(axis=1), model.predict(X))
    with pytest.raises(ValueError, match="is for two classes"):
        UMVP(measure="roc_auc").fit(X, y)


@pytest.mark.parametrize(("kind", "baseline"), [(S4VM, SVM(gamma=None)), (UMVP, SVMPerf())])
def test_without_unlabeled_rows_it_is_the_baseline(kind, baseline):
    X, _, truth = clusters(n=60)
    model = kind().fit(X, truth)
    assert model.report_.fell_back
    assert_array_equal(model.decision_function(X), baseline.fit(X, truth).decision_function(X))


def test_the_baseline_in_the_pool_is_a_veto():
    X, y, _ = clusters()
    model = UMVP(candidates=[TSVM(), SVMPerf()]).fit(X, y)
    assert model.report_.fell_back
    assert_array_equal(model.decision_function(X), model.baseline_.decision_function(X))


@pytest.mark.parametrize("kind", [S4VM, UMVP])
def test_backings_agree(kind):
    X, y, _ = clusters(n=300)
    expected = kind(gamma=0.02, random_state=0).fit(X, y).transduction_
    gram = rbf_kernel(X, gamma=0.02)
    assert (
        np.mean(kind(kernel="precomputed", random_state=0).fit(gram, y).predict(gram) == expected)
        > 0.96
    )
    low_rank = kind(gamma=0.02, n_components=200, random_state=0).fit(X, y)
    assert np.mean(low_rank.predict(X) == expected) > 0.93
    assert "Low-rank" in str(low_rank.report_)


@pytest.mark.parametrize("search", ["sampling", "annealing"])
def test_the_pool_holds_each_low_density_separator(search):
    """Four clusters, of which two opposite ones have a label: two boundaries are as good."""
    X, corner = make_blobs([50] * 4, centers=[[-3, -3], [3, 3], [-3, 3], [3, -3]], random_state=0)
    y = np.full(200, -1, dtype=np.int32)
    y[[np.argmax(corner == 0), np.argmax(corner == 1)]] = [0, 1]
    targets = {"labels": y, "costs": np.where(y < 0, 0.1, 10), "prior": [0.5, 0.5]}
    pool = {"search": search, "n_candidates": 3, "n_starts": 100}
    fitted = _core.fit_separators(to_core(X), {"kernel": "linear"}, targets, pool, {}, (1, None))
    members = fitted["scores"].T > 0
    for boundary in (np.isin(corner, [1, 2]), np.isin(corner, [1, 3])):
        assert np.mean(members == boundary, axis=1).max() > 0.98
    objectives = [each["objective"] for each in fitted["diagnostics"]]
    assert objectives == sorted(objectives)


@pytest.mark.parametrize("kind", [S4VM, UMVP])
def test_many_rows_are_sampled_and_still_gain(kind):
    X, y, truth = clusters(n=25_000)
    model = kind(kernel="linear", n_starts=10, random_state=0).fit(X, y)
    assert "20,000 of the unlabeled rows" in str(model.report_)
    assert np.mean(model.transduction_ == truth) > 0.98 > model.baseline_.score(X, truth) + 0.02
    assert_array_equal(np.tile(model.predict(X), 3), model.predict(np.tile(X, (3, 1))))


class LabelsOnly(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.inner_ = TSVM().fit(X, y)
        return self

    def predict(self, X):
        return self.inner_.predict(X)


@pytest.mark.filterwarnings("ignore:invalid value:RuntimeWarning")
def test_any_estimator_is_a_candidate_and_one_that_fails_is_left_out():
    X, y, truth = clusters()
    frame = pd.DataFrame(X).add_prefix("x")
    by_name = make_column_transformer((StandardScaler(), ["x0", "x1"]))
    candidates = {
        "spreading": make_pipeline(by_name, LabelSpreading(gamma=5)),
        "labels only": LabelsOnly(),
        "supervised": make_pipeline(by_name, SVC()),
        "broken": SVC(C=-1),
    }
    with pytest.warns(FitFailedWarning, match="broken failed"):
        model = UMVP(measure="roc_auc", candidates=candidates).fit(frame, y)
    assert list(model.report_.failures) == ["broken"]
    assert [each.name for each in model.report_.candidates] == list(candidates)[:3]
    assert not hasattr(candidates["labels only"], "inner_")
    assert model.score(frame, truth) > model.baseline_.score(frame, truth)
    assert np.isfinite(model.decision_function(frame + 1e3)).all()

    with pytest.warns(FitFailedWarning):
        assert UMVP(candidates=[SVC(C=-1)]).fit(X, y).report_.fell_back
    with pytest.raises(ValueError, match="candidates must be"):
        UMVP(candidates=["tsvm"]).fit(X, y)


def test_held_out_outputs_come_from_fits_without_those_labels():
    X, y, _ = clusters(n=100)
    folds = np.array_split(np.flatnonzero(y >= 0), 3)
    arguments = [LabelSpreading(gamma=0.1)], X, y, np.arange(2)
    fitted, _ = fit_candidates(*arguments, seed=0, folds=folds)
    expected = []
    for fold in folds:
        model = LabelSpreading(gamma=0.1).fit(X, np.where(np.isin(np.arange(100), fold), -1, y))
        expected += list(model.predict_proba(X[fold]) @ [-1, 1])
    assert_allclose(fitted["LabelSpreading"].output.scores[np.concatenate(folds)], expected)


@pytest.mark.parametrize("cls", [S4VM, UMVP])
@pytest.mark.parametrize("counts", [(7, 3), (6, 14), (12, 8)])
def test_a_lopsided_draw_of_labels_does_not_pull_the_pool_out_of_a_gap(cls, counts):
    X, truth = make_blobs(200, centers=[[-3, 0], [3, 0]], random_state=0)
    y = np.full(200, -1)
    for c, count in enumerate(counts):
        y[np.flatnonzero(truth == c)[:count]] = c
    model = cls(random_state=0).fit(X, y)
    assert model.score(X, truth) >= model.baseline_.score(X, truth) - 0.01

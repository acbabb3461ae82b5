"""UMVP under balanced accuracy and macro F1, on skewed classes."""

import pickle
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import make_blobs
from sklearn.metrics import balanced_accuracy_score, f1_score

from safessl import UMVP

METRICS = {
    "balanced_accuracy": balanced_accuracy_score,
    "f1_macro": partial(f1_score, average="macro"),
}


def fit(measure, X, truth, n_labeled, **settings):
    """The model, and its true gain on the unlabeled rows."""
    y = np.where(np.arange(len(truth)) < n_labeled, truth, -1)
    model = UMVP(measure=measure, random_state=0, **settings).fit(X, y)
    before = METRICS[measure](truth[n_labeled:], model.baseline_.predict(X[n_labeled:]))
    return model, METRICS[measure](truth[n_labeled:], model.transduction_[n_labeled:]) - before


@pytest.mark.parametrize("measure", METRICS)
@pytest.mark.parametrize("sizes", [[340, 60], [260, 90, 50]])
def test_it_gains_on_skewed_clusters_and_repeats_its_labels(measure, sizes):
    gains = []
    for seed in range(6):
        X, truth = make_blobs(sizes, centers=5 * np.eye(len(sizes), 60), random_state=seed)
        model, gain = fit(measure, X, truth, 40)
        gains.append(gain)
        assert model.report_.measure == model.baseline_.measure == measure
        assert_array_equal(
            pickle.loads(pickle.dumps(model)).predict(X[40:]), model.transduction_[40:]
        )
    assert min(gains) > -0.03  # single fits lose a point or two, as under accuracy
    assert np.mean(gains) > 0.05


@pytest.mark.parametrize("measure", METRICS)
@pytest.mark.parametrize("sizes", [[440, 60], [380, 70, 50]])
def test_it_keeps_the_baselines_lean_toward_rare_classes_that_overlap(measure, sizes):
    gains = []
    for seed in range(6):
        X, truth = make_blobs(sizes, centers=1.3 * np.eye(len(sizes), 4), random_state=seed)
        gains.append(fit(measure, X, truth, 150, kernel="linear", C=1)[1])
    assert np.mean(gains) > -0.01

"""A warm refit reuses the survey of the same rows, and gives the cold fit's result."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.datasets import make_blobs

from safessl import SafeClassifier, _core, suggest

X, TRUTH = make_blobs(400, n_features=6, centers=4, cluster_std=4, random_state=0)


def show(rows, truth=TRUTH):
    return np.where(np.isin(np.arange(len(truth)), rows), truth, -1)


FIRST, MORE = show(np.flatnonzero(TRUTH < 3)[:20]), show(np.arange(50))
CORRECTED = np.where(np.arange(400) == np.argmax(FIRST == 0), 1, FIRST)


@pytest.fixture
def surveys(monkeypatch):
    """The number of rows in each survey that has been made."""
    made, survey = [], _core.survey
    monkeypatch.setattr(
        _core, "survey", lambda rows, *rest: made.append(rows["count"]) or survey(rows, *rest)
    )
    return made


def assert_as_cold(warm, rows, y):
    cold = SafeClassifier(**warm.get_params() | {"warm_start": False}).fit(rows, y)
    np.testing.assert_array_equal(warm.transduction_, cold.transduction_)
    np.testing.assert_array_equal(warm.predict_proba(rows[:200]), cold.predict_proba(rows[:200]))


@pytest.mark.parametrize("container", [np.asarray, sp.csr_array, pd.DataFrame])
@pytest.mark.parametrize("y", [MORE, CORRECTED], ids=["more and a new class", "corrected"])
def test_a_refit_reuses_the_survey(container, y, surveys):
    warm = SafeClassifier(warm_start=True, random_state=0).fit(container(X), FIRST)
    warm.fit(container(X.copy()), y)
    assert len(surveys) == 1
    assert_as_cold(warm, container(X), y)


def test_a_sampled_survey_is_reused_too(surveys):
    rows, truth = make_blobs(3000, n_features=6, centers=4, cluster_std=4, random_state=0)
    warm = SafeClassifier(warm_start=True, max_memory=12, random_state=0)
    y = show(np.arange(30), truth)
    warm.fit(rows, show(np.arange(20), truth)).fit(rows, y)
    assert len(surveys) == 1
    assert surveys[0] < len(rows)
    assert_as_cold(warm, rows, y)
    assert np.all(y[suggest(rows, y, model=warm)] == -1)


def test_warm_and_cold_models_suggest_the_same_without_a_new_survey(surveys):
    models = [SafeClassifier(warm_start=w, random_state=0).fit(X, MORE) for w in (True, False)]
    warm, cold = (suggest(X, MORE, model=each, random_state=0).tolist() for each in models)
    assert warm == cold
    assert len(surveys) == 2


def test_a_cell_changed_in_place_is_noticed(surveys):
    rows = X.copy()
    warm = SafeClassifier(warm_start=True, random_state=0).fit(rows, FIRST)
    rows[123, 4] += 1
    warm.fit(rows, MORE)
    assert len(surveys) == 2
    assert_as_cold(warm, rows, MORE)


def test_another_seed_is_noticed():
    warm = SafeClassifier(warm_start=True, random_state=0).fit(X, FIRST)
    assert_as_cold(warm.set_params(random_state=1).fit(X, MORE), X, MORE)


def test_without_a_seed_the_survey_is_still_reused(surveys):
    SafeClassifier(warm_start=True).fit(X, FIRST).fit(X, MORE)
    assert len(surveys) == 1


def test_a_cold_model_keeps_no_survey(surveys):
    model = SafeClassifier(warm_start=True, random_state=0).fit(X, FIRST)
    assert model.set_params(warm_start=False).fit(X, MORE)._kept_survey is None
    assert len(surveys) == 2


def test_what_is_kept_is_not_saved():
    warm, cold = (SafeClassifier(warm_start=each, random_state=0) for each in (True, False))
    saved = pickle.dumps(warm.fit(X, FIRST))
    assert len(saved) == len(pickle.dumps(cold.fit(X, FIRST)))
    assert_as_cold(pickle.loads(saved).fit(X, MORE), X, MORE)

import os
import pickle

import dask.array as da
import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from distributed import Client, LocalCluster
from sklearn.datasets import make_blobs
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.semi_supervised import LabelSpreading, SelfTrainingClassifier

from safessl import S3VM, UMVP, GraphClassifier, SafeClassifier, TriClassSVM, evaluate_safety
from safessl.dask import DaskClassifier

X, TRUTH = make_blobs(3000, centers=[[-6, 0], [6, 0]], random_state=0)
Y = np.where(np.arange(3000) % 150 == 0, TRUTH, -1)
NAMES = np.array(["a", "b", None])


@pytest.fixture(scope="module", autouse=True)
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "processes": True}
    with (
        LocalCluster(host="127.0.0.1", dashboard_address="127.0.0.1:0", **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


def wrapper(estimator=None, max_unlabeled=300):
    estimator = estimator or S3VM(random_state=0)
    return DaskClassifier(estimator, max_unlabeled=max_unlabeled, random_state=0)


def test_the_model_is_the_one_fitted_on_all_labels_and_an_even_sample():
    rows = da.from_array(X, chunks=((100, 0, 900, 2000), (1, 1)))
    model = wrapper().fit(rows, da.from_array(Y, chunks=700))

    sample = model.sample_indices_
    assert np.array_equal(sample[Y[sample] >= 0], np.flatnonzero(Y >= 0))
    assert len(np.unique(sample[Y[sample] < 0])) == 300
    assert np.histogram(sample[Y[sample] < 0], [0, 100, 1000, 3000])[0].tolist() == [10, 90, 200]

    local = S3VM(random_state=0).fit(X[sample], Y[sample])
    scores = model.decision_function(rows)
    assert scores.shape == (3000,)
    np.testing.assert_allclose(scores.compute(), local.decision_function(X), atol=1e-5)
    assert model.score(rows, TRUTH) == model.score(rows, Y) == 1
    assert np.array_equal(pickle.loads(pickle.dumps(model)).predict(rows).compute(), TRUTH)


def test_prediction_is_lazy_and_runs_in_the_worker_processes(client, tmp_path):
    def note_process(rows):
        (tmp_path / str(os.getpid())).touch()
        return rows

    rows = da.from_array(X, chunks=300)
    model = wrapper(make_pipeline(FunctionTransformer(note_process), S3VM())).fit(rows, Y)
    (tmp_path / str(os.getpid())).unlink()
    labels = model.predict(rows)
    assert not list(tmp_path.iterdir())
    assert np.array_equal(labels.compute(), TRUTH)
    processes = {int(path.name) for path in tmp_path.iterdir()}
    assert processes
    assert processes <= set(client.run(os.getpid).values()) - {os.getpid()}


def test_a_frame_keeps_its_index_its_names_and_its_given_labels():
    table = pd.DataFrame(X, columns=["u", "v"], index=np.arange(3000) * 2).assign(label=NAMES[Y])
    table.loc[2, "label"] = wrong = NAMES[1 - TRUTH[1]]
    frame = dd.from_pandas(table, npartitions=6)
    frame = frame[frame.index.to_series() < 4800]  # empties the last partition

    model = wrapper(S3VM(kernel="linear"))  # too stiff to learn the wrong label
    labels = model.fit_predict(frame[["u", "v"]], frame["label"])
    assert model.estimator_.feature_names_in_.tolist() == ["u", "v"]
    expected = pd.Series(model.estimator_.predict(table[["u", "v"]]), index=table.index)
    assert np.mean(expected == NAMES[TRUTH]) > 0.95
    expected[2] = wrong
    assert labels.compute().to_dict() == expected[:2400].to_dict()
    assert frame.assign(guess=labels).compute()["guess"].tolist() == expected[:2400].tolist()


def test_scores_of_many_classes_have_a_column_a_class():
    frame = dd.from_pandas(pd.DataFrame(X, columns=["u", "v"]), npartitions=3)
    model = wrapper(GraphClassifier()).fit(frame, pd.Series(["c", *NAMES[Y[1:]]]))
    found = model.decision_function(frame).compute()
    assert found.columns.tolist() == ["a", "b", "c"]
    np.testing.assert_allclose(
        found, model.estimator_.decision_function(frame.compute()), atol=1e-6
    )


def test_sparse_blocks_and_chunks_of_unknown_size():
    sparse = da.from_array(X, chunks=(1000, 2)).map_blocks(sp.csr_array)
    assert np.array_equal(wrapper().fit_predict(sparse, list(Y)).compute(), TRUTH)
    frame = dd.from_pandas(pd.DataFrame(X).assign(y=Y), npartitions=3)
    labels = wrapper().fit_predict(frame[[0, 1]].to_dask_array(), frame["y"].to_dask_array())
    assert np.array_equal(labels.compute(), TRUTH)


def test_raw_text_goes_through_a_pipeline():
    texts = dd.from_pandas(
        pd.Series(["cheap pills", "team lunch"]).take(TRUTH).reset_index(drop=True), 3
    )
    labels = wrapper(make_pipeline(TfidfVectorizer(), S3VM())).fit_predict(texts, Y)
    assert np.array_equal(labels.compute(), TRUTH)


def test_the_marker_is_decided_on_all_of_y():
    rows = da.from_array(X, chunks=1000)
    # In the sample, -1 is outnumbered. In the first block, no cell is missing.
    assert wrapper(max_unlabeled=2).fit(rows, Y).classes_.tolist() == [0, 1]
    signs = np.where(np.arange(3000) < 1000, 2.0 * TRUTH - 1, np.nan)
    assert wrapper().fit(rows, signs).classes_.tolist() == [-1, 1]
    with pytest.raises(ValueError, match="three readings"):
        wrapper().fit(rows, np.where(np.arange(3000) < 10, -1, TRUTH))


def test_probabilities_and_parameters_that_count_or_name_rows():
    rows = da.from_array(X, chunks=1000)
    model = wrapper(SafeClassifier(measure="precision_at_k", k=1490)).fit(rows, Y)
    assert model.estimator_.k == 150  # the same share of the sample
    found = model.predict_proba(rows).compute()
    np.testing.assert_allclose(found, model.estimator_.predict_proba(X), atol=1e-6)

    y = np.array(["a", "b", "neither", None])[np.r_[Y[:-1], 2]]
    model = wrapper(TriClassSVM(irrelevant="neither"))
    assert model.fit_predict(rows, y).compute()[-1] == "neither"
    assert model.score(rows, y) == 1


def test_errors():
    rows = da.from_array(X, chunks=1000)
    with pytest.raises(TypeError, match="Dask array"):
        wrapper().fit(X, Y)
    with pytest.raises(ValueError, match="3000 rows"):
        wrapper().fit(rows, Y[1:])
    with pytest.raises(ValueError, match="3 blocks and y has 2"):
        wrapper().fit(rows, dd.from_pandas(pd.Series(Y), npartitions=2))
    with pytest.raises(ValueError, match="same chunks"):
        wrapper().fit(rows, dd.from_pandas(pd.Series(Y[3:]), npartitions=3))
    with pytest.raises(ValueError, match="no labeled rows"):
        wrapper().fit(rows, np.full(3000, -1))
    with pytest.raises(ValueError, match="safessl estimator"):
        wrapper(LabelSpreading()).fit(rows, Y)


def test_evaluate_safety_gives_the_same_result_on_the_cluster():
    def run(**options):
        noisy = X[:200] + np.random.default_rng(0).normal(scale=5, size=(200, 2))
        models = [S3VM(), LabelSpreading(gamma=0.1)]
        return evaluate_safety(models, noisy, TRUTH[:200], n_repeats=4, random_state=0, **options)

    with joblib.parallel_config(backend="dask"):
        spread = run(n_jobs=-1)
        processes = run(n_jobs=-1, scoring=lambda *_: os.getpid()).baseline_scores
    np.testing.assert_equal(spread.gains, run().gains)
    assert os.getpid() not in processes


@pytest.mark.parametrize("cls", [SafeClassifier, UMVP])
def test_users_candidates_give_the_same_result_on_the_cluster(cls, tmp_path):
    def note_process(rows):
        (tmp_path / str(os.getpid())).touch()
        return rows

    trees = SelfTrainingClassifier(ExtraTreesClassifier(3))
    pool = [make_pipeline(FunctionTransformer(note_process), trees), LabelSpreading(gamma=0.1)]
    noisy = X[:200] + np.random.default_rng(0).normal(scale=5, size=(200, 2))
    y = np.where(np.arange(200) < 20, TRUTH[:200], -1)
    with joblib.parallel_config(backend="dask"):
        spread = cls(candidates=pool, n_jobs=-1, random_state=0).fit(noisy, y)
    assert {int(path.name) for path in tmp_path.iterdir()} - {os.getpid()}

    local = cls(candidates=pool, n_jobs=1, random_state=0).fit(noisy, y)
    assert len(spread.candidates_) == 2
    assert np.array_equal(spread.transduction_, local.transduction_)
    assert str(spread.report_) == str(local.report_)
    new = noisy + 0.5
    assert np.array_equal(spread.decision_function(new), local.decision_function(new))

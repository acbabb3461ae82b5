"""Rows, labels, weights and predictions stay together, whatever Dask does to the frame."""

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.pipeline import make_pipeline

from safessl.dask import DaskClassifier

KEY = np.arange(240)
TRUTH = np.random.default_rng(0).integers(2, size=240)
# A given label is 2 more than the truth, so that the output shows which rows kept theirs.
Y = np.where(KEY % 3 == 0, TRUTH + 2, -1)
FILLED = np.where(Y < 0, TRUTH, Y)
TABLE = pd.DataFrame({"key": KEY, "group": KEY % 7, "y": Y, "truth": TRUTH, "weight": KEY + 1.0})
TABLE = TABLE.assign(**{f"spare{i}": KEY / 7 for i in range(6)})
COLUMNS = ["key", "group"]


class Spy(ClassifierMixin, BaseEstimator):
    """Keeps what it is fitted on, and knows the truth by each row's key."""

    def __init__(self, unlabeled="auto"):
        self.unlabeled = unlabeled

    def fit(self, X, y, sample_weight=None):
        self.X_, self.y_, self.weights_, self.classes_ = X, y, sample_weight, np.arange(4)
        return self

    def predict(self, X):
        return TRUTH[np.asarray(X)[:, 0].astype(int)]


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with Client(
        processes=False, protocol="tcp://", host="127.0.0.1", set_as_default=False, **options
    ) as client:
        yield client


@pytest.fixture(params=["disk", "tasks", "p2p"])
def every_shuffle(request):
    scheduler = request.getfixturevalue("client") if request.param == "p2p" else "threads"
    with dask.config.set({"dataframe.shuffle.method": request.param, "scheduler": scheduler}):
        yield


@pytest.fixture(scope="module")
def parquet(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parquet")
    partitioned().to_parquet(folder, write_index=False)  # each file's index starts at 0
    return folder


def partitioned(table=TABLE):
    return dd.from_pandas(table, npartitions=4)


def merged():
    labels = partitioned(TABLE[["key", "y"]])
    return partitioned(TABLE.drop(columns="y")).merge(labels, on="key")


every_reordering = pytest.mark.parametrize(
    "reordered",
    [
        merged,
        lambda: partitioned().shuffle("group"),
        lambda: partitioned().set_index("group", drop=False),
        lambda: partitioned().sort_values("group"),
    ],
    ids=["merge", "shuffle", "set_index", "sort_values"],
)


def assert_rows_stay_together(frame, y, truth, weights):
    model = DaskClassifier(Spy(), max_unlabeled=50, random_state=0)
    filled = model.fit_predict(frame[COLUMNS], y, weights)
    spy = model.estimator_
    keys = spy.X_["key"].to_numpy()
    assert len(set(keys)) == len(keys) == 80 + 50
    assert [-1 if cell is None else cell for cell in spy.y_] == Y[keys].tolist()
    assert np.array_equal(spy.weights_, keys + 1)
    assert model.score(frame[COLUMNS], truth) == 1

    both = frame.assign(filled=filled, guess=model.predict(frame[COLUMNS]))
    found = both[["key", "filled", "guess"]].compute().sort_values("key")
    assert np.array_equal(found["filled"], FILLED)
    assert np.array_equal(found["guess"], TRUTH)


@every_reordering
@pytest.mark.usefixtures("every_shuffle")
def test_columns_of_one_reordered_frame_stay_together(reordered):
    frame = reordered()
    assert_rows_stay_together(frame, frame["y"], frame["truth"], frame["weight"])


@every_reordering
@pytest.mark.usefixtures("every_shuffle")
def test_columns_that_do_not_share_the_reordering_are_refused(reordered):
    frame = reordered()
    X, model = frame[COLUMNS], DaskClassifier(Spy()).fit(partitioned()[COLUMNS], Y)
    arrays = X.to_dask_array(), frame["y"].to_dask_array()
    for pair in [(X, Y), (X, partitioned()["y"]), (partitioned()[COLUMNS], frame["y"]), arrays]:
        for method in (model.fit, model.fit_predict, model.score):
            with pytest.raises(ValueError, match="X and y may come in different orders"):
                method(*pair)
    with pytest.raises(ValueError, match="X and sample_weight may come in different orders"):
        model.fit(X, frame["y"], TABLE["weight"])


@pytest.mark.usefixtures("every_shuffle")
def test_a_persisted_frame_has_one_order():
    frame = partitioned().shuffle("group").persist()
    table = frame.compute()
    assert_rows_stay_together(frame, table["y"], table["truth"], table["weight"].to_numpy())


def test_one_array_of_a_reordered_frame_holds_its_labels():
    rows = merged()[["key", "truth"]].to_dask_array()
    model = DaskClassifier(Spy()).fit(rows[:, :1], rows[:, 1])
    assert np.array_equal(model.estimator_.y_, TRUTH[model.estimator_.X_[:, 0]])
    rows, guesses = dask.compute(rows, model.predict(rows))
    assert np.array_equal(guesses, rows[:, 1])


def test_a_parquet_frame_whose_partitions_dask_joins(parquet):
    frame = dd.read_parquet(parquet)
    assert frame[COLUMNS].abs().optimize().npartitions < frame.npartitions
    assert_rows_stay_together(frame, frame["y"], frame["truth"], frame["weight"])
    assert_rows_stay_together(frame, Y, TRUTH, KEY + 1)
    assert_rows_stay_together(frame, partitioned()["y"], TABLE["truth"], list(KEY + 1))


@pytest.mark.parametrize("empty", [[0], [1], [0, 1], [1, 2], [3]])
def test_labels_in_memory_find_their_rows_past_empty_partitions(empty):
    kept = ~np.isin(KEY // 60, empty)
    frame = partitioned(TABLE.assign(kept=kept))
    filled = DaskClassifier(Spy()).fit_predict(frame[frame["kept"]][COLUMNS], Y[kept])
    assert np.array_equal(filled.compute(), FILLED[kept])


def test_a_series_in_another_order_than_its_sorted_frame_is_refused():
    table = TABLE.sample(frac=1, random_state=0)
    with pytest.raises(ValueError, match="different indexes"):
        DaskClassifier(Spy()).fit(partitioned(table)[COLUMNS], table["y"])
    unsorted = dd.from_pandas(table, npartitions=4, sort=False)
    assert_rows_stay_together(unsorted, table["y"], table["truth"], table["weight"])


def test_weights_reach_the_last_step_and_weigh_the_score():
    X, weights = partitioned()[COLUMNS], KEY + 1.0
    model = DaskClassifier(make_pipeline("passthrough", make_pipeline(Spy()))).fit(X, Y, weights)
    assert np.array_equal(model.estimator_[-1][-1].weights_, weights)
    assert model.score(X, np.ones(240), weights) == pytest.approx(np.average(TRUTH, None, weights))
    with config_context(enable_metadata_routing=True):
        routed = make_pipeline(Spy().set_fit_request(sample_weight=True))
        model = DaskClassifier(routed).fit(X, Y, weights)
    assert np.array_equal(model.estimator_[-1].weights_, weights)


@pytest.mark.parametrize("columns", [slice(None), "note"], ids=["table", "strings"])
def test_raw_columns_reach_the_estimator_as_they_are(columns):
    table = pd.DataFrame(
        {
            "key": KEY,
            "zip": KEY // 30,
            "city": pd.array([f"city {key // 50}" if key % 9 else None for key in KEY], "string"),
            "note": pd.array([f"row {key}" if key > 70 else None for key in KEY], "string"),
            "day": pd.to_datetime(np.where(KEY % 5, KEY, np.nan), unit="D", utc=True),
            "count": pd.array([key if key % 4 else None for key in KEY], "Int64"),
            "flag": KEY % 2 == 0,
        }
    )
    kinds = {"zip": "category", "city": "category"}
    frame = partitioned(table).astype(kinds)  # each partition finds its own categories
    frame = frame[frame["key"] < 180].loc[:, columns]  # and the last is empty
    seen = DaskClassifier(Spy()).fit(frame, Y[:180]).estimator_.X_
    expected = partitioned(table).compute().astype(kinds)[:180].loc[:, columns]
    assert type(seen) is type(expected)
    pd.testing.assert_frame_equal(
        pd.DataFrame(seen), pd.DataFrame(expected), check_categorical=False
    )

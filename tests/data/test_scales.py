"""Columns of numbers: units, ids, gaps and wild cells."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.preprocessing import normalize, scale

from safessl import _core
from safessl._data.columns import learn_columns
from safessl._data.matrix import to_core

CONTEXT = (1, None)
N = 600


def learn(X):
    return learn_columns(X, CONTEXT)


def rng():
    return np.random.default_rng(0)


def word_counts():
    return rng().poisson(20 / np.arange(1, 1001) * rng().lognormal(size=(N, 1))).astype(float)


def mixed_table():
    draw = rng()
    flags = draw.random((N, 30)) < np.linspace(0.02, 0.9, 30)
    gains = draw.lognormal(8, 1, N) * (draw.random(N) < 0.1)
    return np.c_[flags, draw.integers(18, 90, N), draw.normal(-5e4, 1e4, N), gains]


@pytest.mark.parametrize("store", [np.asarray, np.float32, sp.csr_array])
def test_the_profile_is_numpy_s(store):
    X = np.round(rng().standard_t(2, size=(101, 12)) + np.linspace(-2, 2, 12))
    X[::7, ::2] = np.nan
    profile = _core.profile_columns(to_core(store(X)), (2, None))
    for j, column in enumerate(X.T):
        known = column[~np.isnan(column)]
        median = np.quantile(known, 0.5, method="lower")
        deviations = np.abs(known - median)[known != median]
        typical = np.quantile(deviations, 0.5, method="lower")
        assert {key: each[j] for key, each in profile.items()} == pytest.approx(
            {
                "median": median,
                "typical": typical,
                "spread": np.sqrt(np.mean(np.minimum(deviations, 10 * typical) ** 2)),
                "reach": deviations.max(),
                "deviating": len(deviations),
                "gaps": len(column) - len(known),
            }
        )


@pytest.mark.parametrize(
    "X", [rng().normal(size=(N, 3)), mixed_table(), load_breast_cancer().data], ids=np.shape
)
def test_units_offsets_and_ids_do_not_matter(X):
    units = 10.0 ** rng().integers(-4, 5, X.shape[1])
    other = np.c_[rng().permutation(len(X)) + 1000, X * units + 1e6 * (units > 1)]
    columns, matrix = learn(other)
    assert_allclose(matrix, learn(X)[1], atol=1e-5)
    assert_array_equal(columns.sources, 1 + np.arange(X.shape[1]))
    assert "an id" in [reading.note for reading in columns.readings]


def test_indicators_stay_indicators_even_if_they_came_standardized():
    X = mixed_table()
    assert_allclose(np.ptp(learn(X)[1][:, :30], axis=0), 1)
    assert_allclose(learn(scale(X))[1], learn(X)[1], atol=1e-5)


def test_a_bell_curve_is_standardized_and_a_wild_cell_does_no_harm():
    X = rng().normal(1e6, 3, size=(N, 2))
    assert_allclose(learn(X)[1], scale(X), atol=0.1)
    wild = X.copy()
    wild[:2, 0] = 1e300, 1e12
    matrix = learn(wild)[1]
    assert_allclose(matrix[2:], learn(X)[1][2:], rtol=0.1, atol=0.02)
    assert 4 < matrix[1, 0] < matrix[0, 0] < 11


ONE_UNIT = {
    "pixels": load_digits().data,
    "embeddings": normalize(rng().normal(size=(N, 96)) * np.r_[1e-9, np.linspace(1, 2, 95)]).astype(
        np.float32
    ),
    "spectra": 2 + np.cumsum(rng().normal(0, 0.02, size=(N, 100)), axis=1) + rng().random((N, 1)),
    "hashed words": sp.random(N, 20_000, density=1e-3, format="csr", random_state=rng()),
    "counts": word_counts(),
    "sparse counts": sp.csr_array(word_counts()),
    "tf-idf": sp.csr_array(normalize(np.log1p(word_counts()) * np.log(np.arange(2, 1002)))),
}


@pytest.mark.parametrize("X", ONE_UNIT.values(), ids=ONE_UNIT)
def test_columns_of_one_unit_are_not_even_copied(X):
    X = X if sp.issparse(X) else np.ascontiguousarray(X)
    columns, matrix = learn(X)
    for each in (matrix, columns.read(X, CONTEXT)):
        assert np.shares_memory(each.data, X.data)
    assert (columns.as_given, columns.in_one_unit, len(columns.readings)) == (True, True, 1)
    assert len(pickle.dumps(columns)) < 2000 + 16 * X.shape[1]


def test_columns_of_one_unit_lose_their_id_and_have_their_gaps_filled():
    X = ONE_UNIT["pixels"][:400]
    assert_array_equal(learn(np.c_[X, np.arange(400)])[1], X)
    holed = X.copy()
    holed[0, 20] = np.nan
    columns, matrix = learn(holed)
    assert not columns.as_given
    assert matrix[0, 20] == np.quantile(X[1:, 20], 0.5, method="lower")
    assert_array_equal(matrix[1:], X[1:])
    assert np.isfinite(learn(X)[0].read(holed, CONTEXT)).all()


@pytest.mark.parametrize(("unit", "offset"), [(1e3, 0), (1e-3, 0), (1, 1e6)])
def test_one_column_of_its_own_unit_is_noticed_among_many(unit, offset):
    X = rng().normal(size=(N, 30))
    other = X.copy()
    other[:, 7] = X[:, 7] * unit + offset
    assert_allclose(learn(other)[1], X, atol=0.4)


def test_a_wild_cell_is_tamed_among_columns_of_one_unit_too():
    X = rng().normal(size=(5000, 30))
    for row in range(4):  # in the rows that are looked at first, or not
        wild = X.copy()
        wild[row, 3] = 1e9
        assert np.abs(learn(wild)[1]).max() < 10


def test_word_counts_keep_their_unit_beside_a_measurement():
    counts = word_counts()[:, 100:]
    matrix = learn(sp.csr_array(np.c_[counts, rng().normal(5e4, 1e4, N)]))[1].toarray()
    assert_array_equal(matrix[:, :-1], counts)
    assert matrix[:, -1].std() == pytest.approx(1, abs=0.05)


def test_dense_and_sparse_storage_give_the_same_values():
    X = np.c_[mixed_table(), np.arange(N), np.ones(N)]
    matrix = learn(sp.csc_array(X))[1]
    assert (matrix.format, matrix.has_canonical_format) == ("csr", True)
    assert_array_equal(matrix.toarray(), learn(X)[1])
    assert_array_equal(learn(X)[0].read(sp.csr_array(X[:5]), CONTEXT).toarray(), learn(X)[1][:5])


def distinct(values):
    return rng().permutation(np.unique(np.round(values)))[:N]


@pytest.mark.parametrize(
    ("column", "is_id"),
    [
        (np.arange(N), True),
        (np.arange(30), True),
        (10**12 + 10 * np.arange(N), True),
        (rng().permutation(20 * N)[:N], True),
        (np.r_[np.arange(N), 5, 6, np.nan], True),
        (distinct(rng().lognormal(11, 0.5, N)), False),
        (distinct(rng().normal(5000, 1000, N)), False),
        (distinct(rng().uniform(2e4, 2e5, N)), False),
        (rng().integers(0, 2 * N, N), False),
        (np.arange(N) / 7, False),
    ],
)
def test_ids_are_told_from_measurements(column, is_id):
    columns = learn(np.c_[column, rng().normal(size=len(column))])[0]
    assert (0 not in columns.sources) == is_id


def test_an_id_or_a_constant_stays_if_there_is_nothing_else():
    assert np.all(np.diff(learn(np.arange(N)[:, None])[1][:, 0]) > 0)
    assert_array_equal(learn(np.ones((5, 2)))[1], 1)


def test_a_column_that_varies_in_few_of_very_many_rows_is_kept():
    X = np.c_[rng().normal(size=400_000), np.zeros((400_000, 5))]
    X[np.arange(5), np.arange(1, 6)] = 30
    assert_array_equal(learn(X)[1][:5, 1:], np.eye(5))

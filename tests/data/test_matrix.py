"""What the estimators accept as a matrix X, and how they refuse the rest."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from safessl import SVM, SafeClassifier

X = np.random.default_rng(0).normal(size=(40, 2))
Y = X[:, 0] > 0


@pytest.mark.parametrize(
    "names",
    [
        [10, 20],
        pd.RangeIndex(2),
        [0.5, 1.5],
        pd.MultiIndex.from_tuples([("a", "mean"), ("a", "sum")]),
        pd.date_range("2024-01-01", periods=2),
    ],
    ids=lambda names: type(names).__name__,
)
def test_column_names_that_are_not_strings_are_checked(names):
    table = pd.DataFrame(X, columns=names)
    model = SVM().fit(table, Y)
    assert_array_equal(model.predict(table), model.predict(X))
    with pytest.raises(ValueError, match=r"at position 0.*same order"):
        model.predict(table.iloc[:, ::-1])
    assert_array_equal(model.fit(X, Y).predict(table.iloc[:, ::-1]), model.predict(X[:, ::-1]))


@pytest.mark.parametrize("kind", [SVM, SafeClassifier])
def test_common_mistakes_are_told_their_remedy(kind):
    table = pd.DataFrame(X, columns=["a", "b"])
    model = kind().fit(table, Y)
    for rows, remedy in [
        (table.to_dict("list"), r"pandas.DataFrame\(X\)"),
        (table.to_dict("records"), r"pandas.DataFrame\(X\)"),
        (pl.from_pandas(table).lazy(), r"X.collect\(\)"),
        (iter(X), r"list\(X\)"),
    ]:
        with pytest.raises(TypeError, match=remedy):
            kind().fit(rows, Y)
        with pytest.raises(TypeError, match=remedy):
            model.predict(rows)
    with pytest.raises(ValueError, match="feature_names_in_"):
        model.predict(table[["b", "a"]])
    with pytest.raises(ValueError, match="an entry for every row"):
        kind().fit(table, Y[:10])

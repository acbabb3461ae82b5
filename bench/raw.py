"""Raw tables and texts for the benchmarks, and their preparation for scikit-learn's models.

With ``--data DIR`` a set is the file DIR/NAME.csv or DIR/NAME.csv.gz, whose column `target` holds
the label. A file with just one other column is a set of texts.
"""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from datasets import Integers, Matrix, gaussians, topics
from sklearn.datasets import load_breast_cancer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder, normalize, scale

Raw = pd.DataFrame | pd.Series

_MOST_CATEGORIES = 60  # a column with more is free text, or keeps only its commonest values


def customers(n_rows: int = 3000) -> tuple[Raw, Integers]:
    """A generated table of an id, numbers with gaps, categories and a date, in skewed classes."""
    rng = np.random.default_rng(0)
    hidden, cluster = gaussians(n_rows, 12, 6)
    table = pd.DataFrame({"id": np.arange(n_rows)})
    for j in range(7):
        table[f"amount {j}"] = np.where(rng.random(n_rows) < 0.05, np.nan, np.exp(hidden[:, j] + j))
    for j in range(7, 11):
        table[f"plan {j}"] = np.array(list("cadb"))[np.digitize(hidden[:, j], [-1, 0, 1])]
    table["joined"] = pd.Timestamp("2020") + pd.to_timedelta((200 * hidden[:, 11]).round(), "D")
    return table, np.array([0, 0, 0, 1, 1, 2])[cluster]


def messages(n_rows: int = 3000) -> tuple[Raw, Integers]:
    """Generated texts of up to 20 made-up words, on four topics."""
    counts, y = topics(n_rows, 2000, 4, length=20)
    letters = np.random.default_rng(0).choice(list("abcdefghiklmnoprstuw"), (2000, 6))
    words = np.array(["".join(each) for each in letters])
    return pd.Series(
        [" ".join(row) for row in np.split(words[counts.indices], counts.indptr[1:-1])]
    ), y


def read(path: Path) -> tuple[Raw, Integers]:
    """A file's table or texts, and its classes numbered from 0."""
    table = pd.read_csv(path)
    y = np.unique(table.pop("target"), return_inverse=True)[1]
    return table.squeeze("columns"), y


def read_all(folder: Path | None) -> dict[str, tuple[Raw, Integers]]:
    """The sets of a folder by name, or the built-in ones."""
    if folder is None:
        table, y = load_breast_cancer(return_X_y=True, as_frame=True)
        return {"customers": customers(), "wdbc": (table, y.to_numpy()), "messages": messages()}
    sets = {path.name.partition(".")[0]: read(path) for path in sorted(folder.glob("*.csv*"))}
    if not sets:
        raise ValueError(f"{folder} holds no .csv or .csv.gz file.")
    return sets


def prepare(X: Raw) -> Matrix:
    """The matrix that a practiced user would make, from all rows and without their labels."""
    if isinstance(X, pd.DataFrame):
        return np.hstack([_prepare_column(column) for _, column in X.items()], dtype=np.float32)
    texts = X.fillna("")
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    letters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), min_df=2, sublinear_tf=True)
    return normalize(sp.hstack([each.fit_transform(texts) for each in (words, letters)], "csr"))


def _prepare_column(column: pd.Series) -> Any:
    if (numbers := _as_numbers(column)) is not None:
        filler = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
        filled = filler.fit_transform(numbers.to_frame("number"))
        return np.c_[scale(filled[:, 0]), filled[:, 1:]]
    cells = column.fillna("").astype(str)
    if cells.nunique() > _MOST_CATEGORIES and cells.str.contains(" ").mean() > 0.5:
        return TfidfVectorizer(max_features=200).fit_transform(cells).toarray()
    encoder = OneHotEncoder(drop="if_binary", max_categories=_MOST_CATEGORIES, sparse_output=False)
    return encoder.fit_transform(cells.to_frame("category"))


def _as_numbers(column: pd.Series) -> pd.Series | None:
    """The column as floats, if nearly all of its cells are numbers or dates."""
    enough = 0.9 * column.count()
    if (numbers := pd.to_numeric(column, errors="coerce")).count() >= enough:
        return numbers.astype(float)
    if (dates := pd.to_datetime(column, errors="coerce", format="ISO8601")).count() >= enough:
        return (dates - dates.min()).dt.total_seconds()
    return None

"""Rows in the containers of NumPy, SciPy, pandas, polars and pyarrow."""

from collections.abc import Iterator, Mapping, Set
from typing import Any

import narwhals as nw
import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike, NDArray
lazy import pandas as pd


def as_frame(X: Any) -> nw.DataFrame[Any] | None:
    """X behind one interface, if it is a table."""
    found = _wrapped(X)
    return found if isinstance(found, nw.DataFrame) else None


def as_series(X: Any) -> nw.Series[Any] | None:
    """X behind one interface, if it is a column of a table."""
    found = _wrapped(X)
    return found if isinstance(found, nw.Series) else None


def _wrapped(X: Any) -> Any:
    arrow = nw.dependencies.get_pyarrow()
    if arrow and isinstance(X, arrow.Array):
        X = arrow.chunked_array([X])
    elif arrow and isinstance(X, arrow.RecordBatch):
        X = arrow.Table.from_batches([X])
    return nw.from_native(X, eager_only=True, allow_series=True, pass_through=True)


def check_container(X: Any) -> None:
    """Refuse what holds rows but is neither a table nor an array, and say how to make it one."""
    if isinstance(X, Mapping) and not sp.issparse(X):  # one sparse format is a dict
        what, remedy = "a dict", "pandas.DataFrame(X), or pandas.DataFrame([X]) if it is one row"
    elif isinstance(X, list | tuple) and X and isinstance(X[0], Mapping):
        what, remedy = "a list of dicts", "pandas.DataFrame(X)"
    elif nw.dependencies.is_polars_lazyframe(X):
        what, remedy = "a LazyFrame", "X.collect()"
    elif isinstance(X, Iterator | Set):
        what, remedy = f"a {type(X).__name__}", "list(X)"
    else:
        return
    raise TypeError(f"X is {what}, and not a table, an array or a list of rows. Pass {remedy}.")


def count_rows(X: Any) -> int:
    """The number of rows of X."""
    if hasattr(X, "shape"):
        return int(X.shape[0])
    return len(X if hasattr(X, "__len__") else np.asarray(X))


def take_rows(X: Any, positions: ArrayLike) -> Any:
    """The rows at `positions`, or under a mask, in X's own container. Sparse rows come as CSR."""
    rows = np.asarray(positions)
    rows = np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.intp)
    if isinstance(X, list | tuple):
        return [X[row] for row in rows.tolist()]
    if sp.issparse(X):
        return X.tocsr()[rows]
    if hasattr(X, "iloc"):
        return X.iloc[rows]
    if isinstance(found := _wrapped(X), nw.DataFrame | nw.Series):
        return _without_views(found)[rows].to_native()
    return np.asanyarray(X)[rows]


def _without_views(rows: Any) -> Any:
    """pyarrow cannot pick rows of a string_view column, so those become ordinary strings."""
    if not rows.implementation.is_pyarrow():
        return rows
    if isinstance(rows, nw.Series):
        return rows.cast(nw.String) if rows.dtype == nw.String else rows
    return rows.with_columns(nw.selectors.string().cast(nw.String))


def frame_like(X: Any, columns: dict[str, NDArray[Any]]) -> Any:
    """A table of `columns`, in X's own library and with its index; in pandas if X is in none."""
    found = _wrapped(X)
    if isinstance(found, nw.DataFrame | nw.Series) and not hasattr(X, "iloc"):
        # Neither library finds the type of an array of objects as well as that of a list.
        plain = {
            name: each.tolist() if each.dtype == object else each for name, each in columns.items()
        }
        return nw.from_dict(plain, backend=found.implementation).to_native()
    return pd.DataFrame(columns, index=X.index if hasattr(X, "iloc") else None)

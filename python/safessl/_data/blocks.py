"""Cutting a Dask collection and its columns of labels and weights into blocks of the same rows.

Dask's shuffles (behind merge, shuffle, set_index and sort_values) order the rows anew at each run.
X and y stay together only if one run feeds both, but Dask's optimizer gives each a shuffle of its
own columns. So blocks come from the graphs as the user wrote them, where the shuffle is one task
that X and y share, and a shuffle that they do not share is refused.
"""

import re
from itertools import pairwise
from typing import Any
from uuid import uuid4

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import scipy.sparse as sp
from dask.core import get_dependencies
from dask.dataframe.dispatch import concat
from dask.delayed import Delayed, delayed
from numpy.typing import NDArray
from sklearn.utils import _safe_indexing

Frame = dd.DataFrame | dd.Series
Rows = da.Array | Frame

# How Dask names the tasks that put out a shuffle's partitions.
_SHUFFLE = re.compile(r"((disk|p2p|simple|task)shuffle|hashjoinp2p)-")


def check_rows(X: Any) -> None:
    """Raise unless X is a Dask collection of rows."""
    if not isinstance(X, Rows):
        raise TypeError(
            f"X must be a Dask array, frame or series, got {type(X).__name__}. "
            "For data in memory, use the estimator itself, or estimator_ once fitted."
        )


def blocks_of(X: Rows) -> list[Delayed]:
    """Blocks of whole rows: for a frame, its partitions."""
    check_rows(X)
    if isinstance(X, da.Array):
        X = X.rechunk(dict.fromkeys(range(1, X.ndim), -1))
    return list(np.ravel(X.to_delayed(optimize_graph=False)))


def aligned_blocks(X: Rows, **columns: Any) -> list[tuple[Delayed, ...]]:
    """Each block of X, with the same rows of each column. Compute them in one call."""
    check_rows(X)
    for name, column in columns.items():
        if _shuffles(column) != _shuffles(X):
            raise _unaligned(name)
    X_blocks = blocks_of(X)
    cut = [_cut_like(X, X_blocks, name, column) for name, column in columns.items()]
    return list(zip(X_blocks, *cut, strict=True))


def of_one_frame(X: Frame, y: Any) -> bool:
    """Whether X and y have a common source, so that Dask itself can pair their partitions."""
    return isinstance(y, Frame) and not X.__dask_graph__().keys().isdisjoint(y.__dask_graph__())


def column_of(X: Frame, positions: NDArray[np.intp], cells: NDArray[np.object_]) -> dd.Series:
    """A new column of X, with `cells` at the increasing `positions` and gaps elsewhere.

    Its rows are counted as it is computed, since Dask may join X's partitions when it reads them.
    """
    if _shuffles(X):
        raise _unaligned("y")
    ones = X.map_partitions(_ones, meta=_ones(X._meta))
    given = shared((positions, cells))
    return (ones.cumsum() - 1).map_partitions(_look_up, given, meta=ones._meta.astype(object))


def shared(value: Any) -> Any:
    """`value` as an argument of `map_partitions` that is one task, and so one copy a worker.

    It is a Dask scalar, since Dask 2025.1 does not take a delayed value there.
    """
    one_row = dd.from_pandas(pd.Series([0]), npartitions=1)
    return one_row.reduction(len, aggregate=_Constant(value), meta=0)


class _Constant:
    """A function that returns `value`, with a name that spares Dask from hashing it."""

    def __init__(self, value: Any) -> None:
        self.value, self.token = value, uuid4().hex

    def __call__(self, _: Any) -> Any:
        return self.value

    def __dask_tokenize__(self) -> str:
        return self.token


def check_one_run(result: Any) -> None:
    """Raise if optimizing a result of X and y would give each a shuffle of its own."""
    if len(_shuffles(result.optimize())) > len(_shuffles(result)):
        raise _unaligned("y")


def _shuffles(rows: Any) -> set[str]:
    """The names of the shuffles that computing `rows` would run. A persisted one has run."""
    if not isinstance(rows, Rows):
        return set()
    graph = dict(rows.__dask_graph__())
    outputs = {key for key in graph if isinstance(key, tuple) and _SHUFFLE.match(str(key[0]))}
    return {str(key[0]) for key in outputs if get_dependencies(graph, key) - outputs}


def _unaligned(name: str) -> ValueError:
    return ValueError(
        f"The rows of X and {name} may come in different orders: Dask orders rows anew at each "
        "run of a merge, shuffle, set_index or sort_values, and the two would not share one run. "
        "Put both in one frame, and select their columns from it as the last step, without "
        "converting them to arrays. Or persist() that frame first."
    )


def _cut_like(X: Rows, X_blocks: list[Delayed], name: str, column: Any) -> list[Delayed]:
    if isinstance(column, Frame) or (isinstance(column, da.Array) and np.isnan(column.size)):
        if len(blocks := blocks_of(column)) != len(X_blocks):
            raise ValueError(
                f"X has {len(X_blocks)} blocks and {name} has {len(blocks)}. Take both from one "
                f"frame, or pass {name}.to_dask_array(lengths=True)."
            )
        return blocks

    known = isinstance(X, da.Array) and not np.isnan(X.shape[0])
    sizes = X.chunks[0] if known else dask.compute(*(block.shape[0] for block in X_blocks))
    if not hasattr(column, "__len__") or len(column) != sum(sizes):
        raise ValueError(f"{name} must hold one cell for each of X's {sum(sizes)} rows.")
    if isinstance(column, da.Array):
        return blocks_of(column.rechunk({0: tuple(sizes)}))
    cuts = [slice(*ends) for ends in pairwise([0, *np.cumsum(sizes).tolist()])]
    return [delayed(getattr(column, "iloc", column)[cut], traverse=False) for cut in cuts]


# What follows works on computed blocks.


def _ones(X: pd.DataFrame | pd.Series) -> pd.Series:
    return pd.Series(1, index=X.index, dtype=np.int64)


def _look_up(rows: pd.Series, given: tuple[NDArray[np.intp], NDArray[np.object_]]) -> pd.Series:
    positions, cells = given
    at = np.searchsorted(positions, rows).clip(max=len(positions) - 1)
    return pd.Series(np.where(positions[at] == rows, cells[at], None), rows.index, dtype=object)


def check_block(X: Any, name: str, column: Any) -> None:
    """Raise if a block of X and its block of a column show that they hold different rows."""
    if len(column) != X.shape[0]:
        raise ValueError(
            f"A block of X has {X.shape[0]} rows and its block of {name} has {len(column)}. "
            "Take both from one frame, or give them the same chunks."
        )
    # An increasing index may only count the rows. Any other names them.
    indexed = all(isinstance(each, pd.DataFrame | pd.Series) for each in (X, column))
    if indexed and not (column.index.is_monotonic_increasing or column.index.equals(X.index)):
        raise ValueError(
            f"X and {name} have different indexes, so their rows may be in different orders "
            "(dask.dataframe.from_pandas sorts by the index). Take both from one Dask frame, or "
            f"pass {name} as an array if its rows are in X's order."
        )


def take(block: Any, rows: NDArray[np.intp]) -> Any:
    """Some rows of a block, in the block's own type."""
    return _safe_indexing(block.tocsr() if sp.issparse(block) else block, rows)


def stack(blocks: tuple[Any, ...]) -> Any:
    """The blocks as one. A column of categories stays one, with those of every block."""
    if sp.issparse(blocks[0]):
        return sp.vstack(blocks, format="csr")
    if isinstance(blocks[0], np.ndarray):
        return np.concatenate(blocks)
    # An empty partition may have other column types than the rest.
    return concat([each for each in blocks if len(each)] or blocks[:1], ignore_order=True)

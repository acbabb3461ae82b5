"""Scoring many rows a block at a time, so that memory does not grow with them."""

from collections.abc import Callable
from typing import Any, Protocol, cast

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import gen_batches

_MOST_ROWS, _FEWEST_ROWS = 16_384, 64


class _Model(Protocol):
    classes_: NDArray[Any]
    max_memory: float


def by_blocks[T: NDArray[Any] | tuple[Any, ...]](
    model: _Model, X: Any, function: Callable[[Any], T], rows: NDArray[np.intp] | None = None
) -> T:
    """`function(X)`, or `function(X[rows])`, in blocks that fit into the model's `max_memory`.

    `function` returns an array, or a named tuple of arrays, with a row for each row of its block.
    """
    size, count = _block_rows(model, X), X.shape[0] if rows is None else len(rows)
    if count <= size:
        return function(X if rows is None else X[rows])
    blocks = [
        function(X[each if rows is None else rows[each]]) for each in gen_batches(count, size)
    ]
    if isinstance(blocks[0], tuple):
        return cast(T, type(blocks[0])(*map(np.concatenate, zip(*blocks, strict=True))))
    return cast(T, np.concatenate(blocks))


def _block_rows(model: _Model, X: Any) -> int:
    # A pool's kernel values, its views of the row, and its members' scores.
    row_bytes = 12_000 + 24 * X.size / X.shape[0] + 200 * len(model.classes_)
    return int(np.clip(model.max_memory * 2**20 / row_bytes, _FEWEST_ROWS, _MOST_ROWS))

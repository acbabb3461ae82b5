"""A batch of rows to label, from any number of rows: sampling, copies, and the core's choice."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from .. import _core
from .._data.matrix import Matrix
from .._pool.survey import Atlas
from .emphasis import Emphasis
from .memory import Doubts

if TYPE_CHECKING:
    from .._core import Context

Positions = NDArray[np.intp]
Reader = Callable[[Positions], Matrix]

CANDIDATES = 2000  # compared with each other at once, which takes time and memory by the square
_MOST_CHOSEN = 0.25  # of the candidates, before further ones are drawn
_EMPHASIS_SHARE = 0.6  # of a point's squared length, where there is an emphasis


class Chooser:
    """`read` gives the rows at some positions as a matrix."""

    def __init__(
        self, read: Reader, atlas: Atlas, emphasis: Emphasis | None, context: Context
    ) -> None:
        self._read, self._atlas, self._emphasis, self._context = read, atlas, emphasis, context
        # Of the labeled and the chosen rows; the keys also of the excluded ones.
        self._keys: set[bytes] = set()
        self._points: list[NDArray[np.float32]] = []

    def take(self, rows: Positions) -> None:
        """Count these rows as labeled."""
        for start in range(0, len(rows), CANDIDATES):
            matrix = self._read(rows[start : start + CANDIDATES])
            self._keys.update(_keys(matrix))
            self._points.append(self._place(matrix)[0])

    def exclude_copies(self, rows: Positions) -> None:
        """Never choose a copy of these rows. Unlike labeled rows, they cover no neighbors."""
        for start in range(0, len(rows), CANDIDATES):
            self._keys.update(_keys(self._read(rows[start : start + CANDIDATES])))

    def draw_uniformly(self, free: Positions, n: int, rng: np.random.Generator) -> Positions:
        """Return up to `n` random rows of `free` that are no copies, and count them as labeled."""
        rows = rng.choice(free, min(n, len(free)), replace=False)
        by_key = dict(zip(_keys(self._read(rows)), rows.tolist(), strict=True)) if n else {}
        rows = np.array([row for key, row in by_key.items() if key not in self._keys], np.intp)
        self.take(rows)
        return rows

    def choose(
        self, free: Positions, doubts: Doubts, n: int, rng: np.random.Generator
    ) -> Positions:
        """Up to `n` of the `free` rows, given the `doubts` of all rows.

        The rows line up by their doubt over a uniform random number, and the first ones are the
        candidates. Each then stands for at least as much doubt as the priority of the first row
        that is left out, so that every group of rows has its due on average (priority sampling).
        """
        priorities = doubts[free] / (1 - rng.random(len(free)))
        order = np.argsort(-priorities)
        line, start, chosen = free[order], 0, list[int]()
        while len(chosen) < n and start < len(line):
            end = min(start + CANDIDATES, len(line))
            rows, left_out = line[start:end], priorities[order[end]] if end < len(line) else 0
            best, others = self._choose_among(
                rows,
                doubts[rows],
                np.maximum(doubts[rows], left_out),
                n - len(chosen),
                left_out > 0,
            )
            chosen += best.tolist()
            start = end - len(others)
            line[start:end] = others
        return np.array(chosen, dtype=np.intp)

    def _choose_among(
        self, rows: Positions, doubts: Doubts, masses: Doubts, n: int, more_follow: bool
    ) -> tuple[Positions, Positions]:
        """The chosen rows, and those that may be chosen later. One copy stands for them all."""
        matrix, firsts = self._read(rows), dict[bytes, int]()
        keys = _keys(matrix)
        summed = np.bincount([firsts.setdefault(key, i) for i, key in enumerate(keys)], masses)
        new = np.array([i for key, i in firsts.items() if key not in self._keys], dtype=np.intp)
        if not len(new):
            return new, new
        count = min(n, int(np.ceil(len(new) * (_MOST_CHOSEN if more_follow else 1))))
        points, typical = self._place(matrix[new])
        taken = np.concatenate([points[:0], *self._points])
        best = _core.cover(
            points, summed[new] * typical, doubts[new] * typical, taken, count, self._context
        )
        self._keys.update(keys[i] for i in new[best])
        self._points.append(points[best])
        return rows[new[best]], rows[np.delete(new, best)]

    def _place(self, X: Matrix) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Each row's point and typicality."""
        places = self._atlas.place(X, self._context)
        points = places["points"]
        if self._emphasis is not None:
            own = np.sqrt(_EMPHASIS_SHARE) * self._emphasis.place(X)
            points = np.hstack([np.sqrt(1 - _EMPHASIS_SHARE) * points, own], dtype=np.float32)
        return points, places["typicality"]


def _keys(X: Matrix) -> list[bytes]:
    """For each row, bytes that only its copies share."""
    if not sp.issparse(X):
        return [row.tobytes() for row in X + 0]  # which turns -0.0 into 0.0
    X = X.sorted_indices()
    X.eliminate_zeros()
    columns, cells = (
        X.indices.astype(np.int64),
        map(slice, X.indptr[:-1], X.indptr[1:], strict=True),
    )
    return [columns[each].tobytes() + X.data[each].tobytes() for each in cells]

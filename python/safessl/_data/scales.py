"""Columns of numbers, brought to where units, offsets, gaps, ids and wild cells do no harm."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from .. import _core
from .._serialization import Serializable
from .matrix import Matrix, to_core, to_dense

if TYPE_CHECKING:
    from .._core import Context, Struct

# Whether the columns share a unit shows in this many rows, and a column's scale in this many.
_GLANCE, _SAMPLE = 500, 50_000
# Fewer columns than this may be alike in size by chance.
_LEAST_ALIKE = 16
# Columns of one unit are within these factors of their median column,
_LARGEST, _SMALLEST = 4, 12
_LARGE_SHARE = 0.2  # but for larger ones that hold at most this share of the squared deviations,
_DEAD_SHARE = 0.02  # and this share of smaller ones, as an embedding has.
_FARTHEST_CENTER = 10  # in the usual reach of a column; farther out, an offset drowns the rest
_LEAST_TERMS = 256  # so many mostly empty columns of one unit are a vocabulary
_LEAP = 3  # from one word to the next more frequent one, sizes grow by less than this factor
_WILD = 100  # times the squares that the profile leads one to expect, and X has wild cells
_TAIL = 4.0  # scaled values beyond this are drawn in
_BLOCK = 2**16  # cells that are scaled at a time, so that the work stays in the cache


@dataclass(frozen=True)
class Scales(Serializable, class_id="Scales"):
    """Each kept column becomes (x - center) / spread. Then come the flags of the gaps.

    Of `center`, `spread`, `fill` and `tail`, one that is the same for all columns is held once.
    """

    kept: NDArray[np.int32]
    center: NDArray[np.float64]
    spread: NDArray[np.float64]
    fill: NDArray[np.float64]  # what a gap counts as, before it is scaled
    tail: NDArray[np.float64]  # beyond this size, values grow only as log(log(x))
    flagged: NDArray[np.intp]  # the columns that also get a flag, which is 1 in a gap
    ids: NDArray[np.intp]  # the columns that were left out as ids

    @property
    def sources(self) -> NDArray[np.intp]:
        """The column that each one of the result comes from."""
        return np.r_[self.kept, self.flagged]

    @property
    def unscaled(self) -> NDArray[np.int32]:
        """The kept columns that stay as they are."""
        return self.kept[np.isinf(self._each(self.tail))]

    def apply(self, X: Matrix, has_gaps: bool) -> Matrix:
        """The scaled X, which is X itself if there is nothing to do."""
        if len(self.unscaled) == X.shape[1] and not len(self.flagged) and not has_gaps:
            return X
        if sp.issparse(X):
            return self._apply_sparse(X)
        out = np.empty((len(X), len(self.sources)), dtype=np.float32)
        step = _BLOCK // max(1, len(self.kept)) + 1
        for start in range(0, len(X), step):
            rows, into = X[start : start + step], out[start : start + step]
            values = rows.take(self.kept, axis=1)
            if has_gaps:
                values = np.where(np.isnan(values), self.fill, values)
            into[:, : len(self.kept)] = self._scale(values, slice(None))
            into[:, len(self.kept) :] = np.isnan(rows[:, self.flagged])
        return out

    def _apply_sparse(self, X: Matrix) -> Matrix:
        """Only a column that was more than half filled has a center, and is filled up."""
        values, center = X[:, self.kept], self._each(self.center)
        moved = np.flatnonzero(center)
        filled = sp.csr_array(self._scale(values[:, moved].toarray(), moved).astype(np.float32))
        scaled = np.where(center[values.indices], 0, self._scale(values.data, values.indices))
        shape = X.shape[0], len(self.sources)  # a sparse X has no gaps to flag
        rest = sp.csr_array((scaled.astype(np.float32), values.indices, values.indptr), shape)
        out = rest + sp.csr_array((filled.data, moved[filled.indices], filled.indptr), shape)
        out.sum_duplicates()
        return out

    def _each(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.broadcast_to(values, self.kept.shape)

    def _scale(self, values: NDArray[Any], columns: Any) -> NDArray[np.float64]:
        with np.errstate(over="ignore"):
            scaled = (values - self._each(self.center)[columns]) / self._each(self.spread)[columns]
        tail = np.broadcast_to(self._each(self.tail)[columns], scaled.shape)
        if (far := np.abs(scaled) > tail).any():
            excess = np.minimum(np.abs(scaled[far]) - tail[far], np.finfo(float).max)
            scaled[far] = np.copysign(tail[far] + np.log1p(np.log1p(excess)), scaled[far])
        return scaled


def learn_scales(X: Matrix, context: Context, *, alone: bool, drop_ids: bool = True) -> Scales:
    """The scales of X's columns. Only columns that are `alone` in their table may keep their unit.

    A column is centered on its median and divided by the spread of its other values, which is the
    standard deviation for a bell curve, and leaves an indicator at 0 and 1.
    """
    glance = _some_rows(X, _GLANCE)
    profile, n_rows = _core.profile_columns(to_core(glance), context), glance.shape[0]
    ids = _find_ids(X, profile, n_rows) if drop_ids else np.empty(0, dtype=np.intp)
    kept = np.ones(X.shape[1], dtype=bool)
    kept[ids] = False
    is_empty = (profile["median"] == 0) & (profile["gaps"] == 0) & kept
    as_it_is = np.zeros(X.shape[1], dtype=bool)
    if alone and _share_a_unit(profile, kept, n_rows) and not _is_wild(X, profile, n_rows):
        as_it_is = kept.copy()
    else:
        if is_empty.sum() >= _LEAST_TERMS and _share_a_unit(profile, is_empty, n_rows):
            as_it_is = is_empty
        if X.shape[0] > _GLANCE:
            profile, n_rows = _profile_all(X, context)
        kept &= as_it_is | (profile["deviating"] > 0)
    gaps = profile["gaps"] / n_rows
    # A rarer gap has too few rows, and fewer labels, to learn anything from.
    flagged = np.flatnonzero(np.minimum(gaps, 1 - gaps) >= max(0.01, 5 / X.shape[0]))
    if alone and not kept.any() and not len(flagged):  # there is nothing better to go by
        if len(ids):
            return learn_scales(X, context, alone=alone, drop_ids=False)
        kept = as_it_is = np.ones(X.shape[1], dtype=bool)
    return Scales(
        kept=np.flatnonzero(kept).astype(np.int32),
        center=_once(np.where(as_it_is, 0, profile["median"])[kept]),
        spread=_once(np.where(as_it_is, 1, profile["spread"])[kept]),
        fill=_once(profile["median"][kept]),
        tail=_once(np.where(as_it_is, np.inf, _TAIL)[kept]),
        flagged=flagged,
        ids=ids,
    )


def _once(values: NDArray[np.float64]) -> NDArray[np.float64]:
    return values[:1].copy() if np.all(values == values[:1]) else values


def _some_rows(X: Matrix, count: int) -> Matrix:
    """At most `count` rows, drawn: even steps could fall in with a pattern in the rows."""
    if X.shape[0] <= count:
        return X
    return X[np.sort(np.random.default_rng(0).choice(X.shape[0], count, replace=False))]


def _profile_all(X: Matrix, context: Context) -> tuple[Struct, int]:
    """The profile of a sample, and its size. Columns that are flat in it are taken whole."""
    sample = _some_rows(X, _SAMPLE)
    profile = {
        key: np.array(each) for key, each in _core.profile_columns(to_core(sample), context).items()
    }
    if sample is not X and len(rare := np.flatnonzero(profile["deviating"] == 0)):
        columns = X[:, rare] if sp.issparse(X) else X.take(rare, axis=1)
        whole = _core.profile_columns(to_core(columns), context)
        for key in ("median", "spread", "deviating"):
            profile[key][rare] = whole[key]
    return profile, sample.shape[0]


def _share_a_unit(profile: Struct, among: NDArray[np.bool_], n_rows: int) -> bool:
    """Whether these columns are many, and none shows a unit or an origin of its own."""
    judged = among & (profile["deviating"] >= max(1, min(10, n_rows / 4)))  # fewer tell little
    if among.sum() < _LEAST_ALIKE or not judged.any():
        return bool(among.sum() >= _LEAST_TERMS)  # all of them rare words
    typical, spread, reach, deviating = (
        profile[key][judged] for key in ("typical", "spread", "reach", "deviating")
    )
    usual = np.median(reach)
    # Large in most of its cells, as a frequent word is not, and beyond the others' bounds, as a
    # bright pixel is not. Such columns do harm once they make up much of the rows' distances.
    is_large = (typical > _LARGEST * np.median(typical)) & (reach > 2 * usual)
    if np.sum(among & (profile["median"] == 0)) >= _LEAST_TERMS:
        # Words grow more frequent by degrees, where another unit shows as a leap.
        sizes = np.sort(typical[typical >= np.median(typical)])
        is_large &= typical >= np.min(sizes[1:][sizes[1:] > _LEAP * sizes[:-1]], initial=np.inf)
    squares = deviating * (spread / spread.max()) ** 2
    # The pixels at an image's edge are faint as well as rare, so rare columns may be small.
    is_small = (reach < usual / _SMALLEST) & (deviating > n_rows / 2)
    steps = reach[(reach == typical) & (reach == spread)]  # of the columns with two values
    return bool(
        squares[is_large].sum() <= _LARGE_SHARE * squares.sum()
        and is_small.sum() <= _DEAD_SHARE * among.sum()
        and np.abs(profile["median"][among]).max() <= _FARTHEST_CENTER * usual
        and 2 * len(np.unique(steps)) <= max(2, len(steps))
    )


def _is_wild(X: Matrix, profile: Struct, n_rows: int) -> bool:
    """Whether a few cells, which may lie outside the profiled rows, dwarf all the others."""
    values = X.data if sp.issparse(X) else X
    with np.errstate(over="ignore"):
        usual = profile["median"] ** 2 + profile["spread"] ** 2 * profile["deviating"] / n_rows
        if np.isnan(squares := np.vdot(values, values)):
            squares = sum(np.nansum(part**2) for part in np.array_split(values, 64))
        return not squares < _WILD * X.shape[0] * usual.sum()


def _find_ids(X: Matrix, profile: Struct, n_rows: int) -> NDArray[np.intp]:
    median, typical = profile["median"], profile["typical"]
    is_whole = (median % 1 == 0) & (typical % 1 == 0)
    # Among n distinct integers, half are n / 4 or more from the median.
    varies = (profile["deviating"] >= 0.9 * n_rows - 1) & (typical >= n_rows // 5)
    ids = []
    for j in np.flatnonzero(is_whole & varies):
        if _is_id(to_dense(X[:, [j]]).ravel()):
            ids.append(j)
    return np.array(ids, dtype=np.intp)


def _is_id(column: NDArray[Any]) -> bool:
    """Whether these are integers, evenly spread, and too close together to differ by chance.

    Measurements that were packed as closely would often repeat a value.
    """
    values = np.sort(column[~np.isnan(column)]).astype(np.float64)
    n, steps = len(values), np.diff(values)
    if n < 2 or not 0 < (span := values[-1] - values[0]) < 2**53 or np.any(values % 1):
        return False
    repeats = np.count_nonzero(steps == 0)
    by_chance = n * n / 2 / (span / np.gcd.reduce(steps.astype(np.int64)))
    if repeats > n / 20 or by_chance < 5 * (1 + repeats):
        return False
    # Kolmogorov's distance from an even spread. A bell curve's is about 0.2.
    return bool(np.abs((values - values[0]) / span - np.arange(n) / (n - 1)).max() < 0.05 + n**-0.5)

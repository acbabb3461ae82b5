"""Finds the labels themselves among the columns of X."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .cells import Cells, Strings
from .frames import as_frame, take_rows
from .matrix import read_numbers, to_dense
from .table import Table

_GLANCE = 64  # labeled rows, and as many unlabeled ones, which clear nearly every column
# Where all rows are labeled, it takes this many, and this many a class, to rule out chance.
_LEAST_ROWS, _LEAST_A_CLASS = 100, 5


def refuse_label_column(X: Any, codes: NDArray[np.int32]) -> None:
    """Raise if a column of the table X is y itself, where `codes` is -1 in the unlabeled rows.

    Such a column has one value for each class, and in the unlabeled rows a gap or one value of
    its own. An honest column that tells the labeled rows apart has their values in other rows too.
    """
    labeled, unlabeled = np.flatnonzero(codes >= 0), np.flatnonzero(codes < 0)
    n_classes = len(np.unique(codes[labeled]))
    too_few = not len(unlabeled) and len(codes) < max(_LEAST_ROWS, _LEAST_A_CLASS * n_classes)
    if as_frame(X) is None or n_classes < 2 or too_few:
        return
    rows = np.r_[labeled[:_GLANCE], unlabeled[:_GLANCE]]
    glance = Table(take_rows(X, rows))
    suspects = list(range(len(glance.names)))
    if glance.all_numbers:  # most of a wide table is cleared at once
        values = to_dense(read_numbers(glance.rows))
        suspects = np.flatnonzero(_follow_labels(values, codes[rows])).tolist()
    for j in suspects:
        if _mirrors(glance.cells(j), codes[rows]) and _mirrors(Table(X).cells(j), codes):
            raise ValueError(
                f"Column {glance.name(j)!r} of X holds the labels themselves: it has one value for "
                "each class, and those only in that class's labeled rows. Drop it from X."
            )


def _follow_labels(values: NDArray[Any], codes: NDArray[np.int32]) -> NDArray[np.bool_]:
    """Which columns have one value in each class, and none of those in another or in no class."""
    given, classes = values[codes >= 0], codes[codes >= 0]
    _, first, inverse = np.unique(classes, return_index=True, return_inverse=True)
    # One value stands for the unlabeled rows; a gap, which compares as False, matches nothing.
    others = values[codes < 0]
    marker = np.fmax.reduce(others, axis=0, initial=np.nan)
    ordered = np.sort(np.vstack([given[first], marker]), axis=0)
    return np.asarray(
        np.all(given == given[first][inverse], axis=0)
        & ~np.any(others < marker, axis=0)
        & ~np.any(ordered[1:] == ordered[:-1], axis=0)
    )


def _mirrors(cells: Cells, codes: NDArray[np.int32]) -> bool:
    if isinstance(cells, Strings):
        values = cells.by_row(np.arange(len(cells.distinct)), np.nan)
    else:
        values = cells.values
    return bool(_follow_labels(values[:, None], codes)[0])

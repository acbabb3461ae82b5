"""X as a matrix of numbers if it is one, and otherwise as columns of cells."""

import re
from typing import Any

import narwhals as nw
import numpy as np
import scipy.sparse as sp

from .cells import Cells, Values, read_cells
from .frames import as_frame, as_series, check_container


class Table:
    """The columns of X, each read when it is asked for."""

    def __init__(self, X: Any, *, may_be_one_column: bool = False) -> None:
        """A 1-d X of numbers is left 1-d, to be refused, unless it `may_be_one_column`."""
        check_container(X)
        self._frame = as_frame(X)
        self._column: nw.Series[Any] | None = None
        self.names: list[Any] = []
        if self._frame is not None:
            self.rows, self.names = self._frame.to_native(), self._frame.columns
            _check_split(self.names)
            kinds = self._frame.schema.values()
            self.all_numbers = hasattr(X, "sparse") or all(
                kind.is_numeric() or kind == nw.Boolean for kind in kinds
            )
        elif sp.issparse(X):
            self.rows, self.all_numbers = X, True
        else:
            self._take_array(X, may_be_one_column)
        if not self.all_numbers and 0 in self.rows.shape:
            raise ValueError(f"X is empty: its shape is {self.rows.shape}. Pass at least one row.")

    def _take_array(self, X: Any, may_be_one_column: bool) -> None:
        if isinstance(X, str | bytes):
            raise ValueError(f"X is one string, {X[:40]!r}. Pass a table, or a list of strings.")
        if (series := as_series(X)) is not None:
            self.rows, self._column = np.empty((len(series), 1), dtype=bool), series
            self.names = [0 if series.name in (None, "") else series.name]
            self.all_numbers = isinstance(self.cells(0), Values) and not may_be_one_column
            self.rows = np.asarray(X) if self.all_numbers else self.rows
            return
        rows = _as_array(X)
        is_column = rows.ndim == 1 and len(rows) > 0
        if is_column and (may_be_one_column or not isinstance(read_cells(0, rows), Values)):
            rows = rows[:, None]
        self.rows, self.all_numbers = rows, rows.ndim != 2 or rows.dtype.kind in "biufc"
        self.names = list(range(rows.shape[1])) if rows.ndim == 2 else []

    def name(self, position: int) -> Any:
        """What to call a column: its name in a table, and else its position."""
        return self.names[position] if self.names else position

    def cells(self, position: int) -> Cells:
        """One column."""
        column: Any = self._column
        if self._frame is not None:
            column = self._frame.get_column(self.names[position])
        elif column is None:
            column = self.rows[:, position]
        return read_cells(self.name(position), column)


def _check_split(names: list[Any]) -> None:
    """A file that was read with the wrong separator would pass for one column of text."""
    if not names:
        raise ValueError(
            "X has no columns. If y was the only one, read its file with its own separator, as in "
            "pandas.read_csv(path, sep=';')."
        )
    first = str(names[0])
    if first.startswith("sep=") or (len(names) == 1 and re.search(r"\S[;\t|]\S|,\S+,\S", first)):
        raise ValueError(
            f"X's first column is named {first[:60]!r}, so its file seems not to have been split "
            "into columns. Read it with its own separator, as in pandas.read_csv(path, sep=';'), "
            "or else rename the column."
        )


def _as_array(X: Any) -> Any:
    if isinstance(X, np.ma.MaskedArray):
        return X if X.dtype.kind in "biuf" else np.array(X.tolist(), dtype=object)
    if not isinstance(X, list | tuple):
        return X if isinstance(X, np.matrix) else np.asarray(X)
    # Left to itself, NumPy pads all strings to the longest, and turns NaN beside them into text.
    rows = np.array(X, dtype=object)
    kinds = set(map(type, rows.flat))
    if rows.ndim == 1 and kinds & {list, tuple, np.ndarray}:
        raise ValueError("The rows of X differ in length. Give each row a cell for every column.")
    is_numeric = all(issubclass(kind, int | float | np.number | np.bool_) for kind in kinds)
    return np.asarray(X) if is_numeric else rows

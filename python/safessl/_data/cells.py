"""One column of X in a form that is the same for every library: numbers, dates or strings."""

import datetime
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Number
from typing import Any
from uuid import UUID

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

_SECOND = np.timedelta64(1, "s")


@dataclass(frozen=True)
class Values:
    """A column that its container holds as numbers, or as dates in seconds since 1970 (UTC)."""

    name: Any
    values: NDArray[np.float64]  # NaN in a gap
    are_dates: bool = False


@dataclass(frozen=True)
class Strings:
    """Any other column. What is done to a string is done once, however often it occurs."""

    name: Any
    distinct: list[str]  # stripped, and none blank
    positions: NDArray[np.intp]  # of each row in `distinct`; -1 in a gap

    @cached_property
    def counts(self) -> NDArray[np.intp]:
        """The rows that hold each of `distinct`."""
        return np.bincount(self.positions + 1, minlength=len(self.distinct) + 1)[1:]

    def by_row(self, each: Any, gap: Any) -> NDArray[Any]:
        """One value for each of `distinct`, as one for each row."""
        return np.append(each, gap)[self.positions]

    def probe(self) -> list[str]:
        """Enough of `distinct` to tell what sort of strings they are."""
        return self.distinct[:: len(self.distinct) // 64 + 1]


Cells = Values | Strings


def read_cells(name: Any, column: nw.Series[Any] | NDArray[Any]) -> Cells:
    """`column` by what its cells hold. Categorical and nullable types make no difference."""
    cells = _to_numpy(column) if isinstance(column, nw.Series) else column
    if cells.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: column {name!r} must hold real numbers.")
    if cells.dtype.kind in "biuf":
        return Values(name, cells.astype(np.float64))
    if cells.dtype.kind == "m":
        return Values(name, cells / _SECOND)
    if cells.dtype.kind == "M":
        seconds = (cells.astype("datetime64[us]") - np.datetime64(0, "us")) / _SECOND
        return Values(name, seconds, are_dates=True)
    try:
        distinct, positions = find_distinct(cells.tolist())
    except TypeError as error:
        raise _odd_cell(name, str(error)) from None
    if all(isinstance(cell, Number | np.bool_) or is_missing(cell) for cell in distinct):
        numbers = np.array([np.nan if is_missing(cell) else cell for cell in distinct])
        return read_cells(
            name, (numbers.astype(float) if numbers.dtype == object else numbers)[positions]
        )
    texts = [cell.strip() if type(cell) is str else _as_text(name, cell) for cell in distinct]
    if not all(texts):
        filled = np.fromiter(map(bool, texts), dtype=bool, count=len(texts))
        positions = np.where(filled, np.cumsum(filled) - 1, -1)[positions]
    return Strings(name, list(filter(None, texts)), positions)


def as_strings(cells: Cells) -> Strings:
    """`cells` as text, for when a few rows of a column of strings have come typed otherwise."""
    if isinstance(cells, Strings):
        return cells
    values, positions = np.unique(cells.values, return_inverse=True)
    values = values[~np.isnan(values)]  # it sorts last
    if cells.are_dates:
        texts = values.astype("datetime64[s]").astype(str).tolist()
    else:
        texts = [repr(value).removesuffix(".0") for value in values.tolist()]
    return Strings(cells.name, texts, np.where(positions < len(values), positions, -1))


def find_distinct(cells: Sequence[Any]) -> tuple[list[Any], NDArray[np.intp]]:
    """The distinct cells as they first appear, and each cell's position among them."""
    distinct = list(dict.fromkeys(cells))
    index = dict(zip(distinct, range(len(distinct)), strict=True))
    return distinct, np.fromiter(map(index.__getitem__, cells), dtype=np.intp, count=len(cells))


def is_missing(cell: Any) -> bool:
    """Whether `cell` is blank text, or any library's null."""
    if isinstance(cell, str | bytes):
        return not cell.strip()
    if isinstance(cell, Number | np.generic):
        return bool(cell != cell)
    return cell is None or type(cell).__name__ in ("NAType", "NaTType", "MaskedConstant")


def plain_spelling(text: str) -> str:
    """What is left of a name without the ways in which one word gets typed differently."""
    text = unicodedata.normalize("NFC", text.strip())
    is_symbol = len(text) <= 2  # "a" and "A", or "Aa" and "aa", are names of their own
    return text if is_symbol else unicodedata.normalize("NFKC", text).casefold()


def without_views(column: Any) -> Any:
    """An array of objects for Arrow's string_view, on which few of Arrow's own functions work."""
    if "string_view" not in str(getattr(column, "type", getattr(column, "dtype", ""))):
        return column
    return np.array(
        column.tolist() if hasattr(column, "iloc") else column.to_pylist(), dtype=object
    )


def _to_numpy(column: nw.Series[Any]) -> NDArray[Any]:
    if column.dtype == nw.Datetime or column.dtype == nw.Duration:
        return np.asarray(column.to_numpy())  # in UTC, where NumPy alone would make objects
    if column.dtype.is_nested():
        raise _odd_cell(column.name, str(column.dtype))
    native = without_views(column.to_native())
    if value_type := getattr(getattr(native, "type", None), "value_type", None):
        native = native.cast(value_type)  # of Arrow's categories NumPy would get one for each null
    return np.asarray(native)


def _as_text(name: Any, cell: Any) -> str:
    if is_missing(cell):
        return ""
    if isinstance(cell, bytes):
        return cell.decode(errors="replace").strip()
    if isinstance(cell, datetime.timedelta | np.timedelta64):
        return str(np.timedelta64(cell, "us") / _SECOND)
    if isinstance(cell, str | Number | np.generic | datetime.date | datetime.time | UUID) or (
        type(cell).__name__ in ("Interval", "Period")  # what pandas.cut and to_period give
    ):
        return str(cell).strip()
    raise _odd_cell(name, type(cell).__name__)


def _odd_cell(name: Any, found: str) -> TypeError:
    return TypeError(
        f"Column {name!r} of X cannot be read ({found}): each cell of this argument must be a "
        "string, a number or a date. Spread lists and records over columns, or drop the column."
    )

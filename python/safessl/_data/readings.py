"""What the report says about how each column was read."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._serialization import Serializable
from .cells import Strings
from .scales import Scales
from .strings import Categories, Terms
from .table import Table

_LONGEST_LIST = 50  # more columns of numbers than this are summed up


@dataclass(frozen=True)
class ColumnReading(Serializable, class_id="ColumnReading"):
    """How one column of X was read, or several that were read alike.

    Attributes
    ----------
    name : str
        The column's name or position, or a count such as "784 columns".
    kind : {"number", "category", "text", "date", "left out"}
    note : str
        What else there is to know; may be empty.
    """

    name: str
    kind: str
    note: str


def describe_numbers(
    table: Table, positions: NDArray[np.int32], scales: Scales, notes: dict[int, str]
) -> dict[int, ColumnReading]:
    """The readings of the columns of numbers, by their `positions` in the table."""
    # Each column gets the last of these that applies to it.
    texts = [
        ("left out", "a constant, or empty"),
        ("number", "only whether it has a gap varies"),
        ("number", ""),
        ("number", "its gaps are filled, and marked"),
        ("number", "one of many in the same unit, and taken as it is"),
        ("left out", "an id"),
    ]
    with_gaps = scales.flagged[np.isin(scales.flagged, scales.kept)]
    case = np.zeros(len(positions), dtype=int)
    cases: list[Any] = [scales.flagged, scales.kept, with_gaps, scales.unscaled, scales.ids]
    for k, columns in enumerate(cases, start=1):
        case[columns] = k

    readings = {}
    is_noted = np.isin(positions, [j for j, note in notes.items() if note])
    for k, (kind, text) in enumerate(texts):
        listed = positions[case == k]
        is_many = len(positions) > _LONGEST_LIST or k == 4
        if is_many and len(plain := positions[(case == k) & ~is_noted]) > 5:
            summary = "in one unit, and taken as they are" if k == 4 else text.replace("its ", "")
            readings[int(plain[0])] = ColumnReading(f"{len(plain):,} columns", kind, summary)
            listed = positions[(case == k) & is_noted]
        for j in listed.tolist():
            note = "; ".join(filter(None, [notes.get(j), text]))
            readings[j] = ColumnReading(str(table.name(j)), kind, note)
    return readings


def describe_strays(cells: Strings, values: NDArray[np.float64], what: str) -> str:
    """A note on the strings that became gaps in `values`, if any did."""
    strays = cells.positions[np.isnan(values) & (cells.positions >= 0)]
    if not len(strays):
        return ""
    example = cells.distinct[strays[0]][:40]
    if len(strays) == 1:
        return f"1 cell that is not a {what[:-1]}, {example!r}, was read as a gap"
    return f"{len(strays):,} cells that are not {what}, such as {example!r}, were read as gaps"


def describe_strings(cells: Strings, parts: list[Categories | Terms]) -> ColumnReading:
    """The reading of a column of strings that became `parts`."""
    if not parts:
        is_id = len(cells.distinct) > len(cells.positions) / 10 and len(cells.distinct) > 2
        why = "an id" if is_id else "its values are nearly all alike, or all rare"
        return ColumnReading(
            str(cells.name), "left out", why if len(cells.distinct) > 1 else "a constant, or empty"
        )
    notes = [
        f"{part.width:,} words, pairs of words and runs of letters"
        if isinstance(part, Terms)
        else f"{len(part.names):,} categories{', and one for the rare ones' * part.has_rest}"
        for part in parts
    ]
    kind = "text" if isinstance(parts[-1], Terms) else "category"
    return ColumnReading(str(cells.name), kind, "; ".join(reversed(notes)))

"""A table or texts as a matrix: what each column is read as, and the reading of new rows."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from .._serialization import Serializable
from .cells import Cells, Strings, Values
from .dates import DateFormat, find_cycles, find_dates, on_circles
from .frames import as_series
from .leaks import refuse_label_column
from .matrix import Header, Matrix, check_finite, read_numbers, to_dense
from .readings import ColumnReading, describe_numbers, describe_strays, describe_strings
from .scales import Scales, learn_scales
from .strings import Categories, Terms, is_free_text, learn_categories, learn_terms
from .table import Table
from .written_numbers import NumberFormat, find_number_format, refuse_header_row

if TYPE_CHECKING:
    from .._core import Context

__all__ = ["ColumnReading", "Columns", "learn_columns", "refuse_label_column"]

MAX_COLUMNS = 65_536  # of the matrix, unless X has more columns of numbers than that
_MAX_CATEGORIES = 1024  # of one column
# One-hot columns are stored dense up to this many, and up to this many cells.
_DENSE_CATEGORIES, _DENSE_CELLS = 512, 2**26


@dataclass(frozen=True)
class Dates(Serializable, class_id="Dates"):
    """A column of dates: the time itself, and its place in the year, the week and the day."""

    form: DateFormat
    scales: Scales
    periods: NDArray[np.float64]

    @property
    def width(self) -> int:
        return len(self.scales.sources) + 2 * len(self.periods)

    def read(self, cells: Cells, context: Context) -> Matrix:
        seconds = self.form.read(cells)
        time = self.scales.apply(seconds[:, None], has_gaps=True)
        return np.hstack([time, on_circles(seconds, self.periods)])


Part = Dates | Categories | Terms


@dataclass(frozen=True)
class Columns(Serializable, class_id="Columns"):
    """How the columns of X become a matrix: first its numbers, and then each of the `parts`."""

    header: Header
    numbers: NDArray[np.int32]  # the positions of the columns of numbers
    forms: tuple[tuple[int, NumberFormat], ...]  # of those that were held as text
    scales: Scales | None  # of the columns of numbers; None takes them unchanged, without gaps
    parts: tuple[tuple[int, Part], ...]  # each with the position of its column
    is_sparse: bool  # because of the parts; sparse numbers stay sparse in any case
    as_given: bool
    """Whether the fitted X was all finite numbers, which any estimator could take as they are."""
    readings: tuple[ColumnReading, ...]
    """How each column was read, for the report."""

    @property
    def n_features_in_(self) -> int:
        return self.header.width

    @property
    def feature_names_in_(self) -> NDArray[np.object_] | None:
        """The names of the columns, if X was a table and they are strings."""
        return None if self.header.names is None else np.array(self.header.names, dtype=object)

    @property
    def sources(self) -> NDArray[np.intp]:
        """For each column of the matrix, the position of the column of X that it comes from."""
        first = self.numbers if self.scales is None else self.numbers[self.scales.sources]
        return np.concatenate([first, *(np.full(part.width, j) for j, part in self.parts)])

    @property
    def in_one_unit(self) -> bool:
        """Whether the matrix is numbers of one unit, such as pixels, that were not rescaled."""
        scales = self.scales
        return not self.parts and (scales is None or len(scales.unscaled) == len(scales.kept))

    def read(self, X: Any, context: Context) -> Matrix:
        """New rows as a matrix. A row is read the same whatever rows come with it."""
        table = Table(X, may_be_one_column=self.header.width == 1 and not self.as_given)
        if self.header.width > 1 and as_series(X) is not None:
            raise ValueError(
                f"X is a single row or column, but the model was fitted on {self.header.width} "
                "columns. Pass one row as a table too, as in table.iloc[[0]] or table[:1]."
            )
        self.header.check_names(table.rows)
        if table.all_numbers and (not self.parts or table.rows.ndim != 2):
            numbers = read_numbers(table.rows)
            self.header.check_width(numbers)
            if len(self.numbers) < self.header.width:
                numbers = np.ascontiguousarray(to_dense(numbers[:, self.numbers]))
            return self._join(table, numbers, {}, context)
        if table.all_numbers:
            table = Table(to_dense(read_numbers(table.rows)).astype(object))
        self.header.check_width(table.rows)
        forms = dict(self.forms)
        used = set((self.numbers if self.scales is None else self.sources).tolist())
        columns = [
            forms.get(j, NumberFormat()).read(table.cells(j)) if j in used else None
            for j in self.numbers.tolist()
        ]
        return self._join(table, _stack(columns, table), {}, context)

    def _join(
        self, table: Table, numbers: Matrix, known: dict[int, Cells], context: Context
    ) -> Matrix:
        """The matrix, from the columns of numbers and any cells that have been read already."""
        has_gaps = _check_numbers(table, numbers, self.numbers, allow_gaps=self.scales is not None)
        blocks = [numbers if self.scales is None else self.scales.apply(numbers, has_gaps)]
        blocks += [part.read(known.get(j) or table.cells(j), context) for j, part in self.parts]
        return _side_by_side(blocks, self.is_sparse) if self.parts else blocks[0]


def learn_columns(X: Any, context: Context) -> tuple[Columns, Matrix]:
    """Decide, without labels, how to read each column of X. Return that, and X so read."""
    table = Table(X)
    if not table.all_numbers:
        return _learn_table(table, context)
    numbers = read_numbers(table.rows)
    positions = np.arange(numbers.shape[1], dtype=np.int32)
    has_gaps = _check_numbers(table, numbers, positions, allow_gaps=True)
    scales = learn_scales(numbers, context, alone=True)
    readings = describe_numbers(table, positions, scales, {})
    header = Header.of(table.rows)
    columns = Columns(header, positions, (), scales, (), False, not has_gaps, _in_order(readings))
    return columns, scales.apply(numbers, has_gaps)


def _learn_table(table: Table, context: Context) -> tuple[Columns, Matrix]:
    header = Header.of(table.rows)
    numbers: dict[int, NDArray[np.float64]] = {}
    forms: dict[int, NumberFormat] = {}
    written: list[Strings] = []
    others: dict[int, Cells] = {}
    notes: dict[int, str] = {}
    parts: list[tuple[int, Part]] = []
    readings: dict[int, ColumnReading] = {}
    for j in range(header.width):
        cells = table.cells(j)
        if isinstance(cells, Values) and not cells.are_dates:
            numbers[j] = cells.values
        elif (
            dated := (DateFormat(), cells.values)
            if isinstance(cells, Values)
            else find_dates(cells)
        ):
            others[j] = Values(cells.name, dated[1], are_dates=True)
            dates, readings[j] = _learn_dates(cells, *dated, context)
            parts += [(j, dates)] if dates.width else []
        elif isinstance(cells, Strings) and (form := find_number_format(cells)):
            forms[j], numbers[j] = form, form.read(cells)
            written.append(cells)
            notes[j] = describe_strays(cells, numbers[j], "numbers")
        else:
            others[j] = cells

    strings = {j: cells for j, cells in others.items() if j not in readings}
    room = MAX_COLUMNS - 2 * len(numbers) - sum(part.width for _, part in parts)
    for j, (cells, found) in _learn_strings(strings, room, header.width == 1, context).items():
        parts += [(j, part) for part in found]
        readings[j] = describe_strings(cells, found)

    positions, block = np.array(list(numbers), dtype=np.int32), _stack(numbers.values(), table)
    refuse_header_row(written, block)
    has_gaps = _check_numbers(table, block, positions, allow_gaps=True)
    scales = learn_scales(block, context, alone=not parts)
    if others and not parts and not np.ptp(np.nan_to_num(block), axis=0).any():
        raise ValueError(
            "X has nothing to learn from: each of its columns is an id, a constant or empty. "
            "Pass columns that describe the rows."
        )
    readings |= describe_numbers(table, positions, scales, notes)
    n_hot = sum(part.width for _, part in parts if isinstance(part, Categories))
    columns = Columns(
        header=header,
        numbers=positions,
        forms=tuple(forms.items()),
        scales=scales,
        parts=tuple(sorted(parts, key=lambda pair: pair[0])),
        is_sparse=any(isinstance(part, Terms) for _, part in parts)
        or n_hot > min(_DENSE_CATEGORIES, max(64, _DENSE_CELLS / len(block))),
        as_given=not (others or forms or has_gaps),
        readings=_in_order(readings),
    )
    return columns, columns._join(table, block, others, context)


def _learn_dates(
    cells: Cells, form: DateFormat, seconds: NDArray[np.float64], context: Context
) -> tuple[Dates, ColumnReading]:
    cycles = find_cycles(seconds)
    scales = learn_scales(seconds[:, None], context, alone=False, drop_ids=False)
    dates = Dates(form, scales, np.array(list(cycles.values())))
    if not dates.width:
        return dates, ColumnReading(str(cells.name), "left out", "all rows are alike")
    notes = [
        {"dmy": "day first", "mdy": "month first"}.get(form.order),
        cycles and f"with its place in the {', '.join(cycles)}",
        isinstance(cells, Strings) and describe_strays(cells, seconds, "dates"),
    ]
    return dates, ColumnReading(str(cells.name), "date", "; ".join(map(str, filter(None, notes))))


def _learn_strings(
    strings: dict[int, Any], room: int, alone: bool, context: Context
) -> dict[int, tuple[Strings, list[Categories | Terms]]]:
    """Each column's categories, terms, both or neither, within `room` columns for all."""
    # Strings that are all there is are taken as text, be they single words or all repeated.
    texts = [
        j
        for j, cells in strings.items()
        if is_free_text(cells) or (alone and len(cells.distinct) > 1)
    ]
    limit = max(2, min(_MAX_CATEGORIES, room // (2 * len(strings) or 1)))
    found: dict[int, tuple[Strings, list[Categories | Terms]]] = {}
    for j, cells in strings.items():
        found[j] = cells, []
        categories = learn_categories(cells, limit)
        if categories and (j not in texts or any(categories.names)):  # a text shows its own gaps
            found[j][1].append(categories)
            room -= categories.width
    for done, j in enumerate(sorted(texts, key=lambda j: sum(map(len, strings[j].distinct)))):
        terms = learn_terms(strings[j], max(1, room // (len(texts) - done)), context)
        found[j][1].append(terms)
        room -= terms.width
    return found


def _check_numbers(
    table: Table, numbers: Matrix, positions: NDArray[np.int32], *, allow_gaps: bool
) -> bool:
    return check_finite(numbers, lambda j: table.name(int(positions[j])), allow_gaps=allow_gaps)


def _stack(columns: Any, table: Table) -> NDArray[np.float64]:
    """Columns of numbers as a matrix. None stands for a column that is not used."""
    block = np.zeros((table.rows.shape[0], len(columns)))
    for k, column in enumerate(columns):
        if column is not None:
            block[:, k] = column
    return block


def _side_by_side(blocks: list[Matrix], is_sparse: bool) -> Matrix:
    blocks = [block for block in blocks if block.shape[1]]
    if not is_sparse:
        return np.hstack([to_dense(block) for block in blocks], dtype=np.float32)
    blocks = [sp.csr_array(block, dtype=np.float32) for block in blocks]
    return blocks[0] if len(blocks) == 1 else sp.csr_array(sp.hstack(blocks, format="csr"))


def _in_order(readings: dict[int, ColumnReading]) -> tuple[ColumnReading, ...]:
    return tuple(readings[j] for j in sorted(readings))

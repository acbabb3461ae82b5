"""Numbers that are held as text: "12.5", "1.234,5", "$1,200.00", "(3)", "12 kg", "7%"."""

import math
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._serialization import Serializable
from .cells import Cells, Strings, Values

# A column is one of numbers if at most this share of its rows hold something else,
_STRAY_SHARE = 0.05
# or if it has more distinct numbers than a scale of grades has, and only a few distinct others.
_MANY_NUMBERS, _FEW_STRAYS = 12, 5
_LEAST_NAMES = 3  # of a header row; fewer odd cells may share a row by chance
_FEW_UNITS = 8  # one quantity is not given in more units than this
# What people and spreadsheets put where there is no number, besides errors such as "#DIV/0!".
_NO_NUMBER = re.compile(
    r"#\D*(0!)?|[\W_]+|n\.?/?a\.?|nan|<na>|\\n|null|none|nil|missing|unknown|-?inf", re.IGNORECASE
)
_CURRENCY = r"(?:[A-Z]{0,2}[$¢£¥₠-⃀]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|Rs\.?|kr\.?)"
_MINUS = r"\-\N{MINUS SIGN}\N{EN DASH}"
_MEASURE = r"°|(?:°|sq\.? ?)?[^\W\d_]{1,10}[23]?(?:/[^\W\d_]{1,3})?\.?"
_NUMBER = re.compile(
    rf"'?(?P<open>\()?(?P<sign>[+{_MINUS}])?\s*(?P<currency>{_CURRENCY})?\s*(?P<late>[+{_MINUS}(])?"
    r"(?P<digits>[.,]?\d(?:[\d.,]|[\s'\N{RIGHT SINGLE QUOTATION MARK}](?=\d{3}))*)"
    rf"(?P<power>[eE][+-]?\d{{1,3}})?(?P<last>[{_MINUS}](?!\w))?(?P<closed>\))?"
    rf"(?P<space>\s*)(?P<unit>{_CURRENCY}|[%‰]|{_MEASURE})?(?P<close>\))?"
)
_CODE = re.compile(r"[a-zA-Z]\d?|[A-Z]+\d?|st|nd|rd|th")  # after a number, with no space
# Numbers that are not exact, and numbers with decimals amid signs or words that are not known.
_ROUGH = re.compile(r"[<>≤≥~≈]=? ?-?[\d.,]+|[\d.,]+\+")
_DECORATED = re.compile(r"\D{0,12}(?<![^\W_])\d+(?:[.,]\d+)(?:[^\d.,@]{1,12}|\s*[±(/].{1,12})?")
_GROUPING = r"\s'\N{RIGHT SINGLE QUOTATION MARK}"
# By decimal mark. Groups of two digits are India's.
_DIGITS = {
    mark: re.compile(
        rf"(\d*|[1-9]\d{{0,2}}(?:[{other}{_GROUPING}]\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}})"
        rf"(?:[{mark}](\d*))?"
    )
    for mark, other in (".,", ",.")
}


class _Written(NamedTuple):
    with_point: float  # its value if the decimal mark is a point; NaN if it cannot be one
    with_comma: float
    unit: str
    is_code: bool  # its letters may be no unit, as in the seat "12A"


@dataclass(frozen=True)
class NumberFormat(Serializable, class_id="NumberFormat"):
    """How the numbers of a column are written."""

    decimal_mark: str = ""  # "" where the fitted rows did not show it
    unit: str = ""

    def read(self, cells: Cells) -> NDArray[np.float64]:
        """Each row's number; NaN where it holds none, and an error where that is in doubt."""
        if isinstance(cells, Values):
            if cells.are_dates and not np.isnan(cells.values).all():
                raise ValueError(
                    f"Column {cells.name!r} holds dates, but the model was fitted on numbers there."
                )
            return cells.values
        return cells.by_row([self._value(cells, text) for text in cells.distinct], np.nan)

    def _value(self, cells: Strings, text: str) -> float:
        if self.decimal_mark != "," and (value := plain_number(text)) is not None:
            return value
        if (written := _parse(text)) is None or (written.is_code and written.unit != self.unit):
            return np.nan
        is_money = not self.unit and re.fullmatch(_CURRENCY, written.unit)
        if written.unit not in ("", self.unit) and not is_money:
            raise _unsure(cells, text, "its unit is not that of the column's other numbers")
        if not self.decimal_mark and _is_ambiguous(written):
            raise _unsure(cells, text, _WHICH_MARK)
        with_comma = self.decimal_mark == "," or (
            not self.decimal_mark and math.isnan(written.with_point)
        )
        if math.isnan(value := written.with_comma if with_comma else written.with_point):
            raise _unsure(cells, text, f"the column's decimal mark is {self.decimal_mark!r}")
        return value


_WHICH_MARK = "its comma or point may mark either decimals or thousands"


def plain_number(text: str) -> float | None:
    """The finite number that `text` spells as programs do, with true and false as 1 and 0."""
    if text[-1] in "0123456789." and "_" not in text:
        try:
            value = float(text)
        except ValueError:
            return None
        return value if math.isfinite(value) else None
    return {"true": 1.0, "false": 0.0}.get(text.lower()) if len(text) < 6 else None


def find_number_format(cells: Strings) -> NumberFormat | None:
    """How `cells` are written, if they are numbers. Numbers of an unsure form are an error."""
    probe = [text for text in cells.probe() if not _NO_NUMBER.fullmatch(text)]
    found = sum(plain_number(text) is not None or _parse(text) is not None for text in probe)
    if not found or found < len(probe) / 4:
        odd = [text for text in probe if _DECORATED.fullmatch(text) or _ROUGH.fullmatch(text)]
        is_rare = len(cells.distinct) > cells.counts.sum() / 5  # so categories would lose them
        if is_rare and len(odd) > max(_MANY_NUMBERS, 0.8 * len(probe)):
            raise _unsure(cells, odd[0], "there is more to it than a number and a known unit")
        return None

    # Most cells are plain, and are parsed in full only if others raise a doubt.
    is_plain = [plain_number(text) is not None for text in cells.distinct]
    rows = dict(zip(cells.distinct, cells.counts.tolist(), strict=True))
    plain = [text for text, each in zip(cells.distinct, is_plain, strict=True) if each]
    others = {
        text: _parse(text)
        for text, each in zip(cells.distinct, is_plain, strict=True)
        if not each and not _NO_NUMBER.fullmatch(text)
    }
    written = {text: each for text, each in others.items() if each}
    units: Counter[str] = Counter({"": sum(rows[text] for text in plain)})
    for text, each in written.items():
        units[each.unit] += rows[text]
    # Spreadsheets leave a currency sign off some cells, but letters on a few cells are strays.
    unit = max(units, key=lambda each: (_is_symbol(each), units[each], each))
    if _CODE.fullmatch(unit) and not _is_symbol(unit) and units[""] > _STRAY_SHARE * units[unit]:
        unit = ""
    numbers = {text: each for text, each in written.items() if each.unit in ("", unit)}
    strays = [text for text in others if text not in numbers]

    n_rows, n_stray = cells.counts.sum(), sum(rows[text] for text in strays)
    are_many = len(plain) + len(numbers) > _MANY_NUMBERS
    if n_stray > _STRAY_SHARE * n_rows and not (are_many and len(strays) <= _FEW_STRAYS):
        if units.total() > n_rows / 4 and _are_mixed_amounts(plain, written, strays):
            example = next(iter([*plain, *numbers]))
            raise _unsure(cells, strays[0], f"others are written like {example!r}")
        return None
    if not are_many and any(text in written for text in strays):
        return None  # a few choices, such as "3 days" and "2 weeks"
    if unit in ("%", "‰"):
        for text in plain:
            if plain_number(text) != 0:
                raise _unsure(cells, text, f"others in the column end in {unit!r}")
    return NumberFormat(_decimal_mark(cells, plain, numbers), unit)


def refuse_header_row(written: list[Strings], numbers: NDArray[np.float64]) -> None:
    """Raise if a row holds the columns' names, whose name for y would pass for a class.

    `numbers` is rows x all columns of numbers, and `written` are those that came as text. Such a
    row has no number, but in each of those a word that is nowhere else in the row or the column.
    """
    if len(written) < _LEAST_NAMES:
        return
    suspect = np.isnan(numbers).all(axis=1)
    for cells in written:
        suspect &= cells.by_row(cells.counts == 1, False)
    for row in np.flatnonzero(suspect):
        words = [cells.distinct[cells.positions[row]] for cells in written]
        if len(set(words)) == len(words) and not any(map(_NO_NUMBER.fullmatch, words)):
            raise ValueError(
                f"The row of X at position {row} looks like a header: it holds "
                f"{', '.join(map(repr, words[:_LEAST_NAMES]))} where the others hold numbers. Drop "
                "it, or skip the lines above the header, as in pandas.read_csv(path, skiprows=2)."
            )


def _decimal_mark(cells: Strings, plain: list[str], numbers: dict[str, _Written]) -> str:
    if not numbers:
        return "." if any("." in text for text in plain) else ""
    parsed = [*numbers.items(), *((text, _parse(text)) for text in plain if "." in text)]
    written = {text: each for text, each in parsed if each}
    comma = next((text for text, each in written.items() if math.isnan(each.with_point)), None)
    point = next((text for text, each in written.items() if math.isnan(each.with_comma)), None)
    if comma and point:
        raise _unsure(cells, comma, f"it has a decimal comma, and {point!r} a decimal point")
    if comma or point:
        return "," if comma else "."
    for text, each in written.items():
        if _is_ambiguous(each):
            raise _unsure(cells, text, _WHICH_MARK)
    return ""


def _parse(text: str) -> _Written | None:
    if not (parts := _NUMBER.fullmatch(unicodedata.normalize("NFKC", text))):
        return None
    signs = [parts[name] for name in ("open", "sign", "late", "last") if parts[name]]
    brackets = bool(parts["closed"]) + bool(parts["close"])
    if len(signs) > 1 or brackets != signs.count("("):
        return None
    values = []
    for pattern in _DIGITS.values():
        value = math.nan
        if digits := pattern.fullmatch(parts["digits"]):
            whole = "".join(filter(str.isdigit, digits[1]))
            value = float(f"0{whole}.{digits[2] or 0}{parts['power'] or ''}")
        values.append(-value if signs and signs != ["+"] else value)
    if not any(map(math.isfinite, values)):
        return None
    unit = (parts["currency"] or "") + (parts["unit"] or "")
    is_name = len(unit) > 2 and unit.isalpha() and unit.istitle()  # as in "12 Broadway"
    is_code = is_name or not (parts["space"] or _is_symbol(unit) or not _CODE.fullmatch(unit))
    if not _is_symbol(unit) and len(unit) > 2:
        unit = unit.lower().rstrip(".").removesuffix("s")  # "1 day" and "2 Days"
    return _Written(values[0], values[1], unit, is_code)


def _is_symbol(unit: str) -> bool:
    return unit in ("%", "‰") or re.fullmatch(_CURRENCY, unit) is not None


def _is_ambiguous(written: _Written) -> bool:
    return abs(written.with_point - written.with_comma) > 0


def _are_mixed_amounts(plain: list[str], written: dict[str, _Written], strays: list[str]) -> bool:
    """Whether decimals, units or bounds show these to be amounts, and not codes such as "12A"."""
    if 2 * sum(re.match(r"[A-Z]+-?\d", text) is not None for text in strays) > len(strays):
        return False  # codes such as "V45", among which "250.01" is one too
    if sum(not _is_symbol(unit) for unit in {each.unit for each in written.values()}) > _FEW_UNITS:
        return False
    amounts = {text for text in [*plain, *written] if "." in text or "," in text}
    amounts |= {text for text, each in written.items() if each.unit and not each.is_code}
    return len(amounts | set(filter(_ROUGH.fullmatch, strays))) > _MANY_NUMBERS


def _unsure(cells: Strings, text: str, why: str) -> ValueError:
    row = np.argmax(cells.positions == cells.distinct.index(text))
    return ValueError(
        f"Column {cells.name!r} holds numbers as text, and {text!r} (at position {row}) cannot be "
        f"read for sure: {why}. Convert the column to numbers of one unit; pandas.read_csv takes "
        "decimal= and thousands=."
    )

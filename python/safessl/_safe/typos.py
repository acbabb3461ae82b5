"""Class names that look like slips of the keyboard."""

import difflib
from typing import Any

import numpy as np
from numpy.typing import NDArray

_ALIKE = 0.8  # difflib's ratio; one wrong letter in five
_MOST_SLIPS = 2  # letters; with more, "subtropical storm" would pass for "tropical storm"
_MOST_COMPARED = 20_000  # pairs of names


def find_typos(names: list[Any], counts: NDArray[np.intp]) -> tuple[tuple[str, str], ...]:
    """Each class with one label whose name is nearly that of a class with more, and that class."""
    if not all(isinstance(name, str) for name in names):
        return ()
    usual = {_plain(name): name for name, n in zip(names, counts, strict=True) if n > 1}
    lone = [name for name, n in zip(names, counts, strict=True) if n == 1]
    found = []
    for name in lone[: _MOST_COMPARED // max(len(usual), 1)]:
        # "room 12" is no typo of "room 11".
        rivals = [each for each in usual if _digits(each) == _digits(name)]
        swapped = [each for each in rivals if sorted(each) == sorted(_plain(name))]
        alike = difflib.get_close_matches(_plain(name), rivals, cutoff=_ALIKE)
        if close := [each for each in alike if _slips(_plain(name), each) <= _MOST_SLIPS] + swapped:
            found.append((name, usual[close[0]]))
    return tuple(found)


def _slips(name: str, other: str) -> int:
    """The letters to change, add or drop to turn one name into the other."""
    steps = difflib.SequenceMatcher(None, name, other).get_opcodes()
    return sum(max(b - a, d - c) for step, a, b, c, d in steps if step != "equal")


def _plain(name: str) -> str:
    return name.strip().casefold()[:100]


def _digits(name: str) -> list[str]:
    return list(filter(str.isdigit, name))

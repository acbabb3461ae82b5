"""Strings that are neither numbers nor dates: categories, and free text."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from .. import _core
from .._serialization import Serializable
from .cells import Cells, Strings, as_strings, plain_spelling
from .matrix import Matrix
from .written_numbers import plain_number

if TYPE_CHECKING:
    from .._core import Context, Struct

# A word, or two letters of a script that is written without spaces.
_WORD = re.compile(r"[\u0e00-\u0eff\u2e80-\U0003ffff]{2}|(?<![^\W_])[^\W\d_]{2,}(?![^\W_])")
_LEAST_WORDS = 1.5  # in an average cell of free text; an id such as "Order 17" has at most one
_LEAST_RARE_SHARE = 0.2  # of the rows of free text hold a string too rare to be a category
_LEARNED_LETTERS = 4_000_000  # a vocabulary settles within so much text


@dataclass(frozen=True)
class Categories(Serializable, class_id="Categories"):
    """One column for each of `names`, in which "" is a gap, and perhaps one for all the rest."""

    names: tuple[str, ...]
    has_rest: bool

    @property
    def width(self) -> int:
        return len(self.names) + self.has_rest

    def read(self, cells: Cells, context: Context) -> Matrix:
        """The one-hot rows, as CSR."""
        strings, index = as_strings(cells), {name: j for j, name in enumerate(self.names)}
        rest = len(self.names) if self.has_rest else -1
        found = [index.get(_category(text), rest) for text in strings.distinct]
        columns = strings.by_row(found, index.get("", rest)).astype(np.int32)
        indptr = np.r_[0, np.cumsum(columns >= 0)].astype(np.int32)
        ones = np.ones(indptr[-1], dtype=np.float32)
        return sp.csr_array((ones, columns[columns >= 0], indptr), (len(columns), self.width))


def learn_categories(cells: Strings, limit: int) -> Categories | None:
    """At most `limit` categories, if `cells` have any that are common enough to tell rows apart."""
    n_rows, counts = len(cells.positions), Counter[str]()
    if len(cells.distinct) < cells.counts.sum():  # which spares the work on a column of ids
        for text, count in zip(cells.distinct, cells.counts.tolist(), strict=True):
            counts[_category(text)] += count
    least, n_filled = _least_rows(n_rows), int(cells.counts.sum())
    common = [name for name, count in counts.items() if count >= least]
    if sum(counts[name] for name in common) < n_filled / 20:
        common = []  # a few repeated rows do not make categories of ids
    counts[""] = n_rows - n_filled
    common += [""] * (counts[""] >= least)
    names = sorted(common, key=lambda name: (-counts[name], name))[: limit - 1]
    n_rest = n_rows - sum(counts[name] for name in names)
    categories = Categories(tuple(sorted(names)), has_rest=n_rest >= least)
    return categories if categories.width > 1 else None


def _least_rows(n_rows: int) -> int:
    """The rows that a category needs. Labels are few, and would hardly fall on a rarer one."""
    return min(max(2, n_rows // 500), 5)


def _category(text: str) -> str:
    """One name for "Oslo" and "oslo", and for "01" and the number 1 that it may come as."""
    number = plain_number(text) if len(text) < 16 else None  # longer ones would be rounded
    return plain_spelling(text) if number is None else repr(number).removesuffix(".0")


@dataclass(frozen=True)
class Terms(Serializable, class_id="Terms"):
    """One column for each word, pair of words and run of letters; see cpp/data/terms.hpp."""

    hashes: NDArray[np.uint32]
    idf: NDArray[np.float32]

    @property
    def width(self) -> int:
        return len(self.hashes)

    def read(self, cells: Cells, context: Context) -> Matrix:
        """The tf-idf rows, as CSR. A row has length 1, or 0 if none of its terms is known."""
        strings = as_strings(cells)
        texts = [*strings.distinct, ""][: None if np.any(strings.positions < 0) else -1]
        rows = _core.weigh_terms({"hashes": self.hashes, "idf": self.idf}, _pack(texts), context)
        # SciPy would widen the indices to the type of indptr.
        indptr = rows["indptr"].astype(np.int32 if rows["indptr"][-1] < 2**31 else np.int64)
        matrix = sp.csr_array((rows["values"], rows["indices"], indptr), (len(texts), self.width))
        in_order = np.array_equal(strings.positions, np.arange(len(texts)))
        return matrix if in_order else matrix[strings.positions]


def is_free_text(cells: Strings) -> bool:
    """Whether `cells` hold several words each, in too many ways for categories to cover."""
    rare = cells.counts[cells.counts < 5].sum()
    probe = cells.probe()
    return bool(
        rare > _LEAST_RARE_SHARE * cells.counts.sum()
        and sum(len(_WORD.findall(text[:100])) for text in probe) >= _LEAST_WORDS * len(probe)
    )


def learn_terms(cells: Strings, limit: int, context: Context) -> Terms:
    """At most `limit` terms. A text counts once, however many rows repeat it."""
    texts = cells.distinct
    if (n_letters := sum(map(len, texts))) > _LEARNED_LETTERS:
        # Long texts are learned from by their beginnings, so that enough of them take part.
        count = min(len(texts), max(2000, len(texts) * _LEARNED_LETTERS // n_letters))
        drawn = np.random.default_rng(0).choice(len(texts), count, replace=False)
        texts = [texts[i][: _LEARNED_LETTERS // min(count, 1000)] for i in drawn.tolist()]
    return Terms(**_core.learn_vocabulary(_pack(texts), limit, context))


def _pack(texts: list[str]) -> Struct:
    """The core's `Texts`, in one case and one Unicode form."""
    folded = [unicodedata.normalize("NFKC", text).casefold() for text in texts]
    letters = "".join(folded).encode("utf-32-le", errors="surrogatepass")
    starts = np.cumsum([0, *map(len, folded)])
    return {"letters": np.frombuffer(letters, dtype="<u4"), "starts": starts}

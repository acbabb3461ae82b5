"""Which rows of y are unlabeled, and the class of each of the others.

Every form of y is first reduced to its distinct values and each row's position among them, so the
rules only ever look at a handful of values.
"""

import warnings
from collections import Counter
from numbers import Number
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike, NDArray
from sklearn.exceptions import DataConversionWarning

from .cells import find_distinct, is_missing, plain_spelling, without_views

# What a missing cell turns into when NumPy or pandas casts its column to text.
_MISSING_AS_TEXT = ("nan", "NaN", "<NA>")
# What people type into a cell that has no label. Any of these might also be a class.
_PLACEHOLDERS = ("?", "-", "na", "n/a", "#n/a", "none", "null", "unlabeled", "unlabelled")
# How pandas, polars and pyarrow find and drop nulls. With nulls left in, integers become floats.
_NULL_METHODS = (("isna", "dropna"), ("is_null", "drop_nulls"), ("is_null", "drop_null"))
# Fewer different numbers than this may well be codes with one label each.
_LEAST_AMOUNTS = 20


class Labels(NamedTuple):
    """One reading of y."""

    codes: NDArray[np.int32]
    """Each row's position in `classes`, or -1 if it is unlabeled."""
    classes: NDArray[Any]
    """The sorted classes, in the type that `predict` should return."""
    marker: Any
    """The value that stands for "unlabeled" besides missing cells, or None."""


class _Column(NamedTuple):
    values: NDArray[Any]  # distinct
    positions: NDArray[np.intp]  # of each row in `values`; -1 for a missing cell
    text_dtype: type  # what text classes are returned as


def read_labels(y: ArrayLike, unlabeled: Any = "auto", *, supervised: bool = False) -> Labels:
    """Decide which rows of `y` are unlabeled, by the rules that `encode_labels` states.

    A `supervised` estimator takes a y of only -1 and 1 as two classes.
    """
    column = _read_column(y)
    labels = _read(column, unlabeled, supervised)
    if len(labels.classes) == 0:
        raise ValueError(
            f"y has no labeled rows: all {len(labels.codes)} of its rows are unlabeled. "
            "Label at least one row of each class."
        )
    if len(labels.classes) == 1:
        marker = labels.marker
        marked = _matches(column.values, marker).any()
        raise ValueError(
            f"The labeled rows of y hold only one class, {labels.classes.tolist()[0]!r}. "
            "Label at least one row of each of two or more classes."
            + (f" If {marker!r} is a class, pass unlabeled=None." if marked else "")
        )
    return labels


def read_partial_labels(y: ArrayLike, unlabeled: Any = "auto") -> Labels:
    """`read_labels` for a y whose labeling has only begun: it may have one class, or none."""
    column = _read_column(y)
    # While labels are being gathered, a few 1s among many -1s are the first labels of one class.
    counts, minus_one = _counts(column), _matches(column.values, -1)
    has_begun = not counts[0] and len(column.values) == 2 and minus_one.any()
    if has_begun and str(unlabeled) == "auto" and counts[1:][minus_one] > counts[1:][~minus_one]:
        unlabeled = -1
    return _read(column, unlabeled, supervised=False)


def labeled_rows(y: ArrayLike, marker: Any) -> tuple[NDArray[np.bool_], NDArray[Any]]:
    """The mask of the rows that are neither missing nor `marker`, and their labels.

    Nothing is guessed, and any number of classes is accepted, so that a later y can be read the
    way that `read_labels` read the first.
    """
    codes, classes, _ = _encode(_read_column(y), marker)
    mask = codes >= 0
    return mask, classes[codes[mask]]


def encode_labels(y: ArrayLike, unlabeled: Any = "auto") -> tuple[NDArray[np.int32], NDArray[Any]]:
    """Turn any form of labels into integers, with -1 for the unlabeled rows.

    The estimators of this package do this themselves. Use it for tools that cannot take missing
    or mixed labels, such as ``GridSearchCV`` and scikit-learn's semi-supervised estimators.

    Parameters
    ----------
    y : array-like of shape (n_samples,)
        A list, an array, or a pandas, polars or pyarrow column of numbers or text. Missing cells
        (NaN, None, ``pd.NA``, null, masked or blank text) are always unlabeled.
    unlabeled : "auto", None or a label, default="auto"
        The value that also marks an unlabeled row; None means that no value does. "auto" takes
        -1 (also as -1.0 or "-1"), except that beside missing cells and one other class, -1 is a
        class. It raises where y has two readings: only -1 and 1; -1, 0 and 1 with -1 outnumbered;
        or missing cells, -1 and two other classes.

    Returns
    -------
    codes : ndarray of shape (n_samples,)
        Each row's position in `classes`, or -1.
    classes : ndarray of shape (n_classes,)
        The sorted classes.

    Examples
    --------
    >>> from safessl import encode_labels
    >>> codes, classes = encode_labels(["spam", None, "ham", ""])
    >>> codes.tolist(), classes.tolist()
    ([1, -1, 0, -1], ['ham', 'spam'])
    """
    codes, classes, _ = read_labels(y, unlabeled)
    return codes, classes


def count_labels(y: ArrayLike) -> Counter[Any]:
    """How many rows of `y` hold each value. None counts the missing cells."""
    column = _read_column(y)
    return Counter(dict(zip([None, *column.values.tolist()], _counts(column), strict=True)))


def marker_of(counts: Counter[Any], unlabeled: Any) -> Any:
    """The marker of a y that is held in parts, from the sum of their `count_labels`."""
    values = [value for value in counts if value is not None]
    tally = np.array([counts[value] for value in [None, *values]])
    return _choose_marker(np.array(values, dtype=object), tally, unlabeled, supervised=False)


def _read(column: _Column, unlabeled: Any, supervised: bool) -> Labels:
    labels = _encode(column, _choose_marker(column.values, _counts(column), unlabeled, supervised))
    if _are_amounts(labels):
        raise ValueError(
            f"Unknown label type: continuous. The {np.sum(labels.codes >= 0):,} labeled rows of y "
            f"hold {len(labels.classes):,} different numbers, from {labels.classes[0]} to "
            f"{labels.classes[-1]}, which look like amounts and not classes. Cut amounts into "
            "classes first. If these are classes, give them as text, or number them from 0."
        )
    return labels


def _are_amounts(labels: Labels) -> bool:
    """Whether the classes are whole numbers that behave as prices or ages do."""
    if labels.classes.dtype.kind not in "iuf" or len(labels.classes) < _LEAST_AMOUNTS:
        return False
    counts = np.bincount(labels.codes[labels.codes >= 0])
    values = labels.classes.astype(float)
    steps = np.diff(values)
    # Classes that are numbered fill a range, or much of one that begins at 0 or 1.
    if steps.mean() < 1.1 or (steps.mean() < 4 and -1 <= values[0] <= 1 + 5 * steps.mean()):
        return False
    # Two amounts are equal about half as often as they are one step apart. Codes repeat far more.
    equal = np.sum(counts * (counts - 1) / 2)
    adjacent = np.sum((counts[1:] * counts[:-1])[steps == steps.min()])
    return bool(np.mean(counts == 1) > 0.4 and equal <= adjacent + counts.sum() / 10)


def _counts(column: _Column) -> NDArray[np.intp]:
    """The number of missing cells, and then of each value."""
    return np.bincount(column.positions + 1, minlength=len(column.values) + 1)


def _choose_marker(
    values: NDArray[Any], counts: NDArray[np.intp], unlabeled: Any, supervised: bool
) -> Any:
    if isinstance(unlabeled, str) and unlabeled == "auto":
        return _guess_marker(values, counts[1:], counts[0], supervised)
    if is_missing(unlabeled):
        return None
    if not np.isscalar(unlabeled):
        raise ValueError(
            "unlabeled must be 'auto', None or the one value that marks an unlabeled row, "
            f"got {unlabeled!r}."
        )
    return unlabeled


def _guess_marker(
    values: NDArray[Any], counts: NDArray[np.intp], n_missing: int, supervised: bool
) -> Any:
    """-1 unless that is a class, and an error if in doubt."""
    minus_one = _matches(values, -1)

    if not minus_one.any():
        for value in values.tolist():
            # To a supervised model "none" may well be a class; "None" is a missing cell as text.
            if _text(value).lower() in _PLACEHOLDERS and (not supervised or value == "None"):
                raise ValueError(
                    f"y holds {value!r}, which may mark unlabeled rows. Pass "
                    f"unlabeled={value!r} if it does, or unlabeled=None if it is a class."
                )

    text = next((text for text in _MISSING_AS_TEXT if _matches(values, text).any()), None)
    if n_missing or text:
        n_others = np.sum(~minus_one & ~_matches(values, text))
        if not minus_one.any():
            return text or -1
        if n_others < 2:
            return text
        raise ValueError(
            "y has both missing cells and -1, so -1 may mark more unlabeled rows or be a class. "
            "Pass unlabeled=-1 if it marks unlabeled rows, or unlabeled=None if it is a class."
        )

    if not minus_one.any():
        return -1

    zero, one = _matches(values, 0), _matches(values, 1)
    if one.any() and np.all(minus_one | one):
        if supervised:
            return None
        raise ValueError(
            "y holds only -1 and 1: either two classes and no unlabeled rows, or one class and "
            "unlabeled rows. If -1 is a class, pass unlabeled=None and give unlabeled rows NaN or "
            "None. If -1 marks unlabeled rows, label some rows of a second class."
        )
    if zero.any() and one.any() and np.all(minus_one | zero | one):
        n_minus_one, n_zero, n_one = (counts[each].sum() for each in (minus_one, zero, one))
        if n_minus_one < max(n_zero, n_one):
            raise ValueError(
                f"y holds -1, 0 and 1 ({n_minus_one}, {n_zero} and {n_one} rows), which has three "
                "readings. Pass unlabeled=-1 if -1 marks unlabeled rows, unlabeled=0 if 0 does "
                "(as in SVMlight files), or unlabeled=None if all three are classes."
            )
    return -1


def _encode(column: _Column, marker: Any) -> Labels:
    kept = np.flatnonzero(~_matches(column.values, marker))
    classes, ranks = np.unique(_as_classes(column.values[kept], column), return_inverse=True)
    code_of = np.full(len(column.values) + 1, -1, dtype=np.int32)  # the last serves position -1
    code_of[kept] = ranks
    return Labels(code_of[column.positions], classes, marker)


def _as_classes(values: NDArray[Any], column: _Column) -> NDArray[Any]:
    """`values` in one plain type, or an error if they cannot be classes."""
    if values.dtype == object and len(values):
        cells = values.tolist()
        if all(isinstance(cell, str) for cell in cells):
            values = values.astype(column.text_dtype)
        elif all(isinstance(cell, Number | np.bool_) for cell in cells):
            values = np.array(cells)
            values = values.astype(float) if values.dtype == object else values
        else:
            kinds = ", ".join(map(repr, {type(cell): cell for cell in cells}.values()))
            raise ValueError(
                f"Unknown label type: the labels in y ({kinds}) must be all numbers or all text. "
                "Convert them, or if one value marks unlabeled rows, pass it as unlabeled=."
            )
    if values.dtype.kind == "c":
        raise ValueError("Complex data not supported: the labels in y must be integers or text.")
    if values.dtype.kind == "f":
        if np.isinf(values).any():
            raise ValueError("Input y contains infinity. Mark an unlabeled row with NaN or -1.")
        if len(fractions := values[values != np.round(values)]):
            raise ValueError(
                f"Unknown label type: continuous. y holds {fractions[0]}, but classes must be "
                "whole numbers or text. Cut a continuous target into classes first."
            )
    if values.dtype.kind in "OU":
        spelling: dict[str, str] = {}
        for cell in values.tolist():
            if (other := spelling.setdefault(plain_spelling(cell), cell)) != cell:
                raise ValueError(
                    f"The classes {other!a} and {cell!a} in y differ only by spaces, case or "
                    "Unicode form. Spell them alike if they are one class, or else rename one."
                )
    return values


def _matches(values: NDArray[Any], marker: Any) -> NDArray[np.bool_]:
    """Which values are the marker. A number and its text count as the same."""
    if marker is None:
        return np.zeros(len(values), dtype=bool)
    if values.dtype.kind in "biuf" and isinstance(marker, int | float):
        return np.asarray(values == marker)
    wanted = _text(marker)
    return np.array([_text(value) == wanted for value in values.tolist()], dtype=bool)


def _text(value: Any) -> str:
    """One spelling for -1, -1.0, "-1", " -1.0" and the like."""
    text = value.decode("latin-1") if isinstance(value, bytes) else str(value)
    text = text.strip().replace("\N{MINUS SIGN}", "-")
    whole, _, decimals = text.partition(".")
    if whole.lstrip("+-").isdigit() and not decimals.strip("0"):
        return whole.lstrip("+")
    return text


def _read_column(y: Any) -> _Column:
    cells, present = _present_cells(y)
    if cells.dtype.kind in "OT":
        # Each NaN would be a key of its own.
        listed = [None if type(cell) is float and cell != cell else cell for cell in cells.tolist()]
        try:
            distinct, inverse = find_distinct(listed)
        except TypeError as error:
            raise ValueError(
                f"Unknown label type: each row of y must hold one number or one text ({error})."
            ) from None
        values = np.fromiter(distinct, dtype=object, count=len(distinct))
    else:
        values, inverse = np.unique(cells, return_inverse=True)

    if values.dtype.kind in "OSU":
        real = np.array([not is_missing(value) for value in values.tolist()], dtype=bool)
    else:
        real = values == values
    positions = np.full(len(present), -1, dtype=np.intp)
    positions[present] = np.where(real, np.cumsum(real) - 1, -1)[inverse]
    return _Column(values[real], positions, str if isinstance(y, list | tuple) else object)


def _present_cells(y: Any) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """The cells that the container itself does not hold as null, and the mask of their rows."""
    y = _one_dimensional(y)
    if isinstance(y, np.ma.MaskedArray):
        return y.compressed(), ~np.ma.getmaskarray(y)
    y = without_views(y)
    for find, drop in _NULL_METHODS:
        if hasattr(y, find) and hasattr(y, drop):
            return np.asarray(getattr(y, drop)()), ~np.asarray(getattr(y, find)())
    return np.asarray(y), np.ones(len(y), dtype=bool)


def _one_dimensional(y: Any) -> Any:
    if y is None:
        raise ValueError(
            "This estimator requires y to be passed, but the target y is None. "
            "Give a label for some rows, and -1 or a missing value for the others."
        )
    if sp.issparse(y):
        raise ValueError("y is a sparse matrix. Pass a dense column with one label a row.")
    if isinstance(y, list | tuple):
        y = np.array(y, dtype=object)  # left to itself, NumPy turns ["a", nan] into text
    elif not hasattr(y, "is_null") and (isinstance(y, np.matrix) or not hasattr(y, "shape")):
        y = np.asarray(y)
    shape = y.shape if hasattr(y, "shape") else (len(y),)
    if len(shape) == 1:
        return y
    if tuple(shape[1:]) != (1,):
        raise ValueError(
            f"y should be a 1d array with one label a row, got an array of shape {shape}. Pass "
            "the label column alone; for one-hot labels, the position of each row's 1, or -1."
        )
    warnings.warn(
        "A column-vector y was passed when a 1d array was expected. Its one column is used.",
        DataConversionWarning,
        stacklevel=2,
    )
    names = getattr(y, "column_names", getattr(y, "columns", None))
    return y[:, 0] if names is None else y[names[0]]

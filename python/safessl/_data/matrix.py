"""A matrix of numbers: its checks, and the form that the core takes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, validate_data

from .._serialization import Serializable
from .frames import check_container

if TYPE_CHECKING:
    from .._core import Struct


# A checked X: a float32 or float64 array, or a CSR matrix with sorted, distinct indices.
type Matrix = Any

_RECIPE = (
    "a ColumnTransformer (SimpleImputer, OneHotEncoder), or use SafeClassifier, which reads such "
    "tables as they are."
)


def read_features(estimator: BaseEstimator, X: Any, *, reset: bool) -> Matrix:
    """X, checked against what `estimator` was fitted on, or recorded there if `reset`."""
    check_container(X)
    if not reset:
        _check_labels(X, getattr(estimator, "column_labels_", None))
    elif (labels := _labels(X)) is not None:
        estimator.column_labels_ = labels
    X = _convert(X, partial(validate_data, estimator, reset=reset), [np.float64, np.float32])
    names = getattr(estimator, "feature_names_in_", None)
    check_finite(X, lambda j: j if names is None else names[j], allow_gaps=False)
    return X


def read_numbers(X: Any) -> Matrix:
    """X as a matrix, which may have gaps. Small integers, such as pixels, become float32."""
    dtype = np.result_type(X.dtype, np.float32) if hasattr(X, "dtype") else None
    is_small = dtype == np.float32
    return _convert(X, check_array, [np.float32] if is_small else [np.float64, np.float32])


def _convert(X: Any, check: Callable[..., Matrix], dtypes: list[type]) -> Matrix:
    if np.ma.is_masked(X):  # NumPy would read what lies under the mask
        X = X.astype(float).filled(np.nan)
    with _explaining(X):
        X = check(X, accept_sparse="csr", dtype=dtypes, order="C", ensure_all_finite=False)
    if sp.issparse(X) and not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X


@dataclass(frozen=True)
class Header(Serializable, class_id="Header"):
    """The columns that a model was fitted on, which new rows must have too."""

    width: int
    names: tuple[str, ...] | None  # of a table whose column names are strings
    labels: tuple[str, ...] | None  # of any other table, as text

    @classmethod
    def of(cls, X: Any) -> Header:
        model = _Model()
        validate_data(model, X, skip_check_array=True)
        names = getattr(model, "feature_names_in_", None)
        return cls(model.n_features_in_, None if names is None else tuple(names), _labels(X))

    def check_names(self, X: Any) -> None:
        """Raise, or warn, as scikit-learn does if X's columns have other names."""
        _check_labels(X, self.labels)
        model = _Model()
        if self.names is not None:
            model.feature_names_in_ = np.array(self.names, dtype=object)
        with _explaining(X):
            validate_data(model, X, reset=False, skip_check_array=True)

    def check_width(self, X: Any) -> None:
        if X.shape[1] != self.width:
            raise ValueError(
                f"X has {X.shape[1]} features, but {_Model.__name__} is expecting {self.width} "
                f"features as input. {_SAME_COLUMNS}"
            )


# What scikit-learn records names on. Its messages call the model by the name of this class.
_Model = type("SafeClassifier", (BaseEstimator,), {})
_SAME_COLUMNS = "Pass the columns that it was fitted on, in the same order."


def _labels(X: Any) -> tuple[str, ...] | None:
    """A table's column names if they are not strings, which scikit-learn does not check."""
    names = list(X.columns) if hasattr(X, "iloc") and X.ndim == 2 else []
    return None if all(type(name) is str for name in names) else tuple(map(str, names))


def _check_labels(X: Any, fitted: tuple[str, ...] | None) -> None:
    if fitted is None or not hasattr(X, "iloc") or X.ndim != 2:
        return
    for position, (name, wanted) in enumerate(zip(map(str, X.columns), fitted, strict=False)):
        if name != wanted:
            raise ValueError(
                f"X has the column {name} at position {position}, where the model was fitted on "
                f"{wanted}. {_SAME_COLUMNS} If only the names differ, pass X.to_numpy()."
            )


@contextmanager
def _explaining(X: Any) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError) as error:
        if (explained := _explain(X, error)) is None:
            raise
        raise ValueError(explained) from error


def _explain(X: Any, error: Exception) -> str | None:
    """scikit-learn's error with the remedy added, for the mistakes that users make most."""
    message = str(error)
    if "features as input" in message:
        return f"{message} {_SAME_COLUMNS}"
    if "feature names should match" in message:
        return f"{message}Pass the columns that model.feature_names_in_ lists, in that order."
    if "NAType" in message:
        return f"X has gaps (pd.NA). Fill them first, with {_RECIPE}"
    has_text = "could not convert string" in message
    suspects = getattr(X, "columns", ()) if has_text or isinstance(error, TypeError) else ()
    if names := [name for name in suspects if not _is_numeric(X[name])]:
        return (
            f"X has text, dates or other objects in {_name_columns(names)} ({message}). "
            f"Correct any stray cells, or encode the columns with {_RECIPE}"
        )
    if has_text:
        return (
            f"X must hold numbers, but has text ({message}). Put raw text through a "
            f"TfidfVectorizer, and a table through {_RECIPE}"
        )
    return None


def _is_numeric(column: Any) -> bool:
    cells = np.asarray(column)
    return cells.dtype.kind in "biuf" or all(isinstance(cell, Real | None) for cell in cells)


def _name_columns(names: list[Any]) -> str:
    listed = ", ".join(map(repr, names[:5]))
    return f"column{'s' * (len(names) > 1)} {listed}{', ...' * (len(names) > 5)}"


def check_finite(X: Matrix, name: Callable[[int], Any], *, allow_gaps: bool) -> bool:
    """Whether X has gaps. Infinity is an error, and so is a gap that is not allowed."""
    values = X.data if sp.issparse(X) else X
    with np.errstate(over="ignore", invalid="ignore"):
        if np.isfinite(np.vdot(values, values)):  # one pass, and no array the size of X
            return False
    gaps = np.isnan(values)
    if (bad := np.isinf(values)).any():
        message = "X holds infinity in {}. Clip those values, or drop their rows."
    elif not gaps.any() or (allow_gaps and not sp.issparse(X)):
        return bool(gaps.any())
    elif allow_gaps:
        bad, message = gaps, "X is sparse, and has gaps (NaN) in {}. Fill them, or make X dense."
    else:
        bad, message = gaps, "X has gaps (NaN) in {}. Fill them first, with " + _RECIPE
    columns = np.unique(X.indices[bad]) if sp.issparse(X) else np.flatnonzero(bad.any(axis=0))
    raise ValueError(message.format(_name_columns([name(j) for j in columns[:6].tolist()])))


def to_dense(X: Matrix) -> Matrix:
    """X as an array, which it may be already."""
    return X.toarray() if sp.issparse(X) else X


def to_core(X: Matrix) -> Struct:
    """A checked X as the core's `Input`, without copying its values."""
    precision = "floats" if X.dtype == np.float32 else "doubles"
    shape = {"count": X.shape[0], "columns": X.shape[1]}
    if not sp.issparse(X):
        return {**shape, precision: X}
    return {**shape, precision: X.data[: X.nnz], "indptr": X.indptr, "indices": X.indices[: X.nnz]}

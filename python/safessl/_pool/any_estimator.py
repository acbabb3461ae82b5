"""Fitting any scikit-learn classifier on partly labeled rows, and reading what it says."""

import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, get_tags
from sklearn.utils.validation import has_fit_parameter
lazy import pandas as pd

from .._base.estimator import Classifier
from .._base.scores import Codes, Output
from .._base.weights import Weights
from .._data.frames import count_rows, take_rows
from .._data.matrix import Matrix
from .._methods.kernel_machine import KernelMachine

if TYPE_CHECKING:
    from .._core import Context


_PROBE_ROWS = 50  # unlabeled ones, in the small fit that tells a supervised model


def final_step(model: Any) -> Any:
    """The estimator that a pipeline ends in, however deeply nested; or `model` itself."""
    return final_step(model[-1]) if isinstance(model, Pipeline) else model


def for_codes(estimator: BaseEstimator, classes: NDArray[Any]) -> BaseEstimator:
    """A clone whose parameters speak of encoded labels where they spoke of the user's."""
    code_of = {label: code for code, label in enumerate(classes.tolist())}

    def code(path: str, label: Any) -> int:
        if label not in code_of:
            raise ValueError(f"{path} names {label!r}, but y's classes are {list(code_of)}.")
        return code_of[label]

    changes: dict[str, Any] = {}
    for path, value in (estimator := clone(estimator)).get_params().items():
        name = path.rpartition("__")[2]
        if name == "unlabeled":
            changes[path] = -1
        elif name in ("class_prior", "class_weight") and isinstance(value, Mapping):
            changes[path] = {code(path, label): share for label, share in value.items()}
        elif name == "pos_label" and value is not None:
            changes[path] = code(path, value)
        elif name == "irrelevant":
            changes[path] = code_of.get(value)
        elif name == "candidates" and isinstance(value, Mapping):  # get_params does not look inside
            changes[path] = {key: for_codes(each, classes) for key, each in value.items()}
        elif name == "candidates" and isinstance(value, list | tuple):
            changes[path] = [for_codes(each, classes) for each in value]
    estimator.set_params(**changes)
    return estimator


def seeded(model: BaseEstimator, seed: int) -> BaseEstimator:
    """A clone in which every unset random_state is `seed`, and scores are by class, not by pair."""
    changes: dict[str, Any] = {}
    for path, value in model.get_params().items():
        name = path.rpartition("__")[2]
        if name == "random_state" and value is None:
            changes[path] = seed
        elif name == "decision_function_shape":
            changes[path] = "ovr"
    (model := clone(model)).set_params(**changes)
    return model


def is_supervised(model: BaseEstimator, X: Any, codes: Codes) -> bool:
    """Whether `model` takes -1 for a class, and so must be given the labeled rows alone."""
    if isinstance(final_step(model), Classifier) or np.all(codes >= 0):
        return False
    rows = np.union1d(np.flatnonzero(codes >= 0), np.flatnonzero(codes < 0)[:_PROBE_ROWS])
    try:
        with warnings.catch_warnings(action="ignore"):
            return -1 in getattr(fit_rows(model, X, codes, rows), "classes_", ())
    except Exception:  # it may need more rows; if it is broken, its real fit will say so
        return False


def fit_rows(
    model: BaseEstimator, X: Any, y: NDArray[Any], rows: NDArray[np.intp], **options: Any
) -> Any:
    """A clone that is fitted on `rows` of X and y."""
    return clone(model).fit(take_rows(columns_for(model, X, rows), rows), y[rows], **options)


def columns_for(model: BaseEstimator, X: Any, rows: NDArray[np.intp]) -> Any:
    """X as a model that was fitted on `rows` takes it: of a precomputed kernel, their columns."""
    return _safe_indexing(X, rows, axis=1) if get_tags(model).input_tags.pairwise else X


def plain_reading(X: Matrix, classes: NDArray[Any]) -> dict[str, Any]:
    """The `reading` of a model that takes the matrix X, without column names or a marker."""
    return {"classes_": classes, "unlabeled_": None, "n_features_in_": X.shape[1]}


def fit_supervised(
    model: BaseEstimator,
    X: Matrix,
    codes: Codes,
    reading: dict[str, Any],
    context: Context,
    weights: Weights | None = None,
) -> Any:
    """A clone that is fitted on the labeled rows, and predicts the user's classes.

    `reading` holds the attributes, such as `classes_`, that reading X and y has given.
    """
    # A model that cannot take weights does without, for they also act on the pool's trust and cut.
    if weights is not None and (
        np.all(weights == 1) or not has_fit_parameter(model, "sample_weight")
    ):
        weights = None
    if not _is_ours(model):
        named, rows = with_names(X, reading.get("feature_names_in_")), np.flatnonzero(codes >= 0)
        options = {} if weights is None else {"sample_weight": weights[rows]}
        return fit_rows(model, named, reading["classes_"][codes], rows, **options)
    model = clone(model)
    model._check_parameters()
    vars(model).update(reading)
    model._fit(X, codes, context, *([] if weights is None else [weights]))
    return model


def output_of(
    model: Any, X: Matrix, classes: NDArray[Any], names: NDArray[Any] | None, context: Context
) -> Output:
    """`read_output` for an X that is checked already, and whose columns have these `names`."""
    if _is_ours(model):
        return cast(Output, model._output(X, context))
    return read_output(model, with_names(X, names), classes)


def _is_ours(model: Any) -> bool:
    return isinstance(model, KernelMachine) and model._supervised


def with_names(X: Matrix, names: NDArray[Any] | None) -> Any:
    """X as a frame again if it came as one, since a pipeline may pick its columns by name."""
    if names is None or not isinstance(X, np.ndarray):
        return X
    return pd.DataFrame(X, columns=names, copy=False)


def read_output(model: Any, X: Any, classes: NDArray[Any]) -> Output:
    """Any fitted classifier's output on X. `classes` are the labels that it was fitted with.

    The scores are its decision values, or else its probabilities, or else its labels.
    """
    predicted = np.asarray(model.predict(X))
    if predicted.shape != (count_rows(X),) or not np.isin(predicted, classes).all():
        raise ValueError("its predict must give every row one of the classes, and never -1")
    labels = np.searchsorted(classes, predicted).astype(np.int32)
    is_complete = np.array_equal(getattr(model, "classes_", classes), classes)
    scores = None
    for method in ("decision_function", "predict_proba"):
        if scores is None and is_complete and hasattr(model, method):
            values = np.asarray(getattr(model, method)(X), dtype=np.float64)
            if values.shape == labels.shape and len(classes) == 2:
                scores = np.c_[np.zeros(len(values)), values]
            elif values.shape == (len(labels), len(classes)):
                scores = values
    if scores is None:
        scores = np.zeros((len(labels), len(classes)))
    # Label spreading, for one, has no probabilities for a row far from all others.
    blank = ~np.isfinite(scores).all(axis=1) | ~scores.any(axis=1)
    scores = np.where(blank[:, None], labels[:, None] == np.arange(len(classes)), scores)
    if len(classes) == 2:
        return Output(labels, scores[:, 1] - scores[:, 0])
    return Output(labels, scores - scores.mean(axis=1, keepdims=True))

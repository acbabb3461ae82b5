"""Migrate the coefficients of a format 1 kernel machine to LIBSVM's layout, as in format 2."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from .format2_layout import State


def migrate_kernel_machine(class_id: str, state: State) -> None:
    """Replace the attributes in `state`, that of a fitted kernel machine, whose layout changed."""
    class_count = len(state["classes_"])
    if class_id == "SVM":  # `support_vectors_` was not saved, and stays absent
        order, counts, state["dual_coef_"] = _group_by_class(state["dual_coef_"], class_count)
        state["support_"], state["n_support_"] = state["support_"][order], counts.astype(np.int32)
    if state["one_against_one_"]:
        state["model_"] = _build_pairwise_model(state["model_"], class_count)


def _build_pairwise_model(model: State, class_count: int) -> State:
    """Convert a "Model" with one output for each class pair, positive for the second class."""
    model = {**model, "intercept": -model["intercept"]}
    if model["linear"]:  # it has no support vectors
        return {**model, "coef": -model["coef"], "n_support": [0] * class_count}
    pair_coef = model["coef"].reshape(len(model["intercept"]), -1)
    order, counts, coef = _group_by_class(pair_coef, class_count)
    basis = _reorder_rows(model["basis"], order)
    return {**model, "basis": basis, "coef": coef, "n_support": counts.tolist()}


def _group_by_class(
    coef: NDArray[Any], class_count: int
) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[Any]]:
    """Sort the columns of `coef`, of shape (class pairs, support vectors), by class.

    Return the permutation, the number of support vectors of each class, and `SVC`'s `dual_coef_`.
    """
    first, second = np.triu_indices(class_count, 1)
    pairs, rows = np.nonzero(coef)
    values = coef[pairs, rows]
    row_class = np.where(values > 0, second[pairs], first[pairs])
    other_class = first[pairs] + second[pairs] - row_class
    classes = np.zeros(coef.shape[1], dtype=np.intp)
    classes[rows] = row_class
    packed = np.zeros((class_count - 1, coef.shape[1]), dtype=coef.dtype)
    packed[other_class - (other_class > row_class), rows] = values if class_count == 2 else -values
    order = np.argsort(classes, kind="stable")
    return order, np.bincount(classes, minlength=class_count), packed.take(order, axis=1)


def _reorder_rows(rows: State, order: NDArray[np.intp]) -> State:
    """Return a copy of the "Rows" struct `rows`, permuted by `order`."""
    shape = rows["count"], rows["columns"]
    rows = {**rows, "norms": rows["norms"][order]}
    if not len(rows["indptr"]):
        return {**rows, "values": rows["values"].reshape(shape)[order].ravel()}
    matrix = sp.csr_matrix((rows["values"], rows["indices"], rows["indptr"]), shape)[order]
    indptr = matrix.indptr.astype(np.int64)
    return {**rows, "values": matrix.data, "indices": matrix.indices, "indptr": indptr}

"""Dealing labeled rows to the folds that hold them out."""

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray


def deal_folds(
    labels: NDArray[np.integer], n_folds: int, order: NDArray[np.integer]
) -> NDArray[np.int32]:
    """The fold that holds out each labeled row, evenly by class; -1 for a class's only label.

    `labels` are class codes from 0. The rows go to the folds in turn, class after class, and
    within a class as they come in `order`, a permutation of the rows.
    """
    order = order[np.argsort(labels[order], kind="stable")]
    order = order[np.bincount(labels)[labels[order]] > 1]
    folds = np.full(len(labels), -1, dtype=np.int32)
    folds[order] = np.arange(len(order)) % n_folds
    return folds


def deal_groups(
    counts: sp.csr_array, n_folds: int, order: NDArray[np.integer]
) -> NDArray[np.int32]:
    """The fold that holds out each group, from a groups x classes count of labeled rows.

    Each group of `order` in turn goes to the fold that has least of its classes so far. No fold
    takes all of a class: a group that would complete one in every fold gets -1, as do those that
    `order` leaves out.
    """
    totals = counts.sum(axis=0)
    held = np.zeros((n_folds, len(totals)), dtype=np.int64)
    sizes = np.zeros(n_folds, dtype=np.int64)
    folds = np.full(counts.shape[0], -1, dtype=np.int32)
    for group in order:
        cells = slice(counts.indptr[group], counts.indptr[group + 1])
        classes, rows = counts.indices[cells], counts.data[cells]
        allowed = np.flatnonzero(np.all(held[:, classes] + rows < totals[classes], axis=1))
        if len(allowed):
            # The rise in the sum of the squared shares that the folds hold of each class.
            crowding = held[np.ix_(allowed, classes)] @ (rows / totals[classes] ** 2)
            folds[group] = fold = allowed[np.lexsort((sizes[allowed], crowding))[0]]
            held[fold, classes] += rows
            sizes[fold] += rows.sum()
    return folds

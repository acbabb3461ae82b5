"""A table's columns, each as wide as it matters to a model.

An atlas is made without labels, so it gives a column that says nothing as much room as one that
decides the class. Rows that are chosen to differ should differ in the columns that decide.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data.matrix import Matrix, to_dense

MOST_COLUMNS = 512  # the regression's time grows with their square
_RIDGE = 0.1  # of a column's variance, so that columns that repeat each other share their weight
_FARTHEST = 3  # in standard deviations, so that one odd cell does not set a row apart


class Emphasis(NamedTuple):
    means: NDArray[np.float64]
    spreads: NDArray[np.float64]
    weights: NDArray[np.float64]
    """Their squares add up to 1, unless all rows have one class."""

    @classmethod
    def of(cls, X: Matrix, classes: NDArray[Any]) -> Emphasis:
        """By a ridge regression of the rows' predicted `classes` on their standardized columns."""
        rows = to_dense(X).astype(np.float64)
        means, spreads = rows.mean(axis=0), np.where(np.ptp(rows, axis=0) > 0, rows.std(axis=0), 1)
        rows = (rows - means) / spreads
        targets = classes[:, None] == np.unique(classes)
        system = rows.T @ rows + _RIDGE * len(rows) * np.eye(rows.shape[1])
        slopes = np.linalg.solve(system, rows.T @ (targets - targets.mean(axis=0)))
        return cls(means, spreads, np.linalg.norm(slopes, axis=1) / (np.linalg.norm(slopes) or 1))

    def place(self, X: Matrix) -> NDArray[np.float64]:
        """A point for each row, of length about 1.

        Rows that are odd in all columns are drawn to the center, or each would seem new.
        """
        standard = ((to_dense(X) - self.means) / self.spreads).clip(-_FARTHEST, _FARTHEST)
        oddness = np.mean(standard**2, axis=1, keepdims=True).clip(1)
        return np.asarray(standard * self.weights / oddness)

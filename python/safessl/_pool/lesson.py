"""What the members learn from: some rows, their labels, and the folds that hold those out."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._base.scores import Codes
from .._base.weights import Weights
from .._data.folds import deal_folds
from .._data.rows import ReadRows

if TYPE_CHECKING:
    from .._core import Context

FOLDS = 5
_MANY_LABELS, _FEW_FOLDS = 5000, 3  # with so many labels, a fold loses little by holding out more

_MOST_OUTPUTS = 2000  # folds x classes, with which a member's time and memory grow


class Lesson(NamedTuple):
    rows: NDArray[np.intp]
    """The positions in the fitted X of the surveyed rows, and then of the other labeled ones."""
    X: ReadRows
    codes: Codes
    fold: Codes
    """For each labeled row, the fold that holds it out, or -1."""
    weights: Weights
    """For each labeled row, with a mean of about 1 in each class."""
    classes: NDArray[Any]
    seed: int
    context: Context

    @classmethod
    def of(
        cls,
        X: ReadRows,
        codes: Codes,
        weights: Weights,
        nodes: NDArray[np.intp],
        classes: NDArray[Any],
        seed: int,
        context: Context,
    ) -> Lesson:
        """The lesson of `nodes` and of all labeled rows. `weights` are of all rows."""
        rows = np.r_[nodes, np.setdiff1d(np.flatnonzero(codes >= 0), nodes, assume_unique=True)]
        if len(nodes) < len(codes):
            X, codes, weights = X[rows], codes[rows], weights[rows]
        fold = deal(codes, np.random.default_rng(seed))
        return cls(rows, X, codes, fold, weights[codes >= 0], classes, seed, context)

    @property
    def labeled(self) -> NDArray[np.intp]:
        return np.flatnonzero(self.codes >= 0)

    @property
    def held_out(self) -> list[NDArray[np.intp]]:
        """Each fold's places among the labeled rows."""
        return [np.flatnonzero(self.fold == each) for each in range(self.fold.max() + 1)]

    @property
    def folds(self) -> _core.Folds:
        return _core.Folds(self.codes, self.fold, self.weights)


def deal(codes: Codes, rng: np.random.Generator) -> Codes:
    """A lesson's `fold`."""
    labels = codes[codes >= 0]
    n_folds = min(
        FOLDS if len(labels) <= _MANY_LABELS else _FEW_FOLDS, int(np.bincount(labels).max())
    )
    n_folds = min(n_folds, max(2, _MOST_OUTPUTS // (int(labels.max()) + 1)))
    return deal_folds(labels, n_folds, np.argsort(rng.random(len(labels))))

"""The work that needs no labels: a sample of the rows, its views and its graphs."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._base.scores import Codes
from .._data.matrix import Matrix, to_core
from .lesson import FOLDS

if TYPE_CHECKING:
    from .._core import Context, Struct

MOST_COLUMNS = 65_536


class Survey(NamedTuple):
    nodes: NDArray[np.intp]
    """The rows of X that were surveyed, in order."""
    columns: NDArray[Any] | None
    """The columns that were, if not all."""
    core: _core.Survey


class Atlas(NamedTuple):
    """The small part of a survey that tells where rows lie, for choosing among them."""

    columns: NDArray[Any] | None
    core: _core.Atlas

    @classmethod
    def of(cls, survey: Survey, n_classes: int) -> Atlas:
        return cls(survey.columns, _core.Atlas(survey.core, n_classes))

    def place(self, X: Matrix, context: Context) -> Struct:
        """The core's `Places`."""
        return self.core.place(in_columns(X, self.columns), context)


def plan(X: Matrix, codes: Codes, max_memory: float) -> Struct:
    """The core's `Budget`: the rows to survey, and the members to fit at once."""
    job = {
        "labeled": np.count_nonzero(codes >= 0),
        "rows": X.shape[0],
        "columns": min(X.shape[1], MOST_COLUMNS),
        "filled": (X[:: X.shape[0] // 1000 + 1] != 0).sum(axis=1).mean(),
        "classes": int(codes.max()) + 1,
        "folds": FOLDS,
        "max_memory": max_memory,
    }
    budget = _core.plan(job)
    if budget["nodes"] < X.shape[0]:
        # A round number, so that a few more labels seldom change what a warm start keeps.
        budget["nodes"] -= budget["nodes"] % max(1, 10 ** int(np.log10(budget["nodes"])) // 4)
    return budget


def survey_rows(X: Matrix, n_nodes: int, with_graph: bool, seed: int, context: Context) -> Survey:
    nodes = np.arange(X.shape[0])
    if n_nodes < len(nodes):
        nodes = np.sort(np.random.default_rng(seed).choice(len(nodes), n_nodes, replace=False))
        X = X[nodes]
    columns = _busiest_columns(X)
    return Survey(nodes, columns, _core.survey(in_columns(X, columns), with_graph, seed, context))


def in_columns(X: Matrix, columns: NDArray[Any] | None) -> Struct:
    return to_core(X if columns is None else X[:, columns])


def _busiest_columns(X: Matrix) -> NDArray[Any] | None:
    """Of very many columns, as in hashed text, those that the most rows use; else None."""
    if X.shape[1] <= MOST_COLUMNS:
        return None
    uses = np.asarray((X != 0).sum(axis=0)).ravel()
    return np.sort(np.argsort(-uses, kind="stable")[:MOST_COLUMNS])

"""Labels spread over a nearest-neighbor graph."""

import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning

from .. import _core
from .._base.docs import shared_docs
from .._base.estimator import Classifier
from .._base.rules import Rule, at_least
from .._base.scores import Codes, Output, as_scores
from .._data.matrix import Matrix, to_core

if TYPE_CHECKING:
    from .._core import Context, Struct


@shared_docs
class GraphClassifier(Classifier, class_id="GraphClassifier"):
    """Poisson learning on a nearest-neighbor graph.

    Each labeled row is a source of its class, which diffuses along the edges. The scores are then
    shifted until the classes' shares are near the estimated ones, or equal `class_prior`.
    Any row, fitted or new, scores the weighted mean of its neighbors. It suits data in which near
    rows share a class, such as images and embeddings. The cost grows with rows x nodes.

    Parameters
    ----------
    n_neighbors : int, default=10
        The neighbors of each row.
    n_components : int, default=64
        Distances are taken along this many principal directions, which removes noise.
    max_nodes : int, default=40000
        With more rows, the graph holds the labeled ones and a sample of the rest.
    {class_prior}
    {class_weight}
    tol : float, default=1e-3
        The relative residual at which the diffusion stops.
    {common}

    Attributes
    ----------
    {classes_}
    {class_prior_}
    {transduction_}
    n_nodes_ : int
        The rows in the graph; fewer than in X if it was sampled.

    References
    ----------
    Calder, Cook, Thorpe and Slepcev, "Poisson learning: graph based semi-supervised learning at
    very low label rates", ICML, 2020.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from safessl import GraphClassifier
    >>> X, truth = make_blobs(200, centers=[[-4, 0], [4, 0]], random_state=0)
    >>> y = truth.copy()
    >>> y[20:] = -1
    >>> GraphClassifier().fit(X, y).predict([[-4, 1], [4, -1]]).tolist()
    [0, 1]
    """

    _rules: ClassVar[Mapping[str, Rule]] = {
        "n_neighbors": at_least(1),
        "n_components": at_least(1),
        "max_nodes": at_least(2),
    }

    def __init__(
        self,
        *,
        n_neighbors: int = 10,
        n_components: int = 64,
        max_nodes: int = 40_000,
        class_prior: Mapping[Any, float] | None = None,
        class_weight: Mapping[Any, float] | str | None = None,
        tol: float = 1e-3,
        unlabeled: Any = "auto",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.n_components = n_components
        self.max_nodes = max_nodes
        self.class_prior = class_prior
        self.class_weight = class_weight
        self.tol = tol
        self.unlabeled = unlabeled
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _fit(self, X: Matrix, codes: Codes, context: Context) -> NDArray[Any]:
        options = {name: getattr(self, name) for name in (*self._rules, "tol")}
        shares = self._settle_prior(X, codes, {"kernel": "rbf"}, context)
        if shares is None or shares.moved:  # the slack is for the chance in a labeled ratio
            options["slack"] = 0
        self.columns_ = _columns_to_keep(X)
        options["seed"] = self._seed()
        fitted = _core.fit_graph(self._to_core(X), self._targets(codes, 1, 0), options, context)
        if fitted["status"] != "converged":
            warnings.warn(
                "GraphClassifier used up its steps before the labels had spread over the graph. "
                "Raise tol or n_neighbors, lower max_nodes, or label more rows.",
                ConvergenceWarning,
                stacklevel=4,
            )
        self.model_ = fitted["model"]
        self.n_nodes_ = self.model_["nodes"]["count"]
        return fitted["scores"].argmax(axis=1)

    def _output(self, X: Matrix, context: Context) -> Output:
        scores = _core.graph_scores(self.model_, self._to_core(X), context)
        return Output.of(as_scores(scores))

    def _to_core(self, X: Matrix) -> Struct:
        return to_core(X if self.columns_ is None else X[:, self.columns_])


def _columns_to_keep(X: Matrix) -> NDArray[np.intp] | None:
    """The columns that hold a value, if most do not; None for all.

    The model has `n_components` weights for each column, and an empty column's are all 0.
    """
    used = np.flatnonzero(np.bincount(X.indices, X.data != 0) if sp.issparse(X) else X.any(axis=0))
    return used if 0 < len(used) < X.shape[1] / 2 else None

"""The supervised baseline."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from .._base.docs import shared_docs
from .._base.rules import NONE, Rule, at_least
from .._base.scores import Codes, Output, Scores
from .._base.weights import Weights
from .._data.matrix import Matrix
from .kernel_machine import KernelMachine

if TYPE_CHECKING:
    from .._core import Context


@shared_docs
class SVM(KernelMachine, class_id="SVM"):
    """The support vector machine, fitted on the labeled rows alone.

    It minimizes ``|w|^2 / 2 + C * sum(hinge(y * f))`` with a free bias, one class against one, and
    so is the same model as scikit-learn's ``SVC``. The kernel is always exact: the cost grows with
    rows x support vectors, or for a linear kernel with the entries of X.

    Parameters
    ----------
    {C}
    {kernel}
    gamma : float, "scale" or None, default="scale"
        The coefficient of the "rbf" and "poly" kernels. "scale" is scikit-learn's formula, and
        None is 1 / the summed column variances, both on the labeled rows.
    {class_weight}
    {max_memory}
    tol : float, default=1e-3
        The optimality violation at which the solver stops.
    max_iter : int, optional
        The most solver steps for a pair of classes. The default grows with the rows.
    {common}

    Attributes
    ----------
    {classes_}
    support_ : ndarray of shape (n_support,)
        The positions in X of the support vectors, class after class.
    support_vectors_ : {ndarray, sparse matrix} of shape (n_support, n_features)
        Those rows of X. It is empty for a precomputed kernel.
    n_support_ : ndarray of shape (n_classes,)
        The number of support vectors in each class.
    dual_coef_ : ndarray of shape (n_classes - 1, n_support)
        Their signed weights against each other class, laid out as in ``SVC``. Three or more classes
        have an output for each pair, in the order (0, 1), (0, 2), ..., (1, 2), ..., and as in
        ``SVC`` it is positive for the first.
    {machine_}

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from safessl import SVM
    >>> X, truth = make_blobs(200, centers=[[-4, 0], [4, 0]], random_state=0)
    >>> y = truth.copy()
    >>> y[20:] = -1
    >>> SVM().fit(X, y).predict([[-4, 1], [4, -1]]).tolist()
    [0, 1]
    """

    _supervised = True
    n_components = 0  # not a parameter: the kernel is always exact
    _rules: ClassVar[Mapping[str, Rule]] = {"max_iter": at_least(1) | NONE}

    def __init__(
        self,
        *,
        C: float = 10.0,
        kernel: str = "rbf",
        gamma: float | str | None = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        class_weight: Mapping[Any, float] | str | None = None,
        max_memory: float = 2048.0,
        tol: float = 1e-3,
        max_iter: int | None = None,
        unlabeled: Any = "auto",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.class_weight = class_weight
        self.max_memory = max_memory
        self.tol = tol
        self.max_iter = max_iter
        self.unlabeled = unlabeled
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model. If that fails, an earlier fit stays as it was.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            All rows, labeled or not.
        y : array-like of shape (n_samples,)
            Their labels. An unlabeled row holds -1 or is missing; see `unlabeled`.
        sample_weight : array-like of shape (n_samples,), optional
            Multiplies each labeled row's `C`.

        Returns
        -------
        self
        """
        return self._fit_weighted(X, y, sample_weight)

    def _fit(
        self, X: Matrix, codes: Codes, context: Context, weights: Weights | None = None
    ) -> None:
        fitted = self._fit_svm(X, codes, context, weights, self.max_iter)
        self.support_ = fitted["support"]
        self.support_vectors_ = (
            np.empty((0, 0)) if self.kernel == "precomputed" else X[self.support_]
        )
        self.n_support_ = np.array(fitted["n_support"], dtype=np.int32)
        self.dual_coef_ = fitted["dual_coef"]
        if self.one_against_one_ and not self.model_["linear"]:
            # The model holds the same numbers, and they are most of it: keep one array for both.
            self.dual_coef_ = self.model_["coef"] = self.model_["coef"].reshape(
                self.dual_coef_.shape
            )

    def _output(self, X: Matrix, context: Context) -> Output:
        labels, scores = super()._output(X, context)
        if scores.ndim == 1:  # as in LIBSVM, the second class wins at exactly 0
            labels = (scores >= 0).astype(np.int32)
        return Output(labels, scores)

    def _margins(self, X: Matrix, context: Context) -> Scores:
        """Scores of the shape of `decision_function`, but better suited to a softmax.

        Votes hide how narrowly a class won. With many classes these are each one's lowest score
        against any other.
        """
        if self.one_against_one_:
            return self._vote(X, context)[1]
        return self._output(X, context).scores

    def _drop_diagnostics(self) -> None:
        """Delete what only describes the fit, and is large with many classes. It still predicts."""
        del self.support_vectors_, self.dual_coef_
        del self.n_iter_, self.objective_, self.objective_curves_, self.violation_

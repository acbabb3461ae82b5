"""The SVM for a performance measure, supervised and self-trained."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._base.docs import shared_docs
from .._base.rules import Rule, at_least
from .._base.scores import Codes, best_class
from .._data.matrix import Matrix
from .._safe.measures import TakesMeasure
from .kernel_machine import KernelMachine, class_scores, kernel_options, run_method

if TYPE_CHECKING:
    from .._core import Context, Struct


class _MeasureMachine(TakesMeasure, KernelMachine):
    max_iter: int

    def _fit_with(
        self, method: Callable[..., Struct], X: Matrix, codes: Codes, rows: Any, context: Context
    ) -> Struct:
        """Run one of the core's two functions, on `rows` only unless that is None."""
        measure = self._measure()
        positive = measure.positive(self.classes_)
        if self.class_weight is not None and not measure.is_accuracy:
            raise ValueError(
                f"class_weight has no meaning for measure={self.measure!r}, which weighs the "
                "classes itself. Leave it out; to favor recall, use measure='fbeta' with beta > 1."
            )
        share = self._targets(codes, self.C, 0)["prior"][positive]
        if self.k is not None:
            n_unlabeled = int(np.count_nonzero(codes < 0))
            counted = n_unlabeled or len(codes)
            measure.check_k(counted, "unlabeled rows" if n_unlabeled else "rows")
            share = self.k / counted
        # A precomputed kernel keeps its columns, for new rows come with all of them.
        if rows is not None and self.kernel != "precomputed":
            X, codes = X[rows], codes[rows]
        options = measure.to_core() | {"share": share, "positive": positive}
        targets = self._targets(codes, self.C, 0)
        fitted = run_method(self, partial(method, measure=options), X, targets, context)
        self._set_fitted(fitted)
        return fitted


@shared_docs
class SVMPerf(_MeasureMachine, class_id="SVMPerf"):
    """An SVM that is trained for a performance measure, on the labeled rows alone.

    It minimizes ``|w|^2 / 2 + C * loss``, where the loss is a convex upper bound on
    ``100 * (1 - measure)`` over all labeled rows at once. Each round of its cutting-plane method
    costs one sort and one product with the kernel.

    Parameters
    ----------
    {measure}
    C : float, default=10
        The cost of a percentage point of loss. For accuracy the model is the SVM whose cost a row
        is ``100 * C / labeled rows``, one class against the rest. For "balanced_accuracy" those
        costs go by the inverse of each class's size, and for "f1_macro" by the root of that.
    {kernel}
    {gamma}
    {class_weight}
        For accuracy only.
    {n_components}
    {max_memory}
    tol : float, default=1e-3
        The relative duality gap at which it stops; for the measures that take many classes, the
        optimality violation.
    max_iter : int, default=10000
        The most cutting planes.
    {common}

    Attributes
    ----------
    {classes_}
    {machine_}

    Notes
    -----
    Under a ranking measure, `predict` uses the threshold that the top labeled rows exceed: as many
    as are positive, or the share that `k` is of the unlabeled rows (of all, if there are none).

    References
    ----------
    Joachims, "A support vector method for multivariate performance measures", ICML, 2005.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from safessl import SVMPerf
    >>> X, y = make_blobs([90, 10], centers=[[-3, 0], [3, 0]], random_state=0)
    >>> SVMPerf(measure="f1").fit(X, y).predict([[-3, 1], [3, 0]]).tolist()
    [0, 1]
    """

    _supervised = True

    def __init__(
        self,
        *,
        measure: str = "accuracy",
        beta: float = 1.0,
        k: int | None = None,
        pos_label: Any = None,
        C: float = 10.0,
        kernel: str = "rbf",
        gamma: float | str | None = None,
        degree: int = 3,
        coef0: float = 0.0,
        class_weight: Mapping[Any, float] | str | None = None,
        n_components: int | None = None,
        max_memory: float = 2048.0,
        tol: float = 1e-3,
        max_iter: int = 10_000,
        unlabeled: Any = "auto",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.measure = measure
        self.beta = beta
        self.k = k
        self.pos_label = pos_label
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.class_weight = class_weight
        self.n_components = n_components
        self.max_memory = max_memory
        self.tol = tol
        self.max_iter = max_iter
        self.unlabeled = unlabeled
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _fit(self, X: Matrix, codes: Codes, context: Context) -> None:
        rows = np.flatnonzero(codes >= 0) if np.any(codes < 0) else None
        self._fit_with(_core.fit_svmperf, X, codes, rows, context)


@shared_docs
class SelfSVMPerf(_MeasureMachine, class_id="SelfSVMPerf"):
    """`SVMPerf`, retrained on its own labels for the unlabeled rows until they settle.

    It is the simplest way to use unlabeled rows for a measure, and it is not safe: it can make its
    first mistakes larger. `UMVP` is the safe one.

    Parameters
    ----------
    {measure}
    C : float, default=10
        The cost of a percentage point of loss, as in `SVMPerf`.
    {kernel}
    {gamma}
    {class_prior}
        Under a ranking measure, that share of them is labeled positive.
    {class_weight}
        For accuracy only.
    {n_components}
    {max_memory}
    max_rounds : int, default=25
        The most times that it retrains.
    tol : float, default=1e-3
        As in `SVMPerf`, and the share of the labels that may still change when they are settled.
    max_iter : int, default=10000
        The most cutting planes in one fit.
    {common}

    Attributes
    ----------
    {classes_}
    {class_prior_}
    {transduction_}
    {machine_}

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from safessl import SelfSVMPerf
    >>> X, y = make_blobs(200, centers=[[-4, 0], [4, 0]], random_state=0)
    >>> y[20:] = -1
    >>> SelfSVMPerf(measure="f1").fit(X, y).predict([[-4, 1], [4, -1]]).tolist()
    [0, 1]
    """

    _rules: ClassVar[Mapping[str, Rule]] = {"max_rounds": at_least(0)}

    def __init__(
        self,
        *,
        measure: str = "accuracy",
        beta: float = 1.0,
        k: int | None = None,
        pos_label: Any = None,
        C: float = 10.0,
        kernel: str = "rbf",
        gamma: float | str | None = None,
        degree: int = 3,
        coef0: float = 0.0,
        class_prior: Mapping[Any, float] | None = None,
        class_weight: Mapping[Any, float] | str | None = None,
        n_components: int | None = None,
        max_memory: float = 2048.0,
        max_rounds: int = 25,
        tol: float = 1e-3,
        max_iter: int = 10_000,
        unlabeled: Any = "auto",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.measure = measure
        self.beta = beta
        self.k = k
        self.pos_label = pos_label
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.class_prior = class_prior
        self.class_weight = class_weight
        self.n_components = n_components
        self.max_memory = max_memory
        self.max_rounds = max_rounds
        self.tol = tol
        self.max_iter = max_iter
        self.unlabeled = unlabeled
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _fit(self, X: Matrix, codes: Codes, context: Context) -> NDArray[Any]:
        self._settle_prior(X, codes, kernel_options(self), context)
        method = partial(_core.fit_self_svmperf, rounds=self.max_rounds)
        return best_class(class_scores(self._fit_with(method, X, codes, None, context)["scores"]))

"""The transductive SVM by label switching."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from .. import _core
from .._base.docs import shared_docs
from .kernel_machine import SemiSupervisedMachine

if TYPE_CHECKING:
    from .._core import Context, Struct


@shared_docs
class TSVM(SemiSupervisedMachine, class_id="TSVM"):
    """A semi-supervised SVM that searches for the labels of the unlabeled rows.

    It minimizes the SVM's objective over the model and over those labels, with the class counts
    that `class_prior_` implies, by alternately fitting and relabeling while their cost rises to
    `C_unlabeled`. While those are the labeled ratio, the smaller class may exceed its count by one
    standard error. Many classes are fitted one against the rest. It can do worse than `SVM` where
    classes overlap or the counts are wrong.

    Parameters
    ----------
    {C}
    {C_unlabeled}
    {kernel}
    {gamma}
    {class_prior}
    {class_weight}
    {n_components}
    {max_memory}
    {stopping}
    {common}

    Attributes
    ----------
    {classes_}
    {class_prior_}
    {transduction_}
    {machine_}

    References
    ----------
    Joachims, "Transductive inference for text classification using support vector machines",
    ICML, 1999.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from safessl import TSVM
    >>> X, truth = make_blobs(200, centers=[[-4, 0], [4, 0]], random_state=0)
    >>> y = truth.copy()
    >>> y[20:] = -1
    >>> TSVM().fit(X, y).predict([[-4, 1], [4, -1]]).tolist()
    [0, 1]
    """

    def __init__(
        self,
        *,
        C: float = 10.0,
        C_unlabeled: float | None = None,
        kernel: str = "rbf",
        gamma: float | str | None = None,
        degree: int = 3,
        coef0: float = 0.0,
        class_prior: Mapping[Any, float] | None = None,
        class_weight: Mapping[Any, float] | str | None = None,
        n_components: int | None = None,
        max_memory: float = 2048.0,
        tol: float = 1e-3,
        max_iter: int = 100,
        unlabeled: Any = "auto",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.C = C
        self.C_unlabeled = C_unlabeled
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.class_prior = class_prior
        self.class_weight = class_weight
        self.n_components = n_components
        self.max_memory = max_memory
        self.tol = tol
        self.max_iter = max_iter
        self.unlabeled = unlabeled
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _solve(
        self, X: Struct, kernel: Struct, targets: Struct, options: Struct, context: Context
    ) -> Struct:
        return _core.fit_tsvm(X, kernel, targets, options, context)

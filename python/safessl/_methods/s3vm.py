"""The semi-supervised SVM by the concave-convex procedure."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

from .. import _core
from .._base.docs import shared_docs
from .._base.rules import FRACTION, Rule, one_of
from .kernel_machine import SemiSupervisedMachine

if TYPE_CHECKING:
    from .._core import Context, Struct


# With k classes the mean label is only 2 / k above -1. A high unlabeled cost then pins nearly every
# row to a score of -1, and the solver's passes grow with that cost and steeply with k. So past
# this many classes the default cost falls as 1 / k^2.
_MOST_CLASSES_AT_FULL_COST = 12


@shared_docs
class S3VM(SemiSupervisedMachine, class_id="S3VM"):
    """A semi-supervised SVM that pushes its boundary away from the unlabeled rows.

    It adds ``C_unlabeled * min(1 - flat, hinge(|f|))`` for each unlabeled row to the SVM's
    objective, holds their mean score fixed, and descends by the concave-convex procedure, one
    warm-started solve a round. Many classes are fitted one against the rest.
    It can do worse than `SVM` where classes overlap.

    Parameters
    ----------
    {C}
    {C_unlabeled}
        Under the balance "labels" it also falls with the square of the classes, past 12.
    flat : float, default=0.2
        Rows that score within this of the boundary are not pushed to either side.
    balance : {"auto", "scores", "labels"}, default="auto"
        Where the unlabeled rows' mean score is held. "scores" is where the supervised SVM has it,
        after a shift to the class counts if `class_prior` is given or the estimate has left the
        labeled ratio. "labels" is the published rule, the mean of the labels as -1 and 1, which
        overstates a small class.
        "auto" is "scores", except for more than two classes under a kernel other than "linear".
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
    Collobert, Sinz, Weston and Bottou, "Large scale transductive SVMs", JMLR, 2006.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from safessl import S3VM
    >>> X, truth = make_blobs(200, centers=[[-4, 0], [4, 0]], random_state=0)
    >>> y = truth.copy()
    >>> y[20:] = -1
    >>> S3VM().fit(X, y).predict([[-4, 1], [4, -1]]).tolist()
    [0, 1]
    """

    _rules: ClassVar[Mapping[str, Rule]] = {
        "flat": FRACTION,
        "balance": one_of("auto", "scores", "labels"),
    }

    def __init__(
        self,
        *,
        C: float = 10.0,
        C_unlabeled: float | None = None,
        flat: float = 0.2,
        balance: str = "auto",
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
        self.flat = flat
        self.balance = balance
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
        settings = {"flat": self.flat, "balance": self._balance()}
        return _core.fit_s3vm(X, kernel, targets, settings, options, context)

    def _balance(self) -> str:
        if self.balance != "auto":
            return self.balance
        # With many classes the supervised mean lies near -1, and lets the rest swallow each class.
        return "labels" if len(self.classes_) > 2 and self.kernel != "linear" else "scores"

    def _unlabeled_weight(self) -> float:
        if self._balance() != "labels":
            return 1.0
        return min(1.0, _MOST_CLASSES_AT_FULL_COST / len(self.classes_)) ** 2

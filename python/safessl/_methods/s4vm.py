"""The safe semi-supervised SVM."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

from numpy.typing import NDArray

from .._base.docs import shared_docs
from .._base.rules import Rule, one_of
from .._base.scores import Codes
from .._data.matrix import Matrix
from .._safe.measures import Measure
from .separators import SeparatorPool
from .svm import SVM

if TYPE_CHECKING:
    from .._core import Context, Struct


# The members part each class from all the rest, and the baseline only one from one. With more
# classes than columns + 1 some lie between others, and the members would all err on those.
_TOO_MANY_CLASSES = (
    "No pool was fitted: with more classes than columns, a line cannot part each class from all "
    'the others. Use kernel="rbf".'
)

# A start adds a random function to each class's scores, and any of them can take a row. At the size
# that suits two classes, the members would differ on a third of the rows and veto sound changes.
_MANY_CLASSES_NOISE = 0.1


@shared_docs
class S4VM(SeparatorPool, class_id="S4VM"):
    """Overrules the supervised SVM only where a pool of large-margin separators makes that safe.

    Few labels leave many low-density separators plausible. S4VM finds a diverse pool of them, and
    returns the labels whose gain in accuracy over the SVM is largest if the least favorable member
    is the truth. If some member is right, it is no worse than the SVM on the unlabeled rows. If
    none is, nothing is promised. It returns the SVM's labels if a separator is less accurate than
    the SVM in cross-validation on the labeled rows.

    Parameters
    ----------
    {C}
    {C_unlabeled}
    {kernel}
    {gamma}
    n_candidates : int, default=10
        The most separators in the pool; there may be fewer distinct ones.
    n_starts : int, default=100
        The local searches that they are picked from.
    search : {"sampling", "annealing"}, default="sampling"
        Cluster the local minima from many starts, or anneal the whole pool under a penalty for
        members that are alike.
    penalty : float, default=3
        What a wrong change costs when a right one earns 1. At least 1.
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
    baseline_ : SVM
        Fitted on the labeled rows alone.
    {report_}

    References
    ----------
    Li and Zhou, "Towards making unlabeled data never hurt", IEEE TPAMI, 2015.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from safessl import S4VM
    >>> X, y = make_blobs(200, centers=[[-4, 0], [4, 0]], random_state=0)
    >>> y[20:] = -1
    >>> S4VM(random_state=0).fit(X, y).predict([[-4, 1], [4, -1]]).tolist()
    [0, 1]
    """

    _rules: ClassVar[Mapping[str, Rule]] = {
        "search": one_of("sampling", "annealing"),
    }

    def __init__(
        self,
        *,
        C: float = 10.0,
        C_unlabeled: float | None = None,
        kernel: str = "rbf",
        gamma: float | str | None = None,
        degree: int = 3,
        coef0: float = 0.0,
        n_candidates: int = 10,
        n_starts: int = 100,
        search: str = "sampling",
        penalty: float = 3.0,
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
        self.n_candidates = n_candidates
        self.n_starts = n_starts
        self.search = search
        self.penalty = penalty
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

    def _measure(self) -> Measure:
        return Measure(penalty=self.penalty)

    def _fit(self, X: Matrix, codes: Codes, context: Context) -> NDArray[Any]:
        baseline, shares = self._fit_baseline(SVM(**self._baseline_settings()), X, codes, context)
        if self.kernel in ("linear", "cosine") and len(self.classes_) > X.shape[1] + 1:
            self.n_iter_ = self.baseline_.n_iter_
            return self._combine_outputs(codes, baseline, {}, 1, notes=(_TOO_MANY_CLASSES,))
        search: Struct = {"search": self.search}
        if len(self.classes_) > 2:
            search["noise"] = _MANY_CLASSES_NOISE
        pool, notes = self._fit_separators(X, codes, baseline, shares, search, context)
        return self._combine_outputs(codes, baseline, pool, 1, notes=tuple(notes))

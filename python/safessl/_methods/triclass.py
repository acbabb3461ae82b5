"""The SVMs that hold irrelevant rows near the boundary: the universum SVM and the tri-class SVM."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_consistent_length

from .. import _core
from .._base.docs import shared_docs
from .._base.rules import FRACTION, NON_NEGATIVE, NONE, Rule
from .._base.scores import Codes, Scores, best_class
from .._data.labels import labeled_rows
from .._data.matrix import Matrix
from .kernel_machine import KernelMachine, class_scores, run_method, unlabeled_cost

if TYPE_CHECKING:
    from .._core import Context


# The most that all unlabeled rows, or all irrelevant ones, weigh by default beside the labeled.
_WEIGHT = 0.1


class _TubeMachine(KernelMachine):
    """What the two share: a label that is no class, and the scores' reading as relevance."""

    _rules: ClassVar[Mapping[str, Rule]] = {
        "eps": FRACTION,
        "C_irrelevant": NON_NEGATIVE | NONE,
        "irrelevant": Rule(np.isscalar, "one label") | NONE,
        "relevance_prior": NON_NEGATIVE,
    }

    C_unlabeled: float | None
    C_irrelevant: float | None
    eps: float
    irrelevant: Any

    def _settings(self) -> dict[str, Any]:
        """The core's `TriClassOptions` that are the subclass's own."""
        raise NotImplementedError

    def _fit(self, X: Matrix, codes: Codes, context: Context) -> NDArray[Any]:
        kept = np.flatnonzero(self._are_classes(self.classes_))
        renumbered = np.full(len(self.classes_) + 1, -1, dtype=np.int32)
        renumbered[kept] = np.arange(len(kept))
        self.classes_ = self.classes_[kept]
        unlabeled, codes = codes < 0, renumbered[codes]
        known = (codes < 0) & ~unlabeled
        if np.all(codes >= 0):
            self._fit_svm(X, codes, context)
            self.threshold_ = (1 + self.eps) / 2
            return kept[codes]

        C = _WEIGHT * self.C
        targets = self._targets(codes, self.C, unlabeled_cost(self.C_unlabeled, C, codes[~known]))
        targets["costs"][known] = unlabeled_cost(self.C_irrelevant, C, codes[~unlabeled])
        targets["irrelevant"] = known
        settings = {
            "eps": self.eps,
            "cap_unlabeled": self.C_unlabeled is None,
            "cap_irrelevant": self.C_irrelevant is None,
            **self._settings(),
        }
        method = partial(_core.fit_triclass, settings=settings)
        fitted = run_method(self, method, X, targets, context, convex=settings["universum"])
        self._set_fitted(fitted)
        self.threshold_ = fitted["threshold"]
        return kept[best_class(class_scores(fitted["scores"]))]

    def _are_classes(self, labels: NDArray[Any]) -> NDArray[np.bool_]:
        if self.irrelevant is None:
            return np.ones(len(labels), dtype=bool)
        if not labeled_rows([self.irrelevant], self.unlabeled_)[0].all():
            raise ValueError(
                f"irrelevant={self.irrelevant!r} also marks the unlabeled rows. Give irrelevant "
                "rows another label, or unlabeled ones another marker through unlabeled=."
            )
        kept = labeled_rows(labels, self.irrelevant)[0]
        # A fold may lack the label, so its absence is a fault only if it may be a misspelt one.
        if kept.all() and len(labels) > 2:
            raise ValueError(
                f"irrelevant={self.irrelevant!r} is none of the labels of y, {labels.tolist()}. "
                "Name one of them, or pass irrelevant=None if all are classes."
            )
        if kept.sum() < 2:
            raise ValueError(
                f"Besides irrelevant={self.irrelevant!r}, the labeled rows of y hold only one "
                f"class, {labels[kept].tolist()[0]!r}. Label rows of two or more classes."
            )
        return kept

    def relevance(self, X: ArrayLike) -> Scores:
        """How clearly each row belongs to one of the classes.

        Returns
        -------
        relevance : ndarray of shape (n_samples,)
            The score of the row's predicted class: about 1 or more for a typical member, and
            about 0 for an irrelevant row. Relevant rows near a boundary score low too.
        """
        X, context = self._new_rows(X)
        if self.one_against_one_:  # every row was labeled: the predicted class's narrowest win
            output, margins = self._vote(X, context)
            return margins[np.arange(len(margins)), output.labels]
        scores = self._output(X, context).scores
        return np.abs(scores) if scores.ndim == 1 else scores.max(axis=1)

    def is_relevant(self, X: ArrayLike) -> NDArray[np.bool_]:
        """Whether each row's `relevance` is above `threshold_`."""
        return self.relevance(X) > self.threshold_

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy on the rows of X that are labeled with a class."""
        if self.irrelevant is not None:
            relevant = labeled_rows(y, self.irrelevant)[0]
            check_consistent_length(relevant, sample_weight)
            if not (relevant & labeled_rows(y, getattr(self, "unlabeled_", None))[0]).any():
                raise ValueError("y has no rows to score. Pass rows whose classes are known.")
            sample_weight = (
                relevant if sample_weight is None else relevant * np.asarray(sample_weight)
            )
        return super().score(X, y, sample_weight)


@shared_docs
class UniversumSVM(_TubeMachine, class_id="UniversumSVM"):
    """An SVM that holds the unlabeled rows near its boundary, as examples of neither class.

    It adds ``C_unlabeled * max(0, |f| - eps)`` for each unlabeled row to the SVM's objective, which
    stays convex. The model then ignores the directions in which those rows vary. Unlabeled rows
    that do belong to a class make it worse than `SVM`; if some may, use `TriClassSVM`.

    Parameters
    ----------
    {C}
    {irrelevant}
    {kernel}
    {gamma}
    {class_weight}
    {n_components}
    {max_memory}
    tol : float, default=1e-3
        The optimality violation at which the solver stops.
    {common}

    Attributes
    ----------
    {classes_}
    {transduction_}
    threshold_ : float
        The `relevance` above which a row `is_relevant`: (1 + eps) / 2.
    {machine_}

    References
    ----------
    Weston, Collobert, Sinz, Bottou and Vapnik, "Inference with the Universum", ICML, 2006.

    Examples
    --------
    The unlabeled rows show that the second column does not matter.

    >>> from safessl import UniversumSVM
    >>> X, y = [[-1, -1], [1, 1], [0, -3], [0, 3]], [0, 1, -1, -1]
    >>> UniversumSVM(kernel="linear").fit(X, y).predict([[-1, 2], [1, -2]]).tolist()
    [0, 1]
    """

    def __init__(
        self,
        *,
        C: float = 10.0,
        C_unlabeled: float | None = None,
        eps: float = 0.1,
        irrelevant: Any = None,
        C_irrelevant: float | None = None,
        kernel: str = "rbf",
        gamma: float | str | None = None,
        degree: int = 3,
        coef0: float = 0.0,
        class_weight: Mapping[Any, float] | str | None = None,
        n_components: int | None = None,
        max_memory: float = 2048.0,
        tol: float = 1e-3,
        unlabeled: Any = "auto",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.C = C
        self.C_unlabeled = C_unlabeled
        self.eps = eps
        self.irrelevant = irrelevant
        self.C_irrelevant = C_irrelevant
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.class_weight = class_weight
        self.n_components = n_components
        self.max_memory = max_memory
        self.tol = tol
        self.unlabeled = unlabeled
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _settings(self) -> dict[str, Any]:
        return {"universum": True}


@shared_docs
class TriClassSVM(_TubeMachine, class_id="TriClassSVM"):
    """A semi-supervised SVM (3C-SVM) for unlabeled rows of which some belong to no class.

    Each unlabeled row is either pushed out of the margin, as in `S3VM`, or held within `eps` of the
    boundary, as in `UniversumSVM`, whichever costs less. `predict` always names a class;
    `relevance` and `is_relevant` tell whether a row belongs to any. It can do worse than `SVM`
    where nearly all unlabeled rows are relevant and the classes differ much in size.

    Parameters
    ----------
    {C}
    {irrelevant}
    relevance_prior : float, default=1
        How strongly an unlabeled row that resembles the labeled ones is presumed relevant.
        Where resemblance does not even tell the labeled classes apart, it is how strongly every
        unlabeled row is presumed irrelevant. 0 gives the published objective, which presumes
        nothing.
    {kernel}
    {gamma}
    {class_weight}
    {n_components}
    {max_memory}
    {stopping}
    {common}

    Attributes
    ----------
    {classes_}
    {transduction_}
    threshold_ : float
        The `relevance` above which a row `is_relevant`. It is (1 + eps) / 2, lowered by up to
        half under `relevance_prior`, as far as the unlabeled rows resemble the labeled ones.
    {machine_}

    References
    ----------
    Yang, Zhu, King and Lyu, "Can irrelevant data help semi-supervised learning, why and how?",
    CIKM, 2011.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from safessl import TriClassSVM
    >>> X, y = make_blobs([100, 100, 100], centers=[[-6, 0], [6, 0], [0, 6]], random_state=0)
    >>> y[y == 2] = -1
    >>> y[30:] = -1
    >>> model = TriClassSVM().fit(X, y)
    >>> model.predict([[-6, 1], [6, -1]]).tolist()
    [0, 1]
    >>> model.is_relevant([[-6, 1], [6, -1], [0, 6]]).tolist()
    [True, True, False]
    """

    def __init__(
        self,
        *,
        C: float = 10.0,
        C_unlabeled: float | None = None,
        eps: float = 0.1,
        irrelevant: Any = None,
        C_irrelevant: float | None = None,
        relevance_prior: float = 1.0,
        kernel: str = "rbf",
        gamma: float | str | None = None,
        degree: int = 3,
        coef0: float = 0.0,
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
        self.eps = eps
        self.irrelevant = irrelevant
        self.C_irrelevant = C_irrelevant
        self.relevance_prior = relevance_prior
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

    def _settings(self) -> dict[str, Any]:
        return {"universum": False, "relevance_prior": self.relevance_prior}

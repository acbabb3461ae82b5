"""Safe semi-supervised learning for multivariate performance measures."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from .._base.docs import shared_docs
from .._base.rules import NONE, Rule, one_of
from .._base.scores import Codes, Output
from .._data.matrix import Matrix
from .._pool.any_estimator import read_output, with_names
from .._pool.candidates import ESTIMATORS, fit_candidates
from .._safe.measures import TakesMeasure
from .separators import SeparatorPool
from .svmperf import SVMPerf

if TYPE_CHECKING:
    from .._core import Context, Struct


# The members stay closer to the baseline than S4VM's. There a far-off member only vetoes changes,
# because wrong changes are penalized. Here they are not, so it would cause some.
_SEARCH = {"noise": 0.15, "slack": 1 / 3}


@shared_docs
class UMVP(TakesMeasure, SeparatorPool, class_id="UMVP"):
    """Improves on `SVMPerf` in a performance measure as far as a pool of learners makes safe.

    It returns the prediction whose gain in `measure` is largest if the least favorable member of
    the pool is the truth. If some member is right, it is no worse than `SVMPerf` on the unlabeled
    rows. If none is, nothing is promised. Under accuracy, the built-in pool is omitted if a
    separator is less accurate than `SVMPerf` in cross-validation on the labeled rows.

    Parameters
    ----------
    {measure}
    weighting : {"worst_case", "uniform"}, default="worst_case"
        "uniform" maximizes the mean gain over the members instead, and guarantees only that.
    candidates : estimator, or list or dict of estimators, optional
        A pool of your own, in place of the large-margin separators: any classifiers that read -1
        as unlabeled. One that fails is left out, with a warning.
    C : float, default=10
        As in `SVMPerf`. In the pool too, a labeled row's loss costs ``100 * C / labeled rows``.
    {C_unlabeled}
    {kernel}
    {gamma}
    n_candidates : int, default=5
        The most separators in the pool; there may be fewer distinct ones.
    n_starts : int, default=20
        The random starts that they are picked from.
    {class_prior}
    {class_weight}
        The baseline follows it only for accuracy.
    {n_components}
    {max_memory}
    {stopping}
    {common}

    Attributes
    ----------
    {classes_}
    {class_prior_}
    {transduction_}
    baseline_ : SVMPerf
        Fitted on the labeled rows alone. If `k` is given it is wrapped, as
        ``baseline_.estimator``, with the ``baseline_.threshold`` that selects k unlabeled rows.
    candidates_ : dict of str to estimator
        The fitted `candidates`, if any were given. They predict positions in `classes_`.
    {report_}

    References
    ----------
    Li, Kwok and Zhou, "Towards safe semi-supervised learning for multivariate performance
    measures", AAAI, 2016.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from safessl import UMVP
    >>> X, y = make_blobs(200, centers=[[-4, 0], [4, 0]], random_state=0)
    >>> y[20:] = -1
    >>> UMVP(measure="f1", random_state=0).fit(X, y).predict([[-4, 1], [4, -1]]).tolist()
    [0, 1]
    """

    _rules: ClassVar[Mapping[str, Rule]] = {
        "weighting": one_of("worst_case", "uniform"),
        "candidates": ESTIMATORS | NONE,
    }

    def __init__(
        self,
        *,
        measure: str = "accuracy",
        beta: float = 1.0,
        k: int | None = None,
        pos_label: Any = None,
        weighting: str = "worst_case",
        candidates: Any = None,
        C: float = 10.0,
        C_unlabeled: float | None = None,
        kernel: str = "rbf",
        gamma: float | str | None = None,
        degree: int = 3,
        coef0: float = 0.0,
        n_candidates: int = 5,
        n_starts: int = 20,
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
        self.measure = measure
        self.beta = beta
        self.k = k
        self.pos_label = pos_label
        self.weighting = weighting
        self.candidates = candidates
        self.C = C
        self.C_unlabeled = C_unlabeled
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.n_candidates = n_candidates
        self.n_starts = n_starts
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

    def _fit(self, X: Matrix, codes: Codes, context: Context) -> NDArray[Any]:
        own = {name: getattr(self, name) for name in ("measure", "beta", "k", "pos_label")}
        model = SVMPerf(**own, **self._baseline_settings(), random_state=self._seed())
        if not self._measure().is_accuracy:
            model.class_weight = None
        baseline, shares = self._fit_baseline(model, X, codes, context)

        notes: list[str] = []
        failures: dict[str, str] = {}
        if self.candidates is None or np.all(codes >= 0):
            scale = 100 / int(np.count_nonzero(codes >= 0))  # what C means to the baseline
            pool, notes = self._fit_separators(X, codes, baseline, shares, _SEARCH, context, scale)
        else:
            fitted, failures = fit_candidates(
                self.candidates,
                with_names(X, self._names),
                codes,
                self.classes_,
                seed=self._seed(),
                n_jobs=self.n_jobs,
            )
            self.candidates_ = {name: each.model for name, each in fitted.items()}
            pool = {name: each.output for name, each in fitted.items()}
        # Its own threshold comes from the labeled rows, whose scores training has spread apart.
        if (threshold := self._threshold_of_k(baseline, codes)) is not None:
            baseline = self._cut_baseline(baseline, threshold)
        cap = 1 / len(pool) if pool and self.weighting == "uniform" else 1
        return self._combine_outputs(
            codes, baseline, pool, cap, failures=failures, notes=tuple(notes)
        )

    def _pool_targets(self, targets: Struct, predicted: NDArray[np.intp]) -> Struct:
        """Under a class mean, the pool favors the rare classes as the baseline does.

        Members that are trained for accuracy miss many rows of a rare class. Taken as the truth,
        they would undo the baseline's lean toward it. So the classes' labels weigh the same, and a
        rare class gets at least the share of the unlabeled rows that the baseline gives it.
        """
        if not self._measure().is_class_mean:
            return targets
        codes, prior = targets["labels"], targets["prior"]
        counts = np.bincount(codes[codes >= 0])
        weights = counts.mean() / counts
        own = (predicted + 1) / (predicted + 1).sum()
        shares = np.where(prior < prior.mean(), np.maximum(own, prior), np.minimum(own, prior))
        costs = targets["costs"] * np.append(weights, 1)[codes]
        return {**targets, "costs": costs, "prior": shares / shares.sum()}

    def _pool_outputs(self, X: Matrix, context: Context) -> list[Output]:
        if "candidates_" not in vars(self):
            return super()._pool_outputs(X, context)
        named, codes = with_names(X, self._names), np.arange(len(self.classes_))
        return [read_output(model, named, codes) for model in self.candidates_.values()]

"""The two forms of `SafeClassifier.baseline_` that read tables: the default one, and a user's."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from .._base.blocks import by_blocks
from .._base.scores import Codes, Output, probabilities
from .._base.weights import Weights
from .._data.rows import ReadRows
from .._pool.any_estimator import fit_supervised, output_of, plain_reading
from .._pool.member import Batch
from .._safe.thresholded import Thresholded
from .pooled import PoolClassifier
from .roster import Roster
from .tables import TableClassifier

if TYPE_CHECKING:
    from .._core import Context


class Baseline(PoolClassifier, class_id="Baseline"):
    """The best that the labels alone give: forests, kernel and linear models and an SVM, stacked.

    It is what `SafeClassifier` improves on, and has those of its parameters that it needs. The
    unlabeled rows serve only to read and scale the columns, and to place a measure's threshold.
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
        gamma: float | str | None = "scale",
        class_prior: Mapping[Any, float] | None = None,
        class_weight: Mapping[Any, float] | str | None = None,
        max_memory: float = 2048.0,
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
        self.class_prior = class_prior
        self.class_weight = class_weight
        self.max_memory = max_memory
        self.unlabeled = unlabeled
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    @classmethod
    def like(cls, model: BaseEstimator) -> Baseline:
        """The unfitted baseline of a `SafeClassifier`."""
        return cls(**{name: getattr(model, name) for name in cls().get_params()})

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """The probability of each class, tilted toward what the measure wants."""
        return probabilities(self.decision_function(X))

    def _fit(
        self, X: ReadRows, codes: Codes, context: Context, weights: Weights | None = None
    ) -> None:
        setup = self._set_up(X, codes, weights, context, surveyed=True, with_graph=False)
        self.pool_ = Roster(self, setup).baseline_pool()

    def _output(self, X: ReadRows, context: Context) -> Output:
        return by_blocks(self, X, lambda block: self.pool_.output(self.pool_.batch(block, context)))


class OnColumns(TableClassifier, class_id="OnColumns"):
    """A user's `estimator`, which takes numbers, behind the reading of a table or of texts."""

    _supervised = True
    n_jobs, verbose = None, 0

    def __init__(self, estimator: Any, unlabeled: Any = "auto") -> None:
        self.estimator = estimator
        self.unlabeled = unlabeled

    def _fit(
        self, X: ReadRows, codes: Codes, context: Context, weights: Weights | None = None
    ) -> None:
        reading = plain_reading(X.matrix, self.classes_)
        self.estimator_ = fit_supervised(self.estimator, X.matrix, codes, reading, context, weights)

    def _output(self, X: ReadRows, context: Context) -> Output:
        return output_of(self.estimator_, X.matrix, self.classes_, None, context)


def baseline_output(model: Any, batch: Batch, classes: NDArray[Any]) -> Output:
    """What any form of `baseline_` says of a batch, whose members' work it shares."""
    if isinstance(model, Thresholded):
        return Output.of(baseline_output(model.estimator_, batch, classes).scores - model.threshold)
    if isinstance(model, Baseline):
        return model.pool_.output(batch)
    return batch.output(model.estimator_ if isinstance(model, OnColumns) else model, classes)

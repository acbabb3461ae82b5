"""A two-class baseline whose boundary is moved to where a measure wants it."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import check_consistent_length
from sklearn.utils.validation import check_is_fitted

from .. import _core
from .._base.estimator import Classifier, labeled_accuracy
from .._base.scores import Scores, best_class
from .._data.frames import take_rows
from .._data.labels import labeled_rows
from .._pool.any_estimator import read_output
from .._serialization import Serializable


class Thresholded(Serializable, ClassifierMixin, BaseEstimator, class_id="Thresholded"):
    """A two-class `estimator`, with its boundary moved to the score `threshold`.

    It shows the estimator's fitted attributes. `score` skips the rows whose label is missing or
    `unlabeled`.
    """

    def __init__(self, estimator: Any, threshold: float, unlabeled: Any = -1) -> None:
        self.estimator = estimator
        self.threshold = threshold
        self.unlabeled = unlabeled

    @classmethod
    def around(cls, fitted: Any, threshold: float, unlabeled: Any) -> Self:
        """The fitted model of an estimator that is fitted already."""
        model = cls(fitted, threshold, unlabeled)
        model.estimator_ = fitted
        return model

    def __getattr__(self, name: str) -> Any:
        if name.endswith("_") and not name.startswith("_") and "estimator_" in vars(self):
            return getattr(self.estimator_, name)
        raise AttributeError(f"'Thresholded' object has no attribute {name!r}")

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Fit a clone of the estimator on the labeled rows. The threshold stays."""
        if isinstance(self.estimator, Classifier):  # it skips the unlabeled rows itself
            self.estimator_ = clone(self.estimator).fit(X, y)
            return self
        labeled, labels = labeled_rows(y, self.unlabeled)
        check_consistent_length(X, labeled)
        self.estimator_ = clone(self.estimator).fit(take_rows(X, labeled), labels)
        return self

    def decision_function(self, X: Any) -> Scores:
        """The estimator's scores, less the threshold."""
        check_is_fitted(self)
        return read_output(self.estimator_, X, self.classes_).scores - self.threshold

    def predict(self, X: Any) -> NDArray[Any]:
        """The second class where the score is above the threshold."""
        second = best_class(self.decision_function(X))
        return np.asarray(self.classes_[second])

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy on the labeled rows of X."""
        return labeled_accuracy(self.predict(X), y, self.unlabeled, sample_weight)


def threshold_of_top(scores: Scores, k: int, positive: int) -> float:
    """The threshold that leaves `k` rows on the side of class `positive`, as far as ties allow."""
    if positive == 1:
        return _core.threshold_of_top(scores, k)
    return float(np.nextafter(-_core.threshold_of_top(-scores, k), -np.inf))

"""The life cycle of an estimator: check, read, fit a draft, and answer for new rows."""

import copy
import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags, check_consistent_length, check_random_state
from sklearn.utils.validation import check_is_fitted

from .. import _core
from .._data.frames import count_rows
from .._data.labels import labeled_rows, read_labels
from .._data.matrix import Matrix, read_features, to_core
from .._serialization import Serializable
from .rules import SHARED_RULES, Rule
from .scores import Codes, Output, Scores
from .shares import Shares
from .threads import running, thread_count
from .weights import Weights, class_weights, given_prior, row_weights

if TYPE_CHECKING:
    from .._core import Context, Struct


_ALL_LABELED = (
    "{} got no unlabeled rows, so it is only its supervised model. If y marks some with -1, a "
    "wrapper such as BaggingClassifier, VotingClassifier, StackingClassifier, "
    "CalibratedClassifierCV or cross_val_predict has made them a class, and the result is wrong: "
    "fit without the wrapper. If every row is labeled on purpose, pass unlabeled=None."
)


class Classifier(Serializable, ClassifierMixin, BaseEstimator):
    """The base of every estimator. A subclass writes `__init__`, `_fit` and `_output`."""

    _supervised: ClassVar[bool] = False
    # Rules for a subclass's own parameters, and any that replace the shared ones.
    _rules: ClassVar[Mapping[str, Rule]] = {}

    unlabeled: Any
    class_weight: Any
    class_prior: Any = None  # these two for the classes that have no such parameter
    kernel: Any = None
    n_jobs: int | None
    random_state: Any
    verbose: int
    classes_: NDArray[Any]
    class_prior_: Weights
    unlabeled_: Any
    transduction_: NDArray[Any]

    def _fit(self, X: Matrix, codes: Codes, context: Context) -> NDArray[Any] | None:
        """Set the fitted attributes. A semi-supervised model returns every row's class index."""
        raise NotImplementedError

    def _output(self, X: Matrix, context: Context) -> Output:
        """The labels and scores of new rows."""
        raise NotImplementedError

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit the model. If that fails, an earlier fit stays as it was.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            All rows, labeled or not.
        y : array-like of shape (n_samples,)
            Their labels. An unlabeled row holds -1 or is missing; see `unlabeled`.

        Returns
        -------
        self
        """
        return self._fit_weighted(X, y, None)

    def _fit_weighted(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None) -> Self:
        """`fit`. A class that takes `sample_weight` gets it as a fourth argument of `_fit`."""
        self._check_parameters()
        draft = copy.copy(self)
        draft.__dict__ = {name: value for name, value in vars(self).items() if name[-1] != "_"}
        with running(self.n_jobs, self.verbose, type(self).__name__) as context:
            rows = draft._read_fitted_rows(X, context)
            codes, draft.classes_, draft.unlabeled_ = read_labels(
                y, self.unlabeled, supervised=self._supervised
            )
            if len(codes) != count_rows(rows):
                raise ValueError(
                    f"X and y have inconsistent numbers of samples: {count_rows(rows):,} and "
                    f"{len(codes):,}. Give y an entry for every row, and leave it missing where "
                    "there is no label."
                )
            self._check_against_labels(X, codes)
            weights = () if sample_weight is None else (row_weights(sample_weight, codes),)
            if not self._supervised and self.unlabeled is not None and np.all(codes >= 0):
                warnings.warn(_ALL_LABELED.format(type(self).__name__), stacklevel=3)
            labels = draft.classes_  # `_fit` may find that one of them is no class
            found = draft._fit(rows, codes, context, *weights)
        if found is not None:
            draft.transduction_ = labels[np.where(codes >= 0, codes, found)]
        self.__dict__ = draft.__dict__
        return self

    def _check_parameters(self) -> None:
        for name, value in self.get_params(deep=False).items():
            if rule := self._rules.get(name, SHARED_RULES.get(name)):
                rule.check(name, value)

    def _read_fitted_rows(self, X: Any, context: Context) -> Any:
        return read_features(self, X, reset=True)

    def _check_against_labels(self, X: Any, codes: Codes) -> None:
        """Refuse an X that cannot go with these labels."""

    def fit_predict(self, X: ArrayLike, y: ArrayLike) -> NDArray[Any]:
        """Fit, and return a label for every row of X.

        That is `transduction_`, in which given labels are kept; a supervised model predicts.
        """
        self.fit(X, y)
        return self.predict(X) if self._supervised else self.transduction_

    def decision_function(self, X: ArrayLike) -> Scores:
        """Real-valued scores.

        Returns
        -------
        scores : ndarray of shape (n_samples,) or (n_samples, n_classes)
            For two classes one score a row, which is positive for ``classes_[1]``.
        """
        return self._output(*self._new_rows(X)).scores

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The class of each row, whatever other rows come with it."""
        found = self._output(*self._new_rows(X)).labels
        return self.classes_[found]

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy on the labeled rows of X, which are told apart as in `fit`."""
        return labeled_accuracy(self.predict(X), y, self.unlabeled_, sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags

    def _new_rows(self, X: ArrayLike) -> tuple[Matrix, Context]:
        check_is_fitted(self)
        return read_features(self, X, reset=False), (thread_count(self.n_jobs), None)

    def _seed(self) -> int:
        return int(check_random_state(self.random_state).randint(2**31))

    def _settle_prior(
        self, X: Matrix, codes: Codes, kernel: Struct, context: Context
    ) -> Shares | None:
        """Set `class_prior_`. Unless it was given, estimate it in `kernel`, and return how."""
        if (given := given_prior(self.class_prior, self.classes_)) is not None:
            self.class_prior_ = given
            return None
        counts = np.bincount(codes[codes >= 0]).astype(float)
        found = _core.scout_shares(to_core(X), kernel, codes, counts, context)
        shares = Shares(counts, found["shares"], found["freed"], found["won"])
        self.class_prior_ = shares.settled
        return shares

    def _targets(
        self, codes: Codes, C: float, C_unlabeled: float, weights: Weights | None = None
    ) -> Struct:
        """The core's `Targets`, under `class_weight`, `class_prior_` and the rows' `weights`."""
        labeled = codes >= 0
        weights = np.ones(len(codes)) if weights is None else weights
        counts = np.bincount(codes[labeled], weights[labeled], len(self.classes_))
        by_class = class_weights(self.class_weight, self.classes_, counts)
        return {
            "labels": codes,
            "costs": np.append(C * by_class, C_unlabeled)[codes] * weights,
            "prior": vars(self).get("class_prior_", counts / counts.sum()),
        }

    def _warn_if_stopped(self, diagnostics: list[Struct]) -> None:
        if any(each["status"] != "converged" for each in diagnostics):
            warnings.warn(
                f"{type(self).__name__} used up its iterations before it converged. Raise max_iter "
                "or tol; with a linear or poly kernel, standardize the columns or lower C.",
                ConvergenceWarning,
                stacklevel=6,
            )


def labeled_accuracy(
    predicted: NDArray[Any], y: ArrayLike, marker: Any, sample_weight: ArrayLike | None
) -> float:
    """The accuracy on the rows of `y` that are neither missing nor `marker`."""
    labeled, labels = labeled_rows(y, marker)
    check_consistent_length(predicted, labeled, sample_weight)
    if not labeled.any():
        raise ValueError("y has no labeled rows to score. Pass rows whose labels are known.")
    weights = None if sample_weight is None else np.asarray(sample_weight)[labeled]
    return float(accuracy_score(labels, predicted[labeled], sample_weight=weights))

"""Classify a Dask array or frame that is too large for one machine's memory.

Needs the ``dask`` extra. Everything runs on whichever scheduler is active.
"""

from collections import Counter
from collections.abc import Callable
from functools import partial
from numbers import Integral
from typing import Any, Self

import dask
import dask.array as da
import numpy as np
import pandas as pd
from dask.delayed import delayed
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.pipeline import Pipeline
from sklearn.utils import check_random_state, check_scalar, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from ._data.blocks import (
    Rows,
    aligned_blocks,
    check_block,
    check_one_run,
    check_rows,
    column_of,
    of_one_frame,
    shared,
    stack,
    take,
)
from ._data.labels import count_labels, labeled_rows, marker_of
from ._pool.any_estimator import final_step
from ._serialization import Serializable

__all__ = ["DaskClassifier"]


def _estimator_has(method: str) -> Callable[[Any], bool]:
    return lambda self: hasattr(getattr(self, "estimator_", self.estimator), method)


class DaskClassifier(
    Serializable, MetaEstimatorMixin, ClassifierMixin, BaseEstimator, class_id="DaskClassifier"
):
    """Fit on every labeled row and a sample of the others; then label all rows on the workers.

    Only the sample ever reaches the calling process. Predictions are lazy, one task a block: an
    array for an array, and for a frame a series or frame with the same index.

    After a merge, shuffle, set_index or sort_values, Dask orders the rows anew at each run. Then
    `y` must be a column of the same frame as `X`, and predictions stay with their rows if they are
    computed together with them, as in ``frame.assign(guess=model.predict(frame[columns]))``.
    Persist the frame for a fixed order, and so for a sample that `random_state` fixes.

    Parameters
    ----------
    estimator : estimator
        An estimator of this package, or a pipeline that ends in one. Its `unlabeled` parameter
        says how `y` is read; "auto" is decided once, from all of `y`.
    max_unlabeled : int, default=100_000
        The size of the sample of unlabeled rows. Each block gives its share, at random.
    random_state : int, RandomState or None, default=None
        The seed of the sample.

    Attributes
    ----------
    estimator_ : estimator
        The fitted clone: an ordinary model that needs no Dask to predict or to be saved.
    classes_ : ndarray of shape (n_classes,)
        The classes.
    sample_indices_ : ndarray of shape (n_fitted,)
        The positions in `X` of the rows that `estimator_` was fitted on.

    Examples
    --------
    >>> import dask.array as da
    >>> from sklearn.datasets import make_blobs
    >>> from safessl import S3VM
    >>> from safessl.dask import DaskClassifier
    >>> X, y = make_blobs(10_000, centers=[[-6, 0], [6, 0]], random_state=0)
    >>> shown = y.copy()
    >>> shown[20:] = -1
    >>> model = DaskClassifier(S3VM(), max_unlabeled=500, random_state=0)
    >>> labels = model.fit_predict(da.from_array(X, chunks=2000), shown)
    >>> bool((labels.compute() == y).mean() > 0.99)
    True
    """

    def __init__(
        self,
        estimator: BaseEstimator,
        *,
        max_unlabeled: int = 100_000,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.estimator = estimator
        self.max_unlabeled = max_unlabeled
        self.random_state = random_state

    def fit(self, X: Rows, y: Any, sample_weight: Any = None) -> Self:
        """Gather the sample and fit on it.

        Parameters
        ----------
        X : Dask array, frame or series
            The rows. The blocks of an array may be SciPy sparse. The estimator gets a frame's
            columns as they are.
        y : Dask array or series, or any column in memory
            The labels, matched to the rows by position. Where the two may come in different
            orders, that is an error.
        sample_weight : a column like `y`, default=None
            The weight of each row, for an estimator that takes weights.
        """
        self._fit(X, y, sample_weight)
        return self

    def _fit(self, X: Rows, y: Any, sample_weight: Any) -> NDArray[np.object_]:
        """Fit, and return the labels of the rows at `sample_indices_`."""
        check_scalar(self.max_unlabeled, "max_unlabeled", Integral, min_val=0)
        estimator = clone(self.estimator)
        final = final_step(estimator)
        if not hasattr(final, "unlabeled") or get_tags(estimator).input_tags.pairwise:
            raise ValueError(
                "estimator must be a safessl estimator without a precomputed kernel, or a "
                f"pipeline that ends in one, got {self.estimator!r}."
            )
        blocks = _weighted_blocks(X, y, sample_weight)

        counts = dask.compute(*(delayed(count_labels)(block[1]) for block in blocks))
        marker = marker_of(sum(counts, Counter()), final.unlabeled)
        n_unlabeled = np.array([_count_unlabeled(each, marker) for each in counts])
        share = min(1, self.max_unlabeled / max(1, int(n_unlabeled.sum())))
        quotas = np.diff(np.round(share * np.cumsum(n_unlabeled)), prepend=0).astype(int)
        seeds = check_random_state(self.random_state).randint(2**31 - 1, size=len(quotas))

        jobs = zip(quotas, seeds, blocks, strict=True)
        parts = dask.compute(*(delayed(_sample)(marker, n, seed, *each) for n, seed, each in jobs))
        rows, labels, weights, positions, sizes = zip(*parts, strict=True)

        final.set_params(unlabeled=marker)
        if isinstance(getattr(final, "k", None), Integral):  # k counts unlabeled rows
            final.set_params(k=max(1, round(share * final.k)))
        options = {} if sample_weight is None else {_weight_name(estimator): stack(weights)}
        self.estimator_ = estimator.fit(stack(rows), stack(labels), **options)
        self.classes_ = self.estimator_.classes_
        offsets = np.cumsum(sizes) - sizes
        self.sample_indices_ = np.concatenate(list(map(np.add, positions, offsets, strict=True)))
        return stack(labels)

    def fit_predict(self, X: Rows, y: Any, sample_weight: Any = None) -> Rows:
        """Fit, and label every row lazily. Given labels are kept."""
        labels = self._fit(X, y, sample_weight)
        if isinstance(X, da.Array):
            return self._lazily(_fill_in, X, dtype=self.classes_.dtype, y=y)
        if not of_one_frame(X, y):
            y = column_of(X, self.sample_indices_, labels)
        filled = self._lazily(_fill_in, X, dtype=self.classes_.dtype, y=y)
        check_one_run(filled)
        return filled

    def predict(self, X: Rows) -> Rows:
        """The class of each row, lazily."""
        check_is_fitted(self)
        return self._lazily(_predict, X, dtype=self.classes_.dtype)

    @available_if(_estimator_has("predict_proba"))
    def predict_proba(self, X: Rows) -> Rows:
        """The probability of each class for each row, lazily."""
        check_is_fitted(self)
        return self._lazily(_predict_proba, X, by_class=True)

    @available_if(_estimator_has("decision_function"))
    def decision_function(self, X: Rows) -> Rows:
        """The scores of each row, lazily: one for two classes, or else one a class."""
        check_is_fitted(self)
        return self._lazily(_decision_function, X, by_class=len(self.classes_) > 2)

    def score(self, X: Rows, y: Any, sample_weight: Any = None) -> float:
        """The accuracy on the labeled rows, computed at once."""
        check_is_fitted(self)
        model = delayed(self.estimator_, traverse=False)
        hits = (delayed(_hits)(model, *each) for each in _weighted_blocks(X, y, sample_weight))
        right, total = np.sum(dask.compute(*hits), axis=0)
        if total == 0:
            raise ValueError("y has no labeled rows to score on.")
        return float(right / total)

    def _lazily(
        self,
        function: Callable[..., NDArray[Any]],
        X: Rows,
        dtype: Any = float,
        by_class: bool = False,
        **columns: Any,
    ) -> Rows:
        """`function(model, X, *columns)` on each block, as a collection that is shaped like X."""
        check_rows(X)
        empty = np.empty((0, len(self.classes_)) if by_class else 0, dtype)
        if isinstance(X, da.Array):
            model = delayed(self.estimator_, traverse=False)  # one key, so one copy a worker
            task = delayed(partial(_array_block, function, empty))
            results = [task(rows, model, *rest) for rows, *rest in aligned_blocks(X, **columns)]
            arrays = [
                da.from_delayed(result, (size, *empty.shape[1:]), meta=empty)
                for result, size in zip(results, X.chunks[0], strict=True)
            ]
            return da.concatenate(arrays)

        # To Dask the result is then one more column of X's frame, computed in the same run.
        on_block = partial(_frame_block, function, empty)
        meta = on_block(X._meta, self.estimator_)
        return X.map_partitions(
            on_block, shared(self.estimator_), *columns.values(), meta=meta, enforce_metadata=False
        )


def _weight_name(estimator: BaseEstimator) -> str:
    """The argument of `fit` that takes weights to the final step."""
    if not isinstance(estimator, Pipeline) or get_config()["enable_metadata_routing"]:
        return "sample_weight"
    name, last = estimator.steps[-1]
    return f"{name}__{_weight_name(last)}"


def _weighted_blocks(X: Rows, y: Any, sample_weight: Any) -> list[tuple[Any, ...]]:
    if sample_weight is None:
        return aligned_blocks(X, y=y)
    return aligned_blocks(X, y=y, sample_weight=sample_weight)


def _count_unlabeled(counts: Counter[Any], marker: Any) -> int:
    labeled, _ = labeled_rows(list(counts), marker)
    return int(np.array(list(counts.values()))[~labeled].sum())


# What follows runs on the workers, on one block.


def _labeled(X: Any, y: Any, marker: Any) -> tuple[NDArray[np.bool_], NDArray[Any]]:
    check_block(X, "y", y)
    return labeled_rows(y, marker)


def _weights(X: Any, sample_weight: Any) -> NDArray[np.float64]:
    if sample_weight is None:
        return np.ones(X.shape[0])
    check_block(X, "sample_weight", sample_weight)
    return np.asarray(sample_weight, dtype=float)


def _sample(
    marker: Any, quota: int, seed: int, X: Any, y: Any, sample_weight: Any = None
) -> tuple[Any, NDArray[np.object_], NDArray[np.float64], NDArray[np.intp], int]:
    """The labeled rows and `quota` others, their labels, weights and positions, and the size."""
    mask, labels = _labeled(X, y, marker)
    cells = np.full(len(mask), None)
    cells[mask] = labels
    others = np.flatnonzero(~mask)
    quota = min(quota, len(others))  # after a shuffle, these may not be the rows that were counted
    chosen = np.random.default_rng(seed).choice(others, quota, replace=False)
    rows = np.union1d(np.flatnonzero(mask), chosen)
    return take(X, rows), cells[rows], _weights(X, sample_weight)[rows], rows, len(mask)


def _hits(model: BaseEstimator, X: Any, y: Any, sample_weight: Any = None) -> tuple[float, float]:
    final = final_step(model)
    mask, labels = _labeled(X, y, final.unlabeled)
    of_a_class, labels = labeled_rows(labels, getattr(final, "irrelevant", None))
    if not len(labels):
        return 0, 0
    rows = np.flatnonzero(mask)[of_a_class]
    weights = _weights(X, sample_weight)[rows]
    return weights[model.predict(take(X, rows)) == labels].sum(), weights.sum()


def _fill_in(model: BaseEstimator, X: Any, y: Any) -> NDArray[Any]:
    mask, labels = _labeled(X, y, final_step(model).unlabeled)
    predicted = model.predict(X)
    predicted[mask] = labels
    return predicted


def _predict(model: BaseEstimator, X: Any) -> NDArray[Any]:
    return model.predict(X)


def _predict_proba(model: BaseEstimator, X: Any) -> NDArray[Any]:
    return model.predict_proba(X)


def _decision_function(model: BaseEstimator, X: Any) -> NDArray[Any]:
    return model.decision_function(X)


def _array_block(
    function: Callable[..., Any], empty: NDArray[Any], X: Any, model: BaseEstimator, *y: Any
) -> NDArray[Any]:
    return function(model, X, *y).astype(empty.dtype, copy=False) if X.shape[0] else empty


def _frame_block(
    function: Callable[..., Any], empty: NDArray[Any], X: Any, model: BaseEstimator, *y: Any
) -> pd.Series | pd.DataFrame:
    values = _array_block(function, empty, X, model, *y)
    if values.ndim == 2:
        return pd.DataFrame(values, index=X.index, columns=model.classes_)
    return pd.Series(values, index=X.index, dtype=values.dtype if values.dtype == object else None)

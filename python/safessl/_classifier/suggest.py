"""Which rows to label next."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils import check_random_state

from .._base.rules import SHARED_RULES, at_least
from .._base.scores import Codes
from .._base.threads import thread_count
from .._data.columns import learn_columns
from .._data.frames import count_rows, take_rows
from .._data.labels import read_partial_labels
from .._pool.survey import Atlas, plan, survey_rows
from .chooser import CANDIDATES, Chooser, Positions, Reader
from .classifier import SafeClassifier
from .emphasis import MOST_COLUMNS, Emphasis
from .memory import Doubts

if TYPE_CHECKING:
    from .._core import Context

_SCORED_ROWS = 20_000  # by a loaded model, which no longer has its doubts of the fitted rows
_UNSCORED_DOUBT = 1e-9  # below any scored row's
_ASSUMED_CLASSES = 10  # while the labels show fewer than two
# The rows in ten that are drawn at random, since the others can miss a rare class that lies in a
# tail: while there is no model, and under the measures in which a rare class counts in full.
_UNIFORM_WITHOUT_MODEL, _UNIFORM_FOR_RARE_CLASSES = 3, 2


def suggest(
    X: Any,
    y: ArrayLike | None = None,
    *,
    n: int = 10,
    model: SafeClassifier | None = None,
    exclude: Iterable[int] | None = None,
    random_state: Any = None,
) -> Positions:
    """The unlabeled rows whose labels would teach `SafeClassifier` the most.

    It chooses rows that each resemble many others which the model is in doubt about, and which no
    labeled row and no other chosen row resembles. Until there are labels of two classes, all rows
    count as doubtful. So the first rows are typical ones, a cluster without a label gets one, and
    outliers come last. Without a model, and under a measure other than accuracy, up to three in
    ten rows are drawn at random, and end the batch.

    Parameters
    ----------
    X : table, array, sparse matrix or column of strings, with n_samples rows
        All rows, labeled or not, as `SafeClassifier` takes them.
    y : array-like of shape (n_samples,), optional
        The labels so far, which may be none, or all of one class. An unlabeled row holds -1 or is
        missing, unless the `model` has its own `unlabeled`.
    n : int, default=10
        How many rows to return.
    model : SafeClassifier, optional
        Fitted on this X, with y or with its earlier labels. Its work is reused, and its `measure`,
        `class_weight` and `n_jobs` are followed. An unfitted one supplies only the parameters, and
        stays unfitted. Without it, a default one is fitted.
    exclude : iterable of int, optional
        Positions in X that must not be returned, such as rows that were skipped. Their copies are
        not returned either.
    random_state : int or RandomState, optional
        An integer makes the result repeatable.

    Returns
    -------
    rows : ndarray of shape (n,)
        Positions in X, the most useful first. None is a copy of another or of a labeled row, so
        there are fewer than `n` if no more such rows are left.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.datasets import make_blobs
    >>> from safessl import SafeClassifier, suggest
    >>> X, truth = make_blobs(600, centers=4, cluster_std=0.3, random_state=0)
    >>> rows = suggest(X, n=4, random_state=0)
    >>> sorted(truth[rows].tolist())
    [0, 1, 2, 3]
    >>> y = np.full(600, -1)
    >>> y[rows] = truth[rows]
    >>> model = SafeClassifier(warm_start=True, random_state=0).fit(X, y)
    >>> y[suggest(X, y, n=3, model=model)].tolist()
    [-1, -1, -1]
    """
    at_least(1).check("n", n)
    SHARED_RULES["random_state"].check("random_state", random_state)
    if not isinstance(model, SafeClassifier | None):
        raise ValueError(f"model must be a SafeClassifier, or None; got {type(model).__name__}.")
    settings = SafeClassifier() if model is None else model
    context, rng = (thread_count(settings.n_jobs), None), check_random_state(random_state)
    codes = _read_codes(X, y, settings.unlabeled)
    excluded = _validate_exclude(exclude, len(codes))
    if model is not None and "transduction_" in vars(model):
        model._check_fitted_on(X, context)
    else:
        model = None
    free = np.setdiff1d(np.flatnonzero(codes < 0), excluded)
    if len(codes) and not len(free):
        return np.empty(0, dtype=np.intp)
    if model is None and y is not None and np.any(codes > 0):
        model = clone(settings)
        if model.random_state is None:
            model.random_state = random_state
        model.fit(X, y)

    seed = int(rng.randint(2**31))
    read, atlas = _map_out(X, codes, model, settings.max_memory, seed, context)
    draws = np.random.default_rng(seed)
    chooser = Chooser(read, atlas, _emphasis(model, read, draws), context)
    chooser.take(np.flatnonzero(codes >= 0))
    chooser.exclude_copies(excluded)
    in_ten = 0 if settings._measure().is_accuracy else _UNIFORM_FOR_RARE_CLASSES
    uniform_count = int(n) // 10 * (_UNIFORM_WITHOUT_MODEL if model is None else in_ten)
    uniform = chooser.draw_uniformly(free, uniform_count, draws)
    chosen = chooser.choose(free, _doubts(model, X, free, draws), int(n) - len(uniform), draws)
    return np.concatenate([chosen, uniform])


def _validate_exclude(exclude: Iterable[int] | None, row_count: int) -> Positions:
    """Return `exclude` as an array of positions below `row_count`, or raise a ValueError."""
    if exclude is None:
        return np.empty(0, dtype=np.intp)
    positions = np.asarray(list(exclude) if isinstance(exclude, Iterable) else exclude)
    if positions.ndim != 1 or (positions.size and positions.dtype.kind not in "iu"):
        raise ValueError(
            f"exclude must be a list of integer row positions; got {positions.dtype.name} values "
            f"of shape {positions.shape}. Convert a boolean mask with np.flatnonzero."
        )
    if (is_invalid := (positions < 0) | (positions >= row_count)).any():
        raise ValueError(
            f"exclude has the position {positions[is_invalid][0]}, but X has {row_count:,} rows. "
            "Pass positions as suggest returns them, not the labels of an index."
        )
    return positions.astype(np.intp)


def _map_out(
    X: Any,
    codes: Codes,
    model: SafeClassifier | None,
    max_memory: float,
    seed: int,
    context: Context,
) -> tuple[Reader, Atlas]:
    """With the model's own atlas, only the rows that are asked for get read."""
    if model is not None and (atlas := model._known_atlas()) is not None:
        return lambda rows: model.columns_.read(take_rows(X, rows), context), atlas
    matrix = learn_columns(X, context)[1] if model is None else model.columns_.read(X, context)
    survey = survey_rows(matrix, plan(matrix, codes, max_memory)["nodes"], True, seed, context)
    n_classes = _ASSUMED_CLASSES if model is None else len(model.classes_)
    return lambda rows: matrix[rows], Atlas.of(survey, n_classes)


def _emphasis(
    model: SafeClassifier | None, read: Reader, rng: np.random.Generator
) -> Emphasis | None:
    if model is None or model._row_kind() != "table" or len(model.columns_.sources) > MOST_COLUMNS:
        return None
    count = len(model.transduction_)
    rows = np.sort(rng.choice(count, min(count, CANDIDATES), replace=False))
    return Emphasis.of(read(rows), model.transduction_[rows])


def _read_codes(X: Any, y: ArrayLike | None, unlabeled: Any) -> Codes:
    if y is None:
        return np.full(count_rows(X), -1, dtype=np.int32)
    codes = read_partial_labels(y, unlabeled).codes
    if len(codes) != count_rows(X):
        raise ValueError(
            f"X has {count_rows(X):,} rows and y has {len(codes):,}. Give y an entry for every "
            "row, which is -1 or missing where there is no label yet."
        )
    return codes


def _doubts(
    model: SafeClassifier | None, X: Any, free: Positions, rng: np.random.Generator
) -> Doubts:
    """For each row of X."""
    if model is None:
        return np.ones(count_rows(X), dtype=np.float32)
    if model.memory_ is not None and model.memory_.doubts is not None:
        return model.memory_.doubts
    doubts = np.full(count_rows(X), _UNSCORED_DOUBT, dtype=np.float32)
    rows = np.sort(rng.permutation(free)[:_SCORED_ROWS])
    doubts[rows] = model._doubt(model._predict_logits(take_rows(X, rows)))
    return doubts

"""Cross-validation for data in which most rows are unlabeled."""

import warnings
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike, NDArray
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d

from .._data.folds import deal_folds, deal_groups
from .._data.labels import read_labels
from .._serialization import Serializable


class LabeledKFold(Serializable, BaseCrossValidator, class_id="LabeledKFold"):
    """Stratified folds that test on labeled rows only, and train on every unlabeled row.

    An ordinary splitter puts unlabeled rows in the test set, where a scorer counts each as a
    mistake. With this one, ``cross_val_score`` and ``GridSearchCV`` work with any scorer.
    A class's only label is never held out, so every training set has every class.

    Given `groups`, a fold tests on the labeled rows of some groups and trains on no row of theirs,
    labeled or not, so that the score is that on new groups. Groups without labels are in every
    training set, and so is a group without which a training set would lack a class.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds, at least 2.
    shuffle : bool, default=False
        Whether to shuffle the labeled rows, or the groups, before dealing them to the folds.
    random_state : int, RandomState or None, default=None
        The seed of the shuffle.
    unlabeled : "auto", None or a label, default="auto"
        What marks an unlabeled row, as in `encode_labels`. Give the estimator the same value.

    Examples
    --------
    >>> from safessl import LabeledKFold
    >>> y = [0, 0, 1, 1, -1, -1, -1]
    >>> for train, test in LabeledKFold(2).split(range(7), y):
    ...     print(train, test)
    [1 3 4 5 6] [0 2]
    [0 2 4 5 6] [1 3]
    >>> for train, test in LabeledKFold(2).split(range(7), y, groups=[*"abababc"]):
    ...     print(train, test)
    [1 3 5 6] [0 2]
    [0 2 4 6] [1 3]
    """

    # Under scikit-learn's metadata routing, `groups` reaches `split` without being asked for.
    __metadata_request__split: ClassVar = {"groups": True}

    def __init__(
        self,
        n_splits: int = 5,
        *,
        shuffle: bool = False,
        random_state: int | np.random.RandomState | None = None,
        unlabeled: Any = "auto",
    ) -> None:
        if not isinstance(n_splits, int | np.integer) or n_splits < 2:
            raise ValueError(f"n_splits must be an integer of at least 2, got {n_splits!r}.")
        if random_state is not None and not shuffle:
            raise ValueError("random_state has no effect without shuffling. Pass shuffle=True.")
        self.n_splits = n_splits
        self.shuffle = shuffle
        self.random_state = random_state
        self.unlabeled = unlabeled

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of folds. The arguments are ignored."""
        return self.n_splits

    def split(
        self, X: Any, y: ArrayLike, groups: Any = None
    ) -> Iterator[tuple[NDArray[np.intp], NDArray[np.intp]]]:
        """Yield the training rows and the test rows of each fold.

        `groups`, if given, names the group of each row, labeled or not.
        """
        codes, classes, _ = read_labels(y, self.unlabeled, supervised=True)
        check_consistent_length(X, codes, groups)
        labeled = codes >= 0
        folds = self._deal_rows(codes) if groups is None else self._deal_groups(codes, groups)

        tested = labeled & (folds >= 0)
        in_fold = np.zeros((len(classes), self.n_splits), dtype=bool)
        in_fold[codes[tested], folds[tested]] = True
        if not in_fold.all():
            rarest = np.lexsort((np.bincount(codes[labeled]), in_fold.sum(axis=1)))[0]
            rows = codes == rarest
            spread = (
                f"fewer than n_splits={self.n_splits}"
                if groups is None
                else f"whose groups fall in {in_fold[rarest].sum()} of the {self.n_splits} folds"
            )
            warnings.warn(
                f"Class {classes.tolist()[rarest]!r} has {rows.sum()} labeled rows, {spread}, so "
                "some test sets lack it. Scorers that need every class, such as roc_auc, need "
                "fewer folds.",
                stacklevel=2,
            )
        for fold in range(self.n_splits):
            yield np.flatnonzero(folds != fold), np.flatnonzero(labeled & (folds == fold))

    def _deal_rows(self, codes: NDArray[np.int32]) -> NDArray[np.int32]:
        """The fold whose training set lacks each row, or -1."""
        rows = np.flatnonzero(codes >= 0)
        rows = rows[np.bincount(codes[rows])[codes[rows]] > 1]
        if len(rows) < self.n_splits:
            raise ValueError(
                f"n_splits={self.n_splits} is more than the {len(rows)} labeled rows that can be "
                "held out (a class's only label never is). Use fewer folds, or label more rows."
            )
        order = np.arange(len(rows))
        if self.shuffle:
            order = check_random_state(self.random_state).permutation(order)
        folds = np.full(len(codes), -1, dtype=np.int32)
        folds[rows] = deal_folds(codes[rows], self.n_splits, order)
        return folds

    def _deal_groups(self, codes: NDArray[np.int32], groups: Any) -> NDArray[np.int32]:
        """The same, with one fold for all the rows of a group."""
        group = _number_groups(groups)
        rows = np.flatnonzero(codes >= 0)
        counts = sp.csr_array(
            (np.ones_like(rows), (group[rows], codes[rows])),
            shape=(group.max() + 1, codes.max() + 1),
        )
        # Large groups go first, so that the small ones can even the folds out.
        sizes = counts.sum(axis=1)
        order = np.flatnonzero(sizes)
        jitter = 1 + check_random_state(self.random_state).rand(len(order)) if self.shuffle else 1
        order = order[np.argsort(-sizes[order] * jitter, kind="stable")]
        folds = deal_groups(counts, self.n_splits, order)
        if (n_held := np.sum(folds >= 0)) < self.n_splits:
            raise ValueError(
                f"n_splits={self.n_splits} is more than the {n_held} groups with labels that can "
                "be held out (one with all the labels of a class never is). Use fewer folds, or "
                "label each class in more groups."
            )
        return folds[group]


def _number_groups(groups: Any) -> NDArray[np.intp]:
    try:
        names = check_array(groups, ensure_2d=False, dtype=None, input_name="groups")
        return np.unique(column_or_1d(names), return_inverse=True)[1]
    except (TypeError, ValueError) as error:
        raise ValueError(
            "groups must be one column of numbers or of text, with no missing cell. Give a row "
            "that belongs to no group a name of its own."
        ) from error

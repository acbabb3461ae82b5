"""The base of the estimators that take tables and texts as users hold them."""

from typing import TYPE_CHECKING, Any, Self

from numpy.typing import ArrayLike
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._base.estimator import Classifier
from .._base.scores import Codes
from .._base.threads import thread_count
from .._data.columns import Columns, learn_columns
from .._data.leaks import refuse_label_column
from .._data.matrix import Matrix, check_finite, read_numbers
from .._data.rows import ReadRows

if TYPE_CHECKING:
    from .._core import Context

_SIGNAL_COLUMNS = 100  # from here on, numbers of one unit are taken for an image or an embedding


class TableClassifier(Classifier):
    """Its `_fit` and `_output` get `ReadRows` for X."""

    columns_: Columns

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model. If that fails, an earlier fit stays as it was.

        Parameters
        ----------
        X : table, array, sparse matrix or column of strings, with n_samples rows
            All rows, labeled or not. A table may hold categories, gaps, dates, text and ids.
        y : array-like of shape (n_samples,)
            Their labels. An unlabeled row holds -1 or is missing; see `unlabeled`.
        sample_weight : array-like of shape (n_samples,), optional
            How much each label counts. A class's mean weight acts as its `class_weight`, and a
            label of weight 0 teaches nothing. An unlabeled row's weight is not used.

        Returns
        -------
        self
        """
        return self._fit_weighted(X, y, sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _serves_estimators(self) -> bool:
        """Whether any estimator of the user's is to get the rows."""
        return False

    def _read_fitted_rows(self, X: Any, context: Context) -> ReadRows:
        self.columns_, matrix = learn_columns(X, context)
        self.n_features_in_ = self.columns_.n_features_in_
        if (names := self.columns_.feature_names_in_) is not None:
            self.feature_names_in_ = names
        return self._with_numbers(X, matrix)

    def _check_against_labels(self, X: Any, codes: Codes) -> None:
        refuse_label_column(X, codes)

    def _new_rows(self, X: Any) -> tuple[ReadRows, Context]:
        check_is_fitted(self)
        context = thread_count(self.n_jobs), None
        return self._with_numbers(X, self.columns_.read(X, context)), context

    def _with_numbers(self, X: Any, matrix: Matrix) -> ReadRows:
        if not (self.columns_.as_given and self._serves_estimators()):
            return ReadRows(matrix)
        numbers, names = read_numbers(X), self.columns_.feature_names_in_
        if check_finite(numbers, lambda j: j if names is None else names[j], allow_gaps=True):
            raise ValueError(
                "X has gaps (NaN), but your own baseline or candidates were fitted on numbers "
                "without any. Fill the gaps, or refit on rows that have some."
            )
        return ReadRows(matrix, numbers, names)

    def _row_kind(self) -> str:
        """The core's `RowKind`."""
        kinds = {each.kind for each in self.columns_.readings} - {"left out"}
        is_wide = self.columns_.in_one_unit and self.n_features_in_ >= _SIGNAL_COLUMNS
        return "signal" if is_wide or kinds == {"text"} else "table"

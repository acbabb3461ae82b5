"""What a fitted model keeps for `suggest`, and for the next fit on the same rows."""

import zlib
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from .. import _core
from .._base.scores import Codes, Scores, probabilities
from .._base.weights import class_weights
from .._data.frames import count_rows, take_rows
from .._data.matrix import Matrix
from .._data.rows import ReadRows
from .._pool.pool import Poll
from .._pool.survey import Atlas, Survey, survey_rows
from .._serialization import Serializable
from .pooled import PoolClassifier, Setup

if TYPE_CHECKING:
    from .._core import Context

Doubts = NDArray[np.float32]

_LEAST_SHARE = 0.01  # keeps one class from taking all the doubt, or none
_MARKED_ROWS = 32  # enough to tell other rows, or the same in another order


class KeptSurvey(NamedTuple):
    key: tuple[Any, ...]
    """All that the survey depends on."""
    survey: Survey


class Memory(Serializable, class_id="Memory"):
    """Of the last fit, for `suggest`. Only the `marks` are saved."""

    atlas: Atlas | None = None
    doubts: Doubts | None = None

    def __init__(self, marks: NDArray[np.float64], atlas: Atlas | None, doubts: Doubts) -> None:
        self.marks, self.atlas, self.doubts = marks, atlas, doubts

    def __getstate__(self) -> dict[str, Any]:
        return _without(super().__getstate__(), "atlas", "doubts")


class Remembering(PoolClassifier):
    warm_start: bool
    memory_: Memory | None = None  # a model that version 0.1.0 saved has none
    _kept_survey: KeptSurvey | None = None

    def __getstate__(self) -> dict[str, Any]:
        return _without(super().__getstate__(), "_kept_survey")

    def _survey(
        self, X: Matrix, n_nodes: int, with_graph: bool, seed: int, context: Context
    ) -> Survey:
        if not self.warm_start:
            self.__dict__.pop("_kept_survey", None)
            return survey_rows(X, n_nodes, with_graph, seed, context)
        # Without a fixed seed, the last survey is as good a draw as any.
        is_fixed = isinstance(self.random_state, int | np.integer)
        key = (_fingerprint(X), n_nodes, with_graph, seed if is_fixed else None)
        if self._kept_survey is None or self._kept_survey.key != key:
            self._kept_survey = KeptSurvey(key, survey_rows(X, n_nodes, with_graph, seed, context))
        return self._kept_survey.survey

    def _remember(self, setup: Setup, X: ReadRows, codes: Codes, poll: Poll) -> None:
        """Called last in a fit, with the poll on all rows."""
        if setup.survey is None:  # any kept one is of an earlier fit
            self.__dict__.pop("_kept_survey", None)
        atlas = None if self._kept_survey else self._atlas_of(setup.survey)
        marks = _marks(X.matrix[_marked_rows(len(codes))])
        self.memory_ = Memory(marks, atlas, self._doubt(poll.logits))

    def _known_atlas(self) -> Atlas | None:
        """A warm model has the whole survey, and makes the atlas only when it is asked for."""
        if self._kept_survey:
            return self._atlas_of(self._kept_survey.survey)
        return None if self.memory_ is None else self.memory_.atlas

    def _atlas_of(self, survey: Survey | None) -> Atlas | None:
        if survey is None or not _core.has_graph(survey.core):
            return None
        return Atlas.of(survey, len(self.classes_))

    def _doubt(self, logits: Scores) -> Doubts:
        """Return the margin uncertainty of each row of `logits`, times its expected class cost.

        The margin is taken halfway between the measure's decision boundary and the one for equally
        frequent classes. Labels from the measure's own boundary alone can confirm a model that
        misses most of a rare class.
        """
        shares = probabilities(logits[:: len(logits) // 1000 + 1]).mean(axis=0) + _LEAST_SHARE
        stakes = class_weights(self.class_weight, self.classes_, shares)
        if not self._measure().is_accuracy:  # in all the others, a rare class counts in full
            stakes = stakes / shares
        both = np.c_[np.zeros_like(logits), logits] if logits.ndim == 1 else logits
        both = both + (self.pool_.consensus["tilt"] - np.log(shares)) / 2
        # The root, since a batch of nothing but the rare class would not show where that ends.
        return _core.doubts(both, np.sqrt(stakes / stakes.max()).clip(_LEAST_SHARE))

    def _check_fitted_on(self, X: Any, context: Context) -> None:
        """Refuse an X that does not hold the fitted rows, in their order."""
        remedy = "Fit it on this X, or leave the model out."
        if (count := count_rows(X)) != (fitted := len(self.transduction_)):
            raise ValueError(
                f"The model was fitted on other rows: on {fitted:,}, and X has {count:,}. {remedy}"
            )
        try:
            marks = _marks(self.columns_.read(take_rows(X, _marked_rows(count)), context))
        except ValueError as error:
            raise ValueError(f"The model was fitted on other rows. {remedy} {error}") from error
        known = marks if self.memory_ is None else self.memory_.marks
        # Another machine, or the same numbers in another precision, may round otherwise.
        if not np.allclose(marks, known, rtol=0, atol=1e-4 * np.abs(known).max()):
            raise ValueError(
                f"The model was fitted on other rows, or on these in another order. {remedy}"
            )


def _without(state: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: each for name, each in state.items() if name not in names}


def _fingerprint(X: Matrix) -> tuple[Any, ...]:
    parts = (X.data, X.indices, X.indptr) if sp.issparse(X) else (X,)
    return X.shape, X.dtype.str, *(zlib.crc32(np.ascontiguousarray(each).data) for each in parts)


def _marked_rows(count: int) -> NDArray[np.intp]:
    return np.linspace(0, count - 1, _MARKED_ROWS).astype(np.intp)


def _marks(X: Matrix) -> NDArray[np.float64]:
    """Each row's sum, under weights that differ from column to column."""
    cells = sp.coo_array(X)
    return np.bincount(cells.row, cells.data * np.cos(cells.col), X.shape[0]).astype(np.float64)

"""The labeled rows that a model keeps, so that new rows can be compared with them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._base.scores import Codes
from .._data.matrix import Matrix
from .._pool.lesson import Lesson
from .._pool.survey import Survey, in_columns, survey_rows
from .._serialization import Serializable

if TYPE_CHECKING:
    from .._core import Context, Struct

_MOST_KEPT = 4096  # labeled rows, which bounds the saved size and the time to compare a row
_LEAST_A_CLASS = 3  # are kept besides
_AXIS_COUNT = 16  # principal axes that the selection model compares; more add mostly noise
_BLOCK_SIZE = 16_384  # rows that are projected at once
_SMALL_SURVEY = 2000  # rows, where the pool needed no survey


@dataclass(eq=False)
class Landmarks(Serializable, class_id="Landmarks"):
    views: Struct
    """The core's `Views`. They are the pool's own, and so are saved once."""
    columns: NDArray[Any] | None
    """The columns that the views read, if not all."""
    rows: Struct
    """In the given view."""
    labels: Codes
    positions: NDArray[np.intp]
    """In the fitted X."""

    def locate(self, X: Matrix, node_values: NDArray[np.float32], context: Context) -> Struct:
        """The core's `Location`."""
        return _core.locate(
            self.views, self.rows, node_values, in_columns(X, self.columns), context
        )

    def nearest(self, X: Matrix, wanted: Codes, context: Context) -> NDArray[np.intp]:
        """The position in the fitted X of each row's nearest landmark of its `wanted` class."""
        rows = in_columns(X, self.columns)
        return self.positions[
            _core.nearest_of_class(self.views, self.rows, self.labels, rows, wanted, context)
        ]


class Terrain(NamedTuple):
    """The landmarks among the surveyed rows, while a fit lasts."""

    landmarks: Landmarks
    survey: Survey
    anchors: Struct
    """The core's `Anchors` of the landmarks."""
    fold: Codes
    """That holds each landmark out, or -1."""
    held_out: NDArray[np.intp]
    """The positions in the fitted X of all labels that some fold held out."""

    @classmethod
    def of(cls, lesson: Lesson, survey: Survey | None, shared: Struct | None) -> Terrain:
        """`shared` is what the built-in members share, if there are any."""
        X, context = lesson.X.matrix, lesson.context
        if survey is None:  # the lesson then has all rows, in their order
            survey = survey_rows(X, _SMALL_SURVEY, False, lesson.seed, context)
        views = survey.core.views if shared is None else shared["views"]
        labeled = lesson.labeled
        places = _kept(lesson.codes[labeled], lesson.seed)
        kept = labeled[places]
        anchors = _core.make_anchors(views, in_columns(X[kept], survey.columns), context)
        landmarks = Landmarks(
            views, survey.columns, anchors["given"], lesson.codes[kept], lesson.rows[kept]
        )
        held_out = lesson.rows[labeled[lesson.fold >= 0]]
        return cls(landmarks, survey, anchors, lesson.fold[places], held_out)

    def compute_coordinates(self, lesson: Lesson) -> NDArray[np.float32]:
        """Return the leading principal coordinates of each row of `lesson`."""
        of_nodes = _core.main_coordinates(self.survey.core, _AXIS_COUNT)
        is_node = np.isin(lesson.rows, self.survey.nodes)
        coordinates = np.empty((len(is_node), of_nodes.shape[1]), np.float32)
        coordinates[is_node] = of_nodes
        others = np.flatnonzero(~is_node)
        for start in range(0, len(others), _BLOCK_SIZE):
            rows = others[start : start + _BLOCK_SIZE]
            X = in_columns(lesson.X.matrix[rows], self.survey.columns)
            ranked = _core.make_anchors(self.landmarks.views, X, lesson.context)["ranked"]
            coordinates[rows] = ranked["values"].reshape(len(rows), -1)[:, :_AXIS_COUNT]
        return coordinates


def _kept(labels: Codes, seed: int) -> NDArray[np.intp]:
    """A random sample of the places in `labels`, with a few of every class."""
    order = np.random.default_rng(seed).permutation(len(labels))
    by_class = order[np.argsort(labels[order], kind="stable")]
    ranks = np.arange(len(labels)) - np.searchsorted(labels[by_class], labels[by_class])
    return np.union1d(order[:_MOST_KEPT], by_class[ranks < _LEAST_A_CLASS])

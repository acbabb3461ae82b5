"""What `SafeClassifier` and its baseline share: from labels and weights to a lesson and a goal."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .._base.scores import Codes
from .._base.weights import Weights, class_weights, given_prior, split_weights
from .._data.matrix import Matrix
from .._data.rows import ReadRows
from .._methods.svm import SVM
from .._pool.lesson import Lesson
from .._pool.pool import Pool
from .._pool.survey import Survey, plan, survey_rows
from .._safe.measures import TakesMeasure
from .tables import TableClassifier

if TYPE_CHECKING:
    from .._core import Context, Struct


class Setup(NamedTuple):
    lesson: Lesson
    survey: Survey | None
    goal: Struct
    """The core's `GoalOptions`."""
    n_rows: int
    """Of the fitted X. The lesson may have fewer."""

    @property
    def is_sample(self) -> bool:
        return len(self.lesson.rows) < self.n_rows


class PoolClassifier(TakesMeasure, TableClassifier):
    C: float
    gamma: float | str | None
    max_memory: float
    pool_: Pool

    def _set_up(
        self,
        X: ReadRows,
        codes: Codes,
        weights: Weights | None,
        context: Context,
        *,
        surveyed: bool,
        with_graph: bool,
    ) -> Setup:
        n_unlabeled = np.count_nonzero(codes < 0)
        by_class, by_row = split_weights(weights, codes, self.classes_)
        codes = np.where(by_row > 0, codes, -1)
        counts = np.bincount(codes[codes >= 0]) * by_class
        goal = self._measure().to_core() | {
            "positive": self._measure().positive(self.classes_),
            "top_share": self.k / n_unlabeled if self.k and n_unlabeled else None,
            "class_weights": class_weights(self.class_weight, self.classes_, counts) * by_class,
            "prior": given_prior(self.class_prior, self.classes_),
        }
        survey, nodes, seed = None, np.arange(len(codes)), self._seed()
        if surveyed:
            budget = plan(X.matrix, codes, self.max_memory)
            survey = self._survey(X.matrix, budget["nodes"], with_graph, seed, context)
            nodes, context = survey.nodes, (min(budget["threads"], context[0]), context[1])
        lesson = Lesson.of(X, codes, by_row, nodes, self.classes_, seed, context)
        return Setup(lesson, survey, goal, len(codes))

    def _survey(
        self, X: Matrix, n_nodes: int, with_graph: bool, seed: int, context: Context
    ) -> Survey:
        return survey_rows(X, n_nodes, with_graph, seed, context)

    def _svm(self) -> SVM:
        """The default baseline's first member, unfitted."""
        names = ("C", "kernel", "gamma", "max_memory", "n_jobs")
        return SVM(**{name: getattr(self, name) for name in names})

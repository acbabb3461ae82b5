"""The table of `SafeClassifier.explain`."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._base.blocks import by_blocks
from .._base.scores import Scores, probabilities
from .._data.frames import frame_like
from .._data.rows import ReadRows

if TYPE_CHECKING:
    from .._core import Context
    from .classifier import SafeClassifier


class _Lines(NamedTuple):
    """The table's columns."""

    label: NDArray[Any]
    confidence: Scores
    runner_up: NDArray[Any]
    runner_up_confidence: Scores
    baseline_label: NDArray[Any]
    relevance: Scores
    is_relevant: NDArray[np.bool_]
    nearest_labeled_row: NDArray[np.intp]


def explanation(model: SafeClassifier, X: Any, rows: ReadRows, context: Context) -> Any:
    """`rows` are X as the model has read it."""

    def lines(block: ReadRows) -> _Lines:
        (labels, logits), baseline = model._confident(block, context)
        chances, each = probabilities(logits), np.arange(len(block))
        confidence = chances[each, labels]
        chances[each, labels] = -1
        relevance = model._relevance(block, context)
        return _Lines(
            model.classes_[labels],
            confidence,
            model.classes_[chances.argmax(axis=1)],
            chances.max(axis=1),
            model.classes_[baseline.labels],
            relevance,
            relevance > model.relevance_model_.threshold,
            model.landmarks_.nearest(block.matrix, labels.astype(np.int32), context),
        )

    return frame_like(X, by_blocks(model, rows, lines)._asdict())

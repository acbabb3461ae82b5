"""A member of the pool, be it built in or an estimator, and the rows that members score."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._base.scores import Output, Scores
from .._data.matrix import Matrix
from .._data.rows import ReadRows
from .._serialization import Serializable
from .any_estimator import output_of

if TYPE_CHECKING:
    from .._core import Context, Struct

# One member's scores, rows x classes. A row's add up to 0, and their root mean square is about 1.
MemberScores = NDArray[np.float32]


class Member(Serializable):
    """A fitted member. Whoever fits one also gives its held-out scores, as a `Taught`."""

    name: str
    standing: Struct
    """The core's `Standing`: the member's calibration, tilt and trust."""

    def scores(self, batch: Batch) -> MemberScores:
        raise NotImplementedError


class Taught(NamedTuple):
    member: Any
    scores: MemberScores
    """Of the lesson's rows; a labeled one's by the fit that held its label out, if any did."""
    credit: float
    """The trust that it starts with, in labels."""
    supervised: bool


class BuiltIn(Member, class_id="BuiltIn"):
    """A function of the core, on the pool's views."""

    def __init__(self, name: str, function: Struct) -> None:
        self.name, self.function = name, function

    def scores(self, batch: Batch) -> MemberScores:
        return batch.built_in_scores[self.name]


class Margins(Member, class_id="Margins"):
    """An `SVM` on the columns as they were read. Its margins are multiplied by `scale`."""

    def __init__(self, name: str, estimator: Any, scale: float = 1.0) -> None:
        self.name, self.estimator, self.scale = name, estimator, scale

    def scores(self, batch: Batch) -> MemberScores:
        return by_class(self.estimator._margins(batch.X.matrix, batch.context), self.scale)


class Wrapped(Member, class_id="Wrapped"):
    """A user's estimator, which predicts `classes`. Its scores are multiplied by `scale`."""

    def __init__(
        self, name: str, estimator: Any, classes: NDArray[Any], scale: float = 1.0
    ) -> None:
        self.name, self.estimator, self.classes, self.scale = name, estimator, classes, scale

    def scores(self, batch: Batch) -> MemberScores:
        return by_class(batch.output(self.estimator, self.classes).scores, self.scale)


def by_class(scores: Scores, scale: float) -> MemberScores:
    """An estimator's scores with a column for each class, which add up to 0."""
    both = np.c_[-scores, scores] if scores.ndim == 1 else scores - scores.mean(1, keepdims=True)
    return np.clip(scale * both, -1e18, 1e18).astype(np.float32)  # so that squares stay finite


class Batch:
    """Some rows, and what has been computed of them, so that members and pools share that work."""

    def __init__(
        self,
        X: ReadRows,
        context: Context,
        score_built_ins: Callable[[Matrix, Context], dict[str, MemberScores]] | None = None,
        known: dict[str, MemberScores] | None = None,
    ) -> None:
        self.X, self.context = X, context
        self._score_built_ins = score_built_ins
        self._scores = known or {}
        self._outputs: dict[int, Output] = {}

    def scores(self, member: Member) -> MemberScores:
        if member.name not in self._scores:
            self._scores[member.name] = member.scores(self)
        return self._scores[member.name]

    @cached_property
    def built_in_scores(self) -> dict[str, MemberScores]:
        assert self._score_built_ins is not None
        return self._score_built_ins(self.X.matrix, self.context)

    def set_output(self, estimator: Any, output: Output) -> None:
        """Say what `output` is to answer for this estimator."""
        self._outputs[id(estimator)] = output

    def output(self, estimator: Any, classes: NDArray[Any]) -> Output:
        """A user's estimator's."""
        if id(estimator) not in self._outputs:
            found = output_of(estimator, self.X.for_users, classes, self.X.names, self.context)
            self._outputs[id(estimator)] = found
        return self._outputs[id(estimator)]

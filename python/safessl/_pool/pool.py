"""A fitted pool: its members, the views that the built-in ones share, and their poll."""

import copy
from dataclasses import dataclass
from itertools import compress
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._base.scores import Codes, Output, Scores, as_scores
from .._data.matrix import Matrix
from .._data.rows import ReadRows
from .._serialization import Serializable
from .member import Batch, BuiltIn, Member, MemberScores
from .survey import in_columns

if TYPE_CHECKING:
    from .._core import Context, Struct


class Poll(NamedTuple):
    votes: Codes
    """members x rows"""
    logits: Scores
    """Of the pool's probabilities, in the shape of `decision_function`."""


@dataclass(eq=False)
class Pool(Serializable, class_id="Pool"):
    members: list[Member]
    consensus: Struct
    """The core's `Consensus`."""
    shared: Struct | None
    """The views, the anchors and the columns that the built-in members use."""

    @property
    def trust(self) -> NDArray[np.float64]:
        return np.array([each.standing["trust"] for each in self.members])

    def batch(
        self, X: ReadRows, context: Context, known: dict[str, MemberScores] | None = None
    ) -> Batch:
        """`known` has the members' scores of these rows by name, if those are at hand."""
        return Batch(X, context, self._score_built_ins, known)

    def poll(self, batch: Batch, baseline: NDArray[Any] | None = None) -> Poll:
        """Without the `baseline`'s labels there are no votes."""
        scores = list(map(batch.scores, self.members))
        standings = [each.standing for each in self.members]
        poll = _core.poll(scores, standings, self.consensus, baseline, batch.context)
        return Poll(poll["votes"], as_scores(poll["logits"]))

    def output(self, batch: Batch) -> Output:
        """The pool's own best prediction for its goal, with no regard for any baseline."""
        return Output.of(self.poll(batch).logits + as_scores(self.consensus["tilt"]))

    def only(self, kept: NDArray[np.bool_]) -> Pool:
        """The pool of some of the members, who then share all the trust."""
        kept = kept | (np.arange(len(kept)) == 0)  # the consensus may lean on the first
        members = list(map(copy.copy, compress(self.members, kept)))
        trust = self.trust[kept]
        for member, share in zip(members, (trust / trust.sum()).tolist(), strict=True):
            member.standing = member.standing | {"trust": share}
        has_built_ins = any(isinstance(each, BuiltIn) for each in members)
        return Pool(members, self.consensus, self.shared if has_built_ins else None)

    def _score_built_ins(self, X: Matrix, context: Context) -> dict[str, MemberScores]:
        assert self.shared is not None
        own = {each.name: each.function for each in self.members if isinstance(each, BuiltIn)}
        rows = in_columns(X, self.shared["columns"])
        views, anchors = self.shared["views"], self.shared["anchors"]
        scores = _core.built_in_scores(views, anchors, list(own.values()), rows, context)
        return dict(zip(own, scores, strict=True))

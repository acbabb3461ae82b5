"""Whether a row belongs to any of the known classes.

No single sign tells that on all data, so each surveyed row adds up three:

- strength: how highly the members score it for its best class, beside that class's other rows;
- reach: how soon a random walk on the graph gets from it to labels;
- density: how close its neighbors are, since foreign rows are few and of many kinds.

A new row takes the mean of the surveyed rows around it, and loses more if it is further from every
label than the labels are from each other. Without a graph only that distance is left.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from scipy.special import ndtr

from .. import _core
from .._base.scores import Codes, Scores
from .._data.matrix import Matrix
from .._pool.member import MemberScores
from .._pool.pool import Pool
from .._serialization import Serializable
from .landmarks import Landmarks, Terrain

if TYPE_CHECKING:
    from .._core import Context, Struct

# These were chosen on public images, texts and embeddings with some classes left unlabeled.
_REACH, _DENSITY = 0.8, 0.65  # their weights beside the strength's, each at unit spread
_SMOOTHINGS = 3  # of the strength over the graph
_LEAST_REACH = 0.05  # added before the logarithm: below this, less reach says nothing more
_TYPICAL = 1.0  # a class's strength is its rows' mean plus this many standard deviations
_THRESHOLD = -1.6  # in standard deviations of the held-out labels
_FLOOR = 1e-3  # added to a squared distance before its logarithm; the rows' variance is 1
_FAR, _STEEPNESS = 0.99, 6.0  # past this quantile of the labels' gaps, a log gap costs so much
_FEW_GAPS = 3.0  # over the gaps: how much further a row may be, since a few show little of them
_GAPS = 512  # labels whose gap is measured
_LEAST_GAP_SPREAD = 0.1  # of the log gaps, which are all alike on a grid
_IMAGINED = 4  # labels that are spread like the surveyed rows, which steady a few real ones
# The report speaks of foreign rows if many are clearly below the threshold: more than a normal
# tail has, when that starts higher by a fixed amount and by the error of few labels.
_CLEARLY_BELOW, _TAIL_START, _TAIL_ERROR = -2.2, -1.8, 4.0
_LEAST_FOREIGN = 0.06  # a share that the odd rows of any data may reach


@dataclass(eq=False)
class Relevance(Serializable, class_id="Relevance"):
    """relevance = the nodes' mean - slope (log gap - usual) - steepness max(0, log gap - far)"""

    node_values: NDArray[np.float32]
    slope: float
    usual: float
    far: float
    steepness: float = _STEEPNESS
    floor: float = _FLOOR
    threshold: float = _THRESHOLD

    def scores(self, landmarks: Landmarks, X: Matrix, context: Context) -> Scores:
        found = landmarks.locate(X, self.node_values, context)
        gaps = np.log(found["gaps"].astype(np.float64) + self.floor)
        beyond = np.maximum(gaps - self.far, 0)
        return np.asarray(
            found["means"] - self.slope * (gaps - self.usual) - self.steepness * beyond
        )


def learn_relevance(
    terrain: Terrain, pool: Pool, known: dict[str, MemberScores], codes: Codes, context: Context
) -> tuple[Relevance, float | None]:
    """The model, and the share of unlabeled rows below its threshold if that is unusually large.

    `known` has the members' scores of the lesson's rows by name, and `codes` are of all rows.
    """
    gaps = np.log(_core.anchor_gaps(terrain.landmarks.rows, _GAPS, context) + np.float64(_FLOOR))
    usual, spread = float(gaps.mean()), max(float(gaps.std()), _LEAST_GAP_SPREAD)
    far = max(float(np.quantile(gaps, _FAR)), usual + 2 * spread) + _FEW_GAPS / len(gaps)
    if not terrain.landmarks.views["nodes"]["count"]:
        return Relevance(np.empty(0, np.float32), 1 / spread, usual, far), None

    found = _core.surroundings(terrain.survey.core, terrain.anchors, terrain.fold, context)
    of_nodes, of_labels = _as_matrix(found["of_nodes"]), _as_matrix(found["of_labels"])
    scores = np.zeros_like(known[pool.members[0].name][: of_nodes.shape[0]])
    for member, trust in zip(pool.members, pool.trust.tolist(), strict=True):
        scores += trust * known[member.name][: len(scores)]
    strength = _strength(scores, of_nodes)
    density = -np.log(found["spread"] + _FLOOR)
    reach = np.log(found["reach"] + _LEAST_REACH)

    def unit(values: NDArray[Any]) -> float:
        return 1 / max(float(np.std(of_nodes @ values)), 1e-3)

    rest = unit(strength) * strength + _DENSITY * unit(density) * density
    by_fold = rest[:, None] + _REACH * unit(reach[:, -1]) * reach
    held_out = (of_labels @ by_fold)[np.arange(len(terrain.fold)), terrain.fold]
    held_out, own = held_out[terrain.fold >= 0], of_nodes @ by_fold[:, -1]

    count = len(held_out) + _IMAGINED
    center = (held_out.sum() + _IMAGINED * own.mean()) / count
    variance = (np.sum((held_out - center) ** 2) + _IMAGINED * own.var()) / count
    scale = 1 / max(np.sqrt(variance), 0.1)
    values = (scale * (by_fold[:, -1] - center)).astype(np.float32)

    share = _foreign_share(values, of_nodes, terrain, codes)
    return Relevance(values, 0.0, usual, far), share


def _foreign_share(
    values: NDArray[np.float32], of_nodes: sp.csr_array, terrain: Terrain, codes: Codes
) -> float | None:
    """The share of unlabeled nodes below the threshold, if too many are clearly below it.

    A node is its own nearest neighbor, so its relevance varies about twice as much as another
    row's. The labels set the scale, and in a survey of a sample few of them are nodes. So the nodes
    are scored as the labels were: with themselves as often as those, and else without.
    """
    nodes, own_weight = terrain.survey.nodes, of_nodes.diagonal()
    is_node = np.isin(terrain.landmarks.positions, nodes)
    with_itself = of_nodes @ values
    without = (with_itself - own_weight * values) / np.maximum(1 - own_weight, 1e-6)
    both = np.c_[with_itself, without][codes[nodes] < 0]
    if not len(both):
        return None

    def share_below(level: float) -> float:
        return float(np.mean(both < level, axis=0) @ [is_node.mean(), 1 - is_node.mean()])

    count = np.count_nonzero(terrain.fold >= 0) + _IMAGINED
    by_chance = max(_LEAST_FOREIGN, ndtr(_TAIL_START + _TAIL_ERROR / np.sqrt(count)))
    return share_below(_THRESHOLD) if share_below(_CLEARLY_BELOW) > by_chance else None


def _strength(scores: MemberScores, of_nodes: sp.csr_array) -> NDArray[Any]:
    best = scores.argmax(axis=1)
    strength = scores[np.arange(len(best)), best].astype(np.float64)
    for _ in range(_SMOOTHINGS):
        strength = of_nodes @ strength
    sizes = np.maximum(np.bincount(best), 1)
    means = np.bincount(best, strength) / sizes
    spreads = np.sqrt(np.bincount(best, (strength - means[best]) ** 2) / sizes)
    return np.asarray(strength / np.maximum(means + _TYPICAL * spreads, 1e-6)[best])


def _as_matrix(rows: Struct) -> sp.csr_array:
    parts = rows["values"], rows["indices"], rows["indptr"]
    return sp.csr_array(parts, shape=(rows["count"], rows["columns"]))

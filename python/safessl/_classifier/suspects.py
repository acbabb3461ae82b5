"""The given labels that deserve a second look."""

import numpy as np
from numpy.typing import NDArray

from .._base.scores import Codes, Scores
from .._base.weights import Weights

# A label is a suspect if a labeler's slip explains it this many times as well as being right does.
# Were 15% of all labels wrong, a label at this limit would be wrong one time in four.
_ODDS = 1.9


def find_suspects(chances: Scores, labels: Codes, shares: Weights) -> NDArray[np.intp]:
    """The places of the doubtful `labels`, the most doubtful first, by their held-out `chances`.

    A slip is taken to land on a class as often as that class occurs, so that a label is not
    suspected only for being of a rare class. A class's only label is never held out, nor suspected.
    """
    counts = np.bincount(labels, minlength=len(shares))
    common = np.minimum(np.minimum(shares, counts / len(labels)), 0.5)[labels]
    own = chances[np.arange(len(labels)), labels].astype(np.float64)
    by_slip = (1 - own) * common / (1 - common)
    is_outvoted = own < chances.max(axis=1)
    places = np.flatnonzero((by_slip > _ODDS * own) & is_outvoted & (counts[labels] > 1))
    return places[np.argsort(own[places], kind="stable")]

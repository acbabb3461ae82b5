"""How the labeled rows were selected, as `cpp/pool/selection.hpp` estimates it."""

from dataclasses import dataclass
from enum import Enum

import numpy as np
from numpy.typing import NDArray

# The posterior probability of a selection by features above which the report names it.
_MIN_BIAS_PROBABILITY = 0.75


class SelectionBias(Enum):
    """A way in which labeled rows differ from a random sample. Values are the report's text."""

    COVARIATE_SHIFT = "they lie in another part of the data than the unlabeled rows"
    LOW_CONFIDENCE = "they are harder than the unlabeled rows"
    HIGH_CONFIDENCE = "they are easier than the unlabeled rows"


@dataclass(frozen=True)
class SelectionModel:
    """The core's `SelectionModel`, whose header documents the fields."""

    by_class: float
    by_margin: float
    by_location: float
    by_score: float
    margin_shift: float
    location_shift: float
    class_prior: NDArray[np.float64]
    shift: NDArray[np.float64]
    by_class_shift: NDArray[np.float64]
    importance_weights: NDArray[np.float64]

    @property
    def by_features(self) -> float:
        """The posterior probability that the rows were selected by their features."""
        return self.by_margin + self.by_location + self.by_score

    @property
    def bias(self) -> SelectionBias | None:
        """The most probable selection by features, or None if there is no clear evidence of one."""
        if self.by_features < _MIN_BIAS_PROBABILITY:
            return None
        if self.by_margin < self.by_features / 2:
            return SelectionBias.COVARIATE_SHIFT
        is_harder = self.margin_shift < 0
        return SelectionBias.LOW_CONFIDENCE if is_harder else SelectionBias.HIGH_CONFIDENCE

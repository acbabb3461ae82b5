"""The usual interval of a share."""

from typing import Any

from scipy.special import ndtri

from .estimate import COVERAGE

# An interval reaches this many standard errors to each side.
REACH = float(ndtri((1 + COVERAGE) / 2))


def wilson(share: Any, size: Any) -> tuple[Any, Any]:
    """The ends of Wilson's interval for a `share` of `size` rows; numbers or arrays."""
    pull = REACH**2 / size
    center = (share + pull / 2) / (1 + pull)
    reach = (pull * share * (1 - share) + pull**2 / 4) ** 0.5 / (1 + pull)
    return center - reach, center + reach

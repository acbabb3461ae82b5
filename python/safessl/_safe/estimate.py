"""An estimated share with its interval."""

from dataclasses import dataclass

from .._serialization import Serializable

# How often an interval is meant to hold the true value.
COVERAGE = 0.9


@dataclass(frozen=True, repr=False)
class Estimate(Serializable, class_id="Estimate"):
    """An estimate and its 90% interval. They are held as shares, and print in percent.

    A format applies to each of the three numbers.

    Parameters
    ----------
    value : float
        The estimate. A gain of 0.02 is two points.
    low, high : float
        The ends of the interval.

    Examples
    --------
    >>> from safessl import Estimate
    >>> gain = Estimate(0.021, -0.004, 0.05)
    >>> gain
    Estimate(value=2.1%, low=-0.4%, high=5.0%)
    >>> print(gain)
    2.1% (-0.4% to 5.0%)
    >>> f"{gain:+.1%}"
    '+2.1% (-0.4% to +5.0%)'
    """

    value: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        spec = spec or "z.1%"
        return f"{self.value:{spec}} ({self.low:{spec}} to {self.high:{spec}})"

    def __str__(self) -> str:
        return format(self)

    def __repr__(self) -> str:
        return f"Estimate(value={self.value:z.1%}, low={self.low:z.1%}, high={self.high:z.1%})"

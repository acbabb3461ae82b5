"""What a fit believes of the class shares of its unlabeled rows, and what else may be true."""

from dataclasses import dataclass

import numpy as np

from .weights import Weights

# Two shifts from the labeled ratio, in its standard errors.
# An estimate strays this far by chance, and following it then would cost much of the methods' gain.
_LEAST_SHIFT = 1.0
# The members of any pool may stray this far anyway, so nearer shares need no members of their own.
_POOL_SLACK = 1 / 3
_FEWEST_LABELS = 3  # with fewer, every model predicts a class too seldom, whatever its share


@dataclass(frozen=True)
class Shares:
    """The core's estimates, beside what the labels alone say."""

    counts: Weights  # of each class's labels
    estimate: Weights
    freed: Weights  # a bolder estimate, which leaves the labeled ratio on weaker evidence
    won: Weights  # the shares that the estimate's own model predicts

    @property
    def ratio(self) -> Weights:
        """Each class's share of the labels."""
        return self.counts / self.counts.sum()

    @property
    def moved(self) -> bool:
        """Whether the unlabeled rows overrule that ratio."""
        return self._shift(self.estimate) > _LEAST_SHIFT

    @property
    def settled(self) -> Weights:
        """The shares to work with."""
        return self.estimate if self.moved else self.ratio

    def rival(self, predicted: Weights) -> Weights | None:
        """Other shares that a safe pool must allow for, if the baseline has `predicted` these.

        Members that all had the same wrong shares would outvote the baseline on the same rows.
        """
        if self.moved:
            # An estimate errs toward the ratio, so a baseline that lies beyond it may be right. One
            # that falls short agrees on the direction, and only the distance is in doubt.
            beyond = (predicted - self.estimate) * (self.estimate - self.ratio) >= 0
            shares = np.where(beyond, predicted, (predicted + self.estimate) / 2)
        elif np.ptp(self.counts) == 0:  # such labels say nothing of the shares
            # With more classes, every member may stray to the supervised shares anyway.
            agreed = np.median([self.ratio, self.won, predicted], axis=0)
            if len(self.counts) > 2 or self._shift(agreed) <= _POOL_SLACK:
                return None
            shares = predicted
        else:
            # A baseline exaggerates its labels' imbalance, so it counts only as far as the rows
            # bear it out.
            shares = np.median([self.ratio, self.freed, predicted], axis=0)
            if self.counts.min() < _FEWEST_LABELS or self._shift(shares) <= _POOL_SLACK:
                return None
        return shares / shares.sum()

    def _shift(self, shares: Weights) -> float:
        """Their distance from the ratio in standard errors, as a root mean square."""
        variance = self.ratio * (1 - self.ratio) / self.counts.sum()
        return float(np.sqrt(np.mean((shares - self.ratio) ** 2 / variance)))

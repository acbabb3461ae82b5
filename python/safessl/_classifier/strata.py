"""A stratified sample of rows: how to spread it, and the interval that it gives for a mean.

A stratum is a set of rows within which the sample is drawn uniformly. The intervals rest on that
draw alone. A poor choice of strata makes them wider, and no less true.
"""

import numpy as np
from numpy.typing import NDArray

from .._safe.estimate import COVERAGE, Estimate

Counts = NDArray[np.intp]

_DRAWS = 10_000  # of the unseen rows; an end of an interval is then within about 1% of its width
# The weight of the imagined row. With one stratum, the least coverage over all truths is then 88%
# and the mean 93%. At a half the least is 82%; at 1 it is 90%, and intervals are 5% wider.
_IMAGINED = 0.75


def spread(n: int, sizes: Counts, wishes: NDArray[np.float64]) -> Counts:
    """How many of `n` rows each stratum gets: by `wishes`, but at least one and at most all."""
    # A stratum's j-th row is due at time j / wish, and its first at once. The earliest n are taken.
    due = [np.arange(min(size, n)) / wish for size, wish in zip(sizes, wishes, strict=True)]
    owners = np.repeat(np.arange(len(sizes)), list(map(len, due)))
    taken = np.argsort(np.concatenate(due), kind="stable")[:n]
    return np.bincount(owners[taken], minlength=len(sizes))


def estimate_mean(tallies: Counts, sizes: Counts, values: Counts, n_rows: int) -> Estimate:
    """The mean over `n_rows` rows of an outcome that is 0 outside the strata.

    `tallies` says how many sampled rows of each stratum had each of `values`, which rise. The
    unseen rows are drawn as from a Polya urn that starts with the seen ones. A small sample may
    have missed an outcome, so for each end of the interval one urn also holds an imagined row of
    the outcome at that end: the urn in which it moves that end the most.
    """
    rng = np.random.default_rng(0)  # the same labels give the same interval
    seen = tallies.sum(axis=1)

    def totals(stratum: int, imagined: NDArray[np.float64] | float = 0.0) -> Counts:
        shares = rng.gamma(tallies[stratum] + imagined, size=(_DRAWS, len(values)))
        unseen = rng.multinomial(
            sizes[stratum] - seen[stratum], shares / shares.sum(axis=1)[:, None]
        )
        return np.asarray((tallies[stratum] + unseen) @ values)

    plain = [totals(stratum) for stratum in range(len(sizes))]

    def ends(outcome: int, level: float) -> list[float]:
        imagined = _IMAGINED * np.eye(len(values))[outcome]
        varied = (sum(plain) - each + totals(i, imagined) for i, each in enumerate(plain))
        return [np.quantile(each, level, method="inverted_cdf") for each in varied]

    total, tail = tallies @ values @ (sizes / seen), (1 - COVERAGE) / 2
    low, high = min([total, *ends(0, tail)]), max([total, *ends(-1, 1 - tail)])
    return Estimate(float(total / n_rows), float(low / n_rows), float(high / n_rows))

"""From scores to wins and losses, and to the rows of a Markdown table."""

import numpy as np
from datasets import Integers
from numpy.typing import NDArray
from scipy import stats

TALLY = "Mean gain", "Win / tie / loss", "Worst case"


def outcomes(gains: NDArray[np.float64]) -> Integers:
    """1, 0 or -1: a mean over axis 1 beyond half a point that a paired t-test at 95% confirms."""
    means = gains.mean(axis=1)
    margin = stats.t.ppf(0.975, gains.shape[1] - 1) * stats.sem(gains, axis=1)
    return (np.sign(means) * (np.abs(means) > np.maximum(0.5, margin))).astype(np.int64)


def win_tie_loss(marks: Integers) -> str:
    """How many of some `outcomes` are of each kind."""
    return " / ".join(str(np.sum(marks == each)) for each in (1, 0, -1))


def tally(gains: NDArray[np.float64]) -> list[str]:
    """The cells of `TALLY`, from gains of shape cases x draws."""
    means = gains.mean(axis=1)
    return [f"{means.mean():+.1f}", win_tie_loss(outcomes(gains)), f"{means.min():+.1f}"]


def best_in_hindsight(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    """From cases x draws x models, the draws of each case's best model."""
    return scores[np.arange(len(scores)), :, scores.mean(axis=1).argmax(axis=1)]


def print_row(*cells: object) -> None:
    """One row of a Markdown table. Floats get three significant digits."""
    texts = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(texts), "|", flush=True)


def print_header(*names: str) -> None:
    print()
    print_row(*names)
    print_row(*["---"] * len(names))

"""The experiments of Li, Kwok and Zhou (AAAI 2016): linear kernel, C = 1, 1% of each class labeled.

Scores are in percent, on the unlabeled rows, with k their true number of positives. A task is won
or lost against SVMPerf if the mean gain is beyond half a point and a paired t-test at 95% agrees.
The sign test is one-sided, over the tasks that are not tied.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from datasets import Integers, Matrix, add_data_option, available, draw_share, hide, load
from numpy.typing import NDArray
from results import outcomes, print_header, print_row, win_tie_loss
from scipy import stats
from sklearn.metrics import f1_score, roc_auc_score

from safessl import S4VM, UMVP, SelfSVMPerf, SVMPerf

PAPER_TASKS = "coil2 digit1 mnist:4,9 mnist:3,8 mnist:7,9 mnist:1,7 a9a w8a"
BUILT_IN_TASKS = "digits:4,9 digits:3,8 digits:7,9 digits:1,7 wdbc gaussians topics"
MEASURES = ("precision_at_k", "f1", "roc_auc")
METHODS = ("SVMPerf", "SelfSVMPerf", "S4VM", "UMVP, uniform", "UMVP")
POOL_SIZES = (1, 2, 3, 5, 10, 20)


class Draw:
    """A task with some labels hidden."""

    def __init__(self, X: Matrix, y: Integers, seed: int) -> None:
        self.X, self.seed = X, seed
        self.shown = hide(y, draw_share(y, 0.01, np.random.default_rng(seed)))
        self.rest, self.truth = X[self.shown < 0], y[self.shown < 0]

    def fit(self, kind: type, **options: Any) -> Any:
        if options.get("measure") == "precision_at_k":
            options["k"] = int(self.truth.sum())
        model = kind(kernel="linear", C=1, random_state=self.seed, **options)
        return model.fit(self.X, self.shown)

    def score(self, model: Any, measure: str) -> float:
        values = model.decision_function(self.rest)
        if measure == "f1":
            return 100 * f1_score(self.truth, values > 0)
        if measure == "roc_auc":
            return 100 * roc_auc_score(self.truth, values)
        return 100 * self.truth[np.argsort(-values)[: self.truth.sum()]].mean()


def draws(task: str, folder: Path | None, repeats: int) -> Iterator[Draw]:
    X, y = load(task, folder)
    order = np.random.default_rng(0).permutation(len(y))  # so that row order breaks no tie
    X, y = X[order], y[order]
    return (Draw(X, y, seed) for seed in range(repeats))


def compare(draw: Draw) -> list[list[float]]:
    """Measures x methods. S4VM is for accuracy, so one fit serves all three."""
    s4vm, scores = draw.fit(S4VM), []
    for measure in MEASURES:
        models = [
            draw.fit(SVMPerf, measure=measure),
            draw.fit(SelfSVMPerf, measure=measure),
            s4vm,
            draw.fit(UMVP, measure=measure, weighting="uniform"),
            draw.fit(UMVP, measure=measure),
        ]
        scores.append([draw.score(model, measure) for model in models])
    return scores


def print_results(measure: str, tasks: list[str], scores: NDArray[np.float64]) -> None:
    """`scores` is tasks x draws x methods."""
    print_header(f"`{measure}`", *METHODS)
    for task, runs in zip(tasks, scores, strict=True):
        print_row(task, *(f"{each.mean():.1f} ± {each.std(ddof=1):.1f}" for each in runs.T))
    gains = scores[..., 1:] - scores[..., :1]
    means = gains.mean(axis=1)
    marks = outcomes(gains).T
    chances = [stats.binom.sf(np.sum(each > 0) - 1, np.sum(each != 0), 0.5) for each in marks]
    print_row("Mean gain", "", *(f"{each:+.1f}" for each in means.mean(axis=0)))
    print_row("Win / tie / loss", "", *map(win_tie_loss, marks))
    print_row("Sign test, p", "", *(f"{each:.3f}" for each in chances))


def sweep(draw: Draw) -> list[list[float]]:
    """Pool sizes x measures: UMVP's gain over its baseline."""

    def gain(size: int, measure: str) -> float:
        model = draw.fit(UMVP, measure=measure, n_candidates=size)
        return draw.score(model, measure) - draw.score(model.baseline_, measure)

    return [[gain(size, measure) for measure in MEASURES] for size in POOL_SIZES]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", help="two-class tasks (default: the paper's)")
    add_data_option(parser)
    parser.add_argument("--repeats", type=int, default=10, help="draws a task, at least 2")
    parser.add_argument("--sweep", action="store_true", help="vary the pool's size instead")
    args = parser.parse_args()
    tasks = args.tasks or available(
        (PAPER_TASKS if args.data else BUILT_IN_TASKS).split(), args.data
    )
    if not tasks or args.repeats < 2:
        parser.error(f"it needs two or more repeats, and a task such as {PAPER_TASKS}")

    run = sweep if args.sweep else compare
    results = np.array([[run(d) for d in draws(task, args.data, args.repeats)] for task in tasks])
    if args.sweep:
        print_header("`n_candidates`", *(f"`{measure}`" for measure in MEASURES), "Worst fit")
        for size, gains in zip(POOL_SIZES, np.moveaxis(results, 2, 0), strict=True):
            print_row(size, *(f"{each:+.1f}" for each in [*gains.mean(axis=(0, 1)), gains.min()]))
    else:
        for measure, scores in zip(MEASURES, np.moveaxis(results, 2, 0), strict=True):
            print_results(measure, tasks, scores)


if __name__ == "__main__":
    main()

"""The low-density methods against the SVM and each other, with ten labels and default settings.

Figures are points of accuracy over `SVM`, on the unlabeled rows. W and L mark a mean beyond half a
point that a paired t-test at 95% confirms. With --low-rank it instead compares 1,024
low-rank features with the exact kernel, on rows with 1% labeled. With --shares it compares labels
that were chosen with labels that were drawn, each method against its own baseline.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
from datasets import (
    Integers,
    Matrix,
    add_data_option,
    available,
    draw_random,
    draw_share,
    gaussians,
    hide,
    load,
)
from results import outcomes, print_header, print_row, win_tie_loss
from timing import timed

from safessl import S3VM, S4VM, SVM, TSVM, UMVP, TriClassSVM, WellSVM

METHODS = (TSVM, S3VM, WellSVM, S4VM)
TASKS = """digit1 g241c bci text breastw diabetes german haberman heart house_votes_435 ionosphere
krvskp liver_disorders spambase wdbc usps:5,8 digits:5,8 digits:4,9 moons gaussians topics"""
SHARES_TASKS = """usps:5,8 mnist:4,9 mnist:3,8 digit1 wdbc krvskp pcmac basehock spambase g241c
breastw german"""
# The first class's share of the unlabeled rows, and each class's labels or how many are drawn.
SPLITS = ((0.95, (12, 8)), (0.95, (30, 20)), (0.9, (6, 4)), (0.5, (12, 8)), (0.7, 20))
LARGE_TASKS = "mnist:4,9 mnist:3,8 mnist"


def sample(X: Matrix, y: Integers, size: int, rng: np.random.Generator) -> tuple[Matrix, Integers]:
    rows = rng.permutation(len(y))[:size]
    return X[rows], y[rows]


def measure(model: Any, X: Matrix, y: Integers, labeled: Integers) -> tuple[float, float]:
    """The percent of unlabeled rows that `model` gets right, and its CPU seconds."""
    shown = hide(y, labeled)
    seconds, found = timed(model.set_params(n_jobs=1, random_state=0).fit_predict, X, shown)
    return 100 * np.mean((found == y)[shown < 0]), seconds


def compare(tasks: list[str], folder: Path | None, kernel: str, repeats: int) -> None:
    print_header(f"{kernel} kernel", "SVM, %", *(method.__name__ for method in METHODS))
    results = np.empty((len(tasks), repeats, 1 + len(METHODS), 2))
    for task, runs in zip(tasks, results, strict=True):
        whole = load(task, folder)
        for seed in range(repeats):
            rng = np.random.default_rng(seed)
            X, y = sample(*whole, 1200, rng)
            labeled = draw_random(y, 10, rng)
            runs[seed] = [measure(m(kernel=kernel), X, y, labeled) for m in (SVM, *METHODS)]

    scores, seconds = results[..., 0], results[..., 1]
    gains = scores[..., 1:] - scores[..., :1]
    marks = outcomes(gains)
    for t, task in enumerate(tasks):
        means = zip(gains[t].mean(axis=0), marks[t], strict=True)
        print_row(
            task, scores[t, :, 0].mean(), *(f"{g:+.1f}{['', ' W', ' L'][m]}" for g, m in means)
        )
    print_row("Mean gain", "", *(f"{each:+.1f}" for each in gains.mean(axis=(0, 1))))
    print_row("Win / tie / loss", "", *map(win_tie_loss, marks.T))
    print_row("Fits losing over 5 points", "", *(f"{s:.0%}" for s in np.mean(gains < -5, (0, 1))))
    print_row("CPU ms a fit", *1000 * seconds.mean(axis=(0, 1)))


def split(
    y: Integers, share: float, labels: tuple[int, int] | int, rng: np.random.Generator
) -> tuple[Integers, int]:
    """The labeled rows followed by up to 300 unlabeled ones, and the number of the former."""
    shares = np.array([share, 1 - share])
    counts = np.maximum(rng.multinomial(labels, shares), 2) if isinstance(labels, int) else labels
    groups = [rng.permutation(np.flatnonzero(y == c)) for c in rng.permutation(2)]
    labeled = [rows[:count] for rows, count in zip(groups, counts, strict=True)]
    left = [rows[count:] for rows, count in zip(groups, counts, strict=True)]
    size = min(300, *(np.array([len(rows) for rows in left]) / shares))
    unlabeled = [rows[: round(size * each)] for rows, each in zip(left, shares, strict=True)]
    return np.concatenate(labeled + unlabeled), int(sum(counts))


def check_shares(tasks: list[tuple[Matrix, Integers]], kernels: list[str], repeats: int) -> None:
    methods = (TSVM, S3VM, S4VM, UMVP)
    print_header("Classes", "Labels", *(method.__name__ for method in methods))
    for share, labels in SPLITS:
        gains = np.empty((len(tasks), len(kernels), repeats, len(methods)))
        for t, k, seed in np.ndindex(gains.shape[:3]):
            X, y = tasks[t]
            rows, count = split(y, share, labels, np.random.default_rng([t, k, seed]))
            X, y, labeled = X[rows], y[rows], np.arange(count)
            plain = SVM(kernel=kernels[k], n_jobs=1).fit(X, hide(y, labeled))
            for m, method in enumerate(methods):
                model = method(kernel=kernels[k])
                ours = measure(model, X, y, labeled)[0]
                baseline = getattr(model, "baseline_", plain).score(X[count:], y[count:])
                gains[t, k, seed, m] = ours - 100 * baseline
        print_row(
            f"{100 * share:.0f} to {100 - 100 * share:.0f}",
            f"{labels} drawn" if isinstance(labels, int) else f"{labels[0]} and {labels[1]}",
            *(f"{each:+.1f}" for each in gains.mean(axis=(0, 1, 2))),
        )


def check_low_rank(tasks: dict[str, tuple[Matrix, Integers]], size: int, repeats: int) -> None:
    print_header("Task", "Method", "Exact, %", "Low rank, %", "Change", "Exact, s", "Low rank, s")
    for task, whole in tasks.items():
        for method in (S3VM, TSVM, WellSVM, TriClassSVM):
            runs = []
            for seed in range(repeats):
                rng = np.random.default_rng(seed)
                X, y = sample(*whole, size, rng)
                labeled = draw_share(y, 0.01, rng)
                runs.append([measure(method(n_components=n), X, y, labeled) for n in (0, 1024)])
            scores, seconds = np.mean(runs, axis=0).T
            print_row(task, method.__name__, *scores, f"{scores[1] - scores[0]:+.2f}", *seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*")
    add_data_option(parser)
    parser.add_argument("--repeats", type=int, default=10, help="draws a task")
    parser.add_argument("--kernels", nargs="+", default=["linear", "rbf"])
    parser.add_argument("--low-rank", type=int, metavar="ROWS")
    parser.add_argument("--shares", action="store_true")
    args = parser.parse_args()
    usual = SHARES_TASKS if args.shares else LARGE_TASKS if args.low_rank else TASKS
    names = args.tasks or available(usual.split(), args.data)
    if args.shares:
        check_shares([load(name, args.data) for name in names], args.kernels, args.repeats)
    elif args.low_rank:
        tasks = {name: load(name, args.data) for name in names}
        generated = {"gaussians": gaussians(args.low_rank, 50, distance=4.0)}
        check_low_rank(tasks or generated, args.low_rank, args.repeats)
    else:
        for kernel in args.kernels:
            compare(names, args.data, kernel, args.repeats)


if __name__ == "__main__":
    main()

"""Wall and CPU time, peak memory and accuracy on large problems, each in a process of its own.

With ``--data DIR`` it adds all of MNIST and of 20 Newsgroups.
"""

import argparse
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from datasets import add_data_option, available, draw_equal, gaussians, hide, load
from results import print_header, print_row
from timing import estimators, peak_gib, timed

# task, rows (None for all), labels a class
JOBS = [
    ("gaussians", 100_000, 500),
    ("gaussians", 1_000_000, 5000),
    ("mnist", 7000, 10),
    ("mnist", None, 10),
    ("news20", 1885, 10),
    ("news20", None, 10),
]


def run(
    name: str, n_jobs: int, folder: Path | None, task: str, n_rows: int | None, per_class: int
) -> list[object]:
    rng = np.random.default_rng(0)
    if task == "gaussians":
        X, y = gaussians(n_rows or 0, 50)
    else:
        X, y = load(task, folder)
        if n_rows is not None:
            rows = rng.permutation(len(y))[:n_rows]
            X, y = X[rows], y[rows]
    shown = hide(y, draw_equal(y, per_class, rng))
    start = time.perf_counter()
    cpu, labels = timed(estimators()[name](n_jobs=n_jobs, random_state=0).fit_predict, X, shown)
    seconds = time.perf_counter() - start
    peak = peak_gib()
    plain = estimators()["SVM"]().fit_predict(X, shown)
    accuracies = (100 * float(np.mean((each == y)[shown < 0])) for each in (labels, plain))
    shape = f"{task}, {X.shape[0]:,} x {X.shape[1]:,}"
    return [shape, int(np.sum(shown >= 0)), n_jobs, seconds, cpu, peak, *accuracies]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    parser.add_argument("--estimator", choices=estimators(), default="SafeClassifier")
    parser.add_argument("--threads", type=int, nargs="+", default=[2])
    args = parser.parse_args()
    tasks = ["gaussians", *available(["mnist", "news20"], args.data)]
    print_header(
        "Data", "Labels", "Threads", "fit, s", "CPU s", "Peak GiB", "Accuracy, %", "`SVM`, %"
    )
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for job in (job for job in JOBS if job[0] in tasks):
            for n_jobs in args.threads:
                print_row(*pool.submit(run, args.estimator, n_jobs, args.data, *job).result())


if __name__ == "__main__":
    main()

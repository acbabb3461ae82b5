"""How much faster two threads are than one, in wall time. Run it on an idle machine."""

import argparse
import timeit
from functools import partial

import numpy as np
from datasets import add_data_option, draw_share, gaussians, hide, load
from results import print_header, print_row
from timing import estimators


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    folder = parser.parse_args().data
    tasks = {"Gaussians, 20,000 x 100, 5 classes": gaussians(20_000, 100, 5, distance=4.0)}
    if folder is not None:
        tasks["MNIST 4 v 9"] = load("mnist:4,9", folder)
    print_header("Data, 1% labeled", "Estimator", "One thread, s", "Two, s", "Speed-up")
    for task, (X, y) in tasks.items():
        shown = hide(y, draw_share(y, 0.01, np.random.default_rng(0)))
        for name in ("SafeClassifier", "S4VM"):
            models = (estimators()[name](n_jobs=n_jobs, random_state=0) for n_jobs in (1, 2))
            one, two = (
                min(timeit.repeat(partial(model.fit, X, shown), number=1, repeat=2))
                for model in models
            )
            print_row(task, f"`{name}`", one, two, one / two)


if __name__ == "__main__":
    main()

"""Time fit and predict of every estimator over sizes, widths, storage and class counts.

Times are CPU seconds on one thread, with default settings and 1% of the rows labeled.
"""

import argparse
from functools import partial
from itertools import product

import numpy as np
import scipy.sparse as sp
from datasets import Integers, Matrix, draw_random, gaussians, hide, prepare, topics
from results import print_header, print_row
from timing import cpu_seconds, estimators


def problem(
    n_rows: int, n_columns: int, n_classes: int, *, sparse: bool = False
) -> tuple[Matrix, Integers, Integers]:
    """X, its labels with 1% shown (at least five a class), and the truth."""
    if sparse and n_columns >= 100:
        X, truth = topics(n_rows, n_columns, n_classes, length=min(60, n_columns // 20))
        X = prepare(X)
    else:
        X, truth = gaussians(n_rows, n_columns, n_classes, distance=4.0)
        X = sp.csr_matrix(X * (np.abs(X) > 1.5)) if sparse else X
    labeled = draw_random(truth, max(5 * n_classes, n_rows // 100), np.random.default_rng(0))
    return X, hide(truth, labeled), truth


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("estimators", nargs="*", default=list(estimators()))
    parser.add_argument("--rows", type=int, nargs="+", default=[200, 20_000, 200_000])
    parser.add_argument("--columns", type=int, nargs="+", default=[10, 1000])
    parser.add_argument("--storage", nargs="+", default=["dense", "sparse"])
    parser.add_argument("--classes", type=int, nargs="+", default=[2, 10])
    args = parser.parse_args()

    print_header("Shape", "Estimator", "fit, s", "predict, s", "one row, ms", "Accuracy, %")
    for n_rows, n_columns, storage, n_classes in product(
        args.rows, args.columns, args.storage, args.classes
    ):
        X, y, truth = problem(n_rows, n_columns, n_classes, sparse=storage == "sparse")
        for name in args.estimators:
            model = estimators()[name](n_jobs=1, random_state=0)
            print_row(
                f"{n_rows} x {n_columns} {storage}, {n_classes} classes",
                name,
                cpu_seconds(partial(model.fit, X, y), budget=0.1),
                cpu_seconds(partial(model.predict, X), budget=0.1),
                1000 * cpu_seconds(partial(model.predict, X[:1])),
                100 * float(np.mean(model.predict(X[-5000:]) == truth[-5000:])),
            )


if __name__ == "__main__":
    main()

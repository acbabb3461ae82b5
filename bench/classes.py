"""Many small classes: the published methods' time and gain, and `SVM` beside `SVC`.

The classes are Gaussians in 32 columns. Times are CPU seconds on one thread.
"""

import argparse
import pickle
from functools import partial

import numpy as np
from datasets import clusters, hide
from results import print_header, print_row
from sklearn.svm import SVC
from timing import cpu_seconds, estimators

from safessl import S4VM, SVM, UMVP

METHODS = ("S3VM", "TSVM", "WellSVM", "TriClassSVM", "S4VM", "UMVP", "GraphClassifier")


def growth() -> None:
    print_header("2,000 rows, 300 labeled", "10 classes, s", "100 classes, s", "Ratio")
    for name in METHODS:
        fit = estimators()[name](n_jobs=1, random_state=0).fit
        problems = (clusters(n_classes, 2000) for n_classes in (10, 100))
        few, many = (cpu_seconds(partial(fit, X, hide(y, np.arange(300)))) for X, y in problems)
        print_row(name, few, many, many / few)


def gains(repeats: int) -> None:
    print_header("Classes of ten rows, three labeled", "Kernel", "S4VM, points", "UMVP, points")
    for n_classes in (50, 200):
        for kernel in ("rbf", "linear"):
            points = np.zeros((repeats, 2))
            for seed, m in np.ndindex(points.shape):
                X, y = clusters(n_classes, 10 * n_classes, seed)
                shown = hide(y, np.arange(3 * n_classes))
                model = (S4VM, UMVP)[m](kernel=kernel, random_state=seed).fit(X, shown)
                rest = shown < 0
                accuracy = np.mean(model.transduction_[rest] == y[rest])
                points[seed, m] = 100 * (accuracy - model.baseline_.score(X[rest], y[rest]))
            print_row(n_classes, kernel, *points.mean(axis=0))


def against_svc() -> None:
    X, y = clusters(1000, 5000)
    print_header("1,000 classes, five labels each", "fit, s", "predict 200 rows, s", "Pickle, MB")
    for model in SVM(n_jobs=1), SVC(C=10):
        print_row(
            type(model).__name__,
            cpu_seconds(partial(model.fit, X, y)),
            cpu_seconds(partial(model.predict, X[:200])),
            len(pickle.dumps(model)) / 1e6,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    growth()
    gains(arguments.repeats)
    against_svc()


if __name__ == "__main__":
    main()

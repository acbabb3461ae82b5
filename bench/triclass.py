"""The experiments of Yang, Zhu, King and Lyu on unlabeled rows of which only a share is relevant.

Each draw has 500 unlabeled rows and up to 500 relevant test rows. Figures are means over the draws,
in percent. The universum SVM takes every unlabeled row as irrelevant.
"""

import argparse
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from datasets import FOREIGN, Integers, Matrix, add_data_option, available, hide, load
from numpy.typing import NDArray
from results import print_header, print_row
from sklearn.metrics import balanced_accuracy_score, roc_auc_score, roc_curve

from safessl import S3VM, SVM, TriClassSVM, UniversumSVM

METHODS: dict[str, Callable[..., Any]] = {
    "SVM": SVM,
    "S3VM": S3VM,
    "UniversumSVM": UniversumSVM,
    "TriClassSVM, relevance_prior=0": partial(TriClassSVM, relevance_prior=0),
    "TriClassSVM": TriClassSVM,
}
SHARES = (0.1, 0.5, 0.9)
FALSE_RATES = (0.05, 0.1, 0.2, 0.4, 0.6, 0.8)
N_UNLABELED = N_TEST = 500
# Its noise has 125 times the signal's variance, and takes a far higher cost than the default.
SYNTHETIC_OPTIONS = {"kernel": "linear", "C": 1, "C_unlabeled": 0.1, "tol": 0.01}


def synthetic(universum: int, n_rows: int = 6000) -> tuple[Matrix, Integers]:
    """The paper's Gaussians in 50 columns, two of them informative, with either universum."""
    rng = np.random.default_rng(0)
    y = np.array([0, 1, FOREIGN])[np.arange(n_rows) % 3]
    mean = np.select([y == 0, y == 1], [-0.3, 0.3], 0 if universum == 1 else 0.15)
    variance = np.full((n_rows, 50), 10.0)
    variance[:, :2] = np.where((y == FOREIGN) & (universum == 1), 0.1, 0.08)[:, None]
    return rng.normal(mean[:, None], np.sqrt(variance)), y


def draw(y: Integers, n_labeled: int, share: float, seed: int) -> tuple[Integers, Integers]:
    """The fitted rows, labeled ones first, and the test rows. A small set gives fewer of both."""
    rng = np.random.default_rng(seed)
    relevant, foreign = (rng.permutation(np.flatnonzero(rows)) for rows in (y >= 0, y < 0))
    n_test = min(N_TEST, len(relevant) // 3)
    n_unlabeled = min(N_UNLABELED, len(relevant) - n_test - n_labeled)
    count = round(share * n_unlabeled)
    return np.r_[relevant[: n_labeled + count], foreign[: n_unlabeled - count]], relevant[-n_test:]


def accuracies(
    X: Matrix, y: Integers, n_labeled: int, share: float, repeats: int, **options: Any
) -> NDArray[np.float64]:
    """Each method's accuracy on the test rows."""
    models = [make(unlabeled=-1) for make in METHODS.values()]
    for model in models:
        model.set_params(**{key: value for key, value in options.items() if hasattr(model, key)})
    scores = []
    for seed in range(repeats):
        rows, test = draw(y, n_labeled, share, seed)
        shown = hide(y[rows], np.arange(n_labeled))
        scores.append([model.fit(X[rows], shown).score(X[test], y[test]) for model in models])
    return 100 * np.mean(scores, axis=0)


def detection(make: Callable[..., Any], X: Matrix, y: Integers, repeats: int) -> list[object]:
    """How well small scores tell the irrelevant half of the unlabeled rows."""
    curves, cuts = [], []
    for seed in range(repeats):
        rows, _ = draw(y, 20, 0.5, seed)
        model = make().fit(X[rows], hide(y[rows], np.arange(20)))
        rest, foreign = X[rows[20:]], y[rows[20:]] == FOREIGN
        nearness = -np.abs(model.decision_function(rest))
        curve = np.interp(FALSE_RATES, *roc_curve(foreign, nearness)[:2])
        curves.append([*curve, roc_auc_score(foreign, nearness)])
        if hasattr(model, "is_relevant"):
            cuts.append(balanced_accuracy_score(~foreign, model.is_relevant(rest)))
    return [*100 * np.mean(curves, axis=0), 100 * np.mean(cuts) if cuts else ""]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    parser.add_argument("--repeats", type=int, default=50)
    arguments = parser.parse_args()
    tasks = available(["usps:5,8", "mnist:5,8", "digits:5,8"], arguments.data)
    digits = {task: load(task, arguments.data, foreign=True) for task in tasks}

    print_header("Digits, 20 labels", "Relevant share", *METHODS)
    for task, (X, y) in digits.items():
        for share in SHARES:
            print_row(task, share, *accuracies(X, y, 20, share, arguments.repeats))

    found = (f"Found at {rate:.0%} false alarms" for rate in FALSE_RATES)
    print_header("Irrelevant rows", "Method", *found, "AUC", "Balanced accuracy of is_relevant")
    for task, (X, y) in digits.items():
        for name, make in METHODS.items():
            print_row(task, name, *detection(make, X, y, arguments.repeats))

    print_header("Synthetic, linear", "Labels", "Relevant share", *METHODS)
    for universum in (1, 2):
        X, y = synthetic(universum)
        for n_labeled in (20, 50, 200, 500):
            for share in SHARES:
                repeats = max(arguments.repeats // 5, 1)
                scores = accuracies(X, y, n_labeled, share, repeats, **SYNTHETIC_OPTIONS)
                print_row(f"universum {universum}", n_labeled, share, *scores)


if __name__ == "__main__":
    main()

"""The README's labeling loop: whether it is safe, beats random rows, and is reported truthfully.

Five rounds of 30 labels start from none, and every fit counts. Figures are in points, on the
unlabeled rows. "F1" is the minority class's under ``--measure f1``, and else macro F1.
"""

import argparse
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import raw
from datasets import UNLABELED, Integers
from results import print_header, print_row
from sklearn.metrics import f1_score

from safessl import SafeClassifier, suggest

ROW_COUNT, ROUND_COUNT, BATCH_SIZE = 4000, 5, 30


def measure_fit(
    model: SafeClassifier, X: raw.Raw, y: Integers, truth: Integers
) -> dict[str, float]:
    """Return the scores of a fitted `model`, and the errors of its report, as fractions."""
    is_unlabeled, estimate = y == UNLABELED, model.report_.accuracy
    assert estimate is not None
    expected, labels = truth[is_unlabeled], model.transduction_[is_unlabeled]
    baseline_labels = model.baseline_.predict(X)[is_unlabeled]
    average = {"pos_label": model.pos_label} if model.measure == "f1" else {"average": "macro"}
    compute_f1 = partial(f1_score, expected, zero_division=0, **average)
    accuracy = np.mean(labels == expected)
    prior = np.mean(expected[:, None] == model.classes_, axis=0)
    return {
        "Accuracy": accuracy,
        "F1": compute_f1(labels),
        "Accuracy over baseline_": accuracy - np.mean(baseline_labels == expected),
        "F1 over baseline_": compute_f1(labels) - compute_f1(baseline_labels),
        "Report's error": abs(estimate.value - accuracy),
        "Interval covers": estimate.low <= accuracy <= estimate.high,
        "Interval width": estimate.high - estimate.low,
        "Error of class_prior_": np.abs(model.class_prior_ - prior).sum() / 2,
    }


def run_loop(
    X: raw.Raw, truth: Integers, model: SafeClassifier, *, is_random: bool
) -> Iterator[dict[str, float]]:
    """Yield `measure_fit` after each round in which two classes have labels. X is shuffled."""
    y, fitted = np.full(len(truth), UNLABELED), None
    for _ in range(ROUND_COUNT):
        if is_random:
            rows = np.flatnonzero(y == UNLABELED)[:BATCH_SIZE]
        else:
            rows = suggest(X, y, n=BATCH_SIZE, model=fitted, random_state=0)
        y[rows] = truth[rows]
        if len(np.unique(y[y != UNLABELED])) > 1:
            fitted = model.fit(X, y)
            yield measure_fit(fitted, X, y, truth)


def measure_data_set(X: raw.Raw, truth: Integers, args: argparse.Namespace) -> pd.Series:
    """Return the means over all fits on suggested rows, and their lead over random rows."""
    pos_label = int(np.bincount(truth).argmin()) if args.measure == "f1" else None
    model = SafeClassifier(
        measure=args.measure, pos_label=pos_label, warm_start=True, random_state=0
    )
    suggested, uniform = list[dict[str, float]](), list[dict[str, float]]()
    for draw in range(args.draws):
        rows = np.random.default_rng([args.seed, draw]).permutation(len(truth))[:ROW_COUNT]
        suggested += run_loop(X.iloc[rows], truth[rows], model, is_random=False)
        uniform += run_loop(X.iloc[rows], truth[rows], model, is_random=True)
    means = pd.DataFrame(suggested).mean()
    lead = (means - pd.DataFrame(uniform).mean())[["Accuracy", "F1"]].add_suffix(" over random")
    return 100 * pd.concat([lead, means.drop(["Accuracy", "F1"])])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="default: all data sets")
    parser.add_argument("--data", type=Path, metavar="CSV", help="a directory, as in raw.py")
    parser.add_argument("--measure", default="accuracy")
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    data_sets = raw.read_all(args.data)
    results = pd.DataFrame(
        {
            name: measure_data_set(*data_sets[name], args)
            for name in args.names or data_sets
            if args.measure != "f1" or data_sets[name][1].max() == 1
        }
    )
    results["Mean"] = results.mean(axis=1)
    print_header("Set", *results.index)
    for name, values in results.items():
        print_row(name, *(f"{each:z.1f}" for each in values))


if __name__ == "__main__":
    main()

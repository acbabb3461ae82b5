"""How cost grows: `SafeClassifier`'s with classes, labels and rows, `combine`'s with candidates.

Times are CPU seconds on one thread, and each table has a process of its own. With ``--data DIR``
it uses clinc150_minilm and mnist in place of generated classes. classes.py has the other
estimators.
"""

import argparse
import pickle
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import raw
from datasets import (
    Integers,
    add_data_option,
    clusters,
    draw_equal,
    draw_random,
    gaussians,
    hide,
    load,
)
from results import print_header, print_row
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.semi_supervised import SelfTrainingClassifier
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits
from timing import add_parts_option, cpu_seconds, peak_gib, timed

from safessl import SVM, SafeClassifier, combine

make = partial(SafeClassifier, n_jobs=1, random_state=0)


def many_classes(folder: Path | None) -> None:
    rng = np.random.default_rng(0)
    if folder is None:
        X, y = gaussians(4500, 384, 150, distance=12.0)
        X /= np.linalg.norm(X, axis=1, keepdims=True)
    else:
        X, y = load("clinc150_minilm:" + ",".join(map(str, range(150))), folder)
    jobs = [
        (*clusters(10, 2000), 30, "`SVC`"),
        (*clusters(100, 2000), 3, "`SVC`"),
        (X, y, 3, "Self-training"),
        (*clusters(1000, 10_000), 5, "`SVC`"),
    ]
    print_header(
        "Classes",
        "Rows",
        "Labels",
        "fit, s",
        "Peer",
        "Its fit, s",
        "Pickle, MB",
        "X, MB",
        "Peak GiB",
    )
    for X, y, per_class, name in jobs:
        labeled = draw_equal(y, per_class, rng)
        seconds, model = timed(make().fit, X, hide(y, labeled))
        peak = peak_gib()
        if name == "`SVC`":
            peer = partial(SVC(C=10).fit, X[labeled], y[labeled])
        else:
            logistic = LogisticRegression(alpha=0.01, max_iter=300)
            peer = partial(SelfTrainingClassifier(logistic).fit, X, hide(y, labeled))
        counts = (f"{each:,}" for each in (y.max() + 1, len(y), len(labeled)))
        sizes = len(pickle.dumps(model)) / 1e6, X.nbytes / 1e6
        print_row(*counts, seconds, name, cpu_seconds(peer), *sizes, peak)


def many_labels(folder: Path | None) -> None:
    X, y = gaussians(70_000, 50, 10, distance=5.0) if folder is None else load("mnist", folder)
    order = np.random.default_rng(0).permutation(len(y))
    print_header("Labels, and 10,000 rows without", "fit, s", "`SVM`, s", "Accuracy, %", "`SVM`, %")
    for count in (2000, 20_000, 60_000):
        rows = order[: count + 10_000]
        shown = hide(y[rows], np.arange(count))
        ours, labels = timed(make().fit_predict, X[rows], shown)
        fitting, svm = timed(SVM(n_jobs=1).fit, X[rows], shown)
        predicting, plain = timed(svm.predict, X[rows[count:]])
        right = (
            f"{100 * np.mean(each == y[rows[count:]]):.2f}" for each in (labels[count:], plain)
        )
        print_row(f"{count:,}", ours, fitting + predicting, *right)


def _forest(X: raw.Raw, y: Integers, labeled: Integers) -> Integers:
    matrix = raw.prepare(X)
    return RandomForestClassifier(random_state=0).fit(matrix[labeled], y[labeled]).predict(matrix)


def raw_rows(_: Path | None) -> None:
    print_header(
        "200 labels", "fit, s", "Prepared forest, s", "predict, s", "One row, ms", "Peak GiB"
    )
    for name, generate, n_rows in (
        ("A table of {:,} x 13", raw.customers, 5000),
        ("{:,} short texts", raw.messages, 5000),
        ("{:,} short texts", raw.messages, 50_000),
        ("A table of {:,} x 13", raw.customers, 1_000_000),
    ):
        X, y = generate(n_rows)
        labeled, model = draw_random(y, 200, np.random.default_rng(0)), make()
        fit = cpu_seconds(partial(model.fit, X, hide(y, labeled)))
        predict, one = (cpu_seconds(partial(model.predict, rows)) for rows in (X, X[:1]))
        peak = peak_gib()
        forest = cpu_seconds(partial(_forest, X, y, labeled))
        print_row(name.format(n_rows), fit, forest, predict, 1000 * one, peak)


def many_candidates(_: Path | None) -> None:
    rng = np.random.default_rng(0)
    truth = rng.random(20_000) < 0.3
    measures = "accuracy", "balanced_accuracy", "f1_macro", "f1", "roc_auc", "precision_at_k"
    print_header("100 candidates, 20,000 rows, ms", *measures)
    for noise in (0.1, 0.3):
        votes = truth ^ (rng.random((101, len(truth))) < noise)
        labels, scores = votes[0], votes[0] + rng.random(len(truth)) - 1
        cells = []
        for measure in measures:
            baseline = scores if measure in ("roc_auc", "precision_at_k") else labels
            k = {"k": int(truth.sum())} if measure == "precision_at_k" else {}
            call = partial(combine, baseline, votes[1:], measure=measure, **k)
            cells.append(1000 * cpu_seconds(call, budget=0.3))
        print_row(f"Each wrong on {noise:.0%}", *cells)


PARTS = {
    "classes": many_classes,
    "labels": many_labels,
    "raw": raw_rows,
    "candidates": many_candidates,
}


def run(part: str, folder: Path | None) -> None:
    warnings.filterwarnings("ignore", module="sklearn")  # the peers' limits, and their many classes
    with threadpool_limits(1):
        PARTS[part](folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    add_parts_option(parser, PARTS)
    args = parser.parse_args()
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for part in args.parts:
            pool.submit(run, part, args.data).result()


if __name__ == "__main__":
    main()

"""Whether what SafeClassifier says about itself is true: its intervals, flags and suspects."""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from datasets import (
    FOREIGN,
    Integers,
    Matrix,
    add_data_option,
    available,
    draw_equal,
    draw_random,
    hide,
    load,
)
from results import print_header, print_row
from sklearn import metrics
from sklearn.decomposition import PCA

from safessl import Estimate, SafeClassifier

TASKS = """coil diabetes digit1 dna mnist mnist:4,9 news_minilm optdigits pcmac spambase text
usps_book vehicle waveform wdbc digits digits:3,8 gaussians moons topics"""
SOME_CLASSES = """mnist:0,1,2,3,4 optdigits:5,6,7,8,9 usps:5,8 pendigits:0,1,2,3,4 news_minilm:0,2,4
news20:7,9,13,14 coil:0,1,2 digits:0,1,2,3,4 digits:5,8"""
N_ROWS = 1200

Rng = np.random.Generator
Case = tuple[Matrix, Integers, Rng]
SCORERS: dict[str, Callable[..., float]] = {
    "accuracy": metrics.accuracy_score,
    "balanced_accuracy": metrics.balanced_accuracy_score,
    "f1_macro": partial(metrics.f1_score, average="macro"),
    "f1": metrics.f1_score,
    "roc_auc": metrics.roc_auc_score,
}


def fit(X: Matrix, y: Integers, measure: str = "accuracy") -> SafeClassifier:
    return SafeClassifier(measure=measure, random_state=0).fit(X, y)


def at_random(a_class: int, X: Matrix, y: Integers, rng: Rng) -> Integers:
    return draw_random(y, a_class * (y.max() + 1), rng)


def from_one_end(X: Matrix, y: Integers, rng: Rng) -> Integers:
    """From the third of each class that lies furthest along the main axis."""
    place = PCA(1, random_state=0).fit_transform(X)[:, 0]
    cuts = np.array([np.quantile(place[y == c], 2 / 3) for c in range(y.max() + 1)])
    return at_random(20, X, np.where(place >= cuts[y], y, FOREIGN), rng)


def least_sure(X: Matrix, y: Integers, rng: Rng) -> Integers:
    """Five a class at random, and then 15 a class of the rows that a first fit doubts most."""
    first = at_random(5, X, y, rng)
    confidence = fit(X, hide(y, first)).predict_proba(X).max(axis=1)
    confidence[first] = np.inf
    return np.r_[first, np.argsort(confidence)[: 15 * (y.max() + 1)]]


SETTINGS: list[tuple[str, Callable[[Matrix, Integers, Rng], Integers], str]] = [
    *((f"{n} a class, at random", partial(at_random, n), "accuracy") for n in (3, 10, 40)),
    ("Exactly 15 a class", lambda X, y, rng: draw_equal(y, 15, rng), "accuracy"),
    ("The least sure rows", least_sure, "accuracy"),
    ("One end of each class", from_one_end, "accuracy"),
    *(("20 a class, at random", partial(at_random, 20), each) for each in list(SCORERS)[1:]),
]


def cases(tasks: str, folder: Path | None, seed: int, draws: int) -> Iterator[Case]:
    """Samples of each task. Those of `SOME_CLASSES` get a fifth of rows from other classes."""
    for task in available(tasks.split(), folder):
        X, y = load(task, folder, foreign=tasks == SOME_CLASSES)
        for draw in range(draws):
            rng = np.random.default_rng([seed, draw])
            order = rng.permutation(len(y))
            own = order[y[order] >= 0][:N_ROWS]
            rows = np.r_[own, order[y[order] < 0][: len(own) // 4]]
            yield X[rows], y[rows], rng


def covers(estimate: Estimate | None, value: float) -> tuple[bool, float]:
    """Whether it does, and its width."""
    assert estimate is not None
    return estimate.low - 1e-9 <= value <= estimate.high + 1e-9, estimate.high - estimate.low


def print_means(runs: list[Any], *names: str) -> None:
    print_row(*names, len(runs), *(f"{each:.1f}" for each in 100 * np.mean(runs, axis=0)))


def intervals(samples: list[Case]) -> None:
    columns = "Covers", "Width", "Gain covers", "Gain width", "Recall covers", "Flagged"
    print_header("Labels", "Measure", "Fits", *columns)
    for name, draw, measure in SETTINGS:
        runs = []
        for X, y, rng in samples:
            if measure in ("f1", "roc_auc") and y.max() > 1:
                continue
            shown = hide(y, draw(X, y, rng))
            model, rest, truth = fit(X, shown, measure), X[shown < 0], y[shown < 0]
            method = "decision_function" if measure == "roc_auc" else "predict"
            ours, theirs = (
                SCORERS[measure](truth, getattr(each, method)(rest))
                for each in (model, model.baseline_)
            )
            report = model.report_
            recalls = metrics.recall_score(truth, model.transduction_[shown < 0], average=None)
            by_class = zip(report.classes, recalls, strict=True)
            runs.append(
                [
                    *covers(report.score, ours),
                    *covers(report.score_gain, ours - theirs),
                    np.mean([covers(each.recall, recall)[0] for each, recall in by_class]),
                    not report.representative,
                ]
            )
        print_means(runs, name, measure)


def foreign_rows(samples: list[Case]) -> None:
    runs = []
    for X, y, rng in samples:
        shown = hide(y, draw_equal(y, 10, rng))
        mixed, pure = fit(X, shown), fit(X[y >= 0], shown[y >= 0])
        rest, belongs = X[shown < 0], y[shown < 0] >= 0
        runs.append(
            [
                metrics.roc_auc_score(belongs, mixed.relevance(rest)),
                metrics.balanced_accuracy_score(belongs, mixed.is_relevant(rest)),
                pure.is_relevant(rest[belongs]).mean(),
                *(each.report_.foreign_share is not None for each in (mixed, pure)),
            ]
        )
    columns = "Kept if none is foreign", "Reported", "Reported if none is foreign"
    print_header("Fits", "ROC area", "Balanced accuracy", *columns)
    print_means(runs)


def wrong_labels(samples: list[Case]) -> None:
    runs = []
    for mixed, classes, rng in samples:
        X, y = mixed[classes >= 0], classes[classes >= 0]
        labeled, n_classes = draw_equal(y, 10, rng), y.max() + 1
        bad = rng.choice(labeled, round(0.15 * len(labeled)), replace=False)
        shown = hide(y, labeled)
        shown[bad] = (y[bad] + rng.integers(1, n_classes, len(bad))) % n_classes
        model, is_bad = fit(X, shown), np.isin(labeled, bad)
        doubt = 1 - model.held_out_proba_[np.arange(len(labeled)), shown[labeled]]
        runs.append(
            [
                metrics.average_precision_score(is_bad, doubt),
                metrics.f1_score(is_bad, np.isin(labeled, model.suspects_)),
                len(fit(X, hide(y, labeled)).suspects_) / len(labeled),
            ]
        )
    print_header("Fits", "Average precision", "F1 of `suspects_`", "Suspects among right labels")
    print_means(runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--draws", type=int, default=4, help="of each task")
    args = parser.parse_args()
    intervals(list(cases(TASKS, args.data, args.seed, args.draws)))
    some = list(cases(SOME_CLASSES, args.data, args.seed, args.draws))
    foreign_rows(some)
    wrong_labels(some)


if __name__ == "__main__":
    main()

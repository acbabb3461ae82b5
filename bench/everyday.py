"""`SafeClassifier` on raw tables and texts, against what people would use instead.

It gets the frame or the strings as pandas reads them, and its peers get columns prepared for them.
A case is a set under one way of labeling, repeated over draws of rows and labels, and scored on the
unlabeled rows. It is won or lost if its mean gain is beyond half a point and a t-test at 95%
agrees. Times are CPU seconds on one thread, from the raw rows to their labels.
"""

import argparse
import warnings
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import raw
from datasets import Integers, draw_equal, draw_random, hide
from joblib import Parallel, delayed
from numpy.typing import NDArray
from results import TALLY, best_in_hindsight, print_header, print_row, tally
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, balanced_accuracy_score, f1_score
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits
from timing import timed

from safessl import SafeClassifier

MODELS = ["`SafeClassifier`", "`baseline_`", "Random forest", "Logistic regression", "Linear SVM"]
SCORES = {
    "accuracy": accuracy_score,
    "balanced_accuracy": balanced_accuracy_score,
    "f1_macro": partial(f1_score, average="macro"),
}
SKEW = 2  # a set is skewed if its largest class is this many times its smallest


class Labeling(NamedTuple):
    title: str
    per_class: int
    equal: bool = False  # else the labeled rows are drawn at random
    measure: str = "accuracy"

    def suits(self, sizes: NDArray[Any]) -> bool:
        """Whether half of the rows stay unlabeled, and the classes are skewed if that is tested."""
        enough = (sizes.min() if self.equal else sizes.mean()) >= 2 * self.per_class
        return enough and (self in AT_RANDOM or sizes.max() >= SKEW * sizes.min())


AT_RANDOM = [Labeling(f"{count} a class", count) for count in (10, 50, 200)]
SKEWED = [
    Labeling("exactly 20 each", 20, equal=True),
    Labeling("50 a class, `balanced_accuracy`", 50, measure="balanced_accuracy"),
    Labeling("50 a class, `f1_macro`", 50, measure="f1_macro"),
]


class Case(NamedTuple):
    name: str
    kind: str
    labeling: Labeling
    scores: NDArray[np.float64]  # draws x MODELS, in percent
    seconds: NDArray[np.float64]  # SafeClassifier's and the forest's


def peers(is_text: bool, measure: str) -> list[Any]:
    """The last three of `MODELS`. Rows of tf-idf have length 1, and need a lower alpha."""
    weight = None if measure == "accuracy" else "balanced"
    return [
        RandomForestClassifier(class_weight=weight, random_state=0),
        LogisticRegression(alpha=0.01 if is_text else 1, class_weight=weight, max_iter=300),
        LinearSVC(class_weight="balanced", random_state=0),
    ]


def one_draw(
    X: raw.Raw, y: Integers, labelings: list[Labeling], rng: np.random.Generator
) -> list[list[float]]:
    """For each labeling, the scores of `MODELS`, and then the two times."""
    preparing, matrix = timed(raw.prepare, X)

    def label_rows(peer: Any, labeled: Integers) -> Integers:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return peer.fit(matrix[labeled], y[labeled]).predict(matrix)

    results = []
    for _, count, equal, measure in labelings:
        labeled = draw_equal(y, count, rng) if equal else draw_random(y, count * (y.max() + 1), rng)
        shown = hide(y, labeled)
        model = SafeClassifier(measure=measure, n_jobs=1, random_state=0)
        seconds, ours = timed(model.fit_predict, X, shown)
        others = [timed(label_rows, each, labeled) for each in peers(X.ndim == 1, measure)]
        labels = [ours, model.baseline_.predict(X), *(each for _, each in others)]
        scores = [100 * SCORES[measure](y[shown < 0], each[shown < 0]) for each in labels]
        results.append([*scores, seconds, preparing + others[0][0]])
    return results


def one_set(name: str, X: raw.Raw, y: Integers, args: argparse.Namespace) -> list[Case]:
    sizes = np.bincount(y) * min(1, args.rows / len(y))
    labelings = [each for each in AT_RANDOM + SKEWED if each.suits(sizes)]
    draws = []
    with threadpool_limits(1):
        for draw in range(args.draws):
            rng = np.random.default_rng([args.seed, draw])
            rows = rng.permutation(len(y))[: args.rows]
            draws.append(one_draw(X.iloc[rows], y[rows], labelings, rng))
    kind = "Texts" if isinstance(X, pd.Series) else "Tables"
    return [
        Case(name, kind, labeling, each[:, :-2], each[:, -2:].mean(axis=0))
        for labeling, each in zip(labelings, np.swapaxes(draws, 0, 1), strict=True)
    ]


def gains(cases: list[Case]) -> dict[str, NDArray[np.float64]]:
    """`SafeClassifier`'s gains, cases x draws, over each other model and over the best peer."""
    scores = np.array([case.scores for case in cases])
    others = {name: scores[:, :, m] for m, name in enumerate(MODELS) if m >= 2}
    others["The best of these three"] = best_in_hindsight(scores[:, :, 2:])
    others["Its own `baseline_`"] = scores[:, :, 1]
    return {name: scores[:, :, 0] - each for name, each in others.items()}


def report(cases: list[Case]) -> None:
    print_header("Set", "Labels", *MODELS, "Time, s", "The forest's, s")
    for name, _, labeling, scores, seconds in cases:
        means = (f"{each:.1f}" for each in scores.mean(axis=0))
        print_row(name, labeling.title, *means, *(f"{each:.2f}" for each in seconds))

    for kind in sorted({case.kind for case in cases}):
        at_random = [case for case in cases if case.kind == kind and case.labeling in AT_RANDOM]
        print_header(f"{kind}, {len(at_random)} cases: `SafeClassifier` over", *TALLY)
        for name, gain in gains(at_random).items():
            print_row(name, *tally(gain))

    print_header("Data", "Labels", "Sets", *gains(cases), "Time over the forest's")
    for kind in sorted({case.kind for case in cases}):
        for labeling in AT_RANDOM + SKEWED:
            if group := [case for case in cases if (case.kind, case.labeling) == (kind, labeling)]:
                cells = ("{} ({})".format(*tally(gain)) for gain in gains(group).values())
                ratio = np.median([np.divide(*case.seconds) for case in group])
                print_row(kind, labeling.title, len(group), *cells, f"{ratio:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, metavar="DIR", help="CSV files, as raw.py describes")
    parser.add_argument("--rows", type=int, default=3000, help="the most rows of a draw")
    parser.add_argument("--draws", type=int, default=10)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=-1)
    args = parser.parse_args()
    results = Parallel(args.jobs)(
        delayed(one_set)(name, X, y, args) for name, (X, y) in raw.read_all(args.data).items()
    )
    report([case for result in results for case in result])


if __name__ == "__main__":
    main()

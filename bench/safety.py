"""How much semi-supervised models gain over labeled-only ones, and how often they lose.

A case is a task under one way of labeling, repeated over draws of at most 1,200 rows. It is won or
lost if its mean gain is beyond half a point and a t-test at 95% agrees.
"""

import argparse
import warnings
from collections.abc import Callable
from pathlib import Path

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
from joblib import Parallel, delayed
from matplotlib.figure import Figure
from numpy.typing import NDArray
from results import TALLY, best_in_hindsight, outcomes, print_header, print_row, tally
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import NearestCentroid
from sklearn.semi_supervised import LabelSpreading, SelfTrainingClassifier
from sklearn.svm import SVC, LinearSVC

from safessl import SafeClassifier

TASKS = """a9a bci breastw coil2 diabetes digit1 dna g241c german haberman heart house_votes_435
ionosphere krvskp liver_disorders mnist mnist:3,8 mnist:4,9 news20:9,10 news_minilm news_minilm:0,1
news_minilm:2,3 optdigits optdigits:3,9 pcmac pendigits:1,2 sick spambase text usps:5,8 usps_book
vehicle w8a waveform wdbc digits digits:3,8 gaussians iris moons topics wine"""
N_ROWS = 1200

Draw = Callable[[Integers, int, np.random.Generator], Integers]
# The rows to label, from the classes and their number.
LABELINGS: dict[str, Draw] = {
    "5 a class": lambda y, k, rng: draw_random(y, 5 * k, rng),
    "25 a class": lambda y, k, rng: draw_random(y, 25 * k, rng),
    "exactly 10 each": lambda y, k, rng: draw_equal(y, 10, rng),
    "half foreign": lambda y, k, rng: draw_random(y, 10 * k, rng),
}
SEMI_SUPERVISED = ["`SafeClassifier`", "Self-training", "Label spreading"]
LABELED_ONLY = {
    "`SVC(C=10)`": SVC(C=10),
    "Random forest": RandomForestClassifier(random_state=0),
    "Linear SVM": LinearSVC(class_weight="balanced", random_state=0),
    "Logistic regression": LogisticRegression(alpha=0.01, max_iter=300),
    "Nearest centroid": NearestCentroid(),
}
MODELS = [*SEMI_SUPERVISED, *LABELED_ONLY, "Its own `baseline_`"]


def label_rows(X: Matrix, y: Integers) -> list[Integers]:
    """Every row's label by each of `MODELS`."""
    safe = SafeClassifier(n_jobs=1, random_state=0).fit(X, y)
    spreading = LabelSpreading(kernel="knn", n_neighbors=10, alpha=0.9, max_iter=200)
    with warnings.catch_warnings(action="ignore"):  # constant columns, iteration limits
        return [
            safe.transduction_,
            SelfTrainingClassifier(LABELED_ONLY["Logistic regression"]).fit(X, y).predict(X),
            spreading.fit(X, y).transduction_,
            *(model.fit(X[y >= 0], y[y >= 0]).predict(X) for model in LABELED_ONLY.values()),
            safe.baseline_.predict(X),
        ]


def one_draw(
    X: Matrix, y: Integers, labeling: str, rng: np.random.Generator
) -> NDArray[np.float64]:
    """Each model's accuracy on the unlabeled rows, in percent."""
    rows = rng.permutation(np.flatnonzero(y != FOREIGN))[:N_ROWS]
    if labeling == "half foreign":
        rows = rows[: N_ROWS // 2]
        foreign = rng.permutation(np.flatnonzero(y == FOREIGN))[: len(rows)]
        rows = rng.permutation(np.r_[rows, foreign])
    truth = y[rows]
    shown = hide(truth, LABELINGS[labeling](truth, y.max() + 1, rng))
    scored = (shown < 0) & (truth != FOREIGN)
    return 100 * np.mean((np.array(label_rows(X[rows], shown)) == truth)[:, scored], axis=1)


def one_task(task: str, folder: Path | None, draws: int, seed: int) -> dict[tuple[str, str], list]:
    X, y = load(task, folder, foreign=True)
    return {
        (task, labeling): [
            one_draw(X, y, labeling, np.random.default_rng([seed, draw])) for draw in range(draws)
        ]
        for labeling in LABELINGS
        if labeling != "half foreign" or FOREIGN in y
    }


def report(cases: list[tuple[str, str]], accuracy: NDArray[np.float64]) -> None:
    """`accuracy` is cases x draws x `MODELS`."""
    scores = dict(zip(MODELS, np.moveaxis(accuracy, 2, 0), strict=True))
    safe, svc = scores["`SafeClassifier`"], scores["`SVC(C=10)`"]

    print_header("Task", *LABELINGS)
    cells = {
        case: f"{gain:+.1f}" + ("", "W", "L")[mark]
        for case, gain, mark in zip(
            cases, np.mean(safe - svc, 1), outcomes(safe - svc), strict=True
        )
    }
    for task in dict.fromkeys(task for task, _ in cases):
        print_row(task, *(cells.get((task, labeling), "") for labeling in LABELINGS))

    peers = {name: scores[name] for name in LABELED_ONLY}
    peers["The best of these five"] = best_in_hindsight(np.stack(list(peers.values()), axis=2))
    peers[MODELS[-1]] = scores[MODELS[-1]]
    for title, gains in {
        "Over `SVC(C=10)`": {name: scores[name] - svc for name in SEMI_SUPERVISED},
        "`SafeClassifier` over": {name: safe - each for name, each in peers.items()},
    }.items():
        print_header(title, *TALLY, "Fits losing over 5 points")
        for name, gain in gains.items():
            print_row(name, *tally(gain), f"{np.mean(gain < -5):.1%}")


def plot(accuracy: NDArray[np.float64], path: Path) -> None:
    """Each model's cases, from its worst to its best."""
    means = dict(zip(MODELS, accuracy.mean(axis=1).T, strict=True))
    figure = Figure(figsize=(7, 3.4), layout="constrained")
    axes = figure.subplots()
    axes.axhline(0, color="0.6", linewidth=0.8)
    for name in [*SEMI_SUPERVISED, "Random forest", "Linear SVM"]:
        gains = np.sort(means[name] - means["`SVC(C=10)`"])
        axes.plot(
            np.arange(1, len(gains) + 1),
            gains,
            label=name.strip("`") + " (labels only)" * (name in LABELED_ONLY),
            linestyle="--" if name in LABELED_ONLY else "-",
            linewidth=2.2 if name == "`SafeClassifier`" else 1.1,
        )
    axes.set(
        xlabel="Cases, from each model's worst to its best", ylabel="Points over the supervised SVM"
    )
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, ncols=2)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=TASKS.split())
    add_data_option(parser)
    parser.add_argument("--draws", type=int, default=10)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--plot", type=Path, metavar="PNG")
    args = parser.parse_args()
    results = Parallel(args.jobs)(
        delayed(one_task)(task, args.data, args.draws, args.seed)
        for task in available(args.tasks, args.data)
    )
    cases = {case: draws for result in results for case, draws in result.items()}
    table = np.array(list(cases.values()))
    report(list(cases), table)
    if args.plot:
        plot(table, args.plot)


if __name__ == "__main__":
    main()

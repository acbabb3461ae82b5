"""Learning curves: accuracy after each round of labeling, by who chooses the rows.

A round labels two rows a class (at least ten) of at most 1,200, starting from none. Accuracy is on
other rows. scikit-activeml's strategies choose for logistic regression, as its users would have it,
and the rows that they chose are also given to SafeClassifier. Seconds are CPU time for one batch.
With --all-rows it follows `suggest` on the whole of each set, and times a warm and a cold fit.
"""

import argparse
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from datasets import UNLABELED, Integers, Matrix, add_data_option, available, load
from numpy.typing import NDArray
from results import print_header, print_row
from skactiveml import pool
from skactiveml.classifier import SklearnClassifier
from sklearn.decomposition import TruncatedSVD
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from timing import timed

from safessl import SafeClassifier, suggest

TASKS = """optdigits pendigits usps news_minilm pcmac dna spambase krvskp
digits gaussians moons topics wdbc"""
N_ROWS, N_NEW, N_ROUNDS = 1200, 600, 5
PEER_AXES = 100  # scikit-activeml takes only dense rows, so sparse ones become this many axes

# The next rows, from the labels so far, their number, and the model if there is one.
Pick = Callable[[Integers, int, Any], Integers]
Fit = Callable[[Integers], Any]


def logistic(X: NDArray[Any]) -> LogisticRegression:
    """At a cost that suits the rows' length."""
    alpha = 0.01 if np.mean(np.sum(X**2, axis=1)) < 1.1 else 1
    return LogisticRegression(alpha=alpha, max_iter=300)


def own_picks(X: Matrix, seed: int, rng: np.random.Generator) -> dict[str, Pick]:
    return {
        "suggest": lambda shown, n, model: suggest(X, shown, n=n, model=model, random_state=seed),
        "random": lambda shown, n, _: rng.choice(np.flatnonzero(shown < 0), n, replace=False),
    }


def peers(X: NDArray[Any], classes: Integers, seed: int) -> dict[str, Pick]:
    shared = {"missing_label": UNLABELED, "random_state": seed}
    clusters = {"cluster_algo_dict": {"random_state": seed}}
    judge = {"clf": SklearnClassifier(logistic(X), classes=classes, **shared)}

    def pick(strategy: Any, **options: Any) -> Pick:
        return lambda shown, n, _: strategy.query(X, shown, batch_size=n, **options)

    return {
        "margin": pick(pool.UncertaintySampling(method="margin_sampling", **shared), **judge),
        "CoreSet": pick(pool.CoreSet(**shared)),
        "BADGE": pick(pool.Badge(**shared), **judge),
        "CLUE": pick(pool.Clue(**clusters, **shared), estimator=judge["clf"]),
        "TypiClust": pick(pool.TypiClust(**clusters, **shared)),
    }


def label(pick: Pick, fit: Fit | None, y: Integers) -> tuple[list[Integers], float]:
    """The labels after each round, and the mean seconds that choosing took."""
    shown, rounds, seconds = np.full(len(y), UNLABELED), list[Integers](), 0.0
    for _ in range(N_ROUNDS):
        model = fit(shown) if fit and has_two_classes(shown) else None
        taken, rows = timed(pick, shown, max(10, 2 * (int(y.max()) + 1)), model)
        seconds += taken
        shown[rows] = y[rows]
        rounds.append(shown.copy())
    return rounds, seconds / N_ROUNDS


def has_two_classes(shown: Integers) -> bool:
    return len(np.unique(shown[shown != UNLABELED])) > 1


def accuracy(fit: Fit, shown: Integers, X_new: Matrix, y_new: Integers) -> float:
    given = shown[shown != UNLABELED]
    model = fit(shown) if has_two_classes(shown) else DummyClassifier().fit(given, given)
    return 100 * float(np.mean(model.predict(X_new) == y_new))


def one_draw(X_all: Matrix, y_all: Integers, seed: int) -> dict[tuple[str, str], list[float]]:
    """By chooser and model: the accuracy after each round, and last the seconds."""
    rng = np.random.default_rng(seed)
    new, rows = np.split(rng.permutation(len(y_all)), [min(N_NEW, len(y_all) // 4)])
    rows = rows[:N_ROWS]
    X, y, X_new, y_new = X_all[rows], y_all[rows], X_all[new], y_all[new]
    dense, dense_new = X, X_new
    if sp.issparse(X):
        axes = TruncatedSVD(min(PEER_AXES, X.shape[1] - 1), random_state=0).fit(X)
        dense, dense_new = axes.transform(X), axes.transform(X_new)
    warm = SafeClassifier(warm_start=True, random_state=0)

    def safe(shown: Integers) -> Any:
        return warm.fit(X, shown)

    def plain(shown: Integers) -> Any:
        return logistic(dense).fit(dense[shown != UNLABELED], shown[shown != UNLABELED])

    picks = own_picks(X, seed, rng) | peers(dense, np.unique(y_all), seed)
    found = {}
    for name, pick in picks.items():
        with warnings.catch_warnings(action="ignore"):  # of the peers: no labels yet, copied rows
            rounds, seconds = label(pick, safe if name == "suggest" else None, y)
        for model, fit, rest in (("SafeClassifier", safe, X_new), ("logistic", plain, dense_new)):
            found[name, model] = [*(accuracy(fit, each, rest, y_new) for each in rounds), seconds]
    return found


def on_all_rows(tasks: list[str], folder: Path | None, draws: range) -> None:
    print_header("Set", "Labels", "Accuracy, %", "suggest, s", "Warm refit, s", "Cold fit, s")
    for task in tasks:
        (X, y), found = load(task, folder), []
        for seed in draws:
            fit = partial(SafeClassifier(warm_start=True, n_jobs=1, random_state=seed).fit, X)
            pick = own_picks(X, seed, np.random.default_rng(seed))["suggest"]
            (*_, shown), choosing = label(pick, fit, y)
            warm, model = timed(fit, shown)
            cold, _ = timed(SafeClassifier(n_jobs=1, random_state=seed).fit, X, shown)
            right = 100 * np.mean((model.transduction_ == y)[shown < 0])
            found.append([right, choosing, warm, cold])
        print_row(task, np.sum(shown >= 0), *np.mean(found, axis=0).tolist())


def learning_curves(tasks: list[str], folder: Path | None, draws: range) -> None:
    results = {}
    for task in tasks:
        X, y = load(task, folder)
        found = [one_draw(X, y, seed) for seed in draws]
        results[task] = {key: np.mean([each[key] for each in found], axis=0) for key in found[0]}
    keys = list(results[tasks[0]])
    print_header(
        "Rows by", "Model", *(f"Round {r + 1}" for r in range(N_ROUNDS)), "Mean", "Seconds"
    )
    for key in sorted(keys, key=lambda key: key[1]):
        *curve, seconds = np.mean([each[key] for each in results.values()], axis=0).tolist()
        print_row(*key, *(f"{each:.1f}" for each in (*curve, np.mean(curve))), f"{seconds:.3f}")
    ours = [key for key in keys if key[1] == "SafeClassifier"]
    print_header("SafeClassifier's mean on", *(name for name, _ in ours))
    for task, each in results.items():
        print_row(task, *(f"{each[key][:-1].mean():.1f}" for key in ours))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    parser.add_argument("tasks", nargs="*", help="default: all that are at hand")
    parser.add_argument("--draws", type=int, default=2)
    parser.add_argument("--seed", type=int, default=0, help="of the first draw")
    parser.add_argument("--all-rows", dest="run", action="store_const", const=on_all_rows)
    parser.set_defaults(run=learning_curves)
    args = parser.parse_args()
    chosen = args.tasks or available(TASKS.split(), args.data)
    args.run(chosen, args.data, range(args.seed, args.seed + args.draws))


if __name__ == "__main__":
    main()

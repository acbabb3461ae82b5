"""Measure, on the user's own data, what unlabeled rows gain and what they risk."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats
from sklearn import metrics
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import check_random_state, check_scalar, get_tags, indexable
from sklearn.utils.parallel import Parallel, delayed
lazy from tqdm import tqdm

from .._classifier.baseline import Baseline
from .._classifier.classifier import SafeClassifier
from .._data.frames import take_rows
from .._data.labels import read_labels
from .._methods.svm import SVM
from .._pool.any_estimator import (
    columns_for,
    final_step,
    fit_rows,
    for_codes,
    is_supervised,
    seeded,
)
from .._pool.candidates import by_name
from .._serialization import Serializable

_LABELS_A_CLASS = 10

# scikit-learn's scorers that have a positive class: each one's metric, and what it asks of a model.
_ONE_SIDED = {
    "average_precision": (metrics.average_precision_score, ("decision_function", "predict_proba")),
    "f1": (metrics.f1_score, "predict"),
    "jaccard": (metrics.jaccard_score, "predict"),
    "precision": (metrics.precision_score, "predict"),
    "recall": (metrics.recall_score, "predict"),
}


@dataclass(frozen=True, eq=False, repr=False)
class SafetyEvaluation(Serializable, class_id="SafetyEvaluation"):
    """What `evaluate_safety` found. It prints as a table, in points (100 times the score).

    Attributes
    ----------
    scores : dict of str to ndarray of shape (n_repeats,)
        Each estimator's score on the hidden labels, by draw.
    baseline_scores : ndarray of shape (n_repeats,)
        The baseline's score on the same rows.
    scoring : str
        The name of the score.
    n_labeled, n_hidden : int
        The labels that each draw showed, and that it hid and scored.
    tie : float
        A gain no further than this from zero counts as a tie.
    """

    scores: dict[str, NDArray[np.float64]]
    baseline_scores: NDArray[np.float64]
    scoring: str
    n_labeled: int
    n_hidden: int
    tie: float

    @property
    def gains(self) -> dict[str, NDArray[np.float64]]:
        """Each estimator's score minus the baseline's, by draw."""
        return {name: scores - self.baseline_scores for name, scores in self.scores.items()}

    @property
    def mean_gain(self) -> dict[str, float]:
        """Each estimator's mean gain over the draws."""
        return {name: float(gains.mean()) for name, gains in self.gains.items()}

    @property
    def worst_gain(self) -> dict[str, float]:
        """Each estimator's gain in its worst draw."""
        return {name: float(gains.min()) for name, gains in self.gains.items()}

    @property
    def outcomes(self) -> dict[str, NDArray[np.float64]]:
        """1 for a win, 0 for a tie and -1 for a loss, for each estimator and draw."""
        # Rounded, so that one row in 200 is a tie whichever way the subtraction errs.
        return {
            name: np.sign(gains) * (np.abs(gains).round(12) > self.tie)
            for name, gains in self.gains.items()
        }

    @property
    def win_tie_loss(self) -> dict[str, tuple[int, ...]]:
        """The number of draws in which each estimator beat, matched and trailed the baseline."""
        return {
            name: tuple(int(np.sum(outcomes == each)) for each in (1, 0, -1))
            for name, outcomes in self.outcomes.items()
        }

    def __repr__(self) -> str:
        width = max(map(len, ["baseline", *self.scores]))
        lines = [
            f"{self.scoring} in points; {len(self.baseline_scores)} draws of {self.n_labeled} "
            f"labels, scored on the other {self.n_hidden}",
            f"{'':{width}}   score  mean gain (95%)  win/tie/loss  worst draw",
            f"{'baseline':{width}}  {100 * self.baseline_scores.mean():6.1f}",
        ]
        for name, gains in self.gains.items():
            mean = f"{100 * gains.mean():+z.1f}"
            if len(gains) > 1:
                mean += f" +- {100 * stats.sem(gains) * stats.t.ppf(0.975, len(gains) - 1):.1f}"
            record = "/".join(map(str, self.win_tie_loss[name]))
            lines.append(
                f"{name:{width}}  {100 * self.scores[name].mean():6.1f}  {mean:>15}  "
                f"{record:>12}  {100 * gains.min():+z10.1f}"
            )
        return "\n".join(lines)


def evaluate_safety(
    estimators: BaseEstimator | Sequence[BaseEstimator] | Mapping[str, BaseEstimator],
    X: Any,
    y: ArrayLike,
    *,
    baseline: BaseEstimator | None = None,
    n_labeled: int | float | None = None,
    n_repeats: int = 10,
    scoring: str | Callable[..., float] = "accuracy",
    tie: float = 0.005,
    unlabeled: Any = "auto",
    n_jobs: int | None = None,
    random_state: int | np.random.RandomState | None = None,
    verbose: int = 0,
) -> SafetyEvaluation:
    """Hide most labels again and again, and compare estimators with a supervised baseline.

    Each draw keeps `n_labeled` labels at random, two of each class among them, fits every
    estimator on all rows, and scores its predictions on the rows whose labels were hidden.

    Parameters
    ----------
    estimators : estimator, list of estimators, or dict of name to estimator
        Classifiers or pipelines that read -1 as unlabeled, from this package or any other. One
        that takes -1 for a class is supervised, and is fitted on the labeled rows instead.
    X : array-like, sparse matrix, frame or list of length n_samples
        Whatever the estimators take.
    y : array-like of shape (n_samples,)
        The true labels. Rows that have none stay unlabeled in every draw and are not scored.
    baseline : estimator, default=None
        A classifier, fitted on the labeled rows alone. By default it is `SafeClassifier`'s own
        default baseline if that is the first estimator, and else ``SVM()``; in a pipeline, behind
        the same preprocessing, fitted on all rows.
    n_labeled : int or float, default=None
        The labels that a draw keeps, as a count or as a share. By default ten a class, and at
        most half of all.
    n_repeats : int, default=10
        The number of draws.
    scoring : str or callable, default="accuracy"
        A scikit-learn scorer. "f1", "precision", "recall", "jaccard" and "average_precision" are
        of the class that the estimators name as `pos_label`, or else of the later of the two in
        sorted order. A callable sees the classes as `encode_labels` numbers them.
    tie : float, default=0.005
        A gain no further than this from zero counts as a tie.
    unlabeled : "auto", None or a label, default="auto"
        What marks a row of `y` that has no label, as in `encode_labels`.
    n_jobs : int, default=None
        The draws that joblib runs at once, on any of its backends. The result is the same.
    random_state : int, RandomState or None, default=None
        Seeds the draws, and every estimator whose own `random_state` is None.
    verbose : int, default=0
        If positive, show a progress bar.

    Returns
    -------
    SafetyEvaluation
        The scores by draw, with the mean gain, win/tie/loss and worst draw of each estimator.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from sklearn.semi_supervised import LabelSpreading
    >>> from safessl import evaluate_safety
    >>> X, y = make_moons(400, noise=0.05, random_state=0)
    >>> result = evaluate_safety(LabelSpreading(), X, y, n_labeled=6, random_state=0)
    >>> result.mean_gain["LabelSpreading"] > 0.02
    True
    """
    check_scalar(n_repeats, "n_repeats", Integral, min_val=1)
    check_scalar(tie, "tie", Real, min_val=0)
    if not (isinstance(scoring, str) or callable(scoring)):
        raise ValueError(f"scoring must be one scorer or its name, got {scoring!r}.")
    truth, classes, _ = read_labels(y, unlabeled, supervised=True)
    X, truth = indexable(X, truth)
    n_known = int(np.sum(truth >= 0))
    n_shown = _count_shown(n_labeled, n_known, len(classes))

    named = {name: for_codes(each, classes) for name, each in by_name(estimators).items()}
    first = next(iter(named.values()))
    supervised = _default_baseline(first) if baseline is None else for_codes(baseline, classes)
    scorer = _scorer(scoring, list(named.values()))

    seeds = check_random_state(random_state).randint(np.iinfo(np.int32).max, size=n_repeats)
    models = [supervised, *named.values()]
    draws = Parallel(n_jobs=n_jobs, return_as="generator")(
        delayed(_score_draw)(models, baseline is not None, X, truth, n_shown, scorer, int(seed))
        for seed in seeds
    )
    finished = tqdm(draws, "evaluate_safety", n_repeats, unit=" draws", disable=not verbose)
    baseline_scores, *scores = np.array(list(finished), dtype=float).T
    return SafetyEvaluation(
        scores=dict(zip(named, scores, strict=True)),
        baseline_scores=baseline_scores,
        scoring=scoring if isinstance(scoring, str) else getattr(scoring, "__name__", "score"),
        n_labeled=n_shown,
        n_hidden=n_known - n_shown,
        tie=tie,
    )


def _count_shown(n_labeled: int | float | None, n_known: int, n_classes: int) -> int:
    if n_labeled is None:
        count = max(n_classes, min(_LABELS_A_CLASS * n_classes, n_known // 2))
    elif isinstance(n_labeled, int | np.integer):
        count = int(n_labeled)
    elif isinstance(n_labeled, float | np.floating) and 0 < n_labeled < 1:
        count = round(float(n_labeled) * n_known)
    else:
        raise ValueError(f"n_labeled must be a count or a share below 1, got {n_labeled!r}.")
    if not n_classes <= count < n_known:
        raise ValueError(
            f"n_labeled={n_labeled!r} keeps {count} labels. It must keep at least one for each of "
            f"the {n_classes} classes, and leave some of y's {n_known} labels to score on."
        )
    return count


def _scorer(
    scoring: str | Callable[..., float], estimators: list[BaseEstimator]
) -> Callable[..., float]:
    """The scorer of `estimators`, whose `pos_label` is encoded already."""
    positives = {getattr(final_step(each), "pos_label", None) for each in estimators} - {None}
    if not (positives and isinstance(scoring, str) and scoring in _ONE_SIDED):
        return metrics.check_scoring(estimators[0], scoring)
    if len(positives) > 1:
        raise ValueError(
            f"scoring={scoring!r} is of one class, but the estimators differ in pos_label. Give "
            "them the same, or evaluate them one at a time."
        )
    metric, asks = _ONE_SIDED[scoring]
    return metrics.make_scorer(metric, response_method=asks, pos_label=positives.pop())


def _default_baseline(like: BaseEstimator) -> BaseEstimator:
    if isinstance(like, Pipeline):
        name, last = like.steps[-1]
        return Pipeline([*like.steps[:-1], (name, _default_baseline(last))])
    if isinstance(like, SafeClassifier):
        return Baseline.like(like)
    return SVM(kernel="precomputed" if get_tags(like).input_tags.pairwise else "rbf", unlabeled=-1)


def _score_draw(
    models: list[BaseEstimator],
    labeled_only_baseline: bool,
    X: Any,
    truth: NDArray[np.int32],
    n_shown: int,
    scorer: Callable[..., float],
    seed: int,
) -> list[float]:
    """The scores of the baseline, which is the first of `models`, and of the others."""
    shown, hidden = _draw(truth, n_shown, np.random.default_rng(seed))
    y = np.full(len(truth), -1)
    y[shown] = truth[shown]
    scores = []
    for position, model in enumerate(models):
        model = seeded(model, seed)
        if (labeled_only_baseline and position == 0) or is_supervised(model, X, y):
            fitted, columns = fit_rows(model, X, y, shown), columns_for(model, X, shown)
        else:
            fitted, columns = model.fit(X, y), X
        scores.append(scorer(fitted, take_rows(columns, hidden), truth[hidden]))
    return scores


def _draw(
    truth: NDArray[np.int32], n_shown: int, rng: np.random.Generator
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The rows that keep their label, and those that lose it."""
    order = rng.permutation(np.flatnonzero(truth >= 0))
    turn = np.full(len(order), 2)  # each class's first row goes first, then each one's second
    for code in range(truth.max() + 1):
        members = np.flatnonzero(truth[order] == code)
        turn[members[0]] = 0
        if len(members) > 2:  # or the class would never be scored
            turn[members[1]] = 1
    order = order[np.argsort(turn, kind="stable")]
    return np.sort(order[:n_shown]), np.sort(order[n_shown:])

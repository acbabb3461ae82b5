"""The safe step alone, for predictions from any models."""

import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.exceptions import ConvergenceWarning

from .. import _core
from .._base.threads import running
from .._serialization import Serializable
from .measures import Measure
from .tie_break import blend_weights, name_of_scores, score_layers, tie_break_scores
from .votes import core_classes, encode_votes, find_classes, read_predictions


@dataclass(frozen=True, eq=False)
class Combination(Serializable, class_id="Combination"):
    """What `combine` returns.

    Attributes
    ----------
    prediction : ndarray of shape (n,)
        Labels, or scores for a ranking measure, of which the top `k` are above 0 as nearly as ties
        allow. After a fallback it is the baseline.
    worst_case_gain : float
        The least weighted gain over the baseline under any allowed weights, in the measure's own
        units. It is computed on `prediction` itself and is never negative.
    weights : ndarray of shape (b,)
        The allowed weights on the candidates under which the least can be gained.
    fell_back : bool
        Whether no safe gain was found, so that the baseline is returned.
    gains : ndarray of shape (b,)
        The gain if each candidate's labels are the truth; NaN where the measure is undefined.
    rule : dict of arrays
        What `apply` needs.
    """

    prediction: NDArray[Any]
    worst_case_gain: float
    weights: NDArray[np.float64]
    fell_back: bool
    gains: NDArray[np.float64]
    rule: dict[str, Any] = field(repr=False)

    def apply(
        self,
        baseline: ArrayLike,
        candidates: ArrayLike,
        *,
        scores: ArrayLike | None = None,
        tie_break: ArrayLike | None = None,
    ) -> NDArray[Any]:
        """Label or score new rows, each on its own, from the same models' outputs on them.

        Pass the same kinds of argument as to `combine`. On the rows given there, the result is
        `prediction`. The guarantee is for those rows; new ones inherit it only as far as they
        resemble them.
        """
        return apply_rule(self.rule, baseline, candidates, scores=scores, tie_break=tie_break)


def combine(
    baseline: ArrayLike,
    candidates: ArrayLike,
    *,
    measure: str = "accuracy",
    caps: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    penalty: float = 1.0,
    beta: float = 1.0,
    k: int | None = None,
    scores: ArrayLike | None = None,
    tie_break: ArrayLike | None = None,
    classes: ArrayLike | None = None,
    pos_label: Any = None,
) -> Combination:
    """Improve on a baseline's prediction as far as a pool of candidates makes safe.

    Each candidate's labels are taken as a possible truth. The result is the prediction whose gain
    over the baseline is largest under the worst weights w on the candidates, where w sums to 1 and
    stays within `caps`. Its w-weighted gain is at least 0 for every such w; without caps, that is
    for each candidate alone. This is a gain on the true labels only as far as they are such a
    mixture of the candidates.

    Parameters
    ----------
    baseline : array-like of shape (n,)
        The labels to improve on. For a ranking measure, scores, higher for the positive class.
    candidates : array-like of shape (b, n)
        The labels from b other models: numbers or text. Every value is a class, -1 too.
    measure : str, default="accuracy"
        "accuracy", "balanced_accuracy" and "f1_macro" are for any number of classes. "f1" and
        "fbeta" are for two, and so are the ranking measures "precision_at_k" and "roc_auc", under
        which rows that score the same count as being in random order. A candidate with one class
        has no ROC curve, and gets no weight under "roc_auc".
    caps : float or array-like of shape (b,), default=None
        The most weight that each candidate may get. They must sum to at least 1. With none, one
        candidate that agrees with the baseline vetoes every change.
    weights : array-like of shape (b,), default=None
        Known weights, in place of the worst ones. They are scaled to sum to 1.
    penalty : float, default=1.0
        For accuracy: what a wrong change costs when a right one earns 1. At least 1.
    beta : float, default=1.0
        For "fbeta": how many times as much recall counts as precision.
    k : int, default=None
        For a ranking measure: how many rows count as positive. By default, the mean of the
        candidates' counts, weighted by `caps` or `weights`.
    scores : array-like of shape (b, n) or (b, n, n_classes), default=None
        The candidates' decision values or probabilities. Their weighted mean, each scaled to unit
        spread and joined by the baseline's for a ranking measure, tells apart rows that have the
        same votes. Pass them if you have them: they improve a ranking a great deal.
    tie_break : array-like of shape (n,) or (n, n_classes), default=None
        One ready-made score in place of that mean. With neither, rows that have the same votes get
        the same label, or keep the baseline's order.
    classes : array-like, default=None
        The classes, in the order of the columns of `scores`. By default, the sorted labels seen.
    pos_label : label, default=None
        The positive one of two classes, by default the last. Text labels need it under "f1",
        "fbeta" and "precision_at_k". Scores without a column a class are higher for it.

    Returns
    -------
    Combination
        With `prediction`, `worst_case_gain`, `weights`, `fell_back`, and `apply` for new rows.

    Notes
    -----
    Rows with the same votes are merged, and the linear program has one variable a candidate, so
    the time is about that of sorting the rows a few times. Rounding to a single prediction can
    leave the result a little below the best possible.

    Examples
    --------
    Both candidates overrule the baseline on the first row, and they disagree on the second:

    >>> from safessl import combine
    >>> baseline = ["cat", "cat", "dog", "dog"]
    >>> candidates = [["dog", "dog", "dog", "dog"], ["dog", "cat", "dog", "dog"]]
    >>> result = combine(baseline, candidates)
    >>> result.prediction.tolist(), result.worst_case_gain
    (['dog', 'cat', 'dog', 'dog'], 0.25)
    >>> result.apply(["cat"], [["dog"], ["dog"]]).tolist()
    ['dog']
    """
    # pos_label stays out of it: here it also says which way scores point, under any measure.
    goal = Measure(measure, beta, k, penalty)
    ranking = goal.ranking
    baseline, labels = read_predictions(baseline, candidates, ranking)
    b, n = len(labels), len(baseline)
    if n == 0:
        raise ValueError("baseline is empty: there are no rows to combine.")
    voters = labels if ranking else [*labels, baseline]
    classes, positive = find_classes(voters, classes, pos_label, goal)
    caps = _read_caps(caps, weights, b)
    rule: dict[str, Any] = {"ranking": ranking, "classes": classes, "positive": positive, "b": b}
    rule["reads"] = name_of_scores(scores, tie_break)
    votes = encode_votes(voters, rule)
    layers = score_layers(rule, baseline, scores, tie_break)
    prior = caps / caps.sum()
    if scores is not None:
        rule["blend"] = blend_weights(layers, np.r_[prior, 1 / b] if ranking else prior)

    goal.check_k(n, "rows")
    options = goal.to_core() | {"caps": caps, "penalty": float(penalty), "classes": len(classes)}
    tie_scores = tie_break_scores(rule, layers, n)
    with running(1) as context:
        if ranking:
            options["k"] = max(1, round(float(prior @ votes.sum(axis=1)))) if k is None else int(k)
            result = _core.combine_ranks(votes, baseline, tie_scores, options, context)
        else:
            result = _core.combine_labels(votes, tie_scores, options, context)
    if result["status"] != "converged":
        warnings.warn(
            f"The safe step stopped after {result['rounds']} rounds. Its result is safe, but a "
            "larger gain may exist. Fewer candidates would help.",
            ConvergenceWarning,
            stacklevel=2,
        )

    # The core's part of the rule. Saved models hold it under this key.
    rule["table"] = None if result["fell_back"] else result["rule"]
    if goal.needs_both_classes:
        result["gains"][np.ptp(votes, axis=1) == 0] = np.nan
    return Combination(
        result["prediction"] if ranking else core_classes(rule)[result["prediction"]],
        result["worst_case_gain"],
        result["weights"],
        result["fell_back"],
        result["gains"],
        rule,
    )


def apply_rule(
    rule: dict[str, Any],
    baseline: ArrayLike,
    candidates: ArrayLike,
    *,
    scores: ArrayLike | None = None,
    tie_break: ArrayLike | None = None,
) -> NDArray[Any]:
    """`Combination.apply`, for those who keep only the rule."""
    baseline, labels = read_predictions(baseline, candidates, rule["ranking"])
    if len(labels) != rule["b"]:
        raise ValueError(f"combine was given {rule['b']} candidates, but now {len(labels)}.")
    if (name := name_of_scores(scores, tie_break)) != rule["reads"]:
        raise ValueError(f"combine was given {rule['reads']}, but now {name}. Pass the same.")
    if rule["table"] is None:
        return baseline.copy()
    tie_scores = tie_break_scores(
        rule, score_layers(rule, baseline, scores, tie_break), len(baseline)
    )
    if rule["ranking"]:
        return _core.apply_rank_rule(rule["table"], encode_votes(labels, rule), tie_scores)
    votes = encode_votes([*labels, baseline], rule)
    return core_classes(rule)[_core.apply_label_rule(rule["table"], votes, tie_scores)]


def _read_caps(caps: Any, weights: Any, b: int) -> NDArray[np.float64]:
    """Known weights are caps that sum to 1."""
    if caps is not None and weights is not None:
        raise ValueError("Pass caps or weights, not both: known weights leave nothing to cap.")
    name, given = (
        ("caps", 1.0 if caps is None else caps) if weights is None else ("weights", weights)
    )
    values = np.asarray(given, dtype=np.float64)
    if values.shape not in ((), (b,)) or not (np.isfinite(values) & (values >= 0)).all():
        raise ValueError(
            f"{name} must hold a finite number, at least 0, for each of the {b} candidates, "
            f"got {given!r}."
        )
    values = np.broadcast_to(values, b)
    if name == "weights":
        if values.sum() == 0:
            raise ValueError("weights are all 0. Give some candidate a weight above 0.")
        return values / values.sum()
    if values.sum() < 1 - 1e-6:
        raise ValueError(
            f"caps sum to {values.sum():g}, so no weights within them sum to 1. Raise them."
        )
    return np.minimum(values, 1)

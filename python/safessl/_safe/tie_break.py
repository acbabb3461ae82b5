"""The tie-break: one score that tells apart the rows on which all models vote alike."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .votes import read_scores


def blend_weights(layers: list[NDArray[Any]], shares: NDArray[Any]) -> NDArray[np.float64]:
    """The factors under which scores in different units add up in proportion to `shares`."""
    spreads = np.array([np.std(layer, dtype=np.float64) for layer in layers])
    return np.divide(shares / shares.sum(), spreads, out=np.zeros(len(layers)), where=spreads > 0)


def blend(layers: list[NDArray[Any]], factors: NDArray[np.float64]) -> NDArray[np.float64]:
    """The sum of `layers`, each times its factor, with the same rounding in any batch."""
    return np.asarray(sum(factor * layer for factor, layer in zip(factors, layers, strict=True)))


def name_of_scores(scores: Any, tie_break: Any) -> str:
    """Which of the two arguments was given, as the rule records it."""
    if scores is not None and tie_break is not None:
        raise ValueError("Pass scores or tie_break, not both: tie_break replaces their mean.")
    return "scores" if scores is not None else "no scores" if tie_break is None else "tie_break"


def score_layers(
    rule: dict[str, Any], baseline: NDArray[Any], scores: Any, tie_break: Any
) -> list[NDArray[np.float64]]:
    """The scores that the tie-break is made of: for two classes one a row, else one a class."""
    from_baseline = [baseline] if rule["ranking"] else []
    if scores is None and tie_break is None:
        return from_baseline
    name, n, n_classes = rule["reads"], len(baseline), len(rule["classes"])
    given = [tie_break] if scores is None else list(scores)
    if scores is not None and len(given) != rule["b"]:
        raise ValueError(f"scores has {len(given)} entries, but there are {rule['b']} candidates.")
    layers = []
    for values in given:
        layer = read_scores(values, name)
        if layer.shape != (n, n_classes) and (layer.shape != (n,) or n_classes > 2):
            raise ValueError(
                f"{name} holds an array of shape {layer.shape}, but needs a row for each of the "
                f"{n} rows and a column for each of the classes {rule['classes'].tolist()} (for "
                "two, one score a row will do). If its columns are other classes, pass classes=."
            )
        if layer.ndim == 2 and n_classes <= 2:
            layer = layer[:, rule["positive"]] - layer[:, rule["positive"] - 1]
        layers.append(layer)
    return layers if scores is None else layers + from_baseline


def tie_break_scores(
    rule: dict[str, Any], layers: list[NDArray[np.float64]], n: int
) -> NDArray[np.float64]:
    """The tie-break score, in the shape that the core takes."""
    if not layers:
        return np.empty((n, 0))
    score = blend(layers, rule["blend"]) if "blend" in rule else layers[0]
    return score if rule["ranking"] or score.ndim == 2 else score[:, None]

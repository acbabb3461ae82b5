"""Reads the models' predictions, and numbers their labels for the core."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data.labels import labeled_rows
from .measures import Measure, position_of


def read_predictions(
    baseline: Any, candidates: Any, ranking: bool
) -> tuple[NDArray[Any], list[NDArray[Any]]]:
    """The baseline and each candidate as arrays of one length."""
    if np.ndim(baseline) != 1:
        raise ValueError(
            f"baseline must hold one {'score' if ranking else 'label'} a row, got shape "
            f"{np.shape(baseline)}. Of predict_proba's columns, pass the positive class's."
        )
    baseline = read_scores(baseline, "baseline") if ranking else _as_labels(baseline, "baseline")
    if not isinstance(candidates, list | tuple):
        candidates = np.atleast_1d(candidates)
    if len(candidates) == 0:
        raise ValueError("candidates is empty. Pass the labels from at least one model.")
    for i, candidate in enumerate(candidates):
        if np.shape(candidate) != baseline.shape:
            raise ValueError(
                f"candidates must hold one row of {len(baseline)} labels for each model, but "
                f"candidates[{i}] has shape {np.shape(candidate)}. Wrap a single model's labels "
                "in a list, and transpose a table that has a column for each model."
            )
    return baseline, [_as_labels(each, f"candidates[{i}]") for i, each in enumerate(candidates)]


def _as_labels(values: Any, name: str) -> NDArray[Any]:
    if type(values) is np.ndarray and values.dtype.kind in "biu":
        return values
    try:
        present, labels = labeled_rows(values, None)
    except ValueError as error:
        raise ValueError(
            f"{name} must hold class labels; real-valued scores go in scores=. {error}"
        ) from None
    if not present.all():
        raise ValueError(f"{name} has no label at row {present.argmin()}. Label every row.")
    return labels


def read_scores(values: Any, name: str) -> NDArray[np.float64]:
    """`values` as finite floats, or an error that calls them `name`."""
    try:
        scores = np.asarray(values, dtype=np.float64)
    except TypeError, ValueError:
        raise ValueError(
            f"{name} must be an array of real-valued scores, such as decision_function returns."
        ) from None
    if not np.isfinite(scores).all():
        raise ValueError(f"{name} holds NaN or infinity. Give every row a finite score.")
    return scores


def find_classes(
    voters: list[NDArray[Any]], classes: Any, pos_label: Any, measure: Measure
) -> tuple[NDArray[Any], int]:
    """The classes, and the position of the positive one."""
    if classes is None:
        if len({each.dtype.kind in "OSU" for each in voters}) > 1:
            raise ValueError("Some models give numbers and others text. Use one set of labels.")
        classes = np.unique(np.concatenate([np.unique(each) for each in voters]))
        codings = (
            {tuple(np.unique(each).tolist()) for each in voters} if len(classes) == 3 else set()
        )
        if codings == {(0, 1), (-1, 1)}:
            raise ValueError(
                "Some models give 0 and 1 and others -1 and 1. Use one set of labels, or pass "
                "classes=[-1, 0, 1] if these are three classes."
            )
        if len(classes) == 1 and pos_label is not None and classes[0] != pos_label:
            classes = np.append(classes, pos_label)
        elif len(classes) == 1 and classes[0] in (-1, 0, 1):
            classes = np.array([min(classes[0], 0), 1], dtype=classes.dtype)
        elif len(classes) == 1 and pos_label is None and not measure.many_classes:
            raise ValueError(f"The only label seen is {classes.tolist()[0]!r}. Pass pos_label.")
    classes = _as_labels(classes, "classes")
    if not 0 < len(classes) == len(np.unique(classes)):
        raise ValueError(f"classes must list each class once, got {classes.tolist()}.")
    if pos_label is None:
        return classes, measure.positive(classes)
    measure.check_classes(classes)
    return classes, position_of(pos_label, classes)


def core_classes(rule: dict[str, Any]) -> NDArray[Any]:
    """The classes as the core numbers them: the positive one last."""
    return rule["classes"][::-1] if rule["positive"] == 0 else rule["classes"]


def encode_votes(voters: list[NDArray[Any]], rule: dict[str, Any]) -> NDArray[np.int32]:
    """Each model's labels as positions in `core_classes`, one row a model."""
    classes = core_classes(rule)
    order = np.argsort(classes)
    is_identity = classes.tolist() == list(range(len(classes)))
    votes = np.empty((len(voters), len(voters[0])), dtype=np.int32)
    for codes, labels in zip(votes, voters, strict=True):
        if is_identity and labels.dtype.kind in "biu":
            codes[:] = labels
            labels = labels[(labels < 0) | (labels >= len(classes))]
        elif (labels.dtype.kind in "OSU") == (classes.dtype.kind in "OSU"):
            codes[:] = order.take(np.searchsorted(classes[order], labels), mode="clip")
            labels = labels[classes[codes] != labels]
        if len(labels):
            raise ValueError(
                f"The label {labels[:1].tolist()[0]!r} is not among the classes "
                f"{rule['classes'].tolist()}. Pass every class to combine as classes=."
            )
    # A lone class is the positive one.
    return votes + 1 if rule["ranking"] and len(classes) == 1 else votes

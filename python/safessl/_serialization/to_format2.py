"""Migrate the state of format 1 (version 0.1.0) to format 2.

The numbers here are constants of version 0.1.0, which it did not save. All class ids and keys are
those of formats 1 and 2. Of the inner objects, which are already in the current format, only
public attributes are read.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .format2_layout import State, get_class_types
from .to_format2_svm import migrate_kernel_machine

type ObjectFactory = Callable[[str, State], Any]

_REPORT_DEFAULTS = {
    "pos_label": None,
    "accuracy": None,
    "gain": None,
    "score": None,
    "score_gain": None,
    "representative": None,
    "bias": None,
    "foreign_share": None,
    "classes": (),
    "typos": (),
    "columns": (),
    "n_suspects": 0,
    "suspects": (),
}


def migrate_state(class_id: str, state: State, create_object: ObjectFactory) -> State:
    """Return the format 2 state of an object that has `class_id` and `state` in format 1.

    `create_object(class_id, state)` restores an object from its format 2 state.
    """
    types, state = get_class_types(class_id), dict(state)
    if "KernelMachine" in types and "model_" in state:
        migrate_kernel_machine(class_id, state)
    if "Classifier" in types and "measure" in state:
        # String labels require a pos_label. Format 1 used the last class, and so must a refit.
        is_text = "classes_" in state and state["classes_"].dtype.kind in "OSU"
        is_required = is_text and state["measure"] in ("f1", "fbeta", "precision_at_k")
        state["pos_label"] = state["classes_"].tolist()[1] if is_required else None
    match class_id:
        case "GraphClassifier" if "model_" in state:
            state["columns_"], state["model_"] = None, state["model_"] | {"sharpness": 4.0}
        case "Thresholded":
            state.pop("_sklearn_version", None)
            state["estimator_"] = state["estimator"]
        case "SafetyReport":
            state |= _REPORT_DEFAULTS
        case "SafeClassifier":
            state["warm_start"] = False
            if "weighing_" in state:
                state["pool_"], state["lead_"] = _build_ensemble(state, create_object), 1e-6
                state["columns_"] = _build_identity_encoder(state, create_object)
                del state["weighing_"], state["scales_"]
    return state


def _build_identity_encoder(state: State, create_object: ObjectFactory) -> Any:
    """Return the "Columns" that pass the finite numbers of X through unchanged."""
    width, names = state["n_features_in_"], state.get("feature_names_in_")
    header = {"width": width, "names": None if names is None else tuple(names), "labels": None}
    summary = {"name": f"{width:,} columns", "kind": "number", "note": "taken as they are"}
    encoder = {
        "header": create_object("Header", header),
        "numbers": np.arange(width, dtype=np.int32),
        "forms": (),
        "scales": None,
        "parts": (),
        "is_sparse": False,
        "as_given": True,
        "readings": (create_object("ColumnReading", summary),),
    }
    return create_object("Columns", encoder)


def _build_ensemble(state: State, create_object: ObjectFactory) -> Any:
    """Return the "Pool" of the fitted `SafeClassifier` that has `state`."""
    classes, built_ins, stacking = state["classes_"], state["pool_"], state["weighing_"]
    estimators = [(state["baseline_"], classes)]
    estimators += [
        (candidate, np.arange(len(classes))) for candidate in state.get("candidates_", {}).values()
    ]
    learners = [
        ("Wrapped", {"estimator": estimator, "classes": labels, "scale": scale})
        for scale, (estimator, labels) in zip(state["scales_"].tolist(), estimators, strict=False)
    ]
    shared = None
    if built_ins is not None:
        basis = built_ins["basis"]
        views = built_ins["views"] | {"n_neighbors": 16, "sharpness": 4.0, "shortest": 0.1}
        views["reaches"] = np.empty(0, dtype=np.float32)
        anchors = {"given": basis["given"], "ranked": basis["ranked"]}
        shared = {"views": views, "anchors": anchors, "columns": state.get("columns_")}
        expansions = _split_expansions(built_ins, len(classes))
        learners += [("BuiltIn", {"function": expansion}) for expansion in expansions]

    # The report lists the retained learners first, in order.
    names = [candidate.name for candidate in state["report_"].candidates] or ["baseline"]
    for index, (_, attributes) in enumerate(learners):
        attributes["name"] = names[index]
        attributes["standing"] = {
            "slope": float(stacking["calibration"]["slopes"][index]),
            "offsets": stacking["calibration"]["offsets"][index],
            "tilt": stacking["tilts"][index],
            "trust": float(stacking["shares"][index]),
        }
    zeros = np.zeros(len(classes))
    consensus = {
        "power": 1.0,
        "shift": zeros,
        "tilt": zeros,
        "leaning": 0.0,
        "deference": 0.0,
        "margin": stacking["margin"],
    }
    members = [create_object(class_id, attributes) for class_id, attributes in learners]
    return create_object("Pool", {"members": members, "consensus": consensus, "shared": shared})


def _split_expansions(built_ins: State, class_count: int) -> Iterator[State]:
    """Yield each learner's "Expansion" from the one array that stacked all their coefficients."""
    basis = built_ins["basis"]
    labeled_count = basis["given"]["count"]
    ends = np.cumsum([labeled_count, labeled_count, basis["linear"], basis["nodes"]])
    stacked = built_ins["functions"].reshape(ends[-1] + 1, -1, class_count)
    for coefficients in stacked.transpose(1, 0, 2):
        *terms, constant = (block.copy() for block in np.split(coefficients, ends))
        names = ("given", "ranked", "linear", "nodes")
        expansion = {
            name: term if term.any() else term[:0] for name, term in zip(names, terms, strict=True)
        }
        yield expansion | {"columns": constant[:0], "constant": constant}

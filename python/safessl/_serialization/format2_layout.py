"""The base classes and struct types of format 2, which its files do not record.

These names describe a released format. They do not change when the code's names do.
"""

from typing import Any

type State = dict[str, Any]

_KERNEL_MACHINES = {
    *("S3VM", "SVM", "SVMPerf", "SelfSVMPerf", "TSVM", "TriClassSVM", "UniversumSVM", "WellSVM")
}
_TABLE_CLASSIFIERS = {"Baseline", "OnColumns", "SafeClassifier"}

# Each base class that defines attributes, and the ids of its subclasses.
SUBCLASSES = {
    "Classifier": {*_KERNEL_MACHINES, *_TABLE_CLASSIFIERS, "GraphClassifier", "S4VM", "UMVP"},
    "KernelMachine": _KERNEL_MACHINES,
    "Member": {"BuiltIn", "Margins", "Wrapped"},
    "PoolClassifier": {"Baseline", "SafeClassifier"},
    "SafeEstimator": {"S4VM", "SafeClassifier", "UMVP"},
    "SeparatorPool": {"S4VM", "UMVP"},
    "TableClassifier": _TABLE_CLASSIFIERS,
}

# The types of the dict in each attribute or field. All but `CombinationRule` and `SharedFeatures`
# are C++ structs. Several types are a struct and its base, or the alternatives of a variant.
STRUCT_TYPES = {
    "Anchors.given": ["Rows"],
    "Anchors.ranked": ["Rows"],
    "BuiltIn.function": ["Expansion", "Forest", "GaussianMixture"],
    "Combination.rule": ["CombinationRule"],
    "CombinationRule.table": ["LabelRule", "RankRule"],
    "GraphClassifier.model_": ["GraphModel"],
    "GraphModel.embedding": ["Model"],
    "GraphModel.nodes": ["Rows"],
    "KernelMachine.model_": ["Model", "PairwiseModel"],
    "Landmarks.rows": ["Rows"],
    "Landmarks.views": ["Views"],
    "Member.standing": ["Standing", "Calibration"],
    "Model.basis": ["Rows"],
    "Model.encoder": ["Encoder"],
    "Model.kernel": ["Kernel"],
    "Pool.consensus": ["Consensus"],
    "Pool.shared": ["SharedFeatures"],
    "SafeEstimator.rule_": ["CombinationRule"],
    "SeparatorPool.model_": ["Model"],
    "SharedFeatures.anchors": ["Anchors"],
    "SharedFeatures.views": ["Views"],
    "Views.given": ["Encoder"],
    "Views.nodes": ["Rows"],
    "Views.ranked_axes": ["Model"],
    "Views.ranks": ["ColumnRanks"],
    "Views.standard": ["Encoder"],
    "Views.standard_axes": ["Model"],
}

# For each alternative of a variant, a key that the other alternatives lack.
_DISCRIMINATORS = {
    "Expansion": "constant",
    "Forest": "roots",
    "GaussianMixture": "slopes",
    "LabelRule": "cut",
    "PairwiseModel": "n_support",
    "RankRule": "worth",
}


def get_class_types(class_id: str) -> list[str]:
    """Return `class_id` and the names of its base classes."""
    return [class_id, *(base for base, class_ids in SUBCLASSES.items() if class_id in class_ids)]


def get_struct_types(owner_types: list[str], key: str, struct: State) -> list[str]:
    """Return the types of the dict `struct`, stored under `key` by an owner of `owner_types`.

    The result is empty for a dict that is not a struct, such as `class_weight`.
    """
    names = (name for owner in owner_types for name in STRUCT_TYPES.get(f"{owner}.{key}", ()))
    return [
        name for name in names if name not in _DISCRIMINATORS or _DISCRIMINATORS[name] in struct
    ]

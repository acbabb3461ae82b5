"""Keep the private import paths that format 2 pickles contain importable."""

import sys
from types import ModuleType

from .registry import get_class

# Version 0.2.0 pickled these classes by import path, and not by class id.
_CLASS_IDS_BY_MODULE = {
    "safessl._evaluation": [],  # pickle imports the parent package first
    "safessl._evaluation.kfold": ["LabeledKFold"],
    "safessl._evaluation.displays": [
        "AcceptanceDisplay",
        "SafetyEvaluationDisplay",
        "SafetyReportDisplay",
    ],
}


def install_legacy_paths() -> None:
    """Define each legacy path whose module or class has moved.

    Call this after the package's imports, so that an alias cannot shadow a module that exists.
    """
    for name, class_ids in _CLASS_IDS_BY_MODULE.items():
        module = sys.modules.setdefault(name, ModuleType(name))
        for class_id in class_ids:
            vars(module).setdefault(class_id, get_class(class_id))

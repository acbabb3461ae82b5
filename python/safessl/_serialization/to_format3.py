"""Migrate the state of format 2 to format 3, as three tables specify.

The keys of all tables use the names of format 2, so no entry depends on another. In "Type.key",
Type is a class id, or a base class or struct type of `format2_layout.py`.
"""

from copy import deepcopy
from typing import Any

import numpy as np

from .format2_layout import State, get_class_types, get_struct_types

# Old class id: new class id. For example, "Pool": "Ensemble".
RENAMED_CLASSES: dict[str, str] = {}

# "Type.old_key": new key, of an attribute or a struct's field. For example,
# "Pool.members": "learners" or "Consensus.leaning": "reference_weight".
RENAMED_KEYS: dict[str, str] = {}

# "Type.new_key": its value, or a function that computes it from the owner's format 2 state. For
# example, "Pool.temperature": 1.0 or "Consensus.bias": lambda old: np.zeros_like(old["shift"]).
# A key that ends in an underscore is added only to a fitted estimator.
DEFAULTS: dict[str, Any] = {"Consensus.alternative_tilt": np.empty(0)}


def get_old_class_id(class_id: str) -> str:
    """Return the format 2 id of the class whose format 3 id is `class_id`."""
    return next((old for old, new in RENAMED_CLASSES.items() if new == class_id), class_id)


def migrate_state(old_class_id: str, state: State) -> State:
    """Return the format 3 state of an object that has `old_class_id` and `state` in format 2."""
    return _migrate_dict(get_class_types(old_class_id), state)


def _migrate_dict(types: list[str], state: State) -> State:
    """Return a migrated copy of the attributes or fields `state`, which shares their arrays."""
    new_keys, result = _select_entries(RENAMED_KEYS, types), {}
    for key, value in state.items():
        if isinstance(value, dict) and (struct_types := get_struct_types(types, key, value)):
            value = _migrate_dict(struct_types, value)
        result[new_keys.get(key, key)] = value
    is_fitted = any(key.endswith("_") for key in state)
    for key, default in _select_entries(DEFAULTS, types).items():
        if key not in result and (is_fitted or not key.endswith("_")):
            result[key] = default(state) if callable(default) else deepcopy(default)
    return result


def _select_entries[T](table: dict[str, T], types: list[str]) -> dict[str, T]:
    """Return the entries of `table` that apply to one of `types`, without the "Type." prefix."""
    entries = ((name.split("."), value) for name, value in table.items())
    return {key: value for (owner, key), value in entries if owner in types}

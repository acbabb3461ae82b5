"""The chain of migrations from each format to the next.

A migration receives the state of one object. The objects inside that state were restored first, so
they are already in the current format. Its dicts are not, and other objects may share them: a
migration replaces a dict and never modifies it.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from . import to_format2, to_format3
from .format2_layout import State
from .registry import NewerFormatError

# Increment this, and add a migration, when the state of a released format changes.
FORMAT_VERSION = 3


def check_version(version: int, subject: str) -> None:
    """Raise an error if `subject` was saved in a format `version` that is too new to read."""
    if version > FORMAT_VERSION:
        raise NewerFormatError(
            f"This {subject} was saved in format {version}, and this safessl reads up to format "
            f"{FORMAT_VERSION}. Upgrade safessl to load it."
        )


def migrate_state(
    class_id: str, state: State, version: int, restore_object: Callable[..., Any]
) -> State:
    """Convert `state` from format `version` to the current format.

    `class_id` is the object's current id. `restore_object(class_id, state, version)` creates the
    objects that a migration adds, and passes them through the later migrations.
    """
    if version == FORMAT_VERSION:
        return state
    old_class_id = to_format3.get_old_class_id(class_id)  # the same in formats 1 and 2
    if version == 1:
        state = to_format2.migrate_state(old_class_id, state, partial(restore_object, version=2))
    return to_format3.migrate_state(old_class_id, state)

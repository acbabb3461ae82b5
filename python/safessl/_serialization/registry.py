"""Map the class ids that serialized objects contain to classes."""

import importlib

from . import to_format3

_CLASSES: dict[str, type] = {}
# The modules that `import safessl` does not import, because they need an extra.
_OPTIONAL_MODULES = {"DaskClassifier": "safessl.dask"}


class NewerFormatError(ValueError):
    """A later version of safessl saved the object."""


def register_class(class_id: str, cls: type) -> None:
    """Register `cls` under `class_id`, which no class may have or have had."""
    if class_id in _CLASSES:
        raise ValueError(
            f"class_id={class_id!r} of {cls!r} is already registered for {_CLASSES[class_id]!r}."
        )
    if class_id in to_format3.RENAMED_CLASSES:
        raise ValueError(
            f"class_id={class_id!r} of {cls!r} is reserved: in older files it identifies the class "
            f"that is now {to_format3.RENAMED_CLASSES[class_id]!r}."
        )
    _CLASSES[class_id] = cls


def is_registered(class_id: str, cls: type) -> bool:
    """Return whether `cls` itself, and not one of its bases, declared `class_id`."""
    return _CLASSES.get(class_id) is cls


def get_class(class_id: str) -> type:
    """Return the class that has `class_id`, in the current format or an older one."""
    class_id = to_format3.RENAMED_CLASSES.get(class_id, class_id)
    if class_id in _OPTIONAL_MODULES:
        importlib.import_module(_OPTIONAL_MODULES[class_id])
    if class_id not in _CLASSES:
        raise NewerFormatError(
            f"The file contains the class id {class_id!r}, which this version of safessl does not "
            "define. Upgrade safessl to load it."
        )
    return _CLASSES[class_id]

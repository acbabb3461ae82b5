"""The serialized form of an object: a class id, a format version, plain values and arrays."""

from contextvars import ContextVar
from typing import Any, ClassVar

from . import migrations
from .format2_layout import State
from .registry import get_class, is_registered, register_class

VERSION_KEY = "format_version"
CLASS_ID_KEY = "__class_id__"

# Set by `save`. skops calls `__getstate__` as pickle does, but supports fewer types.
is_writing_model_file = ContextVar("is_writing_model_file", default=False)


def blank(class_id: str) -> Any:
    """Return an uninitialized instance of a registered class. Pickles call `safessl.blank`."""
    return object.__new__(get_class(class_id))


blank.__module__ = "safessl"


class Serializable:
    """Serialize by class id, so that a class can be renamed and its module moved.

    A concrete class declares its id: ``class SVM(KernelMachine, class_id="SVM")``. A subclass
    without one, such as a user's, is pickled by its import path and migrated like its base.
    """

    _class_id: ClassVar[str] = ""
    # The attributes that hold other libraries' objects. Pickle keeps them, and `save` omits them.
    _pickle_only: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls, class_id: str | None = None, **options: Any) -> None:
        super().__init_subclass__(**options)
        if class_id is not None:
            register_class(class_id, cls)
            cls._class_id = class_id

    def __reduce_ex__(self, protocol: Any) -> Any:
        if not is_registered(self._class_id, type(self)):
            return super().__reduce_ex__(protocol)
        return blank, (self._class_id,), self.__getstate__()

    def __getstate__(self) -> State:
        state = vars(self)
        if is_writing_model_file.get():
            state = {
                name: _convert_mapping(value)
                for name, value in state.items()
                if name not in self._pickle_only
            }
        # skops records only the import path of a class, so the id is part of the state too.
        return state | {VERSION_KEY: migrations.FORMAT_VERSION, CLASS_ID_KEY: self._class_id}

    def __setstate__(self, state: State) -> None:
        state = dict(state)
        state.pop(CLASS_ID_KEY, None)
        # Format 1 stored a version only for estimators. The classes that stored none in format 2
        # have the same state in both formats.
        version = state.pop(VERSION_KEY, 1)
        migrations.check_version(version, type(self).__name__)
        vars(self).update(migrations.migrate_state(self._class_id, state, version, _restore_object))


def _restore_object(class_id: str, state: State, version: int) -> Any:
    """Return the object that has `class_id` and `state` in format `version`."""
    instance = blank(class_id)
    instance.__setstate__(state | {VERSION_KEY: version})
    return instance


def _convert_mapping(value: Any) -> Any:
    """Convert a mapping that is not a dict, such as a `class_prior` Series, to a dict."""
    return dict(value.items()) if hasattr(value, "items") and type(value) is not dict else value

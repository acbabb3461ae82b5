"""What a `SafeClassifier` that version 0.1.0 saved cannot answer, since it kept too little."""

from typing import TYPE_CHECKING, Any

from sklearn.utils.metaestimators import available_if

_NEEDS_REFIT = ("relevance", "is_relevant", "explain", "held_out_proba_", "suspects_")


def _is_complete(model: Any) -> bool:
    return "pool_" not in vars(model) or "landmarks_" in vars(model)


# For a method that such a model lacks, so that `hasattr` tells the truth.
needs_landmarks = available_if(_is_complete)


class ExplainsWhatIsMissing:
    if not TYPE_CHECKING:  # a type checker would take every name for an attribute

        def __getattr__(self, name: str) -> Any:
            if name in _NEEDS_REFIT and not _is_complete(self):
                raise AttributeError(
                    f"This model was saved by safessl 0.1.0, which did not keep what {name} "
                    "needs. Refit it."
                )
            return object.__getattribute__(self, name)

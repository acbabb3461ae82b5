"""Class registry, migrations from each format to the next, and model files."""

from .serializable import Serializable

__all__ = ["Serializable"]

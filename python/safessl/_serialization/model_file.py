"""Save and load model files, from which no code runs."""

import os
import shutil
import tempfile
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

lazy import skops.io

from .registry import NewerFormatError
from .serializable import is_writing_model_file
from .skops_archive import SkopsArchive


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a model to a file that `load` reads without running code from it.

    The write is atomic: if it fails, an existing file at `path` is unchanged. The file is in the
    skops format and loads in every later release. It contains some of the training rows.

    Parameters
    ----------
    model : object
        An estimator, `Audit`, result or other object of this package, or a pipeline, list or dict
        that contains one. An `Audit` is saved without its X, and a Display without its figure.
    path : str or path-like
        The file to write, by convention with the suffix ".skops". Its directory must exist.

    Raises
    ------
    TypeError
        If `model` contains no object of this package, or one that skops cannot restore, such as a
        lambda or a pandas DataFrame.

    Examples
    --------
    >>> from safessl import SVM, load, save
    >>> save(SVM().fit([[0], [1], [4], [5]], ["low", "low", "high", "high"]), "model.skops")
    >>> load("model.skops").predict([[4.5]]).tolist()
    ['high']
    """
    try:
        with is_writing_model_file.set(True):
            data = skops.io.dumps(model, compression=zipfile.ZIP_DEFLATED)
        archive = SkopsArchive(data)
        archive.load_object()  # skops writes some objects that it cannot read
    except Exception as error:  # another library's object may raise anything
        raise TypeError(
            f"model, a {type(model).__name__}, contains an object that skops cannot save and "
            f"restore ({type(error).__name__}: {error}). Replace that object, or use joblib.dump."
        ) from error
    if not archive.has_model:
        raise TypeError(
            f"model must be or contain a safessl object, got a {type(model).__name__} without one. "
            "The order of the arguments is save(model, path)."
        )
    _write_atomically(data, Path(path).resolve())


def load(path: str | os.PathLike[str], trusted: Iterable[str | type] = ()) -> Any:
    """Read a model file without running code from it, and migrate it to the current format.

    The file may contain this package's classes, arrays, plain values and the types in `trusted`.

    Parameters
    ----------
    path : str or path-like
        A file that `save` wrote, or that `skops.io.dump` wrote with any version of this package.
    trusted : iterable of type or str, default=()
        Other types and functions to accept, such as those of your `baseline` and `candidates`, as
        types or as import paths. Loading imports them and runs their code.

    Returns
    -------
    object
        What was saved.

    Raises
    ------
    ValueError
        If the file is not a model file, is damaged, has a newer format, or contains a type that is
        not in `trusted`. The message then lists those types.

    Examples
    --------
    >>> from sklearn.pipeline import Pipeline, make_pipeline
    >>> from sklearn.preprocessing import StandardScaler
    >>> from safessl import SVM, load, save
    >>> model = make_pipeline(StandardScaler(), SVM()).fit([[0], [1], [4], [5]], [0, 0, 1, 1])
    >>> save(model, "pipeline.skops")
    >>> load("pipeline.skops", trusted=[Pipeline, StandardScaler]).predict([[4.5]]).tolist()
    [1]
    """
    if isinstance(trusted, str) or not isinstance(trusted, Iterable):
        raise TypeError(f"trusted must be a list of types or import paths, got {trusted!r}.")
    trusted_paths = {
        entry if isinstance(entry, str) else f"{entry.__module__}.{entry.__name__}"
        for entry in trusted
    }
    data, subject = Path(path).read_bytes(), f"path={os.fspath(path)!r}"
    try:
        archive = SkopsArchive(data)
    except NewerFormatError, ImportError, MemoryError:
        raise
    except Exception as error:  # zipfile, zlib, json and skops each raise several types
        raise ValueError(
            f"{subject} is not a model file, or is truncated or damaged ({type(error).__name__}: "
            f"{error}). If pickle or joblib wrote it and you trust its source, use joblib.load."
        ) from error
    if not archive.has_model:
        raise ValueError(f"{subject} is not a model file: it contains no safessl object.")
    if archive.external_types - trusted_paths:
        raise ValueError(
            f"{subject} contains types that are not trusted: "
            f"{', '.join(sorted(archive.external_types - trusted_paths))}. Loading runs their "
            "code. If you trust these types and the source of the file, pass "
            f"trusted={sorted(archive.external_types)}."
        )
    return archive.load_object()


def _write_atomically(data: bytes, path: Path) -> None:
    """Replace the file at `path` with `data` in one step, and keep its permissions."""
    # A file from `mkstemp` would have mode 0600, whatever the umask.
    with tempfile.TemporaryDirectory(prefix=".safessl-", dir=path.parent) as directory:
        temporary_path = Path(directory, path.name)
        with temporary_path.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, temporary_path)
        temporary_path.replace(path)

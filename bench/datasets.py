"""The data that the Python benchmarks share, and the drawing of labels.

A task is a data set's name, or a name and some of its classes: "digits", "mnist:4,9". With
``--data DIR`` a name is the file DIR/NAME.npz, which holds either X and y, or y and the data,
indices, indptr and shape of a CSR matrix. Without it, a name is a key of `BUILT_IN`.
"""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn import datasets
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import scale

Matrix = NDArray[Any] | sp.csr_matrix
Integers = NDArray[np.int64]

UNLABELED = -1
FOREIGN = -2
"""The label of rows whose class is outside the task, under ``load(..., foreign=True)``."""

# From this width on, dense columns are taken to share one unit (pixels, embeddings).
_SIGNAL_WIDTH = 200


def gaussians(
    n_rows: int = 1500, n_columns: int = 240, n_classes: int = 2, distance: float = 3.0
) -> tuple[Matrix, Integers]:
    """Unit Gaussians, one a class, whose centers are about `distance` apart."""
    rng = np.random.default_rng(0)
    centers = rng.standard_normal((n_classes, n_columns), dtype=np.float32)
    centers *= distance / np.sqrt(2) / np.linalg.norm(centers, axis=1, keepdims=True)
    y = rng.integers(n_classes, size=n_rows)
    X = rng.standard_normal((n_rows, n_columns), dtype=np.float32)
    X += centers[y]
    return X, y


def clusters(n_classes: int, n_rows: int, seed: int = 0) -> tuple[Matrix, Integers]:
    """Gaussians in 32 columns. The classes take turns, so the first rows hold as many of each."""
    rng, y = np.random.default_rng(seed), np.arange(n_rows) % n_classes
    return rng.normal(size=(n_classes, 32))[y] + 0.8 * rng.normal(size=(n_rows, 32)), y


def topics(
    n_rows: int = 2000, n_columns: int = 5000, n_classes: int = 2, length: int = 80
) -> tuple[Matrix, Integers]:
    """Sparse word counts. A quarter of a text's words follow its class's own Zipf law."""
    rng = np.random.default_rng(0)
    frequency = 1 / np.arange(10, n_columns + 10)
    words = rng.choice(n_columns, size=(n_rows, length), p=frequency / frequency.sum())
    y = rng.integers(n_classes, size=n_rows)
    vocabularies = np.array([rng.permutation(n_columns) for _ in range(n_classes)])
    words = np.where(rng.random(words.shape) < 0.25, vocabularies[y[:, None], words], words)
    cells = np.repeat(np.arange(n_rows), length), words.ravel()
    return sp.csr_matrix((np.ones(words.size, np.float32), cells), (n_rows, n_columns)), y


BUILT_IN: dict[str, Callable[[], tuple[Matrix, Integers]]] = {
    "digits": lambda: datasets.load_digits(return_X_y=True),
    "wdbc": lambda: datasets.load_breast_cancer(return_X_y=True),
    "wine": lambda: datasets.load_wine(return_X_y=True),
    "iris": lambda: datasets.load_iris(return_X_y=True),
    "moons": lambda: datasets.make_moons(1000, noise=0.1, random_state=0),
    "gaussians": gaussians,
    "topics": topics,
}


def add_data_option(parser: argparse.ArgumentParser) -> None:
    """Add ``--data DIR``; pass its value on as the `folder` of `load`."""
    parser.add_argument(
        "--data",
        type=Path,
        metavar="DIR",
        help=f"a folder of .npz data sets (default: the built-in {', '.join(BUILT_IN)})",
    )


def available(tasks: Sequence[str], folder: Path | None = None) -> list[str]:
    """Those of `tasks` that `load` finds in `folder`, or among the built-in sets without one."""
    names = set(BUILT_IN) if folder is None else {path.stem for path in folder.glob("*.npz")}
    return [task for task in tasks if task.partition(":")[0] in names]


def load(
    task: str, folder: Path | None = None, *, foreign: bool = False, raw: bool = False
) -> tuple[Matrix, Integers]:
    """The float32 rows of a task, and their classes numbered from 0 in the task's order.

    `foreign` keeps the rows of the other classes, labeled `FOREIGN`. `raw` skips `prepare`.
    """
    name, _, wanted = task.partition(":")
    X, y = _read(name, folder)
    X = (X if raw else prepare(X)).astype(np.float32, copy=False)
    if not wanted:
        return X, y.astype(np.int64)
    renumbered = np.full(len(y), FOREIGN)
    for number, label in enumerate(wanted.split(",")):
        if not np.any(rows := y == int(label)):
            raise ValueError(f"{name} has no class {label}; it has {np.unique(y).tolist()}.")
        renumbered[rows] = number
    inside = renumbered != FOREIGN
    return (X, renumbered) if foreign else (X[inside], renumbered[inside])


def prepare(X: Matrix) -> Matrix:
    """What a careful user would do first, without looking at any label.

    Sparse counts become tf-idf, bytes are scaled to [0, 1] and tables are standardized. Sparse
    indicators or weights, and wide dense signals, stay as they are.
    """
    if sp.issparse(X):
        counts = X.data.max() > 1 and not np.any(X.data % 1)
        return TfidfTransformer(sublinear_tf=True).fit_transform(X) if counts else X
    if X.dtype == np.uint8:
        return np.divide(X, 255, dtype=np.float32)
    return X if X.shape[1] >= _SIGNAL_WIDTH else scale(X.astype(np.float64))


def draw_share(y: Integers, share: float, rng: np.random.Generator) -> Integers:
    """The rows to label: `share` of each class, and at least two."""
    return _first_of_each_class(y, _shuffled(y, rng), lambda size: max(2, round(share * size)))


def draw_equal(y: Integers, per_class: int, rng: np.random.Generator) -> Integers:
    """The rows to label: the same number of each class, whatever the true ratio."""
    return _first_of_each_class(y, _shuffled(y, rng), lambda _: per_class)


def draw_random(y: Integers, count: int, rng: np.random.Generator) -> Integers:
    """The rows to label: `count` at random, and more if a class would have fewer than two."""
    order = _shuffled(y, rng)
    return np.union1d(order[:count], _first_of_each_class(y, order, lambda _: 2))


def hide(y: Integers, labeled: Integers) -> Integers:
    """A copy of y in which only the rows `labeled` keep their label."""
    return np.where(np.isin(np.arange(len(y)), labeled), y, UNLABELED)


def _shuffled(y: Integers, rng: np.random.Generator) -> Integers:
    return rng.permutation(np.flatnonzero(y != FOREIGN))


def _first_of_each_class(y: Integers, order: Integers, quota: Callable[[int], int]) -> Integers:
    members = [order[y[order] == label] for label in np.unique(y[order])]
    return np.sort(np.concatenate([rows[: quota(len(rows))] for rows in members]))


def _read(name: str, folder: Path | None) -> tuple[Matrix, Integers]:
    if folder is None:
        if name not in BUILT_IN:
            raise ValueError(f"{name} is not built in ({', '.join(BUILT_IN)}); pass --data DIR.")
        return BUILT_IN[name]()
    with np.load(Path(folder, f"{name}.npz")) as arrays:
        if "X" in arrays:
            return arrays["X"], arrays["y"]
        parts = arrays["data"], arrays["indices"], arrays["indptr"]
        return sp.csr_matrix(parts, shape=tuple(arrays["shape"])), arrays["y"]

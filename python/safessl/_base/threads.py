"""The threads and the progress bar that a call into the core runs with."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

import joblib
import sklearn  # noqa: F401 (loads the OpenMP runtime that holds the limit)
from threadpoolctl import ThreadpoolController
lazy from tqdm import tqdm

if TYPE_CHECKING:
    from .._core import Context


_usable_cores = cache(joblib.cpu_count)


@cache
def _openmp() -> ThreadpoolController:
    """The OpenMP runtimes, found once: the search takes longer than a small prediction."""
    return ThreadpoolController().select(user_api="openmp")


def thread_count(n_jobs: int | None) -> int:
    """The threads that `n_jobs` stands for.

    None is every usable core, held to what holds scikit-learn's own threads: `threadpool_limits`,
    and OMP_NUM_THREADS, which joblib sets inside its workers.
    """
    cores = _usable_cores()
    if n_jobs is None:
        limits = [runtime.num_threads for runtime in _openmp().lib_controllers]
        if (setting := os.environ.get("OMP_NUM_THREADS", "").partition(",")[0]).isdigit():
            limits.append(int(setting))
        return max(1, min([cores, *limits]))
    return n_jobs if n_jobs > 0 else max(1, cores + 1 + n_jobs)


@contextmanager
def running(n_jobs: int | None, verbose: int = 0, title: str = "") -> Iterator[Context]:
    """A context for the core, with a bar of its finished tasks if `verbose`."""
    if not verbose:
        yield thread_count(n_jobs), None
        return
    # A text bar, in notebooks too: tqdm's widget needs ipywidgets, and a total that never grows.
    with tqdm(desc=title, unit=" tasks") as bar:

        def show(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield thread_count(n_jobs), show
        show(bar.total or 1, bar.total or 1)

"""Measuring time and memory, and picking what to measure."""

import argparse
import resource
import time
from collections.abc import Callable, Iterable
from typing import Any

import safessl


def timed(call: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    """The CPU seconds of one call, and its result."""
    start = time.process_time()
    result = call(*arguments)
    return time.process_time() - start, result


def cpu_seconds(call: Callable[[], Any], budget: float = 1.0) -> float:
    """The least CPU time of up to five calls; calls stop once they have used `budget` seconds."""
    seconds: list[float] = []
    while len(seconds) < 5 and sum(seconds) < budget:
        seconds.append(timed(call)[0])
    return min(seconds)


def peak_gib() -> float:
    """The most memory that this process has held."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def add_parts_option(parser: argparse.ArgumentParser, parts: Iterable[str]) -> None:
    """Add ``--parts``, which picks some of a benchmark's tables."""
    names = list(parts)
    parser.add_argument("--parts", nargs="+", choices=names, default=names)


def estimators() -> dict[str, type]:
    """Every estimator of the package, by name."""
    members = {name: getattr(safessl, name) for name in safessl.__all__}
    return {name: each for name, each in members.items() if hasattr(each, "fit_predict")}

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

# A C++ struct: its members are the keys.
Struct: TypeAlias = dict[str, Any]
# The threads to use, and a callback told the tasks finished and started.
Context: TypeAlias = tuple[int, Callable[[int, int], None] | None]

# Kernels and methods
def cpu_level() -> str: ...
def gram(X: Struct, kernel: Struct, out: np.ndarray, context: Context) -> None: ...
def neighbors(X: Struct, k: int, context: Context) -> np.ndarray: ...
def solve(
    X: Struct,
    kernel: Struct,
    stages: list[np.ndarray],
    bias: float | None,
    options: Struct,
    context: Context,
) -> Struct: ...
def model_scores(model: Struct, X: Struct, context: Context) -> np.ndarray: ...
def pairwise_votes(model: Struct, X: Struct, context: Context) -> Struct: ...
def pairwise_weights(model: Struct) -> np.ndarray: ...
def fit_svm(
    X: Struct, kernel: Struct, targets: Struct, options: Struct, context: Context
) -> Struct: ...
def fit_s3vm(
    X: Struct, kernel: Struct, targets: Struct, settings: Struct, options: Struct, context: Context
) -> Struct: ...
def fit_tsvm(
    X: Struct, kernel: Struct, targets: Struct, options: Struct, context: Context
) -> Struct: ...
def fit_triclass(
    X: Struct, kernel: Struct, targets: Struct, settings: Struct, options: Struct, context: Context
) -> Struct: ...
def fit_wellsvm(
    X: Struct, kernel: Struct, targets: Struct, options: Struct, context: Context
) -> Struct: ...
def relax(
    X: Struct, kernel: Struct, targets: Struct, seeds: np.ndarray, options: Struct, context: Context
) -> Struct: ...
def fit_separators(
    X: Struct, kernel: Struct, targets: Struct, pool: Struct, options: Struct, context: Context
) -> Struct: ...
def fit_graph(X: Struct, targets: Struct, options: Struct, context: Context) -> Struct: ...
def graph_scores(model: Struct, X: Struct, context: Context) -> np.ndarray: ...
def fit_svmperf(
    X: Struct, kernel: Struct, targets: Struct, measure: Struct, options: Struct, context: Context
) -> Struct: ...
def fit_self_svmperf(
    X: Struct,
    kernel: Struct,
    targets: Struct,
    measure: Struct,
    rounds: int,
    options: Struct,
    context: Context,
) -> Struct: ...
def most_violated(scores: np.ndarray, y: np.ndarray, measure: Struct) -> Struct: ...

# The safe step
def combine_labels(
    votes: np.ndarray, tie_break: np.ndarray, options: Struct, context: Context
) -> Struct: ...
def apply_label_rule(rule: Struct, votes: np.ndarray, tie_break: np.ndarray) -> np.ndarray: ...
def combine_ranks(
    votes: np.ndarray,
    baseline: np.ndarray,
    tie_break: np.ndarray,
    options: Struct,
    context: Context,
) -> Struct: ...
def apply_rank_rule(rule: Struct, votes: np.ndarray, tie_break: np.ndarray) -> np.ndarray: ...
def threshold_of_top(scores: np.ndarray, count: int) -> float: ...

# SafeClassifier's pool, and the weighing of candidates
def fit_pool(
    X: Struct, labels: np.ndarray, fold: np.ndarray, seed: int, context: Context
) -> Struct: ...
def pool_scores(model: Struct, X: Struct, context: Context) -> np.ndarray: ...
def calibrate(
    held_out: np.ndarray, labels: np.ndarray, log_prior: np.ndarray, context: Context
) -> Struct: ...
def log_likelihoods(
    held_out: np.ndarray, labels: np.ndarray, calibration: Struct, weights: np.ndarray
) -> np.ndarray: ...
def poll(
    scores: np.ndarray,
    baseline: np.ndarray,
    calibration: Struct,
    tilts: np.ndarray,
    shares: np.ndarray,
    margin: float,
    context: Context,
) -> Struct: ...

"""Independent NumPy versions of what the core computes, and small data to compute it on."""

import numpy as np
import scipy.sparse as sp
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs

from safessl._data.matrix import to_core

ONE_THREAD = (1, None)


def core_input(X):
    return to_core(sp.csr_matrix(X) if sp.issparse(X) else np.ascontiguousarray(X))


def kernel_matrix(A, B, kernel="rbf", gamma=1.0, degree=3, coef0=0.0):
    A, B = (np.asarray(M.toarray() if sp.issparse(M) else M, dtype=float) for M in (A, B))
    if kernel == "rbf":
        return np.exp(-gamma * cdist(A, B, "sqeuclidean"))
    if kernel == "poly":
        return (gamma * A @ B.T + coef0) ** degree
    if kernel == "cosine":
        A, B = (M / np.linalg.norm(M, axis=1, keepdims=True).clip(1e-300) for M in (A, B))
    return A @ B.T


def centered(K):
    return K - K.mean(axis=0) - K.mean(axis=1, keepdims=True) + K.mean()


def hinge(margins):
    return np.maximum(0, 1 - margins)


def noisy_classes(n, d, seed, *, classes=2, density=1.0):
    """Overlapping classes, with the share `density` of the entries kept."""
    rng = np.random.default_rng(seed)
    y = np.arange(n) % classes
    X = rng.normal(size=(n, d)) + rng.normal(size=(classes, d))[y] * 2 / np.sqrt(d * density)
    return X * (rng.random((n, d)) < density), y


def clusters(seed, *, n=400, classes=2, labels_a_class=5):
    """Clusters in 60 dimensions that a few labels place badly. Returns X, y and the truth."""
    X, truth = make_blobs(n, centers=3.4 * np.eye(classes, 60), random_state=seed)
    y = np.full(n, -1)
    for c in range(classes):
        y[np.flatnonzero(truth == c)[:labels_a_class]] = c
    return X, y, truth

"""Gram blocks and neighbors against SciPy."""

import os
import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse as sp
from oracles import ONE_THREAD, centered, core_input, kernel_matrix, noisy_classes
from scipy.spatial.distance import cdist

from safessl import _core


def gram(X, context=ONE_THREAD, **kernel):
    out = np.empty((X.shape[0],) * 2, dtype=np.float32)
    _core.gram(core_input(X), kernel, out, context)
    return out.astype(float)


@pytest.mark.parametrize("kernel", ["rbf", "linear", "cosine", "poly"])
@pytest.mark.parametrize("density", [1.0, 0.1])
@pytest.mark.parametrize("form", [np.float32, np.float64, sp.csr_matrix])
@pytest.mark.parametrize(("n", "d"), [(2, 1), (17, 5), (64, 16), (331, 70)])
def test_gram_matches_scipy(kernel, density, form, n, d):
    X = form(noisy_classes(n, d, n, density=density)[0])
    options = {"kernel": kernel, "gamma": 1 / d, "degree": 2, "coef0": 0.5}
    ours, expected = gram(X, **options), kernel_matrix(X, X, **options)
    if kernel in ("linear", "cosine"):  # these are defined up to a shift of the rows
        ours, expected = centered(ours), centered(expected)
    np.testing.assert_allclose(ours, expected, atol=3e-6 * max(1, np.abs(expected).max()))


@pytest.mark.parametrize("density", [1.0, 0.1])
@pytest.mark.parametrize("form", [np.asarray, sp.csr_matrix])
@pytest.mark.parametrize("offset", [1e6, 1.7e12])
def test_an_offset_costs_no_precision(density, form, offset):
    X = noisy_classes(150, 40, 0, density=density)[0]
    X[:, 3] = offset + np.random.default_rng(0).normal(size=len(X))
    expected = kernel_matrix(X, X, gamma=1 / X.var(axis=0).sum())
    np.testing.assert_allclose(gram(form(X)), expected, atol=1e-5)


@pytest.mark.parametrize("density", [1.0, 0.1])
def test_near_rows_stay_exact_under_a_narrow_kernel(density):
    rng = np.random.default_rng(0)
    X = noisy_classes(200, 20, 0, density=density)[0] * 0.2
    X[:, 0] = 1000 * rng.integers(3, size=len(X))
    np.testing.assert_allclose(gram(X, gamma=1.0), kernel_matrix(X, X), atol=1e-5)


def test_threads_do_not_change_the_gram_matrix():
    X = noisy_classes(900, 30, 0)[0]
    np.testing.assert_array_equal(gram(X), gram(X, (3, None)))


@pytest.mark.parametrize(("d", "density"), [(2, 1.0), (40, 1.0), (200, 0.1)])
@pytest.mark.parametrize(("n", "k"), [(5, 9), (333, 7)])
def test_neighbors_match_brute_force(d, density, n, k):
    X = noisy_classes(n, d, 1, density=density)[0]
    distances = cdist(X, X)
    found = _core.neighbors(core_input(X), k, (2, None))
    np.testing.assert_allclose(
        np.take_along_axis(distances, found, axis=1), np.sort(distances)[:, :k], atol=1e-4
    )


@pytest.mark.parametrize(("d", "decay"), [(2, 1), (20, 1), (60, 0.85), (60, 1), (60, 1.1)])
@pytest.mark.parametrize("k", [1, 16, 70])
def test_a_pruned_search_misses_no_neighbor(d, decay, k):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, d)) + 3 * rng.normal(size=(6, d))[rng.integers(6, size=1500)]
    X *= decay ** np.arange(d)
    X[rng.choice(1500, 100, replace=False)] = X[0]
    distances = cdist(X, X)
    found = _core.neighbors(core_input(X), k, (2, None))
    np.testing.assert_allclose(
        np.take_along_axis(distances, found, axis=1), np.sort(distances)[:, :k], rtol=1e-3
    )
    copies = np.flatnonzero(distances[0] == 0)
    assert (found[copies] == copies[:k]).all()


def test_a_corrupt_sparse_matrix_is_refused():
    X = sp.csr_matrix(np.eye(4))
    X.indices[2] = 9
    with pytest.raises(ValueError, match="corrupt"):
        gram(X)


FIT_ALL_BACKINGS = """
import sys, numpy as np, safessl
from oracles import clusters, noisy_classes
X, y, _ = clusters(0, n=600)
L, z, _ = clusters(0, n=1100)
S, t = noisy_classes(700, 300, 0, density=0.1)
np.savez(sys.argv[1], level=safessl._core.cpu_level(), scores=np.concatenate([
    safessl.S3VM(tol=1e-5).fit(X, y).decision_function(X),
    safessl.S3VM(tol=1e-5, n_components=90, random_state=0).fit(X, y).decision_function(X),
    safessl.SVM(tol=1e-5).fit(S, t).decision_function(S),
    safessl.SVM(tol=1e-5, kernel="linear", C=0.1).fit(S, t).decision_function(S),
    safessl.GraphClassifier(tol=1e-5, random_state=0).fit(X, y).decision_function(X),
    safessl.GraphClassifier(tol=1e-5, random_state=0).fit(L, z).decision_function(L),
]))
"""


def test_cpu_levels_agree(tmp_path):
    results = {}
    for level in ("plain", "avx2", "avx512"):
        subprocess.run(
            [sys.executable, "-c", FIT_ALL_BACKINGS, tmp_path / level],
            env={**os.environ, "SAFESSL_CPU_LEVEL": level, "PYTHONPATH": os.pathsep.join(sys.path)},
            check=True,
        )
        results[level] = np.load(tmp_path / f"{level}.npz")
    assert results["plain"]["level"] == "plain"
    assert results["avx2"]["level"] != "avx512"
    for level in ("avx2", "avx512"):
        np.testing.assert_allclose(results[level]["scores"], results["plain"]["scores"], atol=2e-3)

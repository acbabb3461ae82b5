"""The dual solver: feasibility, optimality conditions and the duality gap, recomputed in NumPy."""

import numpy as np
import pytest
from oracles import ONE_THREAD, core_input, hinge, kernel_matrix, noisy_classes

from safessl import _core

TOL = 1e-4
# rows, columns, density, kernel options; between them, every backing and both loops
SETUPS = {
    "gram": (300, 8, 1.0, {"kernel": "rbf"}),
    "uncached rows": (700, 8, 1.0, {"kernel": "rbf", "max_memory": 0.1}),
    "cached rows": (700, 100, 1.0, {"kernel": "rbf", "max_memory": 1.0}),
    "cached sparse rows": (700, 400, 0.15, {"kernel": "rbf", "max_memory": 1.0}),
    "features": (1500, 12, 1.0, {"kernel": "linear"}),
    "sparse features": (900, 200, 0.1, {"kernel": "linear"}),
    "full-rank features": (300, 30, 1.0, {"kernel": "rbf", "n_components": 300}),
}


class Rows:
    """A random mix of hinge, tube and tilted tube losses."""

    def __init__(self, y, rng):
        self.y = y
        self.cost = rng.choice([0, 0.05, 1], size=len(y), p=[0.1, 0.6, 0.3])
        self.is_hinge = rng.random(len(y)) < 0.5
        self.width = rng.choice([0, 0.1, 1], size=len(y))
        self.pull = rng.integers(-1, 2, size=len(y))

    def value(self, f):
        tube = np.maximum(0, np.abs(f) - self.width) - self.pull * f
        return self.cost * np.where(self.is_hinge, hinge(self.y * f), tube)

    def table(self):
        y, r, z = self.y, self.cost, self.pull
        hinges = [np.minimum(0, y * r), 0 * r, np.maximum(0, y * r), y, y]
        tubes = [(z - 1) * r, z * r, (z + 1) * r, self.width, -self.width]
        return np.where(self.is_hinge, hinges, tubes).T

    def conjugate(self, c):
        """min over f of loss(f) + c f, which is reached at a kink."""
        return np.min([self.value(f) + c * f for f in (self.y, self.width, -self.width)], axis=0)


def setup(name, seed):
    n, d, density, kernel = SETUPS[name]
    X, y = noisy_classes(n, d, seed, density=density)
    if density == 1:
        X -= X.mean(axis=0)  # as the core does to dense rows
    kernel = {**kernel, "gamma": 1 / (d * density)}
    K = kernel_matrix(X, X, kernel["kernel"], kernel["gamma"])
    return core_input(X), kernel, K, 2.0 * y - 1


@pytest.mark.parametrize("name", SETUPS)
@pytest.mark.parametrize("bias", [None, 0.3])
@pytest.mark.parametrize("warm", [False, True])
@pytest.mark.parametrize("seed", range(2))
def test_solutions_are_optimal(name, bias, warm, seed):
    X, kernel, K, y = setup(name, seed)
    rng = np.random.default_rng(seed)
    rows = Rows(y, rng)
    stages = [Rows(-y, rng).table()] * warm + [rows.table()]
    result = _core.solve(X, kernel, stages, bias, {"tol": TOL}, ONE_THREAD)
    c = result["coef"]
    f = K @ c + result["bias"]

    assert result["status"] == "converged"
    assert result["violation"] < TOL
    np.testing.assert_allclose(result["scores"], f, atol=TOL)
    if bias is None:
        assert abs(c.sum()) < 10 * TOL
    else:
        assert result["bias"] == bias
    # -c must be a slope of the loss somewhere within the tolerance of f.
    reach, h = 2 * TOL, 1e-6
    assert np.all(-c >= (rows.value(f - reach) - rows.value(f - reach - h)) / h - 1e-7)
    assert np.all(-c <= (rows.value(f + reach + h) - rows.value(f + reach)) / h + 1e-7)
    primal = c @ K @ c / 2 + rows.value(f).sum()
    dual = rows.conjugate(c).sum() - c @ K @ c / 2 - result["bias"] * c.sum()
    assert -1e-9 < primal - dual < TOL * rows.cost.sum()
    floor = rows.conjugate(0).sum()
    assert result["objective"] == pytest.approx(primal - floor, abs=TOL * rows.cost.sum())


@pytest.mark.parametrize("name", ["gram", "features"])
def test_a_solved_start_takes_no_steps(name):
    X, kernel, _, y = setup(name, 0)
    table = Rows(y, np.random.default_rng(0)).table()
    assert _core.solve(X, kernel, [table], None, {}, ONE_THREAD)["iterations"] > 0
    assert _core.solve(X, kernel, [table] * 2, None, {}, ONE_THREAD)["iterations"] == 0


@pytest.mark.parametrize("name", ["gram", "features"])
def test_a_spent_budget_is_a_status(name):
    X, kernel, _, y = setup(name, 0)
    table = Rows(y, np.random.default_rng(0)).table()
    result = _core.solve(X, kernel, [table], None, {"max_steps": 5}, ONE_THREAD)
    assert result["status"] == "iteration_limit"
    assert result["violation"] > 1e-3


@pytest.mark.parametrize("n", [40, 1000])
@pytest.mark.parametrize("bias", [None, 0.3])
def test_columns_in_very_different_units_are_solved(n, bias):
    X, y = noisy_classes(n, 6, 0)
    X = np.round(X * [1, 1, 3, 10, 300, 5000])
    X = np.r_[X, -X]  # centered and exact in float32, so that the core sees these very rows
    rows = Rows(np.r_[2.0 * y - 1, 1 - 2.0 * y], np.random.default_rng(0))
    result = _core.solve(core_input(X), {"kernel": "linear"}, [rows.table()], bias, {}, ONE_THREAD)
    c = result["coef"]
    w = c @ X
    gap = w @ w + rows.value(X @ w + result["bias"]).sum() - rows.conjugate(c).sum()
    assert result["status"] == "converged"
    assert abs(gap + result["bias"] * c.sum()) < 1e-3 * rows.cost.sum()

"""Whatever comes in, every estimator gives a finite answer or a clear error."""

import numpy as np
import pytest
import scipy.sparse as sp
from estimators import TRUTH, X, Y, every_estimator, every_kind_of_model, make, outputs
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import noisy_classes

from safessl._pool.member import Member
from safessl._pool.pool import Pool
from safessl._safe.measures import MEASURES

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def assert_sound(model, rows, y):
    answers = outputs(model, rows)
    assert all(len(values) == len(y) and np.isfinite(values).all() for values in answers.values())
    assert np.isin(answers["predict"], model.classes_).all()
    assert np.array_equal(model.classes_, np.unique(y[y >= 0]))
    if "predict_proba" in answers:
        np.testing.assert_allclose(answers["predict_proba"].sum(axis=1), 1)
    if hasattr(model, "transduction_"):
        assert np.array_equal(model.transduction_[y >= 0], y[y >= 0])


STILL_EASY = {
    "constant columns": np.c_[X, np.zeros(200), np.ones(200)],
    "one column": X[:, :1],
    "tiny": X * 1e-20,
    "huge": X * 1e20,
    "huge float32": (X * 1e20).astype(np.float32),
    "timestamps": X + 1.7e9,
}


@every_estimator
@pytest.mark.parametrize("rows", STILL_EASY.values(), ids=STILL_EASY)
def test_odd_columns_do_not_spoil_an_easy_problem(cls, rows):
    model = make(cls, **{"kernel": "rbf"} if "kernel" in cls().get_params() else {}).fit(rows, Y)
    assert_sound(model, rows, Y)
    assert model.score(rows, TRUTH) > 0.95


@every_estimator
def test_rows_that_cannot_be_told_apart(cls):
    contradicted = np.r_[X[:10], X[:10], X[20:]], np.r_[Y[:10], 1 - Y[:10], Y[20:]]
    for rows, y in (np.ones((200, 3)), Y), (sp.csr_array((200, 3)), Y), contradicted:
        assert_sound(make(cls).fit(rows, y), rows, y)


SETTINGS = {
    "kernel": st.sampled_from(["rbf", "linear", "cosine", "poly"]),
    "C": st.sampled_from([1e-9, 1.0, 100.0]),
    "C_unlabeled": st.sampled_from([0.0, 10.0]),
    "gamma": st.sampled_from(["scale", 1e-30, 1.0, 1e30]),
    "class_weight": st.sampled_from(["balanced", {0: 0.0}]),
    "n_components": st.integers(1, 50),
    "n_candidates": st.integers(1, 4),
    "n_neighbors": st.integers(1, 50),
    "max_iter": st.integers(1, 3),
    "max_memory": st.sampled_from([1e-4, 0.01]),
    "n_jobs": st.integers(1, 3),
}


@st.composite
def problems(draw):
    """Rows of any shape, type and scale, and labels in any pattern that has two classes."""
    cells = draw(st.lists(st.integers(-1, draw(st.integers(1, 3))), max_size=12))
    y = np.array(draw(st.permutations([0, 1, *cells, *[-1] * draw(st.sampled_from([0, 1, 70]))])))
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    distinct = rng.normal(size=(draw(st.sampled_from([1, 2, 100])), draw(st.integers(1, 20))))
    distinct *= rng.random(distinct.shape) < draw(st.sampled_from([0.1, 1]))
    distinct *= 10.0 ** draw(st.sampled_from([0, 0, -30, -20, 3, 20]))
    distinct[:, 0] += draw(st.sampled_from([0, 1e9]))
    rows = rng.choice(distinct, len(y)).astype(draw(st.sampled_from([np.float32, np.float64])))
    return draw(st.sampled_from([np.asarray, np.asfortranarray, sp.csr_array, sp.coo_array]))(
        rows
    ), y


@every_estimator
@settings(max_examples=60, deadline=None, derandomize=True)
@given(data=st.data())
def test_any_shape_type_and_label_pattern(cls, data):
    rows, y = data.draw(problems())
    known = {name: values for name, values in SETTINGS.items() if name in cls().get_params()}
    if hasattr(cls(), "measure") and y.max() == 1:
        known["measure"] = st.sampled_from(MEASURES)
    model = make(cls, unlabeled=-1, **data.draw(st.fixed_dictionaries({}, optional=known)))
    try:
        model.fit(rows, y)
    except ValueError as error:
        if not any(cause in str(error) for cause in ("too large", "max_memory", "class_weight")):
            raise
    else:
        assert_sound(model, rows, y)


def places(holder):
    """Each (container, key) under a fitted model, however deep."""
    if hasattr(holder, "get_params"):
        holder, keys = vars(holder), [name for name in vars(holder) if name.endswith("_")]
    elif isinstance(holder, Pool | Member):
        holder, keys = vars(holder), list(vars(holder))
    elif isinstance(holder, dict | list | tuple):
        keys = list(holder) if isinstance(holder, dict) else range(len(holder))
    else:
        return
    for key in keys:
        if not isinstance(holder, tuple):
            yield holder, key
        yield from places(holder[key])


def corruptions(value):
    if isinstance(value, np.ndarray) and value.dtype.kind in "iuf":
        extremes = (np.nan, np.inf) if value.dtype.kind == "f" else (-1, 2**31 - 1)
        filled = [np.full(value.shape, each).astype(value.dtype) for each in (0, *extremes)]
        flat = value.ravel()
        return [*filled, flat[:0], flat[:-1], flat[::-1], np.r_[flat, flat], np.ones(1, flat.dtype)]
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int):
        return [-1, 0, value - 1, value + 1, 2**31 - 1, 2**63 - 1]
    if isinstance(value, float):
        return [np.nan, -np.inf]
    if isinstance(value, str):
        return ["dot", "rbf", "poly", "distance", ""]
    if isinstance(value, dict):
        return [{}, *({k: v for k, v in value.items() if k != key} for key in value)]
    return [value[:0], value[1:], value * 2] if isinstance(value, list) else [0]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("density", [1, 0.2])
@every_kind_of_model
def test_a_tampered_model_cannot_crash_the_core(cls, parameters, density):
    """The test is that the process survives, and it is sharpest under the address sanitizer."""
    if cls.__name__ == "S4VM":  # among ten members, one nearly always sides with the baseline
        parameters = {**parameters, "n_candidates": 2}
    for seed in range(100):  # a model that fell back has next to no state
        classes = 2 if "measure" in parameters else 3
        rows, truth = noisy_classes(60, 12, seed, classes=classes, density=density)
        model = make(cls, **parameters).fit(rows, np.where(np.arange(60) < 12, truth, -1))
        if not (hasattr(model, "report_") and model.report_.fell_back):
            break
    else:
        pytest.fail("every fit fell back")
    before = model.decision_function(rows)

    refused = 0
    for holder, key in list(places(model)):
        original = holder[key]
        for holder[key] in corruptions(original):
            try:
                model.predict(rows[:9])
            except Exception:
                refused += 1
        holder[key] = original
    assert refused > 10
    assert np.array_equal(model.decision_function(rows), before)


@every_estimator
@pytest.mark.parametrize("value", [9999, 1e6, 1e20])
def test_a_wild_unlabeled_cell_does_not_blur_the_other_rows(cls, value):
    wild = X.copy()
    wild[150, 0] = value
    assert make(cls).fit(wild, Y).score(X, TRUTH) >= make(cls).fit(X, Y).score(X, TRUTH) - 0.02


@every_estimator
def test_class_weights_that_are_all_zero_are_refused(cls):
    with pytest.raises(ValueError, match="class_weight is 0 for every class"):
        make(cls, class_weight={0: 0, 1: 0}).fit(X, Y)

"""Input as users hold it, and scikit-learn's tools, for every estimator."""

import copy
import io
from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from estimators import (
    TRUTH,
    X,
    Y,
    assert_same_outputs,
    every_estimator,
    every_semi_supervised,
    is_semi_supervised,
    make,
    outputs,
    those_with,
)
from sklearn.datasets import load_digits
from sklearn.ensemble import BaggingClassifier, StackingClassifier, VotingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline

import safessl
from safessl import LabeledKFold

NAMES = np.array(["a", "b"])[TRUTH]
OVERLAPPING = X + np.random.default_rng(0).normal(scale=3, size=X.shape)


def named(gap):
    return [*NAMES[:20].tolist(), *[gap] * 180]


@cache
def clean(cls):
    return make(cls).fit(X, Y)


def fit_and_ask(cls, rows, y=Y, **parameters):
    return outputs(make(cls, **parameters).fit(rows, y), rows)


# Labels


@every_estimator
def test_the_clean_result(cls):
    model = make(cls)
    labels = model.fit_predict(X, Y)
    assert model.classes_.tolist() == [0, 1]
    assert np.mean(labels == TRUTH) > 0.95
    assert model.score(X, TRUTH) > 0.95
    assert model.score(X, Y) == 1
    assert hasattr(model, "transduction_") == is_semi_supervised(model)


@every_estimator
@pytest.mark.parametrize(
    "y",
    [
        named(-1),
        np.array(named(-1)),
        np.array(named(-1), dtype=object),
        pd.Series(named(pd.NA), dtype="category"),
        pl.Series(named(None)),
    ],
    ids=["list", "strings", "objects", "pandas", "polars"],
)
def test_text_labels(cls, y):
    model = make(cls).fit(X, y)
    assert model.classes_.tolist() == ["a", "b"]
    assert np.array_equal(model.decision_function(X), clean(cls).decision_function(X))
    assert np.array_equal(model.predict(X) == "b", clean(cls).predict(X))
    assert model.score(X, y) == 1


@every_estimator
@pytest.mark.parametrize("read_csv", [pd.read_csv, pl.read_csv], ids=["pandas", "polars"])
def test_a_csv_file_with_blank_labels(cls, read_csv):
    text = pd.DataFrame({"u": X[:, 0], "v": X[:, 1], "label": named("")}).to_csv(index=False)
    table = read_csv(io.StringIO(text))
    model = make(cls).fit(table[["u", "v"]], table["label"])
    assert model.feature_names_in_.tolist() == ["u", "v"]
    assert np.array_equal(model.predict(table[["u", "v"]]) == "b", clean(cls).predict(X))
    with pytest.raises(ValueError, match="same order"):
        model.predict(table[["v", "u"]])


@every_estimator
def test_labels_of_minus_one_and_one(cls):
    signs = 2 * TRUTH - 1
    if is_semi_supervised(cls()):
        with pytest.raises(ValueError, match="only -1 and 1"):
            make(cls).fit(X, signs)
    else:
        assert make(cls).fit(X, signs).classes_.tolist() == [-1, 1]

    with_gaps, svmlight = np.where(Y < 0, np.nan, signs), np.where(Y < 0, 0, signs)
    with pytest.raises(ValueError, match="SVMlight"):
        make(cls).fit(X, svmlight)
    for model in make(cls).fit(X, with_gaps), make(cls, unlabeled=0).fit(X, svmlight):
        assert np.array_equal(model.predict(X), 2 * clean(cls).predict(X) - 1)
        assert model.score(X[:20], np.full(20, -1)) == np.mean(signs[:20] == -1)


@every_estimator
def test_few_unlabeled_rows_beside_two_named_classes(cls):
    """Encoded, these are -1, 0 and 1 with -1 outnumbered: no inner model may ask again."""
    y = [*NAMES[:57].tolist(), None, None, None]
    assert np.array_equal(make(cls).fit_predict(X[:60], y), NAMES[:60])


@every_semi_supervised
def test_given_labels_are_kept(cls):
    y = Y.copy()
    y[0] = 1 - y[0]
    assert np.array_equal(make(cls).fit(X, y).transduction_[:20], y[:20])


@every_estimator
def test_one_label_a_class(cls):
    y = np.full(200, -1)
    y[[X[:, 0].argsort()[50], X[:, 0].argsort()[150]]] = 0, 1
    assert make(cls).fit(X, y).score(X, TRUTH) > 0.9


@every_semi_supervised
def test_without_unlabeled_rows_it_is_the_supervised_model(cls):
    model = make(cls).fit(OVERLAPPING, TRUTH)
    assert np.array_equal(model.transduction_, TRUTH)
    if cls is safessl.GraphClassifier:  # which has no supervised counterpart
        return
    supervised = getattr(model, "baseline_", None)
    if supervised is None:
        kind = safessl.SVMPerf if hasattr(model, "measure") else safessl.SVM
        shared = (kind().get_params().keys() & model.get_params().keys()) - {"max_iter"}
        supervised = kind(**{name: getattr(model, name) for name in shared}).fit(OVERLAPPING, TRUTH)
    assert np.array_equal(model.predict(X), supervised.predict(X))


# Model selection


@every_estimator
def test_cross_validation_with_any_scorer(cls):
    scoring = {name: name for name in ["accuracy", "balanced_accuracy", "f1_macro", "roc_auc"]}
    for y in named(None), np.array(named(-1), dtype=object), np.where(Y < 0, np.nan, Y):
        results = cross_validate(make(cls), X, y, cv=LabeledKFold(2), scoring=scoring)
        assert min(results[f"test_{name}"].mean() for name in scoring) >= 0.9


@every_estimator
def test_grid_search(cls):
    grid = {"class_weight": [None, "balanced"]}
    for y in Y, pd.Series(named(None)):
        search = GridSearchCV(make(cls), grid, cv=LabeledKFold(2)).fit(X, y)
        assert search.best_score_ >= 0.9
        assert search.score(X, y) == 1


@those_with("kernel")
def test_a_precomputed_kernel(cls):
    K = rbf_kernel(X, gamma=0.1)
    model = make(cls, kernel="precomputed")
    if cls.__name__ == "SafeClassifier":
        with pytest.raises(ValueError, match="the pool needs the rows themselves"):
            model.fit(K, Y)
        return
    assert cross_val_score(model, K, Y, cv=LabeledKFold(2)).mean() >= 0.9
    assert model.fit(K[:150, :150], Y[:150]).score(K[150:, :150], TRUTH[150:]) > 0.9
    with pytest.raises(ValueError, match="square"):
        model.fit(X, Y)


@every_estimator
def test_raw_text_through_a_pipeline(cls):
    rng = np.random.default_rng(0)
    words = [["goal", "team", "match", "the", "of"], ["vote", "law", "party", "the", "of"]]
    texts = [" ".join(rng.choice(words[topic], 8)) for topic in TRUTH]
    pipeline = make_pipeline(TfidfVectorizer(), make(cls)).fit(texts, named(None))
    assert pipeline.predict(["the goal of the team", "vote party law"]).tolist() == ["a", "b"]
    assert pipeline.score(texts, NAMES) > 0.95


# X


def with_long_indices(dense):
    matrix = sp.csr_array(dense)
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    return matrix


def with_unsorted_duplicates(dense):
    halves = np.hstack([dense, dense])[:, ::-1] / 2
    indices = np.tile(np.arange(dense.shape[1])[::-1], 2 * len(dense))
    indptr = np.arange(len(dense) + 1) * halves.shape[1]
    return sp.csr_matrix((halves.ravel(), indices, indptr), dense.shape)


FORMS = {
    "csr": sp.csr_matrix,
    "csc": sp.csc_array,
    "coo": sp.coo_matrix,
    "lil": sp.lil_matrix,
    "long indices": with_long_indices,
    "unsorted duplicates": with_unsorted_duplicates,
    "fortran": np.asfortranarray,
    "strided": lambda dense: np.repeat(dense, 2, axis=1)[:, ::2],
    "big-endian": lambda dense: dense.astype(">f8"),
    "float32": lambda dense: dense.astype(np.float32),
    "int8": lambda dense: dense.astype(np.int8),
    "sparse integers": lambda dense: sp.csr_matrix(dense.astype(int)),
    "lists": np.ndarray.tolist,
    "nullable frame": lambda dense: pd.DataFrame(dense).astype("Int64"),
}


def raw_bytes(rows):
    if sp.issparse(rows) and rows.format == "csr":
        return rows.data.tobytes(), rows.indices.tobytes(), rows.indptr.tobytes()
    return (rows.toarray() if sp.issparse(rows) else np.asarray(rows, dtype=float)).tobytes()


@every_estimator
def test_every_form_of_x_gives_the_dense_result_and_is_left_alone(cls):
    dense = np.round(8 * X)
    dense[[5, 50, -1]] = 0  # empty rows
    expected = fit_and_ask(cls, dense)
    for name, convert in FORMS.items():
        rows = convert(dense)
        before = raw_bytes(rows)
        assert_same_outputs(fit_and_ask(cls, rows), expected, atol=1e-4)
        assert raw_bytes(rows) == before, name


@every_estimator
def test_booleans(cls):
    flags = X[:, [0]] > np.linspace(-3, 3, 7)
    assert_same_outputs(fit_and_ask(cls, flags), fit_and_ask(cls, flags.astype(float)))


@every_estimator
def test_memory_mapped_input(cls, tmp_path):
    def mapped(name, values):
        np.save(tmp_path / name, values)
        return np.load(tmp_path / f"{name}.npy", mmap_mode="r")

    parts = sp.csr_array(X)
    arrays = (mapped(name, getattr(parts, name)) for name in ("data", "indices", "indptr"))
    for rows in mapped("X", X), sp.csr_array(tuple(arrays)):
        found = fit_and_ask(cls, rows, mapped(type(rows).__name__, Y))
        assert_same_outputs(found, outputs(clean(cls), X), atol=1e-4)


@every_estimator
def test_raw_digits_do_as_well_as_scaled_ones(cls):
    digits, truth = (each[:400] for each in load_digits(return_X_y=True))
    y = np.where(np.arange(400) < 100, truth, -1)
    raw, scaled = (make(cls).fit_predict(digits / unit, y)[100:] for unit in (1, 16))
    assert set(raw) == set(truth)
    assert np.mean(raw == truth[100:]) > max(0.7, np.mean(scaled == truth[100:]) - 0.02)


# Predictions and parameters


@every_estimator
def test_each_new_row_is_labeled_on_its_own(cls):
    model = make(cls).fit(OVERLAPPING, Y)
    new = np.array([[-3, 0], [-0.3, 1], [0.1, -1], [0.5, 2], [4, 0]])
    together = outputs(model, new)
    assert together["predict"].shape == (5,)
    for i in range(5):
        expected = {name: values[[i]] for name, values in together.items()}
        assert_same_outputs(outputs(model, new[[i]]), expected, atol=1e-5)


@every_estimator
def test_far_rows_get_finite_answers(cls):
    answers = outputs(clean(cls), [[1e3, 1e3], [-1e20, 1e20]])
    assert all(np.isfinite(values).all() for values in answers.values())
    if "predict_proba" in answers:
        np.testing.assert_allclose(answers["predict_proba"].sum(axis=1), 1)


@those_with("C_unlabeled")
def test_a_large_unlabeled_cost_still_counts(cls):
    def scores(cost):
        model = make(cls, C=1.0, C_unlabeled=cost).fit(OVERLAPPING, Y)
        assert (model.C, model.C_unlabeled) == (1, cost)
        gains = (
            [each.gain for each in model.report_.candidates] if hasattr(model, "report_") else []
        )
        return [*model.decision_function(X), *gains]

    without = scores(0.0)
    assert scores(1.0) != without
    assert scores(3.0) != without


@every_estimator
def test_class_weight_moves_the_boundary(cls):
    y = np.where(np.arange(200) < 80, NAMES, None)
    share_of_b = {}
    for light in "ab":
        weights = {"a": 1, "b": 1, light: 0.02}
        model = make(cls, class_weight=weights).fit(OVERLAPPING, y)
        assert model.class_weight == {"a": 1, "b": 1, light: 0.02}
        share_of_b[light] = np.mean(model.predict(OVERLAPPING) == "b")
    assert share_of_b["a"] > share_of_b["b"] + 0.02


@those_with("class_prior")
def test_class_prior_must_name_the_classes_and_add_up(cls):
    for prior in {"a": 0.5, "c": 0.5}, {"a": 0.5, "b": 0.9}, {"a": 1.0}:
        with pytest.raises(ValueError, match="class_prior"):
            make(cls, class_prior=prior).fit(X, named(None))


# Errors


def with_cell(value):
    rows = X.copy()
    rows[7, 1] = value
    return rows


FRAME = pd.DataFrame(X, columns=["u", "v"])
RECIPE = "ColumnTransformer.*SafeClassifier"
MISTAKES = [
    (X, np.full(200, -1), "no labeled rows.*Label at least"),
    (X, np.where(Y == 0, 0, -1), "one class.*Label at least"),
    (X, X[:, 0], "continuous.*Cut"),
    (X, Y[:-1], "inconsistent numbers of samples"),
    (with_cell(np.inf), Y, "infinity in column 1. Clip"),
]
# SafeClassifier reads these.
NOT_NUMBERS = [
    (with_cell(np.nan), Y, f"NaN.* column 1.*{RECIPE}"),
    (sp.csr_array(with_cell(np.nan)), Y, "NaN.* column 1"),
    (np.ma.masked_equal(with_cell(99), 99), Y, "gaps"),
    (FRAME.assign(v=with_cell(np.nan)[:, 1]).astype("Float64"), Y, f"column 'v'.*{RECIPE}"),
    (FRAME.assign(w=pd.Series([pd.NA] * 200, dtype=object)), Y, f"gaps.*{RECIPE}"),
    (FRAME.assign(city="Oslo"), Y, f"column 'city'.*Oslo.*{RECIPE}"),
    (FRAME.assign(city="Oslo").astype({"city": "category"}), Y, RECIPE),
    (FRAME.assign(day=pd.Timestamp(0)), Y, f"column 'day'.*{RECIPE}"),
    (pl.DataFrame({"u": X[:, 0], "city": ["Oslo"] * 200}), Y, RECIPE),
    (pl.DataFrame({"u": X[:, 0], "v": [None, *range(199)]}), Y, f"column 'v'.*{RECIPE}"),
    (["some text"] * 200, Y, "TfidfVectorizer"),
]


@every_estimator
def test_a_mistake_is_named_and_the_earlier_fit_survives(cls):
    model = copy.deepcopy(clean(cls))
    for rows, y, message in MISTAKES + NOT_NUMBERS * (cls is not safessl.SafeClassifier):
        with pytest.raises(ValueError, match=message):
            model.fit(rows, y)
    with pytest.raises(ValueError, match=r"3 features.*expecting 2.*Pass the columns"):
        model.predict(np.ones((5, 3)))
    with pytest.raises(ValueError, match="no labeled rows"):
        model.score(X[20:], Y[20:])
    assert vars(model).keys() == vars(clean(cls)).keys()
    assert_same_outputs(outputs(model, X), outputs(clean(cls), X))


@every_estimator
def test_every_parameter_is_checked(cls):
    for name in cls().get_params(deep=False):
        bad_values = [[[1, 2]]] if name in ("unlabeled", "irrelevant") else ["no", np.nan, [[1, 2]]]
        for value in bad_values:
            model = make(cls, **{name: value})
            with pytest.raises(ValueError, match=name):
                model.fit(X, Y)
            with pytest.raises(NotFittedError):
                model.predict(X)


@every_estimator
def test_a_refit_forgets_the_first_fit(cls):
    model = make(cls).fit(FRAME, named(None)).fit(X, Y)
    assert vars(model).keys() == vars(clean(cls)).keys()
    assert_same_outputs(outputs(model, X), outputs(clean(cls), X))


@pytest.mark.filterwarnings("ignore:.*sample_weight")
@pytest.mark.parametrize(
    "use",
    [
        lambda model: BaggingClassifier(model, n_estimators=2).fit(X, Y),
        lambda model: VotingClassifier([("model", model)]).fit(X, Y),
        lambda model: StackingClassifier([("model", model)], cv=2).fit(X, Y),
        lambda model: cross_val_predict(model, X, Y, cv=2, method="decision_function"),
    ],
    ids=["bagging", "voting", "stacking", "cross_val_predict"],
)
def test_a_wrapper_that_makes_a_class_of_the_marker_is_named(use):
    with pytest.warns(UserWarning, match="no unlabeled rows.*wrapper"):
        use(safessl.S3VM())


@pytest.mark.filterwarnings("error")
def test_rows_that_are_all_labeled_on_purpose_get_no_warning():
    assert safessl.S3VM(unlabeled=None).fit(X, TRUTH).score(X, TRUTH) > 0.99

"""Tables in every container, and new rows, through `learn_columns`."""

import datetime
import io
import pickle
from decimal import Decimal
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

from safessl._data.columns import MAX_COLUMNS, learn_columns, refuse_label_column
from safessl._data.frames import count_rows, frame_like, take_rows
from safessl._serialization.serializable import _restore_object
from safessl._serialization.to_format2 import _build_identity_encoder

CONTEXT = (1, None)
N = 300


def customers():
    rng = np.random.default_rng(0)
    words = np.array(["late", "parcel", "refund", "broken", "thanks", "card", "lost", "again"])
    return pd.DataFrame(
        {
            "id": [f"C-{number}" for number in rng.permutation(N) + 70_000],
            "row": rng.permutation(N),
            "spend": np.round(rng.normal(50, 15, N), 2),
            "age": np.where(rng.random(N) < 0.1, np.nan, rng.integers(18, 90, N)),
            "city": rng.choice(np.array(["Oslo", "Lima", "Pune", None]), N),
            "member": rng.random(N) < 0.3,
            "asked": rng.choice(np.array([True, False, None]), N),
            "joined": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(np.where(rng.random(N) < 0.1, np.nan, rng.integers(0, 9e4, N)), "h"),
            "remark": [" ".join(rng.choice(words, 5)) if i % 9 else None for i in range(N)],
            "shop": "main",
            "empty": np.nan,
        }
    )


def dense(X):
    return X.toarray() if sp.issparse(X) else X


def learn(X):
    return learn_columns(X, CONTEXT)


def kinds(columns):
    return {reading.name: reading.kind for reading in columns.readings}


def with_views(table):
    fields = [
        field.with_type(pa.string_view()) if "string" in str(field.type) else field
        for field in table.schema
    ]
    return table.cast(pa.schema(fields))


TABLE = customers()
COLUMNS, MATRIX = learn(TABLE)
CSV = TABLE.to_csv(index=False).encode()
NAMED = {
    "pandas": TABLE,
    "shuffled index": TABLE.set_axis(np.random.default_rng(0).permutation(N) // 2),
    "nullable": TABLE.convert_dtypes(),
    "arrow types": TABLE.convert_dtypes(dtype_backend="pyarrow"),
    "categories": TABLE.astype("category"),
    "objects": TABLE.astype(object),
    "time zone": TABLE.assign(
        joined=TABLE["joined"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
    ),
    "decimals": TABLE.assign(spend=[Decimal(str(each)) for each in TABLE["spend"]]),
    "read_csv": pd.read_csv(io.BytesIO(CSV)),
    "all text": pd.read_csv(io.BytesIO(CSV), dtype=str, keep_default_na=False),
    "polars": pl.from_pandas(TABLE),
    "polars categorical": pl.from_pandas(TABLE).cast({"city": pl.Categorical}),
    "polars csv": pl.read_csv(CSV),
    "arrow": pa.table(TABLE),
    "arrow dictionary": pa.table(TABLE.astype({"city": "category", "age": "category"})),
    "arrow views": with_views(pa.table(TABLE)),
    "arrow batch": pa.RecordBatch.from_pandas(TABLE),
    "arrow csv": pyarrow.csv.read_csv(io.BytesIO(CSV)),
}
FORMS = {**NAMED, "array": TABLE.to_numpy(), "rows": TABLE.to_numpy().tolist()}
every_form = pytest.mark.parametrize("X", FORMS.values(), ids=FORMS)


def test_each_column_is_read_as_what_it_holds():
    assert kinds(COLUMNS) == {
        **dict.fromkeys(["id", "row", "shop", "empty"], "left out"),
        **dict.fromkeys(["spend", "age", "member", "asked"], "number"),
        **{"city": "category", "joined": "date", "remark": "text"},
    }
    assert (MATRIX.format, MATRIX.dtype, MATRIX.has_canonical_format) == ("csr", np.float32, True)
    assert not COLUMNS.as_given
    assert COLUMNS.feature_names_in_.tolist() == list(TABLE)

    def block(name):
        return dense(MATRIX)[:, COLUMNS.sources == list(TABLE).index(name)]

    assert_array_equal(block("city"), pd.get_dummies(TABLE["city"].fillna("")))
    assert_array_equal(block("member")[:, 0], TABLE["member"])
    assert_array_equal(block("age")[:, 1], TABLE["age"].isna())
    assert not block("age")[TABLE["age"].isna(), 0].any()
    assert_allclose(np.linalg.norm(block("remark"), axis=1), TABLE["remark"].notna(), atol=1e-6)


@every_form
def test_every_form_gives_the_same_matrix(X):
    columns, matrix = learn(X)
    assert_array_equal(dense(matrix), dense(MATRIX))
    assert_array_equal(dense(columns.read(X, CONTEXT)), dense(MATRIX))


@pytest.mark.parametrize("X", NAMED.values(), ids=NAMED)
def test_a_model_reads_any_other_form(X):
    assert_array_equal(dense(COLUMNS.read(X, CONTEXT)), dense(MATRIX))


@every_form
def test_rows_are_read_the_same_in_any_company(X):
    columns = learn(X)[0]
    assert count_rows(X) == N
    for rows in ([0], [9], [7, 3, 3], np.flatnonzero(TABLE["joined"].isna())):
        assert_array_equal(dense(columns.read(take_rows(X, rows), CONTEXT)), dense(MATRIX)[rows])


def test_a_file_of_one_row_is_read_the_same_whatever_types_it_gets():
    table = pd.DataFrame({"grade": ["01", "2", "X", None] * 10, "ok": ["True", "maybe"] * 20})
    columns, matrix = learn(table)
    for i in range(4):
        row = pd.read_csv(io.StringIO(table.iloc[[i]].to_csv(index=False)))
        assert_array_equal(columns.read(row, CONTEXT), matrix[[i]])


def test_new_categories_gaps_and_ids_are_no_error():
    new = TABLE.assign(city="Accra", age=np.nan, joined=pd.NaT, id=7, row="x", empty="1,200")
    matrix = dense(COLUMNS.read(new, CONTEXT))
    assert not matrix[:, COLUMNS.sources == 4].any()
    same = np.isin(COLUMNS.sources, [2, 5, 6, 8])
    assert_array_equal(matrix[:, same], dense(MATRIX)[:, same])


def test_the_state_is_plain_and_survives_saving():
    class Strict(pickle.Unpickler):
        def find_class(self, module, name):
            assert module == "safessl" or module.startswith("numpy")
            return super().find_class(module, name)

    loaded = Strict(io.BytesIO(pickle.dumps(COLUMNS))).load()
    assert loaded.readings == COLUMNS.readings
    assert_array_equal(dense(loaded.read(TABLE, CONTEXT)), dense(MATRIX))


def test_rare_categories_are_pooled_and_spellings_joined():
    cities = ["Oslo", " oslo", "OSLO"] * 10 + ["Lima"] * 10 + ["Pune", "Graz", "Cork"]
    columns, matrix = learn(pd.DataFrame({"city": cities, "x": 1}))
    assert matrix.sum(axis=0).tolist() == [10, 30, 3]
    assert columns.read(pd.DataFrame({"city": ["Accra"], "x": 1}), CONTEXT).tolist() == [[0, 0, 1]]


def test_very_many_categories_stay_narrow_and_sparse():
    codes = np.random.default_rng(0).zipf(1.1, 100_000) % 100_000
    matrix = learn(pd.DataFrame({"product": [f"p{code}" for code in codes], "x": 1}))[1]
    assert (matrix.shape[1], matrix.nnz) == (1024, 100_000)


def test_texts_share_the_room_for_columns():
    letters = np.random.default_rng(0).choice(list("abcdefghijklmnop  "), (3, 600, 300))
    table = pd.DataFrame({f"t{j}": map("".join, letters[j].tolist()) for j in range(3)})
    columns, matrix = learn(table)
    assert matrix.shape[1] == MAX_COLUMNS
    assert np.ptp(np.bincount(columns.sources)) <= 1


STRINGS = TABLE["remark"].tolist()


@pytest.mark.parametrize(
    "X",
    [
        tuple(STRINGS),
        np.array(STRINGS, dtype=object),
        TABLE["remark"].fillna("").to_numpy(dtype=str),
        TABLE["remark"],
        TABLE[["remark"]],
        pl.from_pandas(TABLE)["remark"],
        pa.table(TABLE)["remark"],
        pa.array(TABLE["remark"]).cast(pa.string_view()),
    ],
    ids=lambda X: type(X).__name__,
)
def test_a_column_of_strings_in_any_container(X):
    columns, matrix = learn(X)
    assert_array_equal(dense(matrix), dense(learn(STRINGS)[1]))
    for rows in ([0], [5, 1]):
        assert_array_equal(dense(columns.read(take_rows(X, rows), CONTEXT)), dense(matrix)[rows])


NUMBERS = TABLE[["row", "spend", "member"]]


@pytest.mark.parametrize(
    "X",
    [
        NUMBERS,
        NUMBERS.convert_dtypes(),
        NUMBERS.to_numpy(),
        NUMBERS.to_numpy().tolist(),
        NUMBERS.astype(pd.SparseDtype(float, 0)),
        pl.from_pandas(NUMBERS),
        pa.table(NUMBERS),
        sp.coo_matrix(NUMBERS.to_numpy(dtype=float)),
    ],
    ids=lambda X: type(X).__name__,
)
def test_plain_numbers_are_read_as_their_array(X):
    columns, matrix = learn(X)
    assert columns.as_given
    assert_array_equal(dense(matrix), learn(NUMBERS.to_numpy(dtype=float))[1])
    assert_array_equal(dense(columns.read(take_rows(X, [4, 2]), CONTEXT)), dense(matrix)[[4, 2]])


def test_format1_encoder_changes_nothing_and_refuses_missing_values():
    build_encoder = partial(
        _build_identity_encoder, create_object=partial(_restore_object, version=2)
    )
    named = build_encoder({"n_features_in_": 2, "feature_names_in_": ["a", "b"]})
    X = np.array([[1e9, 0.0], [3, 4]])
    assert build_encoder({"n_features_in_": 2}).read(X, CONTEXT) is X
    with pytest.raises(ValueError, match=r"gaps.*column 'b'"):
        named.read(pd.DataFrame({"a": [1], "b": [np.nan]}), CONTEXT)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.arange(5.0), "Reshape your data"),
        (pd.Series([1.5, 2.5]), "Reshape your data"),
        (np.empty((0, 3)), "0 sample"),
        (np.empty((3, 0)), "0 feature"),
        (TABLE.iloc[:0], "empty"),
        (np.ones((3, 2)) * 1j, "Complex data not supported"),
        (TABLE.assign(spend=1j), "Complex data not supported"),
        (TABLE.assign(spend=np.inf), "infinity in column 'spend'"),
        (np.array([[np.nan, np.inf]]), "infinity in column 1"),
        (sp.csr_array([[np.nan, 1]]), "sparse, and has gaps"),
        (TABLE[["id", "shop", "empty"]], "nothing to learn from"),
        ([["a", 1], ["b"]], "differ in length"),
        (pd.read_csv(io.StringIO(TABLE.to_csv(sep=";"))), "own separator"),
        (pd.read_csv(io.StringIO(NUMBERS.to_csv(sep="\t"))), "own separator"),
        (pd.read_csv(io.BytesIO(b"sep=,\n" + CSV)), "own separator"),
        ("a text", "one string"),
    ],
)
def test_bad_input_is_named(X, message):
    with pytest.raises(ValueError, match=message):
        learn(X)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_column_of_lists_is_named(frame):
    with pytest.raises(TypeError, match=r"'tags'.*argument must be a string, a number"):
        learn(frame({"x": [1.5, 2], "tags": [["a"], ["b", "c"]]}))


def test_new_rows_must_have_the_fitted_columns():
    for row in (TABLE.iloc[0], pl.Series([1.0, 2.0])):
        with pytest.raises(ValueError, match="one row as a table"):
            COLUMNS.read(row, CONTEXT)
    with pytest.raises(ValueError, match=r"same order.*\nPass .*feature_names_in_"):
        COLUMNS.read(TABLE.iloc[:, ::-1], CONTEXT)
    with pytest.raises(ValueError, match=r"yet now missing:\n- age"):
        COLUMNS.read(TABLE.drop(columns="age"), CONTEXT)
    with pytest.raises(ValueError, match=r"'joined' holds numbers.*fitted on dates"):
        COLUMNS.read(TABLE.assign(joined=45_000), CONTEXT)
    with pytest.raises(ValueError, match=r"'age' holds dates.*fitted on numbers"):
        COLUMNS.read(TABLE.assign(age=datetime.datetime(2000, 1, 1)), CONTEXT)
    for X in (TABLE.to_numpy(), NUMBERS.to_numpy(dtype=float)):
        columns = learn(X)[0]
        with pytest.raises(ValueError, match=r"X has 2 features, but \w+ is expecting"):
            columns.read(X[:, 1:3], CONTEXT)
        with pytest.raises(ValueError, match="column 2 at position 0"):
            learn(pd.DataFrame(X))[0].read(pd.DataFrame(X).iloc[:, [2, 1, 0]], CONTEXT)


CODES = np.where(np.arange(N) < 90, np.arange(N) % 3, -1)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.from_pandas, pa.table])
@pytest.mark.parametrize("rest", [TABLE, NUMBERS], ids=["table", "numbers"])
@pytest.mark.parametrize(
    "values", [["a", "b", "c", None], ["a", "b", "c", "?"], [0, 1, 2, -1], [7, 5, 6, np.nan]]
)
def test_the_label_column_is_refused(frame, rest, values):
    with pytest.raises(ValueError, match=r"'plan'.*labels themselves"):
        refuse_label_column(frame(rest.assign(plan=np.array(values)[CODES])), CODES)


@pytest.mark.parametrize("rest", [TABLE, NUMBERS], ids=["table", "numbers"])
def test_a_column_that_only_separates_the_labeled_rows_is_not(rest):
    honest = {
        "perfect": np.arange(N) % 3,
        "mostly one value": np.where(CODES < 0, 2, CODES),
        "known for labeled rows": np.where(CODES < 0, np.nan, np.arange(N)),
        "alike at first": np.where(np.arange(N) < 250, CODES, 1),
    }
    refuse_label_column(rest.assign(**honest), CODES)
    refuse_label_column(rest.assign(**honest)[:60], CODES[:60])
    with pytest.raises(ValueError, match="'perfect'"):  # true of hundreds of rows, and of them all
        refuse_label_column(rest.assign(**honest), np.arange(N) % 3)
    with pytest.raises(ValueError, match="'plan'"):
        refuse_label_column(rest.assign(**honest, plan=CODES), CODES)


@pytest.mark.parametrize(
    ("X", "kind"),
    [
        (NAMED["shuffled index"], pd.DataFrame),
        (NAMED["shuffled index"]["remark"], pd.DataFrame),
        (STRINGS, pd.DataFrame),
        (sp.eye(N), pd.DataFrame),
        (NAMED["polars"], pl.DataFrame),
        (NAMED["polars"]["remark"], pl.DataFrame),
        (NAMED["arrow"], pa.Table),
    ],
)
def test_a_frame_comes_in_the_library_and_with_the_index_of_X(X, kind):
    labels = np.array(["a", None] * (N // 2), dtype=object)
    frame = frame_like(X, {"label": labels, "confidence": np.arange(N) / N})
    assert type(frame) is kind
    assert pd.isna(np.asarray(frame["label"])).tolist() == [False, True] * (N // 2)
    assert_array_equal(frame["confidence"], np.arange(N) / N)
    if hasattr(X, "iloc"):
        assert frame.index.equals(X.index)

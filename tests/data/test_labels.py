import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from sklearn.exceptions import DataConversionWarning

from safessl import encode_labels
from safessl._data.labels import labeled_rows, read_labels, read_partial_labels

CODES = [1, 0, -1, 1, -1, -1]
NAN = float("nan")


def column(low, high, gap):
    return [{0: low, 1: high, -1: gap}[code] for code in CODES]


TEXT = {
    "list with -1": column("a", "b", -1),
    "tuple with -1.0": tuple(column("a", "b", -1.0)),
    "list with NaN": column("a", "b", NAN),
    "list with None": column("a", "b", None),
    "list with pd.NA": column("a", "b", pd.NA),
    "list with blanks": column("a", "b", " \t"),
    "strings with -1": np.array(column("a", "b", -1)),
    "strings with -1.0": np.array(column("a", "b", -1.0)),
    "strings with a padded -1": np.array(column("a", "b", " -1")),
    "strings with nan": np.array(column("a", "b", NAN)),
    "strings with blanks": np.array(column("a", "b", "")),
    "objects": np.array(column("a", "b", -1), dtype=object),
    "pandas": pd.Series(column("a", "b", None), index=[9, 8, 7, 7, 5, 4]),
    "pandas string": pd.Series(column("a", "b", None), dtype="string"),
    "pandas categorical": pd.Series(pd.Categorical(column("a", "b", None), ["z", "b", "a"])),
    "pandas categorical with -1": pd.Categorical(column("a", "b", -1)),
    "pandas index": pd.Index(column("a", "b", None)),
    "polars": pl.Series(column("a", "b", None)),
    "polars categorical": pl.Series(column("a", "b", None), dtype=pl.Categorical),
    "polars enum": pl.Series(column("a", "b", None), dtype=pl.Enum(["z", "b", "a"])),
    "arrow": pa.array(column("a", "b", None)),
    "arrow dictionary": pa.array(column("a", "b", None)).dictionary_encode(),
    "arrow views": pa.array(column("a", "b", None), type=pa.string_view()),
    "arrow chunks of views": pa.chunked_array([column("a", "b", None)], type=pa.string_view()),
    "arrow dictionary of views": pa.array(
        column("a", "b", None), pa.string_view()
    ).dictionary_encode(),
    "arrow chunked dictionary": pa.chunked_array([column("a", "b", None)]).dictionary_encode(),
    "pandas arrow views": pd.Series(
        pd.arrays.ArrowExtensionArray(pa.array(column("a", "b", None), pa.string_view()))
    ),
    "arrow chunks": pa.chunked_array([column("a", "b", None)]),
}
BIG = 2**53 + 1  # not a float64
NUMBERS = {
    "list": (column(3, 7, -1), [3, 7], "i"),
    "list with None": (column(3, 7, None), [3, 7], "i"),
    "int8": (np.array(column(3, 7, -1), dtype=np.int8), [3, 7], "i"),
    "floats with -1": (np.array(column(3, 7, -1.0)), [3, 7], "f"),
    "floats with NaN": (np.array(column(3, 7, NAN), dtype=np.float32), [3, 7], "f"),
    "-1 as a class": (np.array(column(-1, 1, NAN)), [-1, 1], "f"),
    "objects": (np.array(column(3, 7, None), dtype=object), [3, 7], "i"),
    "masked": (np.ma.masked_equal(column(3, 7, 0), 0), [3, 7], "i"),
    "booleans": (column(False, True, None), [False, True], "b"),
    "booleans with -1": (column(False, True, -1), [False, True], "b"),
    "pandas nullable": (pd.Series(column(3, BIG, None), dtype="Int64"), [3, BIG], "i"),
    "pandas boolean": (pd.array(column(False, True, None)), [False, True], "b"),
    "pandas categorical": (pd.Series(pd.Categorical(column(3, 7, None))), [3, 7], "i"),
    "pandas arrow": (pd.Series(column(3, 7, None), dtype="int64[pyarrow]"), [3, 7], "i"),
    "polars": (pl.Series(column(3, BIG, None)), [3, BIG], "i"),
    "polars NaN": (pl.Series(column(3.0, 7.0, NAN)), [3, 7], "f"),
    "polars boolean": (pl.Series(column(False, True, None)), [False, True], "b"),
    "arrow": (pa.array(column(3, BIG, None)), [3, BIG], "i"),
}


@pytest.mark.parametrize("y", TEXT.values(), ids=TEXT)
def test_text_labels(y):
    codes, classes = encode_labels(y)
    assert codes.dtype == np.int32
    assert (codes.tolist(), classes.tolist()) == (CODES, ["a", "b"])
    mask, values = labeled_rows(y, read_labels(y).marker)
    assert (mask.tolist(), values.tolist()) == ([code >= 0 for code in CODES], ["b", "a", "b"])


@pytest.mark.parametrize(("y", "expected", "kind"), NUMBERS.values(), ids=NUMBERS)
def test_numbers_keep_their_type(y, expected, kind):
    codes, classes = encode_labels(y)
    assert (codes.tolist(), classes.tolist(), classes.dtype.kind) == (CODES, expected, kind)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table, None])
def test_a_column_vector_is_read_with_a_warning(frame):
    cells = column("a", "b", None)
    y = frame({"label": cells}) if frame else [[cell] for cell in cells]
    with pytest.warns(DataConversionWarning, match="column-vector"):
        assert encode_labels(y)[0].tolist() == CODES


def test_minus_one_and_one_are_classes_only_for_supervised_models():
    codes, classes, marker = read_labels([1, -1, -1], supervised=True)
    assert (codes.tolist(), classes.tolist(), marker) == ([1, 0, 0], [-1, 1], None)
    assert read_labels([0, 1, -1, -1], supervised=True).codes.tolist() == [0, 1, -1, -1]
    with pytest.raises(ValueError, match=r"only -1 and 1.*unlabeled=None.*second class"):
        read_labels([1, -1, -1])


@pytest.mark.parametrize(
    ("y", "unlabeled", "codes", "classes"),
    [
        ([-1, 0, 0, 1], -1, [-1, 0, 0, 1], [0, 1]),
        ([-1, 0, 0, 1], 0, [0, -1, -1, 1], [-1, 1]),
        ([-1, 0, 0, 1], None, [0, 1, 1, 2], [-1, 0, 1]),
        ([-1, 0, NAN, 1], NAN, [0, 1, -1, 2], [-1, 0, 1]),
        ([-1, 0, None, 1], -1, [-1, 0, -1, 1], [0, 1]),
        (["-1", "0", "0", "+1"], 0, [1, -1, -1, 0], ["+1", "-1"]),
        (["a", "A", "Aa", "aa"], None, [2, 0, 1, 3], ["A", "Aa", "a", "aa"]),
        ([5, "?", 6], "?", [0, -1, 1], [5, 6]),
        (["nan", "eng"], None, [1, 0], ["eng", "nan"]),
        (np.array([0, 255, 1], dtype=np.uint8), 255, [0, -1, 1], [0, 1]),
        (np.array([0, 255, 1], dtype=np.uint8), "auto", [0, 2, 1], [0, 1, 255]),
        (np.array([0, 0.5, 1]), 0.5, [0, -1, 1], [0, 1]),
    ],
)
def test_a_named_marker_is_not_second_guessed(y, unlabeled, codes, classes):
    assert [each.tolist() for each in encode_labels(y, unlabeled)] == [codes, classes]


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([-1, 0, 0, 1], "unlabeled=-1.*unlabeled=0.*SVMlight.*unlabeled=None"),
        (["-1", "0", "1", "1"], "three readings"),
        ([-1, 0, 1, None], "missing cells and -1.*unlabeled=-1.*unlabeled=None"),
        (["a", "b", "?"], r"unlabeled='\?'.*unlabeled=None"),
        (["a", "a ", "b"], "differ only by spaces"),
        (["cat", "Cat", "dog"], "'cat' and 'Cat'.*case"),
        (["caf\u00e9", "cafe\u0301", "bar"], "Unicode form"),
        ([-1, -1], "no labeled rows"),
        ([None, NAN], "no labeled rows"),
        ([], "no labeled rows"),
        ([0, 0, -1], "one class, 0.*unlabeled=None"),
        (["a", None], "one class, 'a'"),
        ([0.5, 1, 2], "continuous.*0.5"),
        ([0, 1, np.inf], "infinity"),
        ([1j, 2j], "Complex data not supported"),
        (["a", 1, 2], "all numbers or all text"),
        ([[0], [0, 1]], "one number or one text"),
        (np.eye(3), r"1d array.*\(3, 3\)"),
        ("label", "1d array"),
        (sp.eye(3), "sparse"),
        (None, "requires y to be passed"),
    ],
)
def test_errors_name_the_cause(y, message):
    with pytest.raises(ValueError, match=message):
        encode_labels(y)


def test_the_marker_must_be_one_value():
    with pytest.raises(ValueError, match="unlabeled must be"):
        encode_labels([0, 1], unlabeled=[0, 1])


def test_a_later_y_keeps_the_first_reading():
    as_class = read_labels([-1, 1, None]).marker
    assert labeled_rows([-1, -1, 1], as_class)[1].tolist() == [-1, -1, 1]
    for first in ([0, 1], [0, 1, None], [0, 1, -1]):
        assert labeled_rows([-1, 1, 1], read_labels(first).marker)[1].tolist() == [1, 1]
    assert not labeled_rows([None, -1], -1)[0].any()


@given(st.lists(st.sampled_from([None, NAN, "", -1, 0, 1, 2, 40])), st.sampled_from([-1, 0, None]))
def test_codes_and_classes_give_the_labels_back(cells, marker):
    y = [*cells, 50, 60]
    codes, classes = encode_labels(y, marker)
    expected = [cell if isinstance(cell, int) and cell != marker else None for cell in y]
    assert [classes[code] if code >= 0 else None for code in codes] == expected
    assert classes.tolist() == sorted(set(expected) - {None})


def test_a_placeholder_never_becomes_a_class_unasked():
    with pytest.raises(ValueError, match=r"unlabeled='\?'"):
        read_labels([None, "?", "a", "b"])
    with pytest.raises(ValueError, match="unlabeled='None'"):
        read_labels(np.array(["a", None, "b"]).astype(str), supervised=True)


AMOUNTS = {
    "prices": lambda rng: np.round(rng.normal(1000, 300, 60)).clip(0),
    "many prices": lambda rng: np.round(rng.lognormal(7, 0.6, 1000)),
    "prices in tens": lambda rng: 10 * rng.integers(20, 200, 60),
    "balances": lambda rng: rng.integers(-5000, 5000, 30) * 2,
    "ages": lambda rng: rng.integers(25, 95, 50),
}
MANY_CLASSES = {
    "one label each": lambda rng: np.arange(150),
    "numbered from 1000": lambda rng: np.arange(1000, 1150),
    "some of them labeled": lambda rng: rng.integers(150, size=80),
    "codes, twice each": lambda rng: rng.integers(10**6, size=60).repeat(2),
    "codes, a third twice": lambda rng: np.resize(rng.integers(10**6, size=60), 80),
    "codes with a long tail": lambda rng: rng.integers(10**6, size=500)[rng.zipf(1.2, 100) % 500],
    "codes in blocks": lambda rng: (np.arange(60) // 10 * 100 + np.arange(60) % 10).repeat(3),
    "a few codes": lambda rng: rng.integers(10**6, size=12),
    "codes as text": lambda rng: rng.integers(10**6, size=60).astype(str),
}


@pytest.mark.parametrize("draw", AMOUNTS.values(), ids=AMOUNTS)
def test_whole_amounts_are_not_classes(draw):
    for seed in range(10):
        with pytest.raises(ValueError, match=r"continuous.*amounts.*as text"):
            read_labels([*draw(np.random.default_rng(seed)), None])


@pytest.mark.parametrize("draw", MANY_CLASSES.values(), ids=MANY_CLASSES)
def test_many_small_classes_are_classes(draw):
    for seed in range(10):
        y = draw(np.random.default_rng(seed))
        assert read_labels([*y, None]).classes.tolist() == np.unique(y).tolist()


@pytest.mark.parametrize(
    ("y", "codes", "classes"),
    [
        ([None, None], [-1, -1], []),
        (np.full(2, -1), [-1, -1], []),
        (pd.Series([NAN, NAN]), [-1, -1], []),
        (pl.Series([None, None]), [-1, -1], []),
        (pa.nulls(2), [-1, -1], []),
        (["", "a"], [-1, 0], ["a"]),
        ([-1, 0], [-1, 0], [0]),
        ([-1, 1, -1], [-1, 0, -1], [1]),
        ([-1, 1, None], [0, 1, -1], [-1, 1]),
        (["b", None, "a"], [1, -1, 0], ["a", "b"]),
    ],
)
def test_labeling_may_have_only_begun(y, codes, classes):
    assert [each.tolist() for each in read_partial_labels(y)[:2]] == [codes, classes]

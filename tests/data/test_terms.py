"""Free text, against scikit-learn's vectorizers."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

from safessl._data.columns import learn_columns

CONTEXT = (1, None)


def sentences(count, seed=0):
    rng = np.random.default_rng(seed)
    words = ["".join(rng.choice(list("abcdeéя1"), rng.integers(3, 8))) for _ in range(400)]
    words += ["what's", "up?", "«yes»", "a_b"]
    return [" ".join(words[k % 404] for k in rng.zipf(1.15, 12) * 101) for _ in range(count)]


def test_rows_are_scikit_learn_s_tf_idf():
    texts, new = sentences(80), sentences(100)[80:]
    columns, matrix = learn_columns(texts, CONTEXT)

    def terms(**options):
        return TfidfVectorizer(
            sublinear_tf=True, norm=None, token_pattern=options.pop("pattern", None), **options
        ).fit(texts)

    words, pairs = terms(pattern=r"\w+"), terms(pattern=r"\w+", ngram_range=(2, 2), min_df=2)
    runs = terms(analyzer="char_wb", ngram_range=(2, 5), min_df=2)
    rows = texts + new
    first = normalize(sp.hstack([words.transform(rows), pairs.transform(rows)]))
    expected = normalize(sp.hstack([first, normalize(runs.transform(rows))]))
    found = sp.vstack([matrix, columns.read(new, CONTEXT)])
    assert found.shape == expected.shape
    assert_allclose((found @ found.T).toarray(), (expected @ expected.T).toarray(), atol=1e-5)


def test_the_hashes_that_saved_models_hold_do_not_change():
    def absorb(values, state=0x243F6A8885A308D3):
        for value in values:
            state = (state ^ value) * 0x9E3779B97F4A7C15 % 2**64
            state ^= state >> 32
        return state % 2**32

    a, b = (absorb(word) & ~1 for word in (b"a", b"b"))
    pair = absorb([a, b], 0x243F6A8885A308D3 ^ (2**64 - 1)) & ~1
    runs = [absorb(run) | 1 for run in (b" a", b"a ", b" a ", b" b", b"b ", b" b ")]
    terms = learn_columns(["a b", "a  b"], CONTEXT)[0].parts[0][1]
    assert terms.hashes.tolist() == sorted([a, b, pair, *runs])


def test_case_spaces_and_unicode_form_do_not_matter():
    columns = learn_columns([*sentences(50), "café strasse"], CONTEXT)[0]
    rows = columns.read(
        ["café strasse", " CAFE\u0301\u00a0\nStraße", "\ud800\0", ""], CONTEXT
    ).toarray()
    assert rows[0].any()
    assert_array_equal(rows[0], rows[1])
    assert not rows[2:].any()


def test_threads_do_not_change_the_rows():
    texts = sentences(1500)
    assert (learn_columns(texts, CONTEXT)[1] != learn_columns(texts, (3, None))[1]).nnz == 0


def draw(letters, length, count=200):
    return ["".join(row) for row in np.random.default_rng(0).choice(list(letters), (count, length))]


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (sentences(200), "text"),
        (draw("的一是不了人我在有他", 12), "text"),
        ([f"/shop/shoes/{each}" for each in draw("abc", 9)], "text"),
        (sentences(5) * 40, "category"),
        ([f"Order {i}" for i in range(200)], "left out"),
        (draw("0123456789abcdef", 32), "left out"),
        (
            ["-".join([each[:8], each[8:12], each[12:]]) for each in draw("0123456789abcdef", 24)],
            "left out",
        ),
    ],
)
def test_text_is_told_from_categories_and_ids(cells, kind):
    columns = learn_columns(pd.DataFrame({"it": cells, "x": np.arange(200) % 2}), CONTEXT)[0]
    assert columns.readings[0].kind == kind


def test_single_words_are_text_where_they_are_all_there_is():
    columns, matrix = learn_columns(["walking", "talking", "zebra"], CONTEXT)
    new = columns.read(["stalking"], CONTEXT)
    assert np.sign((new @ matrix.T).toarray()).tolist() == [[1, 1, 0]]

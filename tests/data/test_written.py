"""Numbers and dates that a file holds as text."""

import datetime
import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from safessl._data.columns import learn_columns

CONTEXT = (1, None)
N = 200
RNG = np.random.default_rng(0)
AMOUNTS = np.round(RNG.normal(900, 1500, N), 2)
MOMENTS = pd.Series(pd.Timestamp("2019-01-01") + pd.to_timedelta(RNG.integers(0, 2e6, N), "min"))
DAYS = MOMENTS.dt.floor("D")


def table(cells):
    return pd.DataFrame({"it": cells, "other": np.arange(len(cells)) % 2})


def learn(cells):
    return learn_columns(table(cells), CONTEXT)


def swapped(text):
    return text.translate(str.maketrans(",.", ".,"))


SPELLINGS = {
    "padded": lambda x: f"  {x} ",
    "exponent": lambda x: f"{x:.6E}",
    "plus": lambda x: f"{x:+}",
    "apostrophe": lambda x: f"'{x}",
    "thousands": lambda x: f"{x:,}",
    "decimal comma": lambda x: swapped(f"{x}"),
    "both swapped": lambda x: swapped(f"{x:,}"),
    "thin spaces": lambda x: swapped(f"{x:,}").replace(".", "\u202f"),
    "Swiss": lambda x: f"{x:,}".replace(",", "'"),
    "dollars": lambda x: f"${x:,.2f}",
    "some dollars": lambda x: f"${x}" if x > 3000 else f"{x}",
    "euros": lambda x: swapped(f"{x:,.2f}") + "\u00a0€",
    "currency code": lambda x: f"USD {x}",
    "brackets": lambda x: f"(${-x:,.2f})" if x < 0 else f"${x:,.2f}",
    "minus sign": lambda x: f"{x}".replace("-", "\N{MINUS SIGN}"),
    "minus last": lambda x: f"{-x}-" if x < 0 else f"{x}",
    "percent": lambda x: f"{x}%",
    "unit": lambda x: f"{x} kg",
    "unit without a space": lambda x: f"{x}km/h",
    "area": lambda x: f"{x} sq ft",
    "square meters": lambda x: f"{x} m²",
    "full width": lambda x: "".join(chr(ord(letter) + 0xFEE0) for letter in f"{x}"),
}


@pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)
def test_numbers_are_read_however_they_are_written(spell):
    cells, expected = [spell(x) for x in AMOUNTS.tolist()], learn(AMOUNTS)[1]
    columns, matrix = learn(cells)
    assert_array_equal(matrix, expected)
    assert not columns.as_given
    for i in range(0, 40, 2):
        assert_array_equal(columns.read(table([cells[i]]), CONTEXT), expected[[i]])


@pytest.mark.parametrize(
    ("strays", "count"),
    [(["#DIV/0!", "ca. 12", "1O", "3M"], 4), (["?", "n/a", "-"], 150), (["<0.5"], 60)],
)
def test_cells_that_are_no_numbers_become_gaps(strays, count):
    cells = [*np.resize(strays, count), *map(str, AMOUNTS[count:])]
    columns, matrix = learn(cells)
    assert_array_equal(matrix, learn(np.where(np.arange(N) < count, np.nan, AMOUNTS))[1])
    assert columns.readings[0].note.startswith(f"{count} cells that are not numbers")


@pytest.mark.parametrize(
    ("cells", "named"),
    [
        ([f"{x:,}" for x in range(990, 1190)], "1,000"),
        ([f"1.{x} €" for x in range(100, 300)], "1.100 €"),
        (["1,5", "2.5"] * 100, "1,5"),
        (["5%", "0.05"] * 100, "0.05"),
        ([f"{'$€'[x % 2]}{x}" for x in range(N)], r"\$0"),
        ([f"${x}" for x in range(N - 1)] + ["€7"], "€7"),
        ([f"{x} {['g', 'kg'][x % 2]}" for x in range(N)], "0 g"),
        ([f"{x}.5{'kM'[x % 2]}" for x in range(N)], "1.5M"),
        ([f"${x}.5{'KM'[x % 2]}" for x in range(N)], r"\$\d"),
        ([f"{'<' * (x % 3 == 0)}{x}.5" for x in range(N)], "<0.5"),
        ([f"{'>' * (x % 3 == 0)}{x}" for x in range(N)], ">0"),
        ([f"Rp {x}.000" for x in range(N)], "Rp 0.000"),
        ([f"{x}.5 ± 0.3" for x in range(N)], "0.5 ±"),
    ],
)
def test_numbers_in_doubt_are_an_error(cells, named):
    with pytest.raises(ValueError, match=f"Column 'it'.*'{named}.*cannot be read for sure"):
        learn(cells)


def test_new_rows_are_held_to_the_fitted_spelling():
    typed, comma = learn(AMOUNTS)[0], learn([swapped(str(x)) for x in AMOUNTS])[0]

    def read(columns, *cells):
        return columns.read(table(list(cells)), CONTEXT)[:, 0].tolist()

    assert read(typed, "1,5", "$2", "?") == read(typed, 1.5, 2, np.nan)
    assert read(comma, "1,200", "1.200") == read(typed, 1.2, 1200)
    for columns, cell in [(typed, "1,200"), (typed, "5%"), (typed, "5 kg"), (comma, "1.5")]:
        with pytest.raises(ValueError, match=f"'it'.*'{cell}'"):
            read(columns, cell)


@pytest.mark.parametrize(
    "values",
    [
        ["0", "1", "2", "3+"],
        ["1-10", "11-50", "51-200"],
        ["1st", "2nd", "3rd"],
        ["< 1 year", "1 year", "2 years", "10+ years"],
        ["3 days", "2 weeks", "1 month"],
        ["1.2.10", "1.3.11", "2.0.10"],
        ["10.0.0.1", "10.0.0.2"],
        [f"{row}{seat}" for row in range(1, 11) for seat in "ABC"],
        [f"{row}{seat}" for row in range(1, 21) for seat in ("", "A")],
        ["3 Musketeers", "7 Up", "Fanta", "Sprite"],
        ["01/02/2024", "01/03/2024", "01/04/2024"],
        [f"{x} {street}" for x in range(1, 16) for street in ("Broadway", "Main")],
        [*(f"{x}.01" for x in range(240, 260)), *(f"V{x}" for x in range(10))],
        [f"E{x}.9" for x in range(50)],
        ["2-door", "4-door"],
        ["May", "June", "July"],
    ],
    ids=lambda values: values[-1],
)
def test_codes_and_grades_are_categories(values):
    columns, matrix = learn(np.resize(values, N))
    assert (columns.readings[0].kind, matrix.shape[1]) == ("category", len(values) + 1)


@pytest.mark.parametrize(
    ("dates", "form"),
    [
        *[(DAYS, form) for form in ("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%-m/%-d/%y", "%d.%m.%Y")],
        *[(DAYS, form) for form in ("%d-%b-%y", "%B %-d, %Y", "%a, %d %b %Y", "%Y年%-m月%-d日")],
        (DAYS, "%-d.%-m.%y"),
        (MOMENTS, "%Y-%m-%dT%H:%M:%S.000Z"),
        (MOMENTS, "%m/%d/%Y %-I:%M %p"),
        (MOMENTS, "%d.%m.%Y, %H:%M"),
        (MOMENTS.dt.tz_localize("UTC").dt.tz_convert("America/St_Johns"), "%Y-%m-%d %H:%M:%S%z"),
        (DAYS - pd.to_timedelta(DAYS.dt.day - 1, "D"), "%b %Y"),
        (DAYS - pd.to_timedelta(DAYS.dt.day - 1, "D"), "%Y-%m"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_dates_are_read_however_they_are_written(dates, form):
    cells, expected = dates.dt.strftime(form).tolist(), learn(dates)[1]
    columns, matrix = learn(cells)
    assert_array_equal(matrix, expected)
    for i in range(0, 40, 2):
        assert_array_equal(columns.read(table([cells[i]]), CONTEXT), expected[[i]])


def test_a_date_gives_its_time_and_its_place_in_each_cycle():
    columns, matrix = learn(MOMENTS)
    time, *circles = matrix[:, columns.sources == 0].T
    assert np.corrcoef(time, MOMENTS.astype("int64"))[0, 1] > 0.99999
    year, _, day = np.arctan2(circles[3:], circles[:3]) / (2 * np.pi)
    for turns, expected, slack in [
        (day, (MOMENTS.dt.hour + MOMENTS.dt.minute / 60) / 24, 1e-5),
        (year, MOMENTS.dt.day_of_year / 365, 0.01),
    ]:
        assert np.abs((turns - expected + 0.5) % 1 - 0.5).max() < slack
    weekly = learn(DAYS)[1][:, [3, 5]].round(4)
    assert len(np.unique(np.c_[weekly + 0.0, DAYS.dt.day_of_week], axis=0)) == 7


def test_times_and_durations_are_numbers():
    since = MOMENTS - DAYS
    expected = learn(since.dt.total_seconds() + 0.5)[1][:, 0]
    deltas = [datetime.timedelta(seconds=each) for each in since.dt.total_seconds()]
    forms = [since, pd.Series(deltas, dtype=object), since.astype(str), MOMENTS.dt.time]
    for cells in [*forms, MOMENTS.dt.strftime("%I:%M %p")]:
        columns, matrix = learn(cells)
        assert_allclose(matrix[:, columns.sources == 0][:, 0], expected, atol=1e-6)


def test_day_and_month_are_never_guessed():
    early = DAYS[DAYS.dt.day <= 12].dt.strftime("%d/%m/%Y").tolist()
    for cells in (early, ["13/01/2020", "01/13/2020", *early]):
        with pytest.raises(ValueError, match=r"'it' holds dates.*day or the month first"):
            learn(cells)
    with pytest.raises(ValueError, match="'01/13/2020'"):
        learn(["13/01/2020", *early])[0].read(table(["01/13/2020"]), CONTEXT)
    with pytest.raises(ValueError, match="'01/02/2020'"):
        learn(DAYS)[0].read(table(["01/02/2020"]), CONTEXT)


LINES = [f"{i % 50},{i / 7},{i * i},{'ab'[i % 2]}\n" for i in range(90)]
CSV = "age,size,price,plan\n" + "".join(LINES)


@pytest.mark.parametrize(
    ("text", "position"), [("Report,,,\n,,,\n" + CSV, 1), ("A,B,,\n" + CSV, 0), (CSV + CSV, 90)]
)
def test_a_header_among_the_rows_is_refused(text, position):
    with pytest.raises(ValueError, match=f"position {position} looks like a header.*'age', 'size'"):
        learn_columns(pd.read_csv(io.StringIO(text)), CONTEXT)


@pytest.mark.parametrize("row", ["lost,lost,lost,a", "?,-,#REF!,a", "old,big,3,a"])
def test_a_row_of_stray_cells_is_no_header(row):
    assert len(learn_columns(pd.read_csv(io.StringIO(CSV + row)), CONTEXT)[1]) == 91


def test_a_table_whose_only_column_was_the_label_is_refused():
    table = pd.read_csv(io.StringIO(CSV.replace(",", ";")))
    with pytest.raises(ValueError, match=r"no columns.*separator"):
        learn_columns(table.iloc[:, :-1], CONTEXT)

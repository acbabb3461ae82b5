import datetime
import json
import pickle
import re
from dataclasses import fields, replace
from html import unescape

import numpy as np
import pytest
from estimators import X, Y, make
from write_saved_models import FOLDER

from safessl import S4VM, UMVP, CandidateReport, ClassReport, ColumnReading, Estimate, SafetyReport
from safessl._safe.typos import find_typos

REPORT = SafetyReport(
    "SafeClassifier",
    "f1_macro",
    10,
    1990,
    candidates=(
        CandidateReport("graph", 0.75, 0.8, 0.05, held_out_score=0.9, evidence=0.4),
        CandidateReport("<i>mine</i>", 0.25, 1.0, np.nan),
    ),
    changes={("<b>", "a & b"): 30, ("a & b", "<b>"): 12},
    worst_case_gain=0.021,
    penalty=2,
    failures={"<script>": "ValueError: 1 < 2"},
    notes=("Used <low-rank> features.",),
    accuracy=Estimate(0.8, 0.7, 0.875),
    gain=Estimate(0.02, -0.01, 0.05),
    score=Estimate(0.6, 0.5, 0.7),
    score_gain=Estimate(0.03, -0.02, 0.08),
    representative=False,
    bias="they are harder",
    classes=(
        ClassReport("<b>", 6, 0.6, Estimate(0.9, 0.7, 1.0)),
        ClassReport("a & b", 3, 0.3, Estimate(0.5, 0.2, 0.8)),
        ClassReport("a &b", 1, 0.1, Estimate(0.1, 0.0, 1.0)),
    ),
    n_suspects=1,
    suspects=((7, "<b>", "a & b"),),
    foreign_share=0.25,
    typos=(("a &b", "a & b"),),
    columns=(ColumnReading("<id>\x1b[2J\n", "left out", "an id"),),
)
IN_ORDER = [
    "10 labeled and 1,990 unlabeled",
    "accuracy 80.0% 70.0% to 87.5%",
    "gain over the baseline +2.0% -1.0% to +5.0%",
    "f1_macro 60.0% 50.0% to 70.0%",
    "gain in f1_macro +3.0%",
    "always guessing '<b>' 60.0%",
    "do not look like a random draw: they are harder",
    "An Audit",
    "a & b 3 30.0% 50% 20% to 80%",
    "1 label may be wrong: row 7 ('<b>', looks like 'a & b')",
    "About 25% of the unlabeled rows",
    "typo: 'a &b' for 'a & b'",
    "Left out <script>: ValueError",
    r"<id>\x1b[2J\n: left out (an id)",
    "Changed 42 of the baseline's 1,990 labels: 30 from <b> to a & b",
    "Used <low-rank> features.",
    "held-out score trust cap",
    "graph 90.0% 0.40 0.80 0.75 +5.0%",
    "weights within the caps",
    "+2.10 points",
    "wrong change 2 times",
    "neither a promise nor an estimate",
]


def words(text):
    return " ".join(text.split())


def test_text_says_what_the_reader_needs_first():
    text = words(str(REPORT))
    places = [text.index(part) for part in IN_ORDER]
    assert places == sorted(places)


def test_html_says_the_same_and_keeps_names_as_text():
    html = REPORT._repr_html_()
    assert set(re.findall(r"</?(\w+)", html)) == {
        *["div", "p", "strong", "table", "tr", "th", "td", "ul", "li"]
    }
    shown = words(unescape(re.sub("<[^>]*>", " ", html)))
    assert shown == words(re.sub(r"^  - ", "", str(REPORT), flags=re.MULTILINE))


def test_the_dict_is_json_and_has_every_field():
    found = json.loads(json.dumps(REPORT.to_dict(), allow_nan=False))
    assert found == REPORT.to_dict()
    assert {each.name for each in fields(REPORT)} < set(found)
    assert found["accuracy"] == {"value": 0.8, "low": 0.7, "high": 0.875}
    assert found["changes"][0] == {"from": "<b>", "to": "a & b", "count": 30}
    assert found["candidates"][1]["gain"] is None
    odd = ClassReport(datetime.date(2020, 1, 2), np.int64(1), np.float32(0.5))
    as_json = json.dumps(replace(REPORT, classes=(odd,)).to_dict()["classes"])
    assert as_json == '[{"label": "2020-01-02", "n_labels": 1, "share": 0.5, "recall": null}]'


def test_long_lists_are_cut_to_what_matters_but_not_in_the_dict():
    classes = [ClassReport(f"c{i}", 2, 0.005, Estimate(1 - i / 150, 0, 1)) for i in range(150)]
    columns = [ColumnReading(f"x{i}" * 30, "category", f"{i} categories") for i in range(499)]
    columns.append(ColumnReading("lost", "left out", "an id"))
    report = replace(REPORT, classes=tuple(classes), columns=tuple(columns))
    text = str(report)
    assert len(text.splitlines()) < 90
    assert max(map(len, text.splitlines())) <= 100
    assert "c149 " in text
    assert "c100 " not in text
    assert "lost: left out" in text
    assert "480 more" in text
    assert [len(report.to_dict()[key]) for key in ("classes", "columns")] == [150, 500]


def test_a_fallback_gives_its_reason():
    assert "No change was safe" in str(replace(REPORT, fell_back=True))
    assert "no unlabeled rows" in str(SafetyReport("S4VM", "accuracy", 10, 0, fell_back=True))


@pytest.mark.parametrize("kind", [S4VM, UMVP])
def test_the_published_methods_count_classes_and_estimate_nothing(kind):
    report = make(kind).fit(X, Y).report_
    assert report.accuracy is report.gain is report.representative is None
    assert [each.n_labels for each in report.classes] == np.bincount(Y[Y >= 0]).tolist()
    assert "no estimate of the accuracy" in str(report)


def test_a_report_of_the_first_release_has_every_field():
    report = pickle.loads((FOLDER / "format1" / "SafeClassifier.pickle").read_bytes())[0].report_
    assert set(vars(report)) == {each.name for each in fields(report)}
    assert "no estimate of the accuracy" in str(report)
    assert report.to_dict()["accuracy"] is None


def test_a_figure_that_rounds_to_zero_has_no_minus():
    tiny = Estimate(-1e-5, -2e-5, -1e-6)
    member = CandidateReport("graph", 0.75, 0.8, -1e-5)
    report = replace(REPORT, gain=tiny, score_gain=tiny, candidates=(member,))
    assert "-0.0" not in f"{report} {tiny} {tiny!r}"


def test_only_a_lone_name_near_a_usual_one_is_a_typo():
    names = ["billing", "biling", "Billing ", "spam", "sapm", "room 11", "room 12", "eggs", "spams"]
    assert dict(find_typos(names, np.array([9, 1, 1, 9, 1, 9, 1, 1, 2]))) == {
        "biling": "billing",
        "Billing ": "billing",
        "sapm": "spam",
    }
    for pair in [
        ("tropical storm", "subtropical storm"),
        ("2-Wheel Drive, Front", "2-Wheel Drive, Rear"),
    ]:
        assert find_typos(list(pair), np.array([9, 1])) == ()
    assert find_typos([10, 100], np.array([9, 1])) == ()

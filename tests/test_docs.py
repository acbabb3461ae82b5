"""The manual runs as written."""

import ast
import doctest
import importlib
import inspect
import re
import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import safessl

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
PUBLIC = {name: getattr(safessl, name) for name in safessl.__all__}
PUBLIC["DaskClassifier"] = importlib.import_module("safessl.dask").DaskClassifier
# Results that users receive and never build; the functions that return them have the examples.
RESULTS = ("CandidateReport", "ColumnReading", "Combination", "SafetyEvaluation")


@pytest.fixture(autouse=True)
def scratch_folder_and_no_windows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    yield
    plt.close("all")


def run_example(name):
    return runpy.run_path(str(ROOT / "docs" / "examples" / f"{name}.py"), run_name="__main__")


def test_the_text_example_gains():
    found = run_example("text_with_few_labels")
    assert found["safe"] > found["supervised"]
    assert found["evaluation"].mean_gain["SafeClassifier"] > 0


def test_the_combine_example_gains_where_one_model_loses():
    accuracy = run_example("combine_your_models")["accuracy"]
    assert accuracy["self-training"] < accuracy["baseline"] < accuracy["combined"]


def test_the_three_class_example_finds_the_foreign_rows():
    found = run_example("three_classes")
    assert found["recognized"] > 0.9
    assert Path("three_classes.png").exists()


@pytest.mark.parametrize("page", ["README.md", "docs/guide.md"])
def test_python_blocks(page):
    blocks = re.findall(
        r"^```python\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE
    )
    assert blocks
    exec(compile("\n".join(blocks), page, "exec"), {"__name__": "__main__"})


@pytest.mark.parametrize("name", [name for name in PUBLIC if name not in RESULTS])
def test_docstring_examples(name):
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE)
    for test in doctest.DocTestFinder().find(PUBLIC[name], name, globs={}):
        runner.run(test)
    assert runner.tries > 0
    assert runner.failures == 0


@pytest.mark.parametrize("name", [name for name in PUBLIC if name not in RESULTS])
def test_every_parameter_is_in_the_docstring_and_the_reference(name):
    reference = (ROOT / "docs" / "api.md").read_text()
    assert re.search(rf"`{name}\b", reference)
    if name == "SafetyReport":  # its fields are documented as attributes
        return
    for key, parameter in inspect.signature(PUBLIC[name]).parameters.items():
        assert re.search(rf"\b{key}\b[\w, ]* :", PUBLIC[name].__doc__), key
        if parameter.default is not parameter.empty:
            shown = map(ast.literal_eval, re.findall(rf"\b{key}=(\(\)|[^`,)]+)", reference))
            assert parameter.default in shown, f"docs/api.md lacks {key}={parameter.default!r}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", prose):
        assert (page.parent / target).exists(), target

"""`save` and `load`: round trips, accepted types, invalid files and atomic writes."""

import os
import pickle
import sys
import zipfile

import joblib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
import skops.io
from estimators import TRUTH, X, Y, assert_same_outputs, every_kind_of_model, outputs
from saved_objects import FIXTURE_DIRECTORY
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.semi_supervised import SelfTrainingClassifier
from sklearn.tree import DecisionTreeClassifier
from write_saved_models import answers, small_model

from safessl import (
    S3VM,
    S4VM,
    SVM,
    AcceptanceDisplay,
    Audit,
    Estimate,
    SafeClassifier,
    load,
    make_tickets,
    save,
)
from safessl._serialization import migrations

MODEL = SVM().fit(X, Y)


class UserSVM(SVM):
    pass


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.skops"


@pytest.fixture
def round_trip(path):
    def save_and_load(model, trusted=()):
        save(model, path)
        return load(path, trusted)

    return save_and_load


@pytest.fixture(scope="module")
def tickets():
    """Return a table with ids, dates, categories, numbers and texts, its y, and its true labels."""
    table, topics = make_tickets(200)
    return table.astype({"channel": "category"}), topics.where(np.arange(200) < 60), topics


@every_kind_of_model
def test_estimator_round_trips(cls, parameters, round_trip):
    model, rows = small_model(cls, **parameters)
    loaded, unfitted = round_trip([model, clone(model)])
    assert vars(loaded).keys() == vars(model).keys()
    assert_same_outputs(outputs(loaded, rows), outputs(model, rows))
    assert unfitted.get_params() == model.get_params()


@pytest.mark.parametrize(
    "fixture_path",
    sorted(FIXTURE_DIRECTORY.glob("format[12]/*-*.pickle")),
    ids=lambda path: f"{path.parent.name}-{path.stem}",
)
def test_migrated_model_round_trips(fixture_path, round_trip):
    model, rows, _ = pickle.loads(fixture_path.read_bytes())
    np.testing.assert_equal(answers(round_trip(model), rows), answers(model, rows))


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.table])
def test_table_model_and_its_audit_round_trip(convert, tickets, round_trip):
    table, y, topics = tickets
    table = convert(table)
    model = SafeClassifier(warm_start=True, random_state=0).fit(table, y)
    audit = Audit(model, table, n=30, random_state=0)
    loaded_model, loaded_audit = round_trip((model, audit))
    assert_same_outputs(outputs(loaded_model, table), outputs(model, table))
    assert loaded_model.report_.to_dict() == model.report_.to_dict()
    assert loaded_model.explain(table).equals(model.explain(table))
    labels = topics.iloc[audit.rows]
    assert loaded_audit.conclude(labels) == audit.conclude(labels)
    assert round_trip(loaded_audit).conclude(labels) == audit.conclude(labels)


def test_pickled_audit_keeps_x_after_a_save(round_trip):
    model = S4VM(n_candidates=2, random_state=0).fit(X, Y)
    audit = Audit(model, X, n=20, random_state=0)
    round_trip(audit)
    model, audit = pickle.loads(pickle.dumps((model, audit)))
    model.fit(X, np.where(Y < 0, -1, 1 - Y))
    with pytest.raises(ValueError, match="have changed"):
        audit.conclude(TRUTH[audit.rows])


def test_user_estimators_load_only_if_trusted(tickets, path):
    table, y, _ = tickets
    model = SafeClassifier(
        baseline=RandomForestClassifier(3, random_state=0),
        candidates=[SelfTrainingClassifier(LogisticRegression())],
        random_state=0,
    ).fit(table, y)
    save(model, path)
    trusted = [RandomForestClassifier, DecisionTreeClassifier, SelfTrainingClassifier]
    with pytest.raises(ValueError, match=r"not trusted: .*RandomForestClassifier.*trusted=\["):
        load(path)
    with pytest.raises(ValueError, match=r"trusted: \S+LogisticRegression, \S+\.Tree\. Loading"):
        load(path, trusted)
    loaded = load(path, [*trusted, LogisticRegression, "sklearn.tree._tree.Tree"])
    assert_same_outputs(outputs(loaded, table), outputs(model, table))


def test_user_subclass_loads_only_if_trusted(path):
    save(UserSVM().fit(X, Y), path)
    with pytest.raises(ValueError, match=r"not trusted: \S+UserSVM"):
        load(path)
    assert type(load(path, [UserSVM])) is UserSVM


def test_untrusted_module_is_not_imported(path, tmp_path, monkeypatch):
    (tmp_path / "user_module.py").write_text("class Step: pass")
    monkeypatch.syspath_prepend(tmp_path)
    save([MODEL, __import__("user_module").Step()], path)
    del sys.modules["user_module"]
    with pytest.raises(ValueError, match=r"not trusted: user_module\.Step"):
        load(path)
    assert "user_module" not in sys.modules


@pytest.mark.parametrize("value", [np.log1p, os.getcwd, SVM, MODEL.fit])
def test_callable_is_not_accepted_by_default(value, path):
    skops.io.dump([MODEL, value], path)
    with pytest.raises(ValueError, match="not trusted"):
        load(path)


@pytest.mark.parametrize("trusted", [True, "sklearn.svm.SVC", SVM])
def test_trusted_must_be_a_collection(trusted, path):
    with pytest.raises(TypeError, match="trusted must be a list"):
        load(path, trusted)


@pytest.mark.parametrize("convert", [dict, frozendict, pd.Series])
@pytest.mark.parametrize("classes", [(False, True), np.array([False, True]), ("false", "true")])
def test_class_weight_keeps_its_keys(convert, classes, round_trip):
    class_weight = dict(zip(classes, [1.0, 5.0], strict=True))
    model = SVM(class_weight=convert(class_weight)).fit(X, np.asarray(classes)[TRUTH])
    assert round_trip(model).class_weight == class_weight


@pytest.mark.parametrize("convert", [sp.csr_matrix, sp.csc_array])
def test_sparse_fit_with_a_random_state_instance_round_trips(convert, round_trip):
    models = [cls(random_state=np.random.RandomState(0)).fit(convert(X), Y) for cls in (SVM, S3VM)]
    for loaded, model in zip(round_trip(models), models, strict=True):
        assert_same_outputs(outputs(loaded, X), outputs(model, X))


def test_plotted_display_is_saved_without_its_figure(round_trip):
    plt.switch_backend("agg")
    display = AcceptanceDisplay([0.6, 1.0, 0.9]).plot()
    loaded = round_trip(display)
    assert not hasattr(loaded, "figure_")
    expected = display.ax_.lines[0].get_xydata()
    np.testing.assert_array_equal(loaded.plot().ax_.lines[0].get_xydata(), expected)
    plt.close("all")


def write_other_archive(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("schema.json", "[]")


@pytest.mark.parametrize(
    "write_file",
    [
        lambda path: path.write_bytes(b""),
        lambda path: path.write_text("a,b\n1,2\n"),
        lambda path: joblib.dump(MODEL, path),
        lambda path: zipfile.ZipFile(path, "w").close(),
        lambda path: skops.io.dump({"a": np.arange(3)}, path),
        write_other_archive,
    ],
)
def test_other_file_is_refused(write_file, path):
    write_file(path)
    with pytest.raises(ValueError, match=r"model\.skops' is not a model file"):
        load(path)


def test_truncated_or_damaged_file_is_refused(path):
    save(MODEL, path)
    data = path.read_bytes()
    for size in range(1, len(data), len(data) // 20):
        for damaged in data[:size], data[:size] + data[size + 50 :]:
            path.write_bytes(damaged)
            with pytest.raises(ValueError, match="truncated or damaged"):
                load(path)


def test_missing_file_raises_file_not_found(path):
    with pytest.raises(FileNotFoundError, match=r"model\.skops"):
        load(path)


def test_newer_format_is_reported_before_untrusted_types(path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(migrations, "FORMAT_VERSION", 99)
        skops.io.dump([Estimate(0.5, 0.4, 0.6), LogisticRegression()], path)
    with pytest.raises(ValueError, match=r"^This model file was saved in format 99.*Upgrade"):
        load(path)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ([MODEL, lambda: 0], "skops cannot save"),
        ([MODEL, pd.DataFrame(X)], "skops cannot save"),
        (LogisticRegression(), "must be or contain a safessl object"),
        ("model.skops", r"save\(model, path\)"),
    ],
)
def test_unsupported_object_leaves_the_existing_file(model, message, path):
    path.write_bytes(b"existing")
    with pytest.raises(TypeError, match=message):
        save(model, path)
    assert path.read_bytes() == b"existing"


@pytest.mark.parametrize("error", [OSError("No space left on device"), KeyboardInterrupt()])
def test_failed_write_leaves_the_existing_file(error, path, monkeypatch):
    def raise_error(descriptor):
        raise error

    path.write_bytes(b"existing")
    monkeypatch.setattr(os, "fsync", raise_error)
    with pytest.raises(type(error)):
        save(MODEL, path)
    assert path.read_bytes() == b"existing"
    assert list(path.parent.iterdir()) == [path]


def test_save_keeps_permissions_and_symbolic_links(path, tmp_path):
    (tmp_path / "reference").touch()
    save(SVM(), str(path))
    assert path.stat().st_mode == (tmp_path / "reference").stat().st_mode
    path.chmod(0o640)
    (tmp_path / "link").symlink_to(path)
    save(MODEL, tmp_path / "link")
    assert path.stat().st_mode & 0o777 == 0o640
    assert_same_outputs(outputs(load(path), X), outputs(MODEL, X))

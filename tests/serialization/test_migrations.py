"""The class registry, and the tables of the migration to format 3."""

import copy
import pickle

import numpy as np
import pytest
from estimators import X, Y, every_kind_of_model
from saved_objects import FIXTURE_DIRECTORY
from write_saved_models import small_model

import safessl
from safessl._serialization import Serializable, registry, to_format3
from safessl._serialization.format2_layout import (
    STRUCT_TYPES,
    SUBCLASSES,
    get_struct_types,
)

released_formats = pytest.mark.parametrize("version", [1, 2])


class UserSVM(safessl.SVM):
    pass


@pytest.fixture(autouse=True)
def isolate_registry(monkeypatch):
    monkeypatch.setattr(registry, "_CLASSES", dict(registry._CLASSES))


def load_fixture(version, name="SafeClassifier-moons"):
    path = FIXTURE_DIRECTORY / f"format{version}" / f"{name}.pickle"
    return pickle.loads(path.read_bytes())[0]


def load_format2_fixtures():
    paths = (FIXTURE_DIRECTORY / "format2").rglob("*.pickle")
    return [pickle.loads(path.read_bytes())[0] for path in paths]


def walk_state(value, path=""):
    """Yield each dict in `value` with its path, which starts at the id of the nearest object."""
    if isinstance(value, Serializable):
        value, path = value.__getstate__(), value._class_id
    if isinstance(value, dict):
        yield path, value
        for key, item in value.items():
            yield from walk_state(item, f"{path}.{key}")
    elif isinstance(value, list | tuple):
        for item in value:
            yield from walk_state(item, path)


def list_key_paths(value):
    return {f"{path}.{key}" for path, state in walk_state(value) for key in state}


def test_duplicate_class_id_is_refused():
    with pytest.raises(ValueError, match=r"class_id='SVM'.*already registered"):
        type("Duplicate", (Serializable,), {}, class_id="SVM")
    assert registry.get_class("SVM") is safessl.SVM


def test_renamed_class_id_cannot_be_reused(monkeypatch):
    monkeypatch.setitem(to_format3.RENAMED_CLASSES, "Old", "New")
    with pytest.raises(ValueError, match=r"class_id='Old'.*reserved"):
        type("Reuse", (Serializable,), {}, class_id="Old")


def test_unknown_class_id_requests_an_upgrade():
    with pytest.raises(ValueError, match=r"'Future'.*Upgrade safessl"):
        safessl.blank("Future")


def test_user_subclass_keeps_its_type_and_is_migrated_like_its_base(monkeypatch):
    model = UserSVM().fit(X, Y)
    assert type(pickle.loads(pickle.dumps(model))) is UserSVM
    monkeypatch.setitem(to_format3.DEFAULTS, "SVM.added", 1)
    restored = object.__new__(UserSVM)
    restored.__setstate__(vars(model) | {"format_version": 2})
    assert restored.added == 1


@released_formats
def test_one_entry_renames_a_class(version, monkeypatch):
    old = load_fixture(version).pool_
    monkeypatch.setitem(to_format3.RENAMED_CLASSES, "Pool", "Renamed")
    cls = type("RenamedClass", (Serializable,), {}, class_id="Renamed")
    monkeypatch.setitem(to_format3.DEFAULTS, "Pool.added", 1)  # still under the old id
    new = load_fixture(version).pool_
    assert type(new) is cls
    assert vars(new).keys() == {*vars(old), "added"}
    assert copy.copy(new).__reduce_ex__(5)[1] == ("Renamed",)


def test_renamed_class_loads_from_a_model_file(monkeypatch):
    monkeypatch.setitem(to_format3.RENAMED_CLASSES, "Estimate", "Renamed")
    cls = type("RenamedClass", (Serializable,), {"__module__": __name__}, class_id="Renamed")
    monkeypatch.setitem(globals(), "RenamedClass", cls)
    loaded = safessl.load(FIXTURE_DIRECTORY / "format2" / "objects" / "Estimate.skops")
    assert type(loaded) is cls
    assert loaded.value == 0.9


def test_model_file_is_resolved_by_id_and_not_by_class_name(tmp_path, monkeypatch):
    safessl.save(safessl.Estimate(0.5, 0.4, 0.6), tmp_path / "model")
    del registry._CLASSES["Estimate"]
    for name in "FirstName", "SecondName":
        cls = type(name, (Serializable,), {"__module__": "safessl"}, class_id="Estimate")
        monkeypatch.setattr(safessl, name, cls, raising=False)
        loaded = safessl.load(tmp_path / "model")
        assert (type(loaded), loaded.value) == (cls, 0.5)
        safessl.save(loaded, tmp_path / "model")
        del registry._CLASSES["Estimate"]


@released_formats
def test_one_entry_renames_an_attribute_of_every_subclass(version, monkeypatch):
    def list_states():
        states = walk_state(load_fixture(version, "SafeClassifier-own"))
        return [(path, state) for path, state in states if path in SUBCLASSES["Member"]]

    old_states = list_states()
    monkeypatch.setitem(to_format3.RENAMED_KEYS, "Member.name", "renamed")
    assert {"BuiltIn", "Wrapped"} <= {path for path, _ in old_states}
    for (_, old), (_, new) in zip(old_states, list_states(), strict=True):
        assert "name" not in new
        assert new["renamed"] == old["name"]


@released_formats
def test_one_entry_renames_a_field_wherever_its_struct_occurs(version, monkeypatch):
    old_paths = list_key_paths(load_fixture(version))
    monkeypatch.setitem(to_format3.RENAMED_KEYS, "Rows.norms", "renamed")
    assert sum(path.endswith(".norms") for path in old_paths) >= 5
    expected = {path.replace(".norms", ".renamed") for path in old_paths}
    assert list_key_paths(load_fixture(version)) == expected


def test_field_is_renamed_in_one_alternative_of_a_variant(monkeypatch):
    monkeypatch.setitem(to_format3.RENAMED_KEYS, "Forest.columns", "renamed")
    states = walk_state(load_format2_fixtures())
    functions = [state for path, state in states if path == "BuiltIn.function"]
    assert {"renamed" in state for state in functions if "roots" in state} == {True}
    assert {"renamed" in state for state in functions if "constant" in state} == {False}


def test_shared_dict_is_migrated_once(monkeypatch):
    """Migrating twice would undo a swap of two keys."""
    views = {"sharpness": 1.0, "shortest": 2.0}
    renames = {"Views.sharpness": "shortest", "Views.shortest": "sharpness"}
    monkeypatch.setattr(to_format3, "RENAMED_KEYS", renames)
    for _ in range(2):
        migrated = to_format3.migrate_state("Landmarks", {"views": views})
        assert migrated["views"] == {"shortest": 1.0, "sharpness": 2.0}
    assert views == {"sharpness": 1.0, "shortest": 2.0}


def test_shared_arrays_stay_shared():
    model = load_fixture(2)
    nodes = model.pool_.shared["views"]["nodes"]
    assert nodes["values"] is model.landmarks_.views["nodes"]["values"]


@released_formats
def test_one_entry_adds_a_default(version, monkeypatch):
    defaults = {
        "Pool.added": [],
        "Consensus.added": lambda old: old["shift"] + 1,
        "SafetyReport.added": None,
    }
    for name, default in defaults.items():
        monkeypatch.setitem(to_format3.DEFAULTS, name, default)
    model = load_fixture(version)
    assert model.pool_.added == []
    assert model.pool_.added is not defaults["Pool.added"]
    assert model.report_.added is None
    consensus = model.pool_.consensus
    np.testing.assert_array_equal(consensus["added"], consensus["shift"] + 1)


def test_fitted_attribute_is_not_added_to_an_unfitted_estimator(monkeypatch):
    monkeypatch.setitem(to_format3.DEFAULTS, "Classifier.added_", 1)
    assert load_fixture(2, "SVM").added_ == 1
    assert "added_" not in to_format3.migrate_state("SVM", safessl.SVM().get_params())


def test_current_format_is_not_migrated(monkeypatch):
    monkeypatch.setitem(to_format3.RENAMED_KEYS, "Estimate.low", "renamed")
    assert pickle.loads(pickle.dumps(safessl.Estimate(0.5, 0.4, 0.6))).low == 0.4


def test_layout_and_tables_match_the_format2_fixtures(monkeypatch):
    """Every struct has a type, and every table entry names a type or key that exists."""
    renamed_keys, defaults = to_format3.RENAMED_KEYS, to_format3.DEFAULTS
    monkeypatch.setattr(to_format3, "RENAMED_KEYS", {})
    monkeypatch.setattr(to_format3, "DEFAULTS", {})
    keys, untyped_keys, migrate_dict = set(), set(), to_format3._migrate_dict

    def record_keys(types, state):
        keys.update(f"{owner}.{key}" for owner in types for key in state)
        for key, value in state.items():
            if isinstance(value, dict) and not get_struct_types(types, key, value):
                untyped_keys.add(key)
        return migrate_dict(types, state)

    monkeypatch.setattr(to_format3, "_migrate_dict", record_keys)
    load_format2_fixtures()
    mappings = {"candidates_", "changes", "class_weight", "failures", "scores"}
    assert untyped_keys == mappings
    assert {*STRUCT_TYPES, *renamed_keys} <= keys
    assert not defaults.keys() & keys
    types = {name.partition(".")[0] for name in keys}
    assert {name.partition(".")[0] for name in defaults} <= types
    assert {*to_format3.RENAMED_CLASSES, *set.union(*SUBCLASSES.values())} <= types


@pytest.fixture(scope="module")
def migrated_key_paths():
    return list_key_paths(load_format2_fixtures())


@every_kind_of_model
def test_migration_supplies_every_key_of_a_new_fit(cls, parameters, migrated_key_paths):
    """A failure means that `DEFAULTS` or `RENAMED_KEYS` lacks an entry."""
    known_ids = {path.partition(".")[0] for path in migrated_key_paths}
    paths = list_key_paths(small_model(cls, **parameters)[0])
    assert {path for path in paths if path.partition(".")[0] in known_ids} <= migrated_key_paths

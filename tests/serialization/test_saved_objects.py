"""Load the pickles and model files of every public class, in every format that has them."""

import os
import pickle
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from saved_objects import FIXTURE_DIRECTORY, assert_outputs_close, compute_outputs

import safessl
from safessl._serialization import Serializable, migrations, registry

PICKLE_PATHS = sorted(FIXTURE_DIRECTORY.glob("format*/objects/*.pickle"))
PUBLIC_CLASSES = [name for name in safessl.__all__ if isinstance(getattr(safessl, name), type)]


def check_fixture(path):
    """Check the pickle at `path`, and the model file of the same object."""
    instance, expected = pickle.loads(path.read_bytes())
    for loaded in instance, safessl.load(path.with_suffix(".skops")):
        assert type(loaded).__name__ == path.stem.partition("-")[0]
        assert_outputs_close(compute_outputs(path.stem, loaded), expected)


def run_python(*arguments, package_directory=None):
    search_path = os.pathsep.join(map(str, filter(None, [package_directory, *sys.path])))
    environment = os.environ | {"PYTHONPATH": search_path}
    command = [sys.executable, *map(str, arguments)]
    process = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    return process.stdout.split()


@pytest.mark.parametrize("path", PICKLE_PATHS, ids=lambda path: f"{path.parts[-3]}-{path.stem}")
def test_fixture_gives_the_same_outputs(path):
    check_fixture(path)


@pytest.mark.parametrize("name", [*PUBLIC_CLASSES, "DaskClassifier"])
def test_public_class_has_an_id_and_a_fixture(name):
    cls = getattr(safessl.dask if name == "DaskClassifier" else safessl, name)
    assert registry.is_registered(cls._class_id, cls)
    assert list((FIXTURE_DIRECTORY / f"format{migrations.FORMAT_VERSION}").rglob(f"{name}.pickle"))


def test_every_registered_class_occurs_in_a_fixture(monkeypatch):
    restored, set_state = set(), Serializable.__setstate__

    def record_class(instance, state):
        restored.add(instance._class_id)
        set_state(instance, state)

    monkeypatch.setattr(Serializable, "__setstate__", record_class)
    for path in (FIXTURE_DIRECTORY / f"format{migrations.FORMAT_VERSION}").rglob("*.pickle"):
        pickle.loads(path.read_bytes())
    assert restored == registry._CLASSES.keys()


def test_dask_classifier_loads_before_its_module_is_imported():
    program = """
import sys, safessl
print("dask" in sys.modules, type(safessl.load(sys.argv[1])).__name__)"""
    path = FIXTURE_DIRECTORY / "format2" / "objects" / "DaskClassifier.skops"
    assert run_python("-c", program, path) == ["False", "DaskClassifier"]


def test_fixtures_load_after_the_private_packages_move(tmp_path):
    package = shutil.copytree(Path(safessl.__file__).parent, tmp_path / "safessl")
    names = {path.parent.name for path in package.glob("_*/__init__.py")} - {"_serialization"}
    for name in names:
        (package / name).rename(package / f"{name}_moved")
    pattern = re.compile(rf"(from \.+(?:{'|'.join(names)}))\b")
    for path in package.rglob("*.py"):
        path.write_text(pattern.sub(r"\1_moved", path.read_text()))

    # The pickle imports safessl itself, through a private path that no longer exists.
    program = "import pickle, sys; print(type(pickle.load(open(sys.argv[1], 'rb'))[0]).__module__)"
    path = FIXTURE_DIRECTORY / "format2" / "objects" / "LabeledKFold.pickle"
    assert "_moved" in run_python("-c", program, path, package_directory=tmp_path)[0]
    assert "_moved" in run_python(__file__, package_directory=tmp_path)[0]


if __name__ == "__main__":
    for pickle_path in PICKLE_PATHS:
        check_fixture(pickle_path)
    print(safessl.SafeClassifier.__module__)

import inspect
import io
import os
import pickle
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pytest
import skops.io
from estimators import (
    assert_same_outputs,
    every_estimator,
    every_kind_of_model,
    make,
    outputs,
)
from saved_objects import FIXTURE_DIRECTORY, assert_outputs_close
from sklearn.base import clone
from write_saved_models import answers, small_model

import safessl
from safessl._serialization import migrations

FILES = sorted(FIXTURE_DIRECTORY.glob("format*/*.pickle"))


@every_kind_of_model
def test_pickle_and_joblib_give_the_same_model(cls, parameters, tmp_path):
    model, rows = small_model(cls, **parameters)
    joblib.dump(model, tmp_path / "model")
    for loaded in pickle.loads(pickle.dumps(model)), joblib.load(tmp_path / "model", mmap_mode="r"):
        assert vars(loaded).keys() == vars(model).keys()
        assert_same_outputs(outputs(loaded, rows), outputs(model, rows))
        assert_same_outputs(outputs(pickle.loads(pickle.dumps(loaded)), rows), outputs(model, rows))
    assert pickle.loads(pickle.dumps(clone(model))).get_params() == model.get_params()


@every_kind_of_model
def test_a_file_holds_only_arrays_and_public_names(cls, parameters):
    class Strict(pickle.Unpickler):
        def find_class(self, module, name):
            public = module == "safessl" and not name.startswith("_")
            assert public or module.partition(".")[0] == "numpy", f"{module}.{name}"
            return super().find_class(module, name)

    loaded = Strict(io.BytesIO(pickle.dumps(small_model(cls, **parameters)[0]))).load()
    assert not [name for name in vars(loaded) if name.startswith("_")]


@every_estimator
def test_a_file_holds_no_copy_of_x_and_no_gram_matrix(cls):
    """A kernel model keeps its support rows, at most all in float32: under a further copy."""
    rng = np.random.default_rng(0)
    truth = np.arange(1000) % 2
    rows = (rng.normal(size=(1000, 1000)) + truth[:, None]).astype(np.float32)
    model = make(cls).fit(rows, np.where(np.arange(1000) < 20, truth, -1))
    saved = pickle.dumps(model)
    # These two are unlabeled. An SVM keeps some labeled ones as they came, in `support_vectors_`.
    assert not any(rows[i].astype(kind).tobytes() in saved for i in (20, 500) for kind in "fd")
    assert len(saved) < 1.1 * rows.nbytes


@every_estimator
def test_the_source_of_a_class_can_be_shown(cls):
    assert f"class {cls.__name__}(" in inspect.getsource(cls)


@pytest.mark.parametrize("name", ["SafeClassifier-classes", "SafeClassifier-f1", "UMVP-f1"])
def test_skops_saves_a_model_and_its_report(name):
    model, rows, _ = pickle.loads((FIXTURE_DIRECTORY / "format1" / f"{name}.pickle").read_bytes())
    data = skops.io.dumps(model)
    loaded = skops.io.loads(data, trusted=skops.io.get_untrusted_types(data=data))
    assert_same_outputs(outputs(loaded, rows), outputs(model, rows))
    assert loaded.report_.changes == model.report_.changes


@pytest.mark.parametrize("name", ["SafeClassifier-moons", "GraphClassifier", "S4VM-two"])
def test_a_missing_key_never_takes_a_default(name):
    model, rows, _ = pickle.loads((FIXTURE_DIRECTORY / "format1" / f"{name}.pickle").read_bytes())

    def structs(value):
        if isinstance(value, dict):
            yield value
            for each in value.values():
                yield from structs(each)

    roots = [model.pool_.shared] if hasattr(model, "pool_") else [model.model_]
    for struct in [each for root in roots for each in structs(root)]:
        for key in list(struct):
            value = struct.pop(key)
            with pytest.raises((KeyError, ValueError), match=key):
                model.predict(rows)
            struct[key] = value


@every_estimator
def test_a_newer_format_is_refused(cls, monkeypatch):
    with monkeypatch.context() as newer:
        newer.setattr(migrations, "FORMAT_VERSION", migrations.FORMAT_VERSION + 1)
        saved = pickle.dumps(small_model(cls)[0])
    with pytest.raises(ValueError, match=r"saved in format.*Upgrade safessl"):
        pickle.loads(saved)


def check_saved_model(path):
    model, rows, expected = pickle.loads(path.read_bytes())
    assert type(model).__name__ == path.stem.partition("-")[0]
    assert_outputs_close(answers(model, rows), expected)


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_the_saved_models_still_predict_the_same(path):
    check_saved_model(path)


@every_estimator
def test_every_class_has_a_saved_model(cls):
    assert cls.__name__ in [path.stem for path in FILES]


@pytest.mark.parametrize("level", ["plain", "avx2"])
def test_the_saved_models_load_on_another_cpu_level(level):
    found = subprocess.run(
        [sys.executable, Path(__file__)],
        env={**os.environ, "SAFESSL_CPU_LEVEL": level, "PYTHONPATH": os.pathsep.join(sys.path)},
        capture_output=True,
        text=True,
    )
    assert found.returncode == 0, found.stderr
    assert found.stdout.strip() in (level, "plain")


if __name__ == "__main__":
    for each in FILES:
        check_saved_model(each)
    print(safessl._core.cpu_level())

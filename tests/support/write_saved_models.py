"""Write saved_models/formatN, for the current format: small objects and their expected outputs.

    python tests/support/write_saved_models.py [NAME ...]

A released format's directory is never written again: its files must keep loading. A change that
breaks one needs a new `FORMAT_VERSION` and a migration. Together the objects hold every kind of
state.
"""

import pickle
import sys

import numpy as np
from estimators import ESTIMATORS, make, outputs
from saved_objects import FIXTURE_DIRECTORY, build_objects, compute_outputs
from sklearn.datasets import make_moons

from safessl import (
    S3VM,
    S4VM,
    SVM,
    UMVP,
    GraphClassifier,
    SafeClassifier,
    SVMPerf,
    make_tickets,
    save,
)
from safessl._serialization.migrations import FORMAT_VERSION

FOLDER = FIXTURE_DIRECTORY
NAMES = np.array(["a", "b", "c", "d", None])


def small_model(cls, **parameters):
    """A fitted model, and new rows to ask it about."""
    rng = np.random.default_rng(0)
    truth = np.arange(48) % (2 if "measure" in parameters else 3)
    rows = 4 * np.eye(3)[truth] + rng.normal(size=(48, 3))
    y = [*NAMES[truth[:12]].tolist(), *[None] * 24]
    positive = {"pos_label": "b"} if "measure" in parameters else {}
    return make(cls, **parameters, **positive).fit(rows[:36], y), rows[36:]


def moons(rng, n):
    return make_moons(n, noise=0.1, random_state=rng.integers(100))


def clouds(rng, n, n_classes=2):
    truth = np.arange(n) % n_classes
    return 2.5 * np.eye(12)[truth] + rng.normal(size=(n, 12)), truth


def four_clouds(rng, n):
    return clouds(rng, n, 4)


def words(rng, n):
    truth, topics = np.arange(n) % 2, rng.dirichlet(np.full(150, 0.5), 2)
    return np.array([rng.multinomial(6, topics[each]) for each in truth], np.int8), truth


def table(rng, n):
    """Plain rows, so that the file does not depend on pandas' version."""
    rows, topics = make_tickets(n, random_state=int(rng.integers(100)))
    few_words = [" ".join(each[:2] for each in text.split()[:5]) for text in rows["text"]]
    rows = rows.assign(opened=rows["opened"].astype(str), text=few_words)
    return rows.to_numpy(dtype=object), np.unique(topics, return_inverse=True)[1]


# name: the model, its data, and the rows that it is fitted on. No safe one falls back.
FULL = {
    "SafeClassifier-moons": (SafeClassifier(), moons, 100),
    "SafeClassifier-classes": (SafeClassifier(class_weight={"a": 2}), four_clouds, 100),
    "SafeClassifier-words": (SafeClassifier(), words, 60),
    "SafeClassifier-f1": (SafeClassifier(measure="f1", pos_label="a"), clouds, 100),
    "SafeClassifier-roc_auc": (SafeClassifier(measure="roc_auc"), clouds, 100),
    "SafeClassifier-top": (
        SafeClassifier(measure="precision_at_k", pos_label="b", k=30, caution=0.1),
        clouds,
        100,
    ),
    "SafeClassifier-sampled": (SafeClassifier(max_memory=7), moons, 900),
    "SafeClassifier-own": (
        SafeClassifier(baseline=SVM(kernel="linear"), candidates=[GraphClassifier(), S3VM()]),
        moons,
        100,
    ),
    "SafeClassifier-table": (SafeClassifier(measure="f1_macro"), table, 100),
    "SafeClassifier-table-own": (SafeClassifier(baseline=SVM()), table, 100),
    "S4VM-two": (S4VM(kernel="linear", penalty=1, n_candidates=2), clouds, 100),
    "S4VM-classes": (S4VM(penalty=1, n_candidates=2), four_clouds, 100),
    "UMVP-f1": (UMVP(measure="f1", pos_label="a", n_candidates=2), clouds, 100),
    "UMVP-roc_auc": (UMVP(measure="roc_auc", k=40), clouds, 100),
    "UMVP-own": (UMVP(candidates=[GraphClassifier()]), moons, 100),
    "SVM-linear": (SVM(kernel="linear"), four_clouds, 100),
    "SVMPerf-f1": (SVMPerf(measure="f1", pos_label="a"), clouds, 100),
    "S3VM-low_rank": (S3VM(n_components=20), clouds, 100),
    "GraphClassifier-words": (GraphClassifier(n_components=8), words, 60),
}


def full_model(name):
    model, data, n = FULL[name]
    each = 4 if n <= 100 else 30  # with more labels, some members lose all trust
    for seed in range(50):
        rows, truth = data(np.random.default_rng(seed), n + 80)
        shown = np.concatenate([np.flatnonzero(truth == c)[:each] for c in np.unique(truth)])
        y = NAMES[np.where(np.isin(np.arange(n), shown), truth[:n], -1)]
        model.set_params(random_state=0).fit(rows[:n], y)
        if not hasattr(model, "report_") or model.report_.n_changed >= 3:
            return model, rows[n:]
    raise RuntimeError(f"{name} changes none of its baseline's labels")


def answers(model, rows):
    """What a model and its parts say of `rows`, and the attributes that the docs name."""
    found = outputs(model, rows)
    if hasattr(model, "baseline_"):
        found |= {f"baseline_.{key}": each for key, each in outputs(model.baseline_, rows).items()}
        found["n_changed"] = model.report_.n_changed
        found["gains"] = [each.gain for each in model.report_.candidates]
    return found


def write_fixtures(names):
    """Write the fixtures in `names`, or all of them if it is empty."""
    directory = FIXTURE_DIRECTORY / f"format{FORMAT_VERSION}"
    (directory / "objects").mkdir(parents=True, exist_ok=True)
    classes, objects = {cls.__name__: cls for cls in ESTIMATORS}, build_objects()
    for name in names or [*classes, *FULL, *objects]:
        if name in objects:
            path = directory / "objects" / f"{name}.pickle"
            fixture = objects[name], compute_outputs(name, objects[name])
            save(objects[name], path.with_suffix(".skops"))
        else:
            path = directory / f"{name}.pickle"
            model, rows = full_model(name) if name in FULL else small_model(classes[name])
            fixture = model, rows, answers(model, rows)
        path.write_bytes(pickle.dumps(fixture, protocol=4))


if __name__ == "__main__":
    write_fixtures(sys.argv[1:])

"""Every public estimator, found rather than listed, and the small problem that they share."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import ClassifierMixin
from sklearn.datasets import make_blobs

import safessl

ESTIMATORS = [
    each
    for each in map(vars(safessl).get, safessl.__all__)
    if isinstance(each, type) and issubclass(each, ClassifierMixin)
]
SUPERVISED = ("SVM", "SVMPerf")

# Two clear blobs, of which the first 20 rows are labeled.
X, TRUTH = make_blobs(200, centers=[[-3, 0], [3, 0]], random_state=0)
Y = np.where(np.arange(200) < 20, TRUTH, -1)
for shared in X, TRUTH, Y:
    shared.flags.writeable = False


def customers(n=600):
    """A raw table whose class shows in `spend` alone, its labels, and its truth."""
    rng, truth = np.random.default_rng(1), np.arange(n) % 2
    table = {
        "id": [f"K{number}" for number in 5000 + rng.permutation(n)],
        "spend": rng.normal(50 + 35 * truth, 6).round(2),
        "age": np.where(rng.random(n) < 0.15, np.nan, rng.integers(20, 80, n)),
        "city": rng.choice(np.array(["Turku", "Quito", "Hue", None]), n),
        "joined": pd.Timestamp("2021-03-01") + pd.to_timedelta(rng.integers(700, size=n), "D"),
    }
    return pd.DataFrame(table), np.where(np.arange(n) < 30, truth, -1), truth


def tickets(n=600):
    """Short texts of made-up words on three topics, twelve labels, and the truth."""
    rng, truth = np.random.default_rng(0), np.arange(n) % 3
    words = np.array(["".join(each) for each in rng.choice(list("aeioubdklmnrst"), (160, 5))])
    texts = [
        " ".join(words[np.r_[40 * topic + rng.integers(40, size=4), rng.integers(120, 160, 4)]])
        for topic in truth
    ]
    return texts, np.where(np.arange(n) < 12, truth, -1), truth


def make(cls, **parameters):
    return cls(**{"random_state": 0, **parameters})


def those(condition=lambda model: True):
    """Run a test for every estimator class whose default instance meets `condition`."""
    chosen = [cls for cls in ESTIMATORS if condition(cls())]
    return pytest.mark.parametrize("cls", chosen, ids=lambda cls: cls.__name__)


def is_semi_supervised(model):
    return type(model).__name__ not in SUPERVISED


every_estimator = those()
every_semi_supervised = those(is_semi_supervised)


# Each estimator under the settings that change what its fitted state is made of.
every_kind_of_model = pytest.mark.parametrize(
    ("cls", "parameters"),
    [
        pytest.param(cls, parameters, id="-".join([cls.__name__, *parameters.values()]))
        for cls in ESTIMATORS
        for parameters in [{}, {"kernel": "linear"}, {"measure": "f1"}, {"measure": "roc_auc"}]
        if parameters.keys() <= cls().get_params().keys()
    ],
)


def those_with(name):
    return those(lambda model: name in model.get_params())


def outputs(model, rows):
    """What each of a model's methods says of `rows`."""
    names = ("predict", "decision_function", "predict_proba", "relevance")
    return {name: getattr(model, name)(rows) for name in names if hasattr(model, name)}


def assert_same_outputs(found, expected, atol=0.0):
    assert found.keys() == expected.keys()
    np.testing.assert_array_equal(found["predict"], expected["predict"])
    for name in found.keys() - {"predict"}:
        np.testing.assert_allclose(found[name], expected[name], rtol=atol, atol=atol, err_msg=name)

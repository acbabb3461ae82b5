"""Time safessl beside the peers that install from PyPI, in CPU seconds on one thread.

Needs ``pip install --group bench``. With ``--data DIR`` the wide data is MNIST 4 v 9.
scikit-learn-intelex has no working build for Python 3.15. To include it, pass ``--intelex-python``
the path of another interpreter that has it.
"""

import argparse
import json
import subprocess
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import graphlearning
import numpy as np
from datasets import Integers, Matrix, add_data_option, draw_share, gaussians, hide, load
from results import print_header, print_row
from sklearn.exceptions import ConvergenceWarning
from sklearn.semi_supervised import LabelSpreading
from sklearn.svm import SVC, LinearSVC
from threadpoolctl import threadpool_limits
from timing import add_parts_option, cpu_seconds, estimators

import safessl
from safessl import _core
from safessl._data.matrix import to_core


def gram_blocks() -> None:
    print_header("4,000 rows", "rbf Gram matrix, s", "NumPy's float32 product alone, s")
    out = np.empty((4000, 4000), dtype=np.float32)
    for n_columns in (10, 100, 1000):
        X, _ = gaussians(len(out), n_columns)
        ours = cpu_seconds(partial(_core.gram, to_core(X), {}, out, (1, None)))
        theirs = cpu_seconds(partial(np.matmul, X, X.copy().T, out=out))
        print_row(f"{n_columns} columns", ours, theirs)


def measure_intelex(interpreter: Path, X: Matrix, y: Integers) -> list[float]:
    """Return the fit time, predict time and accuracy that `intelex_svc.py` measures on X and y."""
    with tempfile.NamedTemporaryFile(suffix=".npz") as file:
        np.savez(file.name, X=X, y=y)
        command = [interpreter, "-I", Path(__file__).with_name("intelex_svc.py"), file.name]
        return json.loads(subprocess.check_output(command))


def supervised(name: str, X: Matrix, y: Integers, intelex_python: Path | None) -> None:
    print_header(name, "fit, s", "predict, s", "Training accuracy, %")
    for label, model in {
        "`SVM`": safessl.SVM(C=1, n_jobs=1),
        "scikit-learn `SVC`": SVC(C=1),
        "`SVM`, linear": safessl.SVM(C=1, kernel="linear", n_jobs=1),
        "scikit-learn `LinearSVC`": LinearSVC(C=1, loss="hinge"),
    }.items():
        fit, predict = cpu_seconds(partial(model.fit, X, y)), cpu_seconds(partial(model.predict, X))
        print_row(label, fit, predict, 100 * model.score(X[::10], y[::10]))
    if intelex_python is not None:
        print_row("scikit-learn-intelex `SVC`", *measure_intelex(intelex_python, X, y))


def poisson(X: Matrix, shown: Integers) -> Integers:
    labeled = np.flatnonzero(shown >= 0)
    model = graphlearning.ssl.poisson(graphlearning.weightmatrix.knn(X, 10))
    return model.fit_predict(labeled, shown[labeled])


def semi_supervised(name: str, X: Matrix, y: Integers) -> None:
    shown = hide(y, draw_share(y, 0.01, np.random.default_rng(0)))
    jobs: dict[str, Callable[[], Any]] = {
        f"`{label}`": partial(method(n_jobs=1, random_state=0).fit_predict, X, shown)
        for label, method in estimators().items()
    }
    spreading = LabelSpreading(kernel="knn", n_neighbors=10, alpha=0.9, max_iter=200)
    jobs["graphlearning Poisson"] = partial(poisson, X, shown)
    jobs["scikit-learn `LabelSpreading`"] = lambda: spreading.fit(X, shown).transduction_

    print_header(f"{name}, 1% labeled", "Label all rows, s", "Accuracy, %")
    for label, job in jobs.items():
        results: list[Any] = []
        seconds = cpu_seconds(lambda job=job, results=results: results.append(job()))
        print_row(label, seconds, 100 * float(np.mean((results[0] == y)[shown < 0])))


def safe_step(n_rows: int = 72_309) -> None:
    rng = np.random.default_rng(0)
    truth = rng.random(n_rows) < 0.3
    scores = truth + rng.normal(-0.5, 0.6, n_rows)
    votes = truth ^ (rng.random((5, n_rows)) < 0.1)
    sort = cpu_seconds(partial(np.argsort, scores, kind="stable"))
    print_header(f"`combine`, {n_rows:,} rows x 5", "ms", "In sorts of the rows")
    for measure, baseline, options in (
        ("accuracy", scores > 0, {}),
        ("f1", scores > 0, {}),
        ("precision_at_k", scores, {"k": int(truth.sum())}),
        ("roc_auc", scores, {}),
    ):
        seconds = cpu_seconds(partial(safessl.combine, baseline, votes, measure=measure, **options))
        print_row(measure, 1000 * seconds, seconds / sort)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    add_parts_option(parser, ["gram", "supervised", "semi-supervised", "combine"])
    parser.add_argument(
        "--intelex-python", type=Path, help="an interpreter that has scikit-learn-intelex"
    )
    args = parser.parse_args()
    name, wide = "Gaussians, 10,000 x 300", gaussians(10_000, 300, distance=4.0)
    if args.data is not None:
        name, wide = "MNIST 4 v 9, 13,782 x 784", load("mnist:4,9", args.data)
    warnings.simplefilter("ignore", ConvergenceWarning)  # the peers'
    with threadpool_limits(1):
        if "gram" in args.parts:
            gram_blocks()
        if "supervised" in args.parts:
            supervised(name, *wide, args.intelex_python)
            narrow = gaussians(20_000, 10, distance=1.5)
            supervised("Overlapping Gaussians, 20,000 x 10", *narrow, args.intelex_python)
        if "semi-supervised" in args.parts:
            semi_supervised(name, *wide)
        if "combine" in args.parts:
            safe_step()


if __name__ == "__main__":
    main()

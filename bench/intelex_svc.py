"""Time scikit-learn-intelex's `SVC` on one thread. `speed.py` runs this in another interpreter.

The argument is an ``.npz`` file with X and y. The output is a JSON list: the CPU seconds of fit and
of predict, and the training accuracy in percent. That interpreter has no safessl, so this script
imports no other benchmark module.
"""

import json
import sys
import time
from collections.abc import Callable

import numpy as np
from sklearnex.svm import SVC
from threadpoolctl import threadpool_limits


def measure_cpu_seconds(call: Callable[[], object]) -> float:
    """Return the minimum CPU time of `call`, repeated as in `timing.cpu_seconds`."""
    seconds: list[float] = []
    while len(seconds) < 5 and sum(seconds) < 1:
        start = time.process_time()
        call()
        seconds.append(time.process_time() - start)
    return min(seconds)


def main() -> None:
    arrays, model = np.load(sys.argv[1]), SVC(C=1, n_jobs=1)
    X, y = arrays["X"], arrays["y"]
    with threadpool_limits(1):
        fit_seconds = measure_cpu_seconds(lambda: model.fit(X, y))
        predict_seconds = measure_cpu_seconds(lambda: model.predict(X))
        print(json.dumps([fit_seconds, predict_seconds, 100 * model.score(X[::10], y[::10])]))


if __name__ == "__main__":
    main()

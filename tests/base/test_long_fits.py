"""Progress, Ctrl-C, spent budgets, threads, forks and exits, for every estimator."""

import multiprocessing
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from estimators import X, Y, assert_same_outputs, every_estimator, make, outputs, those_with
from oracles import noisy_classes
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from safessl._base import threads

NOISY, NOISY_TRUTH = noisy_classes(300, 10, seed=0)
NOISY_Y = np.where(np.arange(300) < 60, NOISY_TRUTH, -1)


def fit_and_ask(cls, n_jobs=2):
    return outputs(make(cls, n_jobs=n_jobs).fit(NOISY, NOISY_Y), NOISY)


@every_estimator
def test_only_verbose_shows_a_bar(cls, capfd):
    make(cls).fit(X, Y)
    assert capfd.readouterr() == ("", "")
    make(cls, verbose=1).fit(X, Y)
    assert f"{cls.__name__}: 100%" in capfd.readouterr().err


def test_a_bar_follows_a_total_that_grows(capfd):
    with threads.running(1, verbose=1, title="fit") as (_, show):
        show(1, 2)
        time.sleep(0.11)  # tqdm draws ten times a second
        show(2, 8)
        assert "fit:  25%" in capfd.readouterr().err


def run(program):
    command = [sys.executable, "-c", program]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


def test_a_notebook_needs_no_widgets():
    """tqdm's notebook modules warn on import without ipywidgets, and their bar cannot grow."""
    done = run("""
import sys, safessl
safessl.SVM(verbose=1).fit([[0], [1]], [0, 1])
print(*(name for name in sys.modules if name.startswith("tqdm") and "notebook" in name))""")
    assert "SVM: 100%" in done.stderr
    assert done.stdout.split() == []


def test_the_default_threads_follow_scikit_learns_limits(monkeypatch):
    monkeypatch.setattr(threads, "_usable_cores", lambda: 8)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    with threadpool_limits(16, user_api="openmp"):
        assert threads.thread_count(None) == 8
        with threadpool_limits(3):
            assert [threads.thread_count(n_jobs) for n_jobs in (None, 5, -1)] == [3, 5, 8]
        with threadpool_limits(1, user_api="blas"):
            assert threads.thread_count(None) == 8
        monkeypatch.setenv("OMP_NUM_THREADS", "2,1")
        assert threads.thread_count(None) == 2


def test_python_exits_while_daemon_threads_are_in_the_core():
    """The threads ask for the GIL in a poll, inside the bar's callback, and on returning."""
    done = run("""
import contextlib, threading, time, numpy as np, safessl
from safessl._base import estimator

class SlowShutdown:
    def __del__(self, sleep=time.sleep):
        sleep(0.5)

def start(work):
    entered = threading.Event()
    threading.Thread(target=work, args=[entered.set], daemon=True).start()
    entered.wait()

def fit(report):
    estimator.running = lambda n_jobs, *_: contextlib.nullcontext((n_jobs, report))
    safessl.SVM(n_jobs=2).fit(X, y)

def predict(entered):
    while True:
        model.predict(X[:300])
        entered()

rng = np.random.default_rng(0)
X, y = rng.normal(size=(30_000, 60)), rng.integers(2, size=30_000)
model = safessl.SVM().fit(X[:300], y[:300])
start(lambda entered: fit(lambda *_: entered()))
start(lambda entered: fit(lambda *_: (entered(), time.sleep(0.2))))
start(predict)
time.slow = SlowShutdown()""")
    assert (done.returncode, done.stderr) == (0, "")


@pytest.fixture(scope="module")
def endless():
    """Pure noise, which no estimator fits quickly."""
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=60_000)
    y[::2] = -1
    return rng.standard_normal((60_000, 100), dtype=np.float32), y


@every_estimator
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_stops_a_fit_and_keeps_the_earlier_one(cls, n_jobs, endless):
    """Ctrl-C's own handler, fired by a timer on CPU time, which other processes cannot stretch."""
    model = make(cls, n_jobs=n_jobs).fit(X, Y)
    before = outputs(model, X)
    previous = signal.signal(signal.SIGPROF, signal.default_int_handler)
    start = time.process_time()
    signal.setitimer(signal.ITIMER_PROF, 0.15)
    try:
        with pytest.raises(KeyboardInterrupt):
            model.fit(*endless)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, previous)
    assert time.process_time() - start < 0.15 + n_jobs
    assert_same_outputs(outputs(model, X), before)


@those_with("max_iter")
def test_a_spent_budget_warns(cls):
    """One round can be enough by luck, but not on each of several hard problems."""
    problems = [np.random.default_rng(seed).normal(size=(300, 5)) for seed in range(6)]
    # Their max_iter counts cutting planes, of which accuracy needs none.
    measure = {"measure": "f1"} if cls.__name__.endswith("SVMPerf") else {}
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        models = [
            make(cls, max_iter=1, tol=1e-5, **measure).fit(rows, NOISY_Y) for rows in problems
        ]
    assert all(np.isfinite(model.decision_function(problems[0])).all() for model in models)


@every_estimator
def test_python_threads_and_thread_counts_do_not_change_the_result(cls):
    expected = fit_and_ask(cls, n_jobs=1)
    shared = make(cls).fit(NOISY, NOISY_Y)
    with ThreadPoolExecutor(4) as pool:
        fits = [pool.submit(fit_and_ask, cls, n_jobs) for n_jobs in (1, 2, 3)]
        predictions = [pool.submit(outputs, shared, NOISY) for _ in range(4)]
    for future in fits + predictions:
        assert_same_outputs(future.result(), expected)


@every_estimator
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_process_forked_after_a_fit_can_fit(cls):
    expected = fit_and_ask(cls)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_same_outputs(pool.apply_async(fit_and_ask, [cls]).get(timeout=120), expected)

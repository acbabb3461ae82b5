"""The saved objects that are not in `write_saved_models.FULL`: results, audits, splitters, plots.

Each has a function that computes its outputs, which must be the same after loading.
"""

from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
from estimators import outputs

import safessl
from safessl.dask import DaskClassifier

FIXTURE_DIRECTORY = Path(__file__).with_name("saved_models")

_RNG = np.random.default_rng(0)
TRUTH = np.arange(60) % 2
X = 2.5 * np.eye(2)[TRUTH] + _RNG.normal(size=(60, 2))
Y = np.where(np.arange(60) < 10, TRUTH, -1)
SCORES = TRUTH + _RNG.normal(-0.5, 0.6, 60)
VOTES = TRUTH ^ (_RNG.random((3, 60)) < 0.1)


def build_table():
    """Return 60 rows with a formatted number, a category and a date."""
    columns = {
        "price": [f"{value + 10:.2f} EUR".replace(".", ",") for value in X[:, 0]],
        "city": np.array(["Oslo", "Lima", "Pune"])[np.arange(60) % 3],
        "date": pd.date_range("2024-01-01", periods=60, freq="7D").astype(str),
    }
    return pd.DataFrame(columns)


def build_objects():
    """Return the objects by fixture name, which starts with the name of their class."""
    model = safessl.S4VM(n_candidates=2, penalty=1, random_state=0).fit(X, Y)
    audit = safessl.Audit(model, X[10:], n=20, random_state=0)
    evaluation = safessl.evaluate_safety(
        safessl.S3VM(), X, TRUTH, n_labeled=10, n_repeats=2, random_state=0
    )
    table_model = safessl.SafeClassifier(
        baseline=safessl.SVM(), candidates=[safessl.S3VM()], built_in=False, random_state=0
    ).fit(build_table(), Y)
    report = table_model.report_
    dask_model = DaskClassifier(safessl.S3VM(), max_unlabeled=20, random_state=0)
    return {
        "AcceptanceDisplay": safessl.AcceptanceDisplay([0.6, 1.0, 0.9, 0.7], [0, 1, 1, 1]),
        "Audit": audit,
        "AuditResult": audit.conclude(TRUTH[10:][audit.rows]),
        "CandidateReport": report.candidates[0],
        "ClassReport": report.classes[0],
        "ColumnReading": report.columns[0],
        "Combination": safessl.combine((SCORES > 0).astype(int), VOTES),
        "Combination-roc_auc": safessl.combine(SCORES, VOTES, measure="roc_auc"),
        "DaskClassifier": dask_model.fit(_to_dask_array(X), Y),
        "Estimate": safessl.Estimate(0.9, 0.85, 0.94),
        "LabeledKFold": safessl.LabeledKFold(3, shuffle=True, random_state=1),
        "SafeClassifier-formats": table_model,
        "SafetyEvaluation": evaluation,
        "SafetyEvaluationDisplay": safessl.SafetyEvaluationDisplay(evaluation),
        "SafetyReport": report,
        "SafetyReportDisplay": safessl.SafetyReportDisplay(report),
    }


def compute_outputs(name, instance):
    """Return, by name, what the public interface of `instance`, the fixture `name`, gives."""
    match name:
        case "AcceptanceDisplay":
            return _get_attributes(instance, "shares thresholds expected measured low high")
        case "Audit":
            result = instance.conclude(TRUTH[10:][instance.rows])
            return {"rows": instance.rows} | compute_outputs("AuditResult", result)
        case "AuditResult":
            intervals = {
                key: list(compute_outputs("Estimate", getattr(instance, key)).values())
                for key in ("accuracy", "gain")
            }
            return intervals | _get_attributes(instance, "verdict n_rows n_changed n_labeled")
        case "CandidateReport":
            return _get_attributes(instance, "name held_out_score evidence cap weight gain")
        case "ClassReport":
            return _get_attributes(instance, "label n_labels share")
        case "ColumnReading":
            return _get_attributes(instance, "name kind note")
        case "Combination" | "Combination-roc_auc":
            baseline = SCORES if name.endswith("roc_auc") else (SCORES > 0).astype(int)
            attributes = _get_attributes(instance, "prediction weights gains worst_case_gain")
            return attributes | {"apply": instance.apply(baseline, VOTES)}
        case "DaskClassifier":
            labels = instance.predict(_to_dask_array(X)).compute()
            return {"predict": labels, "sample_indices_": instance.sample_indices_}
        case "Estimate":
            return _get_attributes(instance, "value low high")
        case "LabeledKFold":
            return {"test_rows": np.concatenate([test for _, test in instance.split(X, Y)])}
        case "SafeClassifier-formats":
            return outputs(instance, build_table())
        case "SafetyEvaluation":
            attributes = _get_attributes(instance, "baseline_scores scoring n_labeled tie")
            return attributes | instance.gains
        case "SafetyEvaluationDisplay":
            return compute_outputs("SafetyEvaluation", instance.evaluation)
        case "SafetyReport":
            attributes = _get_attributes(instance, "n_labeled n_changed worst_case_gain")
            return attributes | compute_outputs("Estimate", instance.accuracy)
        case "SafetyReportDisplay":
            return compute_outputs("SafetyReport", instance.report)
    raise ValueError(f"name={name!r} is not a fixture.")


def assert_outputs_close(actual, expected):
    """Assert that `actual` has each output of `expected`, up to another CPU level's rounding."""
    for name, value in expected.items():
        if np.asarray(value).dtype.kind == "f":
            np.testing.assert_allclose(actual[name], value, rtol=1e-3, atol=1e-3, err_msg=name)
        else:
            np.testing.assert_array_equal(actual[name], value, err_msg=name)


def _get_attributes(instance, names):
    return {name: getattr(instance, name) for name in names.split()}


def _to_dask_array(rows):
    return da.from_array(rows, chunks=30)

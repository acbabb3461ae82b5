import pytest
from estimators import every_estimator, is_semi_supervised, make
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

SEMI_SUPERVISED_FAILURES = {
    "check_classifiers_classes": (
        "It ends with a y of only -1 and 1, which has two readings. scikit-learn excuses its own "
        "semi-supervised classes from that step by name."
    )
}
SVM_FAILURES = dict.fromkeys(
    [f"check_sample_weight_equivalence_on_{form}_data" for form in ("dense", "sparse")],
    "As in SVC, which scikit-learn excuses too, gamma ignores the weights and the solver stops at "
    "tol. test_svm.py checks the equivalence at a given gamma.",
)

RANDOM_FOLDS = "Repeated rows fall into other folds and trees than one heavy row, as in a forest."


@every_estimator
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learns_checks(cls):
    model = make(cls)
    expected = SEMI_SUPERVISED_FAILURES if is_semi_supervised(model) else {}
    if cls.__name__ == "SVM":
        expected = SVM_FAILURES
    if cls.__name__ == "SafeClassifier":
        expected = expected | dict.fromkeys(SVM_FAILURES, RANDOM_FOLDS)
    results = check_estimator(model, expected_failed_checks=expected, on_fail=None)
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert not failed
    excused = [str(r["exception"]) for r in results if r["status"] == "xfail"]
    assert len(excused) == len(expected)
    assert all("only -1 and 1" in message or "Not equal to tol" in message for message in excused)
    check_dataframe_column_names_consistency(cls.__name__, model)

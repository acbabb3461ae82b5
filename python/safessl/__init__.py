"""Safe semi-supervised classification."""

from ._classifier.audit import Audit, AuditResult
from ._classifier.classifier import SafeClassifier
from ._classifier.suggest import suggest
from ._data.labels import encode_labels
from ._data.readings import ColumnReading
from ._data.tickets import make_tickets
from ._evaluation.displays import AcceptanceDisplay, SafetyEvaluationDisplay, SafetyReportDisplay
from ._evaluation.kfold import LabeledKFold
from ._evaluation.safety import SafetyEvaluation, evaluate_safety
from ._methods.graph import GraphClassifier
from ._methods.s3vm import S3VM
from ._methods.s4vm import S4VM
from ._methods.svm import SVM
from ._methods.svmperf import SelfSVMPerf, SVMPerf
from ._methods.triclass import TriClassSVM, UniversumSVM
from ._methods.tsvm import TSVM
from ._methods.umvp import UMVP
from ._methods.wellsvm import WellSVM
from ._safe.combine import Combination, combine
from ._safe.estimate import Estimate
from ._safe.report import CandidateReport, ClassReport, SafetyReport
from ._safe.thresholded import Thresholded as Thresholded
from ._serialization.legacy_paths import install_legacy_paths as _install_legacy_paths
from ._serialization.model_file import load, save
from ._serialization.serializable import blank as blank

_install_legacy_paths()

__version__ = "0.2.0"

__all__ = [
    "S3VM",
    "S4VM",
    "SVM",
    "TSVM",
    "UMVP",
    "AcceptanceDisplay",
    "Audit",
    "AuditResult",
    "CandidateReport",
    "ClassReport",
    "ColumnReading",
    "Combination",
    "Estimate",
    "GraphClassifier",
    "LabeledKFold",
    "SVMPerf",
    "SafeClassifier",
    "SafetyEvaluation",
    "SafetyEvaluationDisplay",
    "SafetyReport",
    "SafetyReportDisplay",
    "SelfSVMPerf",
    "TriClassSVM",
    "UniversumSVM",
    "WellSVM",
    "combine",
    "encode_labels",
    "evaluate_safety",
    "load",
    "make_tickets",
    "save",
    "suggest",
]

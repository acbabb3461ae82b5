"""Fitting members on a lesson's folds, and weighing them into a pool."""

import copy
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._base.scores import Codes, Output, Scores
from .._base.weights import Weights
from .._data.rows import ReadRows
from .._methods.svm import SVM
from .any_estimator import fit_supervised, output_of, plain_reading, with_names
from .candidates import fit_candidates, hidden, with_held_out
from .lesson import Lesson
from .member import BuiltIn, Margins, Taught, Wrapped, by_class
from .pool import Pool
from .selection import SelectionModel
from .survey import Survey, in_columns

if TYPE_CHECKING:
    from .._core import Struct

_WORD_COLUMNS = 1000
_CREDIT = 0.3  # of an estimator, in labels: about what the better built-in members have
# Most tabular members are linear or axis-parallel, and on a curved boundary they outvote the SVM
# until the labels can tell. It gets this further prior count, which fades beyond this many labels.
_TABULAR_SVM_PRIOR_COUNT, _FEW_LABELS = 0.8, 18


class Weighed(NamedTuple):
    pool: Pool
    held_out_scores: NDArray[np.float64]
    """Each member's and then any alternative prior's, in the goal's measure, or NaN."""
    shares: Weights
    """Each class's, of the unlabeled rows."""
    selection: SelectionModel


class OnFolds(NamedTuple):
    """A supervised model that was fitted on all labels, and once without each fold's."""

    model: Any
    output: Output
    """Of the lesson's rows. A labeled one's is by the fit that held it out, unless those failed."""
    scores: Scores
    """The same, but 0 for the labeled rows if the folds failed, so that they earn no trust."""
    failure: str | None = None


def teach_built_ins(survey: Survey, lesson: Lesson, kind: str) -> tuple[list[Taught], Struct]:
    """The built-in members for this `RowKind` of the core, and what they share.

    If they find many labels wrong, they learn once more, and lean less on those.
    """
    labeled = in_columns(lesson.X.matrix[lesson.labeled], survey.columns)

    def fit(weights: Weights) -> tuple[list[Taught], Struct]:
        folds = _core.Folds(lesson.codes, lesson.fold, weights)
        fitted = _core.fit_built_ins(survey.core, labeled, folds, kind, lesson.seed, lesson.context)
        return [
            Taught(
                BuiltIn(each["name"], each["function"]),
                each["scores"],
                each["credit"],
                each["supervised"],
            )
            for each in fitted["members"]
        ], fitted["anchors"]

    taught, anchors = fit(lesson.weights)
    scores, credits = [each.scores for each in taught], np.array([each.credit for each in taught])
    if (belief := _core.believe_labels(scores, credits, lesson.folds, lesson.context)) is not None:
        taught, anchors = fit(lesson.weights * belief)
        for each, first in zip(taught, scores, strict=True):  # the beliefs have seen those labels
            each.scores[lesson.labeled] = first[lesson.labeled]
    return taught, {"views": survey.core.views, "anchors": anchors, "columns": survey.columns}


def teach_svm(model: SVM, lesson: Lesson) -> Taught:
    reading = plain_reading(lesson.X.matrix, lesson.classes)

    def fit(X: ReadRows, codes: Codes) -> Any:
        return fit_supervised(model, X.matrix, codes, reading, lesson.context, lesson.weights)

    def margins(svm: SVM, X: ReadRows) -> Output:
        return Output.of(svm._margins(X.matrix, lesson.context))

    fitted = _on_folds(fit, margins, lesson)
    fitted.model._drop_diagnostics()
    return _scaled(Margins("SVM", fitted.model), fitted.scores, supervised=True)


def raise_svm_prior_count(svm: Taught, label_count: int) -> Taught:
    """Return `svm` with the prior count that it has in the whole ensemble of a table."""
    scarcity = min(1, _FEW_LABELS / label_count)
    return svm._replace(credit=svm.credit + _TABULAR_SVM_PRIOR_COUNT * scarcity**2)


def teach_baseline(model: Any, lesson: Lesson, reading: dict[str, Any]) -> tuple[Taught, OnFolds]:
    """A user's baseline as a member, and what it said of the lesson's rows."""

    def fit(X: ReadRows, codes: Codes) -> Any:
        return fit_supervised(model, X.for_users, codes, reading, lesson.context, lesson.weights)

    def output(fitted: Any, X: ReadRows) -> Output:
        return output_of(fitted, X.for_users, lesson.classes, X.names, lesson.context)

    fitted = _on_folds(fit, output, lesson)
    member = Wrapped("baseline", fitted.model, lesson.classes)
    return _scaled(member, fitted.scores, supervised=True), fitted


def teach_candidates(
    estimators: Any, lesson: Lesson, n_jobs: int | None
) -> tuple[list[Taught], dict[str, str]]:
    """The user's candidates that worked, and why the others did not."""
    X = with_names(lesson.X.for_users, lesson.X.names)
    folds = [lesson.labeled[places] for places in lesson.held_out]
    fitted, failures = fit_candidates(
        estimators, X, lesson.codes, lesson.classes, seed=lesson.seed, n_jobs=n_jobs, folds=folds
    )
    codes = np.arange(len(lesson.classes))
    taught = [
        _scaled(Wrapped(name, each.model, codes), each.output.scores, supervised=False)
        for name, each in fitted.items()
    ]
    return taught, failures


def credit_gaps(taught: list[Taught], lesson: Lesson, survey: Survey) -> list[Taught]:
    """The members, with more credit for those whose boundary lies in a clear gap."""
    more = _core.gap_credits([each.scores for each in taught], lesson.folds, survey.core)
    return [
        each._replace(credit=each.credit + extra) for each, extra in zip(taught, more, strict=True)
    ]


def weigh(
    taught: list[Taught],
    lesson: Lesson,
    goal: Struct,
    shared: Struct | None,
    *,
    is_default_baseline: bool = False,
    coordinates: NDArray[np.float32] | None = None,
) -> Weighed:
    """The pool of these members. The default baseline's first member is the SVM.

    `coordinates` are the principal coordinates of the lesson's rows, for the selection model.
    """
    scores, credits = [each.scores for each in taught], np.array([each.credit for each in taught])
    # A handful of labels cannot justify leaving the SVM, which most people would have fitted.
    leans = is_default_baseline and goal["measure"] == "accuracy" and not _are_words(shared)
    goal = goal | {"leans": leans}
    coordinates = np.empty((0, 0), np.float32) if coordinates is None else coordinates
    weighing = _core.weigh(scores, credits, lesson.folds, goal, coordinates, lesson.context)
    members = [copy.copy(each.member) for each in taught]
    for member, standing in zip(members, weighing["standings"], strict=True):
        member.standing = standing
    pool = Pool(members, weighing["consensus"], shared)
    selection = SelectionModel(**weighing["selection"])
    return Weighed(pool, weighing["held_out_scores"], weighing["shares"], selection)


def _are_words(shared: Struct | None) -> bool:
    """Whether the rows are long and mostly zeros. An rbf SVM is then far from the best."""
    encoder = shared["views"]["standard"] if shared else None
    return encoder is not None and encoder["sparse"] and len(encoder["scale"]) >= _WORD_COLUMNS


def _on_folds(
    fit: Callable[[ReadRows, Codes], Any], output: Callable[[Any, ReadRows], Output], lesson: Lesson
) -> OnFolds:
    labeled, folds = lesson.labeled, lesson.held_out
    X, codes = lesson.X[labeled], lesson.codes[labeled]
    model = fit(X, codes)
    whole = output(model, lesson.X)
    try:
        parts = [output(fit(X, hidden(codes, places)), X[places]) for places in folds]
    except ValueError as error:  # as from a model that needs more rows than a fold has
        scores = whole.scores.copy()
        scores[labeled] = 0
        return OnFolds(model, whole, scores, str(error))
    whole = with_held_out(whole, [labeled[places] for places in folds], parts)
    return OnFolds(model, whole, whole.scores)


def _scaled(member: Margins | Wrapped, scores: Scores, *, supervised: bool) -> Taught:
    spread = np.sqrt(np.mean(np.square(by_class(scores, 1.0), dtype=np.float64)))
    member.scale = float(1 / spread) if spread > 0 else 1.0
    return Taught(member, by_class(scores, member.scale), _CREDIT, supervised)

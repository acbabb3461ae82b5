"""What a fit can say about itself, from the poll in which each label was held out."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._base.scores import Codes, Output, probabilities
from .._pool.pool import Poll
from .._pool.selection import SelectionModel
from .._safe.measures import Measure
from .._safe.report import SafetyReport
from .estimates import Evidence, Rows, estimate, estimate_recalls
from .suspects import find_suspects

if TYPE_CHECKING:
    from .classifier import SafeClassifier

_MOST_CELLS = 1_000_000  # rows x classes of the sample that stands for the unlabeled rows
_ROWS_A_CLASS = 50  # that it has at least
_NAMED_SUSPECTS = 20


class Polled(NamedTuple):
    """All fitted rows. A labeled one was polled with its label held out."""

    codes: Codes
    found: NDArray[Any]
    """The safe step's classes of the unlabeled rows."""
    baseline: Output
    poll: Poll


class Assessment(NamedTuple):
    report: SafetyReport
    held_out_proba: NDArray[np.float32]
    suspects: NDArray[np.intp]


def assess(
    model: SafeClassifier, polled: Polled, held_out: NDArray[np.intp], selection: SelectionModel
) -> Assessment:
    """`model` has taken its safe step, and its report gets the rest.

    `held_out` has the indices in the fitted X of the labels that some fold held out.
    """
    labeled, names = np.flatnonzero(polled.codes >= 0), model.classes_.tolist()
    labels, chances = polled.codes[labeled], probabilities(polled.poll.logits[labeled])
    places = find_suspects(chances, labels, model.class_prior_)
    named = tuple(
        (int(labeled[i]), names[labels[i]], names[chances[i].argmax()])
        for i in places[:_NAMED_SUSPECTS]
    )
    report = replace(model.report_, n_suspects=len(places), suspects=named)
    if report.n_unlabeled:
        report = _with_estimates(report, model, polled, held_out, selection)
    return Assessment(report, chances.astype(np.float32), labeled[places])


def _with_estimates(
    report: SafetyReport,
    model: SafeClassifier,
    polled: Polled,
    held_out: NDArray[np.intp],
    selection: SelectionModel,
) -> SafetyReport:
    codes, measure, n_classes = polled.codes, model._measure(), len(model.classes_)

    def said_of(rows: NDArray[np.intp], *, is_new: bool) -> Rows:
        baseline = Output(polled.baseline.labels[rows], polled.baseline.scores[rows])
        poll = Poll(polled.poll.votes[:, rows], polled.poll.logits[rows])
        output = Output(polled.found[rows], poll.logits)
        if len(rows) and (is_new or measure.ranking):
            output = model._decide(baseline, poll)
        return Rows(output, baseline, probabilities(poll.logits))

    unlabeled = np.flatnonzero(codes < 0)
    size = max(_MOST_CELLS // n_classes, _ROWS_A_CLASS * n_classes)
    if len(unlabeled) > size and measure.k is None:  # a sample could miss the top k
        unlabeled = np.sort(np.random.default_rng(0).choice(unlabeled, size, replace=False))
    evidence = Evidence(
        said_of(unlabeled, is_new=False),
        report.n_unlabeled,
        said_of(held_out, is_new=True),
        codes[held_out],
        model.class_prior_,
        selection,
        is_prior_given=model.class_prior is not None,
    )
    accuracy = own = estimate(Measure(), 0, evidence)
    if not measure.is_accuracy:
        own = estimate(measure, measure.positive(model.classes_), evidence)
    recalls = zip(report.classes, estimate_recalls(evidence), strict=True)
    return replace(
        report,
        accuracy=accuracy[0],
        gain=accuracy[1],
        score=own[0],
        score_gain=own[1],
        representative=selection.bias is None,
        bias=None if selection.bias is None else selection.bias.value,
        classes=tuple(replace(each, recall=recall) for each, recall in recalls),
    )

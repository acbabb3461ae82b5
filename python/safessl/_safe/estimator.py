"""The base of the safe estimators: from a baseline and votes to labels, a report and new rows."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._base.blocks import by_blocks
from .._base.estimator import Classifier
from .._base.scores import Codes, Output, Scores, agreeing
from .._data.matrix import Matrix
from .combine import apply_rule, combine
from .measures import Measure
from .report import CandidateReport, ClassReport, SafetyReport
from .thresholded import Thresholded, threshold_of_top
from .typos import find_typos

if TYPE_CHECKING:
    from .._core import Context


class SafeEstimator(Classifier):
    """A subclass writes `_measure`, `_block_output`, and a `_fit` that ends in `_combine`."""

    max_memory: float
    baseline_: Any
    report_: SafetyReport
    rule_: dict[str, Any]

    def _measure(self) -> Measure:
        raise NotImplementedError

    def _block_output(self, X: Matrix, context: Context) -> Output:
        """The safe labels and scores of one block of new rows."""
        raise NotImplementedError

    def _reading(self, codes: Codes) -> dict[str, Any]:
        """Check the measure against y, and return the attributes that reading X and y has given."""
        measure = self._measure()
        measure.positive(self.classes_)
        if np.any(codes < 0):
            measure.check_k(int(np.count_nonzero(codes < 0)), "unlabeled rows")
        return {name: value for name, value in vars(self).items() if name.endswith("_")}

    def _cut_baseline(self, baseline: Output, threshold: float) -> Output:
        """Move the boundary of `baseline_`, and of its output, to the score `threshold`."""
        self.baseline_ = Thresholded.around(self.baseline_, threshold, self.unlabeled_)
        return Output.of(baseline.scores - threshold)

    def _threshold_of_k(self, baseline: Output, codes: Codes) -> float | None:
        """Where the baseline calls `k` unlabeled rows positive, so that a fallback does."""
        measure = self._measure()
        if measure.k is None or np.all(codes >= 0):
            return None
        scores = baseline.scores[codes < 0]
        return threshold_of_top(scores, measure.k, measure.positive(self.classes_))

    def _combine(
        self,
        codes: Codes,
        baseline: Output,
        votes: Mapping[str, NDArray[Any]],
        caps: NDArray[np.float64],
        tie_break: Scores,
        prior: NDArray[np.float64],
    ) -> NDArray[Any]:
        """Run the safe step on the unlabeled rows, set `report_`, and return every row's class.

        `caps` are in the order of `votes`, and `tie_break` tells apart rows with the same votes.
        Without `k`, a ranking measure counts the positive class's share in `prior` as positive.
        """
        measure, rows, names = self._measure(), np.flatnonzero(codes < 0), self.classes_.tolist()
        positive = measure.positive(self.classes_)
        counts = np.bincount(codes[codes >= 0], minlength=len(names))
        self.report_ = SafetyReport(
            type(self).__name__,
            measure.name,
            n_labeled=len(codes) - len(rows),
            n_unlabeled=len(rows),
            fell_back=True,
            penalty=measure.penalty,
            pos_label=names[positive] if measure.needs_positive else None,
            classes=tuple(map(ClassReport, names, counts.tolist(), prior.tolist(), strict=True)),
            typos=find_typos(names, counts),
        )
        if not votes or not len(rows):
            return baseline.labels

        caps, sign = np.minimum(caps, 1), _sign(positive)
        expected = max(1, round(prior[positive] * len(rows)))
        result = combine(
            sign * baseline.scores[rows] if measure.ranking else baseline.labels[rows],
            [each[rows] for each in votes.values()],
            measure=measure.name,
            beta=measure.beta,
            k=(measure.k or expected) if measure.ranking else None,
            penalty=measure.penalty,
            caps=caps,
            tie_break=sign * tie_break[rows],
            classes=np.arange(len(names)),
            pos_label=None if measure.many_classes else positive,
        )
        self.rule_ = result.rule
        found = baseline.labels.copy()
        if not result.fell_back:
            found[rows] = (
                (result.prediction > 0) == positive if measure.ranking else result.prediction
            )

        changed = found != baseline.labels
        changes = Counter(
            zip(baseline.labels[changed].tolist(), found[changed].tolist(), strict=True)
        )
        figures = np.c_[result.weights, caps, result.gains].tolist()
        self.report_ = replace(
            self.report_,
            candidates=tuple(
                CandidateReport(name, *each) for name, each in zip(votes, figures, strict=True)
            ),
            changes={(names[old], names[new]): n for (old, new), n in sorted(changes.items())},
            worst_case_gain=result.worst_case_gain,
            fell_back=result.fell_back,
        )
        return found

    def _apply_rule(self, baseline: Output, votes: ArrayLike, tie_break: Scores) -> Output:
        positive = self.rule_["positive"]
        sign = _sign(positive)
        if self.rule_["ranking"]:
            scores = apply_rule(
                self.rule_, sign * baseline.scores, votes, tie_break=sign * tie_break
            )
            labels = ((scores > 0) == positive).astype(np.int32)
            return Output(labels, agreeing(sign * scores, labels))
        labels = apply_rule(self.rule_, baseline.labels, votes, tie_break=sign * tie_break)
        return Output(labels, agreeing(tie_break, labels))

    def _output(self, X: Matrix, context: Context) -> Output:
        return by_blocks(self, X, lambda block: self._block_output(block, context))


def _sign(positive: int) -> int:
    """An estimator's scores rise toward the last class, and the safe step's toward the positive."""
    return 1 if positive else -1

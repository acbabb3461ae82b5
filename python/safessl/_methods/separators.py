"""The base of the safe estimators whose pool is made of large-margin separators."""

import math
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._base.blocks import by_blocks
from .._base.scores import Codes, Output, Scores, best_class
from .._base.shares import Shares
from .._data.matrix import Matrix, to_core
from .._pool.any_estimator import fit_supervised, output_of, plain_reading
from .._safe.estimator import SafeEstimator
from .._safe.tie_break import blend, blend_weights
from .cross_validation import (
    FoldPredictions,
    ValidationResult,
    cross_validate_learner,
    requires_predicted_prior,
    sample_validation_rows,
)
from .kernel_machine import class_scores, kernel_options, run_method, unlabeled_cost

if TYPE_CHECKING:
    from .._core import Context, Struct


# The rows that the starts run on, and the unlabeled rows that the members are then refined on.
_MOST_SEARCHED = 2000
_MOST_UNLABELED = 20_000
_FEWEST_LABELS_SEARCHED = 5  # a class, on average; with hundreds of classes the sample grows

_VALIDATION_LOSS_NOTE = (
    "No pool was fitted: in cross-validation on the labeled rows, a separator was less accurate "
    "than the baseline."
)
_PREDICTED_PRIOR_NOTE = (
    "The data do not confirm the labeled class ratio, so some separators use the class shares that "
    "the baseline predicts. Pass class_prior if the shares are known."
)


class SeparatorPool(SafeEstimator):
    """Fits the core's pool of separators, and scores new rows with it."""

    C: float
    C_unlabeled: float | None
    kernel: str
    gamma: float | str | None
    degree: int
    coef0: float
    n_components: int | None
    class_prior: Any
    max_memory: float
    n_candidates: int
    n_starts: int
    tol: float
    max_iter: int
    model_: Struct
    candidates_: dict[str, Any]
    tie_break_weights_: NDArray[np.float64]

    def _baseline_settings(self) -> dict[str, Any]:
        """The parameters that the baseline shares with the pool."""
        names = "C kernel gamma degree coef0 class_weight max_memory tol unlabeled n_jobs"
        return {name: getattr(self, name) for name in names.split()}

    def _fit_baseline(
        self, model: Any, X: Matrix, codes: Codes, context: Context
    ) -> tuple[Output, Shares | None]:
        """Set `baseline_` and `class_prior_`, and return the former's output and the shares."""
        self.baseline_ = fit_supervised(model, X, codes, self._reading(codes), context)
        shares = self._settle_prior(X, codes, kernel_options(self), context)
        return self._baseline_output(X, context), shares

    @property
    def _names(self) -> NDArray[Any] | None:
        return vars(self).get("feature_names_in_")

    def _baseline_output(self, X: Matrix, context: Context) -> Output:
        model, names = self.baseline_, self._names
        return by_blocks(
            self, X, lambda rows: output_of(model, rows, self.classes_, names, context)
        )

    def _pool_targets(self, targets: Struct, predicted: NDArray[np.intp]) -> Struct:
        """`targets`, as the measure needs them. The baseline `predicted` so many of each class."""
        return targets

    def _fit_separators(
        self,
        X: Matrix,
        codes: Codes,
        baseline: Output,
        shares: Shares | None,
        search: Struct,
        context: Context,
        scale: float = 1.0,
    ) -> tuple[dict[str, Output], list[str]]:
        """The pool's outputs by name, and notes for the report.

        `shares` is None if they were given. `search` holds the method's own `SeparatorOptions`, and
        `scale` multiplies `C`. There are no outputs if cross-validation shows a loss of accuracy.
        """
        self.n_iter_ = self.baseline_.n_iter_
        if np.all(codes >= 0):
            return {}, []
        C = scale * self.C
        targets = self._targets(codes, C, unlabeled_cost(self.C_unlabeled, C, codes))
        counts = np.bincount(codes[codes >= 0])
        predicted = np.bincount(baseline.labels[codes < 0], minlength=len(counts))
        if shares is None:
            search = {**search, "slack": 0.0}
        elif not shares.moved:  # few labels overstate an imbalance: count one more a class
            targets["prior"] = (counts + 1) / (counts + 1).sum()
        targets = self._pool_targets(targets, predicted)
        gram_rows = math.sqrt(self.max_memory * 2**20 / 8)  # half of it, at four bytes an entry
        # Labeled rows get half of the sample, which must not leave a small class without any.
        wanted = max(_MOST_SEARCHED, 2 * int(np.minimum(counts, _FEWEST_LABELS_SEARCHED).sum()))
        search = {
            **search,
            "n_candidates": self.n_candidates,
            "n_starts": self.n_starts,
            "max_memory": self.max_memory,
            "sample_size": int(np.clip(gram_rows, 100, wanted)),
        }
        predicted_shares = predicted / predicted.sum()
        alternative_prior = None if shares is None else shares.rival(predicted_shares)
        notes = []
        if (measure := self._measure()).is_accuracy:
            validation = self._cross_validate_separator(X, targets, search, context)
            if validation.has_loss:
                return {}, [_VALIDATION_LOSS_NOTE]
            if shares is not None and requires_predicted_prior(
                shares, predicted_shares, validation, measure.penalty
            ):
                alternative_prior = predicted_shares
                notes.append(_PREDICTED_PRIOR_NOTE)
        search["rival_shares"] = alternative_prior
        method = partial(_core.fit_separators, pool=search)
        fitted = run_method(self, method, X, targets, context, most_unlabeled=_MOST_UNLABELED)
        self._warn_if_stopped(fitted["diagnostics"])
        self.model_, self.backing_ = fitted["model"], fitted["backing"]
        self.n_iter_ = np.array([each["iterations"] for each in fitted["diagnostics"]])
        if fitted["n_rows"] < len(codes):
            notes.append(f"The pool was fitted on {_MOST_UNLABELED:,} of the unlabeled rows.")
        if self.backing_ == "low_rank":
            notes.append("Low-rank features stood in for the kernel.")
        members = enumerate(self._split(fitted["scores"]), 1)
        return {f"separator {i}": each for i, each in members}, notes

    def _cross_validate_separator(
        self, X: Matrix, targets: Struct, search: Struct, context: Context
    ) -> ValidationResult:
        """Compare the accuracy of one separator under `targets` with that of the baseline."""
        rng = np.random.default_rng(self._seed())
        is_unlabeled = targets["labels"] < 0
        rows = sample_validation_rows(targets["labels"], rng)
        codes, costs = targets["labels"][rows], targets["costs"][rows]
        total_unlabeled_cost = targets["costs"][is_unlabeled].sum()
        unlabeled_row_cost = total_unlabeled_cost / np.count_nonzero(codes < 0)
        if len(rows) < X.shape[0]:
            X = X[np.ix_(rows, rows)] if self.kernel == "precomputed" else X[rows]
        input_metadata = plain_reading(X, self.classes_)
        single_start = {"search": "sampling", "n_candidates": 1, "n_starts": 1, "noise": 0.0}
        method = partial(_core.fit_separators, pool=search | single_start)

        def predict_fold(fold_codes: Codes) -> FoldPredictions:
            baseline = fit_supervised(self.baseline_, X, fold_codes, input_metadata, context)
            fold_costs = np.where(fold_codes < 0, unlabeled_row_cost, costs)
            fold_targets = {**targets, "labels": fold_codes, "costs": fold_costs}
            scores = run_method(self, method, X, fold_targets, context)["scores"]
            labels, margins = baseline._predict_with_margins(X, context)
            return FoldPredictions(labels, margins, best_class(class_scores(scores)))

        # Importance weights, which give the labeled rows the class prior of the unlabeled rows.
        class_weights = self.class_prior_ / np.bincount(codes[codes >= 0])
        return cross_validate_learner(predict_fold, codes, class_weights, rng)

    def _combine_outputs(
        self, codes: Codes, baseline: Output, pool: dict[str, Output], cap: float, **facts: Any
    ) -> NDArray[Any]:
        """`_combine`, with the same `cap` for each member and further `facts` for the report.

        Ties are broken by half the baseline's score and half the pool's, each at unit spread.
        """
        caps = np.full(len(pool), cap)
        layers = [each.scores for each in (*pool.values(), baseline)]
        self.tie_break_weights_ = blend_weights(layers, np.r_[caps, caps.sum() or 1])
        votes = {name: each.labels for name, each in pool.items()}
        tie_break = blend(layers, self.tie_break_weights_)
        found = self._combine(codes, baseline, votes, caps, tie_break, self.class_prior_)
        self.report_ = replace(self.report_, **facts)
        return found

    def _block_output(self, X: Matrix, context: Context) -> Output:
        baseline = self._baseline_output(X, context)
        if self.report_.fell_back:
            return baseline
        pool = self._pool_outputs(X, context)
        tie_break = blend([each.scores for each in (*pool, baseline)], self.tie_break_weights_)
        return self._apply_rule(baseline, [each.labels for each in pool], tie_break)

    def _pool_outputs(self, X: Matrix, context: Context) -> list[Output]:
        return self._split(_core.model_scores(self.model_, to_core(X), context))

    def _split(self, scores: Scores) -> list[Output]:
        width = 1 if len(self.classes_) == 2 else len(self.classes_)
        members = np.hsplit(scores, scores.shape[1] // width)
        return [Output.of(class_scores(each)) for each in members]

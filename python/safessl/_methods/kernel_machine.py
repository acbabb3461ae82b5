"""The base of the estimators whose model is a sum of kernel functions."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._base.estimator import Classifier
from .._base.scores import Codes, Output, Scores, best_class
from .._base.weights import Weights
from .._data.matrix import Matrix, to_core

if TYPE_CHECKING:
    from .._core import Context, Struct


# The unlabeled loss is a sum over rows, which a sample of this size estimates well.
_MOST_UNLABELED = 50_000


class KernelParameters(Protocol):
    """What the core's methods need of an estimator."""

    kernel: Any
    gamma: float | str | None
    degree: int
    coef0: float
    n_components: int | None
    max_memory: float
    tol: float
    max_iter: Any

    def _seed(self) -> int: ...


def kernel_options(estimator: KernelParameters) -> Struct:
    """The core's `KernelOptions`."""
    return {
        "kernel": estimator.kernel,
        "gamma_rule" if isinstance(estimator.gamma, str) else "gamma": estimator.gamma,
        "degree": estimator.degree,
        "coef0": estimator.coef0,
        "n_components": estimator.n_components,
        "max_memory": estimator.max_memory,
    }


def unlabeled_cost(given: float | None, C: float, codes: Codes) -> float:
    """`given`; by default such that all unlabeled rows cost as much as the labeled do at `C`."""
    if given is not None:
        return float(given)
    n_labeled = np.count_nonzero(codes >= 0)
    return float(C * n_labeled / max(len(codes) - n_labeled, n_labeled))


def run_method(
    estimator: KernelParameters,
    method: Callable[..., Struct],
    X: Matrix,
    targets: Struct,
    context: Context,
    *,
    most_unlabeled: int | None = None,
    convex: bool = False,
) -> Struct:
    """Call a method of the core, whose result gains "n_rows", the rows that it learned from.

    Past `most_unlabeled` unlabeled rows it learns from a sample of them, and still scores all. A
    `convex` method takes one round, and its estimator has no `max_iter`.
    """
    seed = estimator._seed()
    unlabeled = np.flatnonzero((targets["labels"] < 0) & ~targets.get("irrelevant", np.False_))
    if most_unlabeled is None:  # exact features take no more room than X
        has_features = estimator.kernel in ("linear", "cosine")
        most_unlabeled = len(unlabeled) if has_features else _MOST_UNLABELED
    rows = None
    exact = estimator.kernel == "precomputed" or estimator.n_components == 0
    if len(unlabeled) > most_unlabeled and not exact:
        kept = np.random.default_rng(seed).choice(unlabeled, most_unlabeled, replace=False)
        rows = np.delete(np.arange(X.shape[0]), np.setdiff1d(unlabeled, kept)).tolist()
    max_iter = 1 if convex else estimator.max_iter
    fitted = method(
        X=to_core(X),
        kernel=kernel_options(estimator),
        targets=targets,
        options={"tol": estimator.tol, "max_iter": max_iter, "seed": seed, "rows": rows},
        context=context,
    )
    return {**fitted, "n_rows": X.shape[0] if rows is None else len(rows)}


class KernelMachine(Classifier):
    """Holds a fitted model of the core, and fits the supervised SVM.

    `model_` is a `PairwiseModel` if `one_against_one_`, and otherwise a `Model`.
    """

    C: float
    kernel: str
    gamma: float | str | None
    degree: int
    coef0: float
    n_components: int | None
    max_memory: float
    tol: float
    max_iter: Any
    model_: Struct
    one_against_one_: bool
    objective_curves_: Any

    def _set_fitted(self, fitted: Struct) -> None:
        """Set the fitted attributes from the core's `Fitted`."""
        diagnostics = fitted["diagnostics"]
        self.model_, self.one_against_one_ = fitted["model"], False
        self.backing_, self.gamma_ = fitted["backing"], fitted["gamma"]
        self.n_rows_ = fitted["n_rows"]
        self.n_iter_ = np.array([each["iterations"] for each in diagnostics])
        self.objective_ = np.array([each["objective"] for each in diagnostics])
        self.violation_ = np.array([each["violation"] for each in diagnostics])
        self.objective_curves_ = [np.array(curve) for curve in fitted["objectives"]]
        self._warn_if_stopped(diagnostics)

    def _fit_svm(
        self,
        X: Matrix,
        codes: Codes,
        context: Context,
        weights: Weights | None = None,
        max_steps: int | None = None,
    ) -> Struct:
        """Fit the labeled rows alone, and return the core's `FittedSvm`."""
        targets = self._targets(codes, self.C, 0, weights)
        rows = np.flatnonzero(codes >= 0)
        self.n_rows_ = len(rows)
        if self.kernel == "precomputed":  # its columns stay, for new rows come with all of them
            rows = np.arange(len(codes))
        fitted = _core.fit_svm(
            to_core(X[rows] if len(rows) < len(codes) else X),
            kernel_options(self),
            {**targets, "labels": codes[rows], "costs": targets["costs"][rows]},
            {"tol": self.tol, "max_steps": max_steps},
            context,
        )
        self.model_, self.one_against_one_ = fitted["model"], len(self.classes_) > 2
        self.backing_, self.gamma_ = fitted["backing"], fitted["gamma"]
        self.n_iter_, self.violation_ = fitted["iterations"], fitted["violations"]
        self.objective_ = fitted["objectives"]
        self.objective_curves_ = self.objective_[:, None]  # each pair has one round
        self._warn_if_stopped([fitted])
        return {**fitted, "support": rows[fitted["support"]]}

    def _output(self, X: Matrix, context: Context) -> Output:
        if not self.one_against_one_:
            return Output.of(class_scores(_core.model_scores(self.model_, to_core(X), context)))
        return self._vote(X, context)[0]

    def _vote(self, X: Matrix, context: Context) -> tuple[Output, Scores]:
        """The output under one against one, and each class's lowest score against any other."""
        votes = _core.pairwise_votes(self.model_, to_core(X), context)
        # A score is the votes won plus a fraction. As in LIBSVM, the first class wins a tie.
        labels = np.rint(votes["scores"]).argmax(axis=1).astype(np.int32)
        return Output(labels, votes["scores"]), votes["margins"]

    def _predict_with_margins(self, X: Matrix, context: Context) -> tuple[NDArray[Any], Scores]:
        """Return each row's class index, and the margin of that class over the next best."""
        if self.one_against_one_:
            output, margins = self._vote(X, context)
            return output.labels, margins.max(axis=1)
        labels, scores = self._output(X, context)
        if scores.ndim == 1:
            return labels, np.abs(scores)
        return labels, np.ptp(np.partition(scores, -2, axis=1)[:, -2:], axis=1)

    @property
    def coef_(self) -> NDArray[np.float64]:
        """The weights of the columns, one row an output. For the linear kernel only."""
        model = self.model_
        if self.kernel != "linear" or model["kernel"]["form"] != "dot":
            raise AttributeError("coef_ exists for kernel='linear' only.")
        weights = _core.pairwise_weights(model) if self.one_against_one_ else model["coef"]
        return weights.reshape(len(model["intercept"]), -1) * model["encoder"]["scale"]

    @property
    def intercept_(self) -> NDArray[np.float64]:
        """The constant of each output."""
        shift = self.model_["encoder"]["shift"]
        if self.kernel != "linear" or not shift.any():
            return self.model_["intercept"]
        return self.model_["intercept"] - self.coef_ @ shift


class SemiSupervisedMachine(KernelMachine):
    """A kernel machine that uses unlabeled rows. A subclass writes `_solve`."""

    C_unlabeled: float | None

    def _solve(
        self, X: Struct, kernel: Struct, targets: Struct, options: Struct, context: Context
    ) -> Struct:
        """Call the method's function in the core."""
        raise NotImplementedError

    def _unlabeled_weight(self) -> float:
        """The default cost of all unlabeled rows together, beside that of the labeled ones."""
        return 1.0

    def _fit(self, X: Matrix, codes: Codes, context: Context) -> NDArray[Any]:
        shares = self._settle_prior(X, codes, kernel_options(self), context)
        if np.all(codes >= 0):
            self._fit_svm(X, codes, context)
            return codes
        cost = unlabeled_cost(self.C_unlabeled, self._unlabeled_weight() * self.C, codes)
        targets = self._targets(codes, self.C, cost)
        # Rows that cost nothing must not move the boundary through their shares either.
        targets["counted"] = shares is not None and not (shares.moved and cost > 0)
        fitted = run_method(self, self._solve, X, targets, context)
        self._set_fitted(fitted)
        return best_class(class_scores(fitted["scores"]))


def class_scores(outputs: Scores) -> Scores:
    """A model's outputs in the shape of `decision_function`."""
    return outputs[:, 0] if outputs.shape[1] == 1 else outputs

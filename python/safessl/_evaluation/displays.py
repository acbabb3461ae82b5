"""Pictures, in the style of scikit-learn's Displays. matplotlib is imported on use."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_consistent_length
from sklearn.utils.multiclass import unique_labels
lazy import matplotlib.pyplot as plt

from .._data.labels import labeled_rows
from .._pool.any_estimator import final_step
from .._safe.estimate import COVERAGE
from .._safe.intervals import wilson
from .._safe.report import SafetyReport
from .._serialization import Serializable
from .safety import SafetyEvaluation, evaluate_safety

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_GOOD, _NEUTRAL, _BAD = "#0072b2", "#999999", "#d55e00"  # told apart by color-blind readers too
_POINTS = 500  # of a curve, at most
_FEW_POINTS = 20  # are marked, since one alone draws no line


def _new_axes(n_rows: int, n_panels: int = 1) -> Any:
    """Axes side by side, tall enough for `n_rows` named rows."""
    try:
        subplots = plt.subplots
    except ImportError as error:
        raise ImportError("Displays need matplotlib: pip install matplotlib") from error
    size = 6.5 + 1.2 * n_panels, 1.7 + 0.4 * n_rows
    return subplots(1, n_panels, figsize=size, sharey=True, layout="constrained")[1]


def _name_rows(ax: Axes, names: list[str]) -> None:
    ax.set_yticks(range(len(names)), names, parse_math=False)
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)
    ax.spines[["top", "right", "left"]].set_visible(False)


class _Display(Serializable):
    """The base of the Displays, which `save` writes without their figure."""

    _pickle_only = ("ax_", "figure_")


class SafetyEvaluationDisplay(_Display, class_id="SafetyEvaluationDisplay"):
    """The gain of each estimator in each draw of `evaluate_safety`.

    Parameters
    ----------
    evaluation : SafetyEvaluation
        What `evaluate_safety` returned.

    Attributes
    ----------
    ax_ : matplotlib Axes
        The axes drawn on.
    figure_ : matplotlib Figure
        Their figure.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from sklearn.semi_supervised import LabelSpreading
    >>> from safessl import SafetyEvaluationDisplay
    >>> X, y = make_moons(200, noise=0.1, random_state=0)
    >>> display = SafetyEvaluationDisplay.from_estimator(LabelSpreading(), X, y, n_labeled=6)
    >>> display.ax_.get_xlabel()
    'Gain in accuracy over the baseline (points)'
    """

    def __init__(self, evaluation: SafetyEvaluation) -> None:
        self.evaluation = evaluation

    @classmethod
    def from_estimator(
        cls, estimators: Any, X: Any, y: Any, *, ax: Axes | None = None, **options: Any
    ) -> Self:
        """Call `evaluate_safety` with these arguments, and plot its result."""
        return cls(evaluate_safety(estimators, X, y, **options)).plot(ax=ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw a row for each estimator, with a dot for each draw and a bar at their mean."""
        result = self.evaluation
        ax = _new_axes(len(result.scores)) if ax is None else ax
        gains = 100 * np.array(list(result.gains.values()))
        outcomes = np.array(list(result.outcomes.values()))
        rows = np.arange(len(gains))
        heights = rows[:, None] + np.linspace(-0.3, 0.3, gains.shape[1] + 2)[1:-1]

        ax.axvline(0, color="black", linewidth=0.8)
        for outcome, name, color in (1, "win", _GOOD), (0, "tie", _NEUTRAL), (-1, "loss", _BAD):
            chosen = outcomes == outcome
            ax.scatter(gains[chosen], heights[chosen], s=20, color=color, label=name, zorder=2)
        ax.scatter(gains.mean(axis=1), rows, 400, "black", marker="|", linewidth=2, label="mean")
        _name_rows(ax, list(result.scores))
        ax.set_xlabel(f"Gain in {result.scoring} over the baseline (points)")
        ax.set_title(f"{gains.shape[1]} draws of {result.n_labeled} labels", loc="left")
        ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, markerscale=0.8)
        self.ax_, self.figure_ = ax, ax.figure
        return self


class SafetyReportDisplay(_Display, class_id="SafetyReportDisplay"):
    """The candidates of a safe estimator: how they scored, and how far each was trusted.

    There are up to three panels: each candidate's score on held-out labels, where that was
    measured; its trust, cap and weight in the worst case; and the gain if it is right.

    Parameters
    ----------
    report : SafetyReport
        An estimator's `report_`.

    Attributes
    ----------
    ax_ : ndarray of matplotlib Axes
        The panels, from left to right.
    figure_ : matplotlib Figure
        Their figure.

    Examples
    --------
    >>> from safessl import CandidateReport, SafetyReport, SafetyReportDisplay
    >>> pool = CandidateReport("graph", 1, 1, 0.02), CandidateReport("linear", 0, 1, 0.05)
    >>> display = SafetyReportDisplay(SafetyReport("S4VM", "accuracy", 10, 90, pool)).plot()
    >>> [ax.get_xlabel() for ax in display.ax_]
    ['Weight in the pool', 'Gain if it is right (points)']
    """

    def __init__(self, report: SafetyReport) -> None:
        self.report = report

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: Sequence[Axes] | None = None) -> Self:
        """Plot the `report_` of a fitted safe estimator, or of a pipeline that ends in one."""
        final = final_step(estimator)
        if not hasattr(final, "report_"):
            raise ValueError(
                f"This {type(final).__name__} has no report_. "
                "Pass a fitted SafeClassifier, S4VM or UMVP."
            )
        return cls(final.report_).plot(ax=ax)

    def plot(self, ax: Sequence[Axes] | None = None) -> Self:
        """Draw the panels on `ax`, which holds one Axes for each, or on a new figure."""
        report = self.report
        if not report.candidates:
            raise ValueError(f"The report has no candidates to draw. {report.guarantee}")
        panels = [self._draw_trust, self._draw_gains]
        if np.isfinite(self._column("held_out_score")).any():
            panels.insert(0, self._draw_scores)
        axes = (
            _new_axes(len(report.candidates) + 1, len(panels))
            if ax is None
            else np.array(ax).ravel()
        )
        if len(axes) != len(panels):
            raise ValueError(f"ax must hold {len(panels)} Axes, one a panel; got {len(axes)}.")

        for draw, each in zip(panels, axes, strict=True):
            _name_rows(each, [candidate.name for candidate in report.candidates])
            each.tick_params(labelleft=each is axes[0])
            draw(each, np.arange(len(report.candidates)))
        self.ax_, self.figure_ = axes, axes[0].figure
        if ax is None:
            outcome = (
                f"changed {report.n_changed:,} of the baseline's {report.n_unlabeled:,} labels"
            )
            outcome = "fell back to the baseline" if report.fell_back else outcome
            self.figure_.suptitle(f"{report.estimator} {outcome}")
            self.figure_.legend(loc="outside lower center", ncols=4, frameon=False)
        return self

    def _column(self, name: str) -> NDArray[np.float64]:
        return np.array([getattr(each, name) for each in self.report.candidates], dtype=float)

    def _draw_scores(self, ax: Axes, rows: NDArray[np.intp]) -> None:
        ax.grid(axis="y", color="0.9")
        ax.scatter(100 * self._column("held_out_score"), rows, color=_GOOD, zorder=2)
        ax.set_xlabel(f"Held-out {self.report.measure} (%)")

    def _draw_trust(self, ax: Axes, rows: NDArray[np.intp]) -> None:
        trust, caps = self._column("evidence"), self._column("cap")
        shift = 0.18 if np.isfinite(trust).any() else 0
        if shift:
            ax.barh(rows - shift, trust, 0.36, color=_GOOD, label="trust")
        ax.barh(
            rows + shift, self._column("weight"), 0.36, color=_NEUTRAL, label="worst-case weight"
        )
        if np.any(caps < 1):
            ax.scatter(
                caps,
                rows + shift,
                120,
                "black",
                marker="|",
                label="cap on the weight",
                clip_on=False,
            )
        ax.set(xlim=(0, 1), xlabel="Weight in the pool")

    def _draw_gains(self, ax: Axes, rows: NDArray[np.intp]) -> None:
        gains = 100 * self._column("gain")
        ax.barh(rows, gains, 0.5, color=np.where(gains < 0, _BAD, _GOOD))
        ax.axvline(0, color="black", linewidth=0.8)
        worst = 100 * self.report.worst_case_gain
        ax.axvline(
            worst, color="black", linestyle="--", label=f"least gain within the caps, {worst:+z.1f}"
        )
        ax.set_xlabel("Gain if it is right (points)")


class AcceptanceDisplay(_Display, class_id="AcceptanceDisplay"):
    """The accuracy of the accepted rows against their share, when the surest are accepted first.

    It tells how many rows can be taken as they are, and how many need a check. One curve is what
    the probabilities expect. Where true labels are known, a second is measured on those.

    Parameters
    ----------
    confidence : array-like of shape (n_samples,)
        Each row's probability of its predicted class.
    is_right : array-like of shape (n_samples,), optional
        1 where the prediction is right, 0 where it is wrong, and NaN where that is not known.

    Attributes
    ----------
    shares : ndarray of shape (n_points,)
        The shares of the rows that are accepted, rising. Equally sure rows are accepted together.
    thresholds : ndarray of shape (n_points,)
        The least confidence that is accepted at each.
    expected : ndarray of shape (n_points,)
        The mean confidence of the accepted rows.
    measured, low, high : ndarray of shape (n_points,)
        Their accuracy where the truth is known, and its 90% interval; NaN without such rows.
    ax_ : matplotlib Axes
        The axes drawn on.
    figure_ : matplotlib Figure
        Their figure.

    Examples
    --------
    >>> from safessl import AcceptanceDisplay
    >>> display = AcceptanceDisplay([0.6, 1.0, 0.9, 0.7], is_right=[0, 1, 1, 1]).plot()
    >>> display.measured.tolist()
    [1.0, 1.0, 1.0, 0.75]
    >>> float(display.thresholds[display.expected >= 0.9].min())
    0.9
    """

    def __init__(self, confidence: ArrayLike, is_right: ArrayLike | None = None) -> None:
        sure = np.asarray(confidence, dtype=float)
        if sure.ndim != 1 or not len(sure) or not np.all((sure >= 0) & (sure <= 1)):
            raise ValueError("confidence must hold one probability, from 0 to 1, for each row.")
        right = np.full(len(sure), np.nan) if is_right is None else np.asarray(is_right, float)
        if right.shape != sure.shape or not np.all(np.isin(right, (0, 1)) | np.isnan(right)):
            raise ValueError(f"is_right must hold 1, 0 or NaN for each of the {len(sure)} rows.")
        order = np.argsort(-sure, kind="stable")
        sure, right = sure[order], right[order]
        steps = sure[np.linspace(0, len(sure) - 1, _POINTS).astype(int)]
        ends = np.unique(np.searchsorted(-sure, -steps, "right")) - 1
        self.shares, self.thresholds = (ends + 1) / len(sure), sure[ends]
        self.expected = np.cumsum(sure)[ends] / (ends + 1)
        known = np.cumsum(~np.isnan(right))[ends]
        known = np.where(known > 0, known, np.nan)
        self.measured = np.nancumsum(right)[ends] / known
        self.low, self.high = wilson(self.measured, known)

    @classmethod
    def from_estimator(
        cls, estimator: Any, X: Any, y: ArrayLike | None = None, *, ax: Axes | None = None
    ) -> Self:
        """Plot a fitted classifier's predictions for X.

        `y` may hold the true labels of all rows or of a random part, with the others marked as in
        `fit`. They must not be labels that the estimator was fitted on.
        """
        if not hasattr(estimator, "predict_proba"):
            raise ValueError(
                f"This {type(estimator).__name__} has no predict_proba. Pass a SafeClassifier."
            )
        chances, is_right = estimator.predict_proba(X), None
        if y is not None:
            known, labels = labeled_rows(y, getattr(final_step(estimator), "unlabeled_", None))
            check_consistent_length(chances, known)
            predicted = estimator.classes_[chances.argmax(axis=1)[known]]
            unique_labels(labels, predicted)  # refuses numbers beside text
            is_right = np.full(len(known), np.nan)
            is_right[known] = predicted == labels
        return cls(chances.max(axis=1), is_right).plot(ax=ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw the curves, with the least accepted confidence along the top."""
        ax = _new_axes(7) if ax is None else ax
        shares, marker = 100 * self.shares, "o" if len(self.shares) < _FEW_POINTS else None
        ax.plot(shares, 100 * self.expected, color=_GOOD, marker=marker, label="expected")
        lowest = self.expected[-1]
        if np.isfinite(self.measured[-1]):
            label = f"measured, with {COVERAGE:.0%} interval"
            ax.plot(shares, 100 * self.measured, color=_BAD, marker=marker, label=label)
            ax.fill_between(shares, 100 * self.low, 100 * self.high, color=_BAD, alpha=0.15, lw=0)
            lowest = min(lowest, np.nanmin(self.measured), self.low[-1])
        margin = 1 + 10 * (1 - lowest)
        ax.set(xlim=(0, 100), ylim=(100 * lowest - margin, 100 + margin / 4))
        ax.set_xlabel("Rows accepted, the surest first (%)")
        ax.set_ylabel("Accuracy of the accepted rows (%)")
        ax.grid(color="0.9")
        ax.legend(loc="lower left", frameon=False)
        ticks = np.arange(20, 101, 20)
        least = self.thresholds[np.searchsorted(shares, ticks - 1e-9)]
        top = ax.secondary_xaxis("top")
        top.set_xticks(ticks, [f"{each:.3f}" for each in least])
        top.set_xlabel("Least confidence accepted")
        self.ax_, self.figure_ = ax, ax.figure
        return self

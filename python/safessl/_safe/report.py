"""The account that a safe estimator gives of its fit."""

from dataclasses import dataclass, field, is_dataclass
from typing import Any

import numpy as np

from .._data.readings import ColumnReading
from .._serialization import Serializable
from .estimate import Estimate
from .page import as_html, as_text
from .wording import guarantee, lay_out


@dataclass(frozen=True)
class ClassReport(Serializable, class_id="ClassReport"):
    """One class.

    Parameters
    ----------
    label : label
    n_labels : int
        The rows that were given this label.
    share : float
        Its share of the unlabeled rows, as the fit was given it, estimated it or assumed it.
    recall : Estimate or None
        The share of its unlabeled rows that the model finds, where that is estimated.

    Examples
    --------
    >>> from safessl import ClassReport
    >>> ClassReport("spam", 12, 0.25)
    ClassReport(label='spam', n_labels=12, share=0.25, recall=None)
    """

    label: Any
    n_labels: int
    share: float
    recall: Estimate | None = None


@dataclass(frozen=True)
class CandidateReport(Serializable, class_id="CandidateReport"):
    """One member of the pool, or the whole pool under an alternative class prior.

    Attributes
    ----------
    name : str
    weight : float
        Its weight in the worst case. That favors the candidates closest to the baseline, so a high
        weight means that it limits the gain, not that it is the best.
    cap : float
        The most weight that it could get.
    gain : float
        The prediction's gain over the baseline if this candidate's labels are the truth.
    held_out_score : float or None
        Its score on labeled rows that it did not see, where that was measured.
    evidence : float or None
        Its trust: the share of the pool's say that those rows gave it.
    """

    name: str
    weight: float
    cap: float
    gain: float
    held_out_score: float | None = None
    evidence: float | None = None


@dataclass(frozen=True, repr=False)
class SafetyReport(Serializable, class_id="SafetyReport"):
    """How good a safe estimator's labels are, what to look at, and how it was fitted.

    It prints as text, shows as a page in a notebook, and gives its values by `to_dict`. Only
    `SafeClassifier` makes estimates, and only if there are unlabeled rows; else they are None.

    Attributes
    ----------
    estimator, measure : str
    n_labeled, n_unlabeled : int
    accuracy, gain : Estimate or None
        The accuracy on the unlabeled rows, and how far that is above the baseline's.
    score, score_gain : Estimate or None
        The same in `measure`.
    representative : bool or None
        False if the labeled rows do not look like a random draw, so that the estimates may be off.
    bias : str or None
        How they differ from one, in words.
    classes : tuple of ClassReport
    n_suspects : int
        The given labels that may be wrong.
    suspects : tuple of (int, label, label)
        The 20 most doubtful of them: the position in X, the given label and the likeliest class.
    foreign_share : float or None
        The share of the unlabeled rows that seem to be of no known class, if more than by chance.
    typos : tuple of (str, str)
        Each class with one label whose name is nearly another's, and that other.
    columns : tuple of ColumnReading
    candidates : tuple of CandidateReport
    changes : dict of (label, label) to int
        How many unlabeled rows went from the baseline's class, the first, to the second.
    worst_case_gain : float
        The least gain in `measure` if the truth were as `guarantee` says. It is no floor under the
        true gain.
    fell_back : bool
        Whether the model is the baseline.
    penalty : float
        What a wrong change costs in the gains, when a right one earns 1.
    failures : dict of str to str
        The candidates that were left out, and why.
    notes : tuple of str
        Anything else that shaped the fit.
    pos_label : label or None
        The positive class, under a measure for which that matters.

    Examples
    --------
    >>> from safessl import SafetyReport
    >>> report = SafetyReport("S4VM", "accuracy", 10, 90, changes={("a", "b"): 3, ("b", "a"): 1})
    >>> report.n_changed
    4
    """

    estimator: str
    measure: str
    n_labeled: int
    n_unlabeled: int
    candidates: tuple[CandidateReport, ...] = ()
    changes: dict[tuple[Any, Any], int] = field(default_factory=dict)
    worst_case_gain: float = 0.0
    fell_back: bool = False
    penalty: float = 1.0
    failures: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    pos_label: Any = None
    accuracy: Estimate | None = None
    gain: Estimate | None = None
    score: Estimate | None = None
    score_gain: Estimate | None = None
    representative: bool | None = None
    bias: str | None = None
    classes: tuple[ClassReport, ...] = ()
    n_suspects: int = 0
    suspects: tuple[tuple[int, Any, Any], ...] = ()
    foreign_share: float | None = None
    typos: tuple[tuple[str, str], ...] = ()
    columns: tuple[ColumnReading, ...] = ()

    def __getstate__(self) -> dict[str, Any]:  # some formats have only text and numbers as keys
        return super().__getstate__() | {"changes": list(self.changes.items())}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state | {"changes": dict(state["changes"])})

    @property
    def n_changed(self) -> int:
        """The unlabeled rows whose label differs from the baseline's."""
        return sum(self.changes.values())

    @property
    def guarantee(self) -> str:
        """The worst-case gain and what it assumes, in words."""
        return guarantee(self)

    def to_dict(self) -> dict[str, Any]:
        """Every attribute, in values that `json.dumps` takes. Nothing is cut.

        `changes` is a list of ``{"from", "to", "count"}``, and a figure that is missing is None.
        """
        changes = [{"from": old, "to": new, "count": n} for (old, new), n in self.changes.items()]
        derived = {"changes": changes, "n_changed": self.n_changed, "guarantee": self.guarantee}
        return dict(_plain(vars(self) | derived))

    def __repr__(self) -> str:
        return as_text(lay_out(self))

    def _repr_html_(self) -> str:
        return as_html(lay_out(self))


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        value = vars(value)
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, dict):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, tuple | list):
        return list(map(_plain, value))
    if isinstance(value, float):
        return value if np.isfinite(value) else None
    return value if value is None or isinstance(value, int | str) else str(value)

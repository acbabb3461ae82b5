"""A performance measure as one object, made from its name and its settings in one place."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, NamedTuple

from numpy.typing import NDArray
from sklearn.utils import Tags

from .._base.estimator import Classifier

if TYPE_CHECKING:
    from .._core import Struct


class _Kind(NamedTuple):
    core: str  # its name in the core
    settings: tuple[str, ...]  # the parameters that it reads
    many_classes: bool = False
    ranking: bool = False
    needs_positive: bool = False  # whether its value changes when two classes swap
    needs_both_classes: bool = False  # whether it has no value on a truth of one class


_KINDS = {
    "accuracy": _Kind("accuracy", ("penalty",), many_classes=True),
    "balanced_accuracy": _Kind("balanced_accuracy", (), many_classes=True),
    "f1_macro": _Kind("f1_macro", (), many_classes=True),
    "f1": _Kind("fbeta", ("pos_label",), needs_positive=True),
    "fbeta": _Kind("fbeta", ("beta", "pos_label"), needs_positive=True),
    "precision_at_k": _Kind(
        "precision_at_k", ("k", "pos_label"), ranking=True, needs_positive=True
    ),
    "roc_auc": _Kind("roc_auc", ("k", "pos_label"), ranking=True, needs_both_classes=True),
}
MEASURES = tuple(_KINDS)

_MOST_BETA = 1e100  # its square, and that of its inverse, must fit a float
_MOST_PENALTY = 1e6  # past this a right change is lost in the linear program's tolerance


def _takes_many_classes(name: Any) -> bool:
    """Whether `name` is a measure for more than two classes."""
    return name in MEASURES and _KINDS[name].many_classes


def position_of(pos_label: Any, classes: NDArray[Any]) -> int:
    """Where `pos_label` stands among two classes."""
    labels = classes.tolist()
    if pos_label not in labels:
        raise ValueError(f"pos_label must be one of {labels}, got {pos_label!r}.")
    if len(labels) > 2:
        raise ValueError(f"pos_label must be left out for more than two classes: got {labels}.")
    return int(labels.index(pos_label))


@dataclass(frozen=True)
class Measure:
    """A measure and its settings. It refuses impossible ones, and those that it would ignore."""

    name: str = "accuracy"
    beta: float = 1.0
    k: int | None = None
    penalty: float = 1.0
    pos_label: Any = None

    def __post_init__(self) -> None:
        name, beta, k, penalty = self.name, self.beta, self.k, self.penalty
        if not isinstance(name, str) or name not in MEASURES:
            raise ValueError(
                f"measure must be one of {', '.join(map(repr, MEASURES))}: got {name!r}."
            )
        if not isinstance(beta, Real) or not 1 / _MOST_BETA < float(beta) < _MOST_BETA:
            raise ValueError(f"beta must be a finite number above 0, got {beta!r}.")
        if not isinstance(penalty, Real) or not 1 <= float(penalty) <= _MOST_PENALTY:
            raise ValueError(f"penalty must be a number from 1 to 1e6, got {penalty!r}.")
        if k is not None and (isinstance(k, bool) or not isinstance(k, Integral) or k < 1):
            raise ValueError(f"k must be None or a count of rows, at least 1, got {k!r}.")
        given = {"beta": beta != 1, "penalty": penalty != 1, "k": k is not None}
        for setting, is_set in (given | {"pos_label": self.pos_label is not None}).items():
            if is_set and setting not in _KINDS[name].settings:
                users = [repr(each) for each, kind in _KINDS.items() if setting in kind.settings]
                raise ValueError(
                    f"{setting} has no meaning for measure={name!r}. Leave it out, or set measure "
                    f"to {' or '.join(users)}."
                )

    @property
    def is_accuracy(self) -> bool:
        return self.name == "accuracy"

    @property
    def is_class_mean(self) -> bool:
        """Whether every class counts the same in it, however rare."""
        return self.many_classes and not self.is_accuracy

    @property
    def ranking(self) -> bool:
        """Whether it judges scores and not labels."""
        return _KINDS[self.name].ranking

    @property
    def needs_positive(self) -> bool:
        """Whether it matters which class is the positive one."""
        return _KINDS[self.name].needs_positive

    @property
    def many_classes(self) -> bool:
        """Whether it is defined for more than two classes."""
        return _KINDS[self.name].many_classes

    @property
    def needs_both_classes(self) -> bool:
        """Whether it has no value where the truth holds one class."""
        return _KINDS[self.name].needs_both_classes

    def to_core(self) -> Struct:
        """The keys that every options struct with a measure has."""
        return {"measure": _KINDS[self.name].core, "beta": float(self.beta)}

    def check_classes(self, classes: NDArray[Any]) -> None:
        """Refuse more classes than the measure is defined for."""
        if len(classes) > 2 and not self.many_classes:
            others = " or ".join(repr(each) for each in MEASURES if _takes_many_classes(each))
            raise ValueError(
                f"measure={self.name!r} is for two classes, but there are {len(classes)}. Use "
                f"measure={others}, or make one class positive and merge the others."
            )

    def positive(self, classes: NDArray[Any]) -> int:
        """The position of the positive class, after checking that the measure suits `classes`."""
        self.check_classes(classes)
        if self.pos_label is not None:
            return position_of(self.pos_label, classes)
        if self.needs_positive and classes.dtype.kind in "OSU":
            raise ValueError(
                f"measure={self.name!r} needs to know which of {classes.tolist()} is the positive "
                "class. Pass it as pos_label."
            )
        return len(classes) - 1

    def check_k(self, available: int, rows: str) -> None:
        """Refuse a top k that is larger than the `rows` that it is taken from."""
        if self.k is not None and self.k > available:
            raise ValueError(f"k is {self.k}, but there are only {available} {rows}. Lower k.")


class TakesMeasure(Classifier):
    """An estimator whose parameters name a measure."""

    measure: str
    beta: float
    k: int | None
    pos_label: Any

    def _measure(self) -> Measure:
        return Measure(self.measure, self.beta, self.k, pos_label=self.pos_label)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = _takes_many_classes(self.measure)
        return tags

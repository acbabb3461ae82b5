"""What each parameter may be."""

from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np


class Rule(NamedTuple):
    """What a parameter may be, as a test and in words."""

    holds: Callable[[Any], Any]
    wording: str

    def __or__(self, other: Rule) -> Rule:
        return Rule(
            lambda value: self.holds(value) or other.holds(value),
            f"{self.wording}, or {other.wording}",
        )

    def check(self, name: str, value: Any) -> None:
        if not self.holds(value):
            raise ValueError(f"{name} must be {self.wording}; got {value!r}.")


def number(holds: Callable[[Any], bool], wording: str, kind: type = Real) -> Rule:
    """A finite number that is not a bool, for which `holds` is true."""
    return Rule(
        lambda value: (
            isinstance(value, kind)
            and not isinstance(value, bool)
            and abs(value) < (2**31 if kind is Integral else np.inf)  # type: ignore[arg-type]
            and holds(value)
        ),
        wording,
    )


def at_least(least: int) -> Rule:
    return number(lambda value: value >= least, f"an integer of at least {least}", Integral)


def one_of(*names: str) -> Rule:
    return Rule(
        lambda value: isinstance(value, str) and value in names, " or ".join(map(repr, names))
    )


NONE = Rule(lambda value: value is None, "None")
POSITIVE = number(lambda value: value > 0, "a positive number")
NON_NEGATIVE = number(lambda value: value >= 0, "a number of at least 0")
FRACTION = number(lambda value: 0 <= value < 1, "a number of at least 0 and under 1")
BY_CLASS = Rule(
    lambda value: hasattr(value, "items") and all(NON_NEGATIVE.holds(v) for _, v in value.items()),
    "a mapping from class to a number of at least 0",
)

# A parameter means the same in every estimator that has it.
SHARED_RULES: Mapping[str, Rule] = {
    "C": POSITIVE,
    "C_unlabeled": NON_NEGATIVE | NONE,
    "kernel": one_of("rbf", "linear", "cosine", "poly", "precomputed"),
    "gamma": POSITIVE | one_of("scale") | NONE,
    "degree": number(lambda value: 1 <= value <= 32, "an integer from 1 to 32", Integral),
    "coef0": number(lambda value: True, "a number"),
    "class_prior": BY_CLASS | NONE,
    "class_weight": BY_CLASS | one_of("balanced") | NONE,
    "n_components": at_least(0) | NONE,
    "n_candidates": at_least(1),
    "n_starts": at_least(1),
    "max_memory": POSITIVE,
    "tol": POSITIVE,
    "max_iter": at_least(1),
    "n_jobs": number(lambda value: value != 0, "an integer other than 0", Integral) | NONE,
    "random_state": Rule(
        lambda value: (
            isinstance(value, np.random.RandomState)
            or (isinstance(value, int | np.integer) and 0 <= value < 2**32)
        ),
        "an integer from 0 to 2**32 - 1, a RandomState",
    )
    | NONE,
    "verbose": Rule(lambda value: isinstance(value, Integral), "an integer or a bool"),
}

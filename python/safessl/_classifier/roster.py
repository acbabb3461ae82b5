"""Who takes part in one fit, and the two pools that they form: the baseline's and the whole one."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._base.scores import Codes, Output
from .._pool.any_estimator import seeded
from .._pool.member import MemberScores, Taught, Wrapped
from .._pool.pool import Poll, Pool
from .._pool.teaching import (
    Weighed,
    credit_gaps,
    raise_svm_prior_count,
    teach_baseline,
    teach_built_ins,
    teach_candidates,
    teach_svm,
    weigh,
)
from .._safe.report import CandidateReport
from .pooled import PoolClassifier, Setup

if TYPE_CHECKING:
    from .._core import Struct

# Past this many rows x classes, or on a sample, a built-in member needs some trust to be kept.
_MANY_SCORES, _LEAST_TRUST = 500_000, 0.01
_ALTERNATIVE_PRIOR_NAME = "ensemble, alternative prior"


class Pools(NamedTuple):
    baseline: Pool
    whole: Pool
    """The baseline's members and the rest. Of large data, without those that earned no trust."""
    weighed: Weighed
    """The whole pool before any member was left out."""
    has_voters: bool
    """Whether there is any member besides the baseline's."""

    def with_standings(self, voters: tuple[CandidateReport, ...]) -> tuple[CandidateReport, ...]:
        """The report of every member, whether it voted or not, with its trust and its score."""
        if not voters:
            return ()
        by_name, scores = {each.name: each for each in voters}, self.weighed.held_out_scores
        weights = {each.name: each.standing["trust"] for each in self.weighed.pool.members}
        if len(scores) > len(weights):
            weights[_ALTERNATIVE_PRIOR_NAME] = 0.0
        return tuple(
            replace(
                by_name.get(name, CandidateReport(name, 0.0, 0.0, np.nan)),
                held_out_score=None if np.isnan(score) else score,
                evidence=weight,
            )
            for (name, weight), score in zip(weights.items(), scores.tolist(), strict=True)
        )

    def collect_votes(
        self, poll: Poll, caution: float
    ) -> tuple[dict[str, Codes], NDArray[np.float64]]:
        """Return the safe step's adversaries: their votes in `poll` by name, and their caps.

        The ensemble under the alternative prior is one, as far as the label shift is uncertain.
        """
        names, caps = [each.name for each in self.whole.members], self.whole.trust
        if len(poll.votes) > len(names):
            names.append(_ALTERNATIVE_PRIOR_NAME)
            caps = np.append(caps, caution * (1 - self.weighed.selection.by_class))
        votes = dict(zip(names, poll.votes, strict=True)) if self.has_voters else {}
        return votes, caps / (1 - caution)


class Roster:
    """Fits the members in their order: the SVM or a user's baseline, `candidates`, the built-in.

    A user's `baseline` comes with the `reading` that `fit_supervised` takes. The built-in members
    take part if the setup has a survey.
    """

    def __init__(
        self,
        model: PoolClassifier,
        setup: Setup,
        baseline: tuple[Any, dict[str, Any]] | None = None,
        candidates: Any = None,
    ) -> None:
        self.setup, lesson = setup, setup.lesson
        self.notes: list[str] = []
        self.users_output: Output | None = None
        """What a user's baseline says of the lesson's rows, with each label held out."""
        self.candidates: dict[str, Any] = {}
        self.failures: dict[str, str] = {}
        """Why a candidate was left out."""
        self.shared: Struct | None = None
        """What the built-in members share."""

        self._kind = model._row_kind()
        first = teach_svm(model._svm(), lesson) if baseline is None else self._teach(*baseline)
        users, built_ins = list[Taught](), list[Taught]()
        if candidates is not None:
            users, self.failures = teach_candidates(candidates, lesson, model.n_jobs)
            self.candidates = {each.member.name: each.member.estimator for each in users}
        if setup.survey is not None:
            built_ins, self.shared = teach_built_ins(setup.survey, lesson, self._kind)
        self.taught = [first, *users, *built_ins]
        for member, *_ in users:
            while sum(each.member.name == member.name for each in self.taught) > 1:
                member.name += " (yours)"
        if setup.is_sample:
            self.notes.append(
                f"The pool learned from the labeled rows and a sample of "
                f"{np.sum(lesson.codes < 0):,} unlabeled ones; it scored the rest as new rows."
            )

    @property
    def scores(self) -> dict[str, MemberScores]:
        """Of the lesson's rows, by member."""
        return {each.member.name: each.scores for each in self.taught}

    def baseline_pool(self) -> Pool:
        return self._trusted(self._weigh_baseline().pool, set())

    def pools(self, caution: float, coordinates: NDArray[np.float32]) -> Pools:
        """`coordinates` are the leading principal coordinates of the lesson's rows."""
        lesson, survey, goal, _ = self.setup
        weighed = alone = self._weigh_baseline()
        has_voters = len(self.taught) > len(alone.pool.members)
        if has_voters or np.any(lesson.codes < 0):
            taught = self.taught if survey is None else credit_gaps(self.taught, lesson, survey)
            if self._kind == "table" and self.users_output is None:
                taught = [raise_svm_prior_count(taught[0], len(lesson.labeled)), *taught[1:]]
            goal = goal | {"estimate_prior": True, "caution": caution}
            weighed = weigh(taught, lesson, goal, self.shared, coordinates=coordinates)
        baseline = self._trusted(alone.pool, set())
        whole = self._trusted(weighed.pool, {each.name for each in baseline.members})
        return Pools(baseline, whole, weighed, has_voters)

    def _teach(self, baseline: Any, reading: dict[str, Any]) -> Taught:
        lesson = self.setup.lesson
        taught, fitted = teach_baseline(seeded(baseline, lesson.seed), lesson, reading)
        self.users_output = fitted.output
        if (failure := fitted.failure) is not None:
            self.notes.append(
                f"The baseline could not be fitted on the folds, and got no credit: {failure}"
            )
        return taught

    def _weigh_baseline(self) -> Weighed:
        """A user's baseline stands alone. The default has all members that need only labels."""
        lesson, _, goal, _ = self.setup
        is_default = self.users_output is None
        own = [each for each in self.taught if each.supervised] if is_default else self.taught[:1]
        return weigh(own, lesson, goal, self.shared, is_default_baseline=is_default)

    def _trusted(self, pool: Pool, needed: set[str]) -> Pool:
        """On large data, drop the untrusted members, unless they are a user's or `needed`."""
        setup = self.setup
        if not setup.is_sample and setup.n_rows * len(setup.lesson.classes) <= _MANY_SCORES:
            return pool
        stays = [isinstance(each, Wrapped) or each.name in needed for each in pool.members]
        return pool.only((pool.trust >= _LEAST_TRUST) | stays)

"""The default model: a diverse pool, weighed on the labeled rows, combined for the worst case."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, is_classifier
from sklearn.frozen import FrozenEstimator

from .._base.blocks import by_blocks
from .._base.docs import shared_docs
from .._base.rules import FRACTION, NONE, Rule, one_of
from .._base.scores import Codes, Output, Scores, agreeing, probabilities
from .._base.weights import Weights
from .._data.rows import ReadRows
from .._pool.any_estimator import plain_reading
from .._pool.candidates import ESTIMATORS
from .._pool.member import Batch
from .._pool.pool import Poll
from .._pool.selection import SelectionModel
from .._safe.estimator import SafeEstimator
from .._safe.measures import Measure, TakesMeasure
from .assessment import Polled, assess
from .baseline import Baseline, OnColumns, baseline_output
from .explain import explanation
from .landmarks import Landmarks, Terrain
from .memory import Remembering
from .released import ExplainsWhatIsMissing, needs_landmarks
from .relevance import Relevance, learn_relevance
from .roster import Pools, Roster

if TYPE_CHECKING:
    from .._core import Context


# Where the safe step keeps a less probable class, that class gets up to this lead in log odds.
_LEAD = 0.2
_BOOLEAN = Rule(lambda value: isinstance(value, bool | np.bool_), "True or False")


class _ByRow(NamedTuple):
    """The baseline's output and the poll, with the rows along the first axis of each array."""

    labels: NDArray[Any]
    scores: Scores
    votes: Codes
    logits: Scores


@shared_docs
class SafeClassifier(SafeEstimator, Remembering, ExplainsWhatIsMissing, class_id="SafeClassifier"):
    """Gains from unlabeled rows where they help, and stays near a supervised model where not.

    It reads a table, texts or a matrix, and fits a pool of forests and of kernel, linear, graph,
    mixture and self-trained models. Each earns trust by how well it predicts labels that were held
    out. The members that need only the labels make up the baseline. Its labels are then changed so
    that the gain is largest under the worst weights on the members' votes, where none weighs more
    than ``trust / (1 - caution)``. The gain is at least 0 under all such weights. That is a gain on
    the true labels only as far as they are such a mixture of the votes.

    The pool learns from the labeled rows and at most 30,000 others, so time is linear in the rows.

    Parameters
    ----------
    {measure}
    baseline : classifier, optional
        The supervised model to improve on, in place of the best that the labels alone give: any
        scikit-learn classifier or pipeline. A clone is fitted on the labeled rows. It gets X as it
        is if that is all numbers without gaps, and else the numbers that X was read into.
    candidates : estimator, or list or dict of estimators, optional
        Further members of the pool: any classifiers that read -1 as unlabeled. Each gets X as
        `baseline` does, and is fitted six times, through joblib. One that fails is left out, with a
        warning.
    built_in : bool, default=True
        Whether the built-in members join `candidates`. The default baseline's always do.
    caution : float, default=0.5
        From 0, the pool's own best guess, to under 1, where any member can veto a change.
    penalty : float, default=1
        For accuracy: what a wrong change costs when a right one earns 1.
    C : float, default=10
    kernel : {"rbf", "linear", "cosine", "poly"}, default="rbf"
    gamma : float, "scale" or None, default="scale"
        The settings of the default baseline's `SVM`. The pool has kernels of its own, and needs
        the rows themselves, so there is no "precomputed".
    {class_prior}
    class_weight : mapping from class to float, or "balanced", optional
        What a mistake on each class costs, in the trust and the votes, the default baseline's too.
    max_memory : float, default=2048
        The MiB that fitting the pool may take; with less, it learns from fewer unlabeled rows.
    warm_start : bool, default=False
        Whether a refit on the same rows reuses all that does not depend on their labels.
    {common}

    Attributes
    ----------
    {classes_}
    {transduction_}
    class_prior_ : ndarray of shape (n_classes,)
        Each class's share of the unlabeled rows, as given or estimated.
    baseline_ : classifier
        Fitted on the labeled rows alone. For two classes under a measure other than accuracy it
        is wrapped, as ``baseline_.estimator``, with the ``baseline_.threshold`` that suits it.
    candidates_ : dict of str to estimator
        The fitted `candidates`, if any were given. They predict positions in `classes_`.
    held_out_proba_ : ndarray of shape (n_labeled, n_classes)
        The probabilities of each labeled row, in the order of X, while its label was held out. A
        class's only label cannot be, so that row's say nothing about the label.
    suspects_ : ndarray of int
        The positions in X of the given labels that may be wrong, the most doubtful first.
    {report_}

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from safessl import SafeClassifier
    >>> X, truth = make_moons(500, noise=0.08, random_state=0)
    >>> y = truth.copy()
    >>> y[12:] = -1
    >>> model = SafeClassifier(random_state=0).fit(X, y)
    >>> model.score(X, truth) > model.baseline_.score(X, truth)
    True
    >>> model.predict([[0, 1], [1, -0.5]]).tolist()
    [0, 1]
    """

    _rules: ClassVar[Mapping[str, Rule]] = {
        "baseline": NONE
        | Rule(
            lambda value: (
                isinstance(value, BaseEstimator)
                and is_classifier(value)
                and not isinstance(value, FrozenEstimator)
            ),
            "a scikit-learn classifier that can be refitted on folds",
        ),
        "candidates": ESTIMATORS | NONE,
        "built_in": _BOOLEAN,
        "warm_start": _BOOLEAN,
        "caution": FRACTION,
        "kernel": Rule(
            one_of("rbf", "linear", "cosine", "poly").holds,
            "'rbf', 'linear', 'cosine' or 'poly' (the pool needs the rows themselves; S4VM and "
            "UMVP take a precomputed kernel)",
        ),
    }

    class_prior_: Weights
    lead_: float
    held_out_proba_: NDArray[np.float32]
    suspects_: NDArray[np.intp]
    landmarks_: Landmarks
    relevance_model_: Relevance

    def __init__(
        self,
        *,
        measure: str = "accuracy",
        beta: float = 1.0,
        k: int | None = None,
        pos_label: Any = None,
        baseline: Any = None,
        candidates: Any = None,
        built_in: bool = True,
        caution: float = 0.5,
        penalty: float = 1.0,
        C: float = 10.0,
        kernel: str = "rbf",
        gamma: float | str | None = "scale",
        class_prior: Mapping[Any, float] | None = None,
        class_weight: Mapping[Any, float] | str | None = None,
        max_memory: float = 2048.0,
        warm_start: bool = False,
        unlabeled: Any = "auto",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.measure = measure
        self.beta = beta
        self.k = k
        self.pos_label = pos_label
        self.baseline = baseline
        self.candidates = candidates
        self.built_in = built_in
        self.caution = caution
        self.penalty = penalty
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.class_prior = class_prior
        self.class_weight = class_weight
        self.max_memory = max_memory
        self.warm_start = warm_start
        self.unlabeled = unlabeled
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """The probability of each class, by the pool.

        Where `predict` gives another class than the most probable one, that class is put a little
        ahead, the less the further it was behind.

        Returns
        -------
        probabilities : ndarray of shape (n_samples, n_classes)
        """
        rows, context = self._new_rows(X)
        found = by_blocks(self, rows, lambda block: self._confident(block, context)[0].scores)
        return probabilities(found)

    @needs_landmarks
    def relevance(self, X: Any) -> Scores:
        """How clearly each row belongs to one of the known classes, whatever rows come with it.

        Returns
        -------
        relevance : ndarray of shape (n_samples,)
            In standard deviations of the labeled rows: about 0 for a typical member of a class,
            and far below for a row unlike any. Rows between two classes score low too.
        """
        return self._relevance(*self._new_rows(X))

    @needs_landmarks
    def is_relevant(self, X: Any) -> NDArray[np.bool_]:
        """Whether each row's `relevance` is above a threshold that about 9 in 10 members pass."""
        return self.relevance(X) > self.relevance_model_.threshold

    @needs_landmarks
    def explain(self, X: Any) -> Any:
        """A table with a line for each row of X, to hand to whoever checks the labels.

        Returns
        -------
        table : data frame
            Of X's own library and with its index; of pandas if X is no table. Its columns are
            ``label``, as `predict` gives it, and its ``confidence``; the ``runner_up`` and the
            ``runner_up_confidence``; the ``baseline_label``; ``relevance`` and ``is_relevant``;
            and ``nearest_labeled_row``, the position in the fitted X of the nearest row that was
            given this ``label``. Of over 4,096 labeled rows, that is the nearest in a sample.
        """
        return explanation(self, X, *self._new_rows(X))

    def _predict_logits(self, X: Any) -> Scores:
        """Return the ensemble's logits, before the safe step and the measure's threshold."""
        rows, context = self._new_rows(X)
        pool = self.pool_
        return by_blocks(self, rows, lambda block: pool.poll(pool.batch(block, context)).logits)

    def _relevance(self, X: ReadRows, context: Context) -> Scores:
        scores = partial(self.relevance_model_.scores, self.landmarks_, context=context)
        return by_blocks(self, X, lambda block: scores(block.matrix))

    def _measure(self) -> Measure:
        return replace(TakesMeasure._measure(self), penalty=self.penalty)

    def _serves_estimators(self) -> bool:
        return self.baseline is not None or self.candidates is not None

    def _fit(
        self, X: ReadRows, codes: Codes, context: Context, weights: Weights | None = None
    ) -> NDArray[Any]:
        if not self.built_in and self.candidates is None:
            raise ValueError("built_in=False leaves the pool empty. Pass candidates too.")
        reading, has_unlabeled = self._reading(codes), bool(np.any(codes < 0))
        joins = self.built_in and has_unlabeled
        setup = self._set_up(
            X, codes, weights, context, surveyed=joins or self.baseline is None, with_graph=joins
        )
        candidates = self.candidates if has_unlabeled else None
        roster = Roster(self, setup, self._users_baseline(X, reading), candidates)
        if candidates is not None:
            self.candidates_ = roster.candidates
        terrain = Terrain.of(setup.lesson, setup.survey, roster.shared)
        pools = roster.pools(self.caution, terrain.compute_coordinates(setup.lesson))
        self.pool_, self.class_prior_, self.lead_ = pools.whole, pools.weighed.shares, _LEAD
        self.baseline_ = self._make_baseline(pools.baseline, reading)

        polled = self._take_safe_step(codes, pools, *self._poll_all(X, roster, context))
        self._review(polled, roster, terrain, pools.weighed.selection, context)
        self._remember(setup, X, codes, polled.poll)
        # A fallback fixes the labels. The probabilities stay the ensemble's, except in a ranking.
        if self.report_.fell_back and (self._measure().ranking or not pools.has_voters):
            self.pool_ = pools.baseline
        return polled.found

    def _users_baseline(
        self, X: ReadRows, reading: dict[str, Any]
    ) -> tuple[Any, dict[str, Any]] | None:
        """`baseline`, with the `reading` of the rows that it gets."""
        if self.baseline is None:
            return None
        if not self.columns_.as_given:
            return self.baseline, plain_reading(X.matrix, self.classes_)
        return self.baseline, {name: each for name, each in reading.items() if name != "columns_"}

    def _take_safe_step(self, codes: Codes, pools: Pools, baseline: Output, poll: Poll) -> Polled:
        """Cut the baseline for the measure, change its labels where it is safe, set `report_`."""
        if (threshold := self._threshold(baseline, codes, pools.baseline)) is not None:
            baseline = self._cut_baseline(baseline, threshold)
        votes, caps = pools.collect_votes(poll, self.caution)
        found = self._combine(codes, baseline, votes, caps, poll.logits, self.class_prior_)
        members = pools.with_standings(self.report_.candidates)
        self.report_ = replace(self.report_, candidates=members)
        return Polled(codes, found, baseline, poll)

    def _review(
        self,
        polled: Polled,
        roster: Roster,
        terrain: Terrain,
        selection: SelectionModel,
        context: Context,
    ) -> None:
        """Learn `relevance`, and complete the report with what the fit can say about itself."""
        self.landmarks_ = terrain.landmarks
        self.relevance_model_, foreign_share = learn_relevance(
            terrain, self.pool_, roster.scores, polled.codes, context
        )
        self.report_ = replace(
            self.report_,
            failures=roster.failures,
            notes=tuple(roster.notes),
            foreign_share=foreign_share,
            columns=self.columns_.readings,
        )
        self.report_, self.held_out_proba_, self.suspects_ = assess(
            self, polled, terrain.held_out, selection
        )

    def _make_baseline(self, pool: Any, reading: dict[str, Any]) -> Any:
        """`baseline_`, from the pool of its own members."""
        if self.baseline is None:
            model: Any = Baseline.like(self)
            model.pool_ = pool
        elif self.columns_.as_given:
            return pool.members[0].estimator
        else:
            model = OnColumns(self.baseline, self.unlabeled)
            model.estimator_ = pool.members[0].estimator
        vars(model).update(reading)
        return model

    def _threshold(self, baseline: Output, codes: Codes, pool: Any) -> float | None:
        """Where to cut the baseline's scores, under a two-class measure other than accuracy."""
        if self._measure().is_accuracy or len(self.classes_) > 2:
            return None
        if (threshold := self._threshold_of_k(baseline, codes)) is not None:
            return threshold
        if self.baseline is None:  # it is cut for the measure already
            return 0.0
        member = pool.members[0]
        slope, offsets, tilt = (member.standing[key] for key in ("slope", "offsets", "tilt"))
        return float(-np.diff(offsets + tilt).item() / (2 * slope * member.scale))

    def _poll_all(self, X: ReadRows, roster: Roster, context: Context) -> tuple[Output, Poll]:
        """The baseline's output and the poll on all fitted rows, with each label held out."""

        def by_row(batch: Batch) -> _ByRow:
            baseline, poll = self._poll(batch)
            return _ByRow(*baseline, poll.votes.T, poll.logits)

        lesson = roster.setup.lesson
        known = self.pool_.batch(lesson.X, context, roster.scores)
        if roster.users_output is not None:
            known.set_output(roster.taught[0].member.estimator, roster.users_output)
        parts = [by_row(known)]
        rest = np.setdiff1d(np.arange(len(X)), lesson.rows, assume_unique=True)
        if len(rest):
            parts += [
                by_blocks(self, X, lambda rows: by_row(self.pool_.batch(rows, context)), rest)
            ]
        order = np.argsort(np.r_[lesson.rows, rest])
        whole = _ByRow(*(np.concatenate(each)[order] for each in zip(*parts, strict=True)))
        return Output(whole.labels, whole.scores), Poll(whole.votes.T, whole.logits)

    def _poll(self, batch: Batch) -> tuple[Output, Poll]:
        baseline = baseline_output(self.baseline_, batch, self.classes_)
        return baseline, self.pool_.poll(batch, baseline.labels)

    def _decide(self, baseline: Output, poll: Poll) -> Output:
        """The safe output on rows that have been polled."""
        return baseline if self.report_.fell_back else self._apply_rule(baseline, *poll)

    def _confident(self, X: ReadRows, context: Context) -> tuple[Output, Output]:
        """The safe labels of new rows with the logits of `predict_proba`; and the baseline's."""
        baseline, poll = self._poll(self.pool_.batch(X, context))
        labels = self._decide(baseline, poll).labels
        return Output(labels, agreeing(poll.logits, labels, self.lead_)), baseline

    def _block_output(self, X: ReadRows, context: Context) -> Output:
        return self._decide(*self._poll(self.pool_.batch(X, context)))

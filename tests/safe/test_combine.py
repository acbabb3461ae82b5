"""The safe step against scikit-learn's metrics, brute force and highspy."""

import itertools
import pickle

import highspy
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linprog
from sklearn.metrics import (
    accuracy_score,
    balanced_accuracy_score,
    f1_score,
    fbeta_score,
    roc_auc_score,
)

from safessl import _core, combine

RANKING = ("precision_at_k", "roc_auc")
CLASS_MEANS = ("balanced_accuracy", "f1_macro")
MANY_CLASSES = ("accuracy", *CLASS_MEANS)
MEASURES = (*MANY_CLASSES, "f1", "fbeta", *RANKING)

pytestmark = pytest.mark.filterwarnings("ignore:y_pred contains classes not in y_true")


def precision_at_k(truth, scores, k):
    """The mean over the orders of tied rows."""
    last = np.sort(scores)[-k]
    above = scores > last
    return (truth[above].sum() + (k - above.sum()) * truth[scores == last].mean()) / k


def value(truth, prediction, measure, beta=1, k=None):
    if measure == "accuracy":
        return accuracy_score(truth, prediction)
    if measure == "balanced_accuracy":
        return balanced_accuracy_score(truth, prediction)
    if measure == "f1_macro":
        return f1_score(truth, prediction, average="macro", zero_division=0)
    if measure == "precision_at_k":
        return precision_at_k(truth, prediction, k)
    if measure == "roc_auc":
        return roc_auc_score(truth, prediction)
    return fbeta_score(truth, prediction, beta=beta, zero_division=0)


def gains(baseline, candidates, prediction, penalty=1, **options):
    if penalty != 1:
        changed = prediction != baseline
        right, wrong = candidates == prediction, candidates == baseline
        return (changed * (right - penalty * wrong)).mean(axis=1)
    return np.array(
        [value(y, prediction, **options) - value(y, baseline, **options) for y in candidates]
    )


def worst_case(gain, caps):
    bounds = [(0, cap) for cap in caps]
    return linprog(gain, A_eq=np.ones((1, len(gain))), b_eq=[1], bounds=bounds).fun


def make_pool(rng, measure="accuracy", n=60, b=4, n_classes=2):
    """A baseline, candidates and their scores of mixed quality, and the measure's options."""
    truth = rng.choice(n_classes, n, p=rng.dirichlet(np.full(n_classes, 8)))
    noise = rng.uniform(0.2, 0.9, (b + 1, 1, 1))
    scores = np.eye(n_classes)[truth] + noise * rng.normal(size=(b + 1, n, n_classes))
    scores[:, :2] = 5 * np.eye(n_classes)[:2] + rng.random((2, 1))  # two classes at least
    scores[:, :2, 0] += rng.random(2)
    labels = scores.argmax(axis=2)
    baseline = scores[0, :, 1] - scores[0, :, 0] if measure in RANKING else labels[0]
    options = {"measure": measure}
    if measure == "fbeta":
        options["beta"] = rng.choice([0.5, 2])
    if measure == "precision_at_k":
        options["k"] = int(rng.integers(1, n))
    return baseline, labels[1:], scores[1:], options


def random_caps(rng, b):
    return np.minimum(1, rng.dirichlet(np.ones(b)) * rng.uniform(1, 3))


@pytest.mark.parametrize("measure", MEASURES)
def test_guarantee_holds_and_rule_repeats_the_prediction(measure):
    fallbacks = 0
    for seed in range(100 if measure in CLASS_MEANS else 200):
        rng = np.random.default_rng(seed)
        n_classes = rng.integers(2, 6) if measure in MANY_CLASSES else 2
        b = rng.integers(1, 6)
        baseline, candidates, scores, options = make_pool(
            rng, measure, rng.integers(5, 120), b, n_classes
        )
        if measure == "accuracy":
            options["penalty"] = rng.choice([1, 1, 3])
        if seed % 5 == 0:  # many ties
            baseline, scores = baseline.round(), scores.round()
        caps = random_caps(rng, b) if seed % 2 else np.ones(b)
        extra = {"scores": scores} if seed % 3 else {}
        result = combine(
            baseline, candidates, caps=caps, classes=range(n_classes), **options, **extra
        )

        actual = gains(baseline, candidates, result.prediction, **options)
        assert_allclose(result.gains, actual, atol=1e-12)
        assert result.worst_case_gain == pytest.approx(worst_case(actual, caps), abs=1e-9)
        assert result.worst_case_gain >= 0
        assert result.fell_back == np.array_equal(result.prediction, baseline)
        assert result.weights.sum() == pytest.approx(1)
        assert np.all((result.weights >= 0) & (result.weights <= caps + 1e-6))
        assert_array_equal(result.apply(baseline, candidates, **extra), result.prediction)
        fallbacks += result.fell_back
    assert 0 < fallbacks < seed / 2


def integer_optimum(per_option, offset, caps, sizes, total=None):
    """The best worst case when each group shares its `sizes` rows among its options.

    `per_option` is groups x options x candidates. With `total`, that many take the last option.
    """
    model = highspy.Highs()
    model.silent()
    model.setOptionValue("threads", 1)
    groups, options, b = per_option.shape
    taken = [[model.addIntegral(0, size) for _ in range(options)] for size in sizes]
    for row, size in zip(taken, sizes, strict=True):
        model.addConstr(sum(row) == size)
    if total is not None:
        model.addConstr(sum(row[-1] for row in taken) == total)
    # The dual of the adversary's choice within the caps.
    level, slack = model.addVariable(-highspy.kHighsInf), [model.addVariable(0) for _ in range(b)]
    for i in range(b):
        cells = itertools.product(range(groups), range(options))
        gain = sum(float(per_option[g, o, i]) * taken[g][o] for g, o in cells)
        model.addConstr(level - slack[i] - gain <= offset[i])
    model.maximize(level - sum(float(cap) * each for cap, each in zip(caps, slack, strict=True)))
    return model.getObjectiveValue()


@pytest.mark.parametrize("with_scores", [False, True])
@pytest.mark.parametrize(("n_classes", "penalty"), [(2, 1), (2, 3), (3, 2)])
def test_accuracy_is_close_to_the_integer_optimum(n_classes, penalty, with_scores):
    n, shortfalls = 200, []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        baseline, candidates, scores, _ = make_pool(rng, n=n, n_classes=n_classes)
        caps = random_caps(rng, 4) if seed % 2 else np.ones(4)
        patterns, sizes = np.unique(np.c_[candidates.T, baseline], axis=0, return_counts=True)
        votes, own, label = patterns[:, None, :-1], patterns[:, None, -1:], np.c_[:n_classes]
        per_row = (label != own) * ((votes == label) - penalty * (votes == own))
        if with_scores:
            best = integer_optimum(per_row, np.zeros(4), caps, sizes.tolist())
        else:  # whole patterns
            best = integer_optimum(
                per_row * sizes[:, None, None], np.zeros(4), caps, [1] * len(sizes)
            )
        result = combine(
            baseline, candidates, caps=caps, penalty=penalty, scores=scores if with_scores else None
        )
        shortfalls.append(best - n * result.worst_case_gain)
    assert min(shortfalls) > -1e-4
    assert max(shortfalls) <= 2  # rows
    assert np.mean(shortfalls) <= 0.3


def test_precision_is_close_to_the_integer_optimum():
    shortfalls = []
    for seed in range(30):
        rng = np.random.default_rng(seed)
        baseline, candidates, _, options = make_pool(rng, "precision_at_k", 200, 5)
        k, caps = options["k"], random_caps(rng, 5) if seed % 2 else np.ones(5)
        patterns, sizes = np.unique(candidates.T, axis=0, return_counts=True)
        before = [-k * precision_at_k(y, baseline, k) for y in candidates]
        per_row = np.stack([0 * patterns, patterns], axis=1)
        best = integer_optimum(per_row, before, caps, sizes.tolist(), k)
        result = combine(baseline, candidates, caps=caps, **options)
        shortfalls.append(best - k * result.worst_case_gain)
        assert result.fell_back or np.sum(result.prediction > 0) == k
    assert min(shortfalls) > -1e-4
    assert max(shortfalls) <= 1 + 1e-4
    assert np.mean(shortfalls) <= 0.1


def every_gain(baseline, candidates, measure, beta=1, k=None):
    """The gains of every possible prediction, and of the baseline at the end."""
    n, positives = len(baseline), candidates.sum(axis=1)
    if measure in RANKING:
        every = np.array([*itertools.permutations(range(n)), baseline.argsort().argsort()])
    else:
        every = np.array([*itertools.product((0, 1), repeat=n), baseline])
    if measure == "accuracy":
        values = (every[:, None] == candidates).mean(axis=2)
    elif measure == "precision_at_k":
        values = (every >= n - k) @ candidates.T / k
    elif measure == "roc_auc":
        values = every @ candidates.T / (positives * (n - positives))
    else:
        predicted = every.sum(axis=1, keepdims=True)
        values = (1 + beta**2) * every @ candidates.T / (predicted + beta**2 * positives)
    return values - values[-1]


@pytest.mark.parametrize("measure", [each for each in MEASURES if each not in CLASS_MEANS])
def test_against_brute_force(measure):
    shortfalls = []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        baseline, candidates, scores, options = make_pool(
            rng, measure, 7 if measure in RANKING else 11, 3
        )
        every = every_gain(baseline, candidates, **options)
        weights = rng.dirichlet(np.ones(3))
        known = combine(baseline, candidates, weights=weights, **options)
        assert known.worst_case_gain == pytest.approx((every @ weights).max(), abs=1e-9)
        assert_allclose(known.weights, weights)
        worst = combine(baseline, candidates, scores=scores, **options)
        shortfalls.append(every.min(axis=1).max() - worst.worst_case_gain)
    assert np.mean(shortfalls) < 0.005


def class_mean_gains(baseline, candidates, n_classes, measure):
    """The gains of every labeling in which each row has a class that some model gives it."""
    offered = [np.unique(votes) for votes in np.c_[candidates.T, baseline]]
    predicted = np.eye(n_classes)[np.array([*itertools.product(*offered), baseline])]
    true = np.eye(n_classes)[candidates]
    hits, sizes = np.einsum("pnc,inc->pic", predicted, true), true.sum(axis=1)
    if measure == "f1_macro":
        sizes = (sizes + predicted.sum(axis=1)[:, None]) / 2
    values = np.divide(hits, sizes, out=0 * hits, where=sizes > 0).sum(-1) / (sizes > 0).sum(-1)
    return values - values[-1]


@pytest.mark.parametrize("measure", CLASS_MEANS)
@pytest.mark.parametrize("n_classes", [2, 4])
def test_class_means_against_brute_force(measure, n_classes):
    known, worst = [], []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        baseline, candidates, scores, _ = make_pool(rng, measure, 11, 3, n_classes)
        every = class_mean_gains(baseline, candidates, n_classes, measure)
        weights = rng.dirichlet(np.ones(3))
        options = {"measure": measure, "scores": scores, "classes": range(n_classes)}
        result = combine(baseline, candidates, weights=weights, **options)
        known.append((every @ weights).max() - result.worst_case_gain)
        result = combine(baseline, candidates, **options)
        worst.append(every.min(axis=1).max() - result.worst_case_gain)
    assert min(known + worst) > -1e-9
    assert np.mean(known) < (1e-9 if measure == "balanced_accuracy" else 0.001)
    assert np.mean(worst) < 0.005


@pytest.mark.parametrize("measure", CLASS_MEANS)
def test_class_means_with_many_skewed_classes(measure):
    rng = np.random.default_rng(0)
    shares = 1 / np.arange(1, 151)
    truth = rng.choice(150, 4000, p=shares / shares.sum())
    guesses = rng.choice(150, (9, 4000), p=shares / shares.sum())
    baseline, *candidates = np.where(rng.random((9, 4000)) < 0.3, guesses, truth)
    result = combine(baseline, candidates, measure=measure, classes=range(151))
    assert_allclose(result.gains, gains(baseline, candidates, result.prediction, measure=measure))
    assert value(truth, result.prediction, measure) > value(truth, baseline, measure) + 0.1
    plain = combine(baseline, candidates).prediction
    assert result.worst_case_gain > gains(baseline, candidates, plain, measure=measure).min()
    # The last class is one that no model gave before.
    assert result.apply([0, 150], [[150, 150]] * 8).tolist() == [150, 150]


@pytest.mark.parametrize("caps", [1, 0.05])
@pytest.mark.parametrize("measure", ["accuracy", "balanced_accuracy", "f1", "roc_auc"])
def test_a_large_pool_reaches_the_bound_of_its_weights_in_few_rounds(measure, caps, monkeypatch):
    name = "combine_ranks" if measure in RANKING else "combine_labels"
    solve, results = getattr(_core, name), []
    monkeypatch.setattr(_core, name, lambda *given: results.append(solve(*given)) or results[-1])
    rng = np.random.default_rng(0)
    truth = rng.random(4000) < 0.3
    labels, *candidates = (truth ^ (rng.random((101, 4000)) < 0.3)).astype(int)
    baseline = labels + rng.random(4000) if measure in RANKING else labels
    result = combine(baseline, candidates, measure=measure, caps=caps)
    assert results[0]["rounds"] < 150

    # No prediction is safer than the best one at known weights, and those need no game.
    bound = combine(baseline, candidates, measure=measure, weights=result.weights).worst_case_gain
    assert 0.98 * bound < result.worst_case_gain <= bound + 1e-9


def test_many_candidates_and_classes_reach_the_bound_of_their_weights():
    rng = np.random.default_rng(0)
    baseline, candidates, _, _ = make_pool(rng, n=5000, b=20, n_classes=20)
    result = combine(baseline, candidates, caps=0.2, penalty=2)
    support = np.einsum("i,inc->nc", result.weights, np.eye(20)[candidates])
    support[np.arange(5000), baseline] *= 2
    bound = np.mean(support.max(axis=1) - support[np.arange(5000), baseline])
    assert 0 <= bound - result.worst_case_gain < 1e-3
    assert result.worst_case_gain > 0.05


@pytest.mark.parametrize("measure", MEASURES)
def test_row_order_and_batch_do_not_matter(measure):
    rng = np.random.default_rng(4)
    baseline, candidates, scores, options = make_pool(rng, measure, 300, 10)
    tie_break = scores.mean(axis=0)
    result = combine(baseline, candidates, caps=0.3, tie_break=tie_break, **options)
    assert not result.fell_back
    order = rng.permutation(300)
    shuffled = combine(
        baseline[order], candidates[:, order], caps=0.3, tie_break=tie_break[order], **options
    )
    assert_array_equal(shuffled.prediction, result.prediction[order])

    baseline, candidates, scores, _ = make_pool(rng, measure, 40, 10)  # with unseen patterns
    result = pickle.loads(pickle.dumps(result))
    together = result.apply(baseline, candidates, tie_break=scores[0])
    alone = [
        result.apply(baseline[[i]], candidates[:, [i]], tie_break=scores[0, [i]]) for i in range(40)
    ]
    assert_array_equal(np.concatenate(alone), together)


@pytest.mark.parametrize("measure", MEASURES)
def test_the_rule_carries_its_gain_to_new_rows(measure):
    baseline, candidates, scores, options = make_pool(np.random.default_rng(4), measure, 8000, 10)
    options |= {"k": 2000} if measure == "precision_at_k" else {}
    old, new = slice(4000), slice(4000, None)
    result = combine(baseline[old], candidates[:, old], scores=scores[:, old], caps=0.3, **options)
    prediction = result.apply(baseline[new], candidates[:, new], scores=scores[:, new])
    carried = worst_case(
        gains(baseline[new], candidates[:, new], prediction, **options), [0.3] * 10
    )
    assert carried > result.worst_case_gain - 0.02 > 0


def test_scores_order_the_rows_of_a_pattern():
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 2, 2000)
    baseline, *scores = truth - 0.5 + rng.normal(0, [[2], [0.7], [0.7]], (3, 2000))
    candidates = np.array(scores) > 0
    plain = combine(baseline, candidates, measure="roc_auc")
    helped = combine(baseline, candidates, measure="roc_auc", scores=scores)
    assert roc_auc_score(truth, helped.prediction) > roc_auc_score(truth, plain.prediction) + 0.01


@pytest.mark.parametrize("measure", MEASURES)
def test_degenerate_pools(measure):
    baseline, candidates, _, options = make_pool(np.random.default_rng(1), measure, 100)
    one = candidates[0]
    options |= {"k": int(one.sum())} if measure in RANKING else {}
    for pool in ([one], [one, one, one]):
        result = combine(baseline, pool, **options)
        assert_array_equal(result.prediction > 0, one)

    own = baseline >= np.sort(baseline)[-options["k"]] if measure in RANKING else baseline
    result = combine(baseline, [*candidates, own], **options)
    assert result.fell_back
    assert result.worst_case_gain == 0
    assert_array_equal(result.prediction, baseline)
    assert_array_equal(result.apply(baseline[:3], [*candidates[:, :3], own[:3]]), baseline[:3])

    for constant in (0 * one, 0 * one + 1):
        result = combine(baseline, [one, constant], **options)
        if measure == "roc_auc":  # no area, so no say
            assert_array_equal(result.weights, [1, 0])
            assert np.isnan(result.gains[1])
            assert roc_auc_score(one, result.prediction) == 1
            assert combine(baseline, [constant], **options).fell_back
        else:
            assert gains(baseline, [one, constant], result.prediction, **options).min() >= 0


def test_any_labels_give_the_same_result():
    baseline, candidates, _, _ = make_pool(np.random.default_rng(4), "f1")
    expected = combine(baseline, candidates, measure="f1").prediction
    assert np.any(expected != baseline)
    for names in (["no", "yes"], [-1, 1], [False, True], [3.0, 7.0]):
        names = np.array(names)
        for wrap in (np.array, np.ndarray.tolist, pd.Series, pd.Categorical):
            members = [wrap(names[each]) for each in candidates]
            named = {"pos_label": "yes"} if names.dtype.kind == "U" else {}
            result = combine(wrap(names[baseline]), members, measure="f1", **named)
            assert_array_equal(result.prediction, names[expected])
    names = np.array(["normal", "fraud"])
    result = combine(names[baseline], names[candidates], measure="f1", pos_label="fraud")
    assert_array_equal(result.prediction, names[expected])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"measure": "auc"}, "measure must be one of"),
        ({"measure": "f1", "candidates": [[0, 1, 2]]}, "is for two classes"),
        ({"measure": "precision_at_k", "k": 4}, "only 3 rows"),
        ({"measure": "precision_at_k", "k": 0.5}, "k must be"),
        ({"measure": "fbeta", "beta": 0}, "beta must be"),
        ({"measure": "f1", "beta": 2}, "beta has no meaning"),
        ({"measure": "f1", "penalty": 2}, "penalty has no meaning"),
        ({"measure": "f1", "pos_label": 5}, "pos_label must be"),
        ({"measure": "roc_auc", "baseline": [0, np.nan, 1]}, "NaN or infinity"),
        ({"measure": "roc_auc", "baseline": list("aba")}, "real-valued scores"),
        ({"penalty": 0.5}, "penalty must be"),
        ({"caps": 0.4}, "caps sum to 0.8"),
        ({"caps": [1, -1]}, "caps must hold"),
        ({"weights": [1, 1, 1]}, "each of the 2 candidates"),
        ({"weights": [0, 0]}, "all 0"),
        ({"weights": [1, 1], "caps": 1}, "not both"),
        ({"candidates": []}, "candidates is empty"),
        ({"candidates": [0, 1, 1]}, "Wrap a single"),
        ({"candidates": np.zeros((3, 2))}, "transpose"),
        ({"candidates": [[0, None, 1]]}, "no label at row 1"),
        ({"candidates": [[0.2, 0.7, 0.9]]}, "must hold class labels"),
        ({"candidates": [list("aba")]}, "numbers and others text"),
        ({"baseline": np.ones((3, 2))}, "one label a row"),
        ({"baseline": [], "candidates": [[]]}, "no rows"),
        ({"scores": np.zeros((2, 4))}, "shape"),
        ({"scores": np.zeros((3, 3))}, "3 entries"),
        ({"classes": [0, 2]}, "not among the classes"),
    ],
)
def test_impossible_settings(change, message):
    with pytest.raises(ValueError, match=message):
        combine(**{"baseline": [0, 0, 1], "candidates": [[0, 1, 1], [1, 1, 1]], **change})


def test_apply_wants_what_combine_got():
    result = combine([0, 0, 1], [[0, 1, 1]], tie_break=[1, 2, 3])
    with pytest.raises(ValueError, match="was given tie_break"):
        result.apply([0], [[1]])
    with pytest.raises(ValueError, match="given 1 candidates"):
        result.apply([0], [[1], [1]], tie_break=[1])


def test_two_codings_of_two_classes_are_refused():
    with pytest.raises(ValueError, match="0 and 1 and others -1 and 1"):
        combine([0, 0, 1, 1], [[-1, 1, 1, 1], [-1, 1, -1, 1]])


@pytest.mark.parametrize("measure", MEASURES)
def test_text_labels_need_pos_label_where_it_matters(measure):
    baseline = [0.2, 0.1, 0.9] if measure in RANKING else ["bad", "bad", "good"]
    arguments = baseline, [["bad", "good", "good"]]
    assert not combine(*arguments, measure=measure, pos_label="good").fell_back
    if measure in ("f1", "fbeta", "precision_at_k"):
        with pytest.raises(ValueError, match=r"which of .* is the positive class.*pos_label"):
            combine(*arguments, measure=measure)
    else:
        assert not combine(*arguments, measure=measure).fell_back


def test_the_top_k_is_as_near_to_k_as_ties_allow_and_never_empty():
    rng = np.random.default_rng(0)
    for _ in range(300):
        scores = rng.integers(0, rng.integers(1, 6), rng.integers(1, 12)) * 1.0
        scores = (scores + rng.integers(2)) * rng.choice([1e-300, -1, 1, 1e300])
        k = rng.integers(1, len(scores) + 1)
        top = np.sum(scores > _core.threshold_of_top(scores, k))
        assert top > 0
        assert abs(top - k) == min(abs(np.sum(scores >= each) - k) for each in scores)
    with pytest.raises(ValueError, match="must be from 1 to 2"):
        _core.threshold_of_top(np.zeros(2), 3)

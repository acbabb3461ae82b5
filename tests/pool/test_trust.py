"""Calibration, trust and the poll, against NumPy, SciPy and scikit-learn."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn import metrics

from safessl import _core
from safessl._pool.lesson import deal

ONE_THREAD = (1, None)


def members_of(truth, signals, rng):
    noise = rng.normal(size=(len(signals), len(truth), truth.max() + 1))
    scores = np.multiply.outer(signals, np.eye(truth.max() + 1)[truth]) + noise
    return list((scores - scores.mean(axis=2, keepdims=True)).astype(np.float32))


def weigh(members, truth, n_labels, coordinates=None, **goal):
    codes = np.where(np.arange(len(truth)) < n_labels, truth, -1).astype(np.int32)
    folds = _core.Folds(codes, deal(codes, np.random.default_rng(0)), np.ones(n_labels))
    goal = {"class_weights": np.ones(truth.max() + 1), **goal}
    coordinates = np.empty((0, 0)) if coordinates is None else coordinates
    return _core.weigh(members, np.full(len(members), 0.5), folds, goal, coordinates, ONE_THREAD)


def logits(scores, standing):
    """Of the member alone, without the softening under which members are mixed."""
    return 2 * (standing["slope"] * scores.astype(float) + standing["offsets"])


@pytest.mark.parametrize(("n_rows", "signal"), [(0, 1), (6, 5), (40, -1), (500, 1)])
def test_calibration_finds_the_posterior_mode(n_rows, signal):
    rng = np.random.default_rng(0)
    labels = rng.choice(3, n_rows, p=[0.6, 0.3, 0.1]).astype(np.int32)
    scores = (signal * np.eye(3)[labels] + rng.normal(size=(n_rows, 3))).astype(np.float32)
    log_prior, variance = np.log([1.5, 1, 0.5]), 0.01 * max(1, n_rows / 3)

    def chances(point):
        logits = point[0] * scores + point[1:]
        return log_softmax(logits, axis=1)[np.arange(n_rows), labels]

    def cost(point):
        prior = 3 * (np.log(point[0]) - point[0] / 2) - np.sum((point[1:] - log_prior) ** 2) / (
            2 * variance
        )
        return -chances(point).sum() - prior

    best = minimize(cost, [1, 0, 0, 0], bounds=[(1e-6, None)] + 3 * [(None, None)], tol=1e-12).x
    found = _core.calibrate(scores, labels, np.ones(n_rows), log_prior, ONE_THREAD)
    np.testing.assert_allclose(np.r_[found["slope"], found["offsets"]], best, atol=1e-3)


@pytest.mark.parametrize("is_whole_ensemble", [False, True])
def test_the_trust_is_the_most_probable_mixture(is_whole_ensemble):
    rng = np.random.default_rng(0)
    truth = np.arange(300) % 3
    members = members_of(truth, [1, 1.2, 1.5, 0], rng)
    labeled = [each[:60] for each in members]
    standings = weigh(labeled, truth[:60], 60, estimate_prior=is_whole_ensemble)["standings"]
    chances = [
        softmax(logits(scores[:60], standing), axis=1)[np.arange(60), truth[:60]]
        for scores, standing in zip(members, standings, strict=True)
    ]
    likelihoods = 0.97 * np.array(chances) + 0.01

    prior_counts = np.full(4, 0.5)
    if is_whole_ensemble:
        prior_counts = 4 * softmax(0.5 * 20 / 60 * np.log(likelihoods).sum(axis=1))

    def cost(point):
        return -np.log(softmax(point) @ likelihoods).sum() - prior_counts @ log_softmax(point)

    expected = softmax(minimize(cost, np.zeros(4)).x)
    np.testing.assert_allclose([each["trust"] for each in standings], expected, atol=0.01)


@pytest.mark.parametrize("positive", [0, 1])
@pytest.mark.parametrize(
    ("goal", "metric"),
    [
        ({"measure": "accuracy"}, lambda y, odds: metrics.accuracy_score(y, odds > 0)),
        ({"measure": "fbeta", "beta": 2}, lambda y, odds: metrics.fbeta_score(y, odds > 0, beta=2)),
        (
            {"measure": "balanced_accuracy"},
            lambda y, odds: metrics.balanced_accuracy_score(y, odds > 0),
        ),
        ({"measure": "f1_macro"}, lambda y, odds: metrics.f1_score(y, odds > 0, average="macro")),
        ({"measure": "roc_auc"}, metrics.roc_auc_score),
        (
            {"measure": "precision_at_k", "top_share": 0.2},
            lambda y, odds: y[np.argsort(-odds)[:20]].mean(),
        ),
    ],
)
def test_held_out_scores_are_scikit_learns(goal, metric, positive):
    rng = np.random.default_rng(0)
    truth = (rng.random(400) < 0.3).astype(int)
    members = members_of(truth, [0.5, 2], rng)
    found = weigh(members, truth, 100, positive=positive, **goal)
    for scores, standing, score in zip(
        members, found["standings"], found["held_out_scores"], strict=True
    ):
        tilted = logits(scores[:100], standing) + 2 * standing["tilt"]
        odds = tilted[:, positive] - tilted[:, 1 - positive]
        assert score == pytest.approx(metric(truth[:100] == positive, odds))


@pytest.mark.parametrize("beta", [0.5, 1, 3])
def test_the_cut_for_the_f_measure_is_about_the_best(beta):
    rng = np.random.default_rng(0)
    truth = (rng.random(20_000) < 0.15).astype(int)
    members = members_of(truth, [1], rng)
    standing = weigh(members, truth, 5000, measure="fbeta", beta=beta)["standings"][0]
    odds = np.diff(logits(members[0], standing) + 2 * standing["tilt"])[:, 0]
    best = max(metrics.fbeta_score(truth, odds > cut, beta=beta) for cut in np.linspace(-2, 2, 17))
    assert metrics.fbeta_score(truth, odds > 0, beta=beta) > best - 0.005


def test_the_poll_matches_numpy():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(4, 200, 3)).astype(np.float32)
    trust, baseline = softmax(rng.random(4)), rng.integers(3, size=200)
    standings = [
        {
            "slope": rng.random() + 1,
            "offsets": rng.normal(size=3),
            "tilt": rng.normal(size=3),
            "trust": each,
        }
        for each in trust
    ]
    shift = rng.normal(size=3)
    consensus = {
        "power": 1.5,
        "shift": shift,
        "tilt": shift,
        "leaning": 0.1,
        "deference": 0.3,
        "margin": 0.2,
        "alternative_tilt": -shift,
    }
    poll = _core.poll(list(scores), standings, consensus, baseline, ONE_THREAD)
    own = softmax(np.array(list(map(logits, scores, standings, strict=True))) / 2, axis=2)
    mean = np.tensordot(trust, own, 1)
    np.testing.assert_allclose(
        poll["logits"],
        log_softmax(1.5 * (0.9 * np.log(mean) + 0.1 * scores[0]) + shift, axis=1),
        atol=1e-5,
    )
    tilts = [[each["tilt"]] for each in standings] + [[-shift]]
    tilted = softmax(np.log(0.7 * np.array([*own, mean]) + 0.3 * mean) + tilts, axis=2)
    lead = tilted.max(axis=2) - tilted[:, np.arange(200), baseline]
    np.testing.assert_array_equal(
        poll["votes"], np.where(lead > 0.2, tilted.argmax(axis=2), baseline)
    )


@pytest.mark.parametrize("shares", [[0.9, 0.1], [0.5, 0.5], [0.7, 0.2, 0.1]])
def test_the_shares_of_classes_that_were_labeled_equally(shares):
    rng = np.random.default_rng(0)
    n_labels = 20 * len(shares)
    truth = np.r_[np.arange(n_labels) % len(shares), rng.choice(len(shares), 3000, p=shares)]
    found = weigh(members_of(truth, [3, 2], rng), truth, n_labels, estimate_prior=True)
    np.testing.assert_allclose(found["shares"], shares, atol=0.05)


def test_labels_drawn_at_random_get_no_shift_and_a_prior_as_good_as_their_ratio():
    rng, shifts, errors = np.random.default_rng(0), [], []
    for _ in range(20):
        truth = (rng.random(1000) < 0.3).astype(int)
        found = weigh(members_of(truth, [1], rng), truth, 51, estimate_prior=True)
        shifts.append(np.ptp(found["consensus"]["shift"]))
        errors.append(np.array([found["shares"][1], truth[:51].mean()]) - truth[51:].mean())
    assert np.quantile(shifts, 0.8) < 0.1
    error, ratio_error = np.abs(errors).mean(axis=0)
    assert error <= ratio_error


def test_importance_weights_recover_a_known_selection_probability():
    rng = np.random.default_rng(0)
    truth, coordinate = rng.integers(2, size=20_000), rng.normal(size=20_000)
    selected = rng.choice(20_000, 400, replace=False, p=softmax(0.7 * coordinate))
    coordinate = np.r_[coordinate[selected], np.delete(coordinate, selected)]
    found = weigh(members_of(truth, [1], rng), truth, 400, coordinate[:, None], estimate_prior=True)
    selection = found["selection"]
    assert selection["by_location"] > 0.99
    slope = np.polyfit(coordinate[:400], np.log(selection["importance_weights"]), 1)[0]
    assert slope == pytest.approx(-0.7, abs=0.12)

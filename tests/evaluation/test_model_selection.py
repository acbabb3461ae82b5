import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn import config_context
from sklearn.datasets import make_blobs
from sklearn.model_selection import cross_val_score
from sklearn.semi_supervised import LabelSpreading

from safessl import LabeledKFold


@pytest.mark.filterwarnings("ignore:Class .* fewer than n_splits")
@given(st.lists(st.integers(-1, 3), max_size=60), st.integers(2, 6), st.booleans())
def test_folds_partition_the_labeled_rows_evenly(cells, n_splits, shuffle):
    y = np.array([*cells, 0, 1])
    counts = np.bincount(y[y >= 0])
    testable = np.flatnonzero((y >= 0) & (counts[y] > 1))
    assume(len(testable) >= n_splits)
    folds = list(LabeledKFold(n_splits, shuffle=shuffle, unlabeled=-1).split(y, y))

    assert len(folds) == n_splits
    assert sorted(np.concatenate([test for _, test in folds])) == testable.tolist()
    for train, test in folds:
        assert sorted([*train, *test]) == list(range(len(y)))
        assert set(y[train]) == set(y)
    by_class = np.array([np.bincount(y[test], minlength=4) for _, test in folds])
    assert np.ptp(by_class, axis=0).max() <= 1
    assert np.ptp(by_class.sum(axis=1)) <= 1


@pytest.mark.filterwarnings("ignore:Class .* some test sets lack it")
@given(
    st.lists(st.tuples(st.integers(-1, 3), st.integers(0, 9)), max_size=60),
    st.integers(2, 4),
    st.booleans(),
)
def test_a_tested_group_is_wholly_out_of_a_training_set_that_has_every_class(
    rows, n_splits, shuffle
):
    y, groups = np.array([*rows, (0, 0), (1, 1)]).T
    classes = set(y) - {-1}
    can_go = {group for group in groups[y >= 0] if classes <= set(y[groups != group])}
    split = LabeledKFold(n_splits, shuffle=shuffle, unlabeled=-1).split(y, y, groups)
    if len(can_go) < n_splits:
        with pytest.raises(ValueError, match=f"the {len(can_go)} groups"):
            next(split)
        return
    folds = list(split)

    tested = [group for _, test in folds for group in set(groups[test])]
    assert len(folds) == n_splits
    assert len(tested) == len(set(tested))
    for train, test in folds:
        out = np.isin(groups, groups[test])
        assert len(test)
        assert np.array_equal(test, np.flatnonzero(out & (y >= 0)))
        assert np.array_equal(train, np.flatnonzero(~out))
        assert classes <= set(y[train])
        for group in can_go - set(tested):  # it is left untested only if no fold can take it
            assert not classes <= set(y[~out & (groups != group)])


@pytest.mark.parametrize("shuffle", [False, True])
def test_groups_are_dealt_evenly_by_class(shuffle):
    rng = np.random.default_rng(0)
    groups = rng.geometric(0.02, size=3000)
    y = np.where(rng.random(3000) < 0.3, rng.choice(3, 3000, p=[0.7, 0.2, 0.1]), -1)
    splitter = LabeledKFold(shuffle=shuffle, random_state=0 if shuffle else None)
    by_class = np.array([np.bincount(y[test]) for _, test in splitter.split(y, y, groups)])
    assert np.array_equal(by_class.sum(axis=0), np.bincount(y[y >= 0]))
    np.testing.assert_allclose(by_class / by_class.sum(axis=0), 0.2, atol=0.02)


@pytest.mark.parametrize("routing", [False, True])
def test_groups_stop_a_model_from_scoring_by_knowing_the_group(routing):
    groups = np.arange(400) // 10
    X = groups[:, None] + np.random.default_rng(0).normal(scale=0.01, size=(400, 1))
    y = np.where(np.arange(400) % 10 < 5, groups % 2, -1)
    model = LabelSpreading(gamma=5)
    assert cross_val_score(model, X, y, cv=LabeledKFold(shuffle=True, random_state=0)).mean() == 1
    options = {"params": {"groups": groups}} if routing else {"groups": groups}
    with config_context(enable_metadata_routing=routing):
        assert cross_val_score(model, X, y, cv=LabeledKFold(), **options).mean() < 0.5


@pytest.mark.parametrize("groups", [None, np.arange(41) // 2])
def test_a_seed_fixes_the_shuffle(groups):
    y = [*"ab" * 20, None]

    def first_fold(seed):
        return next(LabeledKFold(shuffle=True, random_state=seed).split(y, y, groups))[1].tolist()

    assert first_fold(0) == first_fold(0) != first_fold(1)


def test_it_mends_the_scores_of_scikit_learns_own_estimators():
    X, y = make_blobs(200, centers=[[-3, 0], [3, 0]], random_state=0)
    y[20:] = -1
    model = LabelSpreading(gamma=1)
    assert cross_val_score(model, X, y).mean() < 0.11
    assert cross_val_score(model, X, y, cv=LabeledKFold()).mean() == 1


def test_a_class_too_small_for_the_folds_is_named():
    y = [*"aaaaabb", None]
    with pytest.warns(UserWarning, match="Class 'b' has 2 labeled rows"):
        list(LabeledKFold(3).split(y, y))
    with pytest.warns(UserWarning, match="Class 'b' .* groups fall in 0 of the 2 folds"):
        list(LabeledKFold(2).split(y, y, [0, 0, 1, 1, 1, 2, 2, 2]))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: LabeledKFold(1), "at least 2"),
        (lambda: LabeledKFold(2.5), "integer"),
        (lambda: LabeledKFold(random_state=0), "shuffle=True"),
        (lambda: next(LabeledKFold().split(range(4), [0, 0, 1, 1])), "fewer folds"),
        (lambda: next(LabeledKFold(2).split(range(3), [0, 0, 1, 1])), "inconsistent"),
        (lambda: next(LabeledKFold(2).split(range(4), [0, 0, 1, 1], range(3))), "inconsistent"),
        (lambda: next(LabeledKFold(2).split(range(4), [0, 0, 1, 1], [*"aabb"])), "more groups"),
        (lambda: next(LabeledKFold(2).split(range(4), [0, 0, 1, 1], [*"aba", None])), "missing"),
        (lambda: next(LabeledKFold(2).split(range(4), [0, 0, 1, 1], [0, 1, 0, np.nan])), "missing"),
    ],
)
def test_errors(call, message):
    with pytest.raises(ValueError, match=message):
        call()

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from aggfit.choquet.estimators.training import Form, RankedTable
from aggfit.evaluation.heldout import TableFolds, misordered, standard_error
from aggfit.evaluation.ranking import Ranking

tables = st.lists(st.tuples(st.integers(0, 9), st.integers(0, 2), st.integers(0, 4)), min_size=2, max_size=25)


def ranking_and_pairs(rows):
    y, groups, scores = np.array(rows).T
    beats = (y[:, None] > y) & (groups[:, None] == groups)
    assume(beats.any())
    return Ranking.of(y, len(y), groups), beats, scores


@given(tables)
def test_counts_agree_with_all_pairs_listed(rows):
    ranking, beats, scores = ranking_and_pairs(rows)
    assert ranking.n_beaten(scores).tolist() == (beats & (scores[:, None] > scores)).sum(axis=1).tolist()
    wrong = beats * (1 - np.sign(scores[:, None] - scores)) / 2
    losses, counts = misordered(ranking, scores)
    assert losses.tolist() == (wrong + wrong.T).sum(axis=1).tolist()
    assert counts.tolist() == (beats | beats.T).sum(axis=1).tolist()


@given(tables, st.integers(1, 100))
def test_a_sample_holds_distinct_true_pairs(rows, limit):
    ranking, beats, _ = ranking_and_pairs(rows)
    better, worse, _ = ranking.sample(limit, np.random.default_rng(0))
    assert beats[better, worse].all()
    assert len(set(zip(better, worse, strict=True))) == len(better) == min(limit, beats.sum())


def test_billions_of_pairs_are_sampled_evenly_without_listing_them():
    y = np.arange(100_000)
    better, worse, _ = Ranking.of(y, len(y)).sample(4000, np.random.default_rng(0))
    assert (better.mean(), worse.mean()) == pytest.approx((2e5 / 3, 1e5 / 3), rel=0.03)


@pytest.mark.parametrize("n_groups", [1, 2, 20])
def test_no_row_is_on_both_sides_of_a_fold(n_groups):
    rows = np.arange(60)
    table = RankedTable(Form(), rows[:, None] * 1.0, rows % 7, rows % n_groups, None, seed=0)
    table.use(None, Form())
    assert len(table.folds(table.X, 0)) == 3
    for train, test in table.folds(table.X, 0):
        assert not np.intersect1d([train.first, train.second], [test.first, test.second]).size
        assert (train.first % n_groups == train.second % n_groups).all()


def test_pairs_are_drawn_in_proportion_to_their_weights():
    rng = np.random.default_rng(0)
    y, weight = np.arange(300) % 3, rng.exponential(1, 300) ** 3
    better, worse, _ = Ranking.of(y, 300).sample(20_000, rng, weight)
    due = (y[:, None] > y) * np.outer(weight, weight)
    drawn = np.zeros_like(due)
    np.add.at(drawn, (better, worse), 1)
    assert np.abs(drawn - 20_000 * due / due.sum()).max() < 2


def test_the_standard_error_matches_the_scatter_of_repeated_tables():
    rng, shares, errors = np.random.default_rng(0), [], []
    for _ in range(300):
        scores = rng.normal(size=100)
        losses, counts = misordered(Ranking.of(scores + rng.normal(size=100) > 0, 100), scores)
        shares.append(losses.sum() / counts.sum())
        errors.append(standard_error(losses, counts, None, paired=True)[0])
    assert np.mean(errors) == pytest.approx(np.std(shares), rel=0.12)


def test_a_weight_of_two_is_a_row_given_twice():
    rng = np.random.default_rng(0)
    y, scores, times = rng.integers(1, 4, (3, 30))
    losses, counts = misordered(Ranking.of(y, 30), scores, 1.0 * times)
    repeated = misordered(Ranking.of(y.repeat(times), times.sum()), scores.repeat(times))
    assert (losses.sum(), counts.sum()) == (repeated[0].sum(), repeated[1].sum())


def test_copies_of_a_row_share_a_fold():
    X = np.tile(np.random.default_rng(0).random((20, 2)), (3, 1))
    folds = TableFolds.deal(Ranking.of(X[:, 0], 60), 3, np.random.default_rng(0), X)
    assert [rows.sum() // 3 for rows in folds.held_out] in ([7, 7, 6], [7, 6, 7], [6, 7, 7])
    assert all((rows.reshape(3, 20) == rows[:20]).all() for rows in folds.held_out)

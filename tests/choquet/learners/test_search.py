from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import expit

from aggfit.backends import Solver
from aggfit.choquet.capacity.coalitions import Coalitions
from aggfit.choquet.capacity.terms import MINIMA
from aggfit.choquet.learners.contract import Settings
from aggfit.choquet.learners.examples import Examples
from aggfit.choquet.learners.search import constrained, prior, search
from aggfit.choquet.learners.search.posterior import sample_posterior
from aggfit.choquet.learners.search.sampler import Answers, Laws, run_chain, shifted_loss
from aggfit.choquet.learners.search.stepwise import LeastSquares, _Projection

SETTINGS = Settings(method="search", backend="open")
TRUTH = {(0,): 0.3, (1, 2): 0.4, (2, 3, 4): 0.3}


def score(masses, X):
    return sum(mass * X[:, list(coalition)].min(axis=1) for coalition, mass in masses.items())


def terms(fit):
    return {tuple(np.flatnonzero(row).tolist()): m for row, m in zip(fit.members, fit.masses, strict=True)}


def comparisons(masses, n, p, seed=0, noise=0.01):
    rng = np.random.default_rng(seed)
    first, second = rng.random((2, p, n))
    keep = (score(masses, first) - score(masses, second) > rng.normal(0, noise, p))[:, None]
    return Examples.comparisons(np.where(keep, first, second), np.where(keep, second, first))


def error(masses, examples):
    return np.mean(score(masses, examples.first) <= score(masses, examples.second))


def least_gain(members, masses):
    """The smallest v(A ∪ i) − v(A), from the definition."""
    n = members.shape[1]
    corners = (np.arange(2**n)[:, None] >> np.arange(n) & 1).astype(float)
    capacity = MINIMA.columns(corners, members) @ masses
    return min((capacity[np.arange(2**n) | 1 << i] - capacity).min() for i in range(n))


@pytest.mark.parametrize("n", [5, 70])
def test_finds_the_true_coalitions(n):
    found = terms(search(comparisons(TRUTH, n, 500), SETTINGS))
    total = sum(found.values())
    assert {coalition: found[coalition] / total for coalition in TRUTH} == pytest.approx(TRUTH, abs=0.05)
    assert len(found) <= 5


def test_learns_ten_large_coalitions_in_few_terms():
    rng = np.random.default_rng(1000)
    truth = {tuple(np.flatnonzero(rng.random(20) < 0.5)): mass for mass in rng.dirichlet(np.full(10, 3))}
    found = terms(search(comparisons(truth, 20, 500, noise=0.008), SETTINGS))
    assert len(found) <= 15
    assert error(found, comparisons(truth, 20, 2000, seed=1, noise=0.008)) < 0.11


def test_learns_a_negative_mass():
    found = terms(search(comparisons({(0,): 0.7, (1,): 0.7, (0, 1): -0.6, (2,): 0.2}, 4, 400), SETTINGS))
    assert found[0, 1] / sum(found.values()) == pytest.approx(-0.6, abs=0.1)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("n", [5, 12])
def test_exact_scores_give_the_exact_model(n, intercept):
    truth = TRUTH | {tuple(range(n)): 0.2, (0, 3): -0.1}
    X = np.random.default_rng(n).random((120, n))
    fit = search(Examples.scores(X, score(truth, X) + 7 * intercept, intercept=intercept), SETTINGS)
    assert terms(fit) == pytest.approx(truth)
    assert (fit.intercept, fit.objective) == pytest.approx((7 * intercept, 0), abs=1e-8)


def test_exact_scores_of_a_dense_model():
    X = np.random.default_rng(0).random((100, 4))
    y = np.sort(X, axis=1) @ [0.1, 0.5, 0.1, 0.3]
    assert search(Examples.scores(X, y), SETTINGS).objective < 1e-8


def test_wild_scores_are_ignored():
    rng = np.random.default_rng(0)
    X = rng.random((200, 5))
    y = score(TRUTH, X) + rng.normal(0, 0.01, 200) + 30 * (np.arange(200) < 5)
    fit = search(Examples.scores(X, y), SETTINGS)
    assert score(terms(fit), X) + fit.intercept == pytest.approx(score(TRUTH, X), abs=0.02)


@pytest.mark.parametrize(("unit", "origin"), [(100, 0), (1e-6, 0), (1, -40)])
def test_the_common_scale_does_not_matter(unit, origin):
    examples = comparisons(TRUTH, 5, 100)
    moved = replace(examples, first=examples.first * unit + origin, second=examples.second * unit + origin)
    expected = {coalition: mass / unit for coalition, mass in terms(search(examples, SETTINGS)).items()}
    assert terms(search(moved, SETTINGS)) == pytest.approx(expected)


def test_a_weight_is_a_repeat_and_order_does_not_matter():
    examples, rng = comparisons(TRUTH, 5, 60), np.random.default_rng(0)
    counts = rng.integers(4, size=60)
    weighted = search(replace(examples, weight=counts.astype(float)), SETTINGS)
    repeated = search(examples.take(rng.permutation(np.repeat(np.arange(60), counts))), SETTINGS)
    assert terms(weighted) == terms(repeated)


def test_weights_that_sum_to_one_are_shares():
    examples = comparisons(TRUTH, 5, 64)
    shares = replace(examples, weight=np.full(64, 1 / 64))
    assert terms(search(shares, SETTINGS)) == terms(search(examples, SETTINGS))


def test_indifference_pins_a_trade_off():
    better = np.tile([[1.0, 0], [0, 1]], (10, 1))
    first, second = np.tile([0.25, 0], (40, 1)), np.tile([0, 0.75], (40, 1))
    tied = np.arange(60) >= 20
    examples = Examples.comparisons(np.r_[better, first], np.r_[0 * better, second], indifferent=tied)
    left, right = score(terms(search(examples, SETTINGS)), np.eye(2))
    assert left / right == pytest.approx(3, rel=0.2)


@pytest.mark.parametrize("max_order", [1, 2, 9])
def test_max_order(max_order):
    examples = comparisons(TRUTH, 5, 200)
    for kind in (examples, Examples.scores(examples.first, score(TRUTH, examples.first))):
        fit = search(kind, replace(SETTINGS, max_order=max_order))
        assert min(max_order, 3) <= fit.members.sum(axis=1).max() <= max_order


def test_monotone_on_data_that_is_not():
    truth = {(0,): 0.6, (1,): 0.1, (1, 2): -0.5, (3,): -0.2, (2, 4): 1.0}
    examples = comparisons(truth, 5, 300)
    for kind in (examples, Examples.scores(examples.first, score(truth, examples.first))):
        free, fit = search(kind, SETTINGS), search(kind, replace(SETTINGS, monotone=True))
        assert least_gain(free.members, free.masses) < -0.1
        assert least_gain(fit.members, fit.masses) > -1e-10
        assert error(terms(fit), examples) < 0.2


def test_monotone_allows_the_maximum():
    """The maximum of three breaks the sufficient condition, so this needs the exact one."""
    X = np.random.default_rng(0).random((80, 3))
    assert search(Examples.scores(X, X.max(axis=1)), replace(SETTINGS, monotone=True)).objective < 1e-6


@settings(max_examples=10)
@given(seed=st.integers(0, 10**6), exact=st.booleans())
def test_monotone_masses_are_monotone_and_best(seed, exact):
    rng = np.random.default_rng(seed)
    members, X = Coalitions(3).members, rng.random((40, 3))
    problem = LeastSquares(Examples.scores(X, MINIMA.columns(X, members) @ rng.normal(0.3, 1, 7)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("aggfit.choquet.constraints.monotone.MAX_CRITERIA_FOR_CUTS", 20 if exact else 0)
        kept, masses = constrained.best_masses(problem, members, Settings(monotone=True), Solver("open"))
    assert least_gain(kept, masses) > -1e-10
    if exact:
        corners = (np.arange(8)[:, None] >> np.arange(3) & 1).astype(float)
        capacity = MINIMA.columns(corners, members)
        rows = np.array(
            [capacity[s | 1 << i] - capacity[s] for i in range(3) for s in range(8) if ~s >> i & 1]
        )
        constraint = {"type": "ineq", "fun": lambda m: rows @ m}
        best = minimize(
            lambda m: problem.unexplained(members, m), np.ones(7), constraints=constraint, tol=1e-10
        )
        assert problem.unexplained(kept, masses) == pytest.approx(best.fun, abs=1e-4)


def test_a_negative_term_with_a_stray_criterion_moves_to_the_union_that_covers_it():
    X = np.random.default_rng(0).random((300, 6))
    y = np.maximum(X[:, :2].min(axis=1), X[:, 2:4].min(axis=1))  # min(A) + min(B) − min(A ∪ B)
    problem, monotone = LeastSquares(Examples.scores(X, y)), Settings(monotone=True)
    found = np.array([[1, 1, 0, 0, 0, 0], [0, 0, 1, 1, 0, 0], [1, 1, 1, 1, 1, 0]], dtype=bool)
    moved = constrained.terms_for_a_monotone_fit(problem, found, monotone, Solver("open"))
    members, masses = constrained.best_masses(problem, moved, monotone, Solver("open"))
    assert MINIMA.columns(X, members) @ masses == pytest.approx(y, abs=1e-4)


def test_nothing_to_learn():
    rng = np.random.default_rng(0)
    first, second = rng.random((2, 300, 4))
    examples = comparisons(TRUTH, 5, 100)
    for hopeless in (
        Examples.comparisons(np.r_[first, second], np.r_[second, first]),
        Examples.comparisons(first, first),
        Examples.comparisons(first, second, indifferent=np.ones(300, dtype=bool)),
        Examples.comparisons(examples.second, examples.first),
        Examples.scores(first, np.full(300, 0.1)),
        Examples.scores(np.ones((300, 4)), first[:, 0]),
        Examples.scores(first[:1], np.ones(1)),
    ):
        for is_monotone in (False, True):
            fit = search(hopeless, replace(SETTINGS, monotone=is_monotone))
            assert fit.learned_nothing(hopeless)


def test_coin_tosses_seldom_give_a_model():
    tosses = [Examples.comparisons(*pair) for pair in np.random.default_rng(0).random((20, 2, 200, 4))]
    assert sum(search(examples, SETTINGS).learned_nothing(examples) for examples in tosses) >= 17


def test_all_the_pairs_of_a_noisy_table_are_not_overfitted():
    rng = np.random.default_rng(0)
    X = rng.random((60, 5))
    y = score(TRUTH, X) + rng.normal(0, 0.1, 60)
    better, worse = np.nonzero(y[:, None] > y)
    found = terms(search(Examples.comparisons(X[better], X[worse]), SETTINGS))
    assert len(found) <= 10
    assert error(found, comparisons(TRUTH, 5, 1000, noise=0)) < 0.15


def test_one_answer_is_respected():
    examples = Examples.comparisons(np.array([[0.9, 0.2]]), np.array([[0.1, 0.8]]))
    fit = search(examples, SETTINGS)
    assert not fit.learned_nothing(examples)
    assert error(terms(fit), examples) == 0


@settings(max_examples=25)
@given(seed=st.integers(0, 10**6), n=st.integers(1, 4), p=st.integers(1, 7), scores=st.booleans())
def test_tiny_tables_with_ties_give_a_valid_fit(seed, n, p, scores):
    rng = np.random.default_rng(seed)
    first, second = rng.integers(3, size=(2, p, n)).astype(float)
    examples = (
        Examples.scores(first, second[:, 0], intercept=bool(seed % 2))
        if scores
        else Examples.comparisons(first, second, indifferent=rng.random(p) < 0.2)
    )
    with np.errstate(divide="raise", invalid="raise"):
        fit = search(examples, replace(SETTINGS, monotone=True))
    assert np.isfinite(np.r_[fit.masses, fit.intercept, fit.objective]).all()
    assert len(terms(fit)) == len(fit.masses)
    assert least_gain(fit.members, fit.masses) > -1e-9


def test_the_loss_is_logistic():
    out, zero, one = np.zeros(1, np.float32), np.zeros(1, np.float32), np.ones(1, np.float32)
    for gap in np.linspace(-12, 12, 97):
        one_way, both_ways = (
            shifted_loss(out, zero, gap, one, 0.0, one, one, both) for both in (False, True)
        )
        assert one_way == pytest.approx(-np.log(expit(gap)), abs=0.02)
        assert both_ways == pytest.approx(-np.log(expit(gap) * expit(-gap)), abs=0.04)


def test_without_data_the_chain_samples_the_prior():
    """Any slip in a Hastings ratio would move these shares."""
    laws, nothing = Laws(prior.size_laws(5, 4), prior.kind_laws((1, -1))), np.zeros(1, np.float32)
    levels, rng = np.zeros((5, 2), np.int32), np.random.default_rng(0)
    chain = run_chain(Answers(levels, 1.0, nothing, nothing, nothing, 0.0), laws, 4, 2_000_000, 10_000, rng)
    draws = ((at.members.copy(), at.masses.copy(), at.kinds.copy()) for at in chain)
    members, masses, kinds = map(np.array, zip(*draws, strict=True))
    joint = kinds[(masses != 0) & (members.sum(axis=2) > 1)]
    assert [np.mean(joint == kind) for kind in (0, 1, -1)] == pytest.approx([0.5, 0.25, 0.25], abs=0.03)
    counts, expected = np.bincount((masses != 0).sum(axis=1)), prior.TERM_ODDS ** np.arange(5)
    assert counts / counts.sum() == pytest.approx(expected / expected.sum(), abs=0.02)
    sizes = np.bincount(members[masses != 0].sum(axis=1))
    assert sizes / sizes.sum() == pytest.approx(laws.sizes.mean(axis=0), abs=0.02)
    negative = prior.NEGATIVE / (prior.NEGATIVE + prior.POSITIVE)
    assert np.mean(masses[masses != 0] < 0) == pytest.approx(negative, abs=0.02)


def test_the_posterior_of_scores_is_in_their_unit():
    rng = np.random.default_rng(0)
    X = 5 * rng.random((200, 5))
    y = 40 * score(TRUTH, X)
    posterior = sample_posterior(Examples.scores(X, y + rng.normal(9, 2, 200)), 5, rng)
    assert np.std(MINIMA.columns(X, posterior.members) @ posterior.masses.mean(axis=0) - y) < 1


@settings(max_examples=20)
@given(seed=st.integers(0, 10**6))
def test_predicted_residuals_equal_refits(seed):
    rng = np.random.default_rng(seed)
    columns, target = rng.normal(size=(12, 4)), rng.normal(size=12)

    def refit(*chosen):
        return np.linalg.lstsq(columns[:, chosen], target)[1][0]

    state = _Projection(columns[:, :3], target)
    added, swapped = state.trials(columns[:, 3:])
    assert added[0] == pytest.approx(refit(0, 1, 2, 3))
    assert state.dropped == pytest.approx([refit(1, 2), refit(0, 2), refit(0, 1)])
    assert swapped[:, 0] == pytest.approx([refit(1, 2, 3), refit(0, 2, 3), refit(0, 1, 3)])


@pytest.mark.parametrize("is_monotone", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_a_comparison_that_outweighs_the_rest_is_kept(seed, is_monotone):
    examples = comparisons(TRUTH, 5, 600, seed, noise=0.2)
    lead = examples.first - examples.second
    against_the_rest = np.where(
        lead.max(axis=1) > 0.2, score(TRUTH, examples.first) - score(TRUTH, examples.second), 0
    )
    firm = np.arange(600) == against_the_rest.argmin()
    fit = search(replace(examples, weight=np.where(firm, 1e4, 1)), replace(SETTINGS, monotone=is_monotone))
    assert fit.gaps(examples)[firm] > 0
    assert not is_monotone or least_gain(fit.members, fit.masses) > -1e-10

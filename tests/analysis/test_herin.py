import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog

from aggfit import ChoquetModel, ChoquetRanker
from aggfit.backends import BACKENDS
from aggfit.papers import herin
from analysis.herin import integral, literal, monotonicity, protocol, recovery, scaling, trials
from analysis.herin.data import answer, random_coalitions, random_model, random_pairs, simulate
from analysis.herin.projection import costs_of_moving, nearest_capacity
from analysis.reporting.claims import FAILS, HOLDS, INCONCLUSIVE, in_short

SMALL = {"n": 4, "pairs": 30, "test_pairs": 50, "masses": 4, "noise": 0.01, "seed": 0}


def full_projection(drawn, costs, n):
    """The paper's LP, with every row and column written out, and by the interior-point method."""
    sets = range(1, 2**n)
    M = np.array([[B & ~A == 0 and B >> i & 1 for B in sets] for A in sets for i in range(n) if A >> i & 1])
    ones = np.ones(len(sets))
    barred = np.tile(np.isinf(costs), 2)
    answer = linprog(
        np.where(barred, 0, np.r_[costs, costs]),
        A_ub=np.c_[-M, M],
        b_ub=M @ drawn,
        A_eq=[np.r_[ones, -ones]],
        b_eq=[1 - drawn.sum()],
        bounds=[(0, 0 if bar else None) for bar in barred],
        method="highs-ipm",
    )
    rise, fall = np.split(answer.x, 2)
    return drawn + rise - fall


@settings(max_examples=30)
@given(st.integers(0, 1000), st.integers(3, 7), st.booleans(), st.sampled_from([None, 2, 3]))
def test_the_true_model_is_the_full_programs_answer(seed, n, signed, max_order):
    rng = np.random.default_rng(seed)
    members = random_coalitions(n, 6, rng, max_order=max_order)
    drawn = ChoquetModel.from_terms(members, rng.uniform(-1 if signed else 0, 1, 6), range(n))
    costs = costs_of_moving(n, rng, max_order)[1:]
    truth = random_model(n, np.random.default_rng(seed), masses=6, signed=signed, max_order=max_order)
    start = drawn.to_vector("mobius")[1:]
    end = truth.to_vector("mobius")[1:]
    assert truth.is_monotone()
    assert end.sum() == pytest.approx(1)
    nearest = full_projection(start, np.where(np.isinf(costs), np.inf, 1), n)
    assert np.abs(end - start).sum() == pytest.approx(np.abs(nearest - start).sum(), rel=1e-4)
    if signed:
        assert end == pytest.approx(full_projection(start, costs, n), abs=1e-7)


def test_the_truth_does_not_depend_on_the_route_or_the_backend(monkeypatch):
    def truth(backend="open"):
        return random_model(11, np.random.default_rng(3), masses=10, signed=True, backend=backend).masses

    usual = truth()
    assert min(usual.values()) < 0
    assert all(truth(backend) == usual for backend in BACKENDS)
    monkeypatch.setattr("analysis.herin.projection._ADDED_AT_ONCE", 3)
    assert truth() == pytest.approx(usual, abs=1e-9)


def test_non_negative_truths_are_those_of_the_first_release():
    assert simulate(**SMALL).truth.masses == pytest.approx(
        {(1, 2): 0.4618233641, (2, 3): 0.1491163898, (0, 2, 3): 0.2513837146, (1, 2, 3): 0.1376765316}
    )


def test_one_truth_can_answer_other_pairs():
    first = simulate(**SMALL, signed=True)
    second = simulate(**SMALL | {"seed": 1}, signed=True, truth_seed=0)
    assert second.truth.masses == first.truth.masses
    assert simulate(**SMALL | {"seed": 1}, signed=True).truth.masses != first.truth.masses
    assert not np.allclose(np.add(*first.train), np.add(*second.train))


def test_a_signed_model_of_many_criteria_is_refused():
    with pytest.raises(ValueError, match="signed"):
        nearest_capacity(np.ones((1, 40), dtype=bool), np.ones(1), np.random.default_rng(0))


def test_coalitions_are_equally_likely():
    rng = np.random.default_rng(0)
    counts = pd.Series(
        [random_coalitions(4, 1, rng, max_order=2).tobytes() for _ in range(2000)]
    ).value_counts()
    assert len(counts) == 10
    assert counts.between(150, 250).all()


def test_a_model_can_have_a_hundred_criteria():
    truth = simulate(**SMALL | {"n": 100, "max_order": 3}).truth
    assert len(truth.masses) == 4
    assert max(map(len, truth.masses)) <= 3


@pytest.mark.parametrize("change", [{"masses": 16}, {"n": 1, "masses": 1}])
def test_impossible_data_are_refused(change):
    with pytest.raises(ValueError, match=f"{next(iter(change))} must be"):
        simulate(**SMALL | change)


@given(st.integers(0, 1000), st.integers(2, 6), st.sampled_from([0, 0.05]))
def test_answers_are_wrong_only_within_the_noise_and_never_dominated(seed, n, noise):
    rng = np.random.default_rng(seed)
    truth = random_model(n, rng, masses=3)
    better, worse = answer(truth, *random_pairs(n, 100, rng), rng, noise=noise)
    assert better.shape == (100, n)
    assert (truth(better) - truth(worse) >= -2 * noise).all()
    assert ((better > worse).any(axis=1) & (better < worse).any(axis=1)).all()


def test_noise_and_training_size_leave_the_truth_and_the_test_pairs_alone():
    base = simulate(**SMALL)
    assert simulate(**SMALL | {"noise": 0.3}).truth.masses == base.truth.masses
    assert np.array_equal(simulate(**SMALL | {"pairs": 99}).test, base.test)
    assert trials.inversions(base.truth, simulate(**SMALL | {"noise": 0.3}).test) > 0.1


@pytest.mark.parametrize("method", trials.PUBLISHED)
@pytest.mark.parametrize("pairs", [15, 80], ids=["dual", "primal"])
def test_the_literal_timing_solves_the_fast_fits_problem(method, pairs):
    data = SMALL | {"pairs": pairs, "backend": "open"}
    fast = trials.fit(method=method, zero=1e-8, **data)
    published = trials.time_literal(method=method, C=fast["C"], **data)
    assert published["objective"] == pytest.approx(fast["objective"], rel=1e-3)


@pytest.mark.parametrize(("method", "monotone"), [("l1", False), ("constrained", True)])
def test_a_trial_gets_the_C_that_the_ranker_chooses(method, monotone):
    data = SMALL | {"pairs": 80, "seed": 3}
    ranker = ChoquetRanker("reweighted_l2" if monotone else method, monotone=monotone, backend="open")
    ranker.set_params(random_state=3).fit_pairs(*simulate(**data).train)
    row = trials.fit(method=method, zero=1e-8, backend="open", **data)
    assert (row["C"], row["objective"]) == (ranker.C_, pytest.approx(ranker.report_.objective, rel=1e-4))


@pytest.mark.parametrize("method", ["reweighted_l2", "constrained"])
def test_the_tables_run_the_papers_file(method, monkeypatch):
    def terms():
        return trials.fit(method=method, zero=1e-8, backend="open", **SMALL | {"pairs": 80})["terms"]

    settled = terms()
    monkeypatch.setattr(herin, "EPSILON", 10.0)  # so that it stops after the first, dense step
    assert terms() > settled


def test_a_capped_cell_shows_the_cap_and_no_mean():
    rows = [(16, "l1_literal", 5.0, None), (16, "l1_literal", None, "> 9 s"), (16, "l2_literal", 2.0, None)]
    table = literal.table(pd.DataFrame(rows, columns=["n", "method", "seconds", "stopped"]), "herin_table1")
    assert table["reproduced"].isna().tolist() == [True, False]
    assert table.loc[0, "stopped"] == "> 9 s"


@pytest.mark.parametrize(
    ("quick", "slow", "verdict"),
    [
        (5, 8, HOLDS),
        (8, 5, FAILS),
        (5, "> 9 s", HOLDS),
        ("> 9 s", 5, FAILS),
        ("> 9 s", "> 9 s", INCONCLUSIVE),
        (5, "> 8 GB", INCONCLUSIVE),
        ("too large for memory", 5, INCONCLUSIVE),
    ],
)
def test_a_cap_on_time_is_a_lower_bound(quick, slow, verdict):
    ends = {"reweighted_l2": quick, "l1": slow, "unconstrained": quick, "constrained": slow}
    fits = pd.DataFrame(
        {"n": 16, "seed": 0, "method": f"{method}_literal", "seconds": np.nan, "stopped": np.nan}
        | {"stopped" if isinstance(end, str) else "seconds": end}
        for method, end in ends.items()
    )
    assert [claim.verdict for claim in literal.claims(fits)] == [verdict] * 2
    assert [claim.verdict for claim in literal.claims(fits.assign(n=8))] == [INCONCLUSIVE] * 2


def made_up(measures):
    """Trials in which each method has these seconds, terms, error and degree, give or take a little."""
    rng = np.random.default_rng(0)
    rows = [
        (20, seed, method, True, *(np.array(values) * np.r_[rng.uniform(0.99, 1.01, 3), 1]))
        for seed in range(5)
        for method, values in measures.items()
    ]
    return pd.DataFrame(
        rows, columns=["n", "seed", "method", "converged", "seconds", "terms", "error", "degree"]
    )


def test_every_claim_can_hold_and_can_fail():
    as_claimed = {"l1": (900, 150, 0.1, 1), "l2": (10, 1e6, 0.1, 1), "reweighted_l2": (300, 20, 0.09, 1)}
    opposite = {"l1": (1, 20, 0.05, 1), "l2": (1e6, 10, 0.05, 1), "reweighted_l2": (1e5, 150, 0.2, 1)}
    for measures, verdict in [(as_claimed, HOLDS), (opposite, FAILS)]:
        both = measures | {f"{method}_literal": values for method, values in measures.items()}
        assert {claim.verdict for claim in scaling.claims(made_up(both))} == {verdict}

    as_claimed = {"constrained": (500, 9, 0.1, 1), "unconstrained": (150, 9, 0.11, 0.75)}
    opposite = {"constrained": (1, 9, 0.1, 0.9), "unconstrained": (150, 9, 0.2, 0.5)}
    for measures, verdict in [(as_claimed, HOLDS), (opposite, FAILS)]:
        assert {claim.verdict for claim in monotonicity.claims(made_up(measures))} == {verdict}


@pytest.mark.parametrize(("column", "value"), [("converged", False), ("terms", 0), ("seconds", 11_000)])
def test_one_failed_fit_of_twenty_criteria_counts(column, value):
    fits = made_up({"reweighted_l2": (300, 20, 0.1, 1)})
    fits.loc[0, column] = value
    judged = scaling.learns_twenty_criteria(fits)
    assert judged.verdict == FAILS
    assert "4 of 5" in judged.evidence
    assert scaling.learns_twenty_criteria(fits.assign(n=8)).verdict == INCONCLUSIVE


@pytest.mark.parametrize(("error", "verdict"), [(0.15, HOLDS), (0.05, FAILS)])
def test_overfitting_is_judged_against_reweighting(error, verdict):
    fits = made_up({"l2": (1, 255, error, 1), "reweighted_l2": (1, 10, 0.1, 1)})
    fits = fits.assign(train_error=0, distance=1, focus_at_least_C=1, focus_at_most_C=0)
    assert recovery.claims(fits)[0].verdict == verdict


def test_claims_about_our_programs_are_counted_apart():
    fits = made_up({"constrained": (1, 9, 0.1, 1), "unconstrained": (150, 9, 0.1, 0.75)})
    summary = in_short(monotonicity.claims(fits)).data
    assert "Of 3 [claims](#The-claims,-checked), the evidence confirms 3, contradicts 0" in summary
    assert "apart: the evidence confirms 0, contradicts 1" in summary


def test_the_literal_rows_are_compared_with_their_own_fast_fits():
    fits = made_up({"l1": (1, 1, 0, 1), "l2": (1, 1, 0, 1)}).assign(objective=np.arange(1.0, 11))
    published = fits[:3].assign(method=fits["method"] + "_literal", converged=[True, False, True])
    words = protocol.agreement(fits, published.assign(objective=[1, 2.1, 3]))
    assert "of which 2 converged" in words
    assert "5.0e-02" in words


def test_ties_are_counted_as_by_hand():
    # Criterion 2 gains 0 alone and −0.5 beside criterion 1, which gains 1.5 and 1.
    model = ChoquetModel({(1,): 1.5, (1, 2): -0.5}, criteria=[1, 2])
    row = pd.DataFrame({"degree": [model.monotonicity_degree()], "ties": trials.tied_constraints(model)})
    assert row.loc[0].tolist() == [3 / 4, 1 / 4]
    assert monotonicity.with_ties_as_half(row).loc[0, "degree"] == 5 / 8
    assert monotonicity.with_ties_as_half(row.drop(columns="ties"))["degree"].isna().all()


@pytest.mark.parametrize(("distances", "seed"), [([9, 1, 5], 2), ([4, 3, 2, 1], 2), ([7], 0)])
def test_figure_1_shows_the_median_recovery(distances, seed):
    ours = pd.DataFrame({"method": "reweighted_l2", "seed": range(len(distances)), "distance": distances})
    assert recovery.median_seed(pd.concat([ours.assign(method="l1", distance=0), ours])) == seed


def test_a_weighted_sum_gives_the_order_only_without_the_balanced_alternative():
    assert integral.widest_margin(integral.ALTERNATIVES, "open")[0] < 0
    # With w = (a, a + s, a + 2s, a + 3s), the margins 10s and 10a − 2(a + s) meet at a = 1.5s, so s = 1/12.
    assert integral.widest_margin(integral.ALTERNATIVES.loc["b":], "open")[0] == pytest.approx(10 / 12)


def test_a_tie_asks_nothing_of_a_weighted_sum():
    rows = pd.DataFrame([[3, 3], [1, 2], [2, 1], [1, 2], [0, 0]], list("abcde"))
    assert integral.widest_margin(rows, "open")[0] <= 1e-9  # b and d are the same, so no order parts them
    margin, prices = integral.widest_margin(rows, "open", scores=[3, 1, 1 + 1e-15, 1, 0])
    assert margin == pytest.approx(1.5)
    assert set(prices.index) == {"a − b", "a − c", "a − d", "b − e", "c − e", "d − e"}
    with pytest.raises(ValueError, match="All the alternatives tie"):
        integral.differences(rows, np.ones(5))


def test_more_noise_never_softens_the_verdict_on_recovery():
    fits = made_up({"l1": (1, 40, 0.1, 1), "l2": (1, 255, 0.1, 1), "reweighted_l2": (1, 10, 0.1, 1)})
    fits = fits.assign(train_error=0, focus_at_least_C=1, focus_at_most_C=0)
    for worst in (3, 300):  # one wild fit takes the interval of a plain mean below zero
        distances = np.where(fits["seed"] == 0, worst, 3 + fits["seed"] / 10)
        (claim,) = [c for c in recovery.claims(fits.assign(distance=distances)) if "almost equal" in c.text]
        assert all(case.low > 0 for case in claim.intervals.cases)
        assert claim.verdict == FAILS


def test_the_claim_on_time_quotes_every_simulation():
    ends = [(16, 0, 2, 9), (16, 1, 3, 8), (20, 0, 7, 5), (20, 1, 4, 6)]
    fits = pd.DataFrame(
        {"n": n, "seed": seed, "method": f"{method}_literal", "seconds": seconds, "stopped": np.nan}
        for n, seed, *times in ends
        for method, seconds in zip(["reweighted_l2", "l1"], times, strict=True)
    )
    assert literal.claims(fits)[0].reason == (
        "At n = 16 it holds in 2 of 2 simulations (2 s against 9 s; 3 s against 8 s). "
        "At n = 20 it holds in 1 of 2 simulations (7 s against 5 s; 4 s against 6 s)."
    )

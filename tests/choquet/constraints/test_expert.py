"""Expert constraints, against SciPy's solvers on programs written out from the definitions."""

import pickle
from dataclasses import FrozenInstanceError, replace
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog

from aggfit import ChoquetModel, Importance, Interaction
from aggfit.choquet.capacity.coalitions import Coalitions
from aggfit.choquet.capacity.terms import MINIMA, PRODUCTS
from aggfit.choquet.constraints.expert import checked_constraints
from aggfit.choquet.learners.contract import Settings
from aggfit.choquet.learners.examples import Examples
from aggfit.choquet.learners.repair import meeting_constraints
from aggfit.choquet.learners.table import learn
from tests.choquet.learners.test_learn import METHODS, assert_matches_literal, examples, worst_violation
from tests.dense_programs import FORMULATIONS

TRIANGLE = [Interaction(i, j, at_least=0.45) for i, j in combinations(range(3), 2)]
AGAINST_THE_DATA = [
    Importance(3, above=0),
    Importance(1, at_least=0.15, at_most=0.15),
    Interaction(0, 3, at_least=0.1),
    Interaction(1, 2, at_most=0),
]


def under(statements, n, monotone=True, max_order=None, **others):
    common = {"monotone": monotone, "max_order": max_order, "backend": "open"}
    return Settings(constraints=checked_constraints(statements, range(n), **common), **common, **others)


def slacks(statements, members, masses):
    """By how much each bound is met, as the model itself reports its indices."""
    model = ChoquetModel.from_terms(members, masses, range(members.shape[1]))
    shapley = model.shapley().to_numpy()
    interactions = model.interactions().to_numpy()
    found = []
    for each in statements:
        is_pair = isinstance(each, Interaction)
        value = interactions[each.first, each.second] if is_pair else shapley[each.criterion]
        if not is_pair and each.above is not None:
            found.append(value - shapley[each.above])
        if each.at_least is not None:
            found.append(value - each.at_least * masses.sum())
        if each.at_most is not None:
            found.append(each.at_most * masses.sum() - value)
    return np.array(found)


def assert_met(statements, members, masses):
    assert masses.sum() > 0
    assert slacks(statements, members, masses / masses.sum()).min() >= -1e-9


def all_rows(statements, members, monotone):
    rows = list(np.array([slacks(statements, term[None], np.ones(1)) for term in members]).T)
    for coalition in Coalitions(members.shape[1]).members if monotone else []:
        inside = ~(members & ~coalition).any(axis=1)
        rows += [inside & members[:, i] for i in np.flatnonzero(coalition)]
    return np.array(rows, dtype=float)


def scipy_finds_a_model(statements, n, monotone, max_order):
    members = Coalitions.up_to(n, max_order).members
    rows = all_rows(statements, members, monotone)
    ones = np.ones((1, len(members)))
    return linprog(0 * ones[0], -rows, np.zeros(len(rows)), ones, [1], bounds=(None, None)).status == 0


@st.composite
def statement(draw):
    i, j = draw(st.permutations(range(4)))[:2]
    side = draw(st.sampled_from(["at_least", "at_most"]))
    importance = Importance(i, **{side: draw(st.integers(0, 8)) / 10})
    interaction = Interaction(i, j, **{side: draw(st.integers(-6, 6)) / 10})
    return draw(st.sampled_from([importance, interaction, Importance(i, above=j)]))


def test_they_are_values():
    first = Importance("price", above="size", at_most=np.float64(0.4))
    assert repr(first) == "Importance('price', above='size', at_most=0.4)"
    assert {pickle.loads(pickle.dumps(first))} == {Importance("price", above="size", at_most=0.4)}
    with pytest.raises(FrozenInstanceError):
        first.at_most = 1


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Importance("a"), "asks for nothing"),
        (lambda: Interaction("a", "b"), "asks for nothing"),
        (lambda: Importance("a", above="a"), "two different"),
        (lambda: Importance("a", above=["b", "c"]), "one criterion at a time"),
        (lambda: Importance("a", at_least=30), "30% as 0.3"),
        (lambda: Importance("a", at_least=np.nan), "must be a number"),
        (lambda: Interaction("a", "b", at_most="0"), "must be a number"),
        (lambda: Importance("a", at_least=0.5, at_most=0.4), "contradictory"),
        (lambda: under("a > b", 3), "list of Importance and Interaction, not 'a > b'"),
        (lambda: under(Importance("2", above=0), 3), "Did you mean 2"),
        (lambda: under(Interaction(0, 1, at_least=0.1), 3, max_order=1), "max_order=1"),
        (lambda: under(TRIANGLE, 3, max_order=2), "max_order=2"),
        (lambda: under([Importance(i, at_least=0.3333334) for i in range(3)], 3), "sum to 1"),
    ],
)
def test_errors_name_the_cause(make, message):
    with pytest.raises(ValueError, match=message):
        make()


@settings(max_examples=60)
@given(st.lists(statement(), min_size=1, max_size=5), st.booleans(), st.sampled_from([None, 1, 2, 3]))
def test_contradictions_are_those_that_scipy_finds(statements, monotone, max_order):
    def feasible(some):
        return not some or scipy_finds_a_model(some, 4, monotone, max_order)

    if feasible(statements):
        members, masses = meeting_constraints(
            np.eye(4, dtype=bool), np.full(4, 0.25), under(statements, 4, monotone, max_order)
        )
        assert masses.sum() == pytest.approx(1)
        assert members.sum(axis=1).max() <= (max_order or 4)
        assert (all_rows(statements, members, monotone) @ masses).min() >= -1e-9
        return
    with pytest.raises(ValueError, match="contradictory") as error:
        under(statements, 4, monotone, max_order)
    named = [each for each in set(statements) if repr(each) in str(error.value)]
    assert not feasible(named)
    assert all(map(feasible, combinations(statements, len(named) - 1)))


@pytest.mark.parametrize(
    "statements",
    [
        TRIANGLE,
        [Interaction(0, 1, at_least=0.3), Importance(0, at_most=0.1)],  # needs criteria that aren't named
        [Importance(i, above=i + 1) for i in range(50)] + [Importance(40, at_least=0.02)],
    ],
)
def test_a_hundred_criteria(statements):
    members, masses = meeting_constraints(np.eye(100, dtype=bool), np.full(100, 0.01), under(statements, 100))
    assert_met(statements, members, masses)
    assert ChoquetModel.from_terms(members, masses, range(100)).is_monotone()


def test_what_is_not_proved_is_not_called_a_contradiction():
    with pytest.raises(ValueError, match="contradictory"):
        under([Interaction(0, 1, at_least=0.2), Importance(0, at_most=0)], 100)
    with pytest.raises(ValueError, match="No monotone model was found"):
        under([Interaction(0, 1, at_least=0.5), Importance(0, at_most=0.01)], 100)


@pytest.mark.parametrize("terms", [MINIMA, PRODUCTS])
@pytest.mark.parametrize("monotone", [False, True])
@pytest.mark.parametrize("kind", ["preferences", "scores"])
@pytest.mark.parametrize("method", [*METHODS, "search"])
def test_every_learner_meets_them_exactly(method, kind, monotone, terms):
    data = replace(examples(5, 80, kind), terms=terms)
    chosen = under(AGAINST_THE_DATA, 5, monotone, method=method)
    for formulation in ["fast"] if method == "search" else ["fast", "literal"]:
        with FORMULATIONS[formulation]():
            (fit,) = learn(data, [10], chosen)
        assert_met(AGAINST_THE_DATA, fit.members, fit.masses)
        assert not monotone or worst_violation(fit) <= 2e-9
    if method != "search":
        assert_matches_literal(data, 10, chosen)


@settings(max_examples=60)
@given(st.lists(statement(), min_size=1, max_size=3), st.sampled_from([*METHODS, "search"]), st.booleans())
def test_any_feasible_set_is_met(statements, method, monotone):
    if scipy_finds_a_model(statements, 4, monotone, None):
        data = examples(4, 60)
        (fit,) = learn(data, [30], under(statements, 4, monotone, method=method))
        if not fit.learned_nothing(data):
            assert (
                all_rows(statements, fit.members, monotone) @ fit.masses
            ).min() >= -2e-9 * fit.masses.sum()


def test_l1_is_scipys_optimum():
    data = examples(4, 50)
    members = Coalitions(4).members
    rows = all_rows(AGAINST_THE_DATA, members, monotone=True)
    P = data.columns(members)
    matrix = np.block([[P, -P, np.eye(50)], [rows, -rows, np.zeros((len(rows), 50))]])
    best = linprog(np.r_[np.ones(30), np.full(50, 3)], -matrix, -np.r_[np.ones(50), np.zeros(len(rows))])
    (fit,) = learn(data, [3], under(AGAINST_THE_DATA, 4, method="l1"))
    assert fit.objective == pytest.approx(best.fun)


@pytest.mark.parametrize("method", [*METHODS, "search"])
def test_a_negative_total_does_not_evade_a_bound(method):
    """With a total below zero, criterion 0 could keep its weight and 1 do without any."""
    X = np.random.default_rng(0).random((150, 6))
    data = Examples.scores(X, 3 * X[:, 0])
    statements = [Importance(1, at_least=0.9)]
    (fit,) = learn(data, [3], under(statements, 6, monotone=False, method=method))
    assert not fit.learned_nothing(data)
    assert_met(statements, fit.members, fit.masses)
    assert np.corrcoef(fit.gaps(data), data.target)[0, 1] > 0.4


def test_the_search_adds_the_terms_that_are_needed_and_no_dust():
    X = np.random.default_rng(0).random((400, 40))
    data = Examples.scores(X, X[:, 0] + X[:, 1])
    statements = [Importance(30, at_least=0.1), Interaction(20, 21, at_least=0.1)]
    (fit,) = learn(data, [1], under(statements, 40, method="search"))
    assert_met(statements, fit.members, fit.masses)
    assert sorted(np.flatnonzero(term).tolist() for term in fit.members) == [[0], [1], [20, 21], [30]]


def test_the_search_meets_them_with_firm_comparisons():
    data = examples(4, 80, noise=0.3)
    data = replace(data, weight=np.where(data.first[:, 0] < data.second[:, 0] - 0.3, 50.0, 1.0))
    (fit,) = learn(data, [1], under(TRIANGLE, 4, method="search"))
    assert_met(TRIANGLE, fit.members, fit.masses)
    assert worst_violation(fit) <= 2e-9


def test_the_repair_of_a_dense_model_is_small():
    """Criterion 0 must not count at all, and a solver has left dust on each of its 1,024 terms."""
    members = Coalitions(11).members
    rng = np.random.default_rng(0)
    masses = np.where(members[:, 0], 1e-6 * rng.normal(size=len(members)), rng.random(len(members)))
    statements = [Importance(0, at_most=0)]
    terms, repaired = meeting_constraints(members, masses, under(statements, 11))
    assert_met(statements, terms, repaired)
    assert repaired[~terms[:, 0]] == pytest.approx(masses[~members[:, 0]], abs=1e-3)

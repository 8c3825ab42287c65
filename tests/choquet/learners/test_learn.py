"""The fast learners against the literal programs, and both against hand calculations."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from aggfit.choquet.capacity.coalitions import masks_of
from aggfit.choquet.capacity.terms import MINIMA
from aggfit.choquet.estimators.selection import Fold, choose_for_learner
from aggfit.choquet.learners.contract import Fit, Settings
from aggfit.choquet.learners.examples import Examples
from aggfit.choquet.learners.penalised import problem
from aggfit.choquet.learners.table import LEARNERS, learn
from tests import dense_programs as literal

METHODS = ["l1", "l2", "reweighted_l2"]
OPEN = Settings(backend="open")
pytestmark = pytest.mark.filterwarnings("ignore::aggfit.backends.FallbackWarning")


def examples(n, p, kind="preferences", seed=0, noise=0.1):
    """The last criterion runs the wrong way, so that monotonicity binds."""
    rng = np.random.default_rng(seed)
    X, Y = rng.random((2, p, n))
    if kind == "ties":
        X, Y = (3 * X).round() / 3, (3 * Y).round() / 3

    def score(Z):
        return Z[:, 0] + 2 * Z[:, 1:3].min(axis=1) - 0.4 * Z[:, -1] + noise * rng.normal(size=p)

    if kind == "scores":
        return Examples.scores(X, score(X) + 3)
    swap = (score(X) < score(Y))[:, None]
    extras = (rng.uniform(0.5, 2, p), rng.random(p) < 0.1) if kind == "ties" else ()
    return Examples.comparisons(np.where(swap, Y, X), np.where(swap, X, Y), *extras)


def table(fit):
    return np.bincount(masks_of(fit.members), fit.masses, 2 ** fit.members.shape[1])


def worst_violation(fit):
    n = fit.members.shape[1]
    capacity = table(fit).reshape([2] * n) / fit.masses.sum()
    for axis in range(n):
        capacity = capacity.cumsum(axis)
    return -min(np.diff(capacity, axis=axis).min() for axis in range(n))


def assert_matches_literal(data, C, chosen):
    (fast,) = learn(data, [C], chosen)
    with literal.dense_learners():
        (dense,) = learn(data, [C], chosen)
    assert fast.converged
    assert fast.objective == pytest.approx(dense.objective, rel=1e-5)
    if chosen.method != "l1":  # an LP's optimum need not be unique
        assert table(fast) == pytest.approx(table(dense), abs=1e-5 * max(np.abs(dense.masses).sum(), 1))
    if chosen.monotone and not fast.learned_nothing(data):
        assert max(worst_violation(fast), worst_violation(dense)) <= 1e-6


@pytest.mark.parametrize("backend", ["auto", "open"])
@pytest.mark.parametrize("monotone", [False, True])
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("n", "p"), [(4, 60), (7, 50)])
def test_fast_matches_literal(n, p, method, monotone, backend):
    assert_matches_literal(examples(n, p), 10, Settings(method=method, monotone=monotone, backend=backend))


@settings(max_examples=60)
@given(
    n=st.integers(3, 5),
    kind=st.sampled_from(["preferences", "ties", "scores"]),
    method=st.sampled_from(METHODS),
    monotone=st.booleans(),
    max_order=st.sampled_from([None, 1, 2]),
    C=st.sampled_from([0.3, 10, 1000]),
    seed=st.integers(0, 1000),
)
def test_fast_matches_literal_for_every_loss(n, kind, method, monotone, max_order, C, seed):
    chosen = replace(OPEN, method=method, monotone=monotone, max_order=max_order)
    assert_matches_literal(examples(n, 40, kind, seed), C, chosen)


@pytest.mark.parametrize("kind", ["preferences", "scores"])
@pytest.mark.parametrize(("method", "C"), [("l1", 1), ("l2", 1e4), ("reweighted_l2", 0.3)])
def test_working_sets_keep_the_optimum_of_many_examples(kind, method, C):
    assert_matches_literal(examples(4, 900, kind, noise=0.4), C, replace(OPEN, method=method, monotone=True))


@pytest.mark.parametrize("method", METHODS)
def test_tables_keep_the_optimum_of_many_coalitions(method):
    assert_matches_literal(examples(11 if method == "l1" else 14, 30), 300, replace(OPEN, method=method))


@pytest.mark.parametrize("formulation", ["fast", "literal"])
@pytest.mark.parametrize(
    ("method", "masses", "objective"),
    [("l1", [1, 0, 0], 1), ("l2", [2 / 3, 1 / 3, 1 / 3], 1 / 3), ("reweighted_l2", [1, 0, 0], 1 / 2)],
)
def test_one_comparison_by_hand(method, masses, objective, formulation):
    """P = (1, ½, ½), and the margin is met exactly."""
    data = Examples.comparisons(np.array([[1, 0.5]]), np.zeros((1, 2)))
    with literal.FORMULATIONS[formulation]():
        (fit,) = learn(data, [100], replace(OPEN, method=method))
    assert table(fit)[1:] == pytest.approx(masses, abs=1e-7)
    assert fit.objective == pytest.approx(objective, rel=1e-4)


def test_literal_primal_and_dual_agree():
    dual, primal = (literal.reweighted_l2(examples(6, 30), 30, OPEN, primal=flag) for flag in (False, True))
    assert table(primal) == pytest.approx(table(dual), abs=1e-4)


@pytest.mark.parametrize("kind", ["preferences", "ties", "scores"])
@pytest.mark.parametrize("method", METHODS)
def test_the_sufficient_condition_is_exact_at_order_two(method, kind, monkeypatch):
    monkeypatch.setattr(problem, "MAX_CRITERIA_FOR_CUTS", 0)
    assert_matches_literal(
        examples(5, 60, kind), 10, replace(OPEN, method=method, monotone=True, max_order=2)
    )


@pytest.mark.parametrize("method", METHODS)
def test_the_sufficient_condition_is_monotone_at_any_order(method, monkeypatch):
    data, chosen = examples(9, 80), replace(OPEN, method=method, monotone=True)
    (exact,) = learn(data, [30], chosen)
    monkeypatch.setattr(problem, "MAX_CRITERIA_FOR_CUTS", 0)
    (fit,) = learn(data, [30], chosen)
    assert worst_violation(fit) <= 1e-6
    assert (
        np.mean(
            MINIMA.scores(data.first, fit.members, fit.masses)
            > MINIMA.scores(data.second, fit.members, fit.masses)
        )
        > 0.85
    )
    assert method == "reweighted_l2" or fit.objective >= exact.objective * (1 - 1e-7)


class LastCountsMost:
    """A general row: the last criterion's Shapley value is at least the first's."""

    def row(self, members):
        return (1.0 * members[:, -1] - members[:, 0]) / members.sum(axis=1)

    def rows(self, coalitions):
        return sparse.csr_array(self.row(coalitions.members)[None])

    def needed_terms(self, n):
        return np.eye(n, dtype=bool)

    def violated(self, members, masses):
        rows = self.row(members)[None]
        return rows[rows @ masses < -1e-9]


@pytest.mark.parametrize("monotone", ["free", "cuts", "sufficient"])
@pytest.mark.parametrize(("kind", "p"), [("preferences", 60), ("scores", 60), ("preferences", 600)])
@pytest.mark.parametrize("method", [*METHODS, "search"])
def test_any_row_is_a_constraint(method, kind, p, monotone, monkeypatch):
    data, family = examples(5, p, kind), LastCountsMost()
    chosen = replace(OPEN, method=method, monotone=monotone != "free", constraints=(family,))
    if monotone == "sufficient":
        monkeypatch.setattr(problem, "MAX_CRITERIA_FOR_CUTS", 0)
        chosen = replace(chosen, max_order=2)
    (fit,) = learn(data, [10], chosen)
    assert family.row(fit.members) @ fit.masses / fit.masses.sum() == pytest.approx(0, abs=1e-4)
    if method != "search":
        assert_matches_literal(data, 10, chosen)


def test_a_monotone_fit_at_a_huge_C_stays_monotone():
    (fit,) = learn(examples(4, 300, "scores", noise=1), [1e6], replace(OPEN, method="l2", monotone=True))
    assert worst_violation(fit) <= 1e-7


def test_a_violation_that_a_solver_leaves_is_made_good(monkeypatch):
    members = np.array([[True, False], [False, True], [True, True]])
    sloppy = Fit(members=members, masses=np.array([0.999, 2, -1]), objective=0)
    monkeypatch.setitem(LEARNERS, "l1", replace(LEARNERS["l1"], algorithm=lambda *_: [sloppy]))
    (fit,) = learn(examples(2, 50), [1], replace(OPEN, method="l1", monotone=True))
    assert table(fit) == pytest.approx([0, 1, 2, -1])


def test_monotone_regression_past_the_exact_size_is_monotone():
    (fit,) = learn(examples(11, 60, "scores"), [3], replace(OPEN, monotone=True))
    assert worst_violation(fit) <= 1e-6
    assert np.flatnonzero(fit.members[fit.masses.argmax()]).tolist() == [1, 2]


def test_a_small_order_needs_no_table():
    (fit,) = learn(examples(70, 150), [1], replace(OPEN, method="l1", max_order=2, monotone=True))
    assert np.flatnonzero(fit.members[fit.masses.argmax()]).tolist() == [1, 2]


@pytest.mark.parametrize("monotone", [False, True])
@pytest.mark.parametrize("method", METHODS)
def test_a_path_equals_separate_fits(method, monotone):
    data, Cs = examples(7, 60, noise=0.02), [1e4, 1, 30, 1e5, 30]
    chosen = replace(OPEN, method=method, monotone=monotone)
    for C, shared in zip(Cs, learn(data, Cs, chosen), strict=True):
        (alone,) = learn(data, [C], chosen)
        assert shared.objective == pytest.approx(alone.objective, rel=1e-5)
        assert method == "l1" or table(shared) == pytest.approx(table(alone), abs=1e-4)


def test_a_weight_counts_like_a_repeat_and_zero_like_absence():
    data, counts = examples(4, 30), np.arange(30) % 3
    (weighted,) = learn(replace(data, weight=counts * 1.0), [5], OPEN)
    (repeated,) = learn(data.take(np.repeat(np.arange(30), counts)), [5], OPEN)
    assert table(weighted) == pytest.approx(table(repeated), abs=1e-5)


@pytest.mark.parametrize("monotone", [False, True])
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("second", ["reversed", "identical"])
def test_data_without_signal_learns_nothing(method, monotone, second):
    X = np.random.default_rng(0).random((10, 3))
    data = Examples.comparisons(X, X[::-1] if second == "reversed" else X)
    assert learn(data, [10], replace(OPEN, method=method, monotone=monotone))[0].learned_nothing(data)


def test_max_iter_is_reported():
    (fit,) = learn(examples(5, 40), [10], replace(OPEN, max_iter=2))
    assert (fit.converged, fit.n_iter) == (False, 2)


@pytest.mark.parametrize(
    ("n", "changes"),
    [(40, {}), (2000, {"method": "l1"}), (200, {"max_order": 9})],
)
def test_a_size_that_cannot_fit_is_refused(n, changes):
    with pytest.raises(ValueError, match="GB of memory"):
        learn(examples(n, 50), [1], replace(OPEN, **changes))


def test_cross_validation_scores_a_collapsed_model_as_worst():
    C, errors = choose_for_learner([Fold(examples(5, 80), examples(5, 80, seed=1))], [1e-4, 10], OPEN)
    assert (C, errors[1e-4]) == (10, np.inf)


@pytest.mark.parametrize(("rows", "tried"), [(100, 4), (300, 2)])
def test_with_many_examples_the_grid_ends_where_the_error_rises(monkeypatch, rows, tried):
    too_large = replace(LEARNERS["reweighted_l2"], likely_C=lambda *_: 100)
    monkeypatch.setitem(LEARNERS, "reweighted_l2", too_large)
    fold = Fold(examples(7, rows, "scores"), examples(7, 2000, "scores", seed=1))
    errors = choose_for_learner([fold], None, OPEN).errors
    assert errors.loc[9:].index.tolist() == pytest.approx([10, 10**1.5, 100, 10**2.5][:tried])
    assert errors.loc[9:].iloc[:2].is_monotonic_increasing


def test_a_misplaced_grid_widens_to_a_good_C(monkeypatch):
    misplaced = replace(LEARNERS["reweighted_l2"], likely_C=lambda *_: 1e-3)
    monkeypatch.setitem(LEARNERS, "reweighted_l2", misplaced)
    C, errors = choose_for_learner([Fold(examples(5, 80), examples(5, 200, seed=1))], None, OPEN)
    assert np.isinf(errors.iloc[:4]).all()
    assert errors[C] < 0.15


@pytest.mark.parametrize(
    ("rows", "Cs", "are_free"), [(200, None, True), (199, None, False), (200, [1, 10], False)]
)
def test_free_fits_stand_in_for_monotone_ones_on_many_scores(rows, Cs, are_free):
    folds = [Fold(examples(4, rows, "scores"), examples(4, 200, "scores", seed=1))]
    free, monotone = (
        choose_for_learner(folds, Cs, replace(OPEN, monotone=flag)).errors for flag in (False, True)
    )
    # The last criterion runs the wrong way, which only a free fit can follow.
    assert monotone.equals(free) if are_free else monotone.min() > 1.1 * free.min()


def test_monotone_fits_choose_C_where_free_ones_learn_nothing():
    X = np.random.default_rng(0).random((400, 3))
    y = X[:, 0] - 2 * X[:, 1]
    folds = [Fold(Examples.scores(X[:200], y[:200]), Examples.scores(X[200:], y[200:]))]
    assert np.isinf(choose_for_learner(folds, None, OPEN).errors).all()
    assert np.isfinite(choose_for_learner(folds, None, replace(OPEN, monotone=True)).errors).any()


def test_the_grid_does_not_widen_for_criteria_that_run_the_wrong_way():
    train, test = (examples(5, 80, "scores", seed) for seed in (0, 1))
    fold = Fold(replace(train, target=-train.target), replace(test, target=-test.target))
    errors = choose_for_learner([fold], None, OPEN).errors
    assert errors.tolist() == [np.inf] * 4


@pytest.mark.parametrize(
    ("max_order", "kind"),
    [
        (None, "BY_SUFFICIENT_CONDITION"),
        (11, "BY_SUFFICIENT_CONDITION"),
        (99, "BY_SUFFICIENT_CONDITION"),
        (2, "BY_CUTS"),
    ],
)
def test_a_max_order_that_excludes_nothing_counts_as_none(max_order, kind):
    chosen = Settings(monotone=True, max_order=max_order)
    assert problem.Problem.of(examples(11, 5, "scores"), chosen, ridge=True).monotone.name == kind


@pytest.mark.parametrize("monotone", [False, True])
def test_l1_stops_at_max_iter(monotone):
    data, l1 = examples(5, 60), replace(OPEN, method="l1", monotone=monotone)
    (whole,) = learn(data, [10], l1)
    (just,), (cut,) = (learn(data, [10], replace(l1, max_iter=limit)) for limit in (whole.n_iter, 1))
    assert (whole.converged, just.converged, cut.converged, cut.n_iter) == (True, True, False, 1)
    assert just.objective == whole.objective != cut.objective

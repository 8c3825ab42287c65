"""Maxima as terms. The oracles are NumPy's max, and the same capacity in its plain Möbius form."""

import pickle
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import aggfit
from aggfit import (
    ChoquetClassifier,
    ChoquetEnsemble,
    ChoquetModel,
    ChoquetRanker,
    ChoquetRegressor,
    Importance,
    Interaction,
    plots,
)
from aggfit.choquet.capacity.coalitions import MAX, MIN, Coalitions, count_coalitions, masks_of
from aggfit.choquet.capacity.terms import TERMS
from aggfit.choquet.learners.penalised.problem import Design
from aggfit.choquet.model import Maximum
from tests.dense_programs import dense_learners

NAMES = ["a", "b", "c", "d", "e"]
FLAT = ChoquetModel({"a": 0.2, ("b", "c"): 0.3}, NAMES, max_masses={("c", "d", "e"): 0.5})


def by_hand(model, X):
    X = pd.DataFrame(X, columns=model.criteria)
    minima = sum(mass * X[list(names)].min(axis=1) for names, mass in model.min_masses.items())
    maxima = sum(mass * X[list(names)].max(axis=1) for names, mass in model.max_masses.items())
    return np.zeros(len(X)) + minima + maxima


def corners(n):
    return (np.arange(2**n)[:, None] >> np.arange(n) & 1).astype(float)


@st.composite
def mixed_models(draw):
    n = draw(st.integers(2, 6))
    coalitions = st.frozensets(st.integers(0, n - 1), min_size=1).map(lambda names: tuple(sorted(names)))
    masses = st.dictionaries(coalitions, st.integers(-3, 9).map(lambda eighths: eighths / 8), max_size=6)
    return ChoquetModel(draw(masses), range(n), max_masses=draw(masses))


@settings(max_examples=150, derandomize=True, deadline=None)
@given(mixed_models())
def test_a_model_with_maxima_is_its_plain_mobius_form(model):
    n = len(model.criteria)
    capacity = by_hand(model, corners(n)).to_numpy() if model.labels else np.zeros(2**n)
    plain = ChoquetModel.from_vector(capacity)
    X = np.random.default_rng(n).normal(size=(30, n))

    assert model(X) == pytest.approx(by_hand(model, X))
    assert model(X) == pytest.approx(plain(X))
    assert model.masses == pytest.approx(plain.masses)
    assert model.to_vector() == pytest.approx(capacity)
    assert model.capacity([0, 1]) == pytest.approx(capacity[3])
    assert model.is_monotone() == plain.is_monotone()
    assert model.monotonicity_degree() == pytest.approx(plain.monotonicity_degree())
    assert model.explain(X[0], X[1]).sum() == pytest.approx(plain(X[0]) - plain(X[1]))
    slopes = [each.phi.slopes(X, each.signs, each.coefficients) for each in (model, plain)]
    assert slopes[0] == pytest.approx(slopes[1])
    for index in ["shapley", "banzhaf", "interactions"] + ["orness", "veto", "favor"] * bool(
        capacity[-1] > 0
    ):
        assert np.asarray(getattr(model, index)()) == pytest.approx(np.asarray(getattr(plain, index)()))


def test_a_maximum_of_many_criteria_is_never_expanded_to_be_used(tmp_path):
    everything = tuple(range(60))
    model = ChoquetModel({0: 0.5}, everything, max_masses={everything: 0.5})
    model.save(tmp_path / "model.json")
    assert aggfit.load(tmp_path / "model.json")(np.eye(60)[:2]).tolist() == [1, 0.5]
    assert model.shapley()[1] == pytest.approx(0.5 / 60)
    assert model.is_monotone()
    assert "max(x0" in model._repr_html_()
    with pytest.raises(ValueError, match="min_masses and max_masses"):
        model.masses  # noqa: B018


@pytest.mark.parametrize(("own", "monotone"), [(0.5, True), (0.4, False)])
def test_monotonicity_is_decided_with_too_many_partners_for_a_table(own, monotone):
    left, right = (0, *range(1, 20)), (0, *range(20, 40))
    singles = dict.fromkeys(range(40), 0.25) | {0: own}
    assert (
        ChoquetModel(singles | {left: -0.25}, range(40), max_masses={right: -0.25}).is_monotone() is monotone
    )


@pytest.mark.parametrize("signs", [(MAX,), (MIN, MAX)])
@pytest.mark.parametrize("order", [None, 3])
def test_each_coalition_is_offered_once_with_each_sign(signs, order):
    offered = Coalitions.up_to(5, order, signs)
    groups = [
        sum(1 << i for i in group) for k in range(2, (order or 5) + 1) for group in combinations(range(5), k)
    ]
    expected = [1, 2, 4, 8, 16] + [sign * mask for sign in signs for mask in groups]
    assert sorted(masks_of(offered.members)) == sorted(expected)
    assert len(offered) == count_coalitions(5, order, signs)
    assert (offered.is_maximum == (offered.masks < 0)).all()


@pytest.mark.parametrize("terms", ["max", "both"])
@pytest.mark.parametrize("thinned", [False, True])
def test_the_operator_agrees_with_explicit_columns(terms, thinned):
    rng = np.random.default_rng(0)
    first, second = rng.random((2, 300, 9))
    offered = Coalitions(9, signs=TERMS[terms].signs)
    offered = offered.take(np.arange(0, len(offered), 2)) if thinned else offered
    extreme = [(np.max if row.min() < 0 else np.min, row != 0) for row in offered.members]
    P = np.column_stack([f(first[:, holds], axis=1) - f(second[:, holds], axis=1) for f, holds in extreme])
    design = Design(first, second, TERMS[terms], offered)
    m, alpha = rng.normal(size=len(offered)), rng.normal(size=300)

    assert design.gaps(m) == pytest.approx(P @ m)
    assert design.prices(alpha) == pytest.approx(alpha @ P)
    assert design.operators
    for route in ["columns", "look-ups", "transforms"]:
        design._cheapest_route = lambda *_, route=route: route
        assert np.tril(design.gram(m, np.arange(40), 0)) == pytest.approx(np.tril((P[:40] * m**2) @ P[:40].T))


def table(rows=150, noise=0.0, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.random((rows, 5)), columns=NAMES)
    return X, FLAT(X) + noise * rng.normal(size=rows)


def pairs(count, noise):
    X, y = table(2 * count, noise)
    first, second = X.to_numpy().reshape(2, count, 5)
    wins = (y[:count] > y[count:])[:, None]
    return [pd.DataFrame(np.where(wins, *rows), columns=NAMES) for rows in [(first, second), (second, first)]]


@pytest.mark.parametrize("terms", ["max", "both"])
@pytest.mark.parametrize("method", ["reweighted_l2", "l1", "l2"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"monotone": True},
        {"max_order": 2, "monotone": True},
        {"constraints": [Interaction("d", "e", at_least=0.1)]},
    ],
)
def test_each_learner_agrees_with_its_literal_formulation(terms, method, options):
    fast, literal = (ChoquetRanker(method, 3, terms=terms, backend="open", **options) for _ in range(2))
    fast.fit_pairs(*pairs(60, noise=0.15))
    with dense_learners():
        literal.fit_pairs(*pairs(60, noise=0.15))
    assert fast.report_.objective == pytest.approx(literal.report_.objective, rel=2e-3)
    assert fast.model_.is_monotone() or not options.get("monotone")
    assert terms == "both" or all(len(names) == 1 for names in fast.model_.min_masses)
    assert "constraints" not in options or fast.model_.interactions().loc["d", "e"] >= 0.1 - 1e-9


@pytest.mark.parametrize("method", ["reweighted_l2", "l1", "search"])
def test_exact_scores_give_back_the_formula(method):
    model = ChoquetRegressor(method=method, terms="both", C=100, backend="open").fit(*table()).model_
    assert model.masses == pytest.approx(FLAT.masses, abs=1e-4)
    assert model.max_masses[("c", "d", "e")] == pytest.approx(0.5, abs=1e-4)


def test_maxima_of_a_table_are_the_minima_of_its_mirror_image():
    better, worse = pairs(100, noise=0.05)
    maxima = ChoquetRanker(terms="max", C=10, backend="open").fit_pairs(better, worse).model_
    minima = ChoquetRanker(C=10, backend="open").fit_pairs(1 - worse, 1 - better).model_
    assert maxima.min_masses | maxima.max_masses == pytest.approx(minima.masses, abs=1e-4)


@pytest.mark.parametrize("terms", ["max", "both"])
@pytest.mark.parametrize("estimator", [ChoquetRanker, ChoquetRegressor, ChoquetClassifier])
def test_maxima_combine_with_monotonicity_constraints_curves_and_gaps(estimator, terms, tmp_path):
    X, y = table(300, noise=0.02)
    y = np.digitize(y, np.quantile(y, [0.3, 0.7])) if estimator is ChoquetClassifier else y
    X = X.mask(np.random.default_rng(1).random(X.shape) < 0.02)
    options = {"monotone": True, "curves": True, "missing": "stable", "backend": "open", "random_state": 0}
    fitted = estimator(
        method="search", terms=terms, constraints=[Importance("a", at_least=0.3)], **options
    ).fit(X, y)
    model = fitted.model_

    assert model.is_monotone()
    assert model.shapley()["a"] >= 0.3 - 1e-9
    assert model.max_masses[("c", "d", "e")] > 0.2
    assert terms == "both" or all(len(names) == 1 for names in model.min_masses)
    assert model(X) == pytest.approx(model.with_terms(model.members, model.values)(X))
    fitted.save(tmp_path / "model.json")
    assert aggfit.load(tmp_path / "model.json")(X).tolist() == model(X).tolist()


def test_an_ensemble_keeps_its_maxima_as_written():
    ranker = ChoquetRanker(method="search", terms="both", backend="open")
    ensemble = ChoquetEnsemble(ranker, n_models=4, random_state=0).fit_pairs(*pairs(300, noise=0.02))
    X, _ = table(20)
    assert ensemble.selection_frequency()[Maximum(("c", "d", "e"))] == 1
    assert ensemble.model_.max_masses[("c", "d", "e")] == pytest.approx(0.5, abs=0.15)
    assert ensemble.model_(X) == pytest.approx(np.mean([model(X) for model in ensemble.models_], axis=0))


def test_a_maximum_is_named_wherever_a_term_is():
    assert repr(FLAT) == "ChoquetModel(0.5·max(c, d, e) + 0.3·min(b, c) + 0.2·a)"
    assert "max(c, d, e)" in str(FLAT.explain([0, 0, 0, 1, 0]))
    assert ChoquetModel(FLAT.largest_terms(3), NAMES).formula == FLAT.formula
    assert "maximum" in plots.plot_masses(FLAT).get_xlabel()
    path = ChoquetRanker(terms="both", backend="open").path(*pairs(200, noise=0), [1, 10])
    assert "max(c, d, e)" in [text.get_text() for text in plots.plot_path(path).get_legend().get_texts()]


def test_a_saved_model_keeps_its_kinds_of_term(tmp_path):
    for model in [FLAT, ChoquetModel(FLAT.masses, NAMES)]:
        model.save(tmp_path / "model.json")
        assert aggfit.load(tmp_path / "model.json").formula == model.formula
    assert pickle.loads(pickle.dumps(FLAT)).max_masses == FLAT.max_masses


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: ChoquetModel({("a", "b"): 1}, NAMES, terms="max"), "max_masses"),
        (lambda: ChoquetModel({}, NAMES, max_masses={("a", "b"): 1}, terms="product"), "can't have maxima"),
        (lambda: ChoquetModel.from_terms([[1, -1]], [1], ["a", "b"]), "both 1 and −1"),
    ],
)
def test_what_is_no_model_is_refused(build, message):
    with pytest.raises(ValueError, match=message):
        build()

"""A few consistent answers whose cheapest masses total less than zero."""

import numpy as np
import pytest

from aggfit import ChoquetEnsemble, ChoquetModel, ChoquetRanker, ChoquetRegressor, Importance
from aggfit.choquet.diagnostics import NothingLearnedWarning
from aggfit.choquet.learners import table
from analysis.herin.data import answer, random_pairs

pytestmark = pytest.mark.filterwarnings("error::aggfit.choquet.diagnostics.NothingLearnedWarning")

TOY = ChoquetModel({(0,): 0.4, (0, 1, 2): 0.6}, range(3))


def answers(count):
    rng = np.random.default_rng(0)
    return answer(TOY, *random_pairs(3, count, rng), rng, noise=0)


@pytest.mark.parametrize(
    "options",
    [
        {"C": 20},
        {"C": "cv"},
        {"C": 20, "constraints": [Importance(0, at_least=0.1)]},
    ],
)
def test_a_monotone_toy_is_learned(options):
    ranker = ChoquetRanker(backend="open", **options).fit_pairs(*answers(15))
    assert ranker.score_pairs(*answers(15)) == 1
    assert ranker.score_pairs(*answers(500)) > 0.85


def test_no_member_of_an_ensemble_falls_back_to_equal_weights():
    ensemble = ChoquetEnsemble(ChoquetRanker(C=20, backend="open")).fit_pairs(*answers(15))
    assert not any(np.allclose(model.values, 1 / 3) for model in ensemble.models_)


@pytest.mark.filterwarnings("ignore::aggfit.choquet.diagnostics.CriteriaWarning")
def test_criteria_that_run_backwards_still_warn_and_cost_no_refit(monkeypatch):
    asked = []
    solve = table._solve
    monkeypatch.setattr(table, "_solve", lambda *given: asked.append(given[2].monotone) or solve(*given))
    better, worse = answers(60)
    with pytest.warns(NothingLearnedWarning):
        ChoquetRanker(C="cv", scaler=None, backend="open").fit_pairs(worse, better)
    with pytest.warns(NothingLearnedWarning):
        ChoquetRegressor(C="cv", scaler=None, backend="open").fit(better, -TOY(better))
    assert asked and not any(asked)


def test_a_monotone_refit_that_orders_fewer_pairs_is_not_kept(monkeypatch):
    monkeypatch.setattr(table, "_runs_backwards", lambda examples: False)
    better, worse = answers(15)
    with pytest.warns(NothingLearnedWarning):
        ChoquetRanker(C=20, backend="open").fit_pairs(np.r_[better, [[0, 0, 0]]], np.r_[worse, [[1, 1, 1]]])

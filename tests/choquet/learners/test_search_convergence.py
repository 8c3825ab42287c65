import re
import warnings

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

from aggfit import ChoquetEnsemble, ChoquetModel, ChoquetRanker, ChoquetRegressor
from aggfit.choquet.learners.search import posterior, sampler
from aggfit.choquet.learners.search.posterior import halves_agree

TRUTH = ChoquetModel({(0,): 0.2, (1, 2): 0.3, (3, 4, 5): 0.3, (6, 7): 0.2}, criteria=range(8))


def pairs(seed, count=400):
    rng = np.random.default_rng(seed)
    a, b = rng.random((2, count, 8))
    a_wins = (TRUTH(a) + rng.normal(0, 0.03, count) > TRUTH(b))[:, None]
    return np.where(a_wins, a, b), np.where(a_wins, b, a)


def ranker(seed=0, **parameters):
    return ChoquetRanker(method="search", random_state=seed, **parameters)


@pytest.fixture
def short_chain(monkeypatch):
    monkeypatch.setattr(posterior, "MIN_STEPS", 320)
    monkeypatch.setattr(posterior, "STEPS_PER_CRITERION", 0)


def test_draws_from_one_distribution_agree_however_wide_it_is():
    rng = np.random.default_rng(0)
    for spread in (0.01, 1, 100):
        assert halves_agree(rng.normal(size=50) + spread * rng.normal(size=(60, 50)))


def test_a_jump_counts_only_if_it_changes_the_order():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=50) + 0.001 * rng.normal(size=(60, 50))
    late = np.arange(60)[:, None] >= 30
    jump = late * rng.normal(size=50)
    assert not halves_agree(scores + 0.5 * jump)
    assert halves_agree(scores + 0.02 * jump)
    assert halves_agree(np.where(late, 3 * scores + 7, scores))


@pytest.mark.parametrize("seed", range(5))
def test_ordinary_fits_converge(seed):
    assert ranker(seed).fit_pairs(*pairs(seed)).report_.converged


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_most_chains_that_are_too_short_are_caught(short_chain):
    assert sum(ranker(seed).fit_pairs(*pairs(seed)).report_.converged for seed in range(20)) < 10


def test_a_stuck_chain_is_caught(monkeypatch):
    advance = sampler._advance

    def only_burn_in(chain, rows, answers, log_laws, start, *others):
        if start == 0:
            advance(chain, rows, answers, log_laws, start, *others)

    monkeypatch.setattr(sampler, "_advance", only_burn_in)
    with pytest.warns(ConvergenceWarning, match="The search did not converge"):
        assert not ranker().fit_pairs(*pairs(0)).report_.converged


def test_the_advice_of_the_warning_works(short_chain):
    """This chain is a hundred times too short, so the advice may have to be followed twice."""
    lengths = []
    for seed in range(20):
        fit = ranker(seed)
        for _ in range(3):
            with warnings.catch_warnings(record=True, action="always", category=ConvergenceWarning) as raised:
                fit.fit_pairs(*pairs(seed))
            if fit.report_.converged:
                break
            fit.set_params(max_iter=int(re.search(r"max_iter=(\d+)", str(raised[0].message))[1]))
        assert fit.report_.converged
        lengths.append(fit.n_iter_)
    assert np.median(lengths) > posterior.MIN_STEPS


@pytest.mark.parametrize("max_iter", [1, 10**6])
def test_max_iter_does_not_change_a_fit_that_converges(max_iter):
    usual = ranker().fit_pairs(*pairs(0)).model_
    assert np.array_equal(ranker(max_iter=max_iter).fit_pairs(*pairs(0)).model_.values, usual.values)


def test_scores_depend_on_the_chain_only_if_its_average_is_taken(monkeypatch):
    monkeypatch.setattr(posterior, "halves_agree", lambda scores: False)
    rng = np.random.default_rng(0)
    X = rng.random((300, 8))
    regressor = ChoquetRegressor(method="search", random_state=0)
    assert regressor.fit(X, TRUTH(X)).report_.converged
    with pytest.warns(ConvergenceWarning):
        assert not regressor.fit(X[:100], TRUTH(X[:100]) + rng.normal(0, 0.2, 100)).report_.converged


def test_an_ensemble_warns_once(monkeypatch):
    monkeypatch.setattr(posterior, "halves_agree", lambda scores: False)
    with pytest.warns(ConvergenceWarning) as raised:
        ChoquetEnsemble(n_models=4, random_state=0).fit_pairs(*pairs(0, 100))
    assert len(raised) == 1

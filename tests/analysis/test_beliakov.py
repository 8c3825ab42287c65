import numpy as np
import pandas as pd
import pytest

from aggfit import StableMean
from aggfit.backends import Solver
from analysis import ROOT
from analysis.beliakov import missing, plots, stability, trials
from analysis.beliakov.data import GAPS, Data, simulate
from analysis.harness.runner import grid
from analysis.reporting.claims import FAILS, HOLDS

SETTINGS = {"n": 5, "last_weight": 0.6, "missing": 40, "train_rows": 25, "test_rows": 25, "noise": 0.05}


@pytest.mark.parametrize(("percent", "hidden"), [(0, 0), (10, 2), (30, 8), (90, 22)])
def test_only_the_last_input_is_hidden(percent, hidden):
    data = simulate(**SETTINGS | {"missing": percent}, seed=0)
    for X in (data.X_train, data.X_test):
        assert np.isnan(X).sum(axis=0).tolist() == [0, 0, 0, 0, hidden]


def test_scores_are_noisy_means_that_are_not_clipped():
    data = simulate(**SETTINGS | {"missing": 0, "train_rows": 5000, "noise": 0.2}, seed=0)
    assert (data.weights[-1], data.weights.sum()) == pytest.approx((0.6, 1))
    assert np.std(data.y_train - data.X_train @ data.weights) == pytest.approx(0.2, rel=0.05)
    assert data.y_train.max() > 1


def test_where_a_gap_does_not_apply_the_score_is_the_stable_mean_of_the_rest():
    data, paper = (simulate(**SETTINGS | {"noise": 0}, seed=0, gaps=gaps) for gaps in GAPS[::-1])
    assert np.array_equal(data.X_train, paper.X_train, equal_nan=True)
    assert data.y_train == pytest.approx(StableMean(data.weights)(data.X_train))
    assert data.y_train != pytest.approx(paper.y_train)


def test_the_plots_show_an_added_method():
    table = pd.DataFrame(
        grid(last_weight=[0, 0.9], missing=[0, 90], seed=[0, 1], method=[*missing.LABELS, "mine"])
    )
    table = table.assign(n=5, error=0.1 + table["seed"] / 10)
    assert "mine" in [axes.get_title() for axes in plots.error_grids(table).axes]
    assert "mine" in plots.error_curves(table).axes[1].get_legend_handles_labels()[1]


def test_impossible_settings_are_refused():
    with pytest.raises(ValueError, match="last_weights"):
        simulate(**SETTINGS | {"last_weight": 1.5}, seed=0)


def test_with_no_noise_and_no_gaps_only_dropping_the_variable_errs():
    rows = trials.trial(**SETTINGS | {"missing": 0, "noise": 0}, seed=0, backend="open")
    first, second, third = (row["error"] for row in rows)
    assert first > 0.1
    assert (second, third) == pytest.approx((0, 0), abs=1e-4)


@pytest.mark.parametrize("last_column", [[0.9, 0.8], [np.nan, np.nan]])
def test_dropping_rows_can_leave_no_model(last_column):
    X, y = np.column_stack([[0.1, 0.2], last_column]), np.array([0.9, 0.8])
    data = Data(np.array([0.0, 1.0]), X, y, np.array([[0.5, np.nan]]), np.array([0.5]))
    assert np.isnan(trials.held_out_error(trials.drop_rows(X, y, Solver("open")), data))


def test_the_shortcut_discounts_incomplete_rows():
    # Eqs. (5)–(6) cost 0.5 + 0.4 |α − ½|. The shortcut's first term is 0.5 α instead.
    X, y = np.array([[0.2, np.nan], [0.4, 0.6], [0.8, 0.6]]), np.array([0.7, 0.5, 0.7])
    assert trials.bilevel(X, y, Solver("open")).scan().tiers[0] == pytest.approx([0.5, 0.5])
    assert trials.shortcut(X, y, Solver("open")) == pytest.approx([0, 1])


@pytest.mark.parametrize(("sign", "verdict"), [(1, HOLDS), (-1, FAILS)])
def test_verdicts_follow_the_trials(sign, verdict):
    table = pd.DataFrame(
        grid(last_weight=[0, 0.9], missing=[0, 90], seed=range(8), method=list(missing.LABELS))
    )
    weight, share, broken = table["last_weight"], table["missing"] / 90, sign < 0
    errors = [0.1 + sign * weight / 5 + broken * share / 10, sign * share * (0.1 if broken else 0.01), 0.0]
    noise = np.random.default_rng(0).normal(0, 1e-4, len(table))
    table["error"] = np.select([table["method"] == method for method in missing.LABELS], errors) + noise
    table.loc[table["method"] == "method_3", "error"] += 0.2 if broken else 0.004
    assert {claim.verdict for claim in missing.claims(table)} == {verdict}


def test_the_exact_claims_hold():
    assert [claim.verdict for claim in stability.claims()] == [HOLDS] * 3


@pytest.mark.parametrize("name", ["beliakov_table2", "beliakov_table3"])
def test_the_committed_tables_are_near_the_published_ones(name):
    paper, ours = (
        pd.read_csv(ROOT / folder / f"{name}.csv", index_col=["row", "method"])
        for folder in ("data/published", "figures")
    )
    assert len(paper) == len(ours) == 30
    for cell, published in paper["published"].items():
        allowed = 0.03 if cell == (90, "method_2") else 0.015  # three rows don't determine five weights
        assert ours.loc[cell, "reproduced"] == pytest.approx(published, abs=allowed), cell


def test_a_trend_along_one_value_names_the_setting_and_not_the_simulations():
    table = pd.DataFrame(grid(last_weight=[0.0], missing=[0, 90], seed=range(8), method=list(missing.LABELS)))
    judged = missing.claims(table.assign(error=np.random.default_rng(0).random(len(table))))
    assert judged[0].reason == "A trend needs two values or more of `last_weights`."
    assert not any("too few" in claim.evidence for claim in judged)

"""The split of a gap against Shapley's definition, and influence against known answers."""

from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from aggfit import ChoquetModel, StableMean
from aggfit_cli.fit.influence import influence, split
from aggfit_cli.formula import Formula

INPUTS = Path(__file__).with_name("inputs")
NAN = np.nan
N = 5
# A coarse grid, so that cells often tie.
ROWS = arrays(float, (2, N), elements=st.sampled_from([0, 0.1, 0.25, 0.5, 0.7, 1]), fill=st.nothing())
COALITIONS = st.frozensets(st.integers(0, N - 1), min_size=1).map(sorted).map(tuple)
MASSES = st.dictionaries(COALITIONS, st.sampled_from([-0.7, -0.2, 0.3, 1.0]), min_size=1, max_size=6)


def shapley(model, row, baseline):
    """What each cell adds when it turns from the baseline's to the row's, on average over all orders."""
    places = np.array(list(permutations(range(len(row)))))
    before, after = (
        [model(np.where(places < places[:, [i]] + own, row, baseline)) for i in range(len(row))]
        for own in (0, 1)
    )
    return np.subtract(after, before).mean(axis=1)


def parts(model, row, baseline):
    return split(model, np.array([row], float), np.array([baseline], float))[0]


def influence_in(run):
    return pd.read_csv(run.folder / "importances.csv", index_col=0)["influence"]


@given(MASSES, st.just({}) | MASSES, ROWS)
def test_the_split_is_shapleys(masses, max_masses, rows):
    model = ChoquetModel(masses, range(N), max_masses=max_masses)
    np.testing.assert_allclose(parts(model, *rows), shapley(model, *rows), atol=1e-12)
    assert (parts(model, *rows)[rows[0] == rows[1]] == 0).all()


@pytest.mark.parametrize(
    "model",
    [
        ChoquetModel({0: 0.2, 1: 0.2, 2: 0.6}, range(3), missing="stable"),
        ChoquetModel({0: 0.2, 1: 0.2, 2: 0.6}, range(3), missing="average", averages=[0.1, 0.2, 0.3]),
        StableMean([1, 1, 3]),
        StableMean([0, 0, 1], fallback_weights=[[1, 1, 0]]),
    ],
)
@pytest.mark.parametrize("row", [[0.9, 0.5, NAN], [0.75, 0.25, NAN]], ids=["leads", "ties"])
def test_a_cell_that_is_empty_in_both_rows_is_no_player(model, row):
    baseline = [0.25, 0.75, NAN]
    np.testing.assert_allclose(parts(model, row, baseline), shapley(model, row, baseline), atol=1e-9)


@pytest.mark.parametrize(
    "model",
    [
        ChoquetModel({0: 0.2, (1, 2): 0.3, (0, 3, 4): 0.4, 4: 0.1}, range(N), missing="stable"),
        ChoquetModel({0: 0.2, (1, 2): 0.3}, range(N), max_masses={(0, 3, 4): 0.5}, missing="stable"),
        *(
            StableMean([3, 1, 2, 0, 0], None, g, [[0, 0, 0, 1, 2]])
            for g in ("arithmetic", "geometric", -1, 3, 400)
        ),
    ],
)
def test_parts_add_up_whatever_is_empty(model):
    rng = np.random.default_rng(0)
    rows, baselines = np.where(rng.random((2, 300, N)) < 0.4, NAN, rng.choice([1, 20, 55, 90], (2, 300, N)))
    rows[:, 4], baselines[:, 4] = rng.choice([1, 20, 55], (2, 300))
    found = split(model, rows, baselines)
    np.testing.assert_allclose(found.sum(axis=1), model(rows) - model(baselines), atol=1e-7)
    assert (found[np.isclose(rows, baselines, equal_nan=True)] == 0).all()


def test_parts_that_nearly_cancel_beside_an_empty_cell_stay_small():
    model = ChoquetModel({0: 0.3, 1: 0.3, (0, 2): 0.4}, range(3), missing="stable")
    rows, baselines = np.random.default_rng(0).random((2, 5000, 3)) * [1, 1, NAN]
    assert abs(split(model, rows, baselines)).max() < 1


def test_a_geometric_means_parts_follow_the_logarithms():
    mean = StableMean([1, 1], generator="geometric")
    np.testing.assert_allclose(parts(mean, [8, 2], [1, 1]), [2.25, 0.75])  # a lead of 3, in the ratio 3 to 1
    np.testing.assert_allclose(parts(mean, [4, 1], [1, 4]), [np.log(4), -np.log(4)])


def test_a_weighted_sums_influence_is_weight_times_deviation(fitted):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.normal(50, 9, 80), "b": rng.uniform(0, 3, 80), "c": rng.beta(1, 3, 80) * 900})
    weights = np.array([0.2, -1.5, 0.004])
    run = fitted(X.assign(y=X @ weights), "--target=y", "--max-order=1")
    expected = abs(weights) * X.std()
    np.testing.assert_allclose(influence_in(run)[X.columns], expected / expected.sum(), atol=1e-4)
    table = pd.read_csv(run.folder / "importances.csv")
    assert list(table)[:4] == ["criterion", "importance", "low", "high"] and list(table)[-1] == "influence"
    assert table["influence"].between(table["influence_low"], table["influence_high"]).all()
    assert r"influence\_low" in (run.folder / "importances.tex").read_text()


def test_a_row_counts_as_often_as_its_weight_says():
    formula = Formula(ChoquetModel({"a": 0.3, ("a", "b"): 0.7}, ["a", "b"]))
    X = pd.DataFrame({"a": [0, 0.2, 1, 0.6], "b": [1, 0.1, 0.5, 0.9]})
    counts = pd.DataFrame({"weight": [5, 1, 2, 1]})
    copies = X.loc[X.index.repeat(counts["weight"])].reset_index(drop=True)
    pd.testing.assert_series_equal(influence(formula, X, counts), influence(formula, copies, copies[[]]))


@pytest.mark.parametrize("missing", ["error", "stable"])
def test_what_is_the_same_throughout_each_group_has_none(missing):
    masses = {"a": 0.2, "same": 0.3, ("a", "same"): 0.5}
    formula = Formula(ChoquetModel(masses, ["a", "same"], missing=missing))
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.random(30), "same": rng.random(10).repeat(3)})
    if missing == "stable":
        X.loc[:8, "same"] = NAN
    assert influence(formula, X, pd.DataFrame({"group": np.arange(30) // 3})).tolist() == [1, 0]
    assert influence(formula, X, X[[]])["same"] > 0.3


def test_empty_cells_borrow_no_influence_from_the_rest_of_their_rows():
    X = pd.DataFrame({"a": np.linspace(0, 1, 401), "rare": NAN})
    X.loc[200, "rare"] = 0.5
    assert influence(Formula(StableMean({"a": 1, "rare": 1})), X, X[[]])["rare"] < 1e-6


def test_words_that_are_worth_the_same_have_next_to_none(fitted):
    run = fitted(INPUTS / "words_in_few_rows.csv", "--target=overall", "--model=curves", tested=False)
    assert influence_in(run)["visit"] < 0.001 and run.importances["visit"] > 0.5


def test_levels_that_no_row_has_add_none(fitted, table):
    good = np.arange(40) % 2
    rows = table.assign(c=np.array(["fair", "good"])[good], y=table["a"] + table["b"] + 0.1 * good)
    levels = ", ".join([*(f"low {k}" for k in range(18)), "fair", "good"])
    run = fitted(rows, "--target=y", "--max-order=1", f"--levels=c: {levels}", tested=False)
    assert run.importances.idxmax() == "c"
    spread = np.array([rows["a"].std(ddof=0), rows["b"].std(ddof=0), 0.05])
    np.testing.assert_allclose(influence_in(run)[["a", "b", "c"]], spread / spread.sum(), atol=0.005)

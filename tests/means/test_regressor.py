import warnings

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from aggfit import CriteriaScaler, StableMean, StableMeanRegressor, load

NAN = np.nan
WEIGHTS = [0.4, 0.3, 0.1, 0.2]
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def table(generator="arithmetic", rows=70, noise=0.0, seed=0):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.uniform(0.1, 1, (rows, 4)), columns=list("abcd"))
    X = X.mask(random.random(X.shape) < 0.25).dropna(how="all")
    return X, StableMean(WEIGHTS, X.columns, generator)(X) + random.normal(0, noise, len(X))


def regressor(**parameters):
    return StableMeanRegressor(**{"backend": "open", **parameters})


@parametrize_with_checks([regressor()])
def test_scikit_learn_checks(estimator, check):
    warnings.simplefilter("ignore", UserWarning)  # their targets are not on the criteria's scale
    check(estimator)


@pytest.mark.parametrize("generator", ["arithmetic", "geometric", "harmonic", 3, np.exp])
def test_exact_scores_give_back_their_weights(generator):
    X, y = table(generator)
    fit = regressor(generator=generator).fit(X, y)
    assert fit.model_.weights.tolist() == pytest.approx(WEIGHTS, abs=1e-8)
    assert fit.predict(X[list("dcba")]) == pytest.approx(y)


@pytest.mark.parametrize("backend", ["auto", "open"])
@pytest.mark.filterwarnings("ignore:Falling back")
def test_table_1_ends_at_alpha_zero_and_keeps_a_fallback(backend, tmp_path):
    X = np.array([[5, 6, 2, 5, 7], [8, 3, 7, 9, 8], [4, 6, 1, 3, 7], [NAN, 6, 4, NAN, NAN]]).T / 10
    y = np.array([0.51, 0.63, 0.62, 0.71, 0.78])
    fit = regressor(backend=backend).fit(X, y)
    assert fit.model_.weights.tolist() == pytest.approx([0, 0, 0, 1])
    assert fit.report_.objective == pytest.approx(0.425)
    assert np.abs(fit.predict(X) - y).sum() == pytest.approx(0.425)
    fit.model_.save(tmp_path / "mean.json")
    assert load(tmp_path / "mean.json")(X).tolist() == fit.predict(X).tolist()


def test_fallback_weights_are_learned_with_several_incomplete_columns():
    X, _ = table()
    y = StableMean([1, 0, 0, 0], X.columns, fallback_weights=[0, 0.5, 0.3, 0.2])(X)
    mean = regressor().fit(X, y).model_
    assert mean.weights["a"] == pytest.approx(1)
    assert mean.weights_for(["b", "c", "d"]).tolist() == pytest.approx([0.5, 0.3, 0.2], abs=1e-6)


def test_the_objective_is_measured_after_the_generator():
    X, y = table("geometric", noise=0.02)
    fit = regressor(generator="geometric").fit(X, y)
    assert fit.report_.objective == pytest.approx(np.abs(np.log(fit.predict(X) / y)).sum())


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_units_change_nothing(unit):
    X, y = table(noise=0.05)
    expected = regressor().fit(X, y).model_.weights.tolist()
    assert regressor().fit(X * unit, y * unit).model_.weights.tolist() == pytest.approx(expected, abs=1e-6)


def test_empty_rows_and_columns_are_reported():
    X, y = table()
    X.iloc[3] = NAN
    with (
        pytest.warns(UserWarning, match="no values.*row 3"),
        pytest.warns(UserWarning, match=r"\['e'\] never"),
    ):
        fit = regressor().fit(X.assign(e=NAN), y)
    assert fit.model_.weights.tolist() == pytest.approx([*WEIGHTS, 0], abs=1e-8)
    assert np.flatnonzero(np.isnan(fit.predict(X.assign(e=NAN)))).tolist() == [3]


@pytest.mark.parametrize("generator", ["geometric", "harmonic"])
def test_zero_scores_from_zero_inputs_are_ordinary_data(generator):
    X, _ = table()
    X.iloc[:5, 1] = 0
    fit = regressor(generator=generator).fit(X, StableMean(WEIGHTS, X.columns, generator)(X))
    assert fit.model_.weights.tolist() == pytest.approx(WEIGHTS, abs=1e-8)
    assert fit.report_.objective == pytest.approx(0, abs=1e-6)


def test_a_zero_score_keeps_a_trace_of_weight_on_its_zero_input():
    X, y = [[0.2, 0.9], [0.7, 0.3], [0.5, 0]], [0.2, 0.7, 0]
    assert regressor(generator="geometric").fit(X, y).predict(X) == pytest.approx(y, abs=1e-7)


@pytest.mark.parametrize("units", [1, [1, 50, 3000]])
def test_a_zero_under_a_positive_geometric_mean_is_refused_by_its_cell(units):
    X = np.random.default_rng(0).uniform(0.1, 1, (40, 3))
    y = X.prod(axis=1) ** (1 / 3)
    X[7, 2] = 0
    with pytest.raises(ValueError, match="row 7, column 2"):
        regressor(generator="geometric").fit(X * units, y)


@pytest.mark.parametrize("generator", ["arithmetic", "geometric", 3])
@pytest.mark.parametrize(("intercept", "scale"), [(0, 1), (8, 1), (0, 0.01), (0, 3), (-500, 7)])
def test_a_target_on_another_scale_gets_its_line_and_the_true_weights(generator, intercept, scale):
    rng = np.random.default_rng(0)
    X = rng.uniform(5, 100, (80, 3))
    X[::5, 0] = X[1::7, 1] = np.nan
    y = intercept + scale * StableMean([0.5, 0.3, 0.2], generator=generator)(X)
    fit = regressor(generator=generator).fit(X, y)
    assert fit.model_.weights.tolist() == pytest.approx([0.5, 0.3, 0.2], abs=1e-5)
    assert fit.predict(X) == pytest.approx(y, abs=1e-4 * y.std())
    assert fit.model_.scaler is None and (fit.model_.output is None) == ((intercept, scale) == (0, 1))


def test_a_noisy_mean_is_left_as_it_is_and_a_shift_is_found_despite_wild_scores():
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 100, (200, 3))
    y = X @ [0.5, 0.3, 0.2] + rng.normal(0, 3, 200)
    assert regressor().fit(X, y).model_.output is None
    y[:4] = 900
    shifted = regressor().fit(X, y + 8).model_
    assert shifted.weights.tolist() == pytest.approx([0.5, 0.3, 0.2], abs=0.02)
    assert shifted.output.intercept == pytest.approx(8, abs=2)


def test_a_geometric_mean_of_columns_in_their_own_units():
    X = np.random.default_rng(0).uniform(0.1, 1, (60, 3)) * [1, 50, 3000]
    y = 4 * (X ** [0.5, 0.3, 0.2]).prod(axis=1)
    fit = regressor(generator="geometric").fit(X, y)
    assert fit.model_.weights.tolist() == pytest.approx([0.5, 0.3, 0.2], abs=1e-5)


@pytest.mark.parametrize("columns_with_gaps", ["a", "abcd"])
def test_reaching_max_iter_warns(columns_with_gaps):
    X, y = table(rows=400, noise=0.2)
    X = X.fillna({name: 0.5 for name in X if name not in columns_with_gaps})
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        assert not regressor(max_iter=1).fit(X, y).report_.converged


@pytest.mark.parametrize(
    ("parameters", "X", "y", "message"),
    [
        ({}, [[1, np.inf]], [1], "infinity in row 0, column 1"),
        ({}, [[1, 2]], [NAN], "y has a missing value"),
        ({}, [[1, 2]], [1, 2], "2 values for 1 rows"),
        ({}, [[NAN, NAN]], [1], "Every cell"),
        ({"generator": 2, "scaler": None}, [[1, -2]], [1], "row 0, column 1"),
        ({"generator": 400}, [[10, 20]], [15], "overflows"),
        ({"generator": "geometric"}, [[1, 2]] * 3, [1.5, 0, 1.5], r"g\(y\) is infinite in row 1"),
        ({"backend": "cplex"}, [[1, 2]], [1], "backend"),
        ({"tol": 0}, [[1, 2]], [1], "tol"),
        ({"max_iter": 0}, [[1, 2]], [1], "max_iter"),
    ],
)
def test_bad_input_is_named(parameters, X, y, message):
    with pytest.raises(ValueError, match=message):
        regressor(**parameters).fit(X, y)


def test_a_search_over_a_pipeline_finds_the_generator():
    X, y = table("geometric")
    pipeline = make_pipeline(CriteriaScaler(bounds=(0, 10)), regressor())
    grid = {"stablemeanregressor__generator": ["arithmetic", "geometric", "harmonic"]}
    search = GridSearchCV(pipeline, grid, cv=2).fit(10 * X, y)
    assert list(search.best_params_.values()) == ["geometric"]


def test_the_scaler_is_kept_in_the_model():
    X, y = table()
    prices = X.assign(a=100 * (1 - X["a"]))
    scaler = CriteriaScaler(["a"], bounds={"a": (0, 100), **dict.fromkeys("bcd", (0, 1))})
    assert regressor(scaler=scaler).fit(prices, y).model_(prices) == pytest.approx(y)


def test_intervals_match_the_binomial_interval_of_a_median():
    # With inputs (1, 0) the first weight is the median of y, here 101 points spread over [0, 1].
    X, y = np.tile([1.0, 0.0], (101, 1)), np.linspace(0, 1, 101)
    intervals = regressor().weight_intervals(X, y, level=0.8, random_state=0)
    half = 1.2816 * 0.5 / np.sqrt(101)
    expected = {"weight": 0.5, "low": 0.5 - half, "high": 0.5 + half}
    assert intervals.loc[0].to_dict() == pytest.approx(expected, abs=0.015)


def test_intervals_are_the_same_in_parallel():
    X, y = table(noise=0.05)
    alone = regressor().weight_intervals(X, y, n_models=4, random_state=1)
    with parallel_config("threading", n_jobs=2):
        assert regressor().weight_intervals(X, y, n_models=4, random_state=1).equals(alone)


@pytest.mark.parametrize("option", [{"level": 90}, {"n_models": 1}, {"random_state": "seed"}])
def test_bad_interval_options_are_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        regressor().weight_intervals(*table(), **option)


def test_ocean_health_weighs_its_ten_goals_equally(shared_data):
    data = pd.read_csv(shared_data / "ocean_health_2013.csv", index_col="region_id")
    fit = regressor().fit(data.drop(columns="Index"), data["Index"])
    assert fit.model_.weights.tolist() == pytest.approx([0.1] * 10, abs=0.002)


def test_statistical_performance_gives_the_published_weights_with_and_without_gaps(shared_data):
    data = pd.read_csv(shared_data / "statistical_performance.csv")
    published = np.repeat([0.2, 0.2 / 3, 0.075, 0.025, 0.05, 0, 0.2, 0], [1, 3, 2, 2, 4, 1, 1, 1])
    X = data.filter(like="DIM")
    gapped = X.mask(np.random.default_rng(0).random(X.shape) < 0.2)
    recomputed = gapped.fillna(0) @ published / (gapped.notna() @ published)
    for criteria, index in [(X, data["SPI.INDEX"] / 100), (gapped, recomputed)]:
        assert regressor().fit(criteria, index).model_.weights.tolist() == pytest.approx(published, abs=0.002)


def test_the_score_leaves_out_rows_with_no_values():
    X, y = table(noise=0.02)
    fitted, weight = regressor().fit(X, y), np.linspace(1, 2, len(X))
    X.iloc[0] = NAN
    for weights, rest in ((None, None), (weight, weight[1:])):
        expected = r2_score(y[1:], fitted.predict(X[1:]), sample_weight=rest)
        assert fitted.score(X, y, weights) == pytest.approx(expected)
    with pytest.warns(UserWarning, match="no values"):
        search = GridSearchCV(regressor(), {"generator": [1, 2]}, cv=2, error_score="raise").fit(X, y)
    assert search.best_score_ > 0.9
    with pytest.raises(ValueError, match="no row to score"):
        fitted.score(X[:1], y[:1])


@pytest.mark.parametrize("generator", ["geometric", "harmonic"])
def test_the_zeros_that_a_scaler_makes_are_cured_by_its_bounds(generator):
    X, y = table(generator)
    with pytest.raises(ValueError, match=r"worst value into 0.*bounds"):
        regressor(generator=generator, scaler=CriteriaScaler()).fit(X, y)
    fitted = regressor(generator=generator, scaler=CriteriaScaler(bounds=(0, 1))).fit(X, y)
    assert fitted.model_.weights.tolist() == pytest.approx(WEIGHTS, abs=1e-4)


def test_a_backend_without_lps_is_refused():
    with pytest.raises(ValueError, match=r"backend must be one of .*'highs'\], not 'piqp'"):
        regressor(backend="piqp").fit(*table())


def test_intervals_repeat_without_a_seed():
    X, y = table(rows=25, noise=0.05)
    unseeded, seeded = (
        regressor().weight_intervals(X, y, n_models=3, random_state=seed) for seed in (None, 0)
    )
    assert unseeded.equals(seeded)


def test_a_weight_of_two_is_a_row_given_twice():
    rng = np.random.default_rng(0)
    X = np.where(rng.random((30, 3)) < [0, 0.2, 0.2], np.nan, rng.random((30, 3)))
    y = rng.random(30)
    times = rng.integers(0, 4, 30)
    weighted = StableMeanRegressor(backend="open").fit(X, y, sample_weight=times)
    repeated = StableMeanRegressor(backend="open").fit(X.repeat(times, axis=0), y.repeat(times))
    assert weighted.report_.objective == pytest.approx(repeated.report_.objective)
    np.testing.assert_allclose(weighted.model_.weights, repeated.model_.weights, atol=1e-4)

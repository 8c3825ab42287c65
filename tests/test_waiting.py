"""What a user sees of long work: progress bars, forecasts, and imports that wait until they are needed."""

import re
import subprocess
import sys
import warnings

import joblib
import numpy as np
import pytest
from sklearn.base import clone

from aggfit import (
    ChoquetClassifier,
    ChoquetEnsemble,
    ChoquetRanker,
    ChoquetRegressor,
    StableMeanRegressor,
    compare_with_weighted_sum,
)
from aggfit.core import require_memory
from aggfit.core.cost import CostWarning
from aggfit.core.progress import fit_each

X = np.random.default_rng(0).random((30, 3))
y = (X[:, :2].min(axis=1) * 5).round()
REGRESSOR = ChoquetRegressor(C=10, backend="open")


def bars(capsys):
    """The labels of the bars that were opened, in order."""
    printed = capsys.readouterr()
    assert not printed.out
    return re.findall(r"([A-Z][\w -]+): +(?:0%\|[^|]*\| 0/\d+|0 \w+) \[00:00(?:<\?)?, \?", printed.err)


@pytest.mark.parametrize("kind", [ChoquetRanker, ChoquetRegressor, ChoquetClassifier])
def test_progress_is_shown_only_if_asked_for_and_changes_nothing(kind, capsys):
    estimator = kind(method="reweighted_l2", C=10, curves=False, backend="open")
    quiet = clone(estimator).fit(X, y)
    assert capsys.readouterr().err == ""
    loud = clone(estimator.set_params(verbose=True)).fit(X, y)
    assert bars(capsys) == ["Fitting", "Ridge steps"]
    assert loud.model_.masses == quiet.model_.masses


def test_the_members_of_an_ensemble_share_a_bar(capsys):
    ensemble = ChoquetEnsemble(REGRESSOR, 4, verbose=True).fit(X, y)
    assert bars(capsys) == ["Fitting", "Ridge steps", "Resampling"]
    assert ensemble.model_.masses == ChoquetEnsemble(REGRESSOR, 4).fit(X, y).model_.masses


def test_the_folds_of_a_comparison_share_a_bar(capsys):
    compare_with_weighted_sum(clone(REGRESSOR).set_params(verbose=True), X, y)
    assert bars(capsys) == ["Testing"]


def test_a_mean_counts_its_programs(capsys):
    StableMeanRegressor(backend="open", verbose=True).fit(X, X.mean(axis=1))
    assert re.search(r"Fitting: [1-9]\d* LPs", capsys.readouterr().err)


def test_intervals_count_their_refits(capsys):
    StableMeanRegressor(backend="open").weight_intervals(X, X.mean(axis=1), n_models=3, verbose=True)
    assert "3/3" in capsys.readouterr().err


@pytest.mark.parametrize("backend", ["threading", "multiprocessing"])
def test_a_bar_keeps_the_order_of_the_results_on_any_backend(backend):
    with joblib.parallel_config(backend):
        assert fit_each(pow, [(2, 3), (3, 2), (1, 1)], "Powers", True, n_jobs=2) == [8, 9, 1]


@pytest.mark.parametrize(
    "call",
    [
        lambda: ChoquetRanker(verbose="no").fit(X, y),
        lambda: ChoquetEnsemble(verbose="no").fit(X, y),
        lambda: StableMeanRegressor(verbose="no").fit(X, y),
        lambda: StableMeanRegressor().weight_intervals(X, y, verbose="no"),
    ],
)
def test_verbose_is_a_flag(call):
    with pytest.raises(ValueError, match="verbose must be True or False"):
        call()


class Started(Exception):
    """In place of the long work."""


@pytest.fixture
def warned_before(monkeypatch):
    """The warnings that a call gives before it starts to learn, on a machine with 1,000 GB."""

    def start(*arguments):
        raise Started

    monkeypatch.setattr("aggfit.choquet.estimators.base.Utilities", start)
    monkeypatch.setattr(StableMeanRegressor, "_fit", start)
    monkeypatch.setattr("aggfit.core.cost._memory_limit", lambda: 10**12)

    def run(fit, rows, n):
        table = np.random.default_rng(0).random((rows, n))
        with warnings.catch_warnings(record=True, action="always") as caught, pytest.raises(Started):
            fit(table, table[:, 0])
        return [warning for warning in caught if warning.category is CostWarning]

    return run


@pytest.mark.parametrize(
    ("estimator", "rows", "n", "expected"),
    [
        (
            ChoquetRegressor(C="cv", scaler=None),
            310_000,
            2,
            '310,000 examples .* 5 minutes .* a sample .*"search"',
        ),
        (
            ChoquetRanker(C="cv"),
            50,
            27,
            'fit of 27 criteria .* minutes .*"search".* max_order.* one value of C',
        ),
        (ChoquetRanker(C=1, monotone=True), 50, 23, "monotone fit of 23 criteria .* 6 minutes"),
        (ChoquetRanker(C="cv", monotone=True), 50, 26, "about 5 hours"),
        (ChoquetEnsemble(ChoquetRanker(C=1), 100), 50, 24, "a smaller n_models"),
    ],
)
def test_long_work_names_a_faster_option_before_it_starts(warned_before, estimator, rows, n, expected):
    (warning,) = warned_before(estimator.fit, rows, n)
    assert re.search(expected, str(warning.message))


@pytest.mark.parametrize(
    ("estimator", "rows", "n"),
    [
        (ChoquetRegressor(), 20_000, 12),
        (ChoquetRanker(), 400_000, 2),
        (ChoquetRanker(), 50, 26),
        (ChoquetRanker(monotone=True), 50, 20),
        (ChoquetRanker(C=1), 50, 28),
        (ChoquetRanker(max_order=2, monotone=True), 200, 100),
        (ChoquetEnsemble(), 200, 100),
    ],
)
def test_shorter_work_starts_in_silence(warned_before, estimator, rows, n):
    assert not warned_before(estimator.fit, rows, n)


def test_a_long_bootstrap_says_so_at_the_callers_line(warned_before):
    intervals = StableMeanRegressor().weight_intervals
    assert not warned_before(intervals, 10_000, 20)
    (warning,) = warned_before(intervals, 200_000, 20)
    assert "200 fits may take about 7 minutes" in str(warning.message)
    assert warning.filename == __file__


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("n", [50, 1100])
def test_impossible_work_gets_an_error_and_no_forecast(n):
    table = np.random.default_rng(0).random((20, n))
    with pytest.raises(ValueError, match='method="search"'):
        ChoquetRanker(C="cv").fit(table, table[:, 0])


def test_work_that_takes_most_of_the_memory_says_so(warned_before, monkeypatch):
    monkeypatch.setattr("aggfit.core.cost._memory_limit", lambda: 24 * 10**9)
    memory, _ = warned_before(ChoquetRanker(C="cv").fit, 50, 29)
    assert re.search(r'29 criteria needs 17\.2 of the 24\.0 GB .*"search"', str(memory.message))


def test_matplotlib_is_loaded_only_to_draw():
    script = """
import sys, aggfit
model = aggfit.ChoquetRegressor(C=10, backend="open").fit([[0, 1], [1, 0], [1, 1]], [0, 0, 1]).model_
draw = aggfit.plots.plot_masses
print("matplotlib" in sys.modules)
import os; os.environ["MPLBACKEND"] = "agg"
draw(model)
print("matplotlib" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["False", "True"]


def test_the_commands_help_loads_no_numerical_package():
    command = [sys.executable, "-X", "importtime", "-m", "aggfit_cli", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = set(re.findall(r"\| +(\w+)$", done.stderr, re.MULTILINE))
    assert "argparse" in imported
    assert not imported & {"numpy", "pandas", "sklearn", "matplotlib"}


@pytest.mark.skipif(sys.platform != "linux", reason="macOS ignores this limit")
def test_the_check_of_memory_heeds_ulimit(monkeypatch):
    resource = pytest.importorskip("resource")
    monkeypatch.setattr("aggfit.core.cost._memory_limit", lambda: 10**13)
    before = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (10**12, before[1]))
    try:
        with pytest.raises(ValueError, match=r"there are 9\d\d\.\d GB"):
            require_memory(2 * 10**12, "This", "")
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)

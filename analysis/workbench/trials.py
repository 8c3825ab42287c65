"""The one trial of the workbench: some data, one method, and its measures."""

import random
import time
import traceback
import warnings
from collections.abc import Callable, Mapping
from copy import deepcopy
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

from aggfit import ChoquetModel
from aggfit.backends import FallbackWarning, Solver
from aggfit.core import Floats
from aggfit.evaluation import misordered
from aggfit.scaling import quiet_about_range
from analysis import real
from analysis.beliakov import data as beliakov_data
from analysis.beliakov import trials as beliakov_trials
from analysis.harness.hashing import hash_of
from analysis.harness.stopwatch import timed_warm
from analysis.herin import data as herin_data
from analysis.herin import trials as herin_trials
from analysis.workbench import rivals
from analysis.workbench.shipping import Parcel, is_own_file
from analysis.workbench.tuning import Tuned, scorer, trial_seed

Row = dict[str, Any]
_ZERO = 1e-8


class Pieces(NamedTuple):
    """A reader's code and tables. A task has only their names."""

    methods: Mapping[str, Any]
    measures: Mapping[str, Callable[[Any, Any], Any]]
    data: Mapping[tuple[str, str], Any]
    """By setting and name, such as ("truth", "my_truth")."""


class TrialError(Exception):
    """It holds a message and the reader's frames. Only their own process has those lines' text."""


class _Outcome(NamedTuple):
    model: Any
    data: Any
    row: Row


def trial(*, protocol: str, method: str, backend: str, parcel: Parcel, **settings: Any) -> Row:
    """With what it warned of, since nobody would see that in a worker."""
    states, token = (random.getstate(), np.random.get_state()), trial_seed.set(settings["seed"])  # noqa: NPY002
    culprit = f"The method {method!r}"
    try:
        with parcel.opened() as pieces, warnings.catch_warnings(record=True, action="always") as caught:
            warnings.simplefilter("ignore", FallbackWarning)  # the optimum is the same
            _reseed()
            culprit = "Making the data"
            given = {key: pieces.data.get((key, value), value) for key, value in settings.items()}
            measure = _PROTOCOLS[protocol](backend=backend, name=settings.get("table"), **given)
            culprit = f"The method {method!r}"
            caught.clear()
            model, data, row = measure(pieces.methods.get(method, method))
            for name, own in pieces.measures.items():
                culprit = f"The measure {name!r}"
                values = own(model, data)
                values = values if isinstance(values, Mapping) else {name: values}
                row |= {key: np.nan if value is None else float(value) for key, value in values.items()}
    except Exception as error:
        raise _failure(error, culprit, settings) from None
    finally:
        trial_seed.reset(token)
        random.setstate(states[0])
        np.random.set_state(states[1])  # noqa: NPY002
    return row | {"warnings": "\n".join(dict.fromkeys(" ".join(str(w.message).split()) for w in caught))}


def _herin(*, zero: float, backend: str, name: None, **settings: Any) -> Callable[[Any], _Outcome]:
    rows, order = settings.pop("rows"), settings.pop("max_order")
    if isinstance(rows, str) and rows != "uniform":
        raise ValueError(f'rows must be "uniform" or a function rows(count, n, rng), not {rows!r}.')
    simulation = herin_data.simulate(
        rows=None if rows == "uniform" else rows, max_order=order or None, **settings
    )

    def measure(method: Any) -> _Outcome:
        learned, row = _learn_from_pairs(method, *simulation.train, backend)
        formula = getattr(learned, "model_", learned)
        checked = formula if isinstance(formula, ChoquetModel) else scorer(learned)
        model = formula if isinstance(method, str) or hasattr(method, "fit_pairs") else learned
        return _Outcome(model, simulation, row | herin_trials.measures(checked, simulation, zero))

    return measure


def _beliakov(*, backend: str, name: None, **settings: Any) -> Callable[[Any], _Outcome]:
    data = beliakov_data.simulate(**settings)
    options = {"solver": Solver(backend), "generator": settings["generator"]}
    named = {
        "method_1": partial(
            beliakov_trials.drop_variable, gappy_columns=settings["gappy_columns"], **options
        ),
        "method_2": partial(beliakov_trials.drop_rows, **options),
        "method_3": partial(beliakov_trials.stable_weights, **options),
        "column mean": partial(rivals.fill_with_the_mean, backend=backend, generator=settings["generator"]),
    }

    def measure(method: Any) -> _Outcome:
        if isinstance(method, str):  # these may leave a row with no prediction, as in the paper's footnote 3
            model, row = _learn(named[method], "fit", *data.train)
            return _Outcome(model, data, row | beliakov_trials.measures(model, data))
        model, row = _learn(method, "fit", *data.train)
        predict = getattr(model, "predict", model)  # a model's own value may be in another unit than y
        return _Outcome(model, data, row | beliakov_trials.measures(scorer(predict), data))

    return measure


def _real(*, table: Any, name: str, pairs: int, backend: str, **settings: Any) -> Callable[[Any], _Outcome]:
    split = real.split(real.load(table) if isinstance(table, str) else table, name, **settings)
    (X, y), (X_test, y_test) = split.train, split.test

    def from_pairs(method: Any) -> tuple[Any, Any, Row]:
        scaler = make_pipeline(rivals.words_as_numbers(), clone(split.scaler)).fit(X, y)
        typical = pd.DataFrame(scaler.transform(X)).mean().fillna(0.5)

        def scaled(rows: pd.DataFrame) -> Floats:
            return pd.DataFrame(scaler.transform(rows)).fillna(typical).to_numpy()

        better, worse, _ = split.ranking(y).sample(pairs, np.random.default_rng(settings["seed"]))
        learned, row = _learn_from_pairs(method, scaled(X)[better], scaled(X)[worse], backend)
        return learned, lambda rows: scorer(learned)(scaled(rows)), row

    @quiet_about_range()
    def measure(method: Any) -> _Outcome:
        method = rivals.for_a_table(method, split) if method in rivals.FOR_TABLES else method
        if isinstance(method, str) or not hasattr(method, "fit"):
            learned, model, row = from_pairs(method)
            scores = model(X_test)
        else:
            if split.table.questions is not None and hasattr(method, "fit_pairs"):
                better, worse, _ = split.ranking(y).sample(len(y), np.random.default_rng(settings["seed"]))
                learned, row = _learn(method, "fit_pairs", X.iloc[better], X.iloc[worse])
            else:
                learned, row = _learn(method, "fit", X, y)
            model, scores = learned, _scores_of(learned, X_test)
        wrong, count = misordered(split.ranking(y_test), scores)
        row |= {"data": hash_of(X, y, X_test, y_test), "error": wrong.sum() / count.sum()}
        row["overlap"] = min(len(X), len(X_test)) / max(len(X), len(X_test))
        if isinstance(formula := getattr(learned, "model_", learned), ChoquetModel):
            row["terms"] = herin_trials.count_terms(formula, _ZERO)
        return _Outcome(model, split, row)

    return measure


_PROTOCOLS: dict[str, Callable[..., Callable[[Any], _Outcome]]] = {
    "herin": _herin,
    "beliakov": _beliakov,
    "real": _real,
}


def _scores_of(estimator: Any, X: pd.DataFrame) -> Floats:
    """A classifier's score is its expected class. A row that gets none counts as a middling one."""
    if hasattr(estimator, "predict_proba"):
        return estimator.predict_proba(X) @ estimator.classes_
    return scorer(lambda rows: (own := pd.Series(estimator.predict(rows))).fillna(own.median()))(X)


def _learn_from_pairs(method: Any, better: Floats, worse: Floats, backend: str) -> tuple[Any, Row]:
    if isinstance(method, str) and method in herin_trials.PUBLISHED:
        start = time.perf_counter()
        C = herin_trials.best_C(method, (better, worse), trial_seed.get(), backend)
        model, row = herin_trials.fit_at(C, method, (better, worse), backend)
        return model, {"C": C, "seconds": row["seconds"], "tuned_seconds": time.perf_counter() - start}
    method = rivals.for_pairs(backend)[method] if isinstance(method, str) else method
    return _learn(method, "fit_pairs", better, worse)


def _learn(method: Any, verb: str, first: Any, second: Any) -> tuple[Any, Row]:
    """`seconds` is one fit at the chosen C, as in the paper. `tuned_seconds` includes the choice."""

    def timed(learn: Callable[..., Any], *more: Any) -> tuple[Any, float]:
        def afresh() -> Any:  # it runs again if it had to be compiled
            _reseed()
            return learn(first.copy(), second.copy(), *more)

        return timed_warm(afresh)

    def fit(*data: Any, **settings: Any) -> Any:
        estimator = clone(method) if hasattr(method, "get_params") else deepcopy(method)
        if hasattr(method, "get_params"):  # with no seed of its own, it gets the paper's folds
            has_no_seed = estimator.get_params().get("random_state", 0) is None
            estimator.set_params(**settings, **{"random_state": trial_seed.get()} if has_no_seed else {})
        getattr(estimator, verb)(*data)
        return estimator

    C, choosing = None, 0.0
    if isinstance(method, Tuned):
        C, choosing = timed(method.choose)
        learned, seconds = timed(method.learn, C)
    elif hasattr(method, verb):
        learned, seconds = timed(fit)
        C = getattr(learned, "C_", None)
        if getattr(learned, "cv_errors_", None) is not None and verb == "fit_pairs":
            seconds, whole = timed(partial(fit, C=C))[1], seconds
            choosing = whole - seconds
    elif callable(method):
        learned, seconds = timed(method)
    else:
        arguments = "better, worse" if verb == "fit_pairs" else "X, y"
        raise TypeError(f"It must be a function learn({arguments}), or an object with {verb}.")
    shown = C if isinstance(C, Real | None) else str(C)
    return learned, {"C": shown, "seconds": seconds, "tuned_seconds": choosing + seconds}


def _reseed() -> None:
    random.seed(trial_seed.get())
    np.random.seed(trial_seed.get())  # noqa: NPY002


def _failure(error: Exception, culprit: str, settings: Mapping[str, Any]) -> TrialError:
    shown = ("table", "n", "last_weight", "missing", "seed")
    where = ", ".join(f"{key} = {settings[key]}" for key in shown if key in settings)
    cause = f"{type(error).__name__}: {error}"
    if "required positional argument: 'C'" in cause:
        cause += ". To choose C, pass workbench.tuned(learn, Cs)."
    frames = [(each.filename, each.lineno, each.name) for each in traceback.extract_tb(error.__traceback__)]
    own = [frame for frame in frames if is_own_file(frame[0]) or frame[0].startswith("<ipython")]
    return TrialError(f"{culprit} failed in the trial with {where}. {cause}", own)

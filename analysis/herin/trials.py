"""One simulation of each of Herin's experiments. Every fit is made by aggfit/papers/herin.py.

`data` are the arguments of `simulate`.
"""

import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from aggfit import ChoquetModel
from aggfit.choquet import Examples, Fit, Fold, Grid, NothingLearnedWarning, Settings, choose_C, example_folds
from aggfit.core import Floats
from aggfit.papers import herin
from analysis.harness.capped import run_capped
from analysis.harness.hashing import hash_of
from analysis.harness.settings import require_known
from analysis.harness.stopwatch import timed_warm
from analysis.herin.data import Pairs, Simulation, simulate

PUBLISHED = {
    "l1": "l1",
    "l2": "l2",
    "reweighted_l2": "algorithm_1",
    "constrained": "algorithm_2",
    "unconstrained": "algorithm_1",
}
"""Each column of Tables 1–6, and its function in `aggfit.papers.herin`."""
_MAX_CRITERIA_FOR_DEGREE = 16
_TIE = 1e-6  # a gain this near to zero is a tie, as it is for `monotonicity_degree`


def learn(method: str, P: Any, C: float, backend: str) -> Floats:
    """The masses. P is `herin.operator` or `herin.matrix`."""
    require_known("method of the paper", method, PUBLISHED)
    return getattr(herin, PUBLISHED[method])(P, C, backend)


def best_C(method: str, train: Pairs, seed: int, backend: str) -> float:
    """By 3-fold cross-validation, on the grid that an estimator's `C="cv"` would try."""

    def fit_each_C(pairs: Examples, Cs: list[float]) -> Iterator[Fit]:
        P = herin.operator(pairs.first, pairs.second)
        return (Fit.of_vector(learn(method, P, C, backend)) for C in Cs)

    pairs = Examples.comparisons(*train)
    folds = example_folds(pairs, seed) or [Fold(pairs, pairs)]
    penalty = method if method in ("l1", "l2") else "reweighted_l2"
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # such a C only has to lose
        return choose_C(fit_each_C, folds, Grid.usual(folds[0].train, Settings(method=penalty))).C


def compare(*, methods: Sequence[str], **settings: Any) -> list[dict[str, Any]]:
    """Every method on the same data. They share a task, so that the true model is drawn once."""
    return [{"method": method} | fit(method=method, **settings) for method in methods]


def fit(*, method: str, zero: float, backend: str, is_timed: bool = True, **data: Any) -> dict[str, Any]:
    """Choose C by cross-validation, then time one fit at that C."""
    simulation = simulate(**data)
    C = best_C(method, simulation.train, data["seed"], backend)
    model, row = fit_at(C, method, simulation.train, backend)
    row |= measures(model, simulation, zero)
    if not is_timed:
        del row["seconds"]
    if data["n"] <= _MAX_CRITERIA_FOR_DEGREE:
        row["ties"] = tied_constraints(model)
    return row


def fit_at(
    C: float, method: str, train: Pairs, backend: str, *, dense: bool = False
) -> tuple[ChoquetModel, dict[str, Any]]:
    """The model, and how its fit went. The time includes making P: the operator, or the `dense` matrix."""

    def solve() -> tuple[Any, Floats]:
        P: Any = herin.matrix(*train) if dense else herin.operator(*train)
        if dense and method == "unconstrained":  # Tables 4–6 solve both of their methods in the primal
            return P, herin.reweight(lambda m: herin.primal(P, m**2, C, backend), P)
        return P, learn(method, P, C, backend)

    with warnings.catch_warnings(record=True, action="always", category=ConvergenceWarning) as caught:
        (P, m), seconds = timed_warm(solve)
    converged = not any(warning.category is ConvergenceWarning for warning in caught)
    row = {"C": C, "objective": objective(method, P, m, C), "converged": converged, "seconds": seconds}
    return herin.model(m), row


def objective(method: str, P: Floats, m: Floats, C: float) -> float:
    """Once reweighting has settled, each mass that is not zero costs ½."""
    penalty = {"l1": np.abs(m).sum(), "l2": m @ m / 2}.get(method, np.count_nonzero(m) / 2)
    return float(penalty + C * np.maximum(1 - P @ m, 0).sum())


def time_literal(*, method: str, C: float, backend: str, **data: Any) -> dict[str, Any]:
    """Time the printed programs on the dense P, at the C that was chosen on the operator."""
    learn(method, herin.matrix(np.eye(2)[:1], np.eye(2)[1:]), C, backend)  # loads the solver
    _, row = fit_at(C, method, simulate(**data).train, backend, dense=True)
    return {"method": f"{method}_literal"} | row


def time_capped(*, caps: tuple[float, float], **task: Any) -> dict[str, Any]:
    """`time_literal` in a process that may be stopped.

    Reaching a cap, in seconds or gigabytes, is a result. Any other end is a failure, and isn't cached.
    """
    seconds, gigabytes = caps
    row = run_capped(time_literal, task, seconds=seconds, gigabytes=gigabytes)
    if " of memory, and there are " in row["stopped"]:  # the library refused, before it took the memory
        row["stopped"] = "too large for memory"
    elif row["stopped"].startswith("failed"):
        raise RuntimeError(f"The literal fit {row['stopped']}")
    return {"method": f"{task['method']}_literal", "seconds": math.nan} | row


def recover(*, method: str, zero: float, path: list[float], backend: str, **data: Any) -> dict[str, Any]:
    """How near the learned masses come to the true ones, and for Algorithm 1 how that changes with C."""
    simulation = simulate(**data)
    C = best_C(method, simulation.train, data["seed"], backend)
    model, row = fit_at(C, method, simulation.train, backend)
    del row["seconds"]
    gaps = model.to_vector("mobius") - simulation.truth.to_vector("mobius")
    row |= measures(model, simulation, zero) | {"distance": np.abs(gaps).sum()}
    if method == "reweighted_l2":
        sizes = masses_by_C(simulation.train, sorted(path), backend).abs()
        is_true = [coalition in simulation.truth.masses for coalition in sizes.columns]
        focus = sizes.loc[:, is_true].sum(axis=1) / sizes.sum(axis=1)
        row |= {"focus_at_least_C": focus.iloc[0], "focus_at_most_C": focus.iloc[-1]} if len(focus) else {}
    return row


def models_by_C(train: Pairs, Cs: Sequence[float], backend: str) -> dict[float, ChoquetModel]:
    """Algorithm 1's model at each C at which it learns one."""
    P = herin.operator(*train)
    models = {}
    for C in Cs:
        with (
            warnings.catch_warnings(action="error", category=NothingLearnedWarning),
            suppress(NothingLearnedWarning),
        ):
            models[C] = herin.model(herin.algorithm_1(P, C, backend))
    return models


def masses_by_C(train: Pairs, Cs: Sequence[float], backend: str) -> pd.DataFrame:
    """Figure 2: a row for each of those models, and a column for each coalition that any of them uses."""
    models = models_by_C(train, Cs, backend)
    return pd.DataFrame([dict(model.masses) for model in models.values()], list(models)).fillna(0)


def along_the_path(*, path: Sequence[float], zero: float, backend: str, **data: Any) -> list[dict[str, Any]]:
    """Algorithm 1's errors at each C. No choice of C could do better than the least of them."""
    simulation = simulate(**data)
    models = models_by_C(simulation.train, path, backend)
    empty = ChoquetModel({}, range(data["n"]))
    return [
        {"method": "reweighted_l2", "C": C} | measures(models.get(C, empty), simulation, zero) for C in path
    ]


def count_terms(model: ChoquetModel, zero: float) -> int:
    """The paper's L0 norm."""
    return int((np.abs(model.coefficients) > zero).sum())


def inversions(model: Callable[[Floats], Floats], pairs: Pairs) -> float:
    """The paper's test error: the share of pairs that the model doesn't put in order."""
    better, worse = pairs
    return float(np.mean(model(better) <= model(worse)))


def tied_constraints(model: ChoquetModel) -> float:
    """The share of the constraints v(A) ≥ v(A∖i) whose two sides are equal."""
    n = len(model.criteria)
    cube = model.to_vector("capacity").reshape((2,) * n)  # an axis for each criterion: out, or in
    gains = np.array([np.diff(cube, axis=axis).ravel() for axis in range(n)])
    return float(np.mean(np.abs(gains) <= _TIE))


def measures(model: Callable[[Floats], Floats], simulation: Simulation, zero: float) -> dict[str, Any]:
    """`data` is a hash of the pairs. Only a `ChoquetModel` has terms."""
    truth = simulation.truth
    row: dict[str, Any] = {
        "data": hash_of(*simulation.train, *simulation.test),
        "error": inversions(model, simulation.test),
        "train_error": inversions(model, simulation.train),
        "true_error": inversions(truth, simulation.test),
    }
    if not isinstance(model, ChoquetModel):
        return row
    row["terms"] = count_terms(model, zero)
    if len(model.criteria) <= _MAX_CRITERIA_FOR_DEGREE and model.terms == "min":
        row["degree"] = model.monotonicity_degree()
    if isinstance(truth, ChoquetModel):
        found, true = _coalitions(model, zero), _coalitions(truth, zero)
        hits = np.isin(found, true).sum()
        row |= {"precision": hits / max(len(found), 1), "recall": hits / max(len(true), 1)}
    return row


def _coalitions(model: ChoquetModel, zero: float) -> np.ndarray:
    """Each as one key, whether its term is a minimum, a maximum or a product."""
    bits = np.packbits(model.signs[np.abs(model.coefficients) > zero] != 0, axis=1)
    return np.unique(np.ascontiguousarray(bits).view(f"S{bits.shape[1]}"))

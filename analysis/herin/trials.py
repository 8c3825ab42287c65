"""One simulation of each of Herin's experiments. `data` are the arguments of `simulate`."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from aggfit.choquet.estimators.ranker import ChoquetRanker
from aggfit.choquet.learners.contract import Settings
from aggfit.choquet.learners.examples import Examples
from aggfit.choquet.learners.penalised import literal
from aggfit.choquet.model import ChoquetModel
from analysis.harness.capped import run_capped
from analysis.harness.stopwatch import timed
from analysis.herin.data import Pairs, Simulation, simulate

LEARNERS: dict[str, dict[str, Any]] = {
    "l1": {"method": "l1"},
    "l2": {"method": "l2"},
    "reweighted_l2": {"method": "reweighted_l2"},
    "constrained": {"method": "reweighted_l2", "monotone": True},
    "unconstrained": {"method": "reweighted_l2"},
}
_MAX_CRITERIA_FOR_DEGREE = 16
_TIE = 1e-6  # a gain this near to zero is a tie, as it is for `monotonicity_degree`


def compare(*, methods: Sequence[str], **settings: Any) -> list[dict[str, Any]]:
    """Every method on the same data. They share a task, so that the true model is drawn once."""
    return [{"method": method} | fit(method=method, **settings) for method in methods]


def fit(*, method: str, zero: float, backend: str, is_timed: bool = True, **data: Any) -> dict[str, Any]:
    """Choose C by cross-validation, then time one fit at that C, by when numba has compiled everything."""
    simulation = simulate(**data)
    ranker = cross_validated(method, simulation, data["seed"], backend)
    row = measures(ranker, simulation, zero)
    if is_timed:
        ranker.set_params(C=ranker.C_)
        _, row["seconds"] = timed(lambda: ranker.fit_pairs(*simulation.train))
    if data["n"] <= _MAX_CRITERIA_FOR_DEGREE:
        row["degree"] = ranker.model_.monotonicity_degree()
        row["ties"] = tied_constraints(ranker.model_)
    return row


def time_literal(*, method: str, C: float, backend: str, **data: Any) -> dict[str, Any]:
    """Time the published program once, at the C that the fast formulation chose.

    This goes beneath the ranker, since Tables 4–6 solve in the primal whatever the size.
    """
    examples = Examples.comparisons(*simulate(**data).train)
    settings = Settings(**LEARNERS[method], formulation="literal", backend=backend)

    def learn(examples: Examples) -> Any:
        if method == "l1":
            return literal.l1(examples, C, settings)
        if method == "l2":
            return literal.l2(examples, C, settings)
        return literal.reweighted_l2(examples, C, settings, primal=method == "unconstrained")

    learn(Examples.comparisons(np.eye(2)[:1], np.eye(2)[1:]))  # loads the solver and the compiled code
    result, seconds = timed(lambda: learn(examples))
    return {
        "method": f"{method}_literal",
        "seconds": seconds,
        "objective": float(result.objective),
        "converged": result.converged,
    }


def time_capped(*, caps: tuple[float, float], **task: Any) -> dict[str, Any]:
    """`time_literal` in a process that may be stopped.

    Reaching a cap, in seconds or gigabytes, is a result. Any other end is a failure, and isn't cached.
    """
    seconds, gigabytes = caps
    row = run_capped(time_literal, task, seconds=seconds, gigabytes=gigabytes)
    if 'formulation="fast"' in row["stopped"]:  # the library refused, before it took the memory
        row["stopped"] = "too large for memory"
    elif row["stopped"].startswith("failed"):
        raise RuntimeError(f"The literal fit {row['stopped']}")
    return {"method": f"{task['method']}_literal", "seconds": math.nan} | row


def recover(*, method: str, zero: float, path: list[float], backend: str, **data: Any) -> dict[str, Any]:
    """How near the learned masses come to the true ones, and for Algorithm 1 how that changes with C."""
    simulation = simulate(**data)
    ranker = cross_validated(method, simulation, data["seed"], backend)
    gaps = ranker.model_.to_vector("mobius") - simulation.truth.to_vector("mobius")
    row = measures(ranker, simulation, zero) | {"distance": np.abs(gaps).sum()}
    if method == "reweighted_l2":
        sizes = ranker.path(*simulation.train, sorted(path)).abs()
        is_true = [coalition in simulation.truth.masses for coalition in sizes.columns]
        focus = (sizes.loc[:, is_true].sum(axis=1) / sizes.sum(axis=1)).dropna()
        row |= {"focus_at_least_C": focus.iloc[0], "focus_at_most_C": focus.iloc[-1]} if len(focus) else {}
    return row


def inversions(model: ChoquetModel, pairs: Pairs) -> float:
    """The paper's test error: the share of pairs that the model doesn't put in order."""
    better, worse = pairs
    return float(np.mean(model(better) <= model(worse)))


def tied_constraints(model: ChoquetModel) -> float:
    """The share of the constraints v(A) ≥ v(A∖i) whose two sides are equal."""
    n = len(model.criteria)
    cube = model.to_vector("capacity").reshape((2,) * n)  # an axis for each criterion: out, or in
    gains = np.array([np.diff(cube, axis=axis).ravel() for axis in range(n)])
    return float(np.mean(np.abs(gains) <= _TIE))


def cross_validated(method: str, simulation: Simulation, seed: int, backend: str) -> ChoquetRanker:
    ranker = ChoquetRanker(**LEARNERS[method], C="cv", backend=backend, random_state=seed)
    return ranker.fit_pairs(*simulation.train)


def measures(ranker: ChoquetRanker, simulation: Simulation, zero: float) -> dict[str, Any]:
    return {
        "C": ranker.C_,
        "terms": int((np.abs(ranker.model_.values) > zero).sum()),
        "error": inversions(ranker.model_, simulation.test),
        "train_error": inversions(ranker.model_, simulation.train),
        "true_error": inversions(simulation.truth, simulation.test),
        "objective": ranker.report_.objective,
        "converged": ranker.report_.converged,
        "solvers": "+".join(ranker.report_.backends),
    }

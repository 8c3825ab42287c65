"""One simulation of each of Herin's experiments. `data` are the arguments of `simulate`."""

from typing import Any

import numpy as np

from aggfit.choquet.estimators.ranker import ChoquetRanker
from aggfit.choquet.learners.penalised import literal
from aggfit.choquet.learners.problem import Examples, Settings
from aggfit.choquet.model import ChoquetModel
from analysis.harness.stopwatch import timed
from analysis.herin.data import Pairs, Simulation, simulate

LEARNERS: dict[str, dict[str, Any]] = {
    "l1": {"method": "l1"},
    "l2": {"method": "l2"},
    "reweighted_l2": {"method": "reweighted_l2"},
    "constrained": {"method": "reweighted_l2", "monotone": True},
    "unconstrained": {"method": "reweighted_l2"},
}
NEVER_RUN = ("aggfit.choquet.learners.search*",)
"""Modules that the ranker imports for methods that Herin doesn't have."""
_MAX_CRITERIA_FOR_DEGREE = 16


def fit(*, method: str, zero: float, backend: str, **data: Any) -> dict[str, Any]:
    """Choose C by cross-validation, then time one fit at that C, by when numba has compiled everything."""
    simulation = simulate(**data, backend=backend)
    ranker = _cross_validated(method, simulation, data["seed"], backend)
    _, seconds = timed(lambda: ranker.set_params(C=ranker.C_).fit_pairs(*simulation.train))
    row = _measures(ranker, simulation, zero) | {"seconds": seconds}
    if data["n"] <= _MAX_CRITERIA_FOR_DEGREE:
        row["degree"] = ranker.model_.monotonicity_degree()
    return row


def time_literal(*, method: str, C: float, backend: str, **data: Any) -> dict[str, Any]:
    """Time the published program once, at the C that the fast formulation chose.

    This goes beneath the ranker, since Tables 4–6 solve in the primal whatever the size.
    """
    examples = Examples.comparisons(*simulate(**data, backend=backend).train)
    settings = Settings(**LEARNERS[method], formulation="literal", backend=backend)

    def learn(examples: Examples) -> Any:
        if method == "l1":
            return literal.l1(examples, C, settings)
        return literal.reweighted_l2(examples, C, settings, primal=method == "unconstrained")

    learn(Examples.comparisons(np.eye(2)[:1], np.eye(2)[1:]))  # loads the solver and the compiled code
    result, seconds = timed(lambda: learn(examples))
    return {
        "method": f"{method}_literal",
        "seconds": seconds,
        "objective": float(result.objective),
        "converged": result.converged,
    }


def recover(*, method: str, zero: float, path: list[float], backend: str, **data: Any) -> dict[str, Any]:
    """How near the learned masses come to the true ones, and for Algorithm 1 how that changes with C."""
    simulation = simulate(**data, backend=backend)
    ranker = _cross_validated(method, simulation, data["seed"], backend)
    gaps = ranker.model_.to_vector("mobius") - simulation.truth.to_vector("mobius")
    row = _measures(ranker, simulation, zero) | {"distance": np.abs(gaps).sum()}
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


def _cross_validated(method: str, simulation: Simulation, seed: int, backend: str) -> ChoquetRanker:
    ranker = ChoquetRanker(**LEARNERS[method], C="cv", backend=backend, random_state=seed)
    return ranker.fit_pairs(*simulation.train)


def _measures(ranker: ChoquetRanker, simulation: Simulation, zero: float) -> dict[str, Any]:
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

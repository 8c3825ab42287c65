"""One simulation of each of Herin's experiments. `data` are the arguments of `simulate`."""

import math
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from aggfit.choquet.estimators.ranker import ChoquetRanker
from aggfit.choquet.estimators.training import Form
from aggfit.choquet.estimators.training import pairs as training
from aggfit.choquet.model import ChoquetModel
from aggfit.core.arrays import Floats
from aggfit.papers import herin
from analysis.harness.capped import run_capped
from analysis.harness.settings import require_known
from analysis.harness.stopwatch import timed, warm_seconds
from analysis.herin.data import Pairs, Simulation, simulate

PUBLISHED = ["l1", "l2", "reweighted_l2", "constrained", "unconstrained"]
"""The last two are Algorithms 2 and 1 in Tables 4–6. A trial also takes any other `method` of the ranker."""
_MAX_CRITERIA_FOR_DEGREE = 16
_TIE = 1e-6  # a gain this near to zero is a tie, as it is for `monotonicity_degree`


def compare(*, methods: Sequence[str], **settings: Any) -> list[dict[str, Any]]:
    """Every method on the same data. They share a task, so that the true model is drawn once."""
    return [{"method": method} | fit(method=method, **settings) for method in methods]


def fit(*, method: str, zero: float, backend: str, is_timed: bool = True, **data: Any) -> dict[str, Any]:
    """Choose C by cross-validation, then time one fit at that C."""
    simulation = simulate(**data)
    ranker = with_best_C(method, simulation, data["seed"], backend)
    seconds = warm_seconds(lambda: ranker.fit_pairs(*simulation.train))
    row = measures(ranker, simulation, zero)
    if is_timed:
        row["seconds"] = seconds
    if data["n"] <= _MAX_CRITERIA_FOR_DEGREE:
        row["degree"] = ranker.model_.monotonicity_degree()
        row["ties"] = tied_constraints(ranker.model_)
    return row


def as_published(method: str, P: Floats, C: float, backend: str) -> Floats:
    """The masses, from the program that §4 names: the primal if p > 2ⁿ, and always in Tables 4–6."""
    in_primal = len(P) > P.shape[1] + 1
    match method:
        case "l1":
            return herin.l1(P, C, backend)
        case "l2":
            return herin.primal(P, np.ones(P.shape[1]), C, backend) if in_primal else herin.l2(P, C, backend)
        case "constrained":
            return herin.algorithm_2(P, C, backend)
        case "reweighted_l2" if not in_primal:
            return herin.algorithm_1(P, C, backend)
    require_known("published method", method, PUBLISHED)
    return herin.reweight(lambda m: herin.primal(P, m**2, C, backend), P)


def objective(method: str, P: Floats, m: Floats, C: float) -> float:
    """Once reweighting has settled, each mass that is not zero costs ½."""
    penalty = {"l1": np.abs(m).sum(), "l2": m @ m / 2}.get(method, np.count_nonzero(m) / 2)
    return float(penalty + C * np.maximum(1 - P @ m, 0).sum())


def time_literal(*, method: str, C: float, backend: str, **data: Any) -> dict[str, Any]:
    """Time `aggfit.papers` once, building P included, at the C that the fast formulation chose."""
    train = simulate(**data).train

    def learn(better: Floats, worse: Floats) -> tuple[Floats, Floats]:
        P = herin.matrix(better, worse)
        return P, as_published(method, P, C, backend)

    learn(np.eye(2)[:1], np.eye(2)[1:])  # loads the solver
    with warnings.catch_warnings(record=True, action="always", category=ConvergenceWarning) as caught:
        (P, m), seconds = timed(lambda: learn(*train))
    return {
        "method": f"{method}_literal",
        "seconds": seconds,
        "objective": objective(method, P, m, C),
        "converged": not any(warning.category is ConvergenceWarning for warning in caught),
    }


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
    ranker = cross_validated(method, simulation, data["seed"], backend)
    gaps = ranker.model_.to_vector("mobius") - simulation.truth.to_vector("mobius")
    row = measures(ranker, simulation, zero) | {"distance": np.abs(gaps).sum()}
    if method == "reweighted_l2":
        sizes = ranker.path(*simulation.train, sorted(path)).abs()
        is_true = [coalition in simulation.truth.masses for coalition in sizes.columns]
        focus = (sizes.loc[:, is_true].sum(axis=1) / sizes.sum(axis=1)).dropna()
        row |= {"focus_at_least_C": focus.iloc[0], "focus_at_most_C": focus.iloc[-1]} if len(focus) else {}
    return row


def along_the_path(*, path: Sequence[float], zero: float, backend: str, **data: Any) -> list[dict[str, Any]]:
    """Algorithm 1's errors at each C. No choice of C could do better than the least of them."""
    simulation = simulate(**data)
    rows = []
    for C, masses in ChoquetRanker(backend=backend).path(*simulation.train, path).iterrows():
        model = ChoquetModel(masses[masses != 0].to_dict(), range(data["n"]))
        errors = {
            "error": inversions(model, simulation.test),
            "train_error": inversions(model, simulation.train),
        }
        rows.append({"method": "reweighted_l2", "C": C, "terms": count_terms(model, zero)} | errors)
    return rows


def count_terms(model: ChoquetModel, zero: float) -> int:
    """The paper's L0 norm."""
    return int((np.abs(model.values) > zero).sum())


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


def with_best_C(method: str, simulation: Simulation, seed: int, backend: str) -> ChoquetRanker:
    """A ranker that is not yet fitted, with the C that `C="cv"` would choose."""
    learner = "reweighted_l2" if method in ("constrained", "unconstrained") else method
    ranker = ChoquetRanker(learner, "cv", method == "constrained", backend=backend, random_state=seed)
    pairs = training.Pairs(Form(), *simulation.train)
    C, _ = ranker._choose(pairs, pairs.X, ranker._settings())
    return ranker.set_params(C=C or "cv")  # a learner may have no C


def cross_validated(method: str, simulation: Simulation, seed: int, backend: str) -> ChoquetRanker:
    return with_best_C(method, simulation, seed, backend).fit_pairs(*simulation.train)


def measures(ranker: ChoquetRanker, simulation: Simulation, zero: float) -> dict[str, Any]:
    return {
        "C": ranker.C_,
        "terms": count_terms(ranker.model_, zero),
        "error": inversions(ranker.model_, simulation.test),
        "train_error": inversions(ranker.model_, simulation.train),
        "true_error": inversions(simulation.truth, simulation.test),
        "objective": ranker.report_.objective,
        "converged": ranker.report_.converged,
        "solvers": "+".join(ranker.report_.backends),
    }

"""One simulation of each experiment. `data` are the arguments of `simulate`."""

from typing import Any

import numpy as np

from aggfit import ChoquetEnsemble, ChoquetRanker
from analysis.beyond.cases import car_pairs, car_path, simulate_case
from analysis.harness.capped import run_capped
from analysis.harness.stopwatch import timed
from analysis.herin.data import Pairs, answer, random_pairs, simulate
from analysis.herin.trials import inversions

BANDS = ["50–60", "60–70", "70–80", "80–90", "90–100"]
"""Of the percent chance given to the likelier answer."""
_CAP_SECONDS, _CAP_GIGABYTES = 600, 8


def synthetic(*, case: str, method: str, n_models: int, **data: Any) -> dict[str, Any]:
    simulation = simulate_case(case, **data)
    learner, row = _fit(method, n_models, simulation.train, simulation.test, data["seed"], data["backend"])
    if isinstance(learner, ChoquetEnsemble):
        intervals, truth = learner.shapley_intervals(0.9), simulation.truth.shapley()
        row["covered"] = float(truth.between(intervals["low"] - 1e-12, intervals["high"] + 1e-12).mean())
        row["width"] = float((intervals["high"] - intervals["low"]).mean())
    return row | {"true_error": inversions(simulation.truth, simulation.test)}


def cars(
    *, case: str, file: str, method: str, n_models: int, pairs: int, test_pairs: int, seed: int, backend: str
) -> dict[str, Any]:
    return _fit(method, n_models, *car_pairs(car_path(file), pairs, test_pairs, seed), seed, backend)[1]


def many_criteria(**data: Any) -> dict[str, Any]:
    """In a process of its own, so that the peak memory is this fit's."""
    row = run_capped(_search_once, data, seconds=_CAP_SECONDS, gigabytes=_CAP_GIGABYTES)
    if stopped := row.pop("stopped"):
        raise RuntimeError(f"The search of {data['n']} criteria was stopped: {stopped}.")
    return row


def questioning(
    *, first_answers: int, batch: int, candidates: int, n_models: int, **data: Any
) -> list[dict[str, Any]]:
    """The search's error after each batch of answers, when the questions are suggested and when random."""
    simulation, seed = simulate(**data), data["seed"]
    ranker, rng = _search(seed, data["backend"]), np.random.default_rng([seed, data["n"], 1])
    true_error, rows = inversions(simulation.truth, simulation.test), []
    better, worse = (side[:first_answers] for side in simulation.train)
    while True:
        count = len(better)
        at_random = tuple(side[:count] for side in simulation.train)
        for method, answers in (("suggested", (better, worse)), ("random", at_random)):
            error = inversions(ranker.fit_pairs(*answers).model_, simulation.test)
            rows.append({"answers": count, "method": method, "error": error, "true_error": true_error})
        if count >= data["pairs"]:
            return rows
        committee = ChoquetEnsemble(ranker, n_models, random_state=seed).fit_pairs(better, worse)
        first, second = random_pairs(data["n"], candidates, rng)
        asked = committee.suggest_pairs(first, second, min(batch, data["pairs"] - count))
        won, lost = answer(simulation.truth, first[asked], second[asked], rng, noise=data["noise"])
        better, worse = np.r_[better, won], np.r_[worse, lost]


def _search(seed: int, backend: str) -> ChoquetRanker:
    return ChoquetRanker("search", backend=backend, random_state=seed)


def _fit(method: str, n_models: int, train: Pairs, test: Pairs, seed: int, backend: str) -> tuple[Any, dict]:
    """The time is all that a user waits for, so it includes choosing C."""
    ranker = ChoquetRanker("search" if method == "ensemble" else method, backend=backend, random_state=seed)
    ranker.fit_pairs(np.eye(2)[:1], np.zeros((1, 2)))  # loads the solver and the compiled code
    learner: Any = ChoquetEnsemble(ranker, n_models, seed) if method == "ensemble" else ranker
    seconds = timed(lambda: learner.fit_pairs(*train))[1]
    row = {
        "error": inversions(learner.model_, test),
        "terms": len(learner.model_.coefficients),
        "seconds": seconds,
    }
    return learner, row | (_reliability(learner, test) if method == "ensemble" else {})


def _reliability(committee: ChoquetEnsemble, test: Pairs) -> dict[str, float]:
    """In each band: how many pairs, their mean stated chance, and how often the likelier answer came."""
    chance = committee.preference_probability(*test)
    stated, right = np.maximum(chance, 1 - chance), (1 + np.sign(chance - 0.5)) / 2
    band = np.digitize(stated, [0.6, 0.7, 0.8, 0.9])
    row: dict[str, float] = {}
    for k in np.unique(band):
        inside = band == k
        values = {"count": inside.sum(), "stated": stated[inside].mean(), "observed": right[inside].mean()}
        row |= {f"{name}_{k}": float(value) for name, value in values.items()}
    return row


def _search_once(**data: Any) -> dict[str, Any]:
    simulation = simulate(**data)
    ranker, row = _fit("search", 1, simulation.train, simulation.test, data["seed"], data["backend"])
    found = np.mean([coalition in ranker.model_.masses for coalition in simulation.truth.masses])
    return row | {"true_error": inversions(simulation.truth, simulation.test), "found": float(found)}

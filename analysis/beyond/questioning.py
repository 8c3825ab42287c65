"""One simulated interview. `data` are the arguments of `simulate`."""

from typing import Any

import numpy as np

from aggfit import ChoquetEnsemble, ChoquetRanker
from analysis.herin.data import answer, random_pairs, simulate
from analysis.herin.trials import inversions


def questioning(
    *, first_answers: int, batch: int, candidates: int, n_models: int, **data: Any
) -> list[dict[str, Any]]:
    """The search's error after each batch of answers, when the questions are suggested and when random."""
    simulation, seed = simulate(**data), data["seed"]
    ranker = ChoquetRanker(backend=data["backend"], random_state=seed)
    rng = np.random.default_rng([seed, data["n"], 1])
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

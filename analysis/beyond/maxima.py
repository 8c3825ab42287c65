"""Offering maxima beside minima: what it gains where the truth has some, and costs where it has none."""

from typing import Any

import numpy as np
import pandas as pd

from aggfit import ChoquetModel, ChoquetRanker
from analysis.beyond.models import LABELS, TARGET
from analysis.harness.capped import run_capped
from analysis.harness.runner import grid
from analysis.harness.stopwatch import timed
from analysis.herin.data import answer, random_pairs
from analysis.herin.trials import inversions
from analysis.reporting.claims import Claim, claim, paired
from analysis.study import Study

MAXIMA_OF = {"two of each": 2, "four minima": 0}
METHODS = {
    f"{learner} {terms}": f'{LABELS[learner]}, "{terms}"'
    for learner in ("reweighted_l2", "search")
    for terms in ("min", "both")
}
_CAP_SECONDS, _CAP_GIGABYTES = 900, 8


def four_terms(n: int, maxima: int, rng: np.random.Generator) -> ChoquetModel:
    """Each is of two to four criteria, with a mass uniform on the simplex. The first few are maxima."""
    members = rng.random((4, n)).argsort(axis=1) < rng.integers(2, 5, (4, 1))
    signs = np.where(np.arange(4) < maxima, -1, 1)[:, None]
    return ChoquetModel.from_terms(signs * members, rng.dirichlet(np.ones(4)), range(n))


def trial(
    *, case: str, method: str, n: int, pairs: int, test_pairs: int, noise: float, seed: int, backend: str
) -> dict[str, Any]:
    rng = np.random.default_rng(seed)
    truth = four_terms(n, MAXIMA_OF[case], rng)
    train, test = (answer(truth, *random_pairs(n, p, rng), rng, noise=noise) for p in (pairs, test_pairs))
    learner, terms = method.split()
    ranker = ChoquetRanker(learner, terms=terms, backend=backend, random_state=seed)
    ranker.fit_pairs(np.eye(2)[:1], np.zeros((1, 2)))  # loads the solver and the compiled code
    seconds = timed(lambda: ranker.fit_pairs(*train))[1]
    model = ranker.model_
    return {"error": inversions(model, test), "terms": len(model.coefficients), "seconds": seconds}


def trial_alone(**task: Any) -> dict[str, Any]:
    """In a process of its own, so that the peak memory is this fit's."""
    row = run_capped(trial, task, seconds=_CAP_SECONDS, gigabytes=_CAP_GIGABYTES)
    if stopped := row.pop("stopped"):
        raise RuntimeError(f"A fit of {task['n']} criteria was stopped: {stopped}.")
    return row


def run(study: Study) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Both learners at `maxima_n` criteria, and Algorithm 1 at the paper's largest size."""
    settings = study.settings
    data = study.pick("pairs", "test_pairs", "noise")
    tasks = grid(case=list(MAXIMA_OF), method=list(METHODS), n=settings.maxima_n, seed=study.seeds, **data)
    few = study.seeds[: settings.penalty_simulations]
    large = grid(case="two of each", method=list(METHODS)[:2], n=settings.n, seed=few, **data)
    return (
        study.trials(trial, tasks, name="beyond_maxima"),
        study.trials(trial_alone, large, name="beyond_maxima_cost"),
    )


def claims(trials: pd.DataFrame, large: pd.DataFrame) -> list[Claim]:
    def compared(rows: pd.DataFrame, value: str, *, ratio: bool) -> dict[str, pd.Series]:
        learners = rows["method"].str.split().str[0].unique()
        return {
            LABELS[name]: paired(rows, value, f"{name} both", f"{name} min", on=["seed"], ratio=ratio)
            for name in learners
        }

    def at_most(text: str, samples: dict[str, pd.Series], limit: float) -> Claim:
        return claim(text, TARGET, samples, measure='"both" over "min"', below=limit, ratio=True)

    mixed, minima = (trials[trials["case"] == case] for case in MAXIMA_OF)
    terms = mixed[mixed["method"].str.endswith("both")].groupby("method")["terms"]
    costs = {"seconds": "time", "gigabytes": "memory"}
    return [
        at_most(
            'With two true maxima, terms="both" makes at most 0.6 of the errors of "min".',
            compared(mixed, "error", ratio=True),
            0.6,
        ),
        claim(
            "It has at most 18 terms.",
            TARGET,
            {METHODS[method]: counts for method, counts in terms},
            measure="Terms",
            below=18,
        ),
        claim(
            "With no true maximum, it is within 1.5 points.",
            TARGET,
            compared(minima.assign(error=100 * minima["error"]), "error", ratio=False),
            measure='Its error less that of "min", in points',
            below=1.5,
        ),
        at_most("It then takes at most three times as long.", compared(minima, "seconds", ratio=True), 3),
        at_most(
            f"With {large['n'].iloc[0]} criteria, Algorithm 1 needs at most three times the time and memory.",
            {name: compared(large, value, ratio=True)["Algorithm 1"] for value, name in costs.items()},
            3,
        ),
    ]

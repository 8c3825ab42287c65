"""`make multilinear`: does Algorithm 1 apply to the multilinear model, as Herin's conclusion says?

The paper doesn't test it. This repeats Tables 2–3 with products for minima, in the truth and the learners.
"""

import sys
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from IPython.display import Markdown

from aggfit import ChoquetModel, ChoquetRanker
from analysis.harness.parameters import given, parameter_parser
from analysis.herin import protocol, scaling
from analysis.herin.data import Simulation, answer, random_pairs, simulate
from analysis.herin.trials import measures
from analysis.reporting.claims import Claim
from analysis.reporting.tables import summarise
from analysis.study import Study

EXPERIMENT = "beyond_multilinear"
_TABLES = {  # by column: its scale and title
    "terms": (1, "Multilinear model: number of masses that are not zero."),
    "error": (100, "Multilinear model: test error, in percent of pairs."),
}


def simulate_products(**data: Any) -> Simulation:
    """The masses of Herin's simulation with the same seed, on products, and their noisy answers."""
    choquet = simulate(**data).truth
    truth = ChoquetModel.from_terms(choquet.members, choquet.values, choquet.criteria, terms="product")
    rng = np.random.default_rng([data["seed"], data["n"], 1])
    train = answer(truth, *random_pairs(data["n"], data["pairs"], rng), rng, noise=data["noise"])
    test = answer(truth, *random_pairs(data["n"], data["test_pairs"], rng), rng, noise=data["noise"])
    return Simulation(truth, train, test)


def trial(*, methods: list[str], zero: float, backend: str, **data: Any) -> list[dict[str, Any]]:
    """Each penalty on the same data, with C chosen by cross-validation."""
    simulation = simulate_products(**data)
    rows = []
    for method in methods:
        ranker = ChoquetRanker(method, terms="product", backend=backend, random_state=data["seed"])
        model = ranker.fit_pairs(*simulation.train).model_
        about = {"method": method, "C": ranker.C_, "converged": ranker.report_.converged}
        rows.append(about | measures(model, simulation, zero))
    return rows


def run(study: Study) -> pd.DataFrame:
    return study.trials(trial, protocol.fit_tasks(study, protocol.PENALTIES), cost=protocol.cost)


def claims(trials: pd.DataFrame) -> list[Claim]:
    """What the paper says of Tables 2–3, with the same bounds."""
    return [
        replace(claim, text=f"On the multilinear model, {claim.text}", source="§5")
        for claim in scaling.model_claims(trials)
    ]


def tables(study: Study, trials: pd.DataFrame) -> list[Markdown]:
    """Save them, and return them for display."""
    return [
        study.save_table(
            f"{EXPERIMENT}_{value}",
            summarise(trials, row="n", value=value, scale=scale),
            title=f"{title} Mean ± sd of {trials['seed'].nunique()} simulations.",
            row_label="n",
            labels=protocol.LABELS,
            digits=1,
        )
        for value, (scale, title) in _TABLES.items()
    ]


def main() -> None:
    options = parameter_parser("analysis.beyond.multilinear", "Test the multilinear model.").parse_args()
    try:
        study = Study(EXPERIMENT, **given(options) | dict(options.own))
    except ValueError as error:
        sys.exit(str(error))
    trials = run(study)
    for table in tables(study, trials):
        print(table.data)
    for claim in claims(trials):
        print(f"{claim.verdict.capitalize()}: {claim.text}\n{claim.evidence}\n")


if __name__ == "__main__":
    from analysis.beyond import multilinear  # so that workers and the cache know `trial` by its module's name

    multilinear.main()

"""The search and the ensemble beside the paper's methods: the trials, and the targets set for them."""

from pathlib import Path

import pandas as pd

from analysis import ROOT
from analysis.beyond import trials as simulations
from analysis.beyond.cases import car_path
from analysis.beyond.reliability import by_band
from analysis.harness import results
from analysis.harness.runner import grid
from analysis.reporting.claims import Claim, cases, claim, paired
from analysis.reporting.tables import summarise
from analysis.study import Study

LABELS = {
    "l1": "$L_1$",
    "l2": "$L_2$",
    "reweighted_l2": "Algorithm 1",
    "search": "search",
    "ensemble": "ensemble",
    "truth": "true model",
}
TARGET = "target"
_METHODS = ["reweighted_l2", "search", "ensemble"]


def run(study: Study) -> pd.DataFrame:
    """One row for each case, simulation and method. The cars are left out where their file is absent."""
    settings = study.settings
    common, noise = study.pick("pairs", "test_pairs", "n_models"), study.pick("masses", "noise", "signed")
    few, others = study.seeds[: settings.penalty_simulations], study.seeds[: settings.other_simulations]
    unlike = ["additive", "non-negative", "dense"]
    tasks = [
        *grid(case="paper", method=_METHODS, n=settings.n, seed=study.seeds, **common, **noise),
        *grid(case="paper", method=["l1", "l2"], n=settings.n, seed=few, **common, **noise),
        *grid(case=unlike, method=_METHODS, n=settings.other_n, seed=others, **common, **noise),
    ]
    synthetic = study.trials(simulations.synthetic, tasks, cost=lambda task: task["n"] ** 2)
    file = Path(settings.car_file).name
    if not (results.exist(ROOT, "beyond_cars") if study.profile == "stored" else car_path(file).is_file()):
        return synthetic  # a run of no trials would replace the stored ones
    tasks = grid(case="cars", file=file, method=_METHODS, seed=others, **common)
    cars = study.trials(simulations.cars, tasks, name="beyond_cars")
    return pd.concat([synthetic, cars], ignore_index=True)


def run_many_criteria(study: Study) -> pd.DataFrame:
    """The draws are non-negative, since the LP that projects signed ones prices all 2ⁿ coalitions."""
    settings = study.settings
    tasks = grid(
        n=settings.many_n,
        pairs=settings.many_pairs,
        max_order=settings.many_order,
        signed=False,
        seed=study.seeds[: settings.other_simulations],
        **study.pick("test_pairs", "masses", "noise"),
    )
    return study.trials(simulations.many_criteria, tasks, name="beyond_many_criteria")


def with_truth(trials: pd.DataFrame, method: str = "search") -> pd.DataFrame:
    """The trials, and the true model's error as one more method, copied from the rows of `method`."""
    known = trials[(trials["method"] == method) & trials["true_error"].notna()]
    truth = known.assign(method="truth", error=known["true_error"])
    return pd.concat([trials, truth.drop(columns=["terms", "seconds"], errors="ignore")], ignore_index=True)


def measures(trials: pd.DataFrame, units: dict[str, tuple[str, float]]) -> pd.DataFrame:
    """A tidy table with a row for each of `units`, which is {row's label: (column, scale)}."""
    parts = [
        summarise(trials.assign(measure=label), row="measure", value=column, scale=scale)
        for label, (column, scale) in units.items()
    ]
    return pd.concat(parts, ignore_index=True).query("trials > 0")


def claims(trials: pd.DataFrame) -> list[Claim]:
    paper, others = trials[trials["case"] == "paper"], trials[trials["case"] != "paper"]

    def beats(text: str, value: str, method: str, below: float) -> Claim:
        ratios = paired(paper, value, method, "reweighted_l2", on=["seed"], ratio=True)
        measure = f"Its {value} over Algorithm 1's"
        return claim(text, TARGET, {"paper's data": ratios}, measure=measure, below=below, ratio=True)

    excess = 100 * paired(others, "error", "search", "reweighted_l2", on=["case", "seed"])
    terms, ensembles = paper.query("method == 'search'")["terms"], paper.query("method == 'ensemble'")
    bands = by_band(ensembles).set_index("band")
    return [
        beats("The search makes at least 20% fewer errors than Algorithm 1.", "error", "search", 0.8),
        claim("It has at most 15 terms.", TARGET, {"paper's data": terms}, measure="Terms", below=15),
        beats("It takes no more time.", "seconds", "search", 1),
        beats("The ensemble makes at least 35% fewer errors.", "error", "ensemble", 0.65),
        claim(
            "On other kinds of data the search is no worse than Algorithm 1 by more than one point.",
            TARGET,
            {"cars": []} | cases(excess, "case", "{}"),
            measure="Its error less Algorithm 1's, in points",
            below=1,
        ),
        claim(
            "The 90% Shapley intervals cover the truth in 80–97% of cases.",
            TARGET,
            {"paper's data": 100 * ensembles["covered"]},
            measure="Percent covered",
            above=80,
            below=97,
        ),
        claim(
            "The probabilities are calibrated, to within 5 points.",
            TARGET,
            cases(100 * (bands["observed"] - bands["stated"]), "band", "{}%"),
            measure="Observed less stated, in points",
            above=-5,
            below=5,
        ),
    ]


def many_criteria_claims(trials: pd.DataFrame) -> list[Claim]:
    size = f"n = {trials['n'].iloc[0]}"
    return [
        near_the_truth(
            "With many criteria the search errs at most twice as often as the truth.", size, trials
        ),
        claim(
            "It finds at least 80% of the true coalitions.",
            TARGET,
            {size: 100 * trials["found"]},
            measure="Percent found",
            above=80,
        ),
        claim("It needs under 2 GB.", TARGET, {size: trials["gigabytes"]}, measure="Peak GB", below=2),
    ]


def near_the_truth(text: str, label: str, trials: pd.DataFrame) -> Claim:
    """As a difference, since the true model may make no error at all on a small test."""
    excess = 100 * (trials["error"] - 2 * trials["true_error"])
    return claim(text, TARGET, {label: excess}, measure="Error less twice the truth's, in points", below=0)

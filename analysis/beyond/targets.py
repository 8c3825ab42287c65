"""The targets that were set for the search, the ensemble and maxima, and the tables that show them."""

import pandas as pd

from analysis.beyond.reliability import by_band
from analysis.reporting.claims import Claim, cases, claim, paired
from analysis.reporting.tables import summarise

LABELS = {
    "l1": "$L_1$",
    "l2": "$L_2$",
    "reweighted_l2": "Algorithm 1",
    "search": "search",
    "ensemble": "ensemble",
    "truth": "true model",
}
TARGET = "target"
WITH_TERMS = {
    f"{learner} {terms}": f'{LABELS[learner]}, "{terms}"'
    for learner in ("reweighted_l2", "search")
    for terms in ("min", "both")
}


def with_truth(trials: pd.DataFrame, method: str = "search") -> pd.DataFrame:
    """The trials, and the true model's error as one more method, copied from the rows of `method`."""
    known = trials[(trials["method"] == method) & trials["true_error"].notna()]
    truth = known.assign(method="truth", error=known["true_error"])
    return pd.concat(
        [trials, truth.drop(columns=["terms", "tuned_seconds"], errors="ignore")], ignore_index=True
    )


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
        measure = f"Its {value.removeprefix('tuned_')} over Algorithm 1's"
        return claim(text, TARGET, {"paper's data": ratios}, measure=measure, below=below, ratio=True)

    excess = 100 * paired(others, "error", "search", "reweighted_l2", on=["case", "seed"])
    terms, ensembles = paper.query("method == 'search'")["terms"], paper.query("method == 'ensemble'")
    bands = by_band(ensembles).set_index("band")
    return [
        beats("The search makes at least 20% fewer errors than Algorithm 1.", "error", "search", 0.8),
        claim("It has at most 15 terms.", TARGET, {"paper's data": terms}, measure="Terms", below=15),
        beats("It takes no more time.", "tuned_seconds", "search", 1),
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
            {size: 100 * trials["recall"]},
            measure="Percent found",
            above=80,
        ),
    ]


def maxima_claims(trials: pd.DataFrame, large: pd.DataFrame) -> list[Claim]:
    def compared(rows: pd.DataFrame, value: str, *, ratio: bool) -> dict[str, pd.Series]:
        learners = rows["method"].str.split().str[0].unique()
        return {
            LABELS[name]: paired(rows, value, f"{name} both", f"{name} min", on=["seed"], ratio=ratio)
            for name in learners
        }

    def at_most(text: str, samples: dict[str, pd.Series], limit: float) -> Claim:
        return claim(text, TARGET, samples, measure='"both" over "min"', below=limit, ratio=True)

    mixed, minima = (trials[(trials["truth"] == "maxima") == has_some] for has_some in (True, False))
    terms = mixed[mixed["method"].str.endswith("both")].groupby("method")["terms"]
    return [
        at_most(
            'With two true maxima, terms="both" makes at most 0.6 of the errors of "min".',
            compared(mixed, "error", ratio=True),
            0.6,
        ),
        claim(
            "It has at most 18 terms.",
            TARGET,
            {WITH_TERMS[method]: counts for method, counts in terms},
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
        at_most(
            "It then takes at most three times as long.", compared(minima, "tuned_seconds", ratio=True), 3
        ),
        at_most(
            f"With {large['n'].iloc[0]} criteria, Algorithm 1 needs at most three times the time.",
            compared(large, "tuned_seconds", ratio=True),
            3,
        ),
    ]


def near_the_truth(text: str, label: str, trials: pd.DataFrame) -> Claim:
    """As a difference, since the true model may make no error at all on a small test."""
    excess = 100 * (trials["error"] - 2 * trials["true_error"])
    return claim(text, TARGET, {label: excess}, measure="Error less twice the truth's, in points", below=0)

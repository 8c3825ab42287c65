"""Tables 4–6: what it costs and gains to impose monotonicity (Algorithm 2 against Algorithm 1)."""

import pandas as pd

from analysis.herin import protocol
from analysis.herin.protocol import WORDING, by_size, column, excess_error, ratios
from analysis.reporting.claims import FAST, Claim, claim, fact
from analysis.study import Study

METHODS = ["constrained", "unconstrained"]


def run(study: Study) -> pd.DataFrame:
    """One row for each size and simulation, with and without the constraints."""
    return protocol.run_fits(study, protocol.fit_tasks(study, METHODS))


def claims(trials: pd.DataFrame) -> list[Claim]:
    degrees = column(trials, "constrained", "degree")
    return [
        fact(
            "With the constraints, every model is monotone.",
            "§3, Table 5",
            holds=bool((degrees == 1).all()),
            evidence=f"{(degrees == 1).sum()} of {len(degrees)} models meet every constraint",
        ),
        mostly_monotone(trials, "unconstrained"),
        claim(
            "With or without the constraints, test errors are similar.",
            "§4, Table 6",
            by_size(excess_error(trials, "constrained", "unconstrained")),
            measure="Constrained less unconstrained test error, in points",
            above=-WORDING["similar"],
            below=WORDING["similar"],
        ),
        claim(
            f"The constraints make training slower from 10 criteria on ({FAST}).",
            "§4, Table 4; §5",
            by_size(ratios(trials[trials["n"] >= 10], "seconds", "constrained", "unconstrained")),
            measure="Constrained over unconstrained time",
            above=1,
            ratio=True,
        ),
    ]


def mostly_monotone(trials: pd.DataFrame, method: str) -> Claim:
    return claim(
        "Without the constraints, at least 70% of them are met on average.",
        "§4, Table 5",
        by_size(100 * column(trials, method, "degree")),
        measure="Percent of constraints met",
        above=70,
    )

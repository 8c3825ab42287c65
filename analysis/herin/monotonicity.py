"""Tables 4–6: what it costs and gains to impose monotonicity (Algorithm 2 against Algorithm 1)."""

from functools import partial

import pandas as pd
from IPython.display import Markdown

from analysis.herin import protocol
from analysis.herin.protocol import WORDING, by_size, column, excess_error, ratios
from analysis.herin.trials import compare
from analysis.reporting.claims import FAST, Claim, claim, fact
from analysis.reporting.tables import summarise
from analysis.study import Study

METHODS = ["constrained", "unconstrained"]


def run(study: Study) -> pd.DataFrame:
    """One row for each size and simulation, with and without the constraints."""
    return protocol.run_fits(study, protocol.fit_tasks(study, METHODS))


def claims(trials: pd.DataFrame) -> list[Claim]:
    slower = claim(
        f"The constraints make training slower from 10 criteria on ({FAST}).",
        "§4, Table 4; §5",
        by_size(ratios(trials[trials["n"] >= 10], "seconds", "constrained", "unconstrained")),
        measure="Constrained over unconstrained time",
        above=1,
        ratio=True,
    )
    return [*model_claims(trials), slower]


def model_claims(trials: pd.DataFrame) -> list[Claim]:
    degrees = column(trials, "constrained", "degree")
    return [
        fact(
            "With the constraints, every model is monotone.",
            "§3, Table 5",
            holds=bool((degrees == 1).all()),
            evidence=f"{(degrees == 1).sum()} of {len(degrees)} models meet every constraint",
        ),
        mostly_monotone(trials),
        claim(
            "With or without the constraints, test errors are similar.",
            "§4, Table 6",
            by_size(excess_error(trials, "constrained", "unconstrained")),
            measure="Constrained less unconstrained test error, in points",
            above=-WORDING["similar"],
            below=WORDING["similar"],
        ),
    ]


def mostly_monotone(trials: pd.DataFrame) -> Claim:
    return claim(
        "Without the constraints, at least 70% of them are met on average.",
        "§4, Table 5",
        by_size(100 * column(trials, "unconstrained", "degree").dropna()),
        measure="Percent of constraints met",
        above=70,
    )


def with_ties_as_half(trials: pd.DataFrame) -> pd.DataFrame:
    """The trials, with a constraint whose two sides are equal counted as half met.

    A solver that leaves tiny masses where we leave zeros would break about half of those.
    The degree is missing in results that were stored without their ties.
    """
    return trials.assign(degree=trials["degree"] - trials.get("ties", float("nan")) / 2)


def ties_table(study: Study, trials: pd.DataFrame) -> Markdown:
    """Save and show the unconstrained column of Table 5, with ties counted in both ways."""
    unforced = trials[trials["method"] == "unconstrained"]
    both = pd.concat([unforced, with_ties_as_half(unforced).assign(method="half")], ignore_index=True)
    return study.save_table(
        "herin_sensitivity_ties",
        summarise(both, row="n", value="degree", scale=100, published="herin_table5"),
        title="Table 5's unconstrained degree, in percent, with ties counted in two ways.",
        row_label="n",
        labels={"unconstrained": "Ties met", "half": "Ties half met"},
    )


EXPERIMENT = protocol.Experiment(
    "herin_monotonicity",
    compare,
    partial(protocol.fit_tasks, methods=METHODS),
    model_claims,
    {"is_timed": False},
)

"""`make literal`: Tables 1 and 4 with the published programs, at the sizes that `make all` leaves out."""

import math
import re
import sys
from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from itertools import groupby
from typing import Any

import pandas as pd
import psutil
from joblib import cpu_count

from analysis.harness.parameters import given, parameter_parser
from analysis.harness.runner import run_trials
from analysis.herin import monotonicity, protocol
from analysis.herin.trials import compare, time_capped
from analysis.reporting.claims import FAILS, HOLDS, INCONCLUSIVE, Claim, central, from_cases
from analysis.reporting.tables import LITERAL, number, summarise
from analysis.study import Study

TABLES = {
    "herin_table1": ("herin_scaling", protocol.PENALTIES),
    "herin_table4": ("herin_monotonicity", monotonicity.METHODS),
}


def run(study: Study) -> pd.DataFrame:
    """One capped fit for each larger size, method and simulation, at the C that the fast fit chose."""
    if study.profile == "stored":
        return study.trials(time_capped, [])
    tasks = []
    for experiment, methods in TABLES.values():
        parent = Study(experiment, profile=study.profile, backend=study.backend)
        sizes = parent.settings.sizes
        larger = [n for n in sizes if n > parent.settings.literal_up_to] or sizes[-1:]
        fits = protocol.fit_tasks(parent, methods, n=larger, seed=parent.seeds[: study.settings.simulations])
        records = run_trials(compare, fits, **study.workers, cost=protocol.cost, label="C")
        rows = [record["task"] | row for record in records for row in record["rows"]]
        tasks += protocol.literal_tasks(pd.DataFrame(rows))
    settings = study.settings
    for task in tasks:
        task["caps"] = settings.seconds_from_20 if task["n"] >= 20 else settings.seconds, settings.gigabytes
    # Fits that run together must not take each other's memory.
    fit_in_memory = max(1, int(psutil.virtual_memory().total / 1e9 // settings.gigabytes))
    capped = copy(study)
    capped.jobs = min(study.jobs or cpu_count(), fit_in_memory)
    return capped.trials(time_capped, tasks)


def table(trials: pd.DataFrame, published: str) -> pd.DataFrame:
    """A mean is given only where every fit finished: that of the quicker ones would flatter."""
    trials = trials.assign(method=trials["method"].str.removesuffix(LITERAL))
    trials = trials[trials["method"].isin(TABLES[published][1])]
    stopped = trials.groupby(["n", "method"])["stopped"].first().rename_axis(["row", "method"])
    tidy = summarise(trials, row="n", value="seconds", published=published).join(
        stopped, on=["row", "method"]
    )
    tidy.loc[tidy["stopped"].notna(), ["reproduced", "sd"]] = math.nan
    return tidy


def claims(trials: pd.DataFrame) -> list[Claim]:
    """The two claims on time at these sizes. Simulations are too few to average, so each is a case."""

    def sooner(text: str, source: str, first: str, second: str, least_n: int) -> Claim:
        judged = {}
        for (n, seed), fits in trials[trials["n"] >= least_n].groupby(["n", "seed"]):
            rows = {row["method"].removesuffix(LITERAL): row for row in fits.to_dict("records")}
            if first in rows and second in rows:
                (low, high, shown), (rival_low, rival_high, rival) = _time(rows[first]), _time(rows[second])
                verdict = HOLDS if high < rival_low else FAILS if rival_high <= low else INCONCLUSIVE
                judged[f"n = {n}, seed {seed}"] = verdict, f"{shown} against {rival}"
        measure = f"Time of {labels[first]}, to be below that of {labels[second]}"
        found = from_cases(f"{text} (programs as published).", source, judged, measure=measure)
        return replace(found, run=LITERAL, reason=found.reason and (_by_size(judged) or found.reason))

    labels = protocol.LABELS
    faster = f"{labels['reweighted_l2']} trains faster than {labels['l1']} from 16 criteria on"
    slower = "The constraints make training slower from 10 criteria on"
    return [
        central(sooner(faster, "§4, Table 1; §5", "reweighted_l2", "l1", 16)),
        sooner(slower, "§4, Table 4; §5", "unconstrained", "constrained", 10),
    ]


def _by_size(judged: Mapping[str, tuple[str, str]]) -> str:
    """A sentence for each size, with the times of every simulation."""
    sentences = []
    for size, labels in groupby(judged, key=lambda label: label.partition(",")[0]):
        verdicts, shown = zip(*(judged[label] for label in labels), strict=True)
        outcome = f"it holds in {verdicts.count(HOLDS)} of {len(verdicts)} simulations"
        if set(verdicts) == {INCONCLUSIVE}:
            outcome = "a program that was stopped has no time to compare"
        sentences.append(f"At {size} {outcome} ({'; '.join(shown)}).")
    return " ".join(sentences)


def _time(fit: Mapping[Any, Any]) -> tuple[float, float, str]:
    """The least and most seconds that a fit can need, and how to show that. Memory says nothing of time."""
    if pd.notna(fit["seconds"]):
        return fit["seconds"], fit["seconds"], f"{number(fit['seconds'])} s"
    cap = re.fullmatch(r"> (\S+) s", fit["stopped"])
    return float(cap[1]) if cap else 0, math.inf, fit["stopped"]


def main() -> None:
    options = parameter_parser(
        "analysis.herin.literal", "Time the published programs under caps."
    ).parse_args()
    try:
        study = Study("herin_literal", **given(options) | dict(options.own))
    except ValueError as error:
        sys.exit(str(error))
    trials = run(study)
    for name in TABLES:
        title = (
            f"Table {name[-1]}, with the programs as published. Seconds for one fit, as the mean ± sd of "
            f"{study.settings.simulations} simulations. A cell with > was stopped at that cap, and one "
            "that is too large for memory was not started."
        )
        saved = study.save_table(
            name + LITERAL, table(trials, name), title=title, row_label="n", labels=protocol.LABELS
        )
        print(saved.data)


if __name__ == "__main__":
    main()

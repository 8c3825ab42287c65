"""The benchmarks' tables, and the figures/ files that hold them and the plots."""

import math
from pathlib import Path

import pandas as pd

from analysis.benchmarks import plots
from analysis.benchmarks.cases import CASES
from analysis.benchmarks.peers import OURS, PEERS, ROWS
from analysis.reporting import figures, tables
from analysis.reporting.tables import number


def write(folder: Path, measurements: pd.DataFrame) -> str:
    """Write every table and plot under `folder`/benchmarks, and return the cases as Markdown."""
    folder = folder / "benchmarks"
    origin = {key: "; ".join(sorted(set(measurements[key]))) for key in ("machine", "versions", "commit")}
    cases = with_ratios(measurements)
    title = f"Every case, on {origin['machine']}, at commit {origin['commit']}, with {origin['versions']}."
    shown = tables.save(folder / "benchmark_cases", cases, _readable(cases), title, tex=False)

    duels = against_peers(measurements)
    title = "Our regressors beside each other tool, at the largest n that it finished."
    tables.save(folder / "benchmark_speed_ups", duels, _readable(duels), title, tex=False)

    labels = {name: learner.label for name, learner in (PEERS | OURS).items()}
    fits = _in_order(measurements, list(labels)).drop(columns="slowest").rename(columns={"case": "learner"})
    fits = fits.assign(learner=fits["learner"].map(labels)).sort_values("n", kind="stable")
    title = f"Monotone fits to {ROWS} scores. The error is the mean absolute one, on held-out rows."
    tables.save(folder / "benchmark_peers", fits, _readable(fits), title, tex=False)

    figures.use_style()
    figures.save(folder / "benchmark_peers", plots.peers(fits), pdf=False)
    return shown


def with_ratios(measurements: pd.DataFrame) -> pd.DataFrame:
    """Each case, with its time as a `ratio` to that of the case that it is set `against`, in the same run."""
    cases = _in_order(measurements, list(CASES)).drop(columns="n")
    named = [CASES[name] for name in cases["case"]]
    cases.insert(
        1, "settings", [", ".join(f"{k} = {v}" for k, v in case.arguments.items()) for case in named]
    )
    seconds = {(row["case"], row["run"]): row["seconds"] for row in measurements.to_dict("records")}
    runs = measurements["run"][cases.index]
    baselines = [seconds.get((case.against, run), math.nan) for case, run in zip(named, runs, strict=True)]
    cases.insert(4, "ratio", cases["seconds"] / baselines)
    cases.insert(5, "against", [case.against for case in named])
    return cases


def against_peers(measurements: pd.DataFrame) -> pd.DataFrame:
    """Each of our regressors beside each peer, at the largest n that the peer finished."""
    finished = measurements[measurements["stopped"] == ""].sort_values("n")
    theirs = finished[finished["case"].isin(PEERS)].groupby("case").tail(1)
    both = theirs.merge(finished[finished["case"].isin(OURS)], on="n", suffixes=("_of_peer", ""))
    both = both.assign(
        peer=[PEERS[name].label for name in both["case_of_peer"]],
        ours=[OURS[name].label for name in both["case"]],
        speed_up=(both["seconds_of_peer"] / both["seconds"]).where(both["run"] == both["run_of_peer"]),
        note=both["fault"],
    )
    return both[["peer", "n", "ours", "speed_up", "error", "error_of_peer", "terms", "terms_of_peer", "note"]]


def _in_order(measurements: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    rows = measurements[measurements["case"].isin(names)]
    rows = rows.sort_values("case", key=lambda cases: cases.map(names.index), kind="stable")
    columns = ["case", "n", "seconds", "slowest", "gigabytes", "error", "terms"]
    return rows[columns].assign(note=rows["stopped"] + rows["fault"])


def _readable(table: pd.DataFrame) -> pd.DataFrame:
    cells = table.map(lambda cell: cell if isinstance(cell, str) else "" if pd.isna(cell) else number(cell))
    if "note" in cells and not any(cells["note"]):
        cells = cells.drop(columns="note")
    return cells.rename(columns=lambda name: {"speed_up": "speed-up"}.get(name, name.replace("_", " ")))

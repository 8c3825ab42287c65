"""The benchmarks' tables, and the figures/ files that hold them and the plots."""

from pathlib import Path

import numpy as np
import pandas as pd

from analysis.benchmarks import plots
from analysis.benchmarks.cases import CASES
from analysis.benchmarks.peers import OURS, PEERS, ROWS
from analysis.benchmarks.targets import PEER_SPEED_UP, against_peers, judge
from analysis.reporting import figures, tables
from analysis.reporting.tables import number


def write(folder: Path, measurements: pd.DataFrame) -> str:
    """Write every table and plot under `folder`/benchmarks, and return the verdicts as Markdown."""
    folder = folder / "benchmarks"
    verdicts, duels = judge(measurements), against_peers(measurements)
    origin = {key: "; ".join(sorted(set(measurements[key]))) for key in ("machine", "versions", "commit")}
    title = f"Targets, with open solvers and one thread, on {origin['machine']}."
    shown = [tables.save(folder / "benchmark_targets", verdicts, _verdicts(verdicts), title, tex=False)]
    title = (
        f"At the largest n that each peer finished. The target: {PEER_SPEED_UP}× sooner, with no more error."
    )
    shown.append(tables.save(folder / "benchmark_speed_ups", duels, _readable(duels), title, tex=False))

    cases = _in_order(measurements, list(CASES)).drop(columns="n")
    settings = {
        name: ", ".join(f"{k} = {v}" for k, v in case.arguments.items()) for name, case in CASES.items()
    }
    cases.insert(1, "settings", cases["case"].map(settings))
    title = f"Every case, at commit {origin['commit']}, with {origin['versions']}."
    tables.save(folder / "benchmark_cases", cases, _readable(cases), title, tex=False)

    labels = {name: learner.label for name, learner in (PEERS | OURS).items()}
    fits = _in_order(measurements, list(labels)).rename(columns={"case": "learner"})
    fits = fits.assign(learner=fits["learner"].map(labels)).sort_values("n", kind="stable")
    title = f"Monotone fits to {ROWS} scores. The error is the mean absolute one, on held-out rows."
    tables.save(folder / "benchmark_peers", fits, _readable(fits), title, tex=False)

    figures.use_style()
    figures.save(folder / "benchmark_targets", plots.targets(verdicts), pdf=False)
    figures.save(folder / "benchmark_peers", plots.peers(fits), pdf=False)
    return "\n".join(shown)


def _in_order(measurements: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    rows = measurements[measurements["case"].isin(names)]
    rows = rows.sort_values("case", key=lambda cases: cases.map(names.index), kind="stable")
    columns = ["case", "n", "seconds", "gigabytes", "error", "terms"]
    return rows[columns].assign(note=rows["stopped"] + rows["fault"])


def _verdicts(verdicts: pd.DataFrame) -> pd.DataFrame:
    def amount(value: float, unit: str) -> str:
        return "" if np.isnan(value) else f"{number(value)} {unit}"

    rows = [
        {
            "work": row["work"],
            "target": f"at most {amount(row['limit'], row['unit'])}" if row["limit"] < np.inf else "works",
            "measured": amount(row["measured"], row["unit"].split()[0]),
            "verdict": row["verdict"],
            "note": row["note"],
        }
        for row in verdicts.to_dict("records")
    ]
    return _readable(pd.DataFrame(rows))


def _readable(table: pd.DataFrame) -> pd.DataFrame:
    cells = table.map(lambda cell: cell if isinstance(cell, str) else "" if pd.isna(cell) else number(cell))
    if "note" in cells and not any(cells["note"]):
        cells = cells.drop(columns="note")
    return cells.rename(columns=lambda name: {"speed_up": "speed-up"}.get(name, name.replace("_", " ")))

"""The end of `make all`: does this rerun agree with the committed results?"""

import re
import shutil
import subprocess
from collections.abc import Iterator
from io import BytesIO
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from analysis import ROOT
from analysis.reporting import LEVEL, layout

DOWNLOADED = ".downloaded"
"""Where make copies figures/*.csv before it first overwrites them, in a folder with no git history."""

IDENTICAL = "Identical"
WITHIN = "Different, but within their spread"
BEYOND = "Different, beyond their spread"
TIMES = "Times, which differ on every run and machine"
NEW = "Not compared, as one side is missing"

# Most final verdicts on Herin rest on stored trials, so they alone could hardly show a disagreement.
_VERDICTS = {
    "claims_rerun.csv": "Verdicts on this run's trials alone",
    "claims.csv": "Final verdicts, which also use the stored larger run",
}
_ROUNDING = 1e-9  # relative: the tables are written with ten digits


def committed(root: Path, file: str) -> pd.DataFrame | None:
    """A file of figures/ as it was in the last commit, or else in the download."""
    if shutil.which("git"):
        command = ["git", "show", f"HEAD:./figures/{file}"]
        shown = subprocess.run(command, cwd=root, capture_output=True, check=False)
        if shown.returncode == 0:
            return pd.read_csv(BytesIO(shown.stdout))
    return _read(root / DOWNLOADED / file)


def compare(old: pd.DataFrame, new: pd.DataFrame) -> tuple[str, str]:
    """How two tidy tables differ, and the cell that is furthest beyond its spread, if any is.

    A cell's spread is the 95% interval of its committed mean.
    """
    old, new = old.set_index(["row", "method"]).align(new.set_index(["row", "method"]))
    measures = ["reproduced", "sd", "trials"]
    same = np.isclose(old[measures], new[measures], rtol=_ROUNDING, atol=0, equal_nan=True)
    if same.all():
        return IDENTICAL, ""
    spread = stdtrit(old["trials"] - 1, (1 + LEVEL) / 2) * old["sd"] / np.sqrt(old["trials"])
    moved = (new["reproduced"] - old["reproduced"]).abs()
    excess = (moved - spread.fillna(0)).fillna(np.inf)  # a cell that only one side has is furthest
    excess = excess[(excess > 0) & ~same[:, 0]]
    if excess.empty:
        return WITHIN, ""
    cell = excess.idxmax()
    was, now = (f"{table.loc[cell, 'reproduced']:.4g}".replace("nan", "missing") for table in (old, new))
    return BEYOND, f" ({len(excess)} of {len(old)} cells; {cell[1]} at {cell[0]} was {was} and is {now})"


def changed_verdicts(old: pd.DataFrame, new: pd.DataFrame) -> Iterator[tuple[str, bool]]:
    """A line for each, and whether its claim is about time."""
    both = old.merge(new, on=["paper", "claim", "source"], how="outer", suffixes=("_old", "_new"))
    both = both.fillna("not judged")
    for claim in both[both["verdict_old"] != both["verdict_new"]].to_dict("records"):
        text = re.sub(r"[$_^]", "", claim["claim"].replace(r"\ast", "*"))
        line = f"{claim['paper']}: {text} Was: {claim['verdict_old']}. Now: {claim['verdict_new']}."
        cited = layout.cited(claim["paper"], claim["source"]).values()
        yield line, any(name in layout.TIMES for name in cited)


def summary(root: Path) -> str:
    """A few lines for the terminal."""
    changes = {}
    for file, label in _VERDICTS.items():
        old = committed(root, file)
        new = _read(root / "figures" / file)
        if old is not None and new is not None:
            changes[label] = list(changed_verdicts(old, new))
    if not changes:
        return "This run was not compared with the committed results: there is no copy of them."
    tables = _sorted_tables(root)
    about_times = [about_time for found in changes.values() for _, about_time in found]

    if BEYOND in tables or not all(about_times):
        lines = ["This run DIFFERS from the committed results."]
    elif NEW in tables or len(changes) < len(_VERDICTS):
        lines = ["This run could be compared with the committed results only in part."]
    else:
        lines = [f"This run agrees with the committed results{', apart from times' if about_times else ''}."]
    for kind in (IDENTICAL, WITHIN, BEYOND, TIMES, NEW):
        if kind in tables:
            lines.append(f"  {kind}: {_listed(tables[kind])}.")
    for label, found in changes.items():
        lines.append(f"  {label}: {len(found) or 'none'} changed.")
        for line, about_time in found:
            lines.append(f"    {line}{' It is about time, so the machine matters.' if about_time else ''}")
    return "\n".join(lines)


def _sorted_tables(root: Path) -> dict[str, list[str]]:
    """The papers' tables, under the way in which each differs."""
    kinds: dict[str, list[str]] = {}
    for path in sorted((root / "data" / "published").glob("*.csv")):
        old = committed(root, path.name)
        new = _read(root / "figures" / path.name)
        kind, detail = (NEW, "") if old is None or new is None else compare(old, new)
        if path.stem in layout.TIMES and kind in (WITHIN, BEYOND):
            kind, detail = TIMES, ""
        kinds.setdefault(kind, []).append(layout.numbered(path.stem).replace(", ", " ") + detail)
    return kinds


def _listed(tables: list[str]) -> str:
    """Names each paper once: "Herin Table 2, Table 3"."""
    papers = groupby((table.split(" ", maxsplit=1) for table in tables), key=itemgetter(0))
    return "; ".join(f"{paper} {', '.join(table for _, table in own)}" for paper, own in papers)


def _read(path: Path) -> pd.DataFrame | None:
    return pd.read_csv(path) if path.is_file() else None


if __name__ == "__main__":
    print(f"\n{summary(ROOT)}")

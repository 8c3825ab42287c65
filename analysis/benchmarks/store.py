"""data/results/benchmarks.csv: the latest measurement of each case, with what produced it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from analysis.harness import results

NAME = "benchmarks"
_NUMBERS = ["n", "seconds", "gigabytes", "error", "terms", "slowest"]
_TEXTS = ["stopped", "fault", "run", "machine", "versions", "commit", "code"]


def table(rows: Sequence[dict[str, Any]]) -> pd.DataFrame:
    """The rows with every column: NaN for a missing number, "" for a missing text."""
    frame = pd.DataFrame(rows, columns=["case", *_NUMBERS, *_TEXTS]).astype(dict.fromkeys(_NUMBERS, float))
    return frame.assign(**{name: frame[name].astype(object).fillna("").astype(str) for name in _TEXTS})


def load(root: Path) -> pd.DataFrame:
    if not results.exist(root, NAME):
        return table([])
    stored = pd.read_csv(root / results.FOLDER / f"{NAME}.csv", dtype=dict.fromkeys(_TEXTS, str))
    return table(stored.to_dict("records"))


def replace(root: Path, case: str, rows: Sequence[dict[str, Any]]) -> None:
    """Store a case's new rows in place of its old ones, and keep those of the other cases."""
    kept = [row for row in load(root).to_dict("records") if row["case"] != case]
    merged = table([*kept, *({"case": case} | row for row in rows)]).sort_values(["case", "n"])
    records = [row | {"task": {}, "rows": [row]} for row in merged.to_dict("records")]
    about = {"profile": "paper", "backend": "open", "settings": {}, "module": "analysis.benchmarks.workloads"}
    results.save(root, NAME, records, about)

"""Checks that committed output came from the open solvers: Gurobi's licence forbids publishing benchmarks."""

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import nbformat
import pandas as pd

from analysis import ROOT
from analysis.harness import results
from analysis.harness.fingerprint import fingerprint

_UNWANTED_OUTPUT = {
    "another backend": r"Backend `(?!open`)|Falling back from Gurobi|Restricted license",
    "a warning or an error": r'"name": "stderr"|"output_type": "error"',
}


def faults(root: Path) -> Iterator[str]:
    """What is wrong in each folder, at any depth. So is finding nothing there to check."""
    checks = [
        (results.FOLDER, {".csv"}, _result_faults),
        (Path("figures"), {".csv", ".png", ".pdf"}, _figure_faults),  # a .md or .tex comes with its .csv
        (Path("notebooks"), {".ipynb"}, _notebook_faults),
    ]
    for folder, suffixes, check in checks:
        found = [path for path in sorted((root / folder).rglob("*")) if path.suffix in suffixes]
        found = [path for path in found if path.parent.name != ".ipynb_checkpoints"]
        if not found:
            yield f"{folder} holds nothing to check"
        for path in found:
            yield from (f"{path.relative_to(root)} {fault}" for fault in check(path))


def stale(root: Path) -> list[str]:
    """The stored trials that another code than today's made. A release has none."""
    described = {
        path.stem: results.describe(root, path.stem) for path in (root / results.FOLDER).glob("*.json")
    }
    return sorted(
        name
        for name, about in described.items()
        if "trials" in about and ("module" not in about or about["code"] != fingerprint(about["module"]))
    )


def _result_faults(path: Path) -> Iterator[str]:
    record = path.with_suffix(".json")
    about = json.loads(record.read_text(encoding="utf-8")) if record.is_file() else {}
    yield from _backend_faults(_backends_in(path) | ({about["backend"]} if "backend" in about else set()))
    if about.get("profile", "paper") != "paper":
        yield "is not from a full-size run"


def _figure_faults(path: Path) -> Iterator[str]:
    if path.suffix == ".csv":
        backends = _backends_in(path)
    else:
        backends = {name.decode() for name in re.findall(rb"backend=([\w+]+);", path.read_bytes())}
    if backends or not path.name.startswith("benchmark_"):  # the benchmarks take no other backend
        yield from _backend_faults(backends)


def _notebook_faults(path: Path) -> Iterator[str]:
    cells = [cell for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == "code"]
    if any(cell.execution_count is None for cell in cells):
        yield "has cells that were not run"
    for cell in cells:
        tags = cell.metadata.get("tags", [])
        if "injected-parameters" in tags:
            yield "was run with other parameters than its own"
        if "parameters" in tags and (backends := re.findall(r"(?m)^backend = \W(\w+)", cell.source)):
            yield from _backend_faults(set(backends))
    outputs = json.dumps([cell.outputs for cell in cells])
    yield from (f"shows {what}" for what, pattern in _UNWANTED_OUTPUT.items() if re.search(pattern, outputs))


def _backends_in(table: Path) -> set[str]:
    return set(pd.read_csv(table).get("backend", pd.Series()).dropna())


def _backend_faults(backends: set[str]) -> Iterator[str]:
    if backends != {"open"}:
        yield f"comes from the backend {', '.join(sorted(backends))}" if backends else "names no backend"


if __name__ == "__main__":
    if found := list(faults(ROOT)):
        sys.exit("\n".join([*found, "Run its make target with BACKEND=open, then `make notebooks`."]))
    print("Results, figures and notebook outputs all come from the open solvers.")
    if names := stale(ROOT):
        print(f"These are out of date, so run their targets before a release: {', '.join(names)}.")

"""The parts of the replication report, notebooks/index.ipynb."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from analysis import ROOT
from analysis.harness import results
from analysis.harness.files import write
from analysis.harness.settings import load
from analysis.reporting.claims import FAST, Claim, as_table, show
from analysis.study import Study


def save_claims(study: Study, findings: Mapping[str, Sequence[Claim]], sources: Iterable[Study]) -> None:
    """Write figures/claims.csv and claims.md."""
    backend = "+".join(sorted({source.backends_used for source in sources}))
    tables = {paper: as_table(claims) for paper, claims in findings.items()}
    tidy = pd.concat(tables, names=["paper"]).reset_index("paper").assign(backend=backend)
    tidy["evidence"] = tidy["evidence"].str.replace("\n", " ")
    write(study.output / "figures" / "claims.csv", tidy.to_csv(index=False, lineterminator="\n"))
    sections = [f"## {paper}\n\n{show(claims).data}\n" for paper, claims in findings.items()]
    note = f"Claims marked “{FAST}” are about our programs, so they are no verdict on the paper's.\n"
    write(study.output / "figures" / "claims.md", "\n".join(["# Claims and verdicts\n", note, *sections]))


def assumed_settings(sections: Iterable[str]) -> pd.DataFrame:
    """Every assumed value, under the first of these sections of experiments.toml that has it."""
    rows = [
        (f"`{section}`", f"`{name}`", str(value))
        for section in sections
        for name, (value, source) in load(section).items()
        if source == "assumed"
    ]
    table = pd.DataFrame(rows, columns=["section", "setting", "value"])
    paper = table["section"].str.extract("([a-z]+)", expand=False)
    return table[~table.assign(paper=paper).duplicated(["paper", "setting", "value"])]


def origins(described: Mapping[str, Mapping[str, Any]]) -> pd.DataFrame:
    """What produced the results, with a row for each distinct answer."""
    rows = [
        (key, str(about[key]), f"`{name}`")
        for key in ("profile", "backend", "machine", "versions", "commit")
        for name, about in described.items()
    ]
    table = pd.DataFrame(rows, columns=["what", "value", "results"])
    grouped = table.groupby(["what", "value"], sort=False)["results"]
    return grouped.agg(
        lambda names: "all" if len(names) == len(described) else ", ".join(names)
    ).reset_index()


def stored(experiment: str) -> Study | None:
    """A study that `make all` doesn't run, if it has results."""
    if not results.exist(ROOT, experiment):
        return None
    return Study(experiment, backend=results.describe(ROOT, experiment)["backend"])


def from_methods(heading: str) -> str:
    """A section of docs/methods.md, so that it is written once."""
    page = (ROOT / "docs" / "methods.md").read_text(encoding="utf-8")
    section = re.search(rf"^## {heading}\n(.*?)(?=^## |\Z)", page, re.DOTALL | re.MULTILINE)
    if section is None:
        raise ValueError(f"docs/methods.md has no section {heading!r}.")
    return section[1].strip()

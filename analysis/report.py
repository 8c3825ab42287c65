"""The parts of the replication report, notebooks/index.ipynb."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pandas as pd
from IPython.display import Image, Markdown

from analysis import ROOT
from analysis.harness import results
from analysis.harness.files import write
from analysis.harness.settings import load
from analysis.reporting import figures, intervals, layout, overview
from analysis.reporting.claims import HOW_TO_READ, WEIGHTS, Claim, as_table, entry, plot_name, show, weighed
from analysis.reporting.tables import read_published
from analysis.study import Study

Findings = Mapping[str, Sequence[Claim]]
"""Claims, under the notebook that judges them, as in "herin/scaling"."""
_FIRST = "The central claims, and any other that fails"


def save_overview(study: Study, panels: Sequence[overview.Panel], sources: Iterable[Study]) -> Image:
    """Write figures/overview.png and .pdf, and return the picture for display."""
    stem = layout.stem(study.output, "overview")
    backend = _backends(sources)
    published = [read_published(panel.name) for panel in panels]
    for kind in ("png", "pdf"):
        content = figures.render_once(overview.draw, panels, kind, backend, reads=published)
        write(stem.with_suffix(f".{kind}"), content)
    return Image(stem.with_suffix(".png").read_bytes(), alt=layout.title("overview"))


def annotated(
    claims: Sequence[Claim], basis: Mapping[str, str], depends_on: Mapping[str, Sequence[str]]
) -> list[Claim]:
    """The claims, each saying what it was judged on and what would decide it otherwise, both by its text."""
    result = []
    for claim in claims:
        scenarios = "; ".join(depends_on.get(claim.text, []))
        note = f"This depends on our assumptions. It changes with {scenarios}." if scenarios else claim.note
        result.append(replace(claim, note=note, evidence=f"Judged on {basis[claim.text]}. {claim.evidence}"))
    return result


def save_claims(study: Study, findings: Findings, sources: Iterable[Study], *, rerun: Findings) -> None:
    """Write figures/claims.csv, and claims.md with its plots.

    `rerun` is the same claims, judged only on the trials that `make all` computes. See `agreement`.
    """
    backend = _backends(sources)
    folder = study.output / "figures"
    write(folder / "claims.csv", _csv(findings, backend))
    write(folder / "claims_rerun.csv", _csv(rerun, backend))

    parts = ["# Claims and verdicts", f"![{layout.title('overview')}](overview.png)", HOW_TO_READ]
    unused = set(folder.glob("claims/*.png"))
    for paper, claims in by_paper(linked(findings, folder, start=folder)).items():
        first, rest = weighed(claims, str.lower)  # as git hosts do; Jupyter keeps the capitals
        parts += [f"## {paper}", f"**{_FIRST}.**", first, rest, f"### The evidence on {paper}"]
        for place, claim in enumerate(claims, 1):
            plot = None
            if claim.intervals:  # a file, since git hosts don't show a picture held in the text
                plot = f"{plot_name(paper, place)}.png"
                write(folder / plot, figures.render_once(intervals.draw, claim.intervals, "png", backend))
                unused.discard(folder / plot)
            parts.append(entry(claim, plot))
    write(folder / "claims.md", "\n\n".join(parts) + "\n")
    for path in unused:
        path.unlink()


def by_paper(findings: Findings) -> dict[str, list[Claim]]:
    """Each paper's claims, the central ones first."""
    papers: dict[str, list[Claim]] = {}
    for notebook, claims in findings.items():
        papers.setdefault(_paper_of(notebook), []).extend(claims)
    return {paper: sorted(claims, key=lambda c: WEIGHTS.index(c.weight)) for paper, claims in papers.items()}


def answer(study: Study, findings: Findings, ours: Sequence[str]) -> tuple[Markdown, Markdown]:
    """Each paper's central claims, and the sentences that we add. Then, apart, the other claims."""
    first, rest = [], []
    for paper, claims in by_paper(_for_the_report(study, findings)).items():
        central, others = weighed(claims)
        first += [f"**{paper}.** {_FIRST}:", central]
        rest += [f"### {paper}'s other claims", others]
    first += ["**What we found that the papers didn't**", "\n".join(f"- {sentence}" for sentence in ours)]
    return Markdown("\n\n".join(first)), Markdown("\n\n".join(rest))


def show_linked(study: Study, findings: Findings, notebook: str) -> Markdown:
    """One notebook's claims, for the report."""
    return show(_for_the_report(study, findings)[notebook])


def _for_the_report(study: Study, findings: Findings) -> Findings:
    """The stored trials' tables are the committed ones."""
    folder = (ROOT if study.profile == "stored" else study.output) / "figures"
    return linked(findings, folder, start=ROOT / "notebooks")


def linked(findings: Findings, folder: Path, *, start: Path) -> Findings:
    """Number the claims, and link each from `start` to its exhibit in `folder`, or else to its notebook."""
    headings = {
        claim.text: f"{paper} {place}"
        for paper, claims in by_paper(findings).items()
        for place, claim in enumerate(claims, 1)
    }

    def link(text: str, target: Path) -> str:
        return f"[{text}]({quote(Path(os.path.relpath(target, start)).as_posix())})"

    def with_links(claim: Claim, notebook: str) -> Claim:
        source = claim.source
        for mention, name in layout.cited(_paper_of(notebook), claim.source).items():
            target = folder / (f"{name}{claim.run}.md" if mention.startswith("Table") else f"{name}.png")
            if target.is_file():
                source = source.replace(mention, link(mention, target))
        if source == claim.source:
            source = link(source, ROOT / "notebooks" / f"{notebook}.ipynb")
        return replace(claim, source=source, heading=headings[claim.text])

    return {name: [with_links(claim, name) for claim in claims] for name, claims in findings.items()}


def _csv(findings: Findings, backend: str) -> str:
    tables = {
        paper: as_table(claims).assign(backend=backend, weight=[claim.weight for claim in claims])
        for paper, claims in by_paper(findings).items()
    }
    tidy = pd.concat(tables, names=["paper"]).reset_index("paper")
    tidy["evidence"] = tidy["evidence"].str.replace("\n", " ")
    return tidy.to_csv(index=False, lineterminator="\n")


def _paper_of(notebook: str) -> str:
    return notebook.partition("/")[0].capitalize()


def _backends(sources: Iterable[Study]) -> str:
    return "+".join(sorted({source.backends_used for source in sources}))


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

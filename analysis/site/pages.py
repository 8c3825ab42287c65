"""The site's sources: the project's own pages, with a menu, a gallery and a reference."""

import re
import shutil
from collections.abc import Iterator
from importlib import import_module
from inspect import ismodule
from itertools import groupby
from pathlib import Path
from urllib.parse import unquote

import nbformat
import pandas as pd
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output

from analysis.reporting import layout, tables

REPORT = "notebooks/index.ipynb"
GALLERY = "figures/contents"
MODULES = [
    "aggfit",
    "aggfit.papers.herin",
    "aggfit.papers.beliakov",
    "aggfit.plots",
    "aggfit.backends",
    "analysis.workbench",
]

# The headings of the menu and the gallery. Any other folder comes after these, under its own name.
_HEADINGS = {
    "notebooks/herin": "Herin et al.",
    "notebooks/beliakov": "Beliakov et al.",
    "notebooks/practice": "In practice",
    "docs": "Manual",
    "figures": "The papers",
    "figures/beyond": "Beyond the papers",
    "figures/judgements": "Real judgements",
    "figures/sensitivity": "Other assumptions",
}
_LONE_LINK = re.compile(r"(?<=\n\n)\[[^\]]+\]\(([^)]+\.md)\)(?=\n\n|\n?\Z)")
_ANCHOR = re.compile(r"(\]\([^):#]*#)([^)\s]*)")
_SIDE_BY_SIDE = re.compile(r"^\|.*, paper \|.*(?:\n\|.*)+", re.MULTILINE)


def write_pages(root: Path, sources: Path) -> None:
    hidden = shutil.ignore_patterns(".*", "__pycache__")
    for folder in ("docs", "figures", "notebooks"):
        if (root / folder).is_dir():
            shutil.copytree(root / folder, sources / folder, ignore=hidden)
    for path in root.glob("CHANGELOG.md"):
        shutil.copy(path, sources)
    pages = {**_gallery(sources), **_reference()}
    for path in [*sources.glob("docs/**/*.md"), *sources.glob("figures/claims.md")]:
        pages[path.relative_to(sources).as_posix()] = _with_tables(path)
    readme = _with_tables(root / "README.md")
    pages["index.md"] = "\n\n".join([readme, *_menu(sources, readme)])
    for name, text in pages.items():
        (sources / name).parent.mkdir(parents=True, exist_ok=True)
        (sources / name).write_text(_adapted(text), encoding="utf-8")
    for path in sources.glob("notebooks/**/*.ipynb"):
        notebook = nbformat.read(path, as_version=4)
        notebook.cells = _cells(notebook, fold_code=path == sources / REPORT)
        notebook.nbformat_minor = nbformat.v4.nbformat_minor
        nbformat.write(notebook, path)


def _by_folder(paths: list[Path], sources: Path) -> dict[str, list[Path]]:
    groups: dict[str, list[Path]] = {heading: [] for heading in _HEADINGS.values()}
    for path in paths:
        heading = _HEADINGS.get(path.parent.relative_to(sources).as_posix(), _in_words(path.parent.name))
        groups.setdefault(heading, []).append(path)
    return {heading: own for heading, own in groups.items() if own}


def _in_words(name: str) -> str:
    return name.replace("_", " ").capitalize()


def _menu(sources: Path, readme: str) -> Iterator[str]:
    front = {
        REPORT: "Replication report",
        "figures/claims.md": "Claims and verdicts",
        "CHANGELOG.md": "Changes",
    }
    entries = [f"{label} <{name}>" for name, label in front.items() if (sources / name).exists()]
    yield _toctree(["Overview <self>", *entries, GALLERY, "reference"])

    # As the README's table lists them, then as the report's text and the README first mention them.
    cells = nbformat.read(sources / REPORT, as_version=4).cells if (sources / REPORT).exists() else []
    report = [cell.source for cell in cells if cell.cell_type == "markdown"]
    mentions = "\n".join([*re.findall(r"(?m)^\|.*", readme), *report, readme])
    paths = sorted(
        {*sources.glob("notebooks/**/*.ipynb"), *sources.glob("docs/**/*.md")} - {sources / REPORT}
    )
    paths.sort(key=lambda path: len(mentions.partition(f"{path.parent.name}/{path.name}")[0]))
    for heading, own in _by_folder(paths, sources).items():
        yield _toctree([_entry(path.relative_to(sources)) for path in own], f":caption: {heading}")


def _entry(page: Path) -> str:
    """A notebook's title is a whole question, too long for a menu."""
    return f"{_in_words(page.stem)} <{page}>" if page.suffix == ".ipynb" else str(page)


def _toctree(entries: list[str], option: str = "") -> str:
    return "\n".join(["```{toctree}", ":hidden:", option, "", *entries, "```"])


def _gallery(sources: Path) -> dict[str, str]:
    """A page for each table or figure, under its title, and one that holds them all."""
    figures = sources / "figures"
    stems = {path.with_suffix("") for path in figures.rglob("*.*")}
    exhibits = [stem for stem in stems if not str(stem.relative_to(figures)).startswith("claims")]
    exhibits.sort(key=lambda stem: (stem.name != "overview", not stem.name.startswith("herin"), stem))
    pages, gallery = {}, ["---\nnosearch: true\n---", "# Tables and figures"]
    for heading, own in _by_folder(exhibits, sources).items():
        gallery.append(f"## {heading}")
        for stem in own:
            name, title = stem.relative_to(sources), layout.title(stem.name)
            body = "\n\n".join(_exhibit(stem, f"/{name.parent}"))
            gallery.append(f"### {title}\n\n{body}")
            pages[f"{name}.md"] = f"---\norphan: true\n---\n# {title}\n\n{body}"
    return pages | {f"{GALLERY}.md": "\n\n".join(gallery)}


def _exhibit(stem: Path, folder: str) -> Iterator[str]:
    files = sorted(stem.parent.glob(f"{stem.name}.*"))
    for path in files:
        if path.suffix == ".md":
            yield path.read_text(encoding="utf-8")
        elif path.suffix == ".png":
            yield f"![{layout.title(stem.name)}]({folder}/{path.name})"
    yield " · ".join(f"[{path.name}](path:{folder}/{path.name})" for path in files if path.suffix != ".md")


def _reference() -> dict[str, str]:
    """A page for each module, and one that lists their names."""
    pages = {f"reference/{name}.rst": "\n".join(_module_page(name)) for name in MODULES}
    entries = [f"{name} <reference/{name}.rst>" for name in MODULES]
    contents = "\n".join(["```{toctree}", ":maxdepth: 2", "", *entries, "```"])
    opening = "# Reference\n\nMade from the docstrings, which Shift-Tab also shows in Jupyter."
    return pages | {"reference.md": f"{opening}\n\n{contents}"}


def _module_page(name: str) -> Iterator[str]:
    module = import_module(name)
    public = {member: getattr(module, member) for member in getattr(module, "__all__", [])}
    constants = [member for member, value in public.items() if not (callable(value) or ismodule(value))]
    title = f"The module {name}"
    yield from [title, "=" * len(title), "", f".. automodule:: {name}"]
    # Of what a class inherits, scikit-learn's methods and Python's own are left out.
    yield "   :inherited-members: BaseEstimator, BaseException, Protocol, object, tuple"
    yield f"   :exclude-members: {', '.join(constants)}"  # autodoc would miss those that the module imports
    yield from (f"\n.. data:: {member}\n   :value: {public[member]!r}" for member in constants)


def _with_tables(page: Path) -> str:
    """A paragraph that is only a link to a generated table gives way to the table."""

    def table(link: re.Match[str]) -> str:
        path = page.parent / link[1]
        is_generated = "figures" in Path(link[1]).parts and path.is_file() and path.stem != "claims"
        return path.read_text(encoding="utf-8").strip() if is_generated else link[0]

    return _LONE_LINK.sub(table, page.read_text(encoding="utf-8"))


def _adapted(text: str) -> str:
    """Markdown for the site. An anchor keeps a heading's capitals and commas in Jupyter, but not in MyST."""
    return _stacked(_ANCHOR.sub(lambda link: link[1] + re.sub(r"[^\w-]", "", unquote(link[2]).lower()), text))


def _stacked(text: str) -> str:
    """Put the paper's row above ours, so that no screen shows the paper's value without ours."""

    def stack(table: re.Match[str]) -> str:
        lines = table[0].splitlines()
        header, _, *rows = ([cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]] for line in lines)
        narrow = tables.stacked(pd.DataFrame(rows, columns=header))
        cells = [list(narrow.columns), ["---"] * narrow.shape[1], *narrow.to_numpy().tolist()]
        text = "\n".join(f"| {' | '.join(row)} |" for row in cells)
        return text.replace("| paper |", '| <span class="paper">paper</span> |').replace("± ", "±&nbsp;")

    return _SIDE_BY_SIDE.sub(stack, text)


def _cells(notebook: NotebookNode, *, fold_code: bool) -> list[NotebookNode]:
    """The cells, each output in one of its own, so that a heading in an output opens a section."""
    cells: list[NotebookNode] = []
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cells.append(new_markdown_cell(_adapted(cell.source)))
        elif cell.cell_type == "code":
            is_folded = fold_code or cell.metadata.get("jupyter", {}).get("source_hidden")
            if is_folded and cells and cells[-1].metadata.get("tags") == ["hide-input"]:
                cells[-1].source += f"\n\n{cell.source}"  # cells with no output between share a fold
            elif cell.source.strip():
                cells.append(
                    new_code_cell(cell.source, metadata={"tags": ["hide-input"] if is_folded else []})
                )
            cells += map(_output_cell, _joined(cell.outputs))
    return cells


def _joined(outputs: list[NotebookNode]) -> Iterator[NotebookNode]:
    """Printed text is stored in pieces, which may end within a line."""
    for stream, run in groupby(outputs, lambda output: output.get("name")):
        own = list(run)
        yield from [new_output("stream", text="".join(piece.text for piece in own))] if stream else own


def _output_cell(output: NotebookNode) -> NotebookNode:
    data = output.get("data", {})
    if "text/markdown" in data and "text/html" not in data:
        return new_markdown_cell(_adapted(data["text/markdown"]))
    alt = output.get("metadata", {}).get("image/png", {}).get("alt", "")
    metadata = {"tags": ["remove-input"], "mystnb": {"image": {"alt": alt}}}
    return new_code_cell("...", outputs=[output], metadata=metadata)  # MyST-NB skips a cell with no code

"""What each file or folder of the project shows as a page."""

from collections.abc import Iterator
from html import escape
from pathlib import Path
from urllib.parse import quote

from bs4 import BeautifulSoup

from analysis.reporting import layout
from analysis.site.markup import code_html, markdown_html
from analysis.site.notebook import notebook_html
from analysis.site.page import parse
from analysis.site.reference import reference_html

DOWNLOADS = {".csv", ".jpg", ".json", ".pdf", ".png", ".svg", ".tex", ".xlsx"}
"""Files that are copied as they are. Any other that a page links to becomes a page."""

REFERENCE = "lib/aggfit/__init__.py"
"""A link to this file leads to the list of public names on a git host, and to the reference on the site."""

_GROUPS = {
    "figures": "The papers",
    "beyond": "Beyond the papers",
    "judgements": "Real judgements",
    "sensitivity": "Other assumptions",
}


def content_of(source: Path, root: Path) -> BeautifulSoup:
    heading = f"<h1>{escape(source.relative_to(root).as_posix())}</h1>"
    if source == root / "figures":
        html = _gallery(source)
    elif source == root / REFERENCE:
        html = reference_html()
    elif source.is_dir():
        entries = sorted(path for path in source.iterdir() if not path.name.startswith((".", "__")))
        html = heading + "<ul>" + "".join(f"<li>{_link(path, source)}</li>" for path in entries) + "</ul>"
    elif source.suffix == ".ipynb":
        html = notebook_html(source)
    elif source.suffix == ".md":
        html = _with_tables(source, root)
    else:
        html = heading + code_html(source.read_text(encoding="utf-8"), source.suffix[1:] or source.name)
    content = parse(html)
    if source == root / "notebooks" / "index.ipynb":  # a report, read for its verdicts
        for code in content.find_all("pre", class_="code"):
            before = code.find_previous_sibling()
            if before and before.select_one(":scope > pre.code"):  # cells with no output between share a fold
                before.append(code)
            else:
                code.wrap(content.new_tag("details")).insert(0, content.new_tag("summary", string="Code"))
    return content


def _with_tables(source: Path, root: Path) -> str:
    """A paragraph that is only a link to a generated table gives way to the table."""
    content = parse(markdown_html(source.read_text(encoding="utf-8")))
    for link in content.select("p > a[href$='.md']:only-child"):
        table = (source.parent / str(link["href"])).resolve()
        is_generated = root / "figures" in table.parents and table.is_file() and table.stem != "claims"
        if is_generated and link.parent and link.parent.get_text() == link.get_text():
            link.parent.replace_with(parse(_table_html(table)))
    return str(content)


def _table_html(table: Path) -> str:
    """A generated table, its headings made captions so that it fits in any page."""
    content = parse(markdown_html(table.read_text(encoding="utf-8")))
    for heading in content.select("h1, h2, h3"):
        heading.name, heading.attrs = "p", {"class": "caption"}
    return str(content)


def _gallery(folder: Path) -> str:
    parts = ["<h1>Tables and figures</h1>"]
    if (folder / "claims.md").is_file():
        parts.append('<p>The verdicts have <a href="claims.md">a page of their own</a>.</p>')
    for own in [folder, *sorted(path for path in folder.iterdir() if path.is_dir())]:
        if own.name == "claims":
            continue
        parts.append(
            f'<h2 id="{escape(own.name)}">{escape(_GROUPS.get(own.name, own.name.capitalize()))}</h2>'
        )
        names = {path.stem for path in own.glob("[!.]*.*") if not path.stem.startswith("claims")}
        for name in sorted(names, key=lambda name: (name != "overview", not name.startswith("herin"), name)):
            parts += _exhibit(name, sorted(own.glob(f"{name}.*")), folder)
    return "\n".join(parts)


def _exhibit(name: str, files: list[Path], start: Path) -> Iterator[str]:
    title = escape(layout.title(name))
    yield f'<h3 id="{escape(name)}">{title}</h3>'
    for path in files:
        if path.suffix == ".md":
            yield _table_html(path)
        elif path.suffix == ".png":
            yield f'<figure><img alt="{title}" src="{_address(path, start)}"></figure>'
    yield "<p>" + " · ".join(_link(path, start) for path in files if path.suffix in DOWNLOADS) + "</p>"


def _link(path: Path, start: Path) -> str:
    return f'<a href="{_address(path, start)}">{escape(path.name)}</a>'


def _address(path: Path, start: Path) -> str:
    return quote(path.relative_to(start).as_posix())

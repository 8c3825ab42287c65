"""What each file or folder of the project shows as a page."""

from html import escape
from pathlib import Path
from urllib.parse import quote

from bs4 import BeautifulSoup

from analysis.site.markup import code_html, markdown_html
from analysis.site.notebook import notebook_html
from analysis.site.page import parse

DOWNLOADS = {".csv", ".jpg", ".json", ".pdf", ".png", ".svg", ".tex", ".xlsx"}
"""Files that are copied as they are. Any other that a page links to becomes a page."""


def content_of(source: Path, root: Path) -> BeautifulSoup:
    heading = f"<h1>{escape(source.relative_to(root).as_posix())}</h1>"
    if source == root / "figures":
        html = _gallery(source)
    elif source.is_dir():
        entries = sorted(path for path in source.iterdir() if not path.name.startswith((".", "__")))
        html = heading + "<ul>" + "".join(f"<li>{_link(path)}</li>" for path in entries) + "</ul>"
    elif source.suffix == ".ipynb":
        html = notebook_html(source)
    elif source.suffix == ".md":
        html = _with_tables(source, root)
    else:
        html = heading + code_html(source.read_text(encoding="utf-8"), source.suffix[1:] or source.name)
    content = parse(html)
    if source == root / "notebooks" / "index.ipynb":  # a report, read for its verdicts
        for code in content.find_all("pre", class_="code"):
            code.wrap(content.new_tag("details")).insert(0, content.new_tag("summary", string="Code"))
    return content


def _with_tables(source: Path, root: Path) -> str:
    """A paragraph that is only a link to a generated table gives way to the table."""
    content = parse(markdown_html(source.read_text(encoding="utf-8")))
    for link in content.select("p > a[href$='.md']:only-child"):
        table = (source.parent / str(link["href"])).resolve()
        is_generated = root / "figures" in table.parents and table.is_file()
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
    for name in sorted({path.stem for path in folder.glob("[!.]*.*")}):
        files = sorted(folder.glob(f"{name}.*"))
        parts.append(f'<h2 id="{escape(name)}">{escape(name)}</h2>')
        for path in files:
            if path.suffix == ".md":
                parts.append(_table_html(path))
            elif path.suffix == ".png":
                parts.append(f'<figure><img alt="{escape(name)}" src="{quote(path.name)}"></figure>')
        parts.append("<p>" + " · ".join(_link(path) for path in files if path.suffix in DOWNLOADS) + "</p>")
    return "\n".join(parts)


def _link(path: Path) -> str:
    return f'<a href="{quote(path.name)}">{escape(path.name)}</a>'

"""The frame around a page's content: title, styles, navigation and list of sections."""

from functools import cache
from html import escape
from pathlib import Path
from urllib.parse import quote

import pandas as pd
from bs4 import BeautifulSoup, Tag
from pygments.formatters import HtmlFormatter

from analysis.reporting.tables import stacked

# Holds the browser to the promise, whatever a notebook's output asks for.
_OFFLINE = "default-src 'none'; img-src 'self' file: data:; style-src 'unsafe-inline'"


def parse(html: str) -> BeautifulSoup:
    """Parse a page's content, make its anchors unique, and make wide tables narrower or let them scroll."""
    content = BeautifulSoup(html, "html.parser")
    taken: set[str] = set()
    for heading in content.find_all([f"h{level}" for level in range(1, 7)], id=True):
        name = anchor = str(heading["id"])
        repeat = 0
        while anchor in taken:
            repeat += 1
            anchor = f"{name}-{repeat}"
        taken.add(anchor)
        heading["id"] = anchor
    for table in content.select("table:not(.scroll > table)"):
        _stack(table)
        table.wrap(content.new_tag("div", attrs={"class": "scroll"}))
    return content


def _stack(table: Tag) -> None:
    """Put the paper's row above ours, so that no screen shows the paper's value without ours."""
    header = [cell.decode_contents() for cell in table.select("thead th")]
    if "dataframe" in table.get_attribute_list("class") or not any(h.endswith(", paper") for h in header):
        return
    rows = [[cell.decode_contents() for cell in row.select("td")] for row in table.select("tbody tr")]
    narrow = stacked(pd.DataFrame(rows, columns=header))
    lines = [f"<thead><tr>{''.join(f'<th>{name}</th>' for name in narrow.columns)}</tr></thead><tbody>"]
    for row in narrow.itertuples(index=False):
        kind = ' class="paper"' if row[1] == "paper" else ""
        lines.append(f"<tr{kind}>{''.join(f'<td>{cell}</td>' for cell in row)}</tr>".replace("± ", "±&nbsp;"))
    table.clear()
    table.append(BeautifulSoup("".join([*lines, "</tbody>"]), "html.parser"))
    table["class"] = "stacked"


def title_of(content: BeautifulSoup) -> str:
    heading = content.select_one("h1")
    return heading.get_text().strip() if heading else ""


def page_html(content: BeautifulSoup, navigation: str = "") -> str:
    """`navigation` is the links to other pages. Each list is at the side, or folded at the top if narrow."""
    headings = content.select("h2[id], h3[id]")
    sections = "".join(
        f'<a class="{heading.name}" href="#{quote(str(heading["id"]))}">{escape(_label(heading))}</a>'
        for heading in headings
    )
    pages = menu = contents = folded_contents = ""
    if navigation:
        pages = f'<nav class="pages">{navigation}</nav>'
        menu = f'<details class="menu"><summary>aggfit: all pages</summary><nav>{navigation}</nav></details>'
    if len(headings) > 1:
        contents = f'<nav class="sections"><h2>On this page</h2>{sections}</nav>'
        folded_contents = (
            f'<details class="contents"><summary>On this page</summary><nav>{sections}</nav></details>'
        )
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_OFFLINE}">
<title>{escape(title_of(content) or "aggfit")}</title>
<style>{_styles()}</style>
</head>
<body>
{pages}
<main>
{menu}{folded_contents}
{content}
</main>
{contents}
</body>
</html>
"""


def _label(heading: Tag) -> str:
    """In the list, a method stands under its class, so it needn't repeat that name."""
    parent = heading.find_previous("h2")
    return heading.get_text().removeprefix(f"{parent.get_text()}." if parent else "")


@cache
def _styles() -> str:
    colours = HtmlFormatter(style="xcode").get_token_style_defs(".code")
    return "\n".join([Path(__file__).with_name("style.css").read_text(encoding="utf-8"), *colours])

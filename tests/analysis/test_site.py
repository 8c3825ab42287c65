import re
from importlib import import_module
from inspect import ismodule
from os.path import normpath
from pathlib import Path
from urllib.parse import unquote, urlsplit

import nbformat
import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup, SoupStrainer
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from analysis.reporting import figures, overview
from analysis.site.build import build_site

ROOT = Path(__file__).parents[2]
PHONE, DESKTOP = {"width": 390, "height": 800}, {"width": 1400, "height": 900}
INSPECT = r"""() => {
    const all = selector => [...document.querySelectorAll(selector)];
    const box = element => element.getBoundingClientRect();
    const prose = document.querySelector("article").cloneNode(true);
    prose.querySelectorAll("pre, code, math, style").forEach(element => element.remove());
    return {
        images: all("article img").map(image => image.naturalWidth > 0),
        formulas: all("article math").map(math => box(math).width > 0),
        fractions: all("article mfrac").map(f => box(f.children[0]).top < box(f.children[1]).top),
        raw_latex: prose.textContent.match(/\$[^$\s][^$\n]*[\\^_][^$\n]*\$|\\[a-z]{3,}/g),
        paper_columns: all("th").filter(cell => cell.textContent.endsWith(", paper")).length,
        too_wide: document.documentElement.scrollWidth > innerWidth,
    };
}"""


def article(page):
    return BeautifulSoup(page.read_text(encoding="utf-8"), "html.parser", parse_only=SoupStrainer("article"))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    assert build_site(ROOT, folder / "built") == []
    return (folder / "built").rename(folder / "moved with a space")


@pytest.fixture
def phone(browser, site):
    """A tab with no network, which must ask for nothing outside the site's folder and log no error."""
    tab, faults = browser.new_page(offline=True, viewport=PHONE), []
    tab.on(
        "request", lambda request: request.url.startswith(f"{site.as_uri()}/") or faults.append(request.url)
    )
    tab.on("console", lambda message: message.type == "error" and faults.append(message.text))
    tab.on("pageerror", faults.append)
    yield tab
    tab.close()
    assert faults == []


def test_the_menu_has_every_page_and_each_fits_a_phone(site, phone):
    phone.goto((site / "index.html").as_uri())
    menu = phone.eval_on_selector_all(".sidebar-tree a", "links => links.map(link => link.href)")
    sources = [*ROOT.glob("docs/**/*.md"), *ROOT.glob("notebooks/[!.]*/*.ipynb"), ROOT / "figures/claims.md"]
    assert {(site / path.relative_to(ROOT)).with_suffix(".html").as_uri() for path in sources} <= set(menu)

    shown = set()
    for address in [*menu, (site / "analysis/reporting/layout.py.html").as_uri()]:
        phone.goto(address)
        found = phone.evaluate(INSPECT)
        assert all(found["images"] + found["formulas"] + found["fractions"]), address
        assert not (found["too_wide"] or found["raw_latex"] or found["paper_columns"]), address
        shown |= {kind for kind in found if found[kind]}
    assert shown == {"images", "formulas", "fractions"}


def test_every_link_arrives_and_every_page_has_its_own_title(site):
    pages = {path: path.read_text(encoding="utf-8") for path in site.rglob("*.html")}
    files = set(site.rglob("*"))
    for path, page in pages.items():
        for link in map(urlsplit, set(re.findall(r'<a [^>]*href="([^":]*)"', page))):
            target = Path(normpath(path.parent / unquote(link.path))) if link.path else path
            assert target in files, (path, link)
            assert not link.fragment or f'id="{unquote(link.fragment)}"' in pages[target], (path, link)
    titles = [re.search("<title>(.*?)</title>", page)[1] for page in pages.values()]
    assert [title for title in titles if titles.count(title) > 1] == []


@pytest.mark.parametrize("width", [1320, 1400, 1500])
def test_no_width_of_a_desktop_scrolls_sideways(site, phone, width):
    phone.set_viewport_size(DESKTOP | {"width": width})
    phone.goto((site / "notebooks/index.html").as_uri())
    assert phone.evaluate("document.documentElement.scrollWidth") <= width


def test_search_finds_a_page(site, phone):
    phone.set_viewport_size(DESKTOP)
    phone.goto((site / "index.html").as_uri())
    phone.fill("input[name=q]", "licence gurobi")
    phone.keyboard.press("Enter")
    phone.click("ul.search a[href^='docs/solvers.html']")
    phone.wait_for_url("**/docs/solvers.html*")
    assert "Gurobi" in phone.inner_text("article")


def test_the_first_link_skips_the_menu(site, phone):
    phone.goto((site / "docs/tutorial.html").as_uri())
    phone.keyboard.press("Tab")
    phone.keyboard.press("Enter")
    assert phone.evaluate("document.querySelector(':target').tagName") == "ARTICLE"


@pytest.mark.parametrize("name", ["index.html", "notebooks/index.html"])
def test_in_the_dark_a_phone_shows_the_overview_panel_by_panel(site, phone, name):
    phone.emulate_media(color_scheme="dark")
    phone.goto((site / name).as_uri())
    panels = phone.locator(".panels img").all()
    assert len(panels) > 8 and all(panel.bounding_box()["width"] > 340 for panel in panels)
    background = "element => getComputedStyle(element).backgroundColor"
    assert (
        panels[0].evaluate(background) == "rgb(255, 255, 255)" != phone.locator("body").evaluate(background)
    )


def test_a_figure_opens_with_its_caption(site, phone):
    phone.goto((site / "figures/claims.html").as_uri())
    phone.locator("article a", has_text="Figure 1").first.click()
    phone.wait_for_url("**/figures/herin_figure1.html")
    assert phone.inner_text("h1").startswith("Herin, Figure 1: true and learned masses")
    phone.click("article img")
    assert phone.inner_text("dialog p") == "Herin, Figure 1: true and learned masses"
    assert phone.locator("dialog img").bounding_box()["width"] > 1.5 * PHONE["width"]


def test_the_overview_is_cut_between_its_panels(tmp_path):
    trials = pd.DataFrame({"n": [4, 4, 8, 8], "method": "l1", "error": [1.0, 2, 3, 4]})
    labels = [("n", ""), ("n", "Error"), ("A label\nof\nfour\nlines", "")]
    panels = [overview.Panel("herin_table3", trials, "n", "error", {"l1": "a"}, *pair) for pair in labels]
    figures.save(tmp_path / "overview", overview.draw(panels), pdf=False)
    pieces = [np.asarray(piece.convert("L")) for piece in overview.cut(tmp_path / "overview.png")]
    assert len(pieces) == len(panels) + 1
    assert all(piece[[0, -1]].min() == piece[:, [0, -1]].min() == 255 for piece in pieces)


def test_the_reference_has_every_public_name_and_none_of_scikit_learns(site):
    pages = {path.stem: article(path) for path in site.glob("reference/*.html")}
    entries = {entry["id"] for page in pages.values() for entry in page.select("dt[id]")}
    assert {"aggfit.papers.herin", "aggfit.papers.beliakov", "analysis.workbench"} <= set(pages)
    for module in pages:
        package = import_module(module)
        names = [name for name in getattr(package, "__all__", []) if not ismodule(getattr(package, name))]
        public = {f"{module}.{name}" for name in names}
        assert public <= entries | set(pages)
    assert {"aggfit.ChoquetRanker.predict", "aggfit.ChoquetModel.__call__"} <= entries
    assert "aggfit.plots.plot_masses" in entries
    assert not [name for name in entries if "get_params" in name or name.endswith("_request")]
    assert pages["aggfit"].select("dd p a[href='#aggfit.ChoquetRanker']")
    assert pages["aggfit"].find("strong", string="classes_")
    assert not pages["aggfit"].select(".problematic")


FAULTS = {
    "[a](gone.md)": "gone.md",
    "[a](../../)": "../../",
    "[a](a.md#nowhere)": "nowhere",
    "[a](#elsewhere)": "elsewhere",
    "![a](gone.png)": "gone.png",
    "![a](https://example.org/a.png)": "needs the network",
    r"$\frac{1}$": "can't typeset",
}


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """The site of a small project whose only faults are in docs/faults.md, and what the build reported."""
    outputs = [
        new_output("stream", text="10%"),
        new_output("stream", text="\r100% <b>\n"),
        new_output("display_data", {"text/markdown": "## Price, new\n" r"\$\<i\>\$ is $\frac{1}{2}$"}),
        new_output("display_data", {"image/svg+xml": '<svg xmlns="http://www.w3.org/2000/svg"/>'}),
        new_output("display_data", {"text/html": "<table><tr><td>7</td></tr></table>"}),
    ]
    cells = [new_markdown_cell("# Cars\n[Down](#Price,-new)"), new_code_cell("x = 1", outputs=outputs)]
    files = {
        "README.md": "# Front\n\n[Table](figures/t.md)\n\n"
        "[It](figures/t.md), [code](lib/), [b](docs/a.md#Use-1), [data](data/d.csv).\n\n"
        "| Page |\n|-|\n| [c](docs/faults.md) |\n| [a](docs/a.md) |",
        "docs/a.md": "# A\n## Use\n## Use\n$5 or $6\n\n$$x = 1 \\tag{3}$$\n\n![A dot](dot.svg)",
        "docs/dot.svg": '<svg xmlns="http://www.w3.org/2000/svg"/>',
        "docs/faults.md": "\n\n".join(["# Faults", *FAULTS]),
        "data/d.csv": "1,2",
        "figures/t.md": "| n | *a*, paper | *a*, ours |\n|-|-|-|\n| 4 | > 3 h | 2 |",
        "figures/rivals/my_own.md": "Mine.",
        "lib/a.py": "answer = 42",
        "notebooks/new/cars.ipynb": nbformat.writes(new_notebook(cells=cells)),
    }
    root = tmp_path_factory.mktemp("a project")
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("analysis.site.pages.MODULES", [])
        return root / "site", build_site(root, root / "site")


def test_each_fault_is_reported_with_its_page(small):
    _, problems = small
    assert len(problems) == len(FAULTS) and all(problem.startswith("docs/faults.md") for problem in problems)
    assert all(any(fault in problem for problem in problems) for fault in FAULTS.values())


def test_a_notebooks_outputs_are_shown(small):
    page = article(small[0] / "notebooks/new/cars.html")
    assert [block.get_text().strip() for block in page.select("pre")] == ["x = 1", "100% <b>"]
    assert page.select_one("#price-new p").get_text().startswith("$<i>$ is")
    assert page.select("#price-new mfrac") and page.td.get_text() == "7" and page.img["alt"] == "Price, new"


def test_links_reach_tables_sources_data_and_repeated_headings(small):
    site, _ = small
    table, code, heading, data = (
        link["href"] for link in article(site / "index.html").select("section > p a")
    )
    assert (table, code) == ("figures/t.html", "lib.html")
    assert f"#{article(site / 'docs/a.html').select('section section')[1]['id']}" in heading
    assert (site / data).read_text() == "1,2"
    assert "answer = 42" in article(site / article(site / code).a["href"]).get_text()


def test_a_lone_link_gives_way_to_its_table_with_the_papers_row_above_ours(small):
    table = article(small[0] / "index.html").table
    rows = [[cell.get_text() for cell in row.select("th, td")] for row in table.select("tr")]
    assert rows == [["n", "", "a"], ["4", "paper", "> 3 h"], ["", "ours", "2"]]


def test_prices_stay_text_equations_keep_their_number_and_pictures_their_caption(small):
    page = article(small[0] / "docs/a.html")
    assert [paragraph.get_text() for paragraph in page.select("p")] == ["$5 or $6", "A dot"]
    assert page.math.find("mtext", string="(3)")


def test_new_folders_are_found_and_the_menu_follows_the_readmes_table(small):
    gallery = BeautifulSoup((small[0] / "figures/contents.html").read_text("utf-8"), "html.parser")
    assert [link.get_text() for link in gallery.select(".sidebar-tree a")][-3:] == ["Faults", "A", "Cars"]
    headings = [heading.contents[0] for heading in gallery.select("article :is(h2, h3)")]
    assert headings == ["The papers", "T", "Rivals", "My own"]


@pytest.mark.parametrize(
    ("module", "name", "line"),
    [
        ("aggfit.papers.herin", "reweight", "def reweight("),
        ("aggfit", "ChoquetRanker", "class ChoquetRanker("),
    ],
)
def test_an_entry_of_the_reference_links_to_its_source(site, phone, module, name, line):
    phone.goto((site / f"reference/{module}.html").as_uri())
    phone.click(f"[id='{module}.{name}'] .viewcode-link")
    assert line in phone.inner_text(":target")


@pytest.mark.parametrize("screen", [{"width": 1280, "height": 800}, {"width": 390, "height": 720}])
def test_the_front_page_opens_on_the_verdicts(site, phone, screen):
    phone.set_viewport_size(screen)
    phone.goto((site / "index.html").as_uri())
    for words in ["Herin mostly holds", "Two lesser claims fail", "Beliakov holds"]:
        box = phone.get_by_text(words).bounding_box()
        assert box["y"] + box["height"] < screen["height"], words

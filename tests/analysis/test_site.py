import shutil
from pathlib import Path
from urllib.parse import unquote, urldefrag

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output
from playwright.sync_api import sync_playwright

import aggfit
from analysis.site.build import build_site
from analysis.site.markup import markdown_html
from analysis.site.notebook import notebook_html
from analysis.site.page import page_html, parse
from analysis.site.reference import docstring_html, reference_html

ROOT = Path(__file__).parents[2]
PHONE, DESKTOP = {"width": 390, "height": 800}, {"width": 1280, "height": 800}
INSPECT = r"""() => {
    const all = selector => [...document.querySelectorAll(selector)];
    const box = element => element.getBoundingClientRect();
    const prose = document.querySelector("main").cloneNode(true);
    prose.querySelectorAll("pre, code, math, style").forEach(element => element.remove());
    return {
        links: all("a[href^='#'], a[href]:not([href*=':'])").map(link => link.href),
        anchors: all("[id]").map(element => element.id),
        images: all("img").map(image => image.naturalWidth > 0),
        formulas: all("math").map(math => box(math).width > 0),
        fractions: all("mfrac").map(f => box(f.children[0]).top < box(f.children[1]).top),
        raw_latex: prose.textContent.match(/\$[^$\s][^$\n]*[\\^_][^$\n]*\$|\\[a-z]{3,}/g),
        menu_top: Math.min(...all(".menu, .pages").filter(e => e.checkVisibility()).map(e => box(e).top)),
        paper_columns: all("th").filter(cell => cell.textContent.endsWith(", paper")).length,
        no_cue: all(".scroll").filter(e => e.checkVisibility() && e.scrollWidth > e.clientWidth + 1)
            .filter(e => getComputedStyle(e, "::before").height == "0px").length,
        too_wide: document.documentElement.scrollWidth > innerWidth,
    };
}"""


@pytest.fixture(scope="module")
def browser():
    executable = next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )
    if executable is None:
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable)


@pytest.fixture
def page(browser):
    """A tab with no network, which must ask for nothing but files and log no error."""
    tab, faults = browser.new_page(offline=True), []
    tab.on("request", lambda request: request.url.startswith("file:") or faults.append(request.url))
    tab.on("console", lambda message: message.type == "error" and faults.append(message.text))
    yield tab
    tab.close()
    assert faults == []


def project(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def test_the_real_site_works_from_a_folder(page, tmp_path):
    assert build_site(ROOT, tmp_path / "built") == []
    site = (tmp_path / "built").rename(tmp_path / "moved with a space")
    seen = {}
    for path in site.rglob("*.html"):
        page.goto(path.as_uri())
        seen[path.as_uri()] = page.evaluate(INSPECT)
        page.set_viewport_size(PHONE)
        page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
        narrow = page.evaluate(INSPECT)
        assert not (narrow["too_wide"] or narrow["paper_columns"] or narrow["no_cue"]), path
        assert narrow["menu_top"] < 50, path
        page.set_viewport_size(DESKTOP)

    files = {path.as_uri() for path in site.rglob("*")}
    for address, found in seen.items():
        assert all(found["images"] + found["formulas"] + found["fractions"]), address
        assert not found["raw_latex"] and not found["too_wide"], address
        for target, anchor in map(urldefrag, found["links"]):
            assert target in files, address
            assert not anchor or unquote(anchor) in seen[target]["anchors"], address
    assert all(any(found[kind] for found in seen.values()) for kind in ("images", "formulas", "fractions"))

    sources = [
        *ROOT.glob("docs/*.md"),
        *ROOT.glob("notebooks/*.ipynb"),
        *ROOT.glob("notebooks/[!.]*/*.ipynb"),
    ]
    expected = {(site / source.relative_to(ROOT)).with_suffix(".html").as_uri() for source in sources}
    assert expected <= set(seen[(site / "index.html").as_uri()]["links"])


def test_a_notebooks_outputs_are_shown(page, tmp_path):
    picture = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>'
    outputs = [
        new_output("stream", text="10%"),
        new_output("stream", text="\r100% <b>\n"),
        new_output("display_data", {"image/svg+xml": picture}),
        new_output("display_data", {"text/markdown": r"Price \$\<i\>\$ is $\frac{1}{2}$"}),
    ]
    cells = [new_markdown_cell("# Cars"), new_code_cell("x = 1", outputs=outputs)]
    nbformat.write(new_notebook(cells=cells), tmp_path / "cars.ipynb")
    (tmp_path / "cars.html").write_text(page_html(parse(notebook_html(tmp_path / "cars.ipynb"))), "utf-8")

    page.goto((tmp_path / "cars.html").as_uri())
    found = page.evaluate(INSPECT)
    assert (page.title(), found["images"], found["fractions"]) == ("Cars", [True], [True])
    assert page.locator("pre.output").all_inner_texts() == ["100% <b>"]
    assert page.inner_text("p").startswith("Price $<i>$ is")


@pytest.mark.parametrize(
    ("readme", "fault"),
    [
        ("[a](docs/gone.md)", "docs/gone.md is not in the project"),
        ("[a](../)", "../ is not in the project"),
        ("[a](docs/page.md#gone)", "names no heading"),
        ("![a](https://example.org/a.png)", "needs the network"),
        (r"$\frac{1}$", "can't typeset"),
    ],
)
def test_faults_are_reported(tmp_path, readme, fault):
    root = project(tmp_path / "project", {"README.md": readme, "docs/page.md": "# Page"})
    (problem,) = build_site(root, tmp_path / "site")
    assert problem.startswith("README.md: ") and fault in problem


def test_links_reach_tables_sources_and_repeated_headings(tmp_path):
    files = {
        "README.md": "[Table](figures/t.md)\n\n[It](figures/t.md), [code](lib/), [b](docs/a.md#Use-1).",
        "docs/a.md": "# A\n## Use\n## Use",
        "figures/t.md": "| x |\n|---|\n| 42 |",
        "lib/a.py": "answer = 42",
    }
    assert build_site(project(tmp_path / "project", files), tmp_path / "site") == []
    front = parse((tmp_path / "site/index.html").read_text())
    assert [cell.get_text() for cell in front.select("td")] == ["42"]
    links = [link["href"] for link in front.select("main > p a")]
    assert links == ["figures/t.html", "lib/contents.html", "docs/a.html#use-1"]
    assert "answer = 42" in parse((tmp_path / "site/lib/a.py.html").read_text()).get_text()


def test_prices_stay_text_and_equations_keep_their_number():
    assert markdown_html("$5 or $6") == "<p>$5 or $6</p>\n"
    assert "<mtext>(3)</mtext>" in markdown_html(r"$$x = 1 \tag{3}$$")


def test_the_papers_row_goes_above_ours():
    table = parse(markdown_html("| n | *a*, paper | *a*, ours |\n|-|-|-|\n| 4 | > 3 h | 2 |"))
    rows = [[cell.get_text() for cell in row.select("th, td")] for row in table.select("tr")]
    assert rows == [["n", "", "a"], ["4", "paper", "> 3 h"], ["", "ours", "2"]]


def test_the_menu_follows_the_readmes_table_and_the_gallery_has_titles(tmp_path):
    files = {f"docs/{name}.md": f"# {name}" for name in "abc"} | {
        "README.md": "See [b](docs/b.md).\n\n| Page |\n|-|\n| [c](docs/c.md) |\n| [b](docs/b.md) |",
        "figures/herin_table3.md": "Errors.",
        "figures/beyond/my_own.md": "Mine.",
    }
    assert build_site(project(tmp_path / "project", files), tmp_path / "site") == []
    gallery = parse((tmp_path / "site/figures/contents.html").read_text())
    assert [link.get_text() for link in gallery.select(".pages a")][-3:] == ["c", "b", "a"]
    titles = ["The papers", "Herin, Table 3: test error", "Beyond the papers", "My own"]
    assert [link.get_text() for link in gallery.select(".contents a")] == titles


def test_the_reference_has_every_public_name_and_none_of_scikit_learns():
    headings = {heading.get_text() for heading in parse(reference_html()).select("[id]")}
    assert set(aggfit.__all__) - {"plots"} <= headings
    assert {"ChoquetRanker.fit_pairs", "ChoquetRanker.predict", "ChoquetModel.__call__"} <= headings
    assert {"plot_masses", "Solver", "BACKENDS"} <= headings
    assert not [name for name in headings if "get_params" in name or name.endswith("_request")]


def test_a_docstring_keeps_its_sections_and_examples():
    sections = {
        "Parameters": "x : float\n    Where a < b.",
        "Returns": "int\n    The count.",
        "Examples": "First:\n\n>>> f(1)\n<Axes: >\n\nThen more.",
    }
    text = "Sum *it*\nup." + "".join(f"\n\n{k}\n{'-' * len(k)}\n{v}" for k, v in sections.items())
    page = parse(docstring_html(text))
    assert page.select_one("pre").get_text() == ">>> f(1)\n<Axes: >"
    assert " ".join(page.get_text().split()) == (
        "Sum it up. Parameters x : floatWhere a < b. Returns intThe count. "
        "Examples First: >>> f(1) <Axes: > Then more."
    )

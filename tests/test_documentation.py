"""The README's and the manual's examples run and print what is shown, and the code that they name exists."""

import ast
import re
import shutil
from itertools import pairwise
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from matplotlib import pyplot as plt

from aggfit.choquet.learners.table import LEARNERS

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
FLATS = "analysis/own_data/flats.csv"


def examples(page):
    """Each block's code, and its output if a text block comes next.

    The code is padded, so that a traceback gives its line in the page.
    """
    tokens = MarkdownIt().parse(page.read_text(encoding="utf-8"))
    return [
        ("\n" * (block.map[0] + 1) + block.content, after.content if is_fence(after, "text") else None)
        for block, after in pairwise([*tokens, None])
        if is_fence(block, "python")
    ]


def is_fence(token, language):
    return token is not None and token.type == "fence" and token.info.strip() == language


PAGES = [ROOT / "README.md", *filter(examples, sorted(DOCS.glob("*.md")))]


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """A folder with the tutorial's table. Afterwards, any learner that a page added is gone."""
    (tmp_path / FLATS).parent.mkdir(parents=True)
    shutil.copy(ROOT / FLATS, tmp_path / FLATS)
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    learners = dict(LEARNERS)
    yield
    LEARNERS.clear()
    LEARNERS.update(learners)
    plt.close("all")


@pytest.mark.usefixtures("scratch")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, capsys):
    blocks = examples(page)
    assert blocks, f"{page.name} has lost its example"
    namespace = {"__name__": "example"}
    for code, shown in blocks:
        exec(compile(code, str(page), "exec"), namespace)
        printed = capsys.readouterr().out
        if shown is not None:
            assert printed.split() == shown.split()


def defined_in(scope):
    """The names that a module or a class defines, with `Class.method` for those inside a class."""
    for node in scope.body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name
        if isinstance(node, ast.ClassDef):
            yield from (f"{node.name}.{name}" for name in defined_in(node))
        if isinstance(node, ast.AnnAssign):
            yield ast.unparse(node.target)


@pytest.mark.parametrize("page", ["code.md", "algorithms.md", "extending.md", "fitting.md"])
def test_each_linked_file_and_function_exists(page):
    links = re.findall(r"\[`([^`]+)`\]\(([^)]+\.py)\)", (DOCS / page).read_text(encoding="utf-8"))
    assert links
    for name, target in links:
        module = ast.parse((DOCS / target).read_text(encoding="utf-8"))
        assert target.endswith(f"/{name}") or name in defined_in(module), f"{target} has no {name}"


def rows_under(heading):
    """The cells of the table in one section of the map, without its header."""
    section = (DOCS / "code.md").read_text(encoding="utf-8").split(f"# {heading}\n")[1].split("\n#")[0]
    return [line.split("|")[1:-1] for line in section.splitlines() if line.startswith("|")][2:]


@pytest.mark.parametrize(("paper", "equations"), [("Herin", 14), ("Beliakov", 6)])
def test_the_map_gives_every_equation_a_function(paper, equations):
    linked = " ".join(row[0] for row in rows_under(paper) if "`](../" in row[2] + row[3])
    assert set(map(int, re.findall(r"\((\d+)\)", linked))) == set(range(1, equations + 1))

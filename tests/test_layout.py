"""What the import contracts in pyproject.toml can't see."""

import ast
import subprocess
import sys
from collections import Counter
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
STUBS = sorted(ROOT.glob("lib/**/__init__.pyi"))


def trees(*folders):
    return [ast.parse(path.read_bytes()) for folder in folders for path in (ROOT / folder).rglob("*.py")]


def test_no_two_classes_share_a_name():
    classes = [node for tree in trees("lib", "cli", "analysis") for node in tree.body]
    counts = Counter(node.name for node in classes if isinstance(node, ast.ClassDef))
    assert [name for name, count in counts.items() if count > 1] == []


@pytest.mark.parametrize("stub", STUBS, ids=lambda stub: stub.parent.name)
def test_every_public_name_loads(stub):
    package = import_module(".".join(stub.parent.relative_to(ROOT / "lib").parts))
    assert package.__all__
    assert [name for name in package.__all__ if not hasattr(package, name)] == []


def test_an_import_loads_only_what_is_asked_for():
    script = "import sys, aggfit; print(*sys.modules); import aggfit.papers; print(*sys.modules)"
    bare, papers = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()
    assert "numpy" not in bare.split()
    assert "aggfit.papers.herin" in papers.split()
    unwanted = (
        "aggfit.choquet.estimators",
        "aggfit.choquet.learners.search",
        "aggfit.means",
        "aggfit.tables",
    )
    assert [name for name in papers.split() if name.startswith((*unwanted, "openpyxl", "matplotlib"))] == []

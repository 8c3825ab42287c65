"""What `pip install` delivers."""

import subprocess
import sys
import zipfile
from email import message_from_bytes
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    command = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder]
    subprocess.run(command, cwd=ROOT, check=True)
    (path,) = folder.glob("*.whl")
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_holds_the_library_and_the_command_and_nothing_else(wheel):
    pages = [path for kind in ("html", "css", "js") for path in ROOT.glob(f"cli/aggfit_cli/output/*.{kind}")]
    sources = [
        *ROOT.glob("lib/aggfit/**/*.py"),
        *ROOT.glob("lib/aggfit/**/*.pyi"),
        *ROOT.glob("cli/aggfit_cli/**/*.py"),
        *pages,
    ]
    library = {"/".join(path.relative_to(ROOT).parts[1:]) for path in sources}
    assert {name for name in wheel if ".dist-info/" not in name} == library | {"aggfit/py.typed"}


def test_installs_the_command(wheel):
    (scripts,) = (content for name, content in wheel.items() if name.endswith("/entry_points.txt"))
    assert b"aggfit = aggfit_cli.__main__:main" in scripts


def test_carries_the_licence(wheel):
    (licence,) = (content for name, content in wheel.items() if name.endswith("/LICENSE"))
    assert licence.startswith(b"MIT License")


def test_jupyter_is_only_an_extra(wheel):
    (metadata,) = (content for name, content in wheel.items() if name.endswith("/METADATA"))
    requirements = [Requirement(line) for line in message_from_bytes(metadata).get_all("Requires-Dist")]
    prefixes = ("ipy", "jupyter", "nb", "notebook", "papermill")
    jupyter = [requirement for requirement in requirements if requirement.name.lower().startswith(prefixes)]
    assert jupyter
    assert all("extra ==" in str(requirement.marker) for requirement in jupyter)

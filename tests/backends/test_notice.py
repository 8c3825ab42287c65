"""What a make run shows when its notebooks fall back from Gurobi."""

import subprocess
import sys

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from analysis.reporting import audit

FALL_BACK = (
    "import sys; sys.modules['gurobipy'] = None; from aggfit.backends import Program, Solver; "
    "Solver().solve(Program([1], 0, 1))"
)
IN_A_WORKER = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {FALL_BACK!r}], check=True)"


@pytest.fixture
def terminal_after(tmp_path, monkeypatch):
    def run(*sources):
        monkeypatch.delenv("PYTEST_CURRENT_TEST")  # a kernel that sees this captures no low-level output
        path = tmp_path / "notebooks" / "essay.ipynb"
        path.parent.mkdir()
        kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
        cells = [new_code_cell(source) for source in sources]
        nbformat.write(new_notebook(cells=cells, metadata={"kernelspec": kernel}), path)
        command = [sys.executable, "-m", "analysis.execute", "--refresh", path]
        return subprocess.run(command, capture_output=True, text=True, check=True).stderr

    monkeypatch.setenv("AGGFIT_FALLBACK_FLAG", str(tmp_path / "flag"))
    return run


def test_a_worker_and_its_kernel_say_one_sentence_between_them(terminal_after):
    (line,) = terminal_after(IN_A_WORKER, FALL_BACK).strip().splitlines()
    assert line.startswith("Falling back from Gurobi")


def test_the_audit_finds_the_sentence_in_a_notebook(terminal_after, tmp_path):
    assert terminal_after(FALL_BACK, "import time; time.sleep(1)").count("Falling back") == 1
    assert "notebooks/essay.ipynb shows another backend" in list(audit.faults(tmp_path))


def test_the_notice_of_compiling_reaches_the_terminal_and_not_the_notebook(terminal_after, tmp_path):
    # In a file of its own, since numba would keep a cell's machine code for the next run of this test.
    (tmp_path / "slow.py").write_text(
        "from aggfit.choquet.learners.search.sampler import _NOTICE\n"
        "from aggfit.core.compiled import compiled\n"
        "compiled(notice=_NOTICE)(lambda: None)()"
    )
    slow = f"import sys; sys.path.append({str(tmp_path)!r}); import slow"
    (line,) = terminal_after(slow, "import time; time.sleep(1)").strip().splitlines()
    assert line.startswith("Compiling")
    notebook = nbformat.read(tmp_path / "notebooks" / "essay.ipynb", as_version=4)
    assert [cell.outputs for cell in notebook.cells] == [[], []]

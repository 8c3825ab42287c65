import os
import re
import sys
import tempfile

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from analysis import execute


@pytest.fixture
def notebook(tmp_path, monkeypatch):
    monkeypatch.setattr(execute, "BUILD", tmp_path / "build")
    cells = [
        new_code_cell("profile = 'stored'\ntol = 1\nsizes = []", metadata={"tags": ["parameters"]}),
        new_code_cell("import sys; print(profile, 1 / tol, sizes, sys.executable)"),
    ]
    path = tmp_path / "a folder" / "essay.ipynb"
    path.parent.mkdir()
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    nbformat.write(new_notebook(cells=cells, metadata={"kernelspec": kernel}), path)
    return path


def test_parameters_arrive_typed_in_this_environments_kernel(notebook, tmp_path, monkeypatch):
    users_kernel = tmp_path / "jupyter" / "kernels" / "python3"
    users_kernel.mkdir(parents=True)
    (users_kernel / "kernel.json").write_text(
        '{"argv": ["false"], "display_name": "x", "language": "python"}'
    )
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path / "jupyter"))
    execute.main([str(notebook), "--profile", "quick", "--jobs", "2", "-p", "tol=1e-2", "-p", "sizes=[4,8]"])
    copy = tmp_path / "build" / "notebooks" / "quick" / "essay.ipynb"
    assert nbformat.read(copy, 4).cells[-1].outputs[0].text == f"quick 100.0 [4, 8] {sys.executable}\n"
    assert "papermill" not in copy.read_text()


def test_a_misspelt_parameter_is_an_error(notebook):
    with pytest.raises(SystemExit, match="Did you mean 'sizes'"):
        execute.main([str(notebook), "-p", "size=3"])


def test_a_failed_run_leaves_no_notebook_that_looks_whole(notebook, tmp_path):
    with pytest.raises(SystemExit, match="ZeroDivisionError"):
        execute.main([str(notebook), "-p", "tol=0"])
    assert list(tmp_path.rglob("*.ipynb")) == [notebook]


def test_braces_in_a_path_are_only_text(notebook, tmp_path):
    name = "{} {profile} a{b"
    moved = notebook.parent.rename(tmp_path / name) / notebook.name
    moved = moved.rename(moved.with_stem(name))
    destination = tmp_path / "out" / name / moved.name
    execute.execute(moved, destination, {"profile": name})
    assert nbformat.read(destination, 4).cells[-1].outputs[0].text.startswith(f"{name} 1.0")


def test_a_dead_kernel_gives_a_message(notebook):
    nbformat.write(new_notebook(cells=[new_code_cell("import os; os._exit(1)")]), notebook)
    with pytest.raises(SystemExit, match=r"essay\.ipynb: the kernel died"):
        execute.main([str(notebook)])


def test_a_second_run_writes_the_same_notebook(notebook, tmp_path):
    copies = [tmp_path / "first.ipynb", tmp_path / "second.ipynb"]
    for copy in copies:
        execute.execute(notebook, copy, {"tol": 2})
    assert copies[0].read_text() == copies[1].read_text()


def test_only_notebooks_with_no_trial_to_compute_run_side_by_side(notebook, tmp_path, monkeypatch, capfd):
    monkeypatch.setattr(execute, "CACHE", tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    (tmp_path / "mine.py").write_text("def trial(backend): return {'answer': 42}")
    computing = notebook.with_stem("computing")
    content = nbformat.read(notebook, 4)
    content.cells[-1].source = (
        "import mine, pathlib; from analysis.harness.runner import run_trials\n"
        "run_trials(mine.trial, [{}], backend='open', folder=pathlib.Path('trials'))[0]['rows']"
    )
    nbformat.write(content, computing)

    execute.main([str(computing), str(notebook), "--side-by-side", "--jobs", "2"])
    finished = re.findall(r"(\w+)\.ipynb executed", capfd.readouterr().out)
    assert finished == ["essay", "computing"]
    assert "'answer': 42" in (tmp_path / "build/notebooks/stored/computing.ipynb").read_text()


def test_a_failure_side_by_side_names_its_notebook(notebook, tmp_path, monkeypatch):
    monkeypatch.setattr(execute, "CACHE", tmp_path)
    with pytest.raises(SystemExit, match=r"(?s)essay\.ipynb: .*ZeroDivisionError"):
        execute.main([str(notebook), str(notebook), "--side-by-side", "--jobs", "2", "-p", "tol=0"])


def test_a_long_temporary_folder_stops_no_kernel(notebook, tmp_path, monkeypatch):
    (long := tmp_path / ("long" * 30)).mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(long))
    execute.execute(notebook, tmp_path / "copy.ipynb", {})
    assert nbformat.read(tmp_path / "copy.ipynb", 4).cells[-1].outputs[0].text.startswith("stored 1.0")


def test_a_setting_that_make_split_at_a_space_says_so(notebook, capsys):
    with pytest.raises(SystemExit):
        execute.main([str(notebook), "-p", "sizes=[4,", "-p", "6]"])
    assert "with no space, as in sizes=[4,6]" in capsys.readouterr().err

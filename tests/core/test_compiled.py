import os
import subprocess
import sys

import pytest

CALLER = """
from aggfit.core.compiled import compiled
from callee import rate

@compiled()
def total(x):
    return x * rate()

print(total(1), len(total.stats.cache_hits))
"""
CALLEE = """
from aggfit.core.compiled import compiled

@compiled()
def rate():
    return {}
"""
SLOW = """
from aggfit.core.compiled import compiled

@compiled(notice="Please wait.")
def double(x):
    return 2 * x

print(double(1), double(1.5))
"""
UNCOMPILED = """
import numpy as np
from aggfit import ChoquetRanker
from aggfit.choquet.learners.search import posterior

posterior.MIN_STEPS = 4000
posterior.STEPS_PER_CRITERION = 0
X = np.random.default_rng(0).random((16, 2))
for method in ("reweighted_l2", "search"):
    print(ChoquetRanker(method, C=100, backend="open").fit(X, X.min(axis=1)).score(X, X.min(axis=1)))
"""


def start(folder, **variables):
    unwanted = ("NUMBA_CACHE_DIR", "AGGFIT_FALLBACK_FLAG")
    environment = {name: value for name, value in os.environ.items() if name not in unwanted}
    command = [sys.executable, "-B", "caller.py"]
    return subprocess.run(command, cwd=folder, env=environment | variables, capture_output=True, text=True)


def run(folder, **variables):
    done = start(folder, **variables)
    assert done.stderr == ""
    return done.stdout.split()


def test_the_cache_serves_until_a_called_file_changes(tmp_path):
    (tmp_path / "caller.py").write_text(CALLER)
    (tmp_path / "callee.py").write_text(CALLEE.format(2))
    assert [run(tmp_path), run(tmp_path)] == [["2", "0"], ["2", "1"]]
    (tmp_path / "callee.py").write_text(CALLEE.format(3))
    assert run(tmp_path) == ["3", "0"]


def test_code_runs_where_no_folder_is_writable(tmp_path):
    (tmp_path / "caller.py").write_text(CALLER)
    (tmp_path / "callee.py").write_text(CALLEE.format(2))
    blocked = tmp_path / "__pycache__"
    blocked.touch()  # a file in a folder's place stops root too
    assert run(tmp_path, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == ["2", "0"]
    assert not list(tmp_path.rglob("*.nbi"))


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("damage", ["empty", "unwritable"])
def test_a_damaged_cache_costs_only_time(tmp_path, suffix, damage):
    (tmp_path / "caller.py").write_text(CALLER)
    (tmp_path / "callee.py").write_text(CALLEE.format(2))
    run(tmp_path)
    for path in list(tmp_path.rglob(f"*.{suffix}")):
        path.unlink()
        path.touch() if damage == "empty" else path.mkdir()  # a folder in a file's place stops root too
    assert run(tmp_path) == ["2", "0"]
    if damage == "empty":
        assert run(tmp_path) == ["2", "1"]


def test_fits_run_with_the_compiler_turned_off(tmp_path):
    (tmp_path / "caller.py").write_text(UNCOMPILED)
    exact, searched = map(float, run(tmp_path, NUMBA_DISABLE_JIT="1"))
    assert exact == 1
    assert searched > 0.95  # the chain is cut short, but no weighted mean gets this far


def test_a_notice_is_said_once_and_only_while_compiling(tmp_path):
    (tmp_path / "caller.py").write_text(SLOW)
    assert start(tmp_path).stderr == "Please wait.\n"
    assert run(tmp_path) == ["2", "3.0"]


def test_the_processes_of_one_run_say_it_once_between_them(tmp_path):
    (tmp_path / "caller.py").write_text(SLOW)
    flag = tmp_path / "flag"
    said = [
        start(tmp_path, AGGFIT_FALLBACK_FLAG=str(flag), NUMBA_CACHE_DIR=str(tmp_path / cache)).stderr.strip()
        for cache in ("one", "other")
    ]
    assert said == ["Please wait.", ""]
    assert not flag.exists()  # a fallback may still be announced

import os
import subprocess
import sys
from importlib import import_module

import numba
import pytest

from aggfit.core.compiled import _digest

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


@pytest.fixture
def start(tmp_path, monkeypatch, capfd):
    """Run caller.py with its modules imported anew. Numba then knows only what it finds on the disk."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.delenv("AGGFIT_FALLBACK_FLAG", raising=False)

    def start(cache="", **variables):
        _digest.cache_clear()
        with monkeypatch.context() as patch:
            patch.setattr(numba.config, "CACHE_DIR", cache)
            for name, value in variables.items():
                patch.setenv(name, value)
            try:
                import_module("caller")
            finally:
                for name in ("caller", "callee"):
                    sys.modules.pop(name, None)
        return capfd.readouterr()

    return start


@pytest.fixture
def run(start):
    def run(**variables):
        said = start(**variables)
        assert said.err == ""
        return said.out.split()

    return run


def test_the_cache_serves_until_a_called_file_changes(tmp_path, run):
    (tmp_path / "caller.py").write_text(CALLER)
    (tmp_path / "callee.py").write_text(CALLEE.format(2))
    assert [run(), run()] == [["2", "0"], ["2", "1"]]
    (tmp_path / "callee.py").write_text(CALLEE.format(3))
    assert run() == ["3", "0"]


def test_code_runs_where_no_folder_is_writable(tmp_path, run):
    (tmp_path / "caller.py").write_text(CALLER)
    (tmp_path / "callee.py").write_text(CALLEE.format(2))
    blocked = tmp_path / "__pycache__"
    blocked.touch()  # a file in a folder's place stops root too
    assert run(HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == ["2", "0"]
    assert not list(tmp_path.rglob("*.nbi"))


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("damage", ["empty", "unwritable"])
def test_a_damaged_cache_costs_only_time(tmp_path, run, suffix, damage):
    (tmp_path / "caller.py").write_text(CALLER)
    (tmp_path / "callee.py").write_text(CALLEE.format(2))
    run()
    for path in list(tmp_path.rglob(f"*.{suffix}")):
        path.unlink()
        path.touch() if damage == "empty" else path.mkdir()  # a folder in a file's place stops root too
    assert run() == ["2", "0"]
    if damage == "empty":
        assert run() == ["2", "1"]


def test_fits_run_with_the_compiler_turned_off():
    variables = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    done = subprocess.run([sys.executable, "-c", UNCOMPILED], env=variables, capture_output=True, text=True)
    assert done.stderr == ""
    exact, searched = map(float, done.stdout.split())
    assert exact == 1
    assert searched > 0.95  # the chain is cut short, but no weighted mean gets this far


def test_a_notice_is_said_once_and_only_while_compiling(tmp_path, start, run):
    (tmp_path / "caller.py").write_text(SLOW)
    assert start().err == "Please wait.\n"
    assert run() == ["2", "3.0"]


def test_the_processes_of_one_run_say_it_once_between_them(tmp_path, start):
    (tmp_path / "caller.py").write_text(SLOW)
    flag = tmp_path / "flag"
    said = [
        start(str(tmp_path / cache), AGGFIT_FALLBACK_FLAG=str(flag)).err.strip() for cache in ("one", "other")
    ]
    assert said == ["Please wait.", ""]
    assert not flag.exists()  # a fallback may still be announced

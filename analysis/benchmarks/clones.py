"""The cases that need a fresh clone: of the last commit, or of the release that it is compared with."""

import os
import re
import shutil
import subprocess
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from analysis import BUILD, ROOT
from analysis.benchmarks.cases import CASES
from analysis.harness.stopwatch import timed

RELEASE = "a88792b"
_NO_CLONE = {"stopped": "not run: needs a finished make_all of this commit"}


def make_all(commit: str = "HEAD") -> dict[str, Any]:
    """`make all` in a fresh clone, its environment included. The clone is left to read."""
    clone = _clone(commit)
    shutil.rmtree(clone, ignore_errors=True)
    subprocess.run(["git", "clone", "--quiet", "--no-checkout", ROOT, clone], check=True)
    subprocess.run(["git", "checkout", "--quiet", "--detach", _hash(commit)], cwd=clone, check=True)
    row, printed = _make("all", clone)
    if "seconds" in row:
        _finished_log(commit).write_text(printed)
    return row


def make_all_scaling() -> dict[str, Any]:
    """The part of that time which went to Tables 1–3."""
    printed = _finished_log().read_text() if _finished_log().exists() else ""
    found = re.search(r"scaling.ipynb in (\d+) s", printed)
    return {"seconds": float(found[1])} if found else _NO_CLONE


def make_all_cached() -> dict[str, Any]:
    """`make all` again, in that clone."""
    return _make("all", _clone())[0] if _finished_log().exists() else _NO_CLONE


def make_quick() -> dict[str, Any]:
    """`make quick` in that clone, with its cache set aside so that every trial is computed."""
    if not _finished_log().exists():
        return _NO_CLONE
    cache = _clone() / "build" / "cache"
    with TemporaryDirectory(dir=_clone()) as folder:
        aside = cache.rename(Path(folder, "cache"))
        try:
            return _make("quick", _clone())[0]
        finally:
            shutil.rmtree(cache, ignore_errors=True)
            aside.rename(cache)


def with_the_release(name: str) -> dict[str, Any]:
    """A case that times the command, in the environment that the release's `make all` built."""
    if not _finished_log(RELEASE).exists():
        return {"stopped": "not run: needs a finished release_make_all"}
    python = str(_clone(RELEASE) / ".venv" / "bin" / "python")
    return replace(CASES[name], arguments=CASES[name].arguments | {"python": python}).measure()


IN_A_CLONE: dict[str, Callable[[], dict[str, Any]]] = {
    "make_all": make_all,
    "make_all_scaling": make_all_scaling,
    "make_all_cached": make_all_cached,
    "make_quick": make_quick,
    "release_make_all": partial(make_all, RELEASE),
    "release_fit_flats": partial(with_the_release, "fit_flats"),
    "release_fit_table": partial(with_the_release, "fit_table"),
}


def _clone(commit: str = "HEAD") -> Path:
    return BUILD / ("fresh-clone" if commit == "HEAD" else f"clone-{commit}")


def _hash(commit: str) -> str:
    return subprocess.check_output(["git", "rev-parse", commit], cwd=ROOT, text=True).strip()


def _finished_log(commit: str = "HEAD") -> Path:
    return _clone(commit) / ".git" / f"made-all-{_hash(commit)}"


def _make(target: str, clone: Path) -> tuple[dict[str, Any], str]:
    """The row, and what make printed. No variable of an outer make, or of this Python, reaches the clone."""
    variables = {
        name: value for name, value in os.environ.items() if not name.startswith(("MAKE", "MFLAGS", "PYTHON"))
    }
    command = ["make", target, "BACKEND=open", "JOBS=2", "ACTIVE_ENV=0", "SCHEDULER="]
    run = partial(subprocess.run, command, cwd=clone, env=variables, stdout=subprocess.PIPE, text=True)
    done, seconds = timed(run)
    print(done.stdout, flush=True)
    row = {"stopped": f"failed: exit {done.returncode}"} if done.returncode else {"seconds": seconds}
    return row, done.stdout

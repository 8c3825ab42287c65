"""What produced a result. It names no person, host or path."""

import platform
import re
import subprocess
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import psutil

from analysis import ROOT

NUMERICAL_PACKAGES = ("numpy", "scipy", "numba", "scikit-learn", "highspy", "piqp", "gurobipy")
_CODE = ("lib", "analysis")


@cache
def versions() -> str:
    found = [f"Python {platform.python_version()}"]
    for package in NUMERICAL_PACKAGES:
        with suppress(PackageNotFoundError):
            found.append(f"{package} {version(package)}")
    return ", ".join(found)


@cache
def machine() -> str:
    processor = platform.processor() or platform.machine()
    with suppress(OSError):
        if named := re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text()):
            processor = named[1]
    memory = psutil.virtual_memory().total / 2**30
    return f"{processor}, {psutil.cpu_count()} cores, {memory:.0f} GiB, {platform.system()}"


def commit() -> str:
    """The checked-out commit, marked if the code differs from it."""
    try:
        head = _git("rev-parse", "--short=10", "HEAD")
        edited = _git("status", "--porcelain", "--", *_CODE)
    except (OSError, subprocess.CalledProcessError):
        return "unknown"
    return f"{head} with uncommitted changes" if edited else head


def _git(*arguments: str) -> str:
    command = ["git", "--no-optional-locks", *arguments]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout.strip()

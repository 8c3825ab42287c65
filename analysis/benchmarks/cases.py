"""What is measured, and under which caps."""

import os
import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from analysis import BUILD, ROOT
from analysis.benchmarks import workloads
from analysis.harness.capped import run_capped
from analysis.harness.stopwatch import timed


@dataclass(frozen=True)
class Case:
    work: Callable[..., dict[str, Any]]
    arguments: dict[str, Any]
    seconds: float = 300
    gigabytes: float = 12

    def measure(self) -> dict[str, Any]:
        return run_capped(self.work, self.arguments, seconds=self.seconds, gigabytes=self.gigabytes)


def _ranking(n: int, pairs: int, C: float | str, *, seconds: float = 300, **others: Any) -> Case:
    return Case(workloads.ranking, {"n": n, "pairs": pairs, "C": C} | others, seconds)


def _table(learner: str, rows: int, n: int, **parameters: Any) -> Case:
    return Case(workloads.table, {"learner": learner, "rows": rows, "n": n} | parameters)


# C grows with n because Algorithm 1 collapses to the zero model, quickly, when C is too small.
CASES = {
    "dense": Case(workloads.dense_product, {"n": 20, "pairs": 500}),
    "n20": _ranking(20, 500, 1e3, data_sets=3),
    "n20_cv": _ranking(20, 500, "cv", data_sets=3),
    "n26": _ranking(26, 500, 1e6),
    "n26_l1": _ranking(26, 500, 1.0, method="l1"),
    "n28": _ranking(28, 500, 1e7),
    "monotone_n10": _ranking(10, 200, 100.0, monotone=True),
    "monotone_n10_literal": _ranking(10, 200, 100.0, monotone=True, formulation="literal", seconds=90),
    "monotone_n14": _ranking(14, 200, 1e3, monotone=True),
    "monotone_n16": _ranking(16, 200, 1e3, monotone=True),
    "monotone_n20": _ranking(20, 200, 1e3, monotone=True),
    "p500": _ranking(12, 500, 100.0),
    "p5000": _ranking(12, 5000, 100.0),
    "p50000": _ranking(12, 50_000, 1.0),  # the loss is a sum, so this is p500's C · p
    "order2": _ranking(100, 2000, 100.0, max_order=2),
    "order2_monotone": _ranking(100, 2000, 100.0, max_order=2, monotone=True),
    "table8_boosting": _table("boosting", 1000, 8),
    "table8_curves": _table("ranker", 1000, 8, method="search", monotone=True, curves=True),
    "fit_flats": Case(workloads.command, {"copies": 1}),
    "fit_flats_x10": Case(workloads.command, {"copies": 10}),
    "stable_10000": Case(workloads.stable_weights, {"rows": 10_000, "n": 20, "missing": 0.2}),
    "stable_100000": Case(workloads.stable_weights, {"rows": 100_000, "n": 20, "missing": 0.2}),
}


def make_all() -> dict[str, Any]:
    """`make all` in a fresh clone of the last commit, its environment included. The clone is left to read."""
    clone = BUILD / "fresh-clone"
    shutil.rmtree(clone, ignore_errors=True)
    subprocess.run(["git", "clone", "--quiet", ROOT, clone], check=True)
    variables = {name: value for name, value in os.environ.items() if not name.startswith(("MAKE", "MFLAGS"))}
    command = ["make", "all", "BACKEND=open", "JOBS=2", "ACTIVE_ENV=0", "SCHEDULER="]
    done, seconds = timed(lambda: subprocess.run(command, cwd=clone, env=variables, check=False))
    return {"stopped": f"failed: exit {done.returncode}"} if done.returncode else {"seconds": seconds}

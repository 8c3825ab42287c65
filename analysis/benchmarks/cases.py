"""What is measured, and under which caps.

dense         one (P * d) @ P.T in NumPy. As published, Algorithm 1 needs one at every step
*_paper       aggfit.papers.herin on the operator. Its loop passes over all 2ⁿ masses at each step, where the
              estimators' keeps only those that survive
*_literal     the same on the dense P
n26, n28      only what can be computed: C is fixed, and the models are poor
monotone_n20  slow, since thousands of constraints bind in the first steps
p*            many examples, at a fixed C. A far larger one keeps hundreds of terms, and is much slower
table*        medians over eight tables of 12 criteria, or three smaller ones. Their columns have random units
              and signs, and only scikit-learn's monotone HistGradientBoostingRegressor is told the signs
first_search  slow, since numba compiles the sampler
fit_*         the command, whose time goes to comparing models and to refits
workbench     with a method that takes no time

A case with `data_sets` is a mean over that many, and any other is one fit.
"""

from collections.abc import Callable
from dataclasses import dataclass
from tempfile import TemporaryDirectory
from typing import Any

from analysis.benchmarks import workloads
from analysis.harness.capped import run_capped


@dataclass(frozen=True)
class Benchmark:
    work: Callable[..., dict[str, Any]]
    arguments: dict[str, Any]
    against: str = ""
    """The case whose time this one's is shown as a multiple of."""
    seconds: float = 300
    gigabytes: float = 12
    compiles: bool = False
    """Whether it starts with an empty numba cache."""

    def measure(self) -> dict[str, Any]:
        with TemporaryDirectory() as empty:
            variables = {"NUMBA_CACHE_DIR": empty} if self.compiles else {}
            return run_capped(
                self.work, self.arguments, seconds=self.seconds, gigabytes=self.gigabytes, variables=variables
            )


def _ranking(n: int, pairs: int, C: float | str | None, against: str = "", **others: Any) -> Benchmark:
    """`monotone` is spelt out, since the workload checks it. By default only the search, with no C, is."""
    return Benchmark(
        workloads.ranking, {"n": n, "pairs": pairs, "C": C, "monotone": C is None} | others, against
    )


def _paper(n: int, pairs: int, C: float, against: str, **others: Any) -> Benchmark:
    return Benchmark(workloads.paper, {"n": n, "pairs": pairs, "C": C} | others, against)


def _table(learner: str, rows: int, n: int, against: str = "", **parameters: Any) -> Benchmark:
    return Benchmark(workloads.table, {"learner": learner, "rows": rows, "n": n} | parameters, against)


# C grows with n because Algorithm 1 collapses to the zero model, quickly, when C is too small.
CASES = {
    "dense": Benchmark(workloads.dense_product, {"n": 20, "pairs": 500}),
    "n12": _ranking(12, 500, 100.0, data_sets=20),
    "n12_paper": _paper(12, 500, 100.0, "n12", data_sets=20),
    "n20": _ranking(20, 500, 1e3, "dense", data_sets=5),
    "n20_paper": _paper(20, 500, 1e3, "n20", data_sets=5),
    "n20_cv": _ranking(20, 500, "cv", "n20", data_sets=5),
    "n26": _ranking(26, 500, 1e6),
    "n26_l1": _ranking(26, 500, 1.0, method="l1"),
    "n28": _ranking(28, 500, 1e7),
    "monotone_n10": _ranking(10, 200, 100.0, monotone=True),
    "monotone_n10_literal": _paper(10, 200, 100.0, "monotone_n10", method="constrained", dense=True),
    "monotone_n14": _ranking(14, 200, 1e3, "dense", monotone=True),
    "monotone_n16": _ranking(16, 200, 1e3, "dense", monotone=True),
    "monotone_n20": _ranking(20, 200, 1e3, "dense", monotone=True),
    "p5000": _ranking(12, 5000, 100.0, "n12"),
    "p50000": _ranking(12, 50_000, 1.0, "n12"),  # the loss is a sum, so this is n12's C · p
    "order2": _ranking(100, 2000, 100.0, max_order=2),
    "order2_monotone": _ranking(100, 2000, 100.0, "order2", max_order=2, monotone=True),
    "table5_boosting": _table("boosting", 200, 5),
    "table5_ranker": _table("ranker", 200, 5, "table5_boosting"),
    "table8_boosting": _table("boosting", 1000, 8),
    "table8_ranker": _table("ranker", 1000, 8, "table8_boosting"),
    "table12_boosting": _table("boosting", 1000, 12, tables=8),
    "table12_ranker": _table("ranker", 1000, 12, "table12_boosting", tables=8),
    "table12_regressor": _table("regressor", 1000, 12, "table12_boosting", tables=8),
    "table12_classifier": _table("classifier", 1000, 12, "table12_boosting", tables=8),
    "rows2000": _table("regressor", 2000, 8, tables=1),
    "rows20000": _table("regressor", 20_000, 8, "rows2000", tables=1),
    "ranks2000": _table("ranker", 2000, 8, tables=1),
    "ranks20000": _table("ranker", 20_000, 8, "ranks2000", tables=1),
    "pairs2000": _ranking(8, 2000, None),
    "pairs20000": _ranking(8, 20_000, None, "pairs2000"),
    "first_search": Benchmark(workloads.first_search, {"rows": 200, "n": 5}, compiles=True),
    "import_ranker": Benchmark(workloads.start_up, {"arguments": ["-c", "from aggfit import ChoquetRanker"]}),
    "import_papers": Benchmark(
        workloads.start_up, {"arguments": ["-c", "import aggfit.papers"]}, "import_ranker"
    ),
    "import": Benchmark(workloads.start_up, {"arguments": ["-c", "import aggfit"]}, "import_ranker"),
    "help": Benchmark(workloads.start_up, {"arguments": ["-m", "aggfit_cli", "--help"]}, "import_ranker"),
    "fit_flats": Benchmark(workloads.command, {"copies": 1}),
    "fit_flats_x10": Benchmark(workloads.command, {"copies": 10}, "fit_flats"),
    "fit_table": Benchmark(workloads.command_on_a_table, {"rows": 5000, "n": 8}),
    "workbench": Benchmark(workloads.idle_method, {"sizes": [4, 8, 12]}),
    "stable_10000": Benchmark(workloads.stable_weights, {"rows": 10_000, "n": 20, "missing": 0.2}),
    "stable_100000": Benchmark(
        workloads.stable_weights, {"rows": 100_000, "n": 20, "missing": 0.2}, "stable_10000"
    ),
}

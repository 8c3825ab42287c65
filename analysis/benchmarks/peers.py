"""Learning from scores with aggfit and with other tools, on the same data.

pyfmtools minimises absolute residuals, and gets k = n, which restricts nothing. capacities-ml-fin minimises
squared ones, with SciPy. Its CVXPY solver is left out, since version 0.4.0 rejected that solver's answers on
such data. Our C = 10 was picked on other draws.
"""

import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from aggfit.choquet import mobius
from analysis.benchmarks import peer_fits, workloads
from analysis.benchmarks.environments import NotInstalled, Package
from analysis.harness.capped import run_capped

ROWS, SECONDS, GIGABYTES = 500, 60, 8
SIZES = range(4, 17)
ZERO = 1e-6  # a smaller mass is a solver's rounding, not a term


@dataclass(frozen=True)
class Contender:
    label: str
    fit: Callable[..., dict[str, Any]]
    arguments: dict[str, Any] = field(default_factory=dict)
    package: Package | None = None


_PYFMTOOLS = Package("pyfmtools==5.4.1", compiler_flags="-include string.h")
PEERS = {
    "pyfmtools": Contender(
        "pyfmtools, FuzzyMeasureFit", peer_fits.pyfmtools, {"routine": "FuzzyMeasureFit"}, _PYFMTOOLS
    ),
    # With k = n this is the same problem, written in capacities in place of masses, and it solves sooner.
    "pyfmtools_maxitive": Contender(
        "pyfmtools, n-maxitive fit",
        peer_fits.pyfmtools,
        {"routine": "FuzzyMeasureFitLPKmaxitive"},
        _PYFMTOOLS,
    ),
    "capacities_ml_fin": Contender(
        "capacities-ml-fin", peer_fits.capacities_ml_fin, package=Package("capacities-ml-fin==0.4.0", (3, 12))
    ),
}
OURS = {
    "regressor_cv": Contender('aggfit, C="cv"', workloads.regression, {"C": "cv"}),
    "regressor_fixed": Contender("aggfit, C=10", workloads.regression, {"C": 10.0}),
    "regressor_search": Contender("aggfit, the default", workloads.regression),
}


def climb(learner: Contender, sizes: Iterable[int], rows: int = ROWS) -> Iterator[dict[str, Any]]:
    """A row for each size, up to the first that the learner doesn't finish."""
    try:
        python = learner.package.interpreter() if learner.package else sys.executable
    except NotInstalled as reason:
        yield {"stopped": f"not run: {reason}"}
        return
    for n in sizes:
        data, truth = workloads.scores(n, rows)
        arguments = data | learner.arguments
        row = run_capped(learner.fit, arguments, seconds=SECONDS, gigabytes=GIGABYTES, python=python)
        if row["stopped"]:
            yield {"n": n} | row
            return
        row["error"] = float(np.abs(row.pop("predictions") - truth).mean())
        row["terms"] = int((np.abs(mobius(np.array(row.pop("capacity")))) > ZERO).sum())
        yield {"n": n} | row

"""The project's targets, and whether the measurements meet them."""

import math
from dataclasses import dataclass
from itertools import product
from typing import Any

import pandas as pd

from analysis.benchmarks.peers import OURS, PEERS

TOLERANCE = 1e-6  # the largest violation of a monotonicity constraint that counts as none
PEER_SPEED_UP = 100
_NOT_RUN = "not run"


@dataclass(frozen=True)
class Target:
    """A bound on one `quantity` of a case, or on that as a multiple of a `baseline` case's time."""

    work: str
    case: str
    limit: float = math.inf
    unit: str = "s"
    baseline: str | None = None
    quantity: str = "seconds"


def _memory(work: str, case: str, limit: float) -> Target:
    return Target(work, case, limit, "GB", quantity="gigabytes")


def _at(learner: str, n: int) -> str:
    """The name, as a case, of one fit in the comparison with the peers."""
    return f"{learner}, n = {n}"


JUDGED_SIZES = range(4, 13)
_RIVALS = {"pyfmtools' best": ["pyfmtools", "pyfmtools_maxitive"], "the fastest peer": list(PEERS)}


def _against(rival: str, work: str, learner: str, n: int, limit: float) -> Target:
    return Target(_at(work, n), _at(learner, n), limit, f"× {rival}", _at(rival, n))


_DENSE = "× the dense product"
_BOOSTING = "× boosting"
_IMPORT = "× import aggfit"
_RELEASE = "× the release"
_RELEASE_ALL = "× the release's make all"


def _on_eight_tables(learner: str) -> list[Target]:
    work, case = f"Default {learner}, 1,000 rows × 12", f"table12_{learner}"
    return [
        Target(f"{work}: median", case, 8, _BOOSTING, "table12_boosting"),
        Target(f"{work}: slowest", case, 15, _BOOSTING, "table12_boosting", quantity="slowest"),
    ]


TARGETS = [
    Target("Algorithm 1, n = 20, p = 500", "n20", 0.1, _DENSE, "dense"),
    _memory("Algorithm 1, n = 20, p = 500: memory", "n20", 0.6),
    Target("Algorithm 1, n = 20, cross-validated", "n20_cv", 10, "× one fit", "n20"),
    Target("Algorithm 1 as printed, on the operator, n = 20", "n20_plain", 5, "× the library's fit", "n20"),
    _memory("Algorithm 1, n = 26", "n26", 2.5),
    _memory("Exact L1, n = 26", "n26_l1", 2.5),
    _memory("Algorithm 1, n = 28", "n28", 8),
    Target("Algorithm 2, n = 10, p = 200", "monotone_n10", 1 / 20, "× literal", "monotone_n10_literal"),
    Target("Algorithm 2, n = 14", "monotone_n14", 0.5, _DENSE, "dense"),
    Target("Algorithm 2, n = 16", "monotone_n16", 5, _DENSE, "dense"),
    Target("Algorithm 2, n = 20", "monotone_n20", 2, _DENSE, "dense"),
    Target("p = 5,000, n = 12", "p5000", 30, "× p = 500", "p500"),
    _memory("p = 50,000, n = 12", "p50000", 4),
    Target("Order 2, n = 100, p = 2,000", "order2"),
    Target("Order 2, n = 100, p = 2,000, monotone", "order2_monotone", 4, "× the free fit", "order2"),
    Target("Default ranker, 200 rows × 5", "table5_ranker", 15, _BOOSTING, "table5_boosting"),
    Target("Default ranker, 1,000 rows × 8", "table8_ranker", 15, _BOOSTING, "table8_boosting"),
    *(target for learner in ("ranker", "regressor", "classifier") for target in _on_eight_tables(learner)),
    Target("Default regressor, 20,000 rows × 8", "rows20000", 12, "× 2,000 rows", "rows2000"),
    Target("Default ranker, 20,000 pairs × 8", "pairs20000", 12, "× 2,000 pairs", "pairs2000"),
    *(
        _against("pyfmtools' best", "Default monotone regressor", "regressor_cv", n, 10 if n <= 10 else 1)
        for n in range(8, 13)
    ),
    *(  # with few criteria every tool is done in a blink
        _against("the fastest peer", "Monotone search", "regressor_search", n, math.inf if n <= 6 else 1)
        for n in JUDGED_SIZES
    ),
    Target("The first search, with nothing compiled", "first_search", 2, _IMPORT, "import"),
    Target("Search with curves, 1,000 rows × 8", "table8_curves", 5, _BOOSTING, "table8_boosting"),
    Target("Stable weights, 100,000 rows", "stable_100000", 20, "× 10,000 rows", "stable_10000"),
    Target("import aggfit, with no matplotlib", "import"),
    Target("aggfit --help", "help", 0.25, _IMPORT, "import"),
    Target("aggfit fit, the bundled flats", "fit_flats", 1, _RELEASE, "release_fit_flats"),
    Target("aggfit fit, 5,000 rows × 8", "fit_table", 1, _RELEASE, "release_fit_table"),
    Target("aggfit fit, ten times the rows", "fit_flats_x10", 12, "× the flats", "fit_flats"),
    Target("make all, fresh clone, 2 cores", "make_all", 0.7, _RELEASE, "release_make_all"),
    Target(
        "make all again, with every trial cached", "make_all_cached", 0.075, _RELEASE_ALL, "release_make_all"
    ),
    Target("make quick, 2 cores", "make_quick", 0.5, _RELEASE_ALL, "release_make_all"),
    Target("The workbench, up to n = 12", "workbench", 0.1, "× Tables 1–3", "make_all_scaling"),
]


def judge(measurements: pd.DataFrame) -> pd.DataFrame:
    """A row for each target: its `limit`, what was `measured`, a `note` and the `verdict`."""
    cases = {row["case"]: row for row in measurements.to_dict("records")} | _fits_by_size(measurements)
    return pd.DataFrame(
        {"work": target.work, "limit": target.limit, "unit": target.unit, "measured": math.nan, "note": ""}
        | _judge(target, cases)
        for target in TARGETS
    )


def _fits_by_size(measurements: pd.DataFrame) -> dict[str, Any]:
    """A case for each learner at each n, and for the quickest of each set of rivals."""
    cases: dict[str, Any] = {}
    for learner in PEERS | OURS:
        for row in measurements[measurements["case"] == learner].to_dict("records"):
            # A learner that stopped, or that isn't installed and so has no n, goes no further.
            sizes = [n for n in JUDGED_SIZES if n == row["n"] or (row["stopped"] and not n < row["n"])]
            cases |= {_at(learner, n): row for n in sizes}
    for (rival, learners), n in product(_RIVALS.items(), JUDGED_SIZES):
        if all(_at(learner, n) in cases for learner in learners):
            rows = [cases[_at(learner, n)] for learner in learners]
            absent = [row for row in rows if row["stopped"].startswith(_NOT_RUN)]  # it might be the quickest
            finished = sorted((row for row in rows if not row["stopped"]), key=lambda row: row["seconds"])
            cases[_at(rival, n)] = (absent or finished or rows)[0]
    return cases


def _judge(target: Target, cases: dict[str, Any]) -> dict[str, Any]:
    if any(name not in cases for name in filter(None, (target.case, target.baseline))):
        return {"verdict": "not run"}
    row = cases[target.case]
    if row["stopped"]:
        verdict = _NOT_RUN if row["stopped"].startswith(_NOT_RUN) else "missed"
        return {"verdict": verdict, "note": row["stopped"].removeprefix(f"{_NOT_RUN}: ")}
    measured, notes, sound, bounded = row[target.quantity], [row["fault"]], not row["fault"], False
    if pd.notna(row["violation"]):
        sound &= row["violation"] <= TOLERANCE
        notes.append(f"largest violation {row['violation']:.1g}")
    if target.baseline:
        baseline = cases[target.baseline]
        bounded = baseline["stopped"].startswith("> ") and baseline["stopped"].endswith(" s")
        if baseline["stopped"] and not bounded:
            return {"verdict": "not run", "note": f"baseline {baseline['stopped']}"}
        measured /= float(baseline["stopped"].split()[1]) if bounded else baseline["seconds"]
        notes.append(f"an upper bound: the baseline took {baseline['stopped']}" * bounded)
        notes.append(_other_run(row, baseline))
    verdict = "met" if sound and measured <= target.limit else "unknown" if sound and bounded else "missed"
    return {"measured": measured, "verdict": verdict, "note": "; ".join(filter(None, notes))}


def against_peers(measurements: pd.DataFrame) -> pd.DataFrame:
    """Each of our regressors beside each peer, at the largest n that the peer finished."""
    rows = []
    for name, peer in PEERS.items():
        attempts = measurements[measurements["case"] == name]
        finished = attempts[attempts["stopped"] == ""]
        if finished.empty:
            rows.append({"peer": peer.label, "verdict": "not run", "note": "".join(attempts["stopped"])})
            continue
        theirs = finished.loc[finished["n"].idxmax()]
        for case, learner in OURS.items():
            ours = measurements[(measurements["case"] == case) & (measurements["n"] <= theirs["n"])]
            rows.append({"peer": peer.label, "n": theirs["n"], "ours": learner.label} | _duel(theirs, ours))
    columns = [
        "peer",
        "n",
        "ours",
        "speed_up",
        "error",
        "peer_error",
        "terms",
        "peer_terms",
        "verdict",
        "note",
    ]
    return pd.DataFrame(rows, columns=columns)


def _duel(theirs: pd.Series, attempts: pd.DataFrame) -> dict[str, Any]:
    if stopped := "".join(attempts["stopped"]):
        return {"verdict": "missed", "note": stopped}
    if theirs["n"] not in set(attempts["n"]):
        return {"verdict": "not run"}
    ours = attempts.loc[attempts["n"].idxmax()]
    speed_up = theirs["seconds"] / ours["seconds"]
    met = speed_up >= PEER_SPEED_UP and ours["error"] <= theirs["error"] and not ours["fault"]
    return {
        "speed_up": speed_up,
        "error": ours["error"],
        "peer_error": theirs["error"],
        "terms": ours["terms"],
        "peer_terms": theirs["terms"],
        "verdict": "met" if met else "missed",
        "note": "; ".join(filter(None, [ours["fault"], _other_run(ours, theirs)])),
    }


def _other_run(row: Any, baseline: Any) -> str:
    return "" if row["run"] == baseline["run"] else "baseline from another run"

"""`make bench`: measure the chosen cases, merge them into the stored table, and redraw the report."""

import argparse
import sys
from collections.abc import Iterator
from datetime import UTC, datetime
from fnmatch import filter as matching
from pathlib import Path
from typing import Any

from analysis import ROOT
from analysis.benchmarks import peers, report, store, workloads
from analysis.benchmarks.cases import CASES
from analysis.harness import provenance
from analysis.harness.fingerprint import fingerprint

KNOWN = [*CASES, *peers.PEERS, *peers.OURS]
_ALWAYS_UP_TO = 12
"""Our regressors climb this far, and on to the most criteria that any peer finished."""


def measure(case: str, root: Path) -> Iterator[dict[str, Any]]:
    if case in CASES:
        yield CASES[case].measure()
    elif case in peers.PEERS:
        yield from peers.climb(peers.PEERS[case], peers.SIZES)
    else:
        stored = store.load(root)
        reached = stored.loc[stored["case"].isin(peers.PEERS) & (stored["stopped"] == ""), "n"]
        largest = int(max([_ALWAYS_UP_TO, *reached]))
        yield from peers.climb(peers.OURS[case], range(peers.SIZES[0], largest + 1))


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        prog="python -m analysis.benchmarks", epilog=f"Cases: {', '.join(KNOWN)}."
    )
    parser.add_argument("cases", nargs="*", help="names, or patterns such as 'n2*'; by default all")
    parser.add_argument(
        "--output", type=Path, default=ROOT, help="where data/results and figures are written"
    )
    parser.add_argument("--redraw", action="store_true", help="measure only the cases named, by default none")
    options = parser.parse_args(arguments)
    for pattern in options.cases:
        if not matching(KNOWN, pattern):
            parser.error(f"no case is called {pattern!r}. Choose from: {', '.join(KNOWN)}.")
    named = {case for pattern in options.cases for case in matching(KNOWN, pattern)}
    chosen = [case for case in KNOWN if case in named] if named or options.redraw else KNOWN

    origin = {
        "run": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
        "machine": provenance.machine(),
        "versions": provenance.versions(),
        "commit": provenance.commit(),
        "code": fingerprint(workloads.__name__),
    }
    for count, case in enumerate(chosen, 1):
        print(f"[{count}/{len(chosen)}] {case}", flush=True)
        rows = []
        for row in measure(case, options.output):
            shown = {key: f"{value:.3g}" if isinstance(value, float) else value for key, value in row.items()}
            print("   ", ", ".join(f"{key} {value}" for key, value in shown.items() if value), flush=True)
            rows.append(row | origin)
        store.replace(options.output, case, rows)

    measurements = store.load(options.output)
    if measurements.empty:
        sys.exit("Nothing is stored yet: run `make bench`.")
    print("\n" + report.write(options.output / "figures", measurements))


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit("Interrupted. Finished cases are stored: name the others in CASES to go on.")

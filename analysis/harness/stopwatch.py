"""The inside of a capped process: see `analysis.harness.capped`.

Importing it needs only the standard library, so that this also runs in another tool's environment.
"""

import json
import re
import resource
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")
_time_cap = 0.0  # none, outside a capped process


def timed(work: Callable[[], T]) -> tuple[T, float]:
    """The result of `work` and its wall-clock seconds. In a capped process, the time cap applies to this."""
    if _time_cap:
        signal.setitimer(signal.ITIMER_REAL, _time_cap)  # unhandled, so it ends a solver's C code too
    try:
        start = time.perf_counter()
        return work(), time.perf_counter() - start
    finally:
        if _time_cap:
            signal.setitimer(signal.ITIMER_REAL, 0)


def timed_warm(work: Callable[[], T]) -> tuple[T, float]:
    """Time the work, and again if numba had to compile a kernel on the way, or to load one."""
    from numba.core.event import install_recorder

    with install_recorder("numba:compiler_lock") as waits:
        first = timed(work)
    return timed(work) if waits.buffer else first


def _peak_bytes() -> int:
    # On Linux, getrusage would count the size of the parent too.
    with suppress(OSError):
        if peak := re.search(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text()):
            return int(peak[1]) * 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def serve(folder: Path) -> None:
    """Make the call in request.json, and write its result to answer.json."""
    global _time_cap
    request = json.loads((folder / "request.json").read_text())
    _time_cap = request["seconds"]
    function: Any = getattr(import_module(request["module"]), request["function"])
    answer = function(**request["arguments"]) | {"gigabytes": _peak_bytes() / 1e9}
    (folder / "answer.json").write_text(json.dumps(answer))

"""Call a function in a process of its own, with one thread and caps on time and memory."""

import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from analysis import ROOT

_ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "NUMBA")}
_ONE_THREAD |= {"VECLIB_MAXIMUM_THREADS": "1"}
_SERVE = "import sys, pathlib, analysis.harness.stopwatch as s; s.serve(pathlib.Path(sys.argv[1]))"
_UNTIMED_SECONDS = 300  # a backstop for a process that hangs outside `timed`


def run_capped(
    function: Callable[..., dict[str, Any]],
    arguments: Mapping[str, Any],
    *,
    seconds: float,
    gigabytes: float,
    python: str | Path = sys.executable,
    variables: Mapping[str, str] | None = None,
) -> dict[str, Any]:
    """The function's result, with the process's peak `gigabytes`, and why it was `stopped` ("" if it wasn't).

    The function is a module's own, and takes and returns what JSON can hold. `seconds` caps each of its calls
    of `stopwatch.timed`, so imports and warm-up don't count. Passing a cap gives "> 60 s" or "> 8 GB", and
    any other end "failed: " and the last line of output. `variables` join the process's environment.
    """
    call = {"module": function.__module__, "function": function.__name__, "arguments": dict(arguments)}
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "request.json").write_text(json.dumps(call | {"seconds": seconds}))
        with (folder / "log").open("wb") as log:
            command = [str(python), "-c", _SERVE, scratch]
            environment = {**os.environ, **_ONE_THREAD, **(variables or {})}
            process = subprocess.Popen(command, cwd=ROOT, env=environment, stdout=log, stderr=log)
        peak = _watch(process, time.monotonic() + 5 * seconds + _UNTIMED_SECONDS, gigabytes)

        answer = {"gigabytes": peak}
        if process.returncode == 0:
            answer = json.loads((folder / "answer.json").read_text())
        if answer["gigabytes"] > gigabytes:
            return {"gigabytes": answer["gigabytes"], "stopped": f"> {gigabytes:g} GB"}
        if process.returncode == 0:
            return answer | {"stopped": ""}
        if process.returncode == -signal.SIGALRM:
            return answer | {"stopped": f"> {seconds:g} s"}
        output = (folder / "log").read_text(errors="replace").strip()
        cause = output.splitlines()[-1] if output and process.returncode > 0 else f"exit {process.returncode}"
        return answer | {"stopped": f"failed: {cause}"}


def _watch(process: subprocess.Popen[bytes], deadline: float, gigabytes: float) -> float:
    """Wait for the process, ending it if it grows too large. Returns the largest size seen."""
    peak = 0.0
    try:
        while process.poll() is None and peak <= gigabytes and time.monotonic() < deadline:
            with suppress(psutil.Error):
                peak = max(peak, psutil.Process(process.pid).memory_info().rss / 1e9)
            time.sleep(0.05)
    finally:
        process.kill()
        process.wait()
    return peak

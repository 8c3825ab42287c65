"""What a fit says of itself: its report, its progress, and notices for the terminal."""

import logging
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from joblib import Parallel, delayed
from tqdm import tqdm


@dataclass(frozen=True, kw_only=True)
class FitReport:
    """The `report_` of every estimator."""

    objective: float
    """The value minimised, at the answer."""
    converged: bool
    backends: tuple[str, ...]
    """The solvers whose answers were used, in order of first use."""
    n_iter: int
    scale: float = 1.0
    """The raw masses are `scale` times the model's."""
    nothing_learned: bool = False
    """The data gave no usable signal, so the model predicts a constant."""


# Progress bars, for `verbose=True`. They go to standard error.

Result = TypeVar("Result")
Tick = Callable[[], object]
"""Call it to say that one more piece of work is done."""


def silent() -> None:
    """The tick of a bar that is not shown."""


@contextmanager
def progress(label: str, verbose: bool, *, unit: str, total: int | None = None) -> Iterator[Tick]:
    """A bar, or a counter if the total is unknown. One opened inside another vanishes when it is done."""
    if not verbose:  # even a disabled tqdm starts a thread
        yield silent
        return
    with tqdm(desc=label, total=total, unit=f" {unit}", leave=None) as bar:
        yield bar.update


def fit_each(
    fit: Callable[..., Result],
    arguments: Sequence[tuple],
    label: str,
    verbose: bool,
    n_jobs: int | None = None,
) -> list[Result]:
    """`fit(*given)` for each of the arguments, through joblib, under one bar."""
    try:
        parallel = Parallel(n_jobs, return_as="generator" if verbose else "list")
    except ValueError:  # joblib's "multiprocessing" backend can only give all its results at once
        parallel = Parallel(n_jobs)
    results = []
    with progress(label, verbose, unit="fits", total=len(arguments)) as tick:
        for result in parallel(delayed(fit)(*given) for given in arguments):
            results.append(result)
            tick()
    return results


# A sentence for the terminal that only one of a run's many processes says.

_log = logging.getLogger("aggfit")


def said_for_the_run(notice: str, suffix: str = "") -> bool:
    """Under make, the first process to create the flag's file speaks. Elsewhere this returns False.

    Each kind of notice has its own `suffix` to that file's name.
    """
    flag = os.environ.get("AGGFIT_FALLBACK_FLAG")
    if not flag:
        return False
    try:
        Path(flag + suffix).touch(exist_ok=False)
    except FileExistsError:
        return True
    except OSError as error:
        _log.info("Other processes may repeat the notice: %s", error)
    # A kernel replaces sys.stderr and its workers don't. The current line may hold a progress bar.
    print(f"\n{notice}", file=sys.__stderr__, flush=True)
    return True

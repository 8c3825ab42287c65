"""Progress bars, for `verbose=True`. They go to standard error."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from joblib import Parallel, delayed
from tqdm import tqdm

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

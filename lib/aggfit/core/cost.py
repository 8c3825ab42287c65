"""What work takes of the machine: time, memory and threads."""

import math
import os
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, for the controller to find)
from threadpoolctl import OpenBLASController, ThreadpoolController

MANY_MINUTES = 300
"""In seconds."""


class CostWarning(UserWarning):
    """The work that is about to start will take many minutes, or most of the memory."""


def warn_of_wait(work: str, seconds: float, faster: Sequence[str], stacklevel: int) -> None:
    """The time has one significant digit, since it is a rough forecast."""
    amount, unit = (seconds / 3600, "hours") if seconds >= 2 * 3600 else (seconds / 60, "minutes")
    rounded = float(f"{amount:.1g}")
    message = (
        f"{work} may take about {rounded:,.0f} {unit} on one core. For a faster one, use "
        f"{', or '.join(faster)}. verbose=True shows the progress."
    )
    warnings.warn(message, CostWarning, stacklevel=stacklevel)


# Refuse work that cannot fit in memory, and warn of work that takes most of it, before it starts.

_ASSUMED_BYTES = 16 * 2**30  # where the system does not say


def require_memory(n_bytes: int, purpose: str, advice: str) -> None:
    available = min(_memory_limit(), _room_under_ulimit())
    if n_bytes > available:
        needed = f"{n_bytes / 1e9:,.1f} GB" if n_bytes < 1e18 else "more than a billion GB"
        raise ValueError(
            f"{purpose} needs {needed} of memory, and there are {available / 1e9:.1f} GB. {advice}"
        )
    if n_bytes > available / 2:
        amounts = f"{n_bytes / 1e9:,.1f} of the {available / 1e9:,.1f} GB"
        warnings.warn(f"{purpose} needs {amounts} of memory. {advice}", CostWarning, stacklevel=2)


def _room_under_ulimit() -> float:
    """`ulimit -v` caps the address space, of which the libraries already hold some."""
    with suppress(ImportError):  # Windows has no such limit
        import resource

        limit = resource.getrlimit(resource.RLIMIT_AS)[0]
        if limit != resource.RLIM_INFINITY:
            with suppress(OSError):
                limit -= int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
            return limit
    return math.inf


@cache
def _memory_limit() -> int:
    limit = _ASSUMED_BYTES
    with suppress(AttributeError, ValueError, OSError):
        limit = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    with suppress(ValueError, OSError):  # a container may have less than its host
        limit = min(limit, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return limit


# Fits use one BLAS thread, so that a seed gives one formula however many cores there are.
#
# Threads split a sum, and so change its last digit. That can send a search or the curves another way.

_libraries = ThreadpoolController()  # finding them takes milliseconds, and setting a limit microseconds
_limit = ExitStack()
_counting = threading.Lock()
_fits = 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is the whole process's. So of fits that overlap, the first sets it and the last lifts it."""
    global _fits
    with _counting:
        if not _fits:
            _limit.enter_context(_libraries.limit(limits=1, user_api="blas"))
        _fits += 1
    try:
        yield
    finally:
        with _counting:
            _fits -= 1
            if not _fits:
                OpenBLASController.clear_controlling_thread(force=True)  # another thread may have set it
                _limit.close()

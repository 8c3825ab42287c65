"""Refuse work that cannot fit in memory, and warn of work that takes most of it, before it starts."""

import os
import warnings
from contextlib import suppress
from pathlib import Path

from aggfit.core.cost import CostWarning

_ASSUMED_BYTES = 16 * 2**30  # where the system does not say


def require_memory(n_bytes: int, purpose: str, advice: str) -> None:
    available = _memory_limit()
    if n_bytes > available:
        needed = f"{n_bytes / 1e9:,.0f} GB" if n_bytes < 1e18 else "more than a billion GB"
        raise ValueError(
            f"{purpose} needs {needed} of memory, and there are {available / 1e9:.0f} GB. {advice}"
        )
    if n_bytes > available / 2:
        amounts = f"{n_bytes / 1e9:,.1f} of the {available / 1e9:,.1f} GB"
        warnings.warn(f"{purpose} needs {amounts} of memory. {advice}", CostWarning, stacklevel=2)


def _memory_limit() -> int:
    limit = _ASSUMED_BYTES
    with suppress(AttributeError, ValueError, OSError):
        limit = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    with suppress(ValueError, OSError):  # a container may have less than its host
        limit = min(limit, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return limit

"""Warn of work that will take long."""

import warnings
from collections.abc import Sequence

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

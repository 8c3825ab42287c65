"""The trial of `make literal`: a published program, in a process that may be stopped."""

import math
from typing import Any

from analysis.harness.capped import run_capped
from analysis.herin.trials import time_literal


def time_capped(*, caps: tuple[float, float], **task: Any) -> dict[str, Any]:
    """Reaching a cap, in seconds or gigabytes, is a result. Any other end is a failure, and isn't cached."""
    seconds, gigabytes = caps
    row = run_capped(time_literal, task, seconds=seconds, gigabytes=gigabytes)
    if 'formulation="fast"' in row["stopped"]:  # the library refused, before it took the memory
        row["stopped"] = "too large for memory"
    elif row["stopped"].startswith("failed"):
        raise RuntimeError(f"The literal fit {row['stopped']}")
    return {"method": f"{task['method']}_literal", "seconds": math.nan} | row

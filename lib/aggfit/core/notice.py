"""A sentence for the terminal that only one of a run's many processes says."""

import logging
import os
import sys
from pathlib import Path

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

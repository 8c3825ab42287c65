"""A sentence for the terminal that only one of a run's many processes says."""

import logging
import sys
from pathlib import Path

_log = logging.getLogger("aggfit")


def print_unless_flagged(notice: str, flag: Path) -> None:
    """Of all the processes that share this file's name, only the one that creates it speaks."""
    try:
        flag.touch(exist_ok=False)
    except FileExistsError:
        return
    except OSError as error:
        _log.info("Other processes may repeat the notice: %s", error)
    # A kernel replaces sys.stderr and its workers don't. The current line may hold a progress bar.
    print(f"\n{notice}", file=sys.__stderr__, flush=True)

"""Keep the library's messages, which speak Python, from reaching the user as they are."""

import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from aggfit.core import CostWarning
from aggfit_cli.advice import flag

_AS_FLAGS = {
    'method="search"': flag("method", "search"),
    "monotone=False": flag("monotone", "false"),
    "max_order": "--max-order",
}
_said: set[str] = set()


@contextmanager
def in_the_commands_words() -> Iterator[None]:
    """Errors name flags. Of the warnings only a long wait is told, since the doubts cover the others."""
    with warnings.catch_warnings(action="ignore"):
        warnings.simplefilter("always", CostWarning)
        warnings.showwarning = lambda message, *_: _tell_of_cost(str(message))
        try:
            yield
        except ValueError as error:
            message = str(error)
            for argument, typed in _AS_FLAGS.items():
                message = message.replace(argument, typed)
            raise ValueError(message) from error


def _tell_of_cost(message: str) -> None:
    """Once, though each of a run's fits warns with figures of its own."""
    forecast = message.partition(". ")[0]
    kind = re.sub(r"[\d,.]+", "", forecast)
    if kind not in _said:
        _said.add(kind)
        lighter = f"{flag('max_order', 2)}, {flag('method', 'search')} or {flag('resamples', 5)}"
        print(f"{forecast}, and a run has many fits. To do less: fewer rows, {lighter}", file=sys.stderr)

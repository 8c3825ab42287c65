"""Warn of new values that a scaler's fit gives no ground for."""

import warnings
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager

from aggfit.core.arrays import Bools, Floats
from aggfit.core.inputs import listed

FAR = 0.2
"""How far past an end is worth a warning, as a share of the range. New rows often pass it by a little."""


class OutOfRangeWarning(UserWarning):
    """New rows hold numbers far outside a scaler's fitted range, or unordered words that it never saw."""


@contextmanager
def quiet_about_range() -> Iterator[None]:
    """For rows that aren't new to the user: those of the fit itself, and held-out folds."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", OutOfRangeWarning)
        yield


def warn_of_far_values(unclipped: Floats, watched: Bools, criteria: Sequence[Hashable], name: str) -> None:
    counts = ((unclipped < -FAR) | (unclipped > 1 + FAR)).sum(axis=0) * watched
    if counts.any():
        columns = [f"{count} in {label!r}" for label, count in zip(criteria, counts, strict=True) if count]
        warnings.warn(
            f"{name} has {counts.sum()} value(s) far outside the range that the scaler was fitted on: "
            f"{', '.join(columns)}. They count as the nearest end of that range. Check their units.",
            OutOfRangeWarning,
            stacklevel=2,
        )


def warn_of_new_words(words: Sequence[str], criterion: Hashable, name: str) -> None:
    if words:
        warnings.warn(
            f"{name}, column {criterion!r}, has {len(words)} word(s) that the scaler was not fitted on: "
            f"{listed(words)}. They get a neutral value. Check their spelling.",
            OutOfRangeWarning,
            stacklevel=2,
        )

"""Check a parameter, and name it if it is at fault."""

from collections.abc import Collection, Hashable, Iterable, Sequence
from numbers import Integral, Real
from typing import TypeGuard

import numpy as np

from aggfit.core.arrays import RandomStateLike
from aggfit.core.inputs import listed, suggestion


def require_choice(name: str, value: object, choices: Sequence[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {listed(choices)}, not {value!r}.")


def require_flag(name: str, value: object) -> None:
    if not _is_flag(value):
        raise ValueError(f"{name} must be True or False, not {value!r}.")


def require_count(name: str, value: object, least: int = 1, *, or_none: bool = False) -> None:
    if or_none and value is None:
        return
    if _is_flag(value) or not isinstance(value, Integral) or int(value) < least:
        rule = f"{'None or ' if or_none else ''}a whole number, {least} or more"
        raise ValueError(f"{name} must be {rule}, not {value!r}.")


def require_fraction(name: str, value: object, example: float) -> None:
    if not is_positive(value) or value >= 1:
        raise ValueError(f"{name} must be between 0 and 1, such as {example:g}, not {value!r}.")


def require_criteria(name: str, labels: Iterable[object], criteria: Collection[Hashable]) -> None:
    for label in labels:
        # True equals 1, so a mask would pass for the criteria 0 and 1.
        known = list(filter(_is_flag, criteria)) if _is_flag(label) else criteria
        if not isinstance(label, Hashable) or label not in known:
            advice = suggestion(label, list(criteria))
            raise ValueError(f"{name} names {label!r}, which is not among the criteria. {advice}")


def is_positive(value: object) -> TypeGuard[float]:
    return isinstance(value, Real) and not _is_flag(value) and 0 < float(value) < np.inf


def positive_numbers(given: object, rule: str) -> list[float]:
    values = np.asarray(given, dtype=object).ravel().tolist()
    if not values or not all(map(is_positive, values)):
        raise ValueError(f"{rule}, not {given!r}.")
    return [float(value) for value in values]


def seed_from(random_state: RandomStateLike) -> int:
    """A seed from scikit-learn's kinds of `random_state`. None is 0, so that every fit repeats."""
    if random_state is None:
        return 0
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(4))
    if isinstance(random_state, Integral) and int(random_state) >= 0:
        return int(random_state)
    raise ValueError(
        f"random_state must be None, a whole number from 0 or a numpy generator, not {random_state!r}."
    )


def _is_flag(value: object) -> bool:
    return isinstance(value, bool | np.bool_)

"""Whether a family of aggregation functions is strictly stable: Beliakov's Definition 3."""

from collections.abc import Callable, Iterable
from itertools import pairwise
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from aggfit.core.arrays import Floats
from aggfit.core.inputs import require_choice, require_count

Family = Callable[[Floats], float]
POINTS_PER_SIZE = 100
"""The random points at which a function is tried, for each number of inputs."""


def is_stable(
    family: Family | Iterable[ArrayLike], side: str = "LR", *, max_n: int = 6, tol: float = 1e-9
) -> bool:
    """Does adding a family's own output as one more input leave that output unchanged?

    This is strict stability, Beliakov's Definition 3.

    Parameters
    ----------
    family : function, or list of weighting vectors
        A function of one vector of any length, such as `np.median`, is tried on fixed random points of
        [0, 1]ⁿ, so False is a proof and True is evidence. Weighting vectors of consecutive lengths are
        decided exactly by Proposition 1, which holds for every generator.
    side : {"LR", "L", "R"}, default "LR"
        The new input goes first (L), last (R), or must work in both places.
    max_n : int, default 6
        The most inputs given to a function.
    tol : float, default 1e-9
        The largest difference that counts as equal.

    Returns
    -------
    bool

    Examples
    --------
    >>> import numpy as np
    >>> from aggfit import is_stable
    >>> is_stable(np.median), is_stable(np.prod)
    (True, False)
    >>> is_stable([[0.6, 0.4], [0.24, 0.16, 0.6]], "R")
    True
    """
    require_choice("side", side, ("L", "R", "LR"))
    require_count("max_n", max_n, 2)
    if not isinstance(tol, Real) or not 0 <= tol < np.inf:
        raise ValueError(f"tol must be a number, zero or more; got {tol!r}.")
    if callable(family):
        return all(_largest_change(family, end, max_n) <= tol for end in side)
    pairs = list(pairwise(_weighting_vectors(family)))
    return all(_eq1_error(shorter, longer, end) <= tol for shorter, longer in pairs for end in side)


def _largest_change(family: Family, end: str, max_n: int) -> float:
    random = np.random.default_rng(0)
    changes = []
    for n in range(1, max_n):
        for x in random.random((POINTS_PER_SIZE, n)):
            value = _evaluate(family, x)
            longer = np.insert(x, 0 if end == "L" else n, value)
            changes.append(abs(_evaluate(family, longer) - value))
    return max(changes)


def _evaluate(family: Family, x: Floats) -> float:
    value = np.asarray(family(x.copy()), dtype=float)
    if value.size != 1 or not np.isfinite(value).all():
        raise ValueError(f"family must return one finite number, but gave {value} for {x}.")
    return value.item()


def _eq1_error(shorter: Floats, longer: Floats, end: str) -> float:
    """How far two weighting vectors are from Eq. (1): wᵢⁿ = (1 − wₙⁿ) · wᵢⁿ⁻¹."""
    new = 0 if end == "L" else -1
    return float(np.abs(np.delete(longer, new) - (1 - longer[new]) * shorter).max())


def _weighting_vectors(family: Iterable[ArrayLike]) -> list[Floats]:
    advice = "family must be a function, or two or more weighting vectors of consecutive lengths"
    try:
        vectors = sorted((np.asarray(vector, dtype=float) for vector in family), key=len)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{advice}; got {family!r}.") from error
    lengths = [len(vector) for vector in vectors]
    if len(vectors) < 2 or set(np.diff(lengths)) != {1}:
        raise ValueError(f"{advice}; got lengths {lengths}.")
    for vector in vectors:
        if vector.ndim != 1 or (vector < 0).any() or not np.isclose(vector.sum(), 1):
            raise ValueError(f"Each vector in family must be non-negative and sum to 1; got {vector}.")
    return vectors

"""What the sampler works on. Numba takes named tuples of arrays where Python would take objects.

It passes a tuple field by field, which is slow to compile. So there are several small ones.
"""

from typing import Any, NamedTuple

import numpy as np

from aggfit.choquet.learners.search.sampling.kernels import Levels, Singles
from aggfit.core.arrays import Bools, Floats, Integers


class Answers(NamedTuple):
    """The examples. A row's log-odds are its model gap − precision · target + intercept · constant.

    For comparisons `target` and `constant` are zero. A score counts as a win for each side: the two
    likelihoods multiply to the logistic density of its residual.
    """

    levels: Levels
    step: float
    """`step · levels[i]` is criterion i of all the better alternatives, then of all the worse."""
    weight: Singles
    target: Singles
    constant: Singles
    n_scores: float
    """Their total weight, or 0 for comparisons."""
    products: bool = False
    """Whether a term multiplies its criteria. Then level 0 is the value 0, and LEVELS is 1."""


class Laws(NamedTuple):
    """The prior's equally likely beliefs about a term. A row of each is drawn along with the model."""

    sizes: Floats
    kinds: Floats


class Chain(NamedTuple):
    """The current model. Its terms fill the first `now.count` slots; a move builds a new one in the last."""

    members: Bools
    kinds: Integers
    """MIN, MAX or MEAN. A single criterion's makes no difference."""
    sizes: Integers
    masses: Floats
    law: Floats
    """The prior's current chance of each size of coalition: one of the laws, or at first their mean."""
    kind_law: Floats
    """The same for each kind of term."""
    now: Any
    """A record of the numbers in `_NUMBERS`."""


class Rows(NamedTuple):
    """What the current model makes of each row of the answers."""

    columns: Singles
    """One for each slot of the chain."""
    gaps: Singles
    """Each row's log-odds."""
    trial_gaps: Singles
    scratch: Levels


_NUMBERS = [
    ("count", np.int64),  # of terms
    ("negatives", np.int64),  # of negative masses
    ("loss", np.float64),  # minus the log-likelihood
    ("sharpness", np.float64),  # the prior's typical mass
    ("stride", np.float64),  # the typical nudge of a mass
    ("precision", np.float64),
    ("intercept", np.float64),
]
_FIRST_STRIDE = 0.3


def empty_chain(answers: Answers, laws: Laws, max_terms: int) -> tuple[Chain, Rows]:
    """A model with no terms. Its gaps and loss are yet to be computed."""
    n_rows = len(answers.weight)
    slots = max_terms + 1
    now = np.zeros(1, _NUMBERS).view(np.recarray)[0]
    now.sharpness = 1.0
    now.precision = 1.0
    now.stride = _FIRST_STRIDE
    chain = Chain(
        members=np.zeros((slots, len(answers.levels)), bool),
        kinds=np.ones(slots, np.int64),
        sizes=np.zeros(slots, np.int64),
        masses=np.zeros(slots),
        law=laws.sizes.mean(axis=0),
        kind_law=laws.kinds.mean(axis=0),
        now=now,
    )
    rows = Rows(
        columns=np.zeros((slots, n_rows), np.float32),
        gaps=np.zeros(n_rows, np.float32),
        trial_gaps=np.zeros(n_rows, np.float32),
        scratch=np.zeros(2 * n_rows, np.int32),
    )
    return chain, rows

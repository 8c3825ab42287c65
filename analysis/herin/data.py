"""Herin's synthetic data (§4): a sparse monotone model, and its noisy answers about random pairs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from math import comb
from typing import Any

import numpy as np

from aggfit import ChoquetModel
from aggfit.core import Bools, Floats
from analysis.harness.settings import require_known
from analysis.herin.projection import nearest_capacity
from analysis.herin.truths import OTHERS

Pairs = tuple[Floats, Floats]
Truth = Callable[[int, np.random.Generator], Callable[[Floats], Floats]]
Rows = Callable[[int, int, np.random.Generator], Floats]
FROM_MASSES = ("paper", "product")
"""The truths that `masses` and `signed` describe."""
_MOST_DRAWS = 200


@dataclass(frozen=True)
class Simulation:
    """The true model, and (better, worse) pairs to learn from and to test on."""

    truth: Any
    train: Pairs
    test: Pairs


def simulate(
    *,
    n: int,
    pairs: int,
    test_pairs: int,
    masses: int,
    noise: float,
    seed: int,
    signed: bool = False,
    max_order: int | None = None,
    backend: str = "open",
    truth_seed: int | None = None,
    truth: str | Truth = "paper",
    rows: Rows | None = None,
) -> Simulation:
    """Each part has its own random stream, so changing `noise` or `pairs` leaves the true model alone.

    `truth_seed` takes the true model of that seed's simulation, so that `seed` redraws only the data.
    The result doesn't depend on `backend`, which is accepted so that a trial can pass on all its settings.
    """
    own_seed = seed if truth_seed is None else truth_seed
    model: Any
    if isinstance(truth, str):
        require_known("truth", truth, [*FROM_MASSES, *OTHERS])
    if truth in FROM_MASSES:
        model = _true_model(n, own_seed, masses, signed, max_order)
    else:
        model = (OTHERS[truth] if isinstance(truth, str) else truth)(n, _streams(own_seed, n)[0])
    if truth == "product":
        model = ChoquetModel.from_terms(model.members, model.values, range(n), terms="product")
    _, for_train, for_test = _streams(seed, n)
    train = answer(model, *random_pairs(n, pairs, for_train, rows), for_train, noise=noise)
    test = answer(model, *random_pairs(n, test_pairs, for_test, rows), for_test, noise=noise)
    return Simulation(model, train, test)


def _streams(seed: int, n: int) -> list[np.random.Generator]:
    """For the true model, the training pairs and the test pairs."""
    return np.random.default_rng([seed, n]).spawn(3)


@lru_cache(maxsize=4096)
def _true_model(n: int, seed: int, masses: int, signed: bool, max_order: int | None) -> ChoquetModel:
    """Kept, since every method and every level of noise asks for the same one."""
    return random_model(n, _streams(seed, n)[0], masses=masses, signed=signed, max_order=max_order)


def random_model(
    n: int,
    rng: np.random.Generator,
    *,
    masses: int,
    signed: bool = False,
    max_order: int | None = None,
    backend: str = "open",
) -> ChoquetModel:
    """Draw masses on random coalitions, and move them to the nearest capacity in the L1 norm.

    The draws are uniform on [−1, 1] if `signed`, as we read the paper, and otherwise on [0, 1].
    Many capacities are nearest. For non-negative draws rescaling gives one, and keeps every coalition.
    The model is the same for every `backend`.
    """
    members = random_coalitions(n, masses, rng, max_order=max_order)
    drawn = rng.uniform(-1 if signed else 0, 1, masses)
    if signed:
        return ChoquetModel.from_terms(*nearest_capacity(members, drawn, rng, max_order=max_order), range(n))
    return ChoquetModel.from_terms(members, drawn / drawn.sum(), range(n))


def random_coalitions(n: int, count: int, rng: np.random.Generator, *, max_order: int | None = None) -> Bools:
    """Distinct coalitions. All those of 1 to `max_order` criteria are equally likely."""
    of_size = [comb(n, size) for size in range(1, min(max_order or n, n) + 1)]
    if not 1 <= count <= sum(of_size):
        raise ValueError(f"masses must be from 1 to {sum(of_size)}, the number of coalitions, not {count}.")
    chances = [number / sum(of_size) for number in of_size]
    chosen: dict[bytes, Bools] = {}
    while len(chosen) < count:
        row = rng.permutation(n) <= rng.choice(len(chances), p=chances)
        chosen[row.tobytes()] = row
    return np.array(list(chosen.values()))


def random_pairs(n: int, count: int, rng: np.random.Generator, rows: Rows | None = None) -> Pairs:
    """Pairs of `rows`, by default uniform in the unit cube, less those in which one dominates the other."""
    if n < 2:
        raise ValueError(f"n must be 2 or more, not {n}: on one criterion every pair has a dominant member.")
    kept = np.empty((0, 2, n))
    for _ in range(_MOST_DRAWS):
        drawn = np.asarray(rows(2 * count, n, rng) if rows else rng.random((2 * count, n)), float)
        if drawn.shape != (2 * count, n) or not np.isfinite(drawn).all():
            raise ValueError(f"rows({2 * count}, {n}, rng) must be finite, of that shape, not {drawn.shape}.")
        drawn = drawn.reshape(count, 2, n)
        lead = drawn[:, 0] - drawn[:, 1]
        kept = np.concatenate([kept, drawn[(lead > 0).any(axis=1) & (lead < 0).any(axis=1)]])
        if len(kept) >= count:
            return kept[:count, 0].copy(), kept[:count, 1].copy()
    raise ValueError("In nearly every pair of these rows one dominates the other. Make them less correlated.")


def answer(
    truth: Callable[[Floats], Floats],
    first: Floats,
    second: Floats,
    rng: np.random.Generator,
    *,
    noise: float,
) -> Pairs:
    """Put each pair in the order (better, worse), after adding uniform noise from ±`noise` to both values."""
    if not callable(truth) or np.shape(truth(first)) != (len(first),):
        raise ValueError("A truth(n, rng) must return a function that gives one score for each row.")
    errors = rng.uniform(-noise, noise, (2, len(first)))
    keep = (truth(first) + errors[0] > truth(second) + errors[1])[:, None]
    return np.where(keep, first, second), np.where(keep, second, first)

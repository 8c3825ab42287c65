"""True models of other kinds than the paper's. All are monotone, with scores from 0 to 1."""

from itertools import combinations

import numpy as np

from aggfit import ChoquetModel


def additive(n: int, rng: np.random.Generator) -> ChoquetModel:
    """A weighted mean, with weights uniform on the simplex."""
    return ChoquetModel.from_terms(np.eye(n, dtype=bool), rng.dirichlet(np.ones(n)), range(n))


def two_additive(n: int, rng: np.random.Generator) -> ChoquetModel:
    """Every criterion, and up to n pairs that hold 70% of the mass. Half of those stand in for each other."""
    single = np.eye(n)
    pairs = single[rng.permutation(list(combinations(range(n), 2)))[:n]].sum(axis=1)
    joint = 0.7 * rng.dirichlet(np.ones(len(pairs)))
    is_maximum = np.arange(len(pairs)) % 2 == 1  # max(a, b) = a + b − min(a, b)
    own = 0.3 * rng.dirichlet(np.ones(n)) + (joint * is_maximum) @ pairs
    masses = np.r_[own, np.where(is_maximum, -joint, joint)]
    return ChoquetModel.from_terms(np.r_[single, pairs] > 0, masses, range(n))


def ordered_weighted_average(n: int, rng: np.random.Generator) -> ChoquetModel:
    """Weights on the best value, the second best and so on. All 2ⁿ − 1 coalitions have a mass."""
    by_size = np.r_[0, np.cumsum(rng.dirichlet(np.ones(n)))]
    return ChoquetModel.from_vector(by_size[np.bitwise_count(np.arange(2**n))])


def four_terms(n: int, rng: np.random.Generator, maxima: int = 2) -> ChoquetModel:
    """Each is of two to four criteria, with a mass uniform on the simplex. The first few are maxima."""
    members = rng.random((4, n)).argsort(axis=1) < rng.integers(2, 5, (4, 1))
    signs = np.where(np.arange(4) < maxima, -1, 1)[:, None]
    return ChoquetModel.from_terms(signs * members, rng.dirichlet(np.ones(4)), range(n))


OTHERS = {
    "additive": additive,
    "2-additive": two_additive,
    "owa": ordered_weighted_average,
    "maxima": four_terms,
}

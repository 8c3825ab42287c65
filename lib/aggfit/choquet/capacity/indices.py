"""What a capacity means, computed from its Möbius masses with no table of 2ⁿ values.

A maximum is a minimum's mirror image, and so are its indices. Orness, veto and favor are Marichal's.
"""

import numpy as np

from aggfit.choquet.capacity.coalitions import is_maximum, sizes_of
from aggfit.core.arrays import Floats, Members


def shapley(members: Members, masses: Floats) -> Floats:
    return _sum_by_criterion(members, masses / sizes_of(members))


def banzhaf(members: Members, masses: Floats) -> Floats:
    return _sum_by_criterion(members, masses * 0.5 ** (sizes_of(members) - 1))


def interactions(members: Members, masses: Floats) -> Floats:
    """Shapley's interaction of each pair, with zeros on the diagonal."""
    shares = np.where(is_maximum(members), -masses, masses) / np.maximum(sizes_of(members) - 1, 1)
    matrix = np.zeros((members.shape[1],) * 2)
    block = 2**14
    for start in range(0, len(masses), block):
        rows = members[start : start + block].astype(float)
        matrix += (rows.T * shares[start : start + block]) @ rows
    upper = np.triu(matrix, 1)
    return upper + upper.T


def orness(members: Members, masses: Floats) -> float:
    masses = _normalised(members, masses)
    n = members.shape[1]
    sizes = sizes_of(members)
    of_minima = (n - sizes) / (sizes + 1) / (n - 1)
    return float(masses @ np.where(is_maximum(members), 1 - of_minima, of_minima))


def veto(members: Members, masses: Floats) -> Floats:
    masses = _normalised(members, masses)
    n = members.shape[1]
    return 1 - n / (n - 1) * _mean_without(members, masses)


def favor(members: Members, masses: Floats) -> Floats:
    masses = _normalised(members, masses)
    n = members.shape[1]
    return (n * (_mean_without(members, masses) + shapley(members, masses)) - 1) / (n - 1)


def _mean_without(members: Members, masses: Floats) -> Floats:
    """For each criterion, the mean integral over the unit cube with that criterion held at 0."""
    sizes = sizes_of(members)
    maxima = is_maximum(members)
    # The least of k uniform values has the mean 1 / (k + 1), and the greatest k / (k + 1).
    if_outside = np.where(maxima, sizes, 1) / (sizes + 1)
    if_inside = np.where(maxima, sizes - 1, 0) / sizes
    outside = _sum_by_criterion(members == 0, masses * if_outside)
    return outside + _sum_by_criterion(members, masses * if_inside)


def _sum_by_criterion(members: Members, values: Floats) -> Floats:
    return np.einsum("t,ti->i", values, np.abs(members))  # unlike `@`, makes no float copy of members


def _normalised(members: Members, masses: Floats) -> Floats:
    if members.shape[1] < 2:
        raise ValueError("Orness, veto and favor are defined for two criteria or more.")
    if masses.sum() <= 1e-12 * np.abs(masses).sum():
        raise ValueError("Orness, veto and favor need masses with a positive total.")
    return masses / masses.sum()

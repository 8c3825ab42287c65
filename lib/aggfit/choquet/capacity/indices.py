"""What a capacity means, computed from its Möbius masses with no table of 2ⁿ values.

`members[t, i]` says that criterion i is in term t. Orness, veto and favor are Marichal's indices.
"""

import numpy as np

from aggfit.core.arrays import Bools, Floats


def shapley(members: Bools, masses: Floats) -> Floats:
    return _sum_by_criterion(members, masses / members.sum(axis=1))


def banzhaf(members: Bools, masses: Floats) -> Floats:
    return _sum_by_criterion(members, masses * 0.5 ** (members.sum(axis=1) - 1))


def interactions(members: Bools, masses: Floats) -> Floats:
    """Shapley's interaction of each pair, with zeros on the diagonal."""
    shares = masses / np.maximum(members.sum(axis=1) - 1, 1)
    matrix = np.zeros((members.shape[1],) * 2)
    block = 2**14
    for start in range(0, len(masses), block):
        rows = members[start : start + block].astype(float)
        matrix += (rows.T * shares[start : start + block]) @ rows
    upper = np.triu(matrix, 1)
    return upper + upper.T


def orness(members: Bools, masses: Floats) -> float:
    masses = _normalised(members, masses)
    n = members.shape[1]
    sizes = members.sum(axis=1)
    return float(masses @ ((n - sizes) / (sizes + 1))) / (n - 1)


def veto(members: Bools, masses: Floats) -> Floats:
    masses = _normalised(members, masses)
    n = members.shape[1]
    return 1 - n / (n - 1) * _mean_without(members, masses)


def favor(members: Bools, masses: Floats) -> Floats:
    masses = _normalised(members, masses)
    n = members.shape[1]
    return (n * (_mean_without(members, masses) + shapley(members, masses)) - 1) / (n - 1)


def _mean_without(members: Bools, masses: Floats) -> Floats:
    """For each criterion, the mean integral over the unit cube with that criterion held at 0."""
    return _sum_by_criterion(~members, masses / (members.sum(axis=1) + 1))


def _sum_by_criterion(members: Bools, values: Floats) -> Floats:
    return np.einsum("t,ti->i", values, members)  # unlike `@`, makes no float copy of members


def _normalised(members: Bools, masses: Floats) -> Floats:
    if members.shape[1] < 2:
        raise ValueError("Orness, veto and favor are defined for two criteria or more.")
    if masses.sum() <= 1e-12 * np.abs(masses).sum():
        raise ValueError("Orness, veto and favor need masses with a positive total.")
    return masses / masses.sum()

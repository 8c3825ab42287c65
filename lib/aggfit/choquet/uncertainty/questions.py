"""Which comparisons to ask for next."""

from collections import defaultdict

import numpy as np

from aggfit.core.arrays import Floats, Integers


class Answered:
    """The pairs whose answer is known: those whose two alternatives had different levels in one group."""

    def __init__(self, X: Floats, group: Integers, level: Integers) -> None:
        self._levels: dict[bytes, dict[int, set[int]]] = defaultdict(dict)
        for row, label, rank in zip(X, group.tolist(), level.tolist(), strict=True):
            self._levels[_key(row)].setdefault(label, set()).add(rank)

    def open_pairs(self, first: Floats, second: Floats) -> Integers:
        """The first occurrence of each pair that neither Pareto dominance nor an answer settles."""
        places: dict[frozenset[bytes], int] = {}
        for place in np.flatnonzero((first > second).any(axis=1) & (first < second).any(axis=1)):
            one = _key(first[place])
            other = _key(second[place])
            if not self._settles(one, other):
                places.setdefault(frozenset((one, other)), int(place))
        return np.array(list(places.values()), dtype=np.intp)

    def _settles(self, one: bytes, other: bytes) -> bool:
        ones = self._levels.get(one, {})
        others = self._levels.get(other, {})
        return any(len(ones[group] | others[group]) > 1 for group in ones.keys() & others.keys())


def most_informative(gaps: Floats, k: int) -> Integers:
    """Up to k rows of `gaps[pair, model]`, which is in standard deviations of an answer's noise.

    A pair is worth asking about if the models differ on it and it could go either way. After each
    pick, the disagreement that its answer would remove no longer counts, so a batch is diverse.
    """
    mean = gaps.mean(axis=1)
    deviations = (gaps - mean[:, None]) / np.sqrt(gaps.shape[1])
    log_openness = -(mean**2) / (2 * (1 + (deviations**2).sum(axis=1)))
    chosen = np.zeros(min(k, len(gaps)), dtype=np.intp)
    for turn in range(len(chosen)):
        variance = np.einsum("ij,ij->i", deviations, deviations)
        # Where all models agree exactly, the closest call is still the best question.
        worth = log_openness + np.log(np.log1p(variance) + 1e-9)
        worth[chosen[:turn]] = -np.inf
        pick = chosen[turn] = worth.argmax()
        if variance[pick] > 0:
            # The sign of a normal variable tells 2/π of its variance.
            left = 1 - 2 / np.pi * variance[pick] / (1 + variance[pick])
            direction = deviations[pick] / np.sqrt(variance[pick])
            deviations -= (1 - np.sqrt(left)) * np.outer(deviations @ direction, direction)
    return chosen


def _key(row: Floats) -> bytes:
    return (row + 0.0).tobytes()  # adding zero turns −0.0 into 0.0

"""The kernel of (D_k): K = P D_k⁻¹ Pᵀ in Herin's Remark 1, where D_k⁻¹ = diag(scale²)."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from aggfit.choquet.learners.penalised.design import Design
from aggfit.core.arrays import Floats, Integers
from aggfit.core.compiled import compiled

_STRIP = 32
"""So many columns are mirrored at a time, so that the rows that they go to stay in the processor's cache."""


class GramCache:
    """The last Gram matrix. The next is on nearly the same rows, so only the new ones are computed."""

    def __init__(self) -> None:
        # One attribute, so that another thread never reads a matrix with the names of another.
        self._last: tuple[Integers, Floats] = (np.zeros(0, dtype=np.int64), np.zeros((0, 0)))

    def gram(self, design: Design, scale: Floats, chosen: Integers, names: Integers) -> Floats:
        """K on the chosen rows. Their `names` rise, and a name always means the same row."""
        old_names, old = self._last
        is_known = np.isin(names, old_names)
        known = int(np.count_nonzero(is_known))
        old_places = np.searchsorted(old_names, names[is_known])
        known_first = np.argsort(~is_known, kind="stable")
        fresh = design.gram(scale, chosen[known_first], known) if known < len(names) else np.zeros((0, known))
        gram = _assemble(old, old_places, fresh, known_first)
        self._last = names, gram
        return gram


@compiled()
def _assemble(old: Floats, old_places: Integers, fresh: Floats, places: Integers) -> Floats:
    """A symmetric matrix whose rows `places` come first from the old one, then from `fresh`'s lower part."""
    known = len(old_places)
    gram = np.empty((len(places), len(places)))
    for i in range(known):
        for j in range(known):
            gram[places[i], places[j]] = old[old_places[i], old_places[j]]
    for start in range(0, len(places), _STRIP):
        for i in range(max(known, start), len(places)):
            for j in range(start, min(i + 1, start + _STRIP)):
                gram[places[i], places[j]] = gram[places[j], places[i]] = fresh[i - known, j]
    return gram


@dataclass(frozen=True, kw_only=True)
class Kernel:
    """Here P is the rows of `design`, and below them the `listed` rows of constraints."""

    design: Design
    listed: sparse.csr_array
    scale: Floats
    names: Integers
    """For the cache, a name for each row of `design`."""
    cache: GramCache

    def gaps(self, masses: Floats) -> Floats:
        """P m"""
        gaps = self.design.gaps(masses)
        return np.r_[gaps, self.listed @ masses] if self.listed.shape[0] else gaps

    def prices(self, multipliers: Floats) -> Floats:
        """Pᵀα"""
        prices = self.design.prices(multipliers[: len(self.design)])
        if self.listed.shape[0]:
            prices += multipliers[len(self.design) :] @ self.listed
        return prices

    def masses(self, multipliers: Floats) -> Floats:
        """Eq. (12): m = D_k⁻¹ Pᵀα."""
        masses = self.prices(multipliers)
        masses *= self.scale
        masses *= self.scale
        return masses

    def features(self, chosen: Integers) -> Floats:
        """F on the chosen rows, which include all the listed ones, where K = F Fᵀ."""
        columns = self.design.columns(chosen[chosen < len(self.design)])
        if self.listed.shape[0]:
            columns = np.vstack([columns, self.listed.toarray()])
        return columns * self.scale

    def gram(self, chosen: Integers) -> Floats:
        """K on the chosen rows, which include all the listed ones."""
        chosen = chosen[chosen < len(self.design)]
        gram = self.cache.gram(self.design, self.scale, chosen, self.names[chosen])
        if not self.listed.shape[0]:
            return gram
        weighted = self.listed.copy()
        weighted.data *= self.scale[weighted.indices] ** 2
        side = self.design.cross(weighted, chosen)
        return np.block([[gram, side.T], [side, (weighted @ self.listed.T).toarray()]])

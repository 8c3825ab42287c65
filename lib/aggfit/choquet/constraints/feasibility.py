"""Can any model whose masses sum to 1 meet these bounds?

Single criteria and the pairs that the bounds name can give the indices any values, so they usually settle
it. But a monotone model may need larger terms: min(a, b, c) gives three pairs an interaction of ½, which
no monotone model of order 2 does. Even a criterion that no bound names can help.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.sparse.csgraph import connected_components

from aggfit.backends import Solver
from aggfit.choquet.capacity.coalitions import count_coalitions
from aggfit.choquet.constraints import Constraints
from aggfit.choquet.constraints.bounds import Bound, Group, as_members
from aggfit.choquet.constraints.monotone import Monotonicity
from aggfit.choquet.constraints.nearest import made_exact
from aggfit.core.arrays import Members

MAX_CRITERIA_TRIED_IN_FULL = 7
"""Every coalition of this many criteria is tried. Each one more makes that about five times as slow."""
_MOST_TERMS_OF_A_GROUP = 300
"""Of a larger group of criteria, the coalitions are tried up to the order at which they are this many."""


@dataclass(frozen=True, kw_only=True)
class Models:
    """The models that a learner may choose from."""

    n: int
    monotone: bool
    max_order: int
    solver: Solver

    def terms_that_meet(self, bounds: list[Bound]) -> Members | None:
        """The terms of a model that meets the bounds, or None if we find none."""
        families: list[Constraints] = [*bounds, Monotonicity()] if self.monotone else [*bounds]
        pairs = self._pairs(bounds)
        terms = self._solve(families, pairs)
        if terms is not None or self._pairs_settle_it(bounds) or self._break_what_is_necessary(bounds):
            return terms
        for groups in self._larger_terms(bounds):
            terms = self._solve(families, pairs + groups)
            if terms is not None:
                return terms
        return None

    def rule_out(self, bounds: list[Bound]) -> bool:
        """Whether it is proved that no model meets the bounds."""
        if self._pairs_settle_it(bounds) or self.n <= MAX_CRITERIA_TRIED_IN_FULL:
            return self.terms_that_meet(bounds) is None
        return self._break_what_is_necessary(bounds)

    def _solve(self, families: list[Constraints], groups: list[Group]) -> Members | None:
        singles = np.eye(self.n, dtype=bool)
        offered = np.vstack([singles, as_members(groups, self.n)])
        found = made_exact(families, singles, np.full(self.n, 1 / self.n), offered, self.solver)
        return None if found is None else found[0]

    def _pairs(self, bounds: list[Bound]) -> list[Group]:
        named = {group for bound in bounds for group in bound.factors}
        return sorted(group for group in named if 1 < len(group) <= self.max_order)

    def _pairs_settle_it(self, bounds: list[Bound]) -> bool:
        return not self.monotone or self.max_order <= 2 or not self._pairs(bounds)

    def _break_what_is_necessary(self, bounds: list[Bound]) -> bool:
        """Every monotone model has φ_i ≥ 0, |I_ij| ≤ 1 and |I_ij| ≤ n · φ_i.

        The last holds because both are sums of i's gains, and none weighs over n times as much in I_ij.
        """
        pairs = self._pairs(bounds)
        necessary = [Bound({(i,): 1.0}) for i in range(self.n)]
        for pair in pairs:
            for sign in (1.0, -1.0):
                necessary.append(Bound({pair: sign}, least=-1.0))
                necessary += [Bound({pair: sign, (i,): self.n}) for i in pair]
        return self._solve([*bounds, *necessary], pairs) is None

    def _larger_terms(self, bounds: list[Bound]) -> Iterator[list[Group]]:
        """Coalitions within each group that the named pairs link, and then with other criteria too."""
        pairs = as_members(self._pairs(bounds), self.n)
        n_groups, label = connected_components(pairs.T @ pairs, directed=False)
        linked = [np.flatnonzero(label == group).tolist() for group in range(n_groups)]
        within = [term for group in linked for term in self._coalitions_of(group)]
        yield within

        # A criterion with no bound of its own is the most free to help.
        paired = np.flatnonzero(pairs.any(axis=0)).tolist()
        named = {i for bound in bounds for group in bound.factors for i in group}
        others = sorted(set(range(self.n)) - set(paired), key=lambda i: (i in named, i))
        if len(paired) <= MAX_CRITERIA_TRIED_IN_FULL:
            yield self._coalitions_of((paired + others)[:MAX_CRITERIA_TRIED_IN_FULL])

    def _coalitions_of(self, criteria: list[int]) -> list[Group]:
        """Those of two criteria or more, as far as they are few enough, and that of them all."""
        coalitions: list[Group] = []
        for size in range(2, min(len(criteria), self.max_order) + 1):
            if size == len(criteria) or count_coalitions(len(criteria), size) <= _MOST_TERMS_OF_A_GROUP:
                coalitions += combinations(criteria, size)
        return coalitions

"""Least squares on few coalitions: take the best add, drop or swap until none pays."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from aggfit.choquet.capacity.coalitions import blocks, keys_of, signed, sizes_of
from aggfit.choquet.learners.examples import Examples
from aggfit.core.arrays import Floats, Members

Cost = Callable[[Floats, int], Floats]
"""What it costs to leave these residual sums of squares with this many terms."""

_SHORTLIST = 150
"""How many candidates a round tries as additions, and as replacements."""
_ALL_PAIRS_UP_TO = 30
"""With up to this many criteria, every pair is a candidate."""
_DEPENDENT = 1e-9
"""A column with less than this share of its squared length outside the others adds nothing."""
_MAX_ROUNDS = 12
_MAX_PARENTS = 30
"""Candidates are the neighbours of at most this many terms, the largest."""


class LeastSquares:
    """Weighted examples as a plain least-squares problem, with the intercept projected out."""

    def __init__(self, examples: Examples) -> None:
        self.examples = examples
        self.target = self._whiten(examples.target[:, None])[:, 0]

    def columns(self, members: Members) -> Floats:
        return self._whiten(self.examples.columns(members))

    def solve(self, members: Members) -> Floats:
        return np.linalg.lstsq(self.columns(members), self.target)[0].astype(float)

    def unexplained(self, members: Members, masses: Floats) -> float:
        """The share of the target's sum of squares that these masses leave."""
        return float(np.sum((self.target - self.columns(members) @ masses) ** 2) / np.sum(self.target**2))

    def intercept(self, members: Members, masses: Floats) -> float:
        residuals = self.examples.target - self.examples.columns(members) @ masses
        return float(np.average(residuals, weights=self.examples.weight)) if self.examples.intercept else 0.0

    def _whiten(self, columns: Floats) -> Floats:
        weight = self.examples.weight
        if self.examples.intercept:
            columns = columns - columns[0]  # so that a constant column becomes exactly zero
            columns -= weight @ columns / weight.sum()
        return columns * np.sqrt(weight)[:, None]


@dataclass(frozen=True)
class Stepwise:
    """Minimises `cost(rss, terms) + Σ prices[size of term]`, over sizes below `len(prices)`."""

    problem: LeastSquares
    cost: Cost
    prices: Floats
    max_terms: int

    def descend(self, members: Members, hints: Members | None = None) -> tuple[Members, float]:
        """A local minimum and its value, from these terms. `hints` are further coalitions to try."""
        members = self._independent(members)
        value = np.inf
        for _ in range(_MAX_ROUNDS):
            neighbours = self._neighbours(members)
            candidates = _distinct(neighbours if hints is None else np.vstack([neighbours, hints]))
            pool = np.vstack([members, self._shortlist(members, candidates)])
            start = list(range(len(members)))
            chosen, new_value = self._descend_within(pool, start)
            if chosen == start:
                return members, new_value
            if new_value >= value - 1e-7 * abs(new_value):
                break
            members = pool[chosen]
            value = new_value
        return members, value

    def _independent(self, members: Members) -> Members:
        columns = self.problem.columns(members[: self.max_terms])
        if not columns.size:
            return members[:0]
        pivots = np.diag(np.linalg.qr(columns, mode="r")) ** 2
        return members[: len(pivots)][pivots > _DEPENDENT * (columns**2).sum(axis=0)[: len(pivots)]]

    def _neighbours(self, members: Members) -> Members:
        """Single criteria; a term with one criterion more or fewer; two terms' union or intersection.

        Each comes with every sign on offer.
        """
        n = members.shape[1]
        singles = np.eye(n, dtype=bool)
        if len(members) > _MAX_PARENTS:
            members = members[np.argsort(-np.abs(self.problem.solve(members)))[:_MAX_PARENTS]]
        members = members != 0
        bases = np.vstack([members, singles[:0] if n > _ALL_PAIRS_UP_TO else singles, np.ones((1, n), bool)])
        groups = members[members.sum(axis=1) > 1][:, None]
        parts = [singles, bases[:, None] ^ singles, groups | groups[:, 0], groups & groups[:, 0]]
        found = np.vstack([part.reshape(-1, n) for part in parts])
        found = found[found.any(axis=1) & (sizes_of(found) < len(self.prices))]
        return np.vstack([signed(found, sign) for sign in self.problem.examples.terms.signs])

    def _shortlist(self, members: Members, candidates: Members) -> Members:
        """The candidates that do most as an addition, or in place of a term."""
        if len(candidates) <= _SHORTLIST:
            return candidates
        state = _Projection(self.problem.columns(members), self.problem.target)
        values = []
        for part in blocks(len(candidates), len(self.problem.target)):
            added, swapped = state.trials(self.problem.columns(candidates[part]))
            prices = self.prices[sizes_of(candidates[part])]
            values.append(self.cost(np.vstack([added, swapped]), len(members) + 1) + prices)
        ranks = np.argsort(np.hstack(values), axis=1, kind="stable")
        swaps = ranks[1:, : 1 + _SHORTLIST // (len(members) + 1)]
        return candidates[np.union1d(ranks[0, :_SHORTLIST], swaps)]

    def _descend_within(self, pool: Members, chosen: list[int]) -> tuple[list[int], float]:
        """Make the best move among the pool's terms until none pays. `chosen` are places in the pool."""
        columns = self.problem.columns(pool)
        prices = self.prices[sizes_of(pool)]
        best = chosen
        best_value = np.inf
        while True:
            state = _Projection(columns[:, chosen], self.problem.target)
            cost = float(self.cost(np.array(state.rss), len(chosen)))
            value = cost + prices[chosen].sum()
            if value >= best_value - 1e-9 * abs(value):
                return best, best_value
            best = chosen
            best_value = value

            costs = self._costs_of_moves(state, columns, prices, chosen)
            if costs.min() >= cost:
                return best, best_value
            row, column = np.unravel_index(costs.argmin(), costs.shape)
            chosen = list(chosen)
            if row > 0:
                del chosen[row - 1]
            if column < len(pool):
                chosen.append(int(column))

    def _costs_of_moves(
        self, state: "_Projection", columns: Floats, prices: Floats, chosen: list[int]
    ) -> Floats:
        """The cost after each move, with its change in prices.

        Row k drops the k-th term, or none if k is 0. A column adds that term of the pool, and the last none.
        """
        count = len(chosen)
        added, swapped = state.trials(columns)
        costs = np.full((count + 1, len(prices) + 1), np.inf)
        if count < self.max_terms:
            costs[0, :-1] = self.cost(added, count + 1) + prices
        if count:
            costs[1:, :-1] = self.cost(swapped, count) + prices - prices[chosen, None]
            costs[1:, -1] = self.cost(state.dropped, count - 1) - prices[chosen]
        return costs


class _Projection:
    """The residual sum of squares now, and after any one add, drop or swap, without refitting."""

    def __init__(self, columns: Floats, target: Floats) -> None:
        self.basis, triangle = np.linalg.qr(columns)
        explained = self.basis.T @ target
        self.residual = target - self.basis @ explained
        self.rss = float(self.residual @ self.residual)
        # Row t is the direction, within the basis, that only term t supplies.
        own = np.linalg.inv(triangle)
        self.own = own / np.linalg.norm(own, axis=1, keepdims=True)
        self.lost = self.own @ explained
        self.dropped = self.rss + self.lost**2

    def trials(self, columns: Floats) -> tuple[Floats, Floats]:
        """What is left when each of these columns is added, and when it replaces each term."""
        within = self.basis.T @ columns
        norms = np.einsum("ij,ij->j", columns, columns)
        outside = np.maximum(norms - np.einsum("ij,ij->j", within, within), 0)
        overlap = self.residual @ columns
        along = self.own @ within

        def gain(overlap: Floats, length: Floats) -> Floats:
            return np.divide(overlap**2, length, out=np.zeros_like(length), where=length > _DEPENDENT * norms)

        added = self.rss - gain(overlap, outside)
        swapped = self.dropped[:, None] - gain(overlap + self.lost[:, None] * along, outside + along**2)
        return np.maximum(added, 0), np.maximum(swapped, 0)


def _distinct(members: Members) -> Members:
    return members[np.unique(keys_of(members), return_index=True)[1]]

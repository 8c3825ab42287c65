"""Choose few coalitions by least squares: to imitate the average of many models, or to fit scores."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from aggfit.choquet.capacity.coalitions import Coalitions, blocks, keys_of, signed, sizes_of
from aggfit.choquet.learners.examples import Examples, Kind
from aggfit.choquet.learners.search.posterior import Posterior, sample_posterior
from aggfit.choquet.learners.search.prior import log_coalition_counts
from aggfit.core.arrays import Floats, Members

# Least squares on few coalitions: take the best add, drop or swap until none pays.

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


# The short formula that comes closest to the average of many models.

POINTS = 1000
"""How many alternatives the formula imitates the draws on."""
TERM_PRICE = 0.05
"""A term must remove this share of the variance that remains between the draws anyway."""
SMALL_WEIGHT = 1e-4
"""A single criterion is also kept if it explains this share of the scores' variance. Where the draws disagree
much, small weights would otherwise be lost, or lumped into a false minimum."""
READABLE_TERMS = 15
SURCHARGE = 0.075
"""Each term past READABLE_TERMS costs this much more, since a longer formula is hard to read."""
_DOUBT_RANGE = (1e-6, 0.1)
"""The least and the most of the scores' variance that the draws are taken to disagree on."""
_PRICE_PER_CRITERION = 1e-3
"""Of two coalitions that do equally well, this picks the smaller."""


def summarise(
    posterior: Posterior, examples: Examples, max_order: int, rng: Generator
) -> tuple[LeastSquares, Members]:
    """The problem of imitating the posterior mean, and the coalitions chosen for it."""
    points = _typical_alternatives(examples, rng)
    scores = np.zeros((len(points), len(posterior.masses)))
    for part in blocks(len(posterior.members), len(points)):
        scores += examples.terms.columns(points, posterior.members[part]) @ posterior.masses[:, part].T
    free_level = examples.intercept or examples.kind is not Kind.SCORES
    if free_level:
        scores -= scores.mean(axis=0)
    mean = scores.mean(axis=1)
    # Only the order that a draw gives matters, so a draw that is merely sharper is no disagreement.
    total = mean @ mean or 1.0
    disagreement = scores - np.outer(mean, mean @ scores / total)
    doubt = np.clip(np.mean(disagreement**2, axis=1).sum(), *np.multiply(_DOUBT_RANGE, total))

    problem = LeastSquares(replace(Examples.scores(points, mean, intercept=free_level), terms=examples.terms))
    prices = TERM_PRICE * (1 + _PRICE_PER_CRITERION * np.arange(max_order + 1))

    prices[1] = min(prices[1], SMALL_WEIGHT * total / doubt)

    def cost(rss: Floats, terms: int) -> Floats:
        return rss / doubt + SURCHARGE * max(terms - READABLE_TERMS, 0)

    stepwise = Stepwise(problem, cost, prices, max_terms=len(points) // 2)
    return problem, stepwise.descend(posterior.members[:0], hints=posterior.members)[0]


def _typical_alternatives(examples: Examples, rng: Generator) -> Floats:
    """The alternatives seen. If they are few, others are made by recombining their values."""
    seen = examples.alternatives
    wanted = max(POINTS, 10 * examples.n)
    if len(seen) >= wanted:
        return seen[rng.choice(len(seen), wanted, replace=False)]
    rows = rng.integers(len(seen), size=(wanted - len(seen), examples.n))
    recombined = np.take_along_axis(seen, rows, axis=0)
    repeated = seen[rng.integers(len(seen), size=len(rows))]
    return np.vstack([seen, np.where(rng.random((len(rows), 1)) < 0.5, recombined, repeated)])


# Choosing coalitions for scores: the one best model if it stands out, else a summary of many.

_EXACT = 1e-14
"""A fit that leaves less than this share of the variance is exact, to rounding."""
_ROBUST_ROUNDS = 4
_MAX_START = 130
"""The most terms that a descent starts from."""
_LUCK_PER_TERM = 4.0
"""Fitting one term to the very rows that judge it explains about this many rows' noise."""
_CLEARLY_LESS_NOISE = 0.8
_OVERSHOOTS = 4
_OVERSHOOT_TERMS = 15
_USUAL_QUANTILE = 0.85
_OUTLIER = 2.5
"""A miss this many times the usual quantile is about four standard deviations."""


def select_for_scores(
    examples: Examples, max_order: int, rng: Generator, patience: float
) -> tuple[LeastSquares, Members, Posterior | None]:
    """A least-squares problem, the coalitions on which to solve it, and the draws if it imitates them."""
    problem = LeastSquares(examples)
    singles = np.eye(examples.n, dtype=bool)
    if not problem.target.any() or not problem.columns(singles).any():
        return problem, singles[:0], None

    posterior = sample_posterior(examples, max_order, rng, patience)
    draw = posterior.members[posterior.masses[0] != 0]
    members = _select(problem, [singles, draw], posterior.members, max_order)
    for _ in range(_ROBUST_ROUNDS):
        robust = _discount_outliers(examples, problem, members)
        if np.allclose(robust.examples.weight, problem.examples.weight, rtol=0.1, atol=0):
            break
        chosen = _select(robust, [members, draw], posterior.members, max_order)
        if not len(chosen):
            break  # the rows that stand out are the signal
        problem = robust
        members = chosen
    if not len(members) or _is_exact(problem, members):
        return problem, members, None

    imitation, summary = summarise(posterior, examples, max_order, rng)
    direct = problem.unexplained(members, problem.solve(members))
    averaged = problem.unexplained(summary, imitation.solve(summary))
    left_by_luck = np.exp(-_LUCK_PER_TERM * len(members) / examples.weight.sum())
    if direct < left_by_luck * averaged:
        return problem, members, None
    return imitation, summary, posterior


def _dense_start(examples: Examples, max_order: int) -> Members:
    """All coalitions up to the highest order that the rows can determine."""
    n = examples.n
    limit = min(_MAX_START, 0.8 * len(examples))
    # Either kind of term alone can write any formula of these orders.
    totals = np.cumsum(np.exp(log_coalition_counts(n)[1 : min(max_order, 10) + 1]))
    return Coalitions.up_to(n, max(1, int((totals <= limit).sum())), examples.terms.signs[:1]).members


def _select(problem: LeastSquares, starts: list[Members], hints: Members, max_order: int) -> Members:
    """The best of the descents from each start, by the evidence and a price for each term."""
    examples = problem.examples
    n = examples.n
    size = examples.weight.sum() - examples.intercept
    prices = log_coalition_counts(n)[: max_order + 1] + np.log1p(np.arange(max_order + 1))
    prices[2:] += np.log(len(examples.terms.signs))
    prices[1] = min(prices[1], 1.0)  # a criterion is in the table because someone thinks that it matters
    max_terms = int(min(len(examples) - examples.intercept, max(size - 1, 1), _MAX_START + n))
    cost = _evidence(float(problem.target @ problem.target), size)
    stepwise = Stepwise(problem, cost, prices, max_terms)

    members = starts[0][:0]
    value = 0.0
    dense = _dense_start(examples, max_order)
    for start in [*starts, dense]:
        # Pruning many terms is slow, and pointless unless they explain clearly more.
        if start is dense and _noise(problem, dense) > _CLEARLY_LESS_NOISE * _noise(problem, members):
            break
        other, other_value = stepwise.descend(start, hints)
        if other_value < value:
            members = other
            value = other_value
        if _is_exact(problem, members) and 2 * len(members) <= len(examples):
            return members

    # Terms that pay only together are reached by overshooting at a discount, then pruning.
    for _ in range(_OVERSHOOTS):
        room = min(max_terms, len(members) + _OVERSHOOT_TERMS)
        generous = replace(stepwise, prices=prices / 4, max_terms=room)
        other, other_value = stepwise.descend(generous.descend(members)[0])
        if other_value > value - 1e-3:
            break
        members = other
        value = other_value
    return members


def _noise(problem: LeastSquares, members: Members) -> float:
    """The unexplained share per degree of freedom."""
    return problem.unexplained(members, problem.solve(members)) / max(len(problem.target) - len(members), 1)


def _is_exact(problem: LeastSquares, members: Members) -> bool:
    return problem.unexplained(members, problem.solve(members)) <= _EXACT


def _evidence(total: float, size: float) -> Cost:
    """Minus the log marginal likelihood under Zellner's g-prior at its best g, relative to no terms."""

    def cost(rss: Floats, terms: int) -> Floats:
        if terms == 0:
            return np.zeros_like(rss)
        freedom = max(size - terms, 0.5)
        left = np.clip(rss / total, _EXACT, freedom / (freedom + terms))
        shares = freedom * np.log(left / freedom) + terms * np.log((1 - left) / terms)
        return (shares + (freedom + terms) * np.log(freedom + terms)) / 2

    return cost


def _discount_outliers(examples: Examples, problem: LeastSquares, members: Members) -> LeastSquares:
    """Reweight until no row counts for more than one that is just an outlier."""
    gaps = examples.columns(members)
    for _ in range(20):
        masses = problem.solve(members)
        misses = np.abs(examples.target - gaps @ masses - problem.intercept(members, masses))
        usual = np.quantile(misses, _USUAL_QUANTILE, weights=examples.weight, method="inverted_cdf")
        limit = max(_OUTLIER * usual, 1e-9 * np.ptp(examples.target), np.finfo(float).tiny)
        weight = examples.weight * (limit / np.maximum(misses, limit)) ** 2
        if np.allclose(weight, problem.examples.weight, rtol=0.01, atol=0):
            break
        problem = LeastSquares(replace(examples, weight=weight))
    return problem

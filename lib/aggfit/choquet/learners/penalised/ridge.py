"""One ridge step, (P_k): minimise C · loss + ½ Σ (m / scale)², through its dual (D_k).

Most multipliers sit at a bound. Those of a working set are optimised, all margins are then checked, and
examples on the wrong side join the set. When there is none, the answer is the optimum of the whole.
Start at `Steps`, the last class here, and then `Ridge.solve`.
"""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.optimize import brentq

from aggfit.backends import Solver, SolverError
from aggfit.choquet.capacity.coalitions import Coalitions
from aggfit.choquet.constraints.monotone import Cuts, lifted_prices, sufficient_rows
from aggfit.choquet.learners.examples import Examples
from aggfit.choquet.learners.penalised.dual import BoxDual, Gram
from aggfit.choquet.learners.penalised.problem import Design, Monotone, Problem
from aggfit.core.arrays import Bools, Floats, Integers
from aggfit.core.compiled import compiled
from aggfit.core.cost import one_blas_thread

# The kernel of (D_k): K = P D_k⁻¹ Pᵀ in Herin's Remark 1, where D_k⁻¹ = diag(scale²).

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


# Which examples a ridge step optimises, and whether in the dual or the primal. The rest stay at a bound.

SOLVED_WHOLE = 250
"""Without a start, this many examples are solved at once."""
AT_BOUND = 1e-6
"""A multiplier this near its bound, relative to C, is at it."""
_ON_MARGIN = 1e-6
_WRONG_SIDE = 1e-8
"""A fixed example may miss its margin by this much."""
_ADMITTED_PER_ROUND = 150

_ROWS_PER_MASS = 4
"""With this many rows for each mass, the features are quicker to work with than the Gram matrix."""
_MANY_ROWS = 400
"""A solver takes more rows than this, and few masses, sooner in the primal."""
_AFFORDABLE_PRIMAL = 1e9
"""The primal has a variable for each mass, and its work is about examples × masses²."""


@dataclass(frozen=True, kw_only=True)
class Dual:
    """A step's multipliers, which also start the next."""

    C: float
    alpha: Floats
    """One for each example."""
    beta: Floats
    """One for each constraint: those of monotonicity, and then the listed ones."""
    cuts: Cuts
    slack: Floats
    """Each example's gap, less its target."""
    intercept: float = 0.0

    @property
    def multipliers(self) -> Floats:
        return np.concatenate([self.alpha, self.beta])

    @property
    def on_margin(self) -> Bools:
        return np.abs(self.slack) <= _ON_MARGIN

    def with_multipliers(self, multipliers: Floats) -> Self:
        p = len(self.alpha)
        return replace(self, alpha=multipliers[:p], beta=multipliers[p:])

    def moved_to(self, C: float, examples: Examples) -> Self:
        """A start for another C, with the same multipliers at their caps."""
        is_capped = np.abs(self.alpha) >= self.C * examples.weight
        alpha = np.where(is_capped, self.alpha * C / self.C, self.alpha)
        return replace(self, C=C, alpha=alpha.clip(*examples.multiplier_bounds(C)))


class WorkingSet:
    """The examples whose multipliers are free to move. Those of constraints always are."""

    def __init__(self, examples: Examples, start: Dual, solver: Solver) -> None:
        self.examples = examples
        self.solver = solver
        self.lower, self.upper = examples.multiplier_bounds(start.C)
        self.free = self._first_choice(start)
        self._slack_at_start = start.slack
        self._dual_is_accurate = True

    def with_the_rest_at_bounds(self, dual: Dual) -> Dual:
        nearer_bound = np.where(dual.alpha - self.lower <= self.upper - dual.alpha, self.lower, self.upper)
        return replace(dual, alpha=np.where(self.free, dual.alpha, nearer_bound))

    def optimise(self, kernel: Kernel, dual: Dual) -> tuple[Floats, Dual]:
        """The masses and multipliers that are best while the other examples stay fixed."""
        if self._dual_is_accurate:
            primal_is_affordable = len(self.examples) * len(kernel.scale) ** 2 <= _AFFORDABLE_PRIMAL
            answer = self._in_dual(kernel, dual, may_give_up=primal_is_affordable)
            if answer is not None:
                return answer
            # At a huge C the masses are a small sum of large multipliers. The whole primal has no such sum.
            self._dual_is_accurate = False
            self.free |= primal_is_affordable
        return self._in_primal(kernel, dual)

    def admit_misplaced(self, dual: Dual) -> bool:
        """Free some examples whose margin contradicts their multiplier. Returns whether there were any."""
        too_small = (dual.slack < -_WRONG_SIDE) & (dual.alpha < self.upper)
        too_large = (dual.slack > _WRONG_SIDE) & (dual.alpha > self.lower)
        wrong = np.flatnonzero((too_small | too_large) & ~self.free)
        when_crossed = np.abs(self._slack_at_start[wrong] / dual.slack[wrong])
        limit = max(_ADMITTED_PER_ROUND, int(self.free.sum()) // 2)
        self.free[wrong[_least(when_crossed, limit)]] = True
        return len(wrong) > 0

    def _first_choice(self, start: Dual) -> Bools:
        """The examples on their margin or between their bounds, and some that are nearly so."""
        room = np.minimum(start.alpha - self.lower, self.upper - start.alpha)
        free = start.on_margin | (room > AT_BOUND * self.upper)
        if np.count_nonzero(start.alpha) <= SOLVED_WHOLE:
            free |= start.alpha != 0
        spare = 40 + len(free) // 150
        count = 3 * int(start.on_margin.sum()) // 2 + spare
        free[_least(np.abs(start.slack), count)] = True
        # With an intercept the multipliers sum to zero, so the free ones must be able to balance the rest.
        while self.examples.intercept and abs(start.alpha[~free].sum()) > self.upper[free].sum() / 2:
            count *= 2
            free[_least(np.abs(start.slack), count)] = True
        return free

    def _restricted(self, dual: Dual) -> tuple[BoxDual, Integers, Floats]:
        """(D_k) on the free rows; those rows; and all multipliers, with the free ones set to zero."""
        p = len(self.examples)
        free = np.flatnonzero(self.free)
        zeros = np.zeros(len(dual.beta))
        chosen = np.concatenate([free, p + np.arange(len(zeros))])
        fixed = dual.multipliers
        fixed[chosen] = 0
        program = BoxDual(
            target=np.concatenate([self.examples.target[free], zeros]),
            lower=np.concatenate([self.lower[free], zeros]),
            upper=np.concatenate([self.upper[free], zeros + np.inf]),
            balance=np.where(chosen < p, float(self.examples.intercept), 0.0),
            total=-fixed.sum() * self.examples.intercept,
        )
        return program, chosen, fixed

    def _in_dual(self, kernel: Kernel, dual: Dual, may_give_up: bool) -> tuple[Floats, Dual] | None:
        """None if it may give up, and the program is too badly scaled for an accurate answer."""
        program, chosen, multipliers = self._restricted(dual)
        few_masses = len(chosen) > _ROWS_PER_MASS * len(kernel.scale)
        gram = (
            Gram.of_features(kernel.features(chosen).T)
            if few_masses
            else Gram.of_entries(kernel.gram(chosen))
        )
        if multipliers.any():
            gaps_from_the_rest = kernel.gaps(kernel.masses(multipliers))
            program = replace(program, target=program.target - gaps_from_the_rest[chosen])

        # The backend solves a fit's first program. A later one has a good start, and seldom needs it.
        guess = dual.multipliers[chosen]
        answer = program.by_pivoting(gram, guess, dual.intercept) if self.solver.used else None
        if answer is None and few_masses and len(chosen) > _MANY_ROWS:
            return None
        try:
            found, intercept = answer or program.by_solver(gram, self.solver)
        except SolverError:
            if may_give_up:
                return None
            raise
        if may_give_up and program.lost_digits(gram, found, intercept):
            return None
        multipliers[chosen] = found
        return self._answer(kernel, dual.with_multipliers(multipliers), kernel.masses(multipliers), intercept)

    def _in_primal(self, kernel: Kernel, dual: Dual) -> tuple[Floats, Dual]:
        program, chosen, multipliers = self._restricted(dual)
        offset = kernel.prices(multipliers) * kernel.scale
        found, intercept, z = program.solve_in_primal(kernel.features(chosen), offset, self.solver)
        multipliers[chosen] = found
        return self._answer(kernel, dual.with_multipliers(multipliers), z * kernel.scale, intercept)

    def _answer(self, kernel: Kernel, dual: Dual, masses: Floats, intercept: float) -> tuple[Floats, Dual]:
        gaps = kernel.design.gaps(masses)[: len(self.examples)]
        return masses, replace(dual, slack=gaps + intercept - self.examples.target, intercept=intercept)


def _least(values: Floats, count: int) -> Integers:
    """The places of the `count` least values. Of equal ones, the first."""
    if count >= len(values):
        return np.arange(len(values))
    candidates = np.flatnonzero(values <= np.partition(values, count)[count])
    return candidates[np.argsort(values[candidates], kind="stable")[:count]]


_MAX_ROUNDS = 1000
_THINNING = 3
"""The first guess for many examples comes from one in this many."""


class Round(NamedTuple):
    masses: Floats
    dual: Dual
    feasible: bool
    """Whether the masses meet the constraints that the round could not list."""


class Ridge:
    """The step without monotonicity."""

    def __init__(self, problem: Problem, scale: Floats, cache: GramCache) -> None:
        self.problem = problem
        self.kernel = Kernel(
            design=problem.design,
            listed=problem.listed_rows,
            scale=scale,
            names=np.arange(len(problem.examples)),
            cache=cache,
        )

    def solve(self, C: float, start: Dual | None) -> tuple[Floats, Dual]:
        """The masses and the multipliers."""
        examples = self.problem.examples
        start = start or self._first_guess(C)
        working = WorkingSet(examples, start, self.problem.solver)
        dual = working.with_the_rest_at_bounds(start)
        for n_rounds in range(_MAX_ROUNDS):
            masses, dual, feasible = self.round(working, dual, n_rounds)
            has_grown = working.admit_misplaced(dual)
            if feasible and not has_grown:
                return masses, dual
            del masses  # at 28 criteria this is 2 GB
        raise SolverError(f"A ridge step did not settle in {_MAX_ROUNDS} rounds.")

    def round(self, working: WorkingSet, dual: Dual, n_rounds: int) -> Round:
        """Optimise the working set once. A monotone step also revises its constraints here."""
        masses, dual = working.optimise(self.kernel, dual)
        return Round(masses, dual, feasible=True)

    def count_rows_at_start(self) -> int:
        """How many constraints have a multiplier before any round."""
        return self.problem.listed_rows.shape[0]

    def _first_guess(self, C: float) -> Dual:
        """A sample that weighs as much as all the examples shows which lie far from their margin."""
        examples = self.problem.examples
        p = len(examples)
        if p <= SOLVED_WHOLE:
            beta = np.zeros(self.count_rows_at_start())
            return Dual(C=C, alpha=np.zeros(p), beta=beta, cuts=Cuts(examples.n), slack=np.zeros(p))

        sample = examples.take(np.random.default_rng(0).permutation(p)[: p // _THINNING])
        smaller_problem = replace(self.problem, examples=sample, operators=None)
        smaller_step = type(self)(smaller_problem, self.kernel.scale, GramCache())
        masses, dual = smaller_step.solve(_THINNING * C, None)
        slack = self.problem.design.gaps(masses) + dual.intercept - examples.target

        # If few multipliers reach C in the sample, few will in the whole, however short an example falls.
        capped = np.abs(dual.alpha) >= dual.C * sample.weight * (1 - AT_BOUND)
        lower, upper = examples.multiplier_bounds(C)
        alpha = np.where(slack < 0, upper, lower) if capped.sum() > dual.on_margin.sum() else np.zeros(p)
        return replace(dual, C=C, alpha=alpha, slack=slack)


# Herin's Algorithm 2. It is the loop of Algorithm 1, with a monotone step:
#
#     (P_k^C)   (P_k),  and  Σ_{B⊆A, i∈B} m_B ≥ 0  for every coalition A and every i in A.
#
# The paper lists all n · 2ⁿ⁻¹ constraints, and so gives up the dual. But few of them bind. We solve with
# those found so far, add some that the masses break, and repeat until they break none: that is the optimum
# under all of them. Such a cut says v(A) ≥ v(A∖i), which compares the alternative that is 1 on A with the
# one that is 1 on A∖i. So it joins (D_k) as one more example, with margin 0 and no cap on its multiplier.
#
# Where the cuts would be too many, `Problem.of` asks for `RidgeWithSigns` instead.

CUTS_PER_ROUND = 300
ROUNDS_THAT_DROP = 60
"""After this many rounds a program only grows, so that adding and dropping cannot go on for ever."""


class RidgeWithCuts(Ridge):
    """The step (P_k^C). `Ridge.solve` repeats its round until no cut is violated."""

    def round(self, working: WorkingSet, dual: Dual, n_rounds: int) -> Round:
        # Solve (D_k) with the cuts found so far.
        masses, dual = working.optimise(self._kernel_with(dual.cuts), dual)

        # Look among all the constraints for those that these masses break.
        binding = dual.beta[: len(dual.cuts)] > 0
        kept = binding | (n_rounds > ROUNDS_THAT_DROP)
        limit = max(CUTS_PER_ROUND, kept.sum() // 2)
        violated = dual.cuts.violated_others(self.problem.coalitions, masses, limit)
        if not len(violated):
            return Round(masses, dual, feasible=True)

        # Go on with those, and with the old ones that still bind.
        return Round(masses, _with_cuts(dual, kept, violated), feasible=False)

    def _kernel_with(self, cuts: Cuts) -> Kernel:
        """The examples, and then each cut as a comparison of two corners of the unit cube."""
        examples = self.problem.examples
        with_i, without_i = cuts.corners()
        first = np.r_[examples.first, with_i]
        second = np.r_[examples.second, without_i]
        design = Design(first, second, examples.terms, self.problem.coalitions)
        names = np.r_[np.arange(len(examples)), len(examples) + cuts.keys]
        return replace(self.kernel, design=design, names=names)


def _with_cuts(dual: Dual, kept: Bools, new: Integers) -> Dual:
    """The new cuts start with multipliers of zero. All stay in the order of their keys."""
    of_cuts, of_listed_rows = np.split(dual.beta, [len(dual.cuts)])
    keys = np.r_[dual.cuts.keys[kept], new]
    multipliers = np.r_[of_cuts[kept], np.zeros(len(new))]
    order = np.argsort(keys)
    return replace(dual, cuts=Cuts(dual.cuts.n, keys[order]), beta=np.r_[multipliers[order], of_listed_rows])


# A ridge step under the sufficient condition for monotonicity (constraints/monotone.py).
#
# With a multiplier λ_i for each criterion, the dual is piecewise quadratic: once we know which masses are
# positive, zero or negative, the condition is n more rows. Newton's method guesses those signs, solves,
# and guesses again.

_ROUNDING = 1e-9
"""A difference this small beside its terms is none."""
_FLAT = 1e-13
"""The same for the objective's slope."""


class RidgeWithSigns(Ridge):
    def round(self, working: WorkingSet, dual: Dual, n_rounds: int) -> Round:
        price, lift = self._price_and_lift(dual)
        guess = self._kernel_for_the_signs_at(price, lift)
        masses, new = working.optimise(guess, dual)

        new_price, new_lift = self._price_and_lift(new)
        mismatch = np.abs(self._masses(new_price, new_lift) - guess.masses(new.multipliers)).sum()
        if mismatch <= _ROUNDING * np.abs(masses).sum():
            return Round(masses, new, feasible=True)
        examples = self.problem.examples
        if examples.intercept and abs(dual.alpha.sum()) > _ROUNDING * np.abs(dual.alpha).sum():
            return Round(masses, new, feasible=False)  # a start that isn't balanced is no point to return to

        # Some sign changed on the way, so go only as far as the true dual objective falls.
        price_move = new_price - price
        lift_move = new_lift - lift
        reward = examples.target @ (new.alpha - dual.alpha)

        def slope(share: float) -> float:
            price_there = price + share * price_move
            lift_there = lift + share * lift_move
            rate = price_move + lift_move * self._counted(price_there, lift_there)
            return float(self._masses(price_there, lift_there) @ rate - reward)

        if slope(0) >= -_FLAT * np.abs(examples.target * dual.alpha).sum():
            return Round(masses, new, feasible=True)
        if slope(1) > 0:
            share = brentq(slope, 0, 1, xtol=1e-12, rtol=1e-2)
            new = new.with_multipliers(dual.multipliers + share * (new.multipliers - dual.multipliers))
        return Round(masses, new, feasible=False)

    def count_rows_at_start(self) -> int:
        return self.problem.examples.n + super().count_rows_at_start()

    def _price_and_lift(self, dual: Dual) -> tuple[Floats, Floats]:
        """For each coalition A: its entry of Pᵀα, and Σ_{i∈A} λ_i."""
        of_criteria, of_listed_rows = np.split(dual.beta, [self.problem.examples.n])
        price = self.kernel.prices(np.r_[dual.alpha, of_listed_rows])
        return price, self.problem.coalitions.sum_over_members(of_criteria)

    def _counted(self, price: Floats, lift: Floats) -> Bools:
        """The masses that appear in the condition."""
        return self.problem.coalitions.is_singleton | (price + lift < 0)

    def _masses(self, price: Floats, lift: Floats) -> Floats:
        """Eq. (12), under the condition."""
        return self.kernel.scale**2 * lifted_prices(self.problem.coalitions, price, lift)

    def _kernel_for_the_signs_at(self, price: Floats, lift: Floats) -> Kernel:
        counted = self._counted(price, lift)
        is_zero = ~counted & (price < 0)
        rows = sufficient_rows(self.problem.coalitions, counted)
        if self.kernel.listed.shape[0]:
            rows = sparse.vstack([rows, self.kernel.listed], format="csr")
        return replace(
            self.kernel,
            scale=self.kernel.scale * ~is_zero,
            listed=rows,
            cache=GramCache(),
        )


_RIDGES = {
    Monotone.NOT: Ridge,
    Monotone.BY_CUTS: RidgeWithCuts,
    Monotone.BY_SUFFICIENT_CONDITION: RidgeWithSigns,
}
_FEW_SURVIVORS = 5000
_SHARE_WORTH_LISTING = 1 / 8


@dataclass
class FirstStep:
    """Every C begins with d = 1. So fits to one problem share that step's kernel, and its last answer."""

    kernel: GramCache = field(default_factory=GramCache)
    dual: Dual | None = None


class Steps:
    """The ridge steps of one fit, for the estimators' loop and for `herin.ridge`.

    Each starts from the multipliers of the last.
    """

    def __init__(self, problem: Problem, C: float, first: FirstStep) -> None:
        self.problem = problem
        self.C = C
        self.dual: Dual | None = None
        self._all = problem.coalitions
        self._listed: Integers = np.zeros(0, dtype=np.int64)
        self._first = first

    def solve(self, coalitions: Coalitions, scale: Floats) -> Floats:
        """The masses of these coalitions that solve (P_k), or if monotone (P_k^C), where d = scale²."""
        self.problem = problem = self.problem.on(coalitions)  # kept, so that the next step can reuse its P
        step = _RIDGES[problem.monotone]
        if self.dual is None and coalitions is self._all and scale.min() == scale.max() == 1:
            first = self._first
            start = first.dual and first.dual.moved_to(self.C, problem.examples)
            masses, self.dual = step(problem, scale, first.kernel).solve(self.C, start)
            first.dual = self.dual
        else:
            masses, self.dual = step(problem, scale, GramCache()).solve(self.C, self.dual)
        return masses

    @one_blas_thread()
    def solve_for(self, d: Floats) -> Floats:
        """The same with a value for every coalition, both in and out. Where d is zero, so is the mass."""
        is_used = d > 0
        if not is_worth_listing(int(np.count_nonzero(is_used)), len(d)):
            return self.solve(self._all, np.sqrt(d))
        masses = np.zeros(len(d))
        if len(used := np.flatnonzero(is_used)):
            is_same = self.problem.coalitions is not self._all and np.array_equal(used, self._listed)
            self._listed = used
            coalitions = self.problem.coalitions if is_same else self._all.take(used)
            masses[used] = self.solve(coalitions, np.sqrt(d[used]))
        return masses


def is_worth_listing(survivors: int, of_all: int) -> bool:
    """While more of all 2ⁿ masses survive, a list of them takes more room than it saves."""
    return survivors < of_all and survivors <= max(_SHARE_WORTH_LISTING * of_all, _FEW_SURVIVORS)

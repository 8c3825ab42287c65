"""What an expert knows before seeing the data: bounds on importance and interaction."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, fields, replace
from difflib import get_close_matches
from itertools import chain, combinations, islice
from numbers import Real

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from aggfit.backends import Solver
from aggfit.choquet.capacity.coalitions import Coalitions, count_coalitions
from aggfit.choquet.constraints import Constraints
from aggfit.choquet.constraints.monotone import Monotonicity
from aggfit.choquet.constraints.nearest import made_exact
from aggfit.core.arrays import Bools, Floats, Members

# A bound on Shapley values or interactions, as one row on the raw masses.
#
# Criterion i's Shapley value is Σ m_A / |A| over the A that hold i. A pair's interaction is Σ m_A / (|A| − 1)
# over the A that hold both, where a maximum counts against it. Raw masses don't sum to 1, so a bound b is
# written as b · Σ m.

_TOLERANCE = 1e-10
"""A smaller violation, as a share of the total mass, is rounding."""

Group = tuple[int, ...]
"""Criteria, by their places."""


@dataclass(frozen=True)
class Bound:
    """Σ factor · index ≥ least. One criterion's index is its Shapley value, and a pair's its interaction."""

    factors: dict[Group, float]
    least: float = 0.0
    also_needed: tuple[Group, ...] = ()
    """Larger terms, without which this and the other bounds can't all be met."""

    def rows(self, coalitions: Coalitions) -> sparse.csr_array:
        return sparse.csr_array(self._row(coalitions)[None])

    def violated(self, members: Members, masses: Floats) -> Floats:
        """The row, if it is broken. The masses should total about 1."""
        rows = self._row(Coalitions(members.shape[1], members))[None]
        return rows[rows @ masses < -_TOLERANCE]

    def needed_terms(self, n: int) -> Bools:
        return as_members([*self.factors, *self.also_needed], n)

    def _row(self, coalitions: Coalitions) -> Floats:
        sizes = coalitions.sum_over_members(np.ones(coalitions.n))
        is_maximum = coalitions.is_maximum
        row = np.full(len(coalitions), -self.least)
        for group, factor in self.factors.items():
            in_group = np.bincount(group, minlength=coalitions.n).astype(float)
            holds_group = coalitions.sum_over_members(in_group) == len(group)
            signs = np.where(is_maximum[holds_group], (-1) ** (len(group) - 1), 1)
            row[holds_group] += signs * factor / (sizes[holds_group] - len(group) + 1)
        return row


def as_members(groups: list[Group], n: int) -> Bools:
    members = np.zeros((len(groups), n), dtype=bool)
    for member, group in zip(members, groups, strict=True):
        member[list(group)] = True
    return members


_MOST_SUBSETS_TRIED = 200
"""How many small sets of constraints are tried, in the hope of a shorter contradiction to report."""


@dataclass(frozen=True, repr=False)
class Importance:
    """A constraint on a criterion's Shapley value, for an estimator's `constraints`.

    The values are those of `ChoquetModel.shapley`, which sum to 1. Every bound allows equality.

    Parameters
    ----------
    criterion : str or int
        A column's name, or its number if the table has no names.
    above : str or int, optional
        Another criterion, which must matter no more than this one.
    at_least, at_most : float, optional
        Bounds from −1 to 1. Give both the same number to fix the value.

    Raises
    ------
    ValueError
        If it asks for nothing, or for something that can't be.

    Examples
    --------
    >>> Importance("safety", above="price")
    Importance('safety', above='price')
    >>> Importance("price", at_least=0.1, at_most=0.4)
    Importance('price', at_least=0.1, at_most=0.4)
    """

    criterion: Hashable
    _: KW_ONLY
    above: Hashable | None = None
    at_least: float | None = None
    at_most: float | None = None

    def __post_init__(self) -> None:
        _check(self, [self.criterion] if self.above is None else [self.criterion, self.above])
        if self.above is None and self.at_least is None and self.at_most is None:
            raise ValueError(f"{self} asks for nothing. Give above, at_least or at_most.")

    def __repr__(self) -> str:
        return _as_typed(self)


@dataclass(frozen=True, repr=False)
class Interaction:
    """A constraint on two criteria's interaction, for an estimator's `constraints`.

    The values are those of `ChoquetModel.interactions`. A positive one says that the two are worth more
    together, and a negative one that either can stand in for the other. Every bound allows equality.

    Parameters
    ----------
    first, second : str or int
        Two columns' names, or their numbers if the table has no names. Their order doesn't matter.
    at_least, at_most : float, optional
        Bounds from −1 to 1. Give both as 0 for no interaction.

    Raises
    ------
    ValueError
        If it asks for nothing, or for something that can't be.

    Examples
    --------
    >>> Interaction("size", "light", at_least=0)
    Interaction('size', 'light', at_least=0)
    """

    first: Hashable
    second: Hashable
    _: KW_ONLY
    at_least: float | None = None
    at_most: float | None = None

    def __post_init__(self) -> None:
        _check(self, [self.first, self.second])
        if self.at_least is None and self.at_most is None:
            raise ValueError(f"{self} asks for nothing. Give at_least or at_most.")

    def __repr__(self) -> str:
        return _as_typed(self)


Statement = Importance | Interaction


def checked_constraints(
    given: Statement | Iterable[Statement] | None,
    criteria: Sequence[Hashable],
    *,
    monotone: bool,
    max_order: int | None,
    backend: str,
) -> tuple[Constraints, ...]:
    """An estimator's `constraints` as a learner takes them. Raises unless some model meets them all."""
    bounds = {statement: _bounds(statement, list(criteria)) for statement in _as_list(given)}
    if not bounds:
        return ()

    def bounds_of(statements: Iterable[Statement]) -> list[Bound]:
        return [bound for statement in statements for bound in bounds[statement]]

    n = len(criteria)
    models = Models(n=n, monotone=monotone, max_order=min(max_order or n, n), solver=Solver(backend))
    terms = models.terms_that_meet(bounds_of(bounds))
    if terms is not None:
        first, *others = bounds_of(bounds)
        needed = tuple(tuple(np.flatnonzero(term).tolist()) for term in terms if term.sum() > 1)
        return (replace(first, also_needed=needed), *others)

    if not models.rule_out(bounds_of(bounds)):
        culprits = _irreducible(list(bounds), lambda some: models.terms_that_meet(bounds_of(some)) is None)
        raise ValueError(
            f"No monotone model was found that meets {_listed(culprits)}. If there is one, it needs terms "
            f"among more than {MAX_CRITERIA_TRIED_IN_FULL} criteria. Loosen a bound, or set monotone=False."
        )
    culprits = _smallest(list(bounds), lambda some: models.rule_out(bounds_of(some)))
    raise ValueError(_contradiction(culprits, bounds_of(culprits), models))


def _check(statement: Statement, names: list[Hashable]) -> None:
    for name in names:
        if not isinstance(name, Hashable):
            raise ValueError(f"{statement} must name one criterion at a time, not {name!r}.")
    if len(set(names)) < len(names):
        raise ValueError(f"{statement} must name two different criteria.")
    for bound in (statement.at_least, statement.at_most):
        is_number = isinstance(bound, Real) and not isinstance(bound, bool)
        if bound is not None and not (is_number and -1 <= bound <= 1):
            raise ValueError(f"In {statement}, a bound must be a number from -1 to 1. Write 30% as 0.3.")
    if statement.at_least is None or statement.at_most is None:
        return
    if statement.at_least > statement.at_most:
        raise ValueError(f"{statement} is contradictory: at_least is more than at_most.")


def _as_typed(statement: Statement) -> str:
    arguments = []
    for field in fields(statement):
        value = getattr(statement, field.name)
        shown = repr(value.item() if isinstance(value, np.generic) else value)
        if not field.kw_only:
            arguments.append(shown)
        elif value is not None:
            arguments.append(f"{field.name}={shown}")
    return f"{type(statement).__name__}({', '.join(arguments)})"


def _as_list(given: object) -> list[Statement]:
    if given is None:
        return []
    statements = []
    for statement in given if isinstance(given, Iterable) and not isinstance(given, str) else [given]:
        if not isinstance(statement, Statement):
            raise ValueError(f"constraints must be a list of Importance and Interaction, not {statement!r}.")
        statements.append(statement)
    return statements


def _bounds(statement: Statement, criteria: list[Hashable]) -> list[Bound]:
    def place(name: Hashable) -> int:
        if name in criteria:
            return criteria.index(name)
        by_text = {str(criterion): criterion for criterion in criteria}
        close = get_close_matches(str(name), by_text, n=1)
        advice = f"Did you mean {by_text[close[0]]!r}?" if close else f"The criteria are {criteria}."
        raise ValueError(f"{statement} names {name!r}, which is not a criterion. {advice}")

    bounds = []
    group: Group
    if isinstance(statement, Interaction):
        group = tuple(sorted([place(statement.first), place(statement.second)]))
    else:
        group = (place(statement.criterion),)
        if statement.above is not None:
            bounds.append(Bound({group: 1.0, (place(statement.above),): -1.0}))
    if statement.at_least is not None:
        bounds.append(Bound({group: 1.0}, least=float(statement.at_least)))
    if statement.at_most is not None:
        bounds.append(Bound({group: -1.0}, least=-float(statement.at_most)))
    return bounds


def _irreducible(statements: list[Statement], fail: Callable[[list[Statement]], bool]) -> list[Statement]:
    """Drop each statement without which the others still fail."""
    for statement in list(statements):
        others = [other for other in statements if other != statement]
        if fail(others):
            statements = others
    return statements


def _smallest(statements: list[Statement], fail: Callable[[list[Statement]], bool]) -> list[Statement]:
    """Statements that fail together, with none to spare. Of a short list, the fewest that do."""
    found = _irreducible(statements, fail)
    smaller = chain.from_iterable(combinations(statements, size) for size in range(1, len(found)))
    return next(filter(fail, map(list, islice(smaller, _MOST_SUBSETS_TRIED))), found)


def _contradiction(culprits: list[Statement], bounds: list[Bound], models: "Models") -> str:
    """The message, which blames a setting only if the constraints could be met without it."""
    free = replace(models, monotone=False, max_order=models.n)
    if free.rule_out(bounds):
        reason = "Loosen or drop a bound, and mind that importances sum to 1."
    elif replace(models, monotone=False).rule_out(bounds):
        reason = "With max_order=1, every interaction is 0."
    elif models.max_order < models.n and not replace(models, max_order=models.n).rule_out(bounds):
        reason = f"That is with monotone=True and max_order={models.max_order}."
    else:
        reason = "That is with monotone=True, under which importances are at least 0 and sum to 1."
    return f"The constraints are contradictory: no model meets {_listed(culprits)}. {reason}"


def _listed(statements: list[Statement]) -> str:
    return " and ".join(map(repr, statements))


# Can any model whose masses sum to 1 meet these bounds?
#
# Single criteria and the pairs that the bounds name can give the indices any values, so they usually settle
# it. But a monotone model may need larger terms: min(a, b, c) gives three pairs an interaction of ½, which
# no monotone model of order 2 does. Even a criterion that no bound names can help.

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

"""What an expert knows before seeing the data: bounds on importance and interaction."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, fields, replace
from difflib import get_close_matches
from itertools import chain, combinations, islice
from numbers import Real

import numpy as np

from aggfit.backends import Solver
from aggfit.choquet.constraints import Constraints
from aggfit.choquet.constraints.bounds import Bound, Group
from aggfit.choquet.constraints.feasibility import MAX_CRITERIA_TRIED_IN_FULL, Models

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


def _contradiction(culprits: list[Statement], bounds: list[Bound], models: Models) -> str:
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

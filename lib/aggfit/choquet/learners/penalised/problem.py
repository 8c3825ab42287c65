"""What the fast learners share: the coalitions that may carry a mass, and how the masses are constrained."""

from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from typing import Self

from scipy import sparse

from aggfit.backends import Solver
from aggfit.choquet.capacity.chain import Chains
from aggfit.choquet.capacity.coalitions import Coalitions
from aggfit.choquet.capacity.transforms import require_tables
from aggfit.choquet.constraints import Constraints
from aggfit.choquet.constraints.monotone import MAX_CRITERIA_FOR_CUTS
from aggfit.choquet.learners.contract import Settings
from aggfit.choquet.learners.examples import Examples, Kind
from aggfit.choquet.learners.penalised.design import Design

MAX_CRITERIA_FOR_RIDGE_CUTS_ON_SCORES = 9
"""In a ridge step on scores about as many cuts bind as there are masses, so they get costly sooner."""
# How many tables of 2ⁿ values are alive at once.
_TABLES = 4
_TABLES_FOR_MONOTONICITY = 12
_TABLES_PER_CONSTRAINT = 5


class Monotone(Enum):
    """How a fit is kept monotone."""

    NOT = auto()
    BY_CUTS = auto()
    BY_SUFFICIENT_CONDITION = auto()


@dataclass(frozen=True)
class Problem:
    """Herin's (P) without its penalty and its C."""

    examples: Examples
    coalitions: Coalitions
    monotone: Monotone
    constraints: tuple[Constraints, ...]
    solver: Solver
    operators: dict[int, Chains] | None = None
    """Those of an earlier design on the same examples."""

    @classmethod
    def of(cls, examples: Examples, settings: Settings, *, ridge: bool, more_tables: int = 0) -> Self:
        """On every coalition that the settings allow. Raises if their tables would not fit."""
        n = examples.n
        coalitions = Coalitions.up_to(n, settings.max_order, examples.terms.signs)
        if coalitions.complete:
            tables = _TABLES + more_tables + _TABLES_FOR_MONOTONICITY * settings.monotone
            if examples.terms.operator is not None:
                tables += _TABLES_PER_CONSTRAINT * len(settings.constraints)
                require_tables(n, tables * (2 * len(examples.terms.signs) - 1))
            require_few_criteria(examples)

        many_cuts_bind = ridge and coalitions.complete and examples.kind is Kind.SCORES
        most_criteria = MAX_CRITERIA_FOR_RIDGE_CUTS_ON_SCORES if many_cuts_bind else MAX_CRITERIA_FOR_CUTS
        if not settings.monotone:
            monotone = Monotone.NOT
        elif n <= most_criteria:
            monotone = Monotone.BY_CUTS
        else:
            monotone = Monotone.BY_SUFFICIENT_CONDITION
        return cls(examples, coalitions, monotone, settings.constraints, Solver(settings.backend))

    def on(self, coalitions: Coalitions) -> Self:
        if coalitions is self.coalitions:
            return self
        return replace(self, coalitions=coalitions, operators=self.design.operators)

    @cached_property
    def design(self) -> Design:
        """P"""
        examples = self.examples
        return Design(examples.first, examples.second, examples.terms, self.coalitions, self.operators)

    @cached_property
    def listed_rows(self) -> sparse.csr_array:
        """The rows of `constraints`."""
        if not self.constraints:
            return sparse.csr_array((0, len(self.coalitions)))
        return sparse.vstack([family.rows(self.coalitions) for family in self.constraints], format="csr")


def require_few_criteria(examples: Examples) -> None:
    """For a fit that gives every coalition a mass."""
    most = examples.terms.max_criteria
    if examples.n > most:
        of_terms = "" if examples.terms.operator else ' with terms="product"'
        raise ValueError(f'Past {most} criteria{of_terms}, set a small max_order or use method="search".')


def count_candidates(examples: Examples, settings: Settings) -> int:
    """How many coalitions may carry a mass. Raises if they are too many."""
    return len(Problem.of(examples, settings, ridge=False).coalitions)

"""Conditions on the masses. Each is a row r that asks for r · m ≥ 0."""

from typing import Protocol

from scipy import sparse

from aggfit.choquet.capacity.coalitions import Coalitions
from aggfit.core.arrays import Bools, Floats, Members


class Constraints(Protocol):
    """A family of rows. A learner lists them all, or keeps adding those that its masses violate."""

    def rows(self, coalitions: Coalitions) -> sparse.csr_array:
        """Every row, with a column for each of these coalitions."""

    def violated(self, members: Members, masses: Floats) -> Floats:
        """Some rows that these masses break, the worst among them, with a column for each term."""

    def needed_terms(self, n: int) -> Bools:
        """Terms on which the rows can be met. A learner that picks its own must have these on offer."""

"""Herin's P as an object that multiplies like an array, but is never built. This is ours, not the paper's."""

from dataclasses import dataclass, replace
from typing import Any, NoReturn, Self

import numpy as np

from aggfit.choquet.capacity.coalitions import Coalitions
from aggfit.choquet.capacity.terms import MINIMA
from aggfit.choquet.capacity.transforms import require_tables
from aggfit.choquet.learners.penalised.design import Design
from aggfit.core.arrays import Floats

_TABLES = 8
"""How many arrays of 2ⁿ values a loop such as Algorithm 1 holds at once."""
_PRODUCTS = "The operator has only P @ m, P.T @ alpha and (P * d) @ P.T. herin.matrix gives a real array."


@dataclass(frozen=True)
class LazyMatrix:
    """P diag(d), or its transpose."""

    design: Design
    d: Floats | None = None
    """None stands for ones, which spares passes over 2ⁿ values."""
    is_transposed: bool = False

    __array_ufunc__ = None  # so that NumPy leaves d * P to __rmul__

    @classmethod
    def of(cls, better: Floats, worse: Floats) -> Self:
        n = better.shape[1]
        require_tables(n, _TABLES)
        return cls(Design(better, worse, MINIMA, Coalitions(n)))

    @property
    def shape(self) -> tuple[int, ...]:
        shape = (len(self.design), len(self.design.coalitions))
        return shape[::-1] if self.is_transposed else shape

    @property
    def T(self) -> Self:
        return replace(self, is_transposed=not self.is_transposed)

    def __mul__(self, d: Floats | float) -> Self:
        if self.is_transposed or np.shape(d) not in [(), self.shape[1:]]:
            raise ValueError(f"In P * d, d needs one value for each of the {self.shape[1]} columns of P.")
        return replace(self, d=self._scaled(np.broadcast_to(np.asarray(d, dtype=float), self.shape[1])))

    __rmul__ = __mul__

    def __matmul__(self, other: Floats | Self) -> Floats:
        if isinstance(other, LazyMatrix):
            if other.design is not self.design or self.is_transposed or not other.is_transposed:
                raise ValueError(_PRODUCTS)
            return self._kernel(other._scaled(np.ones(self.shape[1]) if self.d is None else self.d))
        if np.shape(other) != self.shape[1:]:
            raise ValueError(f"This product needs {self.shape[1]} values, not the shape {np.shape(other)}.")
        if self.is_transposed:
            return self._scaled(self.design.prices(np.asarray(other, dtype=float)))
        return self.design.gaps(self._scaled(np.asarray(other, dtype=float)))

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise ValueError(_PRODUCTS)

    __array__ = __getitem__ = __pow__ = __truediv__ = __rmatmul__ = __abs__ = sum = _refuse

    def _scaled(self, values: Floats) -> Floats:
        return values if self.d is None else self.d * values

    def _kernel(self, d: Floats) -> Floats:
        if not d.min() >= 0:
            raise ValueError("In (P * d) @ P.T, d must hold no negative value or NaN. Try abs(m).")
        # Reweighting soon leaves few coalitions, and the product is quickest on those alone.
        used = np.flatnonzero(d > 0)
        whole = self.design
        design = Design(whole.first, whole.second, MINIMA, whole.coalitions.take(used), whole.operators)
        lower = np.tril(design.gram(np.sqrt(d[used]), np.arange(len(design)), known=0))
        return lower + np.tril(lower, -1).T

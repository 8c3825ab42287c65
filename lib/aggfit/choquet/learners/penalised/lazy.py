"""What `herin.operator` returns: Herin's P as an object that multiplies like an array, but is never built."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NoReturn, Self

import numpy as np

from aggfit.backends import SolverError
from aggfit.choquet.capacity.coalitions import Coalitions, masks_of
from aggfit.choquet.capacity.terms import MINIMA
from aggfit.choquet.capacity.transforms import require_tables
from aggfit.choquet.constraints.monotone import MAX_CRITERIA_FOR_CUTS
from aggfit.choquet.learners.contract import Settings
from aggfit.choquet.learners.examples import Examples
from aggfit.choquet.learners.penalised.l1 import RestrictedDual
from aggfit.choquet.learners.penalised.problem import Design, Problem
from aggfit.choquet.learners.penalised.ridge import FirstStep, Steps
from aggfit.core.arrays import Floats

_TABLES = 8
"""How many arrays of 2ⁿ values a loop such as Algorithm 1 holds at once."""
_PRODUCTS = "The operator has only P @ m, P.T @ alpha, (P * d) @ P.T and P[:, A]. Try herin.matrix."


@dataclass(frozen=True)
class LazyMatrix:
    """P diag(d), or its transpose."""

    design: Design
    first_steps: dict[bool, FirstStep]
    """By whether they are monotone."""
    lassos: dict[str, RestrictedDual]
    """By backend, the last (P_L1). Its columns and its basis start the next."""
    d: Floats | None = None
    """None stands for ones, which spares passes over 2ⁿ values."""
    is_transposed: bool = False

    __array_ufunc__ = None  # so that NumPy leaves d * P to __rmul__

    @classmethod
    def of(cls, better: Floats, worse: Floats) -> Self:
        n = better.shape[1]
        require_tables(n, _TABLES)
        return cls(Design(better, worse, MINIMA, Coalitions(n)), {}, {})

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

    def __getitem__(self, index: tuple[slice, Any]) -> Floats:
        if self.is_transposed or not (
            isinstance(index, tuple) and len(index) == 2 and type(index[0]) is slice
        ):
            raise ValueError(_PRODUCTS)
        chosen = np.arange(self.shape[1])[index[1]]
        columns = self.design.on(chosen.ravel()).matrix.reshape(len(self.design), *chosen.shape)
        return (columns if self.d is None else columns * self.d[chosen])[index[0]]

    def ridge(self, C: float, backend: str, monotone: bool) -> Callable[[Floats], Floats]:
        if monotone and self.design.coalitions.n > MAX_CRITERIA_FOR_CUTS:
            raise ValueError(f"(P_k^C) takes {MAX_CRITERIA_FOR_CUTS} criteria at most. Use ChoquetRanker.")
        problem = Problem.of(self._examples(), Settings(backend=backend, monotone=monotone), ridge=True)
        return Steps(problem, C, self.first_steps.setdefault(monotone, FirstStep())).solve_for

    def lasso(self, C: float, backend: str) -> Floats:
        problem = Problem.of(self._examples(), Settings(backend=backend), ridge=False)
        program = self.lassos.pop(backend, None) or RestrictedDual(problem)  # no other thread can have it now
        fit = program.optimise(C, Settings.max_iter)
        self.lassos[backend] = program
        if not fit.converged:
            raise SolverError(f"(P_L1) still lacked columns after {fit.n_iter} rounds.")
        return np.bincount(masks_of(fit.members) - 1, fit.masses, self.shape[1]).astype(float, copy=False)

    def _examples(self) -> Examples:
        if self.is_transposed or self.d is not None:
            raise ValueError("A learner takes the operator itself, neither scaled nor transposed.")
        return Examples.comparisons(self.design.first, self.design.second)

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise ValueError(_PRODUCTS)

    __array__ = __pow__ = __truediv__ = __rmatmul__ = __abs__ = sum = _refuse

    def _scaled(self, values: Floats) -> Floats:
        return values if self.d is None else self.d * values

    def _kernel(self, d: Floats) -> Floats:
        # Reweighting soon leaves few coalitions, and the product is quickest on those alone.
        used = np.flatnonzero(checked_weights(d, len(d)) > 0)
        lower = np.tril(self.design.on(used).gram(np.sqrt(d[used]), np.arange(len(self.design)), known=0))
        return lower + np.tril(lower, -1).T


def checked_weights(d: Floats, size: int) -> Floats:
    d = np.asarray(d, dtype=float)
    if d.shape != (size,) or not 0 <= d.min() <= d.max() < np.inf:
        raise ValueError(f"d must hold {size} finite values, none negative, such as m**2 or abs(m).")
    return d

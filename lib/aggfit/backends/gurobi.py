"""Gurobi, through gurobipy."""

import atexit
import os
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
from scipy import sparse

from aggfit.backends.program import AT_LOWER, AT_UPPER, BASIC, FREE, Basis, Program, Solution, SolverError
from aggfit.core.arrays import Bools, Floats, Integers

# A seat of Gurobi's licence. A thread's solves share one, as Gurobi advises, until they pause.

if TYPE_CHECKING:
    import gurobipy

# An unused seat is given back after once to twice this time, so that an idle notebook holds none.
_IDLE_SECONDS = 5.0

_starting = threading.Lock()
_refusal: str | None = None  # why the licence did not start. Asking a server again could take long.


class Seat:
    """A Gurobi environment, which holds a seat from its start until it is disposed."""

    def __init__(self) -> None:
        self._environment: gurobipy.Env | None = None
        self._in_use = threading.RLock()  # an environment serves one thread at a time
        self._last_use = 0.0
        self._released = threading.Event()
        atexit.register(self.release)

    @contextmanager
    def taken(self) -> Iterator["gurobipy.Env"]:
        """The environment, which is started if need be, and stays for the next solve."""
        with self._in_use:
            if self._environment is None:
                self._environment = _start_environment()
                self._released = threading.Event()
                threading.Thread(target=self._release_when_idle, args=[self._released], daemon=True).start()
            try:
                yield self._environment
            finally:
                self._last_use = time.monotonic()

    def release(self) -> None:
        with self._in_use:
            if self._environment is not None:
                self._environment.dispose()
                self._environment = None
                self._released.set()

    def _release_when_idle(self, released: threading.Event) -> None:
        while not released.wait(_IDLE_SECONDS):
            with self._in_use:
                if time.monotonic() - self._last_use >= _IDLE_SECONDS:
                    self.release()


_seats: defaultdict[tuple[int, int], Seat] = defaultdict(Seat)


def own_seat() -> Seat:
    """This thread's. A forked process must not use its parent's."""
    return _seats[os.getpid(), threading.get_ident()]


def _start_environment() -> "gurobipy.Env":
    import gurobipy

    global _refusal
    with _starting:
        if _refusal is None:
            try:
                return gurobipy.Env(params={"OutputFlag": 0})
            except gurobipy.GurobiError as error:
                _refusal = f"there is no valid licence ({str(error).strip().rstrip('.')})"
        raise SolverError(_refusal)


if TYPE_CHECKING:
    import gurobipy

_PARAMETERS = {
    # Far tighter than our check, because a reweighting loop magnifies each step's error.
    "FeasibilityTol": 1e-9,
    "OptimalityTol": 1e-9,
    "BarConvTol": 1e-12,
    "NonConvex": 0,  # refuse a QP that looks non-convex, and don't search it by branch and bound
    "Threads": 1,  # our programs are small and trials run side by side
}
# Rounding gives a singular hessian eigenvalues just below zero, and Gurobi then calls the program
# non-convex. Raising the diagonal by this share prevents that. The answer is checked without the rise.
_DIAGONAL_RISE = 1e-10

# Gurobi counts work in units of very roughly a second. Unlike time, they don't depend on the machine's load.
_LEAST_WORK = 1.0
_WORK_PER_OPERATION = 1e-7

# Gurobi's codes: of an error, of how a solve ended, and of a variable's or a row's state in a basis.
_SIZE_LIMIT_EXCEEDED = 10010
_OPTIMAL = 2
_INTERRUPTED = 11
_SUBOPTIMAL = 13  # by its tolerances, so our check may still pass
_FAILURES = {
    3: "it found the program infeasible",
    4: "it found the program infeasible or unbounded",
    5: "it found the program unbounded",
    12: "it met numerical trouble",
    16: "it reached its work limit",
}
_CODE_OF_STATE = {BASIC: 0, AT_LOWER: -1, AT_UPPER: -2, FREE: -3}
_STATE_OF_CODE = {code: state for state, code in _CODE_OF_STATE.items()}
_SLACK_ROW = 0
_TIGHT_ROW = -1


def suits(program: Program) -> bool:
    return True


def solve(program: Program, basis: Basis | None) -> Solution:
    try:
        import gurobipy
    except ImportError as error:
        raise SolverError("gurobipy is not installed") from error
    try:
        with own_seat().taken() as environment, gurobipy.Model(env=environment) as model:
            return _optimise(model, program, basis)
    except gurobipy.GurobiError as error:
        if error.errno == _SIZE_LIMIT_EXCEEDED:
            raise SolverError("the problem is too large for the size-limited licence") from error
        raise SolverError(f"it failed ({error})") from error


@dataclass(frozen=True)
class _Sides:
    """Gurobi's rows have one side, so a row of ours that is bounded on both becomes two."""

    row: Integers
    side: Integers
    bound: Floats
    is_equation: Bools

    @classmethod
    def of(cls, program: Program) -> Self:
        is_equation = program.row_lower == program.row_upper
        with_upper = np.flatnonzero(np.isfinite(program.row_upper))
        with_lower = np.flatnonzero(np.isfinite(program.row_lower) & ~is_equation)
        row = np.r_[with_upper, with_lower]
        side = np.r_[np.full(len(with_upper), AT_UPPER), np.full(len(with_lower), AT_LOWER)]
        bound = np.r_[program.row_upper[with_upper], program.row_lower[with_lower]]
        return cls(row, side, bound, is_equation[row])

    def senses(self) -> np.ndarray:
        return np.where(self.is_equation, "=", np.where(self.side == AT_UPPER, "<", ">"))

    def are_tight(self, basis: Basis) -> Bools:
        states = basis.rows[self.row]
        return np.where(self.is_equation, states != BASIC, states == self.side)


def _optimise(model: "gurobipy.Model", program: Program, basis: Basis | None) -> Solution:
    for name, value in _PARAMETERS.items():
        model.setParam(name, value)
    model.setParam("WorkLimit", _work_limit(program))

    x = model.addMVar(len(program.cost), lb=program.lower, ub=program.upper)
    model.setMObjective(_quadratic_part(program), program.cost, 0.0)  # type: ignore[arg-type]
    sides = _Sides.of(program)
    matrix = sparse.csr_matrix(program.matrix)[sides.row]
    rows = model.addMConstr(matrix, x, sides.senses(), sides.bound)
    has_rows = len(sides.row) > 0
    if basis is not None and has_rows:
        model.update()
        x.setAttr("VBasis", np.array([_CODE_OF_STATE[state] for state in basis.columns.tolist()]))
        rows.setAttr("CBasis", np.where(sides.are_tight(basis), _TIGHT_ROW, _SLACK_ROW))

    model.optimize()
    if model.Status == _INTERRUPTED:
        raise KeyboardInterrupt  # Gurobi catches Ctrl-C, which must not look like a reason to fall back
    if model.Status not in (_OPTIMAL, _SUBOPTIMAL):
        raise SolverError(_FAILURES.get(model.Status, f"it stopped with status {model.Status}"))

    values = x.getAttr("X")
    duals = np.zeros(len(program.row_lower))
    if has_rows:
        np.add.at(duals, sides.row, rows.getAttr("Pi"))
    has_basis = has_rows and program.hessian is None and model.Status == _OPTIMAL
    if not has_basis:
        return Solution(program, values, duals)
    column_states = np.array([_STATE_OF_CODE[code] for code in x.getAttr("VBasis").tolist()])
    row_states = np.full(len(duals), BASIC)
    is_tight = rows.getAttr("CBasis") != _SLACK_ROW
    row_states[sides.row[is_tight]] = sides.side[is_tight]
    return Solution(program, values, duals, Basis(column_states, row_states))


def _quadratic_part(program: Program) -> sparse.csr_matrix | None:
    """Gurobi minimises xᵀQx, with no ½."""
    if program.hessian is None:
        return None
    hessian = sparse.csr_matrix(program.hessian)
    rise = sparse.diags(_DIAGONAL_RISE * hessian.diagonal())
    return (hessian + rise) / 2


def _work_limit(program: Program) -> float:
    """Allow for a step per variable and row, each of which reads the program and a dense basis."""
    n_rows, n_variables = program.matrix.shape
    n_entries = program.matrix.size + n_rows**2  # a sparse matrix's size counts its stored entries
    if program.hessian is not None:
        n_entries += program.hessian.size
    return _LEAST_WORK + _WORK_PER_OPERATION * (n_variables + n_rows) * n_entries

"""The chain of solvers: try each in turn, check its answer, and remember who gave up."""

import logging
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import import_module
from types import ModuleType

from aggfit.backends.program import Attempt, Basis, Program, Solution, SolverError
from aggfit.core.progress import said_for_the_run

# Each name in a chain is a module beside this one. __init__.py says what it must hold.
_CHAINS = {
    "auto": ("gurobi", "highs", "piqp"),
    "open": ("highs", "piqp"),
    "gurobi": ("gurobi",),
    "highs": ("highs",),
    "piqp": ("piqp",),
}
BACKENDS = tuple(_CHAINS)
"""The values that `backend` may take."""

_log = logging.getLogger("aggfit")
_first_notice = threading.Lock()  # never released, so one thread of the process gets it, once
_watched: ContextVar[dict[str, None]] = ContextVar("solvers")


@contextmanager
def solvers_used() -> Iterator[dict[str, None]]:
    """Its keys come to name those that any `Solver` of this thread used meanwhile, in order of first use."""
    token = _watched.set({})
    try:
        yield _watched.get()
    finally:
        _watched.reset(token)


class FallbackWarning(UserWarning):
    """Gurobi could not be used, so an open solver took over. Given once per process.

    Examples
    --------
    The optimum is the same, so it is safe to silence:

    >>> with warnings.catch_warnings(action="ignore", category=FallbackWarning):
    ...     solution = Solver().solve(Program([1, 2], lower=1, upper=5))
    >>> solution.objective
    3.0
    """


class Solver:
    """Solves the programs of one fit. A solver that gave up on an LP (or a QP) is not asked for another.

    Parameters
    ----------
    backend : {"auto", "open", "gurobi", "highs", "piqp"}
        "auto" tries Gurobi, HiGHS and PIQP in turn, and "open" the last two. The others name one solver.

    Attributes
    ----------
    backend : str
    used : tuple of str
        The solvers whose answers were returned, in order of first use.

    Examples
    --------
    >>> solver = Solver("open")
    >>> solver.solve(Program([1, 2], lower=1, upper=5)).x
    array([1., 1.])
    >>> solver.used
    ('highs',)
    """

    def __init__(self, backend: str = "auto") -> None:
        if backend not in BACKENDS:
            raise ValueError(f"backend must be one of {', '.join(map(repr, BACKENDS))}, not {backend!r}.")
        self.backend = backend
        self._chain = _CHAINS[backend]
        self._gave_up: set[tuple[str, str]] = set()
        self.used: tuple[str, ...] = ()

    def solve(self, program: Program, basis: Basis | None = None) -> Solution:
        """Find the optimum, and check it.

        Parameters
        ----------
        program : Program
        basis : Basis, optional
            A warm start for an LP, from an earlier solution.

        Returns
        -------
        Solution
            The first answer that passes `Solution.check`.

        Raises
        ------
        SolverError
            If no solver of the chain gives one. The message has each solver's reason.

        Examples
        --------
        The point of x + y ≥ 1 that is nearest to the origin:

        >>> program = Program([0, 0], -9, 9, matrix=[[1, 1]], row_lower=1, hessian=[[1, 0], [0, 1]])
        >>> Solver("open").solve(program).x.round(6)
        array([0.5, 0.5])
        """
        kind = "LP" if program.hessian is None else "QP"
        is_alone = len(self._chain) == 1
        names = [name for name in self._chain if is_alone or _module(name).suits(program)]
        reasons = []
        for name in names:
            is_last = name == names[-1]
            if (name, kind) in self._gave_up and not is_last:
                continue
            for attempt in _attempts(name, program):
                try:
                    solution = attempt(program, basis).check()
                except SolverError as error:
                    reason = str(error)
                    continue
                if name not in self.used:
                    self.used += (name,)
                _watched.get({})[name] = None
                return solution
            reasons.append(f"{name}: {reason}")
            self._gave_up.add((name, kind))
            if not is_last:
                _announce(name, reason)
        advice = ' Try backend="auto" or "open".' if is_alone else ""
        size = f"{len(program.cost)} variables and {len(program.row_lower)} rows"
        raise SolverError(f"Could not solve the {kind} with {size} ({'; '.join(reasons)}).{advice}")


def _attempts(name: str, program: Program) -> list[Attempt]:
    """One solver's links of the chain: its usual method, then any others that it has."""
    module = _module(name)
    return [module.solve, *(module.retries(program) if hasattr(module, "retries") else [])]


def _module(name: str) -> ModuleType:
    return import_module(f"aggfit.backends.{name}")


def _announce(name: str, reason: str) -> None:
    """Log every fallback, and tell the user of the first one from Gurobi."""
    _log.info("Falling back from %s: %s", name, reason)
    if name != "gurobi" or not _first_notice.acquire(blocking=False):
        return
    notice = f"Falling back from Gurobi to the open solvers, which reach the same optimum, because {reason}."
    if not said_for_the_run(notice):
        # No line of code is at fault, so the warning names none.
        warnings.warn_explicit(notice, FallbackWarning, filename="<aggfit>", lineno=0, module=__name__)

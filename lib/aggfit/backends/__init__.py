"""Linear and quadratic programs as data, and the solvers that answer them.

A backend is a module here, named in `_CHAINS` in fallback.py, alone and in any chain that should try it.

- `suits(program)` says whether a chain should try it. A backend that is named outright is always tried.
- `solve(program, basis)` returns a `Solution`, or raises `SolverError`. `basis` is a warm start that it may
  ignore. It imports an optional solver itself, and raises `SolverError` if that is missing, so that the chain
  moves on. It limits its work by iterations, not by time.
- `retries(program)` is optional. It returns further functions like `solve`, to try before the next solver.

Its package goes in pyproject.toml, in `SOLVERS` of tests/test_solver_imports.py, and in `NUMERICAL_PACKAGES`
of analysis/harness/provenance.py.
"""

from aggfit.backends.fallback import BACKENDS, FallbackWarning, Solver
from aggfit.backends.program import Basis, Program, Solution, SolverError

__all__ = ["BACKENDS", "Basis", "FallbackWarning", "Program", "Solution", "Solver", "SolverError"]

"""HiGHS, through highspy."""

import signal
import threading
from collections.abc import Sequence

import highspy
import numpy as np
from scipy import sparse

from aggfit.backends.program import (
    AT_LOWER,
    AT_UPPER,
    BASIC,
    FREE,
    Attempt,
    Basis,
    Matrix,
    Program,
    Solution,
    SolverError,
)
from aggfit.core.arrays import Floats, Integers

Options = dict[str, bool | int | float | str]

_LARGEST_USEFUL_QP = 32  # it takes two or three times as long as PIQP, which tells past this size
_OPTIONS: Options = {
    "output_flag": False,
    # Far tighter than our check, because a reweighting loop magnifies each step's error.
    "primal_feasibility_tolerance": 1e-9,
    "dual_feasibility_tolerance": 1e-9,
    "small_matrix_value": 1e-12,  # it drops smaller entries
    "qp_regularization_value": 1e-12,  # it adds this to the hessian's diagonal
    "presolve": "off",  # it finds nothing to remove from dense programs, slowly
}
_AFTER_A_WARM_START: Options = {  # so few steps remain that these would cost more than they save
    "simplex_dual_edge_weight_strategy": 1,  # approximate weights, not exact ones
    "simplex_scale_strategy": 0,  # no scaling
}

# Work is limited by iterations, which don't depend on the machine's load as time does.
# The limits are there to end a stall, so they grow with the program.
_ITERATIONS_PER_VARIABLE_OR_ROW = 20
_LEAST_SIMPLEX_ITERATIONS = 10_000
_LEAST_QP_ITERATIONS = 100
_INTERIOR_POINT_ITERATIONS = 500  # their number barely grows with the program, though each one's work does

# "Unknown" means that its own tolerances, which are tighter than our check, were narrowly missed.
_WORTH_CHECKING = (highspy.HighsModelStatus.kOptimal, highspy.HighsModelStatus.kUnknown)
_STATUS_OF_STATE = {
    AT_LOWER: highspy.HighsBasisStatus.kLower,
    BASIC: highspy.HighsBasisStatus.kBasic,
    AT_UPPER: highspy.HighsBasisStatus.kUpper,
    FREE: highspy.HighsBasisStatus.kZero,
}
_STATE_OF_CODE = {status.value: state for state, status in _STATUS_OF_STATE.items()}
# Each of its methods has a callback that asks whether to stop. Which there are depends on the version.
_INTERRUPT_CALLBACKS = [
    callback for name, callback in highspy.cb.HighsCallbackType.__members__.items() if "Interrupt" in name
]


def suits(program: Program) -> bool:
    return program.hessian is None or len(program.cost) <= _LARGEST_USEFUL_QP


def solve(program: Program, basis: Basis | None) -> Solution:
    """By the simplex method for an LP, and by an active-set method for a QP."""
    return _optimise(program, basis, _OPTIONS)


def retries(program: Program) -> list[Attempt]:
    """Nothing comes after HiGHS for an LP, so where the simplex method stalls, try its other method."""
    return [_solve_by_interior_point] if program.hessian is None else []


def _solve_by_interior_point(program: Program, basis: Basis | None) -> Solution:
    return _optimise(program, None, _OPTIONS | {"solver": "ipm", "presolve": "on"})


def _optimise(program: Program, basis: Basis | None, options: Options) -> Solution:
    highs = highspy.Highs()
    options = options | _iteration_limits(program)
    if basis is not None:
        options |= _AFTER_A_WARM_START
    for name, value in options.items():
        _require(highs.setOptionValue(name, value), f"the option {name}")
    _pass_program(highs, program)
    is_lp = program.hessian is None
    if is_lp and basis is not None:
        _pass_basis(highs, basis)

    _run_interruptibly(highs)

    status = highs.getModelStatus()
    if status not in _WORTH_CHECKING:
        raise SolverError(f"it stopped with status {highs.modelStatusToString(status)!r}")
    answer = highs.getSolution()
    if not (answer.value_valid and answer.dual_valid):
        raise SolverError("it stopped without an answer")
    final_basis = _read_basis(highs) if is_lp else None
    return Solution(program, np.array(answer.col_value), np.array(answer.row_dual), final_basis)


def _iteration_limits(program: Program) -> Options:
    for_size = _ITERATIONS_PER_VARIABLE_OR_ROW * sum(program.matrix.shape)
    return {
        "simplex_iteration_limit": _LEAST_SIMPLEX_ITERATIONS + for_size,
        "qp_iteration_limit": _LEAST_QP_ITERATIONS + for_size,
        "ipm_iteration_limit": _INTERIOR_POINT_ITERATIONS,
    }


def _run_interruptibly(highs: highspy.Highs) -> None:
    """Solve, and let Ctrl-C stop it.

    Python handles a signal only while it runs Python code, which HiGHS's callback does at each iteration.
    No exception may cross HiGHS's own code, so the signal is noted there, and raised again afterwards.
    """
    usual_handler = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(usual_handler):
        highs.run()  # no Ctrl-C reaches Python here
        return
    pressed = False

    def note_signal(*_: object) -> None:
        nonlocal pressed
        pressed = True

    def stop_if_pressed(
        kind: object, message: str, progress: object, reply: "highspy.cb.HighsCallbackInput", data: object
    ) -> None:
        if pressed:
            reply.user_interrupt = True

    highs.setCallback(stop_if_pressed, None)
    for callback in _INTERRUPT_CALLBACKS:
        highs.startCallback(callback)
    signal.signal(signal.SIGINT, note_signal)
    try:
        highs.run()
    finally:
        signal.signal(signal.SIGINT, usual_handler)
    if pressed:
        signal.raise_signal(signal.SIGINT)
        _run_interruptibly(highs)  # reached only if the user's own handler lets the program go on


def _pass_program(highs: highspy.Highs, program: Program) -> None:
    n_rows, n_variables = program.matrix.shape
    starts, indices, values = _by_columns(program.matrix)
    objective_offset = 0.0
    is_integer = np.zeros(n_variables, dtype=np.int32)
    status = highs.passModel(
        n_variables,
        n_rows,
        len(values),
        int(highspy.MatrixFormat.kColwise),
        int(highspy.ObjSense.kMinimize),
        objective_offset,
        program.cost,
        program.lower,
        program.upper,
        program.row_lower,
        program.row_upper,
        starts,
        indices,
        values,
        is_integer,
    )
    _require(status, "the program")
    if program.hessian is not None:
        starts, indices, values = _by_columns(sparse.tril(program.hessian))
        layout = int(highspy.HessianFormat.kTriangular)
        status = highs.passHessian(n_variables, len(values), layout, starts, indices, values)
        _require(status, "the hessian")


def _by_columns(matrix: Matrix) -> tuple[Integers, Integers, Floats]:
    """Where each column starts, and the row and the value of each entry that is not zero."""
    if isinstance(matrix, np.ndarray):  # SciPy takes longer to convert a small LP than HiGHS to solve it
        is_entry = matrix.T != 0
        starts = np.append(0, is_entry.sum(axis=1).cumsum())
        return starts.astype(np.int32), is_entry.nonzero()[1].astype(np.int32), matrix.T[is_entry]
    columns = sparse.csc_array(matrix)
    return columns.indptr.astype(np.int32), columns.indices.astype(np.int32), columns.data


def _pass_basis(highs: highspy.Highs, basis: Basis) -> None:
    start = highspy.HighsBasis()
    start.col_status = [_STATUS_OF_STATE[state] for state in basis.columns.tolist()]
    start.row_status = [_STATUS_OF_STATE[state] for state in basis.rows.tolist()]
    start.alien = False  # it came from the simplex method, so HiGHS need not repair it
    highs.setBasis(start)  # a start that it rejects only costs time


def _read_basis(highs: highspy.Highs) -> Basis | None:
    basis = highs.getBasis()
    if not basis.valid:
        return None
    return Basis(_states(basis.col_status), _states(basis.row_status))


def _states(statuses: Sequence[highspy.HighsBasisStatus]) -> Integers:
    """HiGHS has a fifth status, non-basic at no stated bound, which we take as the lower one."""
    return np.array([_STATE_OF_CODE.get(status.value, AT_LOWER) for status in statuses], dtype=int)


def _require(status: highspy.HighsStatus, what: str) -> None:
    """highspy reports errors by return code alone."""
    if status == highspy.HighsStatus.kError:
        raise SolverError(f"it rejected {what}")

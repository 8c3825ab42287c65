"""Ctrl-C, sent to a Python of its own in the middle of a solve."""

import os
import signal
import subprocess
import sys
import time

import pytest

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")

# The child shows how the solver itself ended, so the test needs no clock to see that it was cut short.
CHILD = """
import signal, sys
import highspy, numpy as np
from aggfit.backends import Program, Solver, gurobi, highs

def run_and_tell(self, run=highspy.Highs.run):
    print("solving", flush=True)
    run(self)
    print(self.getModelStatus().name, flush=True)

def limit_and_tell(program, limit=gurobi._work_limit):
    print("solving", flush=True)
    return limit(program)

highspy.Highs.run = run_and_tell
gurobi._work_limit = limit_and_tell
signal.signal(signal.SIGINT, signal.default_int_handler)
rng = np.random.default_rng(0)
cost = rng.normal(size=990)
matrix = rng.normal(size=(990, 990))
lp = Program(cost, -1, 1, matrix, -1, 1)
"""


def interrupted(statement, delay=0.2):
    command = [sys.executable, "-c", CHILD + statement]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as child:
        try:
            assert child.stdout.readline() == "solving\n"
            time.sleep(delay)
            child.send_signal(signal.SIGINT)
            output, errors = child.communicate(timeout=120)
        finally:
            child.kill()
    return child.returncode, output, errors


@pytest.mark.parametrize("statement", ["Solver('open').solve(lp)", "highs.retries(lp)[0](lp, None)"])
def test_highs_stops_early_and_raises(statement):
    status, output, errors = interrupted(statement)
    assert output == "kInterrupt\n"
    assert errors.endswith("KeyboardInterrupt\n")
    assert status == -signal.SIGINT


def test_a_handler_that_does_not_raise_still_gets_its_answer():
    status, output, _ = interrupted(
        "signal.signal(signal.SIGINT, lambda *_: print('handled'))\n"
        "Solver('open').solve(Program(cost[:500], -1, 1, matrix[:500, :500], -1, 1))",
        delay=0.02,
    )
    assert output.split() == ["kInterrupt", "handled", "solving", "kOptimal"]
    assert status == 0


def test_gurobi_raises_and_does_not_fall_back(gurobipy):
    status, output, errors = interrupted("Solver().solve(lp)", delay=0.7)
    assert "solving" not in output
    assert errors.endswith("KeyboardInterrupt\n")
    assert status == -signal.SIGINT

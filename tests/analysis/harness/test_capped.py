import runpy

import pytest

from analysis.harness.capped import run_capped

WORK = """
import os, time
from analysis.harness.stopwatch import timed

def hold(megabytes, seconds):
    block = b"x" * (megabytes * 10**6)
    time.sleep(seconds)
    return {"threads": os.environ["OPENBLAS_NUM_THREADS"], "sum": timed(lambda: 1 + 2)[0]}

def stall():
    timed(lambda: time.sleep(60))

def fail():
    raise ValueError("no luck")
"""


@pytest.fixture
def work(tmp_path, monkeypatch):
    (tmp_path / "capped_work.py").write_text(WORK)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    return runpy.run_path(str(tmp_path / "capped_work.py"), run_name="capped_work")


def test_the_peak_is_the_childs_own_and_only_timed_work_is_capped(work, monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "4")
    row = run_capped(work["hold"], {"megabytes": 50, "seconds": 0.4}, seconds=0.3, gigabytes=1)
    assert row == {"threads": "1", "sum": 3, "stopped": "", "gigabytes": pytest.approx(0.07, abs=0.02)}


@pytest.mark.parametrize(
    ("function", "arguments", "stopped"),
    [
        ("stall", {}, "> 0.1 s"),
        ("hold", {"megabytes": 150, "seconds": 60}, "> 0.1 GB"),
        ("hold", {"megabytes": 150, "seconds": 0}, "> 0.1 GB"),
        ("fail", {}, "failed: ValueError: no luck"),
    ],
)
def test_says_why_work_stopped(work, function, arguments, stopped):
    row = run_capped(work[function], arguments, seconds=0.1, gigabytes=0.1)
    assert row["stopped"] == stopped and "sum" not in row

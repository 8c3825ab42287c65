import importlib
import os
import re
import shutil
import subprocess
import sys
import time
from functools import partial
from uuid import uuid4

import psutil
import pytest

from analysis import ROOT
from analysis.harness.runner import grid, run_trials

TRIALS = '''
"""Trials that leave a line in a log each time that they run."""
import os, signal, time
from pathlib import Path
from .maths import power

HERE = Path(__file__).parent

def square(*, seed, backend):
    with (HERE / "log").open("a") as log:
        print(seed, file=log)
    if (HERE / f"fail{seed}").exists():
        raise ArithmeticError("unlucky")
    while (HERE / f"hang{seed}").exists():
        time.sleep(0.02)
    if (HERE / f"die{seed}").exists():
        (HERE / f"die{seed}").unlink()
        os.kill(os.getpid(), signal.SIGKILL)
    return {"square": power(seed)}

def threads(*, backend):
    import numba, threadpoolctl
    pools = [pool["num_threads"] for pool in threadpoolctl.threadpool_info()]
    return {"threads": max(numba.get_num_threads(), *pools)}
'''


class Toy:
    def __init__(self, root):
        self.name, self.cache = f"toy_{uuid4().hex}", root / "cache"
        self.folder = root / self.name
        self.folder.mkdir()
        for file, code in [("__init__", ""), ("trials", TRIALS), ("maths", "def power(x): return x**2")]:
            (self.folder / f"{file}.py").write_text(code)

    @property
    def trials(self):
        return importlib.import_module(f"{self.name}.trials")

    @property
    def calls(self):
        return [int(seed) for seed in (self.folder / "log").read_text().split()]

    def restart(self):
        """As a new kernel would, forget what was imported."""
        for name in [name for name in sys.modules if name.startswith(self.name)]:
            del sys.modules[name]
        shutil.rmtree(self.folder / "__pycache__", ignore_errors=True)
        importlib.invalidate_caches()

    def run(self, seeds, **options):
        options = {"backend": "open", "jobs": 1, "folder": self.cache} | options
        return [r["rows"][0]["square"] for r in run_trials(self.trials.square, grid(seed=seeds), **options)]


@pytest.fixture
def toy(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    return Toy(tmp_path)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_grid_crosses_lists_only():
    assert grid(n=[1, 2], path=(3, 4), name="ab") == [{"n": n, "path": (3, 4), "name": "ab"} for n in (1, 2)]


def test_longest_runs_first_but_results_keep_their_order(toy):
    assert toy.run([1, 3, 2], cost=lambda task: task["seed"]) == [1, 9, 4]
    assert toy.calls == [3, 2, 1]


def test_only_new_settings_and_backends_are_computed(toy):
    toy.run([1, 2])
    assert toy.run([2, 3, 1]) == [4, 9, 1]
    toy.run([1], backend="highs")
    assert toy.calls == [1, 2, 3, 1]


@pytest.mark.parametrize(
    ("file", "code", "calls"),
    [
        ("maths.py", 'def power(x):\n    """Squared."""\n    return x ** 2  # twice\n', 1),
        ("plots.py", "colour = 'red'", 1),
        ("maths.py", "def power(x): return x * x", 2),
        (".ipynb_checkpoints/maths-checkpoint.py", "old = 1", 1),
        ("deep/data.py", "size = 1", 2),
        ("draft.py", "def unfinished(", 2),
    ],
)
def test_only_an_edit_to_code_that_may_compute_voids_the_cache(toy, file, code, calls):
    toy.run([5])
    (toy.folder / file).parent.mkdir(exist_ok=True)
    (toy.folder / file).write_text(code)
    toy.restart()
    toy.run([5])
    assert len(toy.calls) == calls


def test_a_trial_may_import_the_librarys_plots(toy):
    (toy.folder / "maths.py").write_text("from aggfit import plots\ndef power(x): return len(plots.plain(x))")
    assert toy.run([100]) == [3]


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_patch_is_honoured_and_neither_meets_nor_enters_the_cache(toy, jobs, monkeypatch, capsys):
    assert toy.run([2]) == [4]
    with monkeypatch.context() as patch:
        patch.setattr(sys.modules[f"{toy.name}.trials"], "power", lambda x: x**3)
        os.utime(toy.folder / "trials.py", (0, 0))  # as if it were older than this process
        records = run_trials(
            toy.trials.square, grid(seed=[2, 3]), backend="open", jobs=jobs, folder=toy.cache
        )
    assert [record["rows"][0]["square"] for record in records] == [8, 27]
    assert records[0]["commit"].endswith("patched in memory")
    assert "You set power" in capsys.readouterr().out
    assert toy.run([2, 3]) == [4, 9]


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_file_edited_under_a_live_kernel_is_never_run_as_it_was(toy, jobs):
    assert toy.run([2, 3], jobs=jobs) == [4, 9]
    (toy.folder / "maths.py").write_text("def power(x):  # squared\n\n    return x**2")
    assert toy.run([2, 3], jobs=jobs) == [4, 9]
    (toy.folder / "maths.py").write_text("def power(x): return x**3")
    with pytest.raises(RuntimeError, match="Restart the kernel"):
        toy.run([2, 3], jobs=jobs)
    toy.restart()  # the workers of the first run may still be there
    assert toy.run([2, 3], jobs=jobs) == [8, 27]


def test_a_failure_names_its_task_and_is_not_cached(toy):
    (toy.folder / "fail2").touch()
    with pytest.raises(ArithmeticError, match="'seed': 2"):
        toy.run([1, 2])
    (toy.folder / "fail2").unlink()
    assert toy.run([1, 2]) == [1, 4]
    assert toy.calls == [1, 2, 2]


def test_a_damaged_cache_file_is_computed_again(toy):
    toy.run([3])
    next(toy.cache.rglob("*.json")).write_text('{"task": ')
    assert toy.run([3]) == [9]


def test_a_trial_gets_one_thread(toy):
    (record,) = run_trials(toy.trials.threads, [{}], backend="open", jobs=1, folder=toy.cache)
    assert record["rows"] == [{"threads": 1}]


def test_a_killed_run_loses_no_finished_trial_and_leaves_no_worker(toy):
    (toy.folder / "hang3").touch()
    script = (
        f"from pathlib import Path; from analysis.harness.runner import *;"
        f"from {toy.name}.trials import square;"
        f"run_trials(square, grid(seed=range(6)), backend='open', jobs=2, folder=Path({str(toy.cache)!r}))"
    )
    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: len(list(toy.cache.rglob("[!.]*.json"))) == 5 and 3 in toy.calls)
            workers = psutil.Process(process.pid).children()
        finally:
            process.kill()

    def is_gone(worker):
        try:
            return worker.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(lambda: all(map(is_gone, workers)))
    (toy.folder / "hang3").unlink()
    assert toy.run(range(6)) == [0, 1, 4, 9, 16, 25]
    assert sorted(toy.calls) == [0, 1, 2, 3, 3, 4, 5]


def test_a_cluster_gives_the_local_results_though_a_worker_is_killed(toy, tmp_path):
    distributed = pytest.importorskip("distributed")
    local = toy.run(range(8), folder=tmp_path / "local")
    (toy.folder / "die4").touch()
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path)}
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        assert toy.run(range(8), scheduler=cluster.scheduler_address) == local
        assert not (toy.folder / "die4").exists()

        (toy.folder / "maths.py").write_text("def power(x): return x**3")
        toy.restart()
        with pytest.raises(RuntimeError, match="other code"):
            toy.run(range(8), scheduler=cluster.scheduler_address)


def test_the_documented_dask_command_gives_each_core_a_process_of_one_thread(monkeypatch):
    command = pytest.importorskip("distributed.cli.dask_worker")
    threads = []

    def record(*arguments, nthreads, **options):
        threads.append(nthreads)
        if len(threads) == 8 or nthreads != 1:
            raise InterruptedError  # before anything starts

    monkeypatch.setattr(command, "Nanny", record)
    monkeypatch.setattr(command, "CPU_COUNT", 8)
    monkeypatch.setattr(command.gc, "set_threshold", lambda *limits: None)
    monkeypatch.setattr(command, "nprocesses_nthreads", partial(command.nprocesses_nthreads, 8))
    monkeypatch.setattr(command, "enable_proctitle_on_current", lambda: None)
    monkeypatch.setattr(command, "enable_proctitle_on_children", lambda: None)
    manual = (ROOT / "docs" / "reproducing.md").read_text(encoding="utf-8")
    flags = re.search(r"dask worker \S+ ([^#\n]+)", manual)[1].split()
    with pytest.raises(InterruptedError):
        command.main(["tcp://127.0.0.1:8786", *flags], standalone_mode=False)
    assert threads == [1] * 8

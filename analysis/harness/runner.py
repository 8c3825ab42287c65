"""Runs trials in parallel, and keeps each one that finishes."""

import hashlib
import itertools
import json
import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from joblib import Parallel, cpu_count, delayed, parallel_config
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from analysis.harness import CACHE, CACHED_ONLY, NotCachedError, live, provenance
from analysis.harness.files import write
from analysis.harness.fingerprint import fingerprint

Task = dict[str, Any]
Trial = Callable[..., dict[str, Any] | list[dict[str, Any]]]
Record = dict[str, Any]
"""A finished trial: its `task`, its `rows`, and the `machine`, `versions`, `commit` and `code` behind it."""


def grid(**settings: Any) -> list[Task]:
    """One task for each combination of the values in lists. Any other value is the same in all."""
    axes = [value if isinstance(value, list | range) else [value] for value in settings.values()]
    return [dict(zip(settings, values, strict=True)) for values in itertools.product(*axes)]


def run_trials(
    trial: Trial,
    tasks: Sequence[Task],
    *,
    backend: str,
    jobs: int | None = None,
    scheduler: str | None = None,
    cost: Callable[[Task], float] | None = None,
    folder: Path = CACHE,
    label: str | None = None,
    given: Mapping[str, Any] | None = None,
    identity: str | None = "",
) -> list[Record]:
    """The record of `trial(**task, backend=backend)` for each task, computed unless it is in `folder`.

    Only this process touches the disk, so the workers of a Dask `scheduler` needn't share it.
    `given` are further arguments, such as code. Their `identity` is part of the key, and None caches nothing.
    """
    code = fingerprint(trial.__module__)
    replaced, added = live.patches(trial.__module__)
    if patched := replaced + added:
        print(
            f"You set {live.listed(patched)} in this kernel, where no worker and no cache can see it. "
            "So these trials are computed here, on one core, and aren't cached."
        )
        jobs, scheduler = 1, None
    is_cached = not patched and identity is not None
    name = f"{trial.__module__}.{trial.__qualname__}"
    paths = [folder / name / f"{_key(task, backend, code + (identity or ''))}.json" for task in tasks]
    records = {path: _read(path) if is_cached else None for path in paths}
    todo = {path: task for path, task in zip(paths, tasks, strict=True) if records[path] is None}
    if todo and os.environ.get(CACHED_ONLY):
        raise NotCachedError(name)
    if todo:
        costs = {path: cost(task) if cost else 1.0 for path, task in todo.items()}
        origin = {"commit": provenance.commit(), "code": code}
        if patched:
            origin = {key: f"{value}, patched in memory" for key, value in origin.items()}
        parent = None if scheduler else os.getpid()
        calls = [
            delayed(_compute)(path, trial, todo[path], {"backend": backend, **(given or {})}, code, parent)
            for path in sorted(todo, key=lambda path: -costs[path])  # longest first, so no core ends alone
        ]
        done = len(records) - len(todo)
        layout = "{desc}{postfix} |{bar:20}| {elapsed} spent, {remaining} left"
        bar = tqdm(
            desc=label or name, total=sum(costs.values()), bar_format=layout, mininterval=2, smoothing=0
        )
        with bar, _workers(jobs, scheduler, len(calls), code):
            bar.set_postfix_str(f"{done}/{len(records)} trials")
            with closing(Parallel(return_as="generator_unordered", batch_size=1)(calls)) as finished:
                for path, record in finished:
                    text = _json(record | origin)
                    if is_cached:
                        write(path, text)
                    records[path] = json.loads(text)
                    done += 1
                    bar.set_postfix_str(f"{done}/{len(records)} trials", refresh=False)
                    bar.update(min(costs[path], bar.total - bar.n))
    return [record for path in paths if (record := records[path])]


@contextmanager
def _workers(jobs: int | None, scheduler: str | None, tasks: int, code: str) -> Iterator[None]:
    if scheduler is None:
        # Workers outlive a run, with the code that they imported. With other `initargs`, new ones start.
        options = {"inner_max_num_threads": 1, "initializer": len, "initargs": (code,)}
        with parallel_config("loky", n_jobs=min(jobs or cpu_count(), tasks), **options):
            yield
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise ValueError('SCHEDULER needs Dask: pip install -c constraints.txt -e ".[cluster]"') from error
    with Client(scheduler), parallel_config("dask", n_jobs=-1) as config:
        # Told that the cluster has one thread, joblib would run the trials in this process instead.
        threads = config["backend"].effective_n_jobs
        config["backend"].effective_n_jobs = lambda n_jobs: max(2, threads(n_jobs))
        yield


def _compute(
    path: Path, trial: Trial, task: Task, shared: Task, code: str, parent: int | None
) -> tuple[Path, Record]:
    if parent != os.getpid() and _worker_code(trial.__module__) != code:
        advice = "Was a file saved just now? Run again." if parent else "Update and restart the cluster."
        raise RuntimeError(f"A worker has other code than this run began with. {advice}")
    if parent not in (None, os.getpid()):
        _exit_with_parent(parent)
    try:
        with _one_thread():
            rows = trial(**task, **shared)
    except Exception as error:
        error.add_note(f"In the trial {trial.__name__}({task}).")
        raise
    origin = {"machine": provenance.machine(), "versions": provenance.versions()}
    return path, {"task": task, "rows": [rows] if isinstance(rows, dict) else rows} | origin


@cache
def _worker_code(module: str) -> str:
    return fingerprint(module)


@contextmanager
def _one_thread() -> Iterator[None]:
    """A trial gets one core, so that its time and its rounding don't depend on the number of workers."""
    before = numba.get_num_threads()
    numba.set_num_threads(1)
    try:
        with threadpool_limits(1), parallel_config("sequential"):
            yield
    finally:
        numba.set_num_threads(before)


@cache
def _exit_with_parent(parent: int) -> None:
    """After a kill -9, an orphan would go on computing and take a core from the resumed run."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _key(task: Task, backend: str, code: str) -> str:
    identity = [sorted(task.items()), backend, code, provenance.versions()]
    return hashlib.sha256(_json(identity).encode()).hexdigest()[:24]


def _read(path: Path) -> Record | None:
    try:
        return json.loads(path.read_text(encoding="utf-8"))
    except (FileNotFoundError, ValueError):  # a power cut can leave even a renamed file empty
        return None


def _json(value: Any) -> str:
    def plain(item: Any) -> Any:
        if isinstance(item, np.generic | np.ndarray):
            return item.tolist()
        raise TypeError(f"Settings and results must be numbers, text or lists, not {type(item).__name__}.")

    return json.dumps(value, default=plain)

"""Data × methods × measures: which trials are read, which are computed, and how a fault is told."""

import linecache
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import pandas as pd

from analysis import ROOT
from analysis.harness import live, results, stored
from analysis.harness.runner import Record, Task, Trial, run_trials
from analysis.study import Study
from analysis.workbench.shipping import Parcel, identity
from analysis.workbench.trials import Pieces, TrialError, trial

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")
_OF_THE_PAPERS_TRIALS = ["is_timed", "objective", "converged", "ties"]
_OF_THE_PAPERS_TRIALS += ["fitted_weight", "best_objective", "shortcut_weight"]
_MOST_FRAMES = 4
_LONGEST_MESSAGE = 1000


class WorkbenchError(ValueError):
    """A fault in a method or a setting. A notebook shows its message alone."""

    def _render_traceback_(self) -> list[str]:
        return f"WorkbenchError: {self}".splitlines()


def brief(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    @wraps(function)
    def with_short_errors(*arguments: Arguments.args, **options: Arguments.kwargs) -> Returned:
        try:
            return function(*arguments, **options)
        except TrialError as error:
            message, frames = error.args
            message = message[:_LONGEST_MESSAGE]
            for file, line, name in frames[-_MOST_FRAMES:]:
                message += f"\n  In {name}, line {line}: {linecache.getline(file, line).strip()}"
        except ValueError as error:
            message = str(error)
        raise WorkbenchError(message)

    return with_short_errors


@dataclass(frozen=True, kw_only=True)
class Sweep:
    """Each of the `data` settings, for each of the reader's methods and of those that `against` names."""

    protocol: str
    data: list[Task]
    pieces: Pieces
    against: list[str]
    reusable: Mapping[str, Trial] = field(default_factory=dict)
    """The stored results that may hold some of these trials, and the trial that made each."""
    usual: Task = field(default_factory=dict)
    """The settings that those results don't list."""
    can_run: Callable[[Task], bool] = lambda _: True

    def tasks(self, methods: Sequence[str]) -> list[Task]:
        tasks = [data | {"protocol": self.protocol, "method": name} for data in self.data for name in methods]
        return list(filter(self.can_run, tasks))

    @property
    def page(self) -> str:
        return identity([self.protocol, self.data, list(self.pieces), self.against])


def computed(experiment: Sweep, workers: Mapping[str, Any], reuse: bool) -> pd.DataFrame:
    """A reader's code is never cached here, since it may read files."""
    own = _rows(_run(experiment, experiment.tasks(list(experiment.pieces.methods)), workers, None), workers)
    is_plain = not (experiment.pieces.measures or experiment.pieces.data)
    tasks = experiment.tasks(experiment.against)
    kept = _stored_rows(experiment, tasks, own, workers["backend"]) if reuse and is_plain else own[:0]
    done = set(kept.get("task", ()))
    todo = [task for place, task in enumerate(tasks) if place not in done]
    theirs = _rows(_run(experiment, todo, workers, "" if is_plain and reuse else None), workers)
    parts = [part.drop(columns="task", errors="ignore") for part in (kept, theirs, own) if len(part)]
    return pd.concat(parts or [own])


def kept_by(study: Study, name: str, experiment: Sweep) -> pd.DataFrame | None:
    """Stored or cached, by a hash of the reader's code too. None if the stored trials are of other code."""
    if study.profile == "stored":
        if not results.exist(ROOT, name) or study.provenance(name).get("page") != experiment.page:
            return None
        stored.say_if_out_of_date(ROOT, name, trial)
        return results.load(ROOT, name)
    methods, *others = experiment.pieces
    records = _run(
        experiment, experiment.tasks(list(methods)), study.workers, identity([methods, others]), name
    )
    records += _run(experiment, experiment.tasks(experiment.against), study.workers, identity(others), name)
    return study.keep(name, trial, records, page=experiment.page) if records else _rows([], study.workers)


def _run(
    experiment: Sweep,
    tasks: list[Task],
    workers: Mapping[str, Any],
    key: str | None,
    label: str = "Trials",
) -> list[Record]:
    if not tasks:
        return []
    methods = {} if tasks[0]["method"] in experiment.against else experiment.pieces.methods
    parcel = Parcel.of(experiment.pieces._replace(methods=methods))
    workers = {**workers, **({} if parcel.can_travel else {"jobs": 1, "scheduler": None})}
    return run_trials(
        trial, tasks, given={"parcel": parcel}, identity=key, cost=_cost, label=label, **workers
    )


def _cost(task: Task) -> float:
    n = min(task.get("n", 0), 24)
    return 1 + n / 4 + 2 ** (n - 17)


def _rows(records: Sequence[Record], workers: Mapping[str, Any]) -> pd.DataFrame:
    return results.rows_of(records, workers["backend"])


def _stored_rows(experiment: Sweep, tasks: list[Task], own: pd.DataFrame, backend: str) -> pd.DataFrame:
    """Those that today's code made, on the data that the reader's methods got. `task` is each one's place."""
    asked = pd.DataFrame(tasks).assign(backend=backend, task=range(len(tasks)))
    found = [asked[:0]]
    for name, its_trial in experiment.reusable.items():
        if not (tasks and results.exist(ROOT, name)):
            continue
        rows = results.load(ROOT, name).drop(columns=_OF_THE_PAPERS_TRIALS, errors="ignore")
        usual = experiment.usual | {"protocol": experiment.protocol, "is_reused": True}
        rows = rows.assign(**{key: value for key, value in usual.items() if key not in rows})
        rows = rows.astype(object).merge(asked.astype(object)).infer_objects()
        if len(rows) and live.is_current(its_trial.__module__, results.describe(ROOT, name)["code"]):
            found.append(rows)
    rows = pd.concat(found[1:] or found).drop_duplicates("task")
    return rows[rows["data"].isin(own["data"])] if len(rows) and len(own) else rows

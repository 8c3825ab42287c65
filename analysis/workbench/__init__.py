"""Your own method on the papers' protocols and on real tables, beside others. See docs/workbench.md."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

import numpy as np

from analysis import ROOT
from analysis import real as tables_of
from analysis.beliakov import missing
from analysis.beliakov import trials as beliakov_trials
from analysis.harness.runner import grid
from analysis.harness.settings import Setting, checked_changes, load, require_known
from analysis.herin import protocol
from analysis.herin import trials as herin_trials
from analysis.herin.data import FROM_MASSES
from analysis.study import Study, checked_workers
from analysis.workbench import engine, rivals
from analysis.workbench.engine import Sweep, WorkbenchError, brief
from analysis.workbench.result import COLUMN_OF, Result
from analysis.workbench.trials import Pieces, trial
from analysis.workbench.tuning import Tuned

__all__ = ["Result", "WorkbenchError", "beliakov", "herin", "real", "tuned"]

Methods = Mapping[str, Any]
_FOR_PAIRS = [*herin_trials.PUBLISHED, *rivals.for_pairs("open")]
_RIVALS = {
    "herin": _FOR_PAIRS,
    "beliakov": [*missing.LABELS, "column mean"],
    "real": [*rivals.FOR_TABLES, *_FOR_PAIRS],
}
_FREE = {"truth", "rows", "generator", "tables", "train_rows"}
"""Settings of several types, which their trial checks."""
_SMALL_STUDY = 3


@brief
def herin(methods: Methods, *, against: Sequence[str] = protocol.PENALTIES, **settings: Any) -> Result:
    """Add your methods to Herin's tables.

    Parameters
    ----------
    methods : dict of {name: learn}
        `learn(better, worse)` takes two arrays with a row for each comparison, and returns a function from
        rows to scores. An object that has `fit_pairs` will do too, and so will `tuned(learn, Cs)`.
    against : list of str
        The paper's methods, and the rivals. With "constrained", the settings are those of Tables 4–6.
    **settings
        Each may be a list: `sizes`, `pairs`, `test_pairs`, `noise`, `truth`, `rows`, `masses`, `signed`,
        `max_order` and `zero`. Also `simulations`, `seed`, `measures`, `backend`, `jobs`, `reuse`, `study`
        and `name`.
    """
    paper = "herin_monotonicity" if "constrained" in against else "herin_scaling"
    if not {*map(str, _listed(settings.get("truth", "paper")))} & {*FROM_MASSES}:
        for name in sorted(settings.keys() & {"masses", "signed", "max_order"}):
            raise ValueError(f"{name} has no effect on this truth, but only on {' and '.join(FROM_MASSES)}.")
    stored: dict[str, Any] = dict.fromkeys([paper, f"{paper}_larger"], herin_trials.compare)
    stored |= dict.fromkeys(["herin_baselines", "rivals"], trial)
    usual = {"truth": "paper", "rows": "uniform", "max_order": 0}
    return _run("herin", methods, against, settings, paper=paper, reusable=stored, usual=usual)


@brief
def beliakov(methods: Methods, *, against: Sequence[str] = tuple(missing.LABELS), **settings: Any) -> Result:
    """Add your methods to Beliakov's tables.

    Parameters
    ----------
    methods : dict of {name: learn}
        `learn(X, y)` takes rows with gaps (NaN), and returns a function from such rows to predictions. An
        object that has `fit` and `predict` will do too, and so will `tuned(learn, Cs)`.
    against : list of str
        "method_1" to "method_3", and "column mean".
    **settings
        Each may be a list: `gaps`, `gappy_columns`, `generator`, `last_weights`, `missing_percents`, `n`,
        `train_rows`, `test_rows` and `noise`. The others are as for `herin`.
    """
    stored: dict[str, Any] = {"beliakov_missing": beliakov_trials.trial}
    stored |= dict.fromkeys(["beliakov_baselines", "beliakov_inapplicable"], trial)
    usual = {"gappy_columns": 1, "generator": "arithmetic"}
    return _run(
        "beliakov", methods, against, settings, paper="beliakov_missing", reusable=stored, usual=usual
    )


@brief
def real(methods: Methods, *, against: Sequence[str] = ("linear", "boosting"), **settings: Any) -> Result:
    """Compare your methods on held-out rows of real tables. `error` is the share of pairs out of order.

    Parameters
    ----------
    methods : dict of {name: method}
        An estimator gets the table as it is. A function `learn(better, worse)` gets pairs of rows that were
        scaled on the training part.
    against : list of str
        "linear", "boosting", "free boosting", "ebm", "ebm with pairs", and any that `herin` takes.
    **settings
        `tables` is a dict of {name: (X, y) or (X, y, groups)}, or a list of our tables' names. Each of
        `train_rows`, `pairs`, `columns` and `target` may be a list. `splits` is their number. The others are
        as for `herin`.
    """
    settings = {"simulations" if key == "splits" else key: value for key, value in settings.items()}
    return _run("real", methods, against, settings, paper="real", reusable={}, usual={})


@brief
def tuned(learn: Callable[..., Any], Cs: Sequence[Any]) -> Tuned:
    """A method that chooses its C by cross-validation, on the three folds that Herin's methods get.

    Parameters
    ----------
    learn : function
        `learn(better, worse, C)`, or `learn(X, y, C)` for Beliakov's tables.
    Cs : list
        The values to try, of C or of any other setting. A tie goes to the earliest.

    Returns
    -------
    function
        Called as `method(better, worse)`, it also works outside the workbench.
    """
    return Tuned.of(learn, Cs)


def _run(
    kind: str, methods: Methods, against: Sequence[str], given: dict[str, Any], paper: str, **stored: Any
) -> Result:
    study, name, reuse = given.pop("study", None), given.pop("name", None), given.pop("reuse", True)
    workers = {key: given.pop(key) for key in ("backend", "jobs") if key in given}
    if study and workers:
        raise ValueError(f"A study has its own {' and '.join(workers)}. Give that to the Study.")
    measures, against = given.pop("measures", {}), _listed(against)
    _check_names(methods, measures, against, _RIVALS[kind])
    usual = {key: Setting(value, "assumed") for key, value in stored["usual"].items()}
    defaults = {key: each for key, each in (load(paper) | usual).items() if key != "literal_up_to"}

    def experiment_of(study: Study | None, most: int | None = None) -> Sweep:
        own = {key: value for key, value in vars(study.settings).items() if key in defaults} if study else {}
        data, pieces = _grid(defaults, own | given, most)
        found = Sweep(
            protocol=kind, data=data, pieces=Pieces(methods, measures, pieces), against=against, **stored
        )
        return replace(found, can_run=lambda task: _can_run(task, pieces))

    has_no_quick_size = study and study.profile == "quick" and study.experiment is None
    experiment = experiment_of(study, _SMALL_STUDY if has_no_quick_size else None)
    if study is None:
        trials = engine.computed(experiment, checked_workers(**workers), reuse)
    elif not (name := name or study.experiment):
        raise ValueError('A study with no experiment needs a name for its trials, such as name="mine".')
    elif (trials := engine.kept_by(study, name, experiment)) is None:
        print(
            f'No stored trials of {name} are of this page, so a few are computed. profile = "paper" runs all.'
        )
        output = None if study.output == ROOT else study.output
        study = Study(
            study.experiment, profile="quick", output=output, backend=study.backend, jobs=study.jobs
        )
        trials = engine.kept_by(study, name, experiment := experiment_of(study, _SMALL_STUDY))
    everything = [data | {"method": method} for data in experiment.data for method in [*against, *methods]]
    if (study is None or study.profile != "stored") and (
        left := [t for t in everything if not experiment.can_run(t)]
    ):
        absent = sorted({task["method" if _lacks_its_package(task) else "table"] for task in left})
        print(
            f"Left out, since they are not here: {', '.join(absent)}. See `make data` in docs/reproducing.md."
        )
    as_in_paper = {COLUMN_OF.get(key, key): each.value for key, each in defaults.items()}
    return Result.of(trials, experiment, paper, as_in_paper)


def _grid(defaults: Mapping[str, Setting], given: Mapping[str, Any], most: int | None) -> tuple[list, dict]:
    """Each combination of settings, in which a function or a table goes by its name. Also those, by name."""
    for key in given:
        require_known("setting", key, defaults)
    axes = {}
    pieces: dict[tuple[str, str], Any] = {}
    for key, default in defaults.items():
        column, value = COLUMN_OF.get(key, key), given.get(key)
        values = _listed(default.value if value is None else value)
        if key == "tables" and isinstance(value, Mapping):
            pieces |= {(column, str(name)): _table(name, parts) for name, parts in value.items()}
            values = list(map(str, value))
        elif key in _FREE:
            pieces |= {(column, _name_of(each)): each for each in values if callable(each)}
            values = [_name_of(each) if callable(each) else each for each in values]
        else:
            values = [np.ravel(checked_changes(defaults, {key: each})[key]).item() for each in values]
        if not values or len(set(map(str, values))) < len(values):
            raise ValueError(f"{key} must list one value or more, each with a name or a value of its own.")
        axes[column] = values
    counts, firsts = axes.pop("simulations"), axes.pop("seed")
    if len(counts) > 1 or len(firsts) > 1:
        raise ValueError("simulations and seed are each one number. Simulation k uses seed + k.")
    return grid(**axes, seed=range(firsts[0], firsts[0] + min(counts[0], most or counts[0]))), pieces


def _table(name: str, parts: Any) -> tables_of.RealTable:
    if not isinstance(parts, tuple | list) or len(parts) not in (2, 3):
        raise ValueError(f"The table {name!r} must be (X, y) or (X, y, groups).")
    return tables_of.of_the_reader(*parts)


def _can_run(task: Mapping[str, Any], pieces: Mapping[tuple[str, str], Any]) -> bool:
    is_ours = "table" in task and ("table", task["table"]) not in pieces
    if is_ours and not tables_of.can_load(task["table"]):
        return False
    return not _lacks_its_package(task)


def _lacks_its_package(task: Mapping[str, Any]) -> bool:
    return task["method"] in ("ebm", "ebm with pairs") and find_spec("interpret") is None


def _listed(value: Any) -> list:
    value = value.tolist() if isinstance(value, np.ndarray) else value
    return list(value) if isinstance(value, list | tuple | range) else [value]


def _name_of(function: Any) -> str:
    return getattr(getattr(function, "func", function), "__name__", "own")


def _check_names(methods: Methods, measures: Methods, against: list[str], known: list[str]) -> None:
    for name in against:
        require_known("method in against", name, known)
    for kind, named, example in (("methods", methods, '"mine": learn'), ("measures", measures, '"gap": gap')):
        if not isinstance(named, Mapping):
            raise ValueError(f"{kind} must be a dict such as {{{example}}}, not {named!r}.")
        for name, each in named.items():
            if not isinstance(name, str) or not name.strip():
                raise ValueError(f"A name in {kind} must be some text, not {name!r}.")
            if isinstance(each, str):
                raise ValueError(f"{name!r} must be code. To name one of ours, give against=[{each!r}].")
    for name in [*(name for name in methods if name in against), *measures.keys() & Result.BUILT_IN]:
        raise ValueError(f"The name {name!r} is taken. Choose another.")
    if not methods and not against:
        raise ValueError('There is no method. Give a dict such as {"mine": learn}.')

"""Which trials are run, and what is kept where a table or the peer is absent."""

from importlib.util import find_spec

import pandas as pd

from analysis import ROOT
from analysis.harness import results
from analysis.harness.runner import Task, grid
from analysis.judgements import data
from analysis.judgements.trials import trial
from analysis.study import Study

LABELS = {
    "linear": "linear",
    "boosting": "boosting",
    "ebm": "EBM",
    "herin": "Algorithm 1",
    "weighted_sum": "weighted sum",
    "search": "search",
    "additive": "curves alone",
    "curves": "search with curves",
    "best": "best published",
}
_RIVALS = ["linear", "boosting"]
_QUICK = [*_RIVALS, "search", "additive", "curves"]


def run(study: Study) -> pd.DataFrame:
    """A row for each question, table, method and split."""
    settings = study.settings
    tables = settings.tables if study.profile == "stored" else data.installed(settings.tables)
    splits = {"seed": study.seeds, "test_share": settings.test_share}
    first_splits = splits | {"seed": study.seeds[: settings.slow_simulations]}
    two_classes = {"question": "two_classes", "method": ["boosting", "curves"], **splits}
    cut = [table for table in tables if table in data.GOOD_FROM]
    alarms = splits | {"seed": list(range(settings.seed, settings.seed + settings.simulated_tables))}
    bundled = [
        *grid(question="ranking", table=tables, method="herin", **first_splits),
        *grid(question="ranking", table=tables, method=_QUICK, **splits),
        *grid(table=cut, **two_classes),
        *grid(question="false_alarm", table="simulated", method=["search", "curves"], **alarms),
    ]
    external = [
        *grid(question="ranking", table=["cars", "seats"], method="herin", **first_splits),
        *grid(question="ranking", table=["cars", "seats"], method=_QUICK, **splits),
        *grid(table="cars", **two_classes),
        *grid(question="ratings", table="seats", method=[*_RIVALS, "curves"], **splits),
        *grid(question="choices", table="trains", method=["linear", "weighted_sum", "curves"], **splits),
    ]
    full_size = study.profile == "paper"
    has_files = full_size and data.have_files()
    has_peer = full_size and find_spec("interpret") is not None
    peer = {"question": "ranking", "method": "ebm", **splits}
    parts = [
        study.trials(trial, bundled),
        _optional(study, "external", external, has_files),
        _optional(study, "peer", grid(table=tables, **peer), has_peer),
        _optional(study, "peer_external", grid(table=["cars", "seats"], **peer), has_files and has_peer),
    ]
    trials = pd.concat(parts, ignore_index=True)
    trials = trials.reindex(columns=trials.columns.union(["auc", "hour"], sort=False))
    return trials.sort_values("method", key=lambda methods: methods.map(list(LABELS).index), kind="stable")


def _optional(study: Study, suffix: str, tasks: list[Task], can_run: bool) -> pd.DataFrame | None:
    name = f"{study.experiment}_{suffix}"
    if results.exist(ROOT, name) if study.profile == "stored" else can_run:
        return study.trials(trial, tasks, name=name)
    return None

"""Which trials are run, and what is kept where a table or the peer is absent."""

from importlib.util import find_spec

import pandas as pd

from analysis import ROOT
from analysis.harness import results
from analysis.harness.runner import Task, Trial, grid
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
    "both": "with maxima too",
    "free_boosting": "default boosting",
    "ranker": "ranker",
    "regressor": "regressor",
    "classifier": "classifier",
    "mean": "stable mean",
    "best": "best published",
}
_RIVALS = ["linear", "boosting"]
_QUICK = [*_RIVALS, "search", "additive", "curves", "both"]
_TOLD_NOTHING = ["linear", "free_boosting", "ranker", "regressor", "classifier", "mean"]


def run(study: Study) -> pd.DataFrame:
    """A row for each question, table, method and split."""
    settings = study.settings
    tables = bundled_tables(study)
    splits = {"seed": study.seeds, "test_share": settings.test_share}
    first_splits = splits | {"seed": study.seeds[: settings.slow_simulations]}
    two_classes = {"question": "two_classes", "method": ["boosting", "curves", "both"], **splits}
    cut = [table for table in tables if table in data.GOOD_FROM]
    alarms = splits | {"seed": list(range(settings.seed, settings.seed + settings.simulated_tables))}
    bundled = [
        *grid(question="ranking", table=tables, method="herin", **first_splits),
        *grid(question="ranking", table=tables, method=_QUICK, **splits),
        *grid(question="raw", table=tables, method=_TOLD_NOTHING, **splits),
        *grid(table=cut, **two_classes),
        *grid(question="false_alarm", table="simulated", method=["search", "curves", "both"], **alarms),
    ]
    external = [
        *grid(question="ranking", table=["cars", "seats"], method="herin", **first_splits),
        *grid(question="ranking", table=["cars", "seats"], method=_QUICK, **splits),
        *grid(question="raw", table=["cars", "seats"], method=_TOLD_NOTHING, **splits),
        *grid(table="cars", **two_classes),
        *grid(question="ratings", table="seats", method=[*_RIVALS, "curves"], **splits),
        *grid(question="choices", table="trains", method=["linear", "weighted_sum", "curves"], **splits),
    ]
    has_peer = study.profile == "paper" and find_spec("interpret") is not None
    peer = {"question": "ranking", "method": "ebm", **splits}
    parts = [
        study.trials(trial, bundled),
        optional(study, trial, "external", external, has_files(study)),
        optional(study, trial, "peer", grid(table=tables, **peer), has_peer),
        optional(
            study,
            trial,
            "peer_external",
            grid(table=["cars", "seats"], **peer),
            has_files(study) and has_peer,
        ),
    ]
    trials = pd.concat(parts, ignore_index=True)
    trials = trials.reindex(columns=trials.columns.union(["auc", "hour"], sort=False))
    return trials.sort_values("method", key=lambda methods: methods.map(list(LABELS).index), kind="stable")


def bundled_tables(study: Study) -> list[str]:
    tables: list[str] = study.settings.tables
    return tables if study.profile == "stored" else data.installed(tables)


def has_files(study: Study) -> bool:
    return study.profile == "paper" and data.have_files()


def optional(
    study: Study, trial: Trial, suffix: str, tasks: list[Task], can_run: bool
) -> pd.DataFrame | None:
    name = f"{study.experiment}_{suffix}"
    if results.exist(ROOT, name) if study.profile == "stored" else can_run:
        return study.trials(trial, tasks, name=name)
    return None

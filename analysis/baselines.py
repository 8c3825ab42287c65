"""The obvious rivals that each paper argues against, but doesn't run. They are methods for the workbench."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from aggfit import ChoquetRanker
from aggfit.core import Floats
from aggfit.papers import beliakov
from analysis.beliakov import missing
from analysis.beliakov.data import GAPS
from analysis.beliakov.trials import errors
from analysis.harness import results
from analysis.herin import protocol
from analysis.study import Study
from analysis.workbench import Result, trials
from analysis.workbench.tables import BELIAKOV, HERIN

ORDERS = {"weighted sum": 1, "2-additive": 2}
FILLED = "column mean"


def fill_with_the_mean(X: Floats, y: Floats, backend: str) -> Callable[[Floats], Floats]:
    """Eq. (4), with each gap given the mean of its column in the training rows."""
    # A column with no value at all takes the middle of the scale.
    means = pd.DataFrame(X).mean().fillna(0.5).to_numpy()
    w = beliakov.weights(np.where(np.isnan(X), means, X), y, backend)
    return lambda rows: np.where(np.isnan(rows), means, rows) @ w


def small_orders(*, backend: str, **task: Any) -> list[dict[str, Any]]:
    """Algorithm 1, with its own choice of C, on terms of one criterion or of two."""
    learners = {
        name: partial(ChoquetRanker, "reweighted_l2", scaler=None, max_order=k, backend=backend)
        for name, k in ORDERS.items()
    }
    return trials.herin(learners=learners, backend=backend, **task)


def filled(*, backend: str, **task: Any) -> list[dict[str, Any]]:
    learners = {FILLED: lambda: partial(fill_with_the_mean, backend=backend)}
    return trials.beliakov(learners=learners, backend=backend, **task)


def for_herin(study: Study, fits: pd.DataFrame) -> Result:
    """Beside the `fits` of Tables 1–3."""
    tasks = [results.in_cells(task) for task in protocol.fit_tasks(study, [])]
    rows = study.trials(small_orders, tasks, name="herin_baselines", cost=lambda task: task["n"] ** 2)
    return Result(pd.concat([fits, rows], ignore_index=True), list(ORDERS), HERIN, study.caveat)


def for_beliakov(study: Study, unrecorded: pd.DataFrame) -> dict[str, Result]:
    """For each kind of gap. `unrecorded` holds the trials of Tables 2–3."""
    tasks = {gaps: [task | {"gaps": gaps} for task in missing.tasks(study)] for gaps in GAPS}
    inapplicable = study.trials(errors, tasks["inapplicable"], name="beliakov_inapplicable")
    own = study.trials(filled, tasks["unrecorded"] + tasks["inapplicable"], name="beliakov_baselines")
    rows = pd.concat([unrecorded, inapplicable, own], ignore_index=True)
    caveats = {"unrecorded": study.caveat, "inapplicable": "The paper has no such experiment."}
    return {gaps: Result(rows[rows["gaps"] == gaps], [FILLED], BELIAKOV, caveats[gaps]) for gaps in GAPS}

"""Small samples of the real tables, on which chance looks like interaction."""

from typing import Any

import pandas as pd
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

from aggfit import ChoquetClassifier, ChoquetRanker
from analysis.harness.runner import grid
from analysis.judgements import data, experiment, trials
from analysis.reporting.claims import Claim, claim, paired
from analysis.study import Study

_METHODS = ["linear", "boosting", "additive", "curves", "both"]
_SEARCHES = {"curves": "minima", "both": "minima and maxima"}
_ON = ["table", "rows", "target", "seed"]


def trial(*, table: str, method: str, rows: int, target: str, seed: int, backend: str) -> dict[str, float]:
    """The share of pairs out of order among all the other rows. With two classes, that is 1 − AUC."""
    found = data.load(table)
    y = found.y
    if target == "two classes" and y.nunique() > 2:
        y = 1 * (y >= data.GOOD_FROM.get(table, y.median()))
    X, X_test, y, y_test = train_test_split(found.X, y, train_size=rows, random_state=seed)
    with trials.without_usual_warnings():
        if method in trials.OURS:
            kind: Any = ChoquetClassifier if target == "two classes" else ChoquetRanker
            ours = kind(**trials.OURS[method], scaler=found.scaler, missing="average", backend=backend)
            scores = ours.fit(X, y).model_(X_test)
        elif method == "boosting" and target == "two classes":
            boosting = HistGradientBoostingClassifier(monotonic_cst=[1] * X.shape[1])
            scores = make_pipeline(clone(found.scaler), boosting).fit(X, y).decision_function(X_test)
        else:
            rival = make_pipeline(clone(found.scaler), trials.regressor(method, X.shape[1]))
            scores = rival.fit(X, y).predict(X_test)
    return {"error": trials.share_out_of_order(y_test, scores)}


def run(study: Study) -> pd.DataFrame:
    """A row for each table, size of sample, kind of target, method and sample."""
    samples = {
        "rows": study.settings.small_rows,
        "target": ["ranks", "two classes"],
        "method": _METHODS,
        "seed": study.seeds,
    }
    bundled = grid(table=experiment.bundled_tables(study), **samples)
    external = grid(table=["cars", "seats"], **samples)
    parts = [
        study.trials(trial, bundled, name="judgements_small"),
        experiment.optional(study, trial, "small_external", external, experiment.has_files(study)),
    ]
    return pd.concat(parts, ignore_index=True)


def claims(results: pd.DataFrame) -> list[Claim]:
    percent = results.assign(error=100 * results["error"])
    measure = "Excess of pairs out of order, in points"
    found = []
    for ours, kinds in _SEARCHES.items():
        excess = {rival: paired(percent, "error", ours, rival, on=_ON) for rival in _METHODS[:3]}
        by_case = excess["additive"].groupby(_ON[:3])
        found += [
            claim(
                f"With {kinds}, no small sample is more than 0.3 points behind max_order=1 on average.",
                "target",
                {f"{table}, {rows}, {target}": values for (table, rows, target), values in by_case},
                measure=measure,
                below=0.3,
            ),
            claim(
                f"With {kinds} it is on average ahead of max_order=1, least squares and boosting.",
                "target",
                {experiment.LABELS[rival]: each.groupby("seed").mean() for rival, each in excess.items()},
                measure=measure,
                below=0,
            ),
        ]
    return found

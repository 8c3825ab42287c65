"""The targets that were set for curves and classes before they were built."""

import pandas as pd

from analysis.reporting.claims import Claim, cases, claim, fact, paired
from analysis.reporting.tables import read_published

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
    "free boosting": "default boosting",
    "ranker": "ranker",
    "regressor": "regressor",
    "classifier": "classifier",
    "mean": "stable mean",
    "best": "best published",
}
_TARGET = "target"
_ON = ["table", "seed"]


def best_published() -> pd.DataFrame:
    """Percentages by table, from Sobrie, Mousseau and Pirlot (ITOR 26, 2019). Their splits aren't ours."""
    return read_published("others/sobrie").set_index("table")


def judge(trials: pd.DataFrame) -> list[Claim]:
    """Each question's `error` is its own measure, such as the share of rows in the wrong class."""
    percent = trials.assign(error=100 * trials["error"], auc=100 * trials["auc"])
    return [
        *_of_pairs(percent[percent["question"] == "ranking"]),
        *_of_two_classes(percent[percent["question"] == "two_classes"]),
        *_of_one_table(trials, percent),
    ]


def _of_pairs(trials: pd.DataFrame) -> list[Claim]:
    def excess(rival: str) -> pd.Series:
        return paired(trials, "error", "curves", rival, on=_ON)

    terms = trials[trials["method"] == "curves"]["terms"].max()
    rivals = {"boosting": "monotone boosting", "search": "the search without curves"}
    measure = "Excess of pairs out of order, in points"
    return [
        *(
            claim(
                f"On average, the search with curves is at least 0.2 points better than {name}.",
                _TARGET,
                {"mean over tables": excess(rival).groupby("seed").mean()},
                measure=measure,
                below=-0.2,
            )
            for rival, name in rivals.items()
        ),
        claim(
            "It is never more than half a point behind least squares.",
            _TARGET,
            cases(excess("linear"), "table", "{}"),
            measure=measure,
            below=0.5,
        ),
        fact("It has at most 15 terms.", _TARGET, holds=terms <= 15, evidence=f"The longest has {terms:.0f}"),
    ]


def _of_two_classes(trials: pd.DataFrame) -> list[Claim]:
    ours = trials[trials["method"] == "curves"].set_index(_ON)[["error", "auc"]]
    excess = ours.sub(best_published(), level="table").groupby("seed").mean()
    return [
        claim(
            "With two classes, the default classifier's AUC is on average above the best published.",
            _TARGET,
            {"mean over tables": excess["auc"]},
            measure="Our AUC less theirs, in points",
            above=0,
        ),
        claim(
            "Its share of wrong rows is on average within 0.8 points of theirs.",
            _TARGET,
            {"mean over tables": excess["error"]},
            measure="Our share less theirs, in points",
            below=0.8,
        ),
    ]


def _of_one_table(trials: pd.DataFrame, percent: pd.DataFrame) -> list[Claim]:
    bounds = [
        ("It misorders at most 0.8% of the pairs of cars.", percent, "ranking", "cars", 0.8),
        ("It wrongly accepts or rejects at most 2% of the cars.", percent, "two_classes", "cars", 2),
        ("It misses the seats' ratings by at most 1 on average.", trials, "ratings", "seats", 1),
        ("It misses at most 29.5% of the choices of tickets.", percent, "choices", "trains", 29.5),
        ("It finds interactions in at most 5% of sums of curves.", percent, "false_alarm", "simulated", 5),
    ]
    found = []
    for text, rows, question, table, bound in bounds:
        asked = rows[(rows["question"] == question) & (rows["table"] == table)]
        errors = {method: asked.loc[asked["method"] == method, "error"] for method in ("curves", "both")}
        found.append(claim(text, _TARGET, {table: errors["curves"]}, measure="Error", below=bound))
        if question in ("ranking", "false_alarm"):
            again = text.replace("It", "With maxima too, it", 1)
            found.append(claim(again, _TARGET, {table: errors["both"]}, measure="Error", below=bound))
    return found


def of_small_samples(results: pd.DataFrame) -> list[Claim]:
    percent = results.assign(error=100 * results["error"])
    measure = "Excess of pairs out of order, in points"
    on = ["table", "train_rows", "target", "seed"]
    found = []
    for ours, kinds in {"curves": "minima", "both": "minima and maxima"}.items():
        excess = {
            rival: paired(percent, "error", ours, rival, on=on)
            for rival in ("linear", "boosting", "additive")
        }
        by_case = excess["additive"].groupby(on[:3])
        found += [
            claim(
                f"With {kinds}, no small sample is more than 0.3 points behind max_order=1 on average.",
                _TARGET,
                {f"{table}, {rows}, {target}": values for (table, rows, target), values in by_case},
                measure=measure,
                below=0.3,
            ),
            claim(
                f"With {kinds} it is on average ahead of max_order=1, least squares and boosting.",
                _TARGET,
                {LABELS[rival]: each.groupby("seed").mean() for rival, each in excess.items()},
                measure=measure,
                below=0,
            ),
        ]
    return found

"""Tables 1–3: time, sparsity and test error of the three penalties as n grows."""

from dataclasses import replace
from functools import partial

import pandas as pd

from analysis.harness.runner import grid
from analysis.herin import protocol
from analysis.herin.protocol import PENALTIES, WORDING, by_size, column, excess_error, fewer_terms, ratios
from analysis.herin.trials import along_the_path, compare
from analysis.reporting.claims import FAILS, FAST, HOLDS, Claim, central, claim, from_cases
from analysis.reporting.tables import LITERAL, number
from analysis.study import Study

_L1, _L2, _STAR = (protocol.LABELS[method] for method in PENALTIES)
_PATIENCE = 3 * 3600  # the seconds after which the paper gave up


def run(study: Study) -> pd.DataFrame:
    """One row for each size, simulation and penalty."""
    return protocol.run_fits(study, protocol.fit_tasks(study, PENALTIES))


def run_path(study: Study) -> pd.DataFrame:
    """One row for each size, simulation and C of the study's `path`."""
    settings = study.pick(*protocol.DATA, "zero") | {"path": tuple(study.settings.path)}
    tasks = grid(n=study.settings.sizes, seed=study.seeds, **settings)
    return study.trials(along_the_path, tasks, name="extended_path")


def claims(trials: pd.DataFrame) -> list[Claim]:
    """`trials` may hold rows of `protocol.run_literal` too."""
    return [*time_claims(trials), *model_claims(trials)]


def time_claims(trials: pd.DataFrame) -> list[Claim]:
    def l2_is_fastest(ending: str, formulation: str) -> Claim:
        samples: dict[str, pd.Series] = {}
        for rival, label in [("l1", _L1), ("reweighted_l2", _STAR)]:
            samples |= by_size(ratios(trials, "seconds", "l2" + ending, rival + ending), f" against {label}")
        text = f"{_L2} trains fastest ({formulation})."
        return claim(text, "§4, Table 1", samples, measure="Ratio of times", below=1, ratio=True)

    return [
        l2_is_fastest(LITERAL, "programs as published"),
        l2_is_fastest("", FAST),
        claim(
            f"{_STAR} trains faster than {_L1} from 16 criteria on ({FAST}).",
            "§4, Table 1; §5",
            by_size(ratios(trials[trials["n"] >= 16], "seconds", "reweighted_l2", "l1")),
            measure=f"Time of {_STAR} over that of {_L1}",
            below=1,
            ratio=True,
        ),
        learns_twenty_criteria(trials),
    ]


def learns_twenty_criteria(trials: pd.DataFrame) -> Claim:
    """A fact about every such fit, so one that didn't converge counts against it."""
    judged = {}
    for n, fits in trials[(trials["n"] >= 20) & (trials["method"] == "reweighted_l2")].groupby("n"):
        learned = fits["converged"].eq(True) & (fits["terms"] > 0) & (fits["seconds"] < _PATIENCE)
        shown = f"{learned.sum()} of {len(fits)}, the slowest in {number(fits['seconds'].max())} s"
        judged[f"n = {n}"] = HOLDS if learned.all() else FAILS, shown
    measure = "Fits that converged, with some terms, within the paper's limit of 3 hours"
    return from_cases(f"{_STAR} can learn a model of 20 criteria ({FAST}).", "§5", judged, measure=measure)


def model_claims(trials: pd.DataFrame) -> list[Claim]:
    def as_accurate_as(rival: str) -> Claim:
        return claim(
            f"{_STAR} generalises better than {protocol.LABELS[rival]}, or very similarly.",
            "§4, Table 3",
            by_size(excess_error(trials, "reweighted_l2", rival)),
            measure=f"Test error of {_STAR} less that of {protocol.LABELS[rival]}, in points",
            below=WORDING["very_similar"],
        )

    compact = f"{_STAR} gives more compact models than {_L1}."
    filled = trials.assign(filled=100 * trials["terms"] / (2 ** trials["n"] - 1))
    return [
        claim(
            f"{_L2} gives dense models.",
            "§4, Table 2",
            by_size(column(filled, "l2", "filled")),
            measure="Percent of masses that are not zero",
            above=WORDING["dense"],
        ),
        fewer_terms(f"{_L1} gives sparse models, unlike {_L2}.", "§4, Table 2", trials, "l1", "l2"),
        central(fewer_terms(compact, "§4, Table 2", trials, "reweighted_l2", "l1")),
        central(as_accurate_as("l1")),
        central(as_accurate_as("l2")),
    ]


EXPERIMENT = protocol.Experiment(
    "herin_scaling",
    compare,
    partial(protocol.fit_tasks, methods=PENALTIES),
    model_claims,
    {"is_timed": False},
)


def multilinear_claims(trials: pd.DataFrame) -> list[Claim]:
    """What the paper says of Tables 2–3, with the same bounds, where products stand for minima."""
    return [
        replace(each, text=f"On the multilinear model, {each.text}", source="§5")
        for each in model_claims(trials)
    ]

"""Figures 1–2: does the learned model look like the true one?"""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from aggfit.choquet.model import ChoquetModel
from aggfit.core.arrays import Bools
from analysis.harness.runner import grid
from analysis.herin import protocol
from analysis.herin.protocol import LABELS, PENALTIES, WORDING, by_size, column, fewer_terms
from analysis.herin.trials import NEVER_RUN, recover
from analysis.reporting.claims import Claim, claim, paired
from analysis.reporting.figures import COLOURS
from analysis.study import Study

_L1, _L2, _STAR = (LABELS[method] for method in PENALTIES)


def run(study: Study) -> pd.DataFrame:
    """One row for each simulation and penalty."""
    fixed = study.pick(*protocol.DATA, "zero") | {"path": tuple(study.settings.path)}
    tasks = grid(n=study.settings.n, seed=study.seeds, method=PENALTIES, **fixed)
    return study.trials(recover, tasks, cost=protocol.cost, ignore=NEVER_RUN)


def claims(trials: pd.DataFrame) -> list[Claim]:
    """The paper shows one instance. Its words are judged on all our simulations."""
    trials = trials.assign(
        gap=100 * (trials["error"] - trials["train_error"]),
        gain=100 * (trials["focus_at_least_C"] - trials["focus_at_most_C"]),
    )
    return [
        claim(
            f"{_L2} overfits, more than {_STAR} does.",
            "§4, Figure 1",
            by_size(paired(trials, "gap", "l2", "reweighted_l2", on=["n", "seed"])),
            measure=f"Gap from training to test error of {_L2} less that of {_STAR}, in points",
            above=0,
        ),
        fewer_terms(
            f"{_STAR} recovers a sparser model than {_L1}.", "§4, Figure 1", trials, "reweighted_l2", "l1"
        ),
        claim(
            f"The {_STAR} model is almost equal to the true one (shown for one instance, judged on average).",
            "§4, Figure 1",
            by_size(column(trials, "reweighted_l2", "distance")),
            measure="Sum of absolute differences from the true masses",
            below=WORDING["almost_equal"],
        ),
        claim(
            "As C falls, the masses gather on the true coalitions.",
            "§4, Figure 2",
            by_size(column(trials, "reweighted_l2", "gain").dropna()),
            measure="Their percent of the absolute mass at the lowest useful C, less that at the highest",
            above=0,
        ),
    ]


def draw_masses(truth: ChoquetModel, learned: dict[str, ChoquetModel]) -> Figure:
    """Figure 1: a panel of masses for each model, with dotted lines at the true coalitions."""
    models = {"Ground truth": truth} | {LABELS[method]: model for method, model in learned.items()}
    figure, panels = plt.subplots(len(models), sharex=True, sharey=True, figsize=(8, 1.7 * len(models)))
    true_places = np.flatnonzero(truth.to_vector("mobius", "cardinality"))
    for axes, (label, model), colour in zip(panels, models.items(), ["black", *COLOURS], strict=False):
        masses = model.to_vector("mobius", "cardinality")
        places = np.flatnonzero(masses)
        for place in true_places:
            axes.axvline(place, color="0.6", linestyle=":", linewidth=0.8)
        axes.axhline(0, color="0.3", linewidth=0.5)
        axes.vlines(places, 0, masses[places], color=colour, linewidth=1.6)
        axes.set_title(f"{label}: {len(places)} masses", loc="left")
        axes.set_ylabel("$m(A)$")
    panels[-1].set_xlabel("Index of the coalition $A$, by size and then lexicographically")
    return figure


def draw_path(truth: ChoquetModel, path: pd.DataFrame) -> Figure:
    """Figure 2: each mass against C, with stars on the true coalitions."""
    figure, axes = plt.subplots(figsize=(8, 4.5))
    is_true = np.array([coalition in truth.masses for coalition in path.columns], dtype=bool)
    styles: dict[str, tuple[Bools, dict[str, Any]]] = {
        "Other coalitions": (~is_true, {"color": COLOURS[1], "linewidth": 0.8, "marker": "."}),
        "True coalitions": (is_true, {"color": COLOURS[0], "marker": "*", "markersize": 9}),
    }
    for label, (chosen, style) in styles.items():
        for line in axes.plot(path.index, path.to_numpy()[:, chosen], **style)[:1]:
            line.set_label(label)
    axes.axhline(0, color="0.3", linewidth=0.5)
    axes.set(
        xscale="log", xlabel="$C$ (falling, so the penalty grows to the right)", ylabel="Normalised $m(A)$"
    )
    axes.invert_xaxis()
    axes.legend()
    return figure

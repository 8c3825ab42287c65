"""Figures 1–2: does the learned model look like the true one?"""

from itertools import chain, cycle
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from aggfit import ChoquetModel
from aggfit.core import Bools
from analysis.harness.runner import Task, grid
from analysis.herin import protocol
from analysis.herin.protocol import LABELS, PENALTIES, WORDING, by_size, column, fewer_terms
from analysis.herin.trials import recover
from analysis.reporting.claims import Claim, claim, paired
from analysis.reporting.figures import COLOURS
from analysis.study import Study

_L1, _L2, _STAR = (LABELS[method] for method in PENALTIES)
_EXACT = 1e-3
"""A smaller distance counts as this one, since zero has no logarithm."""


def run(study: Study) -> pd.DataFrame:
    """One row for each simulation and penalty."""
    return study.trials(recover, tasks(study), cost=protocol.cost)


def tasks(study: Study, **changes: Any) -> list[Task]:
    axes = {"n": study.settings.n, "seed": study.seeds, "method": PENALTIES}
    fixed = study.pick(*protocol.DATA, "zero") | {"path": tuple(study.settings.path)}
    return grid(**axes | fixed | changes)


def median_seed(trials: pd.DataFrame) -> int:
    """The simulation to draw: that in which Algorithm 1's distance from the truth is the median.

    Of an even number, it is the nearer of the two in the middle.
    """
    ranked = trials[trials["method"] == "reweighted_l2"].sort_values(["distance", "seed"])
    return int(ranked["seed"].iloc[(len(ranked) - 1) // 2])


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
            f"The {_STAR} model is almost equal to the true one (we judge a typical one of many instances).",
            "§4, Figure 1",
            # A few distances are huge. They would stretch a plain mean's interval below zero.
            by_size(column(trials, "reweighted_l2", "distance").clip(lower=_EXACT)),
            measure="Sum of absolute differences from the true masses, as a geometric mean",
            below=WORDING["almost_equal"],
            ratio=True,
        ),
        claim(
            "As C falls, the masses gather on the true coalitions.",
            "§4, Figure 2",
            by_size(column(trials, "reweighted_l2", "gain").dropna()),
            measure="Their percent of the absolute mass at the lowest useful C, less that at the highest",
            above=0,
        ),
    ]


EXPERIMENT = protocol.Experiment("herin_recovery", recover, tasks, claims, {})


def draw_masses(
    truth: ChoquetModel, learned: dict[str, ChoquetModel], trials: pd.DataFrame, seed: int
) -> Figure:
    """Figure 1: each model's masses in simulation `seed`, and beside them its place among the `trials`."""
    models = {"Ground truth": truth} | {LABELS.get(name, name): model for name, model in learned.items()}
    figure = plt.figure(figsize=(9.5, 1.6 * len(models)))
    halves = figure.add_gridspec(1, 2, width_ratios=[3, 1])
    panels = halves[0].subgridspec(len(models), 1).subplots(sharex=True, sharey=True, squeeze=False)[:, 0]
    draw_spread(figure.add_subplot(halves[1]), trials, seed)
    true_places = np.flatnonzero(truth.to_vector("mobius", "cardinality"))
    colours = chain(["black"], cycle(COLOURS))
    for axes, (label, model), colour in zip(panels, models.items(), colours, strict=False):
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


def draw_spread(axes: Axes, trials: pd.DataFrame, seed: int | None = None) -> None:
    """Each simulation's distance from the true masses, with a ring around that of `seed`."""
    count = trials["seed"].nunique()
    methods = trials["method"].unique()
    for place, (method, colour) in enumerate(zip(methods, cycle(COLOURS))):
        distances = trials[trials["method"] == method].set_index("seed")["distance"]
        places = pd.Series(place + np.linspace(-0.25, 0.25, len(distances)), distances.index)
        axes.plot(places, distances, "o", color=colour, markersize=4)
        if seed is not None:
            label = "The one drawn" if place == 0 else None
            axes.plot(places[seed], distances[seed], "ko", fillstyle="none", markersize=11, label=label)
    axes.axhline(WORDING["almost_equal"], color="0.3", linestyle="--", linewidth=0.8, label="“Almost equal”")
    axes.set_xticks(range(len(methods)), [LABELS.get(method, method) for method in methods])
    axes.set(
        xlim=(-0.5, len(methods) - 0.5),
        ylim=(0, None),
        ylabel="Sum of absolute differences from the true masses",
    )
    axes.set_title(f"All {count} simulations", loc="left")
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.05))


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

"""Do the ensemble's probabilities come true as often as they say?"""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import pyplot
from matplotlib.figure import Figure

from aggfit import ChoquetEnsemble
from analysis.herin.data import Simulation
from analysis.reporting.figures import MARKERS

BANDS = ["50–60", "60–70", "70–80", "80–90", "90–100"]
"""Of the percent chance given to the likelier answer."""


def of_an_ensemble(model: Any, simulation: Simulation) -> dict[str, float]:
    """Its Shapley intervals, and for each band its pairs, their stated chance and how often it came true."""
    if not isinstance(model, ChoquetEnsemble):
        return {}
    low, high = model.shapley_intervals(0.9)[["low", "high"]].to_numpy().T
    covered = simulation.truth.shapley().between(low - 1e-12, high + 1e-12)
    row = {"covered": covered.mean(), "width": np.mean(high - low)}
    chance = model.preference_probability(*simulation.test)
    stated, right = np.maximum(chance, 1 - chance), (1 + np.sign(chance - 0.5)) / 2
    band = np.digitize(stated, [0.6, 0.7, 0.8, 0.9])
    for k in np.unique(band):
        inside = band == k
        values = {"count": inside.sum(), "stated": stated[inside].mean(), "observed": right[inside].mean()}
        row |= {f"{name}_{k}": value for name, value in values.items()}
    return row


def by_band(trials: pd.DataFrame) -> pd.DataFrame:
    """One row for each ensemble and band of probability in which it put some test pairs."""
    table = pd.wide_to_long(
        trials.query("method == 'ensemble'"), ["count", "stated", "observed"], ["case", "seed"], "k", sep="_"
    )
    table = table.dropna(subset="count").reset_index()
    return table.assign(band=[BANDS[k] for k in table["k"]])


def plot(trials: pd.DataFrame) -> Figure:
    figure, ax = pyplot.subplots(figsize=(5, 4.6))
    ax.plot([50, 100], [50, 100], color="0.6", linestyle=":", label="perfect")
    for marker, (case, rows) in zip(MARKERS, by_band(trials).groupby("case", sort=False), strict=False):
        sums = rows[["stated", "observed"]].mul(rows["count"], axis=0).groupby(rows["k"]).sum()
        pooled = 100 * sums.div(rows.groupby("k")["count"].sum(), axis=0)
        ax.plot(pooled["stated"], pooled["observed"], marker=marker, label=case)
    ax.set(xlabel="Chance stated for the likelier answer (%)", ylabel="How often that answer came (%)")
    ax.legend(title="Data")
    return figure

"""Do the ensemble's probabilities come true as often as they say?"""

import pandas as pd
from matplotlib import pyplot
from matplotlib.figure import Figure

from analysis.beyond.trials import BANDS
from analysis.reporting.figures import MARKERS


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

"""The benchmarks as pictures."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from analysis.benchmarks.peers import OURS, PEERS
from analysis.reporting.figures import COLOURS, MARKERS


def targets(verdicts: pd.DataFrame) -> Figure:
    """Each measurement as a share of its limit."""
    shown = verdicts[np.isfinite(verdicts["limit"]) & verdicts["measured"].notna()].reset_index(drop=True)
    shares = shown["measured"] / shown["limit"]
    figure = Figure(figsize=(8, 1.2 + 0.22 * len(shown)))
    ax = figure.subplots()
    ax.hlines(shown.index, shares, 1, color="0.8", zorder=1)
    ax.axvline(1, color="black", linewidth=1)
    for verdict, colour, marker in (("met", 0, "o"), ("missed", 3, "X"), ("unknown", 1, "s")):
        chosen = shares[shown["verdict"] == verdict]
        ax.scatter(
            chosen, chosen.index, color=COLOURS[colour], marker=marker, label=verdict * bool(len(chosen))
        )
    ax.set_yticks(shown.index, shown["work"])
    ax.set(xscale="log", xlabel="measured time or memory ÷ its limit")
    ax.xaxis.set_major_formatter("{x:g}")
    ax.invert_yaxis()
    if len(shown):
        figure.legend(loc="outside upper right", ncols=3)
    return figure


def peers(fits: pd.DataFrame) -> Figure:
    """Time, error and terms against n, for every fit that finished."""
    figure = Figure(figsize=(10, 4))
    axes = figure.subplots(1, 3, sharex=True)
    quantities = {"seconds": "time to fit (s)", "error": "held-out absolute error", "terms": "Möbius terms"}
    for ax, (quantity, label) in zip(axes, quantities.items(), strict=True):
        for learner, colour, marker in zip((OURS | PEERS).values(), COLOURS, MARKERS, strict=False):
            rows = fits[(fits["learner"] == learner.label) & fits["seconds"].notna()]
            style = {"color": colour, "marker": marker, "linestyle": "--" if learner.package else "-"}
            ax.plot(rows["n"], rows[quantity], label=learner.label, markersize=4, **style)
        ax.set(xlabel="criteria $n$", ylabel=label, yscale="log")
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(handles=axes[0].lines, loc="outside lower center", ncols=2)
    return figure

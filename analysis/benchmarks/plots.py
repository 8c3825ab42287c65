"""The comparison with other tools, as a picture."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from analysis.benchmarks.peers import OURS, PEERS
from analysis.reporting.figures import COLOURS, MARKERS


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

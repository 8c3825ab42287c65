"""Figures 1–2, and the outer problem of §3.1."""

from itertools import cycle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from aggfit.means import Bilevel
from analysis.beliakov.missing import LABELS
from analysis.reporting.claims import interval
from analysis.reporting.figures import MARKERS

ERROR = "Average absolute error"


def error_grids(trials: pd.DataFrame) -> Figure:
    """Figure 1: the error in each cell of the grid. Like the paper's, it leaves out method 1."""
    methods = [method for method in trials["method"].unique() if method != "method_1"]
    means = trials.groupby(["method", "last_weight", "missing"])["error"].mean()[methods]
    weight_label, missing_label = _axis_labels(trials).values()
    size = (1 + 4 * len(methods), 3.9)
    figure, (axes,) = plt.subplots(1, len(methods), figsize=size, sharey=True, squeeze=False)
    for ax, method in zip(axes, methods, strict=True):
        cells = means[method].unstack()
        image = ax.imshow(cells, origin="lower", aspect="auto", vmin=0, vmax=means.max())
        ax.set_xticks(range(cells.shape[1]), cells.columns)
        ax.set_yticks(range(cells.shape[0]), cells.index)
        ax.set(title=_name(method), xlabel=missing_label)
    axes[0].set_ylabel(weight_label)
    figure.colorbar(image, ax=axes, label=ERROR)
    return figure


def error_curves(trials: pd.DataFrame) -> Figure:
    """Figure 2, reconstructed: the methods side by side, with 95% intervals."""
    figure, axes = plt.subplots(1, 2, figsize=(9, 3.9), sharey=True)
    for ax, (column, label) in zip(axes[::-1], _axis_labels(trials).items(), strict=True):
        for marker, method in zip(cycle(MARKERS), trials["method"].unique()):
            errors = trials[trials["method"] == method].dropna(subset="error").groupby(column)["error"]
            x = list(errors.groups)
            mean, low, high = np.reshape([interval(group) for _, group in errors], (-1, 3)).T
            (line,) = ax.plot(x, mean, marker=marker, markersize=5, label=_name(method))
            ax.fill_between(x, low, high, color=line.get_color(), alpha=0.15, linewidth=0)
        ax.set_xlabel(label)
    axes[0].set(ylabel=ERROR, ylim=(0, None))
    axes[1].legend(loc="upper left")
    figure.suptitle("A reconstruction of Figure 2, with 95% intervals", fontsize="medium")
    return figure


def outer_problem(bilevel: Bilevel) -> Axes:
    """The inner optimum as a function of α, and where each outer search ends."""
    alphas = np.linspace(0, 1, 61)
    _, ax = plt.subplots(figsize=(6, 3.4))
    ax.plot(alphas, [bilevel.inner(alpha).objective for alpha in alphas])
    for found, marker, label in [(bilevel.brent(), "s", "Brent's method"), (bilevel.scan(), "x", "scan")]:
        ax.plot(1 - found.tiers[0, bilevel.column], found.objective, marker, markersize=9, label=label)
    ax.set(xlabel=rf"$\alpha = 1 - w_{{{bilevel.column + 1}}}$", ylabel="Sum of absolute residuals")
    ax.legend()
    return ax


def _name(method: str) -> str:
    return f"Method {LABELS[method]}" if method in LABELS else method


def _axis_labels(trials: pd.DataFrame) -> dict[str, str]:
    n = trials["n"].iloc[0]
    return {"last_weight": f"Weight $w_{{{n}}}$", "missing": f"Entries of $x_{{{n}}}$ removed (%)"}

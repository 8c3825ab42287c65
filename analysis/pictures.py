"""Draw the manual's pictures into docs/pictures. Their data are invented."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from aggfit import ChoquetModel, ChoquetRegressor, StableMean, plots
from analysis import ROOT
from analysis.reporting import figures

_BACKEND = "open"


def minimum() -> Figure:
    """The score of every flat under two formulas."""
    steps = np.linspace(0, 1, 101)
    area, commute = np.meshgrid(steps, steps)
    formulas = {"0.5·area + 0.5·commute": (area + commute) / 2, "min(area, commute)": np.fmin(area, commute)}
    figure = Figure(figsize=(7, 3.2))
    panels = figure.subplots(1, 2, sharey=True)
    for ax, (formula, score) in zip(panels, formulas.items(), strict=True):
        bands = ax.contourf(area, commute, score, levels=np.linspace(0, 1, 11))
        ax.set(title=formula, xlabel="Area (1 is largest)", aspect="equal")
    panels[0].set_ylabel("Commute (1 is shortest)")
    figure.colorbar(bands, label="Score")
    return figure


def choosing_c() -> Figure:
    """The held-out error and the formula's length at each C, on noisy scores of three true terms."""
    rng = np.random.default_rng(0)
    X = rng.random((90, 6))
    truth = ChoquetModel({(0,): 0.3, (1, 2): 0.5, (3, 4): 0.2}, criteria=range(6))
    y = truth(X) + rng.normal(0, 0.04, len(X))
    Cs = np.logspace(-0.5, 2, 6)
    chosen = ChoquetRegressor(C=Cs, backend=_BACKEND).fit(X, y)
    terms = [len(ChoquetRegressor(C=C, backend=_BACKEND).fit(X, y).model_.masses) for C in Cs]

    figure = Figure(figsize=(7, 2.8))
    left, right = figure.subplots(1, 2)
    for ax, values, label in [(left, chosen.cv_errors_, "Held-out error"), (right, terms, "Terms")]:
        ax.semilogx(Cs, np.asarray(values), "o-")
        ax.axvline(float(chosen.C_ or 0), color="grey", linestyle=":", label="chosen C")
        ax.set(xlabel="C", ylabel=label, ylim=(0, None))
    left.legend(loc="lower right")
    return figure


def curves() -> Figure:
    """What the first example of docs/real-tables.md draws."""
    rng = np.random.default_rng(0)
    flats = pd.DataFrame({"rent": rng.uniform(500, 2000, 300), "area": rng.uniform(20, 120, 300)})
    flats["floor"] = rng.integers(0, 9, 300)
    flats["side"] = rng.choice(["north", "south", "west"], 300)
    rating = 2 * np.log(flats["area"]) - flats["rent"] / 500 - abs(flats["floor"] - 3) / 4
    rating += flats["side"] == "south"
    fit = ChoquetRegressor(backend=_BACKEND)
    return plots.plot_curves(fit.fit(flats, rating).model_)


def stable_weights() -> Figure:
    """One mean's weights, on rows with different gaps."""
    criteria = ["exam", "interview", "reference"]
    mean = StableMean([0.5, 0.3, 0.2], criteria)
    rows = {"No gap": criteria, "No reference": criteria[:2], "No exam": criteria[1:]}
    weights = pd.DataFrame({row: mean.weights_for(present) for row, present in rows.items()}).T.fillna(0)

    figure = Figure(figsize=(7, 2))
    ax = figure.subplots()
    starts = weights.cumsum(axis=1) - weights
    for name in weights:
        bars = ax.barh(weights.index, weights[name], left=starts[name], alpha=0.5)
        labels = [f"{name} {weight:.3g}" if weight else "" for weight in weights[name]]
        ax.bar_label(bars, labels, label_type="center")
    ax.set(xlabel="Weight", xlim=(0, 1))
    ax.invert_yaxis()
    return figure


def main() -> None:
    figures.use_style()
    for draw in (minimum, choosing_c, curves, stable_weights):
        figures.save(ROOT / "docs" / "pictures" / draw.__name__, draw(), _BACKEND, pdf=False)


if __name__ == "__main__":
    main()

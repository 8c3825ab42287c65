"""Pictures of a model. Each function draws on `ax`, or on a new figure, and returns the Axes."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from aggfit.choquet.model import ChoquetModel
from aggfit.core.display import NEGATIVE, POSITIVE, criterion_name, term_name
from aggfit.core.parameters import require_count

_LINE_COLOURS = (POSITIVE, NEGATIVE, "#009E73", "#CC79A7", "#E69F00")  # from Okabe and Ito's palette


def plain(label: object) -> str:
    """A label that matplotlib shows as it is, and not as mathematics."""
    return str(label).replace("$", r"\$")


def plot_masses(model: ChoquetModel, ax: Axes | None = None, *, max_terms: int = 20) -> Axes:
    """An UpSet plot: a bar for each of the largest masses, above dots that mark its criteria."""
    require_count("max_terms", max_terms)
    terms = _choquet(model).largest_terms(max_terms)
    names = [name for name in model.criteria if any(name in coalition for coalition in terms)]
    dots_height = 0.2 * len(names) + 0.1
    ax = _axes(ax, 2.5 + 0.3 * max(len(terms), 8), 2.8 + dots_height)
    masses = np.array(list(terms.values()))
    ax.bar(range(len(terms)), masses, color=_by_sign(masses))
    ax.axhline(0, color="black", linewidth=0.8)

    # The dots share the bars' Axes, below them, so that the plot fits in any one `ax`.
    low, high = masses.min(initial=0), masses.max(initial=0)
    span = (high - low) or 1.0
    step = span * min(0.09, 2 / max(len(names), 1))
    row_of = {name: low - 0.12 * span - step * row for row, name in enumerate(names)}
    for column, coalition in enumerate(terms):
        rows = [row_of[name] for name in coalition]
        ax.plot([column] * len(names), list(row_of.values()), "o", color="0.88", markersize=5)
        ax.plot([column] * len(rows), rows, "o-", color="0.15", markersize=5, linewidth=1.2)
    ticks = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, low + span)
    ticks = ticks[(ticks >= low - 0.03 * span) & (ticks <= high + 0.05 * span)]
    ax.set_yticks([*ticks, *row_of.values()], [*(f"{tick:zg}" for tick in ticks), *_labels(names)])
    ax.set_ylim(low - 0.12 * span - step * len(names), high + 0.05 * span)
    shown = f" (the {len(terms)} largest of {len(model.values):,})" if len(terms) < len(model.values) else ""
    ax.set(xticks=[], xlabel=f"Coalition A{shown}")
    ax.set_ylabel("Möbius mass m(A)", loc="top")
    return ax


def plot_importances(
    model: Any, ax: Axes | None = None, *, low: pd.Series | None = None, high: pd.Series | None = None
) -> Axes:
    """Bars of a ChoquetModel's Shapley values, a StableMean's weights or a Series, with any intervals."""
    if isinstance(model, ChoquetModel):
        values, label = model.shapley(), "Importance (Shapley value)"
    elif isinstance(model, pd.Series):
        values, label = model, "Importance"
    elif isinstance(getattr(model, "weights", None), pd.Series):
        values, label = model.weights, "Weight"
    else:
        raise ValueError("model must be a Series or a model, such as a fitted estimator's model_.")
    if (low is None) != (high is None):
        raise ValueError("Give both low and high, or neither.")
    order = np.argsort(-values.to_numpy(), kind="stable")
    ends = [
        _aligned(end, values, name)[order] for name, end in (("low", low), ("high", high)) if end is not None
    ]
    ax = _axes(ax, 6, 1.2 + 0.28 * len(values))
    rows, values = np.arange(len(values)), values.iloc[order]
    ax.barh(rows, values, color=_by_sign(values))
    if ends:
        ax.hlines(rows, ends[0], ends[1], color="black")
        ax.plot(np.concatenate(ends), np.tile(rows, 2), "|", color="black")
    ax.axvline(0, color="black", linewidth=0.8)
    ax.set_yticks(rows, _labels(values.index.tolist()))
    ax.set(xlabel=label, ylabel="Criterion", ylim=(len(rows) - 0.4, -0.6))
    return ax


def plot_interactions(model: ChoquetModel, ax: Axes | None = None, *, max_criteria: int = 25) -> Axes:
    """A heat map of the pairs' interactions, among the criteria that interact most."""
    require_count("max_criteria", max_criteria)
    matrix = _choquet(model).interactions().to_numpy()
    kept = np.sort(np.argsort(-np.abs(matrix).sum(axis=0), kind="stable")[:max_criteria])
    matrix, labels = matrix[np.ix_(kept, kept)], _labels([model.criteria[i] for i in kept])
    side = 3.2 + 0.22 * len(kept)
    ax = _axes(ax, side + 1.3, side)
    limit = np.abs(matrix).max() or 1.0
    image = ax.imshow(matrix, cmap="RdBu", vmin=-limit, vmax=limit, aspect="auto")
    ax.figure.colorbar(image, ax=ax, shrink=0.8, label="Interaction\n(− either will do, + both needed)")
    ax.set_xticks(range(len(kept)), labels, rotation=45, ha="right", rotation_mode="anchor")
    ax.set_yticks(range(len(kept)), labels)
    shown = f" ({len(kept)} of {len(model.criteria)})" if len(kept) < len(model.criteria) else ""
    ax.set(xlabel=f"Criterion{shown}", ylabel="Criterion")
    return ax


def plot_path(path: pd.DataFrame, ax: Axes | None = None, *, max_terms: int = 10) -> Axes:
    """The masses of `ChoquetRanker.path` against C. The largest are named, and the next 200 are grey."""
    if not isinstance(path, pd.DataFrame):
        raise ValueError("path must be the DataFrame that ChoquetRanker.path returns.")
    require_count("max_terms", max_terms)
    ax = _axes(ax, 7.5, 4)
    path = path.sort_index()
    order = np.argsort(-np.abs(path.to_numpy()).max(axis=0), kind="stable")
    for column in order[max_terms : max_terms + 200]:
        ax.plot(path.index, path.iloc[:, column], color="0.8", linewidth=0.7)
    lines = []
    for rank, column in enumerate(order[:max_terms]):
        dash, colour = divmod(rank, len(_LINE_COLOURS))
        style = (".-", ".--", ".:", ".-.")[dash % 4]
        lines += ax.plot(path.index, path.iloc[:, column], style, color=_LINE_COLOURS[colour])
    if lines:
        names = [plain(term_name(path.columns[column])) for column in order[:max_terms]]
        ax.legend(lines, names, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize="small")
    ax.set(xscale="log", xlabel="C", ylabel="Möbius mass m(A)")
    return ax


def _axes(ax: Axes | None, width: float, height: float) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(figsize=(width, height), layout="constrained")[1]


def _choquet(model: Any) -> ChoquetModel:
    if not isinstance(model, ChoquetModel):
        raise ValueError("model must be a ChoquetModel, such as a fitted estimator's model_.")
    return model


def _aligned(end: Any, values: pd.Series, name: str) -> np.ndarray:
    numbers = np.asarray(end.reindex(values.index) if isinstance(end, pd.Series) else end, dtype=float)
    if numbers.shape != values.shape or np.isnan(numbers).any():
        raise ValueError(f"{name} must have one number for each criterion.")
    return numbers


def _labels(criteria: list[Any]) -> list[str]:
    return [plain(criterion_name(name)) for name in criteria]


def _by_sign(values: Any) -> list[str]:
    return [NEGATIVE if value < 0 else POSITIVE for value in values]

"""Pictures of a model. Each function draws on `ax`, or on a new figure, and returns the Axes."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, Protocol, runtime_checkable

import numpy as np
import pandas as pd

from aggfit.core.arrays import Floats, VectorLike
from aggfit.core.display import NEGATIVE, POSITIVE, criterion_name, term_name
from aggfit.core.inputs import Criteria
from aggfit.core.parameters import require_count

if TYPE_CHECKING:  # matplotlib is slow to import, and complains where no folder is writable
    from matplotlib.axes import Axes

_LINE_COLOURS = (POSITIVE, NEGATIVE, "#009E73", "#CC79A7", "#E69F00")  # from Okabe and Ito's palette
_LINE_STYLES = (".-", ".--", ".:", ".-.")
_MAX_GREY_LINES = 200  # more would only thicken the bundle, and slow the drawing


@runtime_checkable
class _Choquet(Protocol):
    """What the plots ask of a ChoquetModel."""

    criteria: Criteria
    values: Floats

    def largest_terms(self, count: int) -> dict[tuple[Hashable, ...], float]: ...
    def shapley(self) -> pd.Series: ...
    def interactions(self) -> pd.DataFrame: ...


class _Mean(Protocol):
    """What the plots ask of a StableMean."""

    @property
    def weights(self) -> pd.Series: ...


def plain(label: object) -> str:
    r"""A label that matplotlib shows as it is, and not as mathematics.

    Parameters
    ----------
    label : object
        Any name, such as a column's.

    Returns
    -------
    str
        Its text, with each dollar sign escaped.

    Examples
    --------
    >>> from aggfit import plots
    >>> print(plots.plain("cost in $"))
    cost in \$
    """
    return str(label).replace("$", r"\$")


def plot_masses(model: _Choquet, ax: Axes | None = None, *, max_terms: int = 20) -> Axes:
    """Draw an UpSet plot: a bar for each of the largest masses, above dots that mark its criteria.

    Parameters
    ----------
    model : ChoquetModel
        Such as a fitted estimator's `model_`.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new figure.
    max_terms : int, default 20
        The most bars. The axis says if any are left out.

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> from aggfit import ChoquetModel, plots
    >>> model = ChoquetModel({"price": 0.4, ("size", "light"): 0.6}, ["price", "size", "light"])
    >>> plots.plot_masses(model).figure.savefig("masses.png")
    """
    require_count("max_terms", max_terms)
    _require_choquet(model)
    terms = model.largest_terms(max_terms)
    names = [name for name in model.criteria if any(name in coalition for coalition in terms)]
    dots_height = 0.2 * len(names) + 0.1
    ax = _axes(ax, width=2.5 + 0.3 * max(len(terms), 8), height=2.8 + dots_height)
    masses = np.array(list(terms.values()))
    ax.bar(range(len(terms)), masses, color=_by_sign(masses))
    ax.axhline(0, color="black", linewidth=0.8)

    # The dots share the bars' Axes, below them, so that the plot fits in any one `ax`.
    low = masses.min(initial=0)
    high = masses.max(initial=0)
    span = (high - low) or 1.0
    top_row = low - 0.12 * span
    row_height = span * min(0.09, 2 / max(len(names), 1))
    row_of = {name: top_row - row_height * row for row, name in enumerate(names)}
    for column, coalition in enumerate(terms):
        rows = [row_of[name] for name in coalition]
        ax.plot([column] * len(names), list(row_of.values()), "o", color="0.88", markersize=5)
        ax.plot([column] * len(rows), rows, "o-", color="0.15", markersize=5, linewidth=1.2)

    ceiling = high + 0.05 * span
    from matplotlib.ticker import MaxNLocator

    ticks = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, low + span)
    ticks = ticks[(ticks >= low - 0.03 * span) & (ticks <= ceiling)]
    tick_labels = [f"{tick:zg}" for tick in ticks]
    ax.set_yticks([*ticks, *row_of.values()], tick_labels + _labels(names))
    ax.set_ylim(top_row - row_height * len(names), ceiling)
    shown = f" (the {len(terms)} largest of {len(model.values):,})" if len(terms) < len(model.values) else ""
    ax.set(xticks=[], xlabel=f"Coalition A{shown}")
    ax.set_ylabel("Möbius mass m(A)", loc="top")
    return ax


def plot_importances(
    model: _Choquet | _Mean | pd.Series,
    ax: Axes | None = None,
    *,
    low: VectorLike | None = None,
    high: VectorLike | None = None,
) -> Axes:
    """Draw a bar for each criterion's importance, the largest first, with any intervals.

    Parameters
    ----------
    model : ChoquetModel, StableMean or Series
        The bars are its Shapley values, its weights, or the Series itself.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new figure.
    low, high : Series or array, optional
        The ends of each criterion's interval. Give both or neither. A Series is matched by name.

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> from aggfit import StableMean, plots
    >>> mean = StableMean({"exam": 0.3, "interview": 0.7})
    >>> ax = plots.plot_importances(mean, low=mean.weights - 0.1, high=mean.weights + 0.1)
    >>> [label.get_text() for label in ax.get_yticklabels()]
    ['interview', 'exam']
    """
    values, label = _importances(model)
    if (low is None) != (high is None):
        raise ValueError("Give both low and high, or neither.")
    order = np.argsort(-values.to_numpy(), kind="stable")
    ends = []
    if low is not None:
        ends = [_aligned(low, values, "low")[order], _aligned(high, values, "high")[order]]
    values = values.iloc[order]

    ax = _axes(ax, width=6, height=1.2 + 0.28 * len(values))
    rows = np.arange(len(values))
    ax.barh(rows, values, color=_by_sign(values))
    if ends:
        ax.hlines(rows, ends[0], ends[1], color="black")
        ax.plot(np.concatenate(ends), np.tile(rows, 2), "|", color="black")
    ax.axvline(0, color="black", linewidth=0.8)
    ax.set_yticks(rows, _labels(values.index.tolist()))
    ax.set(xlabel=label, ylabel="Criterion", ylim=(len(rows) - 0.4, -0.6))
    return ax


def plot_interactions(model: _Choquet, ax: Axes | None = None, *, max_criteria: int = 25) -> Axes:
    """Draw a heat map of the pairs' interactions.

    Parameters
    ----------
    model : ChoquetModel
        Such as a fitted estimator's `model_`.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new figure.
    max_criteria : int, default 25
        The most criteria shown. Those that interact most are kept.

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> from aggfit import ChoquetModel, plots
    >>> model = ChoquetModel({"price": 0.4, ("size", "light"): 0.6}, ["price", "size", "light"])
    >>> plots.plot_interactions(model, max_criteria=2).get_xlabel()
    'Criterion (2 of 3)'
    """
    require_count("max_criteria", max_criteria)
    _require_choquet(model)
    matrix = model.interactions().to_numpy()
    strongest_first = np.argsort(-np.abs(matrix).sum(axis=0), kind="stable")
    kept = np.sort(strongest_first[:max_criteria])
    matrix = matrix[np.ix_(kept, kept)]
    labels = _labels(model.criteria[i] for i in kept)

    side = 3.2 + 0.22 * len(kept)
    ax = _axes(ax, width=side + 1.3, height=side)
    limit = np.abs(matrix).max() or 1.0
    image = ax.imshow(matrix, cmap="RdBu", vmin=-limit, vmax=limit, aspect="auto")
    ax.figure.colorbar(image, ax=ax, shrink=0.8, label="Interaction\n(− either will do, + both needed)")
    ax.set_xticks(range(len(kept)), labels, rotation=45, ha="right", rotation_mode="anchor")
    ax.set_yticks(range(len(kept)), labels)
    shown = f" ({len(kept)} of {len(model.criteria)})" if len(kept) < len(model.criteria) else ""
    ax.set(xlabel=f"Criterion{shown}", ylabel="Criterion")
    return ax


def plot_path(path: pd.DataFrame, ax: Axes | None = None, *, max_terms: int = 10) -> Axes:
    """Draw each mass against C.

    Parameters
    ----------
    path : DataFrame
        What `ChoquetRanker.path` returns: a row for each C, and a column for each coalition.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new figure.
    max_terms : int, default 10
        How many of the largest terms are coloured and named. The next 200 are grey.

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> import numpy as np
    >>> from aggfit import ChoquetRanker, plots
    >>> better, worse = np.array([[0.5, 0.5], [0.6, 0.6]]), np.array([[1.0, 0.0], [0.1, 0.9]])
    >>> path = ChoquetRanker(backend="open").path(better, worse, Cs=[1, 10, 100])
    >>> plots.plot_path(path).get_xscale()
    'log'
    """
    if not isinstance(path, pd.DataFrame):
        raise ValueError("path must be the DataFrame that ChoquetRanker.path returns.")
    require_count("max_terms", max_terms)
    path = path.sort_index()
    largest_first = np.argsort(-np.abs(path.to_numpy()).max(axis=0), kind="stable")
    named = largest_first[:max_terms]
    grey = largest_first[max_terms : max_terms + _MAX_GREY_LINES]

    ax = _axes(ax, width=7.5, height=4)
    for column in grey:
        ax.plot(path.index, path.iloc[:, column], color="0.8", linewidth=0.7)
    lines = []
    for rank, column in enumerate(named):
        lap, colour = divmod(rank, len(_LINE_COLOURS))
        style = _LINE_STYLES[lap % len(_LINE_STYLES)]
        lines += ax.plot(path.index, path.iloc[:, column], style, color=_LINE_COLOURS[colour])
    if lines:
        names = [plain(term_name(path.columns[column])) for column in named]
        ax.legend(lines, names, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize="small")
    ax.set(xscale="log", xlabel="C", ylabel="Möbius mass m(A)")
    return ax


def _axes(ax: Axes | None, width: float, height: float) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(figsize=(width, height), layout="constrained")[1]


def _require_choquet(model: object) -> None:
    if not isinstance(model, _Choquet):
        raise ValueError("model must be a ChoquetModel, such as a fitted estimator's model_.")


def _importances(model: object) -> tuple[pd.Series, str]:
    """The length of each criterion's bar, and what to call it."""
    if isinstance(model, pd.Series):
        return model, "Importance"
    if isinstance(model, _Choquet):
        return model.shapley(), "Importance (Shapley value)"
    weights = getattr(model, "weights", None)
    if isinstance(weights, pd.Series):
        return weights, "Weight"
    raise ValueError("model must be a Series or a model, such as a fitted estimator's model_.")


def _aligned(end: VectorLike, values: pd.Series, name: str) -> Floats:
    if isinstance(end, pd.Series):
        end = end.reindex(values.index)
    numbers = np.asarray(end, dtype=float)
    if numbers.shape != values.shape or np.isnan(numbers).any():
        raise ValueError(f"{name} must have one number for each criterion.")
    return numbers


def _labels(criteria: Iterable[Hashable]) -> list[str]:
    return [plain(criterion_name(name)) for name in criteria]


def _by_sign(values: Iterable[float]) -> list[str]:
    return [NEGATIVE if value < 0 else POSITIVE for value in values]

"""Pictures of a model. Each function draws on `ax`, or on a new figure, and returns the Axes.

`plot_curves` needs a panel for each criterion, so it makes a Figure and returns that.
"""

from __future__ import annotations

import math
import textwrap
from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, Protocol, runtime_checkable

import numpy as np
import pandas as pd

from aggfit.core.arrays import Floats, VectorLike
from aggfit.core.display import NEGATIVE, POSITIVE, Maximum, criterion_name, term_name
from aggfit.core.inputs import Criteria, require_count
from aggfit.scaling.curves import Curve
from aggfit.scaling.scaler import CriteriaScaler

if TYPE_CHECKING:  # matplotlib is slow to import, and complains where no folder is writable
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_LINE_COLOURS = (POSITIVE, NEGATIVE, "#009E73", "#CC79A7", "#E69F00")  # from Okabe and Ito's palette
_LINE_STYLES = (".-", ".--", ".:", ".-.")
_MAX_GREY_LINES = 200  # more would only thicken the bundle, and slow the drawing
_PANELS_IN_A_ROW = 4
_MAX_WORDS = 14  # more labels would overlap under a panel
_LINE_LENGTH = 26  # the letters that fit across a panel
_STRAIGHT = Curve(np.array([0.0, 1.0]), np.array([0.0, 1.0]))


@runtime_checkable
class _Choquet(Protocol):
    """What the plots ask of a ChoquetModel."""

    criteria: Criteria
    coefficients: Floats
    scaler: CriteriaScaler | None
    curves: tuple[Curve, ...] | None

    def largest_terms(self, count: int) -> dict[tuple[Hashable, ...] | Maximum, float]: ...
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

    The dots of a maximum are hollow, and joined by a dotted line.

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
        line, face = ("o:", "white") if isinstance(coalition, Maximum) else ("o-", "0.15")
        ax.plot([column] * len(rows), rows, line, color="0.15", mfc=face, markersize=5, linewidth=1.2)

    ceiling = high + 0.05 * span
    from matplotlib.ticker import MaxNLocator

    ticks = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, low + span)
    ticks = ticks[(ticks >= low - 0.03 * span) & (ticks <= ceiling)]
    tick_labels = [f"{tick:zg}" for tick in ticks]
    ax.set_yticks([*ticks, *row_of.values()], tick_labels + _labels(names))
    ax.set_ylim(top_row - row_height * len(names), ceiling)
    count = len(model.coefficients)
    shown = f" (the {len(terms)} largest of {count:,})" if len(terms) < count else ""
    has_maxima = any(isinstance(coalition, Maximum) for coalition in terms)
    ax.set(xticks=[], xlabel=f"Coalition A{shown}" + has_maxima * "\n● minimum   ○ maximum")
    ax.set_ylabel("Mass" if has_maxima else "Möbius mass m(A)", loc="top")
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
        terms = path.attrs.get("terms", "min")
        names = [plain(term_name(path.columns[column], terms)) for column in named]
        ax.legend(lines, names, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize="small")
    ax.set(xscale="log", xlabel="C", ylabel="Möbius mass m(A)")
    return ax


def plot_curves(model: _Choquet, *, max_criteria: int = 16) -> Figure:
    """Draw each criterion's utility against its own units or words, the most important criterion first.

    Unordered words are dots, sorted by utility. A criterion that no term uses is grey.

    Parameters
    ----------
    model : ChoquetModel
        Such as a fitted estimator's `model_`. It needs a scaler. Without curves, the lines are straight.
    max_criteria : int, default 16
        The most panels. The figure says if any are left out.

    Returns
    -------
    matplotlib Figure

    Examples
    --------
    >>> from aggfit import ChoquetModel, plots
    >>> scaler = CriteriaScaler().fit(pd.DataFrame({"size": [20, 120]}))
    >>> model = ChoquetModel({"size": 1}, ["size"], scaler, curves=[Curve([0, 0.3, 1], [0, 0.8, 1])])
    >>> plots.plot_curves(model).savefig("curves.png")
    """
    from matplotlib import pyplot

    require_count("max_criteria", max_criteria)
    _require_choquet(model)
    if model.scaler is None:
        raise ValueError("This model has no curves or scaler to draw. Fit one with curves=True.")
    importances = model.shapley().to_numpy()
    shown = np.argsort(-np.abs(importances), kind="stable")[:max_criteria]
    used = {name for coalition in model.largest_terms(len(model.coefficients)) for name in coalition}

    n_rows = math.ceil(len(shown) / _PANELS_IN_A_ROW)
    n_columns = math.ceil(len(shown) / n_rows)
    figure = pyplot.figure(figsize=(0.5 + 2.6 * n_columns, 0.2 + 2.9 * n_rows), layout="constrained")
    for panel, place in enumerate(shown):
        criterion = model.criteria[place]
        curve = _STRAIGHT if model.curves is None else model.curves[place]
        ax = figure.add_subplot(n_rows, n_columns, panel + 1)
        _draw_curve(ax, model.scaler, place, curve, POSITIVE if criterion in used else "0.6")
        name = plain(textwrap.fill(criterion_name(criterion), _LINE_LENGTH, max_lines=2, placeholder="…"))
        ax.set_title(f"{name}\nimportance {importances[place]:z.2f}", fontsize="medium")
        ax.set(ylim=(-0.05, 1.05), yticks=[0, 0.5, 1], ylabel="" if panel % n_columns else "Utility")
    if len(shown) < len(model.criteria):
        figure.suptitle(f"The {len(shown)} most important of {len(model.criteria)} criteria")
    return figure


def _draw_curve(ax: Axes, scaler: CriteriaScaler, place: int, curve: Curve, colour: str) -> None:
    criterion = scaler.criteria_[place]
    worst = scaler.worst_[place]
    span = scaler.best_[place] - worst
    words = scaler.levels_.get(criterion)
    if not span:  # the scaler gives a constant column 0.5
        ax.plot([0], curve(np.array([0.5])), "o", color=colour)
        _label_words(ax, words or [f"{worst:g}"])
    elif words is None:
        ax.plot(worst + span * curve.knots, curve.values, ".-", color=colour)
        ax.locator_params(axis="x", nbins=4)
        ax.tick_params(axis="x", labelsize="small")
    else:
        utilities = curve((np.arange(len(words)) - worst) / span)
        unordered = criterion in scaler.unordered_
        order = np.argsort(utilities, kind="stable") if unordered else np.arange(len(words))
        ax.plot(utilities[order], "o" if unordered else "o-", color=colour, markersize=4)
        _label_words(ax, [words[word] for word in order])


def _label_words(ax: Axes, words: list[str]) -> None:
    """Name the places 0, 1, 2, … Of many words, evenly spaced ones are named, with the first and the last."""
    places = np.linspace(0, len(words) - 1, min(len(words), _MAX_WORDS)).round().astype(int)
    labels = [words[place] for place in places]
    labels = [label if len(label) <= _LINE_LENGTH else f"{label[: _LINE_LENGTH - 1]}…" for label in labels]
    crowded = len(labels) * (1 + max(map(len, labels))) > _LINE_LENGTH
    ax.set_xticks(places, [plain(label) for label in labels], rotation=90 if crowded else 0, fontsize="small")
    ax.set_xlim(-0.5, len(words) - 0.5)
    if len(places) < len(words):
        ax.set_xlabel(f"{len(places)} of {len(words)} words are named", fontsize="small")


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

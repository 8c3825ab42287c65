"""The numbers behind a verdict, and their small picture: each case's interval against the claim's bounds."""

from dataclasses import dataclass
from textwrap import fill

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from analysis.reporting.figures import COLOURS

HOLDS, FAILS, INCONCLUSIVE = "holds", "does not hold", "inconclusive"
WIDTH = 4.2  # inches: its text can still be read at the width of a phone

_STYLES = {HOLDS: (COLOURS[0], "o"), FAILS: (COLOURS[3], "X"), INCONCLUSIVE: ("0.35", "s")}
_FONT_SIZE = 8
_LETTERS_PER_LINE = 52


@dataclass(frozen=True)
class Case:
    """A mean and the ends of its interval. All are NaN where there were too few simulations."""

    label: str
    verdict: str
    mean: float
    low: float
    high: float


@dataclass(frozen=True)
class Intervals:
    """The claim is that every case of `measure` lies between `above` and `below`."""

    measure: str
    cases: tuple[Case, ...]
    above: float
    below: float
    ratio: bool


def draw(intervals: Intervals) -> Figure:
    """A line for each case, over a shaded band where the claim is true."""
    caption = fill(intervals.measure, _LETTERS_PER_LINE, break_long_words=False, break_on_hyphens=False)
    height = 0.45 + 0.17 * len(intervals.cases) + 0.14 * len(caption.splitlines())
    figure = Figure(figsize=(WIDTH, height), layout="constrained")
    ax = figure.subplots()
    for place, case in enumerate(intervals.cases):
        colour, marker = _STYLES[case.verdict]
        ax.plot([case.low, case.high], [place, place], color=colour, linewidth=1.5)
        ax.plot(case.mean, place, color=colour, marker=marker, markersize=5)
    if intervals.ratio:
        _use_ratio_scale(ax)
    else:
        ax.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    _shade_claim(ax, intervals.above, intervals.below)
    ax.set_yticks(range(len(intervals.cases)), [case.label for case in intervals.cases])
    ax.set_ylim(len(intervals.cases) - 0.4, -0.6)
    ax.tick_params(labelsize=_FONT_SIZE)
    ax.tick_params(axis="y", length=0)
    ax.spines[["left", "right", "top"]].set_visible(False)
    figure.supxlabel(caption, fontsize=_FONT_SIZE)
    return figure


def _use_ratio_scale(ax: Axes) -> None:
    """Logarithmic, so that a half and a double are equally far from 1."""
    ax.set_xscale("log")
    low, high = ax.get_xlim()
    spans_decades = max(high, 1) / min(low, 1) > 50
    ax.xaxis.set_major_locator(LogLocator(subs=(1,) if spans_decades else (1, 2, 5)))
    ax.xaxis.set_major_formatter("{x:g}")
    ax.xaxis.set_minor_formatter(NullFormatter())


def _shade_claim(ax: Axes, above: float, below: float) -> None:
    for bound in filter(np.isfinite, (above, below)):
        ax.plot([bound, bound], [-1, 0], alpha=0)  # so that the bound is in view, with a margin
        ax.axvline(bound, color="black", linewidth=0.8)
    ax.margins(x=0.1)
    left, right = ax.get_xlim()
    ax.axvspan(max(above, left), min(below, right), color=COLOURS[2], alpha=0.15, linewidth=0)
    ax.set_xlim(left, right)

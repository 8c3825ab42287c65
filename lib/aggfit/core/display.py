"""The pieces from which models build their view in Jupyter.

A view is plain HTML with no script and no LaTeX, so it needs no network and names stay text.
"""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from html import escape

import pandas as pd

MAX_TERMS = 30
"""The most terms in a formula, or rows in a table. Nobody reads more."""
POSITIVE = "#0072B2"
NEGATIVE = "#D55E00"

MONOTONICITY_NOTES = {
    True: "Monotone: improving a criterion never lowers the score.",
    False: "Not monotone: improving a criterion can lower the score.",
    None: "Monotonicity is unknown: the model is too large to check in full.",
}
SCALER_NOTE = "Each criterion is first scaled to [0, 1], where 1 is best."
CURVES_NOTE = (
    "u(name) is that criterion's utility, from 0 to 1: its value after the scaler and its own curve. "
    "plots.plot_curves draws the curves."
)
GAP_NOTES = {
    "stable": "A missing criterion takes the value that the whole row then scores, so it pulls neither way.",
    "average": "A missing criterion takes its average value.",
}


def text(value: object) -> str:
    """HTML that shows `value` as it is. Elements around `$` and `\\` stop MathJax from pairing them."""
    return escape(str(value)).replace("$", "<span>$</span>").replace("\\", "<span>\\</span>")


def criterion_name(criterion: Hashable) -> str:
    """A bare number would read as a value, so column 2 is called x2."""
    return f"x{criterion}" if isinstance(criterion, int) else str(criterion)


@dataclass(frozen=True)
class Maximum:
    """The label of a term that is the maximum of some criteria, as a plain tuple is that of their minimum."""

    criteria: tuple[Hashable, ...]

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self.criteria)

    def __repr__(self) -> str:
        return term_name(self)


def term_name(coalition: Iterable[Hashable], terms: str = "min", *, of: str = "{}") -> str:
    """The term that a coalition's mass multiplies. `of` is how it writes each criterion."""
    names = [of.format(criterion_name(name)) for name in coalition]
    if terms == "product" or len(names) == 1:
        return "·".join(names)
    return f"{'max' if isinstance(coalition, Maximum) else 'min'}({', '.join(names)})"


def linear_formula(terms: Iterable[tuple[float, str]], omitted: int = 0) -> str:
    """Plain text such as `0.6·price − 0.1·min(price, speed)`."""
    parts = [f"{'−' if value < 0 else '+'} {abs(value):.3g}·{name}" for value, name in terms]
    if omitted:
        parts.append(f"+ … ({omitted:,} smaller terms)")
    return " ".join(parts).removeprefix("+ ") or "0"


def remarks(lists: Mapping[str, list[str]]) -> list[str]:
    """Such as "lower is better: rent, commute"."""
    return [f"{kind}: {', '.join(names)}" for kind, names in lists.items()]


def bar_table(values: pd.Series, heading: str) -> str:
    """An HTML table of the largest values by criterion, with a bar for each."""
    shown = values.sort_values(key=abs, ascending=False, kind="stable").iloc[:MAX_TERMS]
    longest = shown.abs().max() or 1.0
    rows = [
        f'<tr><td style="text-align:left">{text(criterion_name(name))}</td><td>{value:z.3f}</td><td>'
        f'<div style="height:0.8em;width:{10 * abs(value) / longest:.2f}em;'
        f'background:{NEGATIVE if value < 0 else POSITIVE}"></div></td></tr>'
        for name, value in shown.items()
    ]
    if len(values) > len(shown):
        rows.append(f'<tr><td colspan="3">… and {len(values) - len(shown)} smaller</td></tr>')
    header = f'<tr><th style="text-align:left">Criterion</th><th>{text(heading)}</th><th></th></tr>'
    return f"<table><thead>{header}</thead><tbody>{''.join(rows)}</tbody></table>"


def model_card(title: str, formula: str, table: str, notes: Iterable[str] = ()) -> str:
    """A model's `_repr_html_`. `table` is HTML from `bar_table`; the rest is plain text."""
    return (
        '<div class="tex2jax_ignore mathjax_ignore">'
        f"<p><strong>{text(title)}</strong></p>"
        f'<p style="font-family:monospace">{text(formula)}</p>'
        f"{table}{''.join(f'<p>{text(note)}</p>' for note in notes)}</div>"
    )

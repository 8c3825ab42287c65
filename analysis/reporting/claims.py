"""Verdicts on what a paper says in words, from 95% intervals over paired trials."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from IPython.display import Markdown
from numpy.typing import ArrayLike
from scipy import stats

from analysis.reporting import LEVEL
from analysis.reporting.figures import inline, render_once
from analysis.reporting.intervals import FAILS, HOLDS, INCONCLUSIVE, Case, Intervals, draw
from analysis.reporting.tables import number

FAST = "fast formulation"
"""In a claim's text, this marks one that is judged on our programs and not on the paper's."""
MARKS = {HOLDS: "✓", FAILS: "✗", INCONCLUSIVE: "?"}
FAST_NOTE = f"Claims marked “{FAST}” are about our programs, so they are no verdict on the paper's."
WEIGHTS = CENTRAL, LESSER, SLIP = "central", "lesser", "slip"
"""A paper's case rests on its central claims. A slip is a mistake of wording that changes no conclusion."""
LARGER = "_larger"
"""The ending of a name in the larger run."""
HOW_TO_READ = (
    "Each line of a claim's plot is one case: a mean over simulations and its 95% interval, with methods "
    "compared on the same data. The claim is true in the shaded band. It holds (✓) if every interval is "
    "inside the band, does not hold (✗) if any is wholly outside, and is otherwise inconclusive (?). So a "
    "claim that does not hold may still be true at some sizes. Where a paper says “similar” or “dense”, the "
    "bound is our reading."
)
_PLOT_PIXELS = 440


@dataclass(frozen=True)
class Claim:
    text: str
    source: str
    verdict: str
    evidence: str
    intervals: Intervals | None = None
    note: str = ""  # shown beside the verdict, such as the assumptions on which it depends
    weight: str = LESSER
    reason: str = ""  # why it is not confirmed, in a sentence or two
    run: str = ""  # the ending of the tables that it was judged on, such as "_larger"
    heading: str = ""  # above its evidence, for its verdict to link to, such as "Herin 3"


def central(claim: Claim) -> Claim:
    return replace(claim, weight=CENTRAL)


def paired(
    trials: pd.DataFrame, value: str, first: str, second: str, *, on: Sequence[str], ratio: bool = False
) -> pd.Series:
    """`value` under method `first` minus, or over, that under `second`, where both ran on the same data."""
    wide = trials.pivot(index=list(on), columns="method", values=value).reindex(columns=[first, second])
    return (wide[first] / wide[second] if ratio else wide[first] - wide[second]).dropna()


def cases(values: pd.Series, level: str, label: str) -> dict[str, pd.Series]:
    """One case for each value of an index level, named `label.format(value)`."""
    return {label.format(key): group for key, group in values.groupby(level=level)}


def interval(values: ArrayLike, *, ratio: bool = False) -> tuple[float, float, float]:
    """The mean and the ends of its Student interval. For ratios, the geometric mean."""
    sample = np.asarray(values, dtype=float)
    sample = np.log(sample) if ratio else sample
    half = stats.t.ppf((1 + LEVEL) / 2, len(sample) - 1) * stats.sem(sample) if len(sample) > 1 else np.inf
    ends = sample.mean() + np.array([0, -half, half])
    mean, low, high = (np.exp(ends) if ratio else ends).tolist()
    return mean, low, high


def claim(
    text: str,
    source: str,
    samples: Mapping[str, ArrayLike],
    *,
    measure: str,
    above: float = -np.inf,
    below: float = np.inf,
    ratio: bool = False,
) -> Claim:
    """Judge the statement that in every case the mean lies between `above` and `below`.

    It holds if every interval is inside, and does not hold if some interval is wholly outside.
    """
    if np.isinf(above) and np.isinf(below):
        raise ValueError("Give above, below or both: a claim with no bound can't fail.")
    judged = {}
    measured = []
    for label, values in samples.items():
        if np.size(values) < 2:
            verdict, shown = INCONCLUSIVE, "too few simulations" if np.size(values) else "nothing to measure"
            mean = low = high = np.nan
        else:
            mean, low, high = interval(values, ratio=ratio)
            inside, outside = above < low and high < below, high <= above or below <= low
            verdict = HOLDS if inside else FAILS if outside else INCONCLUSIVE
            shown = f"{number(mean)} [{number(low)}, {number(high)}]"
        judged[label] = verdict, shown
        measured.append(Case(str(label), verdict, mean, low, high))
    bounds = [
        f"{word} {number(bound)}"
        for word, bound in [("above", above), ("below", below)]
        if np.isfinite(bound)
    ]
    found = from_cases(text, source, judged, measure=f"{measure}, to be {' and '.join(bounds)}")
    if not any(np.isfinite(case.mean) for case in measured):
        return found
    return replace(found, intervals=Intervals(measure, tuple(measured), above, below, ratio))


def from_cases(text: str, source: str, judged: Mapping[str, tuple[str, str]], *, measure: str) -> Claim:
    """Combine each case's verdict and evidence. One that fails decides; with no case nothing is decided."""
    lines = [f"{label}: {shown} {MARKS[verdict]}" for label, (verdict, shown) in judged.items()]
    found = "\n".join(lines) or "not measured at these sizes"
    verdicts = {verdict for verdict, _ in judged.values()}
    verdict = FAILS if FAILS in verdicts else HOLDS if verdicts == {HOLDS} else INCONCLUSIVE
    against = "; ".join(f"{label}: {shown}" for label, (own, shown) in judged.items() if own == verdict)
    held = sum(own == HOLDS for own, _ in judged.values())
    reason = f"{measure}, but we found {against}." if judged else "It was not measured at these sizes."
    reason += f" It holds in {held} of the {len(judged)} cases." if held else ""
    return Claim(text, source, verdict, f"{measure}:\n{found}", reason="" if verdict == HOLDS else reason)


def fact(text: str, source: str, *, holds: bool, evidence: str) -> Claim:
    """A claim that one exact calculation settles."""
    return Claim(text, source, HOLDS if holds else FAILS, evidence, reason="" if holds else f"{evidence}.")


def as_table(claims: Iterable[Claim]) -> pd.DataFrame:
    rows = [
        (claim.text, claim.source, claim.verdict, f"{claim.note} {claim.evidence}".strip())
        for claim in claims
    ]
    return pd.DataFrame(rows, columns=["claim", "source", "verdict", "evidence"])


def show(claims: Iterable[Claim]) -> Markdown:
    """Each claim's verdict, sentence and plot, with the evidence behind a fold."""
    entries = []
    for claim in claims:
        plot = inline(render_once(draw, claim.intervals, "png")) if claim.intervals else None
        entries.append(entry(claim, plot))
    return Markdown("\n\n".join(entries))


def entry(claim: Claim, plot: str | None) -> str:
    """One claim as Markdown. `plot` is the address of its picture."""
    parts = [f"#### {claim.heading}"] if claim.heading else []
    parts.append(f"**{MARKS[claim.verdict]} {claim.verdict.capitalize()}.** {claim.text} ({claim.source})")
    if claim.note:
        parts.append(f"*{claim.note}*")
    if plot:
        description = "The 95% interval of each case, against the bounds of the claim"
        parts.append(f'<img src="{plot}" alt="{description}" width="{_PLOT_PIXELS}">')
    measure, *lines = claim.evidence.split("\n")
    parts += [f"<details{'' if plot else ' open'}><summary>Evidence</summary>", measure]
    if lines:
        parts.append("\n".join(f"- {line}" for line in lines))
    return "\n\n".join([*parts, "</details>", "---"])


def plot_name(paper: str, place: int) -> str:
    """Where in figures/ the plot of a paper's claim is, counting from 1, without its extension."""
    return f"claims/{paper.lower()}_{place:02}"


def in_short(claims: Sequence[Claim], evidence: str = "#The-claims,-checked") -> Markdown:
    """The count of each verdict, and the claims that were not confirmed, linked to their `evidence`."""
    ours, others = [c for c in claims if FAST in c.text], [c for c in claims if FAST not in c.text]
    summary = f"**In short.** Of {len(others)} [claims]({evidence}), {_tally(others)}."
    if ours:
        summary += f" {FAST_NOTE} They are counted apart: {_tally(ours)}."
    if any(claim.run == LARGER for claim in claims):
        summary += " Those on the models are judged on the larger run, as they are in the report."
    doubts = [
        f"- {c.text} [**{c.verdict.capitalize()}.**]({evidence}) {c.reason}"
        for c in claims
        if c.verdict != HOLDS
    ]
    ending = ["Not confirmed:", "\n".join(doubts)] if doubts else []
    return Markdown("\n\n".join([summary, *ending]))


def weighed(claims: Sequence[Claim], spell: Callable[[str], str] = str) -> tuple[str, str]:
    """A paper's answer as Markdown: its central claims and what fails, and then the rest.

    Each verdict links to its heading, as the page's reader will `spell` that.
    """

    def line(claim: Claim, kind: str = "") -> str:
        address = spell(claim.heading.replace(" ", "-"))
        verdict = f"- [**{MARKS[claim.verdict]} {claim.verdict.capitalize()}**](#{address}){kind}."
        parts = [verdict, claim.text, claim.reason, claim.note and f"*{claim.note}*", f"({claim.source})"]
        return " ".join(filter(None, parts))

    ours = [claim for claim in claims if FAST in claim.text]
    first, lesser, slips = ([c for c in claims if c.weight == w and c not in ours] for w in WEIGHTS)
    opening = [*map(line, first), *(line(c, ", a lesser claim") for c in lesser if c.verdict == FAILS)]
    rest = [f"**Lesser claims.** Of {len(lesser)}, {_tally(lesser)}."]
    rest.append("\n".join(line(claim) for claim in lesser if claim.verdict == INCONCLUSIVE))
    if slips:
        rest += ["**Slips of wording**, which change no conclusion.", "\n".join(map(line, slips))]
    if ours:
        rest.append(f"**Our fast programs.** {len(ours)} claims are judged again on them: {_tally(ours)}.")
    return "\n".join(opening), "\n\n".join(filter(None, rest))


def _tally(claims: Sequence[Claim]) -> str:
    held, failed, open_ = (sum(claim.verdict == verdict for claim in claims) for verdict in MARKS)
    return f"the evidence confirms {held}, contradicts {failed} and leaves {open_} open"

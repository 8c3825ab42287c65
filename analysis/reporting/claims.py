"""Verdicts on what a paper says in words, from 95% intervals over paired trials."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd
from IPython.display import Markdown
from numpy.typing import ArrayLike
from scipy import stats

from analysis.reporting.tables import markdown, number

HOLDS, FAILS, INCONCLUSIVE = "holds", "does not hold", "inconclusive"
LEVEL = 0.95
FAST = "fast formulation"
"""In a claim's text, this marks one that is judged on our programs and not on the paper's."""
_MARKS = {HOLDS: "✓", FAILS: "✗", INCONCLUSIVE: "?"}


@dataclass(frozen=True)
class Claim:
    text: str
    source: str
    verdict: str
    evidence: str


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
    for label, values in samples.items():
        if np.size(values) < 2:
            verdict, shown = INCONCLUSIVE, "too few simulations"
        else:
            mean, low, high = interval(values, ratio=ratio)
            inside, outside = above < low and high < below, high <= above or below <= low
            verdict = HOLDS if inside else FAILS if outside else INCONCLUSIVE
            shown = f"{number(mean)} [{number(low)}, {number(high)}]"
        judged[label] = verdict, shown
    bounds = [
        f"{word} {number(bound)}"
        for word, bound in [("above", above), ("below", below)]
        if np.isfinite(bound)
    ]
    return from_cases(text, source, judged, measure=f"{measure}, to be {' and '.join(bounds)}")


def from_cases(text: str, source: str, judged: Mapping[str, tuple[str, str]], *, measure: str) -> Claim:
    """Combine each case's verdict and evidence. One that fails decides; with no case nothing is decided."""
    lines = [f"{label}: {shown} {_MARKS[verdict]}" for label, (verdict, shown) in judged.items()]
    found = "\n".join(lines) or "not measured at these sizes"
    verdicts = {verdict for verdict, _ in judged.values()}
    verdict = FAILS if FAILS in verdicts else HOLDS if verdicts == {HOLDS} else INCONCLUSIVE
    return Claim(text, source, verdict, f"{measure}:\n{found}")


def fact(text: str, source: str, *, holds: bool, evidence: str) -> Claim:
    """A claim that one exact calculation settles."""
    return Claim(text, source, HOLDS if holds else FAILS, evidence)


def as_table(claims: Iterable[Claim]) -> pd.DataFrame:
    table = pd.DataFrame(map(asdict, claims), columns=["text", "source", "verdict", "evidence"])
    return table.rename(columns={"text": "claim"})


def show(claims: Iterable[Claim]) -> Markdown:
    """A table in which each case of the evidence has a line."""
    table = as_table(claims)
    lines = [evidence.replace("\n", "<br>") for evidence in table["evidence"]]
    return Markdown(markdown(table.assign(verdict=[f"**{v}**" for v in table["verdict"]], evidence=lines)))


def in_short(claims: Sequence[Claim]) -> Markdown:
    """The count of each verdict, and the claims that were not confirmed."""
    ours, others = [c for c in claims if FAST in c.text], [c for c in claims if FAST not in c.text]
    summary = f"**In short.** Of {len(others)} claims, {_tally(others)}."
    if ours:
        summary += (
            f" Claims marked “{FAST}” are about our programs, so they are no verdict on the paper's and are "
            f"counted apart. Among them, {_tally(ours)}."
        )
    doubts = [f"- {c.text} **{c.verdict.capitalize()}.**" for c in claims if c.verdict != HOLDS]
    ending = ["Not confirmed:", "\n".join(doubts)] if doubts else []
    return Markdown("\n\n".join([summary, *ending]))


def _tally(claims: Sequence[Claim]) -> str:
    held, failed, open_ = (sum(claim.verdict == verdict for claim in claims) for verdict in _MARKS)
    return f"the evidence confirms {held}, contradicts {failed} and leaves {open_} open"

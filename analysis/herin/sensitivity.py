"""Herin's verdicts again, with one of our assumptions moved at a time."""

from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.figure import Figure

from analysis.herin import protocol
from analysis.herin.monotonicity import mostly_monotone
from analysis.herin.scaling import model_claims
from analysis.reporting.claims import FAILS, HOLDS, Claim, interval
from analysis.reporting.figures import MARKERS
from analysis.study import Study

BASELINE = "as assumed"


def scenarios(study: Study) -> dict[str, dict[str, Any]]:
    """The noise, number of masses and signs of each scenario, by its name."""
    settings, baseline = study.settings, study.pick("noise", "masses", "signed")
    moves = {f"σ = {noise:g}": {"noise": noise} for noise in settings.other_noises}
    moves |= {f"{count} masses": {"masses": count} for count in settings.other_masses}
    moves["positive draws" if settings.signed else "signed draws"] = {"signed": not settings.signed}
    moved = {name: baseline | move for name, move in moves.items()}
    return {BASELINE: baseline} | {name: values for name, values in moved.items() if values != baseline}


def run(study: Study) -> pd.DataFrame:
    """The trials of Tables 2–3 in every scenario, with a `scenario` column."""
    named = scenarios(study)
    tasks = [
        task for values in named.values() for task in protocol.fit_tasks(study, protocol.PENALTIES, **values)
    ]
    trials = protocol.run_fits(study, tasks)
    names = pd.DataFrame(list(named.values())).assign(scenario=list(named))
    return trials.merge(names, on=["noise", "masses", "signed"])


def claims(trials: pd.DataFrame) -> list[Claim]:
    """The claims that don't rest on timings, for one scenario."""
    return [*model_claims(trials), mostly_monotone(trials, "reweighted_l2")]


def verdicts(trials: pd.DataFrame) -> pd.DataFrame:
    """A row for each claim and a column for each scenario."""
    by_scenario = trials.groupby("scenario", sort=False)
    table = pd.DataFrame({name: {c.text: c.verdict for c in claims(rows)} for name, rows in by_scenario})
    return table.rename_axis("claim")


def draw(trials: pd.DataFrame) -> Figure:
    """Algorithm 1 against L1 in each scenario: the two comparisons on which the paper's case rests."""
    figure, (errors, terms) = plt.subplots(1, 2, sharey=True, figsize=(9, 4))
    names = list(trials["scenario"].unique())
    sizes = sorted(trials["n"].unique())
    for order, n in enumerate(sizes):
        groups = [trials[(trials["scenario"] == name) & (trials["n"] == n)] for name in names]
        excess = [interval(protocol.excess_error(rows, "reweighted_l2", "l1")) for rows in groups]
        ratio = [
            interval(protocol.ratios(rows, "terms", "reweighted_l2", "l1"), ratio=True) for rows in groups
        ]
        places = [place + 0.2 * (order - (len(sizes) - 1) / 2) for place in range(len(names))]
        for axes, intervals in [(errors, excess), (terms, ratio)]:
            means, lows, highs = zip(*intervals, strict=True)
            axes.hlines(places, lows, highs, color=f"C{order}")
            axes.plot(means, places, MARKERS[order % len(MARKERS)], color=f"C{order}", label=f"$n = {n}$")
    errors.axvline(0, color="0.3", linewidth=0.8)
    terms.axvline(1, color="0.3", linewidth=0.8)
    errors.set(xlabel=r"Test error of $L_2^\ast$ less that of $L_1$ (points)", ylabel="Scenario")
    errors.set_yticks(range(len(names)), names)
    errors.invert_yaxis()
    terms.set(xlabel=r"Terms of $L_2^\ast$ over those of $L_1$", xlim=(0, None))
    figure.legend(*errors.get_legend_handles_labels(), loc="outside upper center", ncols=len(sizes))
    return figure


def in_short(trials: pd.DataFrame) -> str:
    """Which verdicts survive, as Markdown."""
    table = verdicts(trials)
    reversed_ = (table == HOLDS).any(axis=1) & (table == FAILS).any(axis=1)
    steady = table.nunique(axis=1) == 1
    summary = (
        f"**In short.** Of {len(table)} claims, {steady.sum()} get the same verdict in all {table.shape[1]} "
        f"scenarios, {reversed_.sum()} hold in one and fail in another, and {(~steady & ~reversed_).sum()} "
        "move only to or from inconclusive."
    )
    lines = [
        f"- {text} "
        + " ".join(
            f"**{verdict.capitalize()}**: {', '.join(row.index[row == verdict])}." for verdict in row.unique()
        )
        for text, row in table[~steady].iterrows()
    ]
    return "\n".join([summary, "", *lines])

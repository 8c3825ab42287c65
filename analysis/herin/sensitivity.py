"""Herin's verdicts again, with one of our assumptions moved at a time.

`trials` here maps each experiment's name to its rows, which have a `scenario` column.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import Markdown
from matplotlib.figure import Figure

from analysis.harness.runner import Task
from analysis.herin import protocol
from analysis.herin.monotonicity import mostly_monotone, with_ties_as_half
from analysis.herin.verdicts import EXPERIMENTS, Verdicts, same_settings
from analysis.reporting.claims import INCONCLUSIVE, Claim, interval
from analysis.reporting.figures import MARKERS
from analysis.reporting.tables import summarise
from analysis.study import Study

Trials = Mapping[str, pd.DataFrame]

BASELINE = "as assumed"
SIGNS = {True: "signed draws", False: "non-negative draws"}
ONE_TRUTH = "one truth for each n"
TIES = "ties as half"
NO_BEARING = "–"
_RESULTS = {
    "herin_recovery": "herin_sensitivity_recovery",
    "herin_scaling": "herin_sensitivity",
    "herin_monotonicity": "herin_sensitivity_monotonicity",
}


@dataclass(frozen=True)
class Dependence:
    """Which verdicts depend on which assumptions."""

    table: pd.DataFrame
    """A verdict for each claim (the index) and scenario. The column BASELINE holds the final verdicts."""
    depends_on: dict[str, list[str]]
    """For a claim's text, the scenarios that decide it otherwise. One that leaves it open doesn't count."""
    summary: str
    """The same in words, as Markdown, with the signs of the draws first."""
    study: Study


def dependence(study: Study, judged: Verdicts) -> Dependence | None:
    """The sensitivity study against these final verdicts, or None if there is none with their settings."""
    kept = study.kept("herin_sensitivity", list(_RESULTS.values()))
    if kept is None:
        return None
    trials = run(kept)
    if not all(same_settings(rows, judged.trials[name]) for name, rows in select(trials, BASELINE).items()):
        return None
    table = verdicts(trials, assumed=judged.trials | judged.larger)
    return Dependence(table, decided_otherwise(table), in_short(table), kept)


def scenarios(study: Study) -> dict[str, dict[str, Any]]:
    """The arguments of `simulate` that each scenario sets, by its name."""
    settings = study.settings
    baseline = study.pick("noise", "masses", "signed")
    moves: dict[str, dict[str, Any]] = {
        SIGNS[not settings.signed]: {"signed": not settings.signed},
        ONE_TRUTH: {"truth_seed": settings.seed},
    }
    moves |= {f"σ = {noise:g}": {"noise": noise} for noise in settings.other_noises}
    moves |= {f"{count} masses": {"masses": count} for count in settings.other_masses}
    moved = {name: baseline | move for name, move in moves.items()}
    return {BASELINE: baseline} | {name: values for name, values in moved.items() if values != baseline}


def run(study: Study) -> dict[str, pd.DataFrame]:
    """The trials of Figures 1–2, Tables 2–3 and Tables 5–6, in every scenario."""
    named = scenarios(study)
    names = pd.DataFrame(list(named.values()))
    trials = {}
    for experiment in EXPERIMENTS:
        tasks = _tasks(study, experiment)
        rows = study.trials(experiment.trial, tasks, name=_RESULTS[experiment.name], cost=protocol.cost)
        trials[experiment.name] = rows.merge(names.assign(scenario=list(named)), on=list(names))
    return trials


def _tasks(study: Study, experiment: protocol.Experiment) -> list[Task]:
    if study.profile == "stored":
        return []
    sized = study if experiment.name == "herin_scaling" else Study(experiment.name, profile=study.profile)
    tasks = []
    for name, values in scenarios(study).items():
        has_all_seeds = name in (BASELINE, ONE_TRUTH, *SIGNS.values())
        seeds = study.seeds if has_all_seeds else study.seeds[: study.settings.other_simulations]
        timing = {} if name == BASELINE else experiment.untimed  # the tables' own tasks are in the cache
        tasks += experiment.tasks(sized, seed=seeds, **values, **timing)
    return [task for task in tasks if task["masses"] < 2 ** task["n"]]  # there must be that many coalitions


def select(trials: Trials, scenario: str) -> dict[str, pd.DataFrame]:
    return {name: rows[rows["scenario"] == scenario] for name, rows in trials.items()}


def claims(trials: Trials) -> list[Claim]:
    """The claims that don't rest on timings, for one scenario."""
    return [claim for experiment in EXPERIMENTS for claim in experiment.model_claims(trials[experiment.name])]


def verdicts(trials: Trials, assumed: Trials) -> pd.DataFrame:
    """A row for each claim and a column for each scenario.

    The baseline is judged on the trials `assumed`, where it has any, so that it is the final verdict.
    """
    baseline = select(trials, BASELINE) | dict(assumed)
    judged = {BASELINE: claims(baseline)}
    for scenario in trials["herin_recovery"]["scenario"].unique():
        if scenario != BASELINE:
            judged[scenario] = claims(select(trials, scenario))
    judged[TIES] = [mostly_monotone(with_ties_as_half(baseline["herin_monotonicity"]))]
    columns = {name: {claim.text: claim.verdict for claim in found} for name, found in judged.items()}
    return pd.DataFrame(columns, index=list(columns[BASELINE])).fillna(NO_BEARING).rename_axis("claim")


def decided_otherwise(table: pd.DataFrame) -> dict[str, list[str]]:
    """For each claim that has any, the scenarios with a clear verdict that isn't the baseline's."""
    differs = ~table.isin([INCONCLUSIVE, NO_BEARING]) & table.ne(table[BASELINE], axis=0)
    return {str(text): list(table.columns[row]) for text, row in differs.iterrows() if row.any()}


def in_short(table: pd.DataFrame) -> str:
    """Which verdicts depend on the signs of the draws, and which on anything else, as Markdown."""
    signs = next(name for name in SIGNS.values() if name in table)
    on_signs = _changes(table[[BASELINE, signs]])
    on_others = _changes(table.drop(columns=signs))
    left_open = table.index[(table[signs] == INCONCLUSIVE) & (table[BASELINE] != INCONCLUSIVE)]
    parts = [
        f"**The signs of the draws.** Of the {len(table)} claims that rest on simulated models, {signs} "
        f"give another verdict for {len(on_signs) or 'none'}.",
        "\n".join(on_signs),
        f"With {signs}, the simulations don't settle these:" if len(left_open) else "",
        "\n".join(f"- {text}" for text in left_open),
        "**Our other assumptions.** "
        f"Moving one of them gives another verdict for {len(on_others) or 'none'}. "
        "A scenario that only leaves a claim open isn't counted, since it has fewer simulations.",
        "\n".join(on_others),
    ]
    return "\n\n".join(part for part in parts if part)


def _changes(table: pd.DataFrame) -> list[str]:
    """A line for each claim that some scenario decides otherwise."""
    lines = []
    for text, moved in decided_otherwise(table).items():
        line = f"- {text} Verdict: **{table.loc[text, BASELINE]}**."
        found = table[moved].T[text]
        for verdict in found.unique():
            line += f" It **{verdict}** with: {'; '.join(found.index[found == verdict])}."
        lines.append(line)
    return lines


def spread_table(study: Study, fits: pd.DataFrame) -> Markdown:
    """Save and show Algorithm 1's column of Table 3, with a new truth in each simulation and with one."""
    chosen = fits[(fits["method"] == "reweighted_l2") & fits["scenario"].isin([BASELINE, ONE_TRUTH])]
    chosen = chosen.assign(method=chosen["method"].where(chosen["scenario"] == BASELINE, ONE_TRUTH))
    return study.save_table(
        "herin_sensitivity_spread",
        summarise(chosen, row="n", value="error", scale=100, published="herin_table3"),
        title=rf"Test error of {protocol.LABELS['reweighted_l2']}, in percent: mean ± standard deviation.",
        row_label="n",
        labels={"reweighted_l2": "As in Table 3", ONE_TRUTH: "One truth"},
    )


def draw(fits: pd.DataFrame) -> Figure:
    """Algorithm 1 against L1 in each scenario: the two comparisons on which the paper's case rests."""
    figure, (errors, terms) = plt.subplots(1, 2, sharey=True, figsize=(9, 5.5))
    names = list(fits["scenario"].unique())
    sizes = sorted(fits["n"].unique())
    for order, n in enumerate(sizes):
        groups = dict(list(fits[fits["n"] == n].groupby("scenario")))
        excess = [interval(protocol.excess_error(rows, "reweighted_l2", "l1")) for rows in groups.values()]
        ratio = [
            interval(protocol.ratios(rows, "terms", "reweighted_l2", "l1"), ratio=True)
            for rows in groups.values()
        ]
        shift = 0.7 * (order - (len(sizes) - 1) / 2) / len(sizes)
        places = [names.index(name) + shift for name in groups]
        for axes, intervals in [(errors, excess), (terms, ratio)]:
            means, lows, highs = zip(*intervals, strict=True)
            axes.hlines(places, lows, highs, color=f"C{order}")
            marker = MARKERS[order % len(MARKERS)]
            axes.plot(means, places, marker, color=f"C{order}", markersize=4, label=f"$n = {n}$")
    errors.axvline(0, color="0.3", linewidth=0.8)
    terms.axvline(1, color="0.3", linewidth=0.8)
    errors.set(xlabel=r"Test error of $L_2^\ast$ less that of $L_1$ (points)", ylabel="Scenario")
    errors.set_yticks(range(len(names)), names)
    errors.invert_yaxis()
    terms.set(xlabel=r"Terms of $L_2^\ast$ over those of $L_1$", xscale="log")
    figure.legend(*errors.get_legend_handles_labels(), loc="outside upper center", ncols=len(sizes))
    return figure

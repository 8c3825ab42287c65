"""The findings in words, for the terminal, the report and the notebook."""

import numpy as np

from aggfit.evaluation import HeldOut
from aggfit.scaling import spelling
from aggfit_cli.advice import Doubt
from aggfit_cli.fit.classes import cut_offs_in_words
from aggfit_cli.fit.findings import Findings
from aggfit_cli.fit.ladder import CONFIDENCE
from aggfit_cli.output.headlines import undecided, what_was_found

_MODELS = {
    "equal weights": "a sum with equal weights",
    "weighted sum": "a weighted sum",
    "curves": "a weighted sum of curves",
    "interactions": "a formula with curves and interactions",
    "mean": "a stable weighted mean",
    "regressor": "a Choquet integral fitted to the scores",
    "ranker": "a Choquet integral fitted to the order of the rows",
    "classifier": "a Choquet integral fitted to the classes",
}
_NEXT_TO_NOTHING = 1e-5
_MOST_DECIMALS = 12
"""Past these, an exact fit shows only rounding."""


def number(value: float) -> str:
    """Three digits, or all that stand before the point."""
    return f"{value:z,.0f}" if abs(value) >= 100 else f"{round(value, _MOST_DECIMALS):z.3g}"


def error(value: float, trial: HeldOut) -> str:
    """In the measure that this trial is judged by."""
    return f"{value:z.1%}" if trial.errors.of_pairs else number(value)


def model(findings: Findings) -> str:
    plan = findings.plan
    selection = findings.selection
    is_choice = plan.settings.pairs or plan.settings.layout == "questions"
    lessons = f"{plan.lessons['group'].nunique():,} choices" if is_choice else f"{len(plan.lessons):,} rows"
    weighted = f", weighted by {plan.settings.weight}" if plan.settings.weight else ""
    return (
        f"The model of {plan.target.name} is {_MODELS[selection.rung or selection.recipe.family]}, "
        f"learned from {lessons} and {len(plan.criteria)} criteria in {plan.source.name}{weighted}."
    )


def best_end(findings: Findings) -> str:
    """A wrong guess would reverse everything, so say it back by the rows' own values."""
    plan = findings.plan
    target = plan.target
    y = plan.y(plan.lessons)
    ends = plan.lessons.loc[[y.idxmax(), y.idxmin()]]
    best, worst = plan.names[ends["row"]]
    if plan.settings.pairs:
        return f"The winner is best: in row {ends['group'].iloc[0]} of the pairs, {best} beats {worst}."
    if plan.settings.layout == "questions":
        row = plan.as_read.loc[ends["row"].iloc[0]]
        answer = f"{target.name} = {spelling(row[target.name])}"
        return f"The chosen one is best: in row {row.iloc[0]}, {answer} picks alternative {row.iloc[1]}."
    most, least = map(spelling, target.labels(ends["target"]))
    top, bottom = ("Best", "Worst") if target.has_a_best_end else ("Highest", "Lowest")
    return f"{top} is {target.name} = {most}, as in {best}. {bottom} is {least}, as in {worst}."


def quality(findings: Findings) -> list[str]:
    trial = findings.held_out
    if trial is None:
        return ["Too few rows differ in the target to test the model on held-out rows."]
    if tested := findings.calibration:
        return [
            f"In questions that it had not seen, its favourite was chosen {tested.right:.1%} of the time. "
            f"A blind guess gets {tested.guessed_right:.1%}."
        ]
    sentences = []
    if (confusion := findings.confusion) is not None:
        counts = confusion.to_numpy()
        right = np.trace(counts) / counts.sum()
        commonest = counts.sum(axis=1).max() / counts.sum()
        places = np.arange(len(counts))
        distance = (counts * abs(places[:, None] - places)).sum() / counts.sum()
        sentences.append(
            f"It puts {right:.1%} of held-out rows (ones that it had not seen) in the right class. "
            f"Always naming the commonest gets {commonest:.1%}."
            + (f" On average it is {distance:.2f} classes off." if len(counts) > 2 else "")
        )
    elif not trial.errors.of_pairs:
        is_exact = trial.in_value.mean < _NEXT_TO_NOTHING * (findings.median_error or 0)
        sentences.append(
            f"On rows that it had not seen, its prediction of {findings.plan.target.name} is off by "
            f"{'next to nothing' if is_exact else number(trial.in_value.mean)} on average. "
            f"Always guessing the middle value is off by {number(findings.median_error or 0)}."
        )
    rows = "such rows" if sentences else "rows that it had not seen"
    which = "better" if findings.plan.target.has_a_best_end else "higher"
    picks = f"Given two {rows}, it picks the {which} {1 - trial.in_order.mean:.1%} of the time."
    return [*sentences, f"{picks} A coin gets 50%."]


def verdict(findings: Findings) -> str:
    comparison = findings.selection.comparison
    if comparison is None:
        why = "you asked for a weighted sum" if findings.held_out else "too few rows differ in the target"
        return f"Interactions were not tested: {why}."
    if comparison.interactions_help:
        answer = "Interactions help here."
    elif comparison.too_few_rows:
        answer = f"{undecided(findings)} whether interactions help."
    else:
        answer = "Interactions do not help here."
    trial = findings.selection.trials["interactions"]
    figures = (comparison.error, comparison.weighted_sum_error, comparison.low, comparison.high)
    with_them, without, low, high = (error(figure, trial) for figure in figures)
    rival = "without, when both have curves" if comparison.curves else "for a plain weighted sum"
    return (
        f"{answer} On held-out rows the {comparison.metric} is {with_them} with them and {without} {rival}. "
        f"The gain's {CONFIDENCE:.0%} interval is {low} to {high}."
    )


def cost_of_constraints(findings: Findings) -> str:
    held = findings.held_out
    free = findings.unconstrained
    if held is None or free is None:
        return "The rows are too few to test what they cost."
    cost = held.errors.mean - free.errors.mean
    low, high = free.errors.gain_interval(held.errors, CONFIDENCE)
    return (
        f"On held-out rows the {held.errors.metric} is {error(held.errors.mean, held)} with them and "
        f"{error(free.errors.mean, held)} without. So they cost {error(cost, held)} "
        f"({CONFIDENCE:.0%} interval {error(low, held)} to {error(high, held)})."
    )


def from_score_to_target(findings: Findings) -> str:
    formula = findings.formula
    target = findings.plan.target
    if findings.selection.recipe.family == "ranker":
        return f"The score orders the rows. It is not in the units of {target.name}."
    if formula.classes:
        return cut_offs_in_words(findings.plan, formula)
    sign = "−" if formula.line.scale < 0 else "+"
    intercept = round(formula.line.intercept, _MOST_DECIMALS)
    line = f"Predicted {target.name} = {intercept:z.6g} {sign} {abs(formula.line.scale):.6g} × score."
    return line + (" Its words are counted from 0, in their order." if target.words else "")


def formula(findings: Findings) -> str:
    return f"score = {findings.formula.model.formula}"


def overview(findings: Findings) -> str:
    """For a terminal: the doubts, and then the answer."""
    plan = findings.plan
    criteria = {criterion.name: criterion for criterion in plan.criteria}
    lines = ["Check first:", *(f"  - {doubt}" for doubt in findings.doubts), ""] if findings.doubts else []
    lines += [model(findings), best_end(findings)]
    lines += [*quality(findings), verdict(findings).partition(". ")[0].rstrip(".") + ".", ""]
    lines += [*what_was_found(findings), ""]

    lines.append("What counts in these rows (influence), and in the formula (importance):")
    width = max(map(len, criteria))
    for name, row in findings.by_influence.iterrows():
        criterion = criteria[name]
        shares = f"{row['influence']:z6.1%} {row['importance']:z6.1%}"
        lines.append(f"  {name:<{width}} {shares}  {criterion.meaning} ({criterion.basis})")

    shown = [(criterion.name, criterion.meaning) for criterion in plan.criteria]
    told = [c for c in plan.choices if not isinstance(c, Doubt) and (c.subject, c.decision) not in shown]
    return "\n".join([*lines, "", "Also chosen:", *(f"  - {choice}" for choice in told)])

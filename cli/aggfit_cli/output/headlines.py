"""What was found, for a reader with no mathematics. It says no more than the intervals support."""

from collections.abc import Sequence

import numpy as np

from aggfit_cli.fit.findings import Findings
from aggfit_cli.fit.together import Together

_MOST_NAMED = 3
_MOST_COMBINATIONS = 2
_SMALLEST_NAMED = 0.05
_SAME_IMPORTANCE = 0.005


def what_was_found(findings: Findings) -> list[str]:
    if findings.formula.nothing_learned:
        return ["No formula was found. Every row gets the same prediction."]
    if not findings.importances["influence"].any():
        return ["The model tells no rows apart."]
    is_weak = any(doubt.decision.endswith("better than a coin") for doubt in findings.doubts)
    warning = ["Nothing to rely on: the model is hardly better than a coin, so what follows may be chance."]
    return [*warning * is_weak, _what_counts(findings), *_how_they_combine(findings)]


def combinations(findings: Findings) -> list[str]:
    """Nothing, unless held-out rows show that interactions help."""
    comparison = findings.selection.comparison
    if not (comparison and comparison.interactions_help):
        return []
    return [_combination(each, findings) for each in findings.together]


def undecided(findings: Findings) -> str:
    """A table that holds every combination can have no more rows."""
    X = findings.plan.X(findings.plan.lessons)
    is_complete = len(X.drop_duplicates()) >= X.nunique().astype(float).prod()
    return "Held-out rows don't settle" if is_complete else "There are too few rows to tell"


def listed(texts: Sequence[str], last: str = "and") -> str:
    return f"{', '.join(texts[:-1])} {last} {texts[-1]}" if len(texts) > 1 else texts[0]


def _what_counts(findings: Findings) -> str:
    table = findings.by_influence
    first = table.head(_MOST_NAMED)
    first = first[first["influence"] >= min(_SMALLEST_NAMED, first["influence"].max())]
    named = [f"{_at_its_best(name, findings)} ({share:.0%})" for name, share in first["influence"].items()]
    named[0] = f"{named[0][:-1]} of the influence)"
    if np.ptp(table["importance"]) < _SAME_IMPORTANCE:
        return f"All criteria have the same weight. The rows differ most in {listed(first.index.tolist())}."
    sentence = f"Most of all, {_success(findings)} goes with "
    if len(named) == 1:
        return f"{sentence}{named[0]}."
    if table["influence_low"].iloc[0] > table["influence_high"].iloc[1:].max():
        return f"{sentence}{named[0]}, then {listed(named[1:])}."
    return f"{sentence}{listed(named)}. Which comes first is too close to call."


def _how_they_combine(findings: Findings) -> list[str]:
    comparison = findings.selection.comparison
    if comparison is None:
        return []
    if comparison.interactions_help:
        unclear = ["Some criteria act together, but no one combination stands out."]
        return combinations(findings)[:_MOST_COMBINATIONS] or unclear
    if comparison.too_few_rows:
        return [f"{undecided(findings)} whether some criteria only count together."]
    return ["There is no clear sign that any criteria only count together."]


def _combination(together: Together, findings: Findings) -> str:
    good = [_at_its_best(name, findings) for name in together.names]
    is_pair = len(good) == 2
    if together.needs_all and together.is_strict:
        if is_pair:
            return f"Doing well takes both {listed(good)}: one does little without the other."
        return f"Doing well takes all of {listed(good)}: the weakest holds the others back."
    if together.needs_all:
        return f"Together, {listed(good)} are worth more than apart."
    if together.is_strict:
        return f"{'Either' if is_pair else 'Any one of'} {listed(good, 'or')} will do: a second adds little."
    return f"In part, {listed(good)} can stand in for each other."


def _success(findings: Findings) -> str:
    if findings.calibration:
        return "winning" if findings.plan.settings.pairs else "being chosen"
    target = findings.plan.target
    if findings.plan.settings.pairs or findings.plan.settings.layout == "questions":
        return "being preferred"
    is_graded = target.has_a_best_end and (target.words or target.kind == "rank")
    return f"{'better' if is_graded else 'higher' if target.sign > 0 else 'lower'} {target.name}"


def _at_its_best(name: str, findings: Findings) -> str:
    criterion = next(c for c in findings.plan.criteria if c.name == name)
    if criterion.direction == "unordered":
        return f"the right {name}"
    if criterion.direction == "peaked":
        return f"middling {name}"
    if criterion.words:
        return f"{name} = {criterion.worst_first[-1]}" if len(criterion.words) == 2 else f"better {name}"
    return f"{criterion.direction} {name}"

"""Where each question has one chosen alternative: each one's probability, and how well those hold."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import brentq, minimize

from aggfit.evaluation import HeldOut
from aggfit_cli.advice import Choice, Doubt, flag
from aggfit_cli.formula import probabilities, shares
from aggfit_cli.plan import Plan
from aggfit_cli.plan.alternatives import label_column
from aggfit_cli.plan.words import respelled

_NEARLY_ALL = 0.95
"""A few questions with two marks don't make the others something else than choices."""
_BANDS = 5
_LEAST = np.finfo(float).tiny
_SHARPEST = 1e4
"""In log-odds for a standard deviation of the scores."""
_CLEAR_GAIN = 2.0
"""In log-likelihood. One needless parameter gains this much in fewer than one table in twenty."""
_LIMITS = [(1, 10), (0, 0.5)]
"""Of the sharpness, as a multiple of a logit's, and of the share at random. Past them a step would fit."""
_CLEAR_MISS = 3.5
"""In standard errors. Each alternative's share is tested, and one person's answers are not independent."""


@dataclass(frozen=True, kw_only=True)
class ChoiceCalibration:
    """Every figure is of held-out questions, each counted by its weight."""

    sharpness: float
    at_random: float
    """These two are as in a `Formula`."""
    probability: pd.Series
    """Of each lesson. Neither its score nor those two were fitted to its own fold."""
    questions: int
    log_likelihood: float
    """The mean log of the probability that the chosen alternative was given."""
    guessed_log_likelihood: float
    """The same, if all of a question's alternatives are equally likely."""
    right: float
    """The share of questions whose likeliest alternative was chosen."""
    guessed_right: float
    fifths: pd.DataFrame
    """From the least likely to the most: the alternatives' `predicted` and `actual` share of wins."""
    label: str | None
    """The column that says which alternative a row is."""
    shares: pd.DataFrame
    """Each label's `predicted` and `actual` share of the choices, and the `standard_error` of their gap."""


def calibrate(plan: Plan, held_out: HeldOut | None, folds: pd.Series) -> ChoiceCalibration | None:
    """None unless the lessons are choices, and whole questions were held out."""
    lessons = plan.lessons
    if held_out is None or "group" not in lessons or folds.groupby(lessons["group"]).nunique().max() > 1:
        return None
    rows = _answered(plan)
    if rows is None or folds[rows.index].nunique() < 2:
        return None
    rows["score"] = held_out.predicted["score"]
    scores = held_out.predicted["score"]
    probability = pd.concat(
        probabilities(scores[own], lessons["group"][own], *_likeliest(rows[~own[rows.index]]))
        for own in (folds == fold for fold in folds.unique())
    ).sort_index()
    rows["predicted"] = probability
    within = rows.groupby("group")["score"]
    is_first = rows["score"] == within.transform("max")
    rows["right"] = is_first / is_first.groupby(rows["group"]).transform("sum")
    rows["guess"] = 1 / within.transform("size")
    chosen = rows[rows["actual"] == 1]

    def mean(values: pd.Series) -> float:
        return float(np.average(values, weights=chosen["weight"]))

    label = _label(plan)
    sharpness, at_random = _likeliest(rows)
    return ChoiceCalibration(
        sharpness=sharpness,
        at_random=at_random,
        probability=probability,
        questions=len(chosen),
        log_likelihood=mean(np.log(chosen["predicted"].clip(lower=_LEAST))),
        guessed_log_likelihood=mean(np.log(chosen["guess"])),
        right=mean(chosen["right"]),
        guessed_right=mean(chosen["guess"]),
        fifths=_fifths(rows),
        label=label,
        shares=_shares(plan, rows, label),
    )


def foresees_better(plan: Plan, first: HeldOut | None, second: HeldOut | None, folds: pd.Series) -> bool:
    """By the log-likelihood, which weighs how sure each was. False unless the lessons are choices."""
    one, other = (calibrate(plan, trial, folds) for trial in (first, second))
    return bool(one and other and one.log_likelihood > other.log_likelihood)


def missed_shares(plan: Plan, calibration: ChoiceCalibration | None) -> list[Choice]:
    """People may favour the first alternative, or the left one, whatever it offers."""
    if calibration is None or (name := calibration.label) is None:
        return []
    table = calibration.shares
    misses = (table["actual"] - table["predicted"]) / table["standard_error"]
    if name in plan.table or not misses.max() > _CLEAR_MISS:
        return []
    label = misses.idxmax()
    decision = "{} is chosen in {actual:.0%} of questions, but the model expects {predicted:.0%}"
    reason = f"To give each alternative a worth of its own: {flag('unordered', name)}"
    return [Doubt(name, decision.format(label, **table.loc[label]), reason)]


def _answered(plan: Plan) -> pd.DataFrame | None:
    """The lessons of the questions with one winner among several, unless the target is no choice."""
    lessons = plan.lessons
    y = plan.y(lessons)
    groups = lessons["group"]
    is_best = y == y.max()
    winners = is_best.groupby(groups).transform("sum")
    differs = y.groupby(groups).transform("nunique") > 1
    is_choice = differs & (winners == 1)
    if y.nunique() != 2 or groups[is_choice].nunique() < _NEARLY_ALL * groups[differs].nunique():
        return None
    weight = lessons.get("weight", pd.Series(1.0, y.index)).groupby(groups).transform("mean")
    return pd.DataFrame({"group": groups, "actual": is_best.astype(float), "weight": weight})[is_choice]


def _likeliest(rows: pd.DataFrame) -> tuple[float, float]:
    """The sharpness and the share at random. A plain logit, unless the choices clearly show such a share.

    Real answers do: even the best alternative is passed over more often than a logit allows.
    """
    groups = pd.factorize(rows["group"])[0]
    gaps = (rows["score"] - rows["score"].groupby(groups).transform("max")).to_numpy()
    even = 1 / np.bincount(groups)[groups]
    doubt = 1 / (groups.max() + 2)  # one question's worth keeps it finite if every choice was foreseen
    actual = (1 - doubt) * rows["actual"].to_numpy() + doubt * even
    weight = rows["weight"].to_numpy()
    weight = weight * weight.sum() / (weight @ weight)  # unequal weights are worth fewer questions

    def logit(sharpness: float) -> np.ndarray:
        odds = np.exp(sharpness * gaps)
        return odds / np.bincount(groups, odds)[groups]

    def slope(sharpness: float) -> float:
        return float((weight * gaps) @ (actual - logit(sharpness)))

    if not gaps.any() or slope(0) <= 0:
        return 0.0, 0.0
    most = _SHARPEST / gaps.std()
    plain = float(most if slope(most) >= 0 else brentq(slope, 0, most))

    def loss(point: np.ndarray) -> float:
        factor, at_random = point
        chances = (1 - at_random) * logit(factor * plain) + at_random * even
        return -float((weight * actual) @ np.log(chances.clip(_LEAST)))

    mixed = minimize(loss, [1.2, 0.05], bounds=_LIMITS, method="L-BFGS-B")
    if loss(np.array([1, 0])) - mixed.fun < _CLEAR_GAIN:
        return plain, 0.0
    return float(plain * mixed.x[0]), float(mixed.x[1])


def _fifths(rows: pd.DataFrame) -> pd.DataFrame:
    """Equal probabilities share a band, or the order of the file would decide its outcome."""
    band = np.ceil(_BANDS * rows["predicted"].rank(pct=True)).astype(int).rename("fifth")
    totals = rows[["predicted", "actual"]].mul(rows["weight"], axis=0).groupby(band).sum()
    return totals.div(rows["weight"].groupby(band).sum(), axis=0)


def _label(plan: Plan) -> str | None:
    settings = plan.settings
    if settings.pairs:
        return None
    if settings.layout == "questions":
        return str(plan.as_read.columns[1])
    marks = [choice.subject for choice in plan.choices if choice.decision == "only marks the alternatives"]
    shown = plan.as_read.filter([*marks, *plan.table, plan.naming_column])
    rows = shown.loc[plan.lessons["row"]].set_axis(plan.lessons.index)
    return label_column(rows, plan.lessons["group"])


def _shares(plan: Plan, rows: pd.DataFrame, label: str | None) -> pd.DataFrame:
    if label is None:
        return pd.DataFrame(columns=["predicted", "actual", "standard_error"]).rename_axis("alternative")
    labels = respelled(plan.as_read[label])[plan.lessons["row"][rows.index]].set_axis(rows.index)
    table = pd.DataFrame({way: shares(rows[way], labels, rows["weight"]) for way in ("predicted", "actual")})
    variances = (rows["weight"] ** 2 * rows["predicted"] * (1 - rows["predicted"])).groupby(labels).sum()
    table["standard_error"] = np.sqrt(variances) / (rows["weight"] @ rows["actual"])
    return table.rename_axis("alternative")

"""How sure the importances and the ranking are: by resampling the lessons, and by moving the weights."""

from dataclasses import replace

import numpy as np
import pandas as pd

from aggfit import ChoquetModel, StableMean
from aggfit.evaluation import MIN_GROUPS, Sources, interval
from aggfit.scaling import quiet_about_range
from aggfit_cli.fit.influence import influence, utilities
from aggfit_cli.fit.models import Fitted, Recipe, fit
from aggfit_cli.fit.work import Work
from aggfit_cli.formula import Formula, ranks
from aggfit_cli.plan import Plan

LEVEL = 0.9
SHIFTS = 200
"""How many times the weights are moved."""
_USUAL_TOPS = (10, 3, 1)


def resampled_unit(lessons: pd.DataFrame) -> str | None:
    """What is drawn whole: the "respondent", the "profile", the "group", or None for single rows."""
    units = lessons.filter(["respondent", "profile", "group"])
    return next((unit for unit in units if units[unit].nunique() >= MIN_GROUPS), None)


def keeps_curves(recipe: Recipe) -> bool:
    """Learning curves and interactions in turn takes ten times as long as the masses alone."""
    return recipe.curves and recipe.max_order != 1


def refits(plan: Plan, recipe: Recipe, formula: Fitted, work: Work) -> list[Fitted]:
    """Equal weights would never move, so their intervals are those of a weighted sum."""
    recipe = replace(recipe, equal=False, C=formula.C or "cv")
    kept = formula.model if keeps_curves(recipe) else None
    rng = np.random.default_rng(0)
    samples = [_resample(plan.lessons, rng) for _ in range(plan.settings.resamples)]
    return work.each("Resampling", fit, [(plan, recipe, sample, kept) for sample in samples])


def importances(plan: Plan, formula: Formula, others: list[Fitted]) -> pd.DataFrame:
    """Each criterion's `importance` in the formula and its `influence` in the rows, with intervals."""
    X = plan.X(plan.lessons)
    table = pd.DataFrame({"importance": formula.importances})
    table["low"], table["high"] = interval(table["importance"], [each.importances for each in others], LEVEL)
    shares, *refitted = (influence(each, X, plan.lessons) for each in (formula, *others))
    table["influence_low"], table["influence_high"] = interval(shares, refitted, LEVEL)
    table["influence"] = shares
    return table.rename_axis("criterion").sort_values("importance", ascending=False, kind="stable")


def usual_top(plan: Plan) -> int:
    """Ten, unless that would be half of the rows that are ranked together."""
    size = len(plan.table) if plan.groups is None else plan.groups.value_counts().median()
    return next((top for top in _USUAL_TOPS if 2 * top < size), 1)


def ranking(plan: Plan, formula: Formula, others: list[Fitted], top: int) -> pd.DataFrame:
    """Each row's rank, its interval, and how often it is in the top, in both ways of doubting the model."""
    scores = formula.score(plan.table)
    table = pd.DataFrame({"rank": ranks(scores, plan.groups)})
    scored = plan.table[scores.notna()]
    doubted = {
        "resampled": pd.concat([other.score(scored) for other in others], axis=1, ignore_index=True),
        "shifted": pd.DataFrame(_with_moved_weights(formula, scored, plan.settings.shift), scored.index),
    }
    for way, draws in doubted.items():
        places = ranks(draws.reindex(table.index), plan.groups)
        low, high = interval(table["rank"], places.where(places.notna(), table["rank"], axis=0).T, LEVEL)
        table[f"{way}_low"], table[f"{way}_high"] = np.floor(low), np.ceil(high)
        table[f"{way}_top_chance"] = (places <= top).mean(axis=1).where(table["rank"].notna())
    return table.astype({name: "Int64" for name in table if not name.endswith("chance")})


def _resample(lessons: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """A bootstrap sample that leaves something to learn from."""
    unit = resampled_unit(lessons)
    codes = pd.factorize(lessons[unit] if unit else lessons.index)[0]
    sources = Sources(codes, codes, codes.max() + 1)
    while True:
        sample = lessons.loc[lessons.index.repeat(sources.repeats(sources.draw(rng)))]
        if unit and "group" in lessons and lessons.groupby("group")[unit].nunique().max() == 1:
            # Each copy of a group is a group of its own.
            keys = [sample["group"].to_numpy(), sample.groupby(level=0).cumcount().to_numpy()]
            sample = sample.assign(group=sample.groupby(keys).ngroup())
        sample = sample.reset_index(drop=True)
        if sample["target"].groupby(sample.get("group", np.zeros(len(sample)))).nunique().max() > 1:
            return sample


def _with_moved_weights(formula: Formula, X: pd.DataFrame, share: float) -> np.ndarray:
    """A column of scores for each draw, in which every weight is moved by up to this share of itself."""
    model = formula.model
    rng = np.random.default_rng(0)
    if isinstance(model, ChoquetModel):
        factors = rng.uniform(1 - share, 1 + share, (len(model.coefficients), SHIFTS))
        with quiet_about_range():
            filled = model.utilities(X, filled=True).to_numpy()
        return model.phi.columns(filled, model.signs) @ (model.coefficients[:, None] * factors)
    cells = utilities(model, X)  # scaled once here, and not for every draw
    weights = model.weights.to_numpy() * rng.uniform(1 - share, 1 + share, (SHIFTS, len(model.criteria)))
    fallback = [tier.to_numpy() for tier in model.fallback_weights]
    return np.column_stack([StableMean(row, None, model.generator, fallback)(cells) for row in weights])

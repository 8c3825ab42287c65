"""Everything that the report says about one table, computed once."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from aggfit.choquet import gains
from aggfit.evaluation import Errors, HeldOut
from aggfit_cli.advice import Choice, Doubt, flag, some
from aggfit_cli.fit import certainty
from aggfit_cli.fit.choices import ChoiceCalibration, calibrate, missed_shares
from aggfit_cli.fit.classes import never_predicted
from aggfit_cli.fit.ladder import (
    CONFIDENCE,
    Selection,
    Tester,
    climb,
    named_recipe,
    take_as_named,
    terms_offered,
)
from aggfit_cli.fit.models import Fitted, Recipe, fit
from aggfit_cli.fit.together import Together, together
from aggfit_cli.fit.trade_offs import trade_offs, usual_unit
from aggfit_cli.fit.work import Work
from aggfit_cli.plan import Plan

_ROWS_PER_CRITERION = 5
_NEARLY_A_COIN = 0.4


@dataclass(frozen=True, kw_only=True)
class Findings:
    plan: Plan
    """Its settings and choices now include those that the fits made."""
    selection: Selection
    formula: Fitted
    held_out: HeldOut | None
    unconstrained: HeldOut | None
    """The same model without its constraints, if it has any."""
    folds: pd.Series
    median_error: float | None
    importances: pd.DataFrame
    together: list[Together]
    ranking: pd.DataFrame
    trade_offs: pd.DataFrame
    calibration: ChoiceCalibration | None
    """None unless the target is a choice."""

    @property
    def doubts(self) -> list[Choice]:
        return [choice for choice in self.plan.choices if isinstance(choice, Doubt)]

    @property
    def by_influence(self) -> pd.DataFrame:
        return self.importances.sort_values("influence", ascending=False, kind="stable")

    @property
    def ladder(self) -> pd.DataFrame:
        """Each rung's held-out `error`. `low` and `high` bound its gain over the rung before."""
        return gains(self.selection.trials, CONFIDENCE)

    @property
    def confusion(self) -> pd.DataFrame | None:
        """How many held-out rows of each class were put in each class, by their weights if they have any."""
        if not (self.held_out and self.formula.classes):
            return None
        labels = self.formula.classes.labels.tolist()
        actual = self.plan.target.labels(self.plan.lessons["target"])
        weight = self.plan.lessons.get("weight", pd.Series(1, actual.index))
        predicted = self.held_out.predicted["class"].rename("predicted")
        counts = weight.groupby([actual.rename("actual"), predicted]).sum()
        return counts.unstack(fill_value=0).reindex(index=labels, columns=labels, fill_value=0)


def examine(plan: Plan, work: Work) -> Findings:
    if plan.settings.names_a_model:
        plan, recipe = named_recipe(plan, work.backend)
        # First, so that what the model can't take is refused before any longer work.
        formula = fit(plan, recipe, plan.lessons)
        tester = Tester(plan, work)
        selection = take_as_named(plan, tester, recipe)
    else:
        tester = Tester(plan, work)
        selection = climb(plan, tester)
        recipe = selection.recipe
        formula = fit(plan, recipe, plan.lessons)

    versions = {"as chosen": recipe} | ({"free": replace(recipe, constraints=())} if plan.constraints else {})
    trials = tester.test(versions, "Testing the model") if tester.can_test else {}
    calibration = calibrate(plan, trials.get("as chosen"), tester.fold_numbers)
    if calibration and not plan.settings.pairs:  # a table of items asks no question
        formula = replace(formula, sharpness=calibration.sharpness, at_random=calibration.at_random)
    others = certainty.refits(plan, recipe, formula, work)
    importances = certainty.importances(plan, formula, others)
    top = plan.settings.top or certainty.usual_top(plan)
    unit = plan.settings.unit or usual_unit(plan, importances["importance"])

    gaps = None if recipe.gaps == "error" or (recipe.family == "mean" and not selection.rung) else recipe.gaps
    settings = replace(
        plan.settings, model=selection.rung, terms=terms_offered(plan.settings), gaps=gaps, top=top, unit=unit
    )
    cautions = _cautions(plan, recipe, formula, tester, trials.get("as chosen"))
    cautions += missed_shares(plan, calibration)
    choices = [*cautions, *plan.choices, *never_predicted(plan, formula), *selection.choices]
    return Findings(
        plan=replace(plan, settings=settings, choices=choices),
        selection=selection,
        formula=formula,
        held_out=trials.get("as chosen"),
        unconstrained=trials.get("free"),
        folds=tester.fold_numbers,
        median_error=_median_error(plan, tester) if trials else None,
        importances=importances,
        together=together(formula, others),
        ranking=certainty.ranking(plan, formula, others, top),
        trade_offs=trade_offs(plan, formula, unit, others),
        calibration=calibration,
    )


def _median_error(plan: Plan, tester: Tester) -> float:
    """The error of always guessing the median of the other folds."""
    y = plan.lessons["target"]
    weight = plan.lessons.get("weight", pd.Series(1.0, y.index))
    errors = y.astype(float)
    for rows in tester.folds.held_out:
        ends = (
            s * np.quantile(s * y[~rows], 0.5, weights=weight[~rows], method="inverted_cdf") for s in (1, -1)
        )
        errors[rows] = abs(y[rows] - sum(ends) / 2)
    return float(np.average(errors, weights=weight))


def _cautions(
    plan: Plan, recipe: Recipe, formula: Fitted, tester: Tester, held_out: HeldOut | None
) -> list[Choice]:
    doubts: list[Choice] = []
    recheck = f"Check the directions, and the target's: {flag('lower_is_better', 'COLUMN')}"
    if formula.nothing_learned:
        doubts.append(Doubt("the fit", "no formula was found", f"All rows score the same. {recheck}"))
    elif held_out and held_out.in_order.mean > _NEARLY_A_COIN:
        doubts.append(Doubt("the fit", "little better than a coin", f"Do not rely on it. {recheck}"))
    elif held_out and not _beats_a_coin(held_out.in_order):
        doubts.append(Doubt("the fit", "not clearly better than a coin", f"It needs more rows. {recheck}"))
    if not formula.converged:
        easier = flag("ignore", "COLUMN") if recipe.method == "search" else flag("method", "search")
        reason = f"A better formula may exist. For an easier fit: {easier}"
        doubts.append(Doubt("the fit", "stopped before converging", reason))
    if recipe.gaps == "stable" and (apart := _never_beside_the_others(plan)):
        reason = f"So the rows can't say how much they weigh beside those. Or: {flag('gaps', 'average')}"
        doubts.append(Doubt(some(apart), "never in a row with the other criteria", reason))
    if len(plan.lessons) < _ROWS_PER_CRITERION * len(plan.criteria):
        decision = f"{len(plan.lessons)} rows are few for {len(plan.criteria)} criteria"
        reason = f"Many formulas would fit them. Add rows, or: {flag('ignore', 'COLUMN')}"
        doubts.append(Doubt("the table", decision, reason))
    if plan.settings.respondent and not tester.by_respondent:
        reason = f"Each one's rows are spread over the folds. Check {flag('respondent', 'COLUMN')}"
        doubts.append(Doubt(plan.settings.respondent, "too few people to hold any out", reason))
    return doubts


def _beats_a_coin(errors: Errors) -> bool:
    """On few rows, or copies of few, chance alone can do well under a half."""
    coin = replace(errors, losses=errors.counts / 2)
    return errors.gain_interval(coin, CONFIDENCE)[0] > 0


def _never_beside_the_others(plan: Plan) -> list[str]:
    """The criteria outside the largest set that rows link together."""
    filled = plan.X(plan.lessons).notna().astype(int)
    _, part = connected_components((filled.T @ filled).to_numpy())
    return filled.columns[part != np.bincount(part).argmax()].tolist()

"""Choose the model: the simplest rung of the ladder that held-out rows support, or the one that was named."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from aggfit import ChoquetModel, Interaction
from aggfit.choquet import LEARNERS, Comparison, judge
from aggfit.core import weight_vector
from aggfit.evaluation import N_FOLDS, HeldOut, Ranking, TableFolds, group_codes
from aggfit.means import as_generator
from aggfit_cli.advice import Choice, Doubt, flag
from aggfit_cli.fit.choices import foresees_better
from aggfit_cli.fit.models import Recipe, fit
from aggfit_cli.fit.work import Work
from aggfit_cli.formula import TIE_DECIMALS
from aggfit_cli.plan import Plan
from aggfit_cli.plan.lessons import leave_out
from aggfit_cli.plan.weights import row_weights
from aggfit_cli.settings import RUNGS, CommandSettings, require_known

CONFIDENCE = 0.95
_FAMILY_OF = {"score": "regressor", "classes": "classifier", "rank": "ranker"}
_EXACT = 10
"""A weighted sum that errs by less than this many negligible gains is the table's own formula."""
_MOST_CLASSES_RANKED = 7
_GAP_MEANINGS = {
    "stable": "a gap is a criterion that doesn't apply, and takes the row's own score",
    "average": "a gap is a value that nobody recorded, and takes the column's average",
}


@dataclass(frozen=True, kw_only=True)
class Selection:
    recipe: Recipe
    rung: str | None
    """None for a model that the settings named."""
    trials: dict[str, HeldOut]
    """Of the rungs that were tested, without constraints."""
    comparison: Comparison | None
    choices: list[Choice]


class Tester:
    """Deals the lessons into folds once, and fits no recipe to them twice."""

    def __init__(self, plan: Plan, work: Work) -> None:
        self.plan = plan
        self.work = work
        self._tested: dict[Recipe, HeldOut] = {}
        lessons = plan.lessons
        rng = np.random.default_rng(0)
        ranking = Ranking.of(plan.y(lessons), len(lessons), lessons.get("group"))
        folds = TableFolds.deal(ranking, N_FOLDS, rng)
        self.by_respondent = "respondent" in lessons and lessons["respondent"].nunique() >= N_FOLDS
        if (together := lessons.get("respondent" if self.by_respondent else "profile")) is not None:
            units = group_codes(together, len(lessons))
            folds = folds.keeping_together(units, rng, by_size=self.by_respondent or folds.whole_groups)
        self.folds = folds
        self.fold_numbers = pd.Series(np.argmax(folds.held_out, axis=0) + 1)
        learns = all(ranking.take(~rows).n_pairs() for rows in folds.held_out)
        self.can_test = learns and len(folds.with_pairs_on_both_sides().held_out) > 1

    @cached_property
    def _plans(self) -> dict[bytes, Plan]:
        """For each fold, the plan that the other rows would have given."""
        lessons = self.plan.lessons
        return {rows.tobytes(): self.plan.learned_on(lessons[~rows]) for rows in self.folds.held_out}

    def test(self, recipes: dict[str, Recipe], label: str) -> dict[str, HeldOut]:
        if new := [recipe for recipe in dict.fromkeys(recipes.values()) if recipe not in self._tested]:
            y = self.plan.lessons["target"].to_numpy(float)
            weight = weight_vector(row_weights(self.plan.lessons), len(y))
            each = partial(self.work.each, label)
            by_recipe = self.folds.predict(partial(_predict, self._plans), new, each)
            for recipe, predicted in zip(new, by_recipe, strict=True):
                by_value = recipe.family in ("mean", "regressor")
                self._tested[recipe] = HeldOut.of(self.folds, predicted, y, weight, by_value)
        return {name: self._tested[recipe] for name, recipe in recipes.items()}


def _predict(plans: dict[bytes, Plan], recipe: Recipe, held_out: np.ndarray) -> pd.DataFrame:
    plan = plans[held_out.tobytes()]
    if recipe.gaps == "error" and plan.X(plan.lessons).isna().any(axis=None):  # this fold alone reads a code
        recipe = replace(recipe, gaps="average")
    formula = fit(plan, recipe, plan.lessons[~held_out])
    predicted = formula.predict(plan.X(plan.lessons[held_out]))
    # A row can't be scored if this fold's model uses none of its criteria.
    predicted = predicted.fillna(predicted[["score", "prediction"]].median())
    model = formula.model
    interacts = isinstance(model, ChoquetModel) and (np.count_nonzero(model.signs, axis=1) > 1).any()
    return predicted.round({"score": TIE_DECIMALS}).assign(interacts=interacts)  # no last bit decides a tie


def climb(plan: Plan, tester: Tester) -> Selection:
    settings = plan.settings
    gaps, choices = _gap_rule(plan, tester)
    recipes = _rungs(plan, gaps, tester.work.backend)
    trials = tester.test(recipes, "Testing the ladder") if tester.can_test else {}
    comparison = _compare(plan, trials) if trials else None

    allowed = list(RUNGS)
    if plan.constraints:
        allowed.remove("equal weights")
    if settings.peaked:
        allowed = ["curves", "interactions"]
    if any(isinstance(rule, Interaction) and not _allows_zero(rule) for rule in plan.constraints):
        allowed = ["interactions"]
    if settings.model and settings.model not in allowed:
        raise ValueError(
            f"The model {settings.model!r} can't have these peaked columns or constraints. "
            f"Try {flag('model', allowed[0])}."
        )

    supported = _simplest_supported(allowed, trials, comparison)
    # Pairs hardly test the weights' sizes, on which probabilities and trade-offs rest.
    equal, weighted = map(trials.get, RUNGS[:2])
    if supported == RUNGS[0] and foresees_better(plan, weighted, equal, tester.fold_numbers):
        supported = _simplest_supported(allowed[1:], trials, comparison)
    rung = settings.model or supported
    if rung != supported:
        reason = f"You said so, but held-out rows support another: {flag('model', supported)}"
        choices.append(Doubt("the model", rung, reason))
    else:
        reason = "It is the simplest that held-out rows support." if trials else "Too few rows to test."
        choices.append(Choice("the model", rung, f"{reason} {flag('model', 'NAME')} takes another."))

    recipe = recipes[rung]
    if rung == "interactions" and settings.model and not settings.terms:
        reason = f"A named model has minima alone. To offer maxima too: {flag('terms', 'both')}"
        choices.append(Choice("the kinds of term", "minima", reason))
    if plan.constraints:
        kept = [
            rule for rule in plan.constraints if rung == "interactions" or not isinstance(rule, Interaction)
        ]
        recipe = replace(recipe, family=_FAMILY_OF[plan.target.kind], constraints=tuple(kept))
    return Selection(recipe=recipe, rung=rung, trials=trials, comparison=comparison, choices=choices)


def named_recipe(plan: Plan, backend: str) -> tuple[Plan, Recipe]:
    """The model that the settings name. Without a rule for gaps, it learns from complete rows alone."""
    settings = plan.settings
    family = _named_family(plan)
    _require_use_for_settings(plan, family)
    settings = replace(settings, family=family)
    recipe = Recipe(
        family=family,
        curves=family == "classifier" or bool(settings.peaked),
        max_order=settings.max_order,
        terms=terms_offered(settings),
        gaps=settings.gaps or ("stable" if family == "mean" else "error"),
        method=settings.method or "search",
        constraints=tuple(plan.constraints),
        backend=backend,
    )
    reason = "A family, method, max_order, scale or generator names one model."
    choices = [*plan.choices, Choice("the model", f"a {family}, with no ladder", reason)]
    lessons = plan.lessons
    if recipe.gaps == "error":
        reason = f"They have empty cells. To use them: {flag('gaps', 'stable')} or {flag('gaps', 'average')}"
        lessons = leave_out(lessons, {reason: plan.X(lessons).isna().any(axis=1)}, plan.target, choices)
    return replace(plan, lessons=lessons, choices=choices, settings=settings), recipe


def take_as_named(plan: Plan, tester: Tester, recipe: Recipe) -> Selection:
    """Interactions are still tested with curves on both sides, since a mere bend can pass for one."""
    trials = {}
    if tester.can_test and recipe.max_order != 1:
        family = _FAMILY_OF[plan.target.kind] if recipe.family == "mean" else recipe.family
        rungs = _rungs(plan, recipe.gaps, recipe.backend)
        rungs["interactions"] = replace(rungs["interactions"], max_order=recipe.max_order)
        tested = {rung: replace(rungs[rung], family=family) for rung in RUNGS[1:]}
        trials = tester.test(tested, "Testing interactions")
    comparison = _compare(plan, trials) if trials else None
    return Selection(recipe=recipe, rung=None, trials=trials, comparison=comparison, choices=[])


def terms_offered(settings: CommandSettings) -> str:
    """Stored settings always name their model, and those without `terms` were fitted with minima."""
    return settings.terms or ("min" if settings.model or settings.family != "auto" else "both")


def _rungs(plan: Plan, gaps: str, backend: str) -> dict[str, Recipe]:
    additive = Recipe(family=_FAMILY_OF[plan.target.kind], max_order=1, gaps=gaps, backend=backend)
    # With scores and gaps that don't apply, a weighted sum is Beliakov's stable mean.
    is_mean = additive.family == "regressor" and gaps == "stable" and not plan.settings.unordered
    return {
        "equal weights": replace(additive, equal=True),
        "weighted sum": replace(additive, family="mean") if is_mean else additive,
        "curves": replace(additive, curves=True),
        "interactions": replace(additive, curves=True, max_order=None, terms=terms_offered(plan.settings)),
    }


def _gap_rule(plan: Plan, tester: Tester) -> tuple[str, list[Choice]]:
    if stated := plan.settings.gaps:
        return stated, [Choice("empty cells", _GAP_MEANINGS[stated], "You said so.")]
    if plan.table.notna().all(axis=None):
        return "error", []
    rule, other = _GAP_MEANINGS
    reason = "Held-out rows don't favour the other rule."
    if tester.can_test and plan.X(plan.lessons).isna().any(axis=None):
        sums = {name: _rungs(plan, name, tester.work.backend)["weighted sum"] for name in _GAP_MEANINGS}
        trials = tester.test(sums, "Testing two rules for gaps")
        if trials[rule].errors.mean - trials[other].errors.mean > trials[rule].negligible:
            rule, other = other, rule
    return rule, [Choice("empty cells", _GAP_MEANINGS[rule], f"{reason} To take it: {flag('gaps', other)}")]


def _simplest_supported(allowed: list[str], trials: dict[str, HeldOut], comparison: Comparison | None) -> str:
    """The first rung that no richer one clearly beats. The two ends of the ladder must earn more."""
    middle = [rung for rung in allowed if rung in ("weighted sum", "curves")]
    if not middle or comparison is None:
        return (middle or allowed)[0]
    simplest = trials[middle[0]]
    if simplest.errors.mean < _EXACT * simplest.negligible and not simplest.errors.of_pairs:
        return middle[0]
    rungs = [*middle, "interactions"] if comparison.interactions_help else middle
    best = min((trials[rung] for rung in rungs), key=lambda trial: trial.errors.mean)
    if "equal weights" in allowed and trials["equal weights"].errors.mean < best.errors.mean:
        return "equal weights"
    return next(rung for rung in rungs if not best.clearly_beats(trials[rung]))


def _compare(plan: Plan, trials: dict[str, HeldOut]) -> Comparison:
    return judge(trials, CONFIDENCE, (len(plan.lessons), len(plan.criteria)))


def _allows_zero(rule: Interaction) -> bool:
    return (rule.at_least or 0) <= 0 <= (rule.at_most or 0)


def _named_family(plan: Plan) -> str:
    settings = plan.settings
    if settings.family != "auto":
        return settings.family
    if "group" in plan.lessons:
        return "ranker"
    has_gaps = plan.X(plan.lessons).isna().any(axis=None) and not settings.gaps
    if settings.generator != "arithmetic" or (has_gaps and not (settings.method or settings.max_order)):
        return "mean"
    few_classes = plan.target.kind == "classes" and plan.lessons["target"].nunique() <= _MOST_CLASSES_RANKED
    return "ranker" if few_classes or plan.target.words or plan.target.kind == "rank" else "regressor"


def _require_use_for_settings(plan: Plan, family: str) -> None:
    settings = plan.settings
    require_known("method", settings.method or "search", list(LEARNERS))
    as_generator(settings.generator)
    choquet = ["regressor", "ranker", "classifier"]
    for setting, is_set, families in (
        ("group, questions or pairs", "group" in plan.lessons, ["ranker"]),
        ("generator", settings.generator != "arithmetic", ["mean"]),
        ("max_order", settings.max_order, choquet),
        ("method", settings.method not in (None, "search"), choquet),
        ("terms", settings.terms not in (None, "min"), choquet),
        ("monotone", not settings.monotone, choquet),
        ("peaked", settings.peaked, choquet),
        ("constraints", settings.constraints, choquet),
        ("gaps", settings.gaps == "average", choquet),
    ):
        if is_set and family not in families:
            raise ValueError(
                f"The family {family} has no use for {setting}. Drop that, or: {flag('family', families[0])}"
            )
    if family == "classifier" and not (plan.lessons["target"] % 1 == 0).all():
        raise ValueError(f"Classes are words or whole numbers. Try {flag('family', 'regressor')}.")

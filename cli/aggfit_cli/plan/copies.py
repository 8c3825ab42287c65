"""Rows that repeat others. A model that has seen one copy is not tested by the next."""

import numpy as np
import pandas as pd

from aggfit.evaluation import N_FOLDS, has_many_groups
from aggfit_cli.advice import Choice

_SMALL_DESIGN = 30
"""With fewer different profiles than this, a model may need all of them to learn from."""
_ANSWERS_PER_PROFILE = 1.5
_BY_CHANCE = 0.85
"""Rows are equal by chance if they have this share of the profiles that shuffled columns would have."""


def with_profiles(
    lessons: pd.DataFrame, table: pd.DataFrame, has_classes: bool, choices: list[Choice]
) -> pd.DataFrame:
    """Lessons with the same criteria get the same `profile`, unless there are none.

    Many groups are held out whole, so there it is whole groups that repeat each other.
    """
    if "respondent" in lessons and lessons["respondent"].nunique() >= N_FOLDS:
        return lessons  # it is people who are held out
    X = table.loc[lessons["row"]].set_axis(lessons.index)
    groups = lessons.get("group", pd.Series(0, lessons.index))
    profile = X.groupby(list(X), dropna=False, sort=False).ngroup()
    answer = pd.Series(list(zip(profile, lessons["target"], strict=True)), lessons.index)
    if has_many_groups(pd.factorize(groups)[0], N_FOLDS):
        count = groups.nunique()
        profile, answer = (groups.map(part.groupby(groups).agg(_as_set)) for part in (profile, answer))
    else:
        count = len(lessons)
        rng = np.random.default_rng(0)
        if profile.nunique() >= _BY_CHANCE * len(X.apply(rng.permutation).drop_duplicates()):
            return lessons
        # A class with few profiles would be held out whole, and no model could predict it.
        is_rare = has_classes & (profile.groupby(lessons["target"]).transform("nunique") < N_FOLDS)
        profile = profile.mask(is_rare, -1 - profile.index)
        profile, answer = (pd.Series(list(zip(groups, part, strict=True))) for part in (profile, answer))
    profiles = profile.nunique()
    # Where a few profiles get differing answers again and again, each answer is a new one.
    is_small_design = profiles < _SMALL_DESIGN and answer.nunique() >= _ANSWERS_PER_PROFILE * profiles
    if profiles == count or is_small_design or profiles < N_FOLDS:
        return lessons
    reason = "One copy is no test of a model that has seen another."
    choices.append(Choice("rows with the same criteria", "held out and resampled together", reason))
    return lessons.assign(profile=pd.factorize(profile)[0] + 1)


def _as_set(members: pd.Series) -> tuple:
    return tuple(sorted(members))

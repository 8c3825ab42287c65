"""The `scaler` field of a saved model."""

from aggfit.core import saved
from aggfit.core.inputs import Criteria
from aggfit.scaling.scaler import CriteriaScaler, record_criteria

_PARAMETERS = ("lower_is_better", "levels", "bounds")


def scaler_fields(scaler: CriteriaScaler | None) -> saved.Fields | None:
    if scaler is None:
        return None
    return {
        "worst": scaler.worst_.tolist(),
        "best": scaler.best_.tolist(),
        "levels": [scaler.levels_.get(criterion) for criterion in scaler.criteria_],
        "parameters": {name: saved.encode(getattr(scaler, name)) for name in _PARAMETERS},
    }


def scaler_from_fields(fields: saved.Fields | None, criteria: Criteria) -> CriteriaScaler | None:
    """The fitted scaler that `scaler_fields` wrote."""
    if fields is None:
        return None
    saved.require_fields(fields, "worst", "best", "levels", "parameters", owner="'scaler'")
    saved.require_fields(fields["parameters"], *_PARAMETERS, owner="'parameters'")
    scaler = CriteriaScaler(**{name: saved.decode(fields["parameters"][name]) for name in _PARAMETERS})
    scaler.criteria_ = criteria
    scaler.worst_ = saved.as_numbers(fields["worst"], "worst", len(criteria))
    scaler.best_ = saved.as_numbers(fields["best"], "best", len(criteria))

    levels = saved.as_list(fields["levels"], "levels")
    saved.require(len(levels) == len(criteria), "'levels' must have one entry per criterion")
    scaler.levels_ = {}
    for name, words, worst, best in zip(criteria, levels, scaler.worst_, scaler.best_, strict=True):
        if words is None:
            continue
        distinct = {word for word in saved.as_list(words, "levels") if isinstance(word, str)}
        fits = len(distinct) == len(words) == max(worst, best) + 1
        saved.require(fits, f"the levels of {name!r} do not match its scale")
        scaler.levels_[name] = words
    record_criteria(scaler, criteria)
    return scaler

"""The `scaler` and `curves` fields of a saved model."""

from collections.abc import Sequence
from itertools import compress

from aggfit.core import saved
from aggfit.core.inputs import Criteria
from aggfit.scaling.curves import Curve
from aggfit.scaling.scaler import CriteriaScaler, record_criteria


def _parameters(version: int) -> tuple[str, ...]:
    """The scaler's arguments that this version of the format holds."""
    return ("lower_is_better", "levels", "bounds", *(("unordered", "peaked") if version > 1 else ()))


def scaler_fields(scaler: CriteriaScaler | None) -> saved.Fields | None:
    if scaler is None:
        return None
    shape_of = dict.fromkeys(scaler.unordered_, "unordered") | dict.fromkeys(scaler.peaked_, "peaked")
    return {
        "worst": scaler.worst_.tolist(),
        "best": scaler.best_.tolist(),
        "levels": [scaler.levels_.get(criterion) for criterion in scaler.criteria_],
        "parameters": {name: saved.encode(value) for name, value in scaler.get_params().items()},
        "shapes": [shape_of.get(criterion) for criterion in scaler.criteria_],
        "open_ended": [criterion in scaler.open_ended_ for criterion in scaler.criteria_],
    }


def scaler_from_fields(
    fields: saved.Fields | None, criteria: Criteria, version: int
) -> CriteriaScaler | None:
    """The fitted scaler that `scaler_fields` wrote."""
    if fields is None:
        return None
    saved.require_fields(fields, "worst", "best", "levels", "parameters", owner="'scaler'")
    parameters = _parameters(version)
    saved.require_fields(fields["parameters"], *parameters, owner="'parameters'")
    scaler = CriteriaScaler(**{name: saved.decode(fields["parameters"][name]) for name in parameters})
    if version > 1:
        scaler.unordered_ = _with_shape("unordered", fields, criteria)
        scaler.peaked_ = _with_shape("peaked", fields, criteria)
    if version > 3:
        saved.require_fields(fields, "open_ended", owner="'scaler'")
        flags = saved.as_list(fields["open_ended"], "open_ended")
        saved.require(
            [type(flag) for flag in flags] == [bool] * len(criteria), "'open_ended' needs a flag each"
        )
        scaler.open_ended_ = tuple(compress(criteria, flags))
    elif scaler.lower_is_better is None:  # which then meant that there is none
        scaler.lower_is_better = ()
    scaler.criteria_ = criteria
    scaler.worst_ = saved.as_numbers(fields["worst"], "worst", len(criteria))
    scaler.best_ = saved.as_numbers(fields["best"], "best", len(criteria))

    levels = saved.as_list(fields["levels"], "levels")
    saved.require(len(levels) == len(criteria), "'levels' must have one entry per criterion")
    scaler.levels_ = {}
    for name, words, worst, best in zip(criteria, levels, scaler.worst_, scaler.best_, strict=True):
        unordered = name in scaler.unordered_
        if words is None and not unordered:
            continue
        distinct = {word for word in saved.as_list(words, "levels") if isinstance(word, str)}
        on_scale = (worst, best) == (0, len(words)) if unordered else max(worst, best) == len(words) - 1
        saved.require(
            on_scale and len(distinct) == len(words), f"the levels of {name!r} do not match its scale"
        )
        scaler.levels_[name] = words
    record_criteria(scaler, criteria)
    return scaler


def curves_fields(curves: Sequence[Curve] | None) -> list[saved.Fields] | None:
    if curves is None:
        return None
    return [{"knots": curve.knots.tolist(), "values": curve.values.tolist()} for curve in curves]


def curves_from_fields(field: object) -> list[Curve] | None:
    """The curves that `curves_fields` wrote. The model checks their shapes."""
    if field is None:
        return None
    curves = []
    for fields in saved.as_list(field, "curves"):
        saved.require_fields(fields, "knots", "values", owner="one of 'curves'")
        count = len(saved.as_list(fields["knots"], "knots"))
        knots = saved.as_numbers(fields["knots"], "knots", count)
        values = saved.as_numbers(fields["values"], "values", count)
        curves.append(Curve(knots, values))
    return curves


def _with_shape(shape: str, fields: saved.Fields, criteria: Criteria) -> Criteria:
    saved.require_fields(fields, "shapes", owner="'scaler'")
    shapes = saved.as_list(fields["shapes"], "shapes")
    known = len(shapes) == len(criteria) and all(entry in (None, "unordered", "peaked") for entry in shapes)
    saved.require(known, "'shapes' must hold null, 'unordered' or 'peaked' for each criterion")
    return tuple(name for name, entry in zip(criteria, shapes, strict=True) if entry == shape)

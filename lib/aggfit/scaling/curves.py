"""A criterion's curve: what each of its scaled values is worth."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from aggfit.core.arrays import Bools, Floats
from aggfit.core.inputs import finite_array
from aggfit.scaling.scaler import UNIT_ROUNDING, CriteriaScaler

_LEAST_END_SLOPE = 0.1
"""As a share of the overall slope. A curve that ends flat must still tell a far value from a near one."""


@dataclass(frozen=True, eq=False)
class Curve:
    """Straight lines between the points (knot, value). Knots rise from 0 to 1, and values lie in [0, 1]."""

    knots: Floats
    values: Floats

    def __call__(self, scaled: Floats) -> Floats:
        """NaN stays NaN."""
        return np.interp(scaled, self.knots, self.values)

    def end_slopes(self) -> tuple[float, float]:
        """How it goes on: the way that each end goes, at the gentler of its slope there and overall."""
        slopes = np.diff(self.values) / np.diff(self.knots)
        overall = np.ptp(self.values)
        ends = slopes[slopes != 0][[0, -1]] if overall else np.zeros(2)
        below, above = np.sign(ends) * np.abs(slopes[[0, -1]]).clip(_LEAST_END_SLOPE * overall, overall)
        return float(below), float(above)


def apply_curves(curves: Sequence[Curve] | None, scaled: Floats) -> Floats:
    """Each column through its curve."""
    if curves is None:
        return scaled
    return np.column_stack([curve(column) for curve, column in zip(curves, scaled.T, strict=True)])


def end_slopes(scaler: CriteriaScaler, curves: Sequence[Curve] | None) -> Floats:
    """For each criterion, its utility's slope below the scaled value 0 and above 1. A slope of 0 clips."""
    slopes = [(1.0, 1.0)] * len(scaler.criteria_) if curves is None else [c.end_slopes() for c in curves]
    return np.array(slopes) * [[criterion in scaler.open_ended_] for criterion in scaler.criteria_]


def utilities_of(scaled: Floats, curves: Sequence[Curve] | None, slopes: Floats | None) -> Floats:
    """With those `slopes` past the ends. A model with no scaler has none, and takes values as they are."""
    if slopes is None:
        return scaled
    inside = scaled.clip(0, 1)
    return apply_curves(curves, inside) + (scaled - inside) * np.where(scaled < 0, *slopes.T)


def outside_unit_range(values: Floats) -> Bools:
    return (values < -UNIT_ROUNDING) | (values > 1 + UNIT_ROUNDING)


def checked_curves(curves: Iterable[Curve], scaler: CriteriaScaler | None) -> tuple[Curve, ...]:
    """A model's `curves` argument, copied."""
    if scaler is None:
        raise ValueError("curves need a scaler, since they start from values scaled to [0, 1].")
    given = list(curves) if isinstance(curves, Iterable) else []
    if len(given) != len(scaler.criteria_) or not all(isinstance(curve, Curve) for curve in given):
        raise ValueError(
            f"curves must hold a Curve for each of the {len(scaler.criteria_)} criteria, in order."
        )
    checked = []
    for criterion, curve in zip(scaler.criteria_, given, strict=True):
        name = f"The curve of {criterion!r}"
        knots = finite_array(curve.knots, f"{name}: its knots", np.size(curve.knots))
        values = finite_array(curve.values, f"{name}: its values", len(knots))
        if (
            len(knots) < 2
            or (np.diff(knots) <= 0).any()
            or np.abs(knots[[0, -1]] - [0, 1]).max() > UNIT_ROUNDING
        ):
            raise ValueError(f"{name} needs knots that rise from 0 to 1.")
        if outside_unit_range(values).any():
            raise ValueError(f"{name} needs values between 0 and 1.")
        if criterion in scaler.unordered_ and len(knots) != len(scaler.levels_[criterion]) + 1:
            raise ValueError(f"{name} needs a knot for each word, and a last one for unseen words.")
        checked.append(Curve(knots, values))
    return tuple(checked)

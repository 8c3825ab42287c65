"""The slope of a score in one criterion, for trade-offs.

The score is piecewise linear in each criterion, so a small step gives the slope itself, less rounding.
One step passes through curves, terms and gaps alike, and at a kink it gives the mean of the two sides.
"""

from collections.abc import Callable

import numpy as np

from aggfit.core.arrays import Floats
from aggfit.scaling.curves import Curve

_STEP = 2.0**-20
"""As a share of the values' size. It leaves a slope about nine digits."""
_SHARE_OF_SEGMENT = 2.0**-10
"""An outlier makes a curve's other segments narrow, and a step must stay well inside them."""
_ROUNDING = 1e-13
"""A change in the score below this share of its size is no change."""


def slope(
    score: Callable[[Floats], Floats], X: Floats, place: int, curve: Curve | None, *, in_unit_range: bool
) -> Floats:
    """Each row's ∂score/∂x in one column, or NaN at a gap. At an end of [0, 1] it is the inner slope."""
    size = 1.0 if in_unit_range else np.nan_to_num(np.abs(X)).max(axis=1)
    step = _STEP * np.where(size > 0, size, 1.0)
    if curve is not None:
        step = np.minimum(step, _SHARE_OF_SEGMENT * np.diff(curve.knots).min())
    below = X.copy()
    above = X.copy()
    below[:, place] -= step
    above[:, place] += step
    if in_unit_range:
        below = below.clip(0, 1)
        above = above.clip(0, 1)

    low = score(below)
    high = score(above)
    rise = np.where(np.abs(high - low) > _ROUNDING * np.abs(high), high - low, 0.0)
    return rise / (above[:, place] - below[:, place])

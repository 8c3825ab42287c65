"""A curve as a function of free parameters, so that whatever they are, it has its shape and spans 0 to 1."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from aggfit.core.arrays import Floats
from aggfit.scaling.curves import Curve

SEGMENTS = 5
PEAKED_SEGMENTS = 8
"""A peak sits on a knot, so it needs more of them."""


@dataclass(frozen=True)
class Shape:
    """Segment k changes the value by signs[k] · exp(parameters[k]). Without signs, they are the values."""

    knots: Floats
    parameters: Floats
    signs: Floats | None = None

    @classmethod
    def increasing(cls, knots: Floats) -> Self:
        """The straight line."""
        return cls(knots, np.log(np.diff(knots)), np.ones(len(knots) - 1))

    @classmethod
    def peaked(cls, knots: Floats, peak: int) -> Self:
        """A tent, whose top is at that knot."""
        return replace(cls.increasing(knots), signs=np.where(np.arange(len(knots) - 1) < peak, 1.0, -1.0))

    def curve(self) -> Curve:
        heights = self._heights
        return Curve(self.knots, (heights - heights.min()) / (np.ptp(heights) or 1.0))

    def gradient(self, by_value: Floats) -> Floats:
        """From a gradient in the curve's values to one in the parameters."""
        heights = self._heights
        values = self.curve().values
        by_height = by_value.copy()
        by_height[heights.argmin()] -= by_value @ (1 - values)
        by_height[heights.argmax()] -= by_value @ values
        by_height /= np.ptp(heights) or 1.0
        if self.signs is None:
            return by_height
        return np.cumsum(by_height[::-1])[::-1][1:] * self._steps()

    def bend(self) -> Floats:
        """The log of each segment's steepness, which is zero for a straight line or a tent."""
        if self.signs is None:
            return np.zeros(len(self.parameters))
        return self.parameters - np.log(np.diff(self.knots))

    def _steps(self) -> Floats:
        assert self.signs is not None
        return self.signs * np.exp(self.parameters)

    @cached_property
    def _heights(self) -> Floats:
        return self.parameters if self.signs is None else np.append(0, self._steps().cumsum())


def knots_near_quantiles(column: Floats, segments: int) -> Floats:
    """0, 1 and values of the column between them: all of them, if they are few."""
    present = column[~np.isnan(column)]
    inner = np.unique(present)
    if len(inner) > segments + 2:
        inner = np.quantile(present, np.arange(1, segments) / segments, method="inverted_cdf")
    return np.unique(np.r_[0, inner, 1].round(12))

"""The generator g of a quasi-arithmetic mean g⁻¹(Σ wᵢ g(xᵢ)): Beliakov's Definition 2, Eq. (2)."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from aggfit.core.arrays import Floats
from aggfit.core.inputs import label_at

GeneratorLike = str | float | Callable[[Any], Any]
NAMED_POWERS = {"arithmetic": 1.0, "geometric": 0.0, "harmonic": -1.0}

LARGEST_G = 1e290
"""Past this, a sum of g over a table could overflow."""
MONOTONE_GRID = 257
"""A user's g must only rise, or only fall, over this many points across the data."""
NARROW_SHARE = 1e-6
NARROW_WIDTH = 1e-9
"""Over data as close together as this, rounding could flatten a true g, so it is not checked."""
MAX_BISECTIONS = 200
"""Enough to invert a user's g to the last bit, unless a row spans over 40 orders of magnitude."""


class Generator(ABC):
    """A strictly monotone function, and the mean that it generates. NaN stands for a missing value."""

    name: str
    domain: str

    @property
    def is_arithmetic(self) -> bool:
        return getattr(self, "power", None) == 1

    @property
    def notation(self) -> tuple[str, str]:
        """How to write g and its inverse around a `{}`."""
        return "g({})", "g⁻¹({})"

    @abstractmethod
    def __call__(self, values: Floats) -> Floats:
        """g of each value, and NaN outside the domain."""

    @abstractmethod
    def mean(self, X: Floats, weights: Floats) -> Floats:
        """The mean of each row of X under the same row of weights, which sums to 1."""

    def overflows(self, values: Floats) -> bool:
        """Whether a finite g is too large for a float at any of these values."""
        return False

    def transform(self, X: Floats, columns: Sequence[Hashable], rows: pd.Index) -> Floats:
        """g of each cell of a table, or a ValueError that names the first cell outside the domain."""
        transformed = self(X)
        for row, column in np.argwhere(np.isnan(transformed) & ~np.isnan(X))[:1]:
            raise ValueError(
                f"The value {X[row, column]:g} in row {label_at(rows, row)!r}, column {columns[column]!r} is "
                f"outside the domain of the {self.name} generator, which needs {self.domain}. "
                "Rescale the values or choose another generator."
            )
        return transformed


@dataclass(frozen=True)
class Power(Generator):
    """g(t) = tᵖ, and ln t for p = 0."""

    power: float
    name: str
    domain: str = "values of zero or more"

    @property
    def notation(self) -> tuple[str, str]:
        special = {1.0: ("{}", "{}"), 0.0: ("ln({})", "exp({})"), -1.0: ("(1/{})", "1 / ({})")}
        return special.get(self.power, (f"{{}}^{self.power:g}", f"({{}})^(1/{self.power:g})"))

    def __call__(self, values: Floats) -> Floats:
        if self.power == 1:
            return values
        values = np.where(values < 0, np.nan, np.abs(values))  # abs, because 1 / −0.0 is −∞
        with np.errstate(divide="ignore", over="ignore"):
            return np.log(values) if self.power == 0 else values**self.power

    def overflows(self, values: Floats) -> bool:
        return bool((np.abs(self(values[values != 0])) > LARGEST_G).any())

    def mean(self, X: Floats, weights: Floats) -> Floats:
        if self.power == 1:
            return weighted_terms(X, weights).sum(axis=1)
        if self.power == 0:
            return np.exp(weighted_terms(self(X), weights).sum(axis=1))
        # In units of the dominant value, no power can overflow.
        smallest, largest = _extremes(X, weights)
        unit = largest if self.power > 0 else smallest
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            total = weighted_terms(self(X / unit[:, None]), weights).sum(axis=1)
            return np.where(unit == 0, 0.0, unit * total ** (1 / self.power))


@dataclass(frozen=True)
class UserGenerator(Generator):
    """A user's function of one number or of an array, inverted by bisection."""

    function: Callable[[Any], Any]
    name: str
    domain: str = "values at which it returns a real number"

    def __call__(self, values: Floats) -> Floats:
        result = np.full(values.shape, np.nan)
        present = ~np.isnan(values)
        with np.errstate(all="ignore"):
            try:
                result[present] = _real(self.function(values[present])).reshape(present.sum())
            except (TypeError, ValueError, ArithmeticError, AttributeError):  # it takes one number at a time
                result[present] = [self._at(value) for value in values[present].tolist()]
        return result

    def _at(self, value: float) -> float:
        try:
            return _real(self.function(value)).item()
        except (ValueError, ArithmeticError):
            return np.nan
        except TypeError as error:
            raise ValueError(f"generator must take one number and return one number: {error}") from error

    def transform(self, X: Floats, columns: Sequence[Hashable], rows: pd.Index) -> Floats:
        transformed = super().transform(X, columns, rows)
        values = X[~np.isnan(X)]
        if values.size and not np.isclose(values.min(), values.max(), rtol=NARROW_SHARE, atol=NARROW_WIDTH):
            self._require_monotone(values.min(), values.max())
        return transformed

    def _require_monotone(self, low: float, high: float) -> None:
        with np.errstate(invalid="ignore"):
            steps = np.diff(self(np.linspace(low, high, MONOTONE_GRID)))
        if not ((steps > 0).all() or (steps < 0).all()):
            raise ValueError(
                f"generator is not strictly monotone between {low:g} and {high:g}, the range of the data. "
                "Pass a function that only rises, or only falls, there."
            )

    def mean(self, X: Floats, weights: Floats) -> Floats:
        with np.errstate(invalid="ignore"):  # a row with g = −∞ and g = +∞ has no mean
            target = weighted_terms(self(X), weights).sum(axis=1)
        low, high = _extremes(X, weights)  # a mean lies between them
        at_low = self(low)
        at_high = self(high)
        rising = at_high > at_low
        # A mean that is exactly at an end needs no search.
        smallest = low
        low = np.where(target == at_high, high, low)
        high = np.where(target == at_low, smallest, high)
        for _ in range(MAX_BISECTIONS):
            middle = (low + high) / 2
            if ((middle <= low) | (middle >= high)).all():
                break
            too_small = (self(middle) < target) == rising
            low = np.where(too_small, middle, low)
            high = np.where(too_small, high, middle)
        return np.where(np.isnan(target), np.nan, middle)


def as_generator(generator: GeneratorLike) -> Generator:
    """Interpret a `generator` parameter."""
    if isinstance(generator, str) and generator in NAMED_POWERS:
        return Power(NAMED_POWERS[generator], generator)
    if isinstance(generator, Real) and not isinstance(generator, bool) and np.isfinite(float(generator)):
        return Power(float(generator), f"power {float(generator):g}")
    if callable(generator):
        return UserGenerator(generator, "user-defined")
    raise ValueError(
        f"generator must be one of {', '.join(map(repr, NAMED_POWERS))}, a finite number (a power) "
        f"or a strictly monotone function; got {generator!r}."
    )


def weighted_terms(values: Floats, weights: Floats) -> Floats:
    """weights × values, where a zero weight cancels an infinite or missing value: 0 · ∞ = 0 (footnote 1)."""
    return weights * np.where(weights > 0, values, 0.0)


def _extremes(X: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Each row's smallest and largest value among those with any weight."""
    counted = weights > 0
    smallest = X.min(axis=1, where=counted, initial=np.inf)
    largest = X.max(axis=1, where=counted, initial=-np.inf)
    return smallest, largest


def _real(result: object) -> Floats:
    """What a user's g returned, with NaN in place of a complex number."""
    array = np.asarray(result)
    return np.where(array.imag == 0, array.real, np.nan) if np.iscomplexobj(array) else array.astype(float)

"""What every learner takes and returns: `(examples, Cs, settings) → fits`."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from typing import Self

import numpy as np

from aggfit.choquet.capacity.coalitions import members_of
from aggfit.choquet.constraints import Constraints
from aggfit.choquet.learners.examples import Examples, Kind
from aggfit.core.arrays import Floats, Members

_CANCELLED = 1e-6
"""A total below this share of the masses' sizes is what rounding leaves when they cancel."""
_NO_GAP = 1e-4
"""Masses that move no gap by this much, where the target is about 1, are zero."""


@dataclass(frozen=True, kw_only=True)
class Settings:
    """An estimator's parameters, already checked."""

    method: str = "reweighted_l2"
    monotone: bool = False
    constraints: tuple[Constraints, ...] = ()
    """Any beside monotonicity. Their rows are few enough to list."""
    max_order: int | None = None
    backend: str = "auto"
    tol: float = 1e-4
    max_iter: int = 500
    seed: int = 0
    max_terms: int | None = None
    """The search keeps to this on comparisons, unless the constraints need more."""
    verbose: bool = False

    def quiet(self) -> "Settings":
        """For one fit of many, such as a fold's. They share a progress bar, and draw none of their own."""
        return replace(self, verbose=False)


@dataclass(frozen=True, kw_only=True)
class Fit:
    """Raw masses, not yet normalised. `members` says which criteria are in each term, and with which sign."""

    members: Members
    masses: Floats
    objective: float
    intercept: float = 0.0
    converged: bool = True
    n_iter: int = 1
    backends: tuple[str, ...] = ()

    @classmethod
    def of_vector(cls, m: Floats) -> Self:
        """From a mass for each of the 2ⁿ − 1 coalitions, as `aggfit.papers.herin` gives them."""
        used = np.flatnonzero(m != 0)
        return cls(members=members_of(used + 1, len(m).bit_length()), masses=m[used], objective=np.nan)

    def gaps(self, examples: Examples) -> Floats:
        return examples.gaps(self.members, self.masses) + self.intercept

    def error(self, examples: Examples) -> float:
        """The share of the examples that are unmet preferences. For scores, the mean size of a residual."""
        gaps = self.gaps(examples)
        if examples.kind is Kind.SCORES:
            return float(examples.loss(gaps) / examples.weight.sum())
        return float(np.average(~examples.two_sided & (gaps <= _NO_GAP), weights=examples.weight))

    def is_zero(self, examples: Examples) -> bool:
        return bool(np.abs(self.masses).sum() * examples.spread <= _NO_GAP)

    def learned_nothing(self, examples: Examples) -> bool:
        """Whether the masses total about zero, or less, so that normalising them would magnify noise."""
        total = self.masses.sum()
        return bool(total <= _CANCELLED * np.abs(self.masses).sum() or total * examples.spread <= _NO_GAP)


Algorithm = Callable[[Examples, list[float], Settings], list[Fit]]
"""One fit for each C. The Cs are distinct and rising, and the criteria's scale has length 1."""


def _raise_the_limits(settings: Settings) -> str:
    return f"The fit did not converge within max_iter={settings.max_iter}. Raise max_iter or tol."


@dataclass(frozen=True)
class Learner:
    """An algorithm, and what the estimators must know about it."""

    algorithm: Algorithm
    _: KW_ONLY
    likely_C: Callable[[Examples, Settings], float] | None = None
    """Where cross-validation starts to look. None for a learner that takes no C."""
    penalty_degree: int = 0
    """Doubling the masses multiplies the penalty by 2 to this power."""
    advice: Callable[[Settings], str] = _raise_the_limits
    """The warning for a fit that did not converge."""
    samples: bool = False
    """Whether a fit that ends early errs by chance, which an ensemble of many averages out."""

    @property
    def takes_C(self) -> bool:
        return self.likely_C is not None

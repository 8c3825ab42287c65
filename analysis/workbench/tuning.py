"""Choosing a setting of a reader's method as the paper's methods choose their C."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from aggfit.choquet import Examples, choose_C, example_folds
from aggfit.core import Floats
from analysis.workbench.scoring import scorer

trial_seed = ContextVar("trial_seed", default=0)
"""It deals the folds. As a context, it also reaches a tuned method that is called inside another."""
_CLEARLY_LOWER = 0.9
"""Errors are flat over decades of C, where chance alone often favours an end of the list."""


@dataclass(frozen=True)
class Tuned:
    learn: Callable[..., Any]
    Cs: tuple[Any, ...]

    @classmethod
    def of(cls, learn: Callable[..., Any], Cs: Iterable[Any]) -> Self:
        if not callable(learn):
            raise ValueError(f"learn must be a function learn(better, worse, C), not {learn!r}.")
        if isinstance(Cs, str) or not isinstance(Cs, Iterable) or not (values := tuple(Cs)):
            raise ValueError(f"Cs must list the values to try, such as [1, 10, 100], not {Cs!r}.")
        return cls(learn, values)

    def __call__(self, better: Floats, worse: Floats) -> Any:
        return self.learn(better, worse, self.choose(better, worse))

    def choose(self, better: Floats, worse: Floats) -> Any:
        """The value with which the fewest held-out pairs are out of order. A tie in a pair counts half."""
        if len(self.Cs) == 1:
            return self.Cs[0]
        examples = Examples.comparisons(np.asarray(better, dtype=float), np.asarray(worse, dtype=float))
        folds = example_folds(examples, trial_seed.get())
        if not folds:
            raise ValueError(f"{len(examples)} comparisons are too few to hold some out and choose C.")
        with warnings.catch_warnings(action="ignore"):  # a poor C may well learn nothing, and then it loses
            chosen = choose_C(self._fit_each, folds, range(len(self.Cs)))  # by place: any value may be tuned
        errors, best = chosen.errors.to_numpy(), int(chosen.C)
        is_at_an_end = len(errors) > 2 and best in (0, len(errors) - 1)
        if is_at_an_end and errors[best] < _CLEARLY_LOWER * np.delete(errors, best).min():
            warnings.warn(f"C = {self.Cs[best]} did best, at the end of Cs. Try going further.", stacklevel=2)
        return self.Cs[best]

    def _fit_each(self, train: Examples, places: list[float]) -> Iterator["_Scoring"]:
        for place in places:
            yield _Scoring(scorer(self.learn(train.first.copy(), train.second.copy(), self.Cs[int(place)])))


@dataclass(frozen=True)
class _Scoring:
    """A function from rows to scores, as a candidate of `choose_C`. Only its errors can speak against it."""

    score: Callable[[Floats], Floats]

    def gaps(self, examples: Examples) -> Floats:
        return self.score(examples.first) - self.score(examples.second)

    def learned_nothing(self, examples: Examples) -> bool:
        return False

    def is_zero(self, examples: Examples) -> bool:
        return False

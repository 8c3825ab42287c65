"""Calling a reader's method: its answers are checked, and a setting is chosen as the paper's C is."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.model_selection import KFold

from aggfit.choquet import Examples, choose_C, example_folds
from aggfit.core import Floats
from aggfit.evaluation import N_FOLDS

trial_seed = ContextVar("trial_seed", default=0)
"""It deals the folds. As a context, it also reaches a tuned method that is called inside another."""
_CLEARLY_LOWER = 0.9
"""Errors are flat over decades of C, where chance alone often favours an end of the list."""


def scorer(learned: Any) -> Callable[[Any], Floats]:
    """What a method returned, as a function whose answers are checked."""
    predict = learned if callable(learned) else getattr(learned, "predict", None)
    if predict is None:
        raise TypeError(
            f"It returned a value of type {type(learned).__name__}, but must return a function from rows to "
            "scores, such as herin.model(m) or `lambda X: X @ w`."
        )

    def scores(rows: Any) -> Floats:
        values = np.asarray(predict(rows.copy()), dtype=float)
        if values.shape != (len(rows),):
            raise ValueError(f"Its scores for {len(rows)} rows have the shape {values.shape}, not one each.")
        if lacking := np.count_nonzero(~np.isfinite(values)):
            raise ValueError(f"Its scores are NaN or infinite for {lacking} of {len(rows)} rows.")
        return values

    return scores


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

    def choose(self, first: Floats, second: Floats) -> Any:
        """The value that errs least on held-out pairs, or if `second` holds scores, on held-out rows."""
        if len(self.Cs) == 1:
            return self.Cs[0]
        first, second = np.asarray(first, dtype=float), np.asarray(second, dtype=float)
        with warnings.catch_warnings(action="ignore"):  # a poor C may well learn nothing, and then it loses
            errors, best = (self._on_rows if second.ndim == 1 else self._on_pairs)(first, second)
        is_at_an_end = len(errors) > 2 and best in (0, len(errors) - 1)
        if is_at_an_end and errors[best] < _CLEARLY_LOWER * np.delete(errors, best).min():
            warnings.warn(f"C = {self.Cs[best]} did best, at the end of Cs. Try going further.", stacklevel=2)
        return self.Cs[best]

    def _on_pairs(self, better: Floats, worse: Floats) -> tuple[Floats, int]:
        folds = example_folds(Examples.comparisons(better, worse), trial_seed.get())
        if not folds:
            raise ValueError(f"{len(better)} comparisons are too few to hold some out and choose C.")
        chosen = choose_C(self._fit_each, folds, range(len(self.Cs)))  # by place: any value may be tuned
        return chosen.errors.to_numpy(), int(chosen.C)

    def _on_rows(self, X: Floats, y: Floats) -> tuple[Floats, int]:
        errors = np.zeros(len(self.Cs))
        for train, test in KFold(N_FOLDS, shuffle=True, random_state=trial_seed.get()).split(X):
            predictions = [scorer(self.learn(X[train], y[train], C))(X[test]) for C in self.Cs]
            errors += np.abs(predictions - y[test]).sum(axis=1)
        return errors, int(errors.argmin())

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

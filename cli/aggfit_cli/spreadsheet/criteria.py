"""What a workbook needs to know about each criterion, for either kind of model."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from aggfit import ChoquetModel, StableMean
from aggfit.core import Bools, Floats, criterion_name
from aggfit.means import NAMED_POWERS
from aggfit.scaling import Curve

Model = ChoquetModel | StableMean
Spellings = Mapping[Any, Mapping[Any, str | None]]
GapRule = Literal["unused", "needed", "average", "left out"]


@dataclass(frozen=True)
class SheetCriterion:
    """One input. `ends` are its worst and best value, and None if the model has no scaler."""

    name: str
    gap: GapRule
    average: float | None
    ends: tuple[float, float] | None
    end_slopes: tuple[float, float]
    """The utility's slope below the worst end and above the best. A slope of 0 clips."""
    curve: Curve | None
    words: list[str]
    unordered: bool
    peaked: bool
    spellings: Mapping[Any, str | None]
    """What else a cell may hold, and the word that this stands for. None is a gap."""

    @property
    def is_used(self) -> bool:
        return self.gap != "unused"

    def word_utilities(self) -> Floats:
        """What each word is worth. Unordered words are followed by the value of any other word."""
        assert self.ends is not None  # only a scaler knows words
        worst, best = self.ends
        places = np.arange(len(self.words) + self.unordered)
        scaled = np.full(len(places), 0.5) if best == worst else (places - worst) / (best - worst)
        return scaled if self.curve is None else self.curve(scaled)

    def hint(self) -> str:
        """What to type."""
        if self.gap == "unused":
            return "not used: may be empty"
        if self.words:
            return "a word from the list"
        if self.ends is None:
            return "a number"
        worst, best = self.ends
        span = f"{_rounded(min(self.ends))} to {_rounded(max(self.ends))}"
        if self.peaked or best == worst:
            return span
        return f"{span}\n{'higher' if best > worst else 'lower'} is better"


def _rounded(number: float) -> str:
    """Four significant digits at least, and no exponent for a large number."""
    return f"{number:.0f}" if abs(number) >= 1000 else f"{number:.4g}"


def criteria_of(model: Model, spellings: Spellings) -> list[SheetCriterion]:
    """In column order."""
    scaler = model.scaler
    curves = model.curves if isinstance(model, ChoquetModel) else None
    averages = model.averages if isinstance(model, ChoquetModel) and model.missing != "error" else None
    codes = (model.reading or {}).get("gap_codes", {})
    slopes = model.end_slopes
    criteria = []
    for place, (label, gap) in enumerate(zip(model.criteria, _gap_rules(model), strict=True)):
        criterion = SheetCriterion(
            name=criterion_name(label),
            gap=gap,
            average=None if averages is None else averages[place],
            ends=None if scaler is None else (scaler.worst_[place], scaler.best_[place]),
            end_slopes=(0.0, 0.0) if slopes is None else tuple(slopes[place].tolist()),
            curve=None if curves is None else curves[place],
            words=[] if scaler is None else scaler.levels_.get(label, []),
            unordered=scaler is not None and label in scaler.unordered_,
            peaked=scaler is not None and label in scaler.peaked_,
            spellings={**dict.fromkeys(codes.get(label, ())), **spellings.get(label, {})},
        )
        criteria.append(criterion)
    return criteria


def tiers_of(mean: StableMean) -> Floats:
    """A row for the weights, and one for each fallback."""
    return np.array([mean.weights, *mean.fallback_weights])


def power_of(mean: StableMean) -> float:
    """The p of the generator tᵖ, where 0 stands for ln t."""
    if callable(mean.generator):
        raise ValueError(
            "A mean with your own generator function can't be a workbook. Use a named generator or a power."
        )
    return NAMED_POWERS[mean.generator] if isinstance(mean.generator, str) else float(mean.generator)


def _gap_rules(model: Model) -> list[GapRule]:
    if isinstance(model, StableMean):
        return ["left out" if used else "unused" for used in tiers_of(model).sum(axis=0) > 0]
    is_stable = model.missing == "stable" and model.is_monotone() is not False
    # A stable gap has a closed form unless it is inside a joint term, where the library bisects.
    interacts: Bools = np.asarray(model.signs[np.count_nonzero(model.signs, axis=1) > 1].any(axis=0))
    rules: list[GapRule] = []
    for place in range(len(model.criteria)):
        if not model.signs[:, place].any():
            rules.append("unused")
        elif model.missing == "average":
            rules.append("average")
        elif is_stable and not interacts[place]:
            rules.append("left out")
        else:
            rules.append("needed")
    return rules

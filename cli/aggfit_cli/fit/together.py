"""The criteria that act together, where held-out rows and the refits both bear that out."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from aggfit import ChoquetModel
from aggfit.evaluation import interval
from aggfit_cli.fit.certainty import LEVEL
from aggfit_cli.fit.models import Fitted

_SMALLEST = 0.1
"""A term with less than this share of the total mass is not worth a sentence."""
_MOST = 0.6


@dataclass(frozen=True)
class Together:
    names: list[str]
    needs_all: bool
    """Otherwise they stand in for each other."""
    is_strict: bool
    """Whether this term is most of what each adds, so that they do little outside it."""


def together(formula: Fitted, others: list[Fitted]) -> list[Together]:
    """The largest terms first. Other terms can cancel one, so each pair in it must interact its way."""
    model = formula.model
    if not isinstance(model, ChoquetModel):
        return []
    signs, masses = model.signs, model.coefficients
    smallest = _SMALLEST * abs(masses.sum())
    large = ((signs != 0).sum(axis=1) > 1) & (abs(masses) >= smallest)
    if not large.any():
        return []
    point, *refitted = (
        each.model.interactions().to_numpy()
        for each in (formula, *others)
        if isinstance(each.model, ChoquetModel)
    )
    low, high = interval(point, refitted, LEVEL)
    found: list[Together] = []
    for term in sorted(np.flatnonzero(large), key=lambda term: -abs(masses[term])):
        places = np.flatnonzero(signs[term])
        pairs = tuple(np.transpose(list(combinations(places, 2))))
        names = [str(model.criteria[place]) for place in places]
        needs_all = bool(masses[term] * signs[term].sum() > 0)
        is_clear = (low[pairs] > 0 if needs_all else high[pairs] < 0).all()
        # The mass that the interactions imply. The term's own depends on how the formula is written.
        mass = abs(point[pairs]).min() * (len(places) - 1)
        if is_clear and mass >= smallest and all(names != each.names for each in found):
            is_strict = mass / len(places) >= _MOST * model.shapley()[names].max()
            found.append(Together(names, needs_all, bool(is_strict)))
    return found

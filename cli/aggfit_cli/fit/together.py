"""The criteria that act together, where held-out rows and the refits both bear that out."""

from dataclasses import dataclass

import numpy as np

from aggfit import ChoquetModel
from aggfit.evaluation.bootstrap import interval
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
    """Whether this term is most of what they add, so that they do little outside it."""


def together(formula: Fitted, others: list[Fitted]) -> list[Together]:
    """The largest terms first. Other terms can cancel one, so each pair in it must interact its way."""
    model = formula.model
    if not isinstance(model, ChoquetModel):
        return []
    signs, masses = model.signs, model.coefficients
    large = ((signs != 0).sum(axis=1) > 1) & (abs(masses) >= _SMALLEST * abs(masses.sum()))
    if not large.any():
        return []
    point, *refitted = (
        each.model.interactions().to_numpy().ravel()
        for each in (formula, *others)
        if isinstance(each.model, ChoquetModel)
    )
    low, high = (end.reshape(len(model.criteria), -1) for end in interval(point, refitted, LEVEL))
    found: list[Together] = []
    for term in sorted(np.flatnonzero(large), key=lambda term: -abs(masses[term])):
        places = np.flatnonzero(signs[term])
        names = [str(model.criteria[place]) for place in places]
        needs_all = bool(masses[term] * signs[term].sum() > 0)
        is_clear = (low > 0 if needs_all else high < 0)[np.ix_(places, places)] | np.eye(
            len(places), dtype=bool
        )
        if is_clear.all() and all(names != each.names for each in found):
            # Of two criteria, −min is max less both, so there the sign doesn't change the share.
            share = (abs(masses[term]) if len(places) == 2 else masses[term]) / model.shapley()[names].sum()
            found.append(Together(names, needs_all, bool(share >= _MOST)))
    return found

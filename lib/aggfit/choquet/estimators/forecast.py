"""Say before a fit starts that it will take many minutes.

The time is (fits) × (a cost for each example + a cost for each coalition). The costs are rounded from
`make bench`, on one core. They tell seconds from many minutes, and can be several times out.
"""

from aggfit.choquet.capacity.coalitions import count_coalitions
from aggfit.choquet.learners.contract import Settings
from aggfit.choquet.learners.examples import Examples
from aggfit.choquet.learners.penalised.problem import count_candidates
from aggfit.core.cost import MANY_MINUTES, warn_of_wait

_SECONDS_PER_EXAMPLE = 1.4e-4
_SECONDS_PER_COALITION = {"reweighted_l2": 4e-7, "l1": 4e-7, "l2": 4e-7}
"""For the learners that go through every coalition."""
_MONOTONE_FACTOR = 100
_FITS_TO_CHOOSE_C = 6
"""Cross-validation makes more fits than this, but they are smaller and share work."""


def warn_if_slow(examples: Examples, settings: Settings, *, chooses_C: bool, n_models: int = 0) -> None:
    """`n_models` is the number of further fits that an ensemble will make."""
    fits = 1 + _FITS_TO_CHOOSE_C * chooses_C + n_models
    for_examples = fits * _SECONDS_PER_EXAMPLE * len(examples)
    for_coalitions = 0.0
    if rate := _SECONDS_PER_COALITION.get(settings.method):
        # The cap keeps the count within a float's range.
        coalitions = min(count_coalitions(examples.n, settings.max_order, examples.terms.signs), 2**64)
        for_coalitions = fits * rate * coalitions * (_MONOTONE_FACTOR if settings.monotone else 1)
    seconds = for_examples + for_coalitions
    if seconds < MANY_MINUTES:
        return

    if rate:
        count_candidates(examples, settings)  # what can't be done at all gets an error, and no forecast
    if for_coalitions > for_examples:
        work = f"A {'monotone ' if settings.monotone else ''}fit of {examples.n} criteria"
        options = ['method="search"', "a small max_order"]
    else:
        work = f"A fit to {len(examples):,} examples"
        options = ["a sample of them"] + ['method="search"'] * chooses_C
    options += ["one value of C"] * chooses_C + ["a smaller n_models"] * bool(n_models)
    warn_of_wait(work, seconds, options, stacklevel=6)

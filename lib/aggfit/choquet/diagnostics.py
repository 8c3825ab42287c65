"""The warnings of a Choquet fit."""

from aggfit.choquet.learners.contract import Fit
from aggfit.choquet.learners.examples import Examples


class CriteriaWarning(UserWarning):
    """The rows contradict what you said of a criterion, or can't bear it out."""


class NothingLearnedWarning(UserWarning):
    """The fit found no usable signal."""


def why_nothing_learned(fit: Fit, examples: Examples, fixed_C: float | None) -> str:
    backwards = "the criteria may run the wrong way (see CriteriaScaler's lower_is_better)"
    if not examples.target.any():
        cause = "No example puts one alternative above another"
    elif not examples.spread:
        cause = "The alternatives do not differ on any criterion"
    elif fit.masses.sum() * examples.spread < -1e-6:
        cause = f"Higher values go with worse results: {backwards}, or the order given may be reversed"
    elif fixed_C is not None:
        cause = f'C={fixed_C:g} is probably too small: raise it or use C="cv". Failing that, {backwards}'
    else:
        cause = f"The examples may be noise or contradict each other, or {backwards}"
    return f"Nothing was learned, so the model has no terms, and predicts a constant. {cause}."

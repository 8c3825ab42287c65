"""Signs that the data do not suit a Choquet integral, put into words."""

import numpy as np
from scipy.special import stdtrit

from aggfit.choquet.learners.problem import Examples, Fit
from aggfit.core.arrays import Floats
from aggfit.core.inputs import Criteria


class CriteriaWarning(UserWarning):
    """The criteria seem not to share a scale, or one seems to run the wrong way."""


class NothingLearnedWarning(UserWarning):
    """The fit found no usable signal, so the model is the equal-weight mean."""


def differing_ranges(X: Floats, criteria: Criteria) -> str | None:
    """A message if two columns are plainly in different units."""
    low, high = X.min(axis=0), X.max(axis=0)
    varying = np.flatnonzero(low < high)
    if len(varying) < 2:
        return None
    low, high = low[varying], high[varying]
    size, span = np.maximum(-low, high), high - low
    # In a few rows, columns of one scale can differ in many ways by chance.
    enough = len(X) >= 10
    if size.max() > (4 if enough else 20) * size.min():
        odd = size.argmin(), size.argmax()
    elif enough and span.max() > 20 * span.min():
        odd = span.argmin(), span.argmax()
    elif enough and high.min() < low.max():
        odd = high.argmin(), low.argmax()
    else:
        return None
    first, second = (f"{criteria[varying[i]]!r} spans {low[i]:.4g} to {high[i]:.4g}" for i in odd)
    return (
        f"The columns' ranges differ: {first}, but {second}. A Choquet integral takes minima across "
        "criteria, so they must share a scale. If they don't, pass scaler=CriteriaScaler()."
    )


def wrong_way(X: Floats, response: Floats, weight: Floats, criteria: Criteria) -> str | None:
    """A message if, with the other columns held fixed, a column clearly lowers the response.

    The test is a regression through the origin, on independent rows: centred ones, or differences.
    """
    spare = len(X) - X.shape[1] - 1
    if spare < 3:
        return None
    root = np.sqrt(weight / weight.max())
    X, response = X * root[:, None], response * root
    norms = np.linalg.norm(X, axis=0)
    X = X / np.where(norms > 1e-12 * norms.max(), norms, np.inf)
    inverse = np.linalg.pinv(X.T @ X, rcond=1e-10, hermitian=True)
    effect = inverse @ (X.T @ response)
    error = np.sqrt(np.abs(np.diag(inverse)) * np.sum((response - X @ effect) ** 2) / spare)
    significant = effect < stdtrit(spare, 1e-3 / len(criteria)) * error
    sizeable = effect < -0.1 * np.linalg.norm(response)
    names = [criteria[i] for i in np.flatnonzero(significant & sizeable)]
    if not names:
        return None
    return (
        f"The column(s) {names} seem to run the wrong way: a higher value goes with a worse result. "
        "If lower is better there, say so with CriteriaScaler's lower_is_better. If a scaler already "
        "gives their direction or levels, check it."
    )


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
    return (
        "Nothing was learned: the masses total about zero, or less, so the model is the equal-weight mean. "
        f"{cause}."
    )

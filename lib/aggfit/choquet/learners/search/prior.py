"""What the search believes before it sees an answer.

Each belief has a free parameter that is sampled along with the model, so the data decide whether
coalitions are small or large, criteria interact or not, masses are alike in sign or not, and answers are
careful or noisy.
"""

from math import lgamma, log, pi

import numpy as np
from scipy.special import gammaln, softmax, xlogy

from aggfit.core.arrays import Floats
from aggfit.core.compiled import compiled

MEAN = 0
"""A kind of term beside MIN and MAX: the mean of its criteria, which is additive.

Every term has a price. Without means, min(a, b, c) would be a cheap stand-in for three small weights, and a
table that has no interaction would seem to show one.
"""
SHARES_OF_MEANS = (0.02, 0.5, 0.98)
TERM_ODDS = 0.9
"""A model of k + 1 terms is this much as likely as one of k."""
POSITIVE = 2.0
NEGATIVE = 0.25
"""Imaginary masses of each sign seen beforehand: more of a criterion is usually better."""
SHARPNESS_MEDIAN = 2.0
SHARPNESS_SPREAD = 1.5
"""Log-normal belief on a typical mass, in log-odds per standard deviation of the criteria."""


def log_coalition_counts(n: int) -> Floats:
    """log C(n, k) for k = 0..n."""
    k = np.arange(n + 1)
    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)


def size_laws(n: int, max_order: int) -> Floats:
    """Equally likely laws for a coalition's size: `laws[j, k]` is the chance of size k under law j.

    Each mixes single criteria, a bump around a typical size, and a thin tail that allows every size.
    """
    sizes = np.arange(1, max_order + 1)
    tail = sizes**-2.0 / np.sum(sizes**-2.0)
    log_ways = log_coalition_counts(n - 1)[:max_order]
    laws = []
    for typical in np.geomspace(min(1.5, max_order), max(1, 0.9 * max_order), 12):
        share = (typical - 1) / max(n - 1, 1)
        bump = softmax(log_ways + xlogy(sizes - 1, share) + xlogy(n - sizes, 1 - share))
        for singles in (0.0, 0.5, 0.95):
            law = singles * (sizes == 1) + (1 - singles) * (0.95 * bump + 0.05 * tail)
            laws.append(np.r_[0.0, law])
    return np.array(laws)


def kind_laws(signs: tuple[int, ...]) -> Floats:
    """`laws[j, kind]` is the chance of that kind of term under law j. Without `signs`, all are means."""
    laws = np.zeros((len(SHARES_OF_MEANS), 3))
    laws[:, MEAN] = SHARES_OF_MEANS if signs else 1
    for sign in signs:
        laws[:, sign] = (1 - laws[:, MEAN]) / len(signs)
    return laws


@compiled(part_of_a_loop=True)
def log_signs(count: int, negatives: int) -> float:
    """Of there being `count` terms, with this many negative ones in a given order."""
    signs = lgamma(NEGATIVE + negatives) + lgamma(POSITIVE + count - negatives)
    return count * log(TERM_ODDS) + signs - lgamma(POSITIVE + NEGATIVE + count)


@compiled(part_of_a_loop=True)
def log_magnitude(mass: float, sharpness: float) -> float:
    """The half-normal density of a mass's size."""
    return -0.5 * (mass / sharpness) ** 2 - log(sharpness) + 0.5 * log(2 / pi)


@compiled(part_of_a_loop=True)
def log_sharpness(sharpness: float) -> float:
    """The density of log(sharpness), up to a constant."""
    return -0.5 * (log(sharpness / SHARPNESS_MEDIAN) / SHARPNESS_SPREAD) ** 2

"""How many answers pairs are worth, and what the search makes of a small table that has no interaction."""

import numpy as np
import pytest

from aggfit import ChoquetRanker
from aggfit.choquet.learners.examples import Examples
from aggfit.choquet.learners.search.posterior import independent_share


def all_pairs(X, y):
    better, worse = np.nonzero(y[:, None] > y)
    return Examples.comparisons(X[better], X[worse])


@pytest.mark.parametrize(("classes", "answers_per_row"), [(2, 0.5), (300, 1.5)])
def test_the_pairs_of_pure_noise_are_worth_what_theory_gives(classes, answers_per_row):
    """The variance of a row's standing is 1/4 for two classes and 1/3 for ranks, as in Wilcoxon's test."""
    X = np.random.default_rng(0).normal(size=(300, 5))
    pairs = all_pairs(X, np.arange(300) % classes)
    assert independent_share(pairs) * len(pairs) / 300 == pytest.approx(answers_per_row, rel=0.15)


def test_pairs_that_share_no_alternative_count_in_full_whatever_their_weights():
    rng = np.random.default_rng(0)
    pairs = Examples.comparisons(*rng.random((2, 200, 4)), weight=rng.uniform(1, 30, 200))
    assert independent_share(pairs) == pytest.approx(1)


def test_criteria_that_copy_each_other_or_never_vary_change_little():
    X = np.random.default_rng(0).normal(size=(100, 3))
    y = X.sum(axis=1) + np.random.default_rng(1).normal(size=100)
    padded = np.c_[X, X[:, 0], np.ones(100)]
    assert independent_share(all_pairs(padded, y)) == pytest.approx(
        independent_share(all_pairs(X, y)), rel=0.05
    )


def test_many_small_weights_are_kept_and_not_lumped_into_joint_terms():
    joint, used = [], []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        X = rng.random((100, 8))
        y = X.sum(axis=1) + rng.normal(0, 0.8, 100) > 4
        model = ChoquetRanker("search", monotone=True, backend="open").fit(X, y).model_
        joint.append(np.abs(model.coefficients[np.count_nonzero(model.signs, axis=1) > 1]).sum())
        used.append(model.signs.any(axis=0).sum())
    assert np.mean(joint) < 0.2
    assert np.mean(used) > 7.5

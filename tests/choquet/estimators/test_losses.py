from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import expit
from scipy.stats import logistic

from aggfit.choquet.capacity.terms import TERMS
from aggfit.choquet.estimators.smooth import Cells, Held, Shape, Shapes, SmoothStep
from aggfit.evaluation.losses import ClassLoss, PairLoss, ScoreLoss

ROWS = 12
KNOTS = np.array([0, 0.2, 0.7, 1])
seeds = st.integers(0, 10_000)


def tent(knots, peak):
    return replace(Shape.straight(knots), parameters=np.arange(len(knots)) == peak).peaked()


def losses(rng):
    weight = rng.uniform(0.5, 2, ROWS)
    return {
        "pairs": PairLoss(np.arange(ROWS), rng.permutation(ROWS), rng.choice([0.5, 1], ROWS), weight),
        "scores": ScoreLoss(rng.normal(size=ROWS), intercept=True, weight=np.linspace(0.5, 2, ROWS)),
        "classes": ClassLoss(np.arange(ROWS) % 4, weight),
    }


def test_each_loss_is_minus_its_log_likelihood():
    rng = np.random.default_rng(0)
    pairs, scored, classes = losses(rng).values()
    scores = rng.normal(size=ROWS)

    wins = expit(scores[pairs.first] - scores[pairs.second])
    expected = pairs.wins * np.log(wins) + (1 - pairs.wins) * np.log(1 - wins)
    assert pairs(scores, pairs.start()).loss == pytest.approx(-pairs.weight @ expected)

    expected = logistic.logpdf(scored.target, scores + 0.3, 1.005)
    assert scored(scores, np.array([0.3, 0])).loss == pytest.approx(-scored.weight @ expected)

    below = logistic.cdf([-np.inf, -1, 0, 1, np.inf], scores[:, None])
    chance = np.diff(below)[np.arange(ROWS), classes.level]
    assert classes(scores, np.array([-1.0, 0, 0])).loss == pytest.approx(-classes.weight @ np.log(chance))


@given(seeds, st.sampled_from(["pairs", "scores", "classes"]), st.sampled_from([None, *TERMS]))
def test_the_smooth_steps_gradient_is_that_of_finite_differences(seed, kind, terms):
    rng = np.random.default_rng(seed)
    X = rng.random((ROWS, 3))
    rising, peaked, free = (np.linspace(0, 1, count) ** 2 for count in rng.integers(3, 7, size=3))
    shapes = [Shape.straight(rising), tent(peaked, 1), Shape(free, rng.normal(size=len(free)))]
    held = terms and Held(TERMS[terms], np.array([[1, 1, 0], [0, 1, 1]], dtype=bool), np.array([0.7, 0.3]))
    cells = Cells(rng.uniform(0, 0.1, X.shape), rng.uniform(0.5, 0.9, X.shape))
    step = SmoothStep(X, shapes, cells, held, losses(rng)[kind], monotone=True)
    point = step.start()
    point += rng.normal(0, 0.3, len(point))

    nudges = 1e-7 * np.eye(len(point))
    expected = [
        (step.objective(point + nudge)[0] - step.objective(point - nudge)[0]) / 2e-7 for nudge in nudges
    ]
    assert_allclose(step.objective(point)[1], expected, rtol=1e-4, atol=1e-4)


@given(seeds, st.integers(1, 2))
def test_any_parameters_give_a_curve_of_the_right_shape(seed, peak):
    parameters = np.random.default_rng(seed).normal(0, 3, 3)
    rising = Shape(KNOTS, parameters, Shape.straight(KNOTS).signs).curve().values
    peaked = Shape(KNOTS, parameters, tent(KNOTS, peak).signs).curve().values
    assert (rising[0], rising[-1]) == (0, 1)
    assert (np.diff(rising) >= 0).all()
    assert (peaked.min(), peaked[peak]) == (0, 1)
    assert (np.diff(peaked[: peak + 1]) >= 0).all()
    assert (np.diff(peaked[peak:]) <= 0).all()


def test_shapes_of_unlike_lengths_keep_their_own_values():
    words = Shape(np.array([0, 0.5, 1]), np.array([3.0, 5, 4]))  # no word is worth the padding's zero
    shapes = [words, Shape.straight(KNOTS), tent(np.array([0, 0.5, 1]), 1)]
    table = Shapes(shapes)
    values = table.values(np.concatenate([shape.parameters for shape in shapes]))
    assert_allclose(values[table.is_knot], [0, 1, 0.5, *KNOTS, 0, 1, 0])

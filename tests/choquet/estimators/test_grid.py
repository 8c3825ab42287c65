from types import SimpleNamespace

import numpy as np
import pytest

from aggfit.choquet import Examples, Fold, Grid, choose_C


def tried(errors):
    """The errors that are asked for, where C = 10 ** (k / 2) has errors[k], or else 1."""
    examples = Examples.scores(np.eye(2), np.array([0.0, 1.0]))

    def fit(C):
        error = errors.get(round(2 * np.log10(C)), 1)
        answers = {"learned_nothing": lambda _: False, "is_zero": lambda _: False}
        return SimpleNamespace(gaps=lambda test: test.target + error, **answers)

    chosen = choose_C(lambda _, Cs: map(fit, Cs), [Fold(examples, examples)], Grid([0, 1, 2, 3], 2, 1.0))
    return chosen.errors.tolist()


def test_noise_on_a_plateau_does_not_hide_a_better_C():
    assert min(tried({0: 0.0722, 1: 0.0723, 2: 0.0724, 3: 0.054})) == pytest.approx(0.054)


def test_a_clear_rise_spares_the_costly_fits():
    assert tried({0: 0.05, 1: 0.06, 2: 0.07, 3: 0.08}) == pytest.approx([1, 0.05, 0.06])

import numpy as np
import pytest

from aggfit.core.inputs import require_count, require_fraction, seed_from


@pytest.mark.parametrize("value", [True, np.True_, 0, 1.0, "1", None])
def test_a_count_is_a_whole_number(value):
    with pytest.raises(ValueError, match=r"^k must be a whole number, 1 or more"):
        require_count("k", value)


@pytest.mark.parametrize("value", [0, 1, np.nan, "0.5", None])
def test_a_fraction_is_strictly_between_0_and_1(value):
    with pytest.raises(ValueError, match=r"^level must be between 0 and 1"):
        require_fraction("level", value, 0.9)


def test_every_kind_of_random_state_repeats():
    assert (seed_from(None), seed_from(np.int64(7))) == (0, 7)
    for kind in (np.random.RandomState, np.random.default_rng):
        assert seed_from(kind(1)) == seed_from(kind(1)) != seed_from(kind(2))

"""Columns that are nearly copies or sums of each other get one doubt, and it names the right one to drop."""

import numpy as np
import pandas as pd
import pytest

from aggfit_cli.advice import Doubt


@pytest.fixture
def rows():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(50, 10, (150, 4)).round(2), columns=["a", "b", "c", "other"])
    return X.assign(y=X @ [3, 1, 1, -2] + rng.normal(0, 8, 150), slip=rng.normal(0, 0.2, 150))


def doubts(plan):
    return [str(choice) for choice in plan.choices if isinstance(choice, Doubt)]


@pytest.mark.parametrize("slip", [0, 1])
@pytest.mark.parametrize("place", [0, 4])
def test_a_total_is_named_once_and_its_parts_keep_their_directions(rows, plan_of, slip, place):
    rows.insert(place, "total", rows["a"] + rows["b"] + rows["c"] + slip * rows.pop("slip"))
    plan = plan_of(rows)
    (doubt,) = doubts(plan)
    assert doubt.startswith("total: ") and "sum of a, b, c." in doubt and "--ignore total." in doubt
    assert [c.name for c in plan.criteria if c.direction != "higher"] == ["other"]
    assert doubts(plan_of(rows, ignore=["total"])) == doubts(plan_of(rows, use=["total"])) == []


def test_a_copy_may_run_the_other_way_in_other_units(rows, plan_of):
    plan = plan_of(rows.assign(again=900 - 7 * (rows["b"] + rows["slip"])).drop(columns="slip"))
    (doubt,) = doubts(plan)
    assert doubt.startswith("again: nearly a copy of b.")
    assert [c.name for c in plan.criteria if c.direction != "higher"] == ["other", "again"]


def test_columns_that_are_only_correlated_or_too_few_to_tell_are_left_alone(rows, plan_of):
    rows = rows.drop(columns="slip")
    assert "nearly" not in str(doubts(plan_of(rows.assign(b=rows["b"] + 2 * rows["a"]))))
    noise = pd.DataFrame(np.random.default_rng(0).random((12, 11)), columns=[*"abcdefghij", "y"])
    assert "nearly" not in str(doubts(plan_of(noise)))

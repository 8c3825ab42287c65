"""A reader can put each row in its class by hand, and is told of a class that no row can get."""

import re

import numpy as np
import pandas as pd
import pytest

from aggfit import ChoquetModel, CriteriaScaler
from aggfit.core.outputs import Classes
from aggfit_cli.fit.classes import never_predicted
from aggfit_cli.formula import Formula


def test_the_printed_cut_offs_give_the_predicted_classes(fitted, predicted):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.random((600, 2)), columns=["a", "b"])
    felt = rows["a"] + rows["b"] + rng.normal(0, 0.2, 600)
    rows["grade"] = pd.cut(felt, [-9, 0.7, 1.2, 1.22, 9], labels=["poor", "fair", "good", "top"])
    run = fitted(rows, "--target", "grade", "--levels", "grade: dire, poor, fair, good, top")

    steps = re.findall(r"then (\w+) above (\d\.\d+)", run.report)
    labels, cut_offs = zip(("poor", "-inf"), *dict(steps).items(), strict=True)
    assert labels == ("poor", "fair", "top")
    for table in (run.predictions, predicted(run.folder, rows)):
        by_hand = pd.cut(table["score"], [*map(float, cut_offs), np.inf], labels=labels)
        assert by_hand.tolist() == table["predicted_class"].tolist()
    assert [band["possible"] for band in run.summary["classes"]] == [True, True, False, True]
    assert "good can never be predicted. Another class" in run.told
    assert "dire can never be predicted. No row" in run.told


@pytest.mark.parametrize(
    ("cut_offs", "expected"),
    [
        ([0.3, 0.6], []),
        ([0.3, 1.2], ["2 is predicted for none of these rows"]),
        ([-0.1, 0.6], ["0 is predicted for none of these rows"]),
        ([0.5, 0.5], ["1 can never be predicted"]),
    ],
)
def test_a_class_that_no_row_gets(table, plan_of, cut_offs, expected):
    plan = plan_of(table.assign(y=table.index % 3))
    scaler = CriteriaScaler().fit(plan.table)
    model = ChoquetModel({"a": 0.5, ("b", "c"): 0.5}, ["a", "b", "c"], scaler)
    formula = Formula(model.with_output(Classes(np.arange(3), cut_offs, 10, cut_offs)))
    assert [doubt.decision for doubt in never_predicted(plan, formula)] == expected

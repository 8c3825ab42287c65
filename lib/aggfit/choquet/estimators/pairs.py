"""Check the comparisons that a user gives."""

from typing import Any

import numpy as np
import pandas as pd

from aggfit.choquet.learners.problem import Examples
from aggfit.core.arrays import Bools
from aggfit.core.inputs import Criteria, criteria_table, row_values, weight_vector
from aggfit.scaling.scaler import CriteriaScaler, fit_scaler, scaled_matrix


def checked_pairs(
    better: Any, worse: Any, sample_weight: Any, indifferent: Any, scaler: Any
) -> tuple[Examples, Criteria, CriteriaScaler | None]:
    """The pairs as scaled examples, their criteria, and a clone of `scaler` fitted on both sides."""
    first, second = criteria_table(better, name="better"), criteria_table(worse, name="worse")
    if first.shape != second.shape:
        raise ValueError(
            f"better has shape {first.shape} but worse has shape {second.shape}. "
            "Give both one row per comparison and the same columns."
        )
    criteria = tuple((first if hasattr(better, "columns") else second).columns.tolist())
    sides = {
        name: criteria_table(side, name=name, criteria=criteria)
        for name, side in (("better", better), ("worse", worse))
    }
    scaler = fit_scaler(scaler, pd.concat(sides))
    matrices = [scaled_matrix(side, criteria, scaler, name=name) for name, side in sides.items()]
    weight, tied = weight_vector(sample_weight, len(first)), _indifference_mask(indifferent, len(first))
    return Examples.comparisons(matrices[0], matrices[1], weight, tied), criteria, scaler


def _indifference_mask(indifferent: Any, n_pairs: int) -> Bools:
    if indifferent is None:
        return np.zeros(n_pairs, dtype=bool)
    flags = row_values(indifferent, n_pairs, "indifferent")
    for row in np.flatnonzero(~flags.astype(object).isin([0, 1]))[:1]:
        raise ValueError(
            f"indifferent must be True or False for each pair, but row {row} has {flags.tolist()[row]!r}."
        )
    return flags.to_numpy(dtype=bool, copy=True)

"""Read the fields that `ChoquetModel.save` wrote. docs/files.md describes them."""

import numpy as np

from aggfit.choquet.capacity.coalitions import MAX, signed
from aggfit.choquet.model.integral import ChoquetModel
from aggfit.choquet.model.outputs import output_from_fields
from aggfit.core import saved
from aggfit.core.arrays import Members
from aggfit.scaling.fields import curves_from_fields, scaler_from_fields


def choquet_from_fields(fields: saved.Fields) -> ChoquetModel:
    """The model that a file holds."""
    criteria = saved.criteria_of(fields)
    saved.require_fields(fields, "scaler", "coalitions", "masses")
    scaler = scaler_from_fields(fields["scaler"], criteria, fields["version"])
    members = _members(fields["coalitions"], len(criteria))
    masses = saved.as_numbers(fields["masses"], "masses", len(members))
    if fields["version"] == 1:
        return ChoquetModel.from_terms(members, masses, criteria, scaler)

    if "max_masses" in fields or "max_coalitions" in fields:
        saved.require_fields(fields, "max_coalitions", "max_masses")
        maxima = signed(_members(fields["max_coalitions"], len(criteria)), MAX)
        members = np.vstack([members, maxima])
        masses = np.r_[masses, saved.as_numbers(fields["max_masses"], "max_masses", len(maxima))]
    saved.require_fields(fields, "terms", "curves", "missing", "averages", "output")
    averages = fields["averages"]
    model = ChoquetModel.from_terms(
        members,
        masses,
        criteria,
        scaler,
        curves=curves_from_fields(fields["curves"]),
        terms=fields["terms"],
        missing=fields["missing"],
        averages=None if averages is None else saved.as_numbers(averages, "averages", len(criteria)),
    )
    return model.with_output(output_from_fields(fields["output"]))


def _members(field: object, n_criteria: int) -> Members:
    coalitions = saved.as_list(field, "coalitions")
    members = np.zeros((len(coalitions), n_criteria), dtype=bool)
    for row, places in zip(members, coalitions, strict=True):
        in_range = isinstance(places, list) and all(type(i) is int and 0 <= i < len(row) for i in places)
        saved.require(in_range and 0 < len(set(places)) == len(places), f"{places!r} is not a coalition")
        row[places] = True
    saved.require(len(set(map(frozenset, coalitions))) == len(coalitions), "a coalition appears twice")
    return members

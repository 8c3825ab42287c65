"""What every saved model shares: the JSON file, its labels, and checks of its fields.

A file is one JSON object. Each model writes and reads its own fields, and each version adds some.

Version 1
    format, version       "aggfit", and the number
    criteria              the labels, in column order
    model                 "choquet" or "stable_mean"
    coalitions, masses    Choquet: each term's criteria, by position from 0, and its Möbius mass
    generator             mean: a name or a power
    weights               mean: one for each criterion
    fallback_weights      mean: a list of further weightings
    scaler                null, or an object:
      .worst, .best       for each criterion, the values that become 0 and 1
      .levels             for each criterion, null or its words, which count from 0
      .parameters         the scaler's arguments, so that it can be fitted again

    Labels keep their types. Text and numbers are as they are, and the others are {"tuple": [...]},
    {"date": "2024-01-31"} and {"timestamp": "2024-01-31T12:00:00"}. A dict among the scaler's arguments is
    {"dict": [[key, value], ...]}.

Version 2, for a Choquet model
    terms                 "min" or "product"
    curves                null, or for each criterion {"knots": [...], "values": [...]}. Straight lines join
                          the points. Knots are scaled values, rising from 0 to 1. Values are in [0, 1]
    missing               "error", "stable" or "average"
    averages              null, or each criterion's mean utility. They fill gaps under "average", and a row
                          with no values under "stable"
    output                null, or an object whose `kind` is "line" or "classes":
      .intercept, .scale  line: the prediction is intercept + scale × score
      .labels             classes: worst first
      .label_type         classes: their NumPy type, such as "int64", "bool", "str" or "object"
      .thresholds         classes: a score above k of these gets label k, counted from 0
      .cuts, .sharpness   classes: P(class > k) = 1 / (1 + exp(−sharpness × (score − cuts[k])))
    scaler.shapes         for each criterion, null, "unordered" or "peaked"

    A cell is scaled, goes through its curve, and is filled if it is a gap. The terms then give the score, and
    the output the prediction. An unordered column of k words has `worst` 0 and `best` k. So word j scales to
    j/k and any other word to 1, and its curve has k + 1 knots.

Version 3, from which on an unknown field is refused
    max_coalitions, max_masses
                          the maxima, if there are any. `coalitions` holds the minima and single criteria
    output                a mean may have a line too
    reading               what `aggfit predict` needs. The command always writes it, if only as {}:
      .gap_codes          by criterion, the values that mark a gap. A loaded model reads them so too
      .ranges             by criterion, the fit's lowest and highest number, unless they are the scaler's ends
      .line               classes: the intercept and scale of the column `prediction`
      .sharpness, .at_random
                          choices: among k alternatives, a probability is
                          (1 − at_random) × softmax(sharpness × score) + at_random / k
      .label              choices: the column that says which alternative a row is
      other keys          the command's settings that bear on new rows, such as `group`, `available`, and
                          `weight` for the shares

Version 4
    scaler.open_ended     for each criterion, whether it goes on past its ends. Older files clip all
    reading.units         by criterion, the unit of its numbers, or "" for none. Older files take any
    output.columns        classes: the labels' places in `predict_proba`. Older files give them worst first
"""

import datetime
import json
import math
import os
from collections.abc import Collection, Hashable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from aggfit.core.arrays import Floats
from aggfit.core.atomic import write_text
from aggfit.core.inputs import Criteria, criteria_tuple

FORMAT = "aggfit"
NEWEST_VERSION = 4
_FIELDS = {
    *("format", "version", "criteria", "model", "scaler", "output", "reading"),
    *("coalitions", "masses", "max_coalitions", "max_masses", "terms", "curves", "missing", "averages"),
    *("generator", "weights", "fallback_weights"),
}
"""A format may grow by new fields, so a release must refuse one that it doesn't know."""

Fields = dict[str, Any]
"""A JSON object. In a file that is being read, a value may be anything."""


def write(
    path: str | os.PathLike[str], criteria: Criteria, fields: Fields, *, reading: Fields | None
) -> None:
    """Write a model's fields, one to a line. The file is replaced in one step, or left as it was."""
    document = {"format": FORMAT, "version": NEWEST_VERSION, "criteria": encode(list(criteria)), **fields}
    document |= {} if reading is None else {"reading": reading}
    lines = [f' "{key}": {json.dumps(value, allow_nan=False)}' for key, value in document.items()]
    write_text(Path(path).expanduser(), "{\n" + ",\n".join(lines) + "\n}\n")


def read(path: str | os.PathLike[str]) -> Fields:
    """A file's fields, once it is known to be a saved model in a format that this release reads."""
    name = os.fspath(path)
    try:
        fields = json.loads(Path(path).expanduser().read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(
            f"{name} is damaged, or is not a saved model: it is not JSON ({error}). Save the model again."
        ) from None
    if not isinstance(fields, dict) or fields.get("format") != FORMAT:
        raise ValueError(f"{name} is not a saved aggfit model. Give a file that model.save wrote.")
    version = fields.get("version")
    if type(version) is not int or version < 1:
        raise damaged(path, f"its format version is {version!r}")
    if version > NEWEST_VERSION:
        raise ValueError(
            f"{name} has format version {version}, which is newer than the version {NEWEST_VERSION} that "
            "this aggfit reads. Upgrade aggfit."
        )
    if version >= 3 and (unknown := sorted(fields.keys() - _FIELDS)):
        raise ValueError(f"{name} holds {unknown}, which this aggfit can't read. Upgrade aggfit.")
    return fields


def damaged(path: str | os.PathLike[str], problem: str) -> ValueError:
    return ValueError(f"{os.fspath(path)} is damaged: {problem.rstrip('.')}. Save the model again.")


def encode(value: object) -> object:
    """JSON for a label or a parameter. A type that JSON lacks becomes {type: content}."""
    if isinstance(value, np.number | np.bool_):
        value = value.item()
    if value is None or isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if isinstance(value, datetime.datetime):
        return {"timestamp": value.isoformat()}
    if isinstance(value, datetime.date):
        return {"date": value.isoformat()}
    if isinstance(value, tuple):
        return {"tuple": encode(list(value))}
    if isinstance(value, Mapping):
        return {"dict": [encode(list(item)) for item in value.items()]}
    if isinstance(value, range) or (isinstance(value, Collection) and not isinstance(value, Hashable)):
        return [encode(item) for item in value]
    raise ValueError(f"The label {value!r} can't be saved. Name the criteria with text, numbers or dates.")


def decode(value: object) -> Any:
    """The label or parameter that `encode` was given."""
    match value:
        case list():
            return [decode(item) for item in value]
        case {"tuple": list(items)}:
            return tuple(decode(items))
        case {"dict": list(items)}:
            return dict(decode(items))
        case {"timestamp": str(text)}:
            return pd.Timestamp(text)
        case {"date": str(text)}:
            return datetime.date.fromisoformat(text)
    require(not isinstance(value, dict), f"{value!r} is not a label")
    return value


def criteria_of(fields: Fields) -> Criteria:
    require_fields(fields, "criteria")
    return criteria_tuple(decode(as_list(fields["criteria"], "criteria")))


def reading_of(fields: Fields) -> Fields | None:
    reading = fields.get("reading")
    require(isinstance(reading, dict | None), "'reading' must be an object")
    codes = (reading or {}).get("gap_codes", {})
    are_lists = isinstance(codes, dict) and all(isinstance(entry, list) for entry in codes.values())
    require(are_lists, "'gap_codes' must hold a list for each column")
    return reading


def as_list(value: object, name: str) -> list[Any]:
    if not isinstance(value, list):
        raise ValueError(f"{name!r} must be a list")
    return value


def as_number(value: object, name: str) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not math.isfinite(value):
        raise ValueError(f"{name!r} must be a finite number")
    return float(value)


def as_numbers(value: object, name: str, count: int) -> Floats:
    numbers = as_list(value, name)
    finite = all(type(number) in (int, float) and math.isfinite(number) for number in numbers)
    require(finite and len(numbers) == count, f"{name!r} must hold {count} finite numbers")
    return np.array(numbers, dtype=float)


def require_fields(fields: object, *names: str, owner: str = "it") -> None:
    for name in names:
        require(isinstance(fields, dict) and name in fields, f"{owner} has no {name!r}")


def require(condition: bool, problem: str) -> None:
    """`problem` ends the sentence "The file is damaged: …", which `load` begins."""
    if not condition:
        raise ValueError(problem)

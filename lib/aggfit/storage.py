"""Save and load models as versioned JSON. Loading runs no code from the file."""

import datetime
import json
import math
import os
from collections.abc import Collection, Hashable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from aggfit.choquet.model import ChoquetModel
from aggfit.core.arrays import Floats
from aggfit.core.atomic import write_text
from aggfit.core.inputs import Criteria, criteria_tuple
from aggfit.means.model import StableMean
from aggfit.scaling.scaler import CriteriaScaler, record_criteria

FORMAT = "aggfit"
VERSION = 1

_FIELDS = {"choquet": ("coalitions", "masses"), "stable_mean": ("generator", "weights", "fallback_weights")}
_SCALER_FIELDS = ("worst", "best", "levels", "parameters")
_SCALER_PARAMETERS = ("lower_is_better", "levels", "bounds")


def save(model: ChoquetModel | StableMean, path: str | os.PathLike[str]) -> None:
    """Replace the file in one step, or leave it as it was."""
    document = {
        "format": FORMAT,
        "version": VERSION,
        "criteria": _encode(list(model.criteria)),
        **(_choquet_fields(model) if isinstance(model, ChoquetModel) else _mean_fields(model)),
        "scaler": None if model.scaler is None else _scaler_fields(model.scaler),
    }
    lines = (f' "{key}": {json.dumps(value, allow_nan=False)}' for key, value in document.items())
    write_text(Path(path).expanduser(), "{\n" + ",\n".join(lines) + "\n}\n")


def load(path: str | os.PathLike[str]) -> ChoquetModel | StableMean:
    """The model that `model.save(path)` wrote, which predicts exactly as it did."""
    name = os.fspath(path)
    try:
        document = json.loads(Path(path).expanduser().read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(
            f"{name} is damaged, or is not a saved model: it is not JSON ({error}). Save the model again."
        ) from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(f"{name} is not a saved aggfit model. Give a file that model.save wrote.")
    version = document.get("version")
    if type(version) is int and version > VERSION:
        raise ValueError(
            f"{name} has format version {version}, which is newer than the version {VERSION} that this "
            "aggfit reads. Upgrade aggfit."
        )
    try:
        _require(type(version) is int and version == VERSION, f"its format version is {version!r}")
        return _model(document)
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise ValueError(f"{name} is damaged: {str(error).rstrip('.')}. Save the model again.") from None


def _choquet_fields(model: ChoquetModel) -> dict[str, Any]:
    coalitions = [row.nonzero()[0].tolist() for row in model.members]
    return {"model": "choquet", "coalitions": coalitions, "masses": model.values.tolist()}


def _mean_fields(model: StableMean) -> dict[str, Any]:
    if callable(model.generator):
        raise ValueError(
            "A mean with your own generator function can't be saved, because the file holds no code. "
            "Use a named generator or a power, or keep the weights and build the StableMean again."
        )
    return {
        "model": "stable_mean",
        "generator": model.generator if isinstance(model.generator, str) else float(model.generator),
        "weights": model.weights.tolist(),
        "fallback_weights": [tier.tolist() for tier in model.fallback_weights],
    }


def _scaler_fields(scaler: CriteriaScaler) -> dict[str, Any]:
    return {
        "worst": scaler.worst_.tolist(),
        "best": scaler.best_.tolist(),
        "levels": [scaler.levels_.get(criterion) for criterion in scaler.criteria_],
        "parameters": {name: _encode(getattr(scaler, name)) for name in _SCALER_PARAMETERS},
    }


def _model(document: dict[str, Any]) -> ChoquetModel | StableMean:
    kind = str(document.get("model"))
    _require(kind in _FIELDS, f"'model' must be one of {list(_FIELDS)}, not {kind!r}")
    _require_fields(document, ("criteria", "scaler", *_FIELDS[kind]), "it")
    criteria = criteria_tuple(_decode(_list(document["criteria"], "criteria")))
    scaler = None if document["scaler"] is None else _scaler(document["scaler"], criteria)
    return (_choquet if kind == "choquet" else _mean)(document, criteria, scaler)


def _choquet(document: dict[str, Any], criteria: Criteria, scaler: CriteriaScaler | None) -> ChoquetModel:
    coalitions = _list(document["coalitions"], "coalitions")
    masses = _numbers(document["masses"], "masses", len(coalitions))
    members = np.zeros((len(coalitions), len(criteria)), dtype=bool)
    for row, places in zip(members, coalitions, strict=True):
        valid = isinstance(places, list) and all(type(i) is int and 0 <= i < len(row) for i in places)
        _require(valid and 0 < len(set(places)) == len(places), f"{places!r} is not a coalition")
        row[places] = True
    _require(len(set(map(frozenset, coalitions))) == len(coalitions), "a coalition appears twice")
    return ChoquetModel.from_terms(members, masses, criteria, scaler)


def _mean(document: dict[str, Any], criteria: Criteria, scaler: CriteriaScaler | None) -> StableMean:
    stored = [document["weights"], *_list(document["fallback_weights"], "fallback_weights")]
    tiers = [_numbers(tier, "weights", len(criteria)) for tier in stored]
    _require(all(abs(tier.sum() - 1) < 1e-9 for tier in tiers), "the weights do not sum to 1")
    return StableMean(tiers[0], criteria, document["generator"], tiers[1:], scaler)


def _scaler(fields: Any, criteria: Criteria) -> CriteriaScaler:
    _require_fields(fields, _SCALER_FIELDS, "'scaler'")
    _require_fields(fields["parameters"], _SCALER_PARAMETERS, "'parameters'")
    scaler = CriteriaScaler(**{name: _decode(fields["parameters"][name]) for name in _SCALER_PARAMETERS})
    scaler.worst_, scaler.best_ = (_numbers(fields[end], end, len(criteria)) for end in ("worst", "best"))
    levels = _list(fields["levels"], "levels")
    _require(len(levels) == len(criteria), "'levels' must have one entry per criterion")
    scaler.levels_ = {name: words for name, words in zip(criteria, levels, strict=True) if words is not None}
    for name, words in scaler.levels_.items():
        texts = {word for word in _list(words, "levels") if isinstance(word, str)}
        place = criteria.index(name)
        last = max(scaler.worst_[place], scaler.best_[place])
        _require(len(texts) == len(words) == last + 1, f"the levels of {name!r} do not match its scale")
    scaler.criteria_ = criteria
    record_criteria(scaler, criteria)
    return scaler


def _encode(value: Any) -> Any:
    """JSON for a label or a parameter. A type that JSON lacks becomes {type: content}."""
    value = value.item() if isinstance(value, np.number | np.bool_) else value
    if value is None or isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if isinstance(value, datetime.date):
        return {"timestamp" if isinstance(value, datetime.datetime) else "date": value.isoformat()}
    if isinstance(value, tuple):
        return {"tuple": _encode(list(value))}
    if isinstance(value, Mapping):
        return {"dict": [_encode(list(item)) for item in value.items()]}
    if isinstance(value, range) or (isinstance(value, Collection) and not isinstance(value, Hashable)):
        return [_encode(item) for item in value]
    raise ValueError(f"The label {value!r} can't be saved. Name the criteria with text, numbers or dates.")


def _decode(value: Any) -> Any:
    match value:
        case list():
            return [_decode(item) for item in value]
        case {"tuple": list(items)}:
            return tuple(_decode(items))
        case {"dict": list(items)}:
            return dict(_decode(items))
        case {"timestamp": str(text)}:
            return pd.Timestamp(text)
        case {"date": str(text)}:
            return datetime.date.fromisoformat(text)
    _require(not isinstance(value, dict), f"{value!r} is not a label")
    return value


def _list(value: Any, name: str) -> list[Any]:
    _require(isinstance(value, list), f"{name!r} must be a list")
    return value


def _numbers(value: Any, name: str, count: int) -> Floats:
    valid = all(type(number) in (int, float) and math.isfinite(number) for number in _list(value, name))
    _require(valid and len(value) == count, f"{name!r} must hold {count} finite numbers")
    return np.array(value, dtype=float)


def _require_fields(fields: Any, names: tuple[str, ...], owner: str) -> None:
    for name in names:
        _require(isinstance(fields, dict) and name in fields, f"{owner} has no {name!r}")


def _require(condition: bool, problem: str) -> None:
    if not condition:
        raise ValueError(problem)

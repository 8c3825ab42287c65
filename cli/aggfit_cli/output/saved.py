"""model.json, with all that `aggfit predict` needs. Earlier releases left part of that in summary.json."""

import json
import re
from collections.abc import Callable
from copy import copy
from dataclasses import astuple, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from aggfit import ChoquetModel, StableMean, load
from aggfit.core import Line, as_number, damaged, require
from aggfit.scaling import spelling
from aggfit.tables import MISSING
from aggfit_cli.formula import Formula
from aggfit_cli.output.folder import require_whole
from aggfit_cli.plan import Plan, cells
from aggfit_cli.plan.words import other_spellings, usual_no_answers
from aggfit_cli.settings import Given, check

FORMAT = ("sheet", "header_row", "separator", "decimal")
"""These describe one file, so another may or may not share them."""
_CALIBRATION = ("sharpness", "at_random")
_ROWS_CHECKED = 200


@dataclass(frozen=True)
class Saved:
    """A model, and how to read a table for it."""

    formula: Formula
    settings: Given
    ranges: dict[str, list[float]]
    """Each column's lowest and highest number in the fit."""
    label: str | None = None
    """With choices, the column that says which alternative a row is."""
    units: dict[str, str] = field(default_factory=dict)
    """Of each column of numbers in the fit, with "" for none. Earlier releases didn't keep them."""

    @classmethod
    def of(cls, formula: Formula, plan: Plan, label: str | None = None) -> Self:
        """Only what can change a prediction."""
        given = plan.settings
        settings = {key: getattr(given, key) for key in ("group", "available", "missing", *FORMAT)}
        settings["respondent"] = given.group and given.respondent
        settings["gap_codes"] = {
            name: list(codes) for name, codes in given.gap_codes.items() if name in plan.table
        }
        settings["use"] = [name for name in given.use if name in plan.table]
        settings["weight"] = label and given.weight  # for the shares
        if given.layout == "questions":  # new rows may come in the other layout
            question, label = map(str, plan.as_read.columns[:2])
            settings |= {"group": question, "respondent": given.respondent}
        ranges = ranges_of(plan)
        units = {name: unit for name, unit in plan.units.items() if name in ranges}
        return cls(formula, {key: value for key, value in settings.items() if value}, ranges, label, units)

    def save(self, path: Path) -> None:
        model = copy(self.formula.model)
        ends = _ends(model)
        model.reading = self.settings | {"units": self.units}
        if ranges := {name: pair for name, pair in self.ranges.items() if pair != ends.get(name)}:
            model.reading["ranges"] = ranges
        if self.formula.sharpness is not None:
            model.reading |= {"sharpness": self.formula.sharpness, "at_random": self.formula.at_random}
        if self.label:
            model.reading["label"] = self.label
        if self.formula.classes:
            model.reading["line"] = astuple(self.formula.line)
        model.save(path)

    @classmethod
    def open(cls, path: Path, warn: Callable[[str], None]) -> Self:
        path = path / "model.json" if path.is_dir() else path
        require_whole(path.parent)
        model = load(path)
        if model.reading is None:
            return cls._with_summary(model, path, warn)
        settings = dict(model.reading)
        try:
            formula = Formula(model, Line(*settings.pop("line", (0, 1))))
            ranges = {name: [float(a), float(b)] for name, (a, b) in dict(settings.pop("ranges", {})).items()}
            if "sharpness" in settings:
                sharpness, at_random = (as_number(settings.pop(key, 0), key) for key in _CALIBRATION)
                require(sharpness >= 0 and 0 <= at_random <= 1, "its probabilities can't hold")
                formula = replace(formula, sharpness=sharpness, at_random=at_random)
            label = str(settings.pop("label", "")) or None
            units = dict(settings.pop("units", {}))
            check(settings)
        except (ValueError, TypeError) as error:
            raise damaged(path, f"its 'reading' is not as aggfit fit wrote it ({error})") from None
        return cls(formula, settings, _ends(model) | ranges, label, units)

    @property
    def levels(self) -> dict[Any, list[str]]:
        scaler = self.formula.model.scaler
        return {} if scaler is None else scaler.levels_

    def codes(self, name: str) -> list:
        """The values that the fit read as gaps in this column."""
        return list(self.settings.get("gap_codes", {}).get(name, ()))

    def far_codes(self, name: str) -> list[int]:
        """Usual codes such as 999 that are gaps too, though the fit may never have met them."""
        if name not in self.ranges or name in self.settings.get("use", ()):
            return []
        return [code for code in cells.CODES if cells.is_far(code, *self.ranges[name])]

    def spellings(self, name: str) -> dict[Any, str | None]:
        """What else a cell may hold, for the workbook: the word that it stands for, or None for a gap."""
        gaps = [*self.codes(name), *self.far_codes(name), *self.settings.get("missing", ())]
        gaps += [*sorted(MISSING - {""}), *usual_no_answers()]
        return dict.fromkeys(gaps) | (other_spellings(self.levels[name]) if name in self.levels else {})

    @classmethod
    def _with_summary(cls, model: ChoquetModel | StableMean, path: Path, warn: Callable[[str], None]) -> Self:
        alone = cls(Formula(model), {}, {})
        unknown = "gap codes, and any units that the model lacks, are unknown"
        beside = path.with_name("summary.json")
        if not beside.exists():
            warn(f"There is no {beside}, so {unknown}.")
            return alone
        try:
            summary = json.loads(beside.read_text(encoding="utf-8-sig"))
            line = Line(summary["intercept"], summary["scale"])
            settings = summary.get("settings") or _settings_in_words(summary["choices"])
            check(settings)
        except (ValueError, KeyError, TypeError) as error:
            raise ValueError(f"{beside} is not as aggfit fit wrote it ({error}). Fit again.") from None
        saved = cls(Formula(model, line), settings, summary.get("ranges", {}))
        predictions = path.with_name("predictions.csv")
        if _are_of_one_fit(saved, path, summary) and not _predicted_otherwise(saved, predictions):
            return saved
        if isinstance(model, StableMean) or saved.formula.classes:
            raise ValueError(
                f"{beside} is of another fit than {path.name}, which has no units without its own. Put the "
                "model in a folder with the summary.json of its own fit, or fit again."
            )
        warn(f"{beside} is of another fit, so {unknown}.")
        return alone


def ranges_of(plan: Plan) -> dict[str, list[float]]:
    numbers = plan.X(plan.lessons).select_dtypes("number")
    return {name: [float(column.min()), float(column.max())] for name, column in numbers.items()}


def _ends(model: ChoquetModel | StableMean) -> dict[Any, list[float]]:
    if (scaler := model.scaler) is None:
        return {}
    ends = np.sort(np.c_[scaler.worst_, scaler.best_]).tolist()
    return {name: pair for name, pair in zip(model.criteria, ends, strict=True) if name not in scaler.levels_}


def _are_of_one_fit(saved: Saved, path: Path, summary: dict[str, Any]) -> bool:
    """As far as the files tell. A summary describes the model.json beside it, and not a copy kept earlier."""
    model = saved.formula.model
    described = path.with_name("model.json")
    return (
        "model_is_whole" not in summary
        and (not described.exists() or described.read_bytes() == path.read_bytes())
        and (summary.get("family") == "mean") == isinstance(model, StableMean)
        and set(summary.get("directions", model.criteria)) == set(model.criteria)
        and np.allclose([summary["intercept"], summary["scale"]], astuple(saved.formula.line))
    )


def _predicted_otherwise(saved: Saved, path: Path) -> bool:
    """Whether the fit's predictions are there, and are mostly not this model's."""
    try:
        rows = pd.read_csv(path, nrows=_ROWS_CHECKED)
        then = rows.filter(regex="^prediction(_new)*$").iloc[:, -1].astype(float)
        X = pd.DataFrame(
            {name: cells.without(rows[name], saved.codes(str(name))) for name in saved.formula.model.criteria}
        )
        for name, words in saved.levels.items():
            X = X[X[name].map(spelling).isin(words)]
        now = saved.formula.predict(X)["prediction"].dropna()
    except (OSError, ValueError, LookupError):
        return False  # it is gone, or was edited past reading
    # A spreadsheet that saved the file again may have rounded it.
    return bool(2 * (abs(now - then[now.index]) > 0.01 * then.std()).sum() > len(now))


def _settings_in_words(choices: list[dict[str, str]]) -> Given:
    """The first release kept the gap codes and the group only among its choices."""
    settings: Given = {"gap_codes": {}}
    for choice in choices:
        if code := re.match(r"(-?\d+) is read as a gap", choice["decision"]):
            settings["gap_codes"][choice["subject"]] = [int(code[1])]
        if choice["decision"] == "rows are compared only within it":
            settings["group"] = choice["subject"]
    return settings

"""Read a table and decide how to fit it. Every mistake in the input is found here, before any fitting."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype
from sklearn.base import clone

from aggfit import CriteriaScaler, read_table
from aggfit.means.generators import as_generator
from analysis.own_data.options import READING, Options, check_settings
from analysis.own_data.roles import Choice, Target, gap_code, read_target, why_not_a_criterion
from analysis.own_data.scales import Scaling, choose_scaling

MIN_ROWS = 10
FAMILIES = {
    "mean": "a stable weighted mean",
    "regressor": "a Choquet integral fitted to the scores",
    "ranker": "a Choquet integral fitted to the order of the rows",
}


@dataclass(frozen=True, kw_only=True)
class Plan:
    source: Path
    as_read: pd.DataFrame
    """All that the file holds, with rows numbered from 1."""
    table: pd.DataFrame
    """The same, with NaN for the numbers that stand for gaps."""
    options: Options
    target: Target
    criteria: list[str]
    rows: pd.Index
    """The rows to learn from."""
    family: str
    scaling: Scaling
    choices: list[Choice]

    @property
    def X(self) -> pd.DataFrame:
        return self.table.loc[self.rows, self.criteria]

    @property
    def y(self) -> pd.Series:
        """The target, turned so that higher is better."""
        return self.target.sign * self.target.values[self.rows]

    @property
    def groups(self) -> pd.Series | None:
        return self.table.loc[self.rows, self.options.group] if self.options.group else None

    @property
    def scaler(self) -> CriteriaScaler | None:
        return self.scaling.scaler

    @property
    def names(self) -> pd.Series:
        """What to call each row: its entry in the most telling column of labels, and its number."""
        numbers = "row " + self.table.index.to_series().astype(str)
        unused = self.table.drop(columns=[*self.criteria, self.options.target])
        labels = [name for name in unused if not is_numeric_dtype(unused[name])] or list(unused)
        labels = [name for name in labels if unused[name].nunique() > len(unused) / 10]
        if not labels:
            return numbers
        best = max(labels, key=lambda name: unused[name].nunique())
        prefix = f"{best} " if is_numeric_dtype(unused[best]) else ""
        return prefix + unused[best].astype(str).fillna("") + " (" + numbers + ")"


def make_plan(data: str | os.PathLike[str], settings: Mapping[str, Any]) -> Plan:
    check_settings(settings)
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as remarks:
        table = read_table(data, lenient=True, **{key: settings[key] for key in READING if key in settings})
    choices = [Choice("the file", "check it", str(remark.message)) for remark in remarks]
    table.index += 1
    options = Options.of(settings, table.columns.tolist())
    for name, error in table.attrs["unread"].items():
        if name not in options.ignore:
            raise ValueError(error)
    as_read, table = table, table.copy()
    for name in table.columns.difference([*options.use, *options.ignore, options.group], sort=False):
        if (code := gap_code(table[name])) is not None:
            coded = table[name] == code
            table[name] = table[name].mask(coded)
            reason = "It lies far from every other value. If it is a real value, name the column in USE."
            choices.append(Choice(name, f"{code} is read as a gap, in {coded.sum():,} of the rows", reason))
    target = read_target(table[options.target], options)
    choices.append(target.choice)

    rated = table[target.values.notna()]
    y = target.sign * target.values[rated.index]
    criteria = []
    for name in table.columns.drop(options.target):
        if name == options.group:
            choices.append(Choice(name, "rows are compared only within it", "You said so."))
        elif why := why_not_a_criterion(rated[name], y, options):
            choices.append(Choice(name, "left out", why))
        else:
            criteria.append(name)
    if len(criteria) < 2:
        reasons = "".join(f"\n  {c.subject}: {c.reason}" for c in choices if c.decision == "left out")
        raise ValueError(f"A model needs two criteria or more, but there are only {criteria}.{reasons}")

    family, reason = _family(rated[criteria], target, options)
    rows, left_out = _rows(table, criteria, target, family, options)
    scaling = choose_scaling(table[criteria], target.sign * target.values, options)
    choices += [*left_out, *scaling.choices, Choice("the model", FAMILIES[family], reason)]
    plan = Plan(
        source=Path(data),
        as_read=as_read,
        table=table,
        options=options,
        target=target,
        criteria=criteria,
        rows=rows,
        family=family,
        scaling=scaling,
        choices=choices,
    )
    _require_usable(plan)
    return plan


def _family(X: pd.DataFrame, target: Target, options: Options) -> tuple[str, str]:
    if options.family != "auto":
        return options.family, "You said so."
    if options.group:
        return "ranker", "Only a ranker compares rows within groups."
    if gaps := int(X.isna().sum().sum()):
        return "mean", (
            f"Cells are empty ({gaps:,} of {X.size:,}), and this model uses whatever each row has. "
            "FAMILY=regressor or FAMILY=ranker would allow interactions, on the complete rows alone."
        )
    if options.generator != "arithmetic":
        return "mean", "You gave a generator."
    if target.is_ordinal:
        return "ranker", "No cell is empty, and the target gives an order only. FAMILY chooses another."
    return "regressor", "No cell is empty, and the target is a score. FAMILY chooses another."


def _rows(
    table: pd.DataFrame, criteria: list[str], target: Target, family: str, options: Options
) -> tuple[pd.Index, list[Choice]]:
    gaps = table[criteria].isna()
    unusable = {
        "They have no target. They still get a prediction.": target.values.isna(),
        "They have no value for any criterion.": gaps.all(axis=1),
    }
    if family != "mean":
        unusable["They have empty cells, which only FAMILY=mean can score."] = gaps.any(axis=1)
    if options.group:
        unusable["They have no group."] = table[options.group].isna()
    rows, choices = table.index, []
    for reason, mask in unusable.items():
        if count := int(mask[rows].sum()):
            choices.append(Choice(f"{count:,} of the rows", "not learned from", reason))
            rows = rows[~mask[rows]]
    if len(rows) < MIN_ROWS:
        reasons = "".join(f"\n  Left out, {c.subject}: {c.reason}" for c in choices)
        raise ValueError(f"Only {len(rows)} rows can be learned from. Give at least {MIN_ROWS}.{reasons}")
    return rows, choices


def _require_usable(plan: Plan) -> None:
    options, family = plan.options, plan.family
    for setting, is_set, families in (
        ("group", options.group, ["ranker"]),
        ("generator", options.generator != "arithmetic", ["mean"]),
        ("max_order", options.max_order, ["regressor", "ranker"]),
        ("method", options.method != "search", ["regressor", "ranker"]),
        ("monotone", not options.monotone, ["regressor", "ranker"]),
    ):
        if is_set and family not in families:
            raise ValueError(
                f"The family {family} has no use for {setting}. Drop it, or set FAMILY={families[0]}."
            )
    if plan.y.groupby(plan.groups if options.group else lambda _: 0).nunique().max() < 2:
        within = f" within any group of {options.group!r}" if options.group else ""
        raise ValueError(f"No two usable rows differ in {options.target!r}{within}. Check TARGET and GROUP.")
    with warnings.catch_warnings(action="ignore"):  # the fit repeats them, for the report
        X = plan.table[plan.criteria]
        scaled = X if plan.scaler is None else clone(plan.scaler).fit_transform(X)
        if options.target in options.bounds:
            CriteriaScaler(bounds={options.target: options.bounds[options.target]}).fit(plan.y.to_frame())
    transformed = as_generator(options.generator).transform(scaled.to_numpy(float), plan.criteria, X.index)
    for row, column in np.argwhere(np.isinf(transformed))[:1]:
        raise ValueError(
            f"Row {X.index[row]}, column {plan.criteria[column]!r} counts as 0, which makes a mean with "
            f"generator={options.generator!r} zero whatever else the row holds. Give bounds or levels that "
            "reach past the worst values, or choose another generator."
        )

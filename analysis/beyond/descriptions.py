"""What the notebooks show of two public tables. These are trials, so that they show without the data too."""

from typing import Any

from aggfit import ChoquetRanker
from analysis import real

FEWEST_REVIEWS = 20
"""The mean of fewer is mostly noise, and would come near to publishing single reviews."""


def formula(*, table: str, backend: str) -> dict[str, Any]:
    found = real.load(table)
    model = ChoquetRanker(backend=backend).fit(found.X, found.y).model_
    return {"formula": model.formula, "rows": len(found.X), "groups": found.groups.nunique()}  # type: ignore[union-attr]


def cells(*, table: str, first: str, second: str, backend: str) -> list[dict[str, Any]]:
    """The mean target at each common pair of values of two criteria."""
    found = real.load(table)
    groups = found.y.groupby([found.X[first].rename("down"), found.X[second].rename("across")])
    return groups.agg(["mean", "count"]).query(f"count >= {FEWEST_REVIEWS}").reset_index().to_dict("records")


def gaps(*, table: str, backend: str) -> list[dict[str, Any]]:
    """Each criterion's share of gaps, among the rows that have any."""
    is_gap = real.load(table).X.isna()
    counts = {"rows": len(is_gap), "with_gaps": is_gap.any(axis=1).sum()}
    shares = is_gap[is_gap.any(axis=1)].mean()
    return [{"criterion": name, "share": share} | counts for name, share in shares.items()]

"""Examples 1–2: an order that a sparse Choquet integral gives and no weighted sum can."""

from dataclasses import replace
from itertools import pairwise, product

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from aggfit import ChoquetModel
from aggfit.backends import Program, Solver
from analysis.reporting.claims import SLIP, Claim, fact

CRITERIA = [1, 2, 3, 4]
ALTERNATIVES = pd.DataFrame(
    [
        [12, 12, 12, 12],
        [10, 10, 10, 20],
        [10, 10, 20, 10],
        [10, 20, 10, 10],
        [20, 10, 10, 10],
        [10, 12, 10, 10],
    ],
    index=list("abcdef"),
    columns=CRITERIA,
)
"""Best first, according to the paper."""
CAPACITY = [0, 0.04, 0.08, 0.12, 0.16, 0.12, 0.16, 0.20, 0.20, 0.24, 0.28, 0.24, 0.28, 0.32, 0.36, 1]
"""By size of coalition, then lexicographically."""
PUBLISHED_MASSES = {(1,): 0.04, (2,): 0.08, (3,): 0.12, (4,): 0.16, (1, 2, 3, 4): 0.6}


def example_model() -> ChoquetModel:
    return ChoquetModel.from_vector(CAPACITY, "capacity", "cardinality", criteria=CRITERIA)


def differences(ranked: pd.DataFrame, scores: ArrayLike | None = None) -> pd.DataFrame:
    """Each row less each one of the next rank. Rows share a rank if they are given `scores` that tie."""
    levels = np.arange(len(ranked)) if scores is None else -np.asarray(scores).round(9)
    ranks = [rows.index for _, rows in ranked.groupby(levels)]
    if len(ranks) < 2:
        raise ValueError("All the alternatives tie, so there is no order for a weighted sum to give.")
    pairs = [pair for upper, lower in pairwise(ranks) for pair in product(upper, lower)]
    return pd.DataFrame({f"{a} − {b}": ranked.loc[a] - ranked.loc[b] for a, b in pairs}, dtype=float).T


def widest_margin(
    ranked: pd.DataFrame, backend: str, scores: ArrayLike | None = None
) -> tuple[float, pd.Series]:
    """The largest t by which a weighted sum can make all the `differences` positive, and the dual prices.

    The prices prove it: that mixture of the differences is at most t on every criterion.
    """
    named = differences(ranked, scores)
    steps = named.to_numpy()
    count, n = steps.shape
    program = Program(
        cost=np.r_[np.zeros(n), -1],
        lower=np.r_[np.zeros(n), -np.inf],
        upper=np.inf,
        matrix=np.block([[steps, -np.ones((count, 1))], [np.ones(n), 0]]),
        row_lower=np.r_[np.zeros(count), 1],
        row_upper=np.r_[np.full(count, np.inf), 1],
    )
    solution = Solver(backend).solve(program)
    return float(solution.x[-1]), pd.Series(solution.row_duals[:count] + 0.0, named.index, name="price")


def claims(backend: str) -> list[Claim]:
    model = example_model()
    scores = pd.Series(model(ALTERNATIVES), ALTERNATIVES.index)
    margin, _ = widest_margin(ALTERNATIVES, backend)
    totals = ALTERNATIVES.sum(axis=1)
    low, high = totals["b":"e"].min(), totals["b":"e"].max()
    published = ChoquetModel(PUBLISHED_MASSES, CRITERIA)
    in_the_hull = fact(
        "The alternative a lies inside the convex hull of b, c, d and e.",
        "Example 2",
        holds=bool(low <= totals["a"] <= high),
        evidence=f"Its values total {totals['a']}, and those of any point in the hull at least {low}",
    )
    return [
        fact(
            "The capacity has five Möbius masses, one of them on all four criteria.",
            "Example 2",
            holds=np.allclose(model.to_vector("mobius"), published.to_vector("mobius")),
            evidence="Eq. (5) gives " + ", ".join(f"m({set(A)}) = {m:.2f}" for A, m in model.masses.items()),
        ),
        fact(
            "Its integral ranks a ≻ b ≻ c ≻ d ≻ e ≻ f.",
            "Example 2",
            holds=bool((np.diff(scores) < 0).all()),
            evidence=", ".join(f"{name}: {score:.2f}" for name, score in scores.items()),
        ),
        fact(
            "No weighted sum gives that order.",
            "Example 2",
            holds=margin <= 0,
            evidence=f"The widest margin of any weighted sum is {margin:.3f}, by LP".replace("-", "−"),
        ),
        replace(in_the_hull, weight=SLIP, note="It lies below the hull, which proves the same point."),
    ]

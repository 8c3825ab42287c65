"""The paper's worked examples, and its claims that an exact calculation settles."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from scipy.stats import gmean

from aggfit import StableMean, is_stable
from aggfit.core import Floats
from analysis.reporting.claims import Claim, fact

TABLE_1 = pd.DataFrame(
    {
        "exam": [0.5, 0.6, 0.2, 0.5, 0.7],
        "interview": [0.8, 0.3, 0.7, 0.9, 0.8],
        "letter": [0.4, 0.6, 0.1, 0.3, 0.7],
        "reference": [np.nan, 0.6, 0.4, np.nan, np.nan],
        "performance": [0.51, 0.63, 0.62, 0.71, 0.78],
    },
    index=["s1", "s2", "s3", "s4", "s5"],
)
"""Example 2's students, from Beliakov et al., Table 1."""

UNWEIGHTED: dict[str, Callable[[Floats], float]] = {
    "arithmetic mean": np.mean,
    "geometric mean": gmean,
    "maximum": np.max,
    "minimum": np.min,
    "median": np.median,
}


def weighted_family(vectors: Sequence[Sequence[float]]) -> Callable[[Floats], float]:
    """The weighted means with these vectors, one for each number of inputs from 1 up."""
    return lambda x: float(np.dot(vectors[len(x) - 1], x))


def claims() -> list[Claim]:
    stable = [name for name, family in UNWEIGHTED.items() if is_stable(family, "LR")]
    w3 = StableMean([0.4, 0.3, 0.1, 0.2]).weights_for([0, 1, 2]).to_numpy()
    return [
        fact(
            "The equal-weight means, the maximum, the minimum and the median are LR-strictly stable.",
            "§2.2",
            holds=len(stable) == len(UNWEIGHTED),
            evidence=f"Definition 3 is met at every sampled point by: {', '.join(stable) or 'none'}",
        ),
        _proposition_1(),
        fact(
            "Without the reference, the weights (0.4, 0.3, 0.1, 0.2) become (0.5, 0.375, 0.125).",
            "§3, Example 1",
            holds=bool(np.allclose(w3, [0.5, 0.375, 0.125])),
            evidence=f"Eq. (1) gives {_listed(w3)}",
        ),
    ]


def _proposition_1(families: int = 20, n: int = 4) -> Claim:
    random = np.random.default_rng(0)
    agreed = 0
    for place in range(families):
        vectors = [random.dirichlet(np.ones(size)) for size in range(1, n + 1)]
        if place % 2:
            vectors = [vectors[-1][:size] / vectors[-1][:size].sum() for size in range(1, n + 1)]
        by_definition = is_stable(weighted_family([v.tolist() for v in vectors]), "R", max_n=n)
        agreed += by_definition == is_stable(vectors, "R")
    return fact(
        "A family of weighted means is R-strictly stable exactly when its weights obey Eq. (1).",
        "§2.2, Proposition 1",
        holds=agreed == families,
        evidence=f"Definition 3 and Eq. (1) agree on {agreed} of {families} families, half built stable",
    )


def _listed(weights: Floats) -> str:
    return f"({', '.join(f'{weight:.3g}' for weight in weights)})"

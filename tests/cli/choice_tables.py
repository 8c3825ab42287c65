"""Simulated journeys in both layouts, and a conditional logit that shares no code with the command."""

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import log_softmax

MODES = {"car": (9, 25, 1.0), "bus": (3, 50, -0.5), "train": (6, 35, 0.3), "taxi": (18, 22, 1.8)}
"""Each one's usual price and minutes, and its own worth. The dearest is worth most, which hides the price."""
SLOPES = {"price": -0.25, "minutes": -0.04, "changes": -0.3}


def journeys(count, seed):
    """A row for each alternative, chosen by a logit."""
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame({"question": np.repeat(np.arange(count) + 1, 4), "alternative": [*MODES] * count})
    price, minutes, worth = np.tile(np.array([*MODES.values()]).T, count)
    rows["price"] = (price * rng.uniform(0.6, 1.4, len(rows))).round(1)
    rows["minutes"] = (minutes * rng.uniform(0.5, 1.5, len(rows))).round()
    rows["changes"] = rng.integers(3, size=len(rows))
    felt = rows[list(SLOPES)] @ pd.Series(SLOPES) + worth + rng.gumbel(size=len(rows))
    return rows.assign(chosen=(felt == felt.groupby(rows["question"]).transform("max")).astype(int))


def as_questions(rows):
    wide = rows.pivot(index="question", columns="alternative", values=list(SLOPES))
    wide = pd.DataFrame(
        {f"{name}_{label}": wide[name, label] for label in rows["alternative"].unique() for name in SLOPES}
    )
    return wide.assign(choice=rows.loc[rows["chosen"] == 1, "alternative"].to_numpy())


def logit(X, chosen):
    """The slopes, for `X` of questions × alternatives × columns and each question's `chosen` place."""
    spread = X.std(axis=(0, 1))
    found = minimize(lambda slopes: -log_likelihoods(slopes / spread, X, chosen).mean(), 0 * spread, tol=1e-9)
    return found.x / spread


def log_likelihoods(slopes, X, chosen):
    return log_softmax(X @ slopes, axis=1)[np.arange(len(X)), chosen]


def held_out_log_likelihood(X, chosen, folds):
    own_folds = (folds == fold for fold in set(folds))
    parts = [log_likelihoods(logit(X[~own], chosen[~own]), X[own], chosen[own]) for own in own_folds]
    return np.concatenate(parts).mean()

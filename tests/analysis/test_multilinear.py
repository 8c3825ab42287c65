import numpy as np
import pandas as pd

from analysis.beyond import multilinear
from analysis.herin.protocol import PENALTIES

DATA = {"n": 4, "pairs": 100, "test_pairs": 200, "masses": 5, "noise": 0.0, "signed": True}


def test_the_answers_follow_products():
    simulation = multilinear.simulate_products(**DATA, seed=0)
    truth = simulation.truth
    better, worse = (np.where(truth.members, X[:, None], 1).prod(axis=2) for X in simulation.train)
    assert ((better - worse) @ truth.values > 0).all()


def test_the_claims_can_fail():
    rows = [
        row | {"n": 4, "seed": seed}
        for seed in range(2)
        for row in multilinear.trial(methods=PENALTIES, zero=1e-8, backend="open", seed=seed, **DATA)
    ]
    trials = pd.DataFrame(rows)
    assert trials["error"].max() < 0.15
    spoilt = trials.assign(error=0.5 * (trials["method"] == "reweighted_l2"))
    assert [claim.verdict for claim in multilinear.claims(spoilt)][-2:] == ["does not hold"] * 2

"""Data that is unlike Herin's: other kinds of truth, and real judgements."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from aggfit import ChoquetModel, CriteriaScaler
from aggfit.evaluation import Ranking
from analysis import ROOT
from analysis.harness.settings import load
from analysis.herin.data import Pairs, Simulation, answer, random_pairs, simulate
from analysis.judgements.data import CAR_CLASSES, CAR_LEVELS


def additive(n: int, rng: np.random.Generator) -> ChoquetModel:
    """A weighted mean, with weights uniform on the simplex."""
    return ChoquetModel.from_terms(np.eye(n, dtype=bool), rng.dirichlet(np.ones(n)), range(n))


def ordered_weighted_average(n: int, rng: np.random.Generator) -> ChoquetModel:
    """Weights on the best value, the second best and so on. All 2ⁿ − 1 coalitions have a mass."""
    by_size = np.r_[0, np.cumsum(rng.dirichlet(np.ones(n)))]
    return ChoquetModel.from_vector(by_size[np.bitwise_count(np.arange(2**n))])


def simulate_case(case: str, **data: Any) -> Simulation:
    """`case` is "paper", "non-negative", "additive" or "dense". `data` are the arguments of `simulate`."""
    if case == "non-negative":
        data["signed"] = False
    if case in ("paper", "non-negative"):
        return simulate(**data)
    rng, n = np.random.default_rng(data["seed"]), data["n"]
    truth = {"additive": additive, "dense": ordered_weighted_average}[case](n, rng)
    train, test = (
        answer(truth, *random_pairs(n, data[count], rng), rng, noise=data["noise"])
        for count in ("pairs", "test_pairs")
    )
    return Simulation(truth, train, test)


def car_path(name: str) -> Path:
    """The file of this name in the folder of `car_file`. Tasks hold only the name, since they are stored."""
    return (ROOT / load("beyond_models")["car_file"].value).with_name(name)


def car_pairs(file: Path, pairs: int, test_pairs: int, seed: int) -> tuple[Pairs, Pairs]:
    """Pairs of cars of different classes: from one half of the cars to learn, from the other to test.

    The file is Bohanec and Zupan's Car Evaluation data (UCI Machine Learning Repository), with a header.
    """
    levels = CAR_LEVELS | {"class": CAR_CLASSES}
    table = CriteriaScaler(levels=levels).fit_transform(pd.read_csv(file, dtype=str)[list(levels)])
    X, y, rng = table.drop(columns="class").to_numpy(), table["class"].to_numpy(), np.random.default_rng(seed)

    def sample(rows: np.ndarray, count: int) -> Pairs:
        better, worse, _ = Ranking.of(y[rows], len(rows)).sample(count, rng)
        return X[rows[better]], X[rows[worse]]

    train, test = np.array_split(rng.permutation(len(X)), 2)
    return sample(train, pairs), sample(test, test_pairs)

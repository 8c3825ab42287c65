"""Does the default ranker keep up with least squares on noisy tables with a few ordered classes?

`python -m analysis.noisy_tables [seed ...]` prints the share of held-out pairs that each misorders. With the
default seeds it also writes them to figures/benchmarks.
"""

import sys
import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import train_test_split
from vega_datasets import local_data

from aggfit import ChoquetRanker, CriteriaScaler
from aggfit.choquet import CriteriaWarning
from aggfit.core import Floats
from aggfit.evaluation import Ranking, misordered
from analysis import ROOT
from analysis.reporting import tables

_BACKEND = "open"
_RECORDED_SEEDS = [11, 12, 13]
"""None of them was used in designing the ranker's rule for settling on a weighted sum."""
_STEM = ROOT / "figures" / "benchmarks" / "noisy_tables"

Table = tuple[str, Floats, Floats, int]
"""A name, the criteria, the classes, and the number of rows to train on."""


def simulated(n: int, rows: int, noise: float, classes: int, seed: int) -> Table:
    """A weighted sum, which favours least squares. `noise` is relative to its standard deviation."""
    rng = np.random.default_rng([seed, n, rows])
    X = rng.random((rows + 3000, n))
    truth = X @ rng.dirichlet(np.full(n, 2))
    y = pd.qcut(truth + noise * truth.std() * rng.normal(size=len(X)), classes, labels=False)
    return f"simulated, {n} criteria, {rows} rows", X, y, rows


def real() -> Iterator[Table]:
    diabetes = datasets.load_diabetes(as_frame=True).frame
    wine = datasets.load_wine(as_frame=True).frame
    tumours = datasets.load_breast_cancer(as_frame=True).frame
    cars = local_data.cars().dropna().assign(Year=lambda cars: cars["Year"].dt.year)
    engine = ["Cylinders", "Displacement", "Horsepower", "Weight_in_lbs", "Acceleration", "Year"]
    chemistry = ["proline", "color_intensity", "magnesium", "flavanoids", "alcalinity_of_ash"]
    shape = ["mean texture", "mean smoothness", "mean compactness", "mean symmetry"]
    for name, X, y in [
        ("breast cancer", tumours[shape], tumours["mean radius"]),
        ("diabetes", diabetes[["bmi", "bp", "s3", "s5", "s6", "age"]], diabetes["target"]),
        ("cars", cars[engine], cars["Miles_per_Gallon"]),
        ("wine", wine[chemistry], wine["alcohol"]),
    ]:
        scaled = CriteriaScaler(lower_is_better=X.columns[X.corrwith(y) < 0]).fit_transform(X)
        yield name, scaled.to_numpy(), pd.qcut(y, 4, labels=False).to_numpy(), len(X) * 7 // 10


def held_out_errors(table: Table, seed: int) -> dict[str, float]:
    """Each model's percentage of held-out pairs out of order. A tie counts as half."""
    _, X, y, rows = table
    train, test, y_train, y_test = train_test_split(X, y, train_size=rows, random_state=seed)
    errors = {}
    for name, model in (("ranker", ChoquetRanker(backend=_BACKEND)), ("least squares", LinearRegression())):
        wrong, pairs = misordered(Ranking.of(y_test, len(test)), model.fit(train, y_train).predict(test))
        errors[name] = float(100 * wrong.sum() / pairs.sum())
    return errors


def _save(by_table: pd.DataFrame, seeds: list[int]) -> None:
    title = (
        "Percent of held-out pairs out of order, with a tie as half, for the default ranker on open solvers "
        f"and for least squares. Each is a mean over the seeds {', '.join(map(str, seeds))}, and "
        '"most behind" is the most that the ranker trails in one seed. Targets are cut into a few classes. '
        "The simulated ones are noisy weighted sums. The real tables come with scikit-learn and "
        "vega_datasets, and 70% of their rows are for training."
    )
    tidy = by_table.reset_index().assign(trials=len(seeds), backend=_BACKEND)
    readable = by_table.map("{:z.1f}".format).reset_index()
    tables.save(_STEM, tidy, readable, title, tex=False)


def main(seeds: list[int]) -> None:
    warnings.simplefilter("ignore", CriteriaWarning)  # among correlated columns, some do run backwards
    sizes = [(4, 200, 1, 3), (5, 500, 1.5, 5), (6, 1400, 1, 3), (7, 300, 0.7, 4)]
    results = pd.DataFrame(
        {"table": table[0], **held_out_errors(table, seed)}
        for seed in seeds
        for table in [*(simulated(*size, seed) for size in sizes), *real()]
    )
    by_table = results.groupby("table", sort=False).mean()
    by_table["most behind"] = (results["ranker"] - results["least squares"]).groupby(results["table"]).max()
    print(by_table.round(2).to_string())
    if seeds == _RECORDED_SEEDS:
        _save(by_table, seeds)


if __name__ == "__main__":
    main([int(seed) for seed in sys.argv[1:]] or _RECORDED_SEEDS)

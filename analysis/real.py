"""Real tables, and their splits.

Of the public ones, each direction is the one that the column's meaning gives, and is not fitted.

Two come through scikit-learn. The tumours are Wolberg, Street and Mangasarian's Breast Cancer Wisconsin
(Diagnostic) data (1995). The diabetes data are from Efron, Hastie, Johnstone and Tibshirani (2004).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer
from vega_datasets import local_data

from aggfit import CriteriaScaler
from aggfit.core import Floats
from aggfit.evaluation import Ranking
from analysis import ROOT
from analysis.harness.settings import require_known

FOLDER = ROOT / "data" / "external"
FILES = {
    "cars": "car_evaluation.csv",
    "seats": "airline_seats.csv",
    "trains": "train_choices.csv",
    "reviews": "nih_reviews.csv",
    "airport": "airport_survey.csv",
    "airport blanks": "airport_survey.csv",
}
"""These are not part of the project: `make data` fetches them. docs/reproducing.md says whose they are."""
_OF_SKORDINAL = ["ERA", "ESL", "LEV", "SWD"]
BUNDLED = [*_OF_SKORDINAL, "diabetes", "tumours", "mileage"]
GOOD_FROM = {"ESL": 6, "ERA": 4, "LEV": 4, "cars": 2}
"""Where Sobrie, Mousseau and Pirlot cut these tables into two classes. Classes count from 1."""

_PRICES = ["vhigh", "high", "med", "low"]
CAR_LEVELS = {
    "buying": _PRICES,
    "maint": _PRICES,
    "doors": ["2", "3", "4", "5more"],
    "persons": ["2", "4", "more"],
    "lug_boot": ["small", "med", "big"],
    "safety": ["low", "med", "high"],
}
CAR_CLASSES = ["unacc", "acc", "good", "vgood"]
TICKET = ["price", "time", "change", "comfort"]
REVIEW = ["Significance", "Investigator", "Innovation", "Approach", "Environment"]
NOT_APPLICABLE = "not applicable"

COLUMNS = ("as they are", "rising", "scrambled")
TARGETS = ("as it is", "two classes", "additive")


@dataclass(frozen=True)
class RealTable:
    X: pd.DataFrame
    y: pd.Series
    groups: pd.Series | None = None
    """The rows of one group are held out together."""
    falling: Sequence[str] = ()
    questions: pd.Series | None = None
    """Rows are compared only within one of these."""


@dataclass(frozen=True)
class Split:
    """`train` and `test` are each (X, y). `scaler` takes X's numbers to 0–1, with the best highest."""

    train: tuple[pd.DataFrame, pd.Series]
    test: tuple[pd.DataFrame, pd.Series]
    scaler: CriteriaScaler
    table: RealTable

    def ranking(self, y: pd.Series) -> Ranking:
        questions = self.table.questions
        return Ranking.of(y, len(y), None if questions is None else questions[y.index])


def can_load(name: str) -> bool:
    """skordinal is installed only where it needs no compiler."""
    require_known("table", name, [*BUNDLED, *FILES])
    if name in FILES:
        return (FOLDER / FILES[name]).is_file()
    return name not in _OF_SKORDINAL or find_spec("skordinal") is not None


def split(table: RealTable, name: str, *, train_rows: float, seed: int, columns: str, target: str) -> Split:
    """`train_rows` is a count, or a share below 1. "scrambled" columns have random units and signs."""
    require_known("value of columns", columns, COLUMNS)
    require_known("value of target", target, TARGETS)
    X, y = table.X, table.y
    if columns != "as they are":
        X = X.apply(
            lambda cells: cells.cat.codes.where(cells.notna()) if cells.dtype == "category" else cells
        )
        factors = np.where(X.columns.isin(table.falling), -1, 1)
        if columns == "scrambled":
            factors = random_units(X.shape[1], np.random.default_rng(seed))
        X = X.astype(float) * factors
    if target == "two classes" and y.nunique() > 2:
        y = 1 * (y >= GOOD_FROM.get(name, y.median()))
    if target == "additive":
        y = additive_copy(X, y, np.random.default_rng(seed))
    count = int(train_rows if train_rows >= 1 else train_rows * len(X))
    if not 2 <= count <= len(X) - 2:
        raise ValueError(f"train_rows = {train_rows} leaves too few of {len(X)} rows to learn or to test on.")
    if table.groups is None:
        train, test = train_test_split(np.arange(len(X)), train_size=count, random_state=seed)
    else:
        groups = pd.factorize(table.groups, use_na_sentinel=False)[0]
        order = np.random.default_rng(seed).permutation(groups.max() + 1)
        learns = np.isin(groups, order[np.bincount(groups)[order].cumsum() <= count])
        train, test = np.flatnonzero(learns), np.flatnonzero(~learns)
    scaler = CriteriaScaler([] if columns == "rising" else None)
    return Split((X.iloc[train], y.iloc[train]), (X.iloc[test], y.iloc[test]), scaler, table)


def additive_copy(X: pd.DataFrame, y: pd.Series, rng: np.random.Generator) -> pd.Series:
    """A control: y's own values, dealt in the order of a fitted sum of curves plus its shuffled misses."""
    curves = make_pipeline(SimpleImputer(), SplineTransformer(degree=1), LinearRegression())
    numbers = pd.get_dummies(X)
    fitted = curves.fit(numbers, y).predict(numbers)
    places = (fitted + rng.permutation(y - fitted)).argsort(kind="stable").argsort()
    return pd.Series(np.sort(y)[places], y.index)


def of_the_reader(X: Any, y: Any, groups: Any = None) -> RealTable:
    """Matched by position. An ordered Categorical target counts by its order."""
    X, y = pd.DataFrame(X).reset_index(drop=True), pd.Series(y).reset_index(drop=True)
    y = y.cat.codes.where(y.notna()) if y.dtype == "category" and y.cat.ordered else y
    if len(y) != len(X) or y.dtype.kind not in "biuf" or y.isna().any():
        raise ValueError(f"y must hold a number for each of the {len(X)} rows of X.")
    return RealTable(X, y, None if groups is None else pd.Series(np.asarray(groups)))


@cache
def load(name: str) -> RealTable:
    match name:
        case _ if name in _OF_SKORDINAL:
            bunch = getattr(import_module("skordinal.datasets"), f"load_{name.lower()}")(as_frame=True)
            return RealTable(bunch.data, bunch.target + 1)
        case "diabetes":  # how far the disease has gone after a year; s3 is the good cholesterol
            bunch = datasets.load_diabetes(as_frame=True, scaled=False)
            X = bunch.data[["age", "bmi", "bp", "s3", "s5", "s6"]]
            return RealTable(X, bunch.target, falling=["s3"])
        case "tumours":  # 1 is malignant
            bunch = datasets.load_breast_cancer(as_frame=True)
            signs = ["radius", "texture", "smoothness", "compactness", "concavity", "symmetry"]
            return RealTable(
                bunch.data[[f"mean {sign}" for sign in signs]].set_axis(signs, axis=1), 1 - bunch.target
            )
        case "mileage":
            cars = local_data.cars().dropna().reset_index().assign(Year=lambda cars: cars["Year"].dt.year)
            engine = ["Cylinders", "Displacement", "Horsepower", "Weight_in_lbs"]
            return RealTable(cars[[*engine, "Year"]], cars["Miles_per_Gallon"], falling=engine)
        case "cars":
            cars = pd.read_csv(FOLDER / FILES[name], dtype=str)
            classes = cars.pop("class").map(CAR_CLASSES.index) + 1
            kinds = {name: pd.CategoricalDtype(words, ordered=True) for name, words in CAR_LEVELS.items()}
            return RealTable(cars.astype(kinds), classes)
        case "seats":
            seats = pd.read_csv(FOLDER / FILES[name])
            rating = seats.pop("overall_rating")
            return RealTable(seats, rating)
        case "reviews":  # the reviewers' 1 is their best, and here 9 is
            reviews = pd.read_csv(FOLDER / FILES[name])
            return RealTable(10 - reviews[REVIEW], 10 - reviews["Score"], reviews["ID"])
        case "airport" | "airport blanks":  # each has the passengers with no gap of the other's kind
            answers = pd.read_csv(FOLDER / FILES[name], dtype=str)
            is_other = answers.isna() if name == "airport" else answers == NOT_APPLICABLE
            ratings = answers[~is_other.any(axis=1)].replace(NOT_APPLICABLE, None).astype(float)
            overall = ratings.pop("overall")
            is_rated = ratings.notna().any(axis=1)
            return of_the_reader(ratings[is_rated], overall[is_rated])
        case _:  # a row for each ticket, of which each question offered two
            asked = pd.read_csv(FOLDER / FILES[name]).rename_axis("question").reset_index()
            rows = pd.wide_to_long(asked, TICKET, "question", "side").reset_index()
            is_chosen = 1 * (rows["choice"] == "choice" + rows["side"].astype(str))
            return RealTable(rows[TICKET], is_chosen, rows["id"], TICKET, rows["question"])


def random_units(n: int, rng: np.random.Generator) -> Floats:
    """A factor for each column, of either sign and any size from 0.01 to 1,000."""
    return rng.choice([-1, 1], n) * 10 ** rng.uniform(-2, 3, n)

"""The public tables. Each direction is the one that the column's meaning gives, not one that was fitted.

Two come through scikit-learn. The tumours are Wolberg, Street and Mangasarian's Breast Cancer Wisconsin
(Diagnostic) data (1995). The diabetes data are from Efron, Hastie, Johnstone and Tibshirani (2004).
"""

from dataclasses import dataclass, field
from importlib import import_module
from importlib.util import find_spec

import numpy as np
import pandas as pd
from sklearn import datasets
from vega_datasets import local_data

from aggfit import CriteriaScaler
from aggfit.core import Floats
from analysis import ROOT

FOLDER = ROOT / "data" / "external"
FILES = {"cars": "car_evaluation.csv", "seats": "airline_seats.csv", "trains": "train_choices.csv"}
"""These are not part of the project. docs/reproducing.md says whose they are."""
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


@dataclass(frozen=True)
class RealTable:
    X: pd.DataFrame
    y: pd.Series
    scaler: CriteriaScaler = field(default_factory=lambda: CriteriaScaler(lower_is_better=[]))


def have_files() -> bool:
    return all((FOLDER / file).is_file() for file in FILES.values())


def installed(names: list[str]) -> list[str]:
    """Those that can be loaded. skordinal is installed only where it needs no compiler."""
    absent = [] if find_spec("skordinal") else [name for name in names if name in _OF_SKORDINAL]
    if absent:
        print(f"Left out: {', '.join(absent)}. They need `pip install skordinal`, and that a C compiler.")
    return [name for name in names if name not in absent]


def load(name: str) -> RealTable:
    match name:
        case _ if name in _OF_SKORDINAL:
            bunch = getattr(import_module("skordinal.datasets"), f"load_{name.lower()}")(as_frame=True)
            return RealTable(bunch.data, bunch.target + 1)
        case "diabetes":  # how far the disease has gone after a year; s3 is the good cholesterol
            bunch = datasets.load_diabetes(as_frame=True, scaled=False)
            X = bunch.data[["age", "bmi", "bp", "s3", "s5", "s6"]]
            return RealTable(X, bunch.target, CriteriaScaler(lower_is_better="s3"))
        case "tumours":  # 1 is malignant
            bunch = datasets.load_breast_cancer(as_frame=True)
            signs = ["radius", "texture", "smoothness", "compactness", "concavity", "symmetry"]
            return RealTable(
                bunch.data[[f"mean {sign}" for sign in signs]].set_axis(signs, axis=1), 1 - bunch.target
            )
        case "mileage":
            cars = local_data.cars().dropna().assign(Year=lambda cars: cars["Year"].dt.year)
            engine = ["Cylinders", "Displacement", "Horsepower", "Weight_in_lbs"]
            return RealTable(cars[[*engine, "Year"]], cars["Miles_per_Gallon"], CriteriaScaler(engine))
        case "cars":
            cars = pd.read_csv(FOLDER / FILES[name], dtype=str)
            classes = cars.pop("class").map(CAR_CLASSES.index) + 1
            return RealTable(cars, classes, CriteriaScaler(levels=CAR_LEVELS))
        case "seats":
            seats = pd.read_csv(FOLDER / FILES[name])
            rating = seats.pop("overall_rating")
            return RealTable(seats, rating)
    raise ValueError(f"No table is called {name!r}. Choose from {[*BUNDLED, 'cars', 'seats']}.")


def random_units(n: int, rng: np.random.Generator) -> Floats:
    """A factor for each column, of either sign and any size from 0.01 to 1,000."""
    return rng.choice([-1, 1], n) * 10 ** rng.uniform(-2, 3, n)


def train_tickets() -> tuple[pd.DataFrame, pd.DataFrame, pd.Series]:
    """The chosen tickets, the others, and who chose. Lower is better in every column."""
    choices = pd.read_csv(FOLDER / FILES["trains"])
    first, second = (choices[[name + side for name in TICKET]].set_axis(TICKET, axis=1) for side in "12")
    took_first = choices["choice"] == "choice1"
    return first.where(took_first, second), second.where(took_first, first), choices["id"]

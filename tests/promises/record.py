"""Record what a release promises. In its checkout: `python tests/promises/record.py releases/COMMIT`."""

import inspect
import json
import pickle
import re
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd

import aggfit
from analysis import ROOT
from analysis.execute import declared

DOCUMENTED_MODULES = [
    "aggfit",
    "aggfit.backends",
    "aggfit.choquet.diagnostics",
    "aggfit.plots",
    "analysis.claims",
    "analysis.execute",
    "analysis.herin.data",
    "analysis.noisy_tables",
    "analysis.runner",
    "analysis.study",
    "analysis.tables",
]


def parameters(function):
    try:
        signature = inspect.signature(function)
    except ValueError:  # an exception or a warning
        return []
    return [
        {"name": p.name, "kind": p.kind.name}
        | ({} if p.default is p.empty else {"default": repr(p.default).replace(str(ROOT), "")})
        for p in signature.parameters.values()
    ]


def public_names(module):
    """Each name's parameters, or None if it can't be called."""
    own = [
        name
        for name, value in vars(module).items()
        if not name.startswith("_") and getattr(value, "__module__", None) == module.__name__
    ]
    names = {}
    for name in getattr(module, "__all__", own):
        value = getattr(module, name)
        names[name] = parameters(value) if callable(value) else None
        for parent in value.__mro__ if inspect.isclass(value) else []:
            if parent.__module__.startswith(("aggfit", "analysis")):
                for member in vars(parent):
                    if member == "__call__" or not re.match(r"_|set_\w+_request", member):
                        method = getattr(value, member)
                        names[f"{name}.{member}"] = parameters(method) if callable(method) else None
    return names


def interface():
    makefiles = (ROOT / "Makefile").read_text() + (ROOT / "analysis/own_data/fit.mk").read_text()
    notebooks = sorted([*ROOT.glob("notebooks/*.ipynb"), *ROOT.glob("notebooks/[!.]*/*.ipynb")])
    return {
        "modules": {name: public_names(import_module(name)) for name in DOCUMENTED_MODULES},
        "targets": re.findall(r"(?m)^([a-z-]+):.*## ", makefiles),
        "notebooks": {path.relative_to(ROOT).as_posix(): declared(path) for path in notebooks},
    }


def save_models(folder):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        {
            "rent": rng.integers(500, 2000, 40),
            "size": rng.integers(20, 120, 40),
            "light": rng.choice(["poor", "fair", "good"], 40),
        }
    )
    scaler = aggfit.CriteriaScaler(["rent"], {"light": ["poor", "fair", "good"]}, {"size": (10, 130)})
    scaled = scaler.fit_transform(rows)
    y = 0.4 * scaled["rent"] + 0.6 * scaled[["size", "light"]].min(axis=1) + rng.uniform(0, 0.05, 40)
    shared = {"scaler": scaler, "backend": "open"}
    estimators = {
        "ranker": aggfit.ChoquetRanker(C=10, monotone=True, **shared),
        "regressor": aggfit.ChoquetRegressor(method="l1", **shared),
        "ensemble": aggfit.ChoquetEnsemble(aggfit.ChoquetRanker(method="search", **shared), n_models=3),
        "mean": aggfit.StableMeanRegressor(generator=2, **shared),
    }
    predictions = {}
    for name, estimator in estimators.items():
        estimator.fit(rows, y).model_.save(folder / f"{name}.json")
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(estimator))
        predictions[f"{name}.json"] = estimator.model_(rows[:8])
        predictions[f"{name}.pickle"] = estimator.predict(rows[:8])
    rows[:8].to_csv(folder / "rows.csv", index=False)
    pd.DataFrame(predictions).to_csv(folder / "predictions.csv", index=False)


if __name__ == "__main__":
    release = Path(__file__).parent / sys.argv[1]
    release.mkdir(parents=True)
    text = json.dumps(interface(), indent=1)
    text = re.sub(
        r'\{\s+("name".*?)\s+\}', lambda m: "{" + re.sub(r"\n\s+", " ", m[1]) + "}", text, flags=re.S
    )
    (release / "interface.json").write_text(text + "\n")
    save_models(release)

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from aggfit import load
from aggfit_cli.__main__ import run
from aggfit_cli.advice import UnansweredError
from aggfit_cli.fit import findings
from aggfit_cli.fit.ladder import Tester
from aggfit_cli.plan import make_plan
from aggfit_cli.spreadsheet import workbook


class NoTester(Tester):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.can_test = False


@pytest.fixture
def table():
    """Three criteria on 0 to 1, and their weighted mean on 0 to 100."""
    X = pd.DataFrame(np.random.default_rng(0).random((40, 3)).round(4), columns=["a", "b", "c"])
    return X.assign(y=X @ [50, 30, 20])


@pytest.fixture
def plan_of(tmp_path):
    def plan_of(table, **settings):
        table.to_csv(tmp_path / "table.csv", index=False)
        return make_plan(tmp_path / "table.csv", {"target": "y", **settings})

    return plan_of


@pytest.fixture
def asked(plan_of):
    """The message that stops a fit."""

    def asked(table, **settings):
        with pytest.raises(UnansweredError) as raised:
            make_plan(table, settings) if isinstance(table, Path) else plan_of(table, **settings)
        return str(raised.value)

    return asked


@pytest.fixture(scope="session")
def fitted(tmp_path_factory):
    """Run `aggfit fit` on a table or a file, with few resamples, and read what it wrote.

    Most of its time goes to testing the model on held-out rows. `tested=False` leaves that out.
    """

    def fitted(table, *flags, tested=True, sheet_rows=(3, 2)):
        folder = tmp_path_factory.mktemp("fit")
        path = table
        if isinstance(table, pd.DataFrame):
            path = folder / "table.csv"
            table.to_csv(path, index=False)
        told = []
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(workbook, "MAX_COPIED_ROWS", sheet_rows[0])
            patch.setattr(workbook, "EMPTY_ROWS", sheet_rows[1])
            patch.setattr(findings, "Tester", Tester if tested else NoTester)
            run(["fit", str(path), "--out", str(folder), "--resamples", "4", *map(str, flags)], told.append)
        return SimpleNamespace(
            path=path,
            folder=folder,
            told="\n".join(told),
            model=load(folder / "model.json"),
            summary=json.loads((folder / "summary.json").read_text("utf-8")),
            report=(folder / "report.html").read_text("utf-8"),
            importances=pd.read_csv(folder / "importances.csv", index_col=0)["importance"],
            **{name: pd.read_csv(folder / f"{name}.csv") for name in ("predictions", "held_out", "ranking")},
        )

    return fitted


@pytest.fixture
def predicted(tmp_path):
    """Run `aggfit predict` with a folder's model on a table or a file."""

    def predicted(folder, table, *flags):
        path = table
        if isinstance(table, pd.DataFrame):
            path = tmp_path / "new.csv"
            table.to_csv(path, index=False)
        run(["predict", str(folder / "model.json"), str(path), "--out", str(tmp_path / "out.csv"), *flags])
        return pd.read_csv(tmp_path / "out.csv")

    return predicted

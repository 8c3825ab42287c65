"""`aggfit fit`, `aggfit predict` and the workbook give the same rows the same predictions, or none."""

import numpy as np
import openpyxl
import pandas as pd
import pytest

from aggfit_cli.spreadsheet.predict import HEADER_ROW

CRITERIA = ["rent", "light", "side", "unused"]
ODD_ROWS = [
    [700, "V. high", "South_West", 1],
    [700, "med", "east.", 1],
    [700, "Don’t know", "east", 1],
    [-99, "low", "east", 1],
    [9999, "low", "east", 1],
    ["n/a", "low", "?", 1],
    ["tbd", "low", "east", 1],
    [None, None, None, 1],
]
"""The fit's own table holds these too, with no target."""
NEW_ROWS = [[700, "dazzling", "east", 1], [700, "low", "up", 1], ["cheap", "low", "east", 1]]
MODELS = {
    "stable": ["--model=curves", "--gaps=stable"],
    "average": ["--model=weighted sum", "--gaps=average"],
    "complete": ["--max-order=1"],
    "mean": ["--family=mean"],
}


@pytest.fixture(scope="module")
def runs(fitted, recalculate, tmp_path_factory):
    rng = np.random.default_rng(0)
    light, side, unused = rng.integers(0, [[4], [3], [5]], (3, 36))
    rent = rng.integers(500, 990, 36)
    columns = {
        "rent": rent,
        "light": np.array(["low", "medium", "high", "very high"])[light],
        "side": np.array(["north", "south west", "east"])[side],
        "unused": unused,
        "y": 9 + light + np.array([0, 2, 0.5])[side] - rent / 100 - unused / 4,
    }
    table = pd.concat([pd.DataFrame(columns), pd.DataFrame(ODD_ROWS, columns=CRITERIA)])
    # Its wrong direction leaves a criterion that no term uses.
    said = ["--target=y", "--higher=unused", "--missing=tbd", "--resamples=1"]
    folder = tmp_path_factory.mktemp("typed")
    runs = {}
    for name, flags in MODELS.items():
        runs[name] = fitted(
            table, *said, *flags, tested=False, sheet_rows=(len(table), len(ODD_ROWS + NEW_ROWS))
        )
        book = openpyxl.load_workbook(runs[name].folder / "model.xlsx")
        for row, cells in enumerate(ODD_ROWS + NEW_ROWS, start=HEADER_ROW + len(table) + 1):
            for column, cell in enumerate(cells, start=2):
                book["Predict"].cell(row, column, cell)
        book.save(folder / f"{name}.xlsx")
    return runs, recalculate(folder)


@pytest.mark.parametrize("name", MODELS)
def test_all_three_agree(runs, predicted, name):
    run, calculated = runs[0][name], runs[1]
    sheet = pd.read_excel(calculated / f"{name}.xlsx", header=HEADER_ROW - 1)["prediction"]
    copied, typed = np.split(pd.to_numeric(sheet, errors="coerce").to_numpy(), [len(run.predictions)])
    np.testing.assert_allclose(copied, run.predictions["prediction"])
    np.testing.assert_allclose(predicted(run.folder, run.path)["prediction"], run.predictions["prediction"])
    np.testing.assert_allclose(typed[: len(ODD_ROWS)], copied[-len(ODD_ROWS) :])
    rows = pd.DataFrame(ODD_ROWS + NEW_ROWS, columns=CRITERIA)
    np.testing.assert_allclose(typed, predicted(run.folder, rows)["prediction"])
    assert np.isfinite(typed[:2]).all() and np.isfinite(typed[2:7]).all() == (name != "complete")

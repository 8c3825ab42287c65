"""Each notebook's "Things to try", done as a reader would do them, with the code read from the page.

Those that compute trials take minutes in all, so they run only if AGGFIT_ALL_TRIES is set.
"""

import os
import re
import sys

import matplotlib
import nbformat
import pytest
from IPython import InteractiveShell
from matplotlib import pyplot
from traitlets.config import Config

from analysis import ROOT, real
from analysis.execute import declared

CHEAP = ["herin/integral", "beliakov/stability"]
COSTLY = [
    *(
        f"herin/{name}"
        for name in ["recovery", "scaling", "monotonicity", "larger", "sensitivity", "multilinear"]
    ),
    *(["herin/reviews"] if real.can_load("reviews") else []),
    *(["beliakov/airport"] if real.can_load("airport") else []),
    "beliakov/missing_data",
    "practice/better_models",
    "practice/fast_formulation",
    "practice/own_method",
    "practice/questioning",
    "practice/real_judgements",
    "practice/rivals",
]
REPLACES = {  # code that takes the place of other code, and not of a parameter
    'slips = ["P > L"]': "slips = []",
    "carelessness = 3": "carelessness = 0.1",
    "batch = 30": "batch = 5",
    "batch = 1": "batch = 5",
    "C = 1": "C = 20",
    "borrow = 0": "borrow = 0.5",
    "share = 1": "share = 0.5",
    "n = 8": "n = 5",
    "C = 0.1": "C = 10.0",
    "cuts.extend(np.flatnonzero(gains < -1e-6))": "cuts.append(gains.argmin())",
    "random_pairs(6, 40, rng)": "random_pairs(6, 200, rng)",
    'ChoquetEnsemble(ChoquetRanker("reweighted_l2"))': "ChoquetEnsemble()",
}
NOT_TO_RUN = ["quick", 'profile = "paper"', "make extended", "make scaling", "herin.py"]


@pytest.fixture(autouse=True)
def surroundings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # IPython replaces it


def path_of(name):
    return ROOT / "notebooks" / f"{name}.ipynb"


def suggestions(name):
    """The pieces of code in each bullet. A comma before "or" parts two suggestions."""
    cells = nbformat.read(path_of(name), 4).cells
    (text,) = [
        cell.source.split("## Things to try")[1] for cell in cells if "## Things to try" in cell.source
    ]
    for bullet in re.split(r"\n- |, or (?=`)", text)[1:]:
        if pieces := [piece for piece in re.findall("`([^`]+)`", bullet) if piece not in NOT_TO_RUN]:
            yield pieces


costly = pytest.mark.skipif(not os.environ.get("AGGFIT_ALL_TRIES"), reason="set AGGFIT_ALL_TRIES=1")
TRIES = [
    pytest.param(name, pieces, id=f"{name}: {pieces[0]}", marks=[costly] if name in COSTLY else [])
    for name in CHEAP + COSTLY
    for pieces in suggestions(name)
]


@pytest.mark.parametrize(("name", "pieces"), TRIES)
def test_a_thing_to_try_runs_to_the_end(name, pieces, tmp_path):
    notebook = nbformat.read(path_of(name), 4)
    known = declared(path_of(name))
    parameters, *others = [cell for cell in notebook.cells if cell.cell_type == "code"]
    for piece in pieces:
        if piece in REPLACES:
            (cell,) = [cell for cell in others if REPLACES[piece] in cell.source]
            cell.source = cell.source.replace(REPLACES[piece], piece)
        elif piece.partition(" = ")[0] in known:
            parameters.source += f"\n{piece}"
        else:
            notebook.cells.append(nbformat.v4.new_code_cell(piece))
            if piece.startswith("X.loc"):  # the reader then runs the fit again, and all that follows it
                start = next(k for k, cell in enumerate(others) if ".fit(X, y)" in cell.source)
                notebook.cells += [nbformat.v4.new_code_cell(cell.source) for cell in others[start:]]
    if "output" in known:
        parameters.source += f"\noutput = {str(tmp_path)!r}"
    run_to_the_end(notebook)


NATURAL_EDITS = {
    "herin/integral": {
        "(3,): 0.12, (4,): 0.16, (1, 2, 3, 4): 0.6}": "(3, 4): 0.88}",
        '"a": [12, 12, 12, 12],': '"a": [12, 12, 12, 12], "g": [20, 20, 20, 20],',
        '"f": [10, 12, 10, 10],': '"f": [10, 12, 10, 10], "h": [14, 10, 10, 10],',
        "x = {1: 2, 2: 9, 3: 5}": "x = {1: 7, 2: 1, 3: 7}",
    },
    "herin/recovery": {"(1, 2): 0.6}": "(0, 1, 2): 0.6}", "[[0.4, 0.1]]": "[[0.9, 0.1]]"},
    "herin/scaling": {"[[0.4, 0.1]]": "[[0.9, 0.1]]"},
    "herin/monotonicity": {"(1, 2): -0.3}": "(1, 2): 0.3}"},
    "beliakov/stability": {
        "[0.1, 0.9, 0.3, 0.5]": "[0.8, 0.7, 0.6, 0.4]",
        "[0.7, 0.5, 0.7]": "[0.2, 0.5, 0.7]",
    },
    "beliakov/missing_data": {"[0.4, 0.7, 0.7]": "[0.9, 0.5, 0.3]"},
    "practice/better_models": {"max_order=1).fit_pairs([[0.9, 0.4]]": "max_order=1).fit_pairs([[0.4, 0.9]]"},
    "practice/fast_formulation": {
        "x = np.array([0.5, 0.2, 0.9])": "x = np.array([0.1, 0.7, 0.7])",
        "p = 30": "p = 9",
    },
    "practice/real_data": {"monotone=True": "monotone=False"},
}


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[] if name.endswith(("integral", "recovery")) else [costly])
        for name in NATURAL_EDITS
    ],
)
def test_a_notebook_survives_other_numbers_in_its_examples(name):
    notebook = nbformat.read(path_of(name), 4)
    for old, new in NATURAL_EDITS[name].items():
        (cell,) = [cell for cell in notebook.cells if cell.cell_type == "code" and old in cell.source]
        cell.source = cell.source.replace(old, new)
    run_to_the_end(notebook)


def run_to_the_end(notebook):
    """In an IPython of its own, but in this process, since a kernel takes seconds to start."""
    shell = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))
    try:
        with matplotlib.rc_context({"backend": "agg"}):
            for cell in notebook.cells:
                if cell.cell_type == "code":
                    assert shell.run_cell(cell.source).success, cell.source
    finally:
        InteractiveShell.clear_instance()
        pyplot.close("all")

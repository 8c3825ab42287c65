"""The docstrings' examples run as tests. They may write files and draw, as a user's would."""

import os

import pytest
from matplotlib import pyplot

from tests import fewer_collections

os.environ["PYTHONSTARTUP"] = fewer_collections.__file__
os.environ["LOKY_MAX_CPU_COUNT"] = "1"  # the tests fill the cores, so a notebook starts no workers


@pytest.fixture(autouse=True)
def scratch_folder_and_no_window(request, monkeypatch):
    if isinstance(request.node, pytest.DoctestItem):
        monkeypatch.chdir(request.getfixturevalue("tmp_path"))
        pyplot.switch_backend("agg")
        request.addfinalizer(lambda: pyplot.close("all"))

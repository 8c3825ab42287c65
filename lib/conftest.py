"""The docstrings' examples run as tests. They may write files and draw, as a user's would."""

from collections.abc import Iterator
from pathlib import Path

import pytest
from matplotlib import pyplot


@pytest.fixture(autouse=True)
def scratch_folder_and_no_window(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[None]:
    monkeypatch.chdir(tmp_path)
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")

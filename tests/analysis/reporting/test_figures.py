import matplotlib as mpl
import pandas as pd
from matplotlib.figure import Figure

from analysis.harness import files
from analysis.reporting import figures


def test_a_figure_is_drawn_again_only_if_something_that_it_shows_has_changed(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "CACHE", tmp_path / "cache")
    monkeypatch.setattr(figures, "__file__", str(tmp_path / "figures.py"))
    drawn = []

    def draw(values):
        drawn.append(values)
        figure = Figure(figsize=(1, 1))
        figure.text(0, 0, str(values.sum()))
        return figure

    def is_drawn(last=99, kind="png", backend="open", **options):
        drawn.clear()
        values = pd.Series([*range(50), last, *range(50)])  # too long for its repr to show the change
        content = figures.render_once(draw, values, kind, backend, **options)
        was_drawn = bool(drawn)
        assert content == figures.render(draw(values), kind, backend)
        return was_drawn

    assert is_drawn()
    assert not is_drawn()
    for change in ({"last": 98}, {"kind": "pdf"}, {"backend": "gurobi"}, {"reads": [1]}):
        assert is_drawn(**change)
    with mpl.rc_context({"text.color": "red"}):
        assert is_drawn()
    (tmp_path / "edited.py").write_text("WIDTH = 5")
    assert is_drawn()
    assert not is_drawn()
    for path in (tmp_path / "cache" / "figures").iterdir():
        path.write_bytes(b"")
    assert is_drawn()

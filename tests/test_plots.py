import io

import pandas as pd
import pytest
from matplotlib import pyplot, rc_context
from matplotlib.figure import Figure

from aggfit import ChoquetModel, CriteriaScaler
from aggfit.plots import plot_curves, plot_importances, plot_interactions, plot_masses, plot_path
from aggfit.scaling.curves import Curve

ODD = r"$\bad{$ cost"
MODEL = ChoquetModel({ODD: 0.3, "_b": 0.9, (ODD, "_b"): -0.2}, [ODD, "_b", "unused"])
PATH = pd.DataFrame(
    [[0.0] * 3, list(MODEL.masses.values())], [1, 10], pd.Index(MODEL.masses, tupleize_cols=False)
)


def svg_of(figure):
    svg = io.StringIO()
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(svg, format="svg")
    return svg.getvalue()


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.mark.parametrize(
    ("plot", "subject"),
    [(plot_masses, MODEL), (plot_importances, MODEL), (plot_interactions, MODEL), (plot_path, PATH)],
)
def test_names_are_drawn_as_text(plot, subject, ax):
    assert plot(subject, ax=ax) is ax
    assert f">{ODD}<" in svg_of(ax.figure)
    assert ">_b<" in svg_of(ax.figure)
    assert ax.get_xlabel() and ax.get_ylabel()


def test_masses_show_the_largest_and_say_so(ax):
    plot_masses(MODEL, ax, max_terms=2)
    assert [bar.get_height() for bar in ax.patches] == [0.9, 0.3]
    assert "2 largest of 3" in ax.get_xlabel()


def test_intervals_are_matched_to_their_bars_by_name(ax):
    shapley = MODEL.shapley()
    plot_importances(MODEL, ax, low=shapley[::-1] - 0.1, high=shapley + 0.1)
    assert [bar.get_width() for bar in ax.patches] == pytest.approx([0.8, 0.2, 0])
    assert [line[0, 0] for line in ax.collections[0].get_segments()] == pytest.approx([0.7, 0.1, -0.1])
    with pytest.raises(ValueError, match="low must have one number for each"):
        plot_importances(MODEL, ax, low=shapley[:1], high=shapley)


def test_a_path_of_products_is_labelled_with_products(ax):
    path = pd.DataFrame([[1.0]], [1], pd.Index([("a", "b")], tupleize_cols=False))
    path.attrs["terms"] = "product"
    assert [text.get_text() for text in plot_path(path, ax).get_legend().get_texts()] == ["a·b"]


def test_curves_are_drawn_in_the_tables_units_and_words():
    seats = pd.Categorical(["low", "mid", "high"], ["low", "mid", "high"], ordered=True)
    X = pd.DataFrame({"seat": seats, ODD: [10, 20, 50], "town": ["$a$", "b", "c"]})
    scaler = CriteriaScaler([ODD, "seat"], unordered="town").fit(X)
    bent = Curve([0, 0.5, 1], [0, 0.8, 1])
    towns = Curve([0, 1 / 3, 2 / 3, 1], [1, 0, 0.25, 0.5])
    model = ChoquetModel({ODD: 0.5, "town": 0.3, "seat": 0.2}, X, scaler, curves=[bent, bent, towns])
    figure = plot_curves(model)
    pyplot.close(figure)
    cost, town, seat = figure.axes
    assert cost.lines[0].get_xydata().tolist() == [[50, 0], [30, 0.8], [10, 1]]
    assert town.lines[0].get_ydata() == pytest.approx([0, 0.25, 1])
    assert [label.get_text() for label in town.get_xticklabels()] == ["b", "c", r"\$a\$"]
    assert seat.lines[0].get_ydata() == pytest.approx([1, 0.8, 0])
    assert seat.get_title() == "seat\nimportance 0.20"
    assert f">{ODD}<" in svg_of(figure)

    figure = plot_curves(model, max_criteria=1)
    pyplot.close(figure)
    assert "1 most important of 3" in figure.get_suptitle()
    with pytest.raises(ValueError, match="no curves or scaler"):
        plot_curves(MODEL)

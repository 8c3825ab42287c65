import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import logistic

from aggfit import ChoquetModel
from aggfit.choquet.model import Classes, Line


@given(cuts=st.lists(st.floats(-2, 2), min_size=1, max_size=6).map(sorted), sharpness=st.floats(0.01, 1e4))
def test_probabilities_are_those_of_a_score_with_logistic_noise(cuts, sharpness):
    scores = np.linspace(-3, 3, 7)
    classes = Classes(np.arange(len(cuts) + 1), cuts, sharpness, cuts)
    below = logistic.cdf([-np.inf, *cuts, np.inf], loc=scores[:, None], scale=1 / sharpness)
    np.testing.assert_allclose(classes.probabilities(scores), np.diff(below), atol=1e-9)
    assert (classes.probabilities(scores) >= 0).all()


def test_thresholds_decide_and_may_skip_a_class():
    classes = Classes(["c", "b", "a"], cuts=[0.1, 0.9], sharpness=1, thresholds=[0.5, 0.5])
    assert classes.predict([0.2, 0.5, 0.6]).tolist() == ["c", "c", "a"]


def test_an_output_changes_only_the_copys_predictions():
    model = ChoquetModel({"a": 1}, ["a", "b"])
    scaled = model.with_output(Line(10, -4))
    assert model.predict([[0.5, 1]]).tolist() == scaled([[0.5, 1]]).tolist() == [0.5]
    assert scaled.predict([[0.5, 1]]).tolist() == [8]
    assert scaled.with_terms([[False, True]], [1]).predict([[0.5, 1]]).tolist() == [6]
    assert "prediction = 10 − 4·score" in scaled._repr_html_()


def test_labels_stay_text_in_the_card():
    model = ChoquetModel({"a": 1}, ["a"]).with_output(Classes(["<b>", "ok"], [0.5], 1, [0.5]))
    assert "&lt;b&gt;, then ok above 0.5" in model._repr_html_()


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Line(np.nan, 1), "intercept must be a finite number"),
        (lambda: Classes([0, 1], [0.5], 1, [np.inf]), "thresholds must be 1 finite"),
        (lambda: Classes([0, 1, 2], [0.5], 1, [0, 1]), "cuts must be 2 finite"),
        (lambda: ChoquetModel({}, ["a"]).with_output((1, 2)), "output must be a Line"),
    ],
)
def test_bad_outputs(build, message):
    with pytest.raises(ValueError, match=message):
        build()

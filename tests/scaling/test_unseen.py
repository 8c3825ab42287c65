import pandas as pd
import pytest

from aggfit import ChoquetModel, CriteriaScaler, StableMean, StableMeanRegressor
from aggfit.scaling import OutOfRangeWarning
from aggfit.scaling.scaler import quiet_about_range

pytestmark = pytest.mark.filterwarnings("error")

X = pd.DataFrame({"a": [0, 10], "b": [0, 100], "constant": 1})
SCALER = CriteriaScaler("b").fit(X)
WEIGHTS = {"a": 0.5, "b": 0.25, "constant": 0.25}
MODEL = ChoquetModel(WEIGHTS, X, SCALER)


@pytest.mark.parametrize(
    "apply",
    [
        SCALER.transform,
        MODEL,
        MODEL.predict,
        MODEL.utilities,
        lambda rows: MODEL.trade_off(rows, "a", "b"),
        StableMean(WEIGHTS, scaler=SCALER).predict,
    ],
)
def test_one_warning_counts_the_far_values(apply):
    apply([[-1.9, 119, 50]])
    far = [[-2.1, 121, 50], [13, 50, 1]]
    with pytest.warns(OutOfRangeWarning, match=r"3 value.*: 2 in 'a', 1 in 'b'\.") as caught:
        apply(far)
    assert len(caught) == 1
    with quiet_about_range():
        apply(far)


def test_an_unused_criterion_does_not_warn():
    assert ChoquetModel({"a": 1}, X, SCALER)([5, 999, 1]) == 0.5


@pytest.mark.parametrize(
    "fit",
    [
        lambda scaler: scaler.fit_transform(X),
        lambda scaler: StableMeanRegressor(backend="open", scaler=scaler).fit(X, [0, 1]),
    ],
)
def test_fitting_past_the_bounds_warns_once(fit):
    with pytest.warns(UserWarning, match="outside its bounds") as caught:
        fit(CriteriaScaler(bounds={"a": (0, 5), "b": (0, 100)}))
    assert len(caught) == 1

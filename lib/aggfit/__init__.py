"""Learn how people combine criteria into one judgement."""

from aggfit import plots
from aggfit.choquet.constraints.expert import Importance, Interaction
from aggfit.choquet.estimators.classifier import ChoquetClassifier
from aggfit.choquet.estimators.comparison import compare_with_weighted_sum
from aggfit.choquet.estimators.ensemble import ChoquetEnsemble
from aggfit.choquet.estimators.ranker import ChoquetRanker
from aggfit.choquet.estimators.regressor import ChoquetRegressor
from aggfit.choquet.model import ChoquetModel
from aggfit.means.model import StableMean
from aggfit.means.regressor import StableMeanRegressor
from aggfit.means.stability import is_stable
from aggfit.scaling.scaler import CriteriaScaler
from aggfit.storage import load
from aggfit.tables import read_table

__all__ = [
    "ChoquetClassifier",
    "ChoquetEnsemble",
    "ChoquetModel",
    "ChoquetRanker",
    "ChoquetRegressor",
    "CriteriaScaler",
    "Importance",
    "Interaction",
    "StableMean",
    "StableMeanRegressor",
    "compare_with_weighted_sum",
    "is_stable",
    "load",
    "plots",
    "read_table",
]

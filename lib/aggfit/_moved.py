"""Where the first release kept its classes. A pickle names a class by its module, so these paths stay."""

import sys
from importlib import import_module

_NOW_AT = {
    "aggfit.choquet.calibration": "aggfit.choquet.uncertainty.calibration",
    "aggfit.choquet.comparison": "aggfit.choquet.estimators.comparison",
    "aggfit.choquet.ensemble": "aggfit.choquet.uncertainty.ensemble",
    "aggfit.choquet.questions": "aggfit.choquet.uncertainty.questions",
    "aggfit.choquet.ranker": "aggfit.choquet.estimators.ranker",
    "aggfit.choquet.regressor": "aggfit.choquet.estimators.regressor",
    "aggfit.choquet.reweighted": "aggfit.choquet.learners.penalised.reweighted",  # a notebook imported it
    "aggfit.report": "aggfit.core.report",
}
sys.modules.update({old: import_module(new) for old, new in _NOW_AT.items()})

import pickle

import numpy as np
import pytest

from aggfit import ChoquetRanker, StableMeanRegressor
from aggfit.backends import piqp
from aggfit.choquet.learners.penalised import problem, reweighted
from aggfit.choquet.learners.table import LEARNERS
from aggfit.papers import herin
from analysis.harness import live
from analysis.herin import data, trials

MODULE = trials.__name__


def test_using_the_library_patches_nothing():
    X = np.random.default_rng(0).random((30, 3))
    for estimator in [ChoquetRanker(), ChoquetRanker("search"), StableMeanRegressor()]:
        pickle.dumps(estimator.fit(X, X.mean(axis=1)))
    assert live.patches(MODULE) == ([], [])


@pytest.mark.parametrize(
    ("scope", "name", "value", "found"),
    [
        (reweighted, "_reweight", lambda *_: None, "_reweight"),
        (herin, "dual", herin.primal, "dual"),
        (reweighted, "NEGLIGIBLE", 1e-3, "NEGLIGIBLE"),
        (problem.Design, "gaps", None, "Design.gaps"),
        (data.simulate, "__kwdefaults__", {"signed": True}, "simulate"),
        (data, "random_pairs", data.answer, "random_pairs"),
        (piqp, "_SETTINGS", {**piqp._SETTINGS, "max_iter": 1}, "_SETTINGS['max_iter']"),
    ],
)
def test_any_kind_of_patch_is_found(scope, name, value, found, monkeypatch):
    monkeypatch.setattr(scope, name, value)
    assert set(live.patches(MODULE).replaced) == {found}


def test_a_new_learner_is_told_from_a_replaced_one(monkeypatch):
    monkeypatch.setitem(LEARNERS, "mine", LEARNERS["l2"])
    monkeypatch.setitem(LEARNERS, "l1", LEARNERS["l2"])
    assert tuple(map(set, live.patches(MODULE))) == ({"LEARNERS['l1']"}, {"LEARNERS['mine']"})

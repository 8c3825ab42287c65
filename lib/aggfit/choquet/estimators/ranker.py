"""Learn a Choquet integral from comparisons, ranks or ordered classes."""

from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.utils import Tags

from aggfit.choquet.diagnostics import differing_ranges, wrong_way
from aggfit.choquet.estimators.base import ChoquetEstimator, warn_of_criteria, warn_unless_converged
from aggfit.choquet.estimators.pairs import checked_pairs
from aggfit.choquet.estimators.ranked_table import RankedTable
from aggfit.choquet.estimators.selection import example_folds
from aggfit.choquet.learners.learn import learn, learned_nothing
from aggfit.choquet.model import ChoquetModel
from aggfit.core.arrays import Floats
from aggfit.core.inputs import criteria_index, weight_vector
from aggfit.core.parameters import positive_numbers
from aggfit.evaluation.ranking import Ranking
from aggfit.scaling.scaler import fit_criteria


class ChoquetRanker(ChoquetEstimator):
    """Learn masses m that minimise penalty(m) + C · Σ weight · cost, then normalise them.

    With gap = score(better) − score(worse), a preference costs max(0, 1 − gap) and an indifference |gap|.

    Parameters
    ----------
    method : "reweighted_l2" repeats a fit with the penalty ½ Σ m² / m_previous², which leaves few terms.
        "l1" uses ‖m‖₁ and "l2" uses ½‖m‖². "search" samples many sparse models and returns the short
        formula nearest their average; it ignores C, tol and max_iter.
    C : a number, a list to cross-validate over, or "cv" for a grid that follows the problem.
    monotone : whether improving a criterion must never lower the score.
    max_order : the most criteria in one term. 1 gives a weighted sum.
    formulation : "fast", or "literal" for the dense programs as published.
    backend : "auto" (Gurobi, then the open solvers), "open", "gurobi", "highs" or "piqp".
    scaler : a CriteriaScaler. A clone is fitted with the model and kept in it.
    tol : reweighting stops when the masses change by less than this, relative to their size.
    max_iter : the most steps in one fit. A fit that reaches it warns.
    random_state : seeds the folds, the sample of pairs and the search. None acts as 0.

    Attributes
    ----------
    model_ : the ChoquetModel, whose masses sum to 1.
    report_ : a FitReport.
    C_ : the C used; None for "search".
    max_order_ : the `max_order` used: 1 if `fit` found that a weighted sum does as well.
    cv_errors_ : the error at each C tried, as a Series; None if there was no choice.
    """

    __metadata_request__fit: ClassVar = {"groups": True}
    __metadata_request__score: ClassVar = {"groups": True}

    def fit_pairs(self, better: Any, worse: Any, sample_weight: Any = None, indifferent: Any = None) -> Self:
        """Learn that each row of `better` beats that row of `worse`, or ties with it where `indifferent`."""
        settings = self._settings()
        examples, criteria, scaler = checked_pairs(better, worse, sample_weight, indifferent, self.scaler)
        examples = examples.take(examples.weight > 0)
        warn_of_criteria(
            None if scaler else differing_ranges(np.r_[examples.first, examples.second], criteria),
            wrong_way(examples.first - examples.second, examples.target, examples.weight, criteria),
        )
        C = self._choose_C(examples, lambda: example_folds(examples, settings.seed), settings)
        self._learn(examples, C, criteria, scaler, settings)
        return self

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Learn that a row with a higher y beats one with a lower y in the same group.

        A large table gives a seeded sample of 4,000 pairs. Cross-validation holds out rows, not pairs.
        With C="cv" and no `max_order`, the model is a weighted sum unless interactions clearly beat one.
        """
        settings = self._settings()
        X, criteria, scaler = fit_criteria(self, X)
        ranking = Ranking.of(y, len(X), groups)
        rows = pd.DataFrame(np.c_[X, ranking.n_worse() - ranking.reversed().n_worse()])
        centred = (rows - rows.groupby(ranking.group).transform("mean")).to_numpy()
        warn_of_criteria(
            None if scaler else differing_ranges(X, criteria),
            wrong_way(centred[:, :-1], centred[:, -1], np.ones(len(X)), criteria),
        )
        table = RankedTable(X, ranking, settings.seed)
        C = self._choose_C(table.examples, lambda: table.folds, settings)
        if C is not None and self._candidates() is None and settings.max_order in (None, 1):
            C, settings = table.or_weighted_sum(C, settings)
        self._learn(table.examples, C, criteria, scaler, settings)
        return self

    def predict(self, X: Any) -> Floats:
        """Each row's score. Higher is better."""
        return self._integral(X)

    def score(self, X: Any, y: Any, groups: Any = None, *, sample_weight: Any = None) -> float:
        """The share of all pairs with different y, in one group, that are scored strictly in order.

        A pair weighs the product of its rows' weights.
        """
        scores = self.predict(X)
        ranking, weight = Ranking.of(y, len(scores), groups), weight_vector(sample_weight, len(scores))
        total = weight @ ranking.n_beaten(ranking.level, weight)
        if not total:
            raise ValueError("sample_weight leaves no pair to compare. Give more rows a positive weight.")
        return float(weight @ ranking.n_beaten(scores, weight) / total)

    def score_pairs(self, better: Any, worse: Any) -> float:
        """The share of pairs in which `better` scores strictly higher."""
        first, second = self._integral(better, "better"), self._integral(worse, "worse")
        if len(first) != len(second):
            raise ValueError(f"better has {len(first)} rows but worse has {len(second)}. Give one per pair.")
        return float(np.mean(first > second))

    def path(self, better: Any, worse: Any, Cs: Any) -> pd.DataFrame:
        """The normalised masses, with a row for each C and a column for each coalition ever used.

        A C at which nothing is learned has a row of zeros. The ranker itself is left as it was.
        """
        settings = self._settings()
        if settings.method == "search":
            raise ValueError('method="search" has no C, and so no path. Choose another method.')
        Cs = positive_numbers(Cs, "Cs must be a list of positive numbers")
        examples, criteria, _ = checked_pairs(better, worse, None, None, self.scaler)
        models = []
        for fit in learn(examples, Cs, settings):
            warn_unless_converged(fit, settings, stacklevel=3)
            factor = 0 if learned_nothing(fit, examples) else 1 / fit.masses.sum()
            models.append(ChoquetModel.from_terms(fit.members, factor * fit.masses, criteria))
        members = np.concatenate([model.members for model in models])
        used = ChoquetModel.from_terms(members, np.ones(len(members)), criteria).masses
        table = [[model.masses.get(coalition, 0.0) for coalition in used] for model in models]
        return pd.DataFrame(np.array(table), pd.Index(Cs, name="C"), criteria_index(used))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

"""Many Choquet integrals from resampled data: their average, their doubts, and what to ask next."""

from collections import Counter
from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from sklearn.base import BaseEstimator, clone
from sklearn.metrics import r2_score
from sklearn.utils import RegressorTags, Tags
from sklearn.utils.validation import check_is_fitted

from aggfit.choquet.capacity.coalitions import integrate
from aggfit.choquet.estimators.base import warn_unless_converged
from aggfit.choquet.estimators.pairs import checked_pairs
from aggfit.choquet.estimators.ranked_table import MAX_PAIRS
from aggfit.choquet.estimators.ranker import ChoquetRanker
from aggfit.choquet.estimators.regressor import ChoquetRegressor, target_unit
from aggfit.choquet.learners.learn import learned_nothing
from aggfit.choquet.learners.problem import Examples
from aggfit.choquet.model import ChoquetModel
from aggfit.choquet.uncertainty.calibration import Calibration
from aggfit.choquet.uncertainty.questions import Answered, most_informative
from aggfit.choquet.uncertainty.resampling import Sources, fit_resampled
from aggfit.core.arrays import Floats, Integers
from aggfit.core.inputs import criteria_index, target_vector
from aggfit.core.parameters import require_count, require_fraction, seed_from
from aggfit.evaluation.ranking import Ranking, group_codes
from aggfit.plots import plot_importances
from aggfit.scaling.scaler import record_criteria, scaled_matrix


class ChoquetEnsemble(BaseEstimator):
    """Fit a model to each of many bootstrap samples, and average them.

    Parameters
    ----------
    ranker : a ChoquetRanker or a ChoquetRegressor. None is `ChoquetRanker(method="search")`.
        Its scaler, its C and its `max_order_` are fitted once, on all the data.
    n_models : how many models. A 90% interval needs at least 19.
    random_state : seeds the samples. None acts as 0.
    n_jobs : joblib's number of workers. It doesn't change the result.

    Attributes
    ----------
    ranker_ : the ranker, fitted to all the data.
    models_ : the ChoquetModel of each sample.
    model_ : their average, as one ChoquetModel.
    """

    __metadata_request__fit: ClassVar = {"groups": True}
    __metadata_request__score: ClassVar = {"groups": True}

    def __init__(
        self, ranker: Any = None, n_models: int = 20, random_state: Any = None, *, n_jobs: int | None = None
    ) -> None:
        self.ranker = ranker
        self.n_models = n_models
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit_pairs(self, better: Any, worse: Any, sample_weight: Any = None, indifferent: Any = None) -> Self:
        """As `ChoquetRanker.fit_pairs`. The comparisons are resampled."""
        ranker, seed = self._checked_parameters()
        if self._regresses:
            raise ValueError("fit_pairs needs ranker to be a ChoquetRanker. A regressor learns by fit(X, y).")
        ranker.fit_pairs(better, worse, sample_weight, indifferent)
        pairs = checked_pairs(better, worse, sample_weight, indifferent, ranker.scaler)[0]
        pairs = pairs.take(pairs.weight > 0)
        sources = Sources.independent(len(pairs))
        self._calibrate(pairs, sources, self._fit_models(ranker, pairs, sources, seed))
        self._answered = Answered.of_pairs(pairs.first, pairs.second)
        return self

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """As the ranker's `fit`. Whole groups are resampled if there are ten or more, else rows."""
        ranker, seed = self._checked_parameters()
        ranker.fit(X, y, **({} if self._regresses else {"groups": groups}))
        X = scaled_matrix(X, ranker.model_.criteria, ranker.model_.scaler)
        group, rows = group_codes(groups, len(X)), np.arange(len(X))
        if self._regresses:
            y = target_vector(y, len(X))
            ranking = Ranking(np.unique(y, return_inverse=True)[1], group)
        else:
            ranking = Ranking.of(y, len(X), groups)
        better, worse = ranking.sample(MAX_PAIRS, np.random.default_rng(seed))
        pairs, pair_sources = Examples.comparisons(X[better], X[worse]), Sources.of_rows(better, worse, group)
        if self._regresses:
            centre, unit = np.median(y) * ranker.fit_intercept, target_unit(y)
            scores = Examples.scores(X, (y - centre) / unit, intercept=bool(ranker.fit_intercept))
            samples = self._fit_models(ranker, scores, Sources.of_rows(rows, rows, group), seed, centre, unit)
        else:
            samples = self._fit_models(ranker, pairs, pair_sources, seed)
        self._calibrate(pairs, pair_sources, samples)
        self._answered = Answered(X, group, ranking.level)
        return self

    def predict(self, X: Any) -> Floats:
        """The models' mean score for each row: in y's units for a regressor."""
        return self._scores(self._matrix(X, "X")).mean(axis=1) + self._intercept

    def score(self, X: Any, y: Any, groups: Any = None) -> float:
        """The ranker's measure: the share of pairs in order, or R² for a regressor."""
        scores = self.predict(X)
        if self._regresses:
            return float(r2_score(target_vector(y, len(scores)), scores))
        ranking = Ranking.of(y, len(scores), groups)
        return float(ranking.n_beaten(scores).sum() / ranking.n_pairs())

    def score_pairs(self, better: Any, worse: Any) -> float:
        """The share of pairs in which `better` scores strictly higher."""
        return float(np.mean(self._gaps(*self._pairs(better=better, worse=worse)).mean(axis=1) > 0))

    def preference_probability(self, first: Any, second: Any) -> Floats:
        """The chance that an answer puts each row of `first` above that row of `second`.

        It is calibrated on the training answers, each judged by the models whose sample left it out.
        """
        gaps = self._gaps(*self._pairs(first=first, second=second))
        return self._calibration.probability(gaps)

    def suggest_pairs(self, first: Any, second: Any, k: int) -> Integers:
        """The positions of the k candidate pairs most worth asking about together, the best first.

        Pairs that Pareto dominance settles, that repeat another or that `fit` already saw answered are
        never suggested. If fewer than k others remain, the result is shorter than k.
        """
        require_count("k", k, least=0)
        first, second = self._pairs(first=first, second=second)
        places = self._answered.open_pairs(first, second)
        if not len(places):
            return places
        gaps = self._gaps(first[places], second[places])
        return places[most_informative(gaps / self._calibration.noise_sd, k)]

    def selection_frequency(self) -> pd.Series:
        """The share of the models that use each coalition, the commonest first."""
        check_is_fitted(self)
        informed = [model for model, known in zip(self.models_, self._informed, strict=True) if known]
        counts = dict(Counter(coalition for model in informed for coalition in model.masses).most_common())
        shares = np.array(list(counts.values())) / len(self.models_)
        return pd.Series(shares, criteria_index(counts), name="frequency")

    def shapley_intervals(self, level: float = 0.9) -> pd.DataFrame:
        """The average model's `shapley` values, and the `low` and `high` quantiles of the models'."""
        check_is_fitted(self)
        require_fraction("level", level, 0.9)
        values, centre = np.array([model.shapley() for model in self.models_]), self.model_.shapley()
        # A model that learned nothing has equal weights, but is no evidence for them.
        informed, tail = self._informed[:, None], (1 - level) / 2
        low = np.quantile(np.where(informed, values, 0), tail, axis=0, method="weibull")
        high = np.quantile(np.where(informed, values, 1), 1 - tail, axis=0, method="weibull")
        return centre.to_frame().assign(low=np.minimum(low, centre), high=np.maximum(high, centre))

    def plot_shapley(self, ax: Axes | None = None, *, level: float = 0.9) -> Axes:
        """Bars of the Shapley values, with their intervals."""
        intervals = self.shapley_intervals(level)
        return plot_importances(self.model_, ax, low=intervals["low"], high=intervals["high"])

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        if self._regresses:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        return tags

    @property
    def _regresses(self) -> bool:
        return isinstance(self.ranker, ChoquetRegressor)

    def _checked_parameters(self) -> tuple[Any, int]:
        """A new ranker to fit, and the seed."""
        if not isinstance(self.ranker, ChoquetRanker | ChoquetRegressor | None):
            raise ValueError(
                f"ranker must be a ChoquetRanker, a ChoquetRegressor or None, not {self.ranker!r}."
            )
        require_count("n_models", self.n_models)
        if not isinstance(self.n_jobs, Integral | None) or self.n_jobs == 0:
            raise ValueError(f"n_jobs must be None, a number of workers or -1 for all, not {self.n_jobs!r}.")
        ranker = ChoquetRanker(method="search") if self.ranker is None else clone(self.ranker)
        return ranker, seed_from(self.random_state)

    def _fit_models(
        self, ranker: Any, examples: Examples, sources: Sources, seed: int, centre: float = 0, unit: float = 1
    ) -> list[Integers]:
        """Set the fitted attributes, and return the samples. Scores were (y − centre) / unit."""
        settings = replace(ranker._settings(), seed=seed, max_order=ranker.max_order_)
        fits, samples = fit_resampled(
            examples, sources, ranker.C_ or 1.0, settings, self.n_models, self.n_jobs
        )
        warn_unless_converged(min(fits, key=lambda fit: fit.converged), settings, stacklevel=4)
        criteria, scaler, n = ranker.model_.criteria, ranker.model_.scaler, examples.n
        informed = np.array([not learned_nothing(fit, examples) for fit in fits])
        terms = [
            (fit.members, fit.masses / fit.masses.sum())
            if known
            else (np.eye(n, dtype=bool), np.full(n, 1 / n))
            for fit, known in zip(fits, informed, strict=True)
        ]
        self._scales, self._intercept = np.ones(len(fits)), 0.0
        if self._regresses:
            self._scales = unit * informed * [fit.masses.sum() for fit in fits]
            self._intercept = centre + unit * float(np.mean(informed * [fit.intercept for fit in fits]))
        shares = self._scales if self._scales.any() else np.ones(len(fits))
        members = np.vstack([members for members, _ in terms])
        masses = np.hstack([share * masses for share, (_, masses) in zip(shares, terms, strict=True)])
        self.ranker_, self._informed = ranker, informed
        self.models_ = [ChoquetModel.from_terms(rows, values, criteria, scaler) for rows, values in terms]
        self.model_ = ChoquetModel.from_terms(members, masses / shares.sum(), criteria, scaler)
        record_criteria(self, criteria)
        return samples

    def _calibrate(self, pairs: Examples, sources: Sources, samples: list[Integers]) -> None:
        gaps = self._gaps(pairs.first, pairs.second) if len(pairs) else np.zeros((0, len(samples)))
        unseen = np.column_stack([sources.unseen(times) for times in samples])
        unit = float(np.abs(gaps).mean()) if gaps.any() else 1.0
        wins = np.where(pairs.two_sided, 0.5, 1.0)
        self._calibration = Calibration.fit(np.where(unseen, gaps, np.nan), wins, pairs.weight, unit)

    def _matrix(self, X: Any, name: str) -> Floats:
        check_is_fitted(self)
        return scaled_matrix(X, self.model_.criteria, self.model_.scaler, name=name)

    def _pairs(self, **sides: Any) -> tuple[Floats, Floats]:
        (one, first), (other, second) = ((name, self._matrix(side, name)) for name, side in sides.items())
        if len(first) != len(second):
            raise ValueError(f"{one} has {len(first)} rows but {other} has {len(second)}. Give one per pair.")
        return first, second

    def _scores(self, X: Floats) -> Floats:
        return (
            np.column_stack([integrate(X, model.members, model.values) for model in self.models_])
            * self._scales
        )

    def _gaps(self, first: Floats, second: Floats) -> Floats:
        return self._scores(first) - self._scores(second)

"""Many Choquet integrals from resampled data: their average, their doubts, and what to ask next."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from numbers import Integral
from os import PathLike
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.base import BaseEstimator, clone
from sklearn.metrics import r2_score
from sklearn.utils import ClassifierTags, RegressorTags, Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from aggfit.choquet.estimators.base import normalised_terms, warn_unless_converged
from aggfit.choquet.estimators.classifier import ChoquetClassifier, cumulative_logit, share_right
from aggfit.choquet.estimators.comparison import Estimator, require_estimator
from aggfit.choquet.estimators.ranker import ChoquetRanker
from aggfit.choquet.estimators.regressor import ChoquetRegressor
from aggfit.choquet.estimators.training import ClassTable, PairTable, Sample, Training
from aggfit.choquet.learners.contract import Fit, Settings
from aggfit.choquet.learners.examples import Examples
from aggfit.choquet.learners.table import LEARNERS, learn
from aggfit.core.arrays import Floats, Integers, RandomStateLike, TableLike, VectorLike
from aggfit.core.cost import one_blas_thread
from aggfit.core.inputs import (
    criteria_index,
    require_count,
    require_flag,
    require_fraction,
    seed_from,
    target_vector,
    weight_vector,
)
from aggfit.core.outputs import Line, Output
from aggfit.core.progress import fit_each
from aggfit.evaluation.bootstrap import Sources, interval
from aggfit.evaluation.ranking import require_one_per_pair, share_in_order
from aggfit.plots import plot_importances
from aggfit.scaling import quiet_about_range
from aggfit.scaling.scaler import record_criteria

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class ChoquetEnsemble(BaseEstimator):
    """Fit a model to each of many bootstrap samples, and average them.

    Parameters
    ----------
    ranker : ChoquetRanker, ChoquetRegressor or ChoquetClassifier, optional
        None is `ChoquetRanker()`. Its scaler, curves, rule for gaps and C are fitted once, on all the data.
    n_models : int
        A 90% interval needs at least 19.
    random_state : int or numpy generator, optional
        Seeds the samples. None acts as 0.
    n_jobs : int, optional
        joblib's number of workers. It doesn't change the result.
    verbose : bool
        Whether to show the progress of the first fit, and then of the samples.

    Attributes
    ----------
    ranker_ : ChoquetRanker, ChoquetRegressor or ChoquetClassifier
        The ranker, fitted to all the data.
    models_ : list of ChoquetModel
        The model of each sample.
    model_ : ChoquetModel
        Their average.
    classes_, order_, thresholds_ : array
        Around a classifier, as for `ChoquetClassifier`. They are fitted to the average model's score.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).random((40, 3))
    >>> ensemble = ChoquetEnsemble(n_models=5).fit(X, X[:, :2].min(axis=1))
    >>> ensemble.selection_frequency().head(1).to_dict()
    {(0, 1): 1.0}
    """

    __metadata_request__fit: ClassVar = {"groups": True}
    __metadata_request__score: ClassVar = {"groups": True}

    def __init__(
        self,
        ranker: Estimator | None = None,
        n_models: int = 20,
        random_state: RandomStateLike = None,
        *,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.ranker = ranker
        self.n_models = n_models
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit_pairs(
        self,
        better: TableLike,
        worse: TableLike,
        sample_weight: VectorLike | None = None,
        indifferent: VectorLike | None = None,
        *,
        groups: VectorLike | None = None,
    ) -> Self:
        """Learn from comparisons. Whole groups are resampled if there are ten or more, else pairs.

        Parameters
        ----------
        better, worse, sample_weight, indifferent, groups
            As for `ChoquetRanker.fit_pairs`. A regressor or a classifier can't learn from them.

        Returns
        -------
        self

        Examples
        --------
        >>> ensemble = ChoquetEnsemble(n_models=3).fit_pairs([[0.9, 0.4]], [[0.1, 0.3]])
        >>> len(ensemble.models_)
        3
        """
        ranker = self._new_ranker()
        if not isinstance(ranker, ChoquetRanker):
            raise ValueError("fit_pairs needs ranker to be a ChoquetRanker. The others learn by fit(X, y).")
        settings = ranker._settings()
        self._fit(
            ranker, PairTable(ranker._form(), better, worse, sample_weight, indifferent, groups), settings
        )
        return self

    def fit(
        self,
        X: TableLike,
        y: VectorLike,
        groups: VectorLike | None = None,
        *,
        sample_weight: VectorLike | None = None,
    ) -> Self:
        """Learn from a table. Whole groups are resampled if there are ten or more, else rows.

        Parameters
        ----------
        X, y, groups, sample_weight
            As for `ChoquetRanker.fit`.

        Returns
        -------
        self

        Examples
        --------
        >>> X = [[0.9, 0.8], [0.5, 0.6], [0.4, 0.3], [0.1, 0.2]]
        >>> len(ChoquetEnsemble(n_models=3).fit(X, [4, 3, 2, 1]).models_)
        3
        """
        ranker = self._new_ranker()
        settings = ranker._settings()
        self._fit(ranker, ranker._read(X, y, groups, settings, sample_weight), settings)
        return self

    def predict(self, X: TableLike) -> np.ndarray:
        """The models' mean score, or for a classifier the likeliest class at that score.

        Parameters
        ----------
        X : table of shape (rows, criteria)

        Returns
        -------
        ndarray of shape (rows,)
            In y's units for a regressor.

        Examples
        --------
        >>> ensemble = ChoquetEnsemble(n_models=3).fit_pairs([[0.9, 0.4]], [[0.1, 0.3]])
        >>> ensemble.predict([[0.5, 0.5]]).round(3)
        array([0.5])
        """
        scores = self._mean_scores(X)
        return self._classes.predict(scores) if self._classifies else scores

    @available_if(lambda ensemble: ensemble._classifies)
    def predict_proba(self, X: TableLike) -> Floats:
        """The chance of each class, in an ensemble of classifiers.

        Parameters
        ----------
        X : table of shape (rows, criteria)

        Returns
        -------
        ndarray of shape (rows, classes)
            The columns follow `classes_`.

        Examples
        --------
        >>> X = [[1, 2], [2, 1], [7, 8], [8, 9]]
        >>> ChoquetEnsemble(ChoquetClassifier(), 3).fit(X, [0, 0, 1, 1]).predict_proba([[8, 8]]).round(1)
        array([[0., 1.]])
        """
        scores = self._mean_scores(X)
        return self._classes.probabilities(scores)

    def score(
        self,
        X: TableLike,
        y: VectorLike,
        groups: VectorLike | None = None,
        *,
        sample_weight: VectorLike | None = None,
    ) -> float:
        """The ranker's measure: the share of pairs in order, R² for a regressor, accuracy for a classifier.

        Parameters
        ----------
        X, y, groups, sample_weight
            As for `ChoquetRanker.score`.

        Returns
        -------
        float

        Examples
        --------
        >>> X = [[0.9, 0.8], [0.5, 0.6], [0.4, 0.3], [0.1, 0.2]]
        >>> ChoquetEnsemble(n_models=3).fit(X, [4, 3, 2, 1]).score(X, [4, 3, 2, 1])
        1.0
        """
        scores = self._mean_scores(X)
        if self._classifies:
            return share_right(self._classes, scores, y, sample_weight)
        if not self._regresses:
            return share_in_order(scores, y, groups, sample_weight)
        weight = weight_vector(sample_weight, len(scores))
        return float(r2_score(target_vector(y, len(scores)), scores, sample_weight=weight))

    def score_pairs(self, better: TableLike, worse: TableLike) -> float:
        """The share of pairs in which `better` scores strictly higher.

        Parameters
        ----------
        better, worse : table of shape (pairs, criteria)

        Returns
        -------
        float

        Examples
        --------
        >>> ensemble = ChoquetEnsemble(n_models=3).fit_pairs([[0.9, 0.4]], [[0.1, 0.3]])
        >>> ensemble.score_pairs([[0.9, 0.4]], [[0.1, 0.3]])
        1.0
        """
        gaps = self._gaps(*self._pairs(better=better, worse=worse))
        return float(np.mean(gaps.mean(axis=1) > 0))

    def preference_probability(self, first: TableLike, second: TableLike) -> Floats:
        """The chance that an answer puts each row of `first` above that row of `second`.

        It is calibrated on the training answers, each judged by the models whose sample left it out.

        Parameters
        ----------
        first, second : table of shape (pairs, criteria)

        Returns
        -------
        ndarray of shape (pairs,)

        Examples
        --------
        >>> ensemble = ChoquetEnsemble(n_models=3).fit_pairs([[0.9, 0.4]], [[0.1, 0.3]])
        >>> ensemble.preference_probability([[0.5, 0.5]], [[0.5, 0.5]])
        array([0.5])
        """
        gaps = self._gaps(*self._pairs(first=first, second=second))
        return self._calibration.probability(gaps)

    def suggest_pairs(self, first: TableLike, second: TableLike, k: int) -> Integers:
        """The candidate pairs most worth asking about together.

        Pairs that Pareto dominance settles, that repeat another or that the fit already saw answered are
        never suggested.

        Parameters
        ----------
        first, second : table of shape (candidates, criteria)
        k : int
            How many to pick.

        Returns
        -------
        ndarray of int
            Their positions, the best first. It is shorter than k if fewer are left to ask.

        Examples
        --------
        >>> ensemble = ChoquetEnsemble(n_models=3).fit_pairs([[0.9, 0.4]], [[0.1, 0.3]])
        >>> ensemble.suggest_pairs([[1, 1], [0.8, 0.2]], [[0, 0], [0.3, 0.7]], k=2)
        array([1])
        """
        require_count("k", k, least=0)
        ones, others = self._pairs(first=first, second=second)
        places = self._answered.open_pairs(ones, others)
        if not len(places):
            return places
        gaps = self._gaps(ones[places], others[places])
        return places[most_informative(gaps / self._calibration.noise_sd, k)]

    def selection_frequency(self) -> pd.Series:
        """The share of the models that use each term, by its label, the commonest first."""
        check_is_fitted(self)
        counts = dict(Counter(label for model in self.models_ for label in model.labels).most_common())
        shares = np.array(list(counts.values())) / len(self.models_)
        return pd.Series(shares, criteria_index(counts), name="frequency")

    def shapley_intervals(self, level: float = 0.9) -> pd.DataFrame:
        """How sure each criterion's importance is.

        Parameters
        ----------
        level : float
            The share of the models that an interval holds.

        Returns
        -------
        DataFrame
            By criterion: the average model's `shapley` value, and the `low` and `high` quantiles of the
            models', widened if need be to hold it.

        Examples
        --------
        >>> ensemble = ChoquetEnsemble(n_models=3).fit_pairs([[0.9, 0.4]], [[0.1, 0.3]])
        >>> list(ensemble.shapley_intervals())
        ['shapley', 'low', 'high']
        """
        check_is_fitted(self)
        require_fraction("level", level, 0.9)
        values = np.array([model.shapley() for model in self.models_])
        centre = self.model_.shapley()
        # A model that learned nothing is no evidence for any importance.
        low, _ = interval(centre, values, level)
        _, high = interval(centre, np.where(self._informed[:, None], values, 1), level)
        return centre.to_frame().assign(low=low, high=high)

    def plot_shapley(self, ax: "Axes | None" = None, *, level: float = 0.9) -> "Axes":
        """Draw bars of the Shapley values, with their intervals.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            By default, those of a new figure.
        level : float
            As for `shapley_intervals`.

        Returns
        -------
        matplotlib Axes

        Examples
        --------
        >>> ensemble = ChoquetEnsemble(n_models=3).fit_pairs([[0.9, 0.4]], [[0.1, 0.3]])
        >>> ensemble.plot_shapley().get_xlabel()
        'Importance (Shapley value)'
        """
        intervals = self.shapley_intervals(level)
        return plot_importances(self.model_, ax, low=intervals["low"], high=intervals["high"])

    def save(self, path: str | PathLike[str]) -> None:
        """Write the average model as JSON, for `aggfit.load`. The members, and so the doubts, are left out.

        Parameters
        ----------
        path : str or path
            `load(path)` is a ChoquetModel, and its `predict` equals this ensemble's.

        Examples
        --------
        >>> import aggfit
        >>> ChoquetEnsemble(n_models=3).fit_pairs([[0.9, 0.4]], [[0.1, 0.3]]).save("model.json")
        >>> aggfit.load("model.json").predict([[0.5, 0.5]]).round(3)
        array([0.5])
        """
        check_is_fitted(self)
        output: Output | None = None
        if self._regresses:
            output = Line(self._intercept, float(self._scales.mean()))
        if self._classifies:
            output = self._classes
        self.model_.with_output(output).save(path)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = getattr(self.ranker, "missing", "auto") != "error"
        if self._regresses:
            tags.estimator_type = "regressor"
            tags.regressor_tags = RegressorTags()
        if self._classifies:
            tags.estimator_type = "classifier"
            tags.classifier_tags = ClassifierTags(poor_score=True)
        return tags

    @property
    def _regresses(self) -> bool:
        return isinstance(self.ranker, ChoquetRegressor)

    @property
    def _classifies(self) -> bool:
        return isinstance(self.ranker, ChoquetClassifier)

    def _new_ranker(self) -> Estimator:
        """Also checks the parameters."""
        if self.ranker is not None:
            require_estimator("ranker", self.ranker)
        require_count("n_models", self.n_models)
        require_flag("verbose", self.verbose)
        if not isinstance(self.n_jobs, Integral | None) or self.n_jobs == 0:
            raise ValueError(f"n_jobs must be None, a number of workers or -1 for all, not {self.n_jobs!r}.")
        return ChoquetRanker() if self.ranker is None else clone(self.ranker)

    @one_blas_thread()
    def _fit(self, ranker: Estimator, training: Training, settings: Settings) -> None:
        seed = seed_from(self.random_state)
        settings = replace(settings, verbose=settings.verbose or bool(self.verbose))
        U, settings = ranker._fit(training, settings, self.n_models)
        settings = replace(settings, seed=seed)
        examples, sources = training.to_resample(U, seed)
        fits, draws = fit_resampled(examples, sources, ranker.C_ or 1.0, settings, self.n_models, self.n_jobs)
        if not LEARNERS[settings.method].samples:
            warn_unless_converged(min(fits, key=lambda fit: fit.converged), settings, stacklevel=5)
        if ranker.report_.nothing_learned:  # what a sample then finds is chance
            fits = [replace(fit, masses=0 * fit.masses) for fit in fits]

        self.ranker_ = ranker
        reader = ranker.model_.with_output(None)
        self.models_ = [reader.with_terms(*normalised_terms(fit, examples)) for fit in fits]
        self._informed = np.array([not fit.learned_nothing(examples) for fit in fits])
        self._average(fits, training)
        if isinstance(training, ClassTable):
            self._classes = cumulative_logit(self.model_, U, training)
            self.classes_ = self._classes.classes
            self.order_ = self._classes.labels
            self.thresholds_ = self._classes.thresholds
        self._calibrate(training.comparisons(U, seed), draws)
        with quiet_about_range():  # read as later rows are, so that equal rows are equal to the last bit
            seen = self.model_._filled(training.table)
        self._answered = Answered(seen, training.ranking.group, training.ranking.level)
        record_criteria(self, training.criteria)

    def _average(self, fits: list[Fit], training: Training) -> None:
        """A ranker's informed models count alike, and a regressor's by their scales."""
        self._scales = self._informed / (self._informed.mean() or 1)
        self._intercept = 0.0
        if self._regresses:
            self._scales = training.y_unit * self._informed * [fit.masses.sum() for fit in fits]
            intercepts = self._informed * [fit.intercept for fit in fits]
            self._intercept = training.y_centre + training.y_unit * float(intercepts.mean())

        shares = self._scales if self._scales.any() else np.ones(len(fits))
        members = np.vstack([model.signs for model in self.models_])
        masses = np.hstack(
            [share * each.coefficients for share, each in zip(shares, self.models_, strict=True)]
        )
        self.model_ = self.models_[0].with_terms(members, masses / shares.sum())

    def _calibrate(self, comparisons: Sample, draws: list[Integers]) -> None:
        pairs, sources = comparisons
        gaps = self._gaps(pairs.first, pairs.second) if len(pairs) else np.zeros((0, len(draws)))
        unseen = np.column_stack([sources.unseen(times) for times in draws])
        typical_gap = float(np.abs(gaps).mean()) if gaps.any() else 1.0
        wins = np.where(pairs.two_sided, 0.5, 1.0)
        self._calibration = Calibration.fit(np.where(unseen, gaps, np.nan), wins, pairs.weight, typical_gap)

    def _matrix(self, X: TableLike, name: str) -> Floats:
        check_is_fitted(self)
        return self.model_._filled(X, name)

    def _mean_scores(self, X: TableLike) -> Floats:
        return self._scores(self._matrix(X, "X")).mean(axis=1) + self._intercept

    def _pairs(self, **sides: TableLike) -> list[Floats]:
        matrices = {name: self._matrix(side, name) for name, side in sides.items()}
        require_one_per_pair(**matrices)
        return list(matrices.values())

    def _scores(self, X: Floats) -> Floats:
        """A column for each model."""
        scores = [model._sum_of_terms(X) for model in self.models_]
        return np.column_stack(scores) * self._scales

    def _gaps(self, first: Floats, second: Floats) -> Floats:
        return self._scores(first) - self._scores(second)


# Fits to bootstrap samples.


def fit_resampled(
    examples: Examples, sources: Sources, C: float, settings: Settings, n_models: int, n_jobs: int | None
) -> tuple[list[Fit], list[Integers]]:
    """The fits, and how often each saw each source. All is drawn here, so `n_jobs` changes nothing."""
    rng = np.random.default_rng(settings.seed)
    samples = [(sources.draw(rng), int(rng.integers(2**32))) for _ in range(n_models)]
    arguments = [
        (examples, sources, times, C, replace(settings.quiet(), seed=seed)) for times, seed in samples
    ]
    fits = fit_each(_fit, arguments, "Resampling", settings.verbose, n_jobs)
    return fits, [times for times, _ in samples]


def _fit(examples: Examples, sources: Sources, times: Integers, C: float, settings: Settings) -> Fit:
    weight = examples.weight * sources.repeats(times)
    return learn(replace(examples, weight=weight), [C], settings)[0]


# From the gaps that several models give a pair to the chance that its first member wins.

# Both parameters are read off a grid, under weak log-normal priors that keep them finite on few answers.
# The grid's steps are in the prior's standard deviations.
_NOISE_STEPS = np.linspace(-3, 5, 81)
_NOISE_MEDIAN = 0.2
_NOISE_SPREAD = 1.5
_DOUBT_STEPS = np.linspace(-3, 3, 21)
_DOUBT_MEDIAN = 0.5
_DOUBT_SPREAD = 0.5


@dataclass(frozen=True)
class Calibration:
    """Log-odds of mean / √(noise² + (doubt · sd)²), from the mean and deviation of the models' gaps."""

    noise: float
    """How careless the answers are, as a gap."""
    doubt: float
    """How much the models' disagreement counts."""

    @classmethod
    def fit(cls, held_out: Floats, wins: Floats, weight: Floats, unit: float) -> Self:
        """`held_out[pair, model]` is a gap, or NaN if the model saw the pair. `unit` is a typical gap.

        `wins` is 1 where the first member won, and ½ for an indifference.
        """
        known = ~np.isnan(held_out).all(axis=1)
        mean, sd = _moments(held_out[known])
        wins = wins[known]
        # Weights that sum to 1 mean shares, not that less than one answer was given.
        weight = weight[known] / min(weight.mean() if len(weight) else 1, 1)
        noises = unit * _NOISE_MEDIAN * np.exp(_NOISE_SPREAD * _NOISE_STEPS)
        doubts = _DOUBT_MEDIAN * np.exp(_DOUBT_SPREAD * _DOUBT_STEPS)
        costs = np.add.outer(_NOISE_STEPS**2, _DOUBT_STEPS**2) / 2
        for cost, noise in zip(costs, noises, strict=True):
            odds = mean / np.hypot(noise, np.outer(doubts, sd))
            cost += (np.logaddexp(0, odds) - wins * odds) @ weight
        row, column = np.unravel_index(costs.argmin(), costs.shape)
        return cls(float(noises[row]), float(doubts[column]))

    @property
    def noise_sd(self) -> float:
        """The standard deviation of the normal noise that acts most like this logistic noise."""
        return 1.7 * self.noise

    def probability(self, gaps: Floats) -> Floats:
        mean, sd = _moments(gaps)
        return expit(mean / np.hypot(self.noise, self.doubt * sd))


def _moments(gaps: Floats) -> tuple[Floats, Floats]:
    count = (~np.isnan(gaps)).sum(axis=1)
    mean = np.nansum(gaps, axis=1) / count
    return mean, np.sqrt(np.nansum((gaps - mean[:, None]) ** 2, axis=1) / np.maximum(count - 1, 1))


# Which comparisons to ask for next.


class Answered:
    """The pairs whose answer is known: those whose two alternatives had different levels in one group."""

    def __init__(self, X: Floats, group: Integers, level: Integers) -> None:
        self._levels: dict[bytes, dict[int, set[int]]] = defaultdict(dict)
        for row, label, rank in zip(X, group.tolist(), level.tolist(), strict=True):
            self._levels[_key(row)].setdefault(label, set()).add(rank)

    def open_pairs(self, first: Floats, second: Floats) -> Integers:
        """The first occurrence of each pair that neither Pareto dominance nor an answer settles."""
        places: dict[frozenset[bytes], int] = {}
        for place in np.flatnonzero((first > second).any(axis=1) & (first < second).any(axis=1)):
            one = _key(first[place])
            other = _key(second[place])
            if not self._settles(one, other):
                places.setdefault(frozenset((one, other)), int(place))
        return np.array(list(places.values()), dtype=np.intp)

    def _settles(self, one: bytes, other: bytes) -> bool:
        ones = self._levels.get(one, {})
        others = self._levels.get(other, {})
        return any(len(ones[group] | others[group]) > 1 for group in ones.keys() & others.keys())


def most_informative(gaps: Floats, k: int) -> Integers:
    """Up to k rows of `gaps[pair, model]`, which is in standard deviations of an answer's noise.

    A pair is worth asking about if the models differ on it and it could go either way. After each
    pick, the disagreement that its answer would remove no longer counts, so a batch is diverse.
    """
    mean = gaps.mean(axis=1)
    deviations = (gaps - mean[:, None]) / np.sqrt(gaps.shape[1])
    log_openness = -(mean**2) / (2 * (1 + (deviations**2).sum(axis=1)))
    chosen = np.zeros(min(k, len(gaps)), dtype=np.intp)
    for turn in range(len(chosen)):
        variance = np.einsum("ij,ij->i", deviations, deviations)
        # Where all models agree exactly, the closest call is still the best question.
        worth = log_openness + np.log(np.log1p(variance) + 1e-9)
        worth[chosen[:turn]] = -np.inf
        pick = chosen[turn] = worth.argmax()
        if variance[pick] > 0:
            # The sign of a normal variable tells 2/π of its variance.
            left = 1 - 2 / np.pi * variance[pick] / (1 + variance[pick])
            direction = deviations[pick] / np.sqrt(variance[pick])
            deviations -= (1 - np.sqrt(left)) * np.outer(deviations @ direction, direction)
    return chosen


def _key(row: Floats) -> bytes:
    return (row + 0.0).tobytes()  # adding zero turns −0.0 into 0.0

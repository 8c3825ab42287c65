"""Learn a Choquet integral from comparisons, ranks or ordered classes."""

from dataclasses import replace
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from aggfit.choquet.estimators.base import ChoquetEstimator, warn_unless_converged
from aggfit.choquet.estimators.selection import ChosenC, choose_for_learner
from aggfit.choquet.estimators.training import PairTable, RankedTable, Training
from aggfit.choquet.estimators.utilities import Utilities
from aggfit.choquet.learners.contract import Settings
from aggfit.choquet.learners.table import LEARNERS, learn
from aggfit.choquet.model import ChoquetModel
from aggfit.core.arrays import Floats, TableLike, VectorLike
from aggfit.core.cost import one_blas_thread
from aggfit.core.inputs import criteria_index, positive_numbers, weight_vector
from aggfit.evaluation.heldout import Errors
from aggfit.evaluation.ranking import require_one_per_pair, share_in_order

_LIGHT_PENALTY = 1e4
"""C times the number of examples, for a fit that the penalty hardly touches."""
_CLEAR_LEAD = 2.5
"""In standard errors. It is more than the usual 2, since the best of many Cs flatters."""


class ChoquetRanker(ChoquetEstimator):
    """Learn a Choquet integral that puts alternatives in the order given.

    It finds the Möbius masses m that minimise penalty(m) + C · Σ weight · cost, and scales them to sum to 1.
    With gap = score(better) − score(worse), a preference costs max(0, 1 − gap) and an indifference |gap|.

    Parameters
    ----------
    method : {"reweighted_l2", "l1", "l2", "search"}
        "reweighted_l2" is Herin's Algorithm 1. It repeats a fit with the penalty ½ Σ (m / previous m)²,
        which leaves few terms. "l1" uses ‖m‖₁ and "l2" uses ½‖m‖². "search" samples many sparse models and
        returns the short formula nearest their average; it ignores C and tol.
    C : float, list of floats or "cv"
        The weight of the errors against the penalty. A list is cross-validated, and "cv" cross-validates
        a grid that follows the problem.
    monotone : bool
        Whether improving a criterion must never lower the score.
    max_order : int, optional
        The most criteria in one term. 1 gives a weighted sum.
    backend : {"auto", "open", "gurobi", "highs", "piqp"}
        The solvers. "auto" tries Gurobi, then the open ones.
    scaler : CriteriaScaler, optional
        A clone is fitted with the model and kept in it. Without one, the criteria must share a scale.
    tol : float
        Reweighting stops when no mass changes by more than this share of its size.
    max_iter : int
        The most steps in one fit. A fit that reaches it warns. A search that has not converged runs again,
        twice as long, up to max_iter / 500 times its usual length.
    random_state : int or numpy generator, optional
        Seeds the folds, the sample of pairs and the search. None acts as 0.
    curves : bool
        Whether to learn each criterion's utility with the masses. Columns then need no common scale. A curve
        rises from 0 to 1, unless the scaler calls its column `peaked` or `unordered`.
    terms : {"min", "max", "both", "product"}
        A minimum says that all of some criteria must be good, and a maximum that any one will do.
        "product" gives the multilinear model, which needs values from 0 to 1.
    missing : {"error", "stable", "average"}
        What a gap (NaN) is. "stable" takes it for a criterion that doesn't apply, and gives it the row's own
        score; that implies `monotone`. "average" takes it for a value that nobody recorded.
    constraints : list of Importance and Interaction
        What is known beforehand. They hold exactly in the model.
    verbose : bool
        Whether to show the progress of a fit.

    Attributes
    ----------
    model_ : ChoquetModel
        Its masses sum to 1.
    report_ : FitReport
        The `objective`, whether it `converged`, `n_iter`, the `backends` used, `nothing_learned`, and the
        `scale` that gives the raw masses.
    C_ : float or None
        The C used. None for "search".
    max_order_ : int or None
        The `max_order` used: 1 if `fit` found that a weighted sum does as well.
    cv_errors_ : Series or None
        The held-out error at each C tried. None if there was no choice.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).random((30, 2))
    >>> ranker = ChoquetRanker(backend="open").fit(X, X.min(axis=1))
    >>> ranker.model_
    ChoquetModel(1·min(x0, x1))
    """

    __metadata_request__score: ClassVar = {"groups": True}

    def fit_pairs(
        self,
        better: TableLike,
        worse: TableLike,
        sample_weight: VectorLike | None = None,
        indifferent: VectorLike | None = None,
        *,
        groups: VectorLike | None = None,
    ) -> Self:
        """Learn from comparisons. Contradictions and cycles are ordinary data.

        Parameters
        ----------
        better, worse : table of shape (pairs, criteria)
            Each row of `better` was preferred to that row of `worse`.
        sample_weight : array of shape (pairs,), optional
            A weight of 2 counts like a repeated pair.
        indifferent : array of bool, optional
            True where the two were judged equal.
        groups : array of shape (pairs,), optional
            Who answered. If there are nine or more, each one's pairs stay together in cross-validation.

        Returns
        -------
        self

        Examples
        --------
        >>> balanced, lopsided = [[0.5, 0.5], [0.5, 0.5]], [[1, 0.1], [0.1, 1]]
        >>> ChoquetRanker(backend="open").fit_pairs(balanced, lopsided).model_
        ChoquetModel(1·min(x0, x1))
        """
        settings = self._settings()
        self._fit(PairTable(self._form(), better, worse, sample_weight, indifferent, groups), settings)
        return self

    def fit(
        self,
        X: TableLike,
        y: VectorLike,
        groups: VectorLike | None = None,
        *,
        sample_weight: VectorLike | None = None,
    ) -> Self:
        """Learn that a row with a higher y beats one with a lower y in the same group.

        A large table gives a seeded sample of 4,000 pairs. Cross-validation holds out rows, not pairs.
        With C="cv" and no `max_order`, the model is a weighted sum unless interactions clearly beat one.

        Parameters
        ----------
        X : table of shape (rows, criteria)
        y : array of shape (rows,)
            Scores, ranks or an ordered Categorical. Higher is better, and equal values give no pair.
        groups : array of shape (rows,), optional
            Rows are compared only within a group.
        sample_weight : array of shape (rows,), optional
            A pair counts for the product of its rows' weights.

        Returns
        -------
        self

        Examples
        --------
        >>> X = [[0.9, 0.1], [0.2, 0.8], [0.5, 0.5], [0.1, 0.7]]
        >>> ChoquetRanker(backend="open").fit(X, [2, 1, 2, 1], groups=["Mon", "Mon", "Tue", "Tue"]).model_
        ChoquetModel(1·x0)
        """
        settings = self._settings()
        training = self._read(X, y, groups, settings)
        training.row_weight = weight_vector(sample_weight, len(training.X))
        self._fit(training, settings)
        return self

    def predict(self, X: TableLike) -> Floats:
        """Score each row.

        Parameters
        ----------
        X : table of shape (rows, criteria)

        Returns
        -------
        ndarray of shape (rows,)
            Higher is better.

        Examples
        --------
        >>> balanced, lopsided = [[0.5, 0.5], [0.5, 0.5]], [[1, 0.1], [0.1, 1]]
        >>> ChoquetRanker(backend="open").fit_pairs(balanced, lopsided).predict([[0.8, 0.3]])
        array([0.3])
        """
        return self._scores(X)

    def score(
        self,
        X: TableLike,
        y: VectorLike,
        groups: VectorLike | None = None,
        *,
        sample_weight: VectorLike | None = None,
    ) -> float:
        """The share of all pairs with different y, in one group, that are scored strictly in order.

        Parameters
        ----------
        X, y, groups
            As for `fit`.
        sample_weight : array of shape (rows,), optional
            A pair weighs the product of its rows' weights.

        Returns
        -------
        float

        Examples
        --------
        >>> X = [[0.9, 0.8], [0.5, 0.5], [0.1, 0.3]]
        >>> ChoquetRanker(backend="open").fit(X, [3, 2, 1]).score(X, [3, 1, 2])
        0.666...
        """
        return share_in_order(self.predict(X), y, groups, sample_weight)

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
        >>> better, worse = [[0.9, 0.2], [0.6, 0.7]], [[0.1, 0.3], [0.2, 0.8]]
        >>> ChoquetRanker(backend="open").fit_pairs(better, worse).score_pairs(better, worse)
        1.0
        """
        first = self._scores(better, "better")
        second = self._scores(worse, "worse")
        require_one_per_pair(better=first, worse=second)
        return float(np.mean(first > second))

    @one_blas_thread()
    def path(self, better: TableLike, worse: TableLike, Cs: VectorLike) -> pd.DataFrame:
        """The masses at each C, as in Herin's Figure 2. The ranker itself is left as it was.

        Curves and stable gaps are those of an additive model, and the same at every C.

        Parameters
        ----------
        better, worse : table of shape (pairs, criteria)
        Cs : list of floats

        Returns
        -------
        DataFrame
            A row of normalised masses for each C, and a column for each coalition ever used. A C at which
            nothing is learned has a row of zeros.

        Examples
        --------
        >>> balanced, lopsided = [[0.5, 0.5], [0.5, 0.5]], [[1, 0.1], [0.1, 1]]
        >>> ChoquetRanker(backend="open").path(balanced, lopsided, [0.001, 100]).to_dict()
        {(0, 1): {0.001: 0.0, 100.0: 1.0}}
        """
        settings = self._settings()
        if not LEARNERS[settings.method].takes_C:
            raise ValueError(f'method="{settings.method}" has no C, and so no path. Choose another method.')
        Cs = positive_numbers(Cs, "Cs must be a list of positive numbers")
        pairs = PairTable(self._form(), better, worse)
        settings = self._constrained(settings, pairs)
        examples = pairs.examples(Utilities(pairs, settings.monotone).for_the_learner())
        models = []
        for fit in learn(examples, Cs, settings):
            warn_unless_converged(fit, settings, stacklevel=4)
            factor = 0 if fit.learned_nothing(examples) else 1 / fit.masses.sum()
            models.append(ChoquetModel.from_terms(fit.members, factor * fit.masses, pairs.criteria))
        members = np.concatenate([model.signs for model in models])
        used = ChoquetModel.from_terms(members, np.ones(len(members)), pairs.criteria).labels
        formulas = [dict(zip(model.labels, model.coefficients, strict=True)) for model in models]
        rows = [[formula.get(label, 0.0) for label in used] for formula in formulas]
        table = pd.DataFrame(np.array(rows), pd.Index(Cs, name="C"), criteria_index(used))
        table.attrs["terms"] = self.terms
        return table

    def _read(self, X: TableLike, y: VectorLike, groups: VectorLike | None, settings: Settings) -> Training:
        return RankedTable(self._form(), X, y, groups, settings.seed)

    def _adopt(
        self, choice: ChosenC, training: Training, U: Floats, settings: Settings
    ) -> tuple[float, Settings]:
        left_to_us = self._given_Cs() is None and settings.max_order in (None, 1) and not settings.constraints
        if isinstance(training, RankedTable) and left_to_us:
            return _or_weighted_sum(training, U, choice, settings)
        return choice.C, settings


def _or_weighted_sum(
    table: RankedTable, U: Floats, choice: ChosenC, settings: Settings
) -> tuple[float, Settings]:
    """Keep this choice if it clearly beats a barely penalised weighted sum on held-out rows.

    On a noisy table every C either drops small weights or admits chance interactions, and the
    least error of many Cs flatters. A weighted sum does neither, so it gets the benefit of the doubt.
    """
    examples = table.examples(U)
    folds = table.folds(U, settings.seed)
    penalty_unit = (examples.spread or 1.0) ** LEARNERS[settings.method].penalty_degree
    plain_C = _LIGHT_PENALTY / len(examples) / penalty_unit
    plain = replace(settings, max_order=1)
    if not folds or learn(examples, [plain_C], plain.quiet())[0].learned_nothing(examples):
        return choice.C, settings

    def held_out_errors(scores: list[Floats | None]) -> Errors:
        predicted = np.full(len(U), np.nan)
        for rows, of_fold in zip(table.row_folds.held_out, scores, strict=True):
            predicted[rows] = of_fold
        return Errors.in_order(table.row_folds, predicted, table.row_weight)

    baseline = held_out_errors(choose_for_learner(folds, [plain_C], plain.quiet()).scores)
    errors = held_out_errors(choice.scores)
    gain = errors.gain_over(baseline)
    # Noise is what flatters, and a model that halves the errors has met little of it.
    lead_needed = 1.0 if errors.mean < baseline.mean / 2 else _CLEAR_LEAD
    return (choice.C, settings) if gain.size > lead_needed * gain.standard_error else (plain_C, plain)

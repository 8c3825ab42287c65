"""Learn a Choquet integral from comparisons, ranks or ordered classes."""

from typing import ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import clone

from aggfit.choquet.capacity.vectors import merged
from aggfit.choquet.estimators.base import ChoquetEstimator, normalised_terms, warn_unless_converged
from aggfit.choquet.estimators.training import PairTable, RankedTable, Training
from aggfit.choquet.estimators.utilities import Utilities
from aggfit.choquet.learners.contract import Settings
from aggfit.choquet.learners.table import LEARNERS, learn
from aggfit.choquet.model import ChoquetModel
from aggfit.core.arrays import Floats, TableLike, VectorLike
from aggfit.core.cost import one_blas_thread
from aggfit.core.inputs import criteria_index, positive_numbers
from aggfit.evaluation.ranking import require_one_per_pair, share_in_order


class ChoquetRanker(ChoquetEstimator):
    """Learn a Choquet integral that puts alternatives in the order given.

    Give it the table as it comes: units, directions, words and the rule for gaps are learned. The masses sum
    to 1. A penalised method minimises penalty(m) + C · Σ weight · cost. With gap = score(better) −
    score(worse), a preference costs max(0, 1 − gap) and an indifference |gap|.

    Parameters
    ----------
    method : {"auto", "search", "reweighted_l2", "l1", "l2"}
        "search" samples many sparse models and returns the short formula nearest their average; it ignores C
        and tol. "reweighted_l2" is Herin's Algorithm 1. It repeats a fit with the penalty
        ½ Σ (m / previous m)², which leaves few terms. "l1" uses ‖m‖₁ and "l2" uses ½‖m‖². "auto" is the
        search, or Algorithm 1 if you give a C.
    C : float, list of floats or "cv", optional
        The weight of the errors against the penalty. A list is cross-validated. "cv", and None with a
        penalised method, cross-validate a grid that follows the problem.
    monotone : bool or "auto"
        Whether improving a criterion must never lower the score. "auto" is True for the search alone.
    max_order : int, optional
        The most criteria in one term. 1 gives a weighted sum.
    backend : {"auto", "open", "gurobi", "highs", "piqp"}
        The solvers. "auto" tries Gurobi, then the open ones.
    scaler : "auto", CriteriaScaler or None
        "auto" takes none if the columns share a scale and rise, and otherwise learns one. Of your own, a
        clone is fitted with the model. None takes the columns as they are.
    tol : float
        Reweighting stops when no mass changes by more than this share of its size.
    max_iter : int
        The most steps in one fit. A fit that reaches it warns. A search that has not converged runs again,
        twice as long, up to max_iter / 500 times its usual length.
    random_state : int or numpy generator, optional
        Seeds the folds, the sample of pairs and the search. None acts as 0.
    curves : bool or "auto"
        Whether to learn each criterion's utility with the masses. A curve rises from 0 to 1, unless its
        column is peaked or unordered. "auto" is True if a scaler was needed, or yours has such columns.
    terms : {"auto", "min", "max", "both", "product"}
        "auto" is "both" for the search, and else "min".
        A minimum says that all of some criteria must be good, and a maximum that any one will do.
        "product" gives the multilinear model, which needs values from 0 to 1.
    missing : {"auto", "error", "stable", "average"}
        What a gap (NaN) is. "stable" takes it for a criterion that doesn't apply, and gives it the row's own
        score; that implies `monotone`. "average" takes it for a value that nobody recorded. "auto" is "error"
        if the table has no gaps. Otherwise a monotone fit takes the rule that errs less on held-out rows.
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
        The `max_order` used.
    cv_errors_ : Series or None
        The held-out error at each C tried. None if there was no choice.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).random((30, 2))
    >>> ranker = ChoquetRanker().fit(X, X.min(axis=1))
    >>> list(ranker.model_.largest_terms(1))
    [(0, 1)]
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
        >>> ChoquetRanker(C=100, backend="open").fit_pairs(balanced, lopsided).model_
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

        Parameters
        ----------
        X : table of shape (rows, criteria)
        y : array of shape (rows,)
            Scores, ranks or an ordered Categorical. Higher is better, and equal values give no pair.
        groups : array of shape (rows,), optional
            Rows are compared only within a group.
        sample_weight : array of shape (rows,), optional
            A pair counts for the product of its rows' weights. A row of weight 0 is dropped.

        Returns
        -------
        self

        Examples
        --------
        >>> X = [[0.9, 0.1], [0.2, 0.8], [0.5, 0.5], [0.1, 0.7]]
        >>> days = ["Mon", "Mon", "Tue", "Tue"]
        >>> ChoquetRanker(C=100, backend="open").fit(X, [2, 1, 2, 1], groups=days).model_
        ChoquetModel(1·x0)
        """
        settings = self._settings()
        self._fit(self._read(X, y, groups, settings, sample_weight), settings)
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
        >>> ChoquetRanker(C=100, backend="open").fit_pairs(balanced, lopsided).predict([[0.8, 0.3]])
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
        >>> ChoquetRanker(C=100, backend="open").fit(X, [3, 2, 1]).score(X, [3, 1, 2])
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
        >>> ChoquetRanker(C=100, backend="open").fit_pairs(better, worse).score_pairs(better, worse)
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
        if isinstance(self.method, str) and self.method == "auto":
            return clone(self).set_params(method="reweighted_l2").path(better, worse, Cs)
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
            models.append(ChoquetModel.from_terms(*normalised_terms(fit, examples), pairs.criteria))
        members = np.concatenate([model.signs for model in models])
        used = list(map(models[0]._label, merged(members, np.ones(len(members)))[0]))
        formulas = [dict(zip(model.labels, model.coefficients, strict=True)) for model in models]
        rows = [[formula.get(label, 0.0) for label in used] for formula in formulas]
        table = pd.DataFrame(np.array(rows), pd.Index(Cs, name="C"), criteria_index(used))
        table.attrs["terms"] = pairs.form.terms
        return table

    def _read(
        self,
        X: TableLike,
        y: VectorLike,
        groups: VectorLike | None,
        settings: Settings,
        sample_weight: VectorLike | None = None,
    ) -> Training:
        return RankedTable(self._form(), X, y, groups, sample_weight, settings.seed)

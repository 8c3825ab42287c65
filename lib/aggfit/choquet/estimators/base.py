"""What the estimators share: parameters, the choice of C, and the fitted model."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from typing import ClassVar, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from aggfit.backends import BACKENDS
from aggfit.backends.fallback import solvers_used
from aggfit.choquet.capacity.coalitions import MAX, count_coalitions
from aggfit.choquet.capacity.terms import TERMS
from aggfit.choquet.capacity.vectors import rewritten
from aggfit.choquet.constraints.expert import Importance, Interaction, checked_constraints
from aggfit.choquet.diagnostics import NothingLearnedWarning, why_nothing_learned
from aggfit.choquet.estimators.reading import read
from aggfit.choquet.estimators.selection import Fold, choose_for_learner
from aggfit.choquet.estimators.training import Form, Training
from aggfit.choquet.estimators.utilities import Utilities
from aggfit.choquet.learners.contract import Fit, Settings
from aggfit.choquet.learners.examples import Examples
from aggfit.choquet.learners.penalised.problem import count_candidates
from aggfit.choquet.learners.search.stepwise import READABLE_TERMS
from aggfit.choquet.learners.table import LEARNERS
from aggfit.choquet.model import ChoquetModel
from aggfit.core.arrays import Floats, Members, RandomStateLike, TableLike
from aggfit.core.cost import MANY_MINUTES, one_blas_thread, warn_of_wait
from aggfit.core.inputs import (
    is_positive,
    positive_numbers,
    require_choice,
    require_count,
    require_flag,
    seed_from,
)
from aggfit.core.outputs import Output
from aggfit.core.progress import FitReport
from aggfit.scaling.scaler import CriteriaScaler, new_scaler, record_criteria

CLike: TypeAlias = float | Sequence[float] | Floats | str | None
"""What the parameter C takes."""
ConstraintsLike: TypeAlias = Sequence[Importance | Interaction] | Importance | Interaction
_ROOM_FOR_INTERACTIONS = 5
"""With curves, a short formula may still have a term for each criterion, and this many more."""


class Learned(NamedTuple):
    """What the last fit was given, so that an ensemble can repeat it on samples."""

    U: Floats
    settings: Settings


class ChoquetEstimator(BaseEstimator):
    """The base of `ChoquetRanker`, whose docstring describes the parameters, and of the other two."""

    __metadata_request__fit: ClassVar = {"groups": True}

    model_: ChoquetModel
    cv_errors_: pd.Series | None

    def __init__(
        self,
        method: str = "auto",
        C: CLike = None,
        monotone: bool | str = "auto",
        max_order: int | None = None,
        *,
        backend: str = "auto",
        scaler: CriteriaScaler | str | None = "auto",
        tol: float = Settings.tol,
        max_iter: int = Settings.max_iter,
        random_state: RandomStateLike = None,
        curves: bool | str = "auto",
        terms: str = "auto",
        missing: str = "auto",
        constraints: ConstraintsLike = (),
        verbose: bool = False,
    ) -> None:
        self.method = method
        self.C = C
        self.monotone = monotone
        self.max_order = max_order
        self.backend = backend
        self.scaler = scaler
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state
        self.curves = curves
        self.terms = terms
        self.missing = missing
        self.constraints = constraints
        self.verbose = verbose

    def save(self, path: str | PathLike[str]) -> None:
        """Write all that `predict` needs as JSON, for `aggfit.load`.

        Parameters
        ----------
        path : str or path
            `load(path)` is a ChoquetModel, and its `predict` equals this estimator's.

        Examples
        --------
        >>> import aggfit
        >>> X = [[0, 1], [1, 0], [1, 1], [0, 0]]
        >>> aggfit.ChoquetRegressor().fit(X, [2, 2, 7, 2]).save("model.json")
        >>> aggfit.load("model.json").predict([[0.4, 0.9]]).round(3)
        array([4.])
        """
        self.to_model().save(path)

    def to_model(self) -> ChoquetModel:
        """`model_`, with the line or the classes that turn its scores into this estimator's predictions.

        Returns
        -------
        ChoquetModel
            It is what `save` writes.

        Examples
        --------
        >>> import aggfit
        >>> regressor = aggfit.ChoquetRegressor().fit([[0], [1]], [2, 7])
        >>> regressor.to_model().predict([[0.4]]).round(3)
        array([4.])
        """
        check_is_fitted(self)
        return self.model_.with_output(self._to_output())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = self.missing != "error"
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    @property
    def _method(self) -> str:
        """Only a penalised method has a C, so to give one is to ask for Algorithm 1."""
        require_choice("method", self.method, ["auto", *LEARNERS])
        if self.method != "auto":
            return self.method
        return "search" if self.C is None else "reweighted_l2"

    def _settings(self) -> Settings:
        """Check every parameter. "auto" is our best for the search, and else as the papers print it."""
        require_choice("backend", self.backend, BACKENDS)
        self._given_Cs()
        monotone = _flag_or_auto("monotone", self.monotone)
        require_flag("verbose", self.verbose)
        if not is_positive(self.tol):
            raise ValueError(f"tol must be a positive number, not {self.tol!r}.")
        require_count("max_iter", self.max_iter)
        require_count("max_order", self.max_order, or_none=True)
        return Settings(
            method=self._method,
            monotone=self._method == "search" if monotone == "auto" else bool(monotone),
            max_order=None if self.max_order is None else int(self.max_order),
            backend=self.backend,
            tol=float(self.tol),
            max_iter=int(self.max_iter),
            seed=seed_from(self.random_state),
            verbose=bool(self.verbose),
        )

    def _form(self) -> Form:
        require_choice("terms", self.terms, ["auto", *TERMS])
        require_choice("missing", self.missing, ("auto", "error", "stable", "average"))
        if self.missing == "stable" and self.terms == "product":
            raise ValueError('missing="stable" needs minima or maxima. With products, use missing="average".')
        new_scaler(self.scaler)
        usual_terms = "both" if self._method == "search" else "min"
        return Form(
            scaler=self.scaler,
            curves=_flag_or_auto("curves", self.curves),
            terms=usual_terms if self.terms == "auto" else self.terms,
            missing=self.missing,
        )

    def _given_Cs(self) -> list[float] | None:
        if self.C is None or (isinstance(self.C, str) and self.C == "cv"):
            return None
        return positive_numbers(self.C, 'C must be None, "cv", a positive number or a list of them')

    def _chooses_C(self, settings: Settings) -> bool:
        Cs = self._given_Cs()
        return LEARNERS[settings.method].takes_C and (Cs is None or len(set(Cs)) > 1)

    def _constrained(self, settings: Settings, training: Training) -> Settings:
        """Read the table. Then add the constraints and the limit on terms, which both depend on it."""
        settings = read(training, settings)
        families = checked_constraints(
            self.constraints,
            training.criteria,
            monotone=settings.monotone,
            max_order=settings.max_order,
            backend=settings.backend,
        )
        readable = max(READABLE_TERMS, len(training.criteria) + _ROOM_FOR_INTERACTIONS)
        # Curves are more to read, so their formula is kept short.
        return replace(settings, constraints=families, max_terms=readable if training.form.curves else None)

    @one_blas_thread()
    def _fit(self, training: Training, settings: Settings, n_models: int = 0) -> Learned:
        """Choose C, learn the utilities and the masses, and set the fitted attributes.

        `n_models` more fits will follow, in an ensemble.
        """
        with solvers_used() as backends:
            settings = self._constrained(settings, training)
            raw_examples = training.examples(np.nan_to_num(training.X))
            warn_if_slow(raw_examples, settings, chooses_C=self._chooses_C(settings), n_models=n_models)
            utilities = Utilities(training, settings.monotone)
            C = self._choose(training, utilities.for_the_learner(), settings)
            fit = utilities.learn(C or 1.0, settings)
        warn_unless_converged(fit, settings, stacklevel=5)
        U = utilities.for_the_learner()
        examples = training.examples(U)
        nothing = fit.learned_nothing(examples)
        if nothing:
            message = why_nothing_learned(fit, examples, C if self.cv_errors_ is None else None)
            warnings.warn(message, NothingLearnedWarning, stacklevel=4)

        form = training.form
        self.model_ = ChoquetModel.from_terms(
            *normalised_terms(fit, examples),
            training.criteria,
            training.scaler,
            curves=utilities.curves,
            terms="product" if form.terms == "product" else "min",
            missing=form.missing,
            averages=None if form.missing == "error" else utilities.averages(),
        )
        self.C_ = C
        self.max_order_ = settings.max_order
        self.n_iter_ = fit.n_iter
        self.report_ = FitReport(
            objective=float(fit.objective),
            converged=bool(fit.converged),
            backends=tuple(backends | dict.fromkeys(fit.backends)),
            n_iter=fit.n_iter,
            scale=0.0 if nothing else float(fit.masses.sum()) * training.y_unit,
            nothing_learned=nothing,
        )
        self._fit_output(fit, training, U)
        record_criteria(self, training.criteria)
        return Learned(U, settings)

    def _choose(self, training: Training, U: Floats, settings: Settings) -> float | None:
        """The C of the last fit. Also sets `cv_errors_`."""
        Cs = self._given_Cs()
        self.cv_errors_ = None
        if not LEARNERS[settings.method].takes_C:
            return None
        if Cs is not None and len(set(Cs)) == 1:
            return Cs[0]
        # With too few examples to hold any out, this takes the smallest C that fits them best.
        folds = training.folds(U, settings.seed) or [Fold(training.examples(U), training.examples(U))]
        choice = choose_for_learner(folds, Cs, settings)
        self.cv_errors_ = choice.errors
        return choice.C

    def _fit_output(self, fit: Fit, training: Training, U: Floats) -> None:
        """Set the attributes that turn a score into a prediction. A ranker has none."""

    def _to_output(self) -> Output | None:
        return None

    def _scores(self, X: TableLike, name: str = "X") -> Floats:
        check_is_fitted(self)
        return self.model_._sum_of_terms(self.model_._filled(X, name))


def _flag_or_auto(name: str, value: object) -> bool | str:
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, str) and value == "auto":
        return value
    raise ValueError(f'{name} must be True or False, or "auto", not {value!r}.')


def normalised_terms(fit: Fit, examples: Examples) -> tuple[Members, Floats]:
    """The masses, scaled to sum to 1. If nothing was learned, there are none."""
    if fit.learned_nothing(examples):
        return np.zeros((0, examples.n), dtype=bool), np.zeros(0)
    members, masses = fit.members, fit.masses / fit.masses.sum()
    # A constraint may have been met with a minimum, where only maxima were asked for.
    return rewritten(members, masses, MAX) if examples.terms.signs == (MAX,) else (members, masses)


def warn_unless_converged(fit: Fit, settings: Settings, stacklevel: int) -> None:
    if not fit.converged:
        warnings.warn(LEARNERS[settings.method].advice(settings), ConvergenceWarning, stacklevel=stacklevel)


# Say before a fit starts that it will take many minutes.
#
# The time is (fits) × (a cost for each example + a cost for each coalition). The costs are rounded from
# `make bench`, on one core. They tell seconds from many minutes, and can be several times out.

_SECONDS_PER_EXAMPLE = 1.4e-4
_SECONDS_PER_COALITION = {"reweighted_l2": 4e-7, "l1": 4e-7, "l2": 4e-7}
"""For the learners that go through every coalition."""
_MONOTONE_FACTOR = 100
_FITS_TO_CHOOSE_C = 6
"""Cross-validation makes more fits than this, but they are smaller and share work."""


def warn_if_slow(examples: Examples, settings: Settings, *, chooses_C: bool, n_models: int = 0) -> None:
    """`n_models` is the number of further fits that an ensemble will make."""
    fits = 1 + _FITS_TO_CHOOSE_C * chooses_C + n_models
    for_examples = fits * _SECONDS_PER_EXAMPLE * len(examples)
    for_coalitions = 0.0
    if rate := _SECONDS_PER_COALITION.get(settings.method):
        # The cap keeps the count within a float's range.
        coalitions = min(count_coalitions(examples.n, settings.max_order, examples.terms.signs), 2**64)
        for_coalitions = fits * rate * coalitions * (_MONOTONE_FACTOR if settings.monotone else 1)
    seconds = for_examples + for_coalitions
    if seconds < MANY_MINUTES:
        return

    if rate:
        count_candidates(examples, settings)  # what can't be done at all gets an error, and no forecast
    if for_coalitions > for_examples:
        work = f"A {'monotone ' if settings.monotone else ''}fit of {examples.n} criteria"
        options = ['method="search"', "a small max_order"]
    else:
        work = f"A fit to {len(examples):,} examples"
        options = ["a sample of them"] + ['method="search"'] * chooses_C
    options += ["one value of C"] * chooses_C + ["a smaller n_models"] * bool(n_models)
    warn_of_wait(work, seconds, options, stacklevel=6)

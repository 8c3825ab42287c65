"""The methods that `against` names, beside the papers' own. notebooks/practice/rivals.ipynb explains them."""

from collections.abc import Callable
from functools import partial
from itertools import combinations, product
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit
from sklearn.base import clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import TargetEncoder
from sklearn.tree import DecisionTreeRegressor

from aggfit import ChoquetRanker, StableMean
from aggfit.backends import Program, Solver
from aggfit.core import Floats
from aggfit.means import as_generator
from aggfit.papers import beliakov, herin
from analysis.real import Split
from analysis.workbench.tuning import Tuned

Scores = Callable[[Floats], Floats]
FOR_TABLES = ("linear", "boosting", "free boosting", "ebm", "ebm with pairs")


def for_pairs(backend: str) -> dict[str, Any]:
    """Their lists of settings were made on seeds from 1000 up."""
    small = partial(ChoquetRanker, "reweighted_l2", scaler=None, backend=backend)
    return {
        "weighted sum": small(max_order=1),
        "2-additive": small(max_order=2),
        "choquistic": Tuned(choquistic, (0.3, 1, 3, 10, 30, 100, 1000)),
        "online": Tuned(dual_averaging, tuple(product([1e-2, 3e-3, 1e-3, 1e-4], [1, 10, 100]))),
        "owa": Tuned(partial(owa, backend=backend), (0.1, 10)),
        "k-interactive": Tuned(
            partial(k_interactive, backend=backend), tuple(product([1, 2, 3, 4], [0.1, 10]))
        ),
        "sugeno": Tuned(sugeno, (5, 10)),
        "boosting": Tuned(boosting, (3, 8)),
        "search": ChoquetRanker(backend=backend),
    }


def choquistic(better: Floats, worse: Floats, C: float) -> Scores:
    P = herin.matrix(better, worse)
    wins = np.arange(len(P)) % 2  # every other pair is turned round, to give two classes
    lasso = LogisticRegression(C=C, l1_ratio=1, solver="liblinear", tol=1e-3)
    lasso.set_params(fit_intercept=False, random_state=0)
    return herin.model(lasso.fit(P * (2 * wins - 1)[:, None], wins).coef_[0])


def dual_averaging(better: Floats, worse: Floats, setting: tuple[float, float], passes: int = 10) -> Scores:
    threshold, speed = setting  # λ and 1/γ
    P = herin.matrix(better, worse)
    m = np.zeros(P.shape[1])
    total = np.zeros(P.shape[1])  # of the hinge's gradients, with their sign turned
    stream = np.random.default_rng(0).permutation(passes * len(P)) % len(P)
    for t, i in enumerate(stream, 1):
        if P[i] @ m < 1:
            total += P[i]
        mean = total / t
        m = speed * np.sqrt(t) * (mean - mean.clip(-threshold, threshold))
    return herin.model(m)


def by_hinge(
    features: Scores, better: Floats, worse: Floats, C: float, *, cost: Floats, rules: Any, backend: str
) -> Scores:
    """The w ≥ 0 with rules @ w ≥ 0 that minimises cost @ w, plus C times the pairs' shortfalls from 1."""
    gaps = features(better) - features(worse)
    p, size = gaps.shape
    rules = sparse.csr_array(np.reshape(rules, (-1, size)))
    rows = sparse.block_array([[gaps, sparse.eye_array(p)], [rules, None]])
    program = Program(np.r_[cost, np.full(p, C)], 0, np.inf, rows, row_lower=np.arange(rows.shape[0]) < p)
    w = Solver(backend).solve(program).x[:size]
    return lambda X: features(X) @ w


def owa(better: Floats, worse: Floats, C: float, backend: str = "open") -> Scores:
    return by_hinge(np.sort, better, worse, C, cost=np.ones(better.shape[1]), rules=[], backend=backend)


def k_interactive(better: Floats, worse: Floats, setting: tuple[int, float], backend: str = "open") -> Scores:
    k, C = setting
    n = better.shape[1]
    k = min(k, n - 1)
    small = [A for size in range(1, k + 1) for A in combinations(range(n), size)]

    def features(X: Floats) -> Floats:
        """What multiplies v(A) for each small A, then K, and then v(N)."""
        own = [(X[:, A].min(axis=1) - np.delete(X, A, axis=1).max(axis=1)).clip(0) for A in small]
        falling = -np.sort(-X)
        rest = falling[:, min(k + 1, n - 1) :].mean(axis=1)
        return np.column_stack([*own, falling[:, k] - rest, rest])

    v = dict(zip([*small, "K", "N"], np.eye(len(small) + 2), strict=True))
    rules = [v[A] - v[B] for A in small for B in combinations(A, len(A) - 1) if B]
    rules += [v["K"] - v[A] for A in small if len(A) == k] + [v["N"] - v["K"]]
    return by_hinge(features, better, worse, C, cost=v["N"], rules=rules, backend=backend)


def sugeno(better: Floats, worse: Floats, n_levels: int) -> Scores:
    def minima(X: Floats) -> np.ndarray:
        return herin.matrix(X, np.zeros_like(X)).astype(np.float32)

    sides = np.array([minima(better), minima(worse)])
    scores = sides[:, :, [-1]]  # v(N) = 1 alone gives the minimum
    capacity = np.zeros(sides.shape[2])
    capacity[-1] = 1
    levels = np.linspace(0, 1, n_levels + 1, dtype=np.float32)[1:]
    while True:
        trials = (np.maximum(scores, np.minimum(sides, level)) for level in levels)
        errors = np.array([(first <= second).sum(axis=0) for first, second in trials])
        if errors.min() >= np.sum(scores[0] <= scores[1]):
            break
        place, A = np.unravel_index(errors.argmin(), errors.shape)
        capacity[A] = levels[place]
        scores = np.maximum(scores, np.minimum(sides[:, :, [A]], capacity[A]))
    return lambda X: np.minimum(minima(X), capacity).max(axis=1)


def boosting(better: Floats, worse: Floats, depth: int, trees: int = 300, rate: float = 0.5) -> Scores:
    X = np.r_[better, worse]
    scores = np.zeros(len(X))
    forest = []
    for seed in range(trees):
        surprise = expit(scores[len(better) :] - scores[: len(better)])  # the chance of the wrong order
        tree = DecisionTreeRegressor(max_depth=depth, max_features=0.5, random_state=seed)
        tree.set_params(monotonic_cst=[1] * X.shape[1])
        forest.append(tree.fit(X, np.r_[surprise, -surprise]))
        scores += rate * tree.predict(X)
    return lambda rows: np.sum([tree.predict(rows) for tree in forest], axis=0)


def fill_with_the_mean(X: Floats, y: Floats, backend: str, generator: str | float = "arithmetic") -> Scores:
    """Beliakov's Eq. (4), with each gap given the mean of its column in the training rows."""
    # A column with no value at all takes the middle of the scale.
    means, g = pd.DataFrame(X).mean().fillna(0.5).to_numpy(), as_generator(generator)
    w = beliakov.weights(g(np.where(np.isnan(X), means, X)), g(y), backend)
    return lambda rows: StableMean(w, generator=generator)(np.where(np.isnan(rows), means, rows))


def for_a_table(name: str, split: Split) -> Pipeline:
    """ "boosting" and "ebm" are monotone, in the directions of the split's scaler. The others are free."""
    X, y = split.train
    trees = HistGradientBoostingClassifier if y.nunique() == 2 else HistGradientBoostingRegressor
    rising = [1] * X.shape[1]
    if name == "linear":
        return make_pipeline(words_as_numbers(), SimpleImputer(), LinearRegression())
    if name == "free boosting":
        return make_pipeline(words_as_numbers(), trees(random_state=0))
    if name == "boosting":
        return make_pipeline(
            words_as_numbers(), clone(split.scaler), trees(monotonic_cst=rising, random_state=0)
        )
    from interpret.glassbox import ExplainableBoostingRegressor  # only the targets that need it install it

    if name == "ebm with pairs":
        return make_pipeline(words_as_numbers(), ExplainableBoostingRegressor(n_jobs=1))
    peer = ExplainableBoostingRegressor(interactions=0, monotone_constraints=rising, n_jobs=1)
    peer.set_params(feature_types=["continuous"] * len(rising))
    return make_pipeline(
        words_as_numbers(), clone(split.scaler), SimpleImputer(keep_empty_features=True), peer
    )


def words_as_numbers() -> Any:
    """Each word counts as the mean target of its rows."""
    words = make_column_selector(dtype_exclude=["number", "bool"])
    return make_column_transformer((TargetEncoder(target_type="continuous"), words), remainder="passthrough")

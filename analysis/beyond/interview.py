"""Asking one person about a table of named alternatives, and learning what their answers say."""

import re
import warnings
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.base import clone

from aggfit import ChoquetEnsemble, ChoquetModel, ChoquetRanker, CriteriaScaler, read_table
from aggfit.choquet import Answered, CriteriaWarning
from aggfit.core import Integers, suggestion
from analysis import ROOT

TIE = 0.05
"""Scores run from 0 to 1. Two that are further apart than this contradict an answer that they are equal."""

_COMMITTEE = 10  # models: enough to disagree, and few enough to refit after every click
_CANDIDATES = 5000  # the most pairs that are weighed for one question
_SAME_SCORE = 1e-9  # a smaller gap is rounding
_SUSPECTS = 30  # the most answers that are tried as strays after a click
_STRAYS = 5  # the most that are left out together
_PRICE_OF_A_STRAY = 1.5  # more than one near miss, and less than two or a wide one

NO_PATTERN = "Your answers show no pattern yet, so for now all the criteria count the same."


@dataclass(frozen=True)
class Answer:
    better: str
    worse: str
    tied: bool = False

    def __str__(self) -> str:
        return f"{self.better} {'=' if self.tied else '>'} {self.worse}"


def alternatives(
    table: pd.DataFrame | str | Path, *, name_column: str | None = None, ignore: Sequence[str] = ()
) -> pd.DataFrame:
    """A table, or a file's, with its rows named. A relative path starts at the project's root.

    With no `name_column`, the names are a DataFrame's index, or the rows' numbers from 1.
    """
    if not isinstance(table, pd.DataFrame | str | Path):
        raise ValueError(f"The table must be the path of a file or a DataFrame, not {table!r}.")
    if not isinstance(table, pd.DataFrame):
        table = read_table(ROOT / Path(table).expanduser(), text=name_column)
    ignored = [ignore] if isinstance(ignore, str) else list(ignore)
    for column in ignored if name_column is None else [name_column, *ignored]:
        if column not in table.columns:
            raise ValueError(f"The table has no column {column!r}. {suggestion(column, list(table.columns))}")
    if name_column is not None:
        table = table.set_index(name_column)
    elif table.index.equals(pd.RangeIndex(len(table))):
        table = table.set_axis(table.index + 1)

    names = pd.Index(["" if pd.isna(name) else str(name).strip() for name in table.index])
    if "" in names:
        raise ValueError(f"Row {list(names).index('') + 1} of the table has no name.")
    if names.has_duplicates:
        raise ValueError(f"Two rows are named {names[names.duplicated()][0]!r}. Each needs its own name.")
    return table.drop(columns=ignored, errors="ignore").set_axis(names)


class Interview:
    """The answers so far about the rows of `table`, which comes from `alternatives`.

    Each column is scaled from its worst value to its best, as `CriteriaScaler` does with these options.
    """

    def __init__(
        self,
        table: pd.DataFrame,
        answers: Sequence[str] = (),
        *,
        lower_is_better: Sequence[Hashable] = (),
        levels: Mapping[Hashable, Sequence[str]] | None = None,
        bounds: tuple[float, float] | None = None,
        backend: str = "auto",
    ) -> None:
        if isinstance(answers, str):
            raise ValueError(f'The answers must be a list such as ["A > B", "C = D"], not {answers!r}.')
        _require_comparable(table, levels or {})
        self.table = table
        self.scaled = pd.DataFrame(CriteriaScaler(lower_is_better, levels, bounds).fit_transform(table))
        self.answers = [self.read(answer) for answer in answers]
        self.notes: list[str] = []  # what the person should know of the last fit, such as NO_PATTERN
        self._left_out: list[Answer] = []
        self._ranker = ChoquetRanker(scaler=CriteriaScaler([], bounds=(0, 1)), terms="min", backend=backend)
        self._fitted: tuple[list[Answer], ChoquetEnsemble] | None = None

    def read(self, text: str) -> Answer:
        """Read "A > B", "A < B" or "A = B". A name may itself hold those signs."""
        text = str(text)
        names = self.table.index
        signs = re.finditer("[<>=]", text)
        readings = [(text[: sign.start()].strip(), sign[0], text[sign.end() :].strip()) for sign in signs]
        possible = [(one, sign, other) for one, sign, other in readings if one in names and other in names]
        if len(readings) == 1 and not possible:
            one, _, other = readings[0]
            name = other if one in names else one
            raise ValueError(
                f"The answer {text!r} names {name!r}, which is no row. {suggestion(name, list(names))}"
            )
        if len(possible) > 1:
            raise ValueError(f"The answer {text!r} can be read in two ways. Rename one of its rows.")
        if not possible or possible[0][0] == possible[0][2]:
            raise ValueError(f'The answer {text!r} must be two different names with ">", "<" or "=" between.')
        one, sign, other = possible[0]
        return Answer(other, one) if sign == "<" else Answer(one, other, tied=sign == "=")

    @property
    def committee(self) -> ChoquetEnsemble:
        """Fitted to the answers so far, less the strays."""
        if not self.answers:
            raise ValueError("There are no answers yet.")
        if self._fitted is None or self._fitted[0] != self.answers:
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                kept = self._without_strays()
                committee = ChoquetEnsemble(self._ranker, _COMMITTEE).fit_pairs(*self._pairs(kept))
            with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
                clone(self._ranker).fit_pairs(*self._pairs(self.answers))  # strays are what shows a wrong end
            self.notes = [NO_PATTERN] if committee.ranker_.report_.nothing_learned else []
            doubts = " ".join(str(one.message) for one in caught if one.category is CriteriaWarning)
            self.notes += [
                f"You seem to like {column} the other way round. If so, change which end of it is better, "
                "in the first cell."
                for column in self.table
                if f"{column!r}" in "".join(re.findall(r"\[.*\] seem to run the wrong way", doubts))
            ]
            self._left_out = [answer for answer in self.answers if answer not in kept]
            self._fitted = (list(self.answers), committee)
        return self._fitted[1]

    @property
    def formula(self) -> ChoquetModel:
        """One short model of all the answers, on the scaled table. The committee's average is a long one."""
        return self.committee.ranker_.model_

    def questions(self, k: int) -> list[tuple[str, str]]:
        """Up to k pairs of names to ask about. With no answers yet, they are random."""
        random = np.random.default_rng(len(self.answers))
        first, second = _candidates(len(self.table), random)
        if self.answers:
            committee = self.committee
            for answer in self._left_out:  # the committee never saw it, but the person has been asked
                rows = self.table.index.get_indexer([answer.better, answer.worse])
                is_new = ~(np.isin(first, rows) & np.isin(second, rows))
                first, second = first[is_new], second[is_new]
            if not len(first):
                return []
            asked = committee.suggest_pairs(self.scaled.iloc[first], self.scaled.iloc[second], k)
        else:
            X = self.scaled.to_numpy()
            undecided = Answered(X[:0], first[:0], first[:0]).open_pairs(X[first], X[second])
            asked = random.permutation(undecided)[:k]
        return list(zip(self.table.index[first[asked]], self.table.index[second[asked]], strict=True))

    def ranking(self) -> pd.DataFrame:
        """Every row, best first: its `rank`, its `score`, and its `chance` of being picked over the first."""
        scores = self._scores(self.formula).sort_values(ascending=False, kind="stable")
        rows = self.scaled.loc[scores.index]
        chance = self.committee.preference_probability(rows, rows.iloc[[0] * len(rows)])
        chance[0] = np.nan  # nobody is asked to compare the first with itself
        rank = (scores / _SAME_SCORE).round().rank(ascending=False, method="min").astype(int)
        return pd.DataFrame({"rank": rank, "score": scores, "chance": chance})

    def contradicted(self) -> list[tuple[Answer, str]]:
        """Each answer that the formula's scores go against, and why. The strays come first."""
        scores = self._scores(self.formula)
        circle = self._circles()
        found = []
        for answer in sorted(self.answers, key=lambda answer: answer not in self._left_out):
            if _margin(answer, scores) > 0:
                continue
            if self._is_dominated(answer):
                reason = (
                    f"{answer.worse} is at least as good on every criterion. "
                    "Was it a slip, or is lower better in one?"
                )
            elif answer in self._left_out:
                reason = "Your other answers point the other way, so this one is left out. Was it a slip?"
            elif not answer.tied and circle[answer.better] == circle[answer.worse]:
                reason = "It goes in a circle with other answers of yours, so no ranking can meet them all."
            elif NO_PATTERN in self.notes:
                continue  # equal weights stand in for a formula, and are no reason to doubt an answer
            else:
                reason = "The formula gives it up, to stay short or to meet your other answers."
            found.append((answer, reason))
        return found

    def _without_strays(self) -> list[Answer]:
        """The search takes one glaring slip to mean that all answers are careless. So the others outvote it.

        The answers that the formula goes furthest against are left out on trial, each alone and then several
        together. A trial wins if its formula meets enough more of the rest.
        """
        answers = [answer for answer in self.answers if not self._is_dominated(answer)] or list(self.answers)
        scores, least = self._trial(answers)
        suspects = sorted(answers, key=partial(_margin, scores=scores))[:_SUSPECTS]
        best = answers
        for strays in [[one] for one in suspects] + [suspects[:k] for k in range(2, _STRAYS + 1)]:
            kept = [answer for answer in answers if answer not in strays]
            price = _PRICE_OF_A_STRAY * (len(answers) - len(kept))
            if price < least and kept:
                scores, unmet = self._trial(kept)
                if unmet + price < least and all(_margin(stray, scores) <= 0 for stray in strays):
                    best = kept
                    least = unmet + price
        return best

    def _trial(self, answers: list[Answer]) -> tuple[pd.Series, float]:
        """The scores that these answers give, and how many of them are unmet. With no pattern, half are."""
        ranker = clone(self._ranker).fit_pairs(*self._pairs(answers))
        scores = self._scores(ranker.model_)
        if ranker.report_.nothing_learned:
            return scores, len(answers) / 2
        margins = np.array([_margin(answer, scores) for answer in answers])
        return scores, float(np.sum(margins <= 0) + np.sum(margins < -TIE))  # a wide miss counts twice

    def _pairs(self, answers: list[Answer]) -> tuple[pd.DataFrame, pd.DataFrame, None, list[bool]]:
        """The arguments of `fit_pairs`."""
        better = self.scaled.loc[[answer.better for answer in answers]]
        worse = self.scaled.loc[[answer.worse for answer in answers]]
        return better, worse, None, [answer.tied for answer in answers]

    def _is_dominated(self, answer: Answer) -> bool:
        """Whether it prefers a row that is better on no criterion. No formula here can meet it."""
        return not answer.tied and (self.scaled.loc[answer.better] <= self.scaled.loc[answer.worse]).all()

    def _scores(self, formula: ChoquetModel) -> pd.Series:
        return pd.Series(formula(self.scaled), self.table.index)

    def _circles(self) -> pd.Series:
        """A label that two rows share if a chain of answers leads from each to the other."""
        steps = [(answer.better, answer.worse) for answer in self.answers]
        steps += [(answer.worse, answer.better) for answer in self.answers if answer.tied]
        names = self.table.index
        start, end = (names.get_indexer(list(side)) for side in zip(*steps, strict=True))
        graph = coo_array((np.ones(len(steps)), (start, end)), shape=(len(names), len(names)))
        return pd.Series(connected_components(graph.tocsr(), connection="strong")[1], names)


def _margin(answer: Answer, scores: pd.Series) -> float:
    """Positive if these scores meet the answer."""
    lead = float(scores[answer.better] - scores[answer.worse])
    return TIE - abs(lead) if answer.tied else lead - _SAME_SCORE


def _require_comparable(table: pd.DataFrame, levels: Mapping[Hashable, Sequence[str]]) -> None:
    if min(table.shape) < 2:
        raise ValueError(
            f"The table needs two rows and two criteria, but has {len(table)} and {table.shape[1]}."
        )
    for column, cells in table.items():
        is_ordered = isinstance(cells.dtype, pd.CategoricalDtype) and cells.dtype.ordered
        if not (pd.api.types.is_numeric_dtype(cells) or is_ordered or column in levels):
            raise ValueError(
                f"Column {column!r} holds words. Make it the name_column, give its words in levels, "
                "worst first, or list it in ignore."
            )
        if cells.isna().any():
            raise ValueError(
                f"Column {column!r} is empty in row {cells.isna().idxmax()!r}. Fill it in, or ignore it."
            )


def _candidates(rows: int, random: np.random.Generator) -> tuple[Integers, Integers]:
    """Every pair of rows, or a sample where those are too many."""
    if rows * (rows - 1) // 2 <= _CANDIDATES:
        first, second = np.triu_indices(rows, 1)
    else:
        first, second = random.integers(rows, size=(2, _CANDIDATES))
    return first, second

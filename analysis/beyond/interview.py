"""A questioning loop over a table of named alternatives, with answers such as "A > B" or "A = B"."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from aggfit.choquet.uncertainty.ensemble import ChoquetEnsemble
from aggfit.choquet.uncertainty.questions import Answered
from aggfit.core.inputs import suggestion


def fit_answers(committee: ChoquetEnsemble, table: pd.DataFrame, answers: Sequence[str]) -> ChoquetEnsemble:
    """Fit the committee to answers about the rows of `table`."""
    if isinstance(answers, str) or not answers:
        raise ValueError(f'The answers must be a list such as ["A > B", "C = D"], not {answers!r}.')
    better, worse, tied = zip(*(_read(answer, table.index) for answer in answers), strict=True)
    return committee.fit_pairs(table.loc[list(better)], table.loc[list(worse)], indifferent=list(tied))


def next_questions(
    committee: ChoquetEnsemble, table: pd.DataFrame, answers: Sequence[str], k: int
) -> list[tuple[str, str]]:
    """The k pairs of rows to ask about, after fitting the committee. With no answers yet, they are random."""
    first, second = np.triu_indices(len(table), 1)
    if answers:
        asked = fit_answers(committee, table, answers).suggest_pairs(table.iloc[first], table.iloc[second], k)
    else:
        X = table.to_numpy(dtype=float)
        undecided = Answered.of_pairs(X[:0], X[:0]).open_pairs(X[first], X[second])
        asked = np.random.default_rng(0).permutation(undecided)[:k]
    return list(zip(table.index[first[asked]], table.index[second[asked]], strict=True))


def _read(answer: str, names: pd.Index) -> tuple[str, str, bool]:
    """The better name, the worse, and whether they tie."""
    parts = [part.strip() for part in re.split("([<>=])", str(answer))]
    if len(parts) != 3 or parts[0] == parts[2]:
        raise ValueError(f'The answer {answer!r} must be two different names with ">", "<" or "=" between.')
    one, sign, other = parts
    for name in (one, other):
        if name not in names:
            raise ValueError(
                f"The answer {answer!r} names {name!r}, which is no row. {suggestion(name, list(names))}"
            )
    return (other, one, False) if sign == "<" else (one, other, sign == "=")

"""Check what users pass in, and name the cell or parameter at fault.

Some messages hold a phrase of scikit-learn's, because its estimator checks look for it.
"""

import warnings
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any, TypeGuard

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.exceptions import DataConversionWarning

from aggfit.core.arrays import Bools, Floats, RandomStateLike, RowLike, TableLike, VectorLike

Criteria = tuple[Hashable, ...]


class CellTypeError(ValueError, TypeError):
    """A cell holds neither a number nor a word. scikit-learn expects a TypeError for that."""


def criteria_matrix(
    X: TableLike, *, name: str = "X", criteria: Sequence[Hashable] | None = None, allow_missing: bool = False
) -> tuple[Floats, Criteria]:
    """X as a new float matrix, and its criteria. Given `criteria`, a DataFrame is matched by name."""
    table = criteria_table(X, name=name, criteria=criteria)
    if all(dtype.kind in "fiub" and isinstance(dtype, np.dtype) for dtype in table.dtypes):
        matrix = np.array(table.to_numpy(dtype=float), order="C")
    else:
        columns = [_numbers(column, f"{name}, column {label!r},") for label, column in table.items()]
        matrix = np.column_stack(columns)

    refuse_cells(np.isinf(matrix) if allow_missing else ~np.isfinite(matrix), matrix, table, name)
    return matrix, tuple(table.columns.tolist())


def refuse_cells(bad: Bools, matrix: Floats, table: pd.DataFrame, name: str) -> None:
    """Name the first of these gaps or infinities, if there is one. `matrix` holds the table's numbers."""
    if not bad.any():
        return
    row, column = np.argwhere(bad)[0]
    where = cell_name(table, row, column)
    if np.isinf(matrix[row, column]):
        raise ValueError(f"{name} has an infinity in {where}. Replace it with a finite number.")
    raise ValueError(
        f"{name} has a missing value (NaN) in {where}. Fill it in or drop the row; for tables with gaps, "
        'fit with missing="stable" or missing="average", or use StableMeanRegressor.'
    )


def cell_name(table: pd.DataFrame, row: int, column: int) -> str:
    return f"row {label_at(table.index, row)!r}, column {label_at(table.columns, column)!r}"


def criteria_table(
    X: TableLike, *, name: str = "X", criteria: Sequence[Hashable] | None = None
) -> pd.DataFrame:
    """X as a DataFrame whose columns are the criteria, in order. Its cells are not checked."""
    table = X if isinstance(X, pd.DataFrame) else _as_table(X, name)
    if not len(table):
        raise ValueError(f"{name} has no rows. Give at least one example.")
    if not table.shape[1]:
        raise ValueError(f"{name} has 0 feature(s) (shape={table.shape}) while a minimum of 1 is required.")
    labels = table.columns.tolist()
    repeated = table.columns[table.columns.duplicated()].tolist()
    if used := [label for label in repeated if criteria is None or label in criteria]:
        raise ValueError(f"{name} has more than one column named {used[0]!r}. Rename or drop one.")
    if criteria is None:
        return table

    if hasattr(X, "columns") and _match_by_name(labels, criteria):
        places = {label: place for place, label in enumerate(labels)}
        if absent := [criterion for criterion in criteria if criterion not in places]:
            raise ValueError(f"{name} lacks the column(s) {absent}. {suggestion(absent[0], labels)}")
        return table if labels == list(criteria) else table.iloc[:, [places[c] for c in criteria]]
    if len(labels) != len(criteria):
        raise ValueError(
            f"{name} has {len(labels)} features, but aggfit is expecting {len(criteria)} features as input: "
            f"one column for each of {listed(criteria)}."
        )
    return table.set_axis(criteria_index(criteria), axis=1)


def as_row(x: TableLike | RowLike) -> TableLike | None:
    """A table of one row if x is a single alternative (a Series, a dict or a flat sequence), else None."""
    if isinstance(x, Mapping):
        x = pd.Series(list(x.values()), index=criteria_index(x), dtype=object)
    if isinstance(x, pd.Series):
        return x.to_frame().T
    if isinstance(x, np.ndarray):
        return x[np.newaxis] if x.ndim == 1 else None
    return [x] if isinstance(x, list | tuple) and x and np.ndim(x[0]) == 0 else None


def as_rows(X: TableLike | RowLike) -> TableLike:
    """X, or a table of one row if X is a single alternative."""
    row = as_row(X)
    return X if row is None else row


def finite_array(given: object, name: str, count: int | None = None) -> Floats:
    """A parameter as a new array of `count` finite numbers, or of one number with no axis."""
    try:
        numbers = np.array(given, dtype=float)
    except (TypeError, ValueError):
        numbers = np.array(np.nan)
    if numbers.shape != (() if count is None else (count,)) or not np.isfinite(numbers).all():
        rule = "a finite number" if count is None else f"{count} finite number(s)"
        raise ValueError(f"{name} must be {rule}, not {given!r}.")
    return numbers


def one_or_many(given: object) -> list[Hashable]:
    """A list of labels, for a parameter that also takes one label on its own."""
    return [given] if isinstance(given, str) or not isinstance(given, Iterable) else list(given)


def criteria_tuple(criteria: Iterable[Hashable]) -> Criteria:
    """A model's `criteria` argument, checked."""
    if isinstance(criteria, str | set | frozenset) or not isinstance(criteria, Iterable):
        raise ValueError(f"criteria must list the criteria's names in column order, not {criteria!r}.")
    names = tuple(name.item() if isinstance(name, np.generic) else name for name in criteria)
    if not names or not all(isinstance(name, Hashable) for name in names) or len(set(names)) < len(names):
        raise ValueError(f"criteria must hold one name or more, each once, not {listed(names)}.")
    return names


def criteria_index(criteria: Iterable[Hashable]) -> pd.Index:
    """An index of these labels, in which a tuple stays one label."""
    return pd.Index(list(criteria), tupleize_cols=False)


def target_vector(y: VectorLike | None, n_rows: int) -> Floats:
    """One finite number per row."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    return _finite_vector(y, n_rows, "y")


def weight_vector(sample_weight: VectorLike | None, n_rows: int) -> Floats:
    """One weight per row, none negative and not all zero. None gives ones."""
    if sample_weight is None:
        return np.ones(n_rows)
    weight = _finite_vector(sample_weight, n_rows, "sample_weight")
    if (weight < 0).any():
        raise ValueError(f"sample_weight is negative in row {weight.argmin()}. Weights must be 0 or more.")
    if not weight.any():
        raise ValueError("sample_weight is zero in every row. Give at least one row a positive weight.")
    return weight


def row_values(values: VectorLike, n_rows: int, name: str) -> pd.Series:
    """One value of any type per row."""
    if not isinstance(values, pd.Series):
        array = _as_array(values, name)
        if array.ndim == 2 and array.shape[1] == 1:
            message = f"A column-vector {name} was passed when a 1d array was expected. Use ravel()."
            warnings.warn(message, DataConversionWarning, stacklevel=2)
            array = array[:, 0]
        if array.ndim != 1:
            raise ValueError(f"{name} should be a 1d array, one value per row, but has shape {array.shape}.")
        values = pd.Series(array, dtype=array.dtype)
    if len(values) != n_rows:
        raise ValueError(f"{name} has {len(values)} values for {n_rows} rows. Give one value per row.")
    return values


def suggestion(label: object, known: Sequence[Hashable]) -> str:
    """A sentence that helps with a misspelt label."""
    by_text = {str(name).casefold(): name for name in known}
    close = get_close_matches(str(label).casefold(), by_text, n=1)
    return f"Did you mean {by_text[close[0]]!r}?" if close else f"The names there are {listed(known)}."


def label_at(index: pd.Index, place: int | np.integer) -> Hashable:
    """A label as plain Python, which prints better than numpy's scalars."""
    return index[[place]].tolist()[0]


def listed(names: Sequence[object], limit: int = 20) -> str:
    """The first few names, for a message."""
    return "[" + ", ".join(map(repr, names[:limit])) + (", …]" if len(names) > limit else "]")


def _match_by_name(labels: Sequence[Hashable], criteria: Sequence[Hashable]) -> bool:
    """The default labels 0..n−1 count as no names, unless the other side uses one of them."""
    either_unnamed = any(list(names) == list(range(len(names))) for names in (criteria, labels))
    return not either_unnamed or not set(labels).isdisjoint(criteria)


def _as_array(values: Any, name: str) -> np.ndarray:
    if issparse(values):
        raise ValueError(f"{name} is sparse, and sparse input is not supported. Pass {name}.toarray().")
    if np.ma.isMaskedArray(values):
        return np.where(np.ma.getmaskarray(values), np.nan, values.data.astype(object))
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{name} has rows of different lengths. Give each the same columns.") from error
    # Among words numpy would turn NaN into the word "nan".
    return np.asarray(values, dtype=object) if array.dtype.kind in "US" else array


def _as_table(X: TableLike, name: str) -> pd.DataFrame:
    array = _as_array(X, name)
    if array.ndim != 2:
        raise ValueError(
            f"{name} must be a table with one row per alternative, but has shape {array.shape}. "
            "Reshape your data: reshape(1, -1) for one alternative, reshape(-1, 1) for one criterion."
        )
    names = getattr(X, "column_names", getattr(X, "columns", None))  # pyarrow's `columns` are the cells
    return pd.DataFrame(array, columns=names, dtype=array.dtype, copy=False)


def _numbers(column: pd.Series, name: str) -> Floats:
    """The column as floats, with NaN for every kind of missing value."""
    if column.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} must hold real numbers.")
    if column.dtype.kind in "fiub":
        return column.to_numpy(dtype=float, na_value=np.nan, copy=True)
    numbers = np.full(len(column), np.nan)
    cells = column.to_numpy(dtype=object)
    for row in np.flatnonzero(column.notna()):
        try:
            numbers[row] = float(cells[row])
        except (TypeError, ValueError, OverflowError) as error:
            where = f"{name} has {cells[row]!r} in row {label_at(column.index, row)!r}"
            if isinstance(error, TypeError):
                raise CellTypeError(f"{where}, which is not a number: {error}.") from None
            advice = (
                "Convert y to numbers. A ranker also takes pd.Categorical(y, worst_to_best, ordered=True)."
                if name == "y"
                else "Correct it or drop the column. If the column holds words, give CriteriaScaler their "
                "order as levels, or name it as unordered."
            )
            raise ValueError(f"{where}, which is not a number. {advice}") from None
    return numbers


def _finite_vector(values: VectorLike, n_rows: int, name: str) -> Floats:
    column = row_values(values, n_rows, name)
    numbers = _numbers(column, name)
    for row in np.flatnonzero(~np.isfinite(numbers))[:1]:
        fault = "a missing value (NaN)" if np.isnan(numbers[row]) else "an infinity"
        raise ValueError(f"{name} has {fault} in row {label_at(column.index, row)!r}. Correct or drop it.")
    return numbers


# Check a parameter, and name it if it is at fault.


def require_choice(name: str, value: object, choices: Sequence[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {listed(choices)}, not {value!r}.")


def require_flag(name: str, value: object) -> None:
    if not _is_flag(value):
        raise ValueError(f"{name} must be True or False, not {value!r}.")


def require_count(name: str, value: object, least: int = 1, *, or_none: bool = False) -> None:
    if or_none and value is None:
        return
    if _is_flag(value) or not isinstance(value, Integral) or int(value) < least:
        rule = f"{'None or ' if or_none else ''}a whole number, {least} or more"
        raise ValueError(f"{name} must be {rule}, not {value!r}.")


def require_fraction(name: str, value: object, example: float) -> None:
    if not is_positive(value) or value >= 1:
        raise ValueError(f"{name} must be between 0 and 1, such as {example:g}, not {value!r}.")


def require_criteria(name: str, labels: Iterable[object], criteria: Collection[Hashable]) -> None:
    for label in labels:
        # True equals 1, so a mask would pass for the criteria 0 and 1.
        known = list(filter(_is_flag, criteria)) if _is_flag(label) else criteria
        if not isinstance(label, Hashable) or label not in known:
            advice = suggestion(label, list(criteria))
            raise ValueError(f"{name} names {label!r}, which is not among the criteria. {advice}")


def is_positive(value: object) -> TypeGuard[float]:
    return isinstance(value, Real) and not _is_flag(value) and 0 < float(value) < np.inf


def positive_numbers(given: object, rule: str) -> list[float]:
    values = np.asarray(given, dtype=object).ravel().tolist()
    if not values or not all(map(is_positive, values)):
        raise ValueError(f"{rule}, not {given!r}.")
    return [float(value) for value in values]


def seed_from(random_state: RandomStateLike) -> int:
    """A seed from scikit-learn's kinds of `random_state`. None is 0, so that every fit repeats."""
    if random_state is None:
        return 0
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(4))
    if isinstance(random_state, Integral) and int(random_state) >= 0:
        return int(random_state)
    raise ValueError(
        f"random_state must be None, a whole number from 0 or a numpy generator, not {random_state!r}."
    )


def _is_flag(value: object) -> bool:
    return isinstance(value, bool | np.bool_)

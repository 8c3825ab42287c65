"""Names for the types that signatures use."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]
Integers = NDArray[np.signedinteger[Any]]
Members = NDArray[np.bool_ | np.int8]
"""Which criteria each term holds, and whether it is their maximum: see choquet/capacity/coalitions.py."""

TableLike: TypeAlias = pd.DataFrame | ArrayLike
"""A user's table: a row for each alternative, and a column for each criterion."""
VectorLike: TypeAlias = pd.Series | ArrayLike
"""A user's value for each row of a table, such as `y`, `groups` or `sample_weight`."""
RowLike: TypeAlias = pd.Series | Mapping[Any, object] | Sequence[Hashable] | np.ndarray
"""One alternative: its values by criterion, or in column order."""
RandomStateLike: TypeAlias = int | np.random.RandomState | np.random.Generator | None
"""What `random_state` takes."""

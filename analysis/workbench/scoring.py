"""What a reader's method returned, as a function whose answers are checked."""

from collections.abc import Callable
from typing import Any

import numpy as np

from aggfit.core import Floats


def scorer(learned: Any) -> Callable[[Floats], Floats]:
    predict = learned if callable(learned) else getattr(learned, "predict", None)
    if predict is None:
        raise TypeError(
            f"It returned a value of type {type(learned).__name__}, but must return a function from rows to "
            "scores, such as herin.model(m) or `lambda X: X @ w`."
        )

    def scores(rows: Floats) -> Floats:
        values = np.asarray(predict(rows.copy()), dtype=float)
        if values.shape != (len(rows),):
            raise ValueError(f"Its scores for {len(rows)} rows have the shape {values.shape}, not one each.")
        if lacking := np.count_nonzero(~np.isfinite(values)):
            raise ValueError(f"Its scores are NaN or infinite for {lacking} of {len(rows)} rows.")
        return values

    return scores

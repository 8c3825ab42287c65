"""A hash of data, so that only trials on the same data are ever paired."""

import hashlib

import numpy as np
import pandas as pd


def hash_of(*parts: np.ndarray | pd.Series | pd.DataFrame) -> str:
    """Floats count to seven digits, since their last bits differ between machines."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray) and part.dtype.kind == "f":
            digest.update(part.astype(np.float32).tobytes())
        else:
            table = pd.DataFrame(part)
            table = table.astype(dict.fromkeys(table.select_dtypes("floating"), np.float32))
            digest.update(pd.util.hash_pandas_object(table, index=False).to_numpy().tobytes())
    return "d" + digest.hexdigest()[:8]  # with a letter, so that no reader of CSV takes it for a number

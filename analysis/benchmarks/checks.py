"""An exact check of monotonicity that shares no code with the learners."""

import numpy as np

from aggfit import ChoquetModel


def largest_violation(model: ChoquetModel) -> float:
    """The most that v(A∖i) exceeds v(A), over all A and i ∈ A; 0 for a monotone model."""
    members, masses = model.members, model.values
    sizes, n = members.sum(axis=1), members.shape[1]
    if sizes.max(initial=0) <= 2:  # i gains least when it joins exactly its negative partners
        return max(0.0, -float((np.where(sizes == 1, masses, np.minimum(masses, 0)) @ members).min()))
    capacity = np.bincount(members @ (1 << np.arange(n)), masses, 2**n).reshape((2,) * n)
    for axis in range(n):
        capacity = capacity.cumsum(axis)
    return max(0.0, *(-float(np.diff(capacity, axis=axis).min()) for axis in range(n)))

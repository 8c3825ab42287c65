"""The sufficient condition: m_i + Σ_{A∋i, |A|>1} min(0, m_A) ≥ 0 for each criterion i.

Each criterion's own mass outweighs the negative masses that hold it. That implies monotonicity, and is
equivalent to it up to order 2. Once we know which masses are negative, it is only n rows.
"""

import numpy as np
from scipy import sparse

from aggfit.choquet.capacity.coalitions import Coalitions
from aggfit.core.arrays import Bools, Floats


def rows(coalitions: Coalitions, negative: Bools) -> sparse.csr_array:
    """Row i adds up criterion i's own mass, and the `negative` ones that hold it."""
    counted = np.flatnonzero(coalitions.is_singleton | negative)
    term, criterion = np.nonzero(coalitions.take(counted).members)
    entries = np.ones(len(term))
    return sparse.csr_array((entries, (criterion, counted[term])), (coalitions.n, len(coalitions)))


def lifted(coalitions: Coalitions, price: Floats, lift: Floats) -> Floats:
    """Each coalition's price in a dual, given `lift`: the sum of its criteria's multipliers λ_i.

    Only a single criterion or a negative mass appears in the rows, and so is lifted. A price that the
    lift would carry past zero stops there, for the mass is then zero.
    """
    raised = price + lift
    return np.where(coalitions.is_singleton | (raised < 0), raised, np.maximum(price, 0))

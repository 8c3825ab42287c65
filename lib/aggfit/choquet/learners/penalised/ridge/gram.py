"""A Gram matrix that need not be formed."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from aggfit.core.arrays import Floats, Integers


@dataclass(frozen=True)
class Gram:
    """K = entries + featuresᵀ · features, where either part may be empty.

    With many rows and few masses, the features are far smaller than the entries that they stand for.
    """

    entries: Floats
    features: Floats

    @classmethod
    def of_entries(cls, entries: Floats) -> Self:
        return cls(np.ascontiguousarray(entries), np.zeros((0, len(entries))))

    @classmethod
    def of_features(cls, features: Floats) -> Self:
        return cls(np.zeros((0, 0)), np.ascontiguousarray(features))

    def __matmul__(self, vector: Floats) -> Floats:
        product = (self.features @ vector) @ self.features
        return product + self.entries @ vector if self.entries.size else product

    def __abs__(self) -> Self:
        """No entry of K is larger in size than that of this matrix."""
        return type(self)(np.abs(self.entries), np.abs(self.features))

    @cached_property
    def diagonal(self) -> Floats:
        squares = np.einsum("ij,ij->j", self.features, self.features)
        return squares + self.entries.diagonal() if self.entries.size else squares

    def block(self, rows: Integers) -> Floats:
        """K[rows, rows]"""
        features = self.features[:, rows]
        if not self.entries.size:
            return features.T @ features
        block = self.entries[np.ix_(rows, rows)]
        if len(features):
            block += features.T @ features
        return block

    def with_feature(self, feature: Floats) -> Self:
        return replace(self, features=np.vstack([self.features, feature]))

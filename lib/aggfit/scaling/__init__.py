"""Put criteria on the common scale that an aggregation function needs."""

from aggfit.scaling.scaler import CriteriaScaler

__all__ = ["CriteriaScaler"]

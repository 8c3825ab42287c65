"""Put criteria on the common scale that an aggregation function needs."""

from aggfit.scaling.scaler import CriteriaScaler, OutOfRangeWarning

__all__ = ["CriteriaScaler", "OutOfRangeWarning"]

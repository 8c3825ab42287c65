"""Runs experiments: settings, trials, their cache, and kernels."""

from analysis import BUILD

CACHE = BUILD / "cache"
CACHED_ONLY = "AGGFIT_CACHED_ONLY"
"""While this variable is set, a trial that is not in the cache raises `NotCachedError`."""


class NotCachedError(Exception):
    """See `CACHED_ONLY`."""

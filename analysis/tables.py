"""A documented import path: see `analysis.reporting.tables`."""

from analysis.reporting.tables import *  # noqa: F403

"""A documented import path: see `analysis.reporting.claims`."""

from analysis.reporting.claims import *  # noqa: F403

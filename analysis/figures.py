"""A documented import path: see `analysis.reporting.figures`."""

from analysis.reporting.figures import *  # noqa: F403

"""A documented import path: see `analysis.harness.runner`."""

from analysis.harness.runner import *  # noqa: F403

"""A documented import path: see `analysis.harness.parameters`."""

from analysis.harness.parameters import *  # noqa: F403

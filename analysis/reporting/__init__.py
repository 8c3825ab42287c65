"""Turns trials into tables, figures and verdicts."""

LEVEL = 0.95
"""Of every interval."""

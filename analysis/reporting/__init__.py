"""Turns trials into tables, figures and verdicts."""

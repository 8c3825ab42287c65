"""A table to try `aggfit fit` on."""

from pathlib import Path

EXAMPLE = Path(__file__).with_name("flats.csv")
"""Invented flats, rated by 0.3·rent + 0.1·light + 0.6·min(area, commute) with a little noise."""

"""Both papers' methods as printed: `herin` and `beliakov`. Their tables come from here."""

from aggfit.papers import beliakov, herin

__all__ = ["beliakov", "herin"]

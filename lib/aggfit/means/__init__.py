"""Quasi-arithmetic means whose weights stay consistent when criteria are missing (Beliakov et al.)."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)  # see __init__.pyi

"""What every other folder needs: array types, checks of input, limits on cost, saving and compiling."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)  # see __init__.pyi

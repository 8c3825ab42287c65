"""Searching the imported packages for garbage takes a tenth of the tests' time. Kernels run this too."""

import atexit
import gc

gc.set_threshold(100_000)
atexit.register(gc.freeze)

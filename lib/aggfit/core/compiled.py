"""Compile a function with numba, and keep its machine code for the next process."""

import hashlib
import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(*, part_of_a_loop: bool = False, **options: Any) -> Callable[[Function], Function]:
    """`numba.njit(**options)`, cached. A compiled function may use only names from its own folder.

    A function that is `part_of_a_loop` costs nothing to call: it is inlined, and counts no references.
    So it can't make an array.
    """
    if part_of_a_loop:
        options |= {"forceinline": True, "_nrt": False}

    def compile_when_called(function: Function) -> Function:
        # Numba watches only the function's own file, though it compiles in all that the function calls.
        # It files the machine code under the function's name, so an edit nearby must change that name.
        function.__qualname__ += "_" + _digest(Path(inspect.getfile(function)).parent)
        dispatcher = njit(nogil=True, **options)(function)
        with suppress(RuntimeError):  # no folder is writable, so every process compiles for itself
            dispatcher.enable_caching()
        return cast(Function, dispatcher)

    return compile_when_called


@cache
def _digest(folder: Path) -> str:
    sources = (path.read_bytes() for path in sorted(folder.glob("*.py")))
    return hashlib.sha256(b"".join(sources)).hexdigest()[:12]

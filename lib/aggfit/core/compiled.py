"""Compile a function with numba, and keep its machine code for the next process.

The code is made again after an edit to any file in the function's folder, or if the cache is damaged.
"""

import hashlib
import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import config, njit
from numba.core import event
from numba.core.caching import FunctionCache
from numba.extending import register_jitable

from aggfit.core.progress import said_for_the_run

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(
    *, part_of_a_loop: bool = False, notice: str = "", **options: Any
) -> Callable[[Function], Function]:
    """`numba.njit(**options)`, cached. A compiled function may use only names from its own folder.

    A function that is `part_of_a_loop` costs nothing to call: it is inlined, and counts no references.
    So it can't make an array. It is compiled only for compiled callers, and Python runs it as written.

    A function that is slow to compile has a `notice`, which tells the user what the wait is for.
    """
    options["no_cfunc_wrapper"] = True  # a way in from C, which takes time to compile
    if part_of_a_loop:
        part = register_jitable(**{"forceinline": True, "_nrt": False} | options)
        return cast(Callable[[Function], Function], part)

    def compile_when_called(function: Function) -> Function:
        if config.DISABLE_JIT:  # type: ignore[attr-defined]
            return function
        # Numba watches only the function's own file, though it compiles in all that the function calls.
        # It files the machine code under the function's name, so an edit nearby must change that name.
        function.__qualname__ += "_" + _digest(Path(inspect.getfile(function)).parent)
        dispatcher = njit(nogil=True, **options)(function)
        with suppress(RuntimeError):  # no folder is writable, so every process compiles for itself
            dispatcher._cache = _ForgivingCache(function)  # as `enable_caching` does with numba's own
        if notice:
            event.register("numba:compile", _Announcer(dispatcher, notice))
        return cast(Function, dispatcher)

    return compile_when_called


class _ForgivingCache(FunctionCache):
    """Numba raises if a file of its cache is damaged or can't be written. That should only cost time."""

    def load_overload(self, signature: object, context: object) -> object:
        try:
            return super().load_overload(signature, context)
        except Exception:  # unpickling can raise almost anything
            with suppress(OSError):
                self.flush()  # an empty index, which the next save fills
            return None

    def save_overload(self, signature: object, code: object) -> None:
        with suppress(Exception):
            super().save_overload(signature, code)


class _Announcer(event.Listener):
    """Numba tells it of each compilation, but not of code that is read from the cache."""

    def __init__(self, dispatcher: object, notice: str) -> None:
        self.dispatcher = dispatcher
        self.notice = notice
        self.said = False

    def on_start(self, compilation: event.Event) -> None:
        if self.said or compilation.data["dispatcher"] is not self.dispatcher:
            return
        self.said = True
        if not said_for_the_run(self.notice, ".compiling") and sys.stderr:
            print(self.notice, file=sys.stderr, flush=True)

    def on_end(self, compilation: event.Event) -> None:
        """Numba requires this method."""


@cache
def _digest(folder: Path) -> str:
    sources = (path.read_bytes() for path in sorted(folder.glob("*.py")))
    return hashlib.sha256(b"".join(sources)).hexdigest()[:12]

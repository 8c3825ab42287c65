"""Whether the code in this process is the code in its files. After a patch or an edit, it isn't.

Each function, class and constant is described here and in a fresh process, and the two are compared.
"""

import gc
import hashlib
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np
import psutil

from analysis.harness.files import remembered
from analysis.harness.fingerprint import candidates, computing_files, edition, fingerprint

Description = dict[str, dict[str, str]]
"""By module, a hash for each name in it."""


class Patches(NamedTuple):
    """Names that were set in this process, such as "algorithm_1" or "LEARNERS['mine']"."""

    replaced: list[str]
    added: list[str]
    """New entries of a dict. They change no result of the old ones."""


def patches(module: str) -> Patches:
    """What was changed in memory, in whatever `module` imports of ours.

    Raises if a file was edited after this process read it, since nobody means to run the older code.
    """
    found = Patches([], [])
    for name, expected in _loaded(module).items():
        actual = _describe(sys.modules[name])
        replaced = [key for key in expected if actual.get(key) != expected[key]]
        file = Path(sys.modules[name].__file__ or "")
        if replaced and file.stat().st_mtime > psutil.Process().create_time():
            raise RuntimeError(
                f"{file} was edited after this kernel started, and its {replaced[0]} is not what the kernel "
                "holds. Restart the kernel, and run the cells again."
            )
        found.replaced.extend(replaced)
        found.added.extend(key for key in actual if key not in expected and key.endswith("]"))
    return found


def is_current(module: str, code: str) -> bool:
    """Whether results that were stored with this fingerprint are what the code here would give."""
    return code == fingerprint(module) and not patches(module).replaced


def listed(names: list[str]) -> str:
    """The first few. An import may have spread one patch over many modules."""
    distinct = list(dict.fromkeys(names))
    return ", ".join(distinct[:3]) + ", …" * (len(distinct) > 3)


def _loaded(module: str) -> Description:
    """As their files have them: the modules behind this one's trials that this process has loaded."""
    files = candidates(module)
    needed = [name for name in computing_files(module) if _can_be_patched(name)]
    # A process takes seconds to start, so it also describes what other trials may ask about.
    packages = {name.partition(".")[0] for name in needed}
    loaded = [name for name in files if name.partition(".")[0] in packages and _can_be_patched(name)]
    code = (edition(files), sys.version)
    fresh = cache(partial(_in_a_fresh_process, loaded))

    def described(name: str) -> dict[str, str]:
        return json.loads(
            remembered("descriptions", (name, code), lambda: json.dumps(fresh()[name]).encode())
        )

    found = {name: described(name) for name in needed}
    for name in loaded if fresh.cache_info().currsize else []:
        described(name)
    return found


def _can_be_patched(name: str) -> bool:
    """A package that loads its names on demand holds only those that were used so far."""
    return name in sys.modules and ".harness" not in name and not hasattr(sys.modules[name], "__getattr__")


def _in_a_fresh_process(modules: list[str]) -> Description:
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run([sys.executable, "-m", __name__, *modules], env=variables, capture_output=True)
    if done.returncode:
        raise RuntimeError(f"A fresh process can't import this code:\n{done.stderr.decode()[-1000:]}")
    return json.loads(done.stdout.splitlines()[-1])


def _describe(module: ModuleType) -> dict[str, str]:
    return {
        name: hashlib.sha256(_text(value).encode()).hexdigest()[:12]
        for name, value in _parts(module, module.__name__)
    }


def _parts(scope: Any, module: str, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """A module's or a class's names and values. A dict's entries and a class's members each count alone."""
    for name, value in vars(scope).items():
        is_code = callable(value) or hasattr(value, "__get__")
        if isinstance(value, type) and (value.__module__, value.__qualname__) == (module, prefix + name):
            yield prefix + name, value
            yield from _parts(value, module, f"{prefix}{name}.")
        elif isinstance(value, dict) and name.isupper():
            yield from ((f"{prefix}{name}[{key!r}]", entry) for key, entry in value.items())
        # A module's other lower-case names are its state, such as a lock or a cache.
        elif is_code or name.isupper() or (prefix and not name.startswith("_")):
            yield prefix + name, value


def _text(value: Any, depth: int = 8) -> str:
    """What a value does, without its address, line numbers or docstring."""
    for wrapper in ("__func__", "fget", "func", "py_func"):  # methods, properties, compiled functions
        if not isinstance(value, type | ModuleType) and callable(inner := getattr(value, wrapper, None)):
            value = inner
    parts: list[Any]
    if isinstance(value, str | bytes | int | float | None):
        return repr(value)
    if isinstance(value, FunctionType):
        parts = [_code_hash(value.__code__, value.__doc__), value.__defaults__, value.__kwdefaults__]
        parts.append(getattr(value, "__wrapped__", None))
    elif isinstance(value, CodeType):
        parts = [value.co_code, *value.co_names, *value.co_consts]
    elif isinstance(value, type):
        return f"{value.__module__}.{value.__qualname__}"
    elif isinstance(value, set | frozenset):
        parts = sorted(_text(each, depth) for each in value)
    elif isinstance(value, list | tuple | dict):
        parts = list(value.items() if isinstance(value, dict) else value)
    elif is_dataclass(value):
        parts = [getattr(value, field.name) for field in fields(value)]
    elif isinstance(value, np.ndarray):
        parts = [value.tobytes()]
    else:
        parts = [getattr(value, "__wrapped__", None)]
    return type(value).__name__ + repr([_text(part, depth - 1) for part in parts] if depth else [])


@cache
def _code_hash(code: CodeType, docstring: str | None) -> str:
    without_doc = tuple(None if each is docstring else each for each in code.co_consts)
    return hashlib.sha256(_text(code.replace(co_consts=without_doc)).encode()).hexdigest()


if __name__ == "__main__":
    gc.disable()  # nothing here is garbage, and looking for it takes a fifth of the time
    described = {name: _describe(import_module(name)) for name in sys.argv[1:]}
    print("\n" + json.dumps(described), flush=True)
    gc.freeze()

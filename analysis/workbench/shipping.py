"""A reader's code as it is now: a copy of it for any process, and a hash that an edit to it changes."""

import ast
import functools
import hashlib
import importlib
import inspect
import io
import linecache
import marshal
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd

from analysis.harness.fingerprint import bare
from analysis.harness.hashing import hash_of

_OURS = {"aggfit", "aggfit_cli", "analysis"}
_CACHED = type(functools.cache(len))


@dataclass(frozen=True)
class Parcel:
    """Each trial opens a copy of its own, so that no result depends on the order or the number of workers."""

    unpack: Callable[[], Any]
    can_travel: bool
    path: list[str]
    folder: Path

    @classmethod
    def of(cls, contents: Any) -> "Parcel":
        # By name alone, a worker would import the reader's own file, and miss whatever changed since.
        own = set(_readers_modules().values())
        for module in own:
            cloudpickle.register_pickle_by_value(module)
        try:
            _Pickler(packed := io.BytesIO()).dump(contents)
            return cls(functools.partial(cloudpickle.loads, packed.getvalue()), True, sys.path, Path.cwd())
        except Exception as error:  # an object may refuse in any way
            print(f"A method can't be copied to other processes ({error}), so it runs here, on one core.")
            return cls(lambda: contents, False, sys.path, Path.cwd())
        finally:
            for module in own:
                cloudpickle.unregister_pickle_by_value(module)

    @contextmanager
    def opened(self) -> Iterator[Any]:
        """Meanwhile, an import of a reader's module reads its file again. A worker outlives many edits."""
        earlier, settings = _readers_modules(), (sys.path, sys.dont_write_bytecode)
        sys.path, sys.dont_write_bytecode = list(self.path), True  # bytecode misses an edit within a second
        importlib.invalidate_caches()
        try:
            with chdir(self.folder):
                for name in earlier:
                    del sys.modules[name]
                yield self.unpack()
        finally:
            for name in _readers_modules():
                del sys.modules[name]
            sys.modules.update(earlier)
            sys.path, sys.dont_write_bytecode = settings


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """cloudpickle would send a cached function by its name alone, and code without its file's name."""
        if isinstance(value, CodeType):
            return marshal.loads, (marshal.dumps(value),)
        if isinstance(value, _CACHED) and _is_the_readers(value):
            return _cached, (value.__wrapped__, value.cache_parameters())
        return super().reducer_override(value)


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def identity(value: Any) -> str:
    """The same in every kernel, whatever the comments. It misses files that the code reads as data."""
    try:
        return hashlib.sha256(ascii(_described(value, [])).encode()).hexdigest()[:16]
    except SyntaxError:  # its file is half-written, or not Python, so nothing stored can be known to match
        return os.urandom(8).hex()


def _described(value: Any, within: list[int]) -> Any:
    def each(*parts: Any) -> list[Any]:
        return [_described(part, [*within, id(value)]) for part in parts]

    if isinstance(value, str | bytes | int | float | np.generic | range | None):
        return repr(value)
    if id(value) in within:
        return "itself"
    if isinstance(value, np.ndarray | pd.Series | pd.DataFrame):
        return hash_of(value), value.shape, list(map(str, getattr(value, "columns", ())))
    if isinstance(value, list | tuple | Mapping):
        return each(*(value.items() if isinstance(value, Mapping) else value))
    if isinstance(value, np.ufunc):
        return value.__name__
    if isinstance(value, functools.partial):
        return each(value.func, value.args, value.keywords)
    if isinstance(value, ModuleType):
        if not is_own_file(getattr(value, "__file__", None)):
            return value.__name__
        return _of_source(ast.parse(inspect.getsource(value)), vars(value), each)
    # A trial's fingerprint covers the library, but not every function of `analysis` that a page may pass.
    is_editable = _is_the_readers(value) or (inspect.isfunction(value) and "analysis." in value.__module__)
    if hasattr(value, "__qualname__") and not inspect.ismethod(value) and not is_editable:
        cells = [cell.cell_contents for cell in getattr(value, "__closure__", None) or ()]
        return value.__qualname__, each(*cells) if "<locals>" in value.__qualname__ else []
    if isinstance(value, type):
        return each(value.__bases__, {k: v for k, v in vars(value).items() if k[0] != "_" or callable(v)})
    if inner := getattr(value, "py_func", None) or getattr(value, "__wrapped__", None):
        return each(inner)
    if isinstance(value, FunctionType):
        code = value.__code__
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        tree = ast.parse("".join(linecache.getlines(code.co_filename)))
        functions = (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.Lambda))
        if own := [
            f for f in functions if f.lineno == code.co_firstlineno + len(getattr(f, "decorator_list", ()))
        ]:
            sources = [_of_source(node, value.__globals__, each) for node in own]
            return sources, each(value.__defaults__, value.__kwdefaults__, cells)
    elif hasattr(value, "__dict__") and not hasattr(value, "__self__"):
        return each(
            type(value), value.get_params(deep=False) if hasattr(value, "get_params") else vars(value)
        )
    return os.urandom(8)  # what can't be described never counts as the same


def _of_source(tree: ast.AST, names: Mapping[str, Any], each: Callable[..., list[Any]]) -> Any:
    """With the values that it names, and the files that it imports."""
    nodes = list(ast.walk(tree))
    local = {node.arg for node in nodes if isinstance(node, ast.arg)}
    local |= {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    used = {node.id for node in nodes if isinstance(node, ast.Name)}
    used -= set() if isinstance(tree, ast.Module) else local
    imported = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    imported |= {node.module for node in nodes if isinstance(node, ast.ImportFrom) and node.module}
    files = [getattr(find_spec(name), "origin", None) for name in sorted(imported)]
    texts = [Path(file).read_bytes() for file in files if file and is_own_file(file)]
    return bare(tree), texts, each(*(names[name] for name in sorted(used) if name in names))


def _readers_modules() -> dict[str, ModuleType]:
    return {
        name: module
        for name, module in list(sys.modules.items())
        if name not in ("__main__", "__mp_main__")
        and is_own_file((about := getattr(module, "__dict__", {})).get("__file__"))
        and about.get("__name__") == name
    }


def _is_the_readers(value: Any) -> bool:
    name = getattr(value, "__module__", "builtins")
    if name in ("__main__", None) or name not in sys.modules:
        return True
    return is_own_file(getattr(sys.modules[name], "__file__", None))


@functools.cache
def is_own_file(file: str | None) -> bool:
    """Whether it is Python source that is neither ours, nor Python's, nor installed."""
    path = Path(file or "")
    others = [Path(os.__file__).parent, *(folder for name in _OURS if (folder := _folder_of(name)))]
    is_installed = {"site-packages", "dist-packages"} & set(path.parts) or any(
        map(path.is_relative_to, others)
    )
    return path.suffix == ".py" and not is_installed


@functools.cache
def _folder_of(package: str) -> Path | None:
    return Path(spec.origin).parent if (spec := find_spec(package)) and spec.origin else None

"""A hash of the code that computes, so that an edit to it never meets a stale result.

It covers what a trial imports of `aggfit` and `analysis`, and all of a reader's own package.
"""

import ast
import hashlib
import json
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any

from analysis.harness.files import remembered

OURS = ("aggfit", "analysis")
PRESENTATION = {"claims", "figures", "plots", "tables", "reporting", "site", "own_data"}
"""Outside `aggfit`, files and folders with these names don't count. No trial may compute with them."""
_LOADED_BY_NAME = "aggfit.backends"


def fingerprint(module: str) -> str:
    """Changes with the code behind this module's trials, but not with comments, layout or Python."""
    return _examined(module)[0]


def computing_files(module: str) -> dict[str, Path]:
    """The files that count for a trial defined in `module`, by their module's name."""
    files = candidates(module)
    return {name: files[name] for name in _examined(module)[1]}


def candidates(module: str) -> dict[str, Path]:
    """The files that would count if `module` imported them."""
    own_names = module.split(".")
    files = _modules("aggfit")
    for package in dict.fromkeys(["analysis", own_names[0]]):
        for name, path in _modules(package).items():
            # A trial's own file and folder always count, whatever they are called.
            if not PRESENTATION.intersection(name.split(".")).difference(own_names):
                files[name] = path
    if module not in files:
        raise ValueError(f"A trial must be defined in a module's file, not in {module!r}, to be cached.")
    return files


def edition(files: dict[str, Path]) -> str:
    """Changes with any byte of these files. It is much quicker than a fingerprint."""
    digest = hashlib.sha256()
    for name, path in sorted(files.items()):
        digest.update(name.encode() + path.read_bytes() + _stub(path))
    return digest.hexdigest()


def _examined(module: str) -> tuple[str, list[str]]:
    files = candidates(module)

    def examine() -> bytes:
        names = sorted(_reached(module, files))
        code = [(name, bare(_parsed(files[name].read_bytes()))) for name in names]
        return json.dumps([hashlib.sha256(ascii(code).encode()).hexdigest()[:16], names]).encode()

    # Parsing the files would take each notebook a second.
    return tuple(json.loads(remembered("fingerprints", (module, edition(files)), examine)))


def _reached(module: str, files: dict[str, Path]) -> set[str]:
    """Follow every import, also those inside functions."""
    todo = {module} | {name for name in files if name.partition(".")[0] not in OURS}
    reached: set[str] = set()
    while todo:
        reached.add(name := todo.pop())
        # The packages of `analysis` only gather names, so being inside one runs none of its code.
        found = set() if name.startswith("analysis.") else {name.rpartition(".")[0]}
        for _, imported in _imports(files[name].read_bytes(), name, files[name]):
            found |= set(_sources(imported, files))
        if name == _LOADED_BY_NAME:
            found |= {other for other in files if other.startswith(name)}
        todo |= (found & files.keys()) - reached
    return reached


def _sources(imported: str, files: dict[str, Path]) -> Iterator[str]:
    """The modules behind a dotted name. A package that loads its names on demand lists them in its stub."""
    module, _, name = (imported, "", "") if imported in files else imported.rpartition(".")
    if module in files:
        yield module
        for public, origin in _imports(_stub(files[module]), module, files[module]):
            if name in ("", "*", public):
                yield from _sources(origin, files)


def _imports(source: bytes, module: str, path: Path) -> Iterator[tuple[str, str]]:
    """Each imported name, alone and in full."""
    package = module if path.stem == "__init__" else module.rpartition(".")[0]
    for node in ast.walk(_parsed(source)):
        if isinstance(node, ast.Import):
            yield from ((alias.name, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            origin = resolve_name("." * node.level + (node.module or ""), package)
            yield from ((alias.name, f"{origin}.{alias.name}") for alias in node.names)


def _stub(path: Path) -> bytes:
    is_lazy = path.stem == "__init__" and path.with_suffix(".pyi").is_file()
    return path.with_suffix(".pyi").read_bytes() if is_lazy else b""


def _modules(package: str) -> dict[str, Path]:
    """Every module of a top-level package. A lone module is a package of one."""
    spec = None if package == "__main__" else find_spec(package)
    if spec is None:
        return {}
    if spec.submodule_search_locations is None:
        return {package: Path(spec.origin)} if spec.origin else {}
    modules = {}
    for folder in spec.submodule_search_locations:
        for path in Path(folder).rglob("*.py"):
            parts = path.relative_to(folder).with_suffix("").parts
            if not any(part.startswith(".") for part in parts):  # an editor's copies and locks
                modules[".".join([package, *parts]).removesuffix(".__init__")] = path
    return modules


@cache
def _parsed(source: bytes) -> ast.AST:
    try:
        return ast.parse(source)
    except SyntaxError:  # a half-written file must not stop trials that never import it
        return ast.Constant(source)


def bare(node: Any) -> Any:
    """A tree without docstrings. Nor has it empty fields and texts, which differ between Pythons."""
    if isinstance(node, list):
        return [bare(part) for part in node if not _says_nothing(part)]
    if isinstance(node, ast.Constant):
        return (node.value,)
    if isinstance(node, ast.JoinedStr):
        return ["f", *(bare(part) for part in node.values if getattr(part, "value", None) != "")]
    if isinstance(node, ast.AST):
        fields = sorted((name, bare(value)) for name, value in ast.iter_fields(node))
        return [type(node).__name__, *(field for field in fields if field[1] not in (None, []))]
    return node


def _says_nothing(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)

"""A hash of the code that a trial depends on: its module, and the project's modules that this imports."""

import ast
import hashlib
from collections.abc import Iterator
from fnmatch import fnmatch
from importlib.util import find_spec, resolve_name
from pathlib import Path

import aggfit

# Models import these to show and save themselves. No trial's result passes through them.
PRESENTATION = ("aggfit.core.display*", "aggfit.plots*", "aggfit.storage*", "aggfit.tables*")


def fingerprint(module: str, ignore: tuple[str, ...] = ()) -> str:
    """Changes with the code of any dependency, but not with its comments, docstrings or layout."""
    code = sorted(dependencies(module, ignore).items())
    return hashlib.sha256(repr(code).encode()).hexdigest()[:16]


def dependencies(module: str, ignore: tuple[str, ...] = ()) -> dict[str, str]:
    """The bare code of each module reached. Those that match a pattern in `ignore` aren't entered."""
    packages = {"aggfit", "analysis", module.partition(".")[0]}
    found: dict[str, str] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if name in found or name == "aggfit" or name.partition(".")[0] not in packages:
            continue
        if any(fnmatch(name, pattern) for pattern in PRESENTATION + ignore) or not (path := _source(name)):
            continue
        tree = ast.parse(path.read_text(encoding="utf-8"))
        waiting += _imports(tree, name if path.stem == "__init__" else name.rpartition(".")[0], path)
        found[name] = ast.unparse(_WithoutDocstrings().visit(tree))
    if module not in found:
        raise ValueError(f"A trial must be defined in a module's file, not in {module!r}, to be cached.")
    return found


def _source(name: str) -> Path | None:
    """Found from the top package's folder, since importing a solver's module could fail or be slow."""
    top, *parts = name.split(".")
    spec = None if top == "__main__" else find_spec(top)
    if spec is None or spec.origin is None:
        return None
    if not spec.submodule_search_locations:
        return None if parts else Path(spec.origin)
    stem = Path(spec.origin).parent.joinpath(*parts)
    return next((path for path in (stem / "__init__.py", stem.with_suffix(".py")) if path.is_file()), None)


def _imports(tree: ast.Module, package: str, path: Path) -> Iterator[str]:
    """Every name that might be an imported module, also inside functions."""
    for node in ast.walk(tree):
        match node:
            case ast.Import(names=names):
                yield from (alias.name for alias in names)
            case ast.ImportFrom(module=module, names=names, level=level):
                origin = resolve_name("." * level + (module or ""), package)
                yield origin
                yield from (_home(origin, alias.name) for alias in names)
            case ast.Attribute(value=ast.Name(id="aggfit"), attr=name):
                yield _home("aggfit", name)
            case ast.Call(
                func=ast.Name(id="import_module") | ast.Attribute(attr="import_module"),
                args=[ast.JoinedStr(values=[ast.Constant(value=str(start)), *_]), *_],
            ) if start in (".", f"{package}."):
                # The name is computed, so it could be any neighbour.
                yield from (f"{package}.{file.stem}" for file in path.parent.glob("[!_]*.py"))


def _home(origin: str, name: str) -> str:
    """`aggfit` only re-exports, so one public name doesn't bring in all the others."""
    if origin == "aggfit" and name in aggfit.__all__:
        return getattr(aggfit, name).__module__
    return f"{origin}.{name}"


class _WithoutDocstrings(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.Expr | None:
        return None if isinstance(node.value, ast.Constant) else node

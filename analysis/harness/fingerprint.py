"""A hash of the code that computes, so that an edit to it never meets a stale result.

It covers all of `aggfit`, and all of `analysis` and of a trial's own package except what only presents.
"""

import ast
import hashlib
import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from analysis.harness.files import remembered

PRESENTATION = {"claims", "figures", "plots", "tables", "reporting", "site", "own_data"}
"""Outside `aggfit`, files and folders with these names don't count. No trial may compute with them."""


def fingerprint(module: str) -> str:
    """Changes with the code behind this module's trials, but not with comments, docstrings or layout."""
    sources = [(name, path.read_bytes()) for name, path in sorted(computing_files(module).items())]

    def hash_of_the_bare_code() -> bytes:
        code = [(name, _bare(source)) for name, source in sources]
        return hashlib.sha256(repr(code).encode()).hexdigest()[:16].encode()

    # Parsing every file would take each notebook a second.
    return remembered("fingerprints", (sys.version, sources), hash_of_the_bare_code).decode()


def computing_files(module: str) -> dict[str, Path]:
    """The files that count for a trial defined in `module`, by their module's name."""
    own_names = module.split(".")
    files = _modules("aggfit")
    for name, path in (_modules("analysis") | _modules(own_names[0])).items():
        # A trial's own file and folder always count, whatever they are called.
        if not PRESENTATION.intersection(name.split(".")).difference(own_names):
            files[name] = path
    if module not in files:
        raise ValueError(f"A trial must be defined in a module's file, not in {module!r}, to be cached.")
    return files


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
def _bare(source: bytes) -> str:
    try:
        return ast.unparse(_WithoutDocstrings().visit(ast.parse(source)))
    except SyntaxError:  # a half-written file must not stop trials that never import it
        return repr(source)


class _WithoutDocstrings(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.Expr | None:
        return None if isinstance(node.value, ast.Constant) else node

"""The library's reference, made from its docstrings, which are in NumPy's style."""

import inspect
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from html import escape
from itertools import groupby
from textwrap import fill
from types import ModuleType

from docstring_parser import DocstringMeta, DocstringParam, DocstringRaises, DocstringReturns
from docstring_parser.numpydoc import NumpydocParser, Section

import aggfit
from aggfit import backends, plots
from analysis.site.markup import code_html, markdown_html

_HEADINGS = {"param": "Parameters", "attribute": "Attributes", "other_param": "Other parameters"}
_DOCTEST = re.compile(r"(^>>> .*?(?:\n\n|\Z))", re.MULTILINE | re.DOTALL)
_SIGNATURE_WIDTH = 80


def reference_html() -> str:
    parts = ["<h1>Reference</h1>", "<p>Made from the docstrings, which Shift-Tab also shows in Jupyter.</p>"]
    for name, value in _public(aggfit):
        if not inspect.ismodule(value):
            parts += _entry(name, value, level=2)
    for module in (plots, backends):
        parts += [_heading(module.__name__, level=2), docstring_html(inspect.getdoc(module) or "")]
        for name, value in _public(module):
            parts += _entry(name, value, level=3)
    return "\n".join(parts)


def docstring_html(text: str) -> str:
    parser = NumpydocParser()
    for title in ("Examples", "Example"):
        parser.add_section(Section(title, "examples"))  # whole, with the prose between its lines
    docstring = parser.parse(text)
    between = "\n\n" if docstring.blank_after_short_description else "\n"
    parts = [_prose(f"{docstring.short_description or ''}{between}{docstring.long_description or ''}")]
    for kind, items in groupby(docstring.meta, key=lambda item: item.args[0]):
        heading = _HEADINGS.get(kind, kind.replace("_", " ").capitalize())
        parts += [f'<p class="caption">{heading}</p>', *map(_item, items)]
    return "\n".join(parts)


def _public(module: ModuleType) -> list[tuple[str, object]]:
    """What `__all__` lists, or else the public functions that the module defines."""
    functions = inspect.getmembers(module, inspect.isfunction)
    own = [name for name, function in functions if function.__module__ == module.__name__]
    names = getattr(module, "__all__", [name for name in own if not name.startswith("_")])
    return [(name, getattr(module, name)) for name in names]


def _entry(name: str, value: object, level: int) -> Iterator[str]:
    yield _heading(name, level)
    if isinstance(value, property | cached_property):
        yield docstring_html(inspect.getdoc(value) or "")
    elif callable(value):
        if not (isinstance(value, type) and issubclass(value, Exception)):
            yield code_html(_call(name.rpartition(".")[2], value), "python")
        yield docstring_html(inspect.getdoc(value) or "")
    else:
        yield code_html(f"{name} = {value!r}", "python")
    if isinstance(value, type):
        for member in _members(value):
            yield from _entry(f"{name}.{member}", getattr(value, member), level + 1)


def _members(cls: type) -> list[str]:
    """The public methods and properties that this library gives a class, leaving out scikit-learn's."""
    owners = [base for base in cls.__mro__ if base.__module__.startswith("aggfit.")]
    found = {}
    for name in (name for base in owners for name in vars(base)):
        member = getattr(cls, name)
        is_ours = inspect.isroutine(member) and getattr(member, "__module__", "").startswith("aggfit.")
        is_public = not name.startswith("_") or name == "__call__"
        if is_public and (is_ours or isinstance(member, property | cached_property)):
            found[name] = member
    return list(found)


def _call(name: str, function: Callable[..., object]) -> str:
    """The signature as a caller writes it: with no `self`, and no annotations."""
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self"
    ]
    call = f"{name}{inspect.Signature(parameters)}"
    return fill(call, _SIGNATURE_WIDTH, subsequent_indent="    ", break_on_hyphens=False)


def _heading(name: str, level: int) -> str:
    return f'<h{level} id="{escape(name.lower())}">{escape(name)}</h{level}>'


def _item(item: DocstringMeta) -> str:
    if not isinstance(item, DocstringParam | DocstringReturns | DocstringRaises):
        return _prose(item.description or "")
    name = getattr(item, "arg_name", None) or getattr(item, "return_name", None)
    term = [f"<code>{escape(name)}</code>" if name else "", escape(item.type_name or "")]
    return f"<dl><dt>{' : '.join(filter(None, term))}</dt><dd>{_prose(item.description or '')}</dd></dl>"


def _prose(text: str) -> str:
    """Markdown, in which a paragraph that starts with >>> is a session of Python."""
    parts = _DOCTEST.split(text)
    return "".join(
        code_html(part, "pycon") if place % 2 else markdown_html(part) for place, part in enumerate(parts)
    )

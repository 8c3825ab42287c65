"""A notebook's cells and stored outputs as HTML. Nothing is executed."""

import re
from base64 import b64encode
from html import escape
from itertools import groupby
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from analysis.site.markup import code_html, markdown_html

_TERMINAL_COLOURS = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


def notebook_html(path: Path) -> str:
    parts = []
    for cell in nbformat.read(path, as_version=4).cells:
        if cell.cell_type == "markdown":
            parts.append(markdown_html(cell.source))
        elif cell.cell_type == "code":
            if cell.source.strip():
                parts.append(code_html(cell.source, "python"))
            for is_stream, outputs in groupby(cell.outputs, lambda output: output.output_type == "stream"):
                if is_stream:
                    parts.append(_text_html("".join(output.text for output in outputs)))
                else:
                    parts.extend(map(_output_html, outputs))
    return "\n".join(parts)


def _output_html(output: NotebookNode) -> str:
    if output.output_type == "error":
        return _text_html("\n".join(output.traceback))
    data = output.data
    if "text/html" in data:
        return f'<div class="output">{data["text/html"]}</div>'
    for kind in ("text/markdown", "text/latex"):
        if kind in data:
            return markdown_html(data[kind])
    for kind in ("image/svg+xml", "image/png", "image/jpeg"):
        if kind in data:
            encoded = b64encode(data[kind].encode()).decode() if "svg" in kind else data[kind].strip()
            width = output.metadata.get(kind, {}).get("width")
            size = f' width="{int(width)}"' if width else ""
            return f'<figure><img alt="Plot" src="data:{kind};base64,{encoded}"{size}></figure>'
    return _text_html(data.get("text/plain", ""))


def _text_html(text: str) -> str:
    # A progress bar redraws its line after a carriage return: keep the last drawing.
    lines = (line.rstrip("\r").rpartition("\r")[2] for line in _TERMINAL_COLOURS.sub("", text).split("\n"))
    shown = "\n".join(lines).strip("\n")
    return f'<pre class="output">{escape(shown)}</pre>' if shown.strip() else ""

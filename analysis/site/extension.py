"""What Sphinx lacks for this site: formulas without a script, links to any file, and captioned pictures."""

import re
from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import quote

from docutils import nodes
from math_core import LatexError, LatexToMathML
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.builders.html import StandaloneHTMLBuilder
from sphinx.util.logging import getLogger
from sphinx.util.osutil import relative_uri
from sphinx.writers.html5 import HTML5Translator

from analysis.reporting import layout, overview
from analysis.site.pages import GALLERY

# On a git host, a link to one of these leads to the nearest thing to a page that only the site has.
_PAGES = {"README.md": "index", "lib/aggfit/__init__.pyi": "reference", "figures": GALLERY}
_DOWNLOADS = {".csv", ".jpg", ".json", ".pdf", ".png", ".svg", ".tex", ".xlsx"}
# Holds the browser to the folder, whatever a notebook's output asks for.
_OFFLINE = (
    """<meta http-equiv="Content-Security-Policy" content="default-src 'self' file: data: 'unsafe-inline'">"""
)

_log = getLogger(__name__)
_linked_files: list[Path] = []


def setup(app: Sphinx) -> None:
    app.add_config_value("project_root", "", "env")
    app.add_html_math_renderer("mathml", (_write_formula, None), (_write_formula, None))
    # Before Sphinx collects the images and the downloads, at 500.
    app.connect("doctree-read", _resolve_links, priority=400)
    app.connect("doctree-read", _caption_pictures, priority=400)
    app.connect("doctree-read", _keep_as_text)
    app.connect("html-collect-pages", _file_pages)
    app.connect("html-page-context", _forbid_the_network)
    app.connect("autodoc-skip-member", _skips)


def _write_formula(writer: HTML5Translator, node: nodes.Element) -> None:
    latex, is_block = node.astext(), isinstance(node, nodes.math_block)
    if r"\tag" in latex and not re.search(r"\\begin\{(equation|align|gather)\*?\}", latex):
        latex = rf"\begin{{equation}}{latex}\end{{equation}}"  # the converter takes a tag only there
    try:
        mathml = LatexToMathML(fancy_error=False).convert_with_local_state(latex, displaystyle=is_block)
    except LatexError as error:
        _log.warning("can't typeset %s (%s)", latex, error, location=node)
        mathml = f"<code>{escape(latex)}</code>"
    writer.body.append(f'<div class="math">{mathml}</div>' if is_block else mathml)
    raise nodes.SkipNode


def _resolve_links(app: Sphinx, doctree: nodes.document) -> None:
    """MyST follows the links between pages. This gives it those to the project's other files."""
    root, here = Path(app.config.project_root), app.env.docname
    for link in [*doctree.findall(addnodes.pending_xref), *doctree.findall(addnodes.download_reference)]:
        if link["reftype"] != "myst" or link["refdomain"] == "doc":
            continue
        path, _, anchor = link["reftarget"].partition("#")
        target = ((root / here).parent / path).resolve()
        if not path or not target.exists() or root not in target.parents:
            continue  # MyST resolves it, or reports it
        name = target.relative_to(root).as_posix()
        page = _PAGES.get(name, name.removesuffix(".png"))  # a figure has a page, with its title
        if page in app.env.found_docs:
            where = {"refdomain": "doc", "reftarget": page, "reftargetid": anchor, "refdoc": here}
            link.replace_self(addnodes.pending_xref("", link[0], reftype="myst", refexplicit=True, **where))
        elif target.suffix in _DOWNLOADS:
            link.replace_self(addnodes.download_reference("", "", link[0], reftarget=f"/{target}"))
        else:
            _linked_files.append(target)
            address = relative_uri(quote(here), quote(f"{name}.html"))
            link.replace_self(nodes.reference("", "", link[0], refuri=address, internal=True))


def _file_pages(app: Sphinx) -> Iterator[tuple[str, dict[str, str], str]]:
    """A page for each source file and folder that a link leads to."""
    assert isinstance(app.builder, StandaloneHTMLBuilder)
    paths = sorted(set(_linked_files))
    for path in paths:
        name = path.relative_to(app.config.project_root).as_posix()
        if path.is_dir():
            entries = sorted(entry for entry in path.glob("[!.]*") if entry.name != "__pycache__")
            paths += [entry for entry in entries if entry.suffix == ".py" and entry not in paths]
            body = f"<ul>{''.join(f'<li>{_listed(entry)}</li>' for entry in entries)}</ul>"
        else:
            language = {".py": "python", ".toml": "toml", ".cff": "yaml"}.get(path.suffix, "none")
            body = app.builder.highlighter.highlight_block(path.read_text(encoding="utf-8"), language)
        yield name, {"title": escape(name), "body": f"<h1>{escape(name)}</h1>{body}"}, "page.html"


def _listed(entry: Path) -> str:
    address = quote(f"{entry.parent.name}/{entry.name}.html")
    return f'<a href="{address}">{escape(entry.name)}</a>' if entry.suffix == ".py" else escape(entry.name)


def _caption_pictures(app: Sphinx, doctree: nodes.document) -> None:
    """A picture's caption is its description, or else the heading above it."""
    for image in list(doctree.findall(nodes.image)):
        if "://" in image["uri"]:
            _log.warning("the image %s needs the network", image["uri"], location=image)
        caption = image["alt"] = image.get("alt") or _heading_above(image)
        parts: list[nodes.Element] = [image]
        if caption == layout.title("overview") or image["uri"].endswith("figures/overview.png"):
            parts = list(_panels(app, image))
        is_alone = isinstance(image.parent, nodes.paragraph) and len(image.parent) == 1
        if len(parts) > 1 or (is_alone and "width" not in image):
            place = image.parent if is_alone else image
            figure = nodes.container(classes=["picture"])
            place.replace_self(figure)
            if caption != _heading_above(figure):
                figure += nodes.paragraph(text=caption, classes=["caption"])
            figure += nodes.container("", *parts, classes=["panels"] if len(parts) > 1 else [])


def _heading_above(node: nodes.Element) -> str:
    if isinstance(node, nodes.section):
        return node[0].astext()
    return _heading_above(node.parent) if node.parent else ""


def _panels(app: Sphinx, image: nodes.image) -> Iterator[nodes.image]:
    """The overview as separate pictures, which a narrow screen puts one under another."""
    _, path = app.env.relfn2path(image["uri"])
    panels = overview.cut(Path(path))
    for place, panel in enumerate(panels, 1):
        name = f"{Path(path).stem}_{place}.png"
        panel.save(app.srcdir / name)
        part = "the key" if place == len(panels) else f"panel {place}"
        yield nodes.image(uri=f"/{name}", alt=f"{image['alt']} ({part})")


def _keep_as_text(_: Sphinx, doctree: nodes.document) -> None:
    """A docstring's |x| or model_ is plain text, though reStructuredText takes it for broken markup."""
    for markup in list(doctree.findall(nodes.problematic)):
        markup.parent.replace(markup, nodes.Text(markup.astext()))
    for dash in list(doctree.findall(lambda node: node == " -- ")):  # what Sphinx puts after a parameter
        dash.parent.replace(dash, nodes.Text(" – "))


def _forbid_the_network(_: Sphinx, page: str, template: str, context: dict[str, Any], doctree: Any) -> None:
    context["metatags"] = context.get("metatags", "") + _OFFLINE


def _skips(_: Sphinx, owner: str, name: str, member: object, *rest: Any) -> bool | None:
    """Skip what scikit-learn adds to a class, and the fields that its docstring lists. None asks autodoc."""
    is_field = owner == "class" and not (callable(member) or hasattr(member, "__get__"))
    return is_field or str(getattr(member, "__module__", "")).startswith("sklearn.") or None

"""Follow the links from the README, the notebooks and the manual, and write all that they reach."""

import os
import shutil
from collections.abc import Iterator
from html import escape
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from bs4 import BeautifulSoup

from aggfit.core.atomic import write_text
from analysis.site.content import DOWNLOADS, REFERENCE, content_of
from analysis.site.page import page_html, title_of

_SECTIONS = {
    "Herin et al.": "notebooks/herin/*.ipynb",
    "Beliakov et al.": "notebooks/beliakov/*.ipynb",
    "In practice": "notebooks/practice/*.ipynb",
    "Manual": "docs/**/*.md",
}
_FRONT = {
    "README.md": "Overview",
    "notebooks/index.ipynb": "Replication report",
    "figures": "Tables and figures",
    REFERENCE: "Reference",
}


def build_site(root: Path, destination: Path) -> list[str]:
    """Write the site, with `index.html` as its front page, and return what is broken in it."""
    return _Site(root.resolve(), destination).build()


class _Site:
    def __init__(self, root: Path, destination: Path) -> None:
        self.root, self.destination = root, destination
        self.pages: dict[Path, BeautifulSoup] = {}
        self.front = {root / name: label for name, label in _FRONT.items() if (root / name).exists()}
        text = "".join(path.read_text(encoding="utf-8") for path in self.front if path.is_file())
        table_rows = [line for line in text.splitlines() if line.startswith("|")]
        self.front_text = "\n".join([*table_rows, text])

    def build(self) -> list[str]:
        for source in [*self.front, *self.root.glob("docs/**/*.md"), *self.root.glob("notebooks/**/*.ipynb")]:
            if ".ipynb_checkpoints" not in source.parts:
                self._page(source)
        problems, sources = [], list(self.pages)
        for source in sources:
            problems += [f"{source.relative_to(self.root)}: {problem}" for problem in self._relink(source)]
            sources += list(self.pages)[len(sources) :]  # the pages that this one led to
        for source, content in self.pages.items():
            write_text(self._output(source), page_html(content, self._navigation(source)))
        return problems

    def _page(self, source: Path) -> BeautifulSoup:
        if source not in self.pages:
            self.pages[source] = content_of(source, self.root)
        return self.pages[source]

    def _relink(self, source: Path) -> Iterator[str]:
        """Point a page's links and images into the site, and yield its faults."""
        content = self.pages[source]
        for formula in content.find_all("code", class_="bad-formula"):
            yield f"can't typeset {formula.get_text().strip()} ({formula['title']})"
        for element in content.select("a[href], img[src]"):
            attribute = "href" if element.name == "a" else "src"
            address = str(element[attribute])
            url = urlsplit(address)
            if url.scheme or url.netloc:
                if attribute == "src" and url.scheme != "data":
                    yield f"the image {address} needs the network"
                continue
            folder = source if source.is_dir() else source.parent
            target = (folder / unquote(url.path)).resolve() if url.path else source
            if not target.exists() or self.root not in target.parents:
                yield f"{address} is not in the project"
                continue
            element[attribute] = self._address(target, source)
            if target.suffix in DOWNLOADS:
                self._output(target).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(target, self._output(target))
                continue
            page = self._page(target)
            anchor = unquote(url.fragment).lower()  # Jupyter keeps a heading's capitals; GitHub doesn't
            if anchor and page.find(id=anchor):
                element[attribute] = f"{element[attribute]}#{quote(anchor)}"
            elif anchor:
                yield f"{address} names no heading"

    def _output(self, source: Path) -> Path:
        path = self.destination / source.relative_to(self.root)
        if source == self.root / "README.md":
            return path.with_name("index.html")
        if source == self.root / REFERENCE:
            return self.destination / "reference.html"
        if source.is_dir():
            return path / "contents.html"
        if source.suffix in DOWNLOADS:
            return path
        return path.with_suffix(".html" if source.suffix in (".md", ".ipynb") else f"{source.suffix}.html")

    def _address(self, target: Path, source: Path) -> str:
        return quote(Path(os.path.relpath(self._output(target), self._output(source).parent)).as_posix())

    def _navigation(self, source: Path) -> str:
        def link(target: Path, label: str) -> str:
            current = ' aria-current="page"' if target == source else ""
            return f'<a href="{self._address(target, source)}"{current}>{escape(label)}</a>'

        parts = [f'<a class="brand" href="{self._address(self.root / "README.md", source)}">aggfit</a>']
        parts += [link(target, label) for target, label in self.front.items()]
        for section, pattern in _SECTIONS.items():
            if targets := sorted(self.root.glob(pattern), key=self._reading_order):
                parts += [f"<h2>{section}</h2>", *(link(target, self._label(target)) for target in targets)]
        return "".join(parts)

    def _reading_order(self, source: Path) -> tuple[int, str]:
        """As the README's table lists them, then as the front pages first mention them, and the rest last."""
        return len(self.front_text.partition(f"{source.parent.name}/{source.name}")[0]), source.name

    def _label(self, source: Path) -> str:
        """A notebook's title is a whole question, too long for a menu."""
        title = title_of(self.pages[source]) if source.suffix == ".md" else ""
        return title or source.stem.replace("_", " ").capitalize()

"""Text and tables as LaTeX that needs no package."""

import re
from collections.abc import Callable
from functools import partial

import pandas as pd

from aggfit.tables import as_latex

# No space just inside the dollars and no digit after, so that "$5 or $6" stays text.
_FORMULA = re.compile(r"(\$(?!\s)[^$]+(?<![\s\\])\$(?!\d))")
# "Table 3. Test error.", "Table 1, as published. Seconds." and "Test error (Beliakov et al., Table 3)."
_NUMBER = re.compile(r"^Table (\d+(?:,[^.]*)?)\. | \([^()]*Table (\d+)\)(?=\.?$)")
_SHRINK_TO_FIT = (
    r"\ifdefined\resizebox\ifdim\wd0>\linewidth\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi\usebox0"
)


def escape(text: str, how: Callable[[str], str] = as_latex) -> str:
    """Formulas between dollars stay as they are. Everything else is printed as it reads."""
    parts = _FORMULA.split(text)
    parts[::2] = map(how, parts[::2])
    return "".join(parts)


def as_markdown(text: str) -> str:
    """The same for Markdown, on one line."""
    return escape(
        " ".join(text.split()), partial(re.sub, r"[\\`*_~$\[\]<>&]", lambda sign: f"&#{ord(sign[0])};")
    )


def table(cells: pd.DataFrame, title: str) -> str:
    """A table environment. If it is too wide it shrinks, in a document that loads graphicx."""
    header, *body = [
        " & ".join(escape(str(cell)) for cell in line) + r" \\"
        for line in [list(cells.columns), *cells.itertuples(index=False)]
    ]
    return "\n".join(
        [
            r"\begin{table}[htbp]",
            r"\centering",
            _caption(title),
            r"\smallskip\footnotesize\renewcommand{\arraystretch}{1.15}",
            rf"\sbox0{{\begin{{tabular}}{{{'l' * cells.shape[1]}}}",
            *[r"\hline", header, r"\hline", *body, r"\hline"],
            r"\end{tabular}}%",
            _SHRINK_TO_FIT,
            r"\end{table}",
            "",
        ]
    )


def _caption(title: str) -> str:
    """A title that gives its number in the paper is numbered so, in place of LaTeX's count."""
    found = _NUMBER.search(title)
    if found is None:
        return rf"\caption{{{escape(title)}}}"
    rest = _NUMBER.sub("", title, count=1)
    caption = rf"\caption{{{escape(rest[:1].upper() + rest[1:])}}}"
    number = escape(found[1] or found[2])
    return rf"\renewcommand{{\thetable}}{{{number}}}{caption}\addtocounter{{table}}{{-1}}"

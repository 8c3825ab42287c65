"""Tables as CSV and LaTeX. Users' text stays text in each."""

import re

import pandas as pd
from pylatexenc.latexencode import RULE_DICT, UnicodeToLatexConversionRule, UnicodeToLatexEncoder

_MAY_BE_A_FORMULA = re.compile(r"[=@\t\r]|[-+](?![\d.,]*%?$)")
"""A sign before nothing but digits is a number, or a telephone's, and can run nothing."""
_SIGNS = {
    # The library's own spellings of these need a package, or it has none.
    "✓": r"\ensuremath{\surd}",
    "✗": r"\ensuremath{\times}",
    "ⁿ": r"\textsuperscript{n}",
    "|": r"\textbar{}",
    # At the start of a row, these would be read as options of the \\ before them.
    "[": "{[}",
    "*": "{*}",
}
_ENCODER = UnicodeToLatexEncoder(
    conversion_rules=[
        UnicodeToLatexConversionRule(RULE_DICT, {ord(sign): code for sign, code in _SIGNS.items()}),
        "defaults",
    ],
    unknown_char_warning=False,  # it is kept as it is, for a TeX that knows Unicode
)
_LIGATURE = re.compile(r"(?<=-)(?=-)|(?<=[!?])(?=`)")
"""The middle of a pair that TeX would print as one other sign."""


def as_latex(text: str) -> str:
    """It needs no package, and prints as it reads."""
    return "{}".join(map(_ENCODER.unicode_to_latex, _LIGATURE.split(text)))


def spreadsheet_csv(table: pd.DataFrame) -> str:
    """CSV in which a spreadsheet sees UTF-8, and takes no text for a formula."""
    shown = table.apply(lambda column: column if column.dtype.kind in "fiub" else _each_as_text(column))
    return "\ufeff" + shown.rename(columns=_as_text).to_csv(index=False, lineterminator="\n")


def latex_table(table: pd.DataFrame) -> str:
    """A tabular whose first column is text."""
    style = table.style.hide().format(precision=3).format_index(as_latex, axis=1)
    return style.format(lambda name: f"{{{as_latex(name)}}}", subset=table.columns[:1]).to_latex()


def _each_as_text(column: pd.Series) -> pd.Series:
    return pd.Series(map(_as_text, column), column.index, object)


def _as_text(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and _MAY_BE_A_FORMULA.match(value) else value

import shutil
import subprocess

import pandas as pd
import pytest

from analysis import ROOT
from analysis.reporting import latex, supplement

needs_tex = pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs pdflatex and pdftotext"
)


def text_of(pdf):
    assert "Overfull" not in pdf.with_suffix(".log").read_text(errors="replace")
    return subprocess.run(
        ["pdftotext", "-layout", pdf, "-"], capture_output=True, text=True, check=True
    ).stdout


def compiled(folder, body, preamble=""):
    document = rf"\documentclass{{article}}{preamble}\begin{{document}}{body}\end{{document}}"
    (folder / "a.tex").write_text(document, encoding="utf-8")
    subprocess.run(["pdflatex", "-interaction=batchmode", "-halt-on-error", "a.tex"], cwd=folder, check=True)
    return text_of(folder / "a.pdf")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a_b & 5% #1 {x}", r"a\_b \& 5\% \#1 \{x\}"),
        (r"\input ~ ^", r"{\textbackslash}input {\textasciitilde} {\textasciicircum}"),
        (r"$L_2^\ast$ < σ", r"$L_2^\ast$ \ensuremath{<} \ensuremath{\sigma}"),
        ("$5 or $6", r"\$5 or \$6"),
        ("$5-$6", r"\$5-\$6"),
    ],
)
def test_text_is_escaped_and_formulas_are_not(text, expected):
    assert latex.escape(text) == expected


@needs_tex
def test_signs_are_printed_with_no_package(tmp_path):
    cells = ["[1] a<b>c|d", "*50% & #", r"\input{x}", "~ ^ _ $", "± − – × σ ≤ ≥ ≻ § é “q” ✓ ✗ 2ⁿ x² → ≈ …"]
    text = compiled(tmp_path, latex.table(pd.DataFrame({"a": cells}), "Signs"))
    assert all(cell in text for cell in [*cells[:3], "≤", "σ"])


@needs_tex
def test_a_wide_table_shrinks(tmp_path):
    wide = pd.DataFrame([["a long enough cell"] * 9])
    assert compiled(tmp_path, latex.table(wide, "Wide"), r"\usepackage{graphicx}").count("enough") == 9


@needs_tex
def test_a_caption_has_one_number_which_is_the_papers(tmp_path):
    titles = ["Table 5. Error.", "Time (Beliakov et al., Table 2).", "Table 4, as published. Time.", "Mine."]
    text = compiled(tmp_path, "".join(latex.table(pd.DataFrame({"a": [1]}), title) for title in titles))
    captions = {line.strip() for line in text.splitlines() if "Table" in line}
    assert captions == {"Table 5: Error.", "Table 2: Time.", "Table 4, as published: Time.", "Table 1: Mine."}


@needs_tex
def test_every_committed_table_fits_a_plain_article(tmp_path):
    tables = [path.read_text(encoding="utf-8") for path in ROOT.glob("figures/*.tex")]
    assert compiled(tmp_path, r"\clearpage".join(tables)).count("Table ") == len(tables) >= 8


@needs_tex
def test_the_supplement_holds_every_verdict_table_and_figure(tmp_path):
    text = text_of(supplement.build(ROOT / "figures", tmp_path / "with a space"))
    for verdict, count in pd.read_csv(ROOT / "figures/claims.csv")["verdict"].value_counts().items():
        assert text.count(f"{verdict.capitalize()}.") == count
    assert [text.count(f"Table {number}:") > 0 for number in range(1, 7)] == [True] * 6
    assert text.count("Figure 1:") == text.count("Figure 2:") == 2


def test_with_no_tex_the_source_is_left_and_the_message_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(RuntimeError, match=r"pdflatex is not installed.*texlive"):
        supplement.build(ROOT / "figures", tmp_path / "out")
    assert r"\input{beliakov_table2.tex}" in (tmp_path / "out/supplement.tex").read_text(encoding="utf-8")

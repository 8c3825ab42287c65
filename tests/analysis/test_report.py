import re
from dataclasses import replace

import pandas as pd
import pytest

from analysis import ROOT, report
from analysis.reporting import overview
from analysis.reporting.claims import SLIP, central, claim, fact, weighed
from analysis.study import Study


def test_the_overview_sets_a_published_value_on_the_middle_of_our_trials():
    trials = pd.DataFrame({"n": 4, "method": "l1", "error": [k / 1000 for k in range(101)]})
    trials = pd.concat([trials, trials.assign(method="l2", error=0.5), trials.assign(n=5)], ignore_index=True)
    panel = overview.Panel("herin_table3", trials, "n", "error", {"l1": "a", "l2": "b"}, "", "", scale=100)
    cells = overview.cells(panel)
    assert cells.loc[0, ["published", "low", "mean", "high"]].tolist() == pytest.approx([1.95, 0.5, 5, 9.5])
    ax, _ = overview.draw([panel]).axes
    assert ax.texts[0].get_text().startswith("1 of 2 published")
    assert [list(line.get_ydata()) for line in ax.lines] == [[1.95], [2.56]]


def test_every_claim_links_to_its_table_or_notebook_and_old_plots_go(tmp_path):
    study = Study(output=tmp_path)
    folder = tmp_path / "figures"
    (folder / "claims").mkdir(parents=True)
    (folder / "claims/herin_09.png").touch()
    (folder / "herin_table3.md").touch()
    claims = [
        fact("So.", "Example 2", holds=True, evidence="Sums"),
        claim("Low.", "§4, Table 3", {"a": [1, 2]}, measure="m", below=0),
    ]
    final = report.annotated(claims, {"So.": "sums", "Low.": "50 trials"}, {"Low.": ["less noise"]})
    report.save_claims(study, {"herin/scaling": final}, [study], rerun={"herin/scaling": claims[:1]})

    page = (folder / "claims.md").read_text(encoding="utf-8")
    page = page.partition("### The evidence")[2]
    links = [(folder / link).resolve() for link in re.findall(r"\d\]\((.*?)\)", page)]
    assert links == [ROOT / "notebooks/herin/scaling.ipynb", folder / "herin_table3.md"]
    assert [folder / plot for plot in re.findall('src="(.*?)"', page)] == list(folder.glob("claims/*"))
    saved = pd.read_csv(folder / "claims.csv")
    assert list(saved.columns) == ["paper", "claim", "source", "verdict", "evidence", "backend", "weight"]
    assert list(saved["source"]) == ["Example 2", "§4, Table 3"]
    assert ["less noise" in evidence for evidence in saved["evidence"]] == [False, True]
    assert page.index("less noise") < page.rindex("<details>") < page.index("50 trials")
    assert list(pd.read_csv(folder / "claims_rerun.csv")["claim"]) == ["So."]


def test_central_claims_come_first_and_each_failure_has_its_reason(tmp_path):
    claims = [
        replace(fact("Typo.", "Example 2", holds=False, evidence="It is 48"), weight=SLIP),
        fact("Small.", "§2", holds=True, evidence=""),
        claim("Low.", "§3", {"n = 4": [1, 1], "n = 8": [-1, -1]}, measure="The error", below=0),
        central(fact("Big.", "§4", holds=True, evidence="")),
    ]
    assert [c.text for c in report.by_paper({"herin/a": claims})["Herin"]] == [
        "Big.",
        "Small.",
        "Low.",
        "Typo.",
    ]
    first, rest = weighed(report.linked({"herin/a": claims}, tmp_path, start=tmp_path)["herin/a"])
    big, low = first.splitlines()
    assert big.startswith("- [**✓ Holds**](#Herin-1). Big. ([§4](")
    assert low.startswith("- [**✗ Does not hold**](#Herin-3), a lesser claim. Low.")
    assert "The error, to be below 0, but we found n = 4: 1 [1, 1]. It holds in 1 of the 2 cases." in low
    assert "Of 2, the evidence confirms 1, contradicts 1" in rest
    assert rest.index("Slips") < rest.index("(#Herin-4). Typo. It is 48.")


def test_each_committed_verdict_links_to_the_evidence_on_its_own_claim():
    page = (ROOT / "figures/claims.md").read_text(encoding="utf-8")
    verdicts = re.findall(r"(?m)^- \[\*\*(.*?)\*\*\]\(#(\w+)-(\d+)\).*?\. (.{25})", page)
    assert len(verdicts) == len(re.findall(r"(?m)^- ", re.sub(r"(?s)<details.*?</details>", "", page))) > 6
    for verdict, paper, place, text in verdicts:
        assert f"#### {paper.title()} {place}\n\n**{verdict}.** {text}" in page

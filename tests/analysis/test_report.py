import re

import pandas as pd
import pytest

from analysis import ROOT, report
from analysis.reporting import overview
from analysis.reporting.claims import claim, fact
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
    links = [(folder / link).resolve() for link in re.findall(r"\d\]\((.*?)\)", page)]
    assert links == [ROOT / "notebooks/herin/scaling.ipynb", folder / "herin_table3.md"]
    assert [folder / plot for plot in re.findall('src="(.*?)"', page)] == list(folder.glob("claims/*"))
    saved = pd.read_csv(folder / "claims.csv")
    assert list(saved.columns) == ["paper", "claim", "source", "verdict", "evidence", "backend"]
    assert list(saved["source"]) == ["Example 2", "§4, Table 3"]
    assert ["less noise" in evidence for evidence in saved["evidence"]] == [False, True]
    assert page.index("less noise") < page.rindex("<details>") < page.index("50 trials")
    assert list(pd.read_csv(folder / "claims_rerun.csv")["claim"]) == ["So."]

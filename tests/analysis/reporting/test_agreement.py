import shutil
import subprocess

import pandas as pd
import pytest

from analysis import ROOT
from analysis.reporting import agreement

GIT = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]


def table(mean=10.0, sd=1.0):
    cells = {"row": [4, 8], "method": "l1", "reproduced": [5.0, mean], "sd": [1.0, sd], "trials": 10}
    return pd.DataFrame(cells)


def run(root, error=10.0, seconds=10.0, verdicts=("holds", "holds")):
    for folder in (root / "figures", root / "data/published"):
        folder.mkdir(parents=True, exist_ok=True)
        table(seconds).to_csv(folder / "herin_table1.csv", index=False)
        table(error).to_csv(folder / "herin_table3.csv", index=False)
    claims = {"paper": "Herin", "claim": [r"$L_2^\ast$ errs less.", "It is fast."], "verdict": verdicts}
    claims = pd.DataFrame(claims | {"source": ["§4, Table 3", "§4, Table 1"]})
    claims.to_csv(root / "figures/claims_rerun.csv")
    claims.assign(verdict="holds").to_csv(root / "figures/claims.csv")


# Ten trials with a standard deviation of 1 give a mean to within 2.262 / √10 = 0.715.
@pytest.mark.parametrize(
    ("old", "new", "kind"),
    [
        (table(), table()[::-1], agreement.IDENTICAL),
        (table(), table(sd=1.1), agreement.WITHIN),
        (table(), table(10.71), agreement.WITHIN),
        (table(), table(9.28), agreement.BEYOND),
        (table(sd=0), table(10.01, sd=0), agreement.BEYOND),
        (table(), table()[:1], agreement.BEYOND),
        (table()[:1], table(), agreement.BEYOND),
    ],
)
def test_tables_are_compared_within_the_interval_of_the_mean(old, new, kind):
    assert agreement.compare(old, new)[0] == kind


@pytest.mark.parametrize("history", [True, False])
def test_every_rerun_is_compared_with_the_original(tmp_path, history):
    run(tmp_path)
    shutil.copy(ROOT / "Makefile", tmp_path)
    for command in [["init", "-q"], ["add", "."], ["commit", "-qm", "Results"]] if history else []:
        subprocess.run([*GIT, *command], cwd=tmp_path, check=True)

    def rerun(**results):
        subprocess.run(["make", "-s", "scaling", "ACTIVE_ENV=1", "EXECUTE=true"], cwd=tmp_path, check=True)
        run(tmp_path, **results)
        return agreement.summary(tmp_path).splitlines()

    for _ in range(2):
        assert rerun(error=12, verdicts=("does not hold", "holds")) == [
            "This run DIFFERS from the committed results.",
            "  Identical: Herin Table 1.",
            "  Different, beyond their spread: Herin Table 3 (1 of 2 cells; l1 at 8 was 10 and is 12).",
            "  Verdicts on this run's trials alone: 1 changed.",
            "    Herin: L2* errs less. Was: holds. Now: does not hold.",
            "  Final verdicts, which also use the stored larger run: none changed.",
        ]
    slower = rerun(seconds=99, verdicts=("holds", "inconclusive"))
    assert slower[:3] == [
        "This run agrees with the committed results, apart from times.",
        "  Identical: Herin Table 3.",
        "  Times, which differ on every run and machine: Herin Table 1.",
    ]
    assert "about time" in slower[-2]
    assert (tmp_path / agreement.DOWNLOADED).exists() != history


def test_with_nothing_to_compare_no_agreement_is_claimed(tmp_path):
    run(tmp_path)
    assert agreement.summary(tmp_path).startswith("This run was not compared")

"""Each figure in the README's headlines is worked out again from the stored results."""

import re

import pandas as pd
import pytest

from analysis import ROOT, findings
from analysis.harness import results
from analysis.herin import sensitivity
from analysis.study import Study

SECTION = (ROOT / "README.md").read_text(encoding="utf-8").split("## Headlines")[1].split("\n## ")[0]
TEXT = " ".join(re.sub(r"\[|\]\(.*?\)", "", SECTION).split())


def load(*names):
    return pd.concat([results.load(ROOT, name) for name in names])


def means(trials, value="error"):
    return trials.groupby("method")[value].mean()


def about_herin():
    claims = pd.read_csv(ROOT / "figures/claims.csv").query("paper == 'Herin' and weight == 'central'")
    (on_time,) = claims.query("verdict != 'holds'")["evidence"]
    assert re.findall(r"n = (\d+), seed \d+: .*? ([✓✗?])", on_time) == [("16", "✓")] * 2 + [("20", "?")] * 2
    yield f"Of its {len(claims)} central claims, {len(claims) - 1} hold. The one on time holds at 16 criteria"
    yield "at 20 the published programs exceed our cap on memory. At 20"
    fits = load("herin_scaling_larger").query("n == 20")
    error, terms = means(fits), means(fits, "terms")
    yield f"over {fits['seed'].nunique()} simulations, its method misorders {error['reweighted_l2']:.1%} of"
    yield f"with {terms['reweighted_l2']:.0f} terms, against {error['l1']:.1%} with {terms['l1']:.0f} for L1"
    yield f"and {error['l2']:.1%} for L2"
    moved = sensitivity.run(Study("herin_sensitivity"))["herin_scaling"]
    assert set(findings.scenarios_without_the_lead(moved)) == {"non-negative draws", "20 masses", "σ = 0.05"}
    yield f"A weighted sum errs on {means(load('herin_baselines').query('n == 20'))['weighted sum']:.0%}"


def about_beliakov():
    verdicts = pd.read_csv(ROOT / "figures/claims.csv").query("paper == 'Beliakov'")["verdict"]
    assert set(verdicts) == {"holds"}
    cells = pd.concat([pd.read_csv(ROOT / f"figures/beliakov_table{number}.csv") for number in (2, 3)])
    furthest = (cells["reproduced"] - cells["published"]).abs().max()
    yield f"within {furthest:.3f}, and all {len(verdicts)} claims hold"
    trials = load("beliakov_missing", "beliakov_inapplicable", "beliakov_baselines").query("missing > 0")
    error = means(trials.query("gaps == 'unrecorded'"))
    yield f"errs less: {error['column mean']:.3f} against {error['method_3']:.3f}"
    error = means(trials.query("gaps == 'inapplicable'"))
    yield f'apply": {error["method_3"]:.3f} against {error["column mean"]:.3f}'


def about_our_methods():
    search = load("beyond_models").query("method == 'search'")
    yield f"at {search['n'].max()} criteria"
    yield f"misorders {search['error'].mean():.1%} with {search['terms'].mean():.0f} terms"
    yield f"{means(load('beyond_questions').query('answers == 500'))['suggested']:.1%} with suggested"
    trials = load("judgements_pairs")
    assert trials["table"].nunique() == 9
    error = means(trials)
    yield f"misorders {error['curves']:.1%} of pairs over the nine tables"
    yield f"{error['additive']:.1%} with no interactions"
    yield f"boosting errs on {error['boosting']:.1%}, and a linear model on {error['linear']:.1%}"


def about_speed():
    (cores,) = set(re.findall(r"(\d+) cores", results.describe(ROOT, "benchmarks")["machine"]))
    yield f"on {cores} cores"
    cases = load("benchmarks").set_index("case")
    seconds = cases["seconds"]
    yield f"At 20 criteria, Herin's method takes {seconds['n20']:.1f} s at a known C"
    yield f"and {seconds['n20_cv']:.1f} s with the choice of C"
    assert seconds["n28"] > 0
    yield "up to 28"
    fits = load("extended_scaling")
    yield f"at {fits['n'].max()}, in {fits['seed'].nunique()} simulations"
    yield f"errs on {means(fits)['reweighted_l2']:.1%} and plain L2 on {means(fits)['l2']:.1%}"
    yield f"still gives {load('extended_path').groupby('seed')['error'].min().mean():.1%}"


@pytest.mark.skipif(
    results.describe(ROOT, "beliakov_missing")["backend"] != "open", reason="rerun with other solvers"
)
def test_the_headlines_give_the_stored_figures_and_no_other():
    rest = TEXT
    for phrase in [*about_herin(), *about_beliakov(), *about_our_methods(), *about_speed()]:
        assert phrase in TEXT
        rest = rest.replace(phrase, "")
    assert re.findall(r"(?<!L)\d+", rest) == []

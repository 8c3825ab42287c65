"""Each verdict and figure in the README is worked out again from the stored results."""

import re

import pandas as pd
import pytest

from analysis import ROOT
from analysis.harness import results

README = (ROOT / "README.md").read_text(encoding="utf-8")
SECTION = README.split("## Headlines")[1].split("\n## ")[0]
TEXT = " ".join(re.sub(r"\[|\]\(.*?\)", "", SECTION).split())

pytestmark = pytest.mark.skipif(
    results.describe(ROOT, "beliakov_missing")["backend"] != "open", reason="rerun with other solvers"
)


def load(*names):
    return pd.concat([results.load(ROOT, name) for name in names])


def means(trials, value="error"):
    return trials.groupby("method")[value].mean()


def outcomes(name):
    return pd.read_csv(ROOT / f"figures/judgements/{name}.csv").query("train_rows == 0.8").set_index("method")


def about_herin():
    fits = load("herin_scaling_larger").query("n == 20")
    error, terms = means(fits), means(fits, "terms")
    yield f"at 20 criteria.** Its method misorders {error['reweighted_l2']:.1%} of pairs"
    yield f"with {terms['reweighted_l2']:.0f} terms, and L1 {error['l1']:.1%} with {terms['l1']:.0f}"
    search = load("beyond_models").query("method == 'search' and n == 20")
    yield f"misorders {search['error'].mean():.1%} with {search['terms'].mean():.0f} terms"


def about_the_reviews():
    found = outcomes("judgements_reviews")
    error, best = found["mean"], found.loc[["boosting", "free boosting", "ebm with pairs"], "mean"].idxmin()
    assert found.loc[["additive", best], "verdict"].tolist() == ["higher", "not clear"]
    yield f"misorders {error['the search']:.1f}% of pairs, against {error['additive']:.1f}% with no"


def about_gaps():
    cells = pd.concat([pd.read_csv(ROOT / f"figures/beliakov_table{number}.csv") for number in (2, 3)])
    yield f"within {(cells['reproduced'] - cells['published']).abs().max():.3f}"
    error = means(load("beliakov_missing", "beliakov_baselines").query("missing > 0"))
    yield f"errs less than stable weights: {error['column mean']:.3f} against {error['method_3']:.3f}"
    found = outcomes("judgements_airport")
    assert found.loc[["column's mean", "row's mean"], "verdict"].tolist() == ["higher", "not clear"]
    yield "errs more: {:.3f} against {:.3f}".format(*found.loc[["column's mean", "stable weights"], "mean"])


def about_speed():
    (cores,) = set(re.findall(r"(\d+) cores", results.describe(ROOT, "benchmarks")["machine"]))
    yield f"on {cores} cores"
    fast = load("benchmarks").set_index("case")["seconds"]["n20"]
    printed = means(load("herin_literal").query("n == 20"), "seconds")["reweighted_l2_literal"]
    yield f"At 20 criteria, one fit of Herin's method takes {fast:.1f} s, and {printed / 60:.0f} minutes"


def test_the_headlines_give_the_stored_figures_and_no_other():
    rest = TEXT
    for phrase in [*about_herin(), *about_the_reviews(), *about_gaps(), *about_speed()]:
        assert phrase in TEXT
        rest = rest.replace(phrase, "")
    assert re.findall(r"(?<!L)\d+", rest) == []


def test_each_verdict_on_the_front_page_leads_to_its_claim():
    expected = {
        "shorter": ("more compact", "holds"),
        "as accurate": ("generalises better than $L_1$", "holds"),
        "speed": ("trains faster than $L_1$", "inconclusive"),
        "almost finds the true model": ("almost equal", "does not hold"),
        "L2 trains fastest": ("trains fastest (programs as published)", "does not hold"),
        "columns": ("dropping the variable", "holds"),
        "rows": ("dropping incomplete rows", "holds"),
    }
    claims = pd.read_csv(ROOT / "figures/claims.csv")
    links = re.findall(r"\[([^\]]+)\]\(figures/claims.md#(\w+)-(\d+)\)", README)
    assert [words for words, *_ in links] == list(expected)
    for words, paper, place in links:
        claim, (text, verdict) = (
            claims[claims["paper"] == paper.title()].iloc[int(place) - 1],
            expected[words],
        )
        assert text in claim["claim"]
        assert claim["verdict"] == verdict or "fast" in text  # a rerun on another machine may time otherwise
    failed = claims.query("verdict == 'does not hold' and weight != 'slip'")["claim"]
    assert failed.str.contains("almost equal|fast").all()

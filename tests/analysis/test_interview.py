import ast
import re

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from scipy.stats import kendalltau

from analysis.beyond.interview import NO_PATTERN, Answer, Interview, alternatives
from analysis.beyond.interview_page import NOTHING_TO_ASK, InterviewPanel, findings

TABLE = pd.DataFrame([[9, 1], [5, 5], [1, 9], [0, 0]], list("ABCD"), ["x", "y"])
OWN = """flat;rent;m²;<i>state</i>;note
<b>Loft</b>;1450;82,5;good;x
Mill & Co > 2;900;48;poor;
007;1100;60;fair;y
$5 = $6;1700;95;fair;z
Attic;700;31;good;
"""
OPTIONS = {"lower_is_better": ["rent"], "levels": {"<i>state</i>": ["poor", "fair", "good"]}}


@pytest.fixture
def own(tmp_path):
    (tmp_path / "flats.csv").write_text(OWN, encoding="utf-8")
    return alternatives(tmp_path / "flats.csv", name_column="flat", ignore=["note"])


def page(html):
    return BeautifulSoup(html, "html.parser")


def test_only_what_is_open_is_asked():
    assert sorted(Interview(TABLE).questions(9)) == [("A", "B"), ("A", "C"), ("B", "C")]
    interview = Interview(TABLE, ["B<A", "B > C"])
    assert interview.questions(9) == [("A", "C")]
    assert list(interview.ranking().index) == list("ABCD")
    assert interview.contradicted() == []


def test_a_persons_order_is_learned_from_a_few_answers():
    table = alternatives(pd.DataFrame(np.random.default_rng(0).random((20, 4)), columns=list("abcd")))
    liking = 0.5 * table["a"] + 0.5 * table[["b", "c"]].min(axis=1)
    interview = Interview(table, bounds=(0, 1))
    for _ in range(5):
        pairs = interview.questions(5)
        interview.answers += [Answer(*sorted(pair, key=liking.get, reverse=True)) for pair in pairs]
    assert kendalltau(interview.ranking()["score"][table.index], liking).statistic > 0.8


def test_clicking_through_ones_own_table_gives_the_whole_ranking(own):
    panel = InterviewPanel(Interview(own, **OPTIONS))
    while NOTHING_TO_ASK not in panel.question.value:
        names = [cell.get_text() for cell in page(panel.question.value).select("tbody th")]
        cheaper = f"{own.loc[names, 'rent'].idxmin()} is better"
        next(button for button in panel.buttons.children if button.description == cheaper).click()

    shown = page(panel.findings.value)
    rows = [[cell.get_text() for cell in row.select("th, td")] for row in shown.select(".dataframe tbody tr")]
    assert [row[0] for row in rows] == ["Attic", "Mill & Co > 2", "007", "<b>Loft</b>", "$5 = $6"]
    assert [row[3] != "" for row in rows] == [False, True, True, True, True]  # no chance against itself
    assert rows[0][4:] == ["700", "31", "good"]
    assert "score = " in shown.get_text() and "contradicts none" in shown.get_text()
    assert "<b>Loft" not in panel.findings.value and "<i>state" not in panel.findings.value
    assert panel.interview.formula.shapley().idxmax() == "rent"

    typed = ast.literal_eval(shown.select("pre")[-1].get_text().removeprefix("my_answers = "))
    assert Interview(own, typed, **OPTIONS).answers == panel.interview.answers


def test_a_double_click_is_one_answer_and_undo_takes_it_back():
    panel = InterviewPanel(Interview(TABLE))
    question = panel.question.value
    equal = panel.buttons.children[1]
    equal.click()
    equal.click()
    assert [answer.tied for answer in panel.interview.answers] == [True]
    assert NO_PATTERN in panel.findings.value
    panel.buttons.children[-1].click()
    assert (panel.interview.answers, panel.question.value) == ([], question)


@pytest.mark.parametrize(
    ("answers", "reason"),
    [
        (["A > B", "B > C", "C > A"], "circle"),
        (["A > B", "B > A"], "circle"),
        (["D > B"], "B is at least as good on every criterion"),
        (["A > B", "B > C", "A > C", "A > D", "B = D"], "left out|gives it up"),
    ],
)
def test_answers_that_cannot_all_hold_are_listed(answers, reason):
    interview = Interview(TABLE, answers)
    listed = [item.get_text() for item in page(findings(interview).data).select("li")]
    assert listed and all(re.search(reason, line) for line in listed)
    scores = interview.ranking()["score"]
    for answer in interview.answers:
        if not answer.tied:
            is_listed = any(line.startswith(str(answer)) for line in listed)
            assert is_listed == (scores[answer.better] < scores[answer.worse] + 1e-9)


def test_with_no_pattern_no_answer_is_blamed():
    interview = Interview(TABLE, ["A = B", "B = D"])
    assert (interview.contradicted(), interview.notes) == ([], [NO_PATTERN])


@pytest.fixture(scope="module")
def consistent():
    """A table, a person's liking for each row, and their answers to 25 questions."""
    table = alternatives(pd.DataFrame(np.random.default_rng(1).random((20, 4)), columns=list("abcd")))
    liking = 0.3 * table["a"] + 0.2 * table["d"] + 0.5 * table[["b", "c"]].min(axis=1)
    interview = Interview(table, bounds=(0, 1), backend="open")
    for _ in range(5):
        pairs = interview.questions(5)
        interview.answers += [Answer(*sorted(pair, key=liking.get, reverse=True)) for pair in pairs]
    return table, liking.sort_values().index, [str(answer) for answer in interview.answers]


@pytest.mark.parametrize("places", [[(0, 19)], [(1, 16)], [(3, 18)], [(6, 19)], [(2, 17), (4, 19)]])
def test_stray_answers_are_outvoted_and_pointed_out(consistent, places):
    table, worst_first, answers = consistent
    strays = [Answer(worst_first[low], worst_first[high]) for low, high in places]
    before = Interview(table, answers, bounds=(0, 1), backend="open")
    after = Interview(table, [*answers, *map(str, strays)], bounds=(0, 1), backend="open")

    assert after.formula.masses == before.formula.masses
    listed = after.contradicted()
    assert [answer for answer, why in listed if "slip" in why] == strays
    assert listed[len(strays) :] == before.contradicted()
    assert not {frozenset(pair) for pair in after.questions(200)} & {
        frozenset((stray.better, stray.worse)) for stray in strays
    }


def test_a_backward_column_is_named_in_plain_words():
    table = alternatives(pd.DataFrame(np.random.default_rng(0).random((30, 2)), columns=["rent", "area"]))
    order = (0.2 * table["area"] - table["rent"]).sort_values(ascending=False).index
    answers = [f"{order[k]} > {order[k + step]}" for step in (8, 15) for k in range(15)]
    interview = Interview(table, answers)
    text = page(findings(interview).data).get_text()
    assert "You seem to like rent the other way round" in text
    assert "Scaler" not in text and "masses" not in text


@pytest.mark.parametrize("answers", ["A > B", ["A B"], ["A > Z"], ["A > A"], ["A >= B"], [("A", "B")]])
def test_an_unreadable_answer_is_refused(answers):
    with pytest.raises(ValueError, match="answer"):
        Interview(TABLE, answers)


def test_an_ambiguous_answer_is_refused():
    with pytest.raises(ValueError, match="two ways"):
        Interview(TABLE.set_axis(["a", "a > b", "b > c", "c"]), ["a > b > c"])


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (TABLE.assign(name=list("pqrs")), {}, "'name' holds words.*name_column"),
        (TABLE.assign(name=list("pqrs")), {"name_column": "nmae"}, "no column 'nmae'"),
        (TABLE.assign(name=["p", "q", "r", "p "]), {"name_column": "name"}, "Two rows are named 'p'"),
        (TABLE.assign(name=["p", None, "r", "s"]), {"name_column": "name"}, "Row 2 .* no name"),
        (TABLE.assign(z=[1, 2, None, 4]), {}, "'z' is empty in row 'C'"),
        (TABLE[:1], {}, "two rows"),
        ([[1, 2]], {}, "path of a file or a DataFrame"),
    ],
)
def test_a_table_that_cannot_be_asked_about_is_refused(table, options, message):
    with pytest.raises(ValueError, match=message):
        Interview(alternatives(table, **options))

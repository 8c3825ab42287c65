"""The report in a real browser with no network. Its numbers must be those of `aggfit predict`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from aggfit_cli.fit.influence import split, utilities
from aggfit_cli.output.saved import Saved
from analysis.own_data import EXAMPLE

INPUTS = Path(__file__).with_name("inputs")
HOSTILE = '</script><img src=x> & "Größe"'
WORDS = {"light": ["poor", "fair", "good"], "side": ["north", HOSTILE, "west"]}
NUMBERS = ["rent", "area", "view"]
READ = """() => {
    const all = selector => [...document.querySelectorAll(`#compare ${selector}`)];
    const exact = selector => all(selector).map(data => (data.value === "" ? NaN : Number(data.value)));
    const number = data => Number(data.textContent.replace("−", "-").replaceAll(",", ""));
    const shown = selector => all(selector).map(number);
    const text = field => (field.value === "" ? null : field.selectedOptions?.[0].textContent ?? field.value);
    return {
        criteria: all("tbody b").map(name => name.textContent),
        cells: all("tbody tr").map(line => [...line.querySelectorAll("input, select")].map(text)),
        predictions: exact(".prediction"),
        classes: all(".class").map(data => data.textContent),
        parts: exact("tbody data"),
        shown: {predictions: shown(".prediction"), parts: shown("tbody data"), gap: shown(".gap")[0]},
    };
}"""
CHANGE = """changes => changes.forEach(([name, side, value]) => {
    const field = document.querySelector(`[aria-label="${name} of the ${side} row"]`);
    if (!field) return;
    field.value = field.options ? [...field.options].find(word => word.text === value)?.value : value;
    field.dispatchEvent(new Event("input", {bubbles: true}));
})"""
PICK = """names => document.querySelectorAll("[type=search]").forEach((field, side) => {
    field.value = names[side];
    field.dispatchEvent(new Event("input"));
})"""
PLAY = f"""turns => turns.map(([names, changes]) => {{
    ({PICK})(names);
    const picked = ({READ})();
    ({CHANGE})(changes);
    const changed = ({READ})();
    document.querySelectorAll("#compare button").forEach(button => button.click());
    return [picked, changed];
}})"""
BROKEN_WORDS = r"""() => {
    const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), broken = [];
    while (texts.nextNode()) {
        for (const word of texts.currentNode.data.matchAll(/\w+/g)) {
            const range = new Range();
            range.setStart(texts.currentNode, word.index);
            range.setEnd(texts.currentNode, word.index + word[0].length);
            if (range.getClientRects().length > 1) broken.push(word[0]);
        }
    }
    return broken;
}"""


def homes(count=90, seed=0):
    """A minimum, a maximum and words of both kinds. `rating` is made from the complete rows."""
    rng = np.random.default_rng(seed)
    rent, area, view = rng.random((3, count))
    light, side = rng.integers(0, 3, (2, count))
    score = 4 * np.minimum(1 - rent, area) + 6 * np.max(
        [view, light / 2, np.array([0, 1, 0.4])[side]], axis=0
    )
    columns = {
        "home": [f"{HOSTILE} {row:02}" for row in range(count)],
        "rent": (500 + 400 * rent).round(),
        "area": 30 + 60 * area,
        "view": (1 + 9 * view).round(1),
        "light": np.array(WORDS["light"])[light],
        "side": np.array(WORDS["side"])[side],
        "rating": 1 + score + rng.normal(0, 0.05, count),
    }
    return pd.DataFrame(columns)


def with_gaps(table):
    gaps = np.random.default_rng(1).random((len(table), 3)) < 0.06
    return table.assign(**table[["rent", "view", "light"]].mask(gaps))


def on_one_scale(table):
    marks = table[NUMBERS].rank(pct=True) * 99 + 1
    return table[["home"]].join(marks).assign(rating=marks.pow([0.5, 0.3, 0.2]).prod(axis=1))


GAPPY = with_gaps(homes())
STARS = GAPPY.assign(rating=pd.qcut(GAPPY["rating"], 3, ["poor", "fair", "good"]))
MARKS = on_one_scale(homes()).assign(view=lambda table: table["view"].mask(table.index % 7 == 0))
FITS = {
    "minima and maxima": (homes(), "--model=interactions", "--terms=both"),
    "stable gaps": (GAPPY, "--family=regressor", "--terms=both", "--gaps=stable"),
    "classes and average gaps": (STARS, "--max-order=1", "--gaps=average"),
    "an order": (homes(), "--max-order=2", "--kind=rank", "--higher=rating"),
    "a mean, lower is better": (GAPPY, "--family=mean", "--lower=rating"),
    "a geometric mean": (MARKS, "--generator=geometric"),
    "a power mean": (MARKS, "--generator=3"),
}


@pytest.fixture(scope="module")
def flats(fitted):
    return fitted(EXAMPLE, "--target=rating")


@pytest.fixture
def opened(browser):
    """A phone's tab, which must ask for nothing but the report and log no error."""
    tab, faults = browser.new_page(offline=True, viewport={"width": 390, "height": 800}), []
    tab.on("request", lambda request: request.url.endswith("/report.html") or faults.append(request.url))
    tab.on("console", lambda message: message.type == "error" and faults.append(message.text))
    tab.on("pageerror", faults.append)

    def opened(run):
        tab.goto((run.folder / "report.html").as_uri())
        return tab

    yield opened
    tab.close()
    assert faults == []


def any_change(rng):
    name = rng.choice([*NUMBERS, *WORDS])
    values = WORDS.get(name) or [0, 4.25, 55, 640, 1500, 9999]
    return [str(name), str(rng.choice(["first", "second"])), str(rng.choice([*values, ""]))]


@pytest.mark.parametrize("kind", FITS)
def test_the_pages_numbers_are_those_of_predict(fitted, predicted, opened, kind):
    table, *flags = FITS[kind]
    run = fitted(table, "--target=rating", "--resamples=1", *flags, tested=False)
    if kind in ("minima and maxima", "stable gaps"):
        assert run.model.max_masses and max(map(len, run.model.min_masses)) > 1
    tab, rng = opened(run), np.random.default_rng(0)
    pairs = rng.integers(len(table), size=(12, 2))
    turns = []
    for turn, pair in enumerate(pairs):
        both_empty = [["view", side, ""] for side in ("first", "second")] * (turn % 4 == 0)
        turns.append([table["home"][pair].tolist(), [*(any_change(rng) for _ in range(3)), *both_empty]])
    picked, changed = map(list, zip(*tab.evaluate(PLAY, turns), strict=True))
    own = predicted(run.folder, run.path)["prediction"].to_numpy()
    np.testing.assert_allclose([seen["predictions"] for seen in picked], own[pairs], atol=1e-6)

    seen = picked + changed
    criteria = seen[0]["criteria"]
    rows = pd.DataFrame(np.hstack([np.array(each["cells"], object) for each in seen]).T, columns=criteria)
    expected = predicted(run.folder, rows.assign(row=1))
    predictions = np.ravel([each["predictions"] for each in seen])
    np.testing.assert_allclose(predictions, expected["prediction"], atol=1e-9)
    if "predicted_class" in expected:
        classes = np.ravel([each["classes"] for each in seen])
        assert classes.tolist() == expected["predicted_class"].fillna("–").tolist()

    formula = Saved.open(run.folder / "model.json", print).formula
    X = expected.reindex(columns=run.model.criteria).replace(9999, np.nan)
    for place, each in enumerate(seen):
        first, second = each["predictions"]
        if np.isnan(first - second):
            continue
        assert sum(each["parts"]) == pytest.approx(first - second, abs=1e-9)
        shown = each["shown"]
        assert sum(shown["parts"]) == pytest.approx(shown["gap"]) == np.subtract(*shown["predictions"])
        np.testing.assert_allclose(shown["parts"], each["parts"], atol=0.02 * np.ptp(own))
        assert not any(part for part, (a, b) in zip(shown["parts"], each["cells"], strict=True) if a == b)
        if first and second:  # only the page meets a geometric mean of 0, since a fit refuses one
            cells = utilities(run.model, X[2 * place :][:2])
            parts = pd.Series(formula.line.scale * split(run.model, cells[:1], cells[1:])[0], X.columns)
            np.testing.assert_allclose(each["parts"], parts[criteria], atol=1e-7)


def test_a_reader_finds_two_flats_and_changes_one(flats, opened):
    tab = opened(flats)
    tab.get_by_label("Find the first row by name").fill("street ash")
    tab.get_by_label("The second row", exact=True).select_option(label="Birch Street")
    assert tab.inner_text(".verdict").startswith("The model puts Birch Street ahead")
    assert "comes from commute (30 against 39)" in tab.inner_text(".verdict")
    assert tab.locator(".actual").all_inner_texts() == ["4.7", "6.3"]

    tab.get_by_label("rent of the first row").fill("300")
    assert tab.inner_text(".verdict").startswith("The model puts Ash Street (changed) ahead")
    assert (
        "300 is past the range that was learned from, 600 to 1,600, so this prediction is a guess"
        in tab.inner_text("#compare")
    )
    tab.get_by_label("rent of the first row").press_sequentially("e")
    assert "needs a number for rent" in tab.inner_text(".verdict")
    tab.get_by_label("rent of the first row").fill("")
    assert "needs a value for rent" in tab.inner_text(".verdict")
    tab.get_by_role("button", name="Undo changes").click()
    assert tab.inner_text(".verdict").startswith("The model puts Birch Street")
    assert "past" not in tab.inner_text("#compare")
    tab.get_by_label("Find the first row by name").fill("nowhere")
    assert tab.get_by_label("The first row", exact=True).inner_text() == "No such name"


def test_the_first_screen_says_what_was_found_and_how_good_it_is(flats, opened):
    tab = opened(flats)
    cards = tab.locator(".cards")
    assert "Doing well takes both higher area and lower commute" in cards.inner_text()
    assert f"rating is off by {flats.summary['held_out_error']:.3g} on average" in cards.inner_text()
    assert cards.bounding_box()["y"] + cards.bounding_box()["height"] < 800
    assert tab.evaluate(
        "[...document.querySelectorAll('html, section')].every(e => e.scrollWidth <= e.clientWidth)"
    )


@pytest.mark.parametrize(("media", "width"), [("screen", 390), ("screen", 1400), ("print", 670)])
def test_no_word_is_broken(flats, opened, media, width):
    tab = opened(flats)
    tab.emulate_media(media=media)
    tab.set_viewport_size({"width": width, "height": 800})
    assert tab.evaluate(BROKEN_WORDS) == []


def test_it_is_dark_only_on_a_screen_and_its_bars_need_no_background(flats, opened):
    tab = opened(flats)

    def lightness(selector, colour):
        css = tab.locator(selector).first.evaluate(f"element => getComputedStyle(element).{colour}")
        return np.mean([float(part) for part in css.partition("(")[2].rstrip(")").split(",")]) / 255

    tab.emulate_media(color_scheme="dark")
    assert lightness("body", "backgroundColor") < 0.2 and lightness("body", "color") > 0.8
    tab.emulate_media(media="print")
    assert lightness("body", "backgroundColor") > 0.8 and lightness("body", "color") < 0.2
    bar = tab.locator(".bar").first
    assert bar.evaluate("bar => bar.clientTop") > 10 and bar.bounding_box()["width"] > 100
    assert lightness(".bar", "borderTopColor") < 0.8
    assert tab.locator("#compare table").is_visible() and not tab.locator(".pickers").is_visible()


def test_five_thousand_rows_make_a_small_page_that_finds_each(fitted, opened):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((5000, 12))).add_prefix("x")
    table = X.assign(id=np.arange(5000) + 70_001, y=X @ np.arange(1, 13))
    run = fitted(table, "--target=y", "--resamples=1", "--max-order=1", "--family=regressor", tested=False)
    assert len(run.report.encode()) < 3e6 * 12 / 30  # so 30 criteria would still fit in 3 MB
    tab = opened(run)
    tab.evaluate(PICK, ["id 70499", "id 75000"])
    np.testing.assert_allclose(tab.evaluate(READ)["predictions"], table["y"][[498, 4999]], atol=1e-4)


def test_choices_are_explained_within_a_question(fitted, predicted, opened):
    run = fitted(
        INPUTS / "zero_based_wide.csv", "--target=choice", "--levels=choice: 0, 1", "--model=weighted sum"
    )
    tab = opened(run)
    first = predicted(run.folder, run.path)["probability"][:2].max()
    assert f"expects {first:.0%} to choose question 1" in tab.inner_text(".verdict")
    assert (
        "chance of being" not in run.report
        and "not the chance that a row will be chosen" in tab.inner_text("body")
    )

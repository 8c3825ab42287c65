"""Columns of words: when two spellings are one word, and the few orders that go without saying."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

import pandas as pd

from aggfit.scaling import spelling

# Least first. A slash joins the usual names of one step. A column takes the first scale with all its words.
_SCALES = (
    "no, yes",
    "no, maybe, yes",
    "false, true",
    "n, y",
    "✗/✘/✕/☐/❌, ✓/✔/☑/✅",
    "fail, pass",
    "bronze, silver, gold",
    "low, medium/moderate/middle/average, high",
    "low, medium/moderate, high, very high",
    "none, low, medium/moderate, high",
    "very low, low, medium/moderate/average, high, very high",
    "small, medium, large/big",
    "tiny/very small, small, medium, large/big, huge/very large",
    "short/slow/weak/light, medium/moderate/average, long/fast/strong/heavy",
    "poor/bad, fair/average/ok/medium/neutral, good",
    "poor/bad, fair/average/ok, good, excellent/very good",
    "unacceptable, acceptable, good, very good",
    "very poor/very bad/terrible, poor/bad, fair/average/ok/neutral/acceptable, good, very good/excellent",
    "poor, fair/average, good, very good, excellent",
    "very poor, poor, fair/average, good, very good, excellent",
    "disagree, neutral, agree",
    "strongly disagree, disagree/somewhat disagree, neutral, agree/somewhat agree, strongly agree",
    "strongly disagree, disagree, somewhat disagree, neutral, somewhat agree, agree, strongly agree",
    "very dissatisfied/very unsatisfied, dissatisfied/unsatisfied/somewhat dissatisfied, neutral, "
    "satisfied/somewhat satisfied, very satisfied",
    "very unlikely, unlikely, neutral, likely, very likely",
    "never, rarely/seldom, sometimes, often/usually, always",
    "--, -, 0/o, +, ++",
)
_SHORT_FOR = {"med": "medium", "acc": "acceptable", "unacc": "unacceptable", "okay": "ok"}
_NO_ANSWER = re.compile(
    r"(i )?(do|does|did|can|have)(n?'?t| ?not) .+|prefer not .+|not (sure|applicable|used|rated|stated)"
    r"|no (opinion|answer|idea|response)|unsure|unknown|refused|dk"
)
_AMOUNT = re.compile(
    r"(?P<side>under|below|less than|up to|[<≤]=?|over|above|more than|[>≥]=?)? ?[$€£¥]? ?"
    r"(?P<number>-?\d+(\.\d+)?)( ?(-|–|to) ?[$€£¥]? ?\d+(\.\d+)?)?"
    r"(?P<unit> ?[^\W\d]+?s??| ?[%$€£])??( ?(\+|(or |and )?(more|less|over|under|above|plus)))?"
)
_BOUND = r" ?([-+]?(?:inf|∞|\d+\.?\d*(?:e[-+]?\d+)?)) ?"
_INTERVAL = re.compile(rf"[(\[\]]{_BOUND}[,;]{_BOUND}[)\[\]]")
_USUAL_NO_ANSWERS = (
    "don't know, dont know, do not know, i don't know, does not apply, doesn't apply, did not use, dk, "
    "didn't use, can't say, prefer not to say, prefer not to answer, not sure, not applicable, not used, "
    "not rated, not stated, no opinion, no answer, no idea, no response, unsure, unknown, refused, cannot say"
)
_USUAL_NEITHERS = ("agree nor disagree", "satisfied nor dissatisfied", "good nor bad", "likely nor unlikely")
_RAREST = 7
_THOUSANDS_MARK = re.compile(r"(?<=\d)(?<!\b0)[,. '](?=\d{3}\b)")


def folded(word: object) -> str:
    """One text for all the spellings of a word or a name that differ only in case and spaces."""
    text = unicodedata.normalize("NFKC", spelling(word)).replace("’", "'").replace("_", " ")
    return " ".join(text.casefold().split())


def respelled(column: pd.Series, known: Sequence[object] = ()) -> pd.Series:
    """Each word as it is spelled among the `known` ones, or else as the column most often spells it."""
    texts = column.map(spelling, na_action="ignore").astype(object)
    exact = list(map(spelling, known))
    seen = texts.value_counts(sort=False).sort_values(ascending=False, kind="stable").index
    usual: dict[str, str] = {}
    for word in (*exact, *seen):
        usual.setdefault(_in_full(word), " ".join(word.split()))
    return texts.map({word: word if word in exact else usual[_in_full(word)] for word in seen}).astype(object)


def known_order(words: Iterable[object]) -> list[str] | None:
    """The words from least to most, if they are amounts or a standard scale. That keeps its unused steps."""
    texts = list(map(spelling, words))
    return standard_scale(texts) or _intervals(texts) or _amounts(texts)


def standard_scale(words: Sequence[str]) -> list[str] | None:
    by_name = {re.sub(r"^\d+ ?[-=.:)]? ?(?=[a-z])", "", _in_full(word)): word for word in words}
    for scale in _SCALES:
        steps = [step.split("/") for step in scale.split(", ")]
        used = [[by_name[name] for name in step if name in by_name] for step in steps]
        if sum(map(bool, used)) == len(words):
            return [(found or step)[0] for found, step in zip(used, steps, strict=True)]
    return None


def is_no_answer(word: object) -> bool:
    return bool(_NO_ANSWER.fullmatch(folded(word)))


def no_answers(column: pd.Series) -> list[str]:
    """Words such as "Don't know", where the column's other words have an order that they can't join."""
    words = respelled(column).dropna().unique().tolist()
    evasive = [word for word in words if is_no_answer(word)]
    others = [word for word in words if word not in evasive]
    return evasive if len(others) > 1 and known_order(others) else []


def odd_one_out(column: pd.Series) -> str | None:
    """The one word, perhaps a slip, that keeps the others from having an order."""
    words = column.value_counts(ascending=True).index.tolist()
    rests = {word: [other for other in words if other != word] for word in words[:_RAREST]}
    return next((word for word, rest in rests.items() if len(rest) > 2 and known_order(rest)), None)


def other_spellings(words: Sequence[str]) -> dict[str, str]:
    """The usual texts that `respelled` takes for one of these words, for a reader that needs a list."""
    texts = [f"neither {sides}" for sides in _USUAL_NEITHERS] + list(_SHORT_FOR)
    for word in words:
        full = _in_full(word)
        texts += [word, full, *(full.replace("very ", short, 1) for short in ("v", "v ", "v.", "v. "))]
    typed = pd.Series([form + end for text in texts for form in _forms(text) for end in ("", ".")])
    meant = respelled(typed, words)
    return dict(zip(typed[meant.isin(words)], meant[meant.isin(words)], strict=True))


def usual_no_answers() -> list[str]:
    return [form for text in _USUAL_NO_ANSWERS.split(", ") for form in (text, text.replace("'", "’"))]


def _forms(text: str) -> list[str]:
    return [text, text.replace(" ", "_"), text.replace("'", "’")]


def _in_full(word: str) -> str:
    text = re.sub(r"^v\.? ?(?=high|low|good|poor|bad)", "very ", folded(word).removesuffix("."))
    return "neutral" if re.fullmatch("neither .+ nor .+", text) else _SHORT_FOR.get(text, text)


def _intervals(words: Sequence[str]) -> list[str] | None:
    """Such as "(0.0, 4.0]" and "[8,Inf)", which pandas and R make when they cut a column into bands."""
    bounds = {}
    for word in words:
        if not (interval := _INTERVAL.fullmatch(folded(word).replace("−", "-"))):
            return None
        bounds[word] = [float(bound.replace("∞", "inf")) for bound in interval.groups()]
    return sorted(words, key=bounds.__getitem__)


def _amounts(words: Sequence[str]) -> list[str] | None:
    """Numbers and bands in one unit, such as "2 stars" or "$400 to $799". "District 4" is a name."""
    sizes = {}
    units = set()
    for word in words:
        text = _THOUSANDS_MARK.sub("", folded(word))
        if amount := _AMOUNT.fullmatch(text):
            below = bool(re.match("under|below|less|up|<|≤", text))
            sizes[word] = (float(amount["number"]), -1 if below else len(text))
            units.add((amount["unit"] or "").strip().removesuffix("s"))
        elif text in ("none", "more"):
            sizes[word] = (float("inf" if text == "more" else "-inf"), 0)
        else:
            return None
    return sorted(words, key=sizes.__getitem__) if len(units - {""}) <= 1 and "th" not in units else None

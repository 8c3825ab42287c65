"""Where in figures/ a table or a figure goes, and what it is called."""

import re
from pathlib import Path

_FOLDERS = {
    "beyond_": "beyond",
    "extended_": "beyond",
    "judgements_": "judgements",
    "rivals_": "rivals",
    "beliakov_outer_problem": "beyond",
    "benchmark_": "benchmarks",
    "herin_sensitivity": "sensitivity",
}
"""By the start of a name. Any other name goes in figures/ itself, with the papers' own."""

TIMES = ("herin_table1", "herin_table4")
"""The papers' tables that hold seconds, and so depend on the machine."""

_TITLES = {
    "overview": "The papers' values on the spread of ours",
    "herin_figure1": "Herin, Figure 1: true and learned masses",
    "herin_figure2": "Herin, Figure 2: the masses as the penalty grows",
    "herin_table1": "Herin, Table 1: training time",
    "herin_table2": "Herin, Table 2: number of terms",
    "herin_table3": "Herin, Table 3: test error",
    "herin_table4": "Herin, Table 4: time of constraints",
    "herin_table5": "Herin, Table 5: monotonicity",
    "herin_table6": "Herin, Table 6: error with constraints",
    "beliakov_figure1": "Beliakov, Figure 1: error by weight and missing share",
    "beliakov_figure2": "Beliakov, Figure 2: the three methods side by side",
    "beliakov_table2": "Beliakov, Table 2: error by gaps",
    "beliakov_table3": "Beliakov, Table 3: error by weight",
    "beliakov_outer_problem": "The outer problem of Beliakov's fit",
    "benchmark_cases": "Time and memory of every case",
    "benchmark_peers": "Every fit, beside other tools",
    "benchmark_speed_ups": "Speed-ups over other tools",
    "beyond_calibration": "Do the probabilities come true?",
    "beyond_coverage": "What the intervals cover",
    "beyond_learning_curve": "The learning curve of suggested questions",
    "beyond_many_criteria": "Many criteria",
    "beyond_maxima": "Truths with maxima, and without",
    "beyond_methods": "The search beside Algorithm 1",
    "beyond_multilinear_error": "The multilinear model: test error",
    "beyond_multilinear_terms": "The multilinear model: number of terms",
    "beyond_other_truths": "Other kinds of true model",
    "beyond_penalties": "The search beside all three penalties",
    "beyond_questions": "Suggested against random questions",
    "judgements_airport": "The airport survey: gaps that don't apply",
    "judgements_airport_blanks": "The airport survey: gaps that were left blank",
    "judgements_airport_gaps": "The airport survey: where the gaps are",
    "judgements_reviews": "Grant reviews: pairs out of order",
    "judgements_reviews_cells": "Grant reviews: the mean score, by Significance and Approach",
    "judgements_reviews_control": "Grant reviews: the additive control",
    "judgements_reviews_curve": "Grant reviews: error against the number of rows",
    "judgements_choices": "Train tickets: choices of held-out people",
    "judgements_curves": "The curves learned from real judgements",
    "judgements_false_alarms": "Interactions found where there are none",
    "judgements_first_splits": "Real tables: pairs out of order, with Algorithm 1",
    "judgements_hour": "Train tickets: what an hour is worth",
    "judgements_pairs": "Real tables: pairs out of order",
    "judgements_raw": "Real tables with random units and signs, and no arguments",
    "judgements_ratings": "Airline seats: ratings as classes",
    "judgements_small_ranks": "Small samples of real tables, as ranks",
    "judgements_small_two_classes": "Small samples of real tables, as two classes",
    "judgements_terms": "Real tables: number of terms",
    "judgements_two_classes_auc": "Two classes: area under the curve",
    "judgements_two_classes_error": "Two classes: rows put in the wrong one",
    "rivals_herin_baselines": "Herin's Table 3, with a weighted sum and a 2-additive model",
    "rivals_beliakov_unrecorded": "Beliakov's Table 2, with gaps filled by the column's mean",
    "rivals_beliakov_inapplicable": "The same, where a missing value doesn't apply",
    "rivals_error": "The field's other methods: test error",
    "rivals_differences": "The field's other methods, less Algorithm 1",
    "rivals_terms": "The field's other methods: number of terms",
    "extended_path": "Algorithm 1 at each C, past the paper's sizes",
    "herin_sensitivity": "Herin's comparisons under other assumptions",
    "herin_sensitivity_error": "Test error under other assumptions",
    "herin_sensitivity_spread": "The spread with one true model, and with many",
    "herin_sensitivity_ties": "Two ways to count ties in the monotonicity degree",
    "herin_sensitivity_terms": "Number of terms under other assumptions",
}


def stem(output: Path, name: str) -> Path:
    """The path of a table or a figure, without its extension."""
    return output / "figures" / _folder(name) / name


def is_for_print(name: str) -> bool:
    """Only what is in figures/ itself gets a .tex or a .pdf, to put in a document."""
    return not _folder(name)


def _folder(name: str) -> str:
    return next((folder for start, folder in _FOLDERS.items() if name.startswith(start)), "")


def title(name: str) -> str:
    """A heading. A name that isn't listed here is spelt out as words."""
    if name.endswith("_literal"):
        return f"{title(name.removesuffix('_literal'))}, programs as published"
    if name.endswith("_larger"):
        return f"{title(name.removesuffix('_larger'))}, larger run"
    if name.startswith("extended_table"):
        return f"{title(name.replace('extended', 'herin'))}, extended"
    return _TITLES.get(name, name.replace("_", " ").capitalize())


def numbered(name: str) -> str:
    """As in "Herin, Table 3", for one of the papers' own."""
    return title(name).partition(":")[0]


def cited(paper: str, source: str) -> dict[str, str]:
    """The name of each table and figure in a claim's source, as in {"Table 3": "herin_table3"}."""
    mentions = re.findall(r"(?:Table|Figure) \d+", source)
    return {mention: f"{paper}_{mention}".lower().replace(" ", "") for mention in mentions}

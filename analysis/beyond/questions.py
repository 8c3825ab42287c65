"""The learning curve of suggested questions, beside that of random ones."""

import pandas as pd
from matplotlib import pyplot
from matplotlib.figure import Figure

from analysis.beyond.questioning import questioning
from analysis.beyond.targets import TARGET, near_the_truth
from analysis.harness.runner import grid
from analysis.reporting.claims import Claim, claim, interval, paired
from analysis.reporting.figures import MARKERS
from analysis.study import Study

LABELS = {"random": "random questions", "suggested": "suggested questions", "truth": "true model"}


def run(study: Study) -> pd.DataFrame:
    """One row for each simulation, number of answers and way of choosing the questions."""
    data = study.pick("n", "pairs", "test_pairs", "masses", "noise", "signed")
    loop = study.pick("first_answers", "batch", "candidates", "n_models")
    return study.trials(questioning, grid(seed=study.seeds, **data, **loop))


def claims(trials: pd.DataFrame) -> list[Claim]:
    last = trials[trials["answers"] == trials["answers"].max()]
    label = f"{last['answers'].iloc[0]} answers"
    text = "With suggested questions the error is at most twice the true model's."
    return [
        near_the_truth(text, label, last.query("method == 'suggested'")),
        claim(
            "Suggested questions teach more than as many random ones.",
            TARGET,
            {label: 100 * paired(last, "error", "suggested", "random", on=["seed"])},
            measure="Difference in error, in points",
            below=0,
        ),
    ]


def plot(trials: pd.DataFrame) -> Figure:
    """Mean errors, with 95% intervals."""
    figure, ax = pyplot.subplots()
    for marker, (method, rows) in zip(MARKERS, trials.groupby("method"), strict=False):
        curve = {count: interval(100 * errors) for count, errors in rows.groupby("answers")["error"]}
        mean, low, high = zip(*curve.values(), strict=True)
        ax.plot(list(curve), mean, marker=marker, label=LABELS[method])
        ax.fill_between(list(curve), low, high, alpha=0.2)
    ax.axhline(100 * trials["true_error"].mean(), color="0.4", linestyle=":", label=LABELS["truth"])
    ax.set(xlabel="Answers, $p$", ylabel="Test error (%)", ylim=(0, None))
    ax.legend()
    return figure

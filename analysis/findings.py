"""What we found that the papers didn't, in sentences that follow the trials."""

import pandas as pd

from analysis import ROOT
from analysis.beyond.standings import in_words
from analysis.herin import protocol, sensitivity
from analysis.reporting import layout
from analysis.reporting.claims import interval, paired
from analysis.reporting.latex import as_markdown
from analysis.reporting.tables import markdown
from analysis.workbench import Result

_L1, _L2, _STAR = (protocol.LABELS[method] for method in protocol.PENALTIES)


def small_orders(trials: pd.DataFrame) -> str:
    errors, n = _errors_at_the_largest_size(trials)
    simple, pairs = "weighted sum", "2-additive"
    return (
        f"**The simpler models that Herin argues against.** On its kind of data, at {n} criteria, a "
        f"weighted sum misorders {errors[simple]:.0%} of pairs, a 2-additive model {errors[pairs]:.0%}, and "
        f"{_STAR} {errors['reweighted_l2']:.0%}."
    )


def lead(fits: pd.DataFrame, moved: pd.DataFrame | None) -> str:
    """`fits` are those of Tables 2–3, and `moved` the same in each scenario of the sensitivity study."""
    n = fits["n"].max()
    largest = fits[fits["n"] == n]
    over_l1, over_l2 = (
        _interval(protocol.excess_error(largest, rival, "reweighted_l2"), 1) for rival in ["l1", "l2"]
    )
    text = f"**The lead of {_STAR}** at {n} criteria is {over_l1} points over {_L1} "
    text += f"and {over_l2} over {_L2}."
    if moved is not None and (lost := scenarios_without_the_lead(moved)):
        text += f" Its mean error is no longer the least with any of: {'; '.join(lost)}."
    return text


def scenarios_without_the_lead(moved: pd.DataFrame) -> list[str]:
    largest = moved[(moved["n"] == moved["n"].max()) & (moved["scenario"] != sensitivity.BASELINE)]
    best = largest.pivot_table("error", "scenario", "method", sort=False).idxmin(axis=1)
    return best.index[best != "reweighted_l2"].tolist()


def past_the_paper(fits: pd.DataFrame, path: pd.DataFrame) -> str:
    """`path` holds Algorithm 1's test error at each C, on the data of `fits`."""
    errors, n = _errors_at_the_largest_size(fits)
    hindsight = path[path["n"] == n].groupby("seed")["error"].min().mean()
    cause = "the method" if hindsight > errors["l2"] else "our grid of C, at least in part"
    ending = f", so the cause is {cause}" if errors["reweighted_l2"] > errors["l2"] else ""
    return (
        f"**At {n} criteria**, with non-negative draws, {_STAR} misorders "
        f"{errors['reweighted_l2']:.1%} and plain {_L2} {errors['l2']:.1%}. The best C in hindsight gives "
        f"{hindsight:.1%}{ending} ({fits['seed'].nunique()} simulations)."
    )


def gaps(both_kinds: pd.DataFrame) -> list[str]:
    """Which rule to use when, from the data sets that have any gap."""
    openings = {
        "unrecorded": "For a value that went unrecorded, as in Beliakov's data",
        "inapplicable": "For a value that doesn't apply",
    }
    found = []
    for kind, trials in both_kinds[both_kinds["missing"] > 0].groupby("gaps", sort=False):
        errors = trials.groupby("method")["error"].mean()
        excess = paired(trials, "error", "column mean", "method_3", on=["last_weight", "missing", "seed"])
        _, low, high = interval(excess)
        advice = "neither rule is clearly better"
        if high < 0 or low > 0:
            advice = "fill it with the column's mean" if high < 0 else "use stable weights"
        found.append(
            f"{openings[kind]}, **{advice}**. Filling errs by {errors['column mean']:.3f}, stable weights "
            f"by {errors['method_3']:.3f} (a difference of {_interval(excess, 3)}), and dropping rows by "
            f"{errors['method_2']:.3f}."
        )
    return found


def on_real_judgements() -> list[str]:
    """The answers of the two notebooks on real tables, at their largest training size."""
    pages = [
        ("herin/reviews", "grant reviews", "percent of pairs out of order", "the search", 2),
        ("beliakov/airport", "an airport's survey", "mean absolute error", "stable weights", 3),
    ]
    found = []
    for notebook, table, measure, ours, digits in pages:
        path = layout.stem(ROOT, f"judgements_{notebook.partition('/')[2]}").with_suffix(".csv")
        if path.is_file():
            answer = in_words(pd.read_csv(path), ours, digits).splitlines()[0].removeprefix("- ")
            opening = (
                f"**On [{table}]({notebook}.ipynb)**, a table that we chose for its effect, by {measure}."
            )
            found.append(f"{opening} {answer}")
    return found


def rivals(result: Result) -> str:
    """A table of the sizes at which each method is clearly better or worse than each of the paper's."""
    words = {"lower": "**better**", "higher": "worse", "not clear": "not clear"}

    def verdicts(rows: pd.DataFrame) -> str:
        sizes = rows.groupby("verdict")["n"].agg(lambda found: ", ".join(map(str, found)))
        return "; ".join(f"{word} at {sizes[verdict]}" for verdict, word in words.items() if verdict in sizes)

    cells = (
        pd.concat(result.differences(against=rival) for rival in protocol.PENALTIES)
        .groupby(["method", "against"])
        .apply(verdicts)
        .unstack()
    )
    others = [name for name in [*result.against, *result.methods] if name not in protocol.PENALTIES]
    table = cells.loc[others, protocol.PENALTIES[::-1]].rename(index=as_markdown)
    table = table.rename(columns=lambda rival: f"against {protocol.LABELS[rival]}").reset_index()
    opening = "Test error at each number of criteria, by the 95% interval of the difference on the same data."
    return f"{opening}\n\n{markdown(table)}"


def _errors_at_the_largest_size(fits: pd.DataFrame) -> tuple[pd.Series, int]:
    n = fits["n"].max()
    return fits[fits["n"] == n].groupby("method")["error"].mean(), n


def _interval(values: pd.Series, digits: int) -> str:
    mean, low, high = (f"{end:z.{digits}f}".replace("-", "−") for end in interval(values))
    return f"{mean} [{low}, {high}]"

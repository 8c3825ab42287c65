"""The report's sentences, tables and plots. All that comes from the analyst's file is escaped here."""

from collections.abc import Iterable

import pandas as pd
from IPython.display import HTML
from matplotlib.axes import Axes

from aggfit import StableMean
from aggfit.core.display import term_name, text
from aggfit.plots import plain
from analysis.own_data.findings import Findings
from analysis.own_data.fitting import LEVEL
from analysis.own_data.plan import FAMILIES, Plan

_SHOWN_ROWS = 8


def paragraphs(*sentences: str) -> HTML:
    return HTML("".join(f"<p>{text(sentence)}</p>" for sentence in sentences if sentence))


def table(frame: pd.DataFrame, *introduction: str, digits: int = 3) -> HTML:
    def cell(tag: str, value: object, is_number: bool) -> str:
        shown = "" if pd.isna(value) else f"{value:z,.{digits}f}" if isinstance(value, float) else value
        return f'<{tag} style="text-align:{"right" if is_number else "left"}">{text(shown)}</{tag}>'

    def row(tag: str, values: Iterable[object]) -> str:
        return f"<tr>{''.join(cell(tag, *pair) for pair in zip(values, numeric, strict=True))}</tr>"

    numeric = [pd.api.types.is_numeric_dtype(kind) for kind in frame.dtypes]
    body = "".join(row("td", values) for values in frame.itertuples(index=False))
    head = f"<thead>{row('th', frame.columns)}</thead>"
    return HTML(f"{paragraphs(*introduction).data}<table>{head}<tbody>{body}</tbody></table>")


def answer(findings: Findings) -> HTML:
    plan, top = findings.plan, findings.importances["importance"]
    leaders = ", ".join(f"{name} ({value:.0%})" for name, value in top.head(3).items())
    counting = f"What counts most: {leaders}."
    if findings.nothing_learned:
        counting = "No formula was found. The equal weights below are a placeholder, not a finding."
    elif top.max() - top.min() < 0.005:
        counting = f"All criteria count the same, {top.mean():.1%} each."
    return paragraphs(
        f"The model of {plan.options.target} is {FAMILIES[plan.family]}, "
        f"learned from {len(plan.rows):,} rows and {len(plan.criteria)} criteria in {plan.source.name}.",
        counting,
        quality(findings),
        findings.verdict.partition(". ")[0].rstrip(".") + "."
        if findings.interactions_help is not None
        else "",
        *(f"Caution: {caution}" for caution in findings.cautions),
    )


def quality(findings: Findings) -> str:
    held_out, sentences = findings.held_out, []
    if held_out and held_out.error is not None:
        sentences.append(
            f"On held-out rows its predictions are off by {_number(held_out.error)} on average, where always "
            f"guessing the median is off by {_number(held_out.baseline or 0)}."
        )
    if held_out and held_out.misordered is not None:
        sentences.append(
            f"It puts {held_out.misordered:.1%} of held-out pairs out of order; a coin gets 50%."
        )
    return " ".join(sentences) or "Too few rows differ in the target to test the model on held-out rows."


def choices(plan: Plan) -> HTML:
    rows = [(choice.subject, choice.decision, choice.reason) for choice in plan.choices]
    return table(pd.DataFrame(rows, columns=["What", "Decision", "Why"]))


def units(findings: Findings) -> HTML:
    """How the table's values lead to the formula, and the formula to the target."""
    plan, formula = findings.plan, findings.formula
    name = plan.options.target
    if plan.family == "ranker":
        link = f"The score orders the rows, with the best highest. It is not in the units of {name}."
    elif (formula.intercept, formula.scale) == (0, 1):
        link = f"The score is the prediction of {name}, which is on the criteria's own scale."
    else:
        shift = f"{formula.intercept:.6g} {'+−'[formula.scale < 0]} {abs(formula.scale):.6g}"
        link = f"Predicted {name} = {shift if formula.intercept else f'{formula.scale:.6g}'} × score."
    if plan.family != "ranker" and not pd.api.types.is_numeric_dtype(plan.table[name]):
        link += " Its words are counted from 0, worst first."
    scaler = formula.model.scaler
    if scaler is None:
        return paragraphs(link)
    rows = []
    for criterion, *ends in zip(scaler.criteria_, scaler.worst_, scaler.best_, strict=True):
        words = scaler.levels_.get(criterion)
        rows.append([criterion, *(words[int(end)] if words else f"{end:,.10g}" for end in ends)])
    frame = pd.DataFrame(rows, columns=["Criterion", "Counts as 0", "Counts as 1"])
    return table(frame, link, "In the formula each criterion runs evenly between these two values.")


def importances(findings: Findings) -> HTML:
    frame = findings.importances.reset_index()
    return table(frame.set_axis(["Criterion", "Importance", f"{LEVEL:.0%} interval from", "to"], axis=1))


def verdict(findings: Findings) -> HTML:
    model, advice = findings.formula.model, ""
    if isinstance(model, StableMean):
        if findings.interactions_help:
            advice = "The mean above has none. For a model with them, set FAMILY=regressor or FAMILY=ranker."
        return paragraphs(findings.verdict.replace(" (max_order=1)", ", as the mean above does"), advice)
    if findings.interactions_help is False and any(len(term) > 1 for term in model.masses):
        advice = "Read nothing into the min terms above. To drop them, put max_order = 1 in a SETTINGS file."
    return paragraphs(findings.verdict, advice)


def recipe(findings: Findings) -> HTML:
    formula, plan = findings.formula, findings.plan
    codes = {name: plan.as_read[name][plan.table[name].isna()].dropna() for name in plan.criteria}
    missing = sorted({f"{code:g}" for column in codes.values() for code in column})
    complete = "" if plan.family == "mean" else ".dropna(subset=list(model.criteria))"
    lines = (
        "import aggfit",
        'model = aggfit.load("model.json")',
        f'rows = aggfit.read_table("new.csv"{f", missing={missing}" if missing else ""}){complete}',
        f"predictions = {formula.intercept + 0.0!r} + {formula.scale!r} * model(rows)",
    )
    return HTML(f"<pre>{'<br>'.join(map(text, lines))}</pre>")


def plot_held_out(findings: Findings, ax: Axes) -> None:
    plan, name = findings.plan, plain(findings.plan.options.target)
    if findings.held_out is None:
        ax.set_axis_off()
        return
    actual, predicted = plan.target.values[plan.rows], findings.held_out.predictions
    ax.set(xlabel=name, ylabel="Held-out score" if plan.family == "ranker" else "Held-out prediction")
    if actual.nunique() <= 7 and plan.target.is_ordinal:
        classes = [part.index for _, part in actual.groupby(actual)]
        ax.boxplot([predicted[rows].dropna() for rows in classes], medianprops={"color": "C0"})
        labels = (plan.table.loc[rows[0], plan.options.target] for rows in classes)
        ax.set_xticks(range(1, len(classes) + 1), [plain(label) for label in labels])
        return
    ax.scatter(actual, predicted, s=14, alpha=0.6, linewidths=0)
    if plan.family != "ranker":
        ax.axline((actual.median(), actual.median()), slope=1, color="0.4", linewidth=0.8, label="exact")
        ax.legend()


def best_rows(findings: Findings) -> HTML:
    plan = findings.plan
    rows = findings.formula.score(plan.table).nlargest(_SHOWN_ROWS).index
    columns = {
        "Alternative": plan.names,
        "Target": plan.table[plan.options.target],
        "Score" if plan.family == "ranker" else "Prediction": findings.formula.predict(plan.table),
    }
    return table(pd.DataFrame(columns).loc[rows], "Row 1 is the first row of data.")


def example(findings: Findings) -> HTML:
    """Why the best row beats the middle one, term by term."""
    plan, model = findings.plan, findings.formula.model
    order = findings.formula.score(plan.table).dropna().sort_values(ascending=False, kind="stable").index
    best, middle = order[0], order[len(order) // 2]
    parts = model.explain(plan.table.loc[[best], plan.criteria], plan.table.loc[[middle], plan.criteria])
    is_mean = isinstance(model, StableMean)
    terms = pd.Series(parts.to_numpy(), [term if is_mean else term_name(term) for term in parts.index])
    if len(terms) > _SHOWN_ROWS + 1:
        terms = pd.concat([terms[:_SHOWN_ROWS], pd.Series({"all other terms": terms[_SHOWN_ROWS:].sum()})])
    unit = "score" if plan.options.generator == "arithmetic" else "g(score), where g is the generator"
    lead = f"The best alternative, {plan.names[best]}, leads a middling one, {plan.names[middle]}, by "
    frame = pd.DataFrame({"Term": terms.index, "Part of the lead": terms.to_numpy()})
    return table(frame, f"{lead}{parts.sum():.3f} in {unit}.")


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 1000 else f"{value:.3g}"

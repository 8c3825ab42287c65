"""An interview as a person sees it: two alternatives to click between, and what the answers say so far."""

from collections.abc import Callable
from functools import partial
from html import escape

import ipywidgets as widgets
import pandas as pd
from IPython import get_ipython
from IPython.display import HTML, Markdown

from analysis.beyond.interview import Answer, Interview

NOTHING_TO_ASK = "Every pair is answered, or one of the two is at least as good on every criterion."


class InterviewPanel(widgets.VBox):
    """Buttons that add to `interview.answers`, and the findings, which follow each click."""

    def __init__(self, interview: Interview) -> None:
        self.interview = interview
        self.question = widgets.HTML()
        self.buttons = widgets.HBox(layout={"flex_flow": "row wrap"})
        self.messages = widgets.Output()  # else an error after a click would go unseen
        self.findings = widgets.HTML()
        super().__init__([self.question, self.buttons, self.messages, self.findings])
        self._refresh()

    def _refresh(self) -> None:
        answers = self.interview.answers
        pairs = self.interview.questions(1)
        buttons = []
        for one, other in pairs:
            choices = [
                (f"{one} is better", Answer(one, other)),
                ("They are equal", Answer(one, other, tied=True)),
                (f"{other} is better", Answer(other, one)),
            ]
            buttons = [self._button(label, partial(answers.append, answer)) for label, answer in choices]
        if answers:
            buttons.append(self._button("Undo", answers.pop, style=""))
        self.question.value = _questions_html(self.interview, pairs)
        self.buttons.children = buttons
        self.findings.value = _findings_html(self.interview)

    def _button(self, label: str, change: Callable[[], object], style: str = "primary") -> widgets.Button:
        def on_click(button: widgets.Button) -> None:
            if button not in self.buttons.children:  # a double click must not answer the next question
                return
            self.buttons.children = []
            self.messages.clear_output()
            with self.messages:
                change()
                self._refresh()

        button = widgets.Button(description=label, button_style=style, layout={"width": "auto"})
        button.on_click(on_click)
        return button


def ask(interview: Interview) -> InterviewPanel | Markdown:
    """The buttons, if someone is there to click. Saved in a notebook by a batch run, they would be dead."""
    kernel = getattr(get_ipython(), "kernel", None)
    if kernel is not None and kernel.get_parent()["content"].get("allow_stdin"):
        return InterviewPanel(interview)
    return Markdown("*Run this notebook in JupyterLab (`make lab`), and the buttons appear here.*")


def findings(interview: Interview) -> HTML:
    """The formula, the answers that it contradicts, and the whole ranking."""
    return HTML(_findings_html(interview))


def upcoming(interview: Interview, k: int) -> HTML:
    """The next k questions, to answer by typing."""
    return HTML(_questions_html(interview, interview.questions(k)))


def _questions_html(interview: Interview, pairs: list[tuple[str, str]]) -> str:
    parts = [
        f"<p><b>Question {number}. Which is better?</b></p>{_table_html(interview.table.loc[list(pair)])}"
        for number, pair in enumerate(pairs, len(interview.answers) + 1)
    ]
    return _page(parts or [f"<p>{NOTHING_TO_ASK}</p>"])


def _findings_html(interview: Interview) -> str:
    if not interview.answers:
        return _page(["<p>There are no answers yet.</p>"])
    contradicted = interview.contradicted()
    count = len(interview.answers)
    ranking = interview.ranking()
    chances = ["" if pd.isna(chance) else f"{chance:.0%}" for chance in ranking["chance"]]
    shown = ranking[["rank"]].assign(score=ranking["score"].map("{:.2f}".format))
    shown["chance against the first"] = chances
    typed = f"my_answers = {[str(answer) for answer in interview.answers]!r}"
    return _page(
        [
            interview.formula._repr_html_(),
            *(f"<p><b>{escape(note)}</b></p>" for note in interview.notes),
            "<p>In the formula, each criterion is scaled to run from 0, the worst, to 1, the best.</p>",
            f"<p><b>It contradicts {len(contradicted) or 'none'} of the {count} answers so far.</b></p><ul>",
            *(f"<li>{escape(f'{answer}. {reason}')}</li>" for answer, reason in contradicted),
            "</ul>",
            _table_html(pd.concat([shown, interview.table.loc[ranking.index]], axis=1)),
            "<p>To keep the answers, paste this into the first cell:</p>",
            f'<pre style="white-space: pre-wrap">{escape(typed)}</pre>',
        ]
    )


def _table_html(table: pd.DataFrame) -> str:
    """Every row and column, with the cells escaped."""
    return table.to_html(border=0, float_format="{:.10g}".format)


def _page(parts: list[str]) -> str:
    """Styled as other output is, also in a widget. A name with dollars in it is no formula."""
    classes = "interview jp-RenderedHTMLCommon tex2jax_ignore mathjax_ignore"
    style = "<style>div.interview table { margin-left: 0; }</style>"
    return f'<div class="{classes}">{style}{"".join(parts)}</div>'

"""What the workbench shows of any measure: its table, its paired differences, its plot, and their LaTeX."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from html import unescape
from io import StringIO
from itertools import chain, count, cycle, product
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.display import Markdown
from matplotlib.figure import Figure

from aggfit.plots import plain
from aggfit.tables import spreadsheet_csv
from analysis.beliakov import missing
from analysis.harness.files import write
from analysis.harness.settings import require_known
from analysis.herin import protocol
from analysis.reporting import figures, latex, tables
from analysis.reporting.claims import Claim, claim, interval
from analysis.reporting.latex import as_markdown, escape
from analysis.workbench.engine import Sweep, brief

What = int | str | None
"""A measure, or the number of one of the paper's tables. By default it is the test error."""
COLUMN_OF = {"sizes": "n", "last_weights": "last_weight", "missing_percents": "missing", "tables": "table"}
_LABELS = protocol.LABELS | missing.LABELS
_TITLES = {
    "error": "Test error (%)",
    "train_error": "Training error (%)",
    "true_error": "The truth's test error (%)",
    "terms": "Terms",
    "precision": "Learned terms that are true (%)",
    "recall": "True terms that are learned (%)",
    "degree": "Monotonicity degree (%)",
    "seconds": "Seconds for one fit",
    "tuned_seconds": "Seconds, with tuning",
}
_NUMBERED = {  # by the paper's experiment: each table's measure and row
    "herin_scaling": {number: (protocol.TABLES[number][0], "n") for number in (1, 2, 3)},
    "herin_monotonicity": {number: (protocol.TABLES[number][0], "n") for number in (4, 5, 6)},
    "beliakov_missing": {2: ("error", "missing"), 3: ("error", "last_weight")},
    "real": {},
}
_ALWAYS_TOLD = ("pairs", "noise", "train_rows")
_POOLED = ("missing", "last_weight")
"""Each of Beliakov's tables has a row for one of these, and pools the other."""
_DIFFERENCES = (
    "less that of each other method, on the same data, with 95% intervals. One that holds zero shows no "
    "difference, and about one in twenty misleads by chance."
)


class Text(Markdown):
    """Markdown that a script can print too."""

    def __repr__(self) -> str:
        return unescape(self.data)


class View(NamedTuple):
    measure: str
    rows: list[str]
    """The settings that tell its rows apart. The last is the one asked for."""
    title: str
    scale: float
    digits: int
    number: int | None


@dataclass(frozen=True, repr=False)
class Result:
    """Your methods' trials beside the others'. In a notebook it shows the test errors, and what they support.

    Attributes
    ----------
    trials : DataFrame
        A row for each method and simulation: its settings, `method`, `seed`, `error`, and so on.
    methods, against : list of str
        The names of your methods, and of the others.
    """

    BUILT_IN: ClassVar = {
        *_TITLES,
        "method",
        "seed",
        "data",
        "C",
        "overlap",
        "n",
        "pairs",
        "noise",
        "truth",
        "rows",
        "table",
    }

    trials: pd.DataFrame
    methods: list[str]
    against: list[str]
    _settings: list[str]
    _paper: str
    _as_in_paper: dict[str, Any]

    @classmethod
    def of(cls, trials: Any, experiment: Sweep, paper: str, as_in_paper: dict[str, Any]) -> Self:
        methods, settings = (
            list(experiment.pieces.methods),
            [key for key in experiment.data[0] if key != "seed"],
        )
        wanted = [*settings, "seed", "method", "data", "error"]
        trials = trials.reindex(columns=trials.columns.union(wanted, sort=False)).drop(
            columns="protocol", errors="ignore"
        )
        places = {name: place for place, name in enumerate([*experiment.against, *methods])}
        trials = trials.sort_values(
            "method", key=lambda names: names.map(places), kind="stable", ignore_index=True
        )
        return cls(trials, methods, experiment.against, settings, paper, as_in_paper)

    @property
    def measures(self) -> list[str]:
        """The columns of `trials` that `table`, `plot` and `differences` take."""
        others = [*self._settings, "seed", "C", "overlap"]
        return list(
            self.trials.select_dtypes("number")
            .drop(columns=others, errors="ignore")
            .dropna(axis=1, how="all")
        )

    def beside(self, rows: pd.DataFrame) -> Self:
        """With a paper's own trials of the same settings, which all these methods are then compared with."""
        usual = {key: self._as_in_paper[key] for key in self._settings if key not in rows}
        trials = pd.concat([rows.assign(**usual).filter(list(self.trials)), self.trials], ignore_index=True)
        methods = [*self.against, *self.methods]
        return replace(self, trials=trials, methods=methods, against=list(rows["method"].unique()))

    @brief
    def table(self, what: What = None, *, by: str | None = None) -> Text:
        """A measure's mean ± sd, with a column for each method. The paper's values are beside ours, if any.

        Parameters
        ----------
        what : str or int, optional
            One of `measures`, or the number of one of the paper's tables. By default it is the test error.
        by : str, optional
            The setting that the rows run over. Each other setting that varies gets rows of its own too.
        """
        view = self._view(what, by)
        number = f"Table {view.number}. " if view.number else ""
        return Text(
            f"{number}{self._caption(view, as_markdown)}\n\n{tables.markdown(self._cells(view, as_markdown))}"
        )

    @brief
    def summary(self, what: What = None, *, by: str | None = None) -> pd.DataFrame:
        """That table's numbers: for each row and method, the `published` mean, and our `mean` and `sd`."""
        return self._summary(self._view(what, by))

    @brief
    def differences(
        self, what: What = None, *, by: str | None = None, against: str | None = None
    ) -> pd.DataFrame:
        """Each of your methods less each of the others, on the same data, with the 95% interval of the mean.

        Parameters
        ----------
        what, by
            As for `table`.
        against : str, optional
            The one method to compare all the others with. It may be one of yours.

        Returns
        -------
        DataFrame
            The `difference`, its `low` and `high`, and a `verdict`: "lower" or "higher" if the interval is
            all on one side of zero, and otherwise "not clear".
        """
        view = self._view(what, by)
        lines = []
        rivals = [against] if against else self.against or self.methods
        for method, rival in product(
            [*self.against * bool(against or not self.methods), *self.methods], rivals
        ):
            for row, values in self._paired(view, method, rival) if method != rival else []:
                mean, low, high = interval(values)
                verdict = "lower" if high < 0 else "higher" if low > 0 else "not clear"
                lines.append([method, rival, *row, mean, low, high, len(values), verdict])
        return pd.DataFrame(
            lines, columns=["method", "against", *view.rows, "difference", "low", "high", "trials", "verdict"]
        )

    @brief
    def claim(self, text: str, method: str, against: str, what: What = None, **bounds: Any) -> Claim:
        """Judge whether `method` less `against` is `below` or `above` a bound, in every row of the table."""
        view = self._view(what, None)
        samples = {_row_name(view.rows, row): values for row, values in self._paired(view, method, against)}
        return claim(
            text, "workbench", samples, measure=f"{view.title} of {method} less that of {against}", **bounds
        )

    @brief
    def plot(self, what: What = None, *, by: str | None = None, against: str | None = None) -> Figure:
        """Every method's mean, and yours less that of one other: by default the last of `against`."""
        view = self._view(what, by)
        *others, across = view.rows
        names = [*self.against, *self.methods]
        against = against or (self.against or self.methods[:1])[-1]
        means, gaps = self._summary(view), self.differences(what, by=by, against=against)
        ticks = list(dict.fromkeys(means[across]))
        panels = list(means.groupby(others, sort=False)) if others else [((), means)]
        height = 3.2 * len(panels) + 0.3 * np.ceil(len(names) / 2)
        figure, axes = plt.subplots(
            len(panels), 2, figsize=(9, height), sharex=True, squeeze=False, layout="constrained"
        )
        lines = {}
        for (key, rows), (left, right) in zip(panels, axes, strict=True):
            right.axhline(0, color="0.5", linewidth=0.8)
            shifts = np.linspace(-0.25, 0.25, len(names) + 2)[1:-1]
            for method, shift, marker, colour in zip(
                names, shifts, cycle(figures.MARKERS), cycle(figures.COLOURS[:-1])
            ):
                style = {"marker": marker, "markersize": 5, "color": colour}
                own = rows[rows["method"] == method]
                dashes = "none" if isinstance(ticks[0], str) else "-" if method in self.methods else ":"
                if len(own):
                    (lines[method],) = left.plot(
                        own[across].map(ticks.index), own["mean"], linestyle=dashes, **style
                    )
                own = gaps[(gaps["method"] == method) & (gaps[others] == list(key)).all(axis=1)]
                half = (own["high"] - own["difference"]).replace(np.inf, np.nan)
                if len(own):
                    right.errorbar(
                        own[across].map(ticks.index) + shift, own["difference"], half, ls="none", **style
                    )
            left.set(ylabel=escape(view.title, plain), title=plain(_row_name(others, key)))
            right.set(title=f"Less {escape(self._label(against), plain)} (95% intervals)")
        for bottom in axes[-1]:
            bottom.set(xlabel=across, xlim=(-0.5, len(ticks) - 0.5))
            bottom.set_xticks(range(len(ticks)), [plain(_spelt(tick)) for tick in ticks])
        labels = [escape(self._label(method), plain) for method in lines]
        columns = int(np.clip(100 // (max(map(len, labels)) + 8), 1, 5))
        figure.legend(lines.values(), labels, loc="outside lower center", ncols=columns)
        plt.close(figure)  # or a notebook would show it twice
        return figure

    @brief
    def save(self, folder: str | PathLike[str]) -> list[Path]:
        """Write the trials, and each measure's plot. Its table and differences come as CSV and LaTeX.

        Parameters
        ----------
        folder : str or path
            It is made if need be. Each file's name starts with "workbench_" and the protocol's. If the
            folder holds other settings or methods under that name, a number follows it.

        Returns
        -------
        list of paths
        """
        files: dict[str, str | bytes] = {"trials.csv": spreadsheet_csv(self.trials)}
        numbered = _NUMBERED[self._paper]
        every: list[int | str] = [number for number in numbered if numbered[number][0] in self.measures]
        every += [name for name in self.measures if name not in [measure for measure, _ in numbered.values()]]
        for what in every:
            view, stem = self._view(what, None), f"table{what}" if isinstance(what, int) else _file_name(what)
            files[f"{stem}.csv"] = spreadsheet_csv(self._summary(view))
            # Another paper's table wants one run's values, and that paper's own numbering.
            files[f"{stem}.tex"] = latex.table(
                self._cells(view, str, published=False), self._caption(view, str)
            )
        for what in self.measures:
            start = "" if what == "error" else f"{_file_name(what)}_"
            if len(found := self.differences(what)):
                cells = self._differences_table(what, str, "({})")
                files[f"{start}differences.csv"] = spreadsheet_csv(found)
                files[f"{start}differences.tex"] = latex.table(
                    cells, f"{self._view(what, None).title}, {_DIFFERENCES}"
                )
            files[f"{start}plot.pdf"] = figures.render(self.plot(what), "pdf")
        start = self._free_start(Path(folder).expanduser())
        paths = [Path(folder).expanduser() / f"{start}{name}" for name in files]
        for path, content in zip(paths, files.values(), strict=True):
            write(path, content)
        print(f"Wrote {len(paths)} files, as {Path(folder) / start}*")
        return paths

    def _free_start(self, folder: Path) -> str:
        """A rerun replaces its own files, and no other experiment's."""

        def design(table: Any) -> set[tuple]:
            columns = pd.read_csv(table, dtype=str).reindex(columns=[*self._settings, "method"])
            return set(columns.fillna("").itertuples(index=False))

        own, name = (
            design(StringIO(spreadsheet_csv(self.trials))),
            f"workbench_{self._paper.partition('_')[0]}_",
        )
        starts = chain([name], (f"{name}{number}_" for number in count(2)))
        return next(
            s for s in starts if not (old := folder / f"{s}trials.csv").exists() or design(old) == own
        )

    def __repr__(self) -> str:
        return unescape("\n\n".join([self.table().data, *self._differences_text(), *self._notes()]))

    def _repr_markdown_(self) -> str:
        picture = f'<img src="{figures.inline(self.plot())}" alt="Each method\'s test error" width="800">'
        return "\n\n".join([self.table().data, picture, *self._differences_text(), *self._notes()])

    @property
    def _varying(self) -> list[str]:
        return [key for key in self._settings if self.trials[key].nunique(dropna=False) > 1]

    def _view(self, what: What, by: str | None) -> View:
        numbered = _NUMBERED[self._paper]
        if isinstance(what, int) and what not in numbered:
            hint = 'Tables 4–6 need against=["constrained", "unconstrained"]. ' * (
                self._paper == "herin_scaling"
            )
            raise ValueError(f"The tables here are {list(numbered)}. {hint}Or name one of {self.measures}.")
        measure, row = numbered[what] if isinstance(what, int) else (what or "error", None)
        require_known("measure", measure, self.measures)
        by = COLUMN_OF.get(by or "", by)
        varying = self._varying
        first = next((own for _, own in numbered.values()), "table")
        row = by or row or (first if first in (*varying, *_POOLED) or not varying else varying[0])
        require_known("setting", row, self._settings)
        rows = [*(key for key in varying if key != row and key not in _POOLED), row]
        number = next((number for number, table in numbered.items() if table == (measure, row)), None)
        if self._paper == "beliakov_missing" and measure == "error":
            return View(measure, rows, "Mean absolute test error", 1, 3, number)
        title = _TITLES.get(measure, measure)
        return View(
            measure, rows, title, 100 if measure in _TITLES and title.endswith("(%)") else 1, 2, number
        )

    def _summary(self, view: View) -> pd.DataFrame:
        measured = self.trials.dropna(subset=view.measure)
        groups = measured.assign(value=view.scale * measured[view.measure]).groupby(
            [*view.rows, "method"], sort=False, dropna=False
        )
        tidy = groups["value"].agg(mean="mean", sd="std", trials="count").reset_index()
        tidy["is_comparable"] = groups.apply(lambda rows: self._is_as_in_paper(view, rows)).to_numpy()
        tidy = tidy.sort_values(
            view.rows,
            kind="stable",
            key=lambda cells: cells if cells.dtype.kind in "iuf" else cells.factorize()[0],
        )
        if view.number and tidy["is_comparable"].any():
            published = tables.read_published(f"{self._paper.partition('_')[0]}_table{view.number}")
            published = published[published["method"].isin(self.against)].assign(is_comparable=True)
            tidy = tidy.merge(published.rename(columns={"row": view.rows[-1]}), how="left")
        return (
            tidy.assign(published=tidy.get("published", np.nan))
            .drop(columns="is_comparable")
            .reset_index(drop=True)
        )

    def _is_as_in_paper(self, view: View, rows: pd.DataFrame) -> bool:
        """A row that pools a setting must pool all the paper's values of it."""
        row = self.trials.loc[rows.index]
        others = (key for key in self._settings if key != view.rows[-1])
        return all(
            {*map(_spelt, row[key])} == {*map(_spelt, np.ravel(self._as_in_paper[key]))} for key in others
        )

    def _cells(self, view: View, written: Any, *, published: bool = True) -> pd.DataFrame:
        tidy = self._summary(view).rename(columns={"mean": "reproduced"})
        tidy = (
            tidy if published else tidy[[*view.rows, "method", "reproduced", "sd"]].assign(published=np.nan)
        )
        tidy["row"] = [
            written(", ".join(map(_spelt, row))) for row in tidy[view.rows].itertuples(index=False)
        ]
        labels = {name: written(name) for name in self.methods} | {
            name: self._label(name) for name in self.against
        }
        cells = tables.side_by_side(tidy, ", ".join(view.rows), labels, view.digits)
        return cells.rename(
            columns=lambda name: (
                name if name.replace(", ours", ", paper") in cells else name.removesuffix(", ours")
            )
        )

    def _paired(self, view: View, method: str, rival: str) -> Iterator[tuple[Any, pd.Series]]:
        for name in (method, rival):
            require_known("method", name, [*self.against, *self.methods])
        ours, theirs = (self.trials[self.trials["method"] == name] for name in (method, rival))
        both = ours.merge(theirs, on=[*self._settings, "seed", "data"], suffixes=("", " theirs"))
        both["gap"] = view.scale * (both[view.measure] - both[f"{view.measure} theirs"])
        for row, pairs in both.dropna(subset="gap").groupby(view.rows, sort=False, dropna=False):
            # Splits of one table share its luck, so they agree more than new tables would. Spread them out by
            # Nadeau and Bengio's (2003) correction, and more splits can't make that luck look like a result.
            gaps, overlap = pairs["gap"], np.mean(pairs.get("overlap", 0))
            yield row, gaps + (gaps - gaps.mean()) * (np.sqrt(1 + len(gaps) * overlap) - 1)

    def _label(self, method: str) -> str:
        return _LABELS.get(method, method) if method in self.against else method

    def _caption(self, view: View, written: Any) -> str:
        parts = [f"{written(view.title)}. Mean ± sd of {self._summary(view)['trials'].max()} trials."]
        first = self.trials.iloc[0]
        fixed = [key for key in self._settings if key not in (*self._varying, *view.rows)]
        told = [
            key
            for key in fixed
            if key in _ALWAYS_TOLD or _spelt(first[key]) != _spelt(self._as_in_paper[key])
        ]
        parts += [f"With {written(_row_name(told, first[told]))}."] * bool(told)
        pooled = [key for key in _POOLED if key in self._settings and key not in view.rows]
        parts += [f"Each cell pools the values of {written(key)}." for key in pooled if key in self._varying]
        if view.measure == "seconds" and "is_reused" in self.trials:
            parts.append("The paper's methods were timed on another occasion; reuse=False times them here.")
        return " ".join(parts)

    def _differences_table(self, what: What, written: Any, emphasis: str) -> pd.DataFrame:
        view, found = self._view(what, None), self.differences(what)
        ends = found[["difference", "low", "high"]].map(f"{{:+z.{view.digits}f}}".format)
        cells = (ends["difference"] + " [" + ends["low"] + ", " + ends["high"] + "]").str.replace("-", "−")
        found["cell"] = cells + found["verdict"].map(
            lambda word: "" if " " in word else f" {emphasis.format(word)}"
        )
        found["against"] = "against " + found["against"].map(self._label).map(written)
        wide = (
            found.pivot_table("cell", ["method", *view.rows], "against", "first", sort=False)
            .fillna("")
            .reset_index()
        )
        return wide.assign(**{key: wide[key].map(_spelt).map(written) for key in ["method", *view.rows]})

    def _differences_text(self) -> list[str]:
        if self.differences().empty:
            return []
        cells = tables.markdown(self._differences_table(None, as_markdown, "**{}**"))
        return [f"{self._view(None, None).title}, {_DIFFERENCES}", cells]

    def _notes(self) -> list[str]:
        notes = []
        for method in self.methods:
            said = self.trials.loc[self.trials["method"] == method, "warnings"].fillna("").astype(str)
            counts = said[said != ""].str.split("\n").explode().value_counts()
            notes += [
                f"{method} warned in {times} of {len(said)} trials: {message}"
                for message, times in counts.head(3).items()
            ]
        return [f"**Note.** {as_markdown(note)}" for note in notes]


def _spelt(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def _row_name(settings: Sequence[str], values: Sequence[Any]) -> str:
    return ", ".join(f"{key} = {_spelt(value)}" for key, value in zip(settings, values, strict=True))


def _file_name(measure: str) -> str:
    return "".join(sign if sign.isalnum() else "_" for sign in measure)

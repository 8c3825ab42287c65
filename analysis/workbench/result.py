"""What the workbench shows: the paper's tables with new columns, a plot, and the paired differences."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import chain, cycle, product
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.display import Markdown
from matplotlib.figure import Figure

from aggfit.plots import plain
from aggfit.tables import spreadsheet_csv
from analysis.beliakov import missing
from analysis.harness.files import write
from analysis.herin import protocol
from analysis.reporting import figures, latex, tables
from analysis.reporting.claims import interval, paired
from analysis.reporting.latex import as_markdown, escape

_DIFFERENCES = (
    "Test error less that of each of the paper's methods, on the same data, with 95% intervals. One that "
    "holds zero shows neither method to be better, and about one in twenty misleads by chance."
)


class PaperTable(NamedTuple):
    row: str
    row_label: str
    value: str
    scale: float
    title: str
    digits: int = 2


class Paper(NamedTuple):
    name: str
    labels: Mapping[str, str]
    """Of its methods. The last is the one that it proposes."""
    data_set: list[str]
    """The columns that tell one simulation from another."""
    stored: list[str]
    tables: Mapping[int, PaperTable]
    main_table: int
    measure: str


HERIN = Paper(
    "herin",
    {method: protocol.LABELS[method] for method in protocol.PENALTIES},
    ["n", "seed"],
    ["herin_scaling", "herin_scaling_larger"],
    {number: PaperTable("n", "n", *protocol.TABLES[number]) for number in (1, 2, 3)},
    main_table=3,
    measure="Test error (%)",
)
BELIAKOV = Paper(
    "beliakov",
    missing.LABELS,
    ["last_weight", "missing", "seed"],
    ["beliakov_missing", "beliakov_inapplicable"],
    {
        2: PaperTable(
            "missing", "% missing", "error", 1, "Mean absolute test error, over all last weights.", 3
        ),
        3: PaperTable(
            "last_weight", "Last weight", "error", 1, "Mean absolute test error, over all shares of gaps.", 3
        ),
    },
    main_table=2,
    measure="Mean absolute test error",
)


@dataclass(frozen=True, repr=False)
class Result:
    """Your methods' trials beside the paper's. In a notebook it shows the test errors, and what they support.

    Attributes
    ----------
    trials : DataFrame
        A row for each method and simulation: its settings, `method`, `seed`, `error`, and so on.
    methods : list of str
        The names of your methods.
    """

    trials: pd.DataFrame
    methods: list[str]
    _paper: Paper
    _caveat: str = ""
    _note: str = ""
    _is_reused: bool = False

    def table(self, number: int | None = None) -> Markdown:
        """One of the paper's tables, with a column for each of your methods.

        Parameters
        ----------
        number : int, optional
            Herin's 1, 2 or 3, or Beliakov's 2 or 3. By default it is the first that holds test errors.
        """
        number, table = self._pick(number)
        own = {name: as_markdown(name) for name in self.methods}
        cells = tables.side_by_side(self._tidy(number), table.row_label, self._labels | own, table.digits)
        cells = cells.rename(columns={f"{name}, ours": name for name in own.values()})
        return Markdown(f"Table {number}. {self._caption(number)}\n\n{tables.markdown(cells)}")

    def summary(self, number: int | None = None) -> pd.DataFrame:
        """That table's numbers: for each row and method, the `published` mean, and our `mean` and `sd`."""
        names = {"row": self._pick(number)[1].row, "reproduced": "mean"}
        return self._tidy(number).rename(columns=names)

    def _tidy(self, number: int | None) -> pd.DataFrame:
        number, table = self._pick(number)
        published = None if self._caveat else f"{self._paper.name}_table{number}"
        return tables.summarise(
            self.trials, row=table.row, value=table.value, scale=table.scale, published=published
        )

    def differences(self, number: int | None = None, *, against: str | None = None) -> pd.DataFrame:
        """Each of your methods less each of the paper's, on the same data, with the 95% interval of the mean.

        Parameters
        ----------
        number : int, optional
            The table whose rows and measure to take.
        against : str, optional
            The one method to compare with, which may be another of yours.

        Returns
        -------
        DataFrame
            The `difference`, its `low` and `high`, and a `verdict`: "lower" or "higher" if the interval is
            all on one side of zero, and otherwise "not clear". Lower is better in every table.
        """
        _, table = self._pick(number)
        if against not in [None, *self._labels]:
            raise ValueError(f"against must be one of {list(self._labels)}, not {against!r}.")
        lines = []
        for method, rival in product(self.methods, [against] if against else self._paper.labels):
            excess = table.scale * paired(self.trials, table.value, method, rival, on=self._paper.data_set)
            for row, values in excess.groupby(level=table.row) if method != rival else []:
                mean, low, high = interval(values)
                verdict = "lower" if high < 0 else "higher" if low > 0 else "not clear"
                lines.append([method, rival, row, mean, low, high, len(values), verdict])
        columns = ["method", "against", table.row, "difference", "low", "high", "trials", "verdict"]
        return pd.DataFrame(lines, columns=columns)

    def plot(self) -> Figure:
        """Every method's test error, and yours less that of the method which the paper proposes."""
        _, table = self._pick(None)
        *_, proposed = self._paper.labels
        means = self._tidy(None).pivot(index="row", columns="method", values="reproduced")
        differences = self.differences(against=proposed)
        spacing = np.diff(means.index).min() if len(means) > 1 else 1
        shifts = dict(zip(self.methods, np.linspace(-0.2, 0.2, len(self.methods) + 2)[1:-1], strict=True))

        figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.8), sharex=True)
        right.axhline(0, color="0.5", linewidth=0.8)
        lines = []
        colours = chain(["0.7", "0.45", "black"], cycle(figures.COLOURS))  # the paper's three, then yours
        for method, marker, colour in zip(self._labels, cycle(figures.MARKERS), colours):
            style = {"marker": marker, "markersize": 5, "color": colour}
            is_own = method in self.methods
            lines += left.plot(means[method], linestyle="-" if is_own else ":", **style)
            if is_own:
                own = differences[differences["method"] == method]
                places = own[table.row] + spacing * shifts[method]
                half = (own["high"] - own["difference"]).replace(np.inf, np.nan)
                right.errorbar(places, own["difference"], half, linestyle="none", **style)
        left.set(xlabel=table.row_label, ylabel=self._paper.measure, xticks=means.index, ylim=(0, None))
        right.set(xlabel=table.row_label, title=f"Difference from {self._labels[proposed]} (95% intervals)")
        names = [escape(name, plain) for name in self._labels.values()]
        figure.legend(lines, names, loc="outside lower center", ncols=min(len(lines), 5))
        plt.close(figure)  # or a notebook would show it twice
        return figure

    def save(self, folder: str | PathLike[str]) -> list[Path]:
        """Write the trials as CSV, the tables and the differences as CSV and LaTeX, and the plot.

        Parameters
        ----------
        folder : str or path
            It is made if need be. Each file's name starts with "workbench_" and the paper's.

        Returns
        -------
        list of paths
        """
        files: dict[str, str | bytes] = {
            "trials.csv": spreadsheet_csv(self.trials),
            "differences.csv": spreadsheet_csv(self.differences()),
            "differences.tex": latex.table(self._differences_table(str, "({})"), _DIFFERENCES),
            "plot.pdf": figures.render(self.plot(), "pdf"),
        }
        for number, table in self._paper.tables.items():
            # Another paper's table wants one run's values, and that paper's own numbering.
            measured = self._tidy(number)[tables.COLUMNS].assign(published=np.nan)
            cells = tables.side_by_side(measured, table.row_label, self._labels, table.digits)
            files[f"table{number}.csv"] = spreadsheet_csv(self.summary(number))
            files[f"table{number}.tex"] = latex.table(cells, self._caption(number))
        paths = [Path(folder).expanduser() / f"workbench_{self._paper.name}_{name}" for name in files]
        for path, content in zip(paths, files.values(), strict=True):
            write(path, content)
        return paths

    def __repr__(self) -> str:
        return "\n\n".join([self.table().data, self._differences_text(), *self._notes()])

    def _repr_markdown_(self) -> str:
        picture = f'<img src="{figures.inline(self.plot())}" alt="Each method\'s test error" width="800">'
        return "\n\n".join([self.table().data, picture, self._differences_text(), *self._notes()])

    @property
    def _labels(self) -> dict[str, str]:
        return {**self._paper.labels, **{name: name for name in self.methods}}

    def _pick(self, number: int | None) -> tuple[int, PaperTable]:
        number = self._paper.main_table if number is None else number
        if number not in self._paper.tables:
            raise ValueError(f"number must be one of {list(self._paper.tables)}, not {number!r}.")
        return number, self._paper.tables[number]

    def _caption(self, number: int) -> str:
        _, table = self._pick(number)
        parts = [f"{table.title} Mean ± sd of {self._tidy(number)['trials'].max()} trials."]
        if table.value == "seconds":
            parts.append(f"The paper's methods ran on the backend {self.trials['backend'].dropna().iloc[0]}.")
            parts.append(
                "They were timed on another occasion; reuse=False times them here." * self._is_reused
            )
        if table.value == "terms" and self.trials["terms"].isna().any():
            parts.append("Only a ChoquetModel has terms to count.")
        return " ".join(filter(None, [*parts, self._caveat]))

    def _differences_table(self, written: Callable[[str], str], emphasis: str) -> pd.DataFrame:
        _, table = self._pick(None)
        found = self.differences()
        ends = found[["difference", "low", "high"]].map(f"{{:+z.{table.digits}f}}".format)
        cells = (ends["difference"] + " [" + ends["low"] + ", " + ends["high"] + "]").str.replace("-", "−")
        words = {"lower": " " + emphasis.format("better"), "higher": " " + emphasis.format("worse")}
        found["cell"] = cells + found["verdict"].map(words | {"not clear": ""})
        wide = found.pivot(index=["method", table.row], columns="against", values="cell")
        wide = wide.loc[self.methods, list(self._paper.labels)].reset_index()
        wide["method"] = wide["method"].map(written)
        rivals = [f"against {name}" for name in self._paper.labels.values()]
        return wide.set_axis(["method", table.row_label, *rivals], axis=1)

    def _differences_text(self) -> str:
        return f"{_DIFFERENCES}\n\n{tables.markdown(self._differences_table(as_markdown, '**{}**'))}"

    def _notes(self) -> list[str]:
        notes = [self._note] if self._note else []
        for method in self.methods:
            said = self.trials.loc[self.trials["method"] == method, "warnings"].fillna("").astype(str)
            counts = said[said != ""].str.split("\n").explode().value_counts()
            notes += [
                f"{method} warned in {count} of {len(said)} trials: {message}"
                for message, count in counts.head(3).items()
            ]
        return [f"**Note.** {as_markdown(note)}" for note in notes]

"""Formulas that read a row: what is wrong with it, and the utility of each value."""

from collections.abc import Callable
from dataclasses import dataclass

from aggfit import StableMean
from aggfit.scaling import FAR, UNIT_ROUNDING
from aggfit_cli.spreadsheet.cells import tidied
from aggfit_cli.spreadsheet.criteria import Model, SheetCriterion, power_of
from aggfit_cli.spreadsheet.parameters import Parameters, SheetTable
from aggfit_cli.spreadsheet.workings import BLANK, Workings, span

_MAX_NAMES = 2000
"""A message shows this many characters of a list of names, which keeps it inside a cell."""


@dataclass(frozen=True)
class Input:
    """A criterion, the cell that it is typed into, and the cell with its name."""

    criterion: SheetCriterion
    cell: str
    header: str


class Reading:
    """Add the columns that read a row.

    A cell's status is "ok", "empty", an "error", "text" in place of a number, an "unknown" word, a number
    "far" past the scaler's ends, or one "outside" what the model can take.

    Attributes
    ----------
    ready : str
        The cell that says whether the row is in use, and nothing stops it from being scored.
    has_values : str
        The cell that says whether it has any value that the model uses. Averages alone make no prediction.
    utilities : list of str
        A cell for each criterion. It is blank for a gap that nothing fills, and in a row that isn't ready.
    """

    def __init__(
        self, work: Workings, model: Model, tables: Parameters, inputs: list[Input], label: str
    ) -> None:
        self._work = work
        self._model = model
        self._tables = tables
        self._inputs = inputs
        self._word_places = {place: self._find_word(place) for place in tables.words}
        self._statuses = [
            work.add(f"status of {entry.criterion.name}", self._status(place))
            for place, entry in enumerate(inputs)
        ]
        filled = f'SUMPRODUCT(--({span(self._statuses)}<>"empty"))'
        self._in_use = work.add("row in use", f"COUNTA({label})+{filled}>0")
        self._faults = self._list_faults()
        self._remarks = self._list_remarks()
        self.ready = work.add("ready", f"AND({self._in_use},LEN({self._faults})=0)")
        used = [
            f'({cell}<>"empty")'
            for cell, entry in zip(self._statuses, inputs, strict=True)
            if entry.criterion.is_used
        ]
        self.has_values = work.add("has a value that counts", f"{'+'.join(used) or 1}>0")
        formulas = [self._utility(place) for place in range(len(inputs))]
        self.utilities = [
            work.add_if(self.ready, f"utility of {entry.criterion.name}", formula)
            for entry, formula in zip(inputs, formulas, strict=True)
        ]

    def message(self, score: str) -> str:
        """A formula for why the row has no score, or else for what to know about it."""
        used = [entry for entry in self._inputs if entry.criterion.is_used] or self._inputs
        no_values = f'"Needs a value that the model uses, such as "&{used[0].header}&"."'
        if_ready = f"IF(ISNUMBER({score}),{self._remarks},{no_values})"
        return f"TRIM(IF({self.ready},{if_ready},IF({self._in_use},{self._faults},{BLANK})))"

    def unscored(self) -> str:
        """A formula for what stands in place of a prediction."""
        return f'IF({self._in_use},"see message",{BLANK})'

    def _find_word(self, place: int) -> str:
        """The cell with the word's place in its table. It is 0 if unknown, and −1 or blank for none."""
        entry = self._inputs[place]
        table = self._tables.words[place]
        count = len(entry.criterion.words)
        places = table.column("place", count)
        key = self._tidied(entry)
        # The exact spelling goes first, since a model may know two words that differ only in case.
        exact = f'EXACT({table.column("word", count)},{entry.cell}&"")'
        alike = f"EXACT({table.column('matched as', count)},{key})"
        found = self._other_spelling(place, key) if place in self._tables.spellings else "0"
        for matches in (alike, exact):
            found = f"IF(SUMPRODUCT(--{matches})=1,SUMPRODUCT({matches}*{places}),{found})"
        formula = f"IF(LEN({key})=0,{BLANK},{found})"
        return self._work.add(f"place of {entry.criterion.name}", formula)

    def _tidied(self, entry: Input) -> str:
        return self._work.add(f"{entry.criterion.name}, tidied", f'IFERROR({tidied(entry.cell)},"")')

    def _other_spelling(self, place: int, key: str) -> str:
        """A formula for the place of the word that is meant: −1 for a gap, and 0 if it is not listed."""
        table = self._tables.spellings[place]
        return f"SUMPRODUCT(EXACT({table.column('matched as')},{key})*{table.column('place')})"

    def _status(self, place: int) -> str:
        cell = self._inputs[place].cell
        if word := self._word_places.get(place):
            status = f'IF(ISNUMBER({word}),IF({word}>0,"ok",IF({word}<0,"empty","unknown")),"empty")'
        else:
            status = (
                f'IF(ISNUMBER({cell}),{self._number_status(place)},IF(LEN({tidied(cell)})=0,"empty","text"))'
            )
            if place in self._tables.spellings:
                is_gap = f"{self._other_spelling(place, self._tidied(self._inputs[place]))}<0"
                status = f'IF({is_gap},"empty",{status})'
        return f'IF(ISERROR({cell}),"error",{status})'

    def _number_status(self, place: int) -> str:
        cell = self._inputs[place].cell
        if self._model.scaler is not None:
            return f'IF(ABS({self._scaled(place)}-0.5)>{0.5 + FAR},"far","ok")'
        if isinstance(self._model, StableMean):
            return '"ok"' if power_of(self._model) == 1 else f'IF({cell}<0,"outside","ok")'
        if self._model.terms == "product":
            return f'IF(ABS({cell}-0.5)>{0.5 + UNIT_ROUNDING:.12g},"outside","ok")'
        return '"ok"'

    def _list_faults(self) -> str:
        if isinstance(self._model, StableMean):
            allowed, is_limited = "Must be 0 or more", lambda c: not c.words
        else:
            allowed, is_limited = "Must be from 0 to 1", lambda c: c.is_used
        return self._joined(
            "faults",
            self._sentence("Needs a value", "empty", lambda c: c.gap == "needed"),
            self._sentence("Needs a number, not text", "text", lambda c: not c.words),
            self._sentence("Needs a word from its list", "unknown", lambda c: c.words and not c.unordered),
            self._sentence("Holds an error", "error", lambda c: True),
            self._sentence(allowed, "outside", is_limited) if self._model.scaler is None else None,
        )

    def _list_remarks(self) -> str:
        far = "Far out of the range that was learned from"
        return self._joined(
            "remarks",
            self._sentence("Empty, so its average is used", "empty", lambda c: c.gap == "average"),
            self._sentence("Scored without", "empty", lambda c: c.gap == "left out"),
            self._sentence("New word, given a neutral value", "unknown", lambda c: c.unordered and c.is_used),
            self._sentence(far, "far", lambda c: c.ends and not c.words and c.is_used),
        )

    def _sentence(self, opening: str, status: str, among: Callable[[SheetCriterion], object]) -> str | None:
        """A formula for a sentence that names the criteria with this status. None if none can have it."""
        names = [
            f'IF({cell}="{status}",", "&{entry.header},"")'
            for entry, cell in zip(self._inputs, self._statuses, strict=True)
            if among(entry.criterion)
        ]
        if not names:
            return None
        listed = self._work.add(opening.lower(), f"MID({'&'.join(names)},3,{_MAX_NAMES})")
        return f'IF(LEN({listed})>0,"{opening}: "&{listed}&". ","")'

    def _joined(self, title: str, *sentences: str | None) -> str:
        return self._work.add_if(self._in_use, title, "&".join(filter(None, sentences)) or BLANK)

    def _utility(self, place: int) -> str:
        entry = self._inputs[place]
        if place in self._word_places:
            table = self._tables.words[place]
            word = self._word_places[place]
            utility = f"INDEX({table.column('utility')},IF({word}>0,{word},{table.length}))"
        elif self._model.scaler is None:
            utility = entry.cell
        else:
            utility = f"MAX(0,MIN(1,{self._scaled(place)}))"
            if place in self._tables.curves:
                utility = self._along_curve(entry, utility, self._tables.curves[place])
            below, above = (
                self._tables.criteria.cell(name, place) for name in ("slope_below_0", "slope_above_1")
            )
            utility += f"+{below}*MIN(0,{self._scaled(place)})+{above}*MAX(0,{self._scaled(place)}-1)"
        gap = (
            self._tables.criteria.cell("average_utility", place)
            if entry.criterion.gap == "average"
            else BLANK
        )
        return f'IF({self._statuses[place]}="empty",{gap},{utility})'

    def _scaled(self, place: int) -> str:
        """Before clipping. A criterion that was constant scales to 0.5."""
        worst = self._tables.criteria.cell("scales_to_0", place)
        best = self._tables.criteria.cell("scales_to_1", place)
        return f"IF({best}={worst},0.5,({self._inputs[place].cell}-{worst})/({best}-{worst}))"

    def _along_curve(self, entry: Input, clipped: str, curve: SheetTable) -> str:
        name = entry.criterion.name
        knots = curve.column("scaled")
        values = curve.column("utility")
        present = f"ISNUMBER({entry.cell})"
        x = self._work.add_if(present, f"{name}, scaled", clipped)
        starts = curve.column("scaled", curve.length - 1)
        k = self._work.add_if(present, f"segment of {name}", f"MAX(1,SUMPRODUCT(--({starts}<={x})))")
        share = f"({x}-INDEX({knots},{k}))/(INDEX({knots},{k}+1)-INDEX({knots},{k}))"
        return f"INDEX({values},{k})+{share}*(INDEX({values},{k}+1)-INDEX({values},{k}))"

"""`aggfit predict`: read a new table as the fit read its own, and score every row that can be scored."""

import sys
from pathlib import Path

import pandas as pd
from pandas.api.types import is_numeric_dtype

from aggfit.core import write_text
from aggfit.scaling import FAR
from aggfit.tables import is_missing, parse_number, spreadsheet_csv
from aggfit_cli.advice import in_rows, some
from aggfit_cli.formula import shares
from aggfit_cli.output import tables
from aggfit_cli.output.saved import FORMAT, Saved
from aggfit_cli.plan import cells
from aggfit_cli.plan.layouts import Questions
from aggfit_cli.plan.lessons import group_numbers
from aggfit_cli.plan.offers import NOT_AVAILABLE, on_offer
from aggfit_cli.plan.source import Source, find_column, read, with_cells_of
from aggfit_cli.plan.words import folded, is_no_answer, respelled
from aggfit_cli.settings import Given, check

_MOST_SHARES = 20


def predict_file(model: Path, data: Path, out: Path | None, flags: Given) -> None:
    if out and out.suffix.lower() in (".xlsx", ".xls", ".ods", ".json"):
        raise ValueError(f"The predictions are CSV, so give {out} a name that ends in .csv.")
    if out and out.resolve() == data.resolve():
        raise ValueError(f"The predictions would replace {data}. Choose another file: --out FILE")
    text = spreadsheet_csv(predict(Saved.open(model, _warn), data, flags))
    if out:
        write_text(out, text)
        print(f"Wrote {out}")
    else:
        sys.stdout.buffer.write(text.removeprefix("\ufeff").encode())


def predict(saved: Saved, data: Path, flags: Given) -> pd.DataFrame:
    """The table, with the predictions. A `note` says what was odd about a row, or why it has none."""
    check(flags)
    formula = saved.formula
    source, options = _read_like_the_fit(saved, data, flags)
    questions = _questions(saved, source.table)
    criteria = questions.criteria if questions else {}
    criterion_of = {name: find_column(criteria.get(name, name), formula.used) for name in source.table}
    if misread := _words_read_as_numbers(saved, source.table, criterion_of):
        options = options | {"text": [*options.get("text", ()), *misread]}
        source = read(data, options)
    wanted = [name for name, criterion in criterion_of.items() if criterion and criterion not in saved.levels]
    numbers, units = _without_stray_words(source, wanted, data, options)
    for name in wanted:
        then = saved.units.get(str(criterion_of[name]))
        if then is not None and units.get(name, then) != then:
            now, then = (unit or "plain numbers" for unit in (units[name], then))
            raise ValueError(
                f"{data}: column {name!r} is in {now}, but the model learned it in {then}. Nothing was "
                f"predicted. Write it in {then}."
            )
    as_read = source.with_labels(saved.settings.get("group"), saved.settings.get("respondent"))
    typed = source.as_typed
    if questions:
        # A stray word must not decide which alternatives there are.
        numbers = questions.unfolded(numbers, offered_in=as_read)
        typed = questions.unfolded(typed, offered_in=as_read)
        as_read = questions.unfolded(as_read)
    shown = with_cells_of(as_read, (find_column(name, as_read) for name in formula.model.criteria), typed)
    withheld = _not_on_offer(saved, as_read, questions)
    as_read, numbers = as_read.drop(withheld.index), numbers.drop(withheld.index)

    label = _label_column(saved, as_read, questions)
    table = pd.DataFrame(float("nan"), as_read.index, list(formula.model.criteria))
    notes = []
    for name in formula.used:
        column = label if name == saved.label else find_column(name, as_read)
        if name in saved.levels:
            table[name], note, refused = _words(saved, name, as_read[column])
        else:
            table[name], note, refused = _numbers(saved, name, as_read[column], numbers[column])
        notes.append(pd.DataFrame({"note": note, "refused": refused}))
    noted = pd.concat(notes)
    table = table.drop(noted.index[noted["refused"]].unique())
    remarks = pd.concat([noted["note"], tables.why_not_scored(formula, table)])

    group, respondent = (find_column(saved.settings.get(key), as_read) for key in ("group", "respondent"))
    groups = as_read.iloc[:, 0] if questions else group_numbers(as_read, group, respondent)
    table = table.reindex(as_read.index)
    added = tables.predictions(formula, table, groups)
    last = tables.scores(formula, table, groups)
    remarks = pd.concat([remarks, tables.why_no_probability(formula, last["score"], groups)])
    for remark in source.remarks:
        _warn(remark.reason)
    if saved.settings.get("group") and groups is None:
        as_one = "" if formula.sharpness is None else ", as one question"
        _warn(f"There is no column {saved.settings['group']!r}, so all rows are ranked together{as_one}.")
    for note, rows in remarks.groupby(remarks, sort=False):
        _warn(f"{in_rows(rows.index).capitalize()}: {note}.")
    if unscored := added["prediction"].isna().sum():
        _warn(f"{unscored:,} of {len(as_read):,} rows have no prediction. The column note says why.")
    if len(remarks := pd.concat([remarks, withheld])):
        added["note"] = remarks.groupby(level=0).agg("; ".join)
    if label and "probability" in last:
        _tell_shares(saved, last["probability"], as_read, label)
    return tables.beside(shown, added | last)


def _label_column(saved: Saved, table: pd.DataFrame, questions: Questions | None) -> str | None:
    """In a row per question, it is the columns' names that say which alternative is which."""
    if questions and not find_column(saved.label, questions.criteria.values()):
        return str(table.columns[1])
    return find_column(saved.label, table) if saved.label else None


def _tell_shares(saved: Saved, probability: pd.Series, table: pd.DataFrame, label: str) -> None:
    if not probability.count():
        return
    name = find_column(saved.settings.get("weight", ""), table)
    weight = pd.to_numeric(table[name], errors="coerce") if name else 1.0
    found = shares(probability, respelled(table[label]), weight).dropna()
    listed = some((f"{alternative}: {share:.1%}" for alternative, share in found.items()), _MOST_SHARES)
    if listed:
        _warn(f"Predicted shares{f', weighted by {name}' if name else ''}. {listed}.")


def _not_on_offer(saved: Saved, table: pd.DataFrame, questions: Questions | None) -> pd.Series:
    """A note for each row that is left out of the ranking."""
    name = saved.settings.get("available")
    if not name or not (column := find_column(name, table)):
        if name:
            _warn(f"There is no column {name!r}, so every alternative counts as available.")
        return pd.Series(dtype=object)
    offered = on_offer(table, column, questions)
    unclear = f"{column} is neither yes nor no"
    if offered.isna().any():
        _warn(f"{in_rows(table.index[offered.isna()]).capitalize()}: {unclear}, so there is no prediction.")
    return offered[offered.ne(True)].map({False: NOT_AVAILABLE}).astype(object).fillna(unclear)


def _read_like_the_fit(saved: Saved, data: Path, flags: Given) -> tuple[Source, Given]:
    """With the fit's format if that finds the criteria, and else as any file. Also returns the options."""
    plain = flags | {"missing": [*saved.settings.get("missing", ()), *flags.get("missing", ())]}
    inherited = {key: saved.settings[key] for key in FORMAT if key in saved.settings}
    if inherited:
        try:
            source = read(data, inherited | plain)
            if not _absent(saved, source.table) and not source.unread:
                return source, inherited | plain
        except ValueError:
            pass  # the plain reading names any real fault
    source = read(data, plain)
    if absent := _absent(saved, source.table):
        raise source.refusal(
            f"{data} has no column {some(absent, 20)}. Its columns are {some(source.table, 20)}."
        )
    return source, plain


def _absent(saved: Saved, table: pd.DataFrame) -> list[str]:
    absent = [name for name in saved.formula.used if not find_column(name, table)]
    return [] if _questions(saved, table) else absent


def _questions(saved: Saved, table: pd.DataFrame) -> Questions | None:
    """Any model can score a row per question, if the table has its criteria in no other way."""
    used = saved.formula.used
    known = saved.levels.get(saved.label, ())
    has_them_all = all(find_column(name, table) for name in used)
    for questions in () if has_them_all else Questions.candidates(table, known):
        criteria = set(questions.criteria.values())
        lacking = [name for name in used if not find_column(name, criteria)]
        names_them = respelled(pd.Series(questions.labels), known).isin(known).any()
        if not lacking or (lacking == [saved.label] and names_them):
            return questions
    return None


def _words_read_as_numbers(
    saved: Saved, table: pd.DataFrame, criterion_of: dict[str, str | None]
) -> list[str]:
    """Without "1 star" among them, "2 stars" and "3 stars" look like numbers."""
    levels = {name: saved.levels[its] for name, its in criterion_of.items() if its in saved.levels}
    numeric = [name for name in levels if is_numeric_dtype(table[name])]
    return [name for name in numeric if not respelled(table[name]).dropna().isin(levels[name]).all()]


def _without_stray_words(
    source: Source, wanted: list[str], data: Path, options: Given
) -> tuple[pd.DataFrame, dict[str, str]]:
    """The table, with gaps for the words in the columns that should hold numbers, and its units."""
    table = source.table
    mixed = [name for name in wanted if not is_numeric_dtype(table[name])]
    if not mixed:
        return table, source.units
    words = {cell for name in mixed for cell in table[name].dropna() if not parse_number(cell)}
    again = read(data, options | {"missing": [*options["missing"], *words]})
    for name in mixed:
        if not is_numeric_dtype(again.table[name]):
            raise again.refusal(again.unread.get(name, f"{data}: column {name!r} must hold numbers."))
    return table.drop(columns=mixed).join(again.table[mixed])[table.columns], again.units


Read = tuple[pd.Series, pd.Series, pd.Series]
"""A column as the model takes it, a note for each odd row, and whether that row can't be scored."""


def _words(saved: Saved, name: str, column: pd.Series) -> Read:
    levels = saved.levels[name]
    codes = set(map(folded, saved.codes(name)))
    words = respelled(column, levels)
    new = words[words.notna() & ~words.isin(levels)]
    is_gap = new.isin([w for w in new.unique() if folded(w) in codes or is_no_answer(w) or is_missing(w)])
    words = words.mask(words.index.isin(new.index[is_gap]))
    new = new[~is_gap]
    is_unordered = name in getattr(saved.formula.model.scaler, "unordered_", ())
    fate = "is new, and gets a neutral value" if is_unordered else f"is none of {some(levels, 8)}"
    return words, new.map(lambda word: f"{name} {word!r} {fate}"), pd.Series(not is_unordered, new.index)


def _numbers(saved: Saved, name: str, as_read: pd.Series, numbers: pd.Series) -> Read:
    codes = saved.codes(name)
    stray = cells.without(as_read, codes)[numbers.isna()].dropna()
    stray = stray[~stray.map(is_no_answer).astype(bool)]
    values = cells.without(numbers, codes).astype(float)
    notes = {row: f"{name} {word!r} is not a number" for row, word in stray.items()}
    if name in saved.ranges:
        low, high = saved.ranges[name]
        margin = FAR * (high - low)
        for row in values.index[values.notna() & ~values.between(low - margin, high + margin)]:
            notes[row] = f"{name} lies far outside the fit's {low:g} to {high:g}"
    is_code = values.isin(saved.far_codes(name))
    notes |= {row: f"{name} {value:g} is read as a gap" for row, value in values[is_code].items()}
    noted = pd.Series(notes, dtype=object)
    return values.mask(is_code), noted, pd.Series(noted.index.isin(stray.index), noted.index)


def _warn(message: str) -> None:
    print(message, file=sys.stderr)

"""Formulas that turn a row's utilities into its score, and the score into classes."""

from itertools import compress, pairwise

from aggfit import ChoquetModel, StableMean
from aggfit_cli.spreadsheet.criteria import SheetCriterion, power_of
from aggfit_cli.spreadsheet.parameters import Parameters, term_names
from aggfit_cli.spreadsheet.reading import Reading
from aggfit_cli.spreadsheet.workings import Workings, span

_LARGEST_EXPONENT = 700
"""EXP is an error from about 710."""


def choquet_score(
    work: Workings, model: ChoquetModel, criteria: list[SheetCriterion], tables: Parameters, row: Reading
) -> str:
    """Add a column for each term's part of the score, and return the cell of the score."""
    if not len(model.coefficients):
        return work.add_if(row.ready, "score", "0")
    names = term_names(model, criteria)
    masses = [tables.terms.cell("mass", term) for term in range(len(names))]
    parts = []
    for name, mass, members in zip(names, masses, model.signs, strict=True):
        function = "PRODUCT" if model.terms == "product" else "MAX" if members.min() < 0 else "MIN"
        first, *others = compress(row.utilities, members)
        term = f"{function}({first},{','.join(others)})" if others else first
        # A ready row has every utility of a term of several.
        parts.append(work.add_if(f"ISNUMBER({first})", f"part of {name}", f"{mass}*{term}"))
    total = f"SUM({span(parts)})"
    can_score = f"AND({row.ready},{row.has_values})"
    if all(criterion.gap != "left out" for criterion in criteria):
        return work.add_if(can_score, "score", total)

    # Beliakov's Eq. (1): the terms that are present share the mass of the gaps, in proportion.
    present = [
        work.add_if(f"ISNUMBER({part})", f"mass of {name}", mass)
        for name, mass, part in zip(names, masses, parts, strict=True)
    ]
    stretched = f"{total}*SUM({tables.terms.column('mass')})/SUM({span(present)})"
    return work.add_if(can_score, "score", stretched)


def mean_score(
    work: Workings, mean: StableMean, criteria: list[SheetCriterion], tables: Parameters, row: Reading
) -> str:
    """Add the columns of g⁻¹(Σ wᵢ g(xᵢ) / Σ wᵢ), and return the cell of the score."""
    names = [criterion.name for criterion in criteria]
    tier = _first_tier(work, tables, row)
    weights = [
        work.add_if(
            f"AND({tier}>0,ISNUMBER({utility}))",
            f"weight of {name}",
            f"INDEX({tables.weights.across(place)},1,{tier})",
        )
        for place, (name, utility) in enumerate(zip(names, row.utilities, strict=True))
    ]
    counted = [
        work.add_if(f"N({weight})>0", f"{name}, if it has weight", utility)
        for name, weight, utility in zip(names, weights, row.utilities, strict=True)
    ]
    total_weight = f"SUM({span(weights)})"
    power = power_of(mean)
    if power == 1:
        return work.add_if(
            f"{tier}>0", "score", f"SUMPRODUCT({span(weights)},{span(counted)})/{total_weight}"
        )

    # In units of the dominant value, no power can overflow. If that value is 0, so is the mean.
    if power == 0:
        dominant = f"MIN({span(counted)})"
        g = "LN({})"
        inverse = "EXP({})"
    else:
        p = tables.power.cell("power")
        dominant = f"IF({p}>0,MAX({span(counted)}),MIN({span(counted)}))"
        g = f"EXP({p}*LN({{}}))"  # LibreOffice's ^ is an error where the result underflows
        inverse = f"({{}})^(1/{p})"
    unit = work.add_if(f"{tier}>0", "dominant utility", dominant)
    parts = [
        work.add_if(f"AND(N({x})>0,N({unit})>0)", f"part of {name}", f"{weight}*{g.format(f'{x}/{unit}')}")
        for name, weight, x in zip(names, weights, counted, strict=True)
    ]
    score = inverse.format(f"SUM({span(parts)})/{total_weight}")
    return work.add_if(f"{tier}>0", "score", f"IF({unit}=0,0,{unit}*{score})")


def _first_tier(work: Workings, tables: Parameters, row: Reading) -> str:
    """The cell with the number of the first weighting that gives the row any weight, or 0."""
    numbers = []
    for number, header in enumerate(tables.weights.headers[1:], start=1):
        present = [
            f"ISNUMBER({utility})*{tables.weights.cell(header, place)}"
            for place, utility in enumerate(row.utilities)
        ]
        numbers.append(work.add_if(f"{'+'.join(present)}>0", f"weighting {number} applies", str(number)))
    return work.add("weighting used", f"MIN({span(numbers)})")


def predicted_class(tables: Parameters, score: str) -> str:
    """A formula for the label. A score exactly on a threshold gets the lower class."""
    thresholds = tables.classes.column("threshold")
    # The worst class has no threshold, and an empty cell would compare as 0.
    passed = f"SUMPRODUCT(ISNUMBER({thresholds})*({thresholds}<{score}))"
    return f"INDEX({tables.classes.column('class')},1+{passed})"


def chances(work: Workings, tables: Parameters, labels: list[str], score: str) -> list[str]:
    """A formula for the probability of each class."""
    sharpness = tables.sharpness.cell("sharpness")
    at_least = ["1"]
    for place, label in enumerate(labels[1:], start=1):
        exponent = f"MIN({_LARGEST_EXPONENT},{sharpness}*({tables.classes.cell('cut', place)}-{score}))"
        at_least.append(
            work.add_if(f"ISNUMBER({score})", f"chance of {label} or better", f"1/(1+EXP({exponent}))")
        )
    return [f"{this}-{better}" for this, better in pairwise([*at_least, "0"])]

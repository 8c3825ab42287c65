"""The constraints of a settings file, as the library takes them and as a reader would say them."""

from collections.abc import Mapping
from typing import Any

from aggfit import Importance, Interaction
from aggfit.choquet import Statement, checked_constraints
from aggfit_cli.plan.source import require_column
from aggfit_cli.settings import TABLES, CommandSettings, require_known


def read_constraints(settings: CommandSettings, criteria: list[str]) -> list[Statement]:
    """Raises unless some model meets them all."""
    statements = [_statement(entry, criteria) for entry in settings.constraints]
    additive = settings.model not in (None, "interactions") and not settings.names_a_model
    order = 1 if additive else settings.max_order
    try:
        checked_constraints(statements, criteria, monotone=settings.monotone, max_order=order, backend="open")
    except ValueError as error:
        message = str(error).replace("monotone=True", "a monotone model").replace("=False", " = false")
        for statement in statements:
            message = message.replace(repr(statement), f'"{in_words(statement)}"')
        raise ValueError(message.replace("max_order=1", "a weighted sum")) from None
    return statements


def in_words(statement: Statement) -> str:
    limits = {"at least": statement.at_least, "at most": statement.at_most}
    bounds = [f"{side} {bound:g}" for side, bound in limits.items() if bound is not None]
    if isinstance(statement, Interaction):
        return f"the interaction of {statement.first} and {statement.second} is {' and '.join(bounds)}"
    if statement.above is not None:
        bounds.insert(0, f"at least that of {statement.above}")
    return f"the importance of {statement.criterion} is {' and '.join(bounds)}"


def _statement(entry: Any, criteria: list[str]) -> Statement:
    if not isinstance(entry, Mapping) or ("importance" in entry) == ("interaction" in entry):
        raise ValueError(f"The setting constraints must look like {TABLES.example}, not [{entry!r}].")
    own_keys = ["importance", "above"] if "importance" in entry else ["interaction"]
    for key in entry:
        require_known("key of a constraint", key, [*own_keys, "at_least", "at_most"])
    names = entry.get("interaction") or [entry[key] for key in own_keys if key in entry]
    if "interaction" in entry and (not isinstance(names, list) or len(names) != 2):
        raise ValueError(f'An interaction names two criteria, such as ["size", "light"], not {names!r}.')
    first, *second = (require_column("A constraint", name, criteria) for name in names)
    bounds = {key: entry[key] for key in ("at_least", "at_most") if key in entry}
    try:
        if "interaction" in entry:
            return Interaction(first, second[0], **bounds)
        return Importance(first, above=second[0] if second else None, **bounds)
    except ValueError:
        raise ValueError(
            f"The constraint {dict(entry)} can't hold. It needs another criterion, or bounds from -1 to 1 "
            "with at_least no more than at_most. Write 30% as 0.3."
        ) from None

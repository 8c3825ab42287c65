"""A changed setting, beside the unchanged one on the same seeds. Alone, a small study shows mostly chance."""

from collections.abc import Callable, Mapping, Sequence

import pandas as pd
from IPython.display import Markdown

from analysis.reporting.claims import interval
from analysis.reporting.tables import markdown, number
from analysis.study import Study


def beside_unchanged(
    study: Study,
    run: Callable[[Study], pd.DataFrame],
    measures: Mapping[str, tuple[str, float]],
    *,
    by: Sequence[str] = (),
    on: Sequence[str] = (),
) -> Markdown | None:
    """What the change does to each method, or None if no setting was changed.

    `measures` gives each label its column and scale. There is a line for each value of the columns `by`.
    Trials are paired by those, by their seed, and by the columns `on`. A change to one of these last leaves
    nothing to pair it by, so it is averaged over.
    """
    control = study.unchanged()
    if control is None:
        return None
    old, new = run(control), run(study)
    shared = ["method", *by, *(name for name in on if set(old[name]) == set(new[name])), "seed"]
    old, new = (trials.groupby(shared, sort=False).mean(numeric_only=True) for trials in (old, new))
    both = old.join(new.add_suffix(" changed"), how="inner").reset_index()
    lines = []
    for label, (column, scale) in measures.items():
        measured = both.dropna(subset=[column, f"{column} changed"])
        for keys, rows in measured.groupby([*by, "method"], sort=False):
            before, after = scale * rows[column], scale * rows[f"{column} changed"]
            mean, low, high = interval(after - before)
            effect = "higher" if low > 0 else "lower" if high < 0 else "not clear"
            effect = "the same" if (after == before).all() else effect
            difference = f"{number(mean)} [{number(low)}, {number(high)}]"
            lines.append([label, *keys, number(before.mean()), number(after.mean()), difference, effect])

    theirs, ours = vars(control.settings), vars(study.settings)
    changed = [name for name in ours if ours[name] != theirs[name]]
    sides = [", ".join(f"{name} = {settings[name]}" for name in changed) for settings in (theirs, ours)]
    table = pd.DataFrame(lines, columns=["measure", *by, "method", *sides, "difference", "so it is"])
    return Markdown(
        f"**What your change does.** Both settings ran on the same {both['seed'].nunique()} seeds. Each "
        "difference has its 95% interval. Where that holds zero, try more `simulations`."
        f"\n\n{markdown(table)}"
    )

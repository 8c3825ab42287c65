"""A notebook's context: which settings apply, where trials come from, and where output goes."""

import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import pandas as pd
from IPython.display import Markdown
from matplotlib.figure import Figure

from aggfit.backends import BACKENDS
from analysis import BUILD, ROOT
from analysis.harness import live, results, stored
from analysis.harness.parameters import COMMON, reject_misspelt
from analysis.harness.runner import Record, Task, Trial, run_trials
from analysis.harness.settings import Setting, checked_changes, load, require_known
from analysis.reporting import figures, layout, tables

PROFILES = {
    "stored": "the trials are read from `data/results`",
    "quick": "the trials are computed, at a small size that shows the method but settles no claim",
    "paper": "the trials are computed at full size",
}

_PAPERS = ("herin_", "beliakov_")
_HARMLESS = {"seed", "simulations", "sizes", "path", "literal_up_to", "seconds", "gigabytes"}
_HARMLESS |= {"seconds_from_20", "other_noises", "other_masses", "other_simulations"}
"""Settings that can change while each cell of a table still estimates what the published one does."""
_AXES = {"seed", "simulations", "sizes"}
"""Settings that pick the trials to run, and change nothing that a table estimates."""
_PAPERS_SIMULATIONS = 10


def show_source(*functions: Callable[..., Any]) -> Markdown:
    """The code that a study really runs, to put on a notebook's page."""
    code = "\n\n".join(inspect.getsource(function) for function in functions)
    return Markdown(f"```python\n{code}```")


def checked_workers(backend: str = "open", jobs: int | None = None) -> dict[str, Any]:
    """The arguments of `run_trials` that say what computes. Make sets the scheduler's variable."""
    require_known("backend", backend, BACKENDS)
    if jobs is not None and (type(jobs) is not int or jobs < 1):
        raise ValueError(f"jobs must be a whole number, 1 or more, or None for every core, not {jobs!r}.")
    return {"backend": backend, "jobs": jobs, "scheduler": os.environ.get("AGGFIT_SCHEDULER") or None}


class Study:
    """One experiment under one profile. `changes` replace settings of experiments.toml, unless None.

    Results go to `output`/data/results and figures to `output`/figures. A relative `output` starts at the
    project's root, wherever the notebook runs.
    """

    def __init__(
        self,
        experiment: str | None = None,
        *,
        profile: str = "stored",
        output: str | Path | None = None,
        backend: str = "open",
        jobs: int | None = None,
        **changes: Any,
    ) -> None:
        reject_misspelt([*COMMON, *changes])
        require_known("profile", profile, PROFILES)
        checked_workers(backend, jobs)
        if not isinstance(output, str | Path | None):
            raise ValueError(f"output must be the name of a folder, or None, not {output!r}.")
        self.experiment, self.profile, self.backend, self.jobs = experiment, profile, backend, jobs
        self._backends = {backend}

        full = load(experiment) if experiment else {}
        changes = checked_changes(full, changes)
        changed = [name for name, value in changes.items() if value != full[name].value]
        if changed and profile == "stored":
            self.profile = "quick"
            # Fewer than the papers' own simulations could hardly show what the change does.
            if "simulations" in full and full["simulations"].value <= _PAPERS_SIMULATIONS:
                changes.setdefault("simulations", full["simulations"].value)
            print(
                f"The stored results don't cover your value of {', '.join(changed)}, so this run computes "
                'a small study instead. Set profile = "paper" for the full size.'
            )
        self._replaced = {name: full[name] for name in changed if name not in _AXES}
        self._as_in_paper = {name: value for name, (value, _) in full.items() if name not in _HARMLESS}
        self._settings = load(experiment, quick=True) if experiment and self.profile == "quick" else full
        if self.profile == "stored":
            self._adopt_stored_settings()
        else:
            self._settings |= {
                k: Setting(v, "changed") for k, v in changes.items() if v != self._settings[k].value
            }
        self.settings = SimpleNamespace(**{name: value for name, (value, _) in self._settings.items()})

        self.output = (ROOT / Path(output).expanduser()).resolve() if output else BUILD / self.profile
        if self.output == ROOT and (changed or self.profile == "quick"):
            raise ValueError(
                "That output would overwrite the committed results, which are full size with unchanged "
                "settings. Set output = None to write under build/."
            )
        figures.use_style()

    @property
    def seeds(self) -> list[int]:
        return list(range(self.settings.seed, self.settings.seed + self.settings.simulations))

    @property
    def backends_used(self) -> str:
        """This run's backend, and that of the stored trials if it differs."""
        return "+".join(sorted(self._backends))

    @property
    def workers(self) -> dict[str, Any]:
        return checked_workers(self.backend, self.jobs)

    @property
    def departures(self) -> dict[str, Any]:
        """The settings that make this another experiment than the recorded one."""
        ours = vars(self.settings)
        return {name: ours[name] for name, value in self._as_in_paper.items() if ours[name] != value}

    @property
    def caveat(self) -> str:
        """Why published values can't be set against this study's, or nothing if they can."""
        differences = [f"{k} = {value}, not {self._as_in_paper[k]}" for k, value in self.departures.items()]
        if not differences or not str(self.experiment).startswith(_PAPERS):
            return ""
        return f"The paper's values are no longer comparable, since here {'; '.join(differences)}."

    def sibling(self, experiment: str) -> "Study":
        """Another experiment, with this one's profile, output and workers, and its own settings."""
        if self.profile == "stored" and results.exist(ROOT, experiment):
            return Study(
                experiment, output=self.output, backend=results.describe(ROOT, experiment)["backend"]
            )
        return Study(
            experiment, profile=self.profile, output=self.output, backend=self.backend, jobs=self.jobs
        )

    def unchanged(self) -> "Study | None":
        """This study, on the same seeds, with each changed setting put back. None if there is none."""
        if not self._replaced:
            return None
        control = copy(self)
        control._settings, control._replaced = self._settings | self._replaced, {}  # noqa: SLF001
        control.settings = SimpleNamespace(**control.pick(*self._settings))
        control.output = self.output / "unchanged"
        return control

    def kept(self, experiment: str, names: Sequence[str] = ()) -> "Study | None":
        """A long experiment, which only its own make target computes at full size.

        Under the `quick` profile it is computed small. Otherwise it is read from data/results, or is None
        if its trials, or those with these further `names`, aren't there.
        """
        if self.profile == "quick":
            return self.sibling(experiment)
        if not all(results.exist(ROOT, name) for name in [experiment, *names]):
            return None
        return Study(experiment, backend=results.describe(ROOT, experiment)["backend"])

    def pick(self, *names: str) -> dict[str, Any]:
        return {name: self._settings[name].value for name in names}

    def trials(
        self,
        trial: Trial,
        tasks: Sequence[Task],
        *,
        name: str | None = None,
        cost: Callable[[Task], float] | None = None,
    ) -> pd.DataFrame:
        """The rows of all trials, stored or computed. `cost` is a task's rough time, in any unit."""
        name = self._name(name)
        if self.profile == "stored":
            self._backends.add(self.provenance(name)["backend"])
            return stored.as_asked(ROOT, name, trial, tasks)
        return self.keep(name, trial, run_trials(trial, tasks, cost=cost, label=name, **self.workers))

    def keep(self, name: str, trial: Trial, records: Sequence[Record], **more: str) -> pd.DataFrame:
        """Store computed trials, with `more` to say of them."""
        if self.output == ROOT and any(live.patches(trial.__module__)):
            raise ValueError(
                "Code that was patched in this kernel must not overwrite the committed results. "
                "Set output = None to write under build/."
            )
        about = {"profile": self.profile, "backend": self.backend, "settings": vars(self.settings)}
        results.save(self.output, name, records, about | {"module": trial.__module__} | more)
        return results.load(self.output, name)

    def left(self, name: str) -> pd.DataFrame | None:
        """The trials that another notebook left under this profile, if any."""
        return results.load(self._source, name) if results.exist(self._source, name) else None

    def provenance(self, name: str | None = None) -> dict[str, Any]:
        """The profile, backend, settings, machine, versions and commit behind some trials."""
        return results.describe(self._source, self._name(name))

    def save_table(
        self,
        name: str,
        tidy: pd.DataFrame,
        *,
        title: str,
        row_label: str,
        labels: Mapping[str, str] | None = None,
        digits: int = 2,
    ) -> Markdown:
        """Write a table from `tables.summarise` where `layout` says, and return it for display."""
        readable = tables.side_by_side(tidy, row_label, labels or {}, digits)
        stamped = tidy.assign(backend=self.backends_used)
        if self.caveat and tidy["published"].notna().any():
            title = f"{title} {self.caveat}"
            stamped = stamped.assign(caveat=self.caveat)
        stem = layout.stem(self.output, name)
        return Markdown(tables.save(stem, stamped, readable, title, tex=layout.is_for_print(name)))

    def save_figure(self, name: str, figure: Figure) -> None:
        figures.save(
            layout.stem(self.output, name), figure, self.backends_used, pdf=layout.is_for_print(name)
        )

    def _repr_markdown_(self) -> str:
        text = f"Backend `{self.backend}`."
        if not self._settings:
            return text
        rows = [(f"`{name}`", str(value), source) for name, (value, source) in self._settings.items()]
        table = tables.markdown(pd.DataFrame(rows, columns=["setting", "value", "source"]))
        warning = f"\n\n**{self.caveat}**" if self.caveat else ""
        return f"Profile `{self.profile}`: {PROFILES[self.profile]}. {text}{warning}\n\n{table}"

    @property
    def _source(self) -> Path:
        return ROOT if self.profile == "stored" else self.output

    def _name(self, name: str | None) -> str:
        if (name := name or self.experiment) is None:
            raise ValueError("A study with no experiment needs a name for its trials.")
        return name

    def _adopt_stored_settings(self) -> None:
        """Show the settings that the stored trials really had, and say what can't reach them."""
        if self.experiment is None or not results.exist(ROOT, self.experiment):
            return
        about = results.describe(ROOT, self.experiment)
        values = about["settings"]
        stale = [k for k, setting in self._settings.items() if values.get(k, setting.value) != setting.value]
        self._settings |= {name: Setting(values[name], "stored") for name in stale}
        unheeded = [f"the new {', '.join(stale)} in experiments.toml"] * bool(stale)
        unheeded += [f'backend = "{self.backend}"'] * (self.backend != about["backend"])
        unheeded += [f"jobs = {self.jobs}"] * (self.jobs is not None)
        if unheeded:
            print(
                f"The trials of {self.experiment} are read from data/results, so they are not affected by "
                f'{", ".join(unheeded)}. Set profile = "quick" or "paper" to compute them.'
            )

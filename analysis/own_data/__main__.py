"""What `make fit` runs. Make's variables arrive in the environment, each prefixed with AGGFIT_."""

import logging
import os
import shutil
import sys
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from papermill import PapermillExecutionError

from aggfit.backends import BACKENDS
from aggfit.core.atomic import replacing
from analysis import BUILD, ROOT
from analysis.harness.execute import execute
from analysis.harness.settings import require_known
from analysis.own_data.options import parse_levels, read_settings
from analysis.own_data.outputs import FILES
from analysis.own_data.plan import make_plan
from analysis.site.notebook import write_report

NOTEBOOK = ROOT / "notebooks" / "practice" / "own_data.ipynb"
REPORT = "report.html"
_SETTING_OF = {
    "TARGET": "target",
    "IGNORE": "ignore",
    "USE": "use",
    "LOWER": "lower_is_better",
    "HIGHER": "higher_is_better",
    "SCALE": "scale",
    "FAMILY": "family",
    "GROUP": "group",
    "SHEET": "sheet",
}
_VARIABLES = ("DATA", "SETTINGS", "OUT", "LEVELS", "BACKEND", "JOBS", *_SETTING_OF)
_MAKES_OWN = ("ACTIVE_ENV", "BASE_PYTHON", "PYTHON", "SCHEDULER", "SHELL")


def settings_from(variables: Mapping[str, str]) -> dict[str, Any]:
    """The settings file's entries, with make's variables on top."""
    settings = read_settings(Path(variables["SETTINGS"]).expanduser()) if "SETTINGS" in variables else {}
    settings |= {setting: variables[name] for name, setting in _SETTING_OF.items() if name in variables}
    if "LEVELS" in variables:
        settings["levels"] = settings.get("levels", {}) | parse_levels(variables["LEVELS"])
    return settings


def run(variables: Mapping[str, str]) -> None:
    _check(variables)
    data, settings = Path(variables["DATA"]).expanduser(), settings_from(variables)
    plan = make_plan(data, settings)
    folder = Path(variables.get("OUT", BUILD / "fit" / data.stem)).expanduser()
    if data.resolve() in [(folder / name).resolve() for name in (REPORT, *FILES)]:
        raise ValueError(f"The results would replace {data}. Choose another folder with OUT=folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for choice in plan.choices:
        print(f"{choice.subject}: {choice.decision}. {choice.reason}")
    print(f"Fitting {len(plan.rows):,} rows and {len(plan.criteria)} criteria ...", flush=True)

    # All files are made aside first, so a failed run leaves the last run's set whole.
    with TemporaryDirectory(prefix=".partial-", dir=folder.resolve()) as scratch:
        parameters = {
            "data": str(data.absolute()),
            "target": plan.options.target,
            "settings": settings,
            "output": scratch,
            "backend": variables.get("BACKEND", "auto"),
            "jobs": int(variables.get("JOBS", -1)),
        }
        execute(NOTEBOOK, Path(scratch, NOTEBOOK.name), parameters)
        write_report(Path(scratch, NOTEBOOK.name), Path(scratch, REPORT))
        for name in (*FILES, REPORT):
            with replacing(folder / name) as path:
                shutil.copyfile(Path(scratch, name), path)
    print(f"Open {folder / REPORT}\nBeside it are {', '.join(FILES)}.")


def _check(variables: Mapping[str, str]) -> None:
    for name in set(variables.get("TYPED", "").split()) - {*_VARIABLES, *_MAKES_OWN}:
        close = get_close_matches(name.upper(), _VARIABLES, n=1, cutoff=0.5)
        hint = f"Did you mean {close[0]}?" if close else f"It takes {', '.join(_VARIABLES)}."
        raise ValueError(f"There is no variable {name}. {hint} Other settings go in a SETTINGS file.")
    if "DATA" not in variables:
        raise ValueError("Name your table and the column to explain: make fit DATA=file TARGET=column")
    require_known("BACKEND", variables.get("BACKEND", "auto"), BACKENDS)
    jobs = variables.get("JOBS", "1")
    if not jobs.isdecimal() or int(jobs) < 1:
        raise ValueError(f"JOBS must be a whole number, 1 or more, not {jobs!r}.")


def main() -> None:
    logging.getLogger("papermill").setLevel(logging.ERROR)
    variables = {name: value for name in (*_VARIABLES, "TYPED") if (value := os.getenv(f"AGGFIT_{name}"))}
    try:
        run(variables)
    except ValueError as error:
        sys.exit(f"make fit: {error}")
    except OSError as error:
        sys.exit(
            f"make fit: {error.filename}: {error.strerror}. Check the path, which starts in {Path.cwd()}."
        )
    except PapermillExecutionError as error:
        sys.exit(f"make fit: the fit failed, and nothing was written. {error.ename}: {error.evalue}")
    except KeyboardInterrupt:
        sys.exit("make fit: interrupted. Nothing was written.")


if __name__ == "__main__":
    main()

"""Execute notebooks with papermill: `python -m analysis.execute --help`."""

import logging
import os
import re
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import nbformat
import papermill
from nbclient.exceptions import DeadKernelError

from analysis import BUILD
from analysis.harness.files import write
from analysis.harness.kernel import AsyncOwnKernel
from analysis.harness.parameters import assigned, given, parameter_parser
from analysis.harness.settings import require_known


def declared(notebook: Path) -> list[str]:
    """The names in the notebook's parameters cell."""
    cells = nbformat.read(notebook, as_version=4).cells
    tagged = [cell for cell in cells if "parameters" in cell.metadata.get("tags", [])]
    return [name for cell in tagged for name in assigned(cell.source)]


def execute(notebook: Path, destination: Path, parameters: Mapping[str, Any]) -> None:
    """Run the notebook in its own folder, as Jupyter would. `destination` appears only if every cell ran."""
    known = declared(notebook)
    for name in parameters:
        require_known(f"parameter of {notebook.name}", name, known)
    # Papermill would take a path for a template, and fail on braces in it. So it is given none.
    executed = papermill.execute_notebook(
        nbformat.read(notebook, as_version=4),
        None,
        parameters=dict(parameters),
        kernel_name="python3",
        cwd=notebook.resolve().parent,
        progress_bar=False,
        request_save_on_cell_execute=False,
        stderr_file=_Progress(),
        extra_arguments=["--log-level=CRITICAL"],  # else shutting down can log a KeyboardInterrupt
        kernel_manager_class=AsyncOwnKernel,
    )
    write(destination, nbformat.writes(_without_run_details(executed)) + "\n")


class _Progress:
    """Passes on the trials' progress. The notice of a fallback reaches the terminal by itself."""

    def write(self, text: str) -> None:
        sys.stderr.write(re.sub(r"\n?^Falling back from Gurobi.*\n?", "", text, flags=re.MULTILINE))

    def flush(self) -> None:
        sys.stderr.flush()


def _without_run_details(notebook: nbformat.NotebookNode) -> nbformat.NotebookNode:
    """Papermill records dates, durations and paths, which would differ on every run."""
    notebook.metadata.pop("papermill", None)
    for cell in notebook.cells:
        for key in ("papermill", "execution"):
            cell.metadata.pop(key, None)
        if not cell.metadata.get("tags"):
            cell.metadata.pop("tags", None)
    return notebook


def main(arguments: list[str] | None = None) -> None:
    parser = parameter_parser("analysis.execute", "Execute notebooks.")
    parser.add_argument("notebooks", nargs="+", type=Path)
    parser.add_argument("--refresh", action="store_true", help="run with the defaults and save in place")
    options = parser.parse_args(arguments)
    common = given(options)
    if options.refresh and (common or options.own):
        parser.error("--refresh takes no parameters: a saved notebook shows its own defaults")

    logging.getLogger("papermill").setLevel(logging.ERROR)
    for notebook in options.notebooks:
        start = time.monotonic()
        copy = BUILD / "notebooks" / (options.profile or "stored") / notebook.name
        try:
            parameters = {name: common[name] for name in declared(notebook) if name in common}
            execute(notebook, notebook if options.refresh else copy, parameters | dict(options.own))
        except (ValueError, OSError, papermill.PapermillExecutionError) as error:
            sys.exit(f"{notebook}: {error}")
        except DeadKernelError:
            sys.exit(
                f"{notebook}: the kernel died, perhaps for lack of memory. Finished trials are kept: "
                "run the same command to resume, with fewer JOBS if memory was short."
            )
        except KeyboardInterrupt:
            sys.exit("Interrupted. Finished trials are kept: run the same command to resume.")
        saved = "refreshed" if options.refresh else f"executed as {os.path.relpath(copy)}"
        print(f"{notebook} {saved} in {time.monotonic() - start:.0f} s", flush=True)


if __name__ == "__main__":
    main()

"""Execute notebooks with papermill: `python -m analysis.execute --help`."""

import logging
import os
import re
import sys
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

if __name__ == "__main__":
    # nbformat's jsonschema would spend over a second building this optional parser, which it doesn't use.
    sys.modules["rfc3987_syntax"] = None  # type: ignore[assignment]

import nbformat
import papermill
from nbclient.exceptions import DeadKernelError

from analysis import BUILD
from analysis.harness import CACHE, CACHED_ONLY, NotCachedError
from analysis.harness.files import write
from analysis.harness.kernel import AsyncOwnKernel
from analysis.harness.parameters import assigned, given, parameter_parser
from analysis.harness.settings import require_known

_KERNEL_OPTIONS = [
    "--log-level=CRITICAL",  # else shutting down can log a KeyboardInterrupt
    # Searching the imported packages for garbage, on the way and at the exit, takes a second in each kernel.
    "--IPKernelApp.exec_lines=import atexit, gc; gc.set_threshold(100_000); atexit.register(gc.freeze)",
]
_MOST_KERNELS = 4
"""Each takes some hundreds of megabytes."""

_COMPILING = re.compile(r"\n?^Compiling the search.*\n?", flags=re.MULTILINE)
_PROGRESS_BAR = re.compile(r"\r[^\r\n]* spent, [^\r\n]*\n?")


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
        extra_arguments=_KERNEL_OPTIONS,
        kernel_manager_class=AsyncOwnKernel,
    )
    write(destination, nbformat.writes(_without_run_details(executed)) + "\n")


class _Progress:
    """Passes on the trials' progress. Notices of a fallback or of compiling reach the terminal anyway."""

    def write(self, text: str) -> None:
        text = _COMPILING.sub("", text)
        sys.stderr.write(re.sub(r"\n?^Falling back from Gurobi.*\n?", "", text, flags=re.MULTILINE))

    def flush(self) -> None:
        sys.stderr.flush()


def _without_run_details(notebook: nbformat.NotebookNode) -> nbformat.NotebookNode:
    """Papermill records dates, durations and paths, which would differ on every run."""
    notebook.metadata.pop("papermill", None)
    for cell in notebook.cells:
        if "injected-parameters" in cell.metadata.get("tags", []):
            cell.id = "injected-parameters"
        for key in ("papermill", "execution"):
            cell.metadata.pop(key, None)
        if not cell.metadata.get("tags"):
            cell.metadata.pop("tags", None)
        if "outputs" in cell:
            _drop_notices(cell.outputs)
    return notebook


def _drop_notices(outputs: list[nbformat.NotebookNode]) -> None:
    """Only a computer's first run says that it compiles, and a progress bar holds the run's times."""
    for output in list(outputs):
        if output.get("name") == "stderr":
            output.text = _COMPILING.sub("", _PROGRESS_BAR.sub("", output.text))
            if not output.text.strip():
                outputs.remove(output)


class _Run(NamedTuple):
    notebook: Path
    destination: Path
    parameters: dict[str, Any]


def _execute_and_say(run: _Run) -> None:
    start = time.monotonic()
    execute(*run)
    in_place = run.destination == run.notebook
    saved = "refreshed" if in_place else f"executed as {os.path.relpath(run.destination)}"
    print(f"{run.notebook} {saved} in {time.monotonic() - start:.0f} s", flush=True)


def _execute_from_the_cache(runs: list[_Run]) -> list[_Run]:
    """Returns those with trials to compute. For a worker process, whose kernels inherit its variables."""
    os.environ[CACHED_ONLY] = "1"
    left = []
    for run in runs:
        with _explaining_failure(run.notebook):
            try:
                _execute_and_say(run)
            except papermill.PapermillExecutionError as error:
                if error.ename != NotCachedError.__name__:
                    raise
                left.append(run)
    return left


def _execute_cached(runs: list[_Run], jobs: int | None) -> list[_Run]:
    """Run side by side the notebooks whose trials are all cached, and return the others.

    Those must run one at a time, because their trials use every core and some are timed.
    """
    workers = min(jobs or os.cpu_count() or 1, len(runs), _MOST_KERNELS)
    if workers < 2 or not CACHE.is_dir():
        return runs
    # Each worker gets its whole share at once, since a queued notebook would still start after Ctrl-C.
    shares = [runs[k::workers] for k in range(workers)]
    with ProcessPoolExecutor(workers) as pool:
        left = [run for share in pool.map(_execute_from_the_cache, shares) for run in share]
    return [run for run in runs if run in left]


@contextmanager
def _explaining_failure(subject: Path | str) -> Iterator[None]:
    try:
        yield
    except (ValueError, OSError, papermill.PapermillExecutionError) as error:
        sys.exit(f"{subject}: {error}")
    except DeadKernelError:
        sys.exit(
            f"{subject}: the kernel died, perhaps for lack of memory. Finished trials are kept: "
            "run the same command to resume, with fewer JOBS if memory was short."
        )
    except KeyboardInterrupt:
        sys.exit("Interrupted. Finished trials are kept: run the same command to resume.")


def main(arguments: list[str] | None = None) -> None:
    parser = parameter_parser("analysis.execute", "Execute notebooks.")
    parser.add_argument("notebooks", nargs="+", type=Path)
    parser.add_argument("--refresh", action="store_true", help="run with the defaults and save in place")
    parser.add_argument(
        "--side-by-side", action="store_true", help="first run, together, those whose trials are all cached"
    )
    options = parser.parse_args(arguments)
    common = given(options)
    if options.refresh and (common or options.own):
        parser.error("--refresh takes no parameters: a saved notebook shows its own defaults")

    logging.getLogger("papermill").setLevel(logging.ERROR)
    runs = []
    for notebook in options.notebooks:
        with _explaining_failure(notebook):
            parameters = {name: common[name] for name in declared(notebook) if name in common}
        copy = BUILD / "notebooks" / (options.profile or "stored") / notebook.name
        runs.append(_Run(notebook, notebook if options.refresh else copy, parameters | dict(options.own)))
    if options.side_by_side:
        with _explaining_failure("Running the notebooks side by side"):
            runs = _execute_cached(runs, options.jobs)
    for run in runs:
        with _explaining_failure(run.notebook):
            _execute_and_say(run)


if __name__ == "__main__":
    main()

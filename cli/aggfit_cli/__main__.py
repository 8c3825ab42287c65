"""The command line. The heavy packages are imported only once it has been understood."""

import argparse
import atexit
import errno
import gc
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NoReturn

from aggfit_cli.advice import UnansweredError
from aggfit_cli.settings import ABOUT, FLAGS, READING, Given, from_flag, read_settings, require_known

_FAULTS = (ValueError, OSError, MemoryError, KeyboardInterrupt)
"""These end in a message. Anything else is a bug, and keeps its traceback."""
_OBJECTS_BETWEEN_COLLECTIONS = 100_000
_HEADINGS = {
    "target": "what to learn from",
    "ignore": "the columns",
    "model": "the model",
    "unit": "the report",
    "sheet": "reading the file",
}
"""Each heading of the help, by its first setting."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message}. See {self.prog} --help.")


def parser() -> argparse.ArgumentParser:
    aggfit = _Parser(prog="aggfit", description="Learn the formula behind a table, and apply it to others.")
    commands = aggfit.add_subparsers(dest="command", required=True)

    fit = commands.add_parser(
        "fit",
        help="from a table to a report, a model and predictions",
        usage="aggfit fit TABLE --target COLUMN [options]",
        description="Give --target. It asks what the rows can't settle. All else goes into settings.toml.",
        prog="aggfit fit",
        allow_abbrev=False,
    )
    fit.add_argument("table", metavar="TABLE", type=_path, help="a CSV file or a workbook")
    fit.add_argument("--settings", metavar="FILE", type=_path, help="a TOML file; a flag wins over it")
    fit.add_argument("--out", metavar="FOLDER", type=_path, help="by default, the table's name with -fit")
    fit.add_argument("--backend", default="open", help="the solvers: open, auto, gurobi, highs or piqp")
    fit.add_argument("--jobs", metavar="N", default="1", help="worker processes, which repay a large table")
    _add_settings(fit, FLAGS)

    predict = commands.add_parser("predict", help="score another table's rows", allow_abbrev=False)
    predict.add_argument("saved", metavar="FOLDER/model.json", type=_path, help="as aggfit fit wrote it")
    predict.add_argument("table", metavar="TABLE", type=_path, help="a file with the same criteria")
    predict.add_argument("--out", metavar="FILE", type=_path, help="a CSV file; by default it is printed")
    _add_settings(predict, READING)
    return aggfit


def run(arguments: Sequence[str], tell: Callable[[str], None] = print) -> None:
    """Carry out a command line."""
    parsed, unknown = parser().parse_known_args(arguments)
    for word in unknown:
        if word.startswith("--"):
            require_known("option", word.partition("=")[0], _options(parsed.command))
        raise ValueError(f"{word!r} belongs to no option. Put quotes around a value with spaces in it.")
    typed = {key: values for key, values in vars(parsed).items() if key in FLAGS and values}
    flags: Given = {key: from_flag(key, values) for key, values in typed.items()}

    if parsed.command == "predict":
        from aggfit_cli.predict import predict_file

        predict_file(parsed.saved, parsed.table, parsed.out, flags)
        return
    if not parsed.jobs.isdecimal() or int(parsed.jobs) < 1:
        raise ValueError(f"--jobs {parsed.jobs} must be a whole number, 1 or more.")
    given = read_settings(parsed.settings) if parsed.settings else {}

    from aggfit_cli.fit.findings import examine
    from aggfit_cli.fit.work import Work
    from aggfit_cli.output.files import require_free, write_outputs
    from aggfit_cli.output.sentences import overview
    from aggfit_cli.plan import make_plan

    work = Work(parsed.backend, int(parsed.jobs), progress=True)
    plan = make_plan(parsed.table, given, flags)
    folder = parsed.out or Path(f"{parsed.table.stem}-fit")
    require_free(folder, plan)
    findings = examine(plan, work)
    kept: list[str] = []
    write_outputs(findings, folder, tell=kept.append)
    tell(overview(findings) + "".join(f"\n\n{line}" for line in kept))
    tell(
        f"\nOpen {folder / 'report.html'}\nBeside it are settings.toml, predictions.csv, model.xlsx and more."
    )


def in_words(error: BaseException) -> str:
    if isinstance(error, KeyboardInterrupt):
        return "Interrupted."
    if isinstance(error, OSError) and error.filename:
        advice = {
            errno.EACCES: "If another program has it open, close it. Otherwise check its permissions.",
            errno.ENOSPC: "Free some space, or choose another place with --out.",
        }.get(error.errno or 0, f"Check the path, which starts in {Path.cwd()}.")
        return f"{error.filename}: {error.strerror}. {advice}"
    return str(error) if isinstance(error, UnansweredError) else " ".join(str(error).splitlines())


def main() -> None:
    # A name that the terminal can't show must not end the run.
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    # Searching the imported packages for garbage, on the way and at the exit, takes a seventh of a small fit.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    try:
        run(sys.argv[1:])
    except _FAULTS as error:
        sys.exit(f"aggfit: {in_words(error)}")


def _add_settings(command: argparse.ArgumentParser, keys: Iterable[str]) -> None:
    for key in keys:
        if key in _HEADINGS:
            group = command.add_argument_group(_HEADINGS[key])
        about = ABOUT[key]
        metavar = "|".join(about["choices"]) or about["form"].metavar
        group.add_argument(
            f"--{FLAGS[key]}", dest=key, action="append", metavar=metavar, help=about["meaning"]
        )


def _options(command: str) -> list[str]:
    names = [*FLAGS.values(), "settings", "backend", "jobs"] if command == "fit" else map(FLAGS.get, READING)
    return [f"--{name}" for name in (*names, "out")]


def _path(text: str) -> Path:
    return Path(text).expanduser()


if __name__ == "__main__":
    main()

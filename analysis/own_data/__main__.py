"""What `make fit` runs. Each variable arrives in the environment as AGGFIT_NAME, and becomes a flag."""

import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path

from aggfit_cli.__main__ import FAULTS, in_one_line, prepare_process, run
from aggfit_cli.settings import FLAGS, require_known
from analysis import BUILD

FLAG_OF = {
    flag.upper().replace("-", "_"): flag for flag in (*FLAGS.values(), "settings", "out", "backend", "jobs")
}
_MAKES_OWN = ("ACTIVE_ENV", "BASE_PYTHON", "PYTHON", "SCHEDULER", "SHELL")
_FLAG = re.compile(rf"(?<!\S)--({'|'.join(FLAG_OF.values())})[ =]")


def arguments_from(environment: Mapping[str, str]) -> list[str]:
    """The command line of `aggfit fit` that the variables stand for."""
    typed = environment.get("AGGFIT_TYPED", "").split()
    for name in set(typed) - set(_MAKES_OWN):
        require_known("variable", name, ["DATA", *FLAG_OF])
    variables = {name: value for name in ("DATA", *FLAG_OF) if (value := environment.get(f"AGGFIT_{name}"))}
    if "SAME_SCALE" in typed:  # the one variable for which no value says something
        variables.setdefault("SAME_SCALE", "")
    if "DATA" not in variables:
        raise ValueError("Name your table and the column to explain: make fit DATA=file TARGET=column")
    data = variables.pop("DATA")
    variables.setdefault("OUT", str(BUILD / "fit" / Path(data).stem))
    return ["fit", *(f"--{FLAG_OF[name]}={value}" for name, value in variables.items()), "--", data]


def in_variables(advice: str) -> str:
    """With LOWER=price in place of --lower price."""
    return _FLAG.sub(lambda flag: flag[1].upper().replace("-", "_") + "=", advice)


def main() -> None:
    prepare_process()
    try:
        run(arguments_from(os.environ), tell=lambda text: print(in_variables(text)))
    except FAULTS as error:
        sys.exit(f"make fit: {in_variables(in_one_line(error))}")


if __name__ == "__main__":
    main()

"""Replace the files of a results folder all together or not at all, and lose none that a user wrote.

The new files are made in a hidden folder inside it. Then the old ones are moved there, and the new ones
out. A list of their names exists for just as long as that takes, and says how to undo it.
"""

import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from hashlib import sha256
from itertools import count
from pathlib import Path

from aggfit.core import write_text

_STAGE = ".aggfit-writing"
_UNDER_WAY = "moving.json"
_DIGESTS = ".aggfit-written.json"
"""What we last wrote. Any other content of a file is its user's."""


def require_whole(folder: Path) -> None:
    if (folder / _STAGE / _UNDER_WAY).exists():
        raise ValueError(
            f"A fit is writing to {folder}, or was killed while it did. Wait for it, or run it again."
        )


def prepare(folder: Path, names: Iterable[str]) -> None:
    """Put back what a killed run had moved, and raise unless these files can be replaced."""
    folder.mkdir(parents=True, exist_ok=True)
    with _named_in(folder):
        _undo(folder)
        (folder / _STAGE).mkdir()
        (folder / _STAGE).rmdir()
    for name in names:
        if (folder / name).exists():
            (folder / name).open("r+b").close()  # Windows refuses this for a workbook that is open


@contextmanager
def replacing_all(folder: Path, names: Iterable[str], tell: Callable[[str], None]) -> Iterator[Path]:
    """Yield a folder to make the files in. One of these `names` that isn't made there is removed."""
    names = list(names)
    prepare(folder, names)
    new = folder / _STAGE / "new"
    try:
        with _named_in(folder):
            new.mkdir(parents=True)
            yield new
            kept = _keep_users_files(folder, new, names)
            _swap(folder, new, sorted({*names, *(path.name for path in new.iterdir())}))
    finally:
        with _named_in(folder):
            _undo(folder)
    for name, copy in kept.items():
        tell(f"{folder / name} was not as aggfit left it, so it is kept as {copy}.")


def _keep_users_files(folder: Path, new: Path, names: list[str]) -> dict[str, str]:
    """Add a copy of each to the new files, under a name that no file has."""
    try:
        ours = dict(json.loads((folder / _DIGESTS).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        ours = {}
    made = {path.name: _digest(path) for path in new.iterdir()}
    kept = {}
    for name in sorted({*names, *made}):
        old = folder / name
        if old.exists() and _digest(old) not in (ours.get(name), *made.values()):
            copies = (f"{old.stem}.kept-{number}{old.suffix}" for number in count(1))
            kept[name] = next(copy for copy in copies if not os.path.lexists(folder / copy))
            shutil.copy2(old, new / kept[name])
        if old.exists() and name in made:
            shutil.copymode(old, new / name)
    write_text(new / _DIGESTS, json.dumps(ours | made, indent=1))
    return kept


def _swap(folder: Path, new: Path, names: list[str]) -> None:
    """Every old file leaves before a new one comes, so the folder never shows a mixture."""
    old = folder / _STAGE / "old"
    old.mkdir()
    was_there = {name: os.path.lexists(folder / name) for name in names}
    write_text(folder / _STAGE / _UNDER_WAY, json.dumps(was_there))
    for name in filter(was_there.__getitem__, names):
        (folder / name).replace(old / name)
    for path in list(new.iterdir()):
        path.replace(folder / path.name)
    (folder / _STAGE / _UNDER_WAY).unlink()


def _undo(folder: Path) -> None:
    """Any swap that is unfinished. This can itself be cut short, and begun again."""
    stage = folder / _STAGE
    if (stage / _UNDER_WAY).exists():
        was_there = json.loads((stage / _UNDER_WAY).read_bytes())
        for name in (Path(name).name for name in was_there):
            if os.path.lexists(stage / "old" / name):
                (stage / "old" / name).replace(folder / name)
            elif not was_there.get(name, True):
                (folder / name).unlink(missing_ok=True)
        (stage / _UNDER_WAY).unlink()
    if stage.exists():
        shutil.rmtree(stage)


@contextmanager
def _named_in(folder: Path) -> Iterator[None]:
    """An error names the user's own file or folder, and not one on the stage."""
    try:
        yield
    except OSError as error:
        if error.errno is None:
            raise
        name = Path(error.filename or _STAGE).name
        is_hidden = name.startswith(".") or name in ("new", "old", _UNDER_WAY)
        raise OSError(error.errno, error.strerror, str(folder if is_hidden else folder / name)) from error


def _digest(path: Path) -> str:
    return sha256(path.read_bytes()).hexdigest()

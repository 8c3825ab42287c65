"""Writing output so that a repeated run touches nothing, and keeping what is slow to make again."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from aggfit.core import replacing
from analysis.harness import CACHE


def write(path: Path, content: str | bytes) -> None:
    """Replace the file in one step, unless it already has this content."""
    data = content.encode() if isinstance(content, str) else content
    if not path.is_file() or path.read_bytes() != data:
        with replacing(path) as scratch:
            scratch.write_bytes(data)


def remembered(folder: str, inputs: object, make: Callable[[], bytes]) -> bytes:
    """`make()`, kept in the cache. The repr of `inputs` must tell all that it depends on."""
    path = CACHE / folder / hashlib.sha256(repr(inputs).encode()).hexdigest()[:24]
    with suppress(OSError):
        if content := path.read_bytes():  # a power cut can leave even a renamed file empty
            return content
    content = make()
    with suppress(OSError):  # a cluster's worker may have nowhere to write
        write(path, content)
    return content

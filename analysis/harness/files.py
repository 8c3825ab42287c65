"""Writing output so that a repeated run touches nothing."""

from pathlib import Path

from aggfit.core.atomic import replacing


def write(path: Path, content: str | bytes) -> None:
    """Replace the file in one step, unless it already has this content."""
    data = content.encode() if isinstance(content, str) else content
    if not path.is_file() or path.read_bytes() != data:
        with replacing(path) as scratch:
            scratch.write_bytes(data)

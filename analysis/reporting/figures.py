"""One style for every figure, and files that are the same on every run."""

from base64 import b64encode
from collections.abc import Callable
from io import BytesIO
from pathlib import Path
from typing import TypeVar

import joblib
import matplotlib as mpl
from cycler import cycler
from matplotlib.figure import Figure

from analysis.harness.files import remembered, write

# Okabe and Ito's palette, which survives the common kinds of colour blindness.
COLOURS = ["#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000", "#F0E442"]
MARKERS = ["o", "s", "^", "D", "v", "P", "X", "*"]

_CLEARED = {"pdf": ("CreationDate", "Creator", "Producer"), "png": ("Software",)}
Data = TypeVar("Data")


def use_style() -> None:
    mpl.rcParams.update(
        {
            "axes.prop_cycle": cycler(color=COLOURS),
            "axes.spines.right": False,
            "axes.spines.top": False,
            "axes.titlesize": "medium",
            "figure.constrained_layout.use": True,
            "figure.figsize": (7, 4),
            "image.cmap": "cividis",
            "legend.frameon": False,
            "pdf.fonttype": 42,
            "svg.hashsalt": "aggfit",
        }
    )


def save(stem: Path, figure: Figure, backend: str = "open", *, pdf: bool = True) -> None:
    """Write `stem`.png and perhaps `stem`.pdf. Their metadata hold the backend, but no date or version."""
    for kind in ("png", "pdf") if pdf else ("png",):
        write(stem.with_name(f"{stem.name}.{kind}"), render(figure, kind, backend))


def render(figure: Figure, kind: str, backend: str | None = None) -> bytes:
    """The bytes of a "png" or a "pdf"."""
    content = BytesIO()
    metadata = dict.fromkeys(_CLEARED[kind]) | {"Keywords": backend and f"backend={backend};"}
    figure.savefig(content, format=kind, dpi=150, metadata=metadata)
    return content.getvalue()


def render_once(
    draw: Callable[[Data], Figure], data: Data, kind: str, backend: str | None = None, *, reads: object = None
) -> bytes:
    """`render(draw(data))`, from the cache if the data, the style and the code of this folder are unchanged.

    `draw` must be of this folder. `reads` is whatever else it shows.
    """
    code = [path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))]
    style = {name: mpl.rcParams[name] for name in mpl.rcParams if not name.startswith("backend")}
    drawing = (draw.__module__, draw.__name__, joblib.hash((data, reads)))
    inputs = (drawing, kind, backend, code, style, mpl.__version__)
    return remembered("figures", inputs, lambda: render(draw(data), kind, backend))


def inline(picture: Figure | bytes) -> str:
    """The address of an image that holds the figure, or the PNG, itself."""
    png = picture if isinstance(picture, bytes) else render(picture, "png")
    return f"data:image/png;base64,{b64encode(png).decode()}"

"""What the plots share: a style, a frame, and the way out to SVG."""

import io
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from tracked_harness.shared_state import caught_warnings
from tracked_harness.text import printable, shorten

WIDTH = 8.0
# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
BLUE, GREEN, GREY = COLOURS[0], COLOURS[2], "#777777"
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "tracked-harness",
    "text.parse_math": False,
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
}
_DRAWING = threading.RLock()


@contextmanager
def house_style() -> Iterator[None]:
    # The reader's browser draws the text, so a glyph that our font lacks is no problem.
    with _DRAWING, matplotlib.rc_context(), caught_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)
        yield


def label(name: object, width: int = 36) -> str:
    return shorten(printable(name), width)


def room_for(labels: Sequence[str]) -> float:
    """Inches. Estimated, because a layout engine would draw everything twice."""
    return 0.3 + 0.082 * max((len(text) + sum(ord(letter) > 0x2E7F for letter in text) for text in labels), default=0)


def frame(
    height: float,
    xlabel: str,
    ylabel: str = "",
    width: float = WIDTH,
    left: float = 0.85,
    right: float = 0.25,
    bottom: float = 0.55,
) -> Axes:
    figure = Figure(figsize=(width, height))
    axes = figure.add_axes((left / width, bottom / height, 1 - (left + right) / width, 1 - (bottom + 0.25) / height))
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
    axes.set_xlabel(xlabel)
    axes.xaxis.set_label_coords(0.5, 0.2 / height, transform=figure.transFigure)
    axes.xaxis.label.set_x((left + (width - left - right) / 2) / width)
    axes.set_ylabel(ylabel)
    axes.yaxis.set_label_coords(
        0.2 / width, (bottom + (height - bottom - 0.25) / 2) / height, transform=figure.transFigure
    )
    axes.set_title("", y=1)  # a fixed place spares a measuring pass
    return axes


def named_rows(names: Sequence[str], xlabel: str, right: float = 0.25) -> Axes:
    """A frame with a row for each name, the first on top."""
    labels = [label(name) for name in names]
    axes = frame(0.9 + 0.24 * max(len(names), 2), xlabel, left=room_for(labels), right=right)
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.4, -0.6)
    return axes


def to_svg(axes: Axes) -> str:
    text = io.StringIO()
    figure = axes.get_figure(root=True)
    assert figure is not None
    figure.savefig(text, format="svg", metadata={"Date": None, "Creator": None, "Format": None, "Type": None})
    return text.getvalue()[text.getvalue().index("<svg") :]

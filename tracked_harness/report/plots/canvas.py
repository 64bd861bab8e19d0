"""What the plots share: a style, a frame, and the way out to SVG."""

import io
import math
import textwrap
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Affine2D

from tracked_harness.shared_state import caught_warnings
from tracked_harness.text import printable, shorten

WIDTH = 4.6  # inches: legible on a phone, and two abreast on a page
_TOP, _KEY_ROW = 0.4, 0.19
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "tracked-harness",
    "text.parse_math": False,
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-5, 7),
    "legend.frameon": False,
}
_DRAWING = threading.RLock()


class NotebookFigure(Figure):
    """A notebook shows a plain Figure only once pyplot has been used, and pyplot would keep it alive."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        with house_style():
            self.savefig(image, format="png", dpi=120)
        return image.getvalue()


@dataclass(frozen=True)
class Plot:
    axes: Axes
    note: str = ""  # how to read it, and whatever it leaves out

    @property
    def title(self) -> str:
        return self.axes.get_title()

    @property
    def figure(self) -> Figure:
        figure = self.axes.get_figure(root=True)
        assert figure is not None
        return figure

    def write_below(self, caption: str) -> None:
        """Makes room for the caption, for a figure that stands without its page."""
        figure = self.figure
        width, height = figure.get_size_inches()
        lines = textwrap.wrap(caption, int(width / 0.062))
        extra = 0.15 * len(lines) + 0.1 * bool(lines)
        lifted = Affine2D().scale(1, height / (height + extra)).translate(0, extra / (height + extra))
        figure.set_size_inches(width, height + extra)
        self.axes.set_position(self.axes.get_position().transformed(lifted))
        figure.text(0.05 / width, 0.05 / (height + extra), "\n".join(lines), size=7.5, color="#555555", va="bottom")

    @cached_property
    def svg(self) -> str:
        text = io.StringIO()
        self.figure.savefig(text, format="svg", metadata={"Date": None, "Creator": None, "Format": None, "Type": None})
        return text.getvalue()[text.getvalue().index("<svg") :]


@contextmanager
def house_style() -> Iterator[None]:
    # The reader's browser draws the text, so a glyph that our font lacks is no problem.
    with _DRAWING, matplotlib.rc_context(), caught_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)
        yield


def label(name: object, width: int = 32) -> str:
    return shorten(printable(name), width)


def room_for(labels: Sequence[str]) -> float:
    """Inches. Estimated, because a layout engine would draw everything twice."""
    return 0.3 + 0.078 * max((len(text) + sum(ord(letter) > 0x2E7F for letter in text) for text in labels), default=0)


def frame(
    title: str,
    height: float,
    xlabel: str,
    ylabel: str = "",
    left: float = 0.9,
    right: float = 0.3,
    bottom: float = 0.55,
    key: Sequence[str] = (),
) -> Axes:
    """`height` is that of the axes alone. `key` lists the labels that `add_key` will put below them."""
    width = max(WIDTH, left + right + 2.8, 1.15 * room_for([title]))
    below = _KEY_ROW * math.ceil(len(key) / _key_columns(key)) + 0.1 * bool(key)
    whole, wide = below + bottom + height + _TOP, width - left - right
    figure = NotebookFigure(figsize=(width, whole))
    axes = figure.add_axes((left / width, (below + bottom) / whole, wide / width, height / whole))
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
    # Fixed places spare a measuring pass.
    middle = min(left + wide / 2, width - room_for([xlabel]) / 2)
    axes.set_xlabel(xlabel)
    axes.xaxis.set_label_coords((middle - left) / wide, (0.25 - bottom) / height)
    axes.set_ylabel(ylabel)
    axes.yaxis.set_label_coords((0.2 - left) / wide, 0.5)
    axes.set_title(title, x=(0.05 - left) / wide, y=1, pad=12, ha="left", fontsize=9.5, fontweight="bold")
    return axes


def _key_columns(labels: Sequence[str]) -> int:
    return max(1, int(WIDTH / (room_for(labels) + 0.25)))


def add_key(axes: Axes, marks: Sequence[Artist], labels: Sequence[str]) -> None:
    box = axes.get_position()
    height = box.height * axes.figure.bbox.height / axes.figure.dpi
    axes.legend(
        marks,
        labels,
        loc="upper center",
        bbox_to_anchor=((0.5 - box.x0) / box.width, axes.xaxis.label.get_position()[1] - 0.18 / height),
        ncols=_key_columns(labels),
        borderaxespad=0,
        columnspacing=1,
        handlelength=1.5,
        labelspacing=0.4,
    )


def named_rows(title: str, names: Sequence[str], xlabel: str, right: float = 0.3) -> Axes:
    """A frame with a row for each name, the first on top."""
    labels = [label(name) for name in names]
    axes = frame(title, 0.1 + 0.24 * max(len(names), 2), xlabel, left=room_for(labels), right=right)
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(max(len(labels), 1) - 0.4, -0.6)
    return axes

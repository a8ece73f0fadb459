"""The model-independent primitives that the player draws. The JavaScript reads their class and field names.

All text is plain. An array object that several frames share is serialized once.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

# A palette index, or "ink", "muted" or "paper" from the theme.
type Colour = int | str
# One colour, an array of palette indices (-1 is muted), or N×3 bytes from `palette.blend_colours`.
type Colours = Colour | np.ndarray
type Values = np.ndarray | Sequence[float]


@dataclass(frozen=True)
class Dots:
    """Scatter points. `x`, `y` and per-point arrays have shape (n_points,)."""

    x: Values
    y: Values
    colour: Colours = "ink"
    size: float = 6  # diameter in pixels
    shape: int | np.ndarray = 0  # see `palette.get_shape`; use the component index, so colour is not the only cue
    opacity: float = 0.8
    hollow: bool = False


@dataclass(frozen=True)
class Line:
    """A polyline. `x` and `y` have shape (n_points,)."""

    x: Values  # NaN breaks the line
    y: Values
    colour: Colour = "ink"
    width: float = 2
    dashed: bool = False
    opacity: float = 1
    fill: float = 0  # the fill opacity of the closed path


@dataclass(frozen=True)
class Bars:
    """Axis-aligned rectangles. Each coordinate has shape (n_bars,)."""

    x0: Values
    x1: Values
    y0: Values
    y1: Values
    colour: Colours = "muted"
    opacity: float = 1


@dataclass(frozen=True)
class Image:
    """A raster image that covers a rectangle in data coordinates."""

    pixels: np.ndarray  # RGBA bytes of shape (n_rows, n_columns, 4); row 0 is at y0
    x0: float
    x1: float
    y0: float
    y1: float
    smooth: bool = True


@dataclass(frozen=True)
class Labels:
    """Text labels. `x`, `y` and `text` have shape (n_labels,)."""

    x: Values
    y: Values
    text: Sequence[str]
    colour: Colours = "ink"
    size: float = 13
    align: str = "center"  # or "left" or "right"


@dataclass(frozen=True)
class Badges:
    """Each component's number, on a disc of its colour. The player separates overlapping discs."""

    x: Values
    y: Values
    components: np.ndarray


@dataclass(frozen=True)
class Card:
    """A ranked list of words, each over a bar."""

    title: str
    colour: int
    words: Sequence[str]
    weights: Values  # from 0 to 1


@dataclass(frozen=True)
class ColouredText:
    """Text segments, each with a palette index, or -1 for none."""

    pieces: Sequence[str]
    colours: np.ndarray


type Mark = Dots | Line | Bars | Image | Labels | Badges


@dataclass(frozen=True)
class Axis:
    """An axis with the fixed range from `low` to `high`."""

    title: str
    low: float
    high: float
    ticks: Sequence[tuple[float, str]] | None = None  # None is automatic; empty hides the axis


@dataclass(frozen=True)
class LegendEntry:
    """An entry of a legend."""

    text: str
    colour: Colour
    symbol: str = "dot"  # or "ring", "line" or "dashes"
    shape: int = 0


@dataclass(frozen=True)
class Plot:
    """A panel with fixed axes. Each frame fills it with marks, drawn in order."""

    title: str
    x: Axis
    y: Axis
    legend: Sequence[LegendEntry] = ()
    square: bool = False  # equal scales on both axes


@dataclass(frozen=True)
class Cards:
    """A panel that each frame fills with `Card`s. A click on a word goes to the page's `on_word_click`."""

    title: str


@dataclass(frozen=True)
class Passage:
    """A panel that each frame fills with one `ColouredText`."""

    title: str


type Panel = Plot | Cards | Passage
type Content = Sequence[Mark] | Sequence[Card] | ColouredText

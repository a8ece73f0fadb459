"""The contents of a tab as data, which the app and the offline report both render.

All text is plain and appears literally, except in `Maths`, which never holds the user's text.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from bayes_ui.forms.controls import Control
from bayes_ui.rendering.marks import ColouredText


@dataclass(frozen=True)
class Heading:
    """A section heading."""

    text: str


@dataclass(frozen=True)
class Paragraph:
    """A paragraph.

    Attributes
    ----------
    text : str
    tone : {"plain", "aside", "info", "good", "warning", "error"}
    """

    text: str
    tone: str = "plain"


@dataclass(frozen=True)
class Maths:
    """Markdown with LaTeX between dollar signs."""

    markdown: str


@dataclass(frozen=True)
class Metrics:
    """Formatted summary values, by label."""

    values: Mapping[str, str]


@dataclass(frozen=True)
class Table:
    """A table. Every table of Results is also exported to the workbook.

    Attributes
    ----------
    title : str
    frame : DataFrame
        With unrounded numbers, which the renderer formats. Its index is not shown.
    caption : str
    contains_rows : bool
        Whether it includes the user's rows, and so is omitted from an analysis that is saved without data.
    """

    title: str
    frame: pd.DataFrame
    caption: str = ""
    contains_rows: bool = False


@dataclass(frozen=True)
class Chart:
    """A static Plotly chart."""

    title: str
    figure: Mapping[str, Any]  # from `charts.build_figure`
    caption: str = ""


@dataclass(frozen=True)
class Quote:
    """A document, or part of one, with coloured words."""

    title: str
    text: ColouredText


@dataclass(frozen=True)
class Button:
    """A button that applies `settings`. The report omits it."""

    label: str
    settings: Mapping[str, Any]


@dataclass(frozen=True)
class PageLink:
    """A button that opens the page at `url_path` with the same upload, and applies `settings`. The report omits it."""

    label: str
    url_path: str
    settings: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Shortcut:
    """A second widget, without a visible label, for a sidebar control. `control.default` is its current value."""

    control: Control


@dataclass(frozen=True)
class Notice:
    """A message with action buttons. The report includes only the message."""

    paragraph: Paragraph
    buttons: Sequence[Button | PageLink | Shortcut] = ()


@dataclass(frozen=True)
class Row:
    """Blocks side by side."""

    blocks: Sequence[Block]


@dataclass(frozen=True)
class Sections:
    """Block builders, by section title. The app calls only the selected one, and the report calls all."""

    key: str
    parts: Mapping[str, Callable[[], Iterable[Block]]]


# A control is a view setting: once it has been yielded, the fit's settings hold its value.
type Content = Heading | Paragraph | Maths | Metrics | Table | Chart | Quote
type Block = Content | Button | PageLink | Shortcut | Notice | Row | Sections | Control

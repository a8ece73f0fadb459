"""The player's scenes: each topic's top words or image, and one document coloured by topic assignment."""

import math
from collections.abc import Sequence

import numpy as np

from bayes_core.data.text.documents import DocumentReader
from bayes_core.data.text.sources import get_file_label
from bayes_core.i18n import tr
from bayes_core.models.lda import TopicState
from bayes_core.topics.documents import find_token_indices
from bayes_ui.app.page import Fit, Scene
from bayes_ui.models.lda.summaries import get_topic_names
from bayes_ui.rendering import palette
from bayes_ui.rendering.marks import (
    Axis,
    Card,
    Cards,
    ColouredText,
    Content,
    Dots,
    Image,
    Labels,
    Line,
    Mark,
    Panel,
    Passage,
    Plot,
)

_MAX_PASSAGE_LENGTH = 1_200
_X_SPACING, _Y_SPACING = 1.2, 1.45  # between images of side 1
_GOLDEN_ANGLE = 2.39996
_GREY_RGB = list(bytes.fromhex(palette.GREY[1:]))


def build_scene(fit: Fit) -> Scene:
    return BarScene(fit) if "grid" in fit.dataset.source.truth else WordScene(fit)


def _get_short_names(fit: Fit) -> list[str]:
    """Return the topics' names. A marked one drops the word "Topic", so that its mark fits a card."""
    names, caveats = get_topic_names(fit), fit.estimator.get_component_caveats()
    return [name.removeprefix(tr("Topic") + " ") if topic in caveats else name for topic, name in enumerate(names)]


class WordScene:
    def __init__(self, fit: Fit) -> None:
        dataset, row = fit.dataset, int(fit.tracked_rows[0])
        self._names = _get_short_names(fit)
        self._words = np.array(dataset.columns, dtype=object)
        document = DocumentReader(dataset).read_document(dataset.rows[row], _MAX_PASSAGE_LENGTH)
        self._pieces, self._token_indices = document.pieces, find_token_indices(document, dataset.X, row)
        index = int(dataset.rows[row])
        label = get_file_label(dataset.source, index) or tr(t"Row {dataset.source.get_row_number(index):,}")
        self.panels: Sequence[Panel] = (
            Cards(tr("Each topic's likeliest words")),
            Passage(tr(t"{label}, with each word's topic")),
        )
        held_out_count = len(dataset.rows) - len(fit.fitted_rows)
        held_out = tr(t" ({held_out_count:,} more are held out to score the race)") if held_out_count else ""
        start = tr("The run refines a first estimate of the topics.") + " " if fit.estimator.has_informed_start else ""
        self.note = tr(
            t"{len(fit.fitted_rows):,} documents{held_out} and {len(dataset.columns):,} different words. {start}"
            t"Click a word to make it a stop word and refit."
        )

    def build_frame(self, state: TopicState, earlier: Sequence[TopicState]) -> Sequence[Content]:
        words = self._words[state.top_words].tolist()
        weights = state.top_probabilities / state.top_probabilities[:, :1]
        cards = [Card(name, topic, words[topic], weights[topic]) for topic, name in enumerate(self._names)]
        colours = np.where(self._token_indices < 0, -1, state.tracked_rows[0][self._token_indices].astype(np.int16))
        return cards, ColouredText(self._pieces, colours)


class BarScene:
    """The scene for `bars` data, where each word is a pixel and each topic an image."""

    def __init__(self, fit: Fit) -> None:
        dataset, truth = fit.dataset, fit.dataset.source.truth
        self._side = len(truth["grid"])
        self._pixels = np.array([truth["words"].tolist().index(word) for word in dataset.columns])
        names = _get_short_names(fit)
        self._fitted_grid = _ImageGrid(len(names), self._side)
        true_grid = _ImageGrid(len(truth["components"]), self._side)
        self._titles = self._fitted_grid.build_titles(names)
        self._true_marks = true_grid.build_marks(truth["components"], np.full((2 * self._side, 3), _GREY_RGB))

        document = dataset.X[fit.tracked_rows[:1]]
        self._token_positions = _compute_token_positions(self._pixels[document.indices], document.data, self._side)
        self._grid_lines = _build_grid_lines(self._side)
        axis = Axis("", -0.05, self._side + 0.05, ())
        self.panels: Sequence[Panel] = (
            self._fitted_grid.build_plot(tr("Each topic as a picture: the stronger a pixel, the likelier its word")),
            true_grid.build_plot(tr("The true topics")),
            Plot(tr("One document's words"), axis, axis, square=True),
        )
        self.note = tr(t"Each of {len(fit.fitted_rows):,} documents is a bag of pixels from a few rows and columns.")

    def build_frame(self, state: TopicState, earlier: Sequence[TopicState]) -> Sequence[Content]:
        assert state.components is not None
        images = np.zeros((len(state.components), self._side**2))
        images[:, self._pixels] = state.components
        topics = state.tracked_rows[0].astype(np.int16)
        dots = Dots(*self._token_positions, colour=topics, shape=topics, size=6, opacity=1)
        document: list[Mark] = [self._grid_lines, dots]
        return [*self._fitted_grid.build_marks(images, palette.RGB), self._titles], self._true_marks, document


class _ImageGrid:
    """A layout of square images, with an aspect ratio of about 2."""

    def __init__(self, n_images: int, side: int) -> None:
        self._side = side
        n_rows = max(round(math.sqrt(n_images / 2.4)), 1)
        self._n_columns = math.ceil(n_images / n_rows)
        row, column = np.divmod(np.arange(n_images), self._n_columns)
        self._x, self._y = _X_SPACING * column, -_Y_SPACING * row
        x, y = self._x[:, None] + [0, 1, 1, 0, 0, np.nan], self._y[:, None] + [0, 0, 1, 1, 0, np.nan]
        self._outlines = Line(x.ravel(), y.ravel(), "muted", 1)

    def build_plot(self, title: str) -> Plot:
        x, y = Axis("", -0.1, self._x.max() + 1.1, ()), Axis("", self._y.min() - 0.1, 1.35, ())
        return Plot(title, x, y, square=True)

    def build_titles(self, names: Sequence[str]) -> Labels:
        if self._n_columns > 7:
            names = [str(number) for number in range(1, len(names) + 1)]
        return Labels(self._x + 0.5, self._y + 1.15, [name if len(name) <= 14 else f"{name[:13]}…" for name in names])

    def build_marks(self, images: np.ndarray, colours: np.ndarray) -> list[Mark]:
        n_images, side = len(images), self._side
        pixels = np.empty((n_images, side, side, 4), dtype=np.uint8)
        pixels[..., :3] = colours[:n_images, None, None]
        pixels[..., 3] = 255 * np.minimum(side * images, 1).reshape(n_images, side, side)  # a true bar is opaque
        corners = zip(pixels, self._x.tolist(), self._y.tolist(), strict=True)
        return [*(Image(image, x, x + 1, y, y + 1, smooth=False) for image, x, y in corners), self._outlines]


def _compute_token_positions(pixels: np.ndarray, counts: np.ndarray, side: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each token's x and y, on a spiral from the centre of its pixel."""
    rows, columns = np.divmod(pixels.repeat(counts), side)
    index = np.concatenate([np.arange(count) for count in counts])
    radius = 0.42 * np.sqrt(index / counts.max())
    return columns + 0.5 + radius * np.cos(_GOLDEN_ANGLE * index), rows + 0.5 + radius * np.sin(_GOLDEN_ANGLE * index)


def _build_grid_lines(side: int) -> Line:
    fixed, varying = np.arange(side + 1.0).repeat(3), np.tile([0, side, np.nan], side + 1)
    return Line(np.concatenate([fixed, varying]), np.concatenate([varying, fixed]), "muted", 1, opacity=0.5)

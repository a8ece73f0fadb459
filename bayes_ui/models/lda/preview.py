"""The preview of text preprocessing."""

from collections.abc import Iterator
from typing import cast
from weakref import WeakKeyDictionary

import numpy as np

from bayes_core.data.dataset import Dataset
from bayes_core.data.text import TextRecipe
from bayes_core.data.text.collocations import Collocation, suggest_phrases
from bayes_core.data.text.documents import DocumentReader, count_dropped_words
from bayes_core.data.text.sources import get_file_label
from bayes_core.i18n import tr
from bayes_core.topics.documents import compute_lengths, select_sample_document
from bayes_ui.forms.controls import Number, Settings
from bayes_ui.models.lda.controls import add_phrases, is_real_text
from bayes_ui.rendering.blocks import Block, Button, Heading, Metrics, Paragraph, Quote, Row, Table
from bayes_ui.rendering.marks import ColouredText

_MAX_PREVIEW_LENGTH = 3_000
_SUGGESTION_CACHE: WeakKeyDictionary[Dataset, list[Collocation]] = WeakKeyDictionary()


def build_preview(dataset: Dataset, settings: Settings) -> Iterator[Block]:
    yield Heading(tr("From text to words"))
    yield Metrics(
        {
            tr("Words counted"): f"{dataset.X.sum():,}",
            tr("Different words"): f"{len(dataset.columns):,}",
            tr("Words in the median document"): f"{np.median(compute_lengths(dataset.X)):,.0f}",
        }
    )
    if is_real_text(settings):
        yield from build_phrase_suggestions(dataset, settings)
    row_numbers = (
        np.arange(1, len(dataset.source.frame) + 1)
        if dataset.source.row_numbers is None
        else dataset.source.row_numbers
    )
    yield Number(
        "preview_row",
        tr("Row to preview"),
        int(row_numbers[dataset.rows[select_sample_document(dataset.X)]]),
        tr("Any row, including one that was left empty."),
        low=int(row_numbers[0]),
        high=int(max(row_numbers[-1], row_numbers[0] + 1)),
        number_input=True,
        private=True,
    )
    row_index = min(int(np.searchsorted(row_numbers, settings["preview_row"])), len(row_numbers) - 1)
    document = DocumentReader(dataset).read_document(row_index, _MAX_PREVIEW_LENGTH)
    words = [dataset.columns[column] for column in document.columns if column >= 0]
    after = ColouredText([" · ".join(words) or tr("(no words)")], np.array([-1]))
    before = ColouredText(document.pieces, np.where(document.columns >= 0, 0, -1))
    if label := get_file_label(dataset.source, row_index):
        yield Paragraph(label, "aside")
    yield Row([Quote(tr("Before, with the counted words marked"), before), Quote(tr("After"), after)])
    for title, dropped in (
        (tr("Dropped from this row"), count_dropped_words(dataset, row_index, max_words=60)),
        (tr("Dropped from all rows"), count_dropped_words(dataset)),
    ):
        yield (
            Table(title, dropped, contains_rows=True) if len(dropped) else Paragraph(tr(t"{title}: no words."), "aside")
        )
    if is_real_text(settings):
        yield from _build_stop_list(dataset)


def build_phrase_suggestions(dataset: Dataset, settings: Settings) -> Iterator[Block]:
    """Yield a button for each collocation, which adds it to the phrases."""
    if dataset not in _SUGGESTION_CACHE:
        _SUGGESTION_CACHE[dataset] = suggest_phrases(dataset)
    if suggestions := _SUGGESTION_CACHE[dataset]:
        yield Paragraph(tr("Suggested phrases, with their uses. Click one to count it as a single word."), "aside")
        buttons = [Button(f"{text} ({count:,})", add_phrases(settings, [text])) for text, count in suggestions]
        if len(suggestions) > 1:
            buttons.append(Button(tr("Add them all"), add_phrases(settings, [text for text, _ in suggestions])))
        yield Row(buttons)


def _build_stop_list(dataset: Dataset) -> Iterator[Block]:
    recipe = cast(TextRecipe, dataset.recipe)
    spellings = dict(recipe.spellings)
    if words := sorted({spellings.get(word, word) for word in recipe.create_term_filter().standard_stop_words}):
        yield Quote(tr("The language's usual stop words"), ColouredText([tr(", ").join(words)], np.array([-1])))
        hint = tr("To count one, add it to “Usual stop words to keep”, under “More about the words” in the sidebar.")
        yield Paragraph(hint, "aside")

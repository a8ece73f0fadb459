"""Mapping of counted words back to their positions in the source text, and summaries of dropped words."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
import pandas as pd

from bayes_core.data.dataset import Dataset
from bayes_core.data.text.languages import preprocess_texts
from bayes_core.data.text.phrases import join_phrases
from bayes_core.data.text.recipe import TextRecipe
from bayes_core.data.text.term_filter import PUNCTUATION
from bayes_core.data.text.tokens import encode_spans
from bayes_core.i18n import tr


@dataclass(frozen=True, eq=False)
class Document:
    """A text, split into counted words and the text between them.

    Attributes
    ----------
    pieces : list of str
        Their concatenation is the text.
    columns : ndarray of shape (n_pieces,)
        Each piece's column of X, or -1 if it is not counted.
    """

    pieces: list[str]
    columns: np.ndarray

    @property
    def text(self) -> str:
        return "".join(self.pieces)

    def truncate(self, max_length: int) -> Document:
        """Keep the leading pieces that fit in `max_length` characters, and append an ellipsis if any are dropped."""
        n_pieces = int(np.searchsorted(np.cumsum([len(piece) for piece in self.pieces]), max_length, side="right"))
        if n_pieces == len(self.pieces):
            return self
        return Document([*self.pieces[:n_pieces], " …"], np.append(self.columns[:n_pieces], -1))


class DocumentReader:
    """Tokenises single documents of a text dataset with its recipe. Not thread-safe.

    Parameters
    ----------
    dataset : Dataset
        The result of `TextRecipe.prepare`. A `row_index` refers to the rows of its source.
    """

    def __init__(self, dataset: Dataset) -> None:
        self._recipe = cast(TextRecipe, dataset.recipe)
        self._cells = dataset.source.frame[self._recipe.column]
        self._filter = self._recipe.create_term_filter()
        self.uses_spaces = self._filter.tokenizer.uses_spaces

    def read_text(self, row_index: int) -> str:
        cell = self._cells.iloc[row_index : row_index + 1]
        return str(preprocess_texts(cell, self._recipe.language, self._recipe.revision).iloc[0])

    def read_document(self, row_index: int, max_length: int | None = None) -> Document:
        """Return the document at `row_index`, truncated to `max_length` characters if given."""
        text = self.read_text(row_index)
        if max_length is None:
            return self._segment_text(text)
        return self._segment_text(text[: max_length + 200]).truncate(max_length)  # 200 more, to complete the last word

    def find_column(self, text: str) -> int | None:
        """Return the column of the word that `text` is a form of, or None if it is not counted."""
        if text in self._recipe.word_columns:
            return self._recipe.word_columns[text]
        columns = [column for column in self._segment_text(text).columns.tolist() if column >= 0]
        return columns[0] if len(columns) == 1 else None

    def read_until_word(self, row_index: int, column: int) -> Document:
        """Return a prefix of the document that contains the word `column`, without tokenising all of a long text."""
        max_length, length = 4_000, len(self.read_text(row_index))
        while column not in (document := self.read_document(row_index, max_length)).columns and max_length < length:
            max_length *= 4
        return document

    def _segment_text(self, text: str) -> Document:
        spans = self._filter.tokenizer.find_spans(text)
        tokens, is_start = join_phrases(encode_spans(spans), self._filter.phrases)
        words = [None if self._filter.get_drop_reason(term) else self._filter.get_word(term) for term in tokens.terms]
        term_columns = [-1 if word is None else self._recipe.word_columns.get(word, -1) for word in words]
        bounds = [*np.flatnonzero(is_start).tolist(), len(spans)]
        pieces, columns, previous_end = [], [], 0
        for code, first, next_first in zip(tokens.codes.tolist(), bounds, bounds[1:], strict=False):
            if term_columns[code] >= 0:
                start, end = spans[first].start, spans[next_first - 1].end
                pieces += [text[previous_end:start], text[start:end]]
                columns += [-1, term_columns[code]]
                previous_end = end
        return Document([*pieces, text[previous_end:]], np.array([*columns, -1]))


def count_dropped_words(dataset: Dataset, row_index: int | None = None, max_words: int = 15) -> pd.DataFrame:
    """Summarise the dropped words.

    Parameters
    ----------
    dataset : Dataset
        The result of `TextRecipe.prepare`.
    row_index : int, optional
        A row of the source. By default, all rows.
    max_words : int, default=15
        The number of examples for each reason.

    Returns
    -------
    DataFrame of shape (n_reasons, 3)
        The reason, its token count and its most frequent words.
    """
    recipe = cast(TextRecipe, dataset.recipe)
    selection = replace(recipe, vocabulary=()).select_terms(dataset.source)
    if selection.vocabulary != recipe.vocabulary:  # the vocabulary was learned from another source
        selection = recipe.select_terms(dataset.source)
    tokens = selection.tokens
    indices = slice(None) if row_index is None else slice(*tokens.offsets[row_index : row_index + 2])
    term_counts = np.bincount(tokens.codes[indices])
    dropped: dict[str, Counter[str]] = defaultdict(Counter)
    for code in np.flatnonzero(term_counts).tolist():
        if (reason := selection.reasons[code]) not in ("", PUNCTUATION):
            dropped[reason][tokens.terms[code].surface] += int(term_counts[code])
    rows = []
    for reason, words in sorted(dropped.items(), key=lambda item: -item[1].total()):
        examples = ", ".join(word for word, _ in words.most_common(max_words))
        rows.append((reason, words.total(), f"{examples}, …" if len(words) > max_words else examples))
    return pd.DataFrame(rows, columns=[tr("Reason"), tr("Times"), tr("Commonest")])

"""Conversion of a text column to a document-term matrix, with a reason for each dropped term."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from bayes_core import limits
from bayes_core.data.dataset import Dataset, Source
from bayes_core.data.schema import ColumnFormat, Schema
from bayes_core.data.splitting import RandomSplitter
from bayes_core.data.text.detection import get_language_warnings
from bayes_core.data.text.forms import find_names, find_spellings
from bayes_core.data.text.japanese import DEFAULT_PARTS_OF_SPEECH
from bayes_core.data.text.languages import create_tokenizer, to_strings, tokenize
from bayes_core.data.text.phrases import join_phrases
from bayes_core.data.text.term_filter import TermFilter
from bayes_core.data.text.tokens import (
    HAN,
    KANA,
    REVISION,
    Kind,
    Tokens,
    compute_offsets,
)
from bayes_core.errors import InputError, Note, Remedy
from bayes_core.i18n import format_list, format_quoted_list, quote_text, tr
from bayes_core.runtime.progress import Progress, silent

_TOO_RARE, _TOO_COMMON = tr("In too few documents"), tr("In too many documents")
_OVER_LIMIT, _OUT_OF_VOCABULARY = tr("Beyond the size of the vocabulary"), tr("Not in the vocabulary")
_LIST_LABELS = {
    "stop_words": tr("Your stop words"),
    "kept_words": tr("Usual stop words to keep"),
    "phrases": tr("Phrases to keep whole"),
    "synonyms": tr("Synonyms"),
}
_MAX_TYPED_ENTRIES = 10  # more unmatched stop words than this come from a general-purpose list, and are no mistake
# Commas, semicolons, tabs, line breaks, ideographic spaces, and any space between two Japanese or Chinese characters.
_ENTRY_SEPARATOR = re.compile(rf"[,;、，；\r\n\t\u3000]|(?<=[{HAN}{KANA}]) +(?=[{HAN}{KANA}])")


class TermSelection(NamedTuple):
    """A tokenised column, its word counts, and the drop reason of each term."""

    tokens: Tokens
    reasons: list[str]  # by term code; "" if the term is counted
    vocabulary: tuple[str, ...]
    counts: sparse.csr_array  # shape (n_source_rows, n_words)
    note: str
    columns: np.ndarray  # by term code: the index into `vocabulary`, or -1
    term_filter: TermFilter
    recipe: TextRecipe  # with everything that was learned from the source


class TextDataset(Dataset):
    @property
    def truth(self) -> dict[str, np.ndarray]:
        """The source's truth, with any true topics restricted to the vocabulary."""
        truth = super().truth
        if "words" in truth:
            truth["components"] = reindex_topics(truth["components"], truth.pop("words").tolist(), self.columns)
        return truth


@dataclass(frozen=True)
class TextRecipe:
    """The settings that convert a column of text to word counts.

    Parameters
    ----------
    column : str
        The column with one document per row.
    language : str, default="en"
        A key of `bayes_core.data.text.languages.LANGUAGES`.
    parts_of_speech : tuple of str, default=("noun", "name", "adjective")
        The parts of speech to count, for Japanese.
    standard_stop_words : bool, default=True
        Whether to drop the language's standard stop words.
    stop_words : tuple of str
        Additional words to drop, in any inflection.
    phrases : tuple of str
        Word sequences to count as one word.
    least_documents : int, optional
        The minimum document frequency of a word. By default 1 to 5, depending on the number of documents.
    most_percent : float, optional
        The maximum document frequency, in percent. By default 70, or 100 for a small corpus or vocabulary.
    most_words : int, default=20000
        The maximum vocabulary size.
    vocabulary : tuple of str
        Set by `prepare`. If non-empty, it replaces the three limits above.
    revision : int
        The version of the tokenisation rules.
    schema : Schema
        Set by `prepare`: the format in which `column` is parsed from new files.
    kept_words : tuple of str
        Standard stop words to count nevertheless.
    synonyms : tuple of tuple of str
        Groups of words or phrases. Each group is counted as its first member.
    names : tuple of str
        Set by `prepare`: English proper names that are not lemmatised, such as "gates".
    spellings : tuple of (str, str)
        Set by `prepare`: normalised Japanese or Chinese words, each with its most frequent written form.
    frequency_limits : tuple of (int, float), optional
        Set by `prepare`: the values that were used for `least_documents` and `most_percent`.
    """

    column: str
    language: str = "en"
    parts_of_speech: tuple[str, ...] = DEFAULT_PARTS_OF_SPEECH
    standard_stop_words: bool = True
    stop_words: tuple[str, ...] = ()
    phrases: tuple[str, ...] = ()
    least_documents: int | None = None
    most_percent: float | None = None
    most_words: int = 20_000
    vocabulary: tuple[str, ...] = field(default=(), repr=False)
    revision: int = REVISION
    schema: Schema = field(default_factory=dict, compare=False, repr=False)
    kept_words: tuple[str, ...] = ()
    synonyms: tuple[tuple[str, ...], ...] = ()
    names: tuple[str, ...] = field(default=(), repr=False)
    spellings: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    frequency_limits: tuple[int, float] | None = field(default=None, repr=False)

    def prepare(self, source: Source, progress: Progress = silent) -> Dataset:
        """Count the words of each document.

        Parameters
        ----------
        source : Source
        progress : callable, optional
            Called with the completed fraction and a message.

        Returns
        -------
        Dataset
            `X` is a CSR matrix of shape (n_documents, n_words), without empty documents. `columns` is the
            vocabulary, and `recipe` is a copy of this recipe with that vocabulary.
        """
        selection = self.select_terms(source, progress)
        has_words = np.diff(selection.counts.indptr) > 0
        if not has_words.any():
            raise self._create_empty_error(selection)
        rows, empty = np.flatnonzero(has_words), np.flatnonzero(~has_words)
        is_blank = (to_strings(source.frame[self.column].iloc[empty]).str.strip() == "").to_numpy(dtype=bool)
        excluded_rows = {tr("No text"): empty[is_blank], tr("No words left after cleaning"): empty[~is_blank]}
        excluded_rows = {reason: indices for reason, indices in excluded_rows.items() if len(indices)}
        notes: list[str] = [] if source.truth else [*get_language_warnings(source.frame[self.column], self.language)]
        notes += [selection.note, *(() if self.vocabulary else _report_unmatched_entries(selection))]
        if len(rows) < 10 and not self.vocabulary:
            notes += [tr("Topics come from differences between documents, and there are few. Split them into parts.")]
        schema = {self.column: replace(source.schema.get(self.column, ColumnFormat()), type="text")}
        return TextDataset(
            source=source,
            recipe=replace(selection.recipe, schema=self.schema or schema),
            X=selection.counts[rows] if len(empty) else selection.counts,
            columns=selection.vocabulary,
            rows=rows,
            held_out=RandomSplitter().create_held_out_mask(len(rows)),
            excluded_rows=excluded_rows,
            notes=tuple(notes),
        )

    def create_term_filter(self) -> TermFilter:
        return TermFilter(
            create_tokenizer(self.language, self.revision),
            self.revision,
            parts_of_speech=self.parts_of_speech,
            standard_stop_words=self.standard_stop_words,
            kept_words=self.kept_words,
            stop_words=self.stop_words,
            phrases=self.phrases,
            synonyms=self.synonyms,
            names=self.names,
            spellings=dict(self.spellings),
        )

    @cached_property
    def word_columns(self) -> dict[str, int]:
        return {word: column for column, word in enumerate(self.vocabulary)}

    def select_terms(self, source: Source, progress: Progress = silent) -> TermSelection:
        """Tokenise `source`, drop the excluded terms and count the rest."""
        tokens = tokenize(source, self.column, self.language, progress, self.revision)
        progress(0.9, tr("Counting the words"))
        recipe = self if self.vocabulary or self.revision <= 2 else self._learn_forms(tokens)
        term_filter = recipe.create_term_filter()
        tokens, _ = join_phrases(tokens, term_filter.phrases)
        reasons = [term_filter.get_drop_reason(term) for term in tokens.terms]
        allowed = [
            None if reason else term_filter.get_word(term) for term, reason in zip(tokens.terms, reasons, strict=True)
        ]
        words = self.vocabulary or tuple(sorted({word for word in allowed if word is not None}))
        word_columns = {word: column for column, word in enumerate(words)}
        columns = np.array([-1 if word is None else word_columns.get(word, -1) for word in allowed], dtype=np.int32)
        counts = _count_words(tokens, columns, len(words))

        if self.vocabulary:
            word_reasons = [""] * len(words)
            note = tr(t"Only the {len(words):,} words of the fitted vocabulary are counted.")
        else:
            frequency_limits = self._resolve_frequency_limits(counts)
            word_reasons, note = self._apply_frequency_limits(counts, *frequency_limits)
            kept = [column for column, reason in enumerate(word_reasons) if not reason]
            limits.VOCABULARY.check(len(kept), tr("The text"))
            counts, words = counts[:, kept], tuple(words[column] for column in kept)
            # Without the spellings of dropped words, a saved analysis holds no rare word of the text.
            relevant = {*words, *term_filter.tokenizer.stop_words, *self.stop_words, *self.kept_words}
            spellings = tuple(pair for pair in recipe.spellings if not relevant.isdisjoint(pair))
            recipe = replace(recipe, vocabulary=words, spellings=spellings, frequency_limits=frequency_limits)
        word_reasons.append(_OUT_OF_VOCABULARY)  # for column -1
        reasons = [reason or word_reasons[column] for reason, column in zip(reasons, columns.tolist(), strict=True)]
        is_counted = np.array([not reason for reason in word_reasons])
        columns = np.where(is_counted, np.cumsum(is_counted, dtype=np.int32) - 1, -1)[columns]
        return TermSelection(tokens, reasons, words, counts, note, columns, term_filter, recipe)

    def _learn_forms(self, tokens: Tokens) -> TextRecipe:
        names = find_names(tokens) if self.language == "en" else ()
        spellings = find_spellings(tokens) if self.language in ("ja", "zh") else {}
        return replace(self, names=names, spellings=tuple(spellings.items()))

    def _resolve_frequency_limits(self, counts: sparse.csr_array) -> tuple[int, float]:
        n_documents = np.count_nonzero(np.diff(counts.indptr))
        document_counts = np.bincount(counts.indices, minlength=counts.shape[1])
        min_documents, max_percent = self.least_documents, self.most_percent
        if min_documents is None:
            min_documents = (1, 2, 3, 5)[np.searchsorted([50, 1_000, 10_000], n_documents, side="right")]
        if max_percent is None:  # in a small vocabulary, even topic-specific words occur in most documents
            is_large = n_documents >= 50 and np.count_nonzero(document_counts >= min_documents) >= 1_000
            max_percent = 70 if is_large else 100
        return min_documents, max_percent

    def _apply_frequency_limits(
        self, counts: sparse.csr_array, min_documents: int, max_percent: float
    ) -> tuple[list[str], str]:
        n_documents = np.count_nonzero(np.diff(counts.indptr))
        document_counts = np.bincount(counts.indices, minlength=counts.shape[1])
        word_reasons = np.full(len(document_counts), "", dtype=object)
        word_reasons[100 * document_counts > max_percent * n_documents] = _TOO_COMMON
        word_reasons[document_counts < max(min_documents, 1)] = _TOO_RARE
        candidates = np.flatnonzero(word_reasons == "")
        ranked = candidates[np.argsort(-document_counts[candidates], kind="stable")]
        word_reasons[ranked[self.most_words :]] = _OVER_LIMIT

        conditions = [tr(t"at least {min_documents:,} documents")] if min_documents > 1 else []
        conditions += [tr(t"at most {max_percent:g}% of them all")] if max_percent < 100 else []
        note = tr(t"The vocabulary has {min(len(candidates), self.most_words):,} words")
        note += tr(t", each in {format_list(conditions)}.") if conditions else "."
        if len(candidates) > self.most_words:
            note += tr(t" They are the commonest of {len(candidates):,}.")
        return word_reasons.tolist(), note

    def _create_empty_error(self, selection: TermSelection) -> InputError:
        problem, remedy = tr(t"No words are left in the column “{self.column}”"), None
        if self.vocabulary:
            message = tr(t"{problem}: none is in the fitted vocabulary. Check that it holds the same kind of text.")
        elif _TOO_RARE in selection.reasons or _TOO_COMMON in selection.reasons:
            message = tr(t"{problem}: each is in too few documents, or in too many. Loosen the cut-offs.")
            remedy = Remedy(tr("Keep rare and common words"), {"least_documents": 1, "most_percent": 100})
        else:
            advice = tr("Check the column, the language and the parts of speech.")
            message = tr(t"{problem} once numbers and stop words are dropped. {advice}")
        return InputError(message, remedy)


def split_entries(text: str) -> tuple[str, ...]:
    """Split `text` at `_ENTRY_SEPARATOR` into distinct, non-empty entries."""
    items = (" ".join(item.split()) for item in _ENTRY_SEPARATOR.split(text))
    return tuple(dict.fromkeys(item for item in items if item))


def split_synonyms(text: str) -> tuple[tuple[str, ...], ...]:
    """Parse entries such as "car = automobile" into groups. Raise `InputError` for an entry without "="."""
    groups = []
    for entry in split_entries(re.sub(r"[ \u3000]*[=＝][ \u3000]*", "=", text)):
        groups.append(tuple(filter(None, entry.split("="))))
        if len(groups[-1]) < 2:
            advice = tr("Put “=” between synonyms, and a comma between groups: car = automobile, bike = bicycle.")
            raise InputError(tr(t"{quote_text(entry)} has no synonym. {advice}"))
    return tuple(groups)


def _report_unmatched_entries(selection: TermSelection) -> Iterator[Note]:
    recipe, term_filter = selection.recipe, selection.term_filter
    if not (recipe.stop_words or recipe.kept_words or term_filter.phrases or recipe.phrases):
        return
    tokens = selection.tokens
    # Words inside phrases count as present.
    is_present = np.bincount(tokens.codes, minlength=len(tokens.terms)) > 0
    terms = [
        term for term, present in zip(tokens.terms, is_present, strict=True) if present or term.kind != Kind.PHRASE
    ]
    for name, entries in term_filter.find_unmatched_entries(terms).items():
        if entries:
            text = tr(t"{tr(_LIST_LABELS[name])}: nothing in the text matches {format_quoted_list(entries, 20)}.")
            yield Note(text, is_warning=len(entries) <= _MAX_TYPED_ENTRIES)


def _count_words(tokens: Tokens, term_columns: np.ndarray, n_words: int) -> sparse.csr_array:
    columns = term_columns[tokens.codes]
    is_counted = columns >= 0
    offsets = compute_offsets(is_counted)[tokens.offsets].astype(np.int32)
    ones = np.ones(offsets[-1], dtype=np.int32)
    counts = sparse.csr_array((ones, columns[is_counted], offsets), shape=(len(offsets) - 1, n_words))
    # Converting to CSC and back is a counting sort, which is faster than sorting each row.
    by_word = counts.tocsc()
    by_word.sum_duplicates()
    return by_word.tocsr()


def reindex_topics(components: np.ndarray, words: Sequence[str], columns: Sequence[str]) -> np.ndarray:
    """Return `components`, whose columns are `words`, renormalised over the vocabulary `columns`."""
    topics = pd.DataFrame(components, columns=list(words)).reindex(columns=list(columns), fill_value=0.0).to_numpy()
    return np.asarray(topics / np.maximum(topics.sum(axis=1, keepdims=True), 1e-300))

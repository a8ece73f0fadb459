"""Supported languages, and cached tokenisation."""

from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from bayes_core import limits
from bayes_core.data.dataset import Source
from bayes_core.data.row_filter import get_column
from bayes_core.data.text.chinese import ChineseTokenizer
from bayes_core.data.text.cleaning import clean_texts
from bayes_core.data.text.japanese import JapaneseTokenizer
from bayes_core.data.text.tokens import REVISION, Tokenizer, Tokens, compute_offsets
from bayes_core.data.text.whitespace import WhitespaceTokenizer
from bayes_core.errors import InputError
from bayes_core.i18n import tr
from bayes_core.runtime.progress import Progress, silent

LANGUAGES = {
    "en": tr("English"),
    "ja": tr("Japanese (日本語)"),
    "zh": tr("Chinese (中文)"),
    "ar": tr("Arabic"),
    "bn": tr("Bengali"),
    "ca": tr("Catalan"),
    "cs": tr("Czech"),
    "da": tr("Danish"),
    "nl": tr("Dutch"),
    "fi": tr("Finnish"),
    "fr": tr("French"),
    "de": tr("German"),
    "el": tr("Greek"),
    "he": tr("Hebrew"),
    "hi": tr("Hindi"),
    "hu": tr("Hungarian"),
    "id": tr("Indonesian"),
    "it": tr("Italian"),
    "ko": tr("Korean"),
    "no": tr("Norwegian"),
    "fa": tr("Persian"),
    "pl": tr("Polish"),
    "pt": tr("Portuguese"),
    "ro": tr("Romanian"),
    "ru": tr("Russian"),
    "es": tr("Spanish"),
    "sv": tr("Swedish"),
    "tr": tr("Turkish"),
    "uk": tr("Ukrainian"),
    "other": tr("Other, with spaces between words"),
}

_TOKEN_CACHE: WeakKeyDictionary[Source, dict[tuple[str, str, int], Tokens]] = WeakKeyDictionary()


def create_tokenizer(language: str, revision: int) -> Tokenizer:
    if language not in LANGUAGES:
        raise InputError(tr(t"language must be one of {', '.join(LANGUAGES)}, not {language!r}."))
    if language == "zh":
        return ChineseTokenizer(revision)
    return JapaneseTokenizer(revision) if language == "ja" else WhitespaceTokenizer(language, revision)


def to_strings(cells: pd.Series) -> pd.Series:
    return cells.astype("str").fillna("")


def preprocess_texts(cells: pd.Series, language: str, revision: int) -> pd.Series:
    """Return the tokeniser's input for `cells`."""
    return to_strings(cells) if revision == 1 else clean_texts(to_strings(cells), language, revision)


def tokenize(
    source: Source, column: str, language: str, progress: Progress = silent, revision: int = REVISION
) -> Tokens:
    """Tokenise `column`. The two most recently computed results are cached for the lifetime of `source`."""
    entries = _TOKEN_CACHE.setdefault(source, {})
    tokens = entries.get((column, language, revision))
    if tokens is None:
        documents = preprocess_texts(get_column(source, column), language, revision)
        tokens = _encode_texts(documents, create_tokenizer(language, revision), progress)
        for old_key in list(entries)[:-1]:
            entries.pop(old_key, None)
        entries[column, language, revision] = tokens
    return tokens


def _encode_texts(texts: pd.Series, tokenizer: Tokenizer, progress: Progress) -> Tokens:
    offsets = compute_offsets(texts.str.len().to_numpy())
    bytes_per_character, batch_characters = (8, 2_000_000) if tokenizer.uses_spaces else (24, 50_000)
    limits.check_memory(offsets[-1] * bytes_per_character, tr("Use a random sample of the documents."))
    batches, start = [(np.empty(0, np.int32), np.empty(0, np.int64))], 0
    while start < len(texts):
        message = tr(t"Finding the words: {start:,} of {len(texts):,} documents")
        progress(0.9 * offsets[start] / max(offsets[-1], 1), message)
        end = int(np.searchsorted(offsets, offsets[start] + batch_characters))
        batches.append(tokenizer.encode(texts.iloc[start:end].tolist()))
        start = end
    codes, lengths = map(np.concatenate, zip(*batches, strict=True))
    return Tokens(tokenizer.terms, codes, compute_offsets(lengths))

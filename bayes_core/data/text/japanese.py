"""Japanese tokenisation into normalised forms, with Sudachi."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np

from bayes_core.data.text.stop_words import load_stop_words
from bayes_core.data.text.tokens import Kind, Span, Term, get_url_pattern, normalize_text
from bayes_core.i18n import tr

PARTS_OF_SPEECH = {
    "noun": tr("Nouns (名詞)"),
    "name": tr("Proper nouns (固有名詞)"),
    "verb": tr("Verbs (動詞)"),
    "adjective": tr("Adjectives (形容詞・形状詞)"),
    "adverb": tr("Adverbs (副詞)"),
    "time": tr("Nouns of time and degree (今日, 以上)"),
    "pronoun": tr("Pronouns (代名詞)"),
}
DEFAULT_PARTS_OF_SPEECH = ("noun", "name", "adjective")
SUDACHI_FIELDS = {"pos", "normalized_form", "dictionary_form"}  # loading only these is faster
_KINDS = {
    "名詞": "noun",
    "固有名詞": "name",
    "数詞": Kind.NUMBER,
    "副詞可能": "time",
    "助動詞語幹": Kind.GRAMMAR,
    "動詞": "verb",
    "形容詞": "adjective",
    "形状詞": "adjective",
    "副詞": "adverb",
    "代名詞": "pronoun",
    "補助記号": Kind.SYMBOL,
    "記号": Kind.SYMBOL,
    "空白": Kind.SYMBOL,
}

# Sudachi accepts 49,149 bytes per call, and 65,535 after normalisation, which can expand a character to 33 bytes.
_MAX_CHUNK_LENGTH = 1_900
_RUN = rf".{{1,{_MAX_CHUNK_LENGTH}}}"
_CHUNK = re.compile(rf"{_RUN}(?:\Z|(?<=[。．！？\n]))|{_RUN}(?<=[、，\s])|{_RUN}", re.S)
_FIRST_OOV_ID = 0xF << 28  # out-of-vocabulary IDs do not identify a word


@cache
def load_dictionary() -> Any:
    from sudachipy import Dictionary

    return Dictionary()


class JapaneseTokenizer:
    language, uses_spaces = "ja", False

    def __init__(self, revision: int) -> None:
        self.stop_words = load_stop_words("ja", revision)
        self._url_pattern = re.compile(get_url_pattern(revision))
        self.terms = [Term("", "", Kind.URL)]  # reserves code 0, so every morpheme's code is truthy
        self._sudachi = load_dictionary().tokenizer(fields=SUDACHI_FIELDS)
        self._morphemes = self._sudachi.tokenize("")
        self._codes_by_id: dict[int, int] = {}
        self._codes_by_surface: dict[tuple[str | int, int], int] = {}

    def encode(self, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        codes: list[int] = []
        offsets = [0]
        get_code, register = self._codes_by_id.get, self._register_morpheme
        for text in texts:
            for start, end, is_url in _split_chunks(text, self._url_pattern):
                if is_url:
                    codes.append(0)
                else:
                    morphemes = self._sudachi.tokenize(text[start:end], out=self._morphemes)
                    codes += [get_code(morpheme.word_id()) or register(morpheme) for morpheme in morphemes]
            offsets.append(len(codes))
        return np.array(codes, dtype=np.int32), np.diff(offsets)

    def find_spans(self, text: str) -> list[Span]:
        spans = []
        for start, end, is_url in _split_chunks(text, self._url_pattern):
            if is_url:
                spans.append(Span(start, end, self.terms[0]))
            else:
                for morpheme in self._sudachi.tokenize(text[start:end], out=self._morphemes):
                    spans.append(Span(start + morpheme.begin(), start + morpheme.end(), _create_term(morpheme)))
        return spans

    def _register_morpheme(self, morpheme: Any) -> int:
        code, word_id, surface = len(self.terms), morpheme.word_id(), morpheme.surface()
        if word_id < _FIRST_OOV_ID and surface:  # if a character expands to several words, only one has a surface
            self._codes_by_id[word_id] = code
        else:
            code = self._codes_by_surface.setdefault((surface or word_id, morpheme.part_of_speech_id()), code)
        if code == len(self.terms):
            self.terms.append(_create_term(morpheme))
        return code


def _split_chunks(text: str, url_pattern: re.Pattern[str]) -> Iterator[tuple[int, int, bool]]:
    """Yield (start, end, is_url) for URLs and the text between them, split at sentence ends to fit Sudachi's limit."""
    start = 0
    if "://" in text or "." in text:  # much faster than the pattern
        for url in url_pattern.finditer(text):
            yield from ((*chunk.span(), False) for chunk in _CHUNK.finditer(text, start, url.start()))
            yield *url.span(), True
            start = url.end()
    for chunk in _CHUNK.finditer(text, start):
        yield *chunk.span(), False


def _create_term(morpheme: Any) -> Term:
    word, surface = morpheme.normalized_form(), morpheme.surface()
    kind = _get_kind(morpheme.part_of_speech_id())
    if kind != Kind.NUMBER and not (word.isalpha() or any(map(str.isalpha, word))):
        kind = Kind.SYMBOL  # Sudachi tags some unknown symbols as nouns
    written = morpheme.dictionary_form() if kind in ("verb", "adjective") else surface
    if written != word:
        written = unicodedata.normalize("NFKC", written).partition("(")[0]  # it includes a reading: 湖(みずうみ)
    return Term(word, word if surface == word == word.lower() else normalize_text(surface), kind, written)


@cache
def _get_kind(part_of_speech_id: int) -> str:
    levels = load_dictionary().pos_of(part_of_speech_id)[:3]
    if levels[0] not in _KINDS:
        return Kind.GRAMMAR
    return next(_KINDS[level] for level in reversed(levels) if level in _KINDS)

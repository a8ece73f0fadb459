"""Tokenisation for languages that separate words by whitespace.

Arrow splits at whitespace and dictionary-encodes the chunks, so Python processes each distinct chunk once.
"""

import re
import unicodedata
from array import array
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayes_core.data.text import english
from bayes_core.data.text.stop_words import load_stop_words
from bayes_core.data.text.tokens import Kind, Span, Term, compute_offsets, get_url_pattern, normalize_text

_ELISION_LANGUAGES = frozenset({"ca", "fr", "it"})  # l'eau is two words


@cache
def _compile_token_pattern(has_elision: bool, revision: int) -> re.Pattern[str]:
    # `\w` excludes combining marks, so it would split Hindi, Tamil and vocalised Arabic words.
    code_points = chain(range(0x300, 0xFE00), range(0x10000, 0x1F000))
    marks = "".join(chr(code_point) for code_point in code_points if unicodedata.category(chr(code_point))[0] == "M")
    run = rf"[^\W_]+(?:(?![\x00-\xac])[{marks}\xad\u200c\u200d]+[^\W_]*)*"
    joiner = "[-‐_&·]" if has_elision else "[-‐_&·'’]"
    initials = r"(?:[A-Za-z]\.){2,}"
    return re.compile(rf"(?P<url>{get_url_pattern(revision)})|(?P<word>{initials}|{run}(?:{joiner}{run})*)|\S")


class WhitespaceTokenizer:
    uses_spaces = True

    def __init__(self, language: str, revision: int) -> None:
        self.terms: list[Term] = []
        self.stop_words = load_stop_words(language, revision)
        self.language, self._revision = language, revision
        self._acronyms = english.ACRONYMS if language == "en" and revision > 1 else frozenset()
        self._pattern = _compile_token_pattern(language in _ELISION_LANGUAGES, revision)
        self._codes_by_text: dict[str, int] = {}
        self._chunk_indices: dict[str, int] = {}
        self._chunk_codes = array("i")  # the concatenated tokens of the distinct chunks
        self._chunk_offsets = array("q", [0])

    def encode(self, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        split = pc.utf8_split_whitespace(pa.array(texts, pa.large_string()))
        chunks = split.flatten().dictionary_encode()
        indices, register = self._chunk_indices, self._register_chunk
        distinct = [indices[chunk] if chunk in indices else register(chunk) for chunk in chunks.dictionary.to_pylist()]
        chunk_indices = np.array(distinct, dtype=np.intp)[chunks.indices.to_numpy()]

        chunk_offsets = np.array(self._chunk_offsets)
        sizes = np.diff(chunk_offsets)[chunk_indices]
        offsets = compute_offsets(sizes)
        token_indices = np.repeat(chunk_offsets[chunk_indices] - offsets[:-1], sizes) + np.arange(offsets[-1])
        return np.array(self._chunk_codes)[token_indices], np.diff(offsets[split.offsets.to_numpy()])

    def find_spans(self, text: str) -> list[Span]:
        return [Span(start, end, self.terms[code]) for start, end, code in self.iterate_tokens(text)]

    def iterate_tokens(self, text: str) -> Iterator[tuple[int, int, int]]:
        """Yield the start, the end and the index into `terms` of each token."""
        return (
            (*match.span(), self._encode_token(match[0], match.lastgroup)) for match in self._pattern.finditer(text)
        )

    def _register_chunk(self, chunk: str) -> int:
        if chunk.isalpha():
            self._chunk_codes.append(self._encode_token(chunk, Kind.WORD))
        elif chunk[-1:] in (",", ".", ";") and chunk[:-1].isalpha():  # the commonest other case also needs no pattern
            self._chunk_codes.extend((self._encode_token(chunk[:-1], Kind.WORD), self._encode_token(chunk[-1], None)))
        else:
            matches = self._pattern.finditer(chunk)
            self._chunk_codes.extend([self._encode_token(match[0], match.lastgroup) for match in matches])
        self._chunk_offsets.append(len(self._chunk_codes))
        index = self._chunk_indices[chunk] = len(self._chunk_indices)
        return index

    def _encode_token(self, text: str, kind: str | None) -> int:
        code = self._codes_by_text.setdefault(text, len(self.terms))
        if code == len(self.terms):
            self.terms.append(self._create_term(text, kind))
        return code

    def _create_term(self, text: str, kind: str | None) -> Term:
        if kind is None:  # ™ is a symbol, though it normalises to letters
            return Term(text, text, Kind.SYMBOL)
        surface = normalize_text(text).strip()
        if kind != Kind.WORD:
            return Term(surface, surface, Kind.URL)
        if not (surface.isalpha() or any(map(str.isalpha, surface))):
            return Term(surface, surface, Kind.NUMBER)
        word = english.get_lemma(surface, self._revision) if self.language == "en" else surface
        return Term(text if text in self._acronyms else word, surface, Kind.WORD, text)

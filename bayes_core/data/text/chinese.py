"""Chinese tokenisation with jieba, in simplified or traditional characters."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np

from bayes_core.data.text.stop_words import load_stop_words
from bayes_core.data.text.tokens import HAN, Kind, Span, Term
from bayes_core.data.text.whitespace import WhitespaceTokenizer

_HAN_RUN = re.compile(rf"([{HAN}]+)")
# jieba's tags for conjunctions, adverbs, interjections, localisers, prepositions, classifiers, pronouns and particles.
_GRAMMAR_TAGS = tuple("cdefpqruy")


class ChineseTokenizer:
    """Segments runs of Han characters, and passes the text between them to a `WhitespaceTokenizer`."""

    language, uses_spaces = "zh", False

    def __init__(self, revision: int) -> None:
        self._fallback = WhitespaceTokenizer("other", revision)
        self.terms = self._fallback.terms
        self.stop_words = load_stop_words("zh", revision)
        self._codes_by_surface: dict[str, int] = {}

    def encode(self, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        codes: list[int] = []
        offsets = [0]
        for text in texts:
            codes += [code for _, _, code in self._iterate_tokens(text)]
            offsets.append(len(codes))
        return np.array(codes, dtype=np.int32), np.diff(offsets)

    def find_spans(self, text: str) -> list[Span]:
        return [Span(start, end, self.terms[code]) for start, end, code in self._iterate_tokens(text)]

    def _iterate_tokens(self, text: str) -> Iterator[tuple[int, int, int]]:
        import rjieba

        offset = 0
        for index, run in enumerate(_HAN_RUN.split(text)):
            if index % 2:
                # jieba's dictionary is in simplified characters.
                for word, start, end in rjieba.tokenize("".join(map(_simplify_character, run))):
                    yield offset + start, offset + end, self._encode_word(word, run[start:end])
            else:
                for start, end, code in self._fallback.iterate_tokens(run):
                    yield offset + start, offset + end, code
            offset += len(run)

    def _encode_word(self, word: str, surface: str) -> int:
        code = self._codes_by_surface.setdefault(surface, len(self.terms))
        if code == len(self.terms):
            kind = Kind.WORD if word in self.stop_words else _infer_kind(word)
            self.terms.append(Term(word, surface, kind, surface))
        return code


def _infer_kind(word: str) -> str:
    import rjieba

    (_, tag), *others = rjieba.tag(word)
    if others:
        return Kind.WORD
    if tag == "m":
        return Kind.NUMBER
    # Longer words with these tags are often content words, such as 全面 and 东南.
    return Kind.GRAMMAR if tag.startswith(_GRAMMAR_TAGS) and (len(word) == 1 or tag[0] in "cpruy") else Kind.WORD


@cache
def _simplify_character(character: str) -> str:
    simplified = _load_converter().convert(character)
    return str(simplified) if len(simplified) == 1 else character


@cache
def _load_converter() -> Any:
    from opencc import OpenCC

    return OpenCC("t2s")

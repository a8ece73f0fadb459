"""A tokenised corpus as one array of term codes, so that later steps are vectorised."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

_URL_PATTERN = r"(?:https?://|www\.)[!-~]+|[A-Za-z0-9._+-]{1,64}@[A-Za-z0-9-]+\.[A-Za-z0-9.-]*[A-Za-z]"
_BARE_DOMAIN_PATTERN = (
    r"(?<![A-Za-z0-9.-])(?:[A-Za-z0-9-]{1,63}\.){1,5}"
    r"(?:(?:com|org|net|edu|gov|io|jp|uk)(?![A-Za-z0-9])(?:/[!-~]*)?|(?:be|co|de|fr|gl|info|ly|me|tv)/[!-~]+)"
)
_OTHER_DOMAIN_PATTERN = (
    r"(?<![A-Za-z0-9.-])(?:(?:[A-Za-z0-9-]{1,63}\.){0,4}[A-Za-z0-9-]{2,63}\."
    r"(?:(?:COM|ORG|EDU|GOV|ai|app|au|biz|br|ca|ch|cn|co|de|dev|eu|fr|info|kr|nl|nz|ru|tv|tw)(?![\w'’-])(?:/[!-~]*)?"
    r"|(?!js/)[a-z]{2,6}/[!-~]+))"
)
# A saved vocabulary is valid only under the revision that produced it. Revision 1 does not handle markup, bare domains
# or line-break hyphens, lower-cases US and IT into stop words, and lemmatises -ing nouns as verbs. Revision 2 uses
# stopwordsiso's lists, lemmatises names and comparatives, and neither repairs characters nor learns spellings.
REVISION = 3

# The contents of regular expression character classes.
HAN, KANA = "\u3005\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af", "ぁ-ヿｦ-ﾟ"
# Radicals, compatibility ideographs, zero-width spaces and variation selectors, which text from PDF files contains.
IRREGULAR_CHARACTERS = "\u2e80-\u2fd5\uf900-\ufaff\u200b\ufeff\ufe00-\ufe0f\U000e0100-\U000e01ef"
_IRREGULAR_CHARACTER = re.compile(f"[{IRREGULAR_CHARACTERS}]")
# NFKC maps the Kangxi radicals, but not those of the supplement.
_RADICALS = dict(
    zip(
        "⺟⺠⻁⻄⻅⻆⻉⻋⻑⻓⻔⻘⻙⻚⻛⻜⻝⻢⻣⻤⻥⻦⻧⻨⻩⻫⻬⻭⻮⻯⻰⻲⻳",
        "母民虎西见角贝车長长门青韦页风飞食马骨鬼鱼鸟卤麦黄斉齐歯齿竜龙亀龟",
        strict=True,
    )
)
_JAPANESE_RADICALS = {**_RADICALS, "⼾": "戸", "⿊": "黒", "⾭": "青", "⿈": "黄"}  # NFKC gives traditional forms


def get_url_pattern(revision: int) -> str:
    return "|".join([_URL_PATTERN, _BARE_DOMAIN_PATTERN, _OTHER_DOMAIN_PATTERN][:revision])


class Kind:
    """The kinds of term. Japanese uses parts of speech instead of `WORD`. `URL` includes e-mail addresses."""

    WORD, PHRASE, NUMBER, SYMBOL, URL = "word", "phrase", "number", "symbol", "url"
    GRAMMAR = "grammar"  # a part of speech that is never counted


class Term(NamedTuple):
    word: str  # the lemma or normalised form, which the model counts
    surface: str  # the text as written, after `normalize_text`
    kind: str
    written: str = ""  # with its case, and in Japanese uninflected


class Span(NamedTuple):
    start: int
    end: int
    term: Term


@dataclass(frozen=True, eq=False)
class Tokens:
    terms: Sequence[Term]
    codes: np.ndarray  # each token's index into `terms`
    offsets: np.ndarray  # document d has the tokens offsets[d]:offsets[d + 1]


class Tokenizer(Protocol):
    """Splits text into terms, and appends each new term to `terms`. Not thread-safe."""

    language: str
    terms: list[Term]
    stop_words: frozenset[str]  # the language's standard ones, normalised
    uses_spaces: bool  # words are separated by whitespace

    def encode(self, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Return every token's index into `terms`, shape (n_tokens,), and the token counts, shape (n_texts,)."""

    def find_spans(self, text: str) -> list[Span]:
        """Return the tokens that `encode` gives, with their character offsets in `text`."""


def normalize_text(text: str) -> str:
    """Normalise case, character width, accent composition, apostrophes and hyphens."""
    if text.isascii():
        return text.lower()
    normalized = unicodedata.normalize("NFKC", text).replace("İ", "i").lower()
    return normalized.replace("’", "'").replace("‐", "-").replace("\xad", "")


def normalize_characters(text: str, language: str) -> str:
    """Replace radicals by the ideographs that they look like, and remove invisible characters."""
    radicals = _JAPANESE_RADICALS if language == "ja" else _RADICALS

    def replace_character(match: re.Match[str]) -> str:
        if unicodedata.category(match[0]) in ("Cf", "Mn"):
            return " " if match[0] == "\u200b" and language == "other" else ""  # it separates Thai and Khmer words
        return radicals.get(match[0]) or unicodedata.normalize("NFKC", match[0])

    return _IRREGULAR_CHARACTER.sub(replace_character, text)


def compute_offsets(lengths: np.ndarray | Sequence[int]) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def encode_spans(spans: Iterable[Span]) -> Tokens:
    term_codes: dict[Term, int] = {}
    codes = np.array([term_codes.setdefault(span.term, len(term_codes)) for span in spans], dtype=np.int32)
    return Tokens(list(term_codes), codes, compute_offsets([len(codes)]))

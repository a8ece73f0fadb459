"""Removal of HTML, and repair of broken words, before tokenisation."""

import re

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from selectolax.lexbor import LexborHTMLParser
from simplemma import is_known

from bayes_core.data.text.tokens import HAN, IRREGULAR_CHARACTERS, KANA, normalize_characters

_TAG = r"""(?:/?[A-Za-z][\w:-]*(?:\s[^<>=]*=[^<>]*)?\s*/?>|!--|!(?i:doctype))"""
_NEEDS_CLEANING = rf"<{_TAG}|&#?\w+;|-\r?\n"
_MARKUP, _NON_TAG_BRACKET = re.compile(rf"<{_TAG}|&#?\w+;"), re.compile(rf"<(?!{_TAG})")
_INLINE_TAGS = ["a", "b", "em", "font", "i", "mark", "small", "span", "strong", "u", "wbr"]
_HYPHENATED_WORD = re.compile(r"\b([^\W\d_]{2,40})-\r?\n[ \t]*([^\W\d_]{2,40})")

_BROKEN_WORD = re.compile(r"\b([^\W\d_]{2,40})(?:[-‐\xad][ \t]*\r?\n[ \t]*|(- ))([^\W\d_]{2,40})")
_CJK_LINE_BREAK = re.compile(rf"(?<=[{HAN}{KANA}])[ \t]*\r?\n[ \t]*(?=[{HAN}{KANA}])")
# What keyboards, escaping and wrong encodings make of an apostrophe.
_APOSTROPHE = r"(?:[`´‘ʼ′＇\x92�]|â€™|\\'|'')"
_FALSE_APOSTROPHE = re.compile(rf"(?<=[A-Za-z]){_APOSTROPHE}(?=(?i:t|s|d|ll|m|re|ve)\b)")
# The other stems, such as "didn", are stop words. These are also words or names.
_SPLIT_NEGATION = re.compile(r"\b(don|won|haven)(?: ?['’] ?|[ ?])t\b(?!-)|\b(ca|wo) n['’]t\b", re.I)
_NEEDS_REPAIR = (
    rf"[{IRREGULAR_CHARACTERS}]|[-‐\xad][ \t]*\r?\n|[a-z]- [a-z]|[{HAN}{KANA}][ \t]*\r?\n"
    rf"|{_APOSTROPHE}|[nN](?: ['’]?|['’] | ['’] |\?)[tT]\b| n['’]t"
)


def clean_texts(texts: pd.Series, language: str, revision: int) -> pd.Series:
    if revision > 2:  # Arrow's regular expressions are many times faster than those to which pandas falls back
        matches = pc.match_substring_regex(pa.array(texts, pa.large_string()), f"{_NEEDS_CLEANING}|{_NEEDS_REPAIR}")
        needs_cleaning = pd.Series(matches.to_numpy(zero_copy_only=False), texts.index)
    else:
        needs_cleaning = texts.str.contains(_NEEDS_CLEANING)
    if not needs_cleaning.any():
        return texts
    repair = _repair_words if revision > 2 else _join_hyphenated_words
    return texts.mask(needs_cleaning, texts[needs_cleaning].map(lambda text: repair(_strip_markup(text), language)))


def _repair_words(text: str, language: str) -> str:
    def join_word(match: re.Match[str]) -> str:
        first, is_inline, second = match.groups()
        is_word = language == "en" and is_known((first + second).lower(), "en")
        if is_inline:  # "environ- mental" is a flattened line break, and "pre- and post-war" is not
            is_broken = is_word and second.islower() and second not in ("and", "or", "to")
            return first + second if is_broken and not is_known(f"{first}-{second}".lower(), "en") else match[0]
        if language != "en":
            is_compound = second[0].isupper()
        elif is_word:
            is_compound = is_known(f"{first}-{second}".lower(), "en")
        else:
            is_compound = second[0].isupper() or (is_known(first.lower(), "en") and is_known(second, "en"))
        return f"{first}-{second}" if is_compound and "\xad" not in match[0] else first + second

    text = normalize_characters(text, language)
    if language in ("ja", "zh"):
        text = _CJK_LINE_BREAK.sub("", text)
    if language == "en":
        text = _FALSE_APOSTROPHE.sub("'", text)
        text = _SPLIT_NEGATION.sub(lambda match: f"{match[1]}'t" if match[1] else f"{match[2]}n't", text)
    return _BROKEN_WORD.sub(join_word, text)


def _join_hyphenated_words(text: str, language: str) -> str:
    """Apply revision 2's rule for a hyphen at the end of a line."""

    def join_word(match: re.Match[str]) -> str:
        word, compound = match[1] + match[2], f"{match[1]}-{match[2]}"
        if language != "en":
            return word if match[2].islower() else compound
        return word if is_known(word.lower(), "en") and not is_known(compound.lower(), "en") else compound

    return _HYPHENATED_WORD.sub(join_word, text)


def _strip_markup(text: str) -> str:
    for _ in range(2):  # exported text is often escaped twice
        if _MARKUP.search(text):
            # The parser would parse the rest of "x<y" as a tag.
            tree = LexborHTMLParser(_NON_TAG_BRACKET.sub("&lt;", text))
            tree.strip_tags(["script", "style"])
            tree.unwrap_tags(_INLINE_TAGS)
            tree.merge_text_nodes()
            text = tree.text(separator=" ")
    return text

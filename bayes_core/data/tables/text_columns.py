"""Normalization of text columns."""

import re
import unicodedata
from collections import defaultdict

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayes_core import limits
from bayes_core.data.tables.grid import TEXT, has_match, sample_cells

_MAX_CATEGORY_LENGTH = 40
_CASE_SENSITIVE = re.compile(r".|(?:(.)\1+)+")  # grades such as a and A, and genotypes such as Aa and aa


def convert_to_series(text: pa.ChunkedArray) -> pd.Series:
    """Return `text` as a Series in NFC, with no-break spaces replaced by spaces."""
    is_ascii = pc.all(pc.string_is_ascii(text)).as_py()
    if not is_ascii and has_match(text, "[\\p{M}\u00a0\u1100-\u11ff]"):
        text = pc.replace_substring(pc.utf8_normalize(text, "NFC"), "\u00a0", " ")
    return pd.Series(pd.array(text, dtype="str"))


def merge_spellings(text: pa.ChunkedArray) -> tuple[pa.ChunkedArray, dict[str, str]]:
    """Replace variants in case, width or final period by the most frequent one. Also return the replacements."""
    sample = sample_cells(text)
    if not sample or len(set(sample)) > 0.6 * len(sample) or max(map(len, sample)) > _MAX_CATEGORY_LENGTH:
        return text, {}
    counts = pc.value_counts(text.drop_null() if text.null_count else text)
    groups = defaultdict(list)
    entries = counts.to_pylist() if len(counts) <= limits.CATEGORIES.maximum else []
    for entry in sorted(entries, key=lambda entry: -entry["counts"]):
        groups[normalize_category(entry["values"])].append(entry["values"])
    if not (changes := {other: canonical for canonical, *others in groups.values() for other in others}):
        return text, {}
    indices = pc.index_in(text, pa.array(list(changes), TEXT))
    return pc.coalesce(pc.take(pa.array(list(changes.values()), TEXT), indices), text), changes


def normalize_category(word: str) -> str:
    narrow = "".join(unicodedata.normalize("NFKC", c) if unicodedata.east_asian_width(c) in "FH" else c for c in word)
    normalized = " ".join(unicodedata.normalize("NFC", narrow).split())
    normalized = normalized.removesuffix(".") if normalized[-2:-1].isalpha() else normalized
    return normalized if _CASE_SENSITIVE.fullmatch(normalized.lower()) else normalized.lower()

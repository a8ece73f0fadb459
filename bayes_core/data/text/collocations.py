"""Suggestion of phrases: word sequences that occur together far more often than by chance."""

from collections import Counter
from typing import NamedTuple, cast

import numpy as np
import pandas as pd

from bayes_core.data.dataset import Dataset
from bayes_core.data.text.recipe import TextRecipe
from bayes_core.data.text.tokens import Kind

_MIN_COUNT, _MIN_NPMI = 3, 0.5
_MAX_WORDS, _MIN_EXTENSION_SHARE = 4, 0.8
_PHRASE_KINDS = (Kind.WORD, Kind.PHRASE, "noun", "name")


class Collocation(NamedTuple):
    text: str  # as most often written
    frequency: int


def suggest_phrases(dataset: Dataset, max_phrases: int = 20) -> list[Collocation]:
    """Find runs of adjacent counted words that could be phrases.

    Pairs with a normalised pointwise mutual information (NPMI) of at least 0.5 are ranked by count times PMI.
    A pair is extended by a neighbouring word that accompanies 80% of its occurrences.

    Parameters
    ----------
    dataset : Dataset
        The result of `TextRecipe.prepare`. Its phrases count as single words.
    max_phrases : int, default=20

    Returns
    -------
    list of Collocation
    """
    selection = cast(TextRecipe, dataset.recipe).select_terms(dataset.source)
    tokens, n_words = selection.tokens, len(selection.vocabulary)
    is_eligible = np.array([term.kind in _PHRASE_KINDS for term in tokens.terms], dtype=bool)
    # -1 separates documents, and stands for any token that cannot be part of a phrase.
    codes = np.insert(tokens.codes, tokens.offsets, -1)
    words = np.append(np.where(is_eligible, selection.columns, -1), -1)[codes]
    starts = np.flatnonzero((words[:-1] >= 0) & (words[1:] >= 0) & (words[:-1] != words[1:]))
    pair_codes, pairs = pd.factorize(words[starts].astype(np.int64) * n_words + words[starts + 1])
    counts, word_counts = np.bincount(pair_codes), np.bincount(words[words >= 0], minlength=n_words)
    pmi = np.log(counts * len(codes) / (word_counts[pairs // n_words] * word_counts[pairs % n_words]))
    is_strong = (counts >= _MIN_COUNT) & (pmi >= _MIN_NPMI * np.log(len(codes) / counts))
    # A Chernoff bound on the count by chance, corrected for the number of possible pairs.
    candidates = np.flatnonzero(is_strong & (counts * (pmi - 1) >= 2 * np.log(n_words)))

    separator = " " if selection.term_filter.tokenizer.uses_spaces else ""
    suggestions: dict[tuple[int, ...], Collocation] = {}
    for pair in candidates[np.argsort(-(counts * pmi)[candidates], kind="stable")][: _MAX_WORDS * max_phrases]:
        matches = _extend_matches(words, starts[pair_codes == pair, None] + np.arange(2))
        spellings = Counter(map(tuple, codes[matches[:1_000]].tolist()))
        terms = [tokens.terms[code] for code in spellings.most_common(1)[0][0]]
        text = separator.join(term.written or term.word for term in terms)
        suggestions.setdefault(tuple(words[matches[0]].tolist()), Collocation(text, len(matches)))
        if len(suggestions) == max_phrases:
            break
    return list(suggestions.values())


def _extend_matches(words: np.ndarray, matches: np.ndarray) -> np.ndarray:
    """Extend `matches`, token indices of shape (n_matches, length), by the words that nearly always adjoin them."""
    for edge, step in (-1, 1), (0, -1):
        while matches.shape[1] < _MAX_WORDS:
            neighbours = words[matches[:, edge] + step]
            word, count = Counter(neighbours.tolist()).most_common(1)[0]
            if word < 0 or count < max(_MIN_EXTENSION_SHARE * len(matches), _MIN_COUNT):
                break
            matches = matches[neighbours == word]
            matches = np.sort(np.column_stack([matches, matches[:, edge] + step]))
    return matches

"""Merging of user-defined phrases into single tokens."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from bayes_core.data.text.tokens import Kind, Term, Tokenizer, Tokens, normalize_text

# A finite automaton: each state maps to pairs of (accepted term codes, next state).
_Transitions = Mapping[int, Sequence[tuple[Sequence[int], int]]]


class Phrase(NamedTuple):
    name: str
    entry: str  # normalised; it differs from `name` for a synonym
    words: tuple[str, ...]  # matched by lemma, so "interest rate" also accepts "interest rates"
    characters: str  # for languages without spaces: matched under any segmentation


def parse_phrases(entries: Iterable[str], tokenizer: Tokenizer, names: Mapping[str, str]) -> list[Phrase]:
    """Tokenise `entries`. Return them by descending length, which is their priority when matches overlap.

    An entry that is a key of `names` is counted under that name.
    """
    phrases = []
    for entry in entries:
        text = " ".join(entry.split())
        if words := tuple(span.term.word for span in tokenizer.find_spans(text)):
            normalized = normalize_text(text)
            name, characters = (normalized, "") if tokenizer.uses_spaces else (text, normalized)
            phrases.append((len(name), Phrase(names.get(entry, name), normalized, words, characters)))
    return [phrase for _, phrase in sorted(phrases, key=lambda item: -item[0])]


def join_phrases(tokens: Tokens, phrases: Sequence[Phrase]) -> tuple[Tokens, np.ndarray]:
    """Return `tokens` with each phrase merged, and a mask of the input tokens that start an output token."""
    is_start = np.ones(len(tokens.codes), dtype=bool)
    if not phrases:
        return tokens, is_start
    codes_by_word, codes_by_surface = defaultdict(list), defaultdict(list)
    for code, term in enumerate(tokens.terms):
        codes_by_word[term.word].append(code)
        codes_by_surface[term.surface].append(code)

    terms, codes = list(tokens.terms), tokens.codes.copy()
    for phrase in phrases:
        lemma_transitions = {state: [(codes_by_word[word], state + 1)] for state, word in enumerate(phrase.words)}
        for transitions in lemma_transitions, _build_surface_transitions(phrase.characters, codes_by_surface):
            for starts, length in _find_matches(codes, tokens.offsets, transitions):
                starts = _remove_overlaps(starts, length)
                indices = (starts[:, None] + np.arange(length)).ravel()
                codes[indices], is_start[indices], is_start[starts] = len(terms), False, True
        terms.append(Term(phrase.name, phrase.entry, Kind.PHRASE, phrase.entry))
    offsets = tokens.offsets - np.searchsorted(np.flatnonzero(~is_start), tokens.offsets)
    return Tokens(terms, codes[is_start], offsets), is_start


def _build_surface_transitions(characters: str, codes_by_surface: Mapping[str, list[int]]) -> _Transitions:
    transitions: dict[int, list[tuple[list[int], int]]] = {start: [] for start in range(len(characters))}
    for start, end in combinations(range(len(characters) + 1), 2):
        if codes := codes_by_surface.get(characters[start:end]):
            transitions[start].append((codes, end))
    return transitions


def _find_matches(
    codes: np.ndarray, offsets: np.ndarray, transitions: _Transitions
) -> Iterator[tuple[np.ndarray, int]]:
    """Yield the start indices and the length of the token sequences that `transitions` accepts within one document."""
    stack = [(np.flatnonzero(np.isin(codes, allowed)), 1, end) for allowed, end in transitions.get(0, ())]
    while stack:
        starts, length, state = stack.pop()
        if state == len(transitions):
            yield starts, length
        elif len(starts):
            starts = starts[starts + length < offsets[np.searchsorted(offsets, starts, side="right")]]
            next_codes = codes[starts + length]
            stack += [(starts[np.isin(next_codes, allowed)], length + 1, end) for allowed, end in transitions[state]]


def _remove_overlaps(starts: np.ndarray, length: int) -> np.ndarray:
    """Drop the matches that start inside an earlier one, as in "ha ha ha"."""
    if (np.diff(starts) >= length).all():
        return starts
    kept = [starts[0]]
    for start in starts[1:]:
        if start >= kept[-1] + length:
            kept.append(start)
    return np.array(kept)

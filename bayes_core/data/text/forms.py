"""Word forms that are learned from a corpus: English proper names, and Japanese and Chinese spellings."""

from collections import Counter, defaultdict

import numpy as np

from bayes_core.data.text import english
from bayes_core.data.text.tokens import Kind, Tokens, normalize_text

_KATAKANA_TO_HIRAGANA = {code_point: code_point - 0x60 for code_point in range(ord("ァ"), ord("ヶ") + 1)}
_UNCOUNTED = frozenset({Kind.GRAMMAR, Kind.NUMBER, Kind.SYMBOL, Kind.URL})
_MIN_NAME_COUNT, _MIN_CAPITALIZED_SHARE = 2, 0.9


def find_names(tokens: Tokens) -> tuple[str, ...]:
    """Return the English words, such as "gates", that look inflected but are capitalised where their lemma is not."""
    # A capital is evidence only after a word, as it may otherwise start a sentence.
    follows_word = np.roll(np.array([term.kind == Kind.WORD for term in tokens.terms], dtype=bool)[tokens.codes], 1)
    follows_word[tokens.offsets[tokens.offsets < len(follows_word)]] = False
    counts = np.bincount(tokens.codes[follows_word], minlength=len(tokens.terms)).tolist()
    candidates = {term.word for term in tokens.terms if term.word != term.surface and term.written[:1].isupper()}
    totals, capitalized, lemmas = Counter[str](), Counter[str](), {}
    for term, count in zip(tokens.terms, counts, strict=True):
        if count and term.word in candidates and term.kind == Kind.WORD and not term.written.isupper():
            form = english.strip_clitic(term.surface)
            totals[form] += count
            capitalized[form] += count * term.written[0].isupper()
            lemmas[form] = term.word
    return tuple(
        sorted(
            form
            for form, lemma in lemmas.items()
            if form != lemma
            and capitalized[form] >= max(_MIN_NAME_COUNT, _MIN_CAPITALIZED_SHARE * totals[form])
            and 2 * capitalized[lemma] <= totals[lemma]  # "Democrats" is still the plural of "Democrat"
        )
    )


def find_spellings(tokens: Tokens) -> dict[str, str]:
    """Map normalised words to their most frequent written form, where it differs.

    Words whose written forms differ only between hiragana and katakana, such as ごみ and ゴミ, share one form.
    """
    term_counts = zip(tokens.terms, np.bincount(tokens.codes).tolist(), strict=False)
    entries = [(term, count) for term, count in term_counts if count and term.written and term.kind not in _UNCOUNTED]
    # Most words have one form that no other word shares, and need no more work.
    keys = [term.written.translate(_KATAKANA_TO_HIRAGANA) for term, _ in entries]
    key_counts = Counter(keys)
    varied = {
        term.word
        for (term, _), key in zip(entries, keys, strict=True)
        if term.written != term.word or key_counts[key] > 1
    }
    forms_by_word: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for term, count in entries:
        if term.word in varied:
            is_standard = normalize_text(term.written) == normalize_text(term.word)
            forms_by_word[term.word, term.kind][term.word if is_standard else term.written] += count

    groups = defaultdict(list)
    for (word, kind), forms in forms_by_word.items():
        groups[_select_form(forms, word).translate(_KATAKANA_TO_HIRAGANA), kind].append((word, forms))
    candidates = []
    for members in groups.values():
        spelling = _select_form(sum((forms for _, forms in members), Counter()), min(word for word, _ in members))
        candidates += [(forms.total(), word, spelling) for word, forms in members]
    # A word with several parts of speech takes the spelling of its most frequent one.
    spellings = {word: spelling for _, word, spelling in sorted(candidates)}
    return {word: spelling for word, spelling in sorted(spellings.items()) if word != spelling}


def _select_form(forms: Counter[str], preferred: str) -> str:
    """Return the most frequent of `forms`. Ties go to `preferred`, then by code point, and never by document order."""
    return min(forms, key=lambda form: (-forms[form], form != preferred, form))

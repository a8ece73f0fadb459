"""The rules that map a term to a counted word or drop it, whatever its frequency."""

from collections.abc import Iterable, Mapping, Sequence

from bayes_core.data.text import english
from bayes_core.data.text.phrases import parse_phrases
from bayes_core.data.text.tokens import Kind, Term, Tokenizer, normalize_characters, normalize_text
from bayes_core.i18n import tr

PUNCTUATION, STOP_WORD = tr("Punctuation"), tr("Stop word")
CUSTOM_STOP_WORD, _PART_OF_SPEECH = tr("Your stop word"), tr("Part of speech")
_KIND_REASONS = {Kind.SYMBOL: PUNCTUATION, Kind.NUMBER: tr("Number"), Kind.URL: tr("URL or e-mail address")}


class TermFilter:
    """The parsed word lists of a `TextRecipe`, whose fields the parameters are. Not thread-safe."""

    def __init__(
        self,
        tokenizer: Tokenizer,
        revision: int,
        *,
        parts_of_speech: Sequence[str],
        standard_stop_words: bool,
        kept_words: Sequence[str],
        stop_words: Sequence[str],
        phrases: Sequence[str],
        synonyms: Sequence[Sequence[str]],
        names: Iterable[str],
        spellings: Mapping[str, str],
    ) -> None:
        self.tokenizer, self._revision = tokenizer, revision
        self._names, self._spellings = frozenset(names), spellings
        self._kinds = frozenset({Kind.WORD, Kind.PHRASE, *parts_of_speech})
        # A synonym is a phrase, of one word or more, that has the name of its group.
        self._synonym_names = _resolve_synonyms([list(map(self._normalize_entry, group)) for group in synonyms])
        self._phrase_entries = [*self._synonym_names, *map(self._normalize_entry, phrases)]
        self._phrase_names = {normalize_text(" ".join(entry.split())) for entry in self._phrase_entries}

        self._forms_by_stop_word = {entry: self._find_forms(entry) for entry in self._split_entries(stop_words)}
        self._custom_stop_words = frozenset[str]().union(*self._forms_by_stop_word.values())
        # A stop word of several tokens is merged like a phrase, and then dropped.
        compounds = [entry for entry in self._forms_by_stop_word if len(tokenizer.find_spans(entry)) > 1]
        compounds = [entry for entry in compounds if revision > 2 and normalize_text(entry) not in self._phrase_names]
        renames = {entry: name for entry, name in self._synonym_names.items() if not self._is_custom_stop_word(entry)}
        self.phrases = parse_phrases([*self._phrase_entries, *compounds], tokenizer, renames)

        self._forms_by_kept_word = {entry: self._find_forms(entry) for entry in self._split_entries(kept_words)}
        kept = frozenset[str]().union(*self._forms_by_kept_word.values())
        self.standard_stop_words = frozenset(
            word
            for word in tokenizer.stop_words
            if standard_stop_words and kept.isdisjoint((word, spellings.get(word)))
        )

    def get_word(self, term: Term) -> str:
        """Return the word as which `term` is counted."""
        if term.kind == Kind.PHRASE:
            return term.word
        if self._names and term.word != term.surface and (form := english.strip_clitic(term.surface)) in self._names:
            return form
        return self._spellings.get(term.word, term.word)

    def get_drop_reason(self, term: Term) -> str:
        """Return why `term` is dropped, or "" if it is kept."""
        if term.kind not in self._kinds:
            return _KIND_REASONS.get(term.kind, _PART_OF_SPEECH)
        if self._custom_stop_words and not self._custom_stop_words.isdisjoint(self._list_forms(term)):
            return CUSTOM_STOP_WORD
        if term.kind != Kind.PHRASE and term.word in self.standard_stop_words:
            return STOP_WORD
        return ""

    def find_unmatched_entries(self, terms: Sequence[Term]) -> dict[str, list[str]]:
        """Return the entries that match none of `terms`, by recipe field. `terms` include the merged phrases."""
        has_words = self._forms_by_stop_word or self._forms_by_kept_word
        forms = {form for term in terms for form in self._list_forms(term)} if has_words else set()
        matched = {term.surface for term in terms if term.kind == Kind.PHRASE}
        phrases = [entry for entry in self._phrase_entries if normalize_text(" ".join(entry.split())) not in matched]
        group_names = set(self._synonym_names.values())  # a group's name need not occur in the text
        return {
            "stop_words": [entry for entry, own in self._forms_by_stop_word.items() if forms.isdisjoint(own)],
            "kept_words": [entry for entry, own in self._forms_by_kept_word.items() if forms.isdisjoint(own)],
            "phrases": [entry for entry in phrases if entry not in self._synonym_names],
            "synonyms": [entry for entry in phrases if entry in self._synonym_names and entry not in group_names],
        }

    def _normalize_entry(self, entry: str) -> str:
        return normalize_characters(entry, self.tokenizer.language) if self._revision > 2 else entry

    def _split_entries(self, entries: Iterable[str]) -> list[str]:
        """Split `entries` at whitespace, except those that are phrases."""
        words = []
        for entry in map(self._normalize_entry, entries):
            words += [entry] if normalize_text(entry) in self._phrase_names else entry.split()
        return words

    def _find_forms(self, entry: str) -> set[str]:
        """Return the normalised `entry` and, if it is one token, its word."""
        form = normalize_text(entry)
        spans = [] if form in self._phrase_names else self.tokenizer.find_spans(form)
        return {form, normalize_text(self.get_word(spans[0].term))} if len(spans) == 1 else {form}

    def _list_forms(self, term: Term) -> tuple[str, str]:
        return normalize_text(self.get_word(term)), term.surface

    def _is_custom_stop_word(self, entry: str) -> bool:
        return normalize_text(entry) in self._custom_stop_words and self._synonym_names[entry] != entry


def _resolve_synonyms(groups: Sequence[Sequence[str]]) -> dict[str, str]:
    """Map each member of `groups` to the first member of its group. Groups that share a member are merged."""
    names: dict[str, str] = {}
    for group in filter(None, groups):
        keys = set(map(normalize_text, group))
        merged = [name for member, name in names.items() if normalize_text(member) in keys]
        name = merged[0] if merged else group[0]
        names = {member: name if old in merged else old for member, old in names.items()}
        known = set(map(normalize_text, names))
        names |= {member: name for member in group if normalize_text(member) not in known}
    return names

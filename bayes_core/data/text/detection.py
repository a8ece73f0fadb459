"""Language detection, and warnings for text that the selected language does not fit."""

import re
from collections import Counter

import pandas as pd
from simplemma import is_known

from bayes_core.base.estimator import select_evenly_spaced
from bayes_core.data.text import english
from bayes_core.data.text.languages import LANGUAGES, preprocess_texts, to_strings
from bayes_core.data.text.stop_words import load_frequent_words, load_stop_words
from bayes_core.data.text.tokens import HAN, KANA, REVISION, normalize_text
from bayes_core.errors import Note, Remedy
from bayes_core.i18n import tr

_HAN, _KANA = re.compile(f"[{HAN}]"), re.compile(f"[{KANA}]")
_UNSPACED_SCRIPTS = {
    "[\u0e00-\u0e7f]": tr("Thai"),
    "[\u0e80-\u0eff]": tr("Lao"),
    "[\u1780-\u17ff]": tr("Khmer"),
    "[\u1000-\u109f]": tr("Burmese"),
    "[\u0f00-\u0fff]": tr("Tibetan"),
}
_MIN_WORDS = 8  # fewer distinct words do not show that a text is not English


def guess_language(cells: pd.Series) -> str:
    """Detect Japanese and Chinese by their characters, and other languages by their most frequent words.

    Parameters
    ----------
    cells : Series of shape (n_documents,)
        Only a sample is read. Missing values are ignored.

    Returns
    -------
    str
        A key of `LANGUAGES`. It is "other" for a language that is not supported.
    """
    return _detect_language(_sample_text(cells))


def get_language_warnings(cells: pd.Series, language: str) -> list[Note]:
    """Return a note if `language` does not fit `cells`, or if their language is not supported."""
    sample = _sample_text(cells)
    for pattern, name in _UNSPACED_SCRIPTS.items():
        if len(re.findall(pattern, sample)) > 0.1 * len(sample):
            text = tr(
                t"{tr(name)} is not supported. It has few spaces, so whole clauses count as words unless you put "
                t"spaces between the words first. Add its function words to your stop words."
            )
            return [Note(text, is_warning=True)]
    detected = _detect_language(sample)
    if language == "other" and (detected not in ("ja", "zh") or sample.count(" ") >= 0.1 * len(sample)):
        text = tr(
            "The language “Other” has no stop words, and each form of a word counts separately. If the text's "
            "language is not in the list, it is not supported: add its function words to your stop words."
        )
        return [Note(text, is_warning=detected == "other")]
    # Related languages are easily confused, so only a mismatch with a different tokeniser is reported.
    if detected == language or not (language in ("en", "ja", "zh") or detected in ("ja", "zh")):
        return []
    name, selected = tr(LANGUAGES[detected]), tr(LANGUAGES[language])
    if detected == "other":
        text = tr(t"This is read as {selected}, but looks like a language that is not supported.")
    elif language == "ja" and detected != "zh":
        text = tr("Little of this is Japanese, and its other words are not read well. Check the language.")
    else:
        text = tr(t"This looks like {name}, but is read as {selected}.")
    return [Note(text, Remedy(tr(t"Read as {name}"), {"language": detected}), is_warning=True)]


def _sample_text(cells: pd.Series) -> str:
    """Concatenate the first 500 cleaned characters of up to 100 evenly spaced documents."""
    cells = cells.dropna()
    texts = to_strings(cells.iloc[select_evenly_spaced(len(cells), 100)]).str[:5000]
    return normalize_text(" ".join(preprocess_texts(texts, "other", REVISION).str[:500]))


def _detect_language(sample: str) -> str:
    from stopwordsiso import langs

    han, kana_count = "".join(_HAN.findall(sample)), len(_KANA.findall(sample))
    if len(han) + kana_count > 0.15 * len(sample):
        return "zh" if kana_count < 0.05 * len(han) and _is_chinese(han) else "ja"
    words = Counter(chunk.strip(".,;:!?\"'()«»“”।") for chunk in sample.split())

    def compute_share(vocabulary: frozenset[str]) -> float:
        matches = [word for word in vocabulary & words.keys() if word.isalpha() or not word.isascii()]
        # One or two matches occur by chance in any language.
        return sum(words[word] for word in matches) / words.total() if len(matches) >= 3 else 0

    def compute_score(code: str) -> float:
        frequent = compute_share(english.STOP_WORDS if code == "en" else load_frequent_words(code))
        # The frequent lists differ tenfold in length, and the function word lists do not.
        return (frequent + compute_share(load_stop_words(code, REVISION))) / 2 if code in LANGUAGES else 0.8 * frequent

    if compute_share(english.STOP_WORDS) > 0.3:
        return "en"
    best = max(sorted(langs() - {"ja", "zh"}), key=compute_score)
    if compute_score(best) > (0.15 if sample.isascii() else 0.08):
        return best if best in LANGUAGES else "other"
    alphabetic = [word for word in words if word.isalpha()][:500]
    letters = "".join(filter(str.isalpha, sample))
    is_latin = len(letters.encode()) < 1.02 * len(letters) + 1
    is_unknown = len(alphabetic) >= _MIN_WORDS and sum(is_known(w, "en") for w in alphabetic) < 0.4 * len(alphabetic)
    return "en" if is_latin and not is_unknown else "other"


def _is_chinese(han: str) -> bool:
    """Tell Chinese from Japanese keywords without kana, by its function words and its characters outside Shift JIS."""
    return sum(map(han.count, "的了是在我很這們")) + han.encode("cp932", "replace").count(b"?") > 0.02 * len(han)

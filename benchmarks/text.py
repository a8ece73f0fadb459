"""From raw text to a document-term matrix, against the tokeniser alone."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
import pandas as pd

from bayes_core.data.dataset import Dataset, Source
from bayes_core.data.text import TextRecipe, japanese_survey, state_of_the_union
from bayes_core.data.text.japanese import SUDACHI_FIELDS, load_dictionary
from benchmarks.support.measure import Row, measure_peak_megabytes, measure_time

_TARGET = 1 / 1.3


def run_benchmarks() -> Iterator[Row]:
    paragraphs = state_of_the_union().frame["text"].tolist()
    yield benchmark_texts("English, 1,000 paragraphs", paragraphs[:: len(paragraphs) // 1_000][:1_000], "en")
    yield benchmark_texts("English, State of the Union", paragraphs, "en")
    yield benchmark_texts("Japanese, the generated survey", japanese_survey().frame["自由回答"].tolist(), "ja")
    yield benchmark_texts("Japanese, 10,000 texts of dictionary words", generate_japanese_texts(10_000), "ja")


def benchmark_texts(job: str, texts: Sequence[str], language: str) -> Row:
    """Time uncached tokenisation, filtering and counting against a peer that only tokenises."""
    name, peer = ("SudachiPy alone", _run_sudachi) if language == "ja" else ("simplemma alone", _run_simplemma)
    frame = pd.DataFrame({"text": texts})

    def count_words() -> Dataset:
        return TextRecipe("text", language).prepare(Source(job, frame))

    count_words(), peer(texts[:100])  # both load their dictionaries
    ours, dataset = measure_time(count_words, 3)
    theirs, words = measure_time(lambda: peer(texts), 3)
    quality = f"{dataset.X.sum():,} words counted; the peer lists {sum(map(len, words)):,} tokens, unfiltered"
    memory = f"{measure_peak_megabytes(count_words):.0f} MB against {measure_peak_megabytes(lambda: peer(texts)):.0f}"
    return Row(f"Tokenising {job}", name, ours, theirs, "s", _TARGET, quality, memory)


def generate_japanese_texts(n_texts: int) -> list[str]:
    """Generate sentences of Zipf-distributed dictionary nouns. A small vocabulary would overstate the cache's gain."""
    entries = islice(load_dictionary().entries(), 100_000, 700_000, 10)
    rng = np.random.default_rng(0)
    nouns = rng.permutation([entry.surface() for entry in entries if entry.part_of_speech()[0] == "名詞"])
    weights = 1 / (np.arange(len(nouns)) + 10)
    sampled_nouns = nouns[rng.choice(len(nouns), (n_texts, 5, 4), p=weights / weights.sum())]
    return [
        "".join("{}の{}は、{}と{}によって知られている。".format(*words) for words in text) for text in sampled_nouns
    ]


def _run_simplemma(texts: Sequence[str]) -> list[list[str]]:
    from simplemma import text_lemmatizer

    return [text_lemmatizer(text, "en") for text in texts]


def _run_sudachi(texts: Sequence[str]) -> list[list[str]]:
    sudachi = load_dictionary().tokenizer(fields=SUDACHI_FIELDS)
    morphemes = sudachi.tokenize("")
    return [[morpheme.normalized_form() for morpheme in sudachi.tokenize(text, out=morphemes)] for text in texts]

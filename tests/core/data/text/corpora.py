"""Helpers that prepare small text corpora."""

from collections import Counter

import pandas as pd

from bayes_core.data.dataset import Source
from bayes_core.data.text import TextRecipe


def create_source(*texts):
    return Source("test", pd.DataFrame({"text": pd.Series(texts, dtype="str")}))


def prepare_corpus(*texts, **options):
    return TextRecipe("text", **options).prepare(create_source(*texts))


def get_word_counts(dataset, row=0):
    counts = dataset.X[[row]]
    return Counter({dataset.columns[column]: count for column, count in zip(counts.indices, counts.data, strict=True)})


def extract_words(text, **options):
    return sorted(get_word_counts(prepare_corpus(text, **options)).elements())

"""The number of topics that a corpus starts with."""

import math

import numpy as np
import pandas as pd

from bayes_core.base.estimator import select_evenly_spaced
from bayes_core.data.dataset import Source
from bayes_core.data.text import TextRecipe, guess_language
from bayes_core.errors import InputError

_TOPIC_COUNTS = (3, 4, 5, 6, 8, 10, 12, 15, 20)
_TOPICS_PER_ROOT_WORD = 0.65  # 100 words give 6 topics, and 1,000 give 20
_SAMPLE_CHARACTERS, _MAX_DOCUMENT_CHARACTERS, _MAX_SAMPLE_ROWS = 150_000, 2_000, 3_000


def suggest_topic_count(texts: pd.Series) -> int:
    """Return a number of topics that both the number of `texts` and their vocabulary can support.

    The vocabulary is that of a sample under the default recipe, so that editing the words never changes the result.
    """
    texts = texts.dropna()
    by_size = 3 if len(texts) < 30 else 5 if len(texts) < 200 else 10 if len(texts) < 1_500 else 20
    by_vocabulary = (
        _TOPICS_PER_ROOT_WORD * math.sqrt(_count_sample_words(texts)) if by_size > _TOPIC_COUNTS[0] else by_size
    )
    return min(by_size, min(_TOPIC_COUNTS, key=lambda count: abs(count - by_vocabulary)))


def _count_sample_words(texts: pd.Series) -> int:
    """Return the number of words that occur in two or more documents of an evenly spaced sample."""
    sample = texts.iloc[select_evenly_spaced(len(texts), _MAX_SAMPLE_ROWS)].astype("str").str[:_MAX_DOCUMENT_CHARACTERS]
    n_rows = math.ceil(len(sample) * _SAMPLE_CHARACTERS / np.maximum(sample.str.len().sum(), 1))
    sample = sample.iloc[select_evenly_spaced(len(sample), n_rows)].reset_index(drop=True)
    recipe = TextRecipe("text", language=guess_language(sample), least_documents=2, most_percent=100)
    try:
        return len(recipe.prepare(Source("sample", sample.to_frame("text"))).columns)
    except InputError:  # the page's own recipe reports the problem
        return 0

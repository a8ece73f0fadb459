"""Validation of LDA's parameters and of a corpus."""

from numbers import Integral, Real
from typing import Any

import numpy as np

from bayes_core import limits
from bayes_core.errors import InputError
from bayes_core.i18n import tr
from bayes_core.models.lda.corpus import MAX_COUNT, Corpus
from bayes_core.models.lda.draws import compute_count_draw_capacity, compute_max_entries
from bayes_core.models.lda.initialization import MAX_ANNEALING_CELLS
from bayes_core.models.lda.kernels.simd import pad_width

MIN_PRIOR, MAX_PRIOR = 1e-4, 1e4


def check_parameters(n_topics: Any, alpha: Any, beta: Any, learns_alpha: Any) -> None:
    if not isinstance(n_topics, Integral) or n_topics < 1:
        raise InputError(tr(t"n_components must be a whole number of at least 1, not {n_topics!r}."))
    limits.COMPONENTS.check(int(n_topics), tr("The model"))
    for name, prior in (("doc_topic_prior", alpha), ("topic_word_prior", beta)):
        if not isinstance(prior, Real) or not MIN_PRIOR <= float(prior) <= MAX_PRIOR:
            raise InputError(tr(t"{name} must be a number from {MIN_PRIOR:g} to {MAX_PRIOR:,g}, not {prior!r}."))
    if not isinstance(learns_alpha, bool | np.bool_):
        raise InputError(tr(t"learn_doc_topic_prior must be True or False, not {learns_alpha!r}."))


def check_start_words(start_words: Any, n_topics: int, n_words: int) -> None:
    rows = [np.asarray(row) for row in start_words] if np.iterable(start_words) else []
    if len(rows) != n_topics or not all(
        row.ndim == 1 and (not len(row) or (row.dtype.kind in "iu" and 0 <= row.min() <= row.max() < n_words))
        for row in rows
    ):
        raise InputError(tr(t"start_words must hold {n_topics} lists of column indices from 0 to {n_words - 1:,}."))


def check_corpus(corpus: Corpus, n_topics: int, method: str, has_informed_start: bool) -> None:
    limits.VOCABULARY.check(corpus.n_words, tr("The corpus"))
    if not (n_tokens := corpus.n_tokens):
        raise InputError(tr("No document has any words left. Keep more words, or choose other documents."))
    if corpus.word_counts.max() > MAX_COUNT:
        raise InputError(tr(t"One word occurs more than {MAX_COUNT:,} times. Make it a stop word."))
    n_cells = pad_width(n_topics) * (corpus.n_documents + 2 * corpus.n_words)
    draw_bytes = 2 * compute_max_entries(n_tokens, corpus.n_words, n_topics) * compute_count_draw_capacity(n_tokens)
    n_bytes = n_cells * (24 if method == "gibbs" else 16) + 13 * n_tokens + (0 if method == "vi" else draw_bytes)
    if has_informed_start:
        n_bytes += 4 * min(len(corpus.words) * pad_width(n_topics), MAX_ANNEALING_CELLS)
    limits.check_memory(n_bytes, tr("Ask for fewer topics, or use fewer documents or words."))

"""A validated document-term matrix, in the dtypes that the kernels use."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from bayes_core.errors import InputError
from bayes_core.i18n import tr
from bayes_core.models.lda.kernels.counting import sum_by_word

MAX_COUNT = 2**24 - 1  # float32 represents integers exactly up to this value


@dataclass(frozen=True, eq=False)
class Corpus:
    """Word counts in CSR form. Tokens are ordered by document, then by ascending word index.

    Attributes
    ----------
    indptr : ndarray of shape (n_documents + 1,)
        Document d has the entries `indptr[d]:indptr[d + 1]`.
    words, frequencies : ndarray of shape (n_entries,)
        Each entry's word index, and its count in the document.
    n_words : int
        The vocabulary size.
    """

    indptr: np.ndarray
    words: np.ndarray
    frequencies: np.ndarray
    n_words: int

    @classmethod
    def from_matrix(cls, matrix: Any) -> Self:
        """Convert a dense or sparse `matrix`. Raise `InputError` unless it holds non-negative integers."""
        counts = sparse.csr_array(matrix)
        if not counts.has_canonical_format or not counts.data.all():
            counts = counts.copy()
            counts.sum_duplicates()
            counts.eliminate_zeros()
        _check_entries(counts, counts.data < 0, tr("Negative values in data: word counts cannot be below 0"))
        if counts.dtype.kind == "f":
            _check_entries(counts, counts.data % 1 != 0, tr("LDA needs whole word counts, not weights such as TF-IDF"))
        indptr, words = counts.indptr.astype(np.int64), counts.indices.astype(np.uint32)
        corpus = cls(indptr, words, counts.data.astype(np.float32), counts.shape[1])
        if counts.nnz and (counts.data.max() > MAX_COUNT or corpus.lengths.max() > MAX_COUNT):
            raise InputError(tr(t"A document has more than {MAX_COUNT:,} words. Split it into shorter ones."))
        return corpus

    @property
    def n_documents(self) -> int:
        return len(self.indptr) - 1

    @property
    def n_tokens(self) -> int:
        return int(self.lengths.sum())

    @property
    def max_distinct_words(self) -> int:
        return int(np.diff(self.indptr).max())

    @cached_property
    def lengths(self) -> np.ndarray:
        return self.sum_by_document(self.frequencies).astype(np.int64)

    @cached_property
    def word_counts(self) -> np.ndarray:
        counts = np.zeros(self.n_words)
        sum_by_word(self.words, self.frequencies, counts)
        return counts.astype(np.int64)

    @cached_property
    def token_offsets(self) -> np.ndarray:
        return np.concatenate([[0], np.cumsum(self.lengths)])

    def expand_tokens(self) -> tuple[np.ndarray, np.ndarray]:
        """Return each token's document index and word index, both of shape (n_tokens,)."""
        words = np.repeat(self.words, self.frequencies.astype(np.intp))
        return np.repeat(np.arange(self.n_documents, dtype=np.uint32), self.lengths), words

    def sum_by_document(self, values: np.ndarray) -> np.ndarray:
        """Sum `values`, of shape (n_entries,), within each document."""
        sums, is_nonempty = np.zeros(self.n_documents), np.diff(self.indptr) > 0
        sums[is_nonempty] = np.add.reduceat(values, self.indptr[:-1][is_nonempty], dtype=np.float64)
        return sums

    def sample_documents(self, n_tokens: int, rng: np.random.Generator) -> Self:
        """Sample documents without replacement until they contain at least `n_tokens` tokens."""
        shuffled = rng.permutation(self.n_documents)
        n_documents = np.searchsorted(np.cumsum(self.lengths[shuffled]), n_tokens) + 1
        return self.from_matrix(self.to_matrix()[shuffled[:n_documents]])

    def to_matrix(self, values: np.ndarray | None = None) -> sparse.csr_array:
        """Return the document-term matrix, with `values` instead of `frequencies` if given."""
        dtype = sparse.get_index_dtype(maxval=max(len(self.words), self.n_words))  # SciPy would use int64
        values = self.frequencies.copy() if values is None else values
        entries = (values, self.words.astype(dtype), self.indptr.astype(dtype))
        return sparse.csr_array(entries, shape=(self.n_documents, self.n_words))


def _check_entries(counts: sparse.csr_array, is_invalid: np.ndarray, message: str) -> None:
    if is_invalid.any():
        entry = int(is_invalid.argmax())
        row = np.searchsorted(counts.indptr, entry, side="right")
        raise InputError(tr(t"{message}. Row {row}, column {counts.indices[entry] + 1} holds {counts.data[entry]:g}."))

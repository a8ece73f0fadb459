"""Selection of documents for a topic or a word, and location of tokens in their text."""

from typing import Any, NamedTuple

import numpy as np

from bayes_core.base.estimator import select_evenly_spaced
from bayes_core.data.dataset import Dataset
from bayes_core.data.text.documents import Document, DocumentReader
from bayes_core.evaluation.classification import compute_wilson_interval

_SAMPLE_LENGTH = 60  # tokens: enough to show several topics, and few enough to fit the player


class Context(NamedTuple):
    """One occurrence of a word, with the text on either side."""

    row: int  # of X
    before: str
    word: str  # the surface form
    after: str


def compute_lengths(X: Any) -> np.ndarray:
    """Return the token count of each row of X, shape (n_documents,)."""
    return np.asarray(X.sum(axis=1)).ravel()


def select_sample_document(X: Any) -> int:
    """Return the row of the CSR matrix X with the most distinct words, among those nearest `_SAMPLE_LENGTH` tokens."""
    length_error = np.abs(np.log(np.maximum(compute_lengths(X), 1) / _SAMPLE_LENGTH)).round(1)
    return int(np.lexsort((-np.diff(X.indptr), length_error))[0])


def select_representative_rows(X: Any, topic_shares: np.ndarray, max_rows: int) -> list[int]:
    """Rank documents by the lower Wilson bound of a topic's share, which penalises short documents.

    Parameters
    ----------
    X : CSR matrix of shape (n_documents, n_words)
    topic_shares : ndarray of shape (n_documents,)
    max_rows : int

    Returns
    -------
    list of int
        Rows of X by descending bound, without duplicate documents.
    """
    n_trials = np.maximum(compute_lengths(X), 1)
    lower_bounds = compute_wilson_interval(np.minimum(topic_shares, 1) * n_trials, n_trials, z=2)[0]
    selected: dict[tuple[bytes, bytes], int] = {}
    for row in np.argsort(-lower_bounds, kind="stable")[: 1_000 * max_rows]:
        entries = slice(X.indptr[row], X.indptr[row + 1])
        selected.setdefault((X.indices[entries].tobytes(), X.data[entries].tobytes()), int(row))
        if len(selected) == max_rows:
            break
    return list(selected.values())


def find_token_indices(document: Document, X: Any, row: int) -> np.ndarray:
    """Map the pieces of a document to its tokens, which are ordered by column.

    Parameters
    ----------
    document : Document
    X : CSR matrix of shape (n_documents, n_words)
    row : int
        The row of X that counts `document`.

    Returns
    -------
    ndarray of shape (n_pieces,)
        Each piece's token index, or -1 if it is not counted.
    """
    counts = X[[row]]
    next_indices = dict(zip(counts.indices.tolist(), (counts.data.cumsum() - counts.data).tolist(), strict=True))
    indices = np.full(len(document.columns), -1)
    for piece, column in enumerate(document.columns.tolist()):
        if column in next_indices:
            indices[piece] = next_indices[column]
            next_indices[column] += 1
    return np.minimum(indices, counts.data.sum() - 1)


def find_rows_with_word(X: Any, column: int) -> np.ndarray:
    """Return the rows of the CSR matrix X that have an entry in `column`."""
    return np.asarray(np.searchsorted(X.indptr, np.flatnonzero(X.indices == column), side="right") - 1)


def find_contexts(dataset: Dataset, column: int, rows: np.ndarray, max_contexts: int = 30) -> list[Context]:
    """Find occurrences of a word in evenly spaced documents.

    Parameters
    ----------
    dataset : Dataset
    column : int
        The word's column of `dataset.X`.
    rows : ndarray of shape (n_rows,)
        The rows of `dataset.X` that contain the word.
    max_contexts : int, default=30

    Returns
    -------
    list of Context
    """
    reader = DocumentReader(dataset)
    width = 60 if reader.uses_spaces else 25
    rows = rows[select_evenly_spaced(len(rows), max_contexts)]
    contexts = []
    for row in rows.tolist():
        document = reader.read_until_word(dataset.rows[row], column)
        text, ends = document.text, np.cumsum([len(piece) for piece in document.pieces])
        for piece in np.flatnonzero(document.columns == column)[: max_contexts // len(rows)]:
            word, end = document.pieces[piece], ends[piece]
            start = end - len(word)
            before, after = text[max(start - width, 0) : start], text[end : end + width]
            if start > width:
                before = "…" + (before.split(" ", 1)[-1] if reader.uses_spaces else before)
            if end + width < len(text):
                after = (after.rsplit(" ", 1)[0] if reader.uses_spaces else after) + "…"
            contexts.append(Context(row, " ".join(before.split()), word, " ".join(after.split())))
    return contexts

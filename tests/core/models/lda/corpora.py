"""Small test corpora, and reference implementations of LDA's probabilities."""

import numpy as np
from scipy import sparse
from scipy.special import gammaln

METHODS = ("cgs", "gibbs", "vi")


def generate_corpus(n_documents=300, n_topics=4, words_per_topic=15, length=40, seed=0):
    """Return counts, true topics and true shares. Each topic concentrates on its own block of words."""
    rng = np.random.default_rng(seed)
    topics = np.kron(np.eye(n_topics), 1 / np.arange(2, words_per_topic + 2)) + 0.002
    topics /= topics.sum(axis=1, keepdims=True)
    shares = rng.dirichlet(np.full(n_topics, 0.1), n_documents)
    return sparse.csr_array(rng.multinomial(length, shares @ topics)), topics, shares


def expand_tokens(X):
    """Return each token's document index and word index."""
    X = sparse.csr_array(X).toarray()
    documents, words = np.nonzero(X)
    return np.repeat(documents, X[documents, words]), np.repeat(words, X[documents, words])


def compute_log_polya(counts, prior):
    """Return the Dirichlet-multinomial log probability of one sequence per row, summed over axis -2."""
    total = np.broadcast_to(prior, counts.shape[-1]).sum()
    cells = (gammaln(counts + prior) - gammaln(prior)).sum(axis=-1)
    return (cells + gammaln(total) - gammaln(counts.sum(axis=-1) + total)).sum(axis=-1)


def compute_log_joint(X, assignments, n_topics, alpha, beta):
    """Return log p(W, Z) for each row of `assignments`."""
    documents, words = expand_tokens(X)
    one_hot = np.eye(n_topics)[assignments]
    doc_topic = np.einsum("nd,snk->sdk", np.eye(X.shape[0])[documents], one_hot)
    topic_word = np.einsum("nw,snk->skw", np.eye(X.shape[1])[words], one_hot)
    return compute_log_polya(doc_topic, alpha) + compute_log_polya(topic_word, beta)

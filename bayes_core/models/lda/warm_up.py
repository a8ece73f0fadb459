"""Ahead-of-time compilation of LDA's kernels."""

import numpy as np

from bayes_core.models.lda.estimator import LDA


def warm_up() -> None:
    counts = np.array([[2, 1, 0], [0, 1, 3]])
    for method in LDA.default_iterations:
        LDA(2, method=method, max_iter=1, random_state=0).fit(counts).score(counts)
    LDA(2, init="spectral", max_iter=1, random_state=0).fit(counts)
    for n_topics in (20, 50, 100):  # the collapsed sweep compiles once per multiple of 16 topics
        LDA(n_topics, max_iter=1, random_state=0).fit(counts)

"""How many topics come back from another seed, against random starts, tomotopy and gensim's EnsembleLda.

Each library fits the same counts with the same fixed priors, from two seeds. One evaluator scores all their topics.
A topic comes back if the documents' shares of it have a cosine of at least 0.8 with those of its one-to-one match.
Our topics are means over draws, and tomotopy's are from its last sweep, which lowers its held-out score.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from bayes_core import LDA, diagnose
from bayes_core.data.text import TextRecipe, state_of_the_union
from bayes_core.models.lda import scores
from bayes_core.models.lda.corpus import Corpus
from benchmarks.lda import ALPHA, run_gensim, train_tomotopy
from benchmarks.support.measure import Row, measure_time

_MIN_COSINE = 0.8
_N_SWEEPS = 1_400  # for tomotopy: about the length of our default chain on this corpus
# Small chunks give each model enough online updates in five passes.
_ENSEMBLE_SETTINGS = {"num_models": 6, "passes": 5, "chunksize": 200}
type Fitter = Callable[[int], tuple[float, np.ndarray]]  # maps a seed to the seconds and the topics


def _fit_ours(X: sparse.csr_array, n_topics: int, init: str, seed: int) -> tuple[float, np.ndarray]:
    seconds, model = measure_time(lambda: LDA(n_topics, init=init, random_state=seed).fit(X))
    return seconds, model.components_


def _fit_tomotopy(X: sparse.csr_array, n_topics: int, seed: int) -> tuple[float, np.ndarray]:
    seconds, _, counts = train_tomotopy(Corpus.from_matrix(X), n_topics, _N_SWEEPS, seed)
    return seconds, counts.compute_topic_means()


def _fit_ensemble(X: sparse.csr_array, n_topics: int, seed: int) -> tuple[float, np.ndarray]:
    return run_gensim(X, num_topics=n_topics, random_state=seed, **_ENSEMBLE_SETTINGS)


def _evaluate_fitter(fit: Fitter, training: Corpus, testing: Corpus) -> tuple[float, str]:
    """Return the mean seconds of a fit, and a description of its quality."""
    seconds, topics = zip(*map(fit, (1, 2)), strict=True)
    if not all(map(len, topics)):
        return float(np.mean(seconds)), "no topics from one seed"
    shares = [scores.infer_document_shares(training, each, ALPHA).T for each in topics]
    n_returned, n_topics = (scores.match_topics(*shares)[1] >= _MIN_COSINE).sum(), max(map(len, topics))
    score = np.mean([scores.compute_completion_scores(testing, [each], ALPHA).sum() for each in topics])
    npmi = np.mean([scores.compute_npmi(training, np.argsort(-each)[:, :10]).mean() for each in topics])
    quality = f"held-out {score / scores.count_scored_tokens(testing):.3f}, NPMI {npmi:.3f}"
    return float(np.mean(seconds)), f"{n_returned} of {n_topics} topics come back, {quality}"


def benchmark_corpus(name: str, X: Any, X_test: Any, n_topics: int) -> Iterator[Row]:
    columns = np.flatnonzero(X.sum(axis=0))  # the peers cannot represent an unused word
    X = sparse.csr_array(X[:, columns])
    evaluate = partial(_evaluate_fitter, training=Corpus.from_matrix(X), testing=Corpus.from_matrix(X_test[:, columns]))
    LDA(n_topics, init="spectral", max_iter=1).fit(X[:50])
    ours, our_quality = evaluate(partial(_fit_ours, X, n_topics, "spectral"))
    peers: dict[str, Fitter] = {
        'our `init="clusters"`': partial(_fit_ours, X, n_topics, "clusters"),
        "tomotopy": partial(_fit_tomotopy, X, n_topics),
        "gensim's EnsembleLda": partial(_fit_ensemble, X, n_topics),
    }
    for peer, fit in peers.items():
        theirs, quality = evaluate(fit)
        yield Row(
            f"Stable topics, {name}, K = {n_topics}", peer, ours, theirs, "s", 1, f"{our_quality}; against {quality}"
        )
    ours, diagnosis = measure_time(lambda: diagnose(LDA(n_topics, init="spectral", random_state=1), X))
    theirs, baseline = measure_time(lambda: diagnose(LDA(n_topics, random_state=1), X))
    counts = (n_topics - len(each.best.get_component_caveats()) for each in (diagnosis, baseline))
    quality = f"{next(counts)} topics judged stable against {next(counts)}"
    yield Row(f"A fit and its verdict, {name}", 'our `init="clusters"`', ours, theirs, "s", 1, quality)


def run_benchmarks() -> Iterator[Row]:
    X = TextRecipe("text").prepare(state_of_the_union()).X
    yield from benchmark_corpus("a sixteenth of the State of the Union", X[::16], X[8::16], 10)

"""Collapsed Gibbs against tomotopy, and VI against the faster of scikit-learn and gensim.

All use the same counts and fixed symmetric priors. Our times include initialisation, every state and the results;
tomotopy's exclude loading its documents. tomotopy runs in a subprocess, because only RSS shows C++ allocations.
"""

import json
import math
import multiprocessing
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import psutil
from scipy import sparse
from scipy.special import digamma

from bayes_core.data.text import TextRecipe, state_of_the_union
from bayes_core.models.lda import LDA
from bayes_core.models.lda.corpus import Corpus
from bayes_core.models.lda.counts import TopicCounts
from bayes_core.models.lda.diagnostics import simulate_corpus
from benchmarks.support.measure import Row, get_thread_count, measure_peak_megabytes, measure_time

ALPHA, BETA = 0.1, 0.05
_PRIORS: dict[str, Any] = {"doc_topic_prior": ALPHA, "topic_word_prior": BETA, "random_state": 0}
_SPEED_TARGET = 2
type SamplerResult = tuple[float, float, float]  # seconds, log joint and megabytes


def generate_long_documents(n_documents: int = 1_000, length: int = 300, n_words: int = 10_000) -> sparse.csr_array:
    """Sample documents from 30 topics over a Zipf-distributed vocabulary."""
    rng = np.random.default_rng(0)
    topics = rng.gamma(0.1, size=(30, n_words)) / np.arange(1, n_words + 1)
    shares = rng.dirichlet(np.full(30, ALPHA), n_documents)
    counts = simulate_corpus(
        np.full(n_documents, length), shares, topics / topics.sum(axis=1, keepdims=True), rng
    ).to_matrix()
    return _drop_unused_words(counts)


def _drop_unused_words(counts: Any) -> sparse.csr_array:
    """Drop all-zero columns, which tomotopy and gensim cannot represent."""
    counts = sparse.csr_array(counts).astype(np.int32)
    return counts[:, np.flatnonzero(counts.sum(axis=0))]


def _get_rss_megabytes() -> float:
    return float(psutil.Process().memory_info().rss / 1e6)


def _measure_cgs(X: sparse.csr_array, n_topics: int, n_sweeps: int) -> SamplerResult:
    model = LDA(n_topics, init="random", max_iter=n_sweeps, **_PRIORS)
    LDA(n_topics, max_iter=1).fit(X[:5])
    seconds = measure_time(lambda: model.fit(X))[0]
    # 20 sweeps fill the buffer of count draws.
    memory = measure_peak_megabytes(lambda: LDA(n_topics, init="random", max_iter=20, **_PRIORS).fit(X))
    return seconds, model.objective_[-1], memory


def train_tomotopy(corpus: Corpus, n_topics: int, n_sweeps: int, seed: int) -> tuple[float, float, TopicCounts]:
    """Return tomotopy's seconds, megabytes and final counts. `corpus` must have no empty document."""
    import tomotopy

    names = np.arange(corpus.n_words).astype(str).astype(object)
    documents = np.split(names[corpus.expand_tokens()[1]], corpus.token_offsets[1:-1])
    before = _get_rss_megabytes()
    model = tomotopy.LDAModel(k=n_topics, alpha=ALPHA, eta=BETA, seed=seed)
    model.optim_interval = 0
    for words in documents:
        model.add_doc(words.tolist())
    seconds = measure_time(lambda: model.train(n_sweeps, workers=get_thread_count()))[0]
    memory = _get_rss_megabytes() - before
    topics = np.concatenate([document.topics for document in model.docs]).astype(np.uint8)
    return seconds, memory, TopicCounts(corpus, topics, n_topics, ALPHA, BETA)


def _measure_tomotopy(X: sparse.csr_array, n_topics: int, n_sweeps: int) -> SamplerResult:
    seconds, memory, counts = train_tomotopy(Corpus.from_matrix(X), n_topics, n_sweeps, seed=0)
    return seconds, counts.compute_log_joint(counts.compute_cell_terms()), memory


def _run_in_subprocess(function: Callable[..., SamplerResult], *arguments: Any) -> SamplerResult:
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def benchmark_sampler(
    name: str, X: sparse.csr_array, n_sweeps: int, topic_counts: tuple[int, ...] = (10, 50, 100)
) -> list[Row]:
    n_tokens, rows = int(X.sum()), []
    for n_topics in topic_counts:
        ours = _measure_cgs(X, n_topics, n_sweeps)
        theirs = _run_in_subprocess(_measure_tomotopy, X, n_topics, n_sweeps)
        rates = (n_tokens * n_sweeps / seconds / 1e6 for seconds in (ours[0], theirs[0]))
        rows.append(
            Row(
                f"LDA cgs, {name}, K = {n_topics}",
                "tomotopy",
                next(rates),
                next(rates),
                "million tokens/s",
                1,
                f"log joint a token at sweep {n_sweeps}: {ours[1] / n_tokens:.3f} against {theirs[1] / n_tokens:.3f}",
                f"{ours[2]:.0f} MB against {theirs[2]:.0f}",
            )
        )
    means = (math.prod(getattr(row, side) for row in rows) ** (1 / len(rows)) for side in ("ours", "theirs"))
    job = f"LDA cgs, {name}, geometric mean"
    return [*rows, Row(job, "tomotopy", next(means), next(means), "million tokens/s", _SPEED_TARGET, "as above")]


def _fit_scikit_learn(X: sparse.csr_array, n_topics: int, n_passes: int) -> Any:
    from sklearn.decomposition import LatentDirichletAllocation

    return LatentDirichletAllocation(n_topics, max_iter=n_passes, **_PRIORS).fit(X)


def run_gensim(X: sparse.csr_array, **settings: Any) -> tuple[float, np.ndarray]:
    """Return the seconds and the topic weights of `support/gensim_peer.py`, which takes `settings`."""
    with TemporaryDirectory() as directory:
        sparse.save_npz(Path(directory, "counts.npz"), X)
        Path(directory, "settings.json").write_text(json.dumps({"alpha": ALPHA, "eta": BETA, **settings}))
        script = Path(__file__).parent / "support" / "gensim_peer.py"
        subprocess.run([sys.executable, "-m", "uv", "run", "--quiet", "--script", script, directory], check=True)
        with np.load(Path(directory, "result.npz")) as result:
            return float(result["seconds"]), result["weights"]


def _compute_elbo(evaluator: Any, X: sparse.csr_array, concentrations: np.ndarray) -> float:
    """Return scikit-learn's ELBO per token for q(Φ) = Dir(`concentrations`), so that all libraries share one metric."""
    evaluator.components_ = concentrations = concentrations.astype(np.float64)
    evaluator.exp_dirichlet_component_ = np.exp(digamma(concentrations) - digamma(concentrations.sum(axis=1))[:, None])
    return float(evaluator.score(X) / X.sum())


def benchmark_vi(name: str, X: sparse.csr_array, n_topics: int, n_passes: int = 10) -> Row:
    """Time our VI to the ELBO that each peer reaches in `n_passes`. Report the peer with the smallest speed-up."""
    seconds, evaluator = measure_time(lambda: _fit_scikit_learn(X, n_topics, n_passes))
    # gensim's default online updates converge faster per pass than its batch mode.
    gensim = run_gensim(X, num_topics=n_topics, passes=n_passes, random_state=0)
    peers = {"scikit-learn": (seconds, evaluator.components_), "gensim": gensim}
    LDA(n_topics, method="vi", max_iter=1).fit(X[:5])
    start_time, model = time.perf_counter(), LDA(n_topics, method="vi", **_PRIORS)
    history = [(state, time.perf_counter() - start_time) for state in model.iterate(X)]
    candidates = []
    for peer, (seconds, concentrations) in peers.items():
        target = _compute_elbo(evaluator, X, concentrations)
        state, ours = next(
            (step for step in history if step[0].objective >= target * X.sum()), (history[-1][0], math.inf)
        )
        fit = LDA(n_topics, method="vi", max_iter=state.iteration, **_PRIORS).fit(X)
        elbo = _compute_elbo(evaluator, X, fit.components_ * (fit.shares_ * X.sum() + X.shape[1] * BETA)[:, None])
        quality = f"ELBO a token {elbo:.3f} after {state.iteration} iterations against {target:.3f} after {n_passes}"
        candidates.append((seconds / ours, peer, ours, seconds, quality))
    _, peer, ours, seconds, quality = min(candidates)
    our_memory = measure_peak_megabytes(lambda: LDA(n_topics, method="vi", max_iter=2).fit(X))
    peer_memory = measure_peak_megabytes(lambda: _fit_scikit_learn(X, n_topics, 1))
    memory = f"{our_memory:.0f} MB against scikit-learn's {peer_memory:.0f}"
    return Row(f"LDA vi, {name}, K = {n_topics}", peer, ours, seconds, "s", 10, quality, memory)


def run_benchmarks() -> Iterator[Row]:
    speeches, planted = TextRecipe("text").prepare(state_of_the_union()).X, generate_long_documents()
    yield from benchmark_sampler("State of the Union", _drop_unused_words(speeches), 100)
    yield from benchmark_sampler("1,000 long documents", planted, 100)
    yield benchmark_vi("a quarter of the State of the Union", _drop_unused_words(speeches[::4]), 10)
    yield benchmark_vi("1,000 long documents", planted, 50)

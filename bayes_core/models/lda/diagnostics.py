"""LDA's diagnostics: topic stability, posterior predictive checks and errors against the true topics."""

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import clone

from bayes_core import limits
from bayes_core.base.findings import Assessment, Finding, PredictiveCheck
from bayes_core.base.protocols import Draws
from bayes_core.base.quantity import Quantity
from bayes_core.errors import Remedy
from bayes_core.i18n import tr
from bayes_core.models.lda import stability
from bayes_core.models.lda.base import TopicModel
from bayes_core.models.lda.corpus import Corpus
from bayes_core.models.lda.counts import sample_dirichlet, sum_prior
from bayes_core.models.lda.initialization import SPECTRAL_INITS
from bayes_core.models.lda.scores import compute_npmi, infer_document_shares, match_topics
from bayes_core.runtime.parallel import consume_states

_MIN_SWEEPS, _SEARCH_SWEEPS, _N_REPEATS = 50, 150, 3
_MAX_DRIFT = 0.02  # nats per token, between the last two quarters of a stationary chain
_MAX_ITERATIONS = limits.ITERATIONS.maximum
_CHECK_TOKENS, _CHECK_DRAWS, _REPLICATES_PER_DRAW = 10_000, 20, 10


class TopicDiagnosticsMixin(TopicModel):
    """The diagnostic methods of `LDA`."""

    score_name: ClassVar[str] = tr("log probability of half a document's words, given the other half")
    init: Any
    start_words: Sequence[Sequence[int]] | None

    @property
    def doc_topics_(self) -> np.ndarray:
        raise NotImplementedError

    def _sample_topics(self, n_draws: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
        raise NotImplementedError

    def extract_quantities(self, draws: Draws, columns: Sequence[str]) -> dict[str, np.ndarray]:
        """Return the draws of each non-empty topic's token share, keyed by `Quantity`."""
        topics = np.flatnonzero(self.shares_ > 1e-4).tolist()
        return {Quantity("shares", "Share of topic {component}", topic): draws["shares"][:, topic] for topic in topics}

    def get_traces(self, columns: Sequence[str]) -> dict[str, np.ndarray]:
        """Return no traces. On real text, chains reach different modes, which `check_fit` reports better than R-hat."""
        return {}

    @property
    def has_informed_start(self) -> bool:
        """Whether the fit starts from an estimate of the topics, instead of nearly random assignments."""
        return self.start_words is not None or (isinstance(self.init, str) and self.init in SPECTRAL_INITS)

    @property
    def is_judged_by_repeats(self) -> bool:
        """True, except for VI from a random start, which reports its start with the highest ELBO."""
        return self.is_sampler or self.has_informed_start

    def with_repeats(self, others: Sequence[Self]) -> Self:
        """Return a copy whose `stability_` is measured against `others`."""
        values, other = stability.compute_stability(self, others), copy.copy(self)
        other.stability_ = values
        return other

    def get_component_caveats(self) -> dict[int, str]:
        """Return "unstable" for each topic whose `stability_` is known and too low."""
        values = getattr(self, "stability_", None)
        unstable = [] if values is None else np.flatnonzero(values < stability.MIN_STABILITY).tolist()
        return dict.fromkeys(unstable, tr("unstable"))

    def check_fit(self, others: Sequence[Self], X: Any, y: Any = None) -> list[Finding]:
        """Return the stability check against `others`, which are fits of the same documents."""
        if not others:
            return []
        values = stability.compute_stability(self, others)
        return [stability.build_stability_finding(values, self.shares_, *self._recommend_action(values))]

    def _recommend_action(self, values: np.ndarray) -> tuple[str, Remedy | None]:
        """Return the advice for a fit with too many unstable topics, whose stability is `values`."""
        if not self.has_informed_start:
            if self._is_still_improving():
                n_iter = min(max(4 * self.n_iter_, _MIN_SWEEPS), _MAX_ITERATIONS)
                remedy = Remedy(tr(t"Run {n_iter:,} iterations"), {"max_iter": n_iter})
                return tr("The fit was still improving when it stopped, so run it longer."), remedy
            remedy = Remedy(tr("Use the spectral start"), {"init": "spectral"})
            return tr("Random starts end in different answers, which a spectral start mostly avoids."), remedy
        if (values < stability.MIN_STABILITY).all():
            return tr("The documents may be too few or too alike: add more, or split long ones into parts."), None
        # Stability does not fall steadily with K, so only a search can find a better value.
        advice = tr("Report only the stable topics, or look for a number of topics at which more are stable.")
        return advice, Remedy.from_search(tr("Look for a better number of topics"))

    def _is_still_improving(self) -> bool:
        if not self.is_sampler:
            return not self.converged_
        if self.n_iter_ < _MIN_SWEEPS:
            return True
        *_, previous, last = (part.mean() for part in np.array_split(self.objective_, 4))
        return bool(last - previous > _MAX_DRIFT * self.word_counts_.sum())

    def assess_candidate(self, X: Any, y: Any, report: Callable[[float], None]) -> Assessment:
        """Return coherence, exclusivity and the stability of short runs on all of X, from `diagnose`'s seeds."""
        seeds = np.random.default_rng(copy.deepcopy(self.random_state)).integers(2**31, size=_N_REPEATS).tolist()
        runs = [clone(self), *map(self.clone_with_seed, seeds)]
        for run in runs:
            # An informed start mostly decides which topics a run finds, so a short one is a fair estimate.
            run.set_params(max_iter=min(_MIN_SWEEPS if self.has_informed_start else _SEARCH_SWEEPS, self.n_iter_))
            consume_states(run.iterate(X), run.planned_iterations, report)
        values = stability.compute_stability(runs[0], runs[1:])
        stable_share = stability.compute_stable_share(values, runs[0].shares_)
        metrics = {
            tr("Coherence"): float(self.coherence(X).mean()),
            tr("Exclusivity"): float(self.exclusivity().mean()),
            tr("Stable topics"): int((values >= stability.MIN_STABILITY).sum()),
            tr("Words in stable topics (%)"): int(100 * stable_share + 1e-9),
        }
        # Short runs from random starts are too weak a test to overrule the held-out score.
        is_rejected = self.has_informed_start and stable_share < stability.MIN_SEARCH_SHARE
        return Assessment(metrics, tr("Too many topics are unstable.") if is_rejected else "")

    def run_predictive_checks(
        self, X: Any, y: Any, columns: Sequence[str], rng: np.random.Generator
    ) -> list[PredictiveCheck]:
        """Compare word repetition and NPMI in a sample of X with replicates of the same document lengths."""
        corpus = self._validate_corpus(X).sample_documents(_CHECK_TOKENS, rng)
        alpha, top_words = self.doc_topic_prior_, self.top_words()
        shares = infer_document_shares(corpus, self.components_, alpha)
        concentrations = shares * (corpus.lengths + sum_prior(alpha, len(alpha)))[:, None]

        def compute_statistics(documents: Corpus) -> tuple[float, float]:
            return 1 - len(documents.words) / documents.n_tokens, float(compute_npmi(documents, top_words).mean())

        observed = compute_statistics(corpus)
        replicated = [
            compute_statistics(simulate_corpus(corpus.lengths, sample_dirichlet(concentrations, rng), topics, rng))
            for topics in self._sample_topics(_CHECK_DRAWS, rng)
            for _ in range(_REPLICATES_PER_DRAW)
        ]
        names = tr("Share of words that repeat within a document"), tr("How often a topic's top words meet (NPMI)")
        repetition_advice = tr(
            "Writers repeat words more than LDA expects, so its intervals are too narrow. VI adds to the gap. "
            "More topics, or shorter documents such as paragraphs, help."
        )
        npmi_advice = tr(
            "The top words of a topic do not go together as one theme's would. Some topics may join two themes: "
            "try more topics."
        )
        repetition, npmi = zip(names, observed, np.array(replicated).T, strict=True)
        return [PredictiveCheck(*repetition, repetition_advice), PredictiveCheck(*npmi, npmi_advice)]

    def compute_truth_errors(self, X: Any, truth: Mapping[str, np.ndarray]) -> dict[str, float]:
        """Return the errors against `truth["components"]` and, if present, `truth["labels"]`."""
        true_topics = truth.get("components")
        if true_topics is None or true_topics.shape[1] != self.n_features_in_:
            return {}
        matches = match_topics(true_topics, self.components_)[0]
        distances = np.where(matches >= 0, np.abs(true_topics - self.components_[matches]).sum(axis=1) / 2, 1.0)
        errors = {tr("Distance from the true topics (total variation)"): float(distances.mean())}
        if "labels" in truth:
            is_misassigned = matches[truth["labels"]] != self.predict_labels(X)
            errors[tr("Share of documents given the wrong main topic")] = float(is_misassigned.mean())
        return errors


def simulate_corpus(lengths: np.ndarray, theta: np.ndarray, topics: np.ndarray, rng: np.random.Generator) -> Corpus:
    """Sample documents of the given `lengths` from `theta` (n_documents, n_topics) and `topics` (n_topics, n_words)."""
    topic_doc = rng.multinomial(lengths, theta).T
    documents = np.concatenate([np.repeat(np.arange(len(lengths)), counts) for counts in topic_doc])
    words = [rng.choice(len(topic), counts.sum(), p=topic) for topic, counts in zip(topics, topic_doc, strict=True)]
    entries = (np.ones(len(documents), dtype=np.int32), (documents, np.concatenate(words)))
    return Corpus.from_matrix(sparse.coo_array(entries, shape=(len(lengths), topics.shape[1])))

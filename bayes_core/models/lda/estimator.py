"""Latent Dirichlet allocation as a scikit-learn estimator."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from bayes_core.base.estimator import select_evenly_spaced
from bayes_core.base.protocols import Draws
from bayes_core.base.state import IterationOptions, ThinningBuffer
from bayes_core.errors import InputError
from bayes_core.evaluation.alignment import compute_permutation
from bayes_core.i18n import tr
from bayes_core.models.lda import cgs, gibbs, initialization, priors, scores, validation, vi
from bayes_core.models.lda.corpus import Corpus
from bayes_core.models.lda.counts import TopicCounts, sample_dirichlet
from bayes_core.models.lda.diagnostics import TopicDiagnosticsMixin
from bayes_core.models.lda.draws import CountDraw, CountPosterior, ShareDraw, align_shares, compute_count_draw_capacity
from bayes_core.models.lda.export import TopicExportMixin
from bayes_core.models.lda.state import TopicState

_ALGORITHMS = {"cgs": cgs.run_collapsed_gibbs, "gibbs": gibbs.run_gibbs, "vi": vi.run_variational_inference}
_MAX_POSTERIOR_SIZE = 10_000_000  # elements of `posterior()["components"]`
_TOKEN_UPDATE_BUDGET = 120_000_000  # of a chain of the default length
_MAX_DEFAULT_ITERATIONS = {"cgs": 3_000, "gibbs": 6_000}
_N_SCORING_DRAWS = 8
_INFORMED_LENGTH_RATIO = 2 / 3  # of the default chain length: an informed start needs little burn-in


class LDA(TopicDiagnosticsMixin, TopicExportMixin):
    """Latent Dirichlet allocation, for a matrix of counts of shape (n_documents, n_words).

    θ_d ~ Dir(α), φ_k ~ Dir(β), z_dn ~ Cat(θ_d) and w_dn ~ Cat(φ_k) for k = z_dn.

    Parameters
    ----------
    n_components : int, default=10
        The number of topics, K.
    method : {"cgs", "gibbs", "vi"}, default="cgs"
        Collapsed Gibbs sampling, Gibbs sampling or mean-field variational inference.
    doc_topic_prior : float, default=0.1
        α, from 1e-4 to 1e4.
    topic_word_prior : float, default=0.05
        β, from 1e-4 to 1e4.
    learn_doc_topic_prior : bool, default=False
        Estimate an α for each topic before the first iteration, starting from `doc_topic_prior`, and then hold it
        fixed. The estimate takes up to 100 collapsed sweeps.
    init : {"clusters", "random", "spectral", "spectral-subsample"} or array-like, default="clusters"
        "random" assigns topics uniformly. "clusters" then reassigns 20% of the tokens to their document's k-means
        cluster. "spectral" draws them from a deterministic estimate of the topics, and suits real text.
        "spectral-subsample" makes that estimate from a random 90% of the documents. An array gives each token's
        topic, ordered by row and then by column.
    start_words : sequence of n_components sequences of int, optional
        Each topic's top columns in an earlier fit, best first. If given, the fit continues from those topics, and
        `init` applies only to the repeats that `diagnose` runs.
    max_iter : int, optional
        By default 200 for "vi", and 600 for the samplers, or more on a small corpus. A sampler takes two thirds
        of that from a spectral start or from `start_words`.
    burn_in : float, default=0.5
        The proportion of a sampler's iterations that results exclude.
    tol : float, default=1e-4
        "vi" stops when an iteration raises the ELBO by less than `tol` nats per token.
    random_state : int, numpy.random.Generator or RandomState, optional

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_words)
        The posterior means of the topics. Rows sum to 1.
    shares_ : ndarray of shape (n_components,)
        The proportion of all tokens in each topic.
    doc_topic_prior_ : ndarray of shape (n_components,)
        Each topic's α.
    doc_topics_ : ndarray of shape (n_documents, n_components)
        The topic shares of the training documents.
    word_counts_ : ndarray of shape (n_words,)
        The count of each word in the training documents.
    stability_ : ndarray of shape (n_components,) or None
        Each topic's median similarity to its match in independent repeats. It is set on `diagnose(...).best`.
    objective_ : ndarray of shape (n_iter_,)
        log p(W, Z), or the ELBO, after each iteration.
    n_iter_ : int
    """

    default_iterations: ClassVar[Mapping[str, int]] = {"cgs": 600, "gibbs": 600, "vi": 200}
    _counts: TopicCounts | None  # None for a restored fit
    _count_draws: ThinningBuffer[Any]

    def __init__(
        self,
        n_components: int = 10,
        *,
        method: str = "cgs",
        doc_topic_prior: float = 0.1,
        topic_word_prior: float = 0.05,
        learn_doc_topic_prior: bool = False,
        init: Any = "clusters",
        start_words: Sequence[Sequence[int]] | None = None,
        max_iter: int | None = None,
        burn_in: float = 0.5,
        tol: float = 1e-4,
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.method = method
        self.doc_topic_prior = doc_topic_prior
        self.topic_word_prior = topic_word_prior
        self.learn_doc_topic_prior = learn_doc_topic_prior
        self.init = init
        self.start_words = start_words
        self.max_iter = max_iter
        self.burn_in = burn_in
        self.tol = tol
        self.random_state = random_state

    # Fitting.

    @property
    def planned_iterations(self) -> int:
        """`max_iter`, or the default, which is higher for a sampler once the corpus is known to be small."""
        n_iter, counts = super().planned_iterations, getattr(self, "_counts", None)
        if self.max_iter is not None or not self.is_sampler or counts is None:
            return n_iter
        budgeted = round(_TOKEN_UPDATE_BUDGET // len(counts.assignments), -2)
        n_iter = int(np.clip(budgeted, n_iter, _MAX_DEFAULT_ITERATIONS[self.method]))
        return round(_INFORMED_LENGTH_RATIO * n_iter / 50) * 50 if self.has_informed_start else n_iter

    def copy_for_resume(self) -> Self:
        """Return a copy that takes over the chain and its mutable counts. This fit keeps copies of them."""
        other = super().copy_for_resume()
        self._counts, self._count_draws = self._get_counts().copy(), copy.copy(self._count_draws)
        self._count_draws.items = list(self._count_draws.items)
        return other

    def clone_with_seed(self, seed: int) -> Self:
        """Return an unfitted copy with `random_state=seed`, and a start that is independent of this fit's."""
        init = self.init if isinstance(self.init, str) else "clusters"
        # Repeats that shared a deterministic start would confirm its arbitrary choices.
        init = "spectral-subsample" if init in initialization.SPECTRAL_INITS else init
        return super().clone_with_seed(seed).set_params(init=init, start_words=None)

    def _validate_parameters(self) -> None:
        super()._validate_parameters()
        validation.check_parameters(
            self.n_components, self.doc_topic_prior, self.topic_word_prior, self.learn_doc_topic_prior
        )

    def _create_steps(
        self, X: Any, y: Any, rng: np.random.Generator, options: IterationOptions
    ) -> Iterator[TopicState]:
        corpus, n_topics = self._validate_corpus(X, reset=True), int(self.n_components)
        validation.check_corpus(corpus, n_topics, self.method, self.has_informed_start)
        alpha, beta = float(self.doc_topic_prior), float(self.topic_word_prior)
        self._counts = TopicCounts(corpus, self._initialize(corpus, n_topics, alpha, beta, rng), n_topics, alpha, beta)
        if self.learn_doc_topic_prior:
            self._counts = priors.learn_alpha(self._counts, rng)
        self.stability_ = None
        self._count_draws = ThinningBuffer(compute_count_draw_capacity(corpus.n_tokens))
        self._permutation: np.ndarray | None = None  # of the algorithm's labels, set by `aligned_to`
        self.word_counts_ = corpus.word_counts
        tracked_rows = [] if options.watch is None else np.arange(corpus.n_documents)[options.watch].tolist()
        return _ALGORITHMS[self.method](self._counts, rng, tracked_rows, options.updates)

    def _initialize(
        self, corpus: Corpus, n_topics: int, alpha: float, beta: float, rng: np.random.Generator
    ) -> np.ndarray:
        if not self.has_informed_start:
            return initialization.initialize_assignments(self.init, corpus, n_topics, rng)
        if self.start_words is not None:
            validation.check_start_words(self.start_words, n_topics, corpus.n_words)
            counts = initialization.compute_seeded_topics(corpus, self.start_words, alpha, beta)
        else:
            subsample_rng = rng if self.init == "spectral-subsample" else None
            counts = initialization.compute_spectral_topics(corpus, n_topics, alpha, beta, subsample_rng)
        return initialization.sample_assignments_from_topics(corpus, counts, alpha, beta, rng)

    def _get_counts(self) -> TopicCounts:
        if self._counts is None:
            raise InputError(tr("A fit from a file holds no chain. Fit the model again."))
        return self._counts

    def _has_converged(self, state: TopicState) -> bool:
        return vi.has_converged(self._objectives, self.tol, self._get_counts().corpus.n_tokens)

    def _extract_draw(self, state: TopicState) -> ShareDraw:
        counts, buffer = self._get_counts(), self._count_draws
        buffer.add(CountDraw.from_counts(counts, state.iteration) if buffer.accepts_next else None)
        return ShareDraw.from_counts(counts)

    def _get_draw_capacity(self) -> int:
        return 2_000

    def _set_fitted_attributes(self) -> None:
        counts = self._get_counts()
        self._posterior: CountPosterior | None = None
        if self.is_sampler:
            first_iteration = self.draw_iterations[self.n_burn_in_draws]
            draws = [draw for draw in self._count_draws.items if first_iteration <= draw.iteration < self.n_iter_]
            draws.append(CountDraw.from_counts(counts, self.n_iter_))
            self._posterior = CountPosterior(draws, self.word_counts_, counts.beta)
            topics, shares = self._posterior.compute_means()
        else:
            topics, shares = counts.compute_topic_means(), counts.shares
        self._set_topics(topics[self._topic_order], shares[self._topic_order])
        self.doc_topic_prior_ = counts.alpha[self._topic_order]

    def _set_topics(self, topics: np.ndarray, shares: np.ndarray) -> None:
        self.components_, self.shares_ = np.ascontiguousarray(topics), shares
        self._n_features_out = len(shares)
        self._doc_topics: np.ndarray | None = None

    # The posterior.

    @property
    def doc_topics_(self) -> np.ndarray:
        """The topic shares of the training documents, computed on first access."""
        if (counts := self._counts) is None:
            raise AttributeError("A restored fit has no documents, and so no doc_topics_. Use transform.")
        if self._doc_topics is None:
            self._doc_topics = scores.infer_document_shares(counts.corpus, self.components_, self.doc_topic_prior_)
        return self._doc_topics

    def posterior(self, n_draws: int = 1_000) -> Draws:
        """Return label-aligned posterior draws.

        Parameters
        ----------
        n_draws : int, default=1000
            The number of draws from q. A sampler returns at most this many.

        Returns
        -------
        dict of str to ndarray
            "shares", of shape (n_draws, n_components). Also "components", of shape (n_draws, n_components, n_words),
            unless the fit was restored or the array would exceed ten million elements. The two are not paired.
        """
        check_is_fitted(self)
        rng = np.random.default_rng(0)
        shares = self._sample_shares(n_draws, rng)
        if self._counts is None or len(shares) * self.components_.size > _MAX_POSTERIOR_SIZE:
            return {"shares": shares}
        return {"shares": shares, "components": np.array(list(self._sample_topics(len(shares), rng)))}

    def get_chain_draws(self) -> Draws:
        """Return the label-aligned "shares" at `draw_iterations`, shape (n_draws, n_components)."""
        return {"shares": align_shares(self._get_stored_draws(), self._get_counts())[:, self._topic_order]}

    def held_out_scores(self, X: Any, y: Any = None) -> np.ndarray:
        """Compute each document's log predictive probability of half its tokens, given the other half.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_documents, n_words)
        y : ignored

        Returns
        -------
        ndarray of shape (n_documents,)
        """
        corpus = self._validate_corpus(X)
        # A word's probability is linear in φ, so its mean under q(φ), or given one draw of Z, is its value at E[φ].
        topics: Any = [self.components_]
        if self._posterior is not None:
            indices = select_evenly_spaced(len(self._posterior.draws), _N_SCORING_DRAWS)
            draws = (n[self._topic_order] for n in self._posterior.iterate_concentrations(indices))
            topics = (n / n.sum(axis=1, keepdims=True) for n in draws)
        return scores.compute_completion_scores(corpus, topics, self.doc_topic_prior_)

    def score_state(self, state: TopicState, X: Any, y: Any = None) -> np.ndarray:
        """Return `held_out_scores` under the current counts. `state` must be the last one yielded."""
        counts = self._get_counts()
        return scores.compute_completion_scores(Corpus.from_matrix(X), [counts.compute_topic_means()], counts.alpha)

    def _restore_posterior(self, topics: np.ndarray, shares: np.ndarray, share_draws: np.ndarray) -> None:
        self._counts = self._posterior = self._permutation = None
        self._restored_shares = share_draws
        self._set_topics(topics, shares)

    def _sample_shares(self, n_draws: int, rng: np.random.Generator) -> np.ndarray:
        if self._counts is None:
            shares = self._restored_shares[select_evenly_spaced(len(self._restored_shares), n_draws)]
        elif self.is_sampler:
            draws = self._get_stored_draws()[self.n_burn_in_draws :]
            shares = align_shares([draws[index] for index in select_evenly_spaced(len(draws), n_draws)], self._counts)
        else:
            shares = vi.sample_shares(self._counts, n_draws, rng)
        return shares[:, self._topic_order]

    def _sample_topics(self, n_draws: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
        """Yield draws of φ. A sampler reuses its count draws if it stored fewer than `n_draws`."""
        if self._posterior is None:
            totals = self.shares_ * self.word_counts_.sum() + self.n_features_in_ * float(self.topic_word_prior)
            return (sample_dirichlet(self.components_ * totals[:, None], rng) for _ in range(n_draws))
        indices = np.linspace(0, len(self._posterior.draws) - 1, n_draws).round().astype(int)
        return (sample_dirichlet(n[self._topic_order], rng) for n in self._posterior.iterate_concentrations(indices))

    # Label alignment.

    @property
    def _topic_order(self) -> np.ndarray | slice:
        return slice(None) if self._permutation is None else self._permutation

    def get_label_permutation(self, state: TopicState) -> np.ndarray | None:
        """Return the permutation that `aligned_to` applied, or None. It does not depend on `state`."""
        return self._permutation

    def aligned_to(self, reference: Self) -> Self:
        """Return a copy whose topics are ordered to match those of `reference`, by cosine similarity."""
        if reference.n_features_in_ != self.n_features_in_:
            return self
        order = compute_permutation(scores.compute_cosine_similarity(reference.components_, self.components_))
        other = copy.copy(self)
        other._permutation = order if self._permutation is None else self._permutation[order]
        other._set_topics(self.components_[order], self.shares_[order])
        other.doc_topic_prior_ = self.doc_topic_prior_[order]
        other.stability_ = None if self.stability_ is None else self.stability_[order]
        return other

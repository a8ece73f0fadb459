"""LDA's per-row results, and its serialisation."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from bayes_core.errors import InputError
from bayes_core.i18n import tr
from bayes_core.models.lda.base import TopicModel
from bayes_core.models.lda.validation import MAX_PRIOR, MIN_PRIOR

_N_SNAPSHOT_DRAWS = 500
_SNAPSHOT_NDIMS = {"components": 2, "shares": 1, "word_counts": 1, "share_draws": 2, "objective": 1}


class TopicExportMixin(TopicModel):
    """The export methods of `LDA`."""

    def row_results(self, X: Any, names: Sequence[str] = ()) -> pd.DataFrame:
        """Return each document's main topic and topic shares. `names` replace the default topic labels."""
        shares = self.transform(X)
        labels = list(names) or [f"Topic {number}" for number in range(1, shares.shape[1] + 1)]
        results = pd.DataFrame(shares, columns=[f"Share of {label}" for label in labels])
        results.insert(0, "Main topic", np.array(labels, dtype=object)[shares.argmax(axis=1)])
        return results

    def snapshot(self) -> dict[str, np.ndarray]:
        """Return the arrays that `restore` needs. They contain no documents."""
        return {
            "components": self.components_,
            "shares": self.shares_,
            "word_counts": self.word_counts_,
            "share_draws": self._sample_shares(_N_SNAPSHOT_DRAWS, np.random.default_rng(0)),
            "objective": self.objective_,
            **({"alpha": self.doc_topic_prior_} if self.learn_doc_topic_prior else {}),
            **({} if self.stability_ is None else {"stability": self.stability_}),
        }

    def restore(self, arrays: Mapping[str, np.ndarray]) -> Self:
        """Set the fitted attributes from the result of `snapshot`, and return self."""
        self._validate_parameters()
        saved = _validate_snapshot(arrays, self.n_components, self.learn_doc_topic_prior)
        self._restore_posterior(saved["components"], saved["shares"], saved["share_draws"])
        self.word_counts_, self.stability_ = saved["word_counts"].astype(np.int64), saved.get("stability")
        self.doc_topic_prior_ = saved.get("alpha", np.full(self.n_components, float(self.doc_topic_prior)))
        self.objective_, self.n_iter_ = saved["objective"], len(saved["objective"])
        self.n_features_in_ = len(self.word_counts_)
        if not self.is_sampler:
            self.elbo_ = self.objective_
        return self

    def _sample_shares(self, n_draws: int, rng: np.random.Generator) -> np.ndarray:
        raise NotImplementedError

    def _restore_posterior(self, topics: np.ndarray, shares: np.ndarray, share_draws: np.ndarray) -> None:
        raise NotImplementedError


def _validate_snapshot(arrays: Mapping[str, np.ndarray], n_topics: int, has_alpha: bool) -> dict[str, np.ndarray]:
    """Return the required `arrays` as float64. Raise `InputError` if any is missing or inconsistent."""
    ndims = _SNAPSHOT_NDIMS | ({"stability": 1} if "stability" in arrays else {}) | ({"alpha": 1} if has_alpha else {})
    for name, ndim in ndims.items():
        array = arrays.get(name)
        if array is None or array.ndim != ndim or array.dtype.kind not in "fiu" or not np.isfinite(array).all():
            raise InputError(tr(t"The saved topic model is damaged: its {name} cannot be read."))
    saved = {name: arrays[name].astype(np.float64) for name in ndims}
    topics = saved["components"]
    shapes_match = topics.shape == (n_topics, len(saved["word_counts"])) and len(saved["share_draws"]) > 0
    per_topic = (saved[name] for name in ("shares", "share_draws", "stability", "alpha") if name in saved)
    if not (shapes_match and all(array.shape[-1] == n_topics for array in per_topic)):
        raise InputError(tr("The saved topic model is damaged: its parts differ in size."))
    if not ((topics > 1e-30).all() and np.allclose(topics.sum(axis=1), 1) and (saved["shares"] >= 0).all()):
        raise InputError(tr("The saved topic model is damaged: its topics are not probabilities."))
    if has_alpha and not ((saved["alpha"] >= MIN_PRIOR) & (saved["alpha"] <= MAX_PRIOR)).all():
        raise InputError(tr("The saved topic model is damaged: its alpha is out of range."))
    return saved

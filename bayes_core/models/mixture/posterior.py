"""The result of a fit: label-aligned draws, or the variational posterior."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bayes_core.base.estimator import select_evenly_spaced
from bayes_core.models.mixture import alignment
from bayes_core.models.mixture.model import MIN_OCCUPIED_SIZE, Model

MAX_PREDICTIVE_DRAWS = 100
MAX_REFERENCE_DRAWS = 200


@dataclass(frozen=True, eq=False)
class Posterior:
    """The draws of a sampler, burn-in included, or VI's statistics as a single draw."""

    model: Model
    sufficient_statistics: np.ndarray  # (n_draws, K, statistics_size)
    packed_parameters: np.ndarray | None  # (n_draws, K, parameter_size), for a sampler
    n_burn_in_draws: int
    reference: np.ndarray  # (K, statistics_size): the clusters that define the labels
    seed: int  # for draws from q

    @classmethod
    def from_chain(cls, model: Model, draws: np.ndarray, n_burn_in_draws: int, pivot: int) -> Self:
        """Align `draws`, which concatenate statistics and parameters, starting from the draw at index `pivot`."""
        statistics, parameters = np.split(draws, [model.family.statistics_size], axis=-1)
        thinned = statistics[n_burn_in_draws + select_evenly_spaced(len(draws) - n_burn_in_draws, MAX_REFERENCE_DRAWS)]
        reference = alignment.estimate_reference(model, thinned, statistics[pivot])
        return cls(model, statistics, parameters, n_burn_in_draws, reference, 0).align_draws(reference)

    @property
    def retained_statistics(self) -> np.ndarray:
        return self.sufficient_statistics[self.n_burn_in_draws :]

    @property
    def empty(self) -> np.ndarray:
        """Whether each cluster is empty in most draws."""
        return (self.retained_statistics[..., 0] < MIN_OCCUPIED_SIZE).mean(axis=0) > 0.5

    @property
    def predictive_indices(self) -> np.ndarray:
        """The indices of the draws that score new rows. There are few, so that scoring costs less than the fit."""
        n_draws = len(self.retained_statistics)
        count = min(max(n_draws // 8, 8), MAX_PREDICTIVE_DRAWS)
        if self.model.is_augmented:  # each stands for one draw of the parameters, which is noisier
            count = max(count, n_draws // 4)
        return self.n_burn_in_draws + select_evenly_spaced(n_draws, count)

    def align_draws(self, reference: np.ndarray) -> Self:
        """Relabel each draw to match `reference`."""
        return self._permute_draws(alignment.match_draws(self.model, self.sufficient_statistics, reference), reference)

    def relabel(self, permutation: np.ndarray) -> Self:
        return self._permute_draws(permutation[None], self.reference[permutation])

    def _permute_draws(self, permutations: np.ndarray, reference: np.ndarray) -> Self:
        statistics, parameters = self.sufficient_statistics, self.packed_parameters
        statistics = alignment.permute_draws(statistics, permutations)
        parameters = None if parameters is None else alignment.permute_draws(parameters, permutations)
        return replace(self, sufficient_statistics=statistics, packed_parameters=parameters, reference=reference)

    def sample_parameters(self, n_draws: int) -> np.ndarray:
        """Return `n_draws` packed parameters from q, or at most that many evenly spaced ones from the chain."""
        if self.packed_parameters is None:
            return self.model.sample_posterior(self.sufficient_statistics[0], n_draws, np.random.default_rng(self.seed))
        indices = select_evenly_spaced(len(self.retained_statistics), n_draws)
        return self.packed_parameters[self.n_burn_in_draws + indices]

"""What diagnostics require of a mixture estimator: quantities, alignment, predictive checks and errors."""

import copy
from collections.abc import Callable, Mapping, Sequence
from itertools import islice
from typing import Any, ClassVar, Self

import numpy as np

from bayes_core.base.findings import PredictiveCheck
from bayes_core.base.protocols import Draws
from bayes_core.base.quantity import Quantity
from bayes_core.evaluation.alignment import match_labels
from bayes_core.models.mixture import alignment, labels
from bayes_core.models.mixture.inference.states import MixtureState
from bayes_core.models.mixture.prediction import MixturePredictor
from bayes_core.models.mixture.tiled_matrix import subsample_rows

MAX_QUANTITIES = 400
N_REPLICATES = 200
MAX_CHECKS = 8
MAX_REPLICATE_VALUES = 4_000


def _compute_standardized_moment(values: np.ndarray, order: int) -> np.ndarray:
    z = values - values.mean(axis=-1, keepdims=True)
    z /= np.maximum(z.std(axis=-1, keepdims=True), 1e-150)
    return (z * z * (z if order == 3 else z * z)).mean(axis=-1)


# Each reduces the last axis, along which the values are sorted.
TEST_STATISTICS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "skewness": lambda values: _compute_standardized_moment(values, 3),
    "kurtosis": lambda values: _compute_standardized_moment(values, 4),
    "iqr": lambda values: values[..., values.shape[-1] * 3 // 4] - values[..., values.shape[-1] // 4],
    "range": lambda values: values[..., -1] - values[..., 0],
    "dispersion": lambda values: values.var(axis=-1) / np.maximum(values.mean(axis=-1), 1e-12),
    "zero_fraction": lambda values: (values == 0).mean(axis=-1),
    "max": lambda values: values[..., -1],
}


class MixtureDiagnosticsMixin(MixturePredictor):
    """Implements the diagnostic methods of `bayes_core.base.protocols` for a `Mixture`."""

    test_statistics: ClassVar[tuple[str, ...]]  # keys of `TEST_STATISTICS`, in order of priority

    def extract_quantities(self, draws: Draws, columns: Sequence[str]) -> dict[str, np.ndarray]:
        quantities: dict[str, np.ndarray] = {}
        occupied = np.flatnonzero(~self.empty_).tolist()
        for k in occupied:
            cluster = {name: values[:, k] for name, values in draws.items()}
            scalars = {("weights", ()): cluster["weights"]} | self._model.family.extract_scalars(cluster)
            for (name, indices), values in islice(scalars.items(), MAX_QUANTITIES // len(occupied)):
                column_names = self._describe_indices(name, indices, columns)
                quantities[Quantity(name, labels.QUANTITY_PATTERNS[name], k, column_names)] = values
        return quantities

    def _describe_indices(self, name: str, indices: tuple[int, ...], names: Sequence[str]) -> tuple[str, ...]:
        return tuple(names[d] for d in indices)

    def get_label_permutation(self, state: MixtureState) -> np.ndarray:
        return alignment.match_draws(self._model, state.sufficient_statistics[None], self._posterior.reference)[0]

    def aligned_to(self, reference: Self) -> Self:
        posterior, target, other = self._get_posterior(), reference._get_posterior().reference, copy.copy(self)
        if posterior.packed_parameters is not None and len(target) == len(posterior.reference):
            other._set_posterior(posterior.align_draws(target))
        else:
            permutation = alignment.match_by_overlap(posterior.model, posterior.reference, target)
            other._set_posterior(posterior.relabel(permutation))
        return other

    def _simulate_rows(self, parameters: np.ndarray, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return one cluster's replicate of each of `rows`."""
        return self._model.family.sample_rows(parameters, len(rows), rng)

    def _simulate_table(self, parameters: np.ndarray, sample: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return a replicate of each row of `sample`, under one draw of all clusters' `parameters`."""
        weights, table = np.exp(parameters[:, 0]), np.empty(sample.shape)
        drawn = rng.choice(len(weights), len(sample), p=weights / weights.sum())
        for k in np.unique(drawn):
            table[drawn == k] = self._simulate_rows(parameters[k], sample[drawn == k], rng)
        return table

    def run_predictive_checks(
        self, X: Any, y: Any, columns: Sequence[str], rng: np.random.Generator
    ) -> list[PredictiveCheck]:
        """Compare the first non-constant columns of a sample of X with replicates of the same size."""
        draws, X = self._get_posterior().sample_parameters(N_REPLICATES), self._validate_rows(X)
        sample = subsample_rows(X, max(500, MAX_REPLICATE_VALUES // X.shape[1]), rng)
        n_modelled = self._model.family.compute_centres(self._posterior.reference).shape[1]
        selected = np.flatnonzero(np.fmax.reduce(sample) > np.fmin.reduce(sample))
        selected = selected[selected < n_modelled][: MAX_CHECKS // 2]
        tables = (self._simulate_table(draws[index % len(draws)], sample, rng) for index in range(N_REPLICATES))
        replicates, checks = np.array([table[:, selected].T for table in tables]), []
        for index, d in enumerate(selected):
            is_observed = ~np.isnan(sample[:, d])
            observed, replicated = np.sort(sample[is_observed, d]), np.sort(replicates[:, index, is_observed])
            for key in self.test_statistics[: MAX_CHECKS // len(selected)]:
                (name, advice), statistic = (
                    labels.describe_check(key, *self._describe_indices(key, (d,), columns)),
                    TEST_STATISTICS[key],
                )
                checks.append(PredictiveCheck(name, float(statistic(observed)), statistic(replicated), advice))
        return checks

    def compute_truth_errors(self, X: Any, truth: Mapping[str, np.ndarray]) -> dict[str, float]:
        from sklearn.metrics import adjusted_rand_score

        occupied, name = ~self._get_posterior().empty, "rates" if self.discrete else "means"
        errors = {"labels": adjusted_rand_score(truth["labels"], self.predict(X))} if "labels" in truth else {}
        centres = getattr(self, f"{name}_")[occupied]
        if name in truth and len(centres) and truth[name].shape[1:] == centres.shape[1:]:
            squared_errors = ((truth[name][:, None] - centres) ** 2).mean(axis=-1)
            matches = match_labels(-squared_errors)
            is_matched = matches >= 0
            matches = np.where(is_matched, matches, squared_errors.argmin(axis=1))  # otherwise the nearest cluster
            errors[name] = np.sqrt(squared_errors[range(len(matches)), matches].mean())
            if "weights" in truth:
                overlap = np.minimum(truth["weights"], self.weights_[occupied][matches])[is_matched].sum()
                errors["weights"] = max(1 - overlap, 0.0)
        return {labels.describe_error(key): float(error) for key, error in errors.items()}

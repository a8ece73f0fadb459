"""Per-row results and snapshots of a mixture estimator. Kernels trust shapes, so `restore` validates them all."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from bayes_core import limits
from bayes_core.errors import InputError
from bayes_core.i18n import tr
from bayes_core.models.mixture.augmented_model import create_model
from bayes_core.models.mixture.posterior import Posterior
from bayes_core.models.mixture.prediction import MixturePredictor

_IDENTIFYING_SIZE = 2.5  # the mean and scatter of one or two rows determine those rows
_NEGLIGIBLE_SIZE = 1e-4  # the residual size of an empty cluster under VI


class MixtureExportMixin(MixturePredictor):
    """Implements `bayes_core.base.protocols.ExportMixin` for a `Mixture`."""

    def _restore_prior(self, arrays: Mapping[str, np.ndarray]) -> Any:
        """Return the family from the `prior_*` entries of a snapshot."""
        raise NotImplementedError

    def row_results(self, X: Any, names: Sequence[str] = ()) -> pd.DataFrame:
        probabilities = self.predict_proba(X)
        labels, default_names = probabilities.argmax(axis=1), [f"Cluster {k + 1}" for k in range(len(self.weights_))]
        names, table = list(names) or default_names, {"Cluster": labels + 1}
        if names != default_names[: len(names)]:
            table["Cluster name"] = np.array(names, dtype=object)[labels]
        return pd.DataFrame(table | {f"Probability of {name}": probabilities[:, k] for k, name in enumerate(names)})

    def snapshot(self) -> dict[str, np.ndarray]:
        posterior = self._get_posterior()
        arrays = {f"prior_{name}": value for name, value in self._model.family._asdict().items()} | {
            "prior_concentration": posterior.model.concentration,
            "summaries": posterior.sufficient_statistics,
            "reference": posterior.reference,
            "n_burnt": posterior.n_burn_in_draws,
            "seed": posterior.seed,
            "drawn": posterior.packed_parameters,
            "objective": self.objective_,
        }
        return {key: np.asarray(value) for key, value in arrays.items() if value is not None}

    @property
    def snapshot_holds_rows(self) -> bool:
        posterior = self._get_posterior()
        sizes = posterior.sufficient_statistics[posterior.predictive_indices, :, 0]
        return bool(((sizes > _NEGLIGIBLE_SIZE) & (sizes < _IDENTIFYING_SIZE)).any())

    def snapshot_for_scoring(self) -> dict[str, np.ndarray]:
        """Return `snapshot()` with zero statistics for clusters that identify rows, unless scoring needs them."""
        arrays = self.snapshot()
        statistics, reference = arrays["summaries"], arrays["reference"]
        thresholds = np.full((len(statistics), 1, 1), _IDENTIFYING_SIZE)
        thresholds[self._posterior.predictive_indices] = _NEGLIGIBLE_SIZE
        is_local = np.arange(reference.shape[1]) < self._model.local_size
        arrays["summaries"] = np.where((statistics[..., :1] <= thresholds) & is_local, 0.0, statistics)
        arrays["reference"] = np.where((reference[:, :1] < _IDENTIFYING_SIZE) & is_local, 0.0, reference)
        return arrays

    def restore(self, arrays: Mapping[str, np.ndarray]) -> Self:
        family, concentration = self._restore_prior(arrays), float(read_array(arrays, "prior_concentration"))
        check_entry(concentration > 0, "prior_concentration")
        reference = read_array(arrays, "reference", None, family.statistics_size)
        limits.COMPONENTS.check(len(reference), tr("The saved mixture"))
        statistics = read_array(arrays, "summaries", None if self.is_sampler else 1, *reference.shape)
        check_entry(min(statistics[..., 0].min(), reference[:, 0].min()) >= 0, "summaries")
        draws = read_array(arrays, "drawn", *statistics.shape[:2], family.parameter_size) if self.is_sampler else None
        n_burn_in_draws, seed = int(read_array(arrays, "n_burnt")), int(read_array(arrays, "seed"))
        check_entry(0 <= n_burn_in_draws < len(statistics), "n_burnt")
        check_entry(seed >= 0, "seed")
        model = create_model(family, concentration, len(reference))
        check_entry(np.isfinite(model.compute_expected_parameters(statistics[-1])).all(), "summaries")
        self.objective_ = read_array(arrays, "objective", None)
        self.n_components, self.n_features_in_, self.n_iter_ = len(reference), family.n_features, len(self.objective_)
        if not self.is_sampler:
            self.elbo_ = self.objective_
        self._set_model(model)
        self._set_posterior(Posterior(model, statistics, draws, n_burn_in_draws, reference, seed))
        return self


def read_array(arrays: Mapping[str, np.ndarray], key: str, *shape: int | None) -> np.ndarray:
    """Return `arrays[key]` as finite, C-contiguous float64 of `shape`, in which None matches any length."""
    array = np.asarray(arrays.get(key))
    has_shape = array.ndim == len(shape) and all(shape[axis] in (None, size) for axis, size in enumerate(array.shape))
    check_entry(has_shape and array.dtype.kind in "fiu" and array.size > 0 and np.isfinite(array).all(), key)
    return np.array(array, dtype=float, order="C")


def check_entry(is_valid: Any, key: str) -> None:
    if not is_valid:
        message = tr(t"The saved mixture is damaged: “{key}” is missing or wrong. Fit the data and save it again.")
        raise InputError(message)

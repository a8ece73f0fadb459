"""Per-row results and serialisation of a fitted regression."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from bayes_core.errors import InputError
from bayes_core.features.terms import MAX_DEGREE, Terms
from bayes_core.i18n import tr
from bayes_core.models.regression.base import BaseRegression


class SerializationMixin(BaseRegression):
    """The export methods of both regressions. A snapshot holds the draws that predictions use, for any method."""

    def row_results(self, X: Any, names: Sequence[str] = ()) -> pd.DataFrame:
        return pd.DataFrame(self._summarize_predictions(X, 0.95), columns=["Predicted value", "95% from", "95% to"])

    def snapshot(self) -> dict[str, np.ndarray]:
        values = {"draws": self.get_parameter_draws(), "mean": self._mean_parameters, "baseline": self.baseline_}
        values |= {"n_iter": self.n_iter_, "objective": self.objective_, "n_columns": self.n_features_in_}
        values |= {} if self.is_sampler else {"converged": self.converged_}
        if hasattr(self, "feature_names_in_"):
            values["columns"] = self.feature_names_in_.tolist()
        return {name: np.asarray(value) for name, value in values.items()} | self.terms_.to_arrays()

    @property
    def snapshot_holds_rows(self) -> bool:
        return len(self.terms_.centres) > 0  # radial centres are training rows

    def restore(self, arrays: Mapping[str, np.ndarray]) -> Self:
        self.terms_, self.baseline_ = Terms.from_arrays(arrays), float(arrays["baseline"])
        self.n_iter_, self.objective_ = int(arrays["n_iter"]), arrays["objective"]
        self.n_features_in_ = int(arrays["n_columns"])
        if "columns" in arrays:
            self.feature_names_in_ = arrays["columns"].astype(object)
        if not self.is_sampler:
            self.converged_, self.elbo_ = bool(arrays["converged"]), self.objective_
        self._validate_snapshot(arrays)
        self.q_, self._draws_after_burn_in = None, np.array(arrays["draws"], dtype=np.float64)
        self._set_mean(np.array(arrays["mean"], dtype=np.float64))
        return self

    def _validate_snapshot(self, arrays: Mapping[str, np.ndarray]) -> None:
        terms, n_columns = self.terms_, len(self.terms_.column_means)
        n_parameters = terms.n_features + bool(terms.intercept) + 1
        shapes: dict[str, tuple[int, ...]] = dict.fromkeys(("terms_offsets", "terms_scales"), (terms.n_features,))
        shapes |= {"baseline": (), "mean": (n_parameters,), "draws": (max(len(arrays["draws"]), 1), n_parameters)}
        if not (
            all(arrays[name].shape == shape and np.isfinite(arrays[name]).all() for name, shape in shapes.items())
            and self.n_features_in_ - n_columns in (0, 1)
            and len(self._get_feature_indices()) == n_columns
            and terms.powers.max(initial=0) <= MAX_DEGREE
        ):
            raise InputError(tr("The saved weights do not match the saved columns. The file is damaged."))

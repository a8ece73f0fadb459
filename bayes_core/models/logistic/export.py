"""Per-row results and serialisation of a fitted logistic regression."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from bayes_core.errors import InputError
from bayes_core.features.terms import MAX_DEGREE, Terms
from bayes_core.i18n import tr
from bayes_core.models.logistic.base import BaseLogisticRegression
from bayes_core.models.logistic.posteriors import VARIATIONAL_FAMILIES, EmpiricalPosterior


class SerializationMixin(BaseLogisticRegression):
    """The export methods of `LogisticRegression`."""

    def row_results(self, X: Any, names: Sequence[str] = ()) -> pd.DataFrame:
        probabilities, class_names = self.predict_proba(X), names or self.class_names
        classes = np.array(class_names, dtype=object) if class_names else self.classes_
        columns = {f"Probability of {name}": column for name, column in zip(classes, probabilities.T, strict=True)}
        return pd.DataFrame({"Predicted class": classes[self._decide(probabilities)], **columns})

    def snapshot(self) -> dict[str, np.ndarray]:
        values = {"classes": self.classes_.tolist(), "prior_variance": self.prior_variance_}
        values |= {"draw_seed": self._draw_seed, "n_iter": self.n_iter_, "objective": self.objective_}
        if isinstance(posterior := self.posterior_, EmpiricalPosterior):
            values["draws"] = posterior.draws
        else:
            values |= {"mean": posterior.mean, "precision": posterior.precision, "converged": self.converged_}
        if hasattr(self, "feature_names_in_"):
            values["columns"] = self.feature_names_in_.tolist()
        return {name: np.asarray(value) for name, value in values.items()} | self.terms_.to_arrays()

    @property
    def snapshot_holds_rows(self) -> bool:
        return len(self.terms_.centres) > 0  # radial centres are training rows

    def restore(self, arrays: Mapping[str, np.ndarray]) -> Self:
        self.classes_, self.terms_ = arrays["classes"], Terms.from_arrays(arrays)
        self.prior_variance_, self._draw_seed = float(arrays["prior_variance"]), int(arrays["draw_seed"])
        self.n_iter_, self.objective_ = int(arrays["n_iter"]), arrays["objective"]
        self.n_features_in_ = len(self.terms_.column_means)
        if "columns" in arrays:
            self.feature_names_in_ = arrays["columns"].astype(object)
        _validate_snapshot(arrays, self.terms_, self.method)
        if self.is_sampler:
            self._set_posterior(EmpiricalPosterior(np.array(arrays["draws"], np.float64, order="C")))
        else:
            self.converged_, self.elbo_ = bool(arrays["converged"]), self.objective_
            mean, precision = (np.array(arrays[name], np.float64, order="C") for name in ("mean", "precision"))
            self._set_posterior(VARIATIONAL_FAMILIES[self.method](mean, precision, self.prior_variance_))
        return self


def _validate_snapshot(arrays: Mapping[str, np.ndarray], terms: Terms, method: str) -> None:
    """Raise `InputError` for inconsistent shapes or values, because the kernels do not check bounds."""
    n_features = terms.n_features
    n_classes, n_terms = len(arrays["classes"]), n_features + bool(terms.intercept)
    shapes: dict[str, tuple[int, ...]] = {"terms_offsets": (n_features,), "terms_scales": (n_features,)}
    if method == "gibbs":
        shapes["draws"] = (max(len(arrays["draws"]), 1), n_classes, n_terms)
    else:
        shapes["mean"] = (n_classes, n_terms)
        shapes["precision"] = shapes["mean"] if method == "vi" else 2 * ((n_classes - 1) * n_terms,)
    is_valid = all(arrays[name].shape == shape and np.isfinite(arrays[name]).all() for name, shape in shapes.items())
    if not is_valid or n_classes < 2 or terms.intercept not in (0, 1) or terms.powers.max(initial=0) > MAX_DEGREE:
        raise InputError(tr("The saved weights do not match the saved classes and columns. The file is damaged."))

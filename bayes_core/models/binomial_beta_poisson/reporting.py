"""The Binomial-Beta-Poisson estimator's diagnostics, per-row export and serialisation."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from bayes_core.base.findings import PredictiveCheck
from bayes_core.base.quantity import Quantity
from bayes_core.errors import InputError
from bayes_core.i18n import tr
from bayes_core.models.binomial_beta_poisson.model import Model, validate_counts

QUANTITY_PATTERNS = {"theta": "Chance of success θ", "x": "Successes x", "n": "Trials n"}
_N_REPLICATES, _MAX_CHECKED_ROWS = 200, 5_000


class ReportingMixin(BaseEstimator):
    """The methods of `BinomialBetaPoisson` that report on its fitted attributes. `base.protocols` documents them."""

    def extract_quantities(self, draws: dict[str, np.ndarray], columns: Sequence[str]) -> dict[str, np.ndarray]:
        return {Quantity(name, QUANTITY_PATTERNS[name]): values for name, values in draws.items()}

    def run_predictive_checks(
        self, X: Any, y: Any, columns: Sequence[str], rng: np.random.Generator
    ) -> list[PredictiveCheck]:
        if len(counts := validate_counts(X)) < 2:
            return []
        counts = rng.choice(counts, min(len(counts), _MAX_CHECKED_ROWS), replace=False)
        thetas = rng.choice(self.posterior()["theta"], _N_REPLICATES)
        replicates = rng.poisson(self.rate * thetas[:, None], (_N_REPLICATES, len(counts)))
        mean_advice = tr(
            "The counts do not suit λ or the prior on θ. The mean count cannot exceed λ: raise λ, or lower a + b."
        )
        variance_advice = tr(
            "The counts do not vary as counts with one θ would. If they vary more, try the Poisson mixture."
        )
        return [
            PredictiveCheck(tr("Mean count"), float(counts.mean()), replicates.mean(axis=1), mean_advice),
            PredictiveCheck(tr("Variance of the counts"), float(counts.var()), replicates.var(axis=1), variance_advice),
        ]

    def compute_truth_errors(self, X: Any, truth: Mapping[str, np.ndarray]) -> dict[str, float]:
        return {tr("Error in θ"): abs(self.theta_ - float(truth["theta"]))} if "theta" in truth else {}

    def row_results(self, X: Any, names: Sequence[str] = ()) -> pd.DataFrame:
        trials = validate_counts(X) + self.rate * (1 - self.theta_)
        return pd.DataFrame({"Expected trials": trials, "Predictive probability": np.exp(self.held_out_scores(X))})

    def snapshot(self) -> dict[str, np.ndarray]:
        statistics = np.array(astuple(self.model_)[3:])
        return {"counts": statistics, "draws": self._posterior_draws, "q": self._q, "objective": self.objective_}

    @property
    def snapshot_holds_rows(self) -> bool:
        return 0 < self.model_.n_counts <= 2  # the sufficient statistics determine one or two counts

    def restore(self, arrays: Mapping[str, np.ndarray]) -> Self:
        self._validate_parameters()
        counts, draws, q, objective = (arrays.get(name, np.array("")) for name in ("counts", "draws", "q", "objective"))
        if not (
            all(array.dtype.kind == "f" and np.isfinite(array).all() for array in (counts, draws, q, objective))
            and (counts.shape, draws.shape[1:], q.shape, objective.ndim) == ((3,), (3,), (4,), 1)
            and all(((array >= 0) & (array < 1e17)).all() for array in (counts, draws, q))
            and (draws[:, 0] <= 1).all()
            and (len(draws) if self.is_sampler else q[:2].all())
        ):
            raise InputError(tr("The saved fit is damaged: its draws of θ cannot be read."))
        self.model_: Model = Model(float(self.rate), float(self.a), float(self.b), int(counts[0]), *counts[1:].tolist())
        self.objective_: np.ndarray = objective
        self.n_iter_ = len(objective)
        if not self.is_sampler:
            self.elbo_ = objective
        self._set_posterior(draws, 0, q)
        return self

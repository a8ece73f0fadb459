"""The capabilities that races, diagnostics and exports require of a fitted model.

Optional methods have neutral defaults. `columns` always names the columns of X.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from bayes_core.base.findings import Assessment, Finding, PredictiveCheck

type Draws = dict[str, np.ndarray]  # keyed by fitted attribute without the underscore; axis 0 is the draw


class PosteriorMixin:
    """Posterior draws, and the scalar quantities derived from them."""

    def posterior(self, n_draws: int = 1_000) -> Draws:
        """Return label-aligned posterior draws.

        Parameters
        ----------
        n_draws : int
            The number of draws from q. A sampler returns at most this many, evenly spaced after burn-in.

        Returns
        -------
        dict of str to ndarray of shape (n_draws, ...)
        """
        raise NotImplementedError

    def get_chain_draws(self) -> Draws:
        """Return a sampler's label-aligned draws at `draw_iterations`, burn-in included."""
        raise NotImplementedError

    def extract_quantities(self, draws: Draws, columns: Sequence[str]) -> dict[str, np.ndarray]:
        """Return the scalars in `draws`, each of shape (n_draws,), keyed by `Quantity`. Omit empty components."""
        return {}

    def get_traces(self, columns: Sequence[str]) -> dict[str, np.ndarray]:
        """Return the series at `draw_iterations` whose convergence is checked, besides the log joint."""
        return self.extract_quantities(self.get_chain_draws(), columns)


class ScoringMixin:
    """Per-row scores of held-out data."""

    score_name: ClassVar[str] = "log predictive density"  # what `held_out_scores` measures

    def held_out_scores(self, X: Any, y: Any = None) -> np.ndarray:
        """Return the log predictive density of each row, averaged over the draws or over q.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
        y : array-like of shape (n_rows,), optional

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        raise NotImplementedError

    def score_state(self, state: Any, X: Any, y: Any = None) -> np.ndarray:
        """Return the log predictive density of each row under one `state`. Callable during the fit."""
        raise NotImplementedError


class ComponentsMixin:
    """Clusters, topics or classes, and the alignment of their labels."""

    def predict_labels(self, X: Any) -> np.ndarray | None:
        """Return the most probable component of each row, shape (n_rows,), or None if the model has none."""
        return None

    def get_column_masses(self) -> np.ndarray | None:
        """Return the shares of all counts, shape (n_components, n_features), if components are distributions."""
        return None

    def get_component_caveats(self) -> dict[int, str]:
        """Return a user-facing word, such as "unstable", by index of each component whose label must carry it."""
        return {}

    def get_label_permutation(self, state: Any) -> np.ndarray | None:
        """Return the permutation that aligns `state` with the results, or None if labels cannot switch."""
        return None

    def aligned_to(self, reference: Self) -> Self:
        """Return this fit relabelled to match `reference`, which may have another number of components."""
        return self


class ChecksMixin:
    """Model-specific diagnostics."""

    @property
    def is_judged_by_repeats(self) -> bool:
        """Whether the verdict consists of `check_fit` alone, without R-hat or the comparison of objectives."""
        return False

    def assess_candidate(self, X: Any, y: Any, report: Callable[[float], None]) -> Assessment:
        """Assess this fit for a grid search, which has fitted it to the training rows of X.

        `report` takes the completed fraction, and raises if the search is cancelled.
        """
        return Assessment()

    def with_repeats(self, others: Sequence[Self]) -> Self:
        """Return this fit, or a copy that records its agreement with `others`, the fits that `check_fit` gets."""
        return self

    def check_fit(self, others: Sequence[Self], X: Any, y: Any = None) -> list[Finding]:
        """Return model-specific health checks, given `others`, the aligned fits from other initialisations."""
        return []

    def check_stability(self, X: Any, y: Any, progress: Callable[[float, str], None]) -> list[Finding]:
        """Return the checks that need further fits, such as those of resampled rows."""
        return []

    def expand_rows(self, X: Any) -> Any:
        """Return the rows that `fit` used, given the X that it received: repeated, if it had frequencies."""
        return X

    def run_predictive_checks(
        self, X: Any, y: Any, columns: Sequence[str], rng: np.random.Generator
    ) -> list[PredictiveCheck]:
        """Return statistics of the data together with their posterior predictive replicates."""
        return []

    def compute_truth_errors(self, X: Any, truth: Mapping[str, np.ndarray]) -> dict[str, float]:
        """Return error metrics against the generating parameters `truth`, keyed by label."""
        return {}


class ExportMixin:
    """Per-row results, and serialisation to the saved analysis format."""

    def row_results(self, X: Any, names: Sequence[str] = ()) -> pd.DataFrame:
        """Return the columns that an export adds to each row of X. `names` are the user's component names."""
        raise NotImplementedError

    def snapshot(self) -> dict[str, np.ndarray]:
        """Return the numeric or string arrays that `restore` needs. The keys are a stored format."""
        raise NotImplementedError

    def snapshot_for_scoring(self) -> dict[str, np.ndarray]:
        """Return `snapshot()` without the training rows that scoring does not need."""
        return self.snapshot()

    @property
    def snapshot_holds_rows(self) -> bool:
        """Whether `snapshot_for_scoring` still contains training rows, because they are model parameters."""
        return False

    def restore(self, arrays: Mapping[str, np.ndarray]) -> Self:
        """Set the fitted attributes from the result of `snapshot`, and return self."""
        raise NotImplementedError

"""What the panels of one scene, and of one frame, share."""

from collections.abc import Sequence

import numpy as np
from scipy import stats

from bayes_core.i18n import tr
from bayes_core.models.mixture import MixtureState
from bayes_core.models.mixture.tiled_matrix import standardize_columns
from bayes_core.models.mixture.visualization import geometry
from bayes_core.models.mixture.visualization.marginals import Marginals
from bayes_ui.app.page import Fit


class DisplayedData:
    """The values that the charts of a started fit show.

    Attributes
    ----------
    X : ndarray of shape (n_rows, n_columns)
        For every row of the dataset, with NaN where missing.
    columns : list of str
    tracked : ndarray of shape (n_tracked_rows, n_columns)
        With missing values imputed.
    labels : ndarray of shape (n_tracked_rows,)
        The clusters from which the fit started.
    """

    def __init__(self, family: Marginals, fit: Fit) -> None:
        self.X, self.columns = family.convert_rows(fit.dataset.X), list(fit.dataset.columns)
        if self.X.shape[1] < len(self.columns):
            self.columns = [tr(t"{name} per {self.columns[-1]}") for name in self.columns[:-1]]
        self.labels = fit.estimator.initial_labels_[np.searchsorted(fit.fitted_rows, fit.tracked_rows)]
        self.tracked = geometry.impute_for_display(self.X[fit.tracked_rows], self.labels)

    def rank_columns(self) -> list[int]:
        """Return the column indices, starting with those whose ranks differ most between the clusters."""
        ranks, sizes = standardize_columns(stats.rankdata(self.tracked, axis=0)), np.bincount(self.labels).clip(1)
        spreads = [(np.bincount(self.labels, column) ** 2 / sizes).sum() for column in ranks.T]
        return np.argsort(np.negative(spreads), kind="stable").tolist()


class FrameData:
    """Caches the properties of `state`, which it would recompute on each access."""

    def __init__(self, state: MixtureState, history: Sequence[MixtureState]) -> None:
        self.state, self.history, self.parameters = state, history, state.parameters
        self.occupied = np.flatnonzero(~state.empty)  # an empty cluster would only show its prior
        self.memberships = np.asarray(state.responsibilities if state.labels is None else state.labels)


def join_segments(segments: np.ndarray) -> np.ndarray:
    """Flatten rows of coordinates into one polyline, with NaN between them."""
    return np.column_stack([segments, np.full(len(segments), np.nan)]).ravel()

"""The small panels beside a mixture's main chart."""

import numpy as np

from bayes_core.i18n import tr
from bayes_core.models.mixture.visualization import geometry, marginals
from bayes_core.models.mixture.visualization.marginals import Distribution, Marginals
from bayes_ui.app.page import Fit
from bayes_ui.models.mixture.frame import FrameData, join_segments
from bayes_ui.rendering.marks import Axis, Bars, Labels, Line, Mark, Plot

_MAX_LABELLED_BARS = 12


class WeightsPanel:
    def __init__(self, family: Marginals | None, fit: Fit) -> None:
        """Without a `family`, the true weights are not shown."""
        K = fit.estimator.n_components
        self._centre_key, self._truth = (family.centre_key, fit.dataset.source.truth) if family else ("", {})
        self._clusters = np.arange(K)
        self._y = K - 1.0 - self._clusters  # the first cluster is on top
        self._zeros, self._lower, self._upper = np.zeros(K), self._y - 0.33, self._y + 0.33
        step = -(-K // _MAX_LABELLED_BARS)
        padding = max(4 - K, 0) / 2  # limits the thickness of one or two bars
        x = Axis("", 0, 1.04, [(0, "0"), (0.5, "50%"), (1, "100%")])
        ticks = [(K - 1 - k, str(k + 1)) for k in range(0, K, step)]
        self.plot = Plot(tr("Weights"), x, Axis(tr("Cluster"), -0.5 - padding, K - 0.5 + padding, ticks))

    def build_marks(self, frame: FrameData) -> list[Mark]:
        weights = frame.parameters["weights"]
        marks: list[Mark] = [Bars(self._zeros, weights, self._lower, self._upper, self._clusters, opacity=0.85)]
        ends = weights
        if self._truth and len(self._truth["weights"]) == len(weights):
            matches = marginals.match_true_clusters(frame.parameters[self._centre_key], self._truth[self._centre_key])
            truth = self._truth["weights"][matches]
            x, y = np.column_stack([truth, truth]), self._y[:, None] + [-0.45, 0.45]
            marks.append(Line(join_segments(x), join_segments(y), "muted", 2, dashed=True))
            ends = np.maximum(weights, truth)
        if len(weights) <= _MAX_LABELLED_BARS:
            text = [f"{weight:.0%}" if k in frame.occupied else tr("empty") for k, weight in enumerate(weights)]
            x = np.where(ends < 0.75, ends, weights / 2 - 0.1) + 0.03
            marks.append(Labels(x, self._y, text, size=12, align="left"))
        return marks


class RatesPanel:
    """Plots q(λ) under VI, and the posterior of λ given the current assignments under a sampler."""

    def __init__(self, fit: Fit, column: int, prior: Distribution, counts: Axis) -> None:
        dataset, self._column = fit.dataset, column
        low, high = max(counts.low, 0.0), counts.high
        grid, heights = marginals.compute_prior_density(prior, low, high)
        label_x = min(high, float(prior.mean() + 4 * prior.std()))
        label_y = min(np.interp(label_x, grid, heights) + 0.2, 1.1)
        label = Labels([label_x], [label_y], [tr("prior")], "muted", 12, "right")
        self._static_marks: list[Mark] = [Line(grid, heights, "muted", 1.5), label]
        if dataset.source.truth:
            x = dataset.source.truth["rates"][:, [column, column]]
            y = np.tile([0, 1], (len(x), 1))
            self._static_marks.append(Line(join_segments(x), join_segments(y), "muted", 1.5, dashed=True))
        is_conditional = fit.estimator.is_sampler and fit.estimator.n_components > 1
        self.plot = Plot(
            tr("Posterior of each rate, given the assignments") if is_conditional else tr("Posterior of each rate"),
            Axis(counts.title if len(dataset.columns) > 1 else "", low, high),
            Axis("", 0, 1.3, ()),
        )

    def build_marks(self, frame: FrameData) -> list[Mark]:
        occupied = frame.occupied
        shapes, rates = (values[occupied, self._column] for values in frame.state.rate_posterior)
        grids, heights = geometry.compute_gamma_densities(shapes, rates)
        densities = [Line(x, y, int(k), 2, fill=0.35) for k, x, y in zip(occupied, grids, heights, strict=True)]
        return [*self._static_marks, *densities, self._build_cluster_labels(shapes / rates, occupied)]

    def _build_cluster_labels(self, positions: np.ndarray, clusters: np.ndarray) -> Labels:
        """Merge cluster numbers that would overlap into one label."""
        order = np.argsort(positions)
        is_separated = np.diff(positions[order]) > (self.plot.x.high - self.plot.x.low) / 14
        groups = [group for group in np.split(order, np.flatnonzero(is_separated) + 1) if len(group)]
        text = [",".join(str(k + 1) for k in clusters[group]) for group in groups]
        margin = (self.plot.x.high - self.plot.x.low) / 16
        x = [np.clip(positions[group].mean(), self.plot.x.low + margin, self.plot.x.high - margin) for group in groups]
        return Labels(x, [1.15] * len(groups), text, size=12)

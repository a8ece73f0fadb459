"""The scene for observed counts, and the curve of both scenes."""

from collections.abc import Sequence

import numpy as np
from scipy import stats

from bayes_core.i18n import tr
from bayes_core.models.binomial_beta_poisson import ChainState, geometry
from bayes_core.models.binomial_beta_poisson.model import Bins, Model, compute_poisson_cdf
from bayes_ui.app.page import Curve, Fit, Scene
from bayes_ui.models.binomial_beta_poisson.joint_scene import COLOURS, LABELS, MIN_HISTOGRAM_DRAWS, JointScene
from bayes_ui.rendering.marks import Axis, Bars, Content, Dots, Labels, LegendEntry, Line, Mark, Plot

_THETA = COLOURS["theta"]
_TITLE = tr("Gap to the exact θ (total variation)")
CURVE = Curve(_TITLE, lambda fit, state: {_TITLE: max(state.compute_distance(fit.estimator.model_), 1e-6)}, log=True)


def build_scene(fit: Fit) -> Scene:
    model = fit.estimator.model_
    return JointScene(model, fit.estimator.method) if model.is_joint else PosteriorScene(fit)


def build_theta_grid(model: Model) -> np.ndarray:
    """Return 240 values of θ that span the exact posterior, padded by 15% on each side."""
    low, high = model.bins["theta"].edges[[0, -1]]
    padding = 0.15 * (high - low)
    edges = np.linspace(max(low - padding, 0), min(high + padding, 1), 241)
    return np.asarray((edges[:-1] + edges[1:]) / 2)


class PosteriorScene:
    """The posterior of θ in the main panel; θ against the mean n, and the observed counts, in the small ones."""

    def __init__(self, fit: Fit) -> None:
        model: Model = fit.estimator.model_
        self._model, self._grid, self._bins = model, build_theta_grid(model), model.bins["theta"]
        sd_ratio = max(np.sqrt(1 - model.mean), 0.45)  # of q(θ), or of a conditional, to the exact posterior
        self._y_max = 1.15 * model.exact_masses["theta"].max() / self._bins.width / sd_ratio
        prior = Line(self._grid, stats.beta.pdf(self._grid, model.a, model.b), "muted", dashed=True)
        self._static_marks: list[Mark] = [prior, Line(self._grid, model.density(self._grid))]
        legend = [LegendEntry(tr("Exact posterior"), "ink", "line"), LegendEntry(tr("Prior"), "muted", "dashes")]
        if fit.estimator.is_sampler:
            legend += [LegendEntry(tr("Draws so far"), _THETA, shape=2), LegendEntry(tr("Conditional of θ"), 4, "line")]
        else:
            legend.append(LegendEntry(tr("VI's answer, q(θ)"), _THETA, "line"))
        if (truth := fit.dataset.source.truth.get("theta")) is not None:
            self._static_marks.append(Line([float(truth)] * 2, [0, self._y_max], 2, 1.5, dashed=True))
            legend.append(LegendEntry(tr("True θ"), 2, "dashes"))

        counts = fit.dataset.X[fit.fitted_rows, 0]
        edges = self._count_edges = Bins.from_integer_range(counts.min() - 2, np.quantile(counts, 0.999) + 3).edges
        frequencies = np.histogram(counts, edges)[0] / len(counts)
        self._count_bars = Bars(edges[:-1], edges[1:], 0 * frequencies, frequencies, "muted", 0.5)
        theta, trials = geometry.compute_exact_ellipse(model)
        self._ellipse = Line(theta, trials, fill=0.08, width=1.5)
        self.note = tr(t"{len(counts):,} counts, with λ = {model.rate:g} trials a row on average.")
        if n_held_out := len(fit.dataset.rows) - len(counts):
            self.note += " " + tr(t"Another {n_held_out:,} are held out to score the race.")
        (low, high), padding = self._grid[[0, -1]], 0.5 * np.ptp(trials) + 1e-6
        density_axis = Axis(tr("Density"), 0, self._y_max)
        trials_axis = Axis(tr("Mean n"), trials.min() - padding, trials.max() + padding)
        count_axis = Axis(fit.dataset.columns[0], edges[0], edges[-1])
        frequency_axis = Axis("", 0, 1.25 * max(frequencies.max(), self._compute_count_masses(model.mean).max()), ())
        self.panels = (
            Plot(tr("The posterior of θ"), Axis(LABELS["theta"], low, high), density_axis, legend),
            Plot(tr("θ and the unseen trials"), Axis("θ", low, high), trials_axis),
            Plot(tr("The counts, and what this θ expects"), count_axis, frequency_axis),
        )

    def build_frame(self, state: ChainState, earlier: Sequence[ChainState]) -> Sequence[Content]:
        density, edges = stats.beta.pdf(self._grid, *state.shapes), self._bins.edges
        if state.history:
            heights = state.compute_masses(self._model, MIN_HISTOGRAM_DRAWS)["theta"][1:-1] / self._bins.width
            theta, _, trials = np.array(state.history).T
            main: list[Mark] = [
                Bars(edges[:-1], edges[1:], 0 * heights, heights, _THETA, 0.55),
                Line(self._grid, density, 4, 1.5),
                Dots([state.theta], [0.02 * self._y_max], 4, 12, shape=1, opacity=1),
            ]
            joint: list[Mark] = [Line(theta, trials, _THETA, 1.5), Dots(theta[-1:], trials[-1:], _THETA, 9, opacity=1)]
        else:
            main = [Line(np.pad(self._grid, 1, "edge"), np.pad(density, 1), _THETA, fill=0.35)]
            joint = [Line(*geometry.compute_q_ellipse(self._model, state, "n"), _THETA, fill=0.25)]
        main += self._static_marks
        if state.theta < self._grid[0]:  # out of the axis range
            main.append(Labels([self._grid[0]], [self._y_max / 2], [f" ← θ = {state.theta:.3g}"], align="left"))
        elif state.theta > self._grid[-1]:
            main.append(Labels([self._grid[-1]], [self._y_max / 2], [f"θ = {state.theta:.3g} → "], align="right"))
        centres = (self._count_edges[:-1] + self._count_edges[1:]) / 2
        counts: list[Mark] = [self._count_bars, Line(centres, self._compute_count_masses(state.theta), _THETA)]
        return [main, [self._ellipse, *joint], counts]

    def _compute_count_masses(self, theta: float) -> np.ndarray:
        return np.diff(compute_poisson_cdf(self._count_edges, self._model.rate * theta))

"""The scene without observed counts: the chain over the exact joint, and the conditionals that it samples from."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy import stats

from bayes_core.i18n import tr
from bayes_core.models.binomial_beta_poisson import ChainState, geometry
from bayes_core.models.binomial_beta_poisson.model import Bins, Model
from bayes_ui.rendering import palette
from bayes_ui.rendering.marks import Axis, Bars, Content, Dots, Image, Labels, Line, Mark, Plot

COLOURS = {"theta": 0, "x": 1, "n": 2}
LABELS = {"theta": tr("Chance of success θ"), "x": tr("Successes x"), "n": tr("Trials n")}
MIN_HISTOGRAM_DRAWS = 60  # a histogram reaches its full height at this many draws
# The main panel holds two heatmaps that share the θ axis, a histogram above each, and θ's histogram on the right.
_X_RANGES = {"x": (0.0, 0.4), "n": (0.44, 0.84)}
_TOP_BASE, _TOP_HEIGHT, _RIGHT_BASE, _RIGHT_WIDTH = 1.04, 0.3, 0.86, 0.1
_MAX_BAR_HEIGHT = 1.3  # relative to the largest exact probability
_THETA_GRID = np.concatenate([[0], np.linspace(0.004, 0.996, 125), [1]])


class JointScene:
    """The joint of θ with x and with n in the main panel, and the conditionals or q in the small ones."""

    def __init__(self, model: Model, method: str) -> None:
        self._model, self._method = model, method
        self.note = tr(t"λ = {model.rate:g}. A stronger colour is likelier. The outlines are the exact marginals.")
        self._heatmaps = [self._draw_heatmap(name) for name in _X_RANGES]
        label_x = [*(left for left, _ in _X_RANGES.values()), _RIGHT_BASE]
        labels = Labels(label_x, [1.47, 1.47, 1.08], [LABELS["x"], LABELS["n"], "θ"], align="left")
        self._overlays: list[Mark] = [*map(self._draw_exact_marginal, model.bins), labels]
        self._empty_bars = {name: self._draw_empty_bars(name) for name in model.bins}
        count_bins = Bins.from_integer_range(0, model.bins["n"].edges[-1])
        self._count_edges, self._count_y_max = count_bins.edges, min(1.1 * count_bins.width / np.sqrt(model.rate), 1.0)
        self._theta_y_max = 1.3 * np.sqrt(model.a + model.b + model.rate)
        ticks = [tick for name in _X_RANGES for tick in self._build_ticks(name)]
        x_axis = Axis(tr("Successes x (left) and trials n (right)"), -0.01, 1.0, ticks)
        y_axis = Axis(LABELS["theta"], 0, 1.52, [(value, f"{value:g}") for value in (0, 0.25, 0.5, 0.75, 1)])
        count_axes = Axis("", count_bins.edges[0], count_bins.edges[-1]), Axis("", 0, self._count_y_max, ())
        title, subject = tr("The exact joint, and the chain on it"), tr("The conditional")
        if method == "vi":
            title, subject = tr("The exact joint, and VI's answer over it"), tr("VI's distribution")
        self.panels = (
            Plot(title, x_axis, y_axis),
            Plot(tr(t"{subject} of x (left) or n (right)"), *count_axes),
            Plot(tr(t"{subject} of θ"), Axis("", 0, 1), Axis("", 0, self._theta_y_max, ())),
        )

    def build_frame(self, state: ChainState, earlier: Sequence[ChainState]) -> Sequence[Content]:
        masses = state.compute_masses(self._model, MIN_HISTOGRAM_DRAWS)
        histograms = [self._draw_histogram(name, masses[name]) for name in masses]
        main: list[Mark] = [*self._heatmaps, *histograms, *self._overlays]
        main += self._draw_chain(state) if state.history else self._draw_ellipses(state)
        return [main, list(self._draw_count_conditionals(state)), list(self._draw_theta_conditional(state))]

    def _to_panel_x(self, name: str, values: np.ndarray | float) -> np.ndarray:
        return np.asarray(np.interp(values, self._model.bins[name].edges[[0, -1]], _X_RANGES[name]))

    def _build_ticks(self, name: str) -> list[tuple[float, str]]:
        low, high = self._model.bins[name].edges[[0, -1]]
        steps = (digit * 10**power for power in range(7) for digit in (1, 2, 5))
        step = next(step for step in steps if (high - low) / step <= 4.5)
        values = np.arange(np.ceil(low / step) * step, high - 0.04 * (high - low), step) + 0.0  # turns -0.0 into 0.0
        return [(float(self._to_panel_x(name, value)), f"{value:g}") for value in values]

    def _draw_heatmap(self, name: str) -> Image:
        joint = geometry.compute_joint_grid(self._model, name)
        pixels = np.empty((*joint.shape, 4), dtype=np.uint8)
        pixels[..., :3], pixels[..., 3] = palette.RGB[COLOURS[name]], 12 + 170 * joint**0.7
        return Image(pixels, *_X_RANGES[name], 0, 1, smooth=False)

    def _to_heights(self, name: str, masses: np.ndarray) -> np.ndarray:
        return np.asarray(np.minimum(masses[1:-1] / self._model.exact_masses[name][1:-1].max(), _MAX_BAR_HEIGHT))

    def _draw_histogram(self, name: str, masses: np.ndarray) -> Bars:
        if name == "theta":
            return replace(self._empty_bars[name], x1=_RIGHT_BASE + _RIGHT_WIDTH * self._to_heights(name, masses))
        return replace(self._empty_bars[name], y1=_TOP_BASE + _TOP_HEIGHT * self._to_heights(name, masses))

    def _draw_empty_bars(self, name: str) -> Bars:
        """Return bars of zero height. Frames share their edge and base arrays, which are then serialised once."""
        edges = self._model.bins[name].edges
        if name == "theta":
            base = np.full(len(edges) - 1, _RIGHT_BASE)
            return Bars(base, base, edges[:-1], edges[1:], COLOURS[name], 0.7)
        x, base = self._to_panel_x(name, edges), np.full(len(edges) - 1, _TOP_BASE)
        return Bars(x[:-1], x[1:], base, base, COLOURS[name], 0.7)

    def _draw_exact_marginal(self, name: str) -> Line:
        edges = np.repeat(self._model.bins[name].edges, 2)
        heights = np.pad(np.repeat(self._to_heights(name, self._model.exact_masses[name]), 2), 1)
        if name == "theta":
            return Line(_RIGHT_BASE + _RIGHT_WIDTH * heights, edges, width=1.2)
        return Line(self._to_panel_x(name, edges), _TOP_BASE + _TOP_HEIGHT * heights, width=1.2)

    def _draw_chain(self, state: ChainState) -> Iterator[Mark]:
        theta, successes, trials = np.array(state.history).T
        for name, x in (("x", self._to_panel_x("x", successes)), ("n", self._to_panel_x("n", trials))):
            if state.update == name:
                yield Line(_X_RANGES[name], [state.theta] * 2, width=1, dashed=True, opacity=0.6)
            elif state.update == "theta":
                yield Line([x[-1]] * 2, [0, 1], width=1, dashed=True, opacity=0.6)
            yield Line(x, theta, width=1.3, opacity=0.5)
            yield Line(x[-2:], theta[-2:], width=3.5)
            yield Dots(x[-1:], theta[-1:], size=12, opacity=1)

    def _draw_ellipses(self, state: ChainState) -> Iterator[Mark]:
        for name in _X_RANGES:
            theta, counts = geometry.compute_q_ellipse(self._model, state, name)
            yield Line(self._to_panel_x(name, counts), theta.clip(0, 1), fill=0.1)

    def _draw_count_conditionals(self, state: ChainState) -> Iterator[Mark]:
        edges, y_max = self._count_edges, self._count_y_max
        for name, value in (("x", state.x), ("n", state.n)):
            is_current = state.update in (name, "") or (self._method == "vi" and state.update == "n")
            masses = geometry.compute_count_masses(self._model, state, name, self._method, edges)
            masses *= min(0.8 * y_max / max(masses.max(), 1e-12), 1)  # scale a narrow distribution to fit the axis
            yield Bars(edges[:-1], edges[1:], 0 * masses, masses, COLOURS[name], 0.85 if is_current else 0.2)
            if is_current and state.history:
                align = "right" if name == "x" and value > 0.15 * edges[-1] else "left"
                yield Line([value] * 2, [0, 0.8 * y_max])
                yield Labels([value], [0.9 * y_max], [f"{name} = {value:,.0f}"], align=align)

    def _draw_theta_conditional(self, state: ChainState) -> Iterator[Mark]:
        is_current = state.update in ("theta", "")
        density, opacity = np.pad(stats.beta.pdf(_THETA_GRID[1:-1], *state.shapes), 1), 1 if is_current else 0.3
        yield Line(_THETA_GRID, density, COLOURS["theta"], opacity=opacity, fill=0.5 * opacity)
        if is_current and state.history:
            yield Line([state.theta] * 2, [0, 0.8 * self._theta_y_max])
            yield Labels([min(max(state.theta, 0.12), 0.88)], [0.9 * self._theta_y_max], [f"θ = {state.theta:.2f}"])

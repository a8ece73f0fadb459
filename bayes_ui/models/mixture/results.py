"""The Results tab of a mixture, in the user's units and column names."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from bayes_core.base.protocols import Draws
from bayes_core.i18n import tr
from bayes_core.models.mixture.stability import MIN_CLUSTER_ROWS
from bayes_core.models.mixture.visualization import marginals
from bayes_core.models.mixture.visualization.geometry import MAX_POINTS, select_displayed_rows
from bayes_core.models.mixture.visualization.marginals import Marginals, Parameters
from bayes_ui.app.page import Fit, get_component_names
from bayes_ui.models.mixture.priors import PARAMETER_LABELS, build_comparison_blocks, format_number
from bayes_ui.models.mixture.profile import ProfileBuilder
from bayes_ui.rendering import palette
from bayes_ui.rendering.blocks import Block, Chart, Heading, Metrics, Paragraph, Sections, Table
from bayes_ui.rendering.charts import build_figure

_MAX_DRAW_VALUES = 10_000_000  # in the draws behind the intervals
_MAX_CORRELATED_COLUMNS = 20


class MixtureResults:
    """Builds the blocks of the Results tab that every mixture has."""

    def __init__(self, fit: Fit) -> None:
        self.fit, self.estimator, estimator = fit, fit.estimator, fit.estimator
        self.names = np.array(get_component_names(fit.settings, tr("Cluster"), estimator.n_components), dtype=object)
        self.empty = estimator.empty_ & (estimator.sizes_ < estimator.sizes_.max())  # the largest is never empty
        self.occupied, self.truth = np.flatnonzero(~self.empty), fit.dataset.truth
        size = sum(values.size for values in estimator.posterior(1).values())
        self.draws: Draws = estimator.posterior(int(np.clip(_MAX_DRAW_VALUES // size, 200, 4_000)))
        self.matches: np.ndarray | None = None  # each cluster's true cluster, or -1

    def describe_model(self) -> str:
        raise NotImplementedError

    def build_parameter_blocks(self) -> Iterator[Block]:
        raise NotImplementedError

    def list_sections(self) -> dict[str, Callable[[], Iterable[Block]]]:
        """Return the family's own sections, by title."""
        return {}

    def build_blocks(self) -> Iterator[Block]:
        profile = ProfileBuilder(self.fit, self.names.tolist())
        yield Paragraph(self.describe_model(), "aside")
        if self.truth:
            yield self._build_metrics()
        yield from self._build_notices()
        yield from profile.describe_small_clusters(MIN_CLUSTER_ROWS)
        yield from profile.build_profile()
        yield from profile.build_second_answer()
        yield Heading(tr("The model's estimates"))
        if not self.truth:
            yield self._build_metrics()
        yield self._build_size_table()
        yield from self.build_parameter_blocks()
        comparison = {tr("Against another column"): profile.build_comparison} if profile.find_other_columns() else {}
        sections = {**comparison, **self.list_sections()}
        if self.estimator.is_sampler and len(self.names) > 1:
            sections[tr("How many clusters")] = self._build_occupancy_chart
        if sections:
            yield Sections("results_part", sections)

    def _build_metrics(self) -> Metrics:
        rows, occupancy = self.fit.fitted_rows, tr(t"{len(self.occupied)} of {len(self.names)}")
        values = {tr("Rows fitted"): f"{len(rows):,}", tr("Clusters in use"): occupancy}
        if self.truth:
            rows = rows[select_displayed_rows(len(rows))]  # a sample, because every click reruns this
            truth = {**self.truth, "labels": self.truth["labels"][rows]}
            errors = self.estimator.compute_truth_errors(self.fit.dataset.X[rows], truth)
            values |= {key: f"{error:.3f}" if abs(error) < 1 else format_number(error) for key, error in errors.items()}
        return Metrics(values)

    def _build_notices(self) -> Iterator[Block]:
        if self.truth and len(self.fit.fitted_rows) > MAX_POINTS:
            text = tr(t"Agreement with the true clusters is measured on a sample of {MAX_POINTS:,} rows.")
            yield Paragraph(text, "aside")
        if n_empty := int(self.empty.sum()):
            text = tr(
                t"One cluster is empty in this fit, so the parameters cover the other {len(self.occupied)}.",
                t"{n_empty} clusters are empty in this fit, so the parameters cover the other {len(self.occupied)}.",
                n_empty,
            )
            yield Paragraph(text, "info")

    def _align_truth(self, values: np.ndarray) -> np.ndarray:
        """Return the true `values` in the order of the fitted clusters, with NaN for an unmatched one."""
        assert self.matches is not None
        matched = values[self.matches].astype(float)
        matched[self.matches < 0] = np.nan
        return matched

    def _build_size_table(self) -> Table:
        low, high = marginals.compute_intervals(self.draws["weights"])
        table = {
            tr("Cluster"): np.where(self.empty, [tr(t"{name} (empty)") for name in self.names], self.names),
            tr("Rows"): self.estimator.sizes_.round().astype(int),
            tr("Weight"): self.estimator.weights_,
            tr("95% from"): low,
            tr("95% to"): high,
        }
        if self.matches is not None:
            table[tr("Truth")] = self._align_truth(self.truth["weights"])
        caption = tr(
            "A weight is the cluster's share of the population. A row on a border counts partly for each side."
        )
        return Table(tr("Cluster sizes"), pd.DataFrame(table), caption)

    def build_index_columns(self, heading: str, items: np.ndarray) -> dict[str, np.ndarray]:
        """Return index columns with a row for each occupied cluster and item."""
        names = self.names[self.occupied]
        return {tr("Cluster"): np.repeat(names, len(items)), heading: np.tile(items, len(names))}

    def _build_occupancy_chart(self) -> Iterator[Block]:
        probabilities = self.estimator.n_occupied_[1:]
        counts = np.arange(1, len(probabilities) + 1)
        bars = {"type": "bar", "x": counts, "y": probabilities, "marker": {"color": palette.GREY}}
        axes: dict[str, Any] = {"xaxis": {"dtick": 1}, "yaxis": {"tickformat": ".0%"}}
        chart = build_figure([bars], tr("Clusters that hold a row"), tr("Probability"), height=260, **axes)
        mode, probability = probabilities.argmax() + 1, probabilities.max()
        caption = tr(
            t"The likeliest number is {mode} ({probability:.0%}). A sampler rightly opens small, "
            t"short-lived clusters, and more of them the larger α is."
        )
        yield Chart(tr("How many clusters are occupied"), chart, caption)

    def describe_intervals(self) -> str:
        caption = tr("Posterior means, with the range that holds 95% of the posterior.")
        warning = tr("Where clusters overlap, VI's ranges are too narrow: check them with a sampler.")
        return caption if self.estimator.is_sampler else f"{caption} {warning}"


class FamilyResults(MixtureResults):
    """Adds the parameters and the priors of a Gaussian or a Poisson mixture."""

    def __init__(self, family: Marginals, fit: Fit, describe_model: Callable[[Fit], str]) -> None:
        super().__init__(fit)
        self.family, self._describe_model = family, describe_model
        self.estimates: Parameters = {key: getattr(self.estimator, f"{key}_") for key in self.draws}
        centres = self.estimates[family.centre_key]
        self.columns = np.array(fit.dataset.columns[: centres.shape[1]], dtype=object)  # without an exposure
        if self.truth:
            self.matches = np.full(len(self.names), -1)
            self.matches[self.occupied] = marginals.match_true_clusters(
                centres[self.occupied], self.truth[family.centre_key]
            )

    def describe_model(self) -> str:
        return self._describe_model(self.fit)

    def list_sections(self) -> dict[str, Callable[[], Iterable[Block]]]:
        compare_priors = partial(build_comparison_blocks, self.family, self.fit, self.draws, self.occupied)
        sections: dict[str, Callable[[], Iterable[Block]]] = {tr("Prior and posterior"): compare_priors}
        if np.ndim(self.estimates.get("covariances", 0)) == 3 and len(self.columns) > 1:
            sections[tr("Correlations")] = self._build_correlation_table
        return sections

    def build_parameter_blocks(self) -> Iterator[Block]:
        def select(name: str, parameters: Parameters) -> np.ndarray:
            return self.family.get_column_parameters(parameters)[name]

        table = self.build_index_columns(tr("Column"), self.columns)
        for name in self.family.get_column_parameters(self.estimates):
            table |= self._summarize_values(PARAMETER_LABELS[name], partial(select, name))
        yield Table(tr("Cluster parameters"), pd.DataFrame(table), self.describe_intervals())
        shared = {tr("Column"): self.columns}
        for key, title in (("dispersions", tr("Dispersion r")), ("zero_inflations", tr("Share of extra zeros"))):
            if key in self.draws:
                low, middle, high = np.quantile(self.draws[key][:, 0], [0.025, 0.5, 0.975], axis=0)
                is_point = key == "dispersions" and not self.estimator.is_sampler
                shared |= {title: middle} | (
                    {} if is_point else {tr(t"{title}: 95% from"): low, tr(t"{title}: 95% to"): high}
                )
        if len(shared) > 1:
            caption = tr("Posterior medians. The smaller r is, the more the counts vary.")
            yield Table(tr("Common to all clusters"), pd.DataFrame(shared), caption)

    def _summarize_values(self, name: str, select: Callable[[Parameters], np.ndarray]) -> dict[str, np.ndarray]:
        """Return the table columns for `select(parameters)`, which has shape (..., K, n_items)."""
        low, high = marginals.compute_intervals(select(self.draws))
        title = name.capitalize()
        numbers = {title: select(self.estimates), tr(t"{title}: 95% from"): low, tr(t"{title}: 95% to"): high}
        if self.truth:
            numbers[tr(t"True {name}")] = self._align_truth(select(self.truth))
        return {heading: values[self.occupied].ravel() for heading, values in numbers.items()}

    def _build_correlation_table(self) -> Iterator[Block]:
        n_columns = min(len(self.columns), _MAX_CORRELATED_COLUMNS)
        pairs = np.array([tr(t"{first} and {second}") for first, second in combinations(self.columns[:n_columns], 2)])
        table = self.build_index_columns(tr("Columns"), pairs) | self._summarize_values(
            tr("correlation"),
            lambda parameters: marginals.compute_correlations(parameters["covariances"][..., :n_columns, :n_columns]),
        )
        caption = tr("How two columns move together within one cluster, from −1 to 1.")
        if n_columns < len(self.columns):
            caption += " " + tr(t"Only the first {n_columns} columns are shown.")
        yield Table(tr("Correlations"), pd.DataFrame(table), caption)

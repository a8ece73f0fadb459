"""The profile of the clusters that opens Results, and their comparison by any other column."""

from collections.abc import Iterator, Sequence
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from bayes_core.data import columns
from bayes_core.data.categories import Categorical, get_natural_sort_key
from bayes_core.data.dataset import Source
from bayes_core.data.numeric import NumericRecipe
from bayes_core.data.row_filter import RowFilter
from bayes_core.evaluation import profiles
from bayes_core.evaluation.profiles import Column, Feature
from bayes_core.i18n import format_count, quote_text, tr
from bayes_core.models.mixture.visualization.geometry import select_displayed_rows
from bayes_ui.app.page import Fit
from bayes_ui.forms.controls import Choice, to_options
from bayes_ui.models.mixture.priors import format_number
from bayes_ui.rendering import palette
from bayes_ui.rendering.blocks import Block, Button, Chart, Heading, Notice, Paragraph, Row, Table
from bayes_ui.rendering.charts import build_figure, escape_text
from bayes_ui.rendering.labelled_charts import build_reversed_category_axis

_MAX_ROWS = 200_000
_MAX_CHART_FEATURES = 12
_MAX_TYPICAL_COLUMNS = 10
_MAX_SENTENCES = 12
_LABELS: WeakKeyDictionary[object, np.ndarray] = WeakKeyDictionary()  # by estimator, because every click reruns Results


def read_column(
    source: Source, name: str, rows: np.ndarray, is_categorical: bool, merge_spellings: bool = True
) -> Column:
    if not is_categorical:
        return RowFilter(source, is_strict=False).read_numbers(name)[rows]
    data = Categorical.read(source, name, merge_spellings)
    order = sorted(data.names, key=get_natural_sort_key)
    return pd.Categorical.from_codes(data.codes[rows], data.names).reorder_categories(order)


def _format_value(feature: Feature, value: float) -> str:
    return "" if np.isnan(value) else format_number(value) if feature.category is None else f"{value:.0%}"


def _label_feature(feature: Feature) -> str:
    return feature.column if feature.category is None else f"{feature.column}: {feature.category}"


def _describe_contrast(feature: Feature, k: int) -> str:
    column, inside, outside = feature.column, *(_format_value(feature, x[k]) for x in (feature.inside, feature.outside))
    if feature.category is not None:
        return tr(t"{column} is {quote_text(feature.category, 30)} more often ({inside}, against {outside})")
    if inside == outside and feature.means is not None:  # as in a column that is mostly zeros
        inside, outside = map(format_number, feature.means[:, k])
        if feature.means[0, k] > feature.means[1, k]:
            return tr(t"higher {column} (mean {inside}, against {outside})")
        return tr(t"lower {column} (mean {inside}, against {outside})")
    if feature.contrasts[k] > 0:
        return tr(t"higher {column} (median {inside}, against {outside})")
    return tr(t"lower {column} (median {inside}, against {outside})")


class ProfileBuilder:
    """Describes the rows of each cluster in the file's own columns and units. `names` are the clusters'."""

    def __init__(self, fit: Fit, names: Sequence[str]) -> None:
        dataset, recipe = fit.dataset, fit.dataset.recipe
        assert isinstance(recipe, NumericRecipe)
        self._fit, self._names, self._source = fit, np.array(names, dtype=object), dataset.source
        self._indices = select_displayed_rows(len(dataset.rows), _MAX_ROWS)
        self._rows = dataset.rows[self._indices]
        if fit.estimator not in _LABELS:
            _LABELS[fit.estimator] = fit.estimator.predict(dataset.X[self._indices])
        self.labels = _LABELS[fit.estimator]
        self.sizes = np.bincount(self.labels, minlength=len(names))
        self._used, categorical = np.flatnonzero(self.sizes).tolist(), recipe.categorical
        self._columns = {
            name: read_column(self._source, name, self._rows, name in categorical, recipe.merge_spellings)
            for name in recipe.columns
        }
        if exposure := recipe.exposure:
            divisor = read_column(self._source, exposure, self._rows, False)
            self._columns = {tr(t"{name} per {exposure}"): values / divisor for name, values in self._columns.items()}

    def build_profile(self) -> Iterator[Block]:
        features = profiles.compute_features(self._columns, self.labels, len(self._names))
        if len(self._used) > 1:
            yield from (self._describe_cluster(features, k) for k in self._used[:_MAX_SENTENCES])
        table = self._build_table(features, self.labels, tr("Cluster profile"))
        blocks: list[Block] = (
            [table, self._build_chart(features)] if min(len(features), len(self._used)) > 1 else [table]
        )
        yield from [Row(blocks)] if len(self._used) <= 3 else blocks
        yield self._build_typical_rows()

    def _describe_cluster(self, features: list[Feature], k: int) -> Paragraph:
        name, share = self._names[k], f"{self.sizes[k] / self.sizes.sum():.0%}"
        if contrasts := "; ".join(_describe_contrast(each, k) for each in profiles.select_distinctive(features, k)):
            return Paragraph(tr(t"{name} ({share} of the rows), compared with the rest: {contrasts}."))
        return Paragraph(tr(t"{name} ({share} of the rows) is neither high nor low on any one column."))

    def _build_table(self, features: list[Feature], labels: np.ndarray, title: str) -> Table:
        sizes = np.bincount(labels, minlength=len(self._names))
        items = [tr(t"{each.column} (median)") if each.category is None else _label_feature(each) for each in features]
        table = {tr("Measure"): [tr("Rows"), tr("Share of rows"), *items]}
        for k in np.flatnonzero(sizes):
            values = [_format_value(each, each.inside[k]) for each in features]
            table[self._names[k]] = [f"{sizes[k]:,}", f"{sizes[k] / len(labels):.0%}", *values]
        table[tr("All rows")] = [f"{len(labels):,}", "100%", *(_format_value(each, each.overall) for each in features)]
        caption = tr("Each row counts for its likeliest cluster. Missing values are left out of medians and shares.")
        if len(labels) < len(self._fit.dataset.rows):
            caption += " " + tr(t"These figures are from a sample of {len(labels):,} rows.")
        return Table(title, pd.DataFrame(table), caption, contains_rows=True)

    def _build_chart(self, features: list[Feature]) -> Chart:
        # The second of two categories mirrors the first.
        is_binary = {name: len(getattr(values, "categories", ())) == 2 for name, values in self._columns.items()}
        features = list(
            {(each.column, None if is_binary[each.column] else each.category): each for each in features}.values()
        )
        features = sorted(features, key=lambda each: -np.ptp(each.contrasts[self._used]))[:_MAX_CHART_FEATURES]
        traces = [
            {
                "type": "scatter",
                "mode": "markers",
                "name": escape_text(self._names[k]),
                "x": [each.contrasts[k] for each in features],
                "y": list(range(len(features))),
                "text": [_format_value(each, each.inside[k]) for each in features],
                "hoverinfo": "name+text",
                "marker": {"color": palette.get_colour(k), "symbol": palette.get_shape(k), "size": 12},
            }
            for k in self._used
        ]
        ticks = {"tickvals": [-1, 0, 1], "ticktext": [tr("Lower"), tr("Like the rest"), tr("Higher")]}
        xaxis = {"range": [-1.12, 1.12], "zeroline": True, **ticks}
        yaxis = build_reversed_category_axis([_label_feature(each) for each in features]) | {"showgrid": True}
        chart = build_figure(traces, height=90 + 26 * max(len(features), 4), xaxis=xaxis, yaxis=yaxis)
        caption = tr("At either end, every row of the cluster is below, or above, every other row.")
        return Chart(tr("What sets each cluster apart"), chart, caption)

    def _build_typical_rows(self) -> Table:
        indices = np.concatenate([profiles.find_typical_rows(self._columns, self.labels, k) for k in self._used])
        kinds, rows = columns.describe_columns(self._source), self._rows[indices]
        identifier = [name for name, column in kinds.items() if column.kind == "id"][:1]
        fitted = [name for name in self._fit.dataset.recipe.schema if name not in identifier][:_MAX_TYPICAL_COLUMNS]
        table = self._source.frame.iloc[rows][identifier + fitted].reset_index(drop=True)
        table = table.astype(dict.fromkeys(identifier, "str"))
        for heading, values in (
            (tr("Row"), self._source.get_row_numbers(rows)),
            (tr("Cluster"), self._names[self.labels[indices]]),
        ):
            table.insert(0, heading if heading not in table else tr(t"{heading} (added)"), values)
        caption = tr("The rows that are nearest to their cluster's medians and commonest categories.")
        return Table(tr("Typical rows"), table.drop_duplicates(), caption, contains_rows=True)

    def build_second_answer(self) -> Iterator[Block]:
        labels = self._fit.estimator.predict_second_answer(self._fit.dataset.X[self._indices])
        if labels is None:
            return
        yield Heading(tr("A second answer"))
        text = tr(
            "Another way to group these rows fits about as well, so the data alone cannot choose between the two."
        )
        is_first = self._fit.estimator.init_params == "search"
        switch = Button(tr("Switch to it"), {"runner_up": is_first})
        yield Notice(Paragraph(text, "info"), [switch])
        counts = pd.crosstab(self._names[self.labels], labels)
        counts = counts.set_axis([tr(t"Second answer: {k + 1}") for k in counts.columns], axis=1)
        features = profiles.compute_features(self._columns, labels, len(self._names))
        profile = self._build_table(features, labels, tr("Profile of the second answer"))
        renamed = profile.frame.rename(columns={name: str(k + 1) for k, name in enumerate(self._names)})
        overlap = Table(tr("Rows in both answers"), counts.reset_index(names=tr("Cluster")), contains_rows=True)
        yield Row([Table(profile.title, renamed, contains_rows=True), overlap])

    def find_other_columns(self) -> list[str]:
        """Return the categorical columns that the fit did not use, then the numeric ones."""
        numeric = [
            each.name for each in columns.describe_columns(self._source).values() if each.kind in ("number", "count")
        ]
        candidates = dict.fromkeys([*columns.find_category_columns(self._source), *numeric])
        recipe = self._fit.dataset.recipe
        return [name for name in candidates if name not in recipe.schema and name != getattr(recipe, "frequency", "")]

    def build_comparison(self) -> Iterator[Block]:
        options = self.find_other_columns()
        yield Choice("against", tr("Compare with"), options[0], options=to_options(options), private=True)
        name = self._fit.settings["against"]
        column = columns.describe_columns(self._source)[name]
        is_categorical = not column.is_numeric or column.distinct_count <= 2
        values, K = read_column(self._source, name, self._rows, is_categorical), len(self._names)
        if isinstance(values, pd.Categorical):
            categories = values.categories.tolist()
            default = values.value_counts().idxmin() if len(categories) == 2 else categories[0]
            yield Choice("against_value", tr("Rate of"), default, options=to_options(categories), private=True)
            category = self._fit.settings["against_value"]
            estimates, heading = profiles.estimate_rates(values, category, self.labels, K), tr("Share")
            title = tr(t"Share of each cluster where {name} is {quote_text(category, 30)}")
        else:
            estimates, heading = profiles.estimate_means(values, self.labels, K), tr("Mean")
            title = tr(t"Mean of {name} in each cluster")
        headings, (sizes, *numbers) = (heading, tr("95% from"), tr("95% to")), estimates[:, self._used]
        table = {tr("Cluster"): self._names[self._used], tr("Rows"): sizes.astype(int)} | dict(
            zip(headings, numbers, strict=True)
        )
        caption = tr("The fit never saw this column. The intervals take each row's likeliest cluster as known.")
        chart = self._build_interval_chart(estimates, ".0%" if is_categorical else "")
        yield Row(
            [Chart(title, chart), Table(tr(t"{name} by cluster"), pd.DataFrame(table), caption, contains_rows=True)]
        )
        if name in columns.find_category_columns(self._source):
            yield self._build_crosstab(name)

    def _build_interval_chart(self, estimates: np.ndarray, tick_format: str) -> dict[str, object]:
        traces = [
            {
                "type": "scatter",
                "mode": "markers",
                "x": [value],
                "y": [index],
                "error_x": {"array": [high - value], "arrayminus": [value - low], "color": palette.get_colour(k)},
                "marker": {"color": palette.get_colour(k), "symbol": palette.get_shape(k), "size": 12},
                "hoverinfo": "x",
            }
            for index, (k, (_, value, low, high)) in enumerate(
                zip(self._used, estimates.T[self._used].tolist(), strict=True)
            )
        ]
        yaxis = build_reversed_category_axis(self._names[self._used].tolist())
        height = 60 + 34 * len(self._used)
        return build_figure(traces, height=height, xaxis={"tickformat": tick_format}, yaxis=yaxis, showlegend=False)

    def _build_crosstab(self, name: str) -> Table:
        values = read_column(self._source, name, self._rows, True)
        counts = pd.crosstab(pd.Series(values).astype(object).fillna(tr("(blank)")).to_numpy(), self.labels)
        table = counts.set_axis(self._names[counts.columns], axis=1).sort_index(
            key=lambda index: index.map(lambda text: tuple(get_natural_sort_key(text))).to_flat_index()
        )
        table = table.reset_index(names=name if name not in table.columns else tr(t"{name} (column)"))
        return Table(tr(t"Clusters by {name}"), table, tr("Rows by their likeliest cluster."), contains_rows=True)

    def describe_small_clusters(self, min_rows: int) -> Iterator[Block]:
        for k in self._used:
            if self.sizes[k] < min_rows <= len(self.labels) / len(self._names):
                rows = format_count(int(self.sizes[k]), "row")
                yield Paragraph(tr(t"{self._names[k]} has only {rows}: it may be a few outliers, not a group."), "info")

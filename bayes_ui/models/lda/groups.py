"""The comparison of topic shares between groups of documents."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, cast
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from bayes_core.data.text import TextRecipe
from bayes_core.data.text.sources import get_file_label
from bayes_core.i18n import format_count, format_quoted_list, quote_text, tr
from bayes_core.topics import groups
from bayes_core.topics.group_shares import ConfoundingError, GroupShares, compute_adjusted_means, compute_group_shares
from bayes_core.topics.groups import Groups
from bayes_core.topics.share_draws import sample_document_shares
from bayes_ui.app.page import Fit
from bayes_ui.forms.controls import Choice, Choices, Control, to_options
from bayes_ui.models.lda import group_figures
from bayes_ui.models.lda.summaries import build_topic_control, call_cached, get_topic_labels
from bayes_ui.rendering.blocks import Block, Button, Chart, Heading, Notice, Paragraph, Row, Table

_MAX_CONFOUNDER_CHECKS = 8
_DRAW_CACHE: WeakKeyDictionary[Any, tuple[np.ndarray, Any, list[np.ndarray]]] = WeakKeyDictionary()


class _ColumnChoices(Choices):
    """Also accepts one column name, which is what earlier releases saved."""

    def validate(self, value: Any) -> Any:
        return super().validate((value,) if isinstance(value, str) else value)


@dataclass(frozen=True, eq=False)
class _Comparison:
    column: str
    grouping: Groups
    covariates: Sequence[str]
    source_column: str
    reference: int
    result: GroupShares

    @property
    def title_suffix(self) -> str:
        adjusted = tr(t"by {self.column}, adjusted for {tr(', ').join(self.covariates)}")
        return adjusted if self.covariates else tr(t"by {self.column}")


def format_row_label(fit: Fit, row_index: int) -> str:
    """Return a document's file name, or else its row number with the values of its first two grouping columns."""
    source = fit.dataset.source
    if label := get_file_label(source, row_index):
        return label
    cells = (source.frame[column].iloc[row_index] for column in _find_grouping_columns(fit)[:2])
    values = ", ".join(str(cell).removesuffix(" 00:00:00")[:40] for cell in cells if not pd.isna(cell))
    return tr(t"Row {source.get_row_number(row_index):,}") + (f" ({values})" if values else "")


def build_groups_section(fit: Fit) -> Iterator[Block]:
    source, columns = fit.dataset.source, _find_grouping_columns(fit)
    if not columns:
        message = tr("Upload a table with another column, such as a year or an age group, to compare its groups.")
        yield Paragraph(message, "info")
        return
    help_text = tr("Each column gets its own comparison below, and in the report.")
    group_control = _ColumnChoices(
        "group", tr("Compare by"), tuple(columns[:1]), help_text, options=to_options(columns), private=True
    )
    source_control = Choice(
        "group_source",
        tr("Documents from one source share"),
        groups.suggest_source_column(source, _get_text_column(fit)),
        tr("An author, a speech or a file. Its documents are alike, so the intervals count them as less evidence."),
        options={"": tr("No column"), **to_options(groups.find_source_columns(source, _get_text_column(fit)))},
        private=True,
    )
    yield Row([group_control, build_topic_control(fit), source_control])
    if not fit.settings["group"]:
        yield Paragraph(tr("Choose a column to compare by."), "info")
    for column in reversed(fit.settings["group"]):  # the latest choice is next to the control
        yield Heading(tr(t"Topics by {column}"))
        yield from _build_grouping_blocks(fit, column, [other for other in columns if other != column])


def _get_text_column(fit: Fit) -> str:
    return cast(TextRecipe, fit.dataset.recipe).column


def _find_grouping_columns(fit: Fit) -> list[str]:
    return groups.find_grouping_columns(fit.dataset.source, _get_text_column(fit))


def _build_grouping_blocks(fit: Fit, column: str, other_columns: Sequence[str]) -> Iterator[Block]:
    dataset, bins = fit.dataset, groups.list_bins(fit.dataset.source, column)
    controls: list[Control] = []
    if len(bins) > 1:
        options = {key: label for key, label in groups.BINS.items() if key in bins}
        controls.append(Choice(f"bins_{column}", tr("Group into"), bins[0], options=options, private=True))
    if other_columns:
        help_text = tr("Compares the groups as if each had the same mix of these columns.")
        options = to_options(other_columns)
        controls.append(Choices(f"adjust_{column}", tr("Adjust for"), (), help_text, options=options, private=True))
    if controls:
        yield Row(controls)
    selected_bins = fit.settings[f"bins_{column}"] if len(bins) > 1 else None
    grouping = groups.group_rows(dataset.source, column, dataset.rows, selected_bins)
    if not grouping.names:
        yield Paragraph(tr(t"No document has a value in {quote_text(column)}."), "info")
        return

    covariates: dict[str, Groups] = {}
    for name in fit.settings[f"adjust_{column}"] if other_columns else ():
        candidate = groups.group_rows(dataset.source, name, dataset.rows)
        if _try_adjustment(fit, grouping, [*covariates.values(), candidate]) is None:
            message = tr(
                t"Not adjusted for {quote_text(name)}: it overlaps too little with the groups of {quote_text(column)} "
                t"to tell the two apart."
            )
            yield Paragraph(message, "warning")
        else:
            covariates[name] = candidate

    sizes = np.bincount(grouping.codes[grouping.codes >= 0])
    present = np.flatnonzero(sizes).tolist()
    # By default, compare the last group with the first if they are ordered, and otherwise the two largest.
    defaults = present if grouping.ordered else sorted(present, key=lambda group: -sizes[group])[:2]
    comparison = _compare_groups(fit, column, grouping, covariates, defaults[0])
    yield from _build_confounding_notices(fit, comparison, covariates, other_columns)
    yield from _build_share_blocks(fit, comparison)
    if len(present) > 1:
        # The values are group indices, so each choice of bins has its own keys.
        group_options, suffix = {group: grouping.names[group] for group in present}, f"{selected_bins or ''}_{column}"
        contrast = Choice(f"contrast_{suffix}", tr("Difference of"), defaults[-1], options=group_options, private=True)
        reference = Choice(f"reference_{suffix}", tr("From"), defaults[0], options=group_options, private=True)
        yield Row([contrast, reference])
        if fit.settings[reference.key] != comparison.reference:
            comparison = _compare_groups(fit, column, grouping, covariates, fit.settings[reference.key])
        yield from _build_difference_blocks(fit, comparison, fit.settings[contrast.key])


def _get_shares(fit: Fit) -> np.ndarray:
    return call_cached(fit, fit.estimator.transform)


def _get_share_draws(fit: Fit) -> list[np.ndarray]:
    topics, X, draws = _DRAW_CACHE.get(fit.estimator, (None, None, []))
    if topics is not fit.estimator.components_ or X is not fit.dataset.X:
        draws = sample_document_shares(fit.estimator, fit.dataset.X)
        _DRAW_CACHE[fit.estimator] = fit.estimator.components_, fit.dataset.X, draws
    return draws


def _try_adjustment(fit: Fit, grouping: Groups, covariates: Sequence[Groups]) -> np.ndarray | None:
    """Return the selected topic's adjusted mean in each group, or None if it cannot be estimated."""
    try:
        return compute_adjusted_means(grouping, _get_shares(fit)[:, fit.settings["topic"]], covariates)
    except ConfoundingError:
        return None


def _compare_groups(
    fit: Fit, column: str, grouping: Groups, covariates: dict[str, Groups], reference: int
) -> _Comparison:
    source_column, sources = fit.settings["group_source"], None
    if source_column:
        sources = groups.encode_sources(fit.dataset.source, source_column, fit.dataset.rows)
        # Where each group lies within one source, the comparison is of those very sources.
        if pd.Series(sources).groupby(grouping.codes).nunique().drop(-1, errors="ignore").max() == 1:
            source_column, sources = "", None
    result = compute_group_shares(
        grouping,
        _get_shares(fit),
        covariates=list(covariates.values()),
        sources=sources,
        draws=_get_share_draws(fit),
        reference=reference,
    )
    return _Comparison(column, grouping, list(covariates), source_column, reference, result)


def _build_confounding_notices(
    fit: Fit, comparison: _Comparison, covariates: dict[str, Groups], other_columns: Sequence[str]
) -> Iterator[Block]:
    """Offer each column whose adjustment would halve a clear difference between the groups."""
    mean, low, high = (values[:, fit.settings["topic"]] for values in comparison.result.shares)
    if not np.nanmax(low, initial=0) > np.nanmin(high, initial=1):
        return
    is_present = comparison.result.sizes > 0

    def compute_spread(means: np.ndarray) -> float:
        return float(np.sqrt(np.cov(means[is_present], aweights=comparison.result.sizes[is_present], ddof=0)))

    for name in [name for name in other_columns if name not in covariates][:_MAX_CONFOUNDER_CHECKS]:
        candidate = groups.group_rows(fit.dataset.source, name, fit.dataset.rows)
        adjusted = _try_adjustment(fit, comparison.grouping, [*covariates.values(), candidate])
        if adjusted is not None and compute_spread(adjusted) < 0.5 * compute_spread(mean):
            message = tr(
                t"For this topic, most of the difference by {quote_text(comparison.column)} disappears when it is "
                t"adjusted for {quote_text(name)}."
            )
            changes = {f"adjust_{comparison.column}": (*covariates, name)}
            yield Notice(Paragraph(message, "warning"), [Button(tr(t"Adjust for {quote_text(name, 30)}"), changes)])


def _describe_intervals(comparison: _Comparison) -> str:
    sentences = [tr("The 95% intervals allow for the topics' uncertainty, and take the documents as independent.")]
    if comparison.source_column:
        name = quote_text(comparison.source_column)
        sentences = [
            tr(t"The 95% intervals allow for the topics' uncertainty, and for documents with the same {name}.")
        ]
    if (comparison.result.source_counts == 1).any():
        sentences.append(tr("A group with one document or one source has no interval."))
    if comparison.covariates:
        names = format_quoted_list(comparison.covariates)
        sentences.append(tr(t"By linear regression, every group has the whole corpus's mix of {names}."))
    if n_missing := int((comparison.grouping.codes < 0).sum()):
        sentences.append(tr(t"Left out for having no value: {format_count(n_missing, 'document')}."))
    return " ".join(sentences)


def _build_share_blocks(fit: Fit, comparison: _Comparison) -> Iterator[Block]:
    labels, topic, suffix = get_topic_labels(fit), fit.settings["topic"], comparison.title_suffix
    grouping, result = comparison.grouping, comparison.result
    figure = group_figures.plot_group_intervals(grouping, result, topic, comparison.column)
    yield Chart(tr(t"{quote_text(labels[topic], 100)} {suffix}"), figure, _describe_intervals(comparison))
    figure = group_figures.plot_stacked_shares(grouping, result.shares.mean, labels, comparison.column)
    yield Chart(tr(t"All topics {suffix}"), figure)
    frame = _build_frame(comparison, labels, tr("Share (%)"), result.shares)
    yield Table(tr(t"Topic shares {suffix}"), frame, contains_rows=True)


def _build_difference_blocks(fit: Fit, comparison: _Comparison, group: int) -> Iterator[Block]:
    labels, differences, names = get_topic_labels(fit), comparison.result.differences, comparison.grouping.names
    name, reference = quote_text(names[group]), quote_text(names[comparison.reference])
    if group == comparison.reference:
        yield Paragraph(tr("Choose two different groups."), "info")
    else:
        mean, low, high = (values[group] for values in differences)
        n_clear = np.count_nonzero((low > 0) | (high < 0))
        caption = tr(
            t"The 95% interval excludes 0 for {n_clear} of the {len(labels)} topics, which have filled markers. "
            t"Where nothing differs, one interval in 20 does so by chance."
        )
        if np.isnan(low).all():
            caption = tr("There are no intervals, because one of the groups has only one document or one source.")
        figure = group_figures.plot_differences(mean, low, high, labels)
        yield Chart(tr(t"{name} minus {reference}, {comparison.title_suffix}"), figure, caption)
    frame = _build_frame(comparison, labels, tr("Difference (points)"), differences, exclude=comparison.reference)
    caption = tr(t"Each group's share minus that of {reference}, in percentage points.")
    yield Table(tr(t"Differences {comparison.title_suffix}"), frame, caption, contains_rows=True)


def _build_frame(
    comparison: _Comparison, labels: list[str], header: str, estimates: Sequence[np.ndarray], exclude: int = -1
) -> pd.DataFrame:
    """Return one row for each topic in each non-empty group, other than the group at index `exclude`."""
    sizes = comparison.result.sizes
    shown = np.flatnonzero((sizes > 0) & (np.arange(len(sizes)) != exclude))
    table = {
        tr("Group"): np.array(comparison.grouping.names)[shown].repeat(len(labels)),
        tr("Documents"): sizes[shown].repeat(len(labels)),
        tr("Topic"): labels * len(shown),
    }
    headers = header, tr("Low (2.5%)"), tr("High (97.5%)")
    table |= {name: 100 * values[shown].ravel() for name, values in zip(headers, estimates, strict=True)}
    return pd.DataFrame(table)

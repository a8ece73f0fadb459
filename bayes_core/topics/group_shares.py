"""Mean topic shares by group, adjusted for other columns by linear regression.

Documents with the same groups and source form a cell, and all computation is on cells. Every estimate is a weighted
sum of the documents' shares, so its variance follows from the weights and the residuals.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse, special

from bayes_core import limits
from bayes_core.errors import InputError
from bayes_core.i18n import tr
from bayes_core.topics.groups import Groups

_TOLERANCE = 1e-8
_MIN_CLUSTER_LEVERAGE = 0.02  # below it, the diagonal of a cluster's hat matrix is correction enough


class Estimates(NamedTuple):
    """Arrays of shape (n_groups, n_topics). `low` and `high` are the 95% interval."""

    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray


@dataclass(frozen=True, eq=False)
class GroupShares:
    """Topic shares by group. An empty group is NaN, as is the interval of a group with one document or one source.

    Attributes
    ----------
    sizes, source_counts : ndarray of shape (n_groups,)
        The numbers of documents and of distinct sources.
    shares : Estimates
    differences : Estimates
        Each group's share minus that of the reference group.
    """

    sizes: np.ndarray
    source_counts: np.ndarray
    shares: Estimates
    differences: Estimates


class ConfoundingError(InputError):
    """The covariates determine the groups, so the two cannot be separated."""


class _Design(NamedTuple):
    membership: sparse.csr_array  # shape (n_cells, n_documents)
    sizes: np.ndarray  # shape (n_cells, 1)
    groups: np.ndarray  # shape (n_cells,)
    clusters: np.ndarray  # shape (n_cells,), from 0
    basis: np.ndarray  # shape (n_cells, rank): one document's row of an orthonormal basis of the design matrix
    weights: np.ndarray  # shape (n_cells, n_groups): one document's weight in each adjusted mean


def compute_adjusted_means(groups: Groups, doc_topics: np.ndarray, covariates: Sequence[Groups]) -> np.ndarray:
    """Return the means of `compute_group_shares` without intervals, and 0 for an empty group."""
    design = _build_design(groups, covariates, None)
    return np.asarray(design.weights.T @ (design.membership @ doc_topics))


def compute_group_shares(
    groups: Groups,
    doc_topics: np.ndarray,
    *,
    covariates: Sequence[Groups] = (),
    sources: np.ndarray | None = None,
    draws: Sequence[np.ndarray] = (),
    reference: int = 0,
) -> GroupShares:
    """Estimate each group's mean topic shares, and its differences from a reference group.

    The shares are regressed on `groups` and `covariates`, and each group's prediction is averaged over the covariates
    of all documents. The variance is the larger of the heteroskedasticity-robust (HC2) and the cluster-robust (CR2)
    estimate, plus the variance over `draws`. The degrees of freedom follow the effective number of clusters.

    Parameters
    ----------
    groups : Groups
        Documents with a missing value are excluded.
    doc_topics : ndarray of shape (n_documents, n_topics)
    covariates : sequence of Groups
        A missing value is a category of its own.
    sources : ndarray of shape (n_documents,), optional
        Integer codes. Documents with the same code may be correlated.
    draws : sequence of ndarray of shape (n_documents, n_topics)
        The shares under posterior draws of the topics.
    reference : int, default=0
        The index of the group that the differences are from.

    Returns
    -------
    GroupShares

    Raises
    ------
    ConfoundingError
        If the groups cannot be compared at equal values of `covariates`.
    """
    design, n_groups = _build_design(groups, covariates, sources), len(groups.names)
    weights = np.hstack([design.weights, design.weights - design.weights[:, [reference]]])
    sums = design.membership @ doc_topics
    fitted = design.basis @ (design.basis.T @ sums)
    squares = design.membership @ np.square(doc_topics, dtype=float) - 2 * fitted * sums + design.sizes * fitted**2
    corrections = _invert_positive(1 - np.square(design.basis).sum(axis=1, keepdims=True))
    variance = (weights**2).T @ (corrections * np.maximum(squares, 0))
    dof = _compute_dof(weights**2, design.sizes)
    sizes = np.bincount(groups.codes[groups.codes >= 0], minlength=n_groups)
    source_counts = sizes
    if sources is not None:
        cluster_variance, cluster_dof = _compute_cluster_variance(design, weights, sums - design.sizes * fitted)
        variance, dof = np.maximum(variance, cluster_variance), np.minimum(dof, cluster_dof)
        source_counts = np.bincount(np.unique([design.groups, design.clusters], axis=1)[0], minlength=n_groups)
    dof = np.maximum(dof, 1)[:, None]
    if len(draws) > 1:
        topic_variance = np.var([weights.T @ (design.membership @ draw) for draw in draws], axis=0, ddof=1)
        denominator = np.maximum(variance**2 / dof + topic_variance**2 / (len(draws) - 1), 1e-300)
        variance = variance + topic_variance
        dof = np.maximum(variance**2 / denominator, 1)  # Welch-Satterthwaite

    means, half_widths = weights.T @ sums, special.stdtrit(dof, 0.975) * np.sqrt(variance)
    means[np.append(sizes, sizes * sizes[reference]) == 0] = np.nan
    half_widths[np.append(source_counts, np.minimum(source_counts, source_counts[reference])) < 2] = np.nan
    (mean, difference), (half_width, margin) = np.split(means, 2), np.split(half_widths, 2)
    # A plain mean is skewed like the shares, but an adjusted one can be near or below 0 with a wide interval.
    bounds = (mean - half_width, mean + half_width) if covariates else _compute_logit_interval(mean, half_width)
    shares = Estimates(*(values.clip(0, 1) for values in (mean, *bounds)))
    differences = Estimates(difference, (difference - margin).clip(-1, 1), (difference + margin).clip(-1, 1))
    return GroupShares(sizes, source_counts, shares, differences)


def _build_design(groups: Groups, covariates: Sequence[Groups], sources: np.ndarray | None) -> _Design:
    rows, n_groups = np.flatnonzero(groups.codes >= 0), len(groups.names)
    factors = [groups.codes, *(covariate.codes + 1 for covariate in covariates)]
    keys = pd.DataFrame(np.column_stack([*factors, np.zeros_like(groups.codes) if sources is None else sources])[rows])
    cells = keys.groupby(list(keys)).ngroup().to_numpy()
    levels = keys.to_numpy()[np.unique(cells, return_index=True)[1]]
    membership = sparse.csr_array((np.ones(len(rows)), (cells, rows)), (len(levels), len(groups.codes)))
    sizes = np.bincount(cells)[:, None].astype(float)

    offsets = np.cumsum([0, n_groups, *(len(covariate.names) + 1 for covariate in covariates)])
    limits.check_memory(8 * len(levels) * (2 * offsets[-1] + 8 * n_groups), tr("Adjust for fewer columns."))
    indicators = np.zeros((len(levels), offsets[-1]))
    np.put_along_axis(indicators, levels[:, :-1] + offsets[:-1], 1, axis=1)
    eigenvalues, eigenvectors = np.linalg.eigh(indicators.T @ (sizes * indicators))
    is_positive = eigenvalues > 1e-12 * eigenvalues[-1]

    averages = (sizes * indicators).sum(axis=0) / len(rows)
    contrasts = np.hstack([np.eye(n_groups), np.tile(averages[n_groups:], (n_groups, 1))])
    contrasts[averages[:n_groups] == 0] = 0
    if np.abs(contrasts @ eigenvectors[:, ~is_positive]).max(initial=0) > 1e-6:
        raise ConfoundingError(tr("The groups cannot be compared at equal values of the covariates. Remove one."))
    whitening = eigenvectors[:, is_positive] / np.sqrt(eigenvalues[is_positive])
    basis, clusters = indicators @ whitening, pd.factorize(levels[:, -1])[0]
    return _Design(membership, sizes, levels[:, 0], clusters, basis, basis @ (contrasts @ whitening).T)


def _compute_cluster_variance(
    design: _Design, weights: np.ndarray, residual_sums: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the CR2 variance, shape (n_estimates, n_topics), and its degrees of freedom, shape (n_estimates,)."""
    n_cells, roots = len(design.sizes), np.sqrt(design.sizes)
    by_cluster = sparse.csr_array((np.ones(n_cells), (design.clusters, np.arange(n_cells))))
    leverages = design.sizes * np.square(design.basis).sum(axis=1, keepdims=True)
    corrected = residual_sums * np.sqrt(_invert_positive(1 - leverages))
    is_influential = (np.diff(by_cluster.indptr) > 1) & ((by_cluster @ leverages)[:, 0] > _MIN_CLUSTER_LEVERAGE)
    for cluster in np.flatnonzero(is_influential):
        cells = by_cluster.indices[by_cluster.indptr[cluster] : by_cluster.indptr[cluster + 1]]
        # Multiply the cluster's residuals by (I − H)^(−1/2), where H = U S² Uᵀ is its block of the hat matrix.
        vectors, singular_values, _ = np.linalg.svd(roots[cells] * design.basis[cells], full_matrices=False)
        gains, scaled = np.sqrt(_invert_positive(1 - singular_values**2)) - 1, residual_sums[cells] / roots[cells]
        corrected[cells] = roots[cells] * (scaled + vectors * gains @ (vectors.T @ scaled))
    variance = [np.square(by_cluster @ (weights * topic[:, None])).sum(axis=0) for topic in corrected.T]
    contributions = np.square(by_cluster @ (design.sizes * weights)) + by_cluster @ (design.sizes * weights**2)
    return np.transpose(variance), _compute_dof(contributions, np.ones((1, 1)))


def _compute_dof(contributions: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return the effective number of units, less one, from each unit's expected contribution to the variance."""
    denominator = np.maximum((counts * contributions**2).sum(axis=0), 1e-300)
    return np.asarray((counts * contributions).sum(axis=0) ** 2 / denominator - 1)


def _invert_positive(values: np.ndarray) -> np.ndarray:
    """Return 1 / `values`, and 0 where they are 0: a residual with a leverage of 1 carries no information."""
    return np.where(values > _TOLERANCE, 1 / np.maximum(values, _TOLERANCE), 0)


def _compute_logit_interval(mean: np.ndarray, half_width: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    clipped = np.clip(mean, 1e-9, 1 - 1e-9)
    centre, scaled = special.logit(clipped), half_width / (clipped * (1 - clipped))
    return special.expit(centre - scaled), special.expit(centre + scaled)

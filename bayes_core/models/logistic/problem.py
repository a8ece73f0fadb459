"""The data and the prior in the kernels' blocked layout, and their log joint density."""

from typing import Any, NamedTuple, Self

import numpy as np

from bayes_core.compiled import kernel, reduction_kernel
from bayes_core.compiled.simd import allocate_aligned
from bayes_core.models.logistic.kernels.linear_algebra import fill_logits, subtract_rows
from bayes_core.models.logistic.kernels.packing import accumulate_statistics, pack_rows
from bayes_core.models.logistic.kernels.softmax import fill_softmax, sum_log_normalizers

_MAX_BLOCK_SIZE = 256


def to_blocks(features: np.ndarray, offsets: Any = 0.0, scales: Any = 1.0, intercept: bool = False) -> np.ndarray:
    """Pack a design matrix into cache-sized blocks of rows, with the rows on the last axis for vectorisation.

    Parameters
    ----------
    features : ndarray of shape (n_rows, n_features)
    offsets, scales : float or ndarray of shape (n_features,)
        Each term is (feature − offset) / scale.
    intercept : bool
        Whether to append a term of ones.

    Returns
    -------
    ndarray of shape (n_blocks, M, block_size)
        Padded with zero rows, which contribute nothing to a gradient or a Hessian.
    """
    n_rows, n_features = features.shape
    n_blocks = -(-n_rows // _MAX_BLOCK_SIZE)
    blocks = allocate_aligned((n_blocks, n_features + intercept, 32 * -(-n_rows // (32 * n_blocks))), np.float64)
    zeros = np.zeros(n_features)
    pack_rows(np.require(features, np.float64, ["C", "W"]), zeros + offsets, zeros + scales, blocks)
    return blocks


def from_blocks(blocks: np.ndarray, n_rows: int) -> np.ndarray:
    """Unpack `blocks` of shape (n_blocks, n_columns, block_size) to (n_rows, n_columns), without the padding."""
    return blocks.transpose(0, 2, 1).reshape(-1, blocks.shape[1])[:n_rows]


class Problem(NamedTuple):
    """The inputs of every algorithm. It is a named tuple so that kernels can take it as an argument.

    Attributes
    ----------
    blocks : ndarray of shape (n_blocks, M, block_size)
        The design matrix, from `to_blocks`.
    class_sums : ndarray of shape (C, M)
        The sum of each class's rows: the sufficient statistic of the labels.
    sums_of_squares : ndarray of shape (M,)
    n_rows : int
        The number of rows, without the padding.
    prior_variance : float
    """

    blocks: np.ndarray
    class_sums: np.ndarray
    sums_of_squares: np.ndarray
    n_rows: int
    prior_variance: float

    @classmethod
    def from_data(cls, blocks: np.ndarray, labels: np.ndarray, n_classes: int, prior_variance: float) -> Self:
        """Compute the statistics of `blocks`, given the class indices `labels` of shape (n_rows,)."""
        class_sums, sums_of_squares = np.zeros((n_classes, blocks.shape[1])), np.zeros(blocks.shape[1])
        accumulate_statistics(blocks, np.require(labels, np.intp, ["C", "W"]), class_sums, sums_of_squares)
        return cls(blocks, class_sums, sums_of_squares, len(labels), float(prior_variance))

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of the weights, (C, M)."""
        return len(self.class_sums), self.blocks.shape[1]

    @property
    def padding_correction(self) -> float:
        """The constant that cancels the padding rows' contribution to the log likelihood."""
        return float((self.blocks.shape[0] * self.blocks.shape[2] - self.n_rows) * np.log(self.shape[0]))

    @property
    def log_prior_constant(self) -> float:
        """The log prior density of the differences at zero."""
        n_classes, n_terms = self.shape
        return float(-0.5 * n_terms * ((n_classes - 1) * np.log(2 * np.pi * self.prior_variance) + np.log(n_classes)))

    @property
    def initial_variances(self) -> np.ndarray:
        """The prior variance of each term's weights, shrunk so that a logit's variance is about 1 in any units."""
        return 1 / (1 / self.prior_variance + self.shape[1] * self.sums_of_squares / self.n_rows)

    def compute_prior_precision(self) -> np.ndarray:
        """Return the prior precision of the flattened differences, shape (KM, KM)."""
        return compute_difference_precision(self.shape[0], np.full(self.shape[1], 1 / self.prior_variance))

    def sample_initial_weights(self, rng: np.random.Generator) -> np.ndarray:
        """Return centred random weights of shape (C, M). All methods share this initialisation."""
        return centre_weights(np.sqrt(self.initial_variances) * rng.standard_normal(self.shape))


def compute_difference_precision(n_classes: int, term_precisions: np.ndarray) -> np.ndarray:
    """Return the (KM, KM) precision of the differences of independent weights with `term_precisions`, shape (M,)."""
    return np.kron(np.eye(n_classes - 1) - 1 / n_classes, np.diag(term_precisions))


def centre_weights(weights: np.ndarray) -> np.ndarray:
    """Subtract the mean over the classes from `weights` of shape (..., C, M)."""
    return weights - weights.mean(axis=-2, keepdims=True)


def from_differences(differences: np.ndarray) -> np.ndarray:
    """Return the centred weights, shape (..., C, M), that have these (..., K, M) differences from the first class."""
    return centre_weights(np.concatenate([np.zeros_like(differences[..., :1, :]), differences], axis=-2))


@kernel
def compute_log_joint(problem: Problem, weights: np.ndarray, gradient: np.ndarray, with_gradient: bool) -> float:
    """Return the log joint, without constants, of (C, M) `weights` whose first row is zero.

    Overwrites `gradient`. If `with_gradient` is true, `gradient[1:]` is the gradient.
    """
    blocks = problem.blocks
    shape = len(weights), blocks.shape[2]
    logits, probabilities, scratch = np.zeros(shape), np.zeros(shape), np.zeros((2, shape[1]))
    log_joint = compute_weight_terms(problem.class_sums, problem.prior_variance, weights, gradient)
    for b in range(len(blocks)):
        fill_logits(blocks[b], weights, logits)
        fill_softmax(logits, probabilities, scratch[0], scratch[1])
        log_joint -= sum_log_normalizers(scratch[0], scratch[1])
        for c in range(1, len(weights) if with_gradient else 0):
            subtract_rows(blocks[b], probabilities[c], gradient[c], 1)
    return log_joint


@reduction_kernel
def compute_weight_terms(class_sums: np.ndarray, variance: float, weights: np.ndarray, gradient: np.ndarray) -> float:
    """Return the log prior plus the labels' logits, which need no pass over the rows, and fill their `gradient`."""
    n_classes, n_terms = weights.shape
    log_joint = 0.0
    for m in range(n_terms):
        mean = 0.0
        for c in range(n_classes):
            mean += weights[c, m] / n_classes
        for c in range(n_classes):
            penalty_gradient = (weights[c, m] - mean) / variance
            log_joint += weights[c, m] * class_sums[c, m] - 0.5 * penalty_gradient * (weights[c, m] - mean)
            gradient[c, m] = class_sums[c, m] - penalty_gradient
    return log_joint

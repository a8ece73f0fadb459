"""Pólya-Gamma Gibbs sampling, with over-relaxation or one HMC transition in each sweep.

A sweep (`run_sweeps`) makes these updates:

1. For each class, ω | w ~ PG(1, ψ) for every row, then w | ω from its Gaussian (`sample_class_weights`).
2. One HMC transition of all the weights (`run_hmc_step`). With rare or well-separated classes the conditional of w is
   far narrower than the posterior, so step 1 alone mixes slowly. Where two classes overlap widely, over-relaxing
   step 1 replaces this step.
3. The mean weight over the classes, from its prior.

In the kernels, `weights` are (C, M) differences from the first class, so their first row is zero.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from bayes_core.base.state import IterationOptions, StepIterator, SweepBatch, serialize_draws
from bayes_core.compiled import kernel
from bayes_core.compiled.simd import WIDTH
from bayes_core.models.logistic.hmc import Preconditioner, run_hmc_step
from bayes_core.models.logistic.kernels.linear_algebra import add_gram, fill_logits, sample_gaussian, subtract_rows
from bayes_core.models.logistic.kernels.polya_gamma import sample_polya_gamma
from bayes_core.models.logistic.kernels.softmax import fill_logsumexp_of_others, fill_softmax, sum_log_normalizers
from bayes_core.models.logistic.posteriors import FullRankGaussian, LogisticState
from bayes_core.models.logistic.problem import Problem, centre_weights, compute_log_joint, compute_weight_terms
from bayes_core.models.logistic.vi import maximize_elbo

_MAX_HMC_WEIGHTS = 1_000  # above this, fitting the preconditioner costs more than HMC saves
_MAX_VI_STEPS, _VI_TOL = 48, 0.005
_MAX_HMC_STEPS, _TARGET_ACCEPTANCE = 24, 0.75
_ADAPTATION_SWEEPS, _ADAPTATION_WINDOW = 128, 16
_RESTART_DISTANCE = 5.0  # in standard deviations beyond the preconditioner's typical set
_OVERRELAXATION = -0.85
_MIN_OVERRELAXED_ROWS = 500  # with fewer, the cost of HMC is negligible
_MAX_OVERRELAXED_AUTOCORRELATION = 0.65  # above this, HMC is worth its two extra passes over the rows
_BATCH_FLOPS, _MAX_BATCH_SIZE = 1e8, 64  # small sweeps are batched to amortise the kernel call
_BLOCKS_PER_GROUP = 8  # their ω are sampled together, to amortise the last rounds of rejection


def iterate_gibbs(
    problem: Problem, initial_weights: np.ndarray, rng: np.random.Generator, options: IterationOptions
) -> StepIterator[LogisticState]:
    """Run the sampler indefinitely.

    Parameters
    ----------
    problem : Problem
    initial_weights : ndarray of shape (C, M)
    rng : numpy.random.Generator
    options : IterationOptions

    Yields
    ------
    LogisticState or SweepBatch
        The initial state, then batches of sweeps or, with `options.updates`, a state after each update.
    """
    chain = _Chain(problem, initial_weights - initial_weights[0], rng, options)
    log_joint = compute_log_joint(problem, chain.weights, np.empty(problem.shape), False)
    yield LogisticState(iteration=0, objective=log_joint + chain.log_constant, weights=initial_weights)

    if initial_weights[1:].size <= _MAX_HMC_WEIGHTS:
        # Interleave plain sweeps with the VI fit, so that states arrive at once. The fit does not depend on the chain.
        vi_steps = maximize_elbo(problem, FullRankGaussian.initialize(np.zeros(problem.shape), problem), _VI_TOL)
        for q, _ in islice(vi_steps, _MAX_VI_STEPS):  # noqa: B007
            yield from chain.advance(1)
        chain.set_preconditioner(q)
        while chain.n_hmc_steps and chain.iteration + _ADAPTATION_WINDOW <= _ADAPTATION_SWEEPS:
            yield from chain.advance(_ADAPTATION_WINDOW)
            if chain.acceptance_rate < _TARGET_ACCEPTANCE:
                chain.n_hmc_steps = min(chain.n_hmc_steps + 1 + chain.n_hmc_steps // 4, _MAX_HMC_STEPS)
    while True:
        yield from chain.advance(_MAX_BATCH_SIZE)


@kernel
def run_sweeps(
    rng: np.random.Generator,
    problem: Problem,
    weights: np.ndarray,
    preconditioner: Preconditioner,
    n_hmc_steps: int,
    overrelaxation: float,
    trace: np.ndarray,
    omegas: np.ndarray,
) -> tuple[np.ndarray, float]:
    """Run `len(trace)` sweeps on `weights`. Return the log joint after each, and the mean HMC acceptance probability.

    `trace`, shape (n_sweeps, n_class_updates + 2, C, M), receives the weights after each class update, the HMC step and
    the shift. `omegas`, shape (n_sweeps, n_class_updates, n_blocks or 0, block_size), receives ω.
    """
    n_sweeps, n_updates, n_classes, n_terms = trace.shape
    log_joints, acceptance_sum, shift_sd = np.empty(n_sweeps), 0.0, np.sqrt(problem.prior_variance / n_classes)
    for sweep in range(n_sweeps):
        for update in range(n_updates):
            if update < n_updates - 2:
                # Without HMC, the next sweep's first update computes the log joint, which saves a pass over the rows.
                c, with_log_joint = n_classes - 1 - update, n_hmc_steps == 0 and sweep > 0 and update == 0
                log_joint = sample_class_weights(
                    rng, problem, weights, c, overrelaxation, omegas[sweep, update], with_log_joint
                )
                if with_log_joint:
                    log_joints[sweep - 1] = log_joint
            elif update == n_updates - 2 and n_hmc_steps:
                log_joints[sweep], acceptance = run_hmc_step(rng, problem, weights, preconditioner, n_hmc_steps)
                acceptance_sum += acceptance
            for m in range(n_terms):
                shift = shift_sd * rng.standard_normal() if update == n_updates - 1 else 0.0
                for c in range(n_classes):
                    shift -= weights[c, m] / n_classes
                for c in range(n_classes):
                    trace[sweep, update, c, m] = weights[c, m] + shift
    if n_hmc_steps == 0:  # a literal False would compile another specialisation
        log_joints[-1] = compute_log_joint(problem, weights, np.empty_like(weights), np.bool_(False))
    return log_joints, acceptance_sum / n_sweeps


@kernel
def sample_class_weights(
    rng: np.random.Generator,
    problem: Problem,
    weights: np.ndarray,
    class_index: int,
    overrelaxation: float,
    omegas_out: np.ndarray,
    with_log_joint: bool,
) -> float:
    """Sample ω for every row, then `weights[class_index]` given ω, in place.

    `omegas_out`, shape (n_blocks, block_size), receives ω unless it is empty. If `with_log_joint` is true, the result
    is the log joint of `weights` before the update.
    """
    blocks, class_sums, _, _, prior_variance = problem
    (n_classes, n_terms), block_size, group_size = weights.shape, blocks.shape[2], min(len(blocks), _BLOCKS_PER_GROUP)
    logits, offsets = np.zeros((n_classes, block_size)), np.zeros((group_size, block_size))
    scratch, work = np.empty((2 + n_classes, block_size)), np.zeros((5, group_size * block_size + WIDTH), np.float32)
    omegas, residuals = scratch[0], scratch[1]
    log_joint = 0.0
    if with_log_joint:
        log_joint = compute_weight_terms(class_sums, prior_variance, weights, np.empty_like(weights))

    # The conditional is N(precision⁻¹ linear_term, precision⁻¹). With the common shift integrated out, the prior is
    # centred on the mean of the other classes.
    precision, linear_term, noise = np.zeros((n_terms, n_terms)), np.empty(n_terms), np.empty(n_terms)
    prior_precision = (n_classes - 1) / (n_classes * prior_variance)
    for m in range(n_terms):
        sum_of_others = -weights[class_index, m]
        for c in range(n_classes):
            sum_of_others += weights[c, m]
        precision[m, m] = prior_precision
        linear_term[m] = class_sums[class_index, m] + prior_precision * sum_of_others / (n_classes - 1)
        if n_classes == 2:  # the offsets are zero, so every residual is ½
            linear_term[m] -= 0.5 * (class_sums[0, m] + class_sums[1, m])
        noise[m] = rng.standard_normal()

    for start in range(0, len(blocks), group_size):
        n_blocks = min(group_size, len(blocks) - start)
        for b in range(n_blocks):  # ψ = logit − logsumexp(other logits)
            fill_logits(blocks[start + b], weights, logits)
            if with_log_joint:
                fill_softmax(logits, scratch[2:], scratch[0], scratch[1])
                log_joint -= sum_log_normalizers(scratch[0], scratch[1])
            if n_classes > 2:
                fill_logsumexp_of_others(logits, class_index, offsets[b], scratch[1])
            tilts = work[0][b * block_size :]
            for n in range(block_size):
                tilts[n] = logits[class_index, n] - offsets[b, n]
        sample_polya_gamma(rng, work, n_blocks * block_size)
        for b in range(n_blocks):  # precision += Σ ω x xᵀ, and linear_term −= Σ (½ − ω offset) x
            samples = work[0][b * block_size :]
            for n in range(block_size):
                omegas[n] = samples[n]
                residuals[n] = 0.5 - omegas[n] * offsets[b, n]
            if n_classes > 2:
                subtract_rows(blocks[start + b], residuals, linear_term, group_size)
            add_gram(blocks[start + b], omegas, precision)
            for n in range(block_size if len(omegas_out) else 0):
                omegas_out[start + b, n] = omegas[n]

    sample_gaussian(precision, linear_term, noise, weights[class_index], overrelaxation)
    for m in range(n_terms):
        weights[class_index, m] = linear_term[m]
        for c in range(n_classes - 1, -1, -1):
            weights[c, m] -= weights[0, m]
    return log_joint


def _estimate_autocorrelation(problem: Problem, q: FullRankGaussian) -> float:
    """Estimate the largest lag-1 autocorrelation of plain two-class Gibbs sampling, over all directions."""
    precision, difference = problem.compute_prior_precision(), q.mean[1] - q.mean[0]
    for blocks in np.array_split(problem.blocks, min(1 + problem.blocks.size // 2**15, len(problem.blocks))):
        half_tilts = np.maximum(np.abs(difference @ blocks) / 2, 1e-8)
        precision += np.tensordot(blocks * (np.tanh(half_tilts) / (4 * half_tilts))[:, None], blocks, ((0, 2), (0, 2)))
    return float(1 - 1 / np.linalg.eigvalsh(q.scale.T @ precision @ q.scale)[-1])


def _build_sweep_batch(first: int, objectives: list[float], weights: np.ndarray) -> SweepBatch[LogisticState]:
    def get_state(sweep: int) -> LogisticState:
        return LogisticState(iteration=first + sweep, objective=objectives[sweep], weights=weights[sweep])

    return SweepBatch(first, objectives, serialize_draws(weights), get_state)


class _Chain:
    """The current weights and tuning parameters. It converts the output of `run_sweeps` to states."""

    def __init__(
        self, problem: Problem, weights: np.ndarray, rng: np.random.Generator, options: IterationOptions
    ) -> None:
        self.problem, self.weights, self.rng, self.options = problem, weights, rng, options
        self.iteration, self.n_hmc_steps, self.overrelaxation, self.acceptance_rate = 0, 0, 0.0, 0.0
        self.log_constant = problem.log_prior_constant + problem.padding_correction
        self.preconditioner = Preconditioner(np.zeros(0), np.zeros((0, 0)), np.zeros((0, 0)))

    def set_preconditioner(self, q: FullRankGaussian) -> None:
        """Enable over-relaxation or HMC, and restart from a draw of `q` if the chain is still far from it."""
        mean = (q.mean[1:] - q.mean[0]).ravel()
        self.preconditioner = Preconditioner(mean, q.scale, q.inverse_scale)
        can_overrelax = len(q.mean) == 2 and self.problem.n_rows >= _MIN_OVERRELAXED_ROWS
        if can_overrelax and _estimate_autocorrelation(self.problem, q) < _MAX_OVERRELAXED_AUTOCORRELATION:
            self.overrelaxation = _OVERRELAXATION
        else:
            self.n_hmc_steps = 1
        if math.hypot(*q.inverse_scale @ (self.weights[1:].ravel() - mean)) > np.sqrt(len(mean)) + _RESTART_DISTANCE:
            self.weights[1:].flat = mean + q.scale @ self.rng.standard_normal(len(mean))

    def advance(self, n_sweeps: int) -> StepIterator[LogisticState]:
        """Run `n_sweeps` sweeps, and set `acceptance_rate` to their mean HMC acceptance probability."""
        problem, weights = self.problem, self.weights
        n_class_updates = len(weights) if len(weights) > 2 else 1  # two classes have a single difference
        max_batch_size = int(np.clip(_BATCH_FLOPS // (problem.blocks.size * n_class_updates * 20), 1, _MAX_BATCH_SIZE))
        n_tracked_blocks = len(problem.blocks) if self.options.updates and self.options.watch is not None else 0
        self.acceptance_rate = 0.0
        for start in range(0, n_sweeps, max_batch_size):
            batch_size, previous = min(max_batch_size, n_sweeps - start), centre_weights(weights)
            trace = np.empty((batch_size, n_class_updates + 2, *weights.shape))
            omegas = np.empty((batch_size, n_class_updates, n_tracked_blocks, problem.blocks.shape[2]))
            log_joints, acceptance = run_sweeps(
                self.rng, problem, weights, self.preconditioner, self.n_hmc_steps, self.overrelaxation, trace, omegas
            )
            self.acceptance_rate += acceptance * batch_size / n_sweeps
            objectives = (log_joints + self.log_constant).tolist()
            batch = _build_sweep_batch(self.iteration + 1, objectives, trace[:, -1].copy())
            self.iteration += batch_size
            if not self.options.updates:
                yield batch
                continue
            for state, sweep_trace, sweep_omegas in zip(batch, trace, omegas, strict=True):
                yield from self._replay_sweep(state, previous, sweep_trace, sweep_omegas)
                previous = state.weights

    def _replay_sweep(
        self, state: LogisticState, previous: np.ndarray, trace: np.ndarray, omegas: np.ndarray
    ) -> Iterator[LogisticState]:
        """Yield a state for each update of the sweep that led from the weights `previous` to `state`."""
        build_state = partial(LogisticState, iteration=state.iteration, objective=np.nan, partial=True)
        rows = self.options.watch
        for weights, class_omegas in zip(trace, omegas, strict=False):
            tracked_omegas = None if rows is None else class_omegas.ravel()[rows].astype(np.float32)
            yield build_state(update="omega", weights=previous.copy(), omegas=tracked_omegas)
            yield build_state(update="weights", weights=weights.copy())
            previous = weights
        if self.n_hmc_steps:
            yield build_state(update="hmc", weights=trace[-2].copy())
        yield replace(state, update="shift")

"""Group shrinkage by empirical Bayes, under the Laplace approximation.

    w_j ~ N(0, τ_g² s_j²) for term j of group g,    τ_g² ~ Inv-χ²(ν, τ₀²)

Each τ_g is set by MacKay's (1992) fixed-point update of the marginal likelihood, regularised by its prior.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from bayes_core.features.likelihoods import Likelihood

_INTERCEPT_VARIANCE = 25.0
_PRIOR_DEGREES = 1.0  # ν
_MAX_SD = 4.0  # separable classes would raise τ without bound
_MAX_NEWTON_STEPS, _NEWTON_TOL, _VARIANCE_UPDATES, _MAX_HALVINGS = 12, 0.3, 2, 20
_TRIAL_SDS = np.array([0.5, 1.5, 4.0])  # multiples of τ₀ over which a candidate's evidence is averaged


@dataclass(frozen=True, eq=False)
class Group:
    """Terms that share a prior scale.

    Attributes
    ----------
    design : ndarray of shape (n_terms, n_rows)
        Already multiplied by the relative scales s_j.
    typical_sd : float
        τ₀.
    log_prior_odds : float
        Of the group being in the model.
    """

    design: np.ndarray
    typical_sd: float
    log_prior_odds: float = 0.0


class ShrinkageModel:
    """An intercept and a growing list of groups, with the Laplace approximation of their posterior.

    Attributes
    ----------
    groups : list of Group
    variances : ndarray of shape (n_groups,)
        τ_g².
    weights : ndarray of shape (K, 1 + n_terms)
        The posterior mode, with the intercept first.
    derivatives : Derivatives
        At the posterior mode.
    """

    def __init__(self, likelihood: Likelihood, n_rows: int) -> None:
        self.likelihood, self.groups, self.variances = likelihood, list[Group](), np.zeros(0)
        self._design, self.weights = np.ones((1, n_rows)), np.zeros((likelihood.n_predictors, 1))

    def add_groups(self, groups: list[Group]) -> None:
        """Add `groups`, and refit the weights and all variances."""
        self.groups += groups
        self.variances = np.append(self.variances, [(2 * group.typical_sd) ** 2 for group in groups])
        self._design = np.vstack([self._design, *(group.design for group in groups)])
        self.weights = np.pad(self.weights, ((0, 0), (0, len(self._design) - self.weights.shape[1])))
        self._fit()

    def select_groups(self, candidates: list[Group], max_groups: int, max_terms: int) -> list[int]:
        """Return the indices of the candidates that greedy forward selection by posterior odds accepts."""
        if not candidates:
            return []
        design, (_, gradient, information) = np.vstack([group.design for group in candidates]), self.derivatives
        # The score and information of the candidates' weights, with the current weights integrated out.
        scores, precisions = gradient @ design.T, np.empty((len(gradient), len(design), len(design)))
        for k, row_weights in enumerate(information):
            cross = (design * row_weights) @ self._design.T
            precisions[k] = _compute_gram(design, row_weights) - cross @ self._covariances[k] @ cross.T
        ends = np.cumsum([len(group.design) for group in candidates])
        slices = {index: slice(end - len(candidates[index].design), end) for index, end in enumerate(ends)}
        selected: list[int] = []
        while len(selected) < max_groups:
            evidence = {
                index: _compute_evidence(scores[:, terms], precisions[:, terms, terms], candidates[index])
                for index, terms in slices.items()
                if terms.stop - terms.start <= max_terms
            }
            best = max(evidence, key=lambda index: evidence[index][0], default=None)
            if best is None or evidence[best][0] <= 0:
                break
            terms, size = slices.pop(best), len(candidates[best].design)
            inverse = np.linalg.inv(precisions[:, terms, terms] + np.eye(size) / evidence[best][1])
            gain = precisions[:, :, terms] @ inverse
            scores = scores - (gain @ scores[:, terms, None])[..., 0]
            precisions = precisions - gain @ precisions[:, terms]
            selected.append(best)
            max_terms -= size
        return selected

    def _fit(self) -> None:
        sizes, design = [len(group.design) for group in self.groups], self._design
        membership = np.repeat(np.arange(len(sizes)), sizes)
        typical_variances = np.array([group.typical_sd**2 for group in self.groups])
        self.derivatives = self.likelihood.differentiate(self.weights @ design)
        for _ in range(_MAX_NEWTON_STEPS):
            _, gradient, information = self.derivatives
            hessians = np.array([_compute_gram(design, row_weights) for row_weights in information])
            linear_terms = hessians @ self.weights[..., None] + (gradient @ design.T)[..., None]
            for update in range(_VARIANCE_UPDATES + 1):
                precision = 1 / np.append(_INTERCEPT_VARIANCE, self.variances[membership])
                self._covariances = np.array([_invert(hessian + np.diag(precision)) for hessian in hessians])
                mode = (self._covariances @ linear_terms)[..., 0]
                degrees = (1 - precision * np.einsum("kmm->km", self._covariances)).sum(axis=0)
                if update < _VARIANCE_UPDATES:
                    squares = np.bincount(membership, (mode[:, 1:] ** 2).sum(axis=0))
                    counts = np.bincount(membership, degrees[1:]) + _PRIOR_DEGREES
                    self.variances = np.minimum((squares + _PRIOR_DEGREES * typical_variances) / counts, _MAX_SD**2)
            before = self.derivatives.log_likelihood
            self._step_towards(mode, precision)
            self.likelihood.update_dispersion(self.weights @ design, degrees.sum())
            self.derivatives = self.likelihood.differentiate(self.weights @ design)
            if abs(self.derivatives.log_likelihood - before) < _NEWTON_TOL:
                break

    def _step_towards(self, target: np.ndarray, precision: np.ndarray) -> None:
        """Move the weights to `target`, halving the step until the log joint does not decrease."""
        log_joint = self.derivatives.log_likelihood - 0.5 * np.sum(precision * self.weights**2)
        for _ in range(_MAX_HALVINGS):
            log_likelihood = self.likelihood.differentiate(target @ self._design).log_likelihood
            if log_likelihood - 0.5 * np.sum(precision * target**2) >= log_joint:
                self.weights = target
                return
            target = (target + self.weights) / 2


def _compute_evidence(scores: np.ndarray, precisions: np.ndarray, group: Group) -> tuple[float, float]:
    """Return the log posterior odds of adding `group`, and its most probable trial variance."""
    eigenvalues, eigenvectors = np.linalg.eigh(precisions)
    squares, variances = (scores[:, None] @ eigenvectors)[:, 0] ** 2, (group.typical_sd * _TRIAL_SDS) ** 2
    ratios = 1 + variances[:, None, None] * np.maximum(eigenvalues, 0)
    log_factors = 0.5 * (variances[:, None, None] * squares / ratios - np.log(ratios)).sum(axis=(1, 2))
    log_factor = np.logaddexp.reduce(log_factors) - np.log(len(variances))
    return float(log_factor) + group.log_prior_odds, float(variances[log_factors.argmax()])


def _compute_gram(design: np.ndarray, row_weights: np.ndarray) -> np.ndarray:
    weighted = design * np.sqrt(row_weights)
    return np.asarray(weighted @ weighted.T)


def _invert(matrix: np.ndarray) -> np.ndarray:
    inverse_factor = lapack.dtrtri(np.linalg.cholesky(matrix), lower=True)[0]
    return np.asarray(inverse_factor.T @ inverse_factor)

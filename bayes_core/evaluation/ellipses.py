"""Probability ellipses of bivariate Gaussians."""

import numpy as np

_ANGLES = np.linspace(0, 2 * np.pi, 65)
_UNIT_CIRCLE = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)])


def compute_ellipses(means: np.ndarray, covariances: np.ndarray, mass: float = 0.95) -> np.ndarray:
    """Return the outline of the central region of each bivariate Gaussian.

    Parameters
    ----------
    means : ndarray of shape (n_gaussians, 2)
    covariances : ndarray of shape (n_gaussians, 2, 2)
        They may be singular.
    mass : float
        The probability inside each outline.

    Returns
    -------
    ndarray of shape (n_gaussians, 2, n_points)
    """
    sds = np.sqrt(np.diagonal(covariances, axis1=1, axis2=2).clip(np.finfo(float).tiny))
    # The closed-form Cholesky factor of the correlation matrix is scale-invariant, and exists for singular input.
    correlation = (covariances[:, 0, 1] / sds[:, 0] / sds[:, 1]).clip(-1, 1)
    factors = np.zeros_like(covariances)
    factors[:, 0, 0], factors[:, 1, 0], factors[:, 1, 1] = 1, correlation, np.sqrt(1 - correlation**2)
    return means[:, :, None] + np.sqrt(-2 * np.log1p(-mass)) * sds[:, :, None] * (factors @ _UNIT_CIRCLE)

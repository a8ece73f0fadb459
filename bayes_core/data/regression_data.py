"""Regression data: generated, drawn, or public. The outcome is the last column."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bayes_core.data.dataset import Source
from bayes_core.i18n import tr

_OUTLIER_SHIFT = 2.5


def line(n_rows: int = 40, noise: float = 0.3, outliers: int = 0, data_seed: int = 0) -> Source:
    """Generate y = 0.8 x − 0.3 with Gaussian noise.

    Parameters
    ----------
    n_rows : int
    noise : float
        Standard deviation of the noise.
    outliers : int
        Number of rows near the right edge that are moved far down.
    data_seed : int

    Returns
    -------
    Source
        With columns x and y, and each row's noiseless value in `truth["means"]`.
    """
    rng = np.random.default_rng(data_seed)
    x = rng.uniform(-1, 1, n_rows)
    return _add_noise(tr("Line"), {"x": x}, 0.8 * x - 0.3, noise, outliers, rng)


def wave(n_rows: int = 40, noise: float = 0.3, outliers: int = 0, data_seed: int = 0) -> Source:
    """Generate y = sin πx with Gaussian noise. The parameters and the result are as in `line`."""
    rng = np.random.default_rng(data_seed)
    x = rng.uniform(-1, 1, n_rows)
    return _add_noise(tr("Wave"), {"x": x}, np.sin(np.pi * x), noise, outliers, rng)


def five_columns(n_rows: int = 500, noise: float = 0.3, outliers: int = 0, data_seed: int = 0) -> Source:
    """Generate y = sin πx₁ + 0.6 x₂ + x₃ x₄, where x₅ is irrelevant. The parameters are as in `line`."""
    rng = np.random.default_rng(data_seed)
    x = rng.uniform(-1, 1, (5, n_rows))
    columns = {f"x{number}": column for number, column in enumerate(x, 1)}
    return _add_noise(
        tr("Five columns"), columns, np.sin(np.pi * x[0]) + 0.6 * x[1] + x[2] * x[3], noise, outliers, rng
    )


def growth(n_rows: int = 200, dispersion: float = 0.2, has_exposure: bool = False, data_seed: int = 0) -> Source:
    """Generate counts with the rate exp(1.5 + 1.2 x).

    Parameters
    ----------
    n_rows : int
    dispersion : float
        α, where a count with mean μ has the variance μ + αμ². It is 0 for Poisson counts.
    has_exposure : bool
        Multiply each rate by a random value, which is stored in the column "exposure".
    data_seed : int

    Returns
    -------
    Source
        With columns x and count, and each row's mean in `truth["means"]`.
    """
    rng = np.random.default_rng(data_seed)
    x = rng.uniform(-1, 1, n_rows)
    return _sample_counts(tr("Growth"), x, 1.5 + 1.2 * x, dispersion, has_exposure, rng)


def peak(n_rows: int = 200, dispersion: float = 0.2, has_exposure: bool = False, data_seed: int = 0) -> Source:
    """Generate counts with the rate exp(2.7 − 3 x²). The parameters and the result are as in `growth`."""
    rng = np.random.default_rng(data_seed)
    x = rng.uniform(-1, 1, n_rows)
    return _sample_counts(tr("Peak"), x, 2.7 - 3 * x**2, dispersion, has_exposure, rng)


def drawn(points: Sequence[Sequence[float]]) -> Source:
    """Return a source with columns x and y, from the first two elements of each triple in `points`."""
    return Source(
        tr("Drawn points"), pd.DataFrame(np.array(points, dtype=float).reshape(-1, 3)[:, :2], columns=[*"xy"])
    )


def diabetes() -> Source:
    """Load ten measurements of 442 patients, and the progression of their disease a year later."""
    from sklearn.datasets import load_diabetes

    names = ["Age", "Sex", "BMI", "Blood pressure", "Total cholesterol", "LDL", "HDL", "Cholesterol / HDL"]
    X, y = load_diabetes(return_X_y=True, scaled=False)
    frame = pd.DataFrame(X, columns=[*names, "Log triglycerides", "Glucose"]).assign(Progression=y)
    credit = tr("442 patients with diabetes. Efron, Hastie, Johnstone and Tibshirani (2004), by way of scikit-learn.")
    return Source(tr("Diabetes"), frame, credit)


def _add_noise(
    name: str, columns: dict[str, np.ndarray], means: np.ndarray, sd: float, outliers: int, rng: np.random.Generator
) -> Source:
    y = rng.normal(means, sd)
    y[np.argsort(-next(iter(columns.values())))[: 2 * outliers : 2]] -= _OUTLIER_SHIFT + 5 * sd
    return Source(name, pd.DataFrame({**columns, "y": y}), truth={"means": means})


def _sample_counts(
    name: str, x: np.ndarray, log_rates: np.ndarray, dispersion: float, has_exposure: bool, rng: np.random.Generator
) -> Source:
    columns = {"x": x, "exposure": rng.uniform(0.3, 3, len(x)).round(2)} if has_exposure else {"x": x}
    means = np.exp(log_rates) * columns.get("exposure", 1.0)
    counts = rng.poisson(rng.gamma(1 / dispersion, dispersion * means) if dispersion else means)
    return Source(name, pd.DataFrame({**columns, "count": counts}), truth={"means": means})

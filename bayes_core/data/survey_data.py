"""Generated survey answers for the latent class model."""

import numpy as np
import pandas as pd
from scipy.special import softmax

from bayes_core.data.dataset import Source
from bayes_core.data.mixture_data import sample_weights, validate_arguments
from bayes_core.i18n import tr


def survey_classes(
    size: int = 600, clusters: int = 3, overlap: float = 0.3, imbalance: float = 0.2, data_seed: int = 0
) -> Source:
    """Sample the answers of customers from latent classes: two numbers, a count, two ratings, and four categories.

    Parameters
    ----------
    size, clusters, imbalance, data_seed
        As for `gaussian_clusters`.
    overlap : float
        In [0, 1]. The classes differ most at 0, and hardly at all at 1.

    Returns
    -------
    Source
        `truth` has "labels" and "weights".
    """
    validate_arguments(size, clusters, overlap, imbalance, 9)
    parameter_rng, label_rng, rng = np.random.default_rng(data_seed).spawn(3)
    levels = np.tile(np.linspace(-1, 1, clusters), (11, 1))
    weights = sample_weights(clusters, imbalance, parameter_rng)
    labels = label_rng.choice(clusters, size, p=weights)
    effects = iter((2.0 - 1.8 * overlap) * parameter_rng.permuted(levels, axis=1)[:, labels])
    columns = {
        "Age": (45 + 6 * (next(effects) + rng.standard_normal(size))).round(),
        "Spending": (120 + 18 * (next(effects) + rng.standard_normal(size))).round(2),
        "Visits": rng.poisson(2.5 * np.exp(0.4 * next(effects))),
    }
    for name in ("Satisfaction", "Value for money"):
        columns[name] = (3 + 0.7 * next(effects) + rng.standard_normal(size)).round().clip(1, 5).astype(int)
    for name in ("Member", "Uses the app", "Has children"):
        columns[name] = np.where(1.3 * next(effects) + rng.logistic(size=size) > 0, "Yes", "No")
    cumulative = softmax(np.array(list(effects)), axis=0).cumsum(axis=0)
    columns["Channel"] = np.array(["Shop", "Web", "Phone"])[(rng.random(size) > cumulative[:-1]).sum(axis=0)]
    return Source(tr("Generated survey"), pd.DataFrame(columns), truth={"labels": labels, "weights": weights})

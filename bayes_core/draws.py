"""Posterior draws in ArviZ's input format."""

from typing import Any

import numpy as np

from bayes_core.base.estimator import Estimator

type Groups = dict[str, dict[str, np.ndarray]]


def to_arviz(*fits: Estimator[Any], n_draws: int = 1_000) -> Groups:
    """Convert fits to the argument of `arviz.from_dict`.

    Parameters
    ----------
    *fits : Estimator
        Label-aligned fits of equal length, one for each chain.
    n_draws : int
        The number of draws from q. Samplers return all their stored draws.

    Returns
    -------
    dict of str to dict of str to ndarray of shape (n_chains, n_draws, ...)
        "posterior". Samplers add "sample_stats", with the log joint as "lp", and "warmup_" groups for the burn-in.
    """
    first = fits[0]
    if not first.is_sampler:
        return {"posterior": _stack_chains([fit.posterior(n_draws) for fit in fits])}
    draws = _stack_chains([fit.get_chain_draws() for fit in fits])
    stats = _stack_chains([{"lp": fit.objective_[fit.draw_iterations - 1]} for fit in fits])
    groups: Groups = {}
    for group, arrays in (("posterior", draws), ("sample_stats", stats)):
        groups[group] = {name: values[:, first.n_burn_in_draws :] for name, values in arrays.items()}
        if first.n_burn_in_draws:
            groups[f"warmup_{group}"] = {name: values[:, : first.n_burn_in_draws] for name, values in arrays.items()}
    return groups


def _stack_chains(chains: list[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    return {name: np.stack([chain[name] for chain in chains]) for name in chains[0]}

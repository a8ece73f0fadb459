"""A cache of the values derived from a fitted estimator, so that a change of a tab's control recomputes none."""

from collections.abc import Callable, Hashable
from typing import Any

from bayes_ui.app.page import Fit


class _Cache(dict[Hashable, Any]):
    """Stored on its estimator, because the values refer to it and would keep a weak key alive."""

    def __init__(self, owner: Any = None) -> None:
        self.owner = owner

    def __reduce__(self) -> tuple[Any, ...]:
        return _Cache, ()  # never pickled with the estimator


def compute_once[T](fit: Fit, key: Hashable, compute: Callable[[], T]) -> T:
    """Return `compute()`, cached by `key` for the lifetime of `fit.estimator`."""
    estimator = fit.estimator
    cache = getattr(estimator, "_results_cache", None)
    if cache is None or cache.owner is not estimator:  # a shallow copy, as for another burn-in, has other results
        cache = estimator._results_cache = _Cache(estimator)
    if key not in cache:
        cache[key] = compute()
    value: T = cache[key]
    return value

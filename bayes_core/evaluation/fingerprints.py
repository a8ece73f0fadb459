"""Digests that identify data and fits across reloads of the data and restarts of the server."""

from hashlib import sha256
from typing import Any
from weakref import WeakKeyDictionary

import pandas as pd

from bayes_core.base.estimator import Estimator, select_evenly_spaced
from bayes_core.data.dataset import Dataset, Source

_MAX_HASHED_ROWS, _MAX_HASHED_COLUMNS = 500, 20
_SOURCE_FINGERPRINTS: WeakKeyDictionary[Source, str] = WeakKeyDictionary()


def fingerprint_source(source: Source) -> str:
    """Return a digest of the shape of `source.frame` and of evenly spaced cells."""
    if source not in _SOURCE_FINGERPRINTS:
        frame = source.frame
        sample = frame.iloc[
            select_evenly_spaced(len(frame), _MAX_HASHED_ROWS),
            select_evenly_spaced(frame.shape[1], _MAX_HASHED_COLUMNS),
        ]
        row_hashes = pd.util.hash_pandas_object(sample, categorize=False).tolist() if sample.size else []
        _SOURCE_FINGERPRINTS[source] = _compute_digest(frame.shape, row_hashes)
    return _SOURCE_FINGERPRINTS[source]


def fingerprint_fit(estimator: Estimator[Any], dataset: Dataset, *options: Any) -> str:
    """Return a digest that is equal for two fits with the same data, recipe, parameters and `options`."""
    return _compute_digest(fingerprint_source(dataset.source), dataset.recipe, estimator.get_params(), options)


def _compute_digest(*values: Any) -> str:
    return sha256(repr(values).encode()).hexdigest()[:32]

"""A quick additive fit of an upload, which tells the chart which columns matter before any run has started."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from bayes_core.data.dataset import Dataset
from bayes_core.data.labelled import get_labelled_recipe
from bayes_core.evaluation.effects import Explainer
from bayes_core.features.selection import fit_pilot_classifier

_MAX_COLUMNS, _MAX_CLASSES = 200, 10  # beyond these, it would delay the first frame by seconds
_EFFORT = 0.5
_MIN_NONLINEAR_GAIN = 0.04  # nats per row


@dataclass(frozen=True)
class Pilot:
    """The features or collinear groups, most important first, and whether curves or interactions matter much."""

    groups: list[tuple[str, ...]]
    is_nonlinear: bool


_CACHE: WeakKeyDictionary[Dataset, Pilot] = WeakKeyDictionary()


def get_pilot(dataset: Dataset) -> Pilot | None:
    """Return the cached pilot fit of an uploaded `dataset`, or None for other or very wide data."""
    recipe = get_labelled_recipe(dataset)
    if (
        dataset.source.content is None
        or not 0 < len(dataset.columns) <= _MAX_COLUMNS
        or len(recipe.classes) > _MAX_CLASSES
    ):
        return None
    if dataset not in _CACHE:
        X, y = dataset.training
        pilot = fit_pilot_classifier(X, np.asarray(y), recipe.column_groups)
        drivers = Explainer(dataset, pilot.score_rows, _EFFORT).drivers
        _CACHE[dataset] = Pilot([driver.features for driver in drivers], pilot.nonlinear_gain >= _MIN_NONLINEAR_GAIN)
    return _CACHE[dataset]

"""Labels of axes and sentences, and the exposure at which they state a count model's rates."""

import numpy as np

from bayes_core.data.dataset import Dataset
from bayes_core.data.labelled import get_labelled_recipe
from bayes_core.i18n import tr
from bayes_ui.models.supervised.effects import format_number

_MAX_LABEL_LENGTH = 12


def find_exposure_unit(dataset: Dataset) -> float:
    """Return the power of ten nearest to the median exposure, or 1 if there is no exposure."""
    return (
        float(10 ** np.round(np.log10(np.median(dataset.X[:, -1])))) if get_labelled_recipe(dataset).exposure else 1.0
    )


def format_outcome(dataset: Dataset, quote: bool = False) -> str:
    """Return the outcome's name, with any exposure: "Incidents per 1,000 Months of service"."""
    recipe = get_labelled_recipe(dataset)
    label, exposure = (f"“{name}”" if quote else name for name in (recipe.label, recipe.exposure))
    if not recipe.exposure:
        return label
    unit = find_exposure_unit(dataset)
    return tr(t"{label} per unit of {exposure}") if unit == 1 else tr(t"{label} per {format_number(unit)} {exposure}")


def shorten_label(name: str) -> str:
    """Truncate `name` to fit a tick, or the vertical axis of a small panel."""
    return name if len(name) <= _MAX_LABEL_LENGTH else name[: _MAX_LABEL_LENGTH - 1] + "…"

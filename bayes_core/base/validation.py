"""scikit-learn's validation of X and y, raising `InputError`."""

from typing import Any

import numpy as np
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from bayes_core.errors import InputError
from bayes_core.i18n import tr


def validate_features(estimator: Any, X: Any, *, reset: bool, finite: bool = True) -> np.ndarray:
    """Return X as float64. With `reset`, record its columns on `estimator`; otherwise require them to match."""
    return np.asarray(validate_input(estimator, X, reset=reset, dtype=np.float64, ensure_all_finite=finite))


def validate_labelled_data(estimator: Any, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
    """Set `estimator.classes_`, and return X as float64 and each row's index into `classes_`."""
    X, y = validate_input(estimator, X, y, dtype=np.float64)
    estimator.classes_ = np.unique(y)
    if len(estimator.classes_) < 2:
        raise InputError(
            tr("Every row has the same label, so there is only one class. A classifier needs two or more.")
        )
    return X, np.searchsorted(estimator.classes_, y)


def validate_input(estimator: Any, *data: Any, **options: Any) -> Any:
    """Return `validate_data` of X, or of X and its class labels."""
    try:
        result = validate_data(estimator, *data, **options)
        if len(data) > 1:
            check_classification_targets(result[1])
    except ValueError as error:
        raise InputError(str(error)) from None
    return result

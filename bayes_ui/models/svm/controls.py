"""The SVM's controls, and the estimator and search grid built from their values."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bayes_core import limits
from bayes_core.data.dataset import Dataset
from bayes_core.i18n import tr
from bayes_core.models.svm import SVM
from bayes_ui.app.page import Fit
from bayes_ui.forms.controls import Choice, Flag, Number, Settings, to_options
from bayes_ui.models.classification.pilot import get_pilot

KERNEL_NAMES = {"linear": tr("Linear"), "rbf": "RBF", "poly": tr("Polynomial")}
_MAX_DEFAULT_RBF_ROWS = 25_000
_C_VALUES = (0.001, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 1000.0)
_GAMMAS = (0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0)


def _is_polynomial(settings: Settings) -> bool:
    return bool(settings["kernel"] == "poly")


CONTROLS = (
    Choice(
        "kernel", tr("Kernel"), "linear", tr("Linear draws a straight boundary; the others bend."), options=KERNEL_NAMES
    ),
    Flag(
        "sweep_C", tr("Play a sweep over C"), False, tr("Each frame is then a finished fit, from a tiny C up to yours.")
    ),
    Choice(
        "C",
        tr("Cost C"),
        lambda settings: 1000.0 if settings["sweep_C"] else 1.0,
        tr("The price of a point inside the margin. Small gives a wide, soft margin; the top end is the hard margin."),
        options={**to_options(_C_VALUES), np.inf: tr("∞ (hard margin)")},
        slider=True,
    ),
    Choice(
        "class_weight",
        tr("Equal weight for"),
        lambda settings: "balanced" if settings["source"] == "upload" else "none",
        tr("With equal weight for each class, a mistake on a rare class costs more, so it is not ignored."),
        options={"none": tr("Each row"), "balanced": tr("Each class")},
    ),
    Choice(
        "gamma",
        tr("Sharpness γ"),
        "scale",
        tr("Larger lets the boundary bend more tightly. Automatic is 1 over the features' total variance."),
        options={"scale": tr("Automatic"), **to_options(_GAMMAS)},
        slider=True,
        visible_if=lambda settings: settings["kernel"] != "linear",
    ),
    Number("degree", tr("Degree"), 3, tr("Of the polynomial."), low=2, high=6, visible_if=_is_polynomial),
    Number(
        "coef0",
        tr("Constant term"),
        1.0,
        tr("The weight of the polynomial's lower powers; 0 leaves them out."),
        low=0.0,
        high=5.0,
        step=0.5,
        advanced=True,
        visible_if=_is_polynomial,
    ),
)


def get_dataset_defaults(dataset: Dataset) -> Settings:
    """Return the RBF kernel for an upload that is clearly not linear, unless it would take too long."""
    pilot = get_pilot(dataset)
    return {"kernel": "rbf"} if pilot and pilot.is_nonlinear and len(dataset.rows) <= _MAX_DEFAULT_RBF_ROWS else {}


def exceeds_qp_limit(dataset: Dataset, settings: Settings) -> bool:
    return settings["kernel"] != "linear" and int((~dataset.held_out).sum()) > limits.KERNEL_QP_ROWS.maximum


def build_estimator(dataset: Dataset, settings: Settings, method: str) -> SVM:
    parameters = {control.key: settings[control.key] for control in CONTROLS}
    parameters["class_weight"] = "balanced" if settings["class_weight"] == "balanced" else None
    return SVM("smo" if exceeds_qp_limit(dataset, settings) else method, max_iter=settings["max_iter"], **parameters)


def build_search_grid(fit: Fit) -> Mapping[str, Sequence[Any]]:
    """Return values of C and, for a nonlinear kernel, the five values of γ nearest to `gamma="scale"`."""
    C_values = (0.01, 0.1, 1.0, 10.0, 100.0)
    if fit.settings["kernel"] == "linear":
        return {"C": (0.001, *C_values)}
    scale_gamma = SVM.compute_scale_gamma(fit.dataset.training[0])
    return {"C": C_values, "gamma": sorted(sorted(_GAMMAS, key=lambda gamma: abs(np.log(gamma / scale_gamma)))[:5])}

"""The model controls of both regression pages, and the estimators that they configure."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from bayes_core.data.dataset import Dataset
from bayes_core.data.labelled import get_labelled_recipe
from bayes_core.features.selection import FLEXIBILITIES
from bayes_core.features.terms import MAX_DEGREE
from bayes_core.i18n import tr
from bayes_core.models.regression import CountRegression, LinearRegression
from bayes_core.models.regression.base import DEFAULT_PRIOR_VARIANCE
from bayes_ui.app.page import Fit
from bayes_ui.forms.controls import Choice, Number, Settings, to_options
from bayes_ui.models.supervised.controls import FLEXIBILITY, describe_additive_method, get_default_basis
from bayes_ui.models.supervised.traces import build_scatter_trace
from bayes_ui.rendering import palette
from bayes_ui.rendering.blocks import Block, Chart
from bayes_ui.rendering.charts import build_figure

SEARCH_SETTINGS = {"basis": "additive"}
_SHAPES = {
    "linear": tr("Straight"),
    "additive": tr("Curves found from the data"),
    "polynomial": tr("Polynomial"),
    "radial": tr("Any shape (radial)"),
}
_PRIOR_VARIANCES = (0.01, 0.04, 0.25, 1.0, DEFAULT_PRIOR_VARIANCE, 25.0, 100.0)


def _require_setting(key: str, *values: str) -> Callable[[Settings], bool]:
    return lambda settings: settings[key] in values


_SHAPE_CONTROLS = (
    Choice("basis", tr("Shape"), get_default_basis, tr("Curves come from extra features."), options=_SHAPES),
    FLEXIBILITY,
    Number(
        "degree",
        tr("Degree"),
        3,
        tr("Higher bends more."),
        low=1,
        high=MAX_DEGREE,
        visible_if=_require_setting("basis", "polynomial"),
    ),
    Number(
        "n_centres",
        tr("Bumps"),
        20,
        tr("More give finer detail."),
        low=2,
        high=100,
        visible_if=_require_setting("basis", "radial"),
    ),
)
_PRIOR_VARIANCE = Choice(
    "prior_variance",
    tr("Prior variance σ²"),
    DEFAULT_PRIOR_VARIANCE,
    tr("Smaller pulls every weight towards 0."),
    options=to_options(_PRIOR_VARIANCES),
    slider=True,
    advanced=True,
    visible_if=_require_setting("basis", "linear", "polynomial", "radial"),
)
_NOISE_KINDS = {"gaussian": tr("Gaussian"), "student-t": tr("Student-t (resists outliers)")}
_FAMILIES = {"negative-binomial": tr("Negative binomial"), "poisson": tr("Poisson")}
LINEAR_CONTROLS = (
    *_SHAPE_CONTROLS,
    Choice("errors", tr("Errors"), "gaussian", tr("How the rows scatter around the curve."), options=_NOISE_KINDS),
    _PRIOR_VARIANCE,
    Number(
        "degrees_of_freedom",
        tr("Degrees of freedom ν"),
        4,
        tr("Fewer give outliers less weight."),
        low=2,
        high=30,
        advanced=True,
        visible_if=_require_setting("errors", "student-t"),
    ),
    Number(
        "noise_sd",
        tr("Known noise sd"),
        None,
        tr("Left empty, it is inferred with the weights."),
        low=0.001,
        high=100.0,
        step=0.1,
        number_input=True,
        advanced=True,
        visible_if=_require_setting("source", "generate", "draw"),
    ),
)
COUNT_CONTROLS = (
    *_SHAPE_CONTROLS,
    Choice(
        "family",
        tr("Counts"),
        "negative-binomial",
        tr("A Poisson's variance equals its mean. A negative binomial's can be larger."),
        options=_FAMILIES,
    ),
    replace(_PRIOR_VARIANCE, help=tr("Smaller pulls every rate ratio towards 1.")),
)


def build_linear_estimator(dataset: Dataset, settings: Settings, method: str) -> LinearRegression:
    """Return the unfitted estimator for `settings` and `method`."""
    return LinearRegression(
        method,
        noise=settings["errors"],
        degrees_of_freedom=float(settings["degrees_of_freedom"]),
        noise_sd=settings["noise_sd"],
        **_get_shared_parameters(dataset, settings),
    )


def build_count_estimator(dataset: Dataset, settings: Settings, method: str) -> CountRegression:
    """Return the unfitted estimator for `settings` and `method`."""
    exposure_column = -1 if get_labelled_recipe(dataset).exposure else None
    parameters = _get_shared_parameters(dataset, settings)
    return CountRegression(method, family=settings["family"], exposure_column=exposure_column, **parameters)


def _get_shared_parameters(dataset: Dataset, settings: Settings) -> dict[str, Any]:
    recipe = get_labelled_recipe(dataset)
    return {key: settings[key] for key in ("prior_variance", "degree", "n_centres", "flexibility", "max_iter")} | {
        "features": settings["basis"],
        # The textbook's unscaled prior suits only data whose units are near 1.
        "standardize": recipe.scale or settings["source"] in ("upload", "example"),
        "random_state": settings["seed"],
        "column_groups": recipe.column_groups,
        "column_units": tuple(zip(recipe.centres, recipe.scales, strict=True)),
    }


def describe_fit(fit: Fit) -> str:
    """Return the methods paragraph's sentences on the likelihood and any selected terms."""
    model, exposure = fit.estimator, get_labelled_recipe(fit.dataset).exposure
    if model.outcome == "count":
        family = tr("Poisson") if model.family == "poisson" else tr("negative binomial")
        text = (
            tr(t"The counts were {family}, with “{exposure}” as the exposure.")
            if exposure
            else tr(t"The counts were {family}.")
        )
    elif model.noise == "gaussian":
        text = tr("The errors were Gaussian.")
    else:
        text = tr(t"The errors were Student-t, with {model.degrees_of_freedom:g} degrees of freedom.")
    return f"{text} {describe_additive_method(fit)}".strip()


def build_search_grid(fit: Fit) -> dict[str, tuple[str, ...]]:
    return {"flexibility": FLEXIBILITIES}


def build_prior_blocks(dataset: Dataset, settings: Settings) -> Iterator[Block]:
    """Yield a chart of lines drawn from the prior. Additive terms learn their scales, so they have none."""
    if settings["basis"] == "additive":
        return
    x, sd = np.array([-2.0, 2.0]), np.sqrt(settings["prior_variance"])
    slopes, intercepts = np.random.default_rng(0).normal(0, sd, (2, 30, 1))
    style: dict[str, Any] = {"line": {"color": palette.get_colour(0, 0.5), "width": 1}, "hoverinfo": "skip"}
    traces = [build_scatter_trace(x, y, **style) for y in slopes * x + intercepts]
    y_title = tr("Log rate") if "family" in settings else tr("Outcome, in sds")
    figure = build_figure(
        traces, tr("A standardised feature"), y_title, height=170, yaxis={"range": [-6, 6]}, showlegend=False
    )
    yield Chart(tr("Lines that the prior expects"), figure, tr(t"95% of slopes lie within ±{1.96 * sd:.2g}."))

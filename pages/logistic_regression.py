"""The logistic regression page."""

from collections.abc import Callable

from bayes_core.data.dataset import Dataset
from bayes_core.data.labelled import get_labelled_recipe
from bayes_core.features.selection import FLEXIBILITIES
from bayes_core.i18n import tr
from bayes_core.models.logistic import LogisticRegression
from bayes_core.models.logistic.estimator import DEFAULT_PRIOR_VARIANCE
from bayes_ui.app.page import DataSpec, ModelPage, ModelSpec, PlaybackSpec
from bayes_ui.forms.controls import Choice, Number, Settings, to_options
from bayes_ui.models.classification import data
from bayes_ui.models.classification.decisions import get_decision_parameters
from bayes_ui.models.logistic import maths, results, scene
from bayes_ui.models.supervised.controls import FLEXIBILITY, describe_additive_method, get_default_basis
from bayes_ui.models.supervised.data import build_preprocessing

_BOUNDARIES = {
    "linear": tr("Straight"),
    "additive": tr("Found from the data (additive)"),
    "polynomial": tr("Curved (polynomial)"),
    "radial": tr("Any shape (radial)"),
}
_PRIOR_VARIANCES = (0.01, 0.04, 0.25, 1.0, DEFAULT_PRIOR_VARIANCE, 25.0, 100.0)


def _require_basis(basis: str) -> Callable[[Settings], bool]:
    return lambda settings: settings["basis"] == basis


def build_estimator(dataset: Dataset, settings: Settings, method: str) -> LogisticRegression:
    """Return the unfitted estimator for `settings` and `method`."""
    recipe = get_labelled_recipe(dataset)
    return LogisticRegression(
        method,
        prior_variance=settings["prior_variance"],
        features=settings["basis"],
        degree=settings["degree"],
        n_centres=settings["n_centres"],
        max_iter=settings["max_iter"],
        random_state=settings["seed"],
        class_names=recipe.classes,
        column_units=tuple(zip(recipe.centres, recipe.scales, strict=True)),
        flexibility=settings["flexibility"],
        column_groups=recipe.column_groups if settings["basis"] == "additive" else None,
    )


PAGE = ModelPage(
    url_path="logistic-regression",
    title=tr("Logistic regression"),
    data=DataSpec(
        generators=data.apply_defaults(
            data.GENERATORS,
            moons={"basis": "polynomial"},
            circles={"basis": "radial"},
            xor={"basis": "polynomial", "degree": 2},
        ),
        examples=data.EXAMPLES,
        sketch=data.SKETCH,
        upload_defaults={"methods": ("vi-full",)},
    ),
    preprocessing=build_preprocessing("class"),
    model=ModelSpec(
        description=tr("a Bayesian logistic (softmax) regression with independent normal priors on its weights"),
        controls=[
            Choice(
                "basis", tr("Boundary"), get_default_basis, tr("Curves come from extra features."), options=_BOUNDARIES
            ),
            FLEXIBILITY,
            Number(
                "degree",
                tr("Degree"),
                3,
                tr("Higher bends more."),
                low=2,
                high=6,
                visible_if=_require_basis("polynomial"),
            ),
            Number(
                "n_centres",
                tr("Bumps"),
                20,
                tr("More give finer detail."),
                low=2,
                high=100,
                visible_if=_require_basis("radial"),
            ),
            Choice(
                "prior_variance",
                tr("Prior variance σ²"),
                DEFAULT_PRIOR_VARIANCE,
                tr("Larger allows a sharper boundary."),
                options=to_options(_PRIOR_VARIANCES),
                slider=True,
                advanced=True,
            ),
        ],
        build_prior_blocks=results.build_prior_blocks,
        algorithms=maths.ALGORITHMS,
        build_estimator=build_estimator,
        uses_held_out_split=True,
        build_search_grid=lambda fit: {"flexibility": FLEXIBILITIES},
        search_settings={"basis": "additive"},
        describe_fit=describe_additive_method,
        get_decision_parameters=get_decision_parameters,
    ),
    playback=PlaybackSpec(
        select_tracked_rows=scene.select_tracked_rows,
        build_view_controls=scene.build_view_controls,
        build_scene=scene.LogisticScene,
    ),
    build_results=results.build_results,
    build_maths=maths.build_maths,
)

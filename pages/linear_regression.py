"""The linear regression page."""

from bayes_core.i18n import tr
from bayes_ui.app.page import ModelPage, ModelSpec, PlaybackSpec
from bayes_ui.models.regression import controls, data, maths, scene
from bayes_ui.models.regression.results import build_results
from bayes_ui.models.supervised.data import build_preprocessing

PAGE = ModelPage(
    url_path="linear-regression",
    title=tr("Linear regression"),
    data=data.LINEAR_DATA,
    preprocessing=build_preprocessing("number"),
    model=ModelSpec(
        description=tr("a Bayesian linear regression with normal priors on its weights"),
        controls=controls.LINEAR_CONTROLS,
        build_prior_blocks=controls.build_prior_blocks,
        algorithms=maths.LINEAR_ALGORITHMS,
        build_estimator=controls.build_linear_estimator,
        uses_held_out_split=True,
        build_search_grid=controls.build_search_grid,
        search_settings=controls.SEARCH_SETTINGS,
        describe_fit=controls.describe_fit,
    ),
    playback=PlaybackSpec(
        build_view_controls=scene.build_view_controls, build_scene=scene.RegressionScene, build_curve=scene.build_curve
    ),
    build_results=build_results,
    build_maths=maths.build_linear_maths,
)

"""The count regression page."""

from bayes_core.i18n import tr
from bayes_ui.app.page import ModelPage, ModelSpec, PlaybackSpec
from bayes_ui.models.regression import controls, data, maths, scene
from bayes_ui.models.regression.results import build_results
from bayes_ui.models.supervised.data import build_preprocessing

PAGE = ModelPage(
    url_path="count-regression",
    title=tr("Count regression"),
    data=data.COUNT_DATA,
    preprocessing=build_preprocessing("count"),
    model=ModelSpec(
        description=tr("a Bayesian log-linear regression of counts with normal priors on its weights"),
        controls=controls.COUNT_CONTROLS,
        build_prior_blocks=controls.build_prior_blocks,
        algorithms=maths.COUNT_ALGORITHMS,
        build_estimator=controls.build_count_estimator,
        uses_held_out_split=True,
        build_search_grid=controls.build_search_grid,
        search_settings=controls.SEARCH_SETTINGS,
        describe_fit=controls.describe_fit,
    ),
    playback=PlaybackSpec(
        build_view_controls=scene.build_view_controls, build_scene=scene.RegressionScene, build_curve=scene.build_curve
    ),
    build_results=build_results,
    build_maths=maths.build_count_maths,
)

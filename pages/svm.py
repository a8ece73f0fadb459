"""The support vector machine page."""

from bayes_core.i18n import tr
from bayes_ui.app.page import DataSpec, ModelPage, ModelSpec, PlaybackSpec
from bayes_ui.models.classification import data
from bayes_ui.models.classification.decisions import get_decision_parameters
from bayes_ui.models.classification.plane import build_view_controls
from bayes_ui.models.supervised.data import build_preprocessing
from bayes_ui.models.svm import controls, maths, scene
from bayes_ui.models.svm.results import build_results

_RBF = {"kernel": "rbf"}

PAGE = ModelPage(
    url_path="svm",
    title=tr("Support vector machine"),
    data=DataSpec(
        generators=data.apply_defaults(data.GENERATORS, moons=_RBF, circles=_RBF, xor=_RBF),
        examples=data.EXAMPLES,
        sketch=data.SKETCH,
    ),
    preprocessing=build_preprocessing("class", reference=False),
    model=ModelSpec(
        description=tr("a support vector machine (one class against one)"),
        controls=controls.CONTROLS,
        algorithms=maths.ALGORITHMS,
        build_estimator=controls.build_estimator,
        uses_seed=False,
        uses_held_out_split=True,
        build_search_grid=controls.build_search_grid,
        search_settings={"sweep_C": False},
        get_dataset_defaults=controls.get_dataset_defaults,
        get_decision_parameters=get_decision_parameters,
    ),
    playback=PlaybackSpec(
        select_tracked_rows=scene.select_tracked_rows,
        build_view_controls=build_view_controls,
        build_scene=scene.SVMScene,
        build_curve=scene.build_curve,
        ranks_by_curve=True,
    ),
    build_results=build_results,
    build_maths=maths.build_maths,
)

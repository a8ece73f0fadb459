"""The latent class page."""

from bayes_core.data import examples
from bayes_core.data.survey_data import survey_classes
from bayes_core.i18n import tr
from bayes_core.models.mixture.visualization.geometry import select_displayed_rows
from bayes_ui.app.page import DataSpec, Loader, ModelPage, PlaybackSpec, PreprocessingSpec
from bayes_ui.models.latent_class import controls, results
from bayes_ui.models.latent_class.maths import DERIVATION
from bayes_ui.models.latent_class.scene import LatentClassScene
from bayes_ui.models.mixture.controls import build_generator_controls
from bayes_ui.models.mixture.descriptions import describe_preprocessing
from bayes_ui.models.mixture.page import build_model_spec

_GENERATOR_CONTROLS = build_generator_controls(size=600, clusters=3, overlap=0.3, dimensions=None, seed=0)

PAGE = ModelPage(
    url_path="latent-class",
    title=tr("Latent classes"),
    data=DataSpec(
        generators={"survey": Loader(tr("Survey"), survey_classes, _GENERATOR_CONTROLS)},
        examples={"penguins": Loader(tr("Penguins"), examples.penguins)},
    ),
    preprocessing=PreprocessingSpec(
        build_controls=controls.build_column_controls,
        build_recipe=controls.build_recipe,
        describe_dataset=describe_preprocessing,
    ),
    model=build_model_spec(
        DERIVATION,
        description=tr("a Bayesian latent class model"),
        controls=controls.MODEL_CONTROLS,
        build_estimator=controls.build_estimator,
        describe_fit=results.describe_model,
    ),
    playback=PlaybackSpec(
        select_tracked_rows=lambda X: select_displayed_rows(len(X), 200), build_scene=LatentClassScene
    ),
    component=tr("Cluster"),
    build_results=lambda fit: results.LatentClassResults(fit).build_blocks(),
    build_maths=DERIVATION.build_blocks,
)

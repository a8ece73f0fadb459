"""The declaration of the LDA page's preprocessing."""

from bayes_core.data.text.methods import describe_preprocessing
from bayes_core.i18n import tr
from bayes_ui.app.page import PreprocessingSpec
from bayes_ui.models.lda import controls
from bayes_ui.models.lda.preview import build_preview

PREPROCESSING = PreprocessingSpec(
    advanced_label=tr("More about the words"),
    build_controls=controls.build_recipe_controls,
    build_recipe=controls.build_recipe,
    build_preview=build_preview,
    describe_dataset=describe_preprocessing,
)

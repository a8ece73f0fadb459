"""The topic model page."""

import numpy as np

from bayes_core.data import text
from bayes_core.i18n import tr
from bayes_core.topics.documents import select_sample_document
from bayes_ui.app.page import DataSpec, Loader, ModelPage, ModelSpec, PlaybackSpec
from bayes_ui.models.lda import continuation, controls, methods, model_controls
from bayes_ui.models.lda.maths import ALGORITHMS, build_maths
from bayes_ui.models.lda.preprocessing import PREPROCESSING
from bayes_ui.models.lda.priors import build_prior_blocks
from bayes_ui.models.lda.results import build_results
from bayes_ui.models.lda.scene import build_scene

PAGE = ModelPage(
    url_path="lda",
    title=tr("Topic model (LDA)"),
    data=DataSpec(
        generators={
            "words": Loader(
                tr("Words on known themes"),
                text.planted_words,
                controls.WORD_CONTROLS,
                defaults={"doc_topic_prior": 0.3},
            ),
            "bars": Loader(
                tr("Bars of pixels"),
                text.bars,
                controls.BAR_CONTROLS,
                defaults={"doc_topic_prior": 0.3, "topic_word_prior": 1.0},
            ),
        },
        examples={
            "sotu": Loader(
                tr("State of the Union"),
                text.state_of_the_union,
                defaults={"phrases": "United States", "n_components": 20},
            ),
            "survey": Loader(
                tr("Town survey in Japanese (generated)"),
                text.japanese_survey,
                defaults={"n_components": 6, "phrases": "避難所、防災無線、空き店舗"},
            ),
        },
        paste=Loader(tr("Paste"), text.pasted_text, controls.PASTE_CONTROLS),
        read_texts=text.read_texts,
        get_source_defaults=model_controls.get_source_defaults,
    ),
    preprocessing=PREPROCESSING,
    model=ModelSpec(
        description=tr("latent Dirichlet allocation"),
        controls=model_controls.MODEL_CONTROLS,
        build_prior_blocks=build_prior_blocks,
        algorithms=ALGORITHMS,
        build_estimator=model_controls.build_estimator,
        build_search_grid=model_controls.build_search_grid,
        search_settings={continuation.START_WORDS.key: ""},
        screening_parameters={"learn_doc_topic_prior": False},
        refines_search=True,
        record_search=methods.record_search,
        continue_fit=continuation.continue_fit,
        describe_checks=methods.describe_fit,
    ),
    playback=PlaybackSpec(
        select_tracked_rows=lambda X: np.array([select_sample_document(X)]),
        build_scene=build_scene,
        on_word_click=controls.add_stop_word,
    ),
    component=tr("Topic"),
    build_results=build_results,
    build_maths=build_maths,
    upgrade_query=model_controls.upgrade_query,
)

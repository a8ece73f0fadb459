"""The Binomial-Beta-Poisson page."""

from bayes_core.data import examples, successes
from bayes_core.i18n import tr
from bayes_ui.app.page import DataSpec, Loader, ModelPage, ModelSpec, PlaybackSpec, PreprocessingSpec
from bayes_ui.models.binomial_beta_poisson import controls, maths, results, scene

PAGE = ModelPage(
    url_path="binomial-beta-poisson",
    title="Binomial-Beta-Poisson",
    data=DataSpec(
        generators={
            "joint": Loader(tr("No counts: the joint"), successes.no_counts, defaults={"half_steps": True}),
            "counts": Loader(tr("Observed counts"), successes.thinned_counts, controls.GENERATOR_CONTROLS),
        },
        examples={
            "horse_kicks": Loader(tr("Horse kicks"), successes.horse_kicks),
            "earthquakes": Loader(tr("Earthquakes"), examples.earthquakes),
        },
    ),
    preprocessing=PreprocessingSpec(
        build_controls=controls.build_column_controls,
        build_recipe=lambda source, settings: successes.SuccessRecipe(
            settings.get("column", ""), settings.get("frequency", "")
        ),
        build_preview=results.build_preview,
    ),
    model=ModelSpec(
        description=tr(
            "a binomial model with a Beta prior on the chance of success and a Poisson number of unseen trials"
        ),
        controls=controls.MODEL_CONTROLS,
        build_prior_blocks=results.build_prior_blocks,
        algorithms=maths.ALGORITHMS,
        build_estimator=controls.build_estimator,
    ),
    playback=PlaybackSpec(build_scene=scene.build_scene, build_curve=lambda settings: scene.CURVE, ranks_by_curve=True),
    build_results=results.build_results,
    build_maths=maths.build_maths,
)

"""The common declaration of the mixture pages."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from bayes_core.data.dataset import Dataset, Source
from bayes_core.i18n import tr
from bayes_core.models.mixture.visualization.geometry import select_displayed_rows
from bayes_core.models.mixture.visualization.marginals import Marginals
from bayes_ui.app.page import Fit, ModelPage, ModelSpec, PlaybackSpec, PreprocessingSpec
from bayes_ui.forms.controls import Control, Settings
from bayes_ui.models.mixture import controls, descriptions, priors
from bayes_ui.models.mixture.maths import FamilyDerivation
from bayes_ui.models.mixture.results import FamilyResults
from bayes_ui.models.mixture.scene import MixtureScene, build_view_controls
from bayes_ui.rendering.blocks import Block


def build_model_spec(derivation: FamilyDerivation, **fields: Any) -> ModelSpec:
    """Return a mixture's `ModelSpec`, with the algorithms of `derivation` and the search for K."""
    return ModelSpec(
        algorithms=derivation.build_algorithms(),
        build_search_grid=controls.build_search_grid,
        search_settings={"init_params": "search", "runner_up": False},
        screening_parameters={"method": "vi", "search_effort": 0.25},
        describe_checks=descriptions.describe_stability,
        **fields,
    )


def _offer_before_fit(source: Source, settings: Settings) -> Iterator[Block]:
    """Without a usable column there will be no Results, so the offer goes above the player."""
    yield from () if settings["columns"] else descriptions.offer_latent_classes(source, settings)


def build_mixture_page(
    family: Marginals,
    derivation: FamilyDerivation,
    build_estimator: Callable[[Dataset, Settings, str], Any],
    *,
    description: str,
    describe_model: Callable[[Fit], str],
    model_controls: Sequence[Control],
    **fields: Any,
) -> ModelPage:
    """Return the page of one mixture family.

    Parameters
    ----------
    family : Marginals
    derivation : FamilyDerivation
    build_estimator, description, describe_model, model_controls
        As `build_estimator`, `description`, `describe_fit` and `controls` of `ModelSpec`.
    **fields
        The remaining fields of `ModelPage`.

    Returns
    -------
    ModelPage
    """
    return ModelPage(
        preprocessing=PreprocessingSpec(
            build_controls=partial(controls.build_column_controls, counts=family.discrete),
            build_recipe=partial(controls.build_recipe, counts=family.discrete),
            build_notices=_offer_before_fit,
            build_summary=lambda dataset, settings: descriptions.offer_latent_classes(dataset.source, settings),
            describe_dataset=descriptions.describe_preprocessing,
        ),
        model=build_model_spec(
            derivation,
            build_prior_blocks=partial(priors.build_prior_blocks, family, build_estimator),
            build_estimator=build_estimator,
            description=description,
            describe_fit=describe_model,
            controls=model_controls,
            get_dataset_defaults=controls.get_dataset_defaults,
        ),
        playback=PlaybackSpec(
            select_tracked_rows=lambda X: select_displayed_rows(len(X)),
            build_view_controls=partial(build_view_controls, family),
            build_scene=partial(MixtureScene, family),
        ),
        component=tr("Cluster"),
        build_results=lambda fit: FamilyResults(family, fit, describe_model).build_blocks(),
        upgrade_query=controls.upgrade_query,
        build_maths=derivation.build_blocks,
        **fields,
    )

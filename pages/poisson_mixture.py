"""The Poisson mixture page."""

from bayes_core.data import examples
from bayes_core.data.mixture_data import drawn_histogram, poisson_clusters
from bayes_core.i18n import tr
from bayes_core.models.mixture.visualization.marginals import PoissonMarginals
from bayes_ui.app.page import DataSpec, Loader, Sketch
from bayes_ui.models.mixture import controls, descriptions
from bayes_ui.models.mixture.maths import POISSON
from bayes_ui.models.mixture.page import build_mixture_page
from bayes_ui.rendering.marks import Axis

_INITIAL_COUNTS = (6, 18, 27, 27, 20, 12, 7, 4, 3, 4, 6, 8, 10, 13, 14, 15, 15, 14, 12, 10, 8, 6, 5, 3, 2, 1, 1)

PAGE = build_mixture_page(
    PoissonMarginals(),
    POISSON,
    controls.build_poisson_estimator,
    url_path="poisson-mixture",
    title=tr("Poisson mixture"),
    data=DataSpec(
        generators={
            "clusters": Loader(
                tr("Clusters"),
                poisson_clusters,
                controls.build_generator_controls(size=1_000, clusters=3, overlap=0.4, dimensions=1, seed=9),
            )
        },
        examples={
            "earthquakes": Loader(tr("Earthquakes"), examples.earthquakes, defaults={"n_components": 3}),
            "doctors": Loader(tr("Doctor visits"), examples.doctor_visits, defaults={"n_components": 5}),
            "deaths": Loader(tr("Death notices"), examples.death_notices, defaults={"n_components": 2}),
        },
        sketch=Sketch(
            drawn_histogram,
            Axis(tr("Count"), -0.5, 40.5),
            Axis(tr("Rows"), 0, 50),
            initial_points=[(count, frequency, 0) for count, frequency in enumerate(_INITIAL_COUNTS)],
            histogram=True,
            defaults={"n_components": 4, "weight_concentration_prior": 0.01, "methods": ("vi",)},
        ),
    ),
    description=tr("a Bayesian mixture of counts with a rate for each cluster and column"),
    describe_model=descriptions.describe_counts,
    model_controls=controls.POISSON_CONTROLS,
)

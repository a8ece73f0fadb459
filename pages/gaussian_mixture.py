"""The Gaussian mixture page."""

from bayes_core.data import examples
from bayes_core.data.mixture_data import drawn_points, gaussian_clusters
from bayes_core.i18n import tr
from bayes_core.models.mixture.visualization.marginals import GaussianMarginals
from bayes_ui.app.page import DataSpec, Loader, Sketch
from bayes_ui.models.mixture import controls, descriptions
from bayes_ui.models.mixture.maths import GAUSSIAN
from bayes_ui.models.mixture.page import build_mixture_page
from bayes_ui.rendering.marks import Axis

_INITIAL_POINTS = gaussian_clusters(size=50, clusters=2, overlap=0, data_seed=1).frame.to_numpy()

PAGE = build_mixture_page(
    GaussianMarginals(),
    GAUSSIAN,
    controls.build_gaussian_estimator,
    url_path="gaussian-mixture",
    title=tr("Gaussian mixture"),
    data=DataSpec(
        generators={
            "clusters": Loader(
                tr("Clusters"),
                gaussian_clusters,
                controls.build_generator_controls(size=600, clusters=4, overlap=0.2, dimensions=2, seed=0),
            )
        },
        examples={
            "faithful": Loader(tr("Old Faithful"), examples.old_faithful, defaults={"n_components": 2}),
            "penguins": Loader(tr("Penguins"), examples.penguins, defaults={"n_components": 3}),
        },
        sketch=Sketch(
            drawn_points,
            Axis("x", -10, 10),
            Axis("y", -6, 6),
            initial_points=[(round(float(x), 2), round(float(y), 2), 0) for x, y in _INITIAL_POINTS - [4, 0]],
            defaults={"n_components": 6, "weight_concentration_prior": 0.01, "methods": ("vi",)},
        ),
    ),
    description=tr("a Bayesian Gaussian mixture"),
    describe_model=descriptions.describe_gaussian,
    model_controls=controls.GAUSSIAN_CONTROLS,
)

"""The controls of the mixture pages, and the estimators built from their values."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from bayes_core.data import columns
from bayes_core.data.dataset import Dataset, Source
from bayes_core.data.frequencies import get_tabulated_columns
from bayes_core.data.numeric import NumericRecipe
from bayes_core.data.row_filter import check_row_count
from bayes_core.data.skewness import find_skewed_columns
from bayes_core.i18n import tr
from bayes_core.models.mixture import GaussianMixture, PoissonMixture
from bayes_ui.app.page import Fit
from bayes_ui.forms.controls import Choice, Choices, Control, Flag, Number, Settings, to_options
from bayes_ui.forms.frequency import build_frequency_control
from bayes_ui.forms.generator_controls import build_seed_control, build_size_control

_MAX_CLUSTERS = 30
_MAX_CORRELATED_COLUMNS, _MIN_ROWS_PER_COLUMN = 100, 3
_SWEEP_BUDGET = 6e9  # a few seconds for each chain
_SIZES = (5, 10, 20, 50, 100, 200, 300, 600, 1_000, 2_000, 5_000, 10_000, 20_000, 50_000, 100_000, 200_000, 1_000_000)


def build_generator_controls(
    size: int, clusters: int, overlap: float, dimensions: int | None, seed: int
) -> list[Control]:
    """Return the controls of a cluster generator, with the given defaults. `dimensions=None` omits that control."""
    build_fraction = partial(Number, low=0.0, high=1.0, step=0.05)
    overlap_help = tr("At 0 the nearest clusters are 6 standard deviations apart, and at 1 only one.")
    overlap_help = overlap_help if dimensions else tr("At 0 the classes differ most, and at 1 hardly at all.")
    imbalance_help = tr("At 0 the clusters have equal weights. At 1 the largest has 20 times the smallest's.")
    dimensions_help = tr("How many columns each row has.")
    return [
        build_size_control("size", tr("Rows"), size, _SIZES),
        Number("clusters", tr("True clusters"), clusters, tr("How many clusters make the data."), low=1, high=12),
        build_fraction("overlap", tr("Overlap"), overlap, overlap_help),
        build_fraction("imbalance", tr("Imbalance"), 0.2, imbalance_help, advanced=True),
        *[Number("dimensions", tr("Dimensions"), dimensions, dimensions_help, low=1, high=20, advanced=True)]
        * bool(dimensions),
        build_seed_control(seed),
    ]


def build_column_controls(source: Source, counts: bool) -> list[Control]:
    # Without a column of counts, default to the numeric columns, so that the error names the invalid row.
    suggested = (columns.suggest_count_columns(source) if counts else ()) or columns.suggest_numeric_columns(source)
    numeric = columns.find_numeric_columns(source)

    def get_default_columns(settings: Settings) -> tuple[str, ...]:
        if settings["frequency"]:
            return tuple(name for name in get_tabulated_columns(source, settings["frequency"]) if name in numeric)
        return suggested if _has_selectable_columns(settings) else tuple(source.frame.columns)

    return [
        build_frequency_control(source),
        Choices(
            "columns",
            tr("Columns"),
            get_default_columns,
            tr("The counts to cluster by.") if counts else tr("The measurements to cluster by."),
            options=to_options(numeric),
            private=True,
            visible_if=_has_selectable_columns,
        ),
        _build_exposure_control(source) if counts else build_skewed_control(source),
        Flag(
            "keep_missing",
            tr("Fit rows with missing values"),
            _is_upload,
            tr("A row is clustered by the values that it has. Collapsed Gibbs needs complete rows."),
            advanced=True,
            visible_if=_has_selectable_columns,
        ),
    ]


def _build_exposure_control(source: Source) -> Choice:
    return Choice(
        "exposure",
        tr("Exposure"),
        "",
        tr("What each row's counts were collected over, such as years or population. Rates are then per unit of it."),
        options={"": tr("None"), **to_options(columns.find_numeric_columns(source))},
        private=True,
        advanced=True,
        visible_if=_is_upload,
    )


def build_skewed_control(source: Source, excluded_keys: Sequence[str] = ()) -> Choices:
    """Return the control of the columns to take logs of. By default it omits those in the controls `excluded_keys`."""

    def get_default(settings: Settings) -> tuple[str, ...]:
        skewed = find_skewed_columns(source) if _is_upload(settings) else ()
        excluded = {name for key in excluded_keys for name in settings[key]}
        return tuple(name for name in settings["columns"] if name in skewed and name not in excluded)

    return Choices(
        "skewed",
        tr("Skewed amounts"),
        get_default,
        tr("These columns, such as incomes, are clustered by their logarithms. Zeros are allowed."),
        options=to_options(columns.find_numeric_columns(source)),
        private=True,
        advanced=True,
        visible_if=_has_selectable_columns,
    )


def _is_upload(settings: Settings) -> bool:
    return settings.get("source") == "upload"


def _depend_on_source(upload_value: Any, textbook_value: Any) -> Callable[[Settings], Any]:
    return lambda settings: upload_value if _is_upload(settings) else textbook_value


def _has_selectable_columns(settings: Settings) -> bool:
    return settings.get("source") not in ("generate", "draw")


def build_recipe(source: Source, settings: Settings, counts: bool) -> NumericRecipe:
    check_row_count(source)
    frequency, exposure = settings.get("frequency", ""), settings.get("exposure", "")
    selected = tuple(name for name in settings["columns"] if name not in (frequency, exposure))
    skewed = tuple(name for name in selected if name in settings.get("skewed", ()))
    keep_missing = settings.get("keep_missing", False)
    return NumericRecipe(selected, (), counts, frequency, skewed=skewed, keep_missing=keep_missing, exposure=exposure)


def upgrade_query(query: Mapping[str, str]) -> Mapping[str, str]:
    """Give a complete link to an upload, from before it had a model of its own, the textbook model."""
    if (
        query.get("source") != "upload"
        or "weight_concentration_prior" not in query
        or query.keys() & {"covariance_type", "family"}
    ):
        return query
    is_gaussian = "prior_width" in query
    model = {"covariance_type": "full", "tail_degrees_of_freedom": "None", "skewed": ""}
    return {
        **(model if is_gaussian else {"family": "poisson", "zero_inflated": "False"}),
        "keep_missing": "off",
        **query,
    }


def build_model_controls(
    model: Sequence[Control], *priors: Control, default_start: str = "k-means++"
) -> Sequence[Control]:
    """Return K, the controls in `model`, the start, α and `priors`. `default_start` is that of an example."""
    starts = {"generate": "random", "upload": "search"}
    return (
        Number(
            "n_components",
            tr("Clusters to fit (K)"),
            lambda settings: settings["clusters"] if settings.get("source") == "generate" else 3,
            tr("Spare clusters can stay empty, so too many is safer than too few."),
            low=1,
            high=_MAX_CLUSTERS,
        ),
        *model,
        Choice(
            "init_params",
            tr("Start"),
            lambda settings: starts.get(settings.get("source", ""), default_start),
            tr(
                "Random is the one to watch. k-means++ starts near the answer. Search tries many starts for the best "
                "answer, and checks that it comes back."
            ),
            options={
                "random": tr("Random"),
                "k-means++": "k-means++",
                "search": tr("Search"),
            },
        ),
        Flag(
            "runner_up",
            tr("Use the second answer"),
            False,
            tr("Another grouping that fits about as well as the best."),
            advanced=True,
            omit_default=True,
            visible_if=lambda settings: settings["init_params"] == "search",
        ),
        build_prior_control(
            "weight_concentration_prior",
            tr("Evenness of the weights (α)"),
            tr("A small α, such as 0.01, lets spare clusters empty. A large one pushes them towards equal sizes."),
            low=0.001,
        ),
        *priors,
    )


def build_prior_control(key: str, label: str, help: str, low: float = 1e-6, **options: Any) -> Number:
    help = tr(t"{help} Leave it empty for a weak default.")
    return Number(key, label, None, help, low=low, high=1e6, step=0.1, number_input=True, advanced=True, **options)


def _has_fixed_prior(settings: Settings) -> bool:
    return bool(settings["covariance_type"] == "full")


GAUSSIAN_CONTROLS = build_model_controls(
    [
        Choice(
            "covariance_type",
            tr("Cluster shapes"),
            _depend_on_source("pooled", "full"),
            tr("Free shapes need many rows. Similar ones borrow from each other, which suits most real tables."),
            options={
                "full": tr("Free (textbook)"),
                "pooled": tr("Similar (partially pooled)"),
                "tied": tr("The same (tied)"),
                "diag": tr("Uncorrelated (diagonal)"),
            },
            advanced=True,
        ),
        Choice(
            "tail_degrees_of_freedom",
            tr("Tails"),
            _depend_on_source("auto", None),
            tr("With heavy tails, an outlier does not pull a cluster towards it."),
            options={
                None: tr("Gaussian (textbook)"),
                4.0: tr("Heavy (Student's t)"),
                "auto": tr("Whichever fits better"),
            },
            advanced=True,
        ),
    ],
    build_prior_control(
        "mean_precision_prior",
        tr("Pull on the centres (β)"),
        tr("Each cluster is pulled towards the middle of the data, as if it had this many more rows there."),
        visible_if=_has_fixed_prior,
    ),
    Choice(
        "prior_width",
        tr("Expected width of a cluster (W)"),
        1.0,
        tr("The standard deviation that the prior expects, as a multiple of what the data suggests."),
        options={factor: f"×{factor:g}" for factor in (0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0)},
        slider=True,
        visible_if=_has_fixed_prior,
        advanced=True,
    ),
    build_prior_control(
        "prior_rows",
        tr("Confidence in that width (ν − D − 1)"),
        tr("How many rows that width is worth."),
        low=0.1,
        visible_if=_has_fixed_prior,
    ),
)

POISSON_CONTROLS = build_model_controls(
    [
        Choice(
            "family",
            tr("Counts within a cluster"),
            _depend_on_source("auto", "poisson"),
            tr("Negative binomial counts vary more than Poisson counts, as most real ones do."),
            options={
                "poisson": tr("Poisson (textbook)"),
                "negative-binomial": tr("Negative binomial"),
                "auto": tr("Whichever fits better"),
            },
            advanced=True,
        ),
        Choice(
            "zero_inflated",
            tr("Extra zeros"),
            _depend_on_source("auto", False),
            tr("Zero inflation: a share of each column is zero, whatever the row's cluster."),
            options={False: tr("None (textbook)"), True: tr("Allowed"), "auto": tr("Whichever fits better")},
            advanced=True,
        ),
    ],
    build_prior_control(
        "shape_prior",
        tr("Prior count (a)"),
        tr("The prior on a rate is worth a total count of a, seen in b rows."),
        low=0.001,
    ),
    build_prior_control(
        "rate_prior", tr("Prior rows (b)"), tr("The prior expects a rate of a / b, and is worth b rows.")
    ),
)


def get_common_parameters(dataset: Dataset, settings: Settings, method: str, *keys: str) -> dict[str, Any]:
    keys = ("n_components", "init_params", "weight_concentration_prior", "max_iter", *keys)
    parameters = {"method": method, "random_state": settings["seed"], **{key: settings[key] for key in keys}}
    parameters |= {"init_params": "runner-up"} if settings["runner_up"] else {}
    if method != "vi" and settings["max_iter"] is None and settings["init_params"] == "search":
        # The clusters of real tables overlap, so their chains need more sweeps. Small tables can afford them.
        n_rows, n_columns = dataset.X.shape
        cost = (n_rows + 10 * n_columns) * (n_columns + 10) ** 2 * (4 if method == "cgs" else 1)
        parameters["max_iter"] = 1_000 * int(np.clip(_SWEEP_BUDGET / cost / 1_000, 1, 10))
    return parameters


def build_gaussian_estimator(dataset: Dataset, settings: Settings, method: str) -> GaussianMixture:
    """Return an unfitted estimator, converting the controls for the cluster width to ν and W⁻¹."""
    keys = "covariance_type", "tail_degrees_of_freedom", "mean_precision_prior"
    estimator = GaussianMixture(**get_common_parameters(dataset, settings, method, *keys))
    width, rows = settings["prior_width"], settings["prior_rows"]
    if width != 1 or rows is not None:
        # Use the training rows only, so that the prior of a race does not depend on held-out rows.
        default, offset = estimator.prior_for(dataset.training[0]), len(dataset.columns) + 1
        scale = np.tril(default.scale) + np.tril(default.scale, -1).T
        covariance = width**2 * scale / (default.degrees_of_freedom - offset)
        nu = default.degrees_of_freedom if rows is None else offset + rows
        estimator.set_params(degrees_of_freedom_prior=nu, covariance_prior=covariance * (nu - offset))
    return estimator


def build_poisson_estimator(dataset: Dataset, settings: Settings, method: str) -> PoissonMixture:
    parameters = get_common_parameters(
        dataset, settings, method, "family", "zero_inflated", "shape_prior", "rate_prior"
    )
    return PoissonMixture(exposure=-1 if getattr(dataset.recipe, "exposure", "") else None, **parameters)


def build_search_grid(fit: Fit) -> dict[str, Sequence[Any]]:
    """Return K from 1 to slightly above the current `n_components`."""
    max_components = min(
        max(min(10, len(fit.fitted_rows) // 25), fit.settings["n_components"] + 3),
        _MAX_CLUSTERS,
        int((~fit.dataset.held_out).sum()),
    )
    return {"n_components": list(range(1, max_components + 1))}


def get_dataset_defaults(dataset: Dataset) -> Settings:
    """Give an upload diagonal covariances if it has too many columns for its rows, or for the time, to relate them."""
    n_rows, n_columns = dataset.X.shape
    is_wide = n_columns > _MAX_CORRELATED_COLUMNS or n_rows < _MIN_ROWS_PER_COLUMN * n_columns
    return {"covariance_type": "diag"} if is_wide and dataset.source.content is not None else {}

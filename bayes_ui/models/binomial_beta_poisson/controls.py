"""The page's controls, and the estimator built from their values."""

from collections.abc import Sequence

from bayes_core.data.columns import find_count_columns, find_numeric_columns, suggest_count_columns
from bayes_core.data.dataset import Dataset, Source
from bayes_core.data.frequencies import get_tabulated_columns
from bayes_core.i18n import tr
from bayes_core.models.binomial_beta_poisson import BinomialBetaPoisson
from bayes_core.models.binomial_beta_poisson.estimator import PARAMETER_RANGES
from bayes_ui.forms.controls import Choice, Control, Number, Settings, to_options
from bayes_ui.forms.frequency import build_frequency_control
from bayes_ui.forms.generator_controls import build_seed_control

_DEFAULTS = BinomialBetaPoisson()
_SHAPES = to_options((0.1, 0.2, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0, 10.0, 20.0, 50.0, 100.0))
_THETA_HELP = tr("The chance of success behind the counts.")

GENERATOR_CONTROLS = (
    Number("size", tr("Rows"), 30, tr("How many counts are observed."), low=1, high=1_000_000, number_input=True),
    Number("true_theta", tr("True θ"), 0.6, _THETA_HELP, low=0.05, high=0.95, step=0.05),
    Number("true_rate", tr("True λ"), 16.0, tr("The mean number of trials."), low=1.0, high=100.0, advanced=True),
    build_seed_control(3),
)
MODEL_CONTROLS = (
    Number(
        "rate",
        tr("Mean number of trials λ"),
        None,
        tr("The model takes λ as known. Left empty, it is 16, the generator's, or a value that suits your counts."),
        low=PARAMETER_RANGES["rate"][0],
        high=PARAMETER_RANGES["rate"][1],
        number_input=True,
    ),
    Choice("a", tr("Prior successes a"), _DEFAULTS.a, tr("A larger a pulls θ up."), options=_SHAPES, slider=True),
    Choice("b", tr("Prior failures b"), _DEFAULTS.b, tr("A larger b pulls θ down."), options=_SHAPES, slider=True),
)


def build_column_controls(source: Source) -> Sequence[Control]:
    if source.frame.empty:
        return ()
    candidates = [*suggest_count_columns(source), *find_count_columns(source), *find_numeric_columns(source)]
    if not (columns := list(dict.fromkeys(candidates))):
        return ()

    def get_default_column(settings: Settings) -> str:
        tabulated = get_tabulated_columns(source, settings["frequency"]) if settings["frequency"] else ()
        return next((name for name in tabulated if name in columns), columns[0])

    return (
        build_frequency_control(source),
        Choice(
            "column",
            tr("Column of counts"),
            get_default_column,
            tr("Each row's number of successes."),
            options=to_options(columns),
            private=True,
            visible_if=lambda _: len(columns) > 1,
        ),
    )


def is_rate_estimated(dataset: Dataset, settings: Settings) -> bool:
    return settings["rate"] is None and len(dataset.X) > 0 and "rate" not in dataset.source.truth


def resolve_rate(dataset: Dataset, settings: Settings) -> float:
    """Return the user's λ, else the generator's, else a one-digit value that puts θ near the default prior mean."""
    if not is_rate_estimated(dataset, settings):
        return float(settings["rate"] or dataset.source.truth.get("rate", _DEFAULTS.rate))
    estimate = dataset.X.mean() * (_DEFAULTS.a + _DEFAULTS.b) / _DEFAULTS.a
    return min(max(float(f"{estimate:.1g}"), 1.0), PARAMETER_RANGES["rate"][1])


def build_estimator(dataset: Dataset, settings: Settings, method: str) -> BinomialBetaPoisson:
    options = {key: settings[key] for key in ("a", "b", "max_iter")}
    return BinomialBetaPoisson(resolve_rate(dataset, settings), method=method, random_state=settings["seed"], **options)

"""The data sources of both regression pages."""

from bayes_core.data import examples, regression_data
from bayes_core.data.dataset import Source
from bayes_core.i18n import tr
from bayes_ui.app.page import DataSpec, Loader, Sketch
from bayes_ui.forms.controls import Control, Flag, Number, Settings
from bayes_ui.forms.generator_controls import build_seed_control, build_size_control
from bayes_ui.rendering.marks import Axis

_ROW_COUNTS = (5, 10, 20, 40, 100, 200, 500, 1_000, 2_000, 5_000, 20_000, 50_000, 200_000)
_MAX_SAMPLED_ROWS = 20_000  # a count model's sweep visits every row, and with more rows VI is as good
_ADDITIVE = {"basis": "additive"}
_COUNT_CONTROLS = (
    build_size_control("n_rows", tr("Rows"), 200, _ROW_COUNTS),
    Number("dispersion", tr("Dispersion"), 0.2, tr("0 gives Poisson counts."), low=0.0, high=2.0, step=0.05),
    Flag("has_exposure", tr("Unequal exposures"), False, tr("Observes each row for another time."), advanced=True),
    build_seed_control(),
)


def _build_curve_controls(n_rows: int) -> tuple[Control, ...]:
    return (
        build_size_control("n_rows", tr("Rows"), n_rows, _ROW_COUNTS),
        Number("noise", tr("Noise"), 0.3, tr("The sd around the true curve."), low=0.05, high=1.5, step=0.05),
        Number("outliers", tr("Outliers"), 0, tr("Points far below the curve."), low=0, high=5, advanced=True),
        build_seed_control(),
    )


def _get_count_defaults(source: Source) -> Settings:
    return {"methods": ("vi",)} if len(source.frame) > _MAX_SAMPLED_ROWS else {}


LINEAR_DATA = DataSpec(
    generators={
        "wave": Loader(tr("Wave"), regression_data.wave, _build_curve_controls(40), defaults={"basis": "polynomial"}),
        "line": Loader(tr("Line"), regression_data.line, _build_curve_controls(40), defaults={"basis": "linear"}),
        "five_columns": Loader(
            tr("Five columns"), regression_data.five_columns, _build_curve_controls(500), defaults=_ADDITIVE
        ),
    },
    examples={
        "diabetes": Loader(tr("Diabetes"), regression_data.diabetes, defaults={"label": "Progression", **_ADDITIVE}),
        "penguins": Loader(
            tr("Palmer penguins"), examples.penguins, defaults={"label": "Body mass (g)", "impute": True, **_ADDITIVE}
        ),
        "old_faithful": Loader(
            tr("Old Faithful"), examples.old_faithful, defaults={"label": "Wait until the next (min)", **_ADDITIVE}
        ),
    },
    sketch=Sketch(
        regression_data.drawn,
        Axis("x", 0, 10),
        Axis("y", 0, 10),
        initial_points=[
            (x, y, 0)
            for x, y in zip(
                (0.6, 1.1, 1.7, 2.1, 2.6, 3.2, 3.6, 4.2, 4.7, 5.1, 5.7, 6.2),
                (3.1, 4.4, 4.7, 5.8, 5.7, 6.5, 6.0, 6.4, 5.7, 6.0, 5.1, 5.2),
                strict=True,
            )
        ],
        # A drawn point that was held out would appear to have no effect.
        defaults={"hold_out": False, "label": "y", "features": ("x",), "basis": "polynomial"},
    ),
)
COUNT_DATA = DataSpec(
    generators={
        "growth": Loader(tr("Growth"), regression_data.growth, _COUNT_CONTROLS, defaults={"basis": "linear"}),
        "peak": Loader(
            tr("Peak"), regression_data.peak, _COUNT_CONTROLS, defaults={"basis": "polynomial", "degree": 2}
        ),
    },
    examples={
        "health_insurance": Loader(
            tr("Doctor visits and insurance"),
            examples.health_insurance,
            defaults={"label": "Doctor visits", "impute": True, **_ADDITIVE},
        ),
        "ship_damage": Loader(
            tr("Ship damage"),
            examples.ship_damage,
            defaults={"label": "Incidents", "exposure": "Months of service", "hold_out": False},
        ),
        "earthquakes": Loader(
            tr("Earthquakes"),
            examples.earthquakes,
            defaults={"label": "Major earthquakes", "features": ("Year",), **_ADDITIVE},
        ),
    },
    get_source_defaults=_get_count_defaults,
)

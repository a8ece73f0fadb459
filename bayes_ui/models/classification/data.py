"""A classifier's data sources."""

from collections.abc import Mapping
from dataclasses import replace

from bayes_core.data import class_data, examples
from bayes_core.i18n import tr
from bayes_ui.app.page import Loader, Sketch
from bayes_ui.forms.controls import Control, Number, Settings
from bayes_ui.forms.generator_controls import build_seed_control, build_size_control
from bayes_ui.rendering.marks import Axis

_ROW_COUNTS = (20, 50, 100, 200, 500, 1_000, 2_000, 5_000, 20_000, 50_000, 200_000)
_BLOB_CONTROLS = (
    Number("n_classes", tr("Classes"), 2, tr("One cloud for each."), low=2, high=6, advanced=True),
    Number(
        "n_features", tr("Features"), 2, tr("Those past the second are noise alone."), low=2, high=50, advanced=True
    ),
    Number(
        "outliers",
        tr("Outliers"),
        0,
        tr("Points of class A that stray close to class B."),
        low=0,
        high=5,
        advanced=True,
    ),
)


def _build_shape_controls(noise: float, *extra_controls: Control) -> tuple[Control, ...]:
    imbalance_help = tr("How much rarer the last class is.")
    return (
        build_size_control("n_rows", tr("Rows"), 200, _ROW_COUNTS),
        Number("noise", tr("Noise"), noise, tr("More makes the classes overlap."), low=0.0, high=1.5, step=0.05),
        Number("imbalance", tr("Imbalance"), 0.0, imbalance_help, low=0.0, high=0.95, step=0.05, advanced=True),
        *extra_controls,
        build_seed_control(),
    )


GENERATORS: Mapping[str, Loader] = {
    "blobs": Loader(tr("Blobs"), class_data.blobs, _build_shape_controls(0.6, *_BLOB_CONTROLS)),
    "moons": Loader(tr("Moons"), class_data.moons, _build_shape_controls(0.2)),
    "circles": Loader(tr("Circles"), class_data.circles, _build_shape_controls(0.2)),
    "xor": Loader(tr("XOR"), class_data.xor, _build_shape_controls(0.5)),
}
_PENGUIN_FEATURES = ("Bill length (mm)", "Bill depth (mm)", "Flipper length (mm)", "Body mass (g)")
_PENGUIN_DEFAULTS = {"label": "Species", "features": _PENGUIN_FEATURES}
EXAMPLES: Mapping[str, Loader] = {
    "penguins": Loader(tr("Palmer penguins"), examples.penguins, defaults=_PENGUIN_DEFAULTS),
    "iris": Loader(tr("Iris"), class_data.iris),
    "wine": Loader(tr("Wine"), class_data.wine),
    "breast_cancer": Loader(tr("Breast cancer"), class_data.breast_cancer),
}
SKETCH = Sketch(
    class_data.drawn,
    Axis("x1", 0, 10),
    Axis("x2", 0, 10),
    initial_points=[
        *[(x, y, 0) for x, y in [(2.0, 3.0), (3.1, 2.2), (2.6, 4.4), (4.0, 3.4), (1.5, 4.9), (3.4, 1.2)]],
        *[(x, y, 1) for x, y in [(7.0, 6.1), (6.2, 7.5), (8.1, 7.0), (7.4, 8.4), (8.5, 5.3), (5.6, 8.6)]],
    ],
    classes=("A", "B", "C", "D"),
    # A sketched point that was held out would appear to have no effect.
    defaults={"hold_out": False, "label": class_data.LABEL, "features": ("x1", "x2")},
)


def apply_defaults(loaders: Mapping[str, Loader], **defaults: Settings) -> dict[str, Loader]:
    """Return copies of `loaders`, each updated with the control `defaults` given under its key."""
    return {
        key: replace(loader, defaults={**loader.defaults, **defaults.get(key, {})}) for key, loader in loaders.items()
    }

"""The controls that all pages share, and the construction of fits from settings."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bayes_core import limits
from bayes_core.data.dataset import Dataset
from bayes_core.i18n import tr
from bayes_ui.app.page import Fit, Loader, ModelPage
from bayes_ui.forms.controls import Choice, Choices, Control, Flag, Number, Settings
from bayes_ui.forms.form import Form

_MAX_ITERATIONS = limits.ITERATIONS.maximum
_MAX_DOUBLINGS = _MAX_ITERATIONS.bit_length()  # enough for any run to reach the iteration limit
_SEED_HELP = tr("The same seed gives the same run.")
_MAX_ITER_HELP = tr("The most that a run may take. Left empty, each algorithm takes its own number.")
_RAW_LABELS_HELP = tr("Show the sampler's own labels, which can switch as it runs.")
_CLOCK_HELP = tr("Compute time is each algorithm's own, without compiling, drawing or waiting for a core.")
_CLOCK_OPTIONS = {"iterations": tr("Iterations"), "seconds": tr("Compute time")}

SEED = Number("seed", tr("Seed"), 0, _SEED_HELP, low=0, high=2**31 - 1, number_input=True, advanced=True)
MAX_ITER = Number(
    "max_iter", tr("Iterations"), None, _MAX_ITER_HELP, low=1, high=_MAX_ITERATIONS, number_input=True, advanced=True
)
HALF_STEPS = Flag("half_steps", tr("Half steps"), False, tr("Play one update at a time, with its equation."))
RAW_LABELS = Flag("raw_labels", tr("Raw labels"), False, _RAW_LABELS_HELP)
CLOCK = Choice("clock", tr("Race by"), "iterations", _CLOCK_HELP, options=_CLOCK_OPTIONS, hide_label=True)


def build_doublings_control(track_name: str) -> Number:
    """Return the widgetless control that counts the clicks on Run longer."""
    return Number(f"longer_{track_name}", tr("Run longer"), 0, low=0, high=_MAX_DOUBLINGS, omit_default=True)


def build_stop_control(track_name: str) -> Number:
    """Return the widgetless control that stores the iteration at which Stop ended the run."""
    return Number(f"stop_{track_name}", tr("Stop"), None, low=1, high=_MAX_ITERATIONS, omit_default=True)


def select_source_kind(page: ModelPage, form: Form) -> str:
    """Render the control for the kind of data source, and return its value."""
    options = {"generate": tr("Generate"), "example": tr("Example"), "upload": tr("Upload")}
    options |= {"draw": tr("Draw")} if page.data.sketch else {}
    options |= {"paste": tr("Paste")} if page.data.paste else {}
    label = tr("Where the data comes from")
    return str(form.render_control(Choice("source", label, page.data.default_source, options=options, hide_label=True)))


def select_loader(page: ModelPage, form: Form) -> Loader:
    """Return the selected generator, example or paste loader. The caller renders its controls."""
    kind = form.values["source"]
    if kind == "paste" and page.data.paste:
        form.use_data(kind, page.data.paste.defaults, public=False)
        return page.data.paste
    key, loaders = ("generator", page.data.generators) if kind == "generate" else ("example", page.data.examples)
    label = tr("Generator") if kind == "generate" else tr("Example")
    choice = Choice(key, label, next(iter(loaders)), options={name: loader.label for name, loader in loaders.items()})
    name = form.render_control(choice) if len(loaders) > 1 else form.resolve_value(choice)
    form.use_data((kind, name), loaders[name].defaults, public=True)
    return loaders[name]


def get_loader_arguments(loader: Loader, settings: Settings) -> dict[str, Any]:
    """Return the keyword arguments of `loader.load`."""
    return {**loader.arguments, **{control.key: settings[control.key] for control in loader.controls}}


def build_algorithm_controls(page: ModelPage) -> Sequence[Control]:
    """Return the controls for "methods", "seed" and "max_iter", in that order."""
    help = " ".join(f"{tr(algorithm.label)}: {tr(algorithm.help)}" for algorithm in page.model.algorithms.values())
    options = {method: algorithm.label for method, algorithm in page.model.algorithms.items()}
    label = tr("Tick two or more to race them")
    methods = Choices("methods", label, (next(iter(options)),), help, options=options, checkboxes=True)
    return methods, replace(SEED, visible_if=lambda settings: page.model.uses_seed), MAX_ITER


def plan_fit(page: ModelPage, dataset: Dataset, settings: Settings, method: str, *, racing: bool) -> Fit:
    """Build a fit without running it.

    Parameters
    ----------
    page : ModelPage
    dataset : Dataset
    settings : mapping
        The value of every control.
    method : str
        A key of `page.model.algorithms`.
    racing : bool
        Whether the fit is part of a race, which fits only the training rows.

    Returns
    -------
    Fit
        Its estimator is unfitted.
    """
    estimator = page.model.build_estimator(dataset, settings, method)
    return build_fit(page, dataset, settings, estimator, training_only=racing or page.model.uses_held_out_split)


def build_fit(page: ModelPage, dataset: Dataset, settings: Settings, estimator: Any, *, training_only: bool) -> Fit:
    rows = np.flatnonzero(~dataset.held_out) if training_only else np.arange(dataset.X.shape[0])
    fit = Fit(dataset, settings, estimator, rows, rows[:0], page.data.sketch if settings["source"] == "draw" else None)
    select_rows = page.playback.select_tracked_rows
    return replace(fit, tracked_rows=rows[select_rows(get_fitted_data(fit)[0])]) if select_rows else fit


def get_fitted_data(fit: Fit) -> tuple[Any, np.ndarray | None]:
    """Return `X` and `y` for `fit.fitted_rows`. `y` is None for an unsupervised model."""
    return fit.dataset.everything if len(fit.fitted_rows) == fit.dataset.X.shape[0] else fit.dataset.training

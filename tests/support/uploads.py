"""Fits of an uploaded table, built from settings as in the app."""

import numpy as np
import pandas as pd

from bayes_core.data.tables import read_source
from bayes_ui.app import plan
from bayes_ui.forms.form import Form, FormState


def make_customers(n_rows=2_000):
    """Churn is rare. It rises with high minutes, which the charge duplicates, and with four or more calls."""
    rng = np.random.default_rng(0)
    minutes, calls = rng.normal(180, 50, n_rows).round(1), rng.poisson(1.8, n_rows)
    logits = -3.5 + 0.004 * np.maximum(minutes - 200, 0) ** 2 + 3 * (calls >= 4) + 1.5 * (minutes < 110)
    income = np.where(rng.random(n_rows) < 0.2, np.nan, rng.normal(50_000, 15_000, n_rows).round())
    frame = pd.DataFrame({"income": income, "region": rng.choice(["north", "south", "west"], n_rows)})
    churn = np.where(logits + rng.logistic(size=n_rows) > 0.5, "yes", "no")
    return frame.assign(churn=churn, minutes=minutes, charge=(0.17 * minutes).round(2), calls=calls)


def fill_upload_form(page, frame, **settings):
    """Return the source, and a form with its data controls resolved."""
    source, form = read_source(frame.to_csv(index=False).encode(), "table.csv"), Form(FormState())
    form.form_state.queue_changes(settings)
    form.use_data("table", page.data.upload_defaults, public=False)
    form.values["source"] = "upload"
    for control in page.preprocessing.build_controls(source):
        form.resolve_value(control, about_data=True)
    return source, form


def fit_upload(page, frame, **settings):
    """Return the fit and its form. Settings of controls in Results stay pending."""
    source, form = fill_upload_form(page, frame, **settings)
    dataset = page.preprocessing.build_recipe(source, form.values).prepare(source)
    form.add_defaults(page.model.get_dataset_defaults(dataset) if page.model.get_dataset_defaults else {})
    for control in *page.model.controls, *plan.build_algorithm_controls(page):
        form.resolve_value(control)
    for control in page.playback.build_view_controls(dataset, form.values):
        form.resolve_value(control, about_data=True)
    fit = plan.plan_fit(page, dataset, form.values, form.values["methods"][0], racing=False)
    fit.estimator.fit(*plan.get_fitted_data(fit))
    return fit, form

"""Bayescope's entry point. Start it with `streamlit run app.py`."""

import streamlit as st

from bayes_core.i18n import tr
from bayes_ui import startup
from bayes_ui.app.navigation import Model, run_navigation
from bayes_ui.playback import routes
from pages.home import show_home

MODELS = (
    Model(
        "pages.gaussian_mixture",
        tr("Gaussian mixture"),
        tr("Find clusters in measurements, and see how sure each one is."),
    ),
    Model("pages.poisson_mixture", tr("Poisson mixture"), tr("Split counts into groups that have different rates.")),
    Model(
        "pages.latent_class",
        tr("Latent classes"),
        tr("Cluster survey answers: numbers, ratings and categories together."),
    ),
    Model("pages.lda", tr("Topics (LDA)"), tr("Turn English or Japanese documents into topics that you can name.")),
    Model(
        "pages.logistic_regression",
        tr("Logistic regression"),
        tr("Classify with a boundary that knows what it does not know."),
    ),
    Model("pages.linear_regression", tr("Linear regression"), tr("Predict a number, and see what drives it.")),
    Model("pages.count_regression", tr("Count regression"), tr("Predict counts or rates, such as visits or claims.")),
    Model("pages.svm", tr("SVM"), tr("Watch a solver find the widest margin between classes.")),
    Model(
        "pages.binomial_beta_poisson", tr("Binomial-Beta-Poisson"), tr("Meet Gibbs sampling, one variable at a time.")
    ),
)
_PRELOADED_MODULES = ["bayes_ui.app.shell", *(model.module for model in MODELS), "bayes_ui.diagnostics"]


def main() -> None:
    run_navigation(MODELS, show_home)


app = st.App(main, routes=routes.build_routes(), lifespan=startup.build_lifespan(_PRELOADED_MODULES))

"""Sentences on the model that a mixture page fitted, and its offer of the latent class page."""

from collections.abc import Iterator
from typing import Any

from bayes_core.data import columns
from bayes_core.data.dataset import Dataset, Source
from bayes_core.i18n import format_quoted_list, tr
from bayes_core.models.mixture.stability import N_RESAMPLES, N_SEARCHES
from bayes_ui.app.page import Fit
from bayes_ui.forms.controls import Settings
from bayes_ui.rendering.blocks import Block, Notice, PageLink, Paragraph


def describe_gaussian(fit: Fit) -> str:
    covariances = {
        "full": tr("Each has its own full covariance."),
        "pooled": tr("Their covariances are shrunk towards a common one."),
        "tied": tr("They share one covariance."),
        "diag": tr("Within each, the columns are uncorrelated."),
    }
    df = fit.estimator.tail_degrees_of_freedom_
    tails = tr(t"The clusters are Student's t with {df or 0:g} degrees of freedom, which allows for outliers.")
    return f"{tails if df else tr('The clusters are Gaussian.')} {covariances[fit.estimator.covariance_type]}"


def describe_counts(fit: Fit) -> str:
    estimator, exposure = fit.estimator, getattr(fit.dataset.recipe, "exposure", "")
    overdispersed = tr("The counts of a cluster are negative binomial, so they vary more than Poisson counts.")
    sentences = [tr("The counts of a cluster are Poisson.") if estimator.family_ == "poisson" else overdispersed]
    if inflated := [name for name, flag in zip(fit.dataset.columns, estimator.zero_inflated_, strict=False) if flag]:
        sentences.append(tr(t"Every cluster has the same share of extra zeros in {format_quoted_list(inflated)}."))
    return " ".join(sentences + [tr(t"Rates are per unit of “{exposure}”.")] * bool(exposure))


def describe_preprocessing(dataset: Dataset) -> str:
    recipe: Any = dataset.recipe
    logged = [name for name, column in zip(dataset.columns, recipe.columns, strict=False) if column in recipe.skewed]
    sentences = [tr(t"Skewed columns entered as {format_quoted_list(logged, 50)}.")] if logged else []
    return " ".join(sentences + [tr("Any missing values were integrated out.")] * recipe.keep_missing)


def describe_stability(fit: Fit, diagnosis: Any) -> str:
    if not (
        figures := [
            value for finding in diagnosis.verdict.findings if finding.aspect for value in finding.figures.values()
        ]
    ):
        return ""
    return tr(
        t"The fit started from the best mode that a search found. Over {N_SEARCHES} independent searches, and over "
        t"{N_RESAMPLES} bootstrap samples, the lowest mean Jaccard index of a cluster was {min(figures):.2f}."
    )


def offer_latent_classes(source: Source, settings: Settings) -> Iterator[Block]:
    """Yield a link to the latent class page, if an upload has categories or ratings that this page leaves out."""
    if settings["source"] != "upload":
        return
    unused = [name for name in columns.suggest_mixed_columns(source) if name not in settings["columns"]]
    if names := [name for name in unused if columns.is_categorical(source, name)]:
        text = tr(t"This page leaves out categories and ratings, such as {format_quoted_list(names, 3)}.")
        link = PageLink(tr("Cluster by them too"), "latent-class", {"n_components": settings.get("n_components", 3)})
        yield Notice(Paragraph(text, "aside"), [link])

"""The controls of the additive model, and the sentence that states what it selected."""

from bayes_core.data.labelled import LabelledRecipe, get_labelled_recipe
from bayes_core.features.terms import Terms
from bayes_core.i18n import format_count, format_list, format_quoted_list, quote_text, tr
from bayes_ui.app.page import Fit
from bayes_ui.forms.controls import Choice, Settings

_MAX_ADDITIVE_FEATURES = 300

FLEXIBILITY = Choice(
    "flexibility",
    tr("Terms"),
    "interactions",
    tr("What the model may add to a straight line for each column, where the training rows support it."),
    options={"straight": tr("Straight lines"), "curves": tr("Curves"), "interactions": tr("Curves and interactions")},
    visible_if=lambda settings: settings["basis"] == "additive",
)


def get_default_basis(settings: Settings) -> str:
    """Return the additive model for an upload, and the textbook's linear model for other or very wide data."""
    is_suitable = settings["source"] == "upload" and len(settings.get("features", ())) <= _MAX_ADDITIVE_FEATURES
    return "additive" if is_suitable else "linear"


def list_additive_terms(terms: Terms, recipe: LabelledRecipe) -> tuple[list[str], list[tuple[str, str]]]:
    """Return the features that have a curve in `terms`, and the pairs that interact, in order of selection."""
    if terms.basis is None:
        return [], []
    owners = [feature for feature, columns in recipe.feature_slices.items() for _ in range(columns.start, columns.stop)]
    pairs = dict.fromkeys((owners[first], owners[second]) for first, second in terms.basis.interacting_columns)
    return [owners[column] for column in terms.basis.curved_columns], list(pairs)


def describe_additive_terms(terms: Terms, recipe: LabelledRecipe) -> str:
    """Return one sentence that names the first curves and interactions in `terms`, from `fit_additive_terms`."""
    curved, pairs = list_additive_terms(terms, recipe)
    if not curved and not pairs:
        return tr("The model has a straight line for each column, shrunk towards no effect.")
    curves = format_quoted_list(curved, 2) if curved else ""
    if not pairs:
        return tr(t"The model has a curve for {curves}, and no interaction. Other effects are straight.")
    interactions = format_list([" × ".join(map(quote_text, pair)) for pair in pairs], 2)
    if not curved:
        return tr(t"The model has straight effects, and these interactions: {interactions}.")
    return tr(t"The model has a curve for {curves}, and these interactions: {interactions}.")


def describe_additive_method(fit: Fit) -> str:
    """Return the methods paragraph's sentences on an estimator with `features` and `terms_`, if it is additive."""
    if fit.estimator.features != "additive":
        return ""
    text = tr("The prior variance of each group of terms was estimated from the training rows by empirical Bayes.")
    if fit.estimator.flexibility != "straight":
        curved, pairs = list_additive_terms(fit.estimator.terms_, get_labelled_recipe(fit.dataset))
        counts = format_count(len(curved), "smooth term"), format_count(len(pairs), "pairwise interaction")
        text += " " + tr(t"Forward selection by approximate Bayes factors added {counts[0]} and {counts[1]}.")
    return text + " " + tr("The intervals are conditional on these choices.")

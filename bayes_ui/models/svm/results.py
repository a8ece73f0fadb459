"""The SVM's Results tab, in the data's original units."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from bayes_core.base.estimator import select_evenly_spaced
from bayes_core.data.labelled import get_labelled_recipe
from bayes_core.evaluation.classification import compute_class_scores
from bayes_core.i18n import quote_text, tr
from bayes_core.models.svm import SVM
from bayes_core.models.svm.decision_function import list_class_pairs
from bayes_ui.app.page import Fit
from bayes_ui.models.classification.pilot import get_pilot
from bayes_ui.models.classification.results import build_class_table, build_classifier_blocks
from bayes_ui.models.supervised.effects import OutcomeScale, build_effect_blocks, build_effect_table, get_explainer
from bayes_ui.models.svm.controls import KERNEL_NAMES
from bayes_ui.rendering.blocks import Block, Button, Heading, Metrics, Notice, Paragraph, Table

_MAX_LISTED_VECTORS, _MAX_SCORED_ROWS = 1_000, 5_000
_VECTORS_AT_FULL_EFFORT = 1_000


def build_results(fit: Fit) -> Iterator[Block]:
    svm, recipe = fit.estimator, get_labelled_recipe(fit.dataset)
    is_weighted, pilot = svm.class_weight is not None, get_pilot(fit.dataset)
    effort = 1 if svm.kernel == "linear" else min(_VECTORS_AT_FULL_EFFORT / max(len(svm.support_), 1), 1)
    get_explainer(fit, partial(_compute_hinge_scores, svm) if len(recipe.classes) == 2 else None, effort)
    if is_weighted:
        text = tr("Each class has the same total weight, so a rare class is found at the price of more false alarms.")
        yield Notice(Paragraph(text, "aside"), [Button(tr("Weigh rows equally"), {"class_weight": "none"})])
    if svm.kernel != "poly" and pilot and pilot.is_nonlinear:
        text = tr(
            "The training rows show curves or interactions, which the RBF kernel follows and a linear one cannot."
        )
        buttons = [Button(tr("Use the RBF kernel"), {"kernel": "rbf"})] if svm.kernel == "linear" else []
        yield Notice(Paragraph(text, "aside"), buttons)
    scales = [_build_scale(fit, index) for index in range(len(recipe.classes))]
    loss = tr("hinge loss") if len(recipe.classes) == 2 else tr("error rate")
    explained = yield from build_classifier_blocks(
        fit, lambda index: build_effect_blocks(fit, scales[index], loss=loss)
    )

    yield Heading(tr("The boundary"))
    yield _build_metrics(fit)
    margin = tr("a hard margin") if np.isinf(svm.C_) else tr(t"a soft margin with C = {svm.C_:.3g}")
    kernel = tr(t"{KERNEL_NAMES[svm.kernel]} kernel") + ("" if svm.kernel == "linear" else f" (γ = {svm.gamma_:.3g})")
    yield Paragraph(
        tr(
            t"{kernel} and {margin}. Only the support vectors shape the boundary. Those counted as inside the margin "
            t"include any on the wrong side. The dual objective is {svm.dual_:,.6g} and the primal {svm.primal_:,.6g}."
        )
    )
    yield build_effect_table(fit, scales[explained])
    yield from build_class_table(fit)
    classes, units = recipe.classes, tr("the kernel's feature space")
    pair_names = [tr(t"{classes[i]} against {classes[j]}") for i, j in list_class_pairs(len(classes))]
    if svm.kernel == "linear":
        yield _build_weights_table(fit, pair_names)
        units = tr("standard deviations") if recipe.scale else tr("your own units")
    margins = pd.DataFrame({tr("Classes"): pair_names, tr("Margin width"): 2 * svm.margin_})
    yield Table(tr("Margins"), margins, tr(t"From one margin to the other, 2/‖w‖, in {units}."))
    yield _build_support_table(fit)


def _compute_hinge_scores(svm: SVM, X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return each row's negative weighted hinge loss, which responds to weak columns that the error rate misses."""
    return np.asarray(svm.class_weight_[y] * np.minimum((2 * y - 1) * svm.decision_function(X) - 1, 0))


def _build_scale(fit: Fit, index: int) -> OutcomeScale:
    """An SVM has no probabilities, so its effects are on the share of rows that fall on one class's side."""

    def predict_draws(X: np.ndarray) -> np.ndarray:
        return np.asarray(compute_class_scores(fit.estimator, X).argmax(axis=1) == index, dtype=float)[None]

    name = get_labelled_recipe(fit.dataset).classes[index]
    noun, title = tr(t"the share of rows predicted “{name}”"), tr(t"Predicted {quote_text(name, 20)}")
    return OutcomeScale(noun, title, predict_draws, True, index)


def _build_metrics(fit: Fit) -> Metrics:
    assert fit.dataset.y is not None
    svm, n_rows, n_inside = fit.estimator, len(fit.fitted_rows), int(fit.estimator.inside_margin_.sum())
    rows = fit.fitted_rows[select_evenly_spaced(n_rows, _MAX_SCORED_ROWS)]
    label = tr("Training accuracy") if len(rows) == n_rows else tr(t"Training accuracy (of {len(rows):,} rows)")
    return Metrics(
        {
            tr("Support vectors"): tr(t"{len(svm.support_):,} of {n_rows:,}"),
            tr("On the margin"): f"{len(svm.support_) - n_inside:,}",
            tr("Inside the margin"): f"{n_inside:,}",
            label: f"{svm.score(fit.dataset.X[rows], fit.dataset.y[rows]):.1%}",
        }
    )


def _build_weights_table(fit: Fit, pair_names: list[str]) -> Table:
    recipe, svm = get_labelled_recipe(fit.dataset), fit.estimator
    weights = svm.coef_ / np.array(recipe.scales)
    frame = pd.DataFrame([*weights.T, svm.intercept_ - weights @ np.array(recipe.centres)], columns=pair_names)
    frame.insert(0, tr("Feature"), [*recipe.columns, tr("Intercept")])
    caption = tr(
        "Per unit of your own columns. The weighted sum is above 0 for the class named first, and ±1 on the margins."
    )
    return Table(tr("Weights"), frame, caption)


def _build_support_table(fit: Fit) -> Table:
    svm, dataset, recipe = fit.estimator, fit.dataset, get_labelled_recipe(fit.dataset)
    indices = np.lexsort((svm.support_, svm.inside_margin_))[:_MAX_LISTED_VECTORS]
    source_rows = dataset.rows[fit.fitted_rows[svm.support_[indices]]]
    columns = {
        tr("Row"): [dataset.source.get_row_number(row) for row in source_rows.tolist()],
        tr("Class"): np.repeat(recipe.classes, svm.n_support_)[indices],
        tr("Place"): np.where(svm.inside_margin_[indices], tr("Inside the margin"), tr("On the margin")),
        "α": np.abs(svm.dual_coef_[:, indices]).max(axis=0),
    }
    names = [tr(t"{name} (feature)") if name in columns else name for name in recipe.columns]
    features = pd.DataFrame(recipe.to_original_units(svm.support_vectors_[indices]), columns=names)
    captions = [tr("Rows are numbered as in your data.")]
    if len(recipe.classes) > 2:
        captions.append(tr("α is a row's largest against any other class."))
    if len(indices) < len(svm.support_):
        captions.append(tr(t"These are the first {len(indices):,} of {len(svm.support_):,}."))
    return Table(tr("Support vectors"), pd.DataFrame(columns).join(features), " ".join(captions), contains_rows=True)

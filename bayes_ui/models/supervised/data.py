"""The controls that select an outcome and its features, and the notices that question the choice."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayes_core.data.columns import describe_columns
from bayes_core.data.dataset import Dataset, Source
from bayes_core.data.frequencies import get_tabulated_columns
from bayes_core.data.labelled import MISSING_CATEGORY, LabelledRecipe, get_labelled_recipe
from bayes_core.data.outcome_guess import guess_outcome, list_outcome_kinds, suggest_predictors
from bayes_core.evaluation.decisions import find_class_of_interest
from bayes_core.i18n import format_count, quote_text, tr
from bayes_ui.app.page import PreprocessingSpec
from bayes_ui.forms.controls import Choice, Choices, Control, Flag, Settings, to_options
from bayes_ui.forms.frequency import build_frequency_control
from bayes_ui.rendering.blocks import Block, Button, Notice, PageLink, Paragraph, Shortcut, Table

_MAX_ALTERNATIVES = 3
_PAGES = {
    "class": ("logistic-regression", tr("logistic regression"), tr("holds classes")),
    "number": ("linear-regression", tr("linear regression"), tr("holds numbers")),
    "count": ("count-regression", tr("count regression"), tr("holds counts")),
}


def build_preprocessing(outcome: str, *, reference: bool = True) -> PreprocessingSpec:
    """Return the preprocessing of a page whose `outcome` is "class", "number" or "count".

    With `reference`, each categorical column drops one category. Generated data must have its outcome last.
    """
    form = OutcomeForm(outcome, reference)
    return PreprocessingSpec(
        build_controls=form.build_controls,
        build_recipe=form.build_recipe,
        build_preview=_build_preview,
        build_notices=form.build_notices,
        build_summary=_build_summary,
        describe_dataset=_describe_dataset,
    )


@dataclass(frozen=True)
class OutcomeForm:
    """The parts of `build_preprocessing` that depend on the kind of outcome."""

    outcome: str
    reference: bool = True

    def build_controls(self, source: Source) -> Sequence[Control]:
        columns, is_upload = _list_columns(source), source.content is not None
        is_generated = not is_upload and not source.credit

        def get_default_label(settings: Settings) -> str:
            if is_generated:
                return str(source.frame.columns[-1])
            return guess_outcome(source, self.outcome, (settings["frequency"],)).name

        def get_default_features(settings: Settings) -> tuple[str, ...]:
            if settings["frequency"]:
                names = get_tabulated_columns(source, settings["frequency"])
            else:
                names = tuple(columns) if is_generated else suggest_predictors(source, settings["label"])
            return tuple(name for name in names if name not in (settings["label"], settings.get("exposure")))

        visibility: dict[str, Any] = {"private": True, "advanced": is_generated}
        for_uploads: dict[str, Any] = {"advanced": True, "visible_if": lambda settings: is_upload}
        frequency = build_frequency_control(source)
        labels = (
            columns if get_default_label({"frequency": frequency.default}) else {"": tr("Choose a column"), **columns}
        )
        label_help, features_help = tr("The column to predict."), tr("The columns to predict it from.")
        impute_help = tr("Keeps rows with missing features. The filled values come from the training rows.")
        merge_help, ask_help = tr("Reads “Yes”, “yes” and “YES ” as one value."), tr("When the guess is weak.")
        return [
            frequency,
            Choice("label", tr("Outcome"), get_default_label, label_help, options=labels, **visibility),
            *([_build_exposure_control(source, visibility)] if self.outcome == "count" else []),
            Choices("features", tr("Features"), get_default_features, features_help, options=columns, **visibility),
            Flag("scale", tr("Standardise numbers"), True, tr("Gives each a mean of 0 and an sd of 1."), advanced=True),
            Flag("hold_out", tr("Hold out a fifth"), True, tr("Keeps rows back, to test the fit."), advanced=True),
            Flag("impute", tr("Fill in missing values"), is_upload, impute_help, advanced=True, omit_default=True),
            Flag("merge_spellings", tr("Merge spellings"), True, merge_help, **for_uploads),
            Flag("ask_outcome", tr("Ask about the outcome"), True, ask_help, **for_uploads),
        ]

    def build_recipe(self, source: Source, settings: Settings) -> LabelledRecipe:
        label, frequency, exposure = settings["label"], settings.get("frequency", ""), settings.get("exposure", "")
        return LabelledRecipe(
            label,
            tuple(feature for feature in settings["features"] if feature not in (label, frequency, exposure)),
            settings["scale"],
            settings["hold_out"],
            self.reference,
            settings["merge_spellings"],
            frequency=frequency,
            outcome=self.outcome,
            exposure=exposure,
            impute=settings["impute"],
            blank_is_class=self.outcome == "class" and source.content is not None,
        )

    def build_notices(self, source: Source, settings: Settings) -> Iterator[Block]:
        """Yield a link if an upload's outcome belongs on another page, or a question if it is a weak guess."""
        if source.content is None:
            return
        label, guess = settings["label"], guess_outcome(source, self.outcome, (settings["frequency"],))
        kinds = list_outcome_kinds(source, label) if label else ()
        is_natural = bool(kinds) and (kinds[0] == "class") == (self.outcome == "class")
        if kinds and (self.outcome not in kinds or (label != guess.name and not is_natural)):
            text = tr(t"{quote_text(label)} {tr(_PAGES[kinds[0]][2])}, which another page predicts.")
            yield Notice(Paragraph(text, "info"), [_build_link(label, kinds[0])])
        elif label == guess.name and settings["ask_outcome"] and not (guess.is_confident and is_natural):
            buttons: list[Button | PageLink] = [Button(tr("Yes"), {"ask_outcome": False})] if label else []
            if (best := guess.overall) and (self.outcome not in best.kinds or (best.name == label and not is_natural)):
                buttons.append(_build_link(best.name, best.kinds[0]))
            for other in guess.candidates[1 : 2 + _MAX_ALTERNATIVES - len(buttons)]:
                buttons.append(Button(tr(t"Predict {quote_text(other.name, 24)}"), {"label": other.name}))
            if buttons:
                text = tr(t"Is {quote_text(label, 40)} the outcome?") if label else tr("No column suits this page.")
                yield Notice(Paragraph(text, "info"), buttons)


def _list_columns(source: Source) -> dict[str, str]:
    return to_options([name for name, column in describe_columns(source).items() if column.kind != "empty"])


def _build_link(column: str, kind: str) -> PageLink:
    url_path, title, _ = _PAGES[kind]
    settings = {"label": column, "ask_outcome": False}
    return PageLink(tr(t"Predict {quote_text(column, 24)} with {tr(title)}"), url_path, settings)


def _build_exposure_control(source: Source, visibility: dict[str, Any]) -> Choice:
    numbers = [name for name, column in describe_columns(source).items() if column.kind in ("number", "count")]
    default = next((name for name in numbers if name.casefold() == "exposure"), "")
    help_text = tr("The time, area or population over which each count was taken.")
    options = {"": tr("None: the same for every row"), **to_options(numbers)}
    return Choice("exposure", tr("Exposure"), default, help_text, options=options, **visibility)


def _build_summary(dataset: Dataset, settings: Settings) -> Iterator[Block]:
    recipe, y = get_labelled_recipe(dataset), dataset.y
    assert y is not None
    if len(recipe.classes) == 2:
        rare = find_class_of_interest(y)
        detail = tr(t"{np.mean(y == rare):.1%} of the rows are {quote_text(recipe.classes[rare])}.")
    elif recipe.classes:
        detail = tr(t"It has {len(recipe.classes)} classes.")
    else:
        detail = tr(t"It runs from {y.min():,.6g} to {y.max():,.6g}.")
    features = format_count(len(recipe.features), "column")
    text = tr(t"Predicting {quote_text(recipe.label)} from {features}. {detail}")
    control = Choice("label", tr("Predict"), recipe.label, options=_list_columns(dataset.source), private=True)
    yield Notice(Paragraph(text), [Shortcut(control)])


def _describe_dataset(dataset: Dataset) -> str:
    recipe = get_labelled_recipe(dataset)
    text = tr(t"The outcome was {quote_text(recipe.label)}, with {format_count(len(recipe.features), 'predictor')}.")
    if recipe.incomplete:
        text += " " + tr("Missing numbers were replaced by the training median, with an indicator column.")
    if any(MISSING_CATEGORY in categories for categories in recipe.categories):
        text += " " + tr("Missing categories were treated as a category.")
    return text


def _build_preview(dataset: Dataset, settings: Settings) -> Iterator[Block]:
    """Yield the Data tab's tables of class counts and column scaling."""
    recipe = get_labelled_recipe(dataset)
    if dataset.y is not None and recipe.classes:
        counts = {
            title: np.bincount(dataset.y[rows & (dataset.y >= 0)], minlength=len(recipe.classes))
            for title, rows in {tr("Training rows"): ~dataset.held_out, tr("Held-out rows"): dataset.held_out}.items()
        }
        yield Table(tr("Classes"), pd.DataFrame({tr("Class"): recipe.classes, **counts}))
    scaling = {tr("Column"): recipe.column_labels, tr("Minus"): recipe.centres, tr("Divided by"): recipe.scales}
    caption = tr("Means, sds, medians and categories come from the training rows alone.")
    yield Table(tr("What the model sees"), pd.DataFrame(scaling), caption)

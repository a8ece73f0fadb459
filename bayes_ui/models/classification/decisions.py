"""The threshold of a two-class model: its control, its consequences, and the estimator parameter that exports it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayes_core.base.estimator import select_evenly_spaced
from bayes_core.data.labelled import get_labelled_recipe
from bayes_core.evaluation.classification import Evaluation, compute_class_scores, count_confusion
from bayes_core.evaluation.decisions import Ranking, find_class_of_interest
from bayes_core.i18n import quote_text, tr
from bayes_ui.app.page import Fit
from bayes_ui.forms.controls import Control, Number, Settings
from bayes_ui.models.classification import charts
from bayes_ui.models.supervised.cache import compute_once
from bayes_ui.models.supervised.effects import format_number
from bayes_ui.rendering.blocks import Block, Button, Heading, Notice, Paragraph, Row

_MAX_TUNING_ROWS = 20_000
_MAX_DECISION_VALUE = 3.0


@dataclass(frozen=True)
class Threshold:
    """The conversion between the control, which is about the class of interest, and the estimator's `threshold`.

    The control is a percentage if the estimator has probabilities, and otherwise a decision value.
    """

    fit: Fit

    @property
    def class_index(self) -> int:
        assert self.fit.dataset.y is not None
        return find_class_of_interest(self.fit.dataset.y)

    @property
    def is_probability(self) -> bool:
        return hasattr(self.fit.estimator, "predict_proba")

    @property
    def neutral_value(self) -> float:
        return 50.0 if self.is_probability else 0.0

    @property
    def control(self) -> Number:
        name = quote_text(get_labelled_recipe(self.fit.dataset).classes[self.class_index], 30)
        saved, scale = self.fit.estimator.threshold, 100 if self.is_probability else 1
        default = self.neutral_value if saved is None else round(self._mirror(scale * saved), 6)
        if self.is_probability:
            label = tr(t"Predict {name} from this probability (%)")
            return Number("threshold", label, default, low=0.0, high=100.0, step=0.5)
        label, high = tr(t"Predict {name} from this decision value"), _MAX_DECISION_VALUE
        return Number("threshold", label, default, low=-high, high=high, step=0.05)

    @property
    def value(self) -> float:
        return float(self.fit.settings.get("threshold", self.control.default))

    def to_parameter(self, value: float) -> float | None:
        if value == self.neutral_value:
            return None
        return round(self._mirror(value) / (100 if self.is_probability else 1), 9)

    def predict(self, scores: np.ndarray) -> np.ndarray:
        """Return the class indices that the exported estimator predicts, given `compute_class_scores`."""
        parameter = self.to_parameter(self.value)
        return np.asarray(scores.argmax(axis=1) if parameter is None else scores[:, 1] >= parameter, dtype=np.intp)

    def suggest_value(self) -> float:
        """Return the value with the best F1 score on the training rows, so that held-out figures stay fair."""
        fit, control = self.fit, self.control
        assert fit.dataset.y is not None
        rows = fit.fitted_rows[select_evenly_spaced(len(fit.fitted_rows), _MAX_TUNING_ROWS)]
        if not (is_positive := fit.dataset.y[rows] == self.class_index).any():
            return self.neutral_value
        scores = compute_class_scores(fit.estimator, fit.dataset.X[rows])[:, self.class_index]
        best = Ranking.from_scores(is_positive, scores).find_best_threshold() * (100 if self.is_probability else 1)
        return round(float(np.clip(round(best / control.step) * control.step, control.low, control.high)), 6)

    def _mirror(self, value: float) -> float:
        return value if self.class_index == 1 else 2 * self.neutral_value - value


def get_decision_parameters(fit: Fit, resolve_value: Callable[[Control], Any]) -> Settings:
    """Return the estimator parameters for the user's threshold."""
    if len(fit.estimator.classes_) != 2:
        return {}
    threshold = Threshold(fit)
    return {"threshold": threshold.to_parameter(resolve_value(threshold.control))}


def build_decision_blocks(fit: Fit, result: Evaluation, ranking: Ranking) -> Iterator[Block]:
    """Yield the threshold control of a two-class `fit`, and what it does to the held-out rows."""
    threshold, names = Threshold(fit), get_labelled_recipe(fit.dataset).classes
    index, name = threshold.class_index, names[threshold.class_index]
    yield Heading(tr(t"Which rows to flag as {quote_text(name)}"))
    hint = tr("A lower threshold finds more of them, with more false alarms. The export's predicted class follows it.")
    yield Row([threshold.control, Paragraph(hint, "aside")])
    confusion = count_confusion(result.labels, threshold.predict(result.scores), 2)
    found, present, false_alarms = confusion[index, index], confusion[index].sum(), confusion[1 - index, index]
    text = tr(t"This finds {found:,} of the {present:,} held-out rows of {quote_text(name)} ({found / present:.0%}).")
    text += " " + tr(
        t"It raises {false_alarms:,} false alarm.", t"It raises {false_alarms:,} false alarms.", false_alarms
    )
    if threshold.is_probability and threshold.value == threshold.neutral_value:
        text += " " + tr("It is the best rule if a miss and a false alarm cost the same.")
    elif threshold.is_probability and 0 < threshold.value < 100:
        ratio = 100 / threshold.value - 1
        text += " " + tr(
            t"It is the best rule if a miss costs {format_number(ratio, 3)} times what a false alarm does."
        )
    suggested = compute_once(fit, "suggested threshold", threshold.suggest_value)
    label = tr(t"Balance precision and recall ({suggested:g}{'%' if threshold.is_probability else ''})")
    yield Notice(Paragraph(text), [Button(label, {"threshold": suggested})] if suggested != threshold.value else [])
    flagged_share = confusion[:, index].sum() / confusion.sum()
    gains, lift = (
        build(ranking, name, index, flagged_share) for build in (charts.build_gains_chart, charts.build_lift_chart)
    )
    yield Row([charts.build_confusion_chart(confusion, names), gains, lift])

"""Labelled quantities, findings and posterior predictive checks of a fitted logistic regression."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from scipy.special import softmax

from bayes_core.base.estimator import select_evenly_spaced
from bayes_core.base.findings import Finding, PredictiveCheck
from bayes_core.base.protocols import Draws
from bayes_core.base.quantity import Quantity
from bayes_core.evaluation.residual_patterns import check_residual_patterns
from bayes_core.i18n import tr
from bayes_core.models.logistic.base import BaseLogisticRegression

_N_REPLICATES, _MAX_CHECKED_ROWS, _MAX_CHECKED_CLASSES = 200, 5_000, 4


class DiagnosticsMixin(BaseLogisticRegression):
    """The diagnostic methods of `LogisticRegression`."""

    features: str
    flexibility: str

    def extract_quantities(self, draws: Draws, columns: Sequence[str]) -> dict[str, np.ndarray]:
        """Return each class's coefficients and intercept minus the first class's, in `column_units` if given."""
        reference, *classes = self.class_names or [f"class {label}" for label in self.classes_]
        coef, intercept = draws["coef"], draws["intercept"]
        if self.column_units is not None:
            coef, intercept = self.terms_.convert_units(coef, intercept, *np.transpose(self.column_units))
        quantities: dict[str, np.ndarray] = {}
        for c, name in enumerate(classes, 1):
            for term, values in zip(self.terms_.names(columns), np.moveaxis(coef, 2, 0), strict=True):
                key = Quantity("coef", "{0}: {1} against {2}", columns=(term, name, reference))
                quantities[key] = values[:, c] - values[:, 0]
            if self.terms_.intercept:
                key = Quantity("intercept", "Intercept: {0} against {1}", columns=(name, reference))
                quantities[key] = intercept[:, c] - intercept[:, 0]
        return quantities

    def check_fit(self, others: Sequence[Self], X: Any, y: Any = None) -> list[Finding]:
        """Report complete separation of the training rows."""
        sentence = tr(
            "The boundary separates the fitted rows without a mistake. The data then give its direction but not its "
            "steepness, so the sizes of the coefficients depend on the prior."
        )
        is_separated = (self.predict_labels(X) == self._encode_labels(y)).all()
        return [Finding(healthy=True, sentence=sentence)] if is_separated else []

    def compute_truth_errors(self, X: Any, truth: Mapping[str, np.ndarray]) -> dict[str, float]:
        if "labels" not in truth:
            return {}
        return {"Share of rows in the wrong class": float(np.mean(self.predict_labels(X) != truth["labels"]))}

    def run_predictive_checks(
        self, X: Any, y: Any, columns: Sequence[str], rng: np.random.Generator
    ) -> list[PredictiveCheck]:
        """Compare the accuracy and the residual patterns of `y` with those of labels replicated from the posterior."""
        X, draws = self._validate_rows(X), self.get_weight_draws(_N_REPLICATES)
        rows, labels = select_evenly_spaced(len(X), _MAX_CHECKED_ROWS), self._encode_labels(y)
        design, expected = self.terms_.build_design(X[rows]), np.zeros((len(self.classes_), len(rows)))
        # The most frequent classes. The residuals of two classes differ only in sign.
        checked = np.argsort(-np.bincount(labels + 1, minlength=len(expected) + 1)[1:], kind="stable")[:, None]
        checked = checked[: _MAX_CHECKED_CLASSES if len(expected) > 2 else 1]
        label_sets, residuals = [labels[rows]], []  # the observed labels, then the replicates
        for weights in draws:
            probabilities = softmax(weights @ design.T, axis=0)
            label_sets.append((probabilities[:-1].cumsum(axis=0) < rng.random(len(rows))).sum(axis=0))
            residuals.append((label_sets[-1] == checked) - probabilities[checked[:, 0]])
            expected += probabilities / len(draws)
        accuracy, p = (np.array(label_sets) == expected.argmax(axis=0)).mean(axis=1), expected[checked[:, 0]]
        accuracy_title = tr("Share of rows in their likeliest class")
        accuracy_advice = tr(
            "The model is surer, or less sure, than the data. Try another prior variance, or look for wrong labels."
        )
        advice = tr("Try polynomial or radial features, or more of them.")
        if self.features == "linear" or (self.features == "additive" and self.flexibility != "interactions"):
            advice = tr("Try the additive boundary, with curves and interactions.")
        all_residuals = np.array([(labels[rows] == checked) - p, *residuals])
        checks = check_residual_patterns(X[rows], all_residuals, p * (1 - p), columns, advice)
        if self.features == "additive":  # shrinkage makes it less sure of its own training rows by design
            return checks
        return [PredictiveCheck(accuracy_title, float(accuracy[0]), accuracy[1:], accuracy_advice), *checks]

"""The SVM's diagnostics, per-row export and serialisation."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from bayes_core.base.findings import Finding
from bayes_core.i18n import tr
from bayes_core.models.svm.dual import compute_relative_gap

# Snapshot keys: the fitted attributes without their trailing underscore.
_VECTOR_KEYS = ("support", "support_vectors", "n_support", "dual_coef", "inside_margin")
_MODEL_KEYS = ("classes", *_VECTOR_KEYS[:-1], "intercept", "inside_margin", "margin", "C", "gamma", "n_features_in")
_SOLVER_KEYS = ("n_iter", "objective", "converged", "finished", "primal", "dual", "kkt_violation")


class ReportingMixin(BaseEstimator):
    """The methods of `SVM` that report on its fitted attributes. `base.protocols` documents them."""

    @property
    def objective_name(self) -> str:
        return tr("Dual objective")

    def check_fit(self, others: Sequence[Self], X: Any, y: Any = None) -> list[Finding]:
        gap, violation = compute_relative_gap(self.primal_, self.dual_), self.kkt_violation_
        figures = {
            tr("Duality gap, as a share of the primal"): gap,
            tr("Worst KKT violation"): violation,
            tr("Tolerance for both"): self.tol,
        }
        title = tr("Distance from the optimum")
        details = tr(t"relative duality gap {gap:.1g}, worst KKT violation {violation:.1g}")
        if self.converged_:
            return [Finding(True, tr(t"The solver reached the optimum ({details})."), "", title, figures)]
        advice = "" if self.finished_ else tr("Run longer.") + " "
        advice += tr("Standardising the numbers or lowering C makes the problem easier.")
        if self.method == "smo":
            advice += " " + tr("QP copes better with hard problems.")
        return [Finding(False, tr(t"The solver stopped short of the optimum ({details})."), advice, title, figures)]

    def row_results(self, X: Any, names: Sequence[str] = ()) -> pd.DataFrame:
        classes, scores = np.array(list(names) or self.classes_), self._compute_scores(X)
        columns = {"Predicted class": classes[self._decide(scores)]}
        if len(classes) == 2:
            header = f"Decision value ({classes[1]} above {self.threshold or 0:g})"
            return pd.DataFrame(columns | {header: scores[:, 1]})
        return pd.DataFrame(columns | {f"Score for {name}": scores[:, k] for k, name in enumerate(classes)})

    def _list_snapshot_keys(self) -> list[str]:
        optional = {"coef": self.kernel == "linear", "class_weight": self.class_weight is not None}
        return [*_MODEL_KEYS, *_SOLVER_KEYS, *(key for key, is_present in optional.items() if is_present)]

    def snapshot(self) -> dict[str, np.ndarray]:
        arrays = {key: np.asarray(getattr(self, f"{key}_")) for key in self._list_snapshot_keys()}
        return arrays | {"classes": np.array(self.classes_.tolist())}  # a string dtype, not object

    @property
    def snapshot_holds_rows(self) -> bool:
        return bool(self.kernel != "linear")  # the linear kernel predicts from `coef_`, without the support vectors

    def snapshot_for_scoring(self) -> dict[str, np.ndarray]:
        arrays = self.snapshot()
        return arrays | {key: np.zeros_like(arrays[key]) for key in _VECTOR_KEYS if not self.snapshot_holds_rows}

    def restore(self, arrays: Mapping[str, np.ndarray]) -> Self:
        self.class_weight_ = np.ones(len(arrays["classes"]))
        for key in self._list_snapshot_keys():
            setattr(self, f"{key}_", arrays[key] if arrays[key].ndim else arrays[key].item())
        return self

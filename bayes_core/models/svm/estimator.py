"""The support vector machine as a scikit-learn classifier."""

import warnings
from collections.abc import Iterator, Mapping
from functools import partial
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.validation import check_is_fitted

from bayes_core import limits
from bayes_core.base.estimator import Estimator
from bayes_core.base.state import IterationOptions
from bayes_core.base.validation import validate_features, validate_labelled_data
from bayes_core.errors import InputError, Remedy
from bayes_core.i18n import tr
from bayes_core.models.svm import qp, smo
from bayes_core.models.svm.decision_function import DecisionFunction
from bayes_core.models.svm.kernels import KERNELS, Kernel
from bayes_core.models.svm.one_vs_one import OneVsOneProblem, Solve, SVMState
from bayes_core.models.svm.reporting import ReportingMixin
from bayes_core.models.svm.separability import check_separability

_PATH_FITS_PER_DECADE, _PATH_MIN_C = 6, 0.001
_PATH_MAX_FINITE_C = 1_000.0  # of a regularisation path that ends at C = ∞
_MAX_DEGREE = 10
_UPDATE_NAMES = {"qp": "newton", "smo": "pairs"}


class SVM(ClassifierMixin, ReportingMixin, Estimator[SVMState]):
    """Support vector classifier, one-vs-one.

    For each pair of classes, maximises Σα - ½ ΣΣ α_i α_j t_i t_j k(x_i, x_j) subject to Σ α_i t_i = 0 and 0 ≤ α ≤ C.

    Parameters
    ----------
    method : {"smo", "qp"}, default="smo"
        Sequential minimal optimisation, or CVXOPT's interior-point method.
    C : float, default=1.0
        The cost of a unit of slack. `inf` gives the hard margin.
    kernel : {"rbf", "linear", "poly"}, default="rbf"
    gamma : float or "scale", default="scale"
        The RBF and polynomial kernels' coefficient. See `compute_scale_gamma`.
    degree : int, default=3
        The polynomial kernel's degree, from 1 to 10.
    coef0 : float, default=1.0
        The polynomial kernel's non-negative constant.
    tol : float, default=1e-3
        The bound on the KKT violation and on the relative duality gap.
    cache_size : float, default=100
        The size of SMO's kernel row cache, in MB.
    sweep_C : bool, default=False
        Iterate over the regularisation path: each iteration is a whole fit, as C increases from 0.001 to `C`.
    max_iter : int, optional
        By default 300 for "qp" and 1,000 for "smo". With `sweep_C`, it applies to each fit.
    random_state : ignored
        Both methods are deterministic.
    class_weight : "balanced" or dict, optional
        Multiplies C for the rows of each class, by label. "balanced" gives every class the same total weight.
    threshold : float, optional
        With two classes, predict the second where `decision_function` is at least this, instead of above 0.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    class_weight_ : ndarray of shape (n_classes,)
    support_ : ndarray of shape (n_vectors,)
        The indices of the support vectors, grouped by class as in `sklearn.svm.SVC`.
    support_vectors_ : ndarray of shape (n_vectors, n_features)
    n_support_ : ndarray of shape (n_classes,)
    dual_coef_ : ndarray of shape (n_classes - 1, n_vectors)
    coef_ : ndarray of shape (n_pairs, n_features)
        For the linear kernel only.
    intercept_ : ndarray of shape (n_pairs,)
    inside_margin_ : ndarray of shape (n_vectors,)
        True where α = C times the class weight.
    margin_ : ndarray of shape (n_pairs,)
        1 / ‖w‖.
    C_, gamma_ : float
        The values used in the last iteration.
    dual_, primal_, kkt_violation_ : float
        The objectives and the maximum KKT violation of the last iteration.
    finished_ : bool
        Whether the solver terminated before it was stopped.
    converged_ : bool
        Whether it terminated within `tol` of the optimum.
    """

    default_iterations: ClassVar[Mapping[str, int]] = {"qp": 300, "smo": 1_000}
    samplers: ClassVar[frozenset[str]] = frozenset()
    bayesian: ClassVar[bool] = False

    def __init__(
        self,
        method: str = "smo",
        *,
        C: float = 1.0,
        kernel: str = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 1.0,
        tol: float = 1e-3,
        cache_size: float = 100,
        sweep_C: bool = False,
        max_iter: int | None = None,
        random_state: Any = None,
        class_weight: str | Mapping[Any, float] | None = None,
        threshold: float | None = None,
    ) -> None:
        self.method = method
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.tol = tol
        self.cache_size = cache_size
        self.sweep_C = sweep_C
        self.max_iter = max_iter
        self.random_state = random_state
        self.class_weight = class_weight
        self.threshold = threshold

    @property
    def score_name(self) -> str:  # type: ignore[override]
        return "accuracy" if self.class_weight is None else "class-weighted accuracy"

    @property
    def planned_iterations(self) -> int:
        return len(self._build_path_values()) - 1 if self.sweep_C else super().planned_iterations

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the classifier, with a `ConvergenceWarning` if it stops short of `tol`.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
        y : array-like of shape (n_rows,)

        Returns
        -------
        self
        """
        super().fit(X, y)
        if not self.converged_:
            finding = self.check_fit((), X, y)[0]
            warnings.warn(f"{finding.sentence} {finding.advice}", ConvergenceWarning, stacklevel=2)
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """Return the decision values.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)

        Returns
        -------
        ndarray of shape (n_rows,) or (n_rows, n_classes)
            For two classes, positive for `classes_[1]` and ±1 on the margins. Otherwise each class's votes, with
            ties broken by the decision values.
        """
        scores = self._compute_scores(X)
        return scores[:, 1] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> np.ndarray:
        """Return the predicted classes.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        class_indices = self.predict_labels(X)  # raises NotFittedError before `classes_` is read
        return self.classes_[class_indices]

    def predict_labels(self, X: Any) -> np.ndarray:
        """Return each row's predicted index into `classes_`, of shape (n_rows,)."""
        return self._decide(self._compute_scores(X))

    def held_out_scores(self, X: Any, y: Any = None) -> np.ndarray:
        """Return the class weight of each correctly classified row and 0 for the others, of shape (n_rows,)."""
        return self._score_predictions(self.predict_labels(X), y)

    def score_state(self, state: SVMState, X: Any, y: Any = None) -> np.ndarray:
        """Return `held_out_scores` under `state`. Callable during the fit."""
        scores = self.problem_.build_decision_function(state).compute_scores(np.asarray(X, dtype=np.float64))
        return self._score_predictions(self._decide(scores), y)

    @staticmethod
    def compute_scale_gamma(X: np.ndarray) -> float:
        """Return γ for `gamma="scale"`: 1 / the sum of the column variances, independent of the column means."""
        total_variance = float(X.var(axis=0).sum())
        return 1 / total_variance if total_variance > 1e-200 else 1.0

    def _compute_scores(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "support_")
        classes = np.repeat(np.arange(len(self.classes_)), self.n_support_)
        kernel, coef = self._build_kernel(), self.coef_ if self.kernel == "linear" else None
        function = DecisionFunction(kernel, self.intercept_, coef, self.support_vectors_, classes, self.dual_coef_)
        return function.compute_scores(validate_features(self, X, reset=False))

    def _decide(self, scores: np.ndarray) -> np.ndarray:
        return scores.argmax(axis=1) if self.threshold is None else (scores[:, 1] >= self.threshold).astype(np.intp)

    def _score_predictions(self, class_indices: np.ndarray, y: Any) -> np.ndarray:
        return np.where(self.classes_[class_indices] == np.asarray(y), self.class_weight_[class_indices], 0.0)

    def _compute_class_weights(self, class_indices: np.ndarray) -> np.ndarray:
        try:
            weights = compute_class_weight(self.class_weight, classes=self.classes_, y=self.classes_[class_indices])
        except (TypeError, ValueError) as error:
            raise InputError(tr(t"class_weight={self.class_weight!r} is invalid. {error}")) from None
        if not (np.isfinite(weights) & (weights > 0)).all():
            raise InputError(tr(t"class_weight must hold finite numbers above 0, not {self.class_weight!r}."))
        return np.asarray(weights)

    def _build_kernel(self) -> Kernel:
        return Kernel(self.kernel, float(self.gamma_), int(self.degree), float(self.coef0))

    def _validate_parameters(self) -> None:
        for name in ("C", "tol", "cache_size", *([] if self.gamma == "scale" else ["gamma"])):
            value = getattr(self, name)
            if not isinstance(value, Real) or not float(value) > 0 or (value == np.inf and name != "C"):
                raise InputError(tr(t"{name} must be a number above 0, not {value!r}."))
        if self.kernel not in KERNELS:
            raise InputError(tr(t"kernel must be one of {', '.join(KERNELS)}, not {self.kernel!r}."))
        if not isinstance(self.degree, Integral) or not 1 <= self.degree <= _MAX_DEGREE:
            raise InputError(tr(t"degree must be a whole number from 1 to {_MAX_DEGREE}, not {self.degree!r}."))
        if not isinstance(self.coef0, Real) or not 0 <= self.coef0 < np.inf:
            raise InputError(tr(t"coef0 must be 0 or more, or the problem has no single optimum, not {self.coef0!r}."))
        if self.threshold is not None and not (isinstance(self.threshold, Real) and np.isfinite(float(self.threshold))):
            raise InputError(tr(t"threshold must be None or a finite number, not {self.threshold!r}."))
        super()._validate_parameters()

    def _create_steps(self, X: Any, y: Any, rng: np.random.Generator, options: IterationOptions) -> Iterator[SVMState]:
        X, class_indices = validate_labelled_data(self, X, y)
        X = np.ascontiguousarray(X)
        self._check_limits(X)
        self.gamma_ = self.compute_scale_gamma(X) if self.gamma == "scale" else float(self.gamma)
        self.class_weight_ = self._compute_class_weights(class_indices)
        self.problem_ = OneVsOneProblem(X, class_indices, self._build_kernel(), options.watch, self.class_weight_)
        problems = self.problem_.build_problems(self.C)
        if np.isinf(self.C):
            for problem in problems:
                check_separability(problem)
        solve: Solve = partial(qp.solve_dual, tol=self.tol)
        if self.method == "smo":
            share = 1 / len(problems)
            solve = partial(smo.solve_dual, tol=self.tol, cache_bytes=share * 1e6 * self.cache_size, work_share=share)
        if self.sweep_C:
            return self.problem_.iterate_path(self._build_path_values(), solve, super().planned_iterations)
        return self.problem_.iterate_solvers(problems, solve, _UPDATE_NAMES[self.method] if options.updates else "")

    def _check_limits(self, X: np.ndarray) -> None:
        (n_rows, n_features), max_rows = X.shape, limits.KERNEL_QP_ROWS.maximum
        limits.CLASSES.check(len(self.classes_), tr("The label"))
        if self.threshold is not None and len(self.classes_) != 2:
            raise InputError(tr(t"threshold needs two classes, but y has {len(self.classes_)}."))
        if np.abs(X).max() > 1e100:
            raise InputError(tr("Some features are too large to compute with. Standardise the numbers."))
        if self.sweep_C and n_rows > max_rows:
            message = tr(t"A sweep over C makes dozens of fits, so it takes at most {max_rows:,} rows.")
            raise InputError(message, Remedy(tr("Play a single fit"), {"sweep_C": False}))
        n_bytes = 8 * n_rows * (len(self.classes_) - 1) * (3 * n_features + 60)
        if self.method == "qp" and self.kernel != "linear":
            try:
                limits.KERNEL_QP_ROWS.check(n_rows, tr("The data"))
            except InputError as error:
                raise InputError(str(error), Remedy(tr("Use SMO"), {"methods": ("smo",)})) from None
            n_bytes += 3 * 8 * n_rows**2
        elif self.kernel != "linear":
            n_bytes += min(int(1e6 * self.cache_size), 8 * n_rows**2)
        limits.check_memory(n_bytes, tr("Use fewer rows, features or classes."))

    def _build_path_values(self) -> list[float]:
        last = _PATH_MAX_FINITE_C if np.isinf(self.C) else self.C
        first = min(_PATH_MIN_C, last / 10)
        values = np.geomspace(first, last, round(_PATH_FITS_PER_DECADE * np.log10(last / first)) + 1).tolist()
        return [*values, self.C] if np.isinf(self.C) else values

    def _has_converged(self, state: SVMState) -> bool:
        return state.finished

    def _set_fitted_attributes(self) -> None:
        state, problem, iterates = self._last_state, self.problem_, self.problem_.last_iterates
        assert state is not None
        dual_coef = problem.build_dual_coef()
        support = np.flatnonzero(dual_coef.any(axis=0))
        self.support_ = support[np.argsort(problem.y[support], kind="stable")]
        self.support_vectors_, self.dual_coef_ = problem.X[self.support_], dual_coef[:, self.support_]
        self.n_support_ = np.bincount(problem.y[support], minlength=problem.n_classes)
        bounds = state.C * self.class_weight_[problem.y[self.support_]]
        self.inside_margin_ = (np.abs(self.dual_coef_) >= bounds).any(axis=0)
        if state.coef is not None:
            self.coef_ = state.coef
        with np.errstate(divide="ignore"):
            self.margin_ = 1 / np.sqrt(np.maximum([iterate.squared_norm for iterate in iterates], 0))
        self.intercept_, self.C_, self.primal_, self.dual_ = state.intercept, state.C, state.primal, state.objective
        self.kkt_violation_, self.finished_ = state.violation, state.finished
        self.converged_ = state.finished and all(iterate.is_optimal(self.tol) for iterate in iterates)

"""The scikit-learn estimator: its parameters, their validation, and the start of a fit."""

from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np

from bayes_core import limits
from bayes_core.base.state import IterationOptions, StepIterator
from bayes_core.base.validation import validate_labelled_data
from bayes_core.errors import InputError
from bayes_core.features.selection import fit_additive_terms
from bayes_core.features.terms import FEATURE_KINDS, MAX_DEGREE, Terms, check_magnitude, count_features
from bayes_core.i18n import tr
from bayes_core.models.logistic.diagnostics import DiagnosticsMixin
from bayes_core.models.logistic.export import SerializationMixin
from bayes_core.models.logistic.gibbs import iterate_gibbs
from bayes_core.models.logistic.posteriors import VARIATIONAL_FAMILIES, EmpiricalPosterior, LogisticState
from bayes_core.models.logistic.problem import Problem
from bayes_core.models.logistic.vi import iterate_vi

DEFAULT_PRIOR_VARIANCE = 4.0  # a difference between classes then has sd 2.8, in log odds per sd of a column
_MAX_STORED_VALUES = 2e7  # over all draws of one fit


class LogisticRegression(DiagnosticsMixin, SerializationMixin):
    """Bayesian softmax regression. Predictions average over the posterior.

    Parameters
    ----------
    method : {"vi-full", "vi", "gibbs"}
        Full-rank Gaussian VI, mean-field Gaussian VI, or Pólya-Gamma Gibbs sampling.
    prior_variance : float, optional
        σ² of every weight and intercept, on the columns as given. With None, the columns are standardised and σ² is 4,
        so the result does not depend on their units.
    fit_intercept : bool
    features : {"linear", "polynomial", "radial", "additive"}
        The columns themselves, standardised monomials of the standardised columns, Gaussian radial basis functions, or
        the columns with curves and interactions selected from the data. Additive terms have shrinkage priors, whose
        variances `prior_variance` / 4 multiplies.
    degree : int
        The maximum degree of polynomial features.
    n_centres : int
        The number of radial features. Their centres are training rows, selected by k-means++.
    max_iter : int, optional
        The default is 2,000 sweeps, or at most 500 VI steps.
    burn_in : float
        The fraction of the sweeps that results exclude.
    tol : float
        VI stops when a step's predicted ELBO gain is below `tol` nats.
    random_state : int, numpy.random.Generator or numpy.random.RandomState, optional
    class_names : sequence of str of length n_classes, optional
        The names that diagnostics and `row_results` use, in the order of `classes_`.
    column_units : array-like of shape (n_features_in_, 2), optional
        Each column's (centre, scale), if X is (value − centre) / scale. Diagnostics and comparisons then report linear
        coefficients in the original units.
    flexibility : {"interactions", "curves", "straight"}
        The additive terms that may be selected: curves and interactions, curves alone, or neither.
    column_groups : sequence of int of length n_features_in_, optional
        Equal for the indicator columns of one categorical feature, which additive terms shrink and select together.
    threshold : float, optional
        With two classes, `predict` and `row_results` return the second where its probability is at least this.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    coef_ : ndarray of shape (n_classes, n_features)
        Posterior means, in the units of X for linear features. Only differences between rows are identified.
    intercept_ : ndarray of shape (n_classes,)
    terms_ : Terms
        The fitted feature map.
    posterior_ : EmpiricalPosterior or GaussianPosterior
        The posterior of the weights of `terms_`.
    prior_variance_ : float
    n_iter_ : int
    objective_ : ndarray of shape (n_iter_,)
        The log joint or the ELBO after each iteration.
    """

    default_iterations: ClassVar[Mapping[str, int]] = {"vi": 500, "vi-full": 500, "gibbs": 2_000}

    def __init__(
        self,
        method: str = "vi-full",
        *,
        prior_variance: float | None = None,
        fit_intercept: bool = True,
        features: str = "linear",
        degree: int = 3,
        n_centres: int = 20,
        max_iter: int | None = None,
        burn_in: float = 0.1,
        tol: float = 1e-4,
        random_state: Any = None,
        class_names: Sequence[str] | None = None,
        column_units: Sequence[Sequence[float]] | None = None,
        flexibility: str = "interactions",
        column_groups: Sequence[int] | None = None,
        threshold: float | None = None,
    ) -> None:
        self.method = method
        self.prior_variance = prior_variance
        self.fit_intercept = fit_intercept
        self.features = features
        self.degree = degree
        self.n_centres = n_centres
        self.max_iter = max_iter
        self.burn_in = burn_in
        self.tol = tol
        self.random_state = random_state
        self.class_names = class_names
        self.column_units = column_units
        self.flexibility = flexibility
        self.column_groups = column_groups
        self.threshold = threshold

    def _create_steps(
        self, X: Any, y: Any, rng: np.random.Generator, options: IterationOptions
    ) -> StepIterator[LogisticState]:
        self._validate_model_parameters()
        X, labels = validate_labelled_data(self, X, y)
        self._validate_dimensions(len(X), X.shape[1], len(self.classes_))
        check_magnitude(X)
        self.prior_variance_ = DEFAULT_PRIOR_VARIANCE if self.prior_variance is None else float(self.prior_variance)
        self.terms_ = self._fit_terms(X, labels)
        problem = Problem.from_data(self._build_blocks(X), labels, len(self.classes_), self.prior_variance_)
        _check_conditioning(problem)
        self._draw_seed = int(rng.integers(2**63))
        initial_weights = problem.sample_initial_weights(rng)
        if self.is_sampler:
            return iterate_gibbs(problem, initial_weights, rng, options)
        q = VARIATIONAL_FAMILIES[self.method].initialize(initial_weights, problem)
        return iterate_vi(problem, q, self.tol, options.updates)

    def _fit_terms(self, X: np.ndarray, labels: np.ndarray) -> Terms:
        intercept = bool(self.fit_intercept)
        if self.features != "additive":
            return Terms.fit(X, self.features, self.degree, self.n_centres, intercept, self.prior_variance is None)
        return fit_additive_terms(
            X,
            labels,
            "class",
            flexibility=self.flexibility,
            column_groups=self.column_groups,
            # Two classes have one linear predictor: the difference of their weights.
            weight_variance=DEFAULT_PRIOR_VARIANCE * (2 if len(self.classes_) == 2 else 1),
            intercept=intercept,
        )

    def _validate_model_parameters(self) -> None:
        if self.threshold is not None and not (isinstance(self.threshold, Real) and 0 <= self.threshold <= 1):
            raise InputError(tr(t"threshold must be None, or a probability from 0 to 1, not {self.threshold!r}."))
        variance = self.prior_variance
        if variance is not None and not (isinstance(variance, Real) and 1e-12 <= variance <= 1e12):
            raise InputError(tr(t"prior_variance must be None, or a number from 1e-12 to 1e12, not {variance!r}."))
        if self.features not in FEATURE_KINDS:
            raise InputError(tr(t"features must be one of {', '.join(FEATURE_KINDS)}, not {self.features!r}."))
        for name, maximum in {"degree": MAX_DEGREE, "n_centres": limits.COLUMNS.maximum}.items():
            value = getattr(self, name)
            if not isinstance(value, Integral) or not 1 <= int(value) <= maximum:
                raise InputError(tr(t"{name} must be an integer from 1 to {maximum:,}, not {value!r}."))

    def _validate_dimensions(self, n_rows: int, n_columns: int, n_classes: int) -> None:
        n_terms = count_features(self.features, n_columns, self.degree, self.n_centres) + 1
        n_weights = n_terms if self.is_sampler else n_terms * (n_classes - 1)
        limits.CLASSES.check(n_classes, tr("The label"))
        limits.JOINT_WEIGHTS.check(n_weights, tr("The model"))
        limits.check_memory(8.0 * (2 * n_rows * n_terms + 16 * n_weights**2), limits.JOINT_WEIGHTS.advice)
        if self.threshold is not None and n_classes != 2:
            raise InputError(tr(t"threshold needs two classes, but y has {n_classes}."))
        if self.class_names is not None and len(set(self.class_names)) != n_classes:
            raise InputError(tr(t"class_names must hold a different name for each of the {n_classes} classes."))
        if self.column_units is not None and np.shape(self.column_units) != (n_columns, 2):
            raise InputError(tr(t"column_units must have shape ({n_columns}, 2), not {np.shape(self.column_units)}."))

    def _has_converged(self, state: LogisticState) -> bool:
        return False  # a damped step also gains little far from the optimum, so `maximize_elbo` applies `tol`

    def _extract_draw(self, state: LogisticState) -> bytes:
        return state.weights.tobytes()

    def _get_draw_capacity(self) -> int:
        return int(np.clip(_MAX_STORED_VALUES // (len(self.classes_) * len(self.terms_.scales)), 500, 20_000))

    def _set_fitted_attributes(self) -> None:
        assert self._last_state is not None
        self._set_posterior(self._last_state.q or EmpiricalPosterior(self._get_weight_chain()[self.n_burn_in_draws :]))


def _check_conditioning(problem: Problem) -> None:
    """Raise `InputError` for large, nearly collinear columns, whose rounding error would exceed the prior precision."""
    if problem.sums_of_squares.max() * problem.prior_variance < 1e11:
        return
    precision = sum(block @ block.T for block in problem.blocks) + np.eye(problem.shape[1]) / problem.prior_variance
    scales = np.sqrt(np.diag(precision))
    if np.linalg.eigvalsh(precision / np.outer(scales, scales))[0] < 1e-11:
        raise InputError(
            tr(
                "Some columns nearly repeat each other, and are too large for so wide a prior. "
                "Scale the columns, or use a smaller prior variance."
            )
        )

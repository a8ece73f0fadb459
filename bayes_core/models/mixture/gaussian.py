"""The Gaussian mixture."""

from collections.abc import Mapping
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from bayes_core.errors import InputError
from bayes_core.i18n import tr
from bayes_core.models.mixture.augmented_model import create_model
from bayes_core.models.mixture.base import Mixture
from bayes_core.models.mixture.export import check_entry, read_array
from bayes_core.models.mixture.families.block_matrices import unpack_blocks
from bayes_core.models.mixture.families.normal_wishart import NormalWishart
from bayes_core.models.mixture.families.student_t import StudentT
from bayes_core.models.mixture.initialization import columns
from bayes_core.models.mixture.initialization.default_priors import build_hierarchical_prior, estimate_normal_wishart
from bayes_core.models.mixture.model import Model
from bayes_core.models.mixture.tiled_matrix import standardize_columns
from bayes_core.models.mixture.validation import validate_covariance, validate_positive, validate_vector

COVARIANCE_TYPES = ("full", "pooled", "tied", "diag")
AUTOMATIC_TAILS = (4.0, 8.0, 20.0, np.inf)


class GaussianMixture(Mixture):
    """A Bayesian mixture of Gaussians or of Student's t distributions. Missing values are integrated out.

    π ~ Dir(α), Λ_k ~ W(ν, W), μ_k ~ N(m, (βΛ_k)⁻¹), s_n ~ Cat(π), x_n ~ N(μ_k, Λ_k⁻¹) for k = s_n.

    Parameters
    ----------
    n_components : int, default=2
        The number of clusters, K.
    method : {"vi", "gibbs", "cgs"}, default="vi"
        Variational inference, Gibbs sampling or collapsed Gibbs sampling. "cgs" requires the defaults of the next two
        parameters, and complete rows.
    covariance_type : {"full", "pooled", "tied", "diag"}, default="full"
        A free covariance for each cluster, ones that are shrunk towards a common value, a single one, or diagonal
        ones. The last three learn β and W from the data, and keep each variance above a floor.
    tail_degrees_of_freedom : float or "auto", optional
        If set, the clusters are Student's t with these degrees of freedom, above 2. "auto" finds the clusters
        with 4, then takes 8, 20 or Gaussian tails if they give the same clusters and a higher ELBO.
    init_params : {"k-means++", "random", "dispersed", "search", "runner-up"} or array-like of shape (n_rows,)
        The initialization method, or each row's initial cluster, with -1 for none. The default is "k-means++".
    search_effort : float, default=1
        Scales the number of fits in a search.
    weight_concentration_prior : float, optional
        α. The default is 1 / K for the textbook model, and otherwise 1.
    mean_prior : float or array-like of shape (D,), optional
        m. This and the next three hyperparameters are estimated from the data by default.
    mean_precision_prior : float, optional
        β.
    degrees_of_freedom_prior : float, optional
        ν, which must exceed D − 1.
    covariance_prior : float or array-like of shape (D,) or (D, D), optional
        W⁻¹, or its diagonal.
    max_iter : int, optional
        The default is 1,000 sweeps for a sampler, and 500 iterations for VI.
    burn_in : float, default=0.2
        The fraction of a chain that the results exclude.
    tol : float, default=1e-4
        VI stops when the ELBO gains less than `tol * max(1, n_rows / 1000)`.
    random_state : int, numpy.random.Generator or numpy.random.RandomState, optional

    Attributes
    ----------
    weights_, means_, covariances_ : ndarray of shape (K,), (K, D), (K, D, D)
        The posterior means of π, μ and the covariances, which for "diag" have shape (K, D). Clusters are sorted by
        the first column, with empty ones last.
    tail_degrees_of_freedom_ : float or None
    sizes_ : ndarray of shape (K,)
        The expected number of rows in each cluster.
    empty_ : ndarray of bool of shape (K,)
        Whether each cluster is empty in most draws.
    n_occupied_ : ndarray of shape (K + 1,)
        Entry k is the posterior probability that k clusters are occupied.
    objective_ : ndarray of shape (n_iter_,)
        The ELBO at each iteration, or a sampler's log joint or log likelihood.
    weight_concentration_prior_, mean_prior_, mean_precision_prior_, degrees_of_freedom_prior_, covariance_prior_
        The hyperparameters that were used. β and W⁻¹ are set only where they are fixed.
    """

    total_concentration = 1.0
    textbook_parameters: ClassVar[Mapping[str, Any]] = {"covariance_type": "full", "tail_degrees_of_freedom": None}
    variants_keep_clusters = (
        True  # Gaussian tails find the groups of real tables less often, even where they fit better
    )
    discrete = False
    prior_attributes = ("mean_prior_", "mean_precision_prior_", "degrees_of_freedom_prior_", "covariance_prior_")
    test_statistics = ("skewness", "kurtosis", "iqr", "range")
    means_: np.ndarray
    covariances_: np.ndarray
    covariance_prior_: np.ndarray

    def __init__(
        self,
        n_components: int = 2,
        *,
        method: str = "vi",
        covariance_type: str = "full",
        tail_degrees_of_freedom: float | str | None = None,
        init_params: Any = "k-means++",
        search_effort: float = 1.0,
        weight_concentration_prior: float | None = None,
        mean_prior: Any = None,
        mean_precision_prior: float | None = None,
        degrees_of_freedom_prior: float | None = None,
        covariance_prior: Any = None,
        max_iter: int | None = None,
        burn_in: float = 0.2,
        tol: float = 1e-4,
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.method = method
        self.covariance_type = covariance_type
        self.tail_degrees_of_freedom = tail_degrees_of_freedom
        self.init_params = init_params
        self.search_effort = search_effort
        self.weight_concentration_prior = weight_concentration_prior
        self.mean_prior = mean_prior
        self.mean_precision_prior = mean_precision_prior
        self.degrees_of_freedom_prior = degrees_of_freedom_prior
        self.covariance_prior = covariance_prior
        self.max_iter = max_iter
        self.burn_in = burn_in
        self.tol = tol
        self.random_state = random_state

    def _validate_parameters(self) -> None:
        super()._validate_parameters()
        if self.covariance_type not in COVARIANCE_TYPES:
            expected = ", ".join(COVARIANCE_TYPES)
            raise InputError(tr(t"covariance_type must be one of {expected}, not {self.covariance_type!r}."))
        if (df := self.tail_degrees_of_freedom) not in (None, "auto") and not (
            isinstance(df, Real) and 2 < float(df) <= 1e6
        ):
            raise InputError(tr(t"tail_degrees_of_freedom must be None, 'auto' or a number above 2, not {df!r}."))
        if self.covariance_type != "full" and (
            self.covariance_prior is not None or self.mean_precision_prior is not None
        ):
            raise InputError(
                tr("covariance_prior and mean_precision_prior are learned unless covariance_type is full.")
            )

    def _estimate_cluster_bytes(self, n_features: int) -> int:
        return (
            8 * n_features * (3 if self.covariance_type == "diag" else n_features + 1) * (1 if self.is_textbook else 2)
        )

    def _build_prior(self, X: np.ndarray) -> NormalWishart | StudentT:
        if self.covariance_type == "full":
            values = [self.mean_prior, self.mean_precision_prior, self.degrees_of_freedom_prior, self.covariance_prior]
            if any(value is None for value in values):
                defaults = estimate_normal_wishart(columns.fill_missing(X))
                values = [default if value is None else value for value, default in zip(values, defaults, strict=True)]
            prior = _validate_prior(X.shape[1], *values)
            if self.is_textbook and not np.isnan(X).any():
                return prior
            family = StudentT.from_normal_wishart(prior)
        else:
            family = build_hierarchical_prior(X, self.covariance_type)
            if self.mean_prior is not None:
                family = family._replace(
                    mean=validate_vector(self.mean_prior, X.shape[1], "mean_prior", positive=False)
                )
            if self.degrees_of_freedom_prior is not None:
                family = family._replace(
                    degrees_of_freedom=_validate_nu(family.scale.shape[1], self.degrees_of_freedom_prior)
                )
        df = AUTOMATIC_TAILS[0] if self.tail_degrees_of_freedom == "auto" else self.tail_degrees_of_freedom
        return family._replace(tail_weight=1 / float(df) if df else 0.0)

    def _list_variants(self, family: Any) -> list[Any]:
        is_automatic = self.tail_degrees_of_freedom == "auto"
        return [family._replace(tail_weight=1 / df) for df in AUTOMATIC_TAILS] if is_automatic else [family]

    def _set_model(self, model: Model[Any]) -> None:
        super()._set_model(model)
        family, self.tail_degrees_of_freedom_ = model.family, None
        if model.is_augmented:
            self.tail_degrees_of_freedom_ = 1 / family.tail_weight if family.tail_weight else None
            self.covariance_prior_ = unpack_blocks(family.scale.ravel(), family.scale.shape[1])[0]
            if family.is_learned:
                del self.covariance_prior_, self.__dict__["mean_precision_prior_"]

    def _accept_missing_values(self, model: Model[Any], draws: np.ndarray) -> tuple[Model[Any], np.ndarray]:
        model = create_model(StudentT.from_normal_wishart(model.family), *model[1:])
        converted = np.tile(model.compute_prior_statistics(), (len(draws), 1, 1))
        converted[..., 0], converted[..., 1 : model.local_size] = draws[..., 0], draws
        return model, converted

    def _restore_prior(self, arrays: Mapping[str, np.ndarray]) -> NormalWishart | StudentT:
        mean = read_array(arrays, "prior_mean", None)
        beta, nu = (float(read_array(arrays, key)) for key in ("prior_mean_precision", "prior_degrees_of_freedom"))
        if "prior_tail_weight" not in arrays:
            return _validate_prior(len(mean), mean, beta, nu, read_array(arrays, "prior_scale", None, None))
        D, B = len(mean), 1 if self.covariance_type == "diag" else len(mean)
        tail_weight, shape = (float(read_array(arrays, key)) for key in ("prior_tail_weight", "prior_hyperprior_shape"))
        floors, rates = (read_array(arrays, key, D) for key in ("prior_min_variance", "prior_hyperprior_rate"))
        check_entry(0 <= tail_weight < 0.5, "prior_tail_weight")
        flags = int(self.covariance_type == "tied"), int(self.covariance_type != "full")
        scale = read_array(arrays, "prior_scale", D, B)
        return StudentT(mean, beta, _validate_nu(B, nu), scale, tail_weight, floors, *flags, shape, rates)

    def _clean_rows(self, X: np.ndarray) -> np.ndarray:
        return columns.fill_missing(X) if self.is_textbook else columns.clip_outliers(X)

    def _embed_rows(self, sample: np.ndarray) -> list[np.ndarray]:
        """The textbook model's quick search scales the columns by their total sd, and by their within-cluster sd."""
        if self.covariance_type == "diag":
            return [standardize_columns(sample).clip(-3, 3)]
        if self.is_searched or not self.is_textbook:
            return columns.embed_measurements(sample)
        return [standardize_columns(sample), (sample - sample[0]) / np.sqrt(np.diag(self.covariance_prior_))]


def _validate_nu(D: int, nu: Any) -> float:
    if validate_positive(nu, "degrees_of_freedom_prior") <= D - 1:
        raise InputError(tr(t"degrees_of_freedom_prior must be above {D - 1} for {D} columns, not {nu}."))
    return float(nu)


def _validate_prior(D: int, mean: Any, beta: Any, nu: Any, scale: Any) -> NormalWishart:
    nu = _validate_nu(D, nu)
    mean = validate_vector(mean, D, "mean_prior", positive=False)
    beta = validate_positive(beta, "mean_precision_prior")
    return NormalWishart(mean, beta, nu, validate_covariance(scale, D, "covariance_prior"))

"""The product of a conjugate family for each column: Gaussian, Poisson or categorical. Missing values are skipped."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from bayes_core.compiled import inline_kernel
from bayes_core.compiled.simd import WIDTH, Vector, load, maximum, reduce_sum, select_if_equal, to_float64
from bayes_core.compiled.special_functions import log, log_gamma
from bayes_core.models.mixture.families.protocols import ScalarDraws
from bayes_core.models.mixture.families.special import digamma, sample_log_gamma

NUMBER, COUNT, CATEGORY = range(3)
_MAX_VECTOR_ENTRIES = 9  # up to which a vector comparison for each category beats a scalar lookup for each row


@inline_kernel
def _compute_normal_gamma(prior: np.ndarray, n: Vector, total: Vector, squares: Vector) -> tuple[Vector, ...]:
    """Return the posterior's a, b and β, from the sums of x − m and of its square. It also accepts scalars."""
    beta = prior[2] + n
    return prior[0] + 0.5 * n, prior[1] + 0.5 * maximum(squares - total * total / beta, 0.0), beta


@inline_kernel
def _gather(table: np.ndarray, tile: np.ndarray, d: int, workspace: np.ndarray) -> Vector:
    """Return `table[x]` for each category number x in column d."""
    if len(table) <= _MAX_VECTOR_ENTRIES:
        x, values = load(tile, d), to_float64(table[0])
        for c in range(1, len(table)):
            values = select_if_equal(x, float(c), table[c], values)
        return values
    for lane in range(WIDTH):
        workspace[0, lane] = table[np.uintp(tile[d, lane])]
    return load(workspace, 0)


@inline_kernel
def _count_categories(counts: np.ndarray, tiles: np.ndarray, d: int, weights: np.ndarray) -> None:
    """Add `weights` to the entry of each row's category in column d. Entry 0 is left undefined."""
    if len(counts) <= _MAX_VECTOR_ENTRIES:
        for c in range(1, len(counts)):
            count = to_float64(0.0)
            for t in range(len(tiles)):
                count += select_if_equal(load(tiles[t], d), float(c), load(weights, t), 0.0)
            counts[c] += reduce_sum(count)
        return
    for t in range(len(tiles)):
        for lane in range(WIDTH):
            counts[np.uintp(tiles[t, d, lane])] += weights[t, lane]


class ColumnProduct(NamedTuple):
    """The family in which columns are independent, each with its own conjugate prior. See `protocols` for its methods.

    | Kind | Model | Statistics | Packed parameters |
    |---|---|---|---|
    | Number | λ ~ Gam(a, b), μ ~ N(m, 1 / βλ), x ~ N(μ, 1 / λ) | n, Σ(x − m), Σ(x − m)² | constant, μ, λ |
    | Count | λ ~ Gam(a, b), x ~ Poi(λ) | n, Σx | −λ, log λ |
    | Category | φ ~ Dir(a), x ~ Cat(φ) | n, each category's count | 0, log φ |

    n counts the observed values. Categories are numbered from 1, and 0 is a missing one. Other missing values are NaN.

    Attributes
    ----------
    kinds : ndarray of shape (D,)
    starts : ndarray of shape (D + 1,)
        Where each column's entries begin, in both the statistics and the packed parameters.
    priors : ndarray of shape (D, 4)
        a, b, β and m.
    """

    kinds: np.ndarray
    starts: np.ndarray
    priors: np.ndarray

    @classmethod
    def from_columns(cls, kinds: np.ndarray, category_counts: np.ndarray, priors: np.ndarray) -> ColumnProduct:
        sizes = np.choose(kinds, [3, 2, 1 + category_counts])
        return cls(kinds.astype(np.intp), np.cumsum([1, *sizes]).astype(np.intp), priors)

    @property
    def supported_methods(self) -> tuple[str, ...]:
        return "gibbs", "cgs", "vi"

    @property
    def category_counts(self) -> np.ndarray:
        return np.where(self.kinds == CATEGORY, np.diff(self.starts) - 1, 0)

    def _select_columns(self, kind: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the start of each column of `kind`, and the transposed priors."""
        return self.starts[:-1][self.kinds == kind], self.priors[self.kinds == kind].T

    def _index_categories(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the column and the entry of every category."""
        columns = np.repeat(np.arange(self.n_features), self.category_counts)
        return columns, self.starts[columns] + 1 + np.arange(len(columns)) - np.searchsorted(columns, columns)

    # Likelihood

    @property
    def n_features(self) -> int:
        return len(self.kinds)

    @property
    def parameter_size(self) -> int:
        return int(self.starts[-1])

    def compute_log_density(self, parameters: np.ndarray, tile: np.ndarray, workspace: np.ndarray) -> Vector:
        log_density = to_float64(0.0)
        for d in range(len(tile)):
            x, column = load(tile, d), parameters[self.starts[d] : self.starts[d + 1]]
            if self.kinds[d] == CATEGORY:
                log_density += _gather(column, tile, d, workspace)
            else:
                offset = x - column[1]
                term = x * column[1] if self.kinds[d] == COUNT else -0.5 * column[2] * offset * offset
                log_density += select_if_equal(x, x, column[0] + term, 0.0)
        return log_density

    def compute_log_base_measure(self, X: np.ndarray) -> np.ndarray:
        n_numbers, counts = (~np.isnan(X[:, self.kinds == NUMBER])).sum(axis=1), X[:, self.kinds == COUNT]
        return np.asarray(-n_numbers / 2 * math.log(2 * math.pi) - np.nansum(gammaln(counts + 1), axis=1))

    def unpack_parameters(self, parameters: np.ndarray) -> dict[str, np.ndarray]:
        numbers, counts = self._select_columns(NUMBER)[0], self._select_columns(COUNT)[0]
        return {
            "means": parameters[..., numbers + 1],
            "sds": parameters[..., numbers + 2] ** -0.5,
            "rates": -parameters[..., counts],
            "probabilities": np.exp(parameters[..., self._index_categories()[1]]),
        }

    def sample_rows(self, parameters: np.ndarray, n_rows: int, rng: np.random.Generator) -> np.ndarray:
        rows = np.empty((n_rows, self.n_features))
        for d, (kind, column) in enumerate(zip(self.kinds, np.split(parameters, self.starts)[1:-1], strict=True)):
            if kind == CATEGORY:
                rows[:, d] = 1 + np.searchsorted(np.exp(column[1:-1]).cumsum(), rng.random(n_rows))
            else:
                is_count = kind == COUNT
                rows[:, d] = (
                    rng.poisson(-column[0], n_rows) if is_count else rng.normal(column[1], column[2] ** -0.5, n_rows)
                )
        return rows

    # ConjugateFamily

    @property
    def statistics_size(self) -> int:
        return int(self.starts[-1])

    def add_row(self, statistics: np.ndarray, tile: np.ndarray, lane: int, weight: float) -> bool:
        statistics[0] += weight
        is_accurate = True
        for d in range(len(tile)):
            x, column = tile[d, lane] - self.priors[d, 3], statistics[self.starts[d] :]
            if math.isnan(x) or (self.kinds[d] == CATEGORY and x == 0.0):
                continue
            column[0] += weight
            if self.kinds[d] == CATEGORY:
                column[int(x)] += weight
                continue
            column[1] += weight * x
            if self.kinds[d] == NUMBER:
                column[2] += weight * x * x
                is_accurate &= column[2] + self.priors[d, 1] > 1e-8 * x * x
        return is_accurate

    def compute_posterior(self, statistics: np.ndarray, parameters: np.ndarray) -> float:
        log_normalizer = 0.0  # the other methods read the statistics, so `parameters` is unused
        for d in range(len(self.kinds)):
            prior, column = self.priors[d], statistics[self.starts[d] : self.starts[d + 1]]
            if self.kinds[d] == NUMBER:
                a, b, beta = _compute_normal_gamma(prior, column[0], column[1], column[2])
                log_normalizer += math.lgamma(a) - a * math.log(b) - 0.5 * math.log(beta)
            elif self.kinds[d] == COUNT:
                a = prior[0] + column[1]
                log_normalizer += math.lgamma(a) - a * math.log(prior[1] + column[0])
            else:
                log_normalizer -= math.lgamma(prior[0] * (len(column) - 1) + column[0])
                for c in range(1, len(column)):
                    log_normalizer += math.lgamma(prior[0] + column[c])
        return log_normalizer

    def sample_posterior(
        self,
        statistics: np.ndarray,
        parameters: np.ndarray,
        previous: np.ndarray,
        overrelaxation: float,
        rng: np.random.Generator,
    ) -> None:
        for d in range(len(self.kinds)):
            prior, out = self.priors[d], parameters[self.starts[d] :]
            column = statistics[self.starts[d] : self.starts[d + 1]]
            if self.kinds[d] == NUMBER:
                a, b, beta = _compute_normal_gamma(prior, column[0], column[1], column[2])
                out[2] = rng.standard_gamma(a) / b
                out[1] = prior[3] + column[1] / beta + rng.standard_normal() / math.sqrt(beta * out[2])
                out[0] = 0.5 * math.log(out[2])
            elif self.kinds[d] == COUNT:
                out[1] = sample_log_gamma(rng, prior[0] + column[1], 0.0, 0.0) - math.log(prior[1] + column[0])
                out[0] = -math.exp(out[1])
            else:
                out[0] = total = 0.0
                for c in range(1, len(column)):
                    out[c] = sample_log_gamma(rng, prior[0] + column[c], 0.0, 0.0)
                    total += math.exp(out[c])
                for c in range(1, len(column)):
                    out[c] -= math.log(total)

    def pool_statistics(self, statistics: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.tensordot(weights, statistics, 1)

    def compute_posterior_means(self, statistics: np.ndarray) -> dict[str, np.ndarray]:
        (numbers, (a, b, beta, m)), (counts, count_priors) = map(self._select_columns, (NUMBER, COUNT))
        n, total, squares = (statistics[..., numbers + index] for index in range(3))
        a, b = a + n / 2, b + (squares - total**2 / (beta + n)).clip(0) / 2
        columns, entries = self._index_categories()
        alpha, sizes = self.priors[columns, 0], statistics[..., self.starts[columns]]
        return {
            "means": m + total / (beta + n),
            "sds": np.sqrt(b) * np.exp(gammaln(a - 0.5) - gammaln(a)),
            "rates": (count_priors[0] + statistics[..., counts + 1]) / (count_priors[1] + statistics[..., counts]),
            "probabilities": (alpha + statistics[..., entries]) / (alpha * self.category_counts[columns] + sizes),
        }

    # VariationalFamily

    def compute_expectations(self, statistics: np.ndarray, parameters: np.ndarray) -> None:
        for d in range(len(self.kinds)):
            prior, out = self.priors[d], parameters[self.starts[d] :]
            column = statistics[self.starts[d] : self.starts[d + 1]]
            if self.kinds[d] == NUMBER:
                a, b, beta = _compute_normal_gamma(prior, column[0], column[1], column[2])
                out[0], out[1], out[2] = (
                    0.5 * (digamma(a) - math.log(b) - 1.0 / beta),
                    prior[3] + column[1] / beta,
                    a / b,
                )
            elif self.kinds[d] == COUNT:
                a, b = prior[0] + column[1], prior[1] + column[0]
                out[0], out[1] = -a / b, digamma(a) - math.log(b)
            else:
                out[0], total = 0.0, digamma(prior[0] * (len(column) - 1) + column[0])
                for c in range(1, len(column)):
                    out[c] = digamma(prior[0] + column[c]) - total

    def accumulate_sums(
        self, sums: np.ndarray, parameters: np.ndarray, tiles: np.ndarray, weights: np.ndarray, workspace: np.ndarray
    ) -> None:
        for d in range(len(self.kinds)):
            column = sums[self.starts[d] : self.starts[d + 1]]
            if self.kinds[d] == CATEGORY:
                _count_categories(column, tiles, d, weights)
                continue
            n = total = squares = to_float64(0.0)
            for t in range(len(tiles)):
                x = load(tiles[t], d) - self.priors[d, 3]
                weight, x = select_if_equal(x, x, load(weights, t), 0.0), select_if_equal(x, x, x, 0.0)
                n, total, squares = n + weight, total + weight * x, squares + weight * x * x
            column[0] += reduce_sum(n)
            column[1] += reduce_sum(total)
            if self.kinds[d] == NUMBER:
                column[2] += reduce_sum(squares)

    def finalize_sums(self, sums: np.ndarray, parameters: np.ndarray) -> None:
        for d in range(len(self.kinds)):
            if self.kinds[d] == CATEGORY:
                sums[self.starts[d]] = 0.0
                for entry in range(self.starts[d] + 1, self.starts[d + 1]):
                    sums[self.starts[d]] += sums[entry]

    # PredictiveFamily and CollapsedFamily

    def compute_log_predictive(
        self, statistics: np.ndarray, posterior: np.ndarray, tile: np.ndarray, member: Vector, workspace: np.ndarray
    ) -> Vector:
        log_density = to_float64(0.0)
        for d in range(len(tile)):
            prior, column = self.priors[d], statistics[self.starts[d] : self.starts[d + 1]]
            x, n = load(tile, d) - prior[3], column[0] - member
            if self.kinds[d] == CATEGORY:
                probability = (_gather(column, tile, d, workspace) - member + prior[0]) / (
                    n + prior[0] * (len(column) - 1)
                )
                log_density += select_if_equal(x, 0.0, 0.0, log(probability))
                continue
            total = column[1] - member * x
            if self.kinds[d] == COUNT:  # the negative binomial
                a, b = prior[0] + total, prior[1] + n
                term = log_gamma(a + x) - log_gamma(a) + a * log(b / (b + 1.0)) - x * log(b + 1.0)
            else:  # Student's t
                a, b, beta = _compute_normal_gamma(prior, n, total, column[2] - member * x * x)
                offset, precision = x - total / beta, beta / ((beta + 1.0) * b)
                term = log_gamma(a + 0.5) - log_gamma(a) + 0.5 * log(precision)
                term -= (a + 0.5) * log(1.0 + 0.5 * precision * offset * offset)
            log_density += select_if_equal(x, x, term, 0.0)
        return log_density

    def compute_log_size_term(self, sizes: np.ndarray) -> np.ndarray:
        return np.zeros(sizes.shape)

    def update_posterior(
        self, size: float, posterior: np.ndarray, tile: np.ndarray, lane: int, sign: float, workspace: np.ndarray
    ) -> bool:
        return True

    def bound_predictive_change(self, statistics: np.ndarray, tile: np.ndarray, lane: int) -> Vector:
        return to_float64(math.inf)

    # ReportingFamily

    def compute_centres(self, statistics: np.ndarray) -> np.ndarray:
        """A categorical column's centre is its mean category number."""
        means, (columns, entries) = self.compute_posterior_means(statistics), self._index_categories()
        numbers = (columns[:, None] == np.arange(self.n_features)) * (entries - self.starts[columns])[:, None]
        centres = means["probabilities"] @ numbers
        centres[..., self.kinds == NUMBER], centres[..., self.kinds == COUNT] = means["means"], means["rates"]
        return np.asarray(centres)

    def compute_cross_log_likelihood(self, statistics: np.ndarray, reference: np.ndarray) -> np.ndarray:
        (numbers, priors), (counts, _) = map(self._select_columns, (NUMBER, COUNT))
        means, coefficients = self.compute_posterior_means(reference), np.zeros(reference.shape)
        offsets, precisions = means["means"] - priors[3], means["sds"] ** -2
        coefficients[:, numbers] = (np.log(precisions) - precisions * offsets**2) / 2
        coefficients[:, numbers + 1], coefficients[:, numbers + 2] = precisions * offsets, -precisions / 2
        coefficients[:, counts], coefficients[:, counts + 1] = -means["rates"], np.log(means["rates"])
        coefficients[:, self._index_categories()[1]] = np.log(means["probabilities"])
        return np.asarray(statistics @ coefficients.T)

    def extract_scalars(self, draws: dict[str, np.ndarray]) -> ScalarDraws:
        """A probability's second index is its category's, from 0."""
        scalars: ScalarDraws = {}
        for name, kind in (("means", NUMBER), ("sds", NUMBER), ("rates", COUNT)):
            scalars |= {(name, (int(d),)): draws[name][:, i] for i, d in enumerate(np.flatnonzero(self.kinds == kind))}
        for i, (d, entry) in enumerate(zip(*self._index_categories(), strict=True)):
            scalars["probabilities", (int(d), int(entry - self.starts[d] - 1))] = draws["probabilities"][:, i]
        return scalars

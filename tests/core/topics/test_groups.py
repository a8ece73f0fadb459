import numpy as np
import pandas as pd
import pytest
from scipy import linalg, stats

from bayes_core import LDA
from bayes_core.data.dataset import Source
from bayes_core.data.text import TextRecipe, planted_words
from bayes_core.topics import groups
from bayes_core.topics.group_shares import ConfoundingError, compute_group_shares
from bayes_core.topics.groups import Groups
from bayes_core.topics.share_draws import sample_document_shares


@pytest.mark.parametrize("size", [30, 200])
def test_intervals_cover_the_true_share(size):
    trials, weights = 2_000, np.array([0.2, 0.3, 0.5])
    shares = np.random.default_rng(0).dirichlet(weights, trials * size)
    by_trial = shares.reshape(20, trials // 20 * size, 3)
    grouping = Groups([""] * (trials // 20), np.arange(trials // 20).repeat(size))
    _, low, high = np.concatenate([compute_group_shares(grouping, part).shares for part in by_trial], axis=1)
    coverage = ((low < weights) & (weights < high)).mean(axis=0)
    assert np.abs(coverage - 0.95).max() < 4 * np.sqrt(0.95 * 0.05 / trials)


def test_singleton_group_has_no_interval_and_missing_values_are_excluded():
    shares = np.array([[0.2, 0.8], [0.4, 0.6], [0.9, 0.1], [0.5, 0.5]])
    result = compute_group_shares(Groups(["a", "b", "c"], np.array([0, 0, 1, -1])), shares)
    np.testing.assert_allclose(result.shares.mean[:, 0], [0.3, 0.9, np.nan])
    assert np.isnan(result.shares.low[:, 0]).tolist() == [False, True, True]


def get_group_names(values, bins=None):
    result = groups.group_rows(Source("test", pd.DataFrame({"by": values})), "by", np.arange(len(values)), bins)
    return [result.names[group] if group >= 0 else None for group in result.codes]


@pytest.mark.parametrize(
    ("values", "first", "last"),
    [
        (["b", "a", None], "b", None),
        ([10.0, 2.0, 2.0, np.nan], "10", None),
        ([True, False], "True", "False"),
        (np.arange(1795, 2021).repeat(2), "1790–1799", "2020–2029"),
        (np.linspace(-0.3, 2.3, 99), "-0.3 to under -0.2", "2.3 to under 2.4"),
        (pd.to_datetime(["2020-01-15", "2020-11-02", None]), "2020-01", None),
        (pd.to_datetime(["1900-01-15", "2020-11-02"], utc=True), "1900–1904", "2020–2024"),
        (["big"] * 3 + [f"small {number:03}" for number in range(300)], "big", "(101 others)"),
    ],
)
def test_group_rows_supports_every_column_type(values, first, last):
    names = get_group_names(values)
    assert (names[0], names[-1]) == (first, last)


def create_groups(codes):
    return Groups([str(code) for code in range(codes.max() + 1)], codes)


def create_source(**columns):
    return Source("test", pd.DataFrame(columns))


@pytest.mark.parametrize(
    ("column", "values", "expected"),
    [
        ("ward", np.tile(np.arange(120, 0, -3), 2), [str(number) for number in range(3, 121, 3)]),
        ("by", np.tile(np.arange(1, 61), 2), [str(number) for number in range(1, 61)]),
        ("zip", [10115, 9000, 10115, 80331], ["9000", "10115", "80331"]),
        ("by", ["Ward 10", "Ward 2", "ward 1"], ["ward 1", "Ward 2", "Ward 10"]),
        ("date", [20201130, 20210801, 20210102], list(pd.period_range("2020-11", "2021-08", freq="M").astype(str))),
        ("age", np.tile(np.arange(20, 90), 2), [f"{low}–{low + 4}" for low in range(20, 90, 5)]),
    ],
)
def test_codes_are_in_numeric_order_and_only_quantities_are_binned(column, values, expected):
    assert groups.group_rows(create_source(**{column: values}), column, np.arange(len(values))).names == expected


@pytest.mark.parametrize(
    ("bins", "expected"),
    [("week", "2021-06-14"), ("month", "2021-06"), ("quarter", "2021Q2"), ("year", "2021")],
)
def test_date_bins(bins, expected):
    assert get_group_names(pd.to_datetime(["2020-01-15", "2021-06-17"]), bins)[-1] == expected


def test_source_column_is_suggested_by_its_name_or_its_runs():
    rows = np.arange(120)
    assert groups.suggest_source_column(create_source(text=rows, age=rows % 30, author=rows % 12), "text") == "author"
    assert groups.suggest_source_column(create_source(text=rows, year=rows // 4, party=rows // 60), "text") == "year"
    assert groups.suggest_source_column(create_source(text=rows, age=rows % 30, party=rows // 60), "text") == ""


def test_adjustment_removes_a_trend_that_is_a_change_of_outlet():
    period, outlet = np.repeat([0, 0, 1, 1], [90, 10, 10, 90]), np.repeat([0, 1, 0, 1], [90, 10, 10, 90])
    shares = np.array([[0.7, 0.3], [0.1, 0.9]])[outlet]
    np.testing.assert_allclose(compute_group_shares(create_groups(period), shares).shares.mean[:, 0], [0.64, 0.16])
    adjusted = compute_group_shares(create_groups(period), shares, covariates=[create_groups(outlet)])
    np.testing.assert_allclose(adjusted.shares.mean[:, 0], [0.4, 0.4])
    with pytest.raises(ConfoundingError):
        compute_group_shares(create_groups(period), shares, covariates=[create_groups(1 - period)])


def test_clustered_difference_matches_the_dense_cr2_formula():
    rng = np.random.default_rng(0)
    sources, group, covariate = rng.integers(12, size=300), rng.integers(2, size=300), rng.integers(3, size=300)
    y = 0.2 + 0.3 * rng.random((12, 2))[sources, group] + 0.05 * rng.random(300)
    result = compute_group_shares(
        create_groups(group), y[:, None], covariates=[create_groups(covariate)], sources=sources
    )
    X = np.column_stack([group, np.eye(3)[covariate]])
    inverse = np.linalg.pinv(X)
    residual_maker, weights = np.eye(300) - X @ inverse, inverse[0]
    variance, contributions = 0, []
    for rows in (np.flatnonzero(sources == source) for source in range(12)):
        adjustment = linalg.fractional_matrix_power(residual_maker[np.ix_(rows, rows)], -0.5).real
        variance += (weights[rows] @ adjustment @ (residual_maker @ y)[rows]) ** 2
        contributions.append(weights[rows].sum() ** 2 + weights[rows] @ weights[rows])
    dof = np.sum(contributions) ** 2 / np.sum(np.square(contributions)) - 1
    expected = stats.t(dof, weights @ y, np.sqrt(variance)).ppf([0.5, 0.025, 0.975])
    np.testing.assert_allclose(np.array(result.differences)[:, 1, 0], expected, atol=1e-9)


def test_intervals_cover_the_true_difference_when_documents_share_sources():
    rng, trials = np.random.default_rng(0), 2_000
    sources = np.arange(30).repeat(rng.integers(5, 30, 30))
    group, covariate = create_groups(sources % 2), create_groups(rng.integers(3, size=len(sources)))
    shares = 0.5 * rng.beta(2, 4, (30, trials))[sources] + 0.5 * rng.beta(1, 3, (len(sources), trials))

    def compute_coverage(**options):
        _, low, high = compute_group_shares(group, shares, covariates=[covariate], **options).differences
        return np.mean((low[1] < 0) & (high[1] > 0))

    assert abs(compute_coverage(sources=sources) - 0.95) < 4 * np.sqrt(0.95 * 0.05 / trials)
    assert compute_coverage() < 0.8


def test_group_with_one_source_has_no_interval():
    shares = np.random.default_rng(0).dirichlet([1, 1], 12)
    result = compute_group_shares(create_groups(np.arange(12) // 8), shares, sources=np.arange(12) // 4)
    assert np.isnan(result.shares.low[:, 0]).tolist() == [False, True]
    assert np.isnan(result.differences.low[1]).all()


def test_variance_over_topic_draws_is_added():
    shares, offsets = np.full((10, 1), 0.5), np.array([-0.02, 0.0, 0.01, 0.03])
    codes = np.arange(10) % 2
    draws = [shares + offset * codes[:, None] for offset in offsets]
    high = compute_group_shares(create_groups(codes), shares, draws=draws).differences.high
    assert high[1, 0] == pytest.approx(stats.t(3).ppf(0.975) * offsets.std(ddof=1))


def test_share_draws_vary_around_the_estimate_for_fitted_and_restored_models():
    X = TextRecipe("text").prepare(planted_words(n_documents=100, n_topics=3)).X
    fitted = LDA(3, max_iter=100, random_state=0).fit(X)
    for model in fitted, LDA(3).restore(fitted.snapshot()):
        draws = np.array(sample_document_shares(model, X))
        assert draws.std(axis=0).max() > 1e-4
        assert np.abs(draws.mean(axis=0) - model.transform(X)).mean() < draws.std(axis=0).mean()

"""The latent class model, against enumeration and StepMix."""

import warnings
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score

from bayes_core import InputError, LatentClassModel, diagnose
from bayes_core.data.survey_data import survey_classes
from bayes_core.predictive import judge_check
from benchmarks.calibrate import mixture_extensions
from tests.core.models.mixture.oracles import METHODS, SAMPLERS, compute_z_scores

X = np.array([[0.3, 2, 0], [np.nan, 7, 1], [2.5, np.nan, 1], [1.1, 3, np.nan], [-1.0, 0, 2], [2.0, 6, 1]])


def build_estimator(**settings):
    return mixture_extensions.LatentClassSimulator().build_estimator().set_params(**settings)


def compute_log_predictive(x, rows):
    """The priors are those of `FixedPriorLatentClass`."""
    numbers, counts, categories = (column[~np.isnan(column)] for column in rows.T)
    beta = 0.5 + len(numbers)
    mean = (0.5 + numbers.sum()) / beta
    a, b = 3 + len(numbers) / 2, 2 + (numbers @ numbers + 0.5 - beta * mean**2) / 2
    terms = [
        stats.t.logpdf(x[0], 2 * a, mean, np.sqrt(b * (beta + 1) / (a * beta))),
        stats.nbinom.logpmf(x[1], 3 + counts.sum(), (0.8 + len(counts)) / (1.8 + len(counts))),
        np.log((0.7 + (categories == x[2]).sum()) / (2.1 + len(categories))),
    ]
    return np.sum(terms, where=~np.isnan(x))


def compute_log_evidence(rows):
    return sum(compute_log_predictive(rows[n], rows[:n]) for n in range(len(rows)))


@pytest.mark.parametrize("method", SAMPLERS)
def test_samplers_match_enumeration(method):
    assignments = np.array(list(product(range(2), repeat=6)))
    log_joints = np.array(
        [compute_log_evidence(X[each == 0]) + compute_log_evidence(X[each == 1]) for each in assignments]
    )
    log_joints += special.betaln(2 + assignments.sum(axis=1), 8 - assignments.sum(axis=1)) - special.betaln(2, 2)
    estimator = build_estimator(method=method, max_iter=20_000, random_state=0)
    labels = np.array([state.labels for state in estimator.iterate(X, watch=np.arange(6))])[1:]
    expected = special.softmax(log_joints) @ (assignments[:, 1:] == assignments[:, :1])
    assert np.abs(compute_z_scores(labels[:, 1:] == labels[:, :1], expected)).max() < 4.5
    np.testing.assert_allclose(estimator.objective_, log_joints[labels @ 2 ** np.arange(5, -1, -1)], atol=2e-6)


def test_one_class_has_the_exact_evidence_and_predictive():
    fit = build_estimator(n_components=1).fit(X)
    assert fit.elbo_[-1] == pytest.approx(compute_log_evidence(X))
    np.testing.assert_allclose(fit.score_samples(X), [compute_log_predictive(x, X) for x in X])


@pytest.mark.parametrize("seed", range(3))
def test_elbo_never_falls(seed):
    frame = survey_classes(200, overlap=0.7, data_seed=seed).frame
    frame = frame.mask(np.random.default_rng(seed).random(frame.shape) < 0.2)
    elbo = LatentClassModel(4, init_params="random", max_iter=80, tol=0, random_state=seed).fit(frame).elbo_
    assert np.diff(elbo).min() > -1e-7 < 10 < elbo[-1] - elbo[0]


@pytest.mark.parametrize("method", METHODS)
def test_estimates_match_stepmix(method):
    with warnings.catch_warnings(action="ignore"):
        from stepmix import StepMix
    source = survey_classes(3_000, overlap=0.4)
    frame = source.frame[["Age", "Spending", "Member", "Uses the app", "Has children"]]
    frame = frame.mask(np.random.default_rng(0).random(frame.shape) < 0.1)
    codes = frame.replace({"Yes": 1, "No": 0}).to_numpy(dtype=float)
    measurement = {
        "numbers": {"model": "continuous_nan", "n_columns": 2},
        "answers": {"model": "binary_nan", "n_columns": 3},
    }
    peer = StepMix(3, measurement=measurement, n_init=2, abs_tol=1e-7, random_state=0, progress_bar=0).fit(codes)
    fit, expected = LatentClassModel(3, method=method, random_state=0).fit(frame), peer.get_parameters()
    order = expected["measurement"]["numbers"]["means"][:, 0].argsort()
    sds = {name: draws.std(axis=0) for name, draws in fit.posterior().items()}
    assert (abs(fit.weights_ - expected["weights"][order]) < sds["weights"]).all()
    assert (abs(fit.means_ - expected["measurement"]["numbers"]["means"][order]) < sds["means"]).all()
    assert (
        abs(fit.probabilities_[:, 1::2] - expected["measurement"]["answers"]["pis"][order])
        < sds["probabilities"][:, 1::2]
    ).all()
    assert fit.score(frame) == pytest.approx(peer.score(codes), abs=0.002)


def test_types_are_inferred_and_classes_recovered():
    source = survey_classes()
    fit = LatentClassModel(3, random_state=0).fit(source.frame)
    assert fit.column_types_ == ("number", "number", "count", *["category"] * 6)
    assert fit.categories_[-1].tolist() == ["Phone", "Shop", "Web"]
    assert adjusted_rand_score(source.truth["labels"], fit.predict(source.frame)) > 0.7
    assert diagnose(fit, source.frame).converged


def test_new_category_is_missing_and_text_among_numbers_is_an_error():
    frame = survey_classes(200).frame
    fit, row = LatentClassModel(3, random_state=0).fit(frame), frame.head(1)
    np.testing.assert_allclose(
        fit.predict_proba(row.assign(Channel="Fax")), fit.predict_proba(row.assign(Channel=None))
    )
    with pytest.raises(InputError, match="“Age” has “old” in row 1"):
        fit.predict(row.assign(Age="old"))
    with pytest.raises(InputError, match="column_types"):
        LatentClassModel(column_types=["number"]).fit(frame)


@pytest.mark.parametrize("method", METHODS)
def test_snapshot_restores_the_scores(method):
    frame = survey_classes(100).frame.assign(Flag=np.arange(100) % 2 == 0, Empty=pd.Series([None] * 100))
    fit = LatentClassModel(method=method, max_iter=40, random_state=0).fit(frame)
    restored = clone(fit).restore(fit.snapshot_for_scoring())
    np.testing.assert_allclose(restored.score_samples(frame.to_numpy()), fit.score_samples(frame))


def test_check_notices_dependent_columns():
    frame = survey_classes().frame

    def run_check(frame):
        (check,) = diagnose(LatentClassModel(3, init_params="k-means++", random_state=0), frame).checks
        return judge_check(check)

    assert run_check(frame).healthy
    finding = run_check(frame.assign(Income=frame.Age + np.random.default_rng(0).normal(0, 9, len(frame))))
    assert not finding.healthy
    assert "Age and Income" in finding.advice

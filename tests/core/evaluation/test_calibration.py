from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import clone

from benchmarks.calibrate.__main__ import main
from benchmarks.calibrate.coverage import Study, compute_coverage_table
from benchmarks.calibrate.ranks import build_experiments, compute_rank_table, compute_uniformity_p_value
from tests.support.toy_model import Toy, generate_rows


def test_uniformity_test_has_nominal_false_positive_rate():
    p_values = np.array([compute_uniformity_p_value(ranks) for ranks in np.random.default_rng(0).random((2_000, 200))])
    assert np.mean(p_values < 0.05) == pytest.approx(0.05, abs=0.015)


def test_rank_test_rejects_only_the_wrong_prior():
    correct = build_experiments()["Poisson mixture"]
    wrong = replace(correct, estimator=clone(correct.estimator).set_params(rate_prior=1.0))
    table = compute_rank_table({"right": correct, "wrong": wrong}, 100)
    assert table.groupby(["Model", "Method"]).Nominal.all().tolist() == [True, True, False, False]


def test_coverage_matches_intervals_of_known_width():
    def generate_data(seed):
        return {"means": np.zeros(5)}, generate_rows(means=np.zeros(5), seed=seed), None

    table = compute_coverage_table(
        {"toy": Study(Toy(5, width=0.5, max_iter=300), generate_data, lambda draws, _: draws)}, 100
    )
    assert list(table.Coverage) == pytest.approx([0.95, 0.673], abs=0.06)


def test_main_prints_every_table(capsys):
    main(["--simulations", "3", "--data-sets", "2"])
    output = capsys.readouterr().out
    assert output.count("| Model |") == 3
    assert output.count("| Binomial-Beta-Poisson |") == 3

import copy
import pickle

import numpy as np
import pytest

from bayes_core import diagnose
from bayes_core.base.quantity import Quantity
from bayes_core.comparison import Comparison, compute_fit_metrics
from tests.support.toy_model import Toy, generate_rows, make_dataset

COLUMN = "mass {0} {component} {"
KEY = Quantity("means", "Cluster {component}: mean of {0}", 1, (COLUMN,))


def round_trip_pickle(value):
    return pickle.loads(pickle.dumps(value))


def test_braces_in_column_and_component_names_are_literal():
    assert {KEY: 1}[f"Cluster 2: mean of {COLUMN}"] == 1
    assert KEY.format_label() == KEY
    assert KEY.format_label("{0}") == f"Cluster 2 ({{0}}): mean of {COLUMN}"


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, round_trip_pickle])
def test_copies_preserve_the_label_and_fields(duplicate):
    key = duplicate(KEY)
    assert (type(key), key, vars(key)) == (Quantity, KEY, vars(KEY))


def test_diagnosis_and_comparison_preserve_quantity_keys():
    dataset = make_dataset(generate_rows(), columns=(COLUMN,))
    diagnosis = diagnose(Toy(max_iter=50), *dataset.training, columns=dataset.columns)
    for result in (diagnosis, round_trip_pickle(diagnosis), diagnosis.with_burn_in(0.5), diagnosis.run_longer()):
        fields = [(key.parameter, key.columns) for key in result.traces]
        assert fields == [("log_joint", ()), ("means", (COLUMN,)), ("weights", ())]
    metrics = compute_fit_metrics(diagnosis.best, dataset, np.arange(1.0, 51))
    comparison = round_trip_pickle(Comparison({"Gibbs": metrics}))
    for keys in (comparison.quantities, comparison.compute_sd_ratios("Gibbs")):
        assert [key.columns for key in keys] == [(COLUMN,)]

import numpy as np
import pytest

from bayes_core.data.class_data import iris
from bayes_core.data.examples import old_faithful
from bayes_core.data.labelled import LabelledRecipe
from bayes_core.data.numeric import NumericRecipe
from bayes_core.data.splitting import RandomSplitter

LABELS = np.repeat(["common", "rare", "other"], [50, 4, 10])


def test_stratified_mask_holds_out_a_fifth_of_each_class():
    mask = RandomSplitter(stratify=True).create_held_out_mask(len(LABELS), LABELS)
    assert LABELS[mask].tolist() == ["common"] * 10 + ["other"] * 2


@pytest.mark.parametrize("y", [None, np.linspace(0, 1, 64)])
def test_unstratified_splits_ignore_target(y):
    splitter = RandomSplitter(seed=3)
    expected = np.sort(np.random.default_rng(3).permutation(64)[:12])
    np.testing.assert_array_equal(np.flatnonzero(splitter.create_held_out_mask(64, y)), expected)
    training, held_out = np.transpose(splitter.create_folds(64, y), (1, 0, 2))
    np.testing.assert_array_equal(training, ~held_out)
    assert (held_out.sum(axis=0) == 1).all()


def test_dataset_splitter_reproduces_held_out_mask():
    flowers, eruptions = iris(), old_faithful()
    for dataset in (
        LabelledRecipe("species", tuple(flowers.frame.columns[:2])).prepare(flowers),
        NumericRecipe(tuple(eruptions.frame)).prepare(eruptions),
    ):
        mask = dataset.splitter.create_held_out_mask(len(dataset.rows), dataset.y)
        np.testing.assert_array_equal(mask, dataset.held_out)

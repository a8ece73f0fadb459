import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayes_core.data import class_data
from bayes_core.data.dataset import Source
from bayes_core.data.labelled import LabelledRecipe
from bayes_core.errors import InputError


def make_source(**columns):
    return Source("table.csv", pd.DataFrame(columns))


def make_survey(n=60):
    rng = np.random.default_rng(0)
    return make_source(
        age=rng.normal(40, 10, n),
        town=np.resize(["Kobe", "Nara", "Kobe", "Tsu"], n),
        voted=np.resize(["yes", "no", "yes"], n),
    )


def test_held_out_rows_do_not_affect_scales_or_categories():
    recipe = LabelledRecipe("voted", ("age", "town"))
    first = recipe.prepare(make_survey())
    frame = first.source.frame.copy()
    frame.loc[first.held_out, ["age", "town"]] = [1e6, "Elsewhere"]
    second = recipe.prepare(Source("changed", frame))
    assert second.recipe == first.recipe
    assert second.training[0][:, 0].mean() == pytest.approx(0, abs=1e-12)
    assert second.training[0][:, 0].std() == pytest.approx(1)
    assert not second.testing[0][:, 1:].any()
    assert any("Elsewhere" in note for note in second.notes)


def test_split_is_stratified_and_scaling_is_invertible():
    dataset = LabelledRecipe("voted", ("age", "town")).prepare(make_survey())
    assert np.bincount(dataset.testing[1]).tolist() == [4, 8]
    assert dataset.recipe.classes == ("no", "yes")
    assert set(dataset.recipe.column_labels) == {"age", "town = Nara (against Kobe)", "town = Tsu (against Kobe)"}
    np.testing.assert_allclose(dataset.recipe.to_original_units(dataset.X)[:, 0], dataset.source.frame["age"])
    np.testing.assert_array_equal(
        dataset.X[:, dataset.columns.index("town = Tsu")], dataset.source.frame["town"] == "Tsu"
    )


def test_reference_false_encodes_every_category():
    dataset = LabelledRecipe("voted", ("town",), reference=False).prepare(make_survey())
    assert dataset.X.shape[1] == 3
    assert (dataset.X.sum(axis=1) == 1).all()


def test_fitted_recipe_transforms_new_rows_with_or_without_labels():
    first = LabelledRecipe("voted", ("age", "town")).prepare(make_survey())
    new = first.source.frame.iloc[[3, 0, 1]].reset_index(drop=True)
    unlabelled = first.recipe.prepare(Source("new", new[["town", "age"]].assign(town=new["town"].str.upper())))
    assert unlabelled.y is None
    np.testing.assert_array_equal(unlabelled.X, first.X[[3, 0, 1]])
    assert first.recipe.prepare(Source("new", new.assign(voted=["NO", None, "maybe"]))).y.tolist() == [0, -1, -1]
    with pytest.raises(InputError, match="no column “age”"):
        first.recipe.prepare(Source("new", new[["town"]]))


def test_spellings_are_merged_unless_disabled():
    source = make_source(x=np.arange(8.0) / 3, y=["Yes", "yes ", "Yes", "ＹＥＳ", "No", " no", "No", "  "])
    dataset = LabelledRecipe("y", ("x",)).prepare(source)
    assert dataset.recipe.classes == ("No", "Yes")
    assert dataset.y.tolist() == [1, 1, 1, 1, 0, 0, 0]
    assert any("read as one" in note for note in dataset.notes)
    genotypes = make_source(x=np.arange(9.0) / 3, y=["AA", "Aa", "aa"] * 3)
    with pytest.raises(InputError) as raised:
        LabelledRecipe("y", ("x",)).prepare(genotypes)
    assert len(LabelledRecipe("y", ("x",), **raised.value.remedy.settings).prepare(genotypes).recipe.classes) == 3


@pytest.mark.parametrize(
    ("values", "classes"),
    [
        ([10, 2, -1], ("-1", "2", "10")),
        ([1.0, 0.0, np.nan], ("0", "1")),
        ([True, False, True], ("False", "True")),
        (["grade 10", "grade 2", "absent"], ("absent", "grade 2", "grade 10")),
    ],
)
def test_classes_are_in_natural_order(values, classes):
    assert LabelledRecipe("y", ("x",)).prepare(make_source(x=np.arange(12) / 7, y=values * 4)).recipe.classes == classes


@pytest.mark.parametrize(
    ("label", "message"),
    [
        (["a"] * 30, "at least two"),
        ([f"P{number:03}" for number in range(30)], "looks like an ID"),
        (np.linspace(0, 1, 30), "or a measurement"),
        ([None] * 30, "no values"),
    ],
)
def test_invalid_label_error_names_the_column(label, message):
    with pytest.raises(InputError, match=message) as raised:
        LabelledRecipe("outcome", ("x",)).prepare(make_source(x=np.arange(30) / 7, outcome=label))
    assert "“outcome”" in str(raised.value)


def test_rare_class_is_not_held_out_and_constant_feature_is_reported():
    source = make_source(x=np.arange(21) / 7, flat=0.1, y=["a", "b"] * 10 + ["rare"])
    dataset = LabelledRecipe("y", ("x", "flat")).prepare(source)
    assert not dataset.held_out[-1]
    assert not dataset.X[:, 1].any()
    assert any("“rare” (1)" in note for note in dataset.notes)
    assert any("“flat”" in note for note in dataset.notes)


@pytest.mark.parametrize("generate", [class_data.blobs, class_data.moons, class_data.circles, class_data.xor])
def test_generators_respect_size_imbalance_and_seed(generate):
    frame = generate(n_rows=120, imbalance=0.8, data_seed=3).frame
    assert frame["class"].value_counts()[["A", "B"]].tolist() == pytest.approx([100, 20], abs=1)
    assert frame.equals(generate(n_rows=120, imbalance=0.8, data_seed=3).frame)
    assert not frame.equals(generate(n_rows=120, imbalance=0.8, data_seed=4).frame)


NUMBERS = st.one_of(st.none(), st.floats(width=32), st.sampled_from([0.0, 1.0, 1e-300, 1e140]))
LABELS = st.sampled_from([None, "", "a", "A ", "b", "水", "<b>"])


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(NUMBERS, LABELS, LABELS), min_size=1, max_size=14))
def test_arbitrary_table_gives_finite_rows_or_input_error(rows):
    frame = pd.DataFrame(rows, columns=["x", "kind", "y"]).astype({"x": float, "kind": "str", "y": "str"})
    try:
        dataset = LabelledRecipe("y", ("x", "kind")).prepare(Source("table", frame))
    except InputError:
        return
    assert np.isfinite(dataset.X).all()
    assert set(dataset.training[1]) == set(range(len(dataset.recipe.classes)))
    assert len(dataset.rows) + sum(map(len, dataset.excluded_rows.values())) == len(frame)

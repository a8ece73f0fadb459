"""Imputation, the kinds of outcome, and the guess of the outcome column."""

import numpy as np
import pandas as pd
import pytest

from bayes_core.data.labelled import LabelledRecipe
from bayes_core.data.outcome_guess import guess_outcome, list_outcome_kinds, suggest_predictors
from bayes_core.data.tables import read_source
from bayes_core.errors import InputError


def upload(frame):
    return read_source(pd.DataFrame(frame).to_csv(index=False).encode(), "table.csv")


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "income": np.where(np.arange(200) % 4, rng.normal(50, 9, 200).round(2), np.nan),
            "plan": rng.choice(["basic", "basic", "plus", None], 200),
            "years": rng.uniform(0.5, 3, 200).round(2),
            "claims": rng.poisson(2, 200),
            "left": rng.choice(["yes", "no"], 200),
        }
    )


def test_imputation_keeps_every_row_and_uses_only_training_rows(frame):
    recipe = LabelledRecipe("left", ("income", "plan"), impute=True)
    dataset = recipe.prepare(upload(frame))
    is_missing, median = frame.income.isna(), frame.income[~dataset.held_out].median()
    assert len(dataset.rows) == 200
    assert set(dataset.columns) == {"income", "income = (missing)", "plan = plus", "plan = (missing)"}
    np.testing.assert_allclose(dataset.recipe.to_original_units(dataset.X)[:, 0], frame.income.fillna(median))
    np.testing.assert_array_equal(dataset.X[:, 1], is_missing)
    np.testing.assert_allclose(dataset.recipe.decode_feature("income", dataset.X), frame.income)
    (note,) = dataset.notes
    assert f"“income” (50 rows, median {median:.6g})" in note and note.remedies[0].settings == {"impute": False}
    frame.loc[dataset.held_out, "income"] += 20
    assert recipe.prepare(upload(frame)).recipe == dataset.recipe


def test_new_rows_are_scored_even_where_training_rows_were_complete(frame):
    complete = frame.dropna()
    recipe = LabelledRecipe("left", ("income", "plan"), impute=True).prepare(upload(complete)).recipe
    dataset = recipe.prepare(upload(frame))
    assert dataset.X.shape == (200, 2) and np.isfinite(dataset.X).all()
    emptied = recipe.prepare(upload(frame.assign(income=np.nan)))
    assert any(note.is_warning and "“income” has no values" in note for note in emptied.notes)


def test_a_missing_value_code_is_noticed_among_blanks(frame):
    frame.loc[1:3, "income"] = 9999
    notes = LabelledRecipe("left", ("income",), impute=True).prepare(upload(frame)).notes
    assert any("9999" in note and note.is_warning for note in notes)


@pytest.mark.parametrize("value", ["yes", "1", "x"])
def test_a_yes_or_blank_column_is_an_outcome_and_a_feature(frame, value):
    frame["churned"] = np.where(frame.pop("left") == "yes", value, "")
    source = upload(frame)
    assert guess_outcome(source, "class").name == "churned"
    assert "churned" in suggest_predictors(source, "plan")
    dataset = LabelledRecipe("churned", ("years",), blank_is_class=True).prepare(source)
    assert dataset.recipe.classes == ("(blank)", value)
    np.testing.assert_array_equal(dataset.y, frame.churned != "")
    np.testing.assert_array_equal(dataset.recipe.prepare(source).y, dataset.y)


def test_blanks_beside_two_classes_are_not_a_class(frame):
    dataset = LabelledRecipe("plan", ("years",), blank_is_class=True).prepare(upload(frame))
    assert dataset.recipe.classes == ("basic", "plus") and len(dataset.y) == frame.plan.notna().sum()


def test_counts_and_exposures_stay_unscaled(frame):
    frame.loc[0, "years"] = 0
    recipe = LabelledRecipe("claims", ("left",), outcome="count", exposure="years")
    dataset = recipe.prepare(upload(frame))
    np.testing.assert_array_equal(dataset.y, frame.claims[1:])
    np.testing.assert_array_equal(dataset.X[:, -1], frame.years[1:])
    assert list(dataset.excluded_rows) == ["“years” is 0"]
    with pytest.raises(InputError, match="row 3: “1.5” is not a count"):  # noqa: RUF043
        recipe.prepare(upload(frame.assign(claims=[1, 1.5, *frame.claims[2:]])))


@pytest.mark.parametrize(
    ("names", "expected", "is_confident"),
    [
        (("a", "Attrition", "b", "c", "gender"), "Attrition", True),
        (("a", "b", "is_fraud", "c", "d"), "is_fraud", True),
        (("sex", "died", "relapsed", "c", "age"), "relapsed", False),
        (("a", "b", "c", "d", "e"), "e", False),
        (("smokes", "b", "level1", "level2", "level3"), "smokes", False),
    ],
)
def test_guess_uses_names_and_position_and_admits_doubt(names, expected, is_confident):
    rng = np.random.default_rng(0)
    guess = guess_outcome(upload({name: rng.choice(["yes", "no"], 50) for name in names}), "class")
    assert (guess.name, guess.is_confident) == (expected, is_confident)


def test_each_column_has_its_natural_kind_first(frame):
    source = upload(frame.rename(columns={"income": "price", "left": "garage"})[["garage", "claims", "price"]])
    assert [list_outcome_kinds(source, name)[0] for name in source.frame] == ["class", "count", "number"]
    assert guess_outcome(source, "number").name == "price"
    assert guess_outcome(source, "count").name == "claims"

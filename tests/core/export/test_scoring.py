"""Scoring parses a new file with the training schema."""

import io

import numpy as np
import openpyxl
import pandas as pd
import pytest

from bayes_core import LDA, GaussianMixture, InputError, LogisticRegression
from bayes_core.data.labelled import LabelledRecipe
from bayes_core.data.numeric import NumericRecipe
from bayes_core.data.tables import read_source
from bayes_core.data.text import TextRecipe, pasted_text, read_texts
from bayes_core.export import rows, saved
from bayes_ui.export.scoring import build_preview

LOW, HIGH = range(1_100, 2_900, 90), range(7_100, 8_900, 90)


def save_and_load(model, dataset, names=()):
    return saved.load(saved.save(saved.Analysis(model, dataset.recipe, dataset.columns, names=names)))


def train_classifier(cells, features=("v",), **options):
    """The first half of `cells` is the class "low", and the rest "high"."""
    half = len(cells) // 2
    frame = pd.DataFrame({"v": cells, "w": "61,5", "level": ["low"] * half + ["high"] * half})
    source = read_source(frame.to_csv(sep="\t", index=False).encode(), "train.tsv", **options)
    dataset = LabelledRecipe("level", features).prepare(source)
    return save_and_load(LogisticRegression(random_state=0).fit(dataset.X, dataset.y), dataset, dataset.recipe.classes)


def score_text(analysis, text, **options):
    return analysis.score(analysis.read(text.encode(), "new.tsv", **options))


def predict_classes(analysis, text, **options):
    return score_text(analysis, text, **options)[1]["Predicted class"].tolist()


@pytest.fixture(scope="module")
def comma_analysis():
    return train_classifier([f"{value:,}".replace(",", ".") for value in (*LOW, *HIGH)])


def test_trained_decimal_mark_resolves_ambiguity(comma_analysis):
    assert predict_classes(comma_analysis, "v\n8.250\n1.900\n") == ["high", "low"]
    assert predict_classes(comma_analysis, "v,note\n8250.5,a\n1900.25,b\n") == ["high", "low"]


def test_source_read_without_schema_is_reparsed():
    with pytest.raises(InputError, match="“v” has no unit"):
        train_classifier([f"{value // 100}%" for value in (*LOW, *HIGH)]).score(read_source(b"v\n80\n20\n", "new.csv"))


def test_conflicting_decimal_mark_raises(comma_analysis):
    with pytest.raises(InputError, match=r"“v”.*another decimal mark than training"):
        score_text(comma_analysis, "v\tother\n8.250\t1.5\n")


def test_out_of_range_warning_names_column_and_rows(comma_analysis):
    dataset, _ = score_text(comma_analysis, "v\n8\n8000\n900000\n")
    (note,) = dataset.notes
    assert note.is_warning
    assert "“v” is far outside its training range in rows 2 and 4" in note
    assert not score_text(comma_analysis, "v\n700\n12000\n")[0].notes


@pytest.mark.parametrize(
    ("pattern", "new", "message"),
    [
        ("{:.0f}%", "80\n20", r"“v” has no unit.*“%”"),
        ("{:.0f}", "80%\n20%", r"“v” has the unit “%”.*no unit"),
        ("{:.0f} mg", "0.08 g\n0.02 g", r"“v” has the unit “g”.*“mg”"),
    ],
)
def test_unit_conflict_raises_with_conversion_remedy(pattern, new, message):
    analysis = train_classifier([pattern.format(value / 100) for value in (*LOW, *HIGH)])
    with pytest.raises(InputError, match=message) as raised:
        score_text(analysis, f"v\n{new}\n")
    dataset, results = score_text(analysis, f"v\n{new}\n", **raised.value.remedies[0].settings["read_options"])
    assert results["Predicted class"].tolist() == ["high", "low"]
    assert not dataset.notes


def test_currency_conflict_has_no_remedy():
    with pytest.raises(InputError, match=r"“€”.*“\$”") as raised:
        score_text(train_classifier([f"${value}" for value in (*LOW, *HIGH)]), "v\n8000 €\n")
    assert not raised.value.remedies


def test_categories_and_date_order_follow_training():
    assert predict_classes(train_classifier(["01"] * 20 + ["02"] * 20), "v\n2\n1\n1.0\n") == ["high", "low", "low"]
    assert predict_classes(train_classifier(["Oak"] * 20 + ["Elm"] * 20), "v\nELM.\noak\n") == ["high", "low"]
    date_analysis = train_classifier(["01/02/2024"] * 20 + ["02/01/2024"] * 19 + ["31/01/2024"])
    dataset, results = score_text(date_analysis, "v\n02/01/2024\n01/02/2024\n")
    assert (results["Predicted class"].tolist(), dataset.notes) == (["high", "low"], ())


def test_training_overrides_apply_to_new_files():
    cells = ["-"] * 10 + ["1"] * 10 + ["9"] * 19 + ["777"]
    dataset, results = score_text(
        train_classifier(cells, dash="zero", formats={"v": {"missing": ["777"]}}), "v\n-\n777\n9\n"
    )
    assert (dataset.rows.tolist(), results["Predicted class"].tolist()) == ([0, 2], ["low", "high"])


def test_invalid_cell_excludes_only_its_row(comma_analysis):
    dataset, results = score_text(comma_analysis, "id\tv\na\tabout 8000\nb\t8.250\nc\t\nd\tinf\ne\t1.900\n")
    preview = build_preview(comma_analysis, dataset, results).frame.fillna("")
    assert preview[["Row", "v", "Predicted class", rows.REASON_COLUMN]].to_numpy().tolist() == [
        [2, "about 8000", "", "The value in “v” is not a number"],
        [3, "8.250", "high", ""],
        [4, "", "", "No value in “v”"],
        [5, "inf", "", "The value in “v” is infinite"],
        [6, "1.900", "low", ""],
    ]


def test_mixture_scoring_excludes_invalid_logarithms_and_ignores_frequencies():
    text = "size,n\n" + "".join(f"{size},3\n" for size in (*LOW, *HIGH))
    dataset = NumericRecipe(("log(size)",), frequency="n").prepare(read_source(text.encode(), "a.csv", logs=["size"]))
    scored, results = score_text(
        save_and_load(GaussianMixture(2, random_state=0).fit(dataset.X), dataset), "size\n2000\n0\n8000\n"
    )
    assert scored.rows.tolist() == [0, 2]
    assert results["Cluster"].nunique() == 2


def test_rename_remedy_maps_column_and_unused_columns_do_not_raise(comma_analysis):
    text = "value\tcount\n8250\t-\n1900\t3\n"
    with pytest.raises(InputError, match="no column “v”") as raised:
        score_text(comma_analysis, text)
    assert predict_classes(comma_analysis, text, **raised.value.remedy.settings["read_options"]) == ["high", "low"]


@pytest.mark.parametrize("column", ["text", "comment"])
def test_topic_model_scores_text_files_and_pasted_text(column):
    frame = pd.DataFrame({column: ["cats chase mice and birds", "banks lend money and credit"] * 15})
    dataset = TextRecipe(column).prepare(read_source(frame.to_csv(index=False).encode(), "a.csv", header=1))
    analysis = save_and_load(LDA(2, max_iter=100, random_state=0).fit(dataset.X), dataset)
    expected = analysis.score(dataset.source)[1]["Main topic"][:2].tolist()
    assert len(set(expected)) == 2
    for source in (
        pasted_text("a cat and a mouse\nbank credit"),
        read_texts({"a.txt": b"cat bird", "b.txt": b"money"}),
    ):
        assert analysis.score(source)[1]["Main topic"].tolist() == expected


def test_scored_workbook_summarizes_scored_rows(comma_analysis):
    dataset, results = score_text(comma_analysis, "id\tv\na\t8250\nb\t\nc\t1900\nd\t7777\n")
    workbook = openpyxl.load_workbook(
        io.BytesIO(rows.build_rows_workbook(dataset, results, saved.summarize_scores(comma_analysis, dataset, results)))
    )
    assert workbook.sheetnames == ["Rows", "About the scoring", "Scored rows by result"]
    assert ("Left out: No value in “v”", "1") in list(workbook["About the scoring"].values)
    np.testing.assert_equal(
        [row[:2] for row in workbook["Scored rows by result"].values][1:], [("high", 2), ("low", 1)]
    )

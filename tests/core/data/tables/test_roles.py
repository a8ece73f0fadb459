"""Detection and overriding of row roles."""

import numpy as np
import pytest

from bayes_core import InputError, read_table
from bayes_core.data.tables import read_source
from tests.support.workbooks import build_workbook

SALES = [312, 587, 140, 905, 266, 731, 458]
STAFF = [14, 33, 9, 51, 12, 40, 27]
SHOPS = "shop,sales,staff\n" + "".join(f"S{n},{a},{b}\n" for n, (a, b) in enumerate(zip(SALES, STAFF, strict=True)))
REVIEWS = "review,stars,liked\n" + "".join(
    f"a fine film {n},{n % 5 + 1},{'yes' if n % 2 else 'no'}\n" for n in range(9)
)


@pytest.mark.parametrize(
    "tail",
    [
        "Total,3399,186\n",
        "Total,3400,186\n",
        "Everything,3399,186\n",
        ",3399,\n",
        "Summe,3399,186\nInternal use\n",
        "Summe,3399,186\nSchnitt,485.57,26.57\n",
        "Average,485.6,26.6\n",
        "Mean,485.57,26.57\nMedian,458,27\nMax,905,51\n",
        "Total,3399,186\n\nPrepared by:,Finance,\nUpdated:,2024,\n",
        "\nAll figures are provisional,and may be revised,\n",
    ],
)
def test_verified_summaries_and_notes_are_skipped(tail):
    assert read_table((SHOPS + tail).encode())["sales"].tolist() == SALES


@pytest.mark.parametrize(
    ("text", "row_count"),
    [
        (SHOPS + "Total,520,30\n", 8),
        (SHOPS + "Average,120,8\n", 8),
        (SHOPS + "S9,,\n", 8),
        (SHOPS + "S9\n", 8),
        (SHOPS + "S9,closed,closed\n", 8),
        (REVIEWS + "a dull film 1,,\na dull film 2,,\n", 11),
        (REVIEWS + "\na dull film 1,,\na dull film 2,,\n", 11),
        ("address,rooms\n4 Quay Side,2\n19 Fen Way,3\n7 Old Kiln Road,\n", 3),
        (REVIEWS + "This one is a far longer review than any of the others by quite a margin.,,\n", 10),
        ("house,rooms\nThe Barn,2\nRosebank,3\n12 Old Kiln Road,\n", 3),
        ("name,score\nAda,3\nBen,9\nCal,4\nMax,9\n", 4),
        ("address\n12 High\n14 Low\n9 Mid\n", 3),
        ("x\n1,5\nNA\n2,5\nabout 3,5\n4,5\n5,5\n6,5\n7,5\n", 8),
        ("name,2019,2020\nA,2010,2030\nB,1500,1800\nC,100,90\n", 3),
        ("item,cost\nHousing,900\nFood,400\nFuel,250\nPhone,50\nBooks,120\nGym,80\n", 6),
        ("site,tin,iron\nA1,<0.2,>99\nA2,1.5,30\nA3,0.7,41\n", 3),
        ("site,tin,iron\nA1,trace,absent\nA2,1.5,30\nA3,0.7,41\nA4,0.2,8\n", 4),
    ],
)
def test_ambiguous_row_is_kept_as_data(text, row_count):
    frame = read_table(text.encode())
    assert (list(frame.columns), len(frame)) == (text.partition("\n")[0].split(","), row_count)


@pytest.mark.parametrize(
    ("text", "names", "row_count"),
    [
        ("message,junk\nclaim your gift,junk\nsee you at six,fine\nact now friend,junk\n", ["message", "junk"], 3),
        ("state,1999\nOhio,12\nIowa,7\n", ["state", "1999"], 2),
        (",Quarterly sales,\n" + SHOPS, ["shop", "sales", "staff"], 7),
        ('"North" region, 2024\n' + SHOPS, ["shop", "sales", "staff"], 7),
        (
            'Q1,Q2\nHow many pets do you keep?,How far is your school?\n"{""ImportId"":""a""}","{""ImportId"":""b""}"\n'
            "1,2.5\n0,4.5\n2,1.5\n",
            ["Q1", "Q2"],
            3,
        ),
    ],
)
def test_header_is_distinguished_from_titles_and_data(text, names, row_count):
    source = read_source(text.encode(), "file")
    assert (list(source.frame.columns), len(source.frame)) == (names, row_count)
    assert read_table(text.encode(), **source.read_options).equals(source.frame)


def test_prose_around_sheet_table_is_skipped():
    above = [
        ["Retail survey", None, "Draft for comment"],
        [None, "Compiled by the regional office", "Do not quote"],
        [],
    ]
    below = [[], ["Questions?", "Write to the regional office", None], [None, "Last revised in spring", "Page one"]]
    table = [["shop", "sales", "staff"], *([f"S{n}", *row] for n, row in enumerate(zip(SALES, STAFF, strict=True)))]
    frame = read_table(build_workbook(Data=above + table + below))
    assert frame.to_dict("list") == {"shop": [f"S{n}" for n in range(7)], "sales": SALES, "staff": STAFF}


def test_each_skipped_row_has_a_restoring_remedy():
    content = ("Sales report\n" + SHOPS + "Total,3399,186\nSource: us\n").encode()
    notes = [note for note in read_source(content, "file").notes if "is skipped" in note]
    restored = [read_source(content, "file", **note.remedies[0].settings["read_options"]) for note in notes]
    assert [np.setdiff1d(source.row_numbers, range(3, 10)).tolist() for source in restored] == [[1], [10], [11]]


def test_rows_option_overrides_roles():
    assert read_table(SHOPS.encode(), rows={3: "note", 8: "total"})["sales"].tolist() == [312, 140, 905, 266, 731]
    assert list(read_table(SHOPS.encode(), rows={1: "title", 2: "header"}).columns) == ["S0", "312", "14"]
    with pytest.raises(InputError, match="names row 9, but The file has 8 rows"):
        read_table(SHOPS.encode(), rows={9: "note"})


def test_row_with_extra_cells_has_skip_remedy():
    content = SHOPS.replace("140", "1,40").encode()
    with pytest.raises(InputError, match="Row 4") as raised:
        read_table(content)
    assert len(read_table(content, **raised.value.remedy.settings["read_options"])) == 6


def test_total_is_detected_among_summary_like_labels():
    text = "部署,人数\n営業,31\n設計,12\n総務,8\nMax,5\n合計,56\n"
    assert read_table(text.encode())["人数"].tolist() == [31, 12, 8, 5]


def test_single_row_is_reported():
    assert "only one row" in read_table(b"x,y\n1,2\n").attrs["notes"][-1]

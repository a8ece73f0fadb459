import textwrap

import numpy as np
import pytest

from bayes_core.data.tab_delimited import is_tab_delimited
from bayes_core.data.text import TextRecipe, bars, pasted_text, planted_words, read_texts, state_of_the_union
from bayes_core.data.text.sources import get_file_label
from bayes_core.errors import InputError

JAPANESE = "今日は電車で会社に行きました。\r\n駅の近くに新しい図書館ができています。\r\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp932", "euc-jp", "utf-16"])
def test_read_texts_detects_the_encoding(encoding):
    assert read_texts({"a.txt": JAPANESE.encode(encoding)}).frame["text"].tolist() == JAPANESE.split()


def test_many_files_give_one_row_each_including_empty_files():
    files = {f"{number}.txt": b"One.\n\nTwo." for number in range(20)} | {"empty.txt": b""}
    frame = read_texts(files).frame
    assert frame["file"].tolist() == list(files)
    assert frame["text"].tolist() == ["One.\n\nTwo."] * 20 + [""]


def test_few_files_are_split_at_paragraphs_but_not_wrapped_lines():
    source = read_texts({"a.txt": b"One\nline.\n \nTwo.", "b.txt": b"A long\nwrapped\nsentence."})
    assert source.frame.to_numpy().tolist() == [
        ["a.txt", 1, "One\nline."],
        ["a.txt", 2, "Two."],
        ["b.txt", 1, "A long\nwrapped\nsentence."],
    ]
    assert "paragraphs" in source.notes[0]


@pytest.mark.parametrize(("text", "documents"), [("a\r\nb\n", ["a", "b"]), ("a\nb\n\n\nc", ["a\nb", "c"])])
def test_pasted_text_is_split_into_documents(text, documents):
    assert pasted_text(text).frame["text"].tolist() == documents


@pytest.mark.parametrize(
    "load",
    [
        lambda: pasted_text(" \n"),
        lambda: read_texts({"a.txt": b"\n"}),
        lambda: read_texts({"a.txt": bytes(range(256)) * 4}),
        lambda: bars(side=1),
        lambda: planted_words(n_topics=99),
        lambda: planted_words(length=0),
    ],
)
def test_invalid_sources_raise_input_error(load):
    with pytest.raises(InputError):
        load()


@pytest.mark.parametrize("source", [bars(side=9), planted_words(n_topics=12)])
def test_preprocessing_preserves_generated_words(source):
    assert set(TextRecipe("text").prepare(source).columns) == set(source.truth["words"])


def test_generated_word_frequencies_match_the_true_topics():
    dataset = TextRecipe("text", stop_words=("a1",)).prepare(bars(n_documents=2_000, concentration=0.001))
    truth = dataset.truth
    assert truth["components"].shape == (10, 24)
    for label, topic in enumerate(truth["components"]):
        counts = dataset.X[truth["labels"] == label].sum(axis=0)
        assert np.abs(counts / counts.sum() - topic).max() < 0.02


def test_state_of_the_union_has_one_row_per_paragraph():
    frame = state_of_the_union().frame
    assert len(frame) > 20_000
    assert frame["year"].min() == 1790
    assert {"Democratic", "Republican"} <= set(frame["party"])
    assert not frame["text"].str.contains("[Laughter]", regex=False).any()


def test_explicit_encoding_applies_only_to_non_unicode_files():
    files = {"old.txt": "100円".encode("cp932"), "new.txt": "200円".encode()}
    assert any(note.startswith("old.txt is read as") for note in read_texts(files).notes)
    assert read_texts(files, encoding="cp932").frame["text"].tolist() == ["100円", "200円"]


@pytest.mark.parametrize("count", [8, 48])
@pytest.mark.parametrize("ending", ["", "."])
def test_one_blank_line_does_not_merge_documents(count, ending):
    lines = [f"Answer {number} is about the buses{ending}" for number in range(count)]
    text = "\n".join([*lines[: count // 2], "", *lines[count // 2 :]])
    assert pasted_text(text).frame["text"].tolist() == lines
    assert len(pasted_text(text, "paragraph").frame) == 2


@pytest.mark.parametrize("separator", ["\n", "\n\n"])
@pytest.mark.parametrize(
    "paragraph", ["we would all like a new bus stop " * 11 + "here.", "図書館を増やして" * 22 + "ね。"]
)
def test_wrapped_lines_stay_in_their_paragraph(paragraph, separator):
    text = separator.join([textwrap.fill(paragraph, 50)] * 2)
    assert len(pasted_text(text).frame) == 2
    assert len(pasted_text(text, "line").frame) >= 8


@pytest.mark.parametrize(
    ("split", "label"), [(False, "a.txt"), ("paragraph", "a.txt, paragraph 2"), ("line", "a.txt, paragraph 3")]
)
def test_split_selects_the_unit_of_files(split, label):
    assert get_file_label(read_texts({"a.txt": b"one\ntwo\n\nthree"}, split), -1) == label


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"id\ttext\n1\tA cat.\n2\t\n3\tA dog.\n", True),
        (b'id\ttext\n1\t"A\ncat\nor\ntwo"\n2\tA dog.\n', True),
        (b'id\ttext\n1\t"Hi, she said\n2\tA dog.\n3\tA hen.', True),
        ("年代\t回答\r\n20代\tバス\r\n".encode("utf-16"), True),
        (b"\tAn indented paragraph.\n\tAnother.\n", False),
        (b"One line.\nA\ttab.\nMore.\n", False),
        (b"", False),
    ],
)
def test_tab_delimited_text_is_recognized(content, expected):
    assert is_tab_delimited(content) == expected

import unicodedata
from collections import Counter

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sudachipy import Dictionary

from bayes_core.data.text import guess_language, japanese_survey
from bayes_core.data.text.documents import DocumentReader
from bayes_core.data.text.languages import LANGUAGES, tokenize
from bayes_core.data.text.stop_words import load_stop_words
from bayes_core.data.text.tokens import REVISION
from bayes_core.errors import InputError
from tests.core.data.text.corpora import create_source, extract_words, get_word_counts, prepare_corpus


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("The children were paying taxes, and didn't mind.", "child mind pay tax"),
        ("Congress’s bill—an interest-free loan", "bill congress interest-free loan"),
        ("It&#39;s <b>gr</b>eat<br />service&nbsp;<script>var x</script>", "great service"),
        ('<div class="x"><a href="https://example.org/a">Tea</a></div> &amp;quot;cup&amp;quot;', "cup tea"),
        ("<p>price<cost and tax</p>", "cost price tax"),
        ("The environ-\nmental, well-\nknown plan at pic.example.com/abc", "environmental plan well-known"),
        ("Parking and buildings were worse than the park", "building park parking worse"),
        ("singing on mars, cleaner unpaid morals", "cleaner mars morals singing unpaid"),
        ("I don`t, can´t, doesn t, won t, donâ€™t, isn\\'t or ca n't pay; dont", "pay"),
        ("Don won a T-shirt", "don t-shirt won"),
        ("environ- \nmental, environ- mental, govern\xad\nment", "environmental environmental government"),
        ("immuno-\nhistochemistry, pre- and post-war", "immunohistochemistry post-war pre"),
        ("news at spiegel.de, EXAMPLE.COM and youtu.be/x or is.gd/abc", "news"),
        ("The US told us who runs IT", "IT US run tell"),
        ("Computer research on a system", "computer research system"),
        ("Americans and the American", "american american"),
        ("growing grows developed develops", "develop develop grow grow"),
        ("AI, media, goods and weed", "ai goods media weed"),
        ("In 1999 the U.S. spent $3.50 on COVID-19", "covid-19 spend u.s."),
        ("See https://example.org/cats?x=1 or mail cat@example.org.", "mail see"),
        ("ＦＵＬＬ\u00a0width ﬁsh and hy\xadphen™", "fish full hyphen width"),
    ],
)
def test_english_tokenization(text, words):
    assert extract_words(text) == words.split()


@pytest.mark.parametrize(
    ("language", "text", "words"),
    [
        ("other", "हिन्दी भाषा। தமிழ் மொழி", "हिन्दी भाषा தமிழ் மொழி"),
        ("other", "كَتَبَ می\u200cخواهم", "كَتَبَ می\u200cخواهم"),
        ("other", "물 학교에서", "물 학교에서"),
        ("de", "Die Straße und die Häuser", "straße häuser"),
        ("fr", unicodedata.normalize("NFD", "L'école et l’hôpital"), "école hôpital"),
        ("tr", "İstanbul ve istanbul", "istanbul istanbul"),
    ],
)
def test_other_languages_do_not_split_words(language, text, words):
    assert extract_words(text, language=language) == sorted(words.split())


def test_japanese_keeps_single_characters_and_normalizes_spellings():
    text = "水と税と車のこと。ｺﾝﾋﾟｭｰﾀでシュミレーションを３回する。コンピューターのシミュレーションだ。"
    assert extract_words(text, language="ja") == sorted(["水", "税", "車", *["シミュレーション", "コンピューター"] * 2])


@pytest.mark.parametrize(
    ("part", "word"), [("noun", "電車"), ("name", "東京"), ("verb", "走る"), ("adjective", "赤い")]
)
def test_japanese_filters_by_part_of_speech(part, word):
    assert extract_words("赤い電車が東京を走った。", language="ja", parts_of_speech=(part,)) == [word]


def test_cached_japanese_terms_match_sudachi():
    texts = [
        *japanese_survey().frame["自由回答"][:50],
        "ズンドコベロンチョとqwzxとzxqw。12人と345人、㍿と㌔。",
        "株式会社",
    ]
    tokens, sudachi = tokenize(create_source(*texts), "text", "ja"), Dictionary().tokenizer()
    expected = [morpheme.normalized_form() for text in texts for morpheme in sudachi.tokenize(text)]
    assert [tokens.terms[code].word for code in tokens.codes] == expected


@pytest.mark.parametrize("unit", ["水と税について考える。", "水と税、", "水 税 "])
def test_long_japanese_document_keeps_all_tokens(unit):
    assert get_word_counts(prepare_corpus(unit * 12_000, language="ja")) == {"水": 12_000, "税": 12_000}


def test_japanese_handles_expansion_under_normalization():
    assert "水" in extract_words("ﷺ" * 5_000 + "。水", language="ja")


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("en", "The price of oil has risen, and the banks are worried."),
        ("en", "cat dog cat"),
        ("ja", "今日はAIの勉強をしました。"),
        ("ja", "ﾃﾞﾝｼｬ ﾊﾞｽ"),
        ("de", "Der Preis für Öl ist gestiegen, und die Banken sind nicht froh darüber."),
        ("es", "El precio del petróleo ha subido y los bancos están muy preocupados por ello."),
        ("ru", "Цена на нефть выросла, и это не радует банки."),
        ("other", "தமிழ் மொழி மிகவும் பழமையானது"),
        ("zh", "我们坐火车去北京。"),
        ("ko", "이 도시의 버스는 매우 느리다. 그리고 그 요금은 더 비싸다."),
        ("zh", "經濟發展是政府的責任"),
        ("ja", "図書館、駐車場、保育園"),
        ("other", "Serikali ya nchi imesema kwamba bei ya mafuta na chakula ni kubwa sana kwa wananchi."),
        ("other", "Giá dầu đã tăng và các ngân hàng đang rất lo lắng về điều đó."),
    ],
)
def test_guess_language(language, text):
    assert guess_language(pd.Series([None, text])) == language


@pytest.mark.parametrize(
    ("language", "text", "warning"),
    [
        ("en", "今日は電車で会社に行きました。", "looks like Japanese"),
        ("ja", "我们今天坐火车去北京参观博物馆。" * 30, "Chinese"),
        ("ja", "The price of oil has risen.", "Little of this is Japanese"),
        ("other", "ภาษาไทยเป็นภาษาที่ไม่มีการเว้นวรรคระหว่างคำในประโยค", "few spaces"),
        ("other", "อาหาร อร่อย", "Thai is not supported"),
        ("other", "தமிழ் மொழி", "not supported"),
        ("en", "Serikali ya nchi imesema kwamba bei ya mafuta na chakula ni kubwa sana.", "not supported"),
        ("en", "Der Preis für Öl ist gestiegen, und die Banken sind nicht froh darüber.", "looks like German"),
    ],
)
def test_language_mismatch_adds_a_warning(language, text, warning):
    note = prepare_corpus(text, language=language).notes[0]
    assert warning in note
    assert note.is_warning


def test_capitalized_name_is_not_lemmatized_in_training_or_scoring():
    text = "We met Gates at the gates, and Gates's aide, then Gates, and Gates. " + "We met Gates. " * 20
    dataset = prepare_corpus(text, "Taxes rose. Taxes, a tax and two Democrats met three Democrats and a Democrat.")
    assert dataset.recipe.names == ("gates",)
    assert get_word_counts(dataset, 1)["democrat"] == get_word_counts(dataset, 1)["tax"] == 3
    assert get_word_counts(dataset.recipe.prepare(create_source("Gates and a gate"))) == {"gates": 1}


def test_japanese_words_use_the_most_frequent_spelling_in_training_and_scoring():
    dataset = prepare_corpus("ごみ袋とごみ袋とゴミ袋。ごみとごみとゴミを減らしてほしい。カラス。", language="ja")
    assert get_word_counts(dataset) == {"ごみ袋": 3, "ごみ": 3, "カラス": 1}
    assert get_word_counts(dataset.recipe.prepare(create_source("ゴミ袋とゴミと烏"))) == dict.fromkeys(
        dataset.columns, 1
    )


@pytest.mark.parametrize(
    ("text", "word"),
    [
        ("\u2f26育て", "子育て"),
        ("\u2ed1崎", "長崎"),
        ("葛\U000e0100飾", "葛飾"),
        ("図書\r\n館", "図書館"),
        ("神\u2f3e", "神戸"),
    ],
)
def test_japanese_from_pdf_is_repaired(text, word):
    assert extract_words(f"{text}です。", language="ja") == [word]


def test_chinese_merges_simplified_and_traditional_forms():
    text = "我們的博物館很重要，博物館和政府在2020年用了AI。这个博物馆 https://example.org/a"
    assert get_word_counts(prepare_corpus(text, language="zh")) == {"博物館": 3, "重要": 1, "政府": 1, "ai": 1}


@pytest.mark.parametrize(
    ("language", "text", "words"),
    [
        ("es", "El trabajo y el estado de la salud", "estado salud trabajo"),
        ("ru", "Это война и жизнь", "война жизнь"),
        ("de", "Das Recht und die Zeit", "recht zeit"),
    ],
)
def test_standard_stop_words_keep_content_words(language, text, words):
    assert extract_words(text, language=language) == words.split()


def test_every_named_language_has_stop_words():
    assert [code for code in LANGUAGES if len(load_stop_words(code, REVISION)) < 50] == ["other"]


@pytest.mark.parametrize(
    ("language", "text", "words"),
    [
        ("en", "Singing on Mars is worse, don`t go to spiegel.de", "bad de don mar singe spiegel t"),
        ("es", "El trabajo y la salud", "salud"),
        ("ja", "ごみ袋とゴミとごみがほしい。図書\n館", "ごみ ゴミ 図書 塵袋 欲しい 館"),
    ],
)
def test_revision_2_keeps_its_tokens(language, text, words):
    assert extract_words(text, language=language, revision=2) == words.split()


PIECES = [*"aIé\u0301'’-._@/ \n\t\u3000\x00\x1c\u200c™1３水税のヽ。、㍿😀", "cat ", "cats", "http://", "東京", "ｶﾞ"]


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.lists(st.sampled_from(PIECES), max_size=25).map("".join), min_size=1, max_size=4),
    st.sampled_from(["en", "ja", "fr", "zh"]),
)
def test_document_reader_reproduces_text_and_counts(texts, language):
    try:
        dataset = prepare_corpus(*texts, language=language, phrases=("cat cat", "水税"))
    except InputError as error:
        assert "No words are left" in str(error)
        return
    reader = DocumentReader(dataset)
    for row, row_index in enumerate(dataset.rows):
        document = reader.read_document(row_index)
        assert document.text == reader.read_text(row_index)
        assert "".join(document.text.split()) == "".join(texts[row_index].split())
        assert Counter(dataset.columns[column] for column in document.columns if column >= 0) == get_word_counts(
            dataset, row
        )

import gc
import weakref

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer

from bayes_core.data.text import TextRecipe, planted_words
from bayes_core.data.text.collocations import suggest_phrases
from bayes_core.data.text.documents import DocumentReader, count_dropped_words
from bayes_core.data.text.languages import tokenize
from bayes_core.data.text.methods import describe_preprocessing
from bayes_core.data.text.recipe import split_entries, split_synonyms
from bayes_core.errors import Cancelled, InputError
from bayes_core.export import saved_header
from tests.core.data.text.corpora import create_source, extract_words, get_word_counts, prepare_corpus


def test_counts_and_frequency_limits_match_scikit_learn():
    source = planted_words(n_documents=80, n_topics=12)
    dataset = TextRecipe("text", "other", least_documents=8, most_percent=25).prepare(source)
    oracle = CountVectorizer(min_df=8, max_df=0.25)
    expected = oracle.fit_transform(source.frame["text"])
    assert dataset.columns == tuple(oracle.get_feature_names_out())
    assert 20 < len(dataset.columns) < 130
    assert (expected[dataset.rows] != dataset.X).nnz == 0
    assert dataset.X.has_canonical_format


def test_batches_do_not_change_the_counts():
    texts = ["apple pear " * 120_000, "", "pear plum " * 250_000, "plum"]
    dataset = prepare_corpus(*texts)
    assert dataset.X.toarray().tolist() == [[120_000, 120_000, 0], [0, 250_000, 250_000], [0, 0, 1]]


def test_most_words_keeps_the_most_frequent_words():
    dataset = prepare_corpus("apple pear plum", "pear plum", "plum", most_words=2)
    assert dataset.columns == ("pear", "plum")
    assert "commonest of 3" in dataset.notes[0]


def test_default_frequency_limits_keep_a_small_vocabulary():
    source = planted_words(n_topics=2)
    assert set(TextRecipe("text").prepare(source).columns) == set(source.truth["words"])


def test_empty_documents_are_excluded_with_a_reason():
    dataset = prepare_corpus("cat", None, "the and 12", "  ", "dog")
    assert dataset.rows.tolist() == [0, 4]
    assert {reason: rows.tolist() for reason, rows in dataset.excluded_rows.items()} == {
        "No text": [1, 3],
        "No words left after cleaning": [2],
    }


@pytest.mark.parametrize(
    ("texts", "options", "message"),
    [
        (["the", None], {}, "stop words"),
        (["cat", "dog"], {"least_documents": 2}, "cut-offs"),
        (["cat"], {"vocabulary": ("dog",)}, "fitted vocabulary"),
        (["cat"], {"language": "klingon"}, "language must be"),
        ([], {}, "No words"),
    ],
)
def test_invalid_text_error_names_the_cause(texts, options, message):
    with pytest.raises(InputError, match=message):
        prepare_corpus(*texts, **options)


@pytest.mark.parametrize("text", ["tax, Cat", "TAXES\ncats", "tax cat", "tax、ｃａｔ"])
def test_stop_words_match_every_inflection(text):
    assert extract_words("Taxes on cats, a tax on dogs", stop_words=split_entries(text)) == ["dog"]


def test_japanese_stop_words_match_every_spelling():
    assert extract_words("子供と子どもと犬", language="ja", stop_words=("子ども",)) == ["犬"]


def test_standard_stop_words_can_be_disabled():
    assert extract_words("not the cat", standard_stop_words=False) == ["cat", "not", "the"]


def test_phrases_match_inflections_but_not_across_punctuation_or_documents():
    dataset = prepare_corpus(
        "Interest rates. Interest, rate. Bill of Rights interest", "rate", phrases=("interest rate", "bill of rights")
    )
    assert get_word_counts(dataset) == {"interest rate": 1, "bill of rights": 1, "interest": 2, "rate": 1}
    assert get_word_counts(dataset, 1) == {"rate": 1}


def test_longer_phrase_has_priority_and_matches_do_not_overlap():
    phrases = ("york city", "New York City", "ha ha")
    assert extract_words("new york city ha ha ha", phrases=phrases) == ["ha", "ha ha", "new york city"]


def test_phrase_stop_word_does_not_drop_its_constituents():
    assert extract_words("civil war and war", phrases=("civil war",), stop_words=("civil war",)) == ["war"]


def test_japanese_phrases_merge_regardless_of_part_of_speech():
    words = extract_words("働き方改革と道の駅。駅の改革。", language="ja", phrases=("働き方改革", "道の駅"))
    assert words == sorted(["働き方改革", "道の駅", "駅", "改革"])


def test_learned_recipe_gives_a_new_source_the_same_columns():
    learned = prepare_corpus("cats chase mice", "interest rates", phrases=("interest rate",)).recipe
    new = learned.prepare(create_source("zebra", "Mice, mice and an interest rate"))
    assert new.columns == ("cat", "chase", "interest rate", "mouse")
    assert new.X.toarray().tolist() == [[0, 0, 1, 2]]
    assert new.rows.tolist() == [1]
    assert "zebra" in count_dropped_words(new).set_index("Reason").loc["Not in the vocabulary", "Commonest"]


def test_changing_filters_reuses_cached_tokens():
    source, first, second = create_source("cat dog", "dog"), [], []
    TextRecipe("text").prepare(source, lambda fraction, message: first.append(message))
    changed = TextRecipe("text", stop_words=("cat",), phrases=("a b",), least_documents=2)
    changed.prepare(source, lambda fraction, message: second.append(message))
    assert any("Finding the words" in message for message in first)
    assert not any("Finding the words" in message for message in second)


def test_token_cache_is_released_with_the_source():
    source = create_source("cat dog")
    tokens = weakref.ref(tokenize(source, "text", "en"))
    assert tokens() is not None
    del source
    gc.collect()
    assert tokens() is None


def test_cancellation_does_not_cache_partial_tokens():
    def cancel(fraction, message):
        if fraction > 0:
            raise Cancelled

    source = create_source(*["水と税。" * 5_000] * 6)
    with pytest.raises(Cancelled):
        TextRecipe("text", "ja").prepare(source, cancel)
    assert TextRecipe("text", "ja").prepare(source).X.sum() == 60_000


def test_dropped_words_are_counted_by_reason():
    dataset = prepare_corpus("The 3 cats and the dog, zebra", "cat dog", stop_words=("dog",), least_documents=2)
    assert set(count_dropped_words(dataset, 0).itertuples(index=False, name=None)) == {
        ("Stop word", 3, "the, and"),
        ("Number", 1, "3"),
        ("Your stop word", 1, "dog"),
        ("In too few documents", 1, "zebra"),
    }


def test_truncation_does_not_split_a_word():
    document = DocumentReader(prepare_corpus("category " * 500 + "cat")).read_document(0, 30)
    assert document.text == "category category category  …"
    assert np.count_nonzero(document.columns >= 0) == 3


@pytest.mark.parametrize("entries", ["特になし、子育て支援", "特になし\u3000子育て支援", "特になし 子育て支援"])
def test_japanese_entries_can_have_several_tokens(entries):
    text, entries = "特になし。子育て支援と就労の支援。", split_entries(entries)
    assert extract_words(text, language="ja", stop_words=entries) == ["就労", "支援"]
    assert extract_words(text, language="ja", phrases=entries) == sorted(["特になし", "子育て支援", "就労", "支援"])


def test_unmatched_entries_are_reported_only_when_fitting():
    dataset = prepare_corpus(
        "Cats chase the red mice",
        stop_words=("cat", "dgo"),
        phrases=("red mouse", "blue mouse"),
        synonyms=(("hunt", "chase", "pursue"),),
        kept_words=("the", "teh"),
    )
    assert {note for note in dataset.notes if getattr(note, "is_warning", False)} == {
        "Your stop words: nothing in the text matches “dgo”.",
        "Usual stop words to keep: nothing in the text matches “teh”.",
        "Phrases to keep whole: nothing in the text matches “blue mouse”.",
        "Synonyms: nothing in the text matches “pursue”.",
    }
    assert dataset.columns == ("hunt", "red mouse", "the")
    assert not any("matches" in note for note in dataset.recipe.prepare(create_source("the")).notes)


def test_synonyms_count_as_the_first_member():
    text = "Cars, automobiles, motor vehicles and an auto in the US, or America"
    synonyms = split_synonyms("car = automobile = motor vehicle\nautomobile=auto, America = US")
    assert get_word_counts(prepare_corpus(text, synonyms=synonyms)) == {"car": 4, "America": 2}
    assert get_word_counts(prepare_corpus(text, synonyms=synonyms, stop_words=("America", "auto"))) == {"car": 3}
    assert extract_words("車と自動車", language="ja", synonyms=split_synonyms("車\u3000＝\u3000自動車")) == ["車"] * 2
    with pytest.raises(InputError, match="has no synonym"):
        split_synonyms("car, automobile")


def test_fitted_recipe_round_trips_through_the_saved_header():
    dataset = prepare_corpus("ごみとごみとゴミ袋と車と自動車", language="ja", synonyms=(("車", "自動車"),))
    entry = saved_header.decode_value(saved_header.encode_value(saved_header.encode_recipe(dataset.recipe)))
    assert saved_header.decode_recipe(entry) == dataset.recipe


def test_collocations_are_suggested_until_they_are_phrases():
    texts = planted_words(n_documents=100, n_topics=12, concentration=100).frame["text"].tolist()
    texts[:20] = [f"{text}. The White House met Kim Jong Un; north, korea." for text in texts[:20]]
    texts[20:40] = [f"{text}. At the White House. North" for text in texts[20:40]]
    texts[40:] = [f"Korea. {text}, met" for text in texts[40:]]
    suggestions = dict(suggest_phrases(prepare_corpus(*(text.replace(" met Kim", ", Kim") for text in texts))))
    assert suggestions == {"White House": 40, "Kim Jong Un": 20}
    assert "White House" not in dict(suggest_phrases(prepare_corpus(*texts, phrases=("White House",))))


def test_methods_text_states_the_resolved_settings():
    dataset = TextRecipe("text", stop_words=("planet",), most_percent=40).prepare(planted_words(n_documents=60))
    text = describe_preprocessing(dataset)
    for expected in ("simplemma", "standard stop words", "“planet”", "fewer than 2 documents or in more than 40%"):
        assert expected in text
    assert f"{dataset.X.sum():,} tokens of {len(dataset.columns)} different words" in text

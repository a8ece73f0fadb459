"""The sentences of a methods paragraph that describe the preprocessing of text."""

from collections.abc import Iterator
from typing import cast

from bayes_core.data.dataset import Dataset
from bayes_core.data.text.japanese import PARTS_OF_SPEECH
from bayes_core.data.text.languages import LANGUAGES
from bayes_core.data.text.recipe import TextRecipe
from bayes_core.i18n import format_count, format_list, format_quoted_list, quote_text, tr

_MAX_LISTED = 20


def describe_preprocessing(dataset: Dataset) -> str:
    """Describe the tokeniser, stop words, phrases, synonyms and cut-offs of `dataset`, from `TextRecipe.prepare`."""
    recipe = cast(TextRecipe, dataset.recipe)
    size = tr(t"This left {format_count(int(dataset.X.sum()), 'token')} of {len(dataset.columns):,} different words.")
    return " ".join([_describe_tokenizer(recipe), *_describe_word_lists(recipe), *_describe_cut_offs(recipe), size])


def _describe_tokenizer(recipe: TextRecipe) -> str:
    if recipe.language == "en":
        words = tr("The English text was lower-cased and lemmatised with simplemma, except names and -ing nouns.")
    elif recipe.language == "ja":
        parts = format_list([tr(PARTS_OF_SPEECH[part]).lower() for part in recipe.parts_of_speech], _MAX_LISTED)
        words = tr(t"The Japanese text was segmented and normalised with Sudachi, keeping {parts}.")
    elif recipe.language == "zh":
        words = tr(
            "The Chinese text was converted to simplified characters with OpenCC and segmented with jieba, "
            "without particles, pronouns, prepositions and conjunctions."
        )
    elif recipe.language == "other":
        words = tr("The text was lower-cased and split at spaces and punctuation, without lemmatisation.")
    else:
        name = tr(LANGUAGES[recipe.language])
        words = tr(t"The {name} text was lower-cased and split at spaces and punctuation, without lemmatisation.")
    return f"{words} {tr('Markup, web and e-mail addresses, numbers and punctuation were removed.')}"


def _describe_word_lists(recipe: TextRecipe) -> Iterator[str]:
    if standard_count := len(recipe.create_term_filter().standard_stop_words):
        yield tr(t"We removed {standard_count:,} standard stop words (function words).")
        if recipe.kept_words:
            yield tr(t"From the standard list, we kept {format_quoted_list(recipe.kept_words, _MAX_LISTED)}.")
    else:
        yield tr("No standard stop list was used.")
    if recipe.stop_words:
        yield tr(t"We removed as stop words of our own {format_quoted_list(recipe.stop_words, _MAX_LISTED)}.")
    if recipe.phrases:
        yield tr(t"We counted as single words the phrases {format_quoted_list(recipe.phrases, _MAX_LISTED)}.")
    if recipe.synonyms:
        groups = [" = ".join(map(quote_text, group)) for group in recipe.synonyms]
        yield tr(t"We merged the synonyms {format_list(groups, _MAX_LISTED)}.")


def _describe_cut_offs(recipe: TextRecipe) -> Iterator[str]:
    if recipe.frequency_limits is None:  # earlier releases did not save them
        return
    min_documents, max_percent = recipe.frequency_limits
    conditions = [tr(t"in fewer than {min_documents:,} documents")] if min_documents > 1 else []
    conditions += [tr(t"in more than {max_percent:g}% of the documents")] if max_percent < 100 else []
    if conditions:
        yield tr(t"We dropped words that occur {tr(' or ').join(conditions)}.")
    if len(recipe.vocabulary) == recipe.most_words:
        yield tr(t"We kept the {recipe.most_words:,} words that occur in the most documents.")
    elif not conditions:
        yield tr("No word was dropped for its frequency.")

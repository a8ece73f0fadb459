"""Text sources, and their conversion to word counts."""

from bayes_core.data.text.detection import guess_language
from bayes_core.data.text.examples import japanese_survey, state_of_the_union
from bayes_core.data.text.generators import bars, planted_words
from bayes_core.data.text.recipe import TextRecipe
from bayes_core.data.text.sources import pasted_text, read_texts

__all__ = [
    "TextRecipe",
    "bars",
    "guess_language",
    "japanese_survey",
    "pasted_text",
    "planted_words",
    "read_texts",
    "state_of_the_union",
]

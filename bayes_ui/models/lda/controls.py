"""The data and text controls of the LDA page, and the recipe built from their values."""

from collections.abc import Sequence

from bayes_core import limits
from bayes_core.data import columns
from bayes_core.data.dataset import Source
from bayes_core.data.row_filter import check_row_count
from bayes_core.data.text import TextRecipe, guess_language
from bayes_core.data.text.generators import THEMES
from bayes_core.data.text.japanese import DEFAULT_PARTS_OF_SPEECH, PARTS_OF_SPEECH
from bayes_core.data.text.languages import LANGUAGES
from bayes_core.data.text.recipe import split_entries, split_synonyms
from bayes_core.errors import InputError
from bayes_core.i18n import tr
from bayes_ui.forms.controls import Choice, Choices, Control, Flag, Number, Settings, Text, to_options
from bayes_ui.forms.generator_controls import build_seed_control, build_size_control

_CONCENTRATIONS = (0.001, 0.01, 0.05, 0.1, 0.3, 1.0, 3.0, 10.0, 100.0)
_DOCUMENT_COUNTS = (20, 50, 100, 200, 500, 1_000, 2_000, 5_000, 20_000, 50_000)


def build_concentration_control(key: str, label: str, default: float, help_text: str) -> Choice:
    return Choice(key, label, default, help_text, options=to_options(_CONCENTRATIONS), slider=True, advanced=True)


def _build_generator_controls(topic_control: Control, length: int) -> list[Control]:
    return [
        topic_control,
        build_size_control("n_documents", tr("Documents"), 500, _DOCUMENT_COUNTS),
        Number("length", tr("Words in a document"), length, tr("On average."), low=5, high=300, step=5, advanced=True),
        build_concentration_control(
            "concentration",
            tr("True mixing"),
            0.3,
            tr("The α that makes the data. When it is small, each document is about one or two topics."),
        ),
        build_seed_control(),
    ]


WORD_CONTROLS = _build_generator_controls(
    Number("n_topics", tr("True topics"), 6, tr("How many themes the words are drawn from."), low=1, high=len(THEMES)),
    length=40,
)
BAR_CONTROLS = _build_generator_controls(
    Number("side", tr("Pixels a side"), 5, tr("Each row and each column of the square is a topic."), low=2, high=9),
    length=100,
)
PASTE_CONTROLS = [
    Text(
        "text",
        tr("Your documents"),
        "",
        tr("One to a line, or with blank lines between them."),
        lines=8,
        max_length=5_000_000,
        private=True,
    ),
    Choice(
        "unit",
        tr("A document is"),
        "",
        tr("Where the text is split into documents."),
        options={"": tr("Automatic"), "line": tr("Each line"), "paragraph": tr("The text between blank lines")},
        omit_default=True,
    ),
]


def is_real_text(settings: Settings) -> bool:
    return settings.get("source") != "generate"


def find_text_columns(source: Source) -> Sequence[str]:
    text_columns = columns.find_text_columns(source) or (["text"] if "text" in source.frame else [])
    if not text_columns:
        raise InputError(tr(t"{source.name} has no column of text. Topics need a column with a document in each row."))
    return text_columns


def build_recipe_controls(source: Source) -> list[Control]:
    text_columns, is_user_data = find_text_columns(source), not (source.truth or source.credit)
    return [
        Choice(
            "column",
            tr("Text column"),
            text_columns[0],
            tr("The column with a document in each row."),
            options=to_options(text_columns),
            private=is_user_data,
            visible_if=lambda settings: is_user_data and len(text_columns) > 1,
        ),
        Choice(
            "language",
            tr("Language"),
            lambda settings: "en" if source.truth else guess_language(source.frame[settings["column"]]),
            tr("It decides where words end, which forms count as one word, and the usual stop words."),
            options=LANGUAGES,
            visible_if=is_real_text,
        ),
        Choices(
            "parts_of_speech",
            tr("Parts of speech"),
            DEFAULT_PARTS_OF_SPEECH,
            tr("The kinds of word to count. Nouns usually give the clearest topics."),
            options=PARTS_OF_SPEECH,
            visible_if=lambda settings: settings["language"] == "ja",
        ),
        Text(
            "stop_words",
            tr("Your stop words"),
            "",
            tr("Words to leave out, separated by commas. A click on a word in a topic adds it here."),
            private=is_user_data,
        ),
        Text(
            "phrases",
            tr("Phrases to keep whole"),
            "",
            tr("Each counts as one word: interest rate, civil war. Separate them with commas. Data suggests some."),
            lines=2,
            private=is_user_data,
            advanced=True,
            visible_if=is_real_text,
        ),
        Text(
            "synonyms",
            tr("Synonyms"),
            "",
            tr("Each group counts as its first word. Separate groups with commas: car = automobile, bike = bicycle."),
            lines=2,
            private=is_user_data,
            omit_default=True,
            advanced=True,
            visible_if=is_real_text,
        ),
        Flag(
            "standard_stop_words",
            tr("Drop the language's usual stop words"),
            True,
            tr("Such as “the” and “of”, or こと and もの. The Data tab lists them."),
            advanced=True,
            visible_if=is_real_text,
        ),
        Text(
            "kept_words",
            tr("Usual stop words to keep"),
            "",
            tr("These come off the language's list, and are counted. Separate them with commas: not, very."),
            private=is_user_data,
            omit_default=True,
            advanced=True,
            visible_if=lambda settings: is_real_text(settings) and settings["standard_stop_words"],
        ),
        Number(
            "least_documents",
            tr("Fewest documents with a word"),
            None,
            tr("Rarer words are dropped. Left empty, it is from 1 to 5, by the size of the corpus."),
            low=1,
            high=limits.ROWS.maximum,
            number_input=True,
            advanced=True,
        ),
        Number(
            "most_percent",
            tr("Most documents with a word (%)"),
            None,
            tr("Commoner words are dropped. Left empty, it is 70, or 100 for a small corpus or vocabulary."),
            low=1,
            high=100,
            number_input=True,
            advanced=True,
        ),
        Number(
            "most_words",
            tr("Largest vocabulary"),
            TextRecipe.most_words,
            tr("Past this many different words, the rarest are dropped."),
            low=10,
            high=limits.VOCABULARY.maximum,
            step=1_000,
            number_input=True,
            advanced=True,
        ),
    ]


def build_recipe(source: Source, settings: Settings) -> TextRecipe:
    check_row_count(source)
    direct_keys = ("column", "language", "standard_stop_words", "least_documents", "most_percent", "most_words")
    return TextRecipe(
        parts_of_speech=tuple(settings["parts_of_speech"]),
        stop_words=split_entries(settings["stop_words"]),
        phrases=split_entries(settings["phrases"]),
        synonyms=split_synonyms(settings["synonyms"]),
        kept_words=split_entries(settings["kept_words"]),
        **{key: settings[key] for key in direct_keys},
    )


def add_stop_word(settings: Settings, word: str) -> Settings:
    """Return the change to `settings` that adds `word` to the stop words."""
    return {"stop_words": ", ".join(split_entries(f"{settings.get('stop_words', '')},{word}"))}


def add_phrases(settings: Settings, phrases: Sequence[str]) -> Settings:
    """Return the change to `settings` that adds `phrases`."""
    return {"phrases": ", ".join(split_entries(",".join([settings["phrases"], *phrases])))}

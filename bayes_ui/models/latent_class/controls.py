"""The controls of the latent class page, and the recipe and estimator built from their values."""

from weakref import WeakKeyDictionary

import pandas as pd

from bayes_core import limits
from bayes_core.data import columns
from bayes_core.data.dataset import Dataset, Source
from bayes_core.data.frequencies import get_tabulated_columns
from bayes_core.data.numeric import NumericRecipe
from bayes_core.data.row_filter import RowFilter, check_row_count
from bayes_core.i18n import tr
from bayes_core.models.mixture import LatentClassModel
from bayes_core.models.mixture.latent_class import infer_column_type
from bayes_ui.forms.controls import Choices, Control, Flag, Settings, to_options
from bayes_ui.forms.frequency import build_frequency_control
from bayes_ui.models.mixture import controls

_TYPES: WeakKeyDictionary[Source, dict[str, str]] = WeakKeyDictionary()

MODEL_CONTROLS = controls.build_model_controls(
    [],
    controls.build_prior_control(
        "category_prior", tr("Prior rows for each category"), tr("How many rows each category starts with."), low=0.01
    ),
    default_start="search",
)


def infer_types(source: Source) -> dict[str, str]:
    """Return the type of each column that the model can use, by name."""
    if source not in _TYPES:
        types = _TYPES[source] = {}
        for name, column in columns.describe_columns(source).items():
            if column.is_numeric:
                types[name] = infer_column_type(pd.Series(RowFilter(source, is_strict=False).read_numbers(name)))
            elif 0 < column.distinct_count <= limits.CATEGORIES.maximum:
                types[name] = "category"
    return _TYPES[source]


def build_column_controls(source: Source) -> list[Control]:
    types, described = infer_types(source), columns.describe_columns(source)

    def get_default_columns(settings: Settings) -> tuple[str, ...]:
        if frequency := settings["frequency"]:
            return tuple(name for name in get_tabulated_columns(source, frequency) if name in types)
        return columns.suggest_mixed_columns(source)

    def build_type_control(key: str, label: str, help: str, column_type: str, candidates: list[str]) -> Choices:
        def get_default(settings: Settings) -> tuple[str, ...]:
            return tuple(name for name in settings["columns"] if name in candidates and types[name] == column_type)

        return Choices(key, label, get_default, help, options=to_options(candidates), private=True, advanced=True)

    few_valued = [
        name
        for name in columns.find_numeric_columns(source)
        if described[name].distinct_count <= limits.CATEGORIES.maximum
    ]
    rating_help = tr("Ratings and codes: each value gets its own share. Text is always a category.")
    count_help = tr("Small whole numbers, such as visits. The other numeric columns are measurements.")
    spelling_help = tr("Read values that differ only in case, spaces or width as one category.")
    return [
        build_frequency_control(source),
        Choices(
            "columns",
            tr("Columns"),
            get_default_columns,
            tr("The answers to cluster by."),
            options=to_options(types),
            private=True,
        ),
        build_type_control("categorical", tr("Numbers that are categories"), rating_help, "category", few_valued),
        build_type_control("count_columns", tr("Counts"), count_help, "count", columns.find_count_columns(source)),
        controls.build_skewed_control(source, excluded_keys=("categorical", "count_columns")),
        Flag("merge_spellings", tr("Merge spellings"), True, spelling_help, advanced=True),
    ]


def build_recipe(source: Source, settings: Settings) -> NumericRecipe:
    check_row_count(source)
    numeric, selected = (
        columns.find_numeric_columns(source),
        [name for name in settings["columns"] if name != settings["frequency"]],
    )
    categorical = tuple(name for name in selected if name not in numeric or name in settings["categorical"])
    counts = tuple(name for name in selected if name in settings["count_columns"] and name not in categorical)
    return NumericRecipe(
        tuple(selected),
        frequency=settings["frequency"],
        skewed=tuple(name for name in selected if name in settings["skewed"] and name not in categorical + counts),
        keep_missing=True,
        categorical=categorical,
        count_columns=counts,
        merge_spellings=settings["merge_spellings"],
    )


def build_estimator(dataset: Dataset, settings: Settings, method: str) -> LatentClassModel:
    recipe = dataset.recipe
    assert isinstance(recipe, NumericRecipe)
    types = dict.fromkeys(recipe.categorical, "category") | dict.fromkeys(recipe.count_columns, "count")
    column_types = tuple(types.get(name, "number") for name in recipe.columns)
    parameters = controls.get_common_parameters(dataset, settings, method, "category_prior")
    return LatentClassModel(column_types=column_types, **parameters)

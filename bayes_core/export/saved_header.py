"""The JSON header of a saved analysis. Models and recipes have stable identifiers, independent of their modules."""

import dataclasses
from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

import numpy as np
from msgspec import convert

from bayes_core.base.estimator import Estimator
from bayes_core.data.dataset import Recipe
from bayes_core.data.schema import ColumnFormat

# The keys are part of the format and never change. The values are imported on use.
_MODELS = {
    "binomial-beta-poisson": "bayes_core:BinomialBetaPoisson",
    "count-regression": "bayes_core:CountRegression",
    "gaussian-mixture": "bayes_core:GaussianMixture",
    "latent-class": "bayes_core:LatentClassModel",
    "lda": "bayes_core:LDA",
    "linear-regression": "bayes_core:LinearRegression",
    "logistic-regression": "bayes_core:LogisticRegression",
    "poisson-mixture": "bayes_core:PoissonMixture",
    "svm": "bayes_core:SVM",
}
_RECIPES = {
    "labelled": "bayes_core.data.labelled:LabelledRecipe",
    "numeric": "bayes_core.data.numeric:NumericRecipe",
    "successes": "bayes_core.data.successes:SuccessRecipe",
    "text": "bayes_core.data.text:TextRecipe",
}


def encode_estimator(estimator: Estimator[Any]) -> dict[str, Any]:
    return {"model": _get_identifier(_MODELS, type(estimator).__name__), "parameters": estimator.get_params(deep=False)}


def decode_estimator(entry: Mapping[str, Any]) -> Estimator[Any]:
    estimator: Estimator[Any] = resolve_name(_MODELS[entry["model"]])(**entry["parameters"])
    return estimator


def encode_recipe(recipe: Any) -> dict[str, Any]:
    return {"kind": _get_identifier(_RECIPES, type(recipe).__name__), "fields": dataclasses.asdict(recipe)}


def decode_recipe(entry: Mapping[str, Any]) -> Recipe:
    schema = {name: convert(fields, ColumnFormat) for name, fields in entry["fields"]["schema"].items()}
    recipe: Recipe = resolve_name(_RECIPES[entry["kind"]])(**{**entry["fields"], "schema": schema})
    return recipe


def _get_identifier(registry: Mapping[str, str], class_name: str) -> str:
    for identifier, path in registry.items():
        if path.endswith(f":{class_name}"):
            return identifier
    raise TypeError(f"{class_name} has no identifier in the saved format.")


def encode_value(value: Any) -> Any:
    """Convert `value` to JSON types, escaping non-finite floats and keys that are not strings or start with `$`."""
    if isinstance(value, np.ndarray | np.generic):
        return encode_value(value.tolist())
    if isinstance(value, Mapping):
        pairs = {key: encode_value(item) for key, item in value.items()}
        has_reserved_key = any(not isinstance(key, str) or key.startswith("$") for key in pairs)
        return {"$pairs": [list(pair) for pair in pairs.items()]} if has_reserved_key else pairs
    if isinstance(value, list | tuple):
        return [encode_value(item) for item in value]
    return {"$number": str(value)} if isinstance(value, float) and not np.isfinite(value) else value


def decode_value(value: Any) -> Any:
    """Invert `encode_value`. Lists become tuples."""
    if isinstance(value, list):
        return tuple(map(decode_value, value))
    if not isinstance(value, dict):
        return value
    if "$number" in value:
        return float(value["$number"])
    return {key: decode_value(item) for key, item in value.get("$pairs", value.items())}


def migrate_version_1(header: Mapping[str, Any]) -> dict[str, Any]:
    """Convert a decoded version 1 header to version 2. The schema gets only the user's overrides."""
    # Version 1 stored import paths. The modules have moved, but the class names are public and stable.
    model = _get_identifier(_MODELS, header["estimator"]["class"].rpartition(".")[2])
    kind = _get_identifier(_RECIPES, header["recipe"]["$class"].rpartition(".")[2])
    fields = dict(header["recipe"]["fields"])
    if kind == "labelled":
        features = zip(fields["features"], fields["categories"], strict=True)
        types = {name: "text" if categories else "number" for name, categories in features}
    else:
        types = dict.fromkeys(fields.get("columns") or [fields["column"]], "text" if kind == "text" else "number")
    options = header["read_options"]
    logged = [name for name in options.get("logs", ()) if f"log({name})" in types]
    overrides = {key: options[key] for key in ("decimal", "day_first", "missing") if key in options}
    schema = {}
    for name, default_type in (dict.fromkeys(logged, "number") | types).items():
        user_type = options.get("types", {}).get(name)
        # A categorical column may have been dates or booleans, so its type is inferred again unless the user set it.
        type = user_type or (None if kind == "labelled" and default_type == "text" else default_type)
        schema[name] = {"type": type, "log": name in logged, "keep_markers": user_type == "text" or None, **overrides}
    fields |= {"schema": schema} | ({"revision": 1} if kind == "text" else {})
    estimator = {"model": model, "parameters": header["estimator"]["parameters"]}
    return {**header, "estimator": estimator, "recipe": {"kind": kind, "fields": fields}, "read_options": {}}

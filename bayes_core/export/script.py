"""A Python script that reproduces a result."""

import dataclasses
import math
from collections.abc import Callable, Mapping, Sequence
from inspect import signature
from typing import Any

import numpy as np

import bayes_core
from bayes_core.base.estimator import Estimator
from bayes_core.data.dataset import Recipe

RESULTS_FILE = "bayescope-results.csv"
_LINE_WIDTH = 100


@dataclasses.dataclass(frozen=True)
class FileContent:
    """An argument that the script reads from the file `name` in its working directory."""

    name: str


@dataclasses.dataclass(frozen=True)
class PostFitSteps:
    """Operations applied after the fit: label alignment, best-start selection, extension and burn-in."""

    aligned_to: Estimator[Any] | None = None
    uses_best_start: bool = False
    doublings: int = 0
    burn_in: float | None = None


class _CodeFormatter:
    """Formats values as Python source and collects imports. Strings go through `repr`, which prevents injection."""

    def __init__(self) -> None:
        self.imports: set[str] = set()

    def import_name(self, definition: Any) -> str:
        is_public = definition.__name__ in bayes_core.__all__
        self.imports.add(f"from {'bayes_core' if is_public else definition.__module__} import {definition.__name__}")
        return str(definition.__name__)

    def format_call(self, function: Any, arguments: Mapping[str, Any], *, omit_defaults: bool = True) -> str:
        defaults = {name: repr(parameter.default) for name, parameter in signature(function).parameters.items()}
        parts = [
            f"{name}={self.format_value(value)}"
            for name, value in arguments.items()
            if not omit_defaults or repr(value) != defaults.get(name)
        ]
        joined = ", ".join(parts)
        if len(joined) > _LINE_WIDTH - 30:
            joined = "".join(f"\n    {part}," for part in parts) + "\n"
        return f"{self.import_name(function)}({joined})"

    def format_value(self, value: Any) -> str:
        if isinstance(value, np.ndarray | np.generic):
            return self.format_value(value.tolist())
        if isinstance(value, FileContent):
            return f"Path({value.name!r}).read_bytes()"
        if dataclasses.is_dataclass(value):
            fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value) if field.compare}
            return self.format_call(type(value), fields)
        if isinstance(value, Mapping):
            return "{" + ", ".join(f"{key!r}: {self.format_value(item)}" for key, item in value.items()) + "}"
        if isinstance(value, list | tuple):
            joined = ", ".join(map(self.format_value, value))
            return f"[{joined}]" if isinstance(value, list) else f"({joined}{',' * (len(value) == 1)})"
        return f"float('{value}')" if isinstance(value, float) and not math.isfinite(value) else repr(value)


def generate_script(
    load: Callable[..., Any],
    arguments: Mapping[str, Any],
    recipe: Recipe,
    estimator: Estimator[Any],
    *,
    training_only: bool,
    steps: PostFitSteps,
    names: Sequence[str] = (),
) -> str:
    """Generate a Python script that reproduces a fit and writes its row results to `RESULTS_FILE`.

    Parameters
    ----------
    load : callable
        `load(**arguments)` returns the source.
    arguments : mapping
    recipe : Recipe
    estimator : Estimator
        Only its class and parameters are used.
    training_only : bool
        Exclude the held-out rows from the fit.
    steps : PostFitSteps
    names : sequence of str
        Names of the clusters, topics or classes.

    Returns
    -------
    str
    """
    formatter = _CodeFormatter()
    formatter.imports.add("from bayes_core.export.rows import rows_csv")

    def format_fit(model: Estimator[Any]) -> str:
        return f"{formatter.format_call(type(model), model.get_params(deep=False))}.fit(X, y)"

    lines = [
        f"source = {formatter.format_call(load, arguments, omit_defaults=False)}",
        f"dataset = {formatter.format_value(recipe)}.prepare(source)",
        f"X, y = dataset.{'training' if training_only else 'everything'}",
        "",
        f"model = {format_fit(estimator)}",
    ]
    if steps.aligned_to is not None:
        lines += [f"first_in_race = {format_fit(steps.aligned_to)}", "model = model.aligned_to(first_in_race)"]
    if steps.uses_best_start or steps.doublings:
        formatter.imports.add("from bayes_core import diagnose")
        lines.append(f"model = diagnose(model, X, y){'.run_longer()' * steps.doublings}.best")
    if steps.burn_in is not None:
        lines.append(f"model = model.with_burn_in({steps.burn_in!r})")
    lines += [
        "",
        f"results = model.row_results(dataset.X, {formatter.format_value(list(names))})",
        f"Path({RESULTS_FILE!r}).write_bytes(rows_csv(dataset, results))",
        "print(results)",
    ]
    docstring = '"""Reproduces a Bayescope analysis. Run it in the directory that holds any file that you uploaded."""'
    return "\n".join([docstring, "", "from pathlib import Path", "", *sorted(formatter.imports), "", *lines, ""])

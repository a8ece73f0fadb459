"""The source of a model's rows, and the dataset that a recipe prepares from it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
import pandas as pd

from bayes_core.data.schema import Schema
from bayes_core.data.splitting import RandomSplitter, Splitter
from bayes_core.runtime.progress import Progress, silent


@dataclass(frozen=True, eq=False)
class Source:
    """Typed rows that were generated, drawn, loaded as an example or uploaded.

    Attributes
    ----------
    name : str
    frame : DataFrame of shape (n_source_rows, n_source_columns)
        Indexed from 0.
    credit : str
        Attribution of an example.
    notes : tuple of str
        Messages on how the rows were read.
    truth : mapping of str to ndarray
        Generating parameters, keyed like `posterior()`, and each row's component under "labels".
    content : bytes or None
        The uploaded file.
    read_options : mapping
        Options with which `read_table(content, ...)` reproduces `frame`.
    lines : ndarray of shape (n_source_rows,) or None
        One-based row numbers in the uploaded file.
    schema : Schema
        The formats with which the uploaded columns were parsed.
    partial_numbers : mapping of str to ndarray of shape (n_source_rows,)
        Parsed values of columns that stay text because of a few non-numeric cells, which are NaN.
    is_read_for_scoring : bool
        Whether the file was parsed with the schema of a trained model.
    """

    name: str
    frame: pd.DataFrame
    credit: str = ""
    notes: tuple[str, ...] = ()
    truth: Mapping[str, np.ndarray] = field(default_factory=dict)
    content: bytes | None = None
    read_options: Mapping[str, Any] = field(default_factory=dict)
    row_numbers: np.ndarray | None = None
    schema: Schema = field(default_factory=dict)
    partial_numbers: Mapping[str, np.ndarray] = field(default_factory=dict)
    is_read_for_scoring: bool = False

    def get_row_number(self, index: int) -> int:
        """Return the one-based row number that the user sees for the row at `index` of `frame`."""
        return index + 1 if self.row_numbers is None else int(self.row_numbers[index])

    def get_row_numbers(self, indices: np.ndarray) -> np.ndarray:
        return indices + 1 if self.row_numbers is None else self.row_numbers[indices]


class Recipe(Protocol):
    """Preprocessing from a source to a dataset: a frozen dataclass whose fields are serializable as JSON."""

    @property
    def schema(self) -> Schema:
        """The formats of the training columns. Empty until the recipe is fitted by `prepare`."""

    def prepare(self, source: Source, progress: Progress = silent) -> Dataset: ...


@dataclass(frozen=True, eq=False)
class Dataset:
    """The arrays that a model fits, with their mapping to the source's rows.

    Attributes
    ----------
    source : Source
    recipe : Recipe
        The fitted recipe (scales, categories, vocabulary), which preprocesses new rows identically.
    X : ndarray or sparse matrix of shape (n_rows, n_columns)
    columns : tuple of str
        Names of the columns of `X`.
    rows : ndarray of shape (n_rows,)
        Source index of each row of `X`.
    held_out : bool ndarray of shape (n_rows,)
    y : ndarray of shape (n_rows,) or None
        Class indices, or a numeric target.
    excluded_rows : mapping of str to ndarray
        Source indices of the excluded rows, by reason.
    notes : tuple of str
    splitter : Splitter
        The rule for any further split of the rows, as in a grid search.
    """

    source: Source
    recipe: Recipe
    X: Any
    columns: tuple[str, ...]
    rows: np.ndarray
    held_out: np.ndarray
    y: np.ndarray | None = None
    excluded_rows: Mapping[str, np.ndarray] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    splitter: Splitter = field(default=RandomSplitter(), kw_only=True)

    @property
    def everything(self) -> tuple[Any, np.ndarray | None]:
        return self.X, self.y

    @property
    def training(self) -> tuple[Any, np.ndarray | None]:
        return self._select_rows(~self.held_out)

    @property
    def testing(self) -> tuple[Any, np.ndarray | None]:
        return self._select_rows(self.held_out)

    @property
    def truth(self) -> dict[str, np.ndarray]:
        """`source.truth`, with "labels" restricted to the rows of `X`."""
        return {name: value[self.rows] if name == "labels" else value for name, value in self.source.truth.items()}

    def _select_rows(self, mask: np.ndarray) -> tuple[Any, np.ndarray | None]:
        return self.X[mask], None if self.y is None else self.y[mask]

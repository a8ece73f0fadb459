"""Categorical columns: factorization, merged spellings, ordering, and matching against known categories."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from bayes_core import limits
from bayes_core.data.columns import convert_to_labels
from bayes_core.data.dataset import Source
from bayes_core.data.row_filter import get_column
from bayes_core.errors import Note, Remedy
from bayes_core.i18n import format_list, tr


@dataclass(frozen=True)
class Categorical:
    """A factorized column: `codes` index `names`, with -1 for a missing value."""

    codes: np.ndarray
    names: list[str]
    merged: list[list[str]]  # groups of merged spellings
    merge_spellings: bool

    @classmethod
    def read(cls, source: Source, column: str, merge_spellings: bool) -> Self:
        codes, distinct = pd.factorize(get_column(source, column))
        spellings = convert_to_labels(Source(source.name, pd.DataFrame({column: distinct})), column).tolist()
        counts = np.bincount(codes + 1, minlength=len(spellings) + 1)[1:]
        groups: dict[str, list[int]] = {}
        for index in np.argsort(-counts, kind="stable").tolist():  # the most frequent spelling names a group
            if key := _make_key(spellings[index], merge_spellings):
                groups.setdefault(key, []).append(index)
        recoded = np.full(len(spellings) + 1, -1)
        for code, group in enumerate(groups.values()):
            recoded[group] = code
        names = [spellings[group[0]] for group in groups.values()]
        merged = [[spellings[index] for index in group] for group in groups.values() if len(group) > 1]
        names = [name.strip() for name in names] if merge_spellings else names
        return cls(recoded[codes], names, merged, merge_spellings)

    def fill_missing(self, name: str) -> Self:
        """Return a copy in which missing values have the category `name`."""
        names = self.names if name in self.names else [*self.names, name]
        return replace(self, codes=np.where(self.codes < 0, names.index(name), self.codes), names=names)

    def map_to(self, known: tuple[str, ...]) -> np.ndarray:
        """Return each row's index in `known`, or -1."""
        exact = {_make_key(name, self.merge_spellings): index for index, name in enumerate(known)}
        fuzzy_keys = list(map(_normalize_code, known)) if self.merge_spellings else []
        fuzzy = {key: index for index, key in enumerate(fuzzy_keys) if fuzzy_keys.count(key) == 1}
        indices = (
            exact.get(_make_key(name, self.merge_spellings), fuzzy.get(_normalize_code(name), -1))
            for name in self.names
        )
        return np.array([*indices, -1])[self.codes]

    def sort_by_frequency(self, column: str, rows: np.ndarray) -> tuple[str, ...]:
        """Return the categories present in `rows`, most frequent first."""
        counts = np.bincount(self.codes[rows])
        present = np.flatnonzero(counts).tolist()
        limits.CATEGORIES.check(len(present), f"“{column}”")
        present.sort(key=lambda code: (-counts[code], get_natural_sort_key(self.names[code])))
        return tuple(self.names[code] for code in present)


def get_natural_sort_key(name: str) -> list[tuple[float, str]]:
    """Sort -1 before 1, and "grade 2" before "grade 10"."""
    if re.fullmatch(r"[-+]?\d+(\.\d+)?", name):
        return [(float(name), "")]
    tokens = re.findall(r"\d+|\D+", name.casefold())
    return [(float(token), "") if token.isdecimal() else (np.inf, token) for token in tokens]


def describe_merged_spellings(values: Mapping[str, Any]) -> Iterator[Note]:
    """Yield a note for each `Categorical` among `values` that has merged spellings."""
    for column, data in values.items():
        if isinstance(data, Categorical) and data.merged:
            groups = format_list([" = ".join(f"“{spelling}”" for spelling in group[:4]) for group in data.merged], 3)
            message = tr(t"In “{column}”, values that differ only in case, spaces or width are read as one: {groups}.")
            yield Note(message, Remedy(tr("Keep the spellings apart"), {"merge_spellings": False}))


def _make_key(spelling: str, merge_spellings: bool) -> str:
    if not merge_spellings:
        return spelling if spelling.strip() else ""
    return " ".join(unicodedata.normalize("NFKC", spelling).casefold().split())


def _normalize_code(name: str) -> str:
    """Strip leading zeros, trailing decimal zeros and a final period, so that "01", "1" and "1.0" match."""
    normalized = unicodedata.normalize("NFKC", name).strip().casefold()
    return re.sub(r"^0+(?=\d)|\.0*$", "", re.sub(r"(?<=\.\d)0+$", "", normalized))

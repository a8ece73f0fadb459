"""Column types and formats: inferred by the reader, editable by the user, and stored in a saved analysis."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import ArrayLike

from bayes_core.errors import Remedy

type ColumnType = Literal["number", "text", "category", "date", "flag"]
type DecimalMark = Literal[".", ","]
type DashMeaning = Literal["zero", "missing"]

_MAX_ROLE_OVERRIDES = 20_000


@dataclass(frozen=True)
class ColumnFormat:
    """How one column is parsed. None means undetermined."""

    type: str | None = None
    decimal: str | None = None
    unit: str | None = None  # as written beside the numbers; "" if there is none
    scale: float = 1.0  # multiplies the written number: 0.01 for percentages
    dash: str | None = None  # whether "-" and "none" among numbers mean "zero" or "missing"
    day_first: bool | None = None
    missing: tuple[str, ...] = ()  # the user's own missing-value codes
    keep_markers: bool | None = None  # whether NA and the like are values, and not missing
    log: bool = False  # a column of its logarithms is added
    bounds: tuple[float, float] | None = None  # scoring warns about values outside this interval


type Schema = Mapping[str, ColumnFormat]


class FormatOverrides(Struct, frozen=True, forbid_unknown_fields=True):
    """The fields of `ColumnFormat` that a user can set."""

    type: ColumnType | None = None
    decimal: DecimalMark | None = None
    scale: Annotated[float, Meta(gt=1e-100, lt=1e100)] | None = None
    dash: DashMeaning | None = None
    day_first: bool | None = None
    missing: tuple[str, ...] = ()
    keep_markers: bool | None = None


def offer_format(label: str, *columns: str, **fields: Any) -> Remedy:
    """Return a remedy that sets `fields` in the format of each of `columns`."""
    return Remedy.from_read_options(label, formats=dict.fromkeys(columns, fields))


def offer_role(label: str, role: str, row_numbers: ArrayLike) -> Remedy | None:
    """Return a remedy that assigns `role` to `row_numbers`, or None above `_MAX_ROLE_OVERRIDES` rows."""
    if np.size(row_numbers) > _MAX_ROLE_OVERRIDES:
        return None
    return Remedy.from_read_options(label, rows=dict.fromkeys(np.ravel(row_numbers).tolist(), role))

"""Reading options that override detection. msgspec validates them from the annotations."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, get_args

from msgspec import Meta, Struct, ValidationError, convert

from bayes_core.data.schema import ColumnType, DashMeaning, DecimalMark, FormatOverrides
from bayes_core.errors import InputError
from bayes_core.i18n import tr

type Role = Literal["data", "title", "header", "total", "note"]

ROLES: tuple[Role, ...] = get_args(Role.__value__)
ONE_COLUMN = "none"
SEPARATORS = {"\t": tr("tabs"), ";": tr("semicolons"), "|": tr("vertical bars"), ",": tr("commas"), " ": tr("spaces")}
MAX_HEADER_ROW_NUMBER, MAX_HEADER_ROWS = 1_000, 10


class ReadOptions(Struct, frozen=True, forbid_unknown_fields=True):
    """The options of `read_table`, documented in docs/files.md. None selects automatic detection."""

    member: str | None = None  # of a ZIP archive
    sheet: str | None = None
    encoding: Annotated[str, Meta(pattern=r"^[ -~]+\Z")] | None = None
    separator: Annotated[str, Meta(pattern=r"^(none|[\x01-\t\x0b\x0c\x0e-!#-\x7f])\Z")] | None = None
    header: Annotated[int, Meta(ge=0, le=MAX_HEADER_ROW_NUMBER)] | None = (
        None  # its first row, from 1; 0 if there is none
    )
    header_rows: Annotated[int, Meta(ge=1, le=MAX_HEADER_ROWS)] | None = None
    keep_all_rows: bool = False  # totals and footnotes too
    rows: Mapping[int, Role] = {}  # by row number
    rename: Mapping[str, str] = {}  # the options below use the new names
    decimal: DecimalMark | None = None
    day_first: bool | None = None
    dash: DashMeaning | None = None
    missing: Sequence[str] = ()
    types: Mapping[str, ColumnType] = {}
    formats: Mapping[str, FormatOverrides] = {}
    logs: Sequence[str] = ()

    def get_overrides(self, column: str) -> dict[str, Any]:
        """Return the fields of `ColumnFormat` that the user has set for `column`."""
        overrides = self.formats.get(column, FormatOverrides())
        fields = {name: getattr(overrides, name) for name in overrides.__struct_fields__}
        fields |= {"type": overrides.type or self.types.get(column), "missing": (*self.missing, *overrides.missing)}
        return {name: value for name, value in fields.items() if value is not None}


def parse_options(options: Mapping[str, Any]) -> ReadOptions:
    """Validate `options`, ignoring None values, or raise `InputError`."""
    try:
        return convert({key: value for key, value in options.items() if value is not None}, ReadOptions)
    except ValidationError as error:
        names = ", ".join(ReadOptions.__struct_fields__)
        raise InputError(tr(t"A reading option is invalid: {error}. The options are {names}.")) from None
